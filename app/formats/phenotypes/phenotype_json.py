"""Phenotypes from JSON: a list of records or an object of columns, alone or under a key. Numbers stay as written."""

import json
import re
from collections.abc import Iterator
from typing import Any

from app.formats.notes import Understood
from app.formats.options import ReadOptions
from app.formats.phenotypes.columns import from_columns
from app.formats.phenotypes.phenotype_limits import check_size
from app.formats.phenotypes.phenotype_table import only_file
from app.formats.text.layout import is_numbering
from app.formats.upload import Upload, tidy
from models.base.errors import DataError
from models.base.notices import LONGEST_QUOTE
from models.cells.names import require_unique
from models.cells.phenotypes import Phenotypes

MOST_CHARACTERS = 2**26
MOST_DEPTH = 4  # of objects around the records, and of objects within one
OPENING = re.compile(rb'\s*(\[\s*(\{|\[|\]\s*$)|\{\s*["}])')
NOT_TEXT = re.compile("[\0\ud800-\udfff]")
LAYOUTS = 'Send a list of records, as in [{"id": "P1", "rust": 2}], or an object of columns.'


def recognises(files: list[Upload]) -> bool:
    """Return whether a file opens as JSON records do."""
    return any(OPENING.match(file.head().replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe")) for file in files)


def read_phenotypes(files: list[Upload], options: ReadOptions) -> tuple[Phenotypes, Understood]:
    """Return the records in a JSON document, and what was understood."""
    file = only_file(files)
    found = dict(_tables(file.name, _parse(file, options), ()))
    if len(found) > 1:
        raise DataError(
            "several_json_tables",
            "{file} has records under each of {keys}. Send one list.",
            file=file.name,
            keys=[".".join(path) for path in found],
        )
    if not found:
        raise DataError(
            "unknown_json_layout", "{file} holds no records in a known layout. {remedy}", file=file.name, remedy=LAYOUTS
        )
    records = []
    names: dict[str, None] = {}
    for number, record in enumerate(found.popitem()[1], 1):
        place = f"{file.name}, row {number}"
        cells = _object(place, list(_cells(place, record, ())))
        records.append(cells)
        names |= dict.fromkeys(cells)
        check_size(file.name, number, len(names))
    filled = {number: cells for number, cells in enumerate(records, 1) if any(cells.values())}
    if not filled:
        raise DataError("empty_records", "{file} holds only empty records. {remedy}", file=file.name, remedy=LAYOUTS)
    columns = {name: [cells.get(name) for cells in filled.values()] for name in names}
    return from_columns(file.name, columns, list(filled), options)


def _parse(file: Upload, options: ReadOptions) -> Any:
    """Return the JSON document in a file, or refuse it and say why."""
    lines = []
    size = 0
    for line in file.text(options.encoding):
        lines.append(line)
        size += len(line)
        if size > MOST_CHARACTERS:
            raise DataError(
                "json_too_large",
                "{file} is above the limit of {mebibytes} MiB for JSON. Send it as CSV.",
                file=file.name,
                mebibytes=MOST_CHARACTERS >> 20,
            )
    try:
        return json.loads(
            "".join(lines),
            parse_int=str,
            parse_float=lambda number: number.replace(".", options.decimal or "."),
            parse_constant=str,
            object_pairs_hook=lambda pairs: _object(file.name, pairs),
        )
    except json.JSONDecodeError as error:
        raise DataError(
            "invalid_json",
            "{file}, line {line}, character {character} is not valid JSON ({cause}). {remedy}",
            file=file.name,
            line=error.lineno,
            character=error.colno,
            cause=error.msg,
            remedy=LAYOUTS,
        ) from None
    except RecursionError:
        raise _too_deep(file.name) from None


def _too_deep(place: str) -> DataError:
    return DataError(
        "json_too_deep",
        "{place} is nested beyond the limit of {limit} levels. {remedy}",
        place=place,
        limit=MOST_DEPTH,
        remedy=LAYOUTS,
    )


def _object(place: str, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        require_unique([key for key, _ in pairs], "key", lambda i: f"{place}, key {i + 1} of an object")
    return members


def _tables(file: str, node: Any, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Iterator[Any]]]:
    """The records of each table in the document, with the keys that lead to it."""
    if isinstance(node, list) and any(isinstance(item, dict) for item in node):
        yield path, iter(node)
    elif isinstance(node, dict) and len(path) < MOST_DEPTH:
        columns = {name: cells for name, member in node.items() if (cells := _column(member))}
        if len(node) > 1 and len(columns) == len(node):
            if len(set(map(len, columns.values()))) > 1:
                lengths = [f"{name}: {len(cells)}" for name, cells in columns.items()]
                raise DataError(
                    "uneven_columns",
                    "{file} has columns of different lengths ({lengths}). Write null where missing.",
                    file=file,
                    lengths=lengths,
                )
            yield path, (dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True))
        else:
            for key, member in node.items():
                yield from _tables(file, member, (*path, key))


def _column(node: Any) -> list[Any]:
    """The cells of a list of plain values, or of the object numbered from 0 that pandas writes."""
    cells = list(node.values()) if isinstance(node, dict) and "0" in node and is_numbering(list(node)) else node
    return cells if isinstance(cells, list) and not any(isinstance(cell, dict | list) for cell in cells) else []


def _cells(place: str, node: Any, path: tuple[str, ...]) -> Iterator[tuple[str, str | None]]:
    """A record's cells. Those of an object within it are named like `scores.rust`."""
    if len(path) > MOST_DEPTH:
        raise _too_deep(place)
    if isinstance(node, dict):
        for key, member in node.items():
            yield from _cells(place, member, (*path, _text(place, key)))
    elif not path or not all(path):
        raise DataError(
            "not_a_record", "{place} is not a record of named values. {remedy}", place=place, remedy=LAYOUTS
        )
    elif isinstance(node, list) and node:
        raise DataError(
            "list_in_record",
            "{place}: {key!r} holds a list. Give each measurement a record of its own.",
            place=place,
            key=".".join(path)[:LONGEST_QUOTE],
        )
    else:
        yield ".".join(path), _text(place, json.dumps(node) if isinstance(node, bool) else node or "") or None


def _text(place: str, text: str) -> str:
    """Escapes can hide what reading the file would have refused or respelled."""
    if NOT_TEXT.search(text):
        raise DataError(
            "invalid_escape",
            "{place}: {text!r} has an escape that is not a character. Remove it.",
            place=place,
            text=text[:LONGEST_QUOTE],
        )
    return tidy(text).strip()
