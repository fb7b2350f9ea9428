"""HapMap files: a marker a row, with calls as a letter for each copy or as IUPAC codes.

A dosage counts the second allele of the `alleles` column. Alleles are given on the plus strand.
"""

import re
from dataclasses import replace

import numpy as np

from app.formats.decoding import reports
from app.formats.decoding.grid import Grid
from app.formats.decoding.marker_map import located
from app.formats.decoding.reports import column_of
from app.formats.decoding.spellings import GAP, NO_CALL
from app.formats.notes import Understood, combined, warn_if
from app.formats.options import ReadOptions
from app.formats.text.table import Table, find_table
from app.formats.upload import Upload
from models.base.errors import DataError
from models.base.notices import Notice
from models.cells.names import plain
from models.genotypes.genotypes import MISSING, Genotypes, Markers
from models.genotypes.matching import complement

LABELS = 11  # columns before the samples, unless some were removed
LABEL = re.compile(r"strand|assembly\w*|genomebuild|cent(er|re)|(prot|assay|panel)(lsid)?|qc(code)?")
MINUS = ("-", "\N{MINUS SIGN}", "-1", "minus")
STRAND_COLUMN = 4  # the first after the name, the alleles and the place
LEAST_LABELS = 3  # of HapMap's own later columns, where the first column's title does not show the format


def recognises(files: list[Upload]) -> bool:
    """Return whether the files are in this format."""
    return any(reports.opens_with(file, _is_header) for file in files)


def read(files: list[Upload], options: ReadOptions) -> tuple[Genotypes, Understood]:
    """Return the genotypes in the files, and what was understood about them."""

    def open_report() -> Table:
        return find_table(reports.only_report(files), options, _is_header, "HapMap's header: rs#, alleles, chrom, pos")

    header = open_report().header
    labels = 1 + max(index for index, name in enumerate(header[:LABELS]) if LABEL.fullmatch(plain(name)))
    grid, left_out = _biallelic(reports.read_letters_or_dosages(open_report, labels, options, markers_in_rows=True))
    samples, repeats = reports.distinct_samples(grid)
    markers = located(Markers.named(grid.markers), grid.labels[2], grid.labels[3], grid.row, options)
    if options.coding:
        genotypes = Genotypes(samples, markers, grid.calls(), options.ploidy or 2)
        return genotypes, reports.understood(grid.table, "markers_in_rows", options.coding, repeats, left_out)
    listed = [[*_alleles(cell), "", ""] for cell in grid.labels[1]]
    declared = markers.with_alleles([(second, first) for first, second, *_ in listed])
    genotypes, decoded = grid.letters(samples, declared, options)
    unlisted = _unlisted_calls(genotypes, declared)
    markers, strands = _on_plus_strand(genotypes.markers, grid)
    notes = repeats, left_out, decoded, unlisted, strands
    return replace(genotypes, markers=markers), reports.understood(grid.table, "markers_in_rows", "letters", *notes)


def _is_header(cells: list[str]) -> bool:
    """A plain table may list alleles, places and even strands, but it lacks HapMap's columns after them."""
    if column_of(cells[1:2], "(snp)?alleles?") is None or column_of(cells[2:3], r"chr\w*") is None:
        return False
    labels = sum(bool(LABEL.fullmatch(plain(name))) for name in cells[STRAND_COLUMN:LABELS])
    return labels >= (1 if plain(cells[0]) == "rs" else LEAST_LABELS)


def _alleles(cell: str) -> list[str]:
    """Return the alleles listed in a cell. A gap beside two others is not kept: its calls are missing.

    >>> [_alleles(cell) for cell in ("a/g", "AG", "A/N", "NA", "+/-", "A/-/G")]
    [['A', 'G'], ['A', 'G'], ['A'], [], ['+', '-'], ['A', 'G']]
    """
    text = cell.upper()
    if text in NO_CALL:
        return []
    parts = text if len(text) == 2 else re.findall(r"[A-Z+-]+", text)
    alleles = [allele for allele in dict.fromkeys(parts) if allele == GAP or allele not in NO_CALL]
    return [allele for allele in alleles if allele != GAP or len(alleles) <= 2]


def _biallelic(grid: Grid) -> tuple[Grid, Understood]:
    """Return the grid without the markers that list over two alleles, and a warning of those."""
    kept = [row for row, cell in enumerate(grid.labels[1]) if len(_alleles(cell)) <= 2]
    if not kept:
        raise DataError(
            "no_biallelic_markers",
            "Every marker in {file} lists more than two alleles. Send biallelic markers.",
            file=grid.table.file,
        )
    count = len(grid.lines) - len(kept)
    notes = warn_if(
        count,
        Notice("multiallelic_left_out", "{count} markers list more than two alleles, and are left out.", count=count),
    )
    return reports.take_rows(grid, kept), combined(notes, Understood(left_out={"multiallelic": count}))


def _unlisted_calls(genotypes: Genotypes, declared: Markers) -> Understood:
    """Return a warning of the calls that were kept, though they hold an allele that their marker does not list."""
    found = genotypes.markers
    count = 0
    for marker in np.flatnonzero([] if found.observed is None else found.observed).tolist():
        listed = {declared.counted[marker], declared.other[marker]}
        calls = genotypes.calls[:, marker]
        if "" not in listed:
            with_counted = (calls > 0) & (found.counted[marker] not in listed)
            with_other = (calls > MISSING) & (calls < genotypes.ploidy) & (found.other[marker] not in listed)
            count += int((with_counted | with_other).sum())
    return warn_if(
        count,
        Notice(
            "unlisted_alleles",
            "{count} calls that stand hold an allele that the {column} column does not list.",
            count=count,
            column="`alleles`",
        ),
    )


def _on_plus_strand(markers: Markers, grid: Grid) -> tuple[Markers, Understood]:
    """Return the markers with the alleles of those on the minus strand complemented, and a warning of that."""
    pairs = list(zip(markers.counted, markers.other, strict=True))
    count = 0
    column = column_of(grid.table.header[: len(grid.labels)], "strand")
    for marker, strand in enumerate([] if column is None else grid.labels[column]):
        if strand.lower() in MINUS and re.fullmatch("[ACGT-]+", "".join(pairs[marker])):
            pairs[marker] = complement(pairs[marker])
            count += 1
    notes = warn_if(
        count,
        Notice(
            "minus_strand_complemented",
            "{count} markers on the minus strand are complemented to the plus strand.",
            count=count,
        ),
    )
    return markers.with_alleles(pairs), combined(notes, Understood(complemented=count))
