"""Axiom calls: AxiomGT1.calls.txt, and the text that Axiom Analysis Suite exports. A probeset a row.

A dosage counts allele B or, where the calls are written as bases, the later letter.
"""

import re
from dataclasses import replace

from app.formats.codings import DOSAGE
from app.formats.decoding import reports
from app.formats.decoding.grid import Grid, read_spellings
from app.formats.decoding.marker_map import located
from app.formats.decoding.reports import column_of
from app.formats.notes import Understood, combined, warn_if
from app.formats.options import ReadOptions
from app.formats.text.table import Table, find_table
from app.formats.upload import Upload
from models.base.errors import DataError
from models.base.notices import Notice
from models.cells.names import plain
from models.genotypes.genotypes import MISSING, Genotypes, Markers

PARAMETER = re.compile(r'"?#(%(affymetrix|guid|chip_type|array-type|call-code)|Calls:\s*-1=)')
CALL_COLUMN = re.compile(r"(.+?)(\.cel)?_call_code", re.IGNORECASE)
CEL_COLUMN = re.compile(r"(.+)\.cel", re.IGNORECASE)
ANNOTATION = re.compile(
    r"affysnpid|dbsnprsid|extendedrsid|custid|chr(id|om|omosome)?|(chr)?(start|stop)|(physical)?position|strand|flank"
    r"|allele[ab]|(ref|alt)allele|conversiontype|bestprobeset|bestandrecommended|cr|minorallelefrequency"
)
LEGEND = re.compile(r"call-code-\d+=(\w+):(-?\d+):")  # as in #%call-code-5=AA:0:2
SHORT_LEGEND = re.compile(r"(-?\d+)=(\w+)")  # as in #Calls: -1=NN, 0=AA
USUAL_CODES = {"-2": "OTV", "-1": "NOCALL", "0": "AA", "1": "AB", "2": "BB"}
DOSAGES = {"AA": 0, "AB": 1, "BA": 1, "BB": 2, "A": 0, "B": 2}  # one letter is a single copy
NO_CALLS = ["NN", "NC", "NOCALL", "NO CALL", "NOCALL_1", "OTV", "OTV_1", "ZEROCN", "---"]


def recognises(files: list[Upload]) -> bool:
    """Return whether the files are in this format."""
    return any(_has_parameters(file) or reports.opens_with(file, _names_arrays) for file in files)


def read(files: list[Upload], options: ReadOptions) -> tuple[Genotypes, Understood]:
    """Return the genotypes in the files, and what was understood about them."""

    def is_calls(sent: list[Upload]) -> bool:
        return recognises(sent) and not any(b"Physical Position" in file.head() for file in sent)  # the annotation

    file, marker_map = reports.report_and_map(files, is_calls, options)
    table = find_table(file, options, _is_header, "Axiom's calls, under a header that starts with probeset_id")
    reports.refuse_settings(table.file, "a file of Axiom calls", options, coding=[DOSAGE])
    sample_in = _sample_columns(table.header)
    labels = [column for column in range(len(table.header)) if column not in sample_in]
    _refuse_other_results(file, table, options)
    named_table = replace(table, header=[sample_in.get(column, name) for column, name in enumerate(table.header)])
    grid = read_spellings(named_table, labels, markers_in_rows=True)
    samples, repeats = reports.distinct_samples(grid)
    genotypes, decoded = _decode(grid, samples, _markers(grid, options), options)
    genotypes, places = reports.with_map(genotypes, marker_map, options)
    unused = [table.header[column] for column in labels[1:] if not ANNOTATION.fullmatch(plain(table.header[column]))]
    left_out = warn_if(
        unused,
        Notice(
            "columns_left_out",
            "{count} columns of {file} are not read as samples: {columns}.",
            count=len(unused),
            file=table.file,
            columns=unused,
        ),
    )
    return genotypes, reports.understood(table, "markers_in_rows", "letters", repeats, decoded, left_out, places)


def _has_parameters(file: Upload) -> bool:
    return any(map(PARAMETER.match, file.opening()))


def _is_header(cells: list[str]) -> bool:
    return len(cells) > 1 and plain(cells[0]) == "probesetid"


def _names_arrays(cells: list[str]) -> bool:
    return _is_header(cells) and any(CALL_COLUMN.fullmatch(cell) or CEL_COLUMN.fullmatch(cell) for cell in cells)


