"""Expected dosages for missing calls, from frozen reference plants.

A row with few calls goes to `kriging`, and any other to the `field`. `trials` on the reference, at about the row's
density of calls, then calibrate the estimates, weigh them against those of `copying`, and say what remains unknown.
"""

from functools import cached_property
from threading import Lock

import numpy as np

from models.genotypes.genotypes import Markers
from models.genotypes.kernels import call_rates
from models.imputation.calibration import Calibration
from models.imputation.copying import CopyingImputer
from models.imputation.field import Field
from models.imputation.kriging import MOST_CACHED, Kriging
from models.imputation.linkage import placed_by_calls, placed_by_map
from models.imputation.reference import Reference, most_plants
from models.imputation.trials import Trials, folds
from models.numerics.cost import FLOPS, Cost, Sizes
from models.numerics.jit import kernel
from models.numerics.threads import blocks, in_parallel

SPARSE_RATE = 0.15  # a row is sparse with at most this share of the calls,
SPARSE_CALLS = 1100  # and at most so many, since kriging a row with markers of its own costs their cube
MOST_SPARSE_CALLS = 2500  # or up to so many, where they are too thinly spread for the field
RATES = np.array([0.04, 0.15, 0.3, 0.5, 0.7, 0.9])  # of calls, at which the field is tried
REFILLS = (0.05, 0.12, 0.3, 0.5)  # the reference's shares of gaps, above each of which it is filled once more
ORDERING_PLANTS = 600
ROWS_AT_ONCE = 32
SPARSE_ROWS_AT_ONCE = 256
SEGMENTS = 40  # of the genome, in each of which a row's call rate says what is known of its gaps
SEGMENT_LIMITS = (32, 256)  # markers


