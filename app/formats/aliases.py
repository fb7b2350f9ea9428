"""Alias tables: each row holds names of one plant."""

import re
from collections import Counter

from app.formats.notes import Understood, combined, warn_if
from app.formats.options import ReadOptions
from app.formats.text.table import find_table
from app.formats.upload import Upload
from models.base.errors import DataError
from models.base.notices import LONGEST_QUOTE, Notice
from models.cells.aliases import Aliases
from models.cells.names import named

MOST_NAMES_OF_A_PLANT = 50
NO_NAME = {"", "NA", "N/A", "#N/A", "-", "."}  # else they would make one plant of all that lack an alias
REMARKS_NAME = re.compile(r"(remark|note|comment|observa)\w*|obs")
PHRASE = re.compile(r"[^\W\d][^\dA-Z]* [^\dA-Z]+")  # words, of which only the first may have a capital


def read_aliases(files: list[Upload], options: ReadOptions) -> tuple[Aliases, Understood]:
    """Return the names in an alias table, without columns of remarks, and what was understood."""
    table = find_table(files[0], options)
    if len(files) > 1 or len(table.header) < 2:
        raise DataError(
            "not_alias_table",
            "{file} is no alias table. Send one file with a header and two columns of names or more.",
            file=table.file,
        )
    rows = [["" if cell in NO_NAME else cell for cell in cells[: len(table.header)]] for _, cells in table.rows()]
    remarks = [column for column in range(1, len(table.header)) if _holds_remarks(column, table.header, rows)]
    kept = [column for column in range(len(table.header)) if column not in remarks]
    aliases = Aliases([table.header[column] for column in kept], [[row[column] for column in kept] for row in rows])
    if len(kept) > 2:  # with two columns, a plant of many names needs many rows
        _refuse_shared_aliases(table.file, aliases)
    most = max(aliases.plants(), key=len) if any(map(any, rows)) else []
    if len(most) > MOST_NAMES_OF_A_PLANT:
        raise DataError(
            "too_many_aliases",
            "{file} makes one plant of {count} names: {names}. Keep only columns of names.",
            file=table.file,
            count=len(most),
            names=most,
        )
    titles = [table.header[column] for column in remarks]
    left_out = warn_if(
        remarks,
        Notice(
            "remarks_left_out",
            "{file}: remarks are no names, so {columns} is left out.",
            file=table.file,
            columns=titles,
        ),
    )
    return aliases, combined(left_out, table.understood())


def _holds_remarks(column: int, header: list[str], rows: list[list[str]]) -> bool:
    """Whether a column beside two others is titled as remarks, or all that its rows share are phrases."""
    if len(header) < 3:
        return False
    shared = [cell for cell, count in Counter(row[column] for row in rows).items() if cell and count > 1]
    return bool(named(REMARKS_NAME, [header[column]]) or (shared and all(map(PHRASE.fullmatch, shared))))


def _refuse_shared_aliases(file: str, aliases: Aliases) -> None:
    for column, title in enumerate(aliases.header[1:], 1):
        owner: dict[str, str] = {}
        for name, alias in ((row[0], row[column]) for row in aliases.rows):
            if name and alias and owner.setdefault(alias, name) != name:
                raise DataError(
                    "shared_alias",
                    "{file}, column {column!r}: {alias!r} is given to {plants}, "
                    "which would make them one plant. Remove columns that are not names, or correct the cell.",
                    file=file,
                    column=title,
                    alias=alias[:LONGEST_QUOTE],
                    plants=[owner[alias], name],
                )
