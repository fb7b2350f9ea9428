"""PLINK's text export (.raw, from --recode A or AD). A dosage counts the allele that ends its column's name."""

import re
from dataclasses import replace
from itertools import takewhile

import numpy as np

from app.formats.codings import DOSAGE
from app.formats.decoding import reports
from app.formats.decoding.grid import read_dosages
from app.formats.notes import Understood, combined
from app.formats.options import ReadOptions
from app.formats.text.table import find_table
from app.formats.upload import Upload
from models.base.notices import Notice
from models.cells.names import plain, require_unique
from models.genotypes.genotypes import MISSING, Genotypes, Markers

LABELS = {"fid", "iid", "sid", "pat", "mat", "sex", "phenotype"}
ALLELE = r"[ACGTN]+|[A-Z0-4.*+-]|<[^<>]+>"
COLUMN = re.compile(rf"(.+)_({ALLELE})(?:\(/([^()]+)\))?", re.IGNORECASE)  # snp1_A, or snp1_A(/G) with include-alt


def recognises(files: list[Upload]) -> bool:
    """Return whether the files are in this format."""
    return any(reports.opens_with(file, _is_header) for file in files)


def read(files: list[Upload], options: ReadOptions) -> tuple[Genotypes, Understood]:
    """Return the genotypes in the files, and what was understood about them."""
    file, marker_map = reports.report_and_map(files, recognises, options)
    table = find_table(file, options, _is_header, "the header FID IID PAT MAT SEX PHENOTYPE")
    reports.refuse_settings(table.file, "a PLINK export of diploid dosages", options, coding=[DOSAGE], ploidy=[2])
    labels = _labels(table.header)
    sample = labels.index("iid")
    grid = read_dosages(table, [sample, *(i for i in range(len(labels)) if i != sample)], options)
    require_unique(
        grid.samples, "sample ID", grid.row, "Samples are known by IID alone, not by family: make it unique."
    )
    names = grid.markers
    kept = [index for index, name in enumerate(names) if index == 0 or not name.upper().endswith("_HET")]
    markers, notes = _markers([names[index] for index in kept])
    require_unique(markers.names, "marker name", lambda index: grid.column(kept[index]))
    dropped = len(names) - len(kept)
    calls = np.take(grid.calls(), kept, axis=1) if dropped else grid.calls()
    nameless = [i for i, index in enumerate(kept) if names[index].endswith("_0") and markers.names[i] != names[index]]
    if nameless:
        calls[:, nameless] = MISSING  # all have the one allele, and nothing says which
        markers = replace(markers, observed=np.isin(range(len(kept)), nameless))
        warning = Notice(
            "markers_without_alleles",
            "{count} markers do not vary and name no allele, so they are missing. Export with "
            "{option}, or send the .bed set.",
            count=len(nameless),
            option="`--recode A include-alt`",
        )
        notes = combined(notes, Understood(warnings=[warning]))
    left_out = {"dominance_column": dropped} if dropped else {}
    notes = combined(notes, Understood(id_column=table.header[sample], left_out=left_out))
    genotypes, places = reports.with_map(Genotypes(grid.samples, markers, calls, 2), marker_map, options)
    return genotypes, reports.understood(table, "samples_in_rows", DOSAGE, notes, places)


def _labels(cells: list[str]) -> list[str]:
    return list(takewhile(LABELS.__contains__, map(plain, cells)))


def _is_header(cells: list[str]) -> bool:
    return set(_labels(cells)) >= LABELS - {"fid", "sid"}


def _markers(columns: list[str]) -> tuple[Markers, Understood]:
    """If some names lack an allele, the ends of the others cannot be trusted to be alleles either."""
    parts = [found.groups("") for found in map(COLUMN.fullmatch, columns) if found]
    if len(parts) < len(columns):
        bare = [name for name in columns if not COLUMN.fullmatch(name)]
        warning = Notice(
            "alleles_not_read", "Columns such as {columns} end in no allele, so none is read.", columns=bare
        )
        return Markers.named(columns), Understood(warnings=[warning])
    pairs = [(_allele(counted), _allele(other)) for _, counted, other in parts]
    return Markers.named([name for name, *_ in parts]).with_alleles(pairs), Understood()


def _allele(text: str) -> str:
    return "" if text in ("0", ".") else text.upper()