class Imputer:
    """Learns from the reference plants' calls when it first meets a gap, and the same way each time.

    A `thorough` one also copies from the reference plants where there is a map, which takes two to four times as long.
    A `wary` one allows that a row with few calls may be a stranger's, whose gaps are best left at the means.
    """

    def __init__(
        self, calls: np.ndarray, markers: Markers, ploidy: int, thorough: bool = False, wary: bool = False
    ) -> None:
        self.calls = calls
        self.markers = markers
        self.ploidy = ploidy
        self.thorough = thorough
        self.wary = wary
        self._lock = Lock()
        self._learned: _Learned | None = None

    def fill(self, calls: np.ndarray) -> np.ndarray:
        """Return other plants' calls as float32, with expected dosages in the gaps. No row depends on another."""
        return self._fill(calls, np.full(len(calls), -1))[0]

    def fill_reference(self) -> np.ndarray:
        """Return the reference plants' own calls, filled. No plant copies itself."""
        return self._fill(self.calls, np.arange(len(self.calls)))[0]

    def kept_share(self, calls: np.ndarray) -> np.ndarray:
        """Return, for each row, the share of the markers' summed variance that its calls recover: 1 with no gap."""
        parts = [self.fill_and_rate(calls[rows])[1] for rows in blocks(len(calls), SPARSE_ROWS_AT_ONCE)]
        return np.concatenate([np.empty(0), *parts])

    def fill_and_rate(self, calls: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return what `fill` and `kept_share` do, for the cost of one."""
        dosages, kept = self._fill(calls, np.full(len(calls), -1))
        dense = np.flatnonzero(np.isnan(kept))
        if len(dense):
            kept[dense] = self._learn().kept_by_field(calls, dense)
        return dosages, kept

    def _fill(self, calls: np.ndarray, selves: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the dosages and the kept shares, which are NaN for the field's rows."""
        rates = call_rates(calls)
        dosages = np.empty(calls.shape, np.float32)
        for row in np.flatnonzero(rates == 1):
            dosages[row] = calls[row]
        most_calls = np.clip(RATES[0] * calls.shape[1], SPARSE_CALLS, MOST_SPARSE_CALLS)
        is_sparse = rates <= min(SPARSE_RATE, most_calls / calls.shape[1])
        kept = np.where(rates == 1, 1, np.nan)
        dense = np.flatnonzero(~is_sparse & (rates < 1))
        if len(dense):
            self._learn().fill_by_field(calls, selves, dense, rates[dense], dosages)
        sparse = np.flatnonzero(is_sparse)
        for block in blocks(len(sparse), SPARSE_ROWS_AT_ONCE):
            rows = sparse[block]
            kept[rows] = self._learn().fill_by_kriging(calls, selves, rows, rates[rows], dosages)
        return dosages, kept

    def _learn(self) -> "_Learned":
        with self._lock:
            if self._learned is None:
                self._learned = _Learned(self.calls, self.markers, self.ploidy, self.thorough, self.wary)
            return self._learned


def imputer_cost(sizes: Sizes) -> Cost:
    """Return the cost of learning from a reference and filling a few hundred rows. Its own take 4 bytes a call more."""
    plants = min(sizes.samples, most_plants(sizes.inputs))
    seconds = 1000 * plants * sizes.inputs / FLOPS
    return Cost(seconds, (6 * plants + 4000) * sizes.inputs + min(sizes.inputs**2, 4 * MOST_CACHED))


class _Learned:
    """The imputers of a reference, and their trials."""

    def __init__(self, calls: np.ndarray, markers: Markers, ploidy: int, thorough: bool, wary: bool) -> None:
        self._wary = wary
        reference = Reference.of(calls, ploidy)
        self._means = reference.means
        held_out = folds(reference)
        along = placed_by_map(markers)
        if np.isnan(along).any():
            held_out = held_out[:2]  # which must have no say in the order, or the trials would flatter it
            ordering = np.arange(held_out[-1].stop, reference.plants)[:ORDERING_PLANTS]
            along = placed_by_calls(reference.of_plants(ordering), along)
        order = np.argsort(along, kind="stable")
        self._places = along[order]
        self._reference = reference.on_markers(order)
        del reference
        _refill(self._reference, calls, ploidy)
        segments = max(len(order) // np.clip(len(order) // SEGMENTS, *SEGMENT_LIMITS), 1)
        self._edges = np.linspace(0, len(order), segments + 1).astype(np.int64)
        self._segment_of_column = np.repeat(np.arange(segments), np.diff(self._edges))[np.argsort(order)]
        copying = CopyingImputer(calls, markers, ploidy) if thorough else None
        self._copying = copying if copying and copying.placed.any() else None
        self._trials = Trials(calls, ploidy, self._reference, self._places, held_out, self._copying)

    def fill_by_field(
        self, calls: np.ndarray, selves: np.ndarray, rows: np.ndarray, rates: np.ndarray, dosages: np.ndarray
    ) -> None:
        """Set these rows of `dosages`, given their call rates."""
        field = self._field
        nearest = RATES[np.abs(rates[:, None] - RATES).argmin(axis=1)]
        parts = []
        for rate in np.unique(nearest):
            alike = rows[nearest == rate]
            parts += [(alike[block], self._trials.scattered(rate)) for block in blocks(len(alike), ROWS_AT_ONCE)]

        def fill_part(part: tuple[np.ndarray, Calibration]) -> None:
            some, calibration = part
            own = calls[some]
            estimates = self._with_copying(own, selves[some], list(field.estimate(own)))
            filled = calibration.fill(own, self._means, estimates)
            is_empty = self._by_segment(calls, some)[0] == 0
            if is_empty.any():
                from_afar = self._trials.long_gap.fill(own, self._means, estimates)
                filled = np.where(is_empty[:, self._segment_of_column], from_afar, filled)
            dosages[some] = filled

        in_parallel(fill_part, parts)

    def kept_by_field(self, calls: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Return these rows' kept shares. A gap's error is that of the trials at the call rate around it."""
        rates, unseen = self._by_segment(calls, rows)
        errors = np.minimum.accumulate([1, *(self._trials.scattered(rate).error for rate in RATES)])
        # Where a row has no calls, those elsewhere still tell who its relatives are.
        by_relatives = (1 - self._trials.long_gap.error) * np.sqrt(np.minimum(2 * rates.mean(axis=1)[:, None], 1))
        by_linkage = np.exp(np.interp(rates, [0, *RATES], np.log(errors)))  # each call takes a share of what is left
        unknown = np.minimum(by_linkage, 1 - by_relatives) * unseen
        return np.maximum(1 - unknown.sum(axis=1), 0)

    def fill_by_kriging(
        self, calls: np.ndarray, selves: np.ndarray, rows: np.ndarray, rates: np.ndarray, dosages: np.ndarray
    ) -> np.ndarray:
        """Set these rows of `dosages`, given their call rates, and return their kept shares."""
        estimates, explained, fits = self._kriging.estimate(calls[rows])
        odds = explained / (1 - explained)
        half_octaves = np.rint(2 * np.log2(np.maximum(rates * calls.shape[1], 1)))
        sizes = np.rint(2 ** (half_octaves / 2))
        related = np.ones(len(rows))
        for size in np.unique(sizes):
            calibration, ratio, likeness = self._trials.panel(int(size))
            alike = np.flatnonzero(sizes == size)
            odds[alike] *= ratio
            if self._wary:
                related[alike] = likeness.probabilities(fits)[alike]
            for block in blocks(len(alike), ROWS_AT_ONCE):
                some = rows[alike[block]]
                own = calls[some]
                theirs = self._with_copying(own, selves[some], list(estimates[:, alike[block]]))
                filled = calibration.fill(own, self._means, theirs)
                strange = (1 - related[alike[block], None]).astype(np.float32)
                dosages[some] = filled + (own < 0) * strange * (self._means - filled)
        dosages[rows[rates == 0]] = self._means
        recovered = related**2 * odds / (1 + odds)
        unseen = self._by_segment(calls, rows)[1].sum(axis=1)
        return np.maximum(1 - unseen * (1 - recovered), 0) * (rates > 0)

    def _by_segment(self, calls: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return [row, segment] call rates, and the gaps' shares of all markers' variance."""
        reference = self._reference
        variances = reference.deviations**2
        return _count_gaps(calls, rows, reference.columns.astype(np.uint32), variances / variances.sum(), self._edges)

    def _with_copying(self, calls: np.ndarray, selves: np.ndarray, estimates: list[np.ndarray]) -> list[np.ndarray]:
        """Return the estimates, followed by those of copying if it is used."""
        if self._copying is None:
            return estimates
        return [*estimates, np.where(self._copying.placed, self._copying.fill(calls, selves), estimates[0])]

    @cached_property
    def _field(self) -> Field:
        return Field(self._reference)

    @cached_property
    def _kriging(self) -> Kriging:
        return Kriging(self._reference, self._places, self._trials.taper)


def _refill(reference: Reference, calls: np.ndarray, ploidy: int) -> None:
    """Put the field's estimates in the reference's own gaps, where the means weaken its correlations."""
    missing = 1 - call_rates(calls)[reference.rows].mean()

    def refill_plants(plants: slice) -> None:
        own = calls[reference.rows[plants]]
        reference.refill(plants, np.where(own < 0, field.estimate(own)[0].clip(0, ploidy), own))

    for _ in range(np.searchsorted(REFILLS, missing)):
        field = Field(reference)
        in_parallel(refill_plants, blocks(reference.plants, ROWS_AT_ONCE))


@kernel
def _count_gaps(
    calls: np.ndarray, rows: np.ndarray, columns: np.ndarray, variances: np.ndarray, edges: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return [row, segment] call rates, and the summed variances of the gaps."""
    rates = np.empty((len(rows), len(edges) - 1))
    unseen = np.empty(rates.shape)
    for i in range(len(rows)):
        own = calls[rows[i]]
        for segment in range(len(edges) - 1):
            its_columns = columns[edges[segment] : edges[segment + 1]]
            its_variances = variances[edges[segment] : edges[segment + 1]]
            gaps = np.float32(0)
            total = np.float32(0)
            for j in range(len(its_columns)):
                gap = np.float32(own[its_columns[j]] < 0)
                gaps += gap
                total += gap * its_variances[j]
            rates[i, segment] = 1 - gaps / len(its_columns)
            unseen[i, segment] = total
    return rates, unseen
