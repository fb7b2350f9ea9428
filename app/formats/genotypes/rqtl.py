"""R/qtl's crosses, as csv, csvr (rotated) or the genotype file of csvs. A dosage counts parent B's allele.

Phenotypes come first, then markers. Below the names is a row of chromosomes and perhaps one of positions, both blank
under the phenotypes.
"""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import chain, takewhile

from app.formats.codings import F2
from app.formats.decoding import reports
from app.formats.decoding.grid import Grid, read_spellings
from app.formats.decoding.marker_map import located
from app.formats.decoding.reports import column_of
from app.formats.decoding.symbols import DOMINANT_DOSAGES, F2_DOSAGES
from app.formats.notes import Understood, combined, warn_if
from app.formats.options import ReadOptions
from app.formats.phenotypes.columns import from_columns
from app.formats.text.table import Table, find_table
from app.formats.upload import Upload
from models.base.errors import DataError
from models.base.notices import Notice
from models.cells.names import ID_NAME, find_column, require_unique
from models.cells.numerals import is_value, readings
from models.cells.phenotypes import Phenotypes
from models.genotypes.genotypes import MISSING, Genotypes, Markers

CHROMOSOME = re.compile(r"((chr|ch|lg|c)[a-z]*[ _.-]?)?(\d{1,2}([a-z.]\d?)?|[IVX]+|un)", re.IGNORECASE)
LABELS = 3  # the columns of a rotated cross before its calls: the marker, its chromosome and its position
WIDE_ENOUGH = 20  # cells of a header: a title above the table has fewer

Rows = list[list[str]]


@dataclass(frozen=True)
class Cross:
    grid: Grid
    phenotypes: list[tuple[str, list[str]]]  # names and cells
    lines: list[int]  # of each individual
    chromosomes: list[str]
    positions: list[str]


def recognises(files: list[Upload]) -> bool:
    """Return whether the files are in this format."""
    return any(_is_cross(file.opening_rows) or _rotated_start(file.opening_rows) for file in files)


def read(files: list[Upload], options: ReadOptions) -> tuple[Genotypes, Understood]:
    """Return the genotypes in the files, and what was understood about them."""
    cross = _read_cross(reports.only_report(files), options)
    grid = cross.grid
    file = cross.grid.table.file
    reports.refuse_settings(file, "an R/qtl cross of diploids, in letters", options, ploidy=[2], coding=[F2])
    id_column, samples, numbered = _ids(cross, options)
    require_unique(samples, "sample ID", lambda index: f"{file}, individual {index + 1}")
    require_unique(grid.markers, "marker name", lambda index: f"{file}, marker {index + 1}")
    markers = Markers.named(grid.markers).with_alleles([("B", "A")] * len(grid.markers))
    markers = located(
        markers, cross.chromosomes, cross.positions, lambda index: f"{file}, marker {markers.names[index]!r}", options
    )
    if options.coding:
        genotypes, decoded = grid.symbols(samples, markers, F2, options)
    else:
        genotypes, decoded = _certain_calls(grid, samples, markers, options)
    notes = numbered, decoded, Understood(id_column=id_column)
    orientation = "markers_in_rows" if grid.markers_in_rows else "samples_in_rows"
    return genotypes, reports.understood(grid.table, orientation, "letters", *notes)


def read_phenotypes(files: list[Upload], options: ReadOptions) -> tuple[Phenotypes, Understood]:
    """Return the traits in the file, and what was understood about them."""
    cross = _read_cross(reports.only_report(files), options)
    table = cross.grid.table
    require_unique([name for name, _ in cross.phenotypes], "name", lambda i: f"{table.file}, phenotype {i + 1}")
    id_column, ids, numbered = _ids(cross, options)
    columns = {name: [None if cell in ("", "-") else cell for cell in cells] for name, cells in cross.phenotypes}
    if id_column not in columns:
        columns = {id_column: [*ids], **columns}
    settled = options.model_copy(update={"id_column": id_column, "layout": "wide"})
    phenotypes, notes = from_columns(table.file, columns, cross.lines, settled)
    return phenotypes, combined(Understood(separator=table.separator, header_row=table.header_line), numbered, notes)


def _certain_calls(
    grid: Grid, samples: list[str], markers: Markers, options: ReadOptions
) -> tuple[Genotypes, Understood]:
    """Return the genotypes, with the dominant codes as missing."""
    uncertain = dict.fromkeys([*DOMINANT_DOSAGES, "U", "N"], MISSING)
    calls = grid.translate(F2_DOSAGES | uncertain | reports.missing_calls(options))
    dominant = [code for code, text in enumerate(grid.vocabulary) if text.upper() in DOMINANT_DOSAGES]
    count = sum(int((grid.cells == code).sum()) for code in dominant)
    warning = Notice(
        "dominant_calls_missing",
        "{count} calls are C (not AA) or D (not BB), and are missing. In an F2, set `coding={coding}` to read them as "
        "their expected dosages.",
        count=count,
        coding=F2,
    )
    return Genotypes(samples, markers, calls, 2), combined(warn_if(count, warning), Understood(partial_calls=count))


