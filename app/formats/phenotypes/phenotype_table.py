"""Phenotypes from a CSV or TSV table with a record or an observation a row."""

from itertools import islice

from app.formats.notes import Understood, combined
from app.formats.options import ReadOptions
from app.formats.phenotypes.columns import from_columns
from app.formats.phenotypes.phenotype_limits import check_size
from app.formats.text.table import Table, find_table, no_rows
from app.formats.upload import Upload
from models.base.errors import DataError
from models.cells.id_column import ROW_NAMES, Cells
from models.cells.names import require_unique
from models.cells.phenotypes import Phenotypes

BATCH_ROWS = 100  # Rows become columns a few at a time. Holding them all keeps the garbage collector busy.


def read_phenotypes(files: list[Upload], options: ReadOptions) -> tuple[Phenotypes, Understood]:
    """Return the records in a plain table, and what was understood."""
    table = find_table(only_file(files), options, two_row_header=True)
    lines, columns = _read_columns(table)
    if not lines:
        raise no_rows(table.file, table.header_line, "Send them too.")
    if table.bare_row_names and table.separator == "," and all((cell or "").isdigit() for cell in columns[-1]):
        raise DataError(
            "row_names_or_decimal_comma",
            "{file}, row {row} has one cell more than the header: row names, or a decimal comma. "
            "Name every column, or save the file with semicolons between cells.",
            file=table.file,
            row=lines[0],
        )
    phenotypes, understood = from_columns(table.file, _by_name(table, columns), lines, options)
    return phenotypes, combined(table.understood(), understood)


def only_file(files: list[Upload]) -> Upload:
    """Return the one file that was sent, and refuse several."""
    if len(files) > 1:
        names = [file.name for file in files]
        raise DataError("several_files", "Phenotypes come in one file, but {files} were sent.", files=names)
    return files[0]


def _read_columns(table: Table) -> tuple[list[int], list[Cells]]:
    """The line of each record, and the cells of each column."""
    lines: list[int] = []
    columns: list[Cells] = [[] for _ in table.header]
    rows = table.rows()
    while batch := list(islice(rows, BATCH_ROWS)):
        batch_lines, records = zip(*batch, strict=True)
        lines += batch_lines
        check_size(table.file, len(lines), len(columns))
        if table.header in records:
            raise DataError(
                "repeated_header",
                "{file}, row {row} repeats the header. Remove that row.",
                file=table.file,
                row=batch_lines[records.index(table.header)],
            )
        for column, cells in zip(columns, zip(*records, strict=False), strict=False):
            column += cells if all(cells) else [cell or None for cell in cells]
    return lines, columns


def _by_name(table: Table, columns: list[Cells]) -> dict[str, Cells]:
    """The cells under each name, without the columns that have neither a name nor a value."""
    kept = [index for index, name in enumerate(table.header) if name or any(columns[index])]
    names = [table.header[index] for index in kept]
    names[0] = names[0] or ROW_NAMES
    require_unique(names, "column name", lambda i: f"{table.file}, row {table.header_line}, column {kept[i] + 1}")
    return {name: columns[index] for name, index in zip(names, kept, strict=True)}
