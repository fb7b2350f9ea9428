"""Imputation by copying from reference plants along the map (Li and Stephens, 2003, Genetics 165:2213).

A chromosome is taken to be a mosaic of the reference plants'. Which of the n plants is copied is a hidden Markov chain:

    P(switch to a plant drawn at random) = 1 - exp(-rate * distance)
    P(calls | plant)  is proportional to  exp(-sharpness * sum of (call - the plant's call)^2)

A gap's dosage is the mean of the reference's calls there, weighed by the forward-backward probabilities. Unlike in the
paper, whole genotypes are copied, so no phase is needed: that suits inbred lines and families best. For speed, the
chain switches only between blocks of a few markers.

The rate and the sharpness are those that best recover hidden calls of the reference. Sparse calls want fewer switches
than dense ones, so they are learned for both, and each chromosome of each plant gets those for its own share of calls.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from models.genotypes.genotypes import MISSING, Markers
from models.genotypes.kernels import gather, marker_totals
from models.imputation.linkage import APART, placed_by_map
from models.numerics.jit import kernel
from models.numerics.threads import blocks, in_parallel

STEPS = 60  # between no copies and all of them. A block's squared differences then fit in 16 bits
LONGEST_STRETCH = 4096  # markers. A longer chromosome is cut, which bounds the chain's memory
LANES = 64  # the reference is padded to a multiple of this, so that no loop ends in single steps
UNCALLED_COST = 0.5  # a reference plant's gap costs this share of what the marker's mean would
DENSE = 0.8  # the shares of calls at which the settings are learned
SPARSE = 0.1
TRIAL_CALLS = 20_000  # that the settings are learned from
FACTORS = np.array([[2, 1], [1 / 2, 1], [1, 1.6], [1, 1 / 1.6], [1.5, 1], [1 / 1.5, 1]])  # of the rate and sharpness
ROWS_AT_ONCE = 256


@dataclass(frozen=True)
class _Stretch:
    """The reference along a chromosome, or a part of a long one."""

    columns: np.ndarray  # in the map's order
    reference: np.ndarray  # [marker, plant], in STEPS, and negative where there is no call
    plants: int  # the rest of `reference` is padding
    means: np.ndarray  # in STEPS
    width: int  # markers to a block
    distances: np.ndarray  # from each block to the one before, in mean spacings of markers

    def copied(self, calls: np.ndarray, selves: np.ndarray, settings: np.ndarray, ploidy: int) -> np.ndarray:
        """Return this stretch's calls with the gaps filled. `settings` has a rate and a sharpness for each row."""
        step = np.float32(STEPS / ploidy)
        return _copy(calls, selves, settings, step, self.reference, self.plants, self.means, self.width, self.distances)