def _sample_columns(header: list[str]) -> dict[int, str]:
    """Return the sample in each column of calls: the name of its array's file, without the ending."""
    titles = list(enumerate(header))[1:]
    for pattern in (CALL_COLUMN, CEL_COLUMN):
        samples = {column: found[1] for column, title in titles if (found := pattern.fullmatch(title))}
        if samples:
            return samples
    return {column: title for column, title in titles if not ANNOTATION.fullmatch(plain(title))}


def _refuse_other_results(file: Upload, table: Table, options: ReadOptions) -> None:
    """The software writes signals, confidences and statistics in files that open as the calls do."""
    _, first = next(find_table(file, options, _is_header, "").rows(), (0, [""]))
    columns = [column for column in _sample_columns(table.header) if column < len(first)]
    if column_of(table.header, "fld", "naa", "bb") is not None and not _names_arrays(table.header):
        what = "a table of Axiom probesets' statistics"
    elif not any(re.fullmatch(r"-?\d*[.,]\d*[1-9].*", first[column]) for column in columns):
        return
    elif first[0].endswith("-A"):
        what = "an Axiom summary of signals"
    else:
        what = "a file of Axiom confidences or signals"
    raise DataError(
        "unsupported_format",
        "{file} is {what}, which is not supported. Send the calls: AxiomGT1.calls.txt.",
        file=file.name,
        what=what,
    )


def _markers(grid: Grid, options: ReadOptions) -> Markers:
    """Return the markers, with their places if the file has columns for them."""
    titles = [grid.table.header[column] for column in grid.label_columns]
    chromosome = column_of(titles, "chr(id|om|omosome)?")
    position = column_of(titles, "(chr)?start|(physical)?position")
    markers = Markers.named(grid.markers)
    if chromosome is None or position is None:
        return markers
    chromosomes, positions = (
        ["" if cell == "---" else cell for cell in grid.labels[i]] for i in (chromosome, position)
    )
    return located(markers, chromosomes, positions, grid.row, options)


def _legend(table: Table) -> dict[str, str]:
    """Return the call that each number stands for, if the file says."""
    legend: dict[str, str] = {}
    for _, cells in table.preamble:
        text = ",".join(cells).upper()
        if text.startswith("#CALLS:"):
            legend |= dict(SHORT_LEGEND.findall(text))
        legend |= {code: call.upper() for call, code in LEGEND.findall(text.lower())}
    return legend


def _decode(grid: Grid, samples: list[str], markers: Markers, options: ReadOptions) -> tuple[Genotypes, Understood]:
    """Return the genotypes, from bases, from a polyploid caller's dosages, or from Axiom's diploid codes."""
    missing = reports.missing_calls(options) | dict.fromkeys(NO_CALLS, MISSING)
    written = {text.upper() for text in grid.vocabulary} - set(missing)
    if any(re.fullmatch(r"[ACGT/-]*[CGT][ACGT/-]*", text) for text in written) and not written & {"AB", "BB"}:
        vocabulary = ["" if text.upper() in missing else text for text in grid.vocabulary]
        return replace(grid, vocabulary=vocabulary).letters(samples, markers, options)
    markers = markers.with_alleles([("B", "A")] * len(markers))
    legend = _legend(grid.table)
    ploidy = options.ploidy or 2
    is_from_polyploid_caller = ploidy > 2 and not legend and all(text.lstrip("-").isdigit() for text in written)
    if is_from_polyploid_caller:
        dosages = {str(dosage): dosage for dosage in range(MISSING, ploidy + 1)}
        return Genotypes(samples, markers, grid.translate(dosages | missing), ploidy), Understood(coding=DOSAGE)
    reports.refuse_settings(grid.table.file, "a file of diploid Axiom calls", options, coding=[DOSAGE], ploidy=[2])
    legend = USUAL_CODES | legend
    foreign_calls = set(filter(_is_foreign, legend.values()))
    foreign = {text for text in written if legend.get(text, text) in foreign_calls}
    numbered = {code: DOSAGES.get(call, MISSING) for code, call in legend.items()}
    calls = grid.translate(numbered | DOSAGES | dict.fromkeys(foreign, MISSING) | missing)
    count = sum(int((grid.cells == code).sum()) for code, text in enumerate(grid.vocabulary) if text.upper() in foreign)
    notes = warn_if(
        count,
        Notice("foreign_alleles", "{count} calls hold an allele other than A and B, and are missing.", count=count),
    )
    return Genotypes(samples, markers, calls, 2), combined(notes, Understood(bad_calls=count))


def _is_foreign(call: str) -> bool:
    return call not in DOSAGES and call not in NO_CALLS
