"""The markers of files that describe each by ID, CHROM, POS, REF and ALT: VCF, and PLINK 2's .pvar."""

import re
from collections import Counter

import numpy as np

from models.base.notices import Notice
from models.cells.names import require_unique
from models.genotypes.genotypes import Markers

Site = tuple[str, str, str, str, str]

POSITION = re.compile(r"[0-9]{1,15}|\.")
NO_ID = ("", ".")
UNKNOWN_ALLELES = ("", ".", "N", "<*>")


def site_markers(file: str, sites: list[Site], lines: list[int]) -> tuple[Markers, list[str]]:
    """Return the markers, which count ALT, and warnings.

    One without an ID of its own is named `chromosome:position`, with `:REF:ALT` if that is taken too.
    """
    ids, chromosomes, positions, refs, alts = zip(*sites, strict=True)
    names = list(ids)
    place = slice(1, 3)
    place_and_alleles = slice(1, 5)
    for parts in (place, place_and_alleles):
        uses = Counter([*names, *NO_ID])
        names = [name if uses[name] == 1 else ":".join(site[parts]) for name, site in zip(names, sites, strict=True)]
    remedy = "Remove repeated records, for example with `bcftools norm -d exact` or `plink2 --rm-dup`."
    require_unique(names, "marker", lambda i: f"{file}, row {lines[i]}", remedy)
    counted, other = (["" if allele in UNKNOWN_ALLELES else allele for allele in column] for column in (alts, refs))
    places = np.array([position if position.strip(".0") else "nan" for position in positions], np.float64)
    markers = Markers(names, counted, other, ["" if name in ("0", ".") else name for name in chromosomes], places)
    return markers, _renamings(file, [id for id, name in zip(ids, names, strict=True) if id != name])


def _renamings(file: str, dropped_ids: list[str]) -> list[str]:
    """Return warnings of the records that were named by their place, as their ID was absent or repeated."""
    repeated = [id for id in dropped_ids if id not in NO_ID]
    nameless = len(dropped_ids) - len(repeated)
    warnings: list[str] = []
    if nameless:
        warnings.append(
            Notice(
                "markers_without_ids",
                "{file}: Records with no ID, named by chromosome and position: {count:,}.",
                file=file,
                count=nameless,
            )
        )
    if repeated:
        warnings.append(
            Notice(
                "repeated_marker_ids",
                "{file}: Records with a repeated ID ({ids}), named by chromosome and position: {count:,}.",
                file=file,
                ids=list(dict.fromkeys(repeated)),
                count=len(repeated),
            )
        )
    return warnings
