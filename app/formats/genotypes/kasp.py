"""KASP results: LGC's report in sections, plain exports with a call a row, and LGC's and Intertek's grids.

A dosage counts allele Y where the report lists its assays. A dash is a deletion, not a missing call.
"""

import re
from collections.abc import Iterator

from app.formats.decoding import reports
from app.formats.decoding.pivot import Pivot
from app.formats.decoding.reports import column_of
from app.formats.decoding.spellings import ALLELE, NO_CALL
from app.formats.notes import Understood, warn_if
from app.formats.options import ReadOptions
from app.formats.text.table import Table, find_table
from app.formats.upload import Upload
from models.base.errors import DataError
from models.base.notices import LONGEST_QUOTE, Notice
from models.cells.names import ID_NAME, find_column, plain
from models.genotypes.genotypes import Genotypes, Markers

TITLE = re.compile(r"(kbiosciences?|lgc(genomics)?)(genotyping|grid)report")
MARKER = "snpid", "(snp|assay|marker)(id|name)?"
CALL = "calls?", "(genotype|allele|snp|final)call|result", "genotype"
SAMPLE = "subject(id|name)?", "dnaassay", "(dna|sample)(id|name)?", ID_NAME.pattern
WELL = re.compile(r"(master|daughter)?(plate|well)(id|name|position)?|(subject|sample|long|aliquot)(id|name)|dnaassay")
TWO_ALLELES = re.compile(r"[ACGTXY-]+[:/][ACGTXY-]+|[ACGTXY]{2}")
CONTROL = re.compile(r"NTC([\W_].*|\d*)", re.IGNORECASE)
CORNER = "dnaassay"  # a grid's `DNA \ Assay`, as a plain name
LEADING = 5  # columns of a grid, among which stand its corner and its samples' names
NO_SAMPLE = {"NTC", "EMPTY", "UNUSED"}  # the calls of wells without DNA

Assay = tuple[int, str, str, str]  # a line number, a sample, a marker and a call


def recognises(files: list[Upload]) -> bool:
    """Return whether the files are in this format."""
    return any(reports.opens_with(file, _is_sign) for file in files)


def read(files: list[Upload], options: ReadOptions) -> tuple[Genotypes, Understood]:
    """Return the genotypes in the files, and what was understood about them."""
    wanted = "a header with SubjectID, SNPID and Call, or one that starts with DNA \\ Assay"
    file, marker_map = reports.report_and_map(files, recognises, options)
    table = find_table(file, options, lambda row: _is_long(row) or _is_grid(row), wanted)
    reports.refuse_settings(table.file, "a KASP report in letters", options)
    is_long = _is_long(table.header)
    pivot = Pivot(table.file)
    controls = 0
    unnamed = 0
    for line, sample, marker, call in (_long_assays if is_long else _grid_assays)(table, options):
        if call.upper() in NO_SAMPLE or CONTROL.fullmatch(sample) or (not sample and call.upper() in NO_CALL):
            controls += 1
        elif sample:
            pivot.add(line, sample, marker, call)
        else:
            unnamed += 1
    listed = _listed_alleles(table)
    pairs = [listed.get(name, ("", "")) for name in pivot.markers]
    genotypes, decoded = pivot.decode(Markers.named(list(pivot.markers)).with_alleles(pairs), options)
    genotypes, places = reports.with_map(genotypes, marker_map, options)
    nameless = warn_if(
        unnamed, Notice("unnamed_wells", "{count} calls of wells without a sample name are left out.", count=unnamed)
    )
    orientation = "call_per_row" if is_long else "samples_in_rows"
    return genotypes, reports.understood(
        table, orientation, "letters", decoded, places, nameless, Understood(control_calls=controls)
    )


def is_certain(files: list[Upload]) -> bool:
    """Return whether the files have a KASP report's title or calls. A table of scores may have its columns too."""
    rows = [cells for file in files for cells in file.opening_rows]
    header = next(filter(_is_long, rows), None)
    if header is None or any(_is_sign(cells) and not _is_long(cells) for cells in rows):
        return recognises(files)
    call = column_of(header, *CALL) or 0
    return any(TWO_ALLELES.fullmatch(cell) for cells in rows for cell in cells[call : call + 1])


