"""Workbooks (xlsx, xls, ods), whose sheet is turned into text so that every reader takes them."""

import json
import re
from pathlib import Path
from typing import Any

from app.formats.converters import MOST_MEMORY, convert
from app.formats.notes import Understood
from app.formats.options import ReadOptions
from app.formats.upload import Upload
from app.runtime.budget import memory_limit
from models.base.errors import DataError
from models.base.notices import Notice

SIGNATURE = re.compile(rb"(?s)\xd0\xcf\x11\xe0|PK\x03\x04.*?(\[Content_Types\]\.xml|xl/|opendocument\.spreadsheet)")
MOST_SECONDS = 120
INTERPRETER_BYTES = 2**25  # what the converter takes before it reads
SIGNATURE_BYTES = 2**16  # within which a zip names its first members


def as_text(file: Upload, options: ReadOptions, scratch: Path) -> tuple[Upload, Understood]:
    """Return a workbook's sheet as tab-separated text in `scratch`, and what was understood; other files unchanged."""
    with file.path.open("rb") as stream:
        if not SIGNATURE.match(stream.read(SIGNATURE_BYTES)):
            return file, Understood()
    if options.encoding:
        raise DataError(
            "encoding_of_workbook",
            "{file} is a workbook, which states its own encoding. Leave `encoding` unset.",
            file=file.name,
        )
    memory = int(min(MOST_MEMORY, memory_limit() + INTERPRETER_BYTES))
    arguments = scratch, options.decimal or ".", json.dumps(options.sheet)
    printed = convert("sheet.py", file, MOST_SECONDS, *arguments, memory=memory)
    if printed is None:
        limit = f"{MOST_MEMORY / 2**30:g} GiB" if memory == MOST_MEMORY else "ROYA_MAX_JOB_BYTES"
        raise DataError(
            "unreadable_workbook",
            "{file} cannot be read as a workbook: it is damaged, has a password, or is above the limit of "
            "{limit} of memory or {seconds} s, as stray cells far from the table can make it. Save the sheet as CSV.",
            file=file.name,
            limit=limit,
            seconds=MOST_SECONDS,
        )
    report = json.loads(printed)
    if "refusal" in report:
        raise _refusal(file=file.name, **report["refusal"])
    warnings = [_warning(file=file.name, **remark) for remark in report["warnings"]]
    return Upload(file.name, scratch), Understood(sheet=report["sheet"], warnings=warnings)


def _refusal(code: str, **fields: Any) -> DataError:
    """The converter's refusal, in words."""
    if code == "workbook_too_large":
        return DataError(
            "workbook_too_large",
            "{file} is above the limit of {gibibytes:g} GiB unzipped. Save the sheet as CSV.",
            **fields,
        )
    if code == "sheet_too_large":
        return DataError(
            "sheet_too_large",
            "{file} has a sheet, {sheet!r}, that reaches row {rows:,} and column {columns:,}: above the limit of "
            "{limit:,} cells. Delete stray cells far from the table, or save the sheet as CSV.",
            **fields,
        )
    if fields.pop("several"):
        return DataError(
            "several_sheets", "{file} has several sheets with data. Set `sheet` to one of {sheets:100}.", **fields
        )
    if fields["wanted"]:
        return DataError(
            "unknown_sheet", "{file} has no sheet {wanted!r}. Set `sheet` to one of {sheets:100}.", **fields
        )
    return DataError(
        "no_visible_sheet", "{file} has no visible sheet with data. Set `sheet` to one of {sheets:100}.", **fields
    )


def _warning(code: str, **fields: Any) -> Notice:
    """The converter's warning, in words."""
    if code == "leading_zeros":
        return Notice(
            "leading_zeros",
            "{file} has a cell format that shows leading zeros, as in 007. Numbers are read as stored, as 7. "
            "If they are IDs, store them as text or save the sheet as CSV.",
            **fields,
        )
    if code == "uncomputed_formulas":
        return Notice(
            "uncomputed_formulas",
            "{file} has formulas that were never computed, which are read as missing. "
            "Open it in a spreadsheet and save it.",
            **fields,
        )
    if code == "merged_cells":
        return Notice(
            "merged_cells",
            "{file} has cells merged down a column, which hold for each row. "
            "The first is in row {row}, column {column}.",
            **fields,
        )
    if code == "error_cells":
        return Notice(
            "error_cells",
            "{file} has error cells, which are read as missing. The first is in row {row}, column {column}.",
            **fields,
        )
    return Notice(
        "long_numbers",
        "{file} has numbers of over 15 digits, whose last digits spreadsheets lose. "
        "The first is in row {row}, column {column}.",
        **fields,
    )
