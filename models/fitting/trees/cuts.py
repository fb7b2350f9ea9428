"""The splits that a tree may choose from: whether a trait, or a marker's dosage, is above a cut."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from models.fitting.trees.growing import Choices
from models.genotypes.imputed import dosage_of
from models.genotypes.plants import Plants
from models.numerics.jit import kernel
from models.numerics.vectors import WIDTH

MOST_WORDS = 2**26  # in `Choices.sides`, beyond which traits get fewer grids
PLANTS_AT_ONCE = 64
ALIKE = 0.01  # the share of plants between two cuts, below which one of them is enough
GRIDS_IN_ALL = 256  # shared among the traits, which bounds the time of a split
FEWEST_GRIDS = 4  # of a trait, so that each of many is still cut finely enough
MOST_GRIDS = 16  # of a trait, beyond which finer cuts add little


def cut_traits(traits: np.ndarray, grids: int, progress: Callable[[float], None]) -> Choices:
    """Return the candidate splits: up to `grids` windows of cuts for each trait, spaced evenly among its values.

    The windows interleave, so that each spans the trait's range. A trait with few values repeats its cuts.
    """
    traits = np.require(traits, float, ["C", "W"])
    varying = np.flatnonzero(np.ptp(traits, axis=0)) if np.ptp(traits, axis=0).any() else np.zeros(1, np.int64)
    grids_for_every_gap = math.ceil((len(traits) - 1) / WIDTH)
    grids_that_fit = MOST_WORDS // (len(traits) * len(varying))
    grids = max(min(grids, grids_for_every_gap, grids_that_fit), 1)
    cuts = np.arange(grids * WIDTH)
    lanes_passed = (np.arange(len(cuts) + 1) - np.arange(grids)[:, None] + grids - 1) // grids
    words = (2**lanes_passed - 1).astype(np.uint16)  # [grid, the number of cuts below a value]
    sides = np.empty((len(varying), grids, len(traits)), np.uint16)
    for index, trait in enumerate(varying):
        if index % WIDTH == 0:
            progress(index / len(varying))
        values = traits[:, trait].copy()
        ordered = np.sort(values)
        lows = ordered[:-1][ordered[:-1] < ordered[1:]] if ordered[0] < ordered[-1] else ordered[:1]
        thresholds = lows[cuts * (len(lows) - 1) // cuts[-1]]
        words.take(thresholds.searchsorted(values), axis=1, out=sides[index])
    return Choices(sides.reshape(-1, len(traits)), grids, np.repeat(varying, grids), traits)


def usual_grids(traits: np.ndarray) -> int:
    """Return an ensemble's `grids`. The fewer the traits, the more often each is cut, and the finer it must be."""
    return min(max(GRIDS_IN_ALL // traits.shape[1], FEWEST_GRIDS), MOST_GRIDS)


@dataclass(frozen=True)
class MarkerSplits:
    """Splits of the markers, in random order, so that any window of sixteen is a random sample."""

    markers: np.ndarray
    lows: np.ndarray  # the dosages on either side of the cut, which lies midway
    highs: np.ndarray
    sides: np.ndarray  # [window, plant], a bit for each split

    @classmethod
    def of(cls, plants: Plants, seed: int) -> "MarkerSplits":
        """Return each distinct split of the plants' markers. A gap goes to the side of the dosage that fills it."""
        calls = plants.population.calls
        means = plants.population.means
        step = plants.population.step
        above = _count_above(calls, plants.rows, means, step, plants.population.ploidy)
        # In inbreds both cuts divide the plants nearly alike, and one is enough.
        repeats = np.diff(above, axis=0, prepend=2 * len(plants)) > -max(ALIKE * len(plants), 1)
        levels, markers = np.nonzero((above > 0) & (above < len(plants)) & ~repeats)
        order = np.random.default_rng(seed).permutation(len(markers))
        markers = markers[order]
        lows = levels[order]
        highs = _next_distinct(repeats)[lows, markers]
        return cls(markers, lows, highs, _sides(calls, plants.rows, means, step, markers, (lows + highs) / 2))


def _next_distinct(repeats: np.ndarray) -> np.ndarray:
    """For each dosage and marker, the next dosage that some plants have."""
    highs = np.full(repeats.shape, len(repeats))
    for level in range(len(repeats) - 2, -1, -1):
        highs[level] = np.where(repeats[level + 1], highs[level + 1], level + 1)
    return highs


@kernel
def _count_above(calls: np.ndarray, rows: np.ndarray, means: np.ndarray, step: float, ploidy: int) -> np.ndarray:
    counts = np.zeros((ploidy, len(means)), np.int32)
    means = means.astype(np.float32)
    for row in rows:
        for level in range(ploidy):
            source = calls[row]
            target = counts[level]
            cut = np.float32(level + 0.5)
            for j in range(len(means)):
                target[j] += np.float32(dosage_of(source[j], means[j], step)) > cut
    return counts


@kernel
def _sides(
    calls: np.ndarray, rows: np.ndarray, means: np.ndarray, step: float, markers: np.ndarray, cuts: np.ndarray
) -> np.ndarray:
    """A strip of plants is turned to lie by marker, so that each split is applied to them together."""
    sides = np.zeros((max(-(-len(markers) // WIDTH), 1), len(rows)), np.uint16)
    strip = np.empty((len(means), PLANTS_AT_ONCE), calls.dtype)
    for first in range(0, len(rows), PLANTS_AT_ONCE):
        plants = rows[first : first + PLANTS_AT_ONCE]
        for marker in range(len(means)):
            for lane in range(len(plants)):
                strip[marker, lane] = calls[np.uint32(plants[lane]), marker]
        for split in range(len(markers)):
            source = strip[markers[split]]
            words = sides[split // WIDTH, first:]
            cut = np.float32(cuts[split])
            mean = means[markers[split]]
            bit = np.uint16(1 << split % WIDTH)
            for lane in range(len(plants)):
                words[lane] |= bit * (np.float32(dosage_of(source[lane], mean, step)) > cut)
    return sides