def _is_sign(cells: list[str]) -> bool:
    """Return whether a row is a KASP report's title, or one of its headers."""
    is_assay_list = column_of(cells, "snpnum") is not None and _assay_columns(cells) is not None
    is_grid = column_of(cells[:LEADING], CORNER) is not None and "\\" in "".join(cells[:LEADING])
    return bool(TITLE.fullmatch(plain(cells[0]))) or is_assay_list or is_grid or _is_long(cells)


def _is_long(cells: list[str]) -> bool:
    """Return whether a row is the header of a table with a call a row."""
    call = column_of(cells, *CALL)
    if call is None or column_of(cells, *MARKER) is None:
        return False
    return column_of(cells[:call] + cells[call + 1 :], *SAMPLE, "masterwell") is not None


def _is_grid(cells: list[str]) -> bool:
    """Return whether a row is the header of a grid, which has a sample a row and a marker a column."""
    return len(cells) > 1 and column_of(cells[:LEADING], CORNER, "subjectid") is not None


def _sample_columns(table: Table, header: list[str], options: ReadOptions) -> list[int]:
    """Return the column of names or, in a report without one, those of the plate and the well."""
    if options.id_column:
        return [table.header.index(find_column(options.id_column, table.header, table.file))]
    sample = column_of(header, *SAMPLE)
    if sample is not None:
        return [sample]
    return [column for name in ("masterplate", "masterwell") if (column := column_of(header, name)) is not None]


def _rows(table: Table) -> Iterator[tuple[int, list[str]]]:
    """Return the records, without the header that joined exports repeat."""
    return ((line, cells) for line, cells in table.rows() if cells[: len(table.header)] != table.header)


def _long_assays(table: Table, options: ReadOptions) -> Iterator[Assay]:
    marker = column_of(table.header, *MARKER) or 0
    call = column_of(table.header, *CALL) or 0
    header_without_call = ["" if column == call else name for column, name in enumerate(table.header)]
    sample = _sample_columns(table, header_without_call, options)
    for line, cells in _rows(table):
        yield line, "_".join([cells[column] for column in sample]), cells[marker], cells[call]


def _grid_assays(table: Table, options: ReadOptions) -> Iterator[Assay]:
    header = table.header
    sample = _sample_columns(table, header[:LEADING], options)[0]
    corner = column_of(header[:LEADING], CORNER) or 0
    columns = [i for i in range(corner, len(header)) if i != sample and not WELL.fullmatch(plain(header[i]))]
    for line, cells in _rows(table):
        yield from ((line, cells[sample], header[i], cells[i]) for i in columns if header[i] or cells[i])


def _assay_columns(cells: list[str]) -> list[int] | None:
    """Return the columns of the name, allele Y and allele X, if this row heads a list of assays."""
    found = [column_of(cells, *MARKER), column_of(cells, "alleley"), column_of(cells, "allelex")]
    return None if None in found else [column or 0 for column in found]


def _listed_alleles(table: Table) -> dict[str, tuple[str, str]]:
    """Return each assay's Y and X alleles, from the list above the calls."""
    listed: dict[str, tuple[str, str]] = {}
    columns = None
    for line, cells in table.preamble:
        if not any(cells[1:]) or _assay_columns(cells):
            columns = _assay_columns(cells)
        elif columns and len(cells) > max(columns):
            name = cells[columns[0]]
            y = cells[columns[1]].upper()
            x = cells[columns[2]].upper()
            if y != x and ALLELE.fullmatch(y) and ALLELE.fullmatch(x) and {*listed.setdefault(name, (y, x))} != {y, x}:
                raise DataError(
                    "conflicting_alleles",
                    "{file}, row {row}: {marker!r} has the alleles {allele_y}/{allele_x}, but {earlier} above. Give "
                    "different assays different names.",
                    file=table.file,
                    row=line,
                    marker=name[:LONGEST_QUOTE],
                    allele_y=y,
                    allele_x=x,
                    earlier="/".join(listed[name]),
                )
    return listed
