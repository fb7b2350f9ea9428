"""Write one sheet of the workbook on standard input as tab-separated text, and print a report as JSON.

The arguments are the path to write, the decimal mark, and the sheet's name as JSON (null to choose one).
"""

import csv
import json
import re
import sys
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from io import BytesIO
from itertools import chain, islice
from pathlib import Path
from typing import Any

from python_calamine import (
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

MOST_CELLS = 20_000_000  # from A1 to the last row and column in use
MOST_UNZIPPED_BYTES = 2**30
DECIMAL_COMMA = re.compile(r"\s*[-+]?[\d.]*,\d+\s*")
LIKE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")
LINE_END = re.compile(r"[\r\n]+")
UNSEEN = [  # what calamine does not report: the part of the file, its sign there, and the warning's code
    (r"xl/styles\.xml", rb'formatCode="(?:&quot;[^&"]*&quot;|\\[^"]|[^".#[&\\])*00', "leading_zeros"),
    (r"(content|styles)\.xml", rb'<number:number [^>]*min-integer-digits="(?:[2-9]|\d\d)', "leading_zeros"),
    (r"xls", rb"(?s)\x1e\x04.\x00...\x00(?:\x0000|\x010\x000)", "leading_zeros"),
    (r"xl/worksheets/[^/]*\.xml", rb"</f>(?:<v ?/>|<v></v>)?</c>", "uncomputed_formulas"),
]
LEAST_INEXACT = 1e15  # spreadsheets keep 15 digits


Remark = dict[str, Any]  # a code and its fields, which workbook.py puts into words


class Refusal(Exception):
    """The workbook cannot be read."""

    def __init__(self, code: str, **fields: Any) -> None:
        self.remark: Remark = {"code": code, **fields}


def write_sheet(content: bytes, path: str, decimal: str, wanted: str | None) -> dict[str, Any]:
    """Write the sheet to the path, and return its name with any warnings."""
    warnings = [{"code": code} for code in dict.fromkeys(_unseen(content))]
    sheet = _choose(CalamineWorkbook.from_filelike(BytesIO(content)), wanted)
    rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    warnings += [*_doubts(rows), *_fill_merged(sheet, rows)]
    commas = any(isinstance(cell, str) and DECIMAL_COMMA.fullmatch(cell) for cell in chain.from_iterable(rows))
    with Path(path).open("w", encoding="utf-8", newline="") as text:
        lines = ([_text(cell, decimal, commas) for cell in row] + [""] * (len(row) == 1) for row in rows)
        csv.writer(text, delimiter="\t", lineterminator="\n").writerows(lines)
    return {"sheet": sheet.name, "warnings": warnings}


def _parts(content: bytes) -> Iterator[tuple[str, bytes]]:
    """Yield the name and the content of each member of a zipped workbook. An xls file is one part."""
    if not content.startswith(b"PK"):
        yield "xls", content
        return
    archive = zipfile.ZipFile(BytesIO(content))
    if sum(part.file_size for part in archive.infolist()) > MOST_UNZIPPED_BYTES:
        raise Refusal("workbook_too_large", gibibytes=MOST_UNZIPPED_BYTES / 2**30)
    yield from ((name, archive.read(name)) for name in archive.namelist())  # reading verifies each checksum


def _unseen(content: bytes) -> Iterator[str]:
    for name, part in _parts(content):
        yield from (code for where, sign, code in UNSEEN if re.fullmatch(where, name) and re.search(sign, part))


def _choose(book: CalamineWorkbook, wanted: str | None) -> CalamineSheet:
    """The sheet asked for, or else the only visible one with a table, or else with anything."""
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if wanted is None:
        visible = (_load(book, sheet.name) for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible)
        filled = [sheet for sheet in visible if sheet.height]
        found = list(filter(_is_table, filled)) or filled
    else:
        found = [_load(book, sheet.name) for sheet in sheets if sheet.name.strip().casefold() == wanted.casefold()]
    if len(found) == 1:
        return found[0]
    raise Refusal(
        "no_single_sheet", wanted=wanted, several=bool(found), sheets=[sheet.name for sheet in found or sheets]
    )


def _load(book: CalamineWorkbook, name: str) -> CalamineSheet:
    sheet = book.get_sheet_by_name(name)
    rows, columns = (index + 1 for index in sheet.end or (0, 0))
    if rows * columns > MOST_CELLS:
        raise Refusal("sheet_too_large", sheet=name, rows=rows, columns=columns, limit=MOST_CELLS)
    return sheet


def _is_table(sheet: CalamineSheet) -> bool:
    wide_rows = (row for row in sheet.iter_rows() if len(row) - row.count("") > 1)
    return len(list(islice(wide_rows, 2))) == 2


def _text(cell: object, decimal: str, commas: bool) -> str:
    """A cell on one line. Beside text with decimal commas, the number 1.234 gains a zero: it is not a thousand."""
    if isinstance(cell, float):
        number = str(int(cell)) if cell.is_integer() else f"{cell:.15g}"
        return (number + "0" * bool(commas and LIKE_THOUSANDS.fullmatch(number))).replace(".", decimal)
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(round(cell.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return "" if isinstance(cell, CellError) else LINE_END.sub(" ", str(cell))


def _fill_merged(sheet: CalamineSheet, rows: list[list[Any]]) -> list[Remark]:
    """Repeat a cell that is merged down a column in each row that is not otherwise empty, and warn of the first."""
    spans = []
    with suppress(MergedCellsNotSupported):
        spans = sorted((top, column, bottom) for (top, column), (bottom, _) in sheet.merged_cell_ranges if bottom > top)
    for top, column, bottom in spans:
        for row in rows[top + 1 : bottom + 1]:
            if column < len(row) and row.count("") < len(row):
                row[column] = rows[top][column]
    return [{"code": "merged_cells", "row": top + 1, "column": column + 1} for top, column, _ in spans[:1]]


def _doubts(rows: list[list[Any]]) -> Iterator[Remark]:
    """A warning for the first of each kind of cell that may not be read as its author meant."""
    first: dict[str, tuple[int, int]] = {}
    for row, cells in enumerate(rows):
        for column, cell in enumerate(cells):
            if isinstance(cell, CellError):
                first.setdefault("error_cells", (row, column))
            elif isinstance(cell, float | int) and abs(cell) >= LEAST_INEXACT:
                first.setdefault("long_numbers", (row, column))
    for code, (row, column) in first.items():
        yield {"code": code, "row": row + 1, "column": column + 1}


if __name__ == "__main__":
    try:
        report = write_sheet(sys.stdin.buffer.read(), sys.argv[1], sys.argv[2], json.loads(sys.argv[3]))
    except Refusal as refusal:
        report = {"refusal": refusal.remark}
    print(json.dumps(report))