class CopyingImputer:
    """Fills gaps at mapped markers from reference plants, which are unphased and may have gaps themselves."""

    def __init__(self, calls: np.ndarray, markers: Markers, ploidy: int) -> None:
        self._calls = calls
        self._ploidy = ploidy
        self._places = placed_by_map(markers)
        self.placed = np.isfinite(self._places)  # gaps at the other markers get their means

    def fill(self, calls: np.ndarray, selves: np.ndarray | None = None) -> np.ndarray:
        """Return the calls with expected dosages in their gaps. A row may not copy the reference plant in `selves`."""
        filled = np.where(calls < 0, self._means, calls).astype(np.float32, copy=False)
        barred = np.full(len(calls), -1) if selves is None else selves.astype(np.int64)
        stretches = self._stretches
        learned = self._learned

        def fill_part(part: tuple[_Stretch, slice]) -> None:
            stretch, span = part
            own = gather(calls, np.arange(span.start, span.stop), stretch.columns).astype(np.float32, copy=False)
            shares = np.log(np.maximum((own >= 0).mean(axis=1), SPARSE))
            settings = np.exp([np.interp(shares, np.log([SPARSE, DENSE]), each) for each in learned.T])
            copied = stretch.copied(own, barred[span], np.ascontiguousarray(settings.T), self._ploidy)
            _scatter(copied, stretch.columns, filled[span])

        in_parallel(fill_part, product(stretches, blocks(len(calls), ROWS_AT_ONCE)))
        return filled

    @cached_property
    def _means(self) -> np.ndarray:
        count, total, _ = marker_totals(self._calls, np.arange(len(self._calls)))
        return np.where(count > 0, total / np.maximum(count, 1), self._ploidy / 2).astype(np.float32)

    @cached_property
    def _chromosomes(self) -> list[np.ndarray]:
        """Each chromosome's columns, in order."""
        order = np.argsort(self._places, kind="stable")[: self.placed.sum()]
        starts = np.unique(self._places[order] // APART, return_index=True)[1]
        return np.split(order, starts)[1:]

    @cached_property
    def _stretches(self) -> list[_Stretch]:
        stretches = []
        plants = len(self._calls)
        step = STEPS / self._ploidy
        width = int(np.clip(self.placed.sum() // 1000, 2, 8))  # the denser the map, the less a wide block loses
        for chromosome in self._chromosomes:
            for columns in np.array_split(chromosome, -(-len(chromosome) // LONGEST_STRETCH)):
                reference = _in_steps(gather(self._calls, np.arange(plants), columns), step)
                distances = _block_distances(self._places[columns], width)
                stretches.append(_Stretch(columns, reference, plants, self._means[columns] * step, width, distances))
        return stretches

    @cached_property
    def _learned(self) -> np.ndarray:
        """The logarithms of the rate and the sharpness: a row for sparse calls, and one for dense."""
        return np.array(in_parallel(self._best_settings, [SPARSE, DENSE]))

    def _best_settings(self, share: float) -> np.ndarray:
        """Walk from a usual rate and sharpness, a factor at a time, while hidden calls are recovered better."""
        random = np.random.default_rng(0)
        count = min(len(self._calls), -(-TRIAL_CALLS // max(self.placed.sum(), 1)))
        trials = []
        for stretch in self._stretches:
            rows = random.choice(len(self._calls), count, replace=False)
            truth = gather(self._calls, rows, stretch.columns).astype(np.float32)
            shown = np.where(random.random(truth.shape) < share, truth, np.float32(MISSING))
            trials.append((stretch, rows, shown, truth))

        def error(logs: np.ndarray) -> float:
            settings = np.tile(np.exp(logs), (count, 1))
            total = 0.0
            for stretch, rows, shown, truth in trials:
                misses = stretch.copied(shown, rows, settings, self._ploidy) - truth
                total += np.square(misses[truth >= 0]).sum(dtype=np.float64)
            return total

        best = np.log([0.03 * np.sqrt(share), 6.0])
        least = error(best)
        for move in np.log(FACTORS):
            for _ in range(6):
                tried = error(best + move)
                if tried >= 0.999 * least:
                    break
                best = best + move
                least = tried
        return best


def _block_distances(positions: np.ndarray, width: int) -> np.ndarray:
    """Half of a distance is the map's and half a count of markers, since maps have ties, errors and any unit."""
    order = np.arange(len(positions))
    spacing = np.ptp(positions) / (len(positions) - 1) or 1.0
    along = (order + positions / spacing) / 2
    centres = np.bincount(order // width, along) / np.bincount(order // width)
    return np.diff(centres, prepend=centres[0])


@kernel
def _in_steps(calls: np.ndarray, step: float) -> np.ndarray:
    """Return the calls as [marker, plant], in STEPS, padded with plants that have no calls."""
    plants, markers = calls.shape
    reference = np.full((markers, -(-plants // LANES) * LANES), MISSING, np.int8)
    for first in range(0, plants, LANES):
        for marker in range(markers):
            for plant in range(first, min(first + LANES, plants)):
                call = calls[plant, marker]
                reference[marker, plant] = int(call * step + 0.5) if call >= 0 else MISSING
    return reference


@kernel
def _scatter(source: np.ndarray, columns: np.ndarray, target: np.ndarray) -> None:
    for row in range(len(source)):
        for marker in range(len(columns)):
            target[row, np.uint32(columns[marker])] = source[row, marker]


@kernel
def _copy(
    calls: np.ndarray,
    selves: np.ndarray,
    settings: np.ndarray,
    step: np.float32,
    reference: np.ndarray,
    plants: int,
    means: np.ndarray,
    width: int,
    distances: np.ndarray,
) -> np.ndarray:
    """Return the calls with their gaps filled, by the forward-backward algorithm."""
    markers, states = reference.shape
    filled = calls.copy()
    zero = np.float32(0)
    one = np.float32(1)
    likelihoods = np.empty((len(distances), states), np.float32)
    forward = np.zeros((len(distances) + 1, states), np.float32)  # its first row comes before any block
    switches = np.empty(len(distances), np.float32)
    costs = np.empty(states, np.uint16)
    backward = np.empty((2, states), np.float32)  # blocks take turns, since a loop in place is not vectorised
    weights = np.empty(states, np.float32)
    allowed = np.zeros(states, np.float32)

    for row in range(len(calls)):
        if calls[row].min() >= 0:
            continue
        allowed[:plants] = 1
        if selves[row] >= 0:
            allowed[selves[row]] = 0
        scale = np.float32(settings[row, 1] / STEPS**2 / 16)

        total = one
        for block in range(len(distances)):
            costs[:] = 0
            for marker in range(block * width, min((block + 1) * width, markers)):
                if calls[row, marker] < 0:
                    continue
                call = np.int16(calls[row, marker] * step + 0.5)
                uncalled = np.uint16(UNCALLED_COST * (call - means[marker]) ** 2)
                for state in range(states):
                    theirs = reference[marker, state]
                    squared = np.uint16((theirs - call) * (theirs - call))
                    costs[state] += squared if theirs >= 0 else uncalled

            switches[block] = max(1 - np.exp(-settings[row, 0] * distances[block]), 1e-6) if block else 1
            stay = (one - switches[block]) / total
            arrive = switches[block] / np.float32(plants)
            total = np.float32(1e-30)
            for state in range(states):
                # (1 + x/16)^-16 stands for exp(-x), which would not vectorise. Its floor keeps products in range.
                root = max(one / (one + scale * np.float32(costs[state])), np.float32(0.3))
                root *= root
                root *= root
                root *= root
                likelihood = root * root * allowed[state]
                likelihoods[block, state] = likelihood
                reached = (forward[block, state] * stay + arrive) * likelihood
                forward[block + 1, state] = reached
                total += reached

        backward[:] = 1
        stay = one
        arrive = zero
        for block in range(len(distances) - 1, -1, -1):
            total = np.float32(1e-30)
            weight = zero
            for state in range(states):
                later = backward[(block + 1) % 2, state] * stay + arrive
                through = forward[block + 1, state] * later
                onward = likelihoods[block, state] * later
                weights[state] = through
                backward[block % 2, state] = onward
                weight += through
                total += onward
            stay = (one - switches[block]) / total
            arrive = switches[block] / np.float32(plants)

            prior = np.float32(1e-6) * weight + np.float32(1e-36)  # the mean's weight, should no plant have a call
            for marker in range(block * width, min((block + 1) * width, markers)):
                if calls[row, marker] >= 0:
                    continue
                summed = prior * means[marker]
                called = prior
                for state in range(states):
                    theirs = reference[marker, state]
                    share = weights[state] if theirs >= 0 else zero
                    summed += share * np.float32(theirs)
                    called += share
                filled[row, marker] = min(summed / called, np.float32(STEPS)) / step
    return filled
