"""Putting candidates' calls on a model's panel: markers by name, dosages by allele."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from models.errors import DataError, examples
from models.markers import kernels
from models.markers.genotypes import MISSING, Genotypes, Markers
from models.markers.panel import Panel

MIN_OVERLAP = 0.5
COMPLEMENT = {"A": "T", "T": "A", "C": "G", "G": "C", "": ""}


class Match(IntEnum):
    UNVERIFIED = 0  # one side names no alleles
    SAME = 1
    SWAPPED = 2
    COMPLEMENTED = 3
    COMPLEMENTED_AND_SWAPPED = 4
    CONFLICTING = 5


@dataclass(frozen=True)
class Alignment:
    calls: np.ndarray
    counts: dict[str, int]


def align(panel: Panel, genotypes: Genotypes, trust_coding: bool = False) -> Alignment:
    if genotypes.ploidy != panel.ploidy:
        raise DataError(f"The genotypes have ploidy {genotypes.ploidy} and the model {panel.ploidy}. Check `ploidy`.")
    column_of = {name: column for column, name in enumerate(genotypes.markers.names)}
    columns = np.array([column_of.get(name, -1) for name in panel.markers.names])
    present = np.flatnonzero(columns >= 0)
    matches = np.full(len(columns), Match.CONFLICTING)
    matches[present] = _compare_alleles(panel.markers.take(present), genotypes.markers.take(columns[present]))
    usable = matches != Match.CONFLICTING
    flipped = np.isin(matches, [Match.SWAPPED, Match.COMPLEMENTED_AND_SWAPPED])
    counts = {
        "matched": int(usable.sum()),
        "flipped": int(flipped.sum()),
        "complemented": int(np.isin(matches, [Match.COMPLEMENTED, Match.COMPLEMENTED_AND_SWAPPED]).sum()),
        "unverified": int((matches == Match.UNVERIFIED).sum()),
        "conflicting": len(present) - int(usable.sum()),
        "absent": len(columns) - len(present),
        "unused": len(genotypes.markers) - len(present),
    }
    if usable.mean() < MIN_OVERLAP:
        lacking = (name for name, found in zip(panel.markers.names, usable, strict=True) if not found)
        raise DataError(
            f"Only {counts['matched']} of the model's {len(columns)} markers can be used, and {MIN_OVERLAP:.0%} are "
            f"needed: {counts['absent']} are absent and {counts['conflicting']} have other alleles "
            f"({examples(lacking)}). Markers match by name: send the panel that the model was trained on."
        )
    calls = kernels.gather(genotypes.calls, np.arange(len(genotypes.calls)), np.maximum(columns, 0))
    calls[:, ~usable] = MISSING
    calls[:, flipped] = np.where(calls[:, flipped] < 0, MISSING, panel.ploidy - calls[:, flipped])
    if not trust_coding:
        _refuse_reversed_coding(panel, calls, matches == Match.UNVERIFIED)
    return Alignment(calls, counts)


def _compare_alleles(trained: Markers, given: Markers) -> np.ndarray:
    pairs = list(zip(trained.counted, trained.other, strict=True))
    matches = np.array([_match(*case) for case in zip(pairs, given.counted, given.other, strict=True)], int)
    if np.isin(matches, [Match.COMPLEMENTED, Match.COMPLEMENTED_AND_SWAPPED]).any():
        # The strands differ somewhere, and at A/T and C/G markers that looks just like a swap.
        matches[[bool(counted) and COMPLEMENT.get(counted) == other for counted, other in pairs]] = Match.CONFLICTING
    return matches


def _match(trained: tuple[str, str], counted: str, other: str) -> Match:
    """An allele may be unknown, as in a PLINK file whose marker did not vary."""
    if not any(trained) or not (counted or other):
        return Match.UNVERIFIED
    readings = {Match.SAME: (counted, other), Match.SWAPPED: (other, counted)}
    if counted and other and counted in COMPLEMENT and other in COMPLEMENT:
        readings[Match.COMPLEMENTED] = (COMPLEMENT[counted], COMPLEMENT[other])
        readings[Match.COMPLEMENTED_AND_SWAPPED] = (COMPLEMENT[other], COMPLEMENT[counted])
    for match, reading in readings.items():
        agreements = [ours == theirs for ours, theirs in zip(trained, reading, strict=True) if ours and theirs]
        if agreements and all(agreements):
            return match
    return Match.CONFLICTING


def _refuse_reversed_coding(panel: Panel, calls: np.ndarray, unverified: np.ndarray) -> None:
    """Relatives of the training plants, even a selected family, mostly keep the common allele common."""
    count, total, _ = kernels.marker_totals(calls, np.arange(len(calls)))
    trained = panel.means / panel.ploidy - 0.5
    given = total / np.maximum(count, 1) / panel.ploidy - 0.5
    telling = unverified & (count >= 10) & (np.abs(trained) >= 0.3)
    reversals = int((trained * given < 0)[telling].sum())
    if telling.sum() >= 30 and reversals > 0.6 * telling.sum():
        raise DataError(
            f"The dosages seem to count the other allele: at {reversals} of {telling.sum()} markers, the allele that "
            "was rare in training is the common one here. Count the same allele as in training, or set "
            "`trust_coding` if the dosages are right."
        )