def _blanks(cells: list[str]) -> int:
    return len(list(takewhile("".__eq__, cells)))


def _start(rows: Rows) -> int | None:
    """Return the index of the row of names: the one above the first that starts with a blank."""
    index = next((index for index, cells in enumerate(rows) if not cells[0]), 0)
    return index - 1 if index and len(rows[index - 1]) > 1 else None


def _is_cross(rows: Rows) -> bool:
    """A row of units is blank under the IDs too, so the cells must be chromosomes and calls."""
    start = _start(rows)
    if start is None:
        return False
    first = _blanks(rows[start + 1])
    named = [(name, chromosome) for name, chromosome in zip(*rows[start : start + 2], strict=False) if chromosome]
    counts = Counter(chromosome for _, chromosome in named)
    placed = [bool(name and (counts[chromosome] > 1 or CHROMOSOME.fullmatch(chromosome))) for name, chromosome in named]
    cells = [cell.upper() for row in rows[start + 2 :] if row[0] for cell in row[first:]]
    calls = [cell for cell in cells if readings(cell) or not is_value(cell)]
    is_full_header = len(rows[start]) >= min(len(rows[start + 1]), WIDE_ENOUGH)
    return is_full_header and _most(placed) and _most([call in F2_DOSAGES for call in calls])


def _most(facts: list[bool]) -> bool:
    return 2 * sum(facts) > len(facts)


def _rotated_start(rows: Rows) -> list[str] | None:
    """Return the first row of a rotated cross with positions.

    Without them, it is too like a table with a nameless column.
    """
    rows = [cells for cells in rows if any(cells[LABELS:])]
    if rows and rows[0][1:LABELS] == ["", ""] and _is_cross([list(cells) for cells in zip(*rows, strict=False)]):
        return rows[0]
    return None


def _read_cross(file: Upload, options: ReadOptions) -> Cross:
    """Return the cross in a file, whichever way it lies."""
    rows = file.opening_rows
    rotated = _rotated_start(rows)
    start = _start(rows)
    known = not options.encoding and (rotated or (start is not None and rows[start]))
    table = find_table(
        file, options, lambda cells: cells[:2] == known[:2] if known else len(cells) > 2, "R/qtl's names"
    )
    return _read_rotated(table) if rotated else _read_upright(table)


def _leading_rows(table: Table, is_leading: Callable[[list[str]], bool]) -> tuple[Rows, Table]:
    """Return the rows from the top that pass a test, and the table of the rest."""
    rows: Rows = []
    for line, text in table.lines():
        cells = table.split(line, text)
        table.check_width(line, cells)
        if not is_leading(cells):
            return rows, replace(table, skipped=line - 1, rest=chain([text], table.rest))
        rows.append(cells[: len(table.header)])
    raise DataError("no_calls", "{file} has no calls below its names. Send the whole cross.", file=table.file)


def _read_upright(table: Table) -> Cross:
    """Return a cross that has an individual a row."""
    places, table = _leading_rows(table, lambda cells: not cells[0] and not any(c.upper() in F2_DOSAGES for c in cells))
    count = _blanks(places[0]) if places else 0
    if len(places) not in (1, 2) or any(places[-1][:count]):
        raise DataError(
            "invalid_header",
            "{file} needs a row of chromosomes below row {row}, and at most one of positions, both blank under the "
            "phenotypes. Write the cross with R/qtl's write.cross, or correct `format`.",
            file=table.file,
            row=table.header_line,
        )
    grid = read_spellings(table, count)
    chromosomes, positions, *_ = [*(cells[count:] for cells in places), [""] * len(grid.markers)]
    return Cross(grid, list(zip(table.header, grid.labels, strict=False)), grid.lines, chromosomes, positions)


def _read_rotated(table: Table) -> Cross:
    rows, table = _leading_rows(table, lambda cells: not any(cells[1:LABELS]))
    grid = read_spellings(table, LABELS, markers_in_rows=True)
    phenotypes = [(cells[0], cells[LABELS:]) for cells in [table.header, *rows]]
    return Cross(grid, phenotypes, [table.header_line] * len(grid.samples), grid.labels[1], grid.labels[2])


def _ids(cross: Cross, options: ReadOptions) -> tuple[str, list[str], Understood]:
    """Return the name of the ID column, its cells, and a warning if the individuals had to be numbered."""
    file = cross.grid.table.file
    columns = dict(cross.phenotypes)
    names = list(columns)
    first = cross.phenotypes[0][1]
    index = column_of(names, "id", ID_NAME.pattern)
    if options.id_column:
        index = names.index(find_column(options.id_column, names, file))
    elif index is None and len(set(first)) == len(first) > 2 and not any(map(is_value, first)):
        index = 0
    if index is not None:
        return names[index], columns[names[index]], Understood()
    warning = Notice(
        "samples_numbered",
        "{file} has no {column} column, so its individuals are numbered from 1. If it has IDs, set `id_column`.",
        file=file,
        column="`id`",
    )
    return "id", [str(number + 1) for number in range(len(first))], Understood(warnings=[warning])
