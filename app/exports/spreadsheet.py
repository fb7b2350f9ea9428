"""Tables as CSV or workbooks that are safe to open in a spreadsheet."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

from app.runtime.scratch import scratch_folder

MOST_XLSX_ROWS = 2**20 - 1
# Where semicolons or tabs separate, a cell also starts after each of them and after a line break, despite any quotes.
BEFORE_FORMULA = re.compile(r'^(?=[\t\r])|(?:^|[;\t\r\n])[ "]*+(?=[=+@-])')


def to_csv(columns: Iterable[str], rows: Iterable[Mapping[str, Any]], warnings: Sequence[str] = ()) -> str:
    """Return rows as CSV. Where they have a list of `warnings` of their own, the table's join it."""
    columns = list(columns)
    if warnings and "warnings" in columns:
        return to_csv(columns, [{**row, "warnings": [*warnings, *row["warnings"]]} for row in rows])
    return "".join(csv_chunks(columns, [(map(row.get, columns) for row in rows)], warnings))


def csv_chunks(
    columns: Iterable[str], batches: Iterable[Iterable[Iterable[Any]]], warnings: Sequence[str] = ()
) -> Iterator[str]:
    """Yield CSV a batch at a time. Each row carries the warnings, since a file gets sorted and cut."""
    warning_column = {"warnings": " ".join(warnings)} if warnings else {}
    yield csv_lines([[*columns, *warning_column]])
    for rows in batches:
        yield csv_lines(chain(row, warning_column.values()) for row in rows)


def csv_lines(rows: Iterable[Iterable[Any]]) -> str:
    """Return rows as CSV, with no cell that a spreadsheet would run as a formula."""
    text = io.StringIO()
    csv.writer(text).writerows(map(_cell, row) for row in rows)
    return text.getvalue()


def to_xlsx(columns: Sequence[str], rows: Iterable[Iterable[Any]], count: int, warnings: Sequence[str]) -> bytes:
    """Return a workbook of `count` rows. Text is written as text, whatever it starts with."""
    import xlsxwriter  # at the top, these would slow the start of every command

    from models.base.errors import DataError

    if count > MOST_XLSX_ROWS:
        raise DataError(
            "too_many_rows_for_workbook",
            "A workbook holds {most:,} rows, and this table has {rows:,}. Use CSV, or `limit`.",
            most=MOST_XLSX_ROWS,
            rows=count,
        )
    content = io.BytesIO()
    with scratch_folder() as folder, xlsxwriter.Workbook(content, {"constant_memory": True, "tmpdir": folder}) as book:
        page = book.add_worksheet("Table")
        page.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))
        for nested in dict, list:
            page.add_write_handler(nested, lambda sheet, row, at, cell, *_: sheet.write_string(row, at, _json(cell)))
        page.freeze_panes(1, 0)
        page.set_column(0, len(columns) - 1, 16)
        page.autofilter(0, 0, count, len(columns) - 1)
        page.write_row(0, 0, columns, book.add_format({"bold": True}))
        for number, cells in enumerate(rows, 1):
            page.write_row(number, 0, cells)
        if warnings:
            notes = book.add_worksheet("Warnings")
            for number, warning in enumerate(warnings):
                notes.write_string(number, 0, warning)
    return content.getvalue()


def _cell(value: Any) -> Any:
    """
    >>> _cell("=2+2"), _cell("x;=2+2"), _cell("F2-001"), _cell(-1)
    ("'=2+2", "x;'=2+2", 'F2-001', -1)
    """
    if isinstance(value, float):  # as most cells are
        return value
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, dict | list):
        value = _json(value)
    return BEFORE_FORMULA.sub(lambda found: f"{found[0]}'", value) if isinstance(value, str) else value


def _json(value: Any) -> str:
    return json.dumps(value, default=str)
