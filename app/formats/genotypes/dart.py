"""Reports of Diversity Arrays Technology: SNPs in one row or two, SilicoDArT, and DArTag allele doses.

Starred rows about the samples come first. Below them, columns about each marker stand before its scores.

A SNP's dosage counts the SNP allele, the one after `>`. With one row a marker, 0 is the reference homozygote, 1 the SNP
homozygote and 2 the heterozygote. With two, the rows show the presence of the reference allele and of the SNP allele.
"""

import re
from dataclasses import replace
from itertools import takewhile

import numpy as np

from app.formats.codings import DOSAGE, MOST_PLOIDY
from app.formats.decoding import reports
from app.formats.decoding.grid import Grid, read_spellings
from app.formats.decoding.marker_map import located
from app.formats.decoding.reports import column_of
from app.formats.notes import Understood, warn_if
from app.formats.options import ReadOptions
from app.formats.text.layout import GLANCE
from app.formats.text.table import Table, find_table
from app.formats.upload import Upload
from models.base.errors import DataError
from models.base.notices import LONGEST_QUOTE, Notice
from models.cells.names import plain
from models.cells.numerals import readings
from models.genotypes.genotypes import MISSING, Genotypes, Markers

SNP_COLUMN = r"snp|snpposition|variant|alleletype|oneratio(ref|snp)|freq(hom|hets)\w*|allelesequence(ref|snp|alt)"
SILICO_COLUMN = "oneratio|reproducibility|qpmr|avgreaddepth"

Scored = tuple[Grid, np.ndarray, list[tuple[str, str]], str]  # a row for each marker, calls, alleles and the coding

NAME_COLUMNS = "alleleid", "marker(id|name)", "cloneid"
OWN_COLUMN = (
    r"(allele|trimmed|clusterconsensus)sequence\w*|snpposition|oneratio\w*|freq(hom|hets)\w*|(ratio)?avgcount\w+"
    r"|repavg|avgreaddepth|qpmr|avgpic"
)
MARKER_COLUMN = re.compile(
    rf"{OWN_COLUMN}|{'|'.join(NAME_COLUMNS)}|snp|variant|alleletype|callrate|pic(ref|snp)?|reproducibility"
    r"|stdevreaddepth|readcountsum|rdepth|(chrom|alncnt|alnevalue|strand)\w*"
)
DARTAG_STARRED_ROWS = 7  # order, barcode, plate, row, column, comment and sample name

ONE_ROW = {0: 0, 1: 2, 2: 1}
CHANGE = re.compile(r"([ACGT]+|-)>([ACGT]+|-)", re.IGNORECASE)
REFERENCE_ID = re.compile(r"\|\d+--\d+:|\|ref(_\d+)?$", re.IGNORECASE)
# By the scores of the reference and of the SNP allele: 0, 1 and, last, missing.
TWO_ROWS = np.array([[MISSING, 2, MISSING], [0, 1, MISSING], [MISSING] * 3], np.int8)
LEADING = 3  # columns, among which a report names its markers, and which are starred above the header
MARKERS_CHECKED = 1000  # against their stated heterozygosity: plenty to tell
ROUNDING = 0.001  # of a stated heterozygosity
LEAST_TELLING = 0.25  # of the markers must fit the 1s and not the 2s
LEAST_FITTING = 0.9  # of the markers must fit the 1s
MOST_CHANGED = 0.75  # of the rows state a change of base: half do with two rows a marker, and all with one


def recognises(files: list[Upload]) -> bool:
    """Return whether the files are in this format."""
    return any(reports.opens_with(file, _is_sign) for file in files)


def read(files: list[Upload], options: ReadOptions) -> tuple[Genotypes, Understood]:
    """Return the genotypes in the files, and what was understood about them."""
    grid, layout = _read_report(reports.only_report(files), options)
    if _label(grid, SNP_COLUMN) or any(">" in name or "|ref" in name.lower() for name in grid.markers):
        score = _snps
    elif _label(grid, SILICO_COLUMN) or _label(grid, "cloneid"):
        score = _presences
    else:
        score = _doses if _label(grid, "avgcountref") else _snps
    grid, calls, alleles, coding = score(grid, options)
    samples, repeats = reports.distinct_samples(grid)
    markers, places = _on_best_genome(Markers.named(grid.markers).with_alleles(alleles), grid, options)
    understood = reports.understood(grid.table, "markers_in_rows", coding, layout, repeats, places)
    return Genotypes(samples, markers, calls, options.ploidy or 2), understood


