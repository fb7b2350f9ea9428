"""The map that is exported beside a CSV of dosages. It says all that the dosages do not, and is read to the letter."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from app.formats.codings import DOSAGE, MOST_PLOIDY
from app.formats.options import ReadOptions
from app.formats.text.table import Table
from models.base.errors import DataError
from models.base.notices import LONGEST_QUOTE
from models.genotypes.genotypes import Genotypes, Markers

OWN_COLUMNS = {"counted_allele", "other_allele", "alleles_observed", "ploidy", "coding"}
GUARD = re.compile(r"""^'(?=[\t\r])|((?:^|[;\t\r\n])[ "]*+)'(?=[=+@-])""")  # as `app.exports.spreadsheet` puts it


def is_exported(titles: Sequence[str]) -> bool:
    """Return whether a map with this header is an export."""
    return OWN_COLUMNS.issubset(titles)


def read_to_its_end(table: Table) -> Table:
    """Return an exported table with every row as a record, however much a name or its values look like a statistic."""
    return replace(table, margins=table.margins and replace(table.margins, open_ended=False))


def with_exported_alleles(markers: Markers, columns: Mapping[str, list[str]]) -> Markers:
    """Return the markers with their alleles as written, which may be symbols, parents' names or unknown."""
    return replace(
        markers,
        counted=list(map(_unguarded, columns["counted_allele"])),
        other=list(map(_unguarded, columns["other_allele"])),
        observed=np.array([cell.lower() == "true" for cell in columns["alleles_observed"]]),
    )


def with_exported_settings(options: ReadOptions, marker_map: Table) -> ReadOptions:
    """Return the options, with the ploidy and the coding of an exported table wherever they name none."""
    if not is_exported(marker_map.header):
        return options
    line, cells = next(marker_map.rows())
    ploidy = cells[marker_map.header.index("ploidy")]
    coding = DOSAGE if cells[marker_map.header.index("coding")] == DOSAGE else None
    if ploidy not in map(str, range(1, MOST_PLOIDY + 1)):
        raise DataError(
            "invalid_ploidy",
            "{file}, row {row}: {ploidy!r} is no ploidy. Give 1 to {most}.",
            file=marker_map.file,
            row=line,
            ploidy=ploidy[:LONGEST_QUOTE],
            most=MOST_PLOIDY,
        )
    return options.model_copy(update={"ploidy": options.ploidy or int(ploidy), "coding": options.coding or coding})


def with_exported_names(genotypes: Genotypes, marker_map: Table) -> Genotypes:
    """Return the genotypes without the apostrophes that an export put before what a spreadsheet would run."""
    if not is_exported(marker_map.header):
        return genotypes
    markers = genotypes.markers
    markers = replace(markers, names=_restored(markers.names), chromosomes=list(map(_unguarded, markers.chromosomes)))
    return replace(genotypes, samples=_restored(genotypes.samples), markers=markers)


def _unguarded(text: str) -> str:
    return GUARD.sub(r"\1", text)


def _restored(names: list[str]) -> list[str]:
    """Return the names without their apostrophes, unless two would then be the same."""
    restored = list(map(_unguarded, names))
    return restored if len(set(restored)) == len(names) else names
