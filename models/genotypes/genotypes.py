"""Genotypes as a lab reported them, before any quality control."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from models.base.record import Record

MISSING = -1
LONGEST_CM = 5000  # no linkage group is this long, so a larger position is in base pairs
UNPLACED = ["", "0", "00", "chr0", "chr00", "un", "chrun", "unknown"]  # where assemblies put the leftover contigs


class Markers(Record, tag="markers"):
    """Names, alleles and map positions. What is unknown is an empty string or NaN."""

    names: list[str]
    counted: list[str]  # the allele whose copies a dosage counts
    other: list[str]
    chromosomes: list[str]
    positions: np.ndarray
    observed: np.ndarray | None = None  # true where the file declared no alleles, and these are the ones in its calls
    map_unit: str | None = None  # as the file or the user stated it. Positions given in kb or Mb are kept in base pairs
    centimorgans: np.ndarray | None = None  # a genetic map that came as well as `positions`

    @classmethod
    def named(cls, names: Sequence[str]) -> "Markers":
        """Return markers of which only the names are known."""
        blank = [""] * len(names)
        return cls(list(names), blank, blank, blank, np.full(len(names), np.nan))

    def __len__(self) -> int:
        return len(self.names)

    @property
    def undeclared(self) -> np.ndarray:
        """Which markers' alleles were seen in the calls, and not declared by the file."""
        return np.zeros(len(self), bool) if self.observed is None else self.observed

    @property
    def on_chromosomes(self) -> np.ndarray:
        """Which markers are on a real chromosome or contig."""
        return ~np.isin(np.strings.lower(np.array(self.chromosomes, str)), UNPLACED)

    @property
    def in_base_pairs(self) -> bool:
        """Whether the positions are base pairs, by their unit or else by their size."""
        return self.map_unit != "cM" if self.map_unit else bool((self.positions > LONGEST_CM).any())

    @property
    def rounded(self) -> bool:
        """Whether the base pairs come from a coarser unit."""
        return self.map_unit in ("kb", "Mb")

    def with_alleles(self, pairs: Sequence[tuple[str, str]]) -> "Markers":
        """Return the markers with these alleles. A pair is the counted allele and the other."""
        return replace(self, counted=[pair[0] for pair in pairs], other=[pair[1] for pair in pairs])

    def with_map_of(self, others: "Markers") -> "Markers":
        """Return the markers at the places of `others`, which are in the same order."""
        return replace(
            self,
            chromosomes=others.chromosomes,
            positions=others.positions,
            map_unit=others.map_unit,
            centimorgans=others.centimorgans,
        )

    def take(self, columns: np.ndarray) -> "Markers":
        """Return the markers of these columns, in that order."""
        chosen = columns.tolist()
        names, counted, other, chromosomes = (
            [texts[column] for column in chosen] for texts in (self.names, self.counted, self.other, self.chromosomes)
        )
        observed = None if self.observed is None else self.observed[columns]
        centimorgans = None if self.centimorgans is None else self.centimorgans[columns]
        positions = self.positions[columns]
        return Markers(names, counted, other, chromosomes, positions, observed, self.map_unit, centimorgans)


class Genotypes(Record, tag="genotypes"):
    """Dosages from 0 to `ploidy`, a sample a row in C order: int8, or float32 if any is fractional.

    A missing call is MISSING in either type. Sample IDs and marker names are unique.
    """

    samples: list[str]
    markers: Markers
    calls: np.ndarray
    ploidy: int
    phases: np.ndarray | None = None  # of diploids: see `pack_phases`

    def phases_of(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Return [marker, sample]: 1 or -1 where only haplotype 1 or only 2 has the counted allele, else 0."""
        if self.phases is None:
            return np.zeros((len(columns), len(rows)), np.int8)
        packed = self.phases[:, :, rows // 8][columns]  # eight samples to a byte, the first in its highest bit
        shifts = (7 - rows % 8).astype(np.uint8)
        bits = (packed >> shifts) & 1
        return bits[:, 0].astype(np.int8) - bits[:, 1].astype(np.int8)


def pack_phases(phases: np.ndarray) -> np.ndarray:
    """Return phases of 1, -1 or 0 in two bits a call, as [marker, haplotype, eight samples]."""
    return np.stack([np.packbits(phases > 0, axis=1), np.packbits(phases < 0, axis=1)], axis=1)