def _snps(grid: Grid, options: ReadOptions) -> Scored:
    """Return the calls of a SNP report, which has one row for each marker or one for each allele."""
    _refuse_read_counts(grid, options, 2)
    reports.refuse_settings(grid.table.file, "a DArT SNP report, scored as diploid in DArT's code", options, ploidy=[2])
    pairs = _paired_rows(grid)
    if pairs:
        reference_rows, snp_rows = pairs
        present = _translate(grid, {0: 0, 1: 1}, options)
        calls = TWO_ROWS[present.take(reference_rows, axis=1), present.take(snp_rows, axis=1)]
        sequences = _label(grid, "allelesequence")
        references = [sequences[row] for row in reference_rows if sequences]
        grid = reports.take_rows(grid, snp_rows)
        coding = "dartseq_two_row"
    else:
        calls = _translate(grid, ONE_ROW, options)
        references = []
        coding = "dartseq_one_row"
        _refuse_recoded(grid, calls)
    named = replace(grid, labels=[_snp_names(grid), *grid.labels[1:]])
    return named, calls, _snp_alleles(grid, references), coding


def _presences(grid: Grid, options: ReadOptions) -> Scored:
    """A dominant marker cannot show a heterozygote, so presence is read as the homozygote."""
    _refuse_read_counts(grid, options, 2)
    reports.refuse_settings(grid.table.file, "a SilicoDArT report", options)
    calls = _translate(grid, {0: 0, 1: options.ploidy or 2}, options)
    return grid, calls, [("present", "absent")] * len(grid.lines), "silicodart"


def _doses(grid: Grid, options: ReadOptions) -> Scored:
    """The report counts the reference allele and names neither. The other is counted here, as in a VCF file."""
    file = grid.table.file
    ploidy = options.ploidy
    _refuse_read_counts(grid, options, MOST_PLOIDY)
    reports.refuse_settings(file, "a DArTag allele dose report", options, coding=[DOSAGE])
    if not ploidy:
        raise DataError(
            "ploidy_needed",
            "{file} is a DArTag allele dose report, which does not state its ploidy. Set `ploidy`.",
            file=file,
        )
    place = _score_above(grid, options, ploidy)
    if place:
        raise DataError(
            "dosage_above_ploidy",
            "{place} is above the ploidy, {ploidy}. Correct `ploidy`, or list the code in `missing`.",
            place=place,
            ploidy=ploidy,
        )
    calls = _translate(grid, {dose: ploidy - dose for dose in range(ploidy + 1)}, options)
    return grid, calls, [("", "")] * len(grid.lines), "dartag_allele_dose"


def _translate(grid: Grid, dosages: dict[int, int], options: ReadOptions) -> np.ndarray:
    spelled = {f"{score}{end}": dosage for end in ("", ".0", ",0") for score, dosage in dosages.items()}
    return grid.translate(spelled | {"X": MISSING} | reports.missing_calls(options))


def _refuse_read_counts(grid: Grid, options: ReadOptions, most: int) -> None:
    place = _score_above(grid, options, most)
    if place:
        raise DataError(
            "unsupported_format",
            "{place} is no score, so this seems a DArT report of read counts, which is not supported. Send the SNP, "
            "SilicoDArT or allele dose report; if this is one, list the code in `missing`.",
            place=place,
        )


def _score_above(grid: Grid, options: ReadOptions, most: int) -> str | None:
    """Return the place and the text of a cell above `most`."""
    for code, text in enumerate(grid.vocabulary):
        if text not in options.missing_codes and min(readings(text).values(), default=0) > most:
            return f"{grid.first_cell_with(code)}: {text[:LONGEST_QUOTE]}"
    return None


