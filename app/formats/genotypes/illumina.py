"""Final reports of Illumina's GenomeStudio, with a call a row or as a matrix.

Nucleotide alleles are those seen in the calls. In the A/B notation, a dosage counts B.
"""

import re
from dataclasses import replace

from app.formats.decoding import reports
from app.formats.decoding.grid import read_spellings
from app.formats.decoding.marker_map import located
from app.formats.decoding.pivot import Pivot
from app.formats.decoding.reports import column_of
from app.formats.notes import Understood, combined
from app.formats.options import ReadOptions
from app.formats.text.table import Table, find_table
from app.formats.upload import Upload
from models.base.errors import DataError
from models.base.notices import Notice
from models.cells.names import find_column, plain
from models.genotypes.genotypes import Genotypes, Markers

STRANDS = "Forward", "Plus", "Top", "Design", "AB", ""  # in order of preference
MARKER = "snpname", "snpid|marker(id|name)?|name", "snp"
SAMPLE = "sampleid", "samplename", "sample(index)?"
SCORE = re.compile(r'(?<=[\s,;"][A-Za-z-]{2})\|(\d+([.,]\d+)?|NaN)')  # after a call, as in AB|0.8712


def recognises(files: list[Upload]) -> bool:
    """Return whether the files are in this format."""
    return any(reports.opens_with(file, _is_long) or _has_sections(file) for file in files)


def read(files: list[Upload], options: ReadOptions) -> tuple[Genotypes, Understood]:
    """Return the genotypes in the files, and what was understood about them."""
    wanted = "a [Data] section with SNP Name and Sample ID, or with a sample a column"
    file, marker_map = reports.report_and_map(files, recognises, options)
    table = find_table(file, options, _is_header, wanted)
    reports.refuse_settings(table.file, "an Illumina final report in letters", options)
    is_long = column_of(table.header, *SAMPLE) is not None
    genotypes, notes = (_read_long if is_long else _read_matrix)(table, options)
    genotypes, places = reports.with_map(genotypes, marker_map, options)
    orientation = "call_per_row" if is_long else "markers_in_rows"
    return genotypes, reports.understood(table, orientation, "letters", notes, places, _shortfall(table, genotypes))


def _has_sections(file: Upload) -> bool:
    """A sample sheet has the same sections, but no version of the genotyping module."""
    keys = {plain(row[0]) for row in file.opening_rows}
    return "data" in keys and bool(keys & {"gsgtversion", "bsgtversion", "numsnps"})


def _is_long(cells: list[str]) -> bool:
    return all(column_of(cells, *names) is not None for names in (MARKER, SAMPLE, [r"allele1[a-z]*"]))


def _is_header(cells: list[str]) -> bool:
    return len(cells) > 1 and (not cells[0] or column_of(cells, "snpname") is not None or _is_long(cells))


def _allele_columns(table: Table) -> tuple[str, int, int]:
    """Return the first of STRANDS that the report has calls for, and the columns of its two alleles."""
    for strand in STRANDS:
        first, second = (column_of(table.header, f"allele{copy}{strand.lower()}") for copy in "12")
        if first is not None and second is not None:
            return strand, first, second
    raise DataError(
        "no_calls",
        "{file} has no calls, only the columns {columns:12}. Export the report with Allele1 - Forward and Allele2 - "
        "Forward, or their like for Plus, Top or AB.",
        file=table.file,
        columns=table.header,
    )


def _read_long(table: Table, options: ReadOptions) -> tuple[Genotypes, Understood]:
    """Return the genotypes of a report with a call a row."""
    header = table.header
    (strand, first, second) = _allele_columns(table)
    sample = column_of(header, *SAMPLE) or 0
    marker = column_of(header, *MARKER) or 0
    if options.id_column:
        sample = header.index(find_column(options.id_column, header, table.file))
    where = column_of(header, "chr(om(osome)?)?"), column_of(header, "pos(ition)?|mapinfo")
    pivot = Pivot(table.file)
    lines = list[int]()
    places = (list[str](), list[str]())
    for line, cells in table.rows():
        pivot.add(line, cells[sample], cells[marker], f"{cells[first] or '-'}/{cells[second] or '-'}")
        if len(pivot.markers) > len(lines):
            lines.append(line)
            for found, column in zip(places, where, strict=True):
                found.append("" if column is None else cells[column])
    markers = Markers.named(list(pivot.markers))
    if lines:
        markers = located(markers, *places, lambda index: f"{table.file}, row {lines[index]}", options)
    if strand == "AB":
        markers = markers.with_alleles([("B", "A")] * len(markers))
    genotypes, notes = pivot.decode(markers, options)
    layout = Understood(id_column=header[sample], allele_columns=[header[first], header[second]])
    return genotypes, combined(notes, layout)


def _read_matrix(table: Table, options: ReadOptions) -> tuple[Genotypes, Understood]:
    """Return the genotypes of a report that is a grid of calls."""
    lines = (
        table.rest if table.separator == "|" else (SCORE.sub("", line) if "|" in line else line for line in table.rest)
    )
    grid = read_spellings(replace(table, rest=lines), 1, markers_in_rows=True)
    (samples, repeats) = reports.distinct_samples(grid)
    markers = Markers.named(grid.markers)
    genotypes, decoded = grid.letters(samples, markers, options)
    return genotypes, combined(repeats, decoded)


def _shortfall(table: Table, genotypes: Genotypes) -> Understood:
    """Return a warning if the report holds less than its header says, as one that was cut short does."""
    stated = {plain(cells[0]): "".join(cells[1:]) for _, cells in table.preamble}
    found = {"SNPs": len(genotypes.markers), "Samples": len(genotypes.samples)}
    warnings = []
    for what, count in found.items():
        number = stated.get(f"num{what.lower()}", "")
        if number.isdigit() and number != str(count):
            warnings.append(
                Notice(
                    "header_count_differs",
                    "The header of {file} has Num {what} {stated}, but its data hold {found}.",
                    file=table.file,
                    what=what,
                    stated=number[:20],
                    found=count,
                )
            )
    return Understood(warnings=warnings)