def _is_sign(cells: list[str]) -> bool:
    """Return whether a row shows a DArT report. Stars are enough: as a plain table, scores would pass for dosages."""
    return (cells[:LEADING] == ["*"] * LEADING and bool(set(cells) - {"*", ""})) or _is_header(cells)


def _is_header(cells: list[str]) -> bool:
    if column_of(cells[:LEADING], *NAME_COLUMNS) is None:
        return False
    return column_of(cells, OWN_COLUMN) is not None or {"alleleid", "snp"} <= set(map(plain, cells[:GLANCE]))


def _read_report(file: Upload, options: ReadOptions) -> tuple[Grid, Understood]:
    """Return the scores as spellings, under the breeder's names for samples. The first label names the marker."""
    table = find_table(file, options, _is_header, "DArT's header, with AlleleID, CloneID or MarkerID and its metrics")
    starred = [(line, cells) for line, cells in table.preamble if 1 < _stars(cells) < len(cells)]
    count = _marker_columns(table, [cells for _, cells in starred])
    table, notes = _with_sample_names(table, starred, count)
    name = column_of(table.header[:LEADING], *NAME_COLUMNS) or 0
    return read_spellings(table, [name, *(i for i in range(count) if i != name)], markers_in_rows=True), notes


def _label(grid: Grid, *patterns: str) -> list[str]:
    """Return the cells of a column about markers; none if the report lacks it."""
    index = column_of([grid.table.header[column] for column in grid.label_columns], *patterns)
    return [] if index is None else grid.labels[index]


def _on_best_genome(markers: Markers, grid: Grid, options: ReadOptions) -> tuple[Markers, Understood]:
    """Return the markers' places on the genome that most of them align to."""
    names = [grid.table.header[column] for column in grid.label_columns]
    genomes = {}
    for name, chromosomes in zip(names, grid.labels, strict=True):
        found = re.fullmatch(r"chrom(?:osome)?(?!pos)(\w*)", plain(name))
        positions = _label(grid, f"chrompossnp{found[1]}", f"chrompos(tag)?{found[1]}") if found else []
        if positions:
            genomes[name] = chromosomes, positions
    if not genomes:
        return markers, Understood()
    best = max(genomes, key=lambda name: sum(cell not in ("", "0") for cell in genomes[name][1]))
    notes = warn_if(
        len(genomes) > 1,
        Notice(
            "several_genomes", "Of {count} genomes, places are taken from {genome!r}.", count=len(genomes), genome=best
        ),
    )
    return located(markers, *genomes[best], grid.row, options), notes


def _stars(cells: list[str]) -> int:
    """Return how many cells at the start of a row are stars or blank."""
    return len(list(takewhile(lambda cell: cell in ("*", ""), cells)))


def _marker_columns(table: Table, starred: list[list[str]]) -> int:
    """Return how many columns describe the markers: one for each star, or more if DArT's own titles run further."""
    known = [index for index, name in enumerate(table.header[:GLANCE]) if MARKER_COLUMN.fullmatch(plain(name))]
    count = min(map(_stars, starred), default=known[-1] + 1)
    while count in known or count <= known[0]:
        count += 1
    return min(count, len(table.header))


def _with_sample_names(table: Table, starred: list[tuple[int, list[str]]], count: int) -> tuple[Table, Understood]:
    """DArTag heads its columns with the lab's own numbers, and has the samples' names in the row above."""
    is_dartag = column_of(table.header[:count], "alleleid|cloneid") is None
    if not is_dartag or len(starred) < DARTAG_STARRED_ROWS or not all(map(str.isdigit, table.header[count:])):
        return table, Understood()
    line, cells = starred[DARTAG_STARRED_ROWS - 1]
    table.check_width(line, cells)
    return replace(table, header=table.header[:count] + cells[count : len(table.header)]), Understood(sample_row=line)


def _paired_rows(grid: Grid) -> tuple[list[int], list[int]] | None:
    """Return each marker's reference row and SNP row, in whatever order they stand; None in a one-row report."""
    is_reference = _reference_rows(grid)
    if not any(is_reference):
        return None
    clones = [name.partition("|")[0] for name in _label(grid, "cloneid") or grid.markers]
    sites = list(zip(clones, _label(grid, "snpposition") or clones, strict=True))
    waiting: dict[tuple[str, str], list[int]] = {}
    for row in reversed(np.flatnonzero(is_reference).tolist()):
        waiting.setdefault(sites[row], []).append(row)
    snps = [row for row, reference in enumerate(is_reference) if not reference]
    partners = {row: waiting[sites[row]].pop() for row in snps if waiting.get(sites[row])}
    lone = set(range(len(sites))) - {*partners, *partners.values()}
    if lone:
        raise DataError(
            "unpaired_row",
            "{place}: {marker!r} lacks its other row. A two-row DArT report needs a reference row and a SNP row for "
            "each marker: restore it, or remove both.",
            place=grid.row(min(lone)),
            marker=grid.markers[min(lone)][:LONGEST_QUOTE],
        )
    return list(partners.values()), snps


def _snp_alleles(grid: Grid, references: list[str]) -> list[tuple[str, str]]:
    """Return the SNP and the reference allele of each row, from `39:A>G` or else from the two alleles' sequences."""
    blank = [""] * len(grid.lines)
    changes = _label(grid, "snp", "variant") or blank
    references = references or _label(grid, "allelesequenceref") or blank
    sequences = _label(grid, "allelesequence(snp|alt)", "allelesequence") or blank
    return [_allele_pair(*row) for row in zip(changes, grid.markers, references, sequences, strict=True)]


def _snp_names(grid: Grid) -> list[str]:
    """Return the rows' IDs. A bare clone may carry several SNPs, so it is followed by its own."""
    changes = _label(grid, "snp")
    if _label(grid, "alleleid|marker(id|name)") or not changes:
        return grid.markers
    return [name if ">" in name else f"{name}-{change}" for name, change in zip(grid.markers, changes, strict=True)]


def _refuse_recoded(grid: Grid, calls: np.ndarray) -> None:
    """Refuse a one-row report whose own heterozygosities are those of its 1s: it was turned into dosages."""
    cells = _label(grid, "freqhets")[:MARKERS_CHECKED]
    stated = np.array([min(readings(cell).values(), default=np.nan) for cell in cells])
    calls = calls[:, : len(stated)]
    called = np.maximum((calls != MISSING).sum(axis=0), 1)
    fits_ones = abs((calls == ONE_ROW[1]).sum(axis=0) / called - stated) < ROUNDING
    fits_twos = abs((calls == ONE_ROW[2]).sum(axis=0) / called - stated) < ROUNDING
    telling = fits_ones & ~fits_twos & (stated > 0)
    if telling.sum() > LEAST_TELLING * len(stated) and fits_ones.mean() > LEAST_FITTING:
        raise DataError(
            "recoded_report",
            "By its FreqHets column, the heterozygotes in {file} are its 1s, where DArT writes 2. Send the report as "
            "DArT wrote it, or remove DArT's columns and send the dosages as a plain table.",
            file=grid.table.file,
        )


def _reference_rows(grid: Grid) -> list[bool]:
    """Return whether each row is that of a reference allele, by the first column that tells."""
    kinds = _label(grid, "alleletype")
    if kinds:
        return [kind.lower().startswith("ref") for kind in kinds]
    for cells in (_label(grid, "snp"), _label(grid, "variant")):
        changed = [">" in cell for cell in cells]
        if 0 < sum(changed) < MOST_CHANGED * len(cells):
            return [not is_changed for is_changed in changed]
    if grid.markers[::2] == grid.markers[1::2]:
        return [True, False] * (len(grid.markers) // 2)
    return [bool(REFERENCE_ID.search(name)) for name in grid.markers]


def _allele_pair(change: str, name: str, reference: str, sequence: str) -> tuple[str, str]:
    """Return the SNP's allele and the reference's, from a change such as A>G or else from the two sequences."""
    found = CHANGE.search(change) or CHANGE.search(name)
    if found:
        return found[2].upper(), found[1].upper()
    differences = [bases for bases in zip(sequence.upper(), reference.upper(), strict=False) if len(set(bases)) > 1]
    return differences[0] if len(differences) == 1 and set(differences[0]) <= set("ACGT") else ("", "")
