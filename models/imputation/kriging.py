"""The exact conditional mean of a plant's gaps, for rows with few calls, such as those of a small panel.

Sample correlations R are mostly noise between markers that are neither linked nor strongly correlated, so they are
tapered (Furrer and Bengtsson 2007), by the distance d and by their own size:

    C = R * (w + (1 - w) * (a * exp(-d / reach) + (1 - a) * R^2))

Products and sums of covariances are covariances, so C is one. The estimate is C[all, called] C[called, called]^-1 x.
Rows with nearly the same markers share an inverse, from which each row's own gaps are then removed exactly.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from models.genotypes.kernels import gather
from models.imputation.reference import Reference
from models.numerics import cholesky
from models.numerics.threads import blocks, in_parallel

NUGGET = 0.05  # of a marker's variance, which no other marker can explain
MOST_TARGETS = 512  # markers that stand for all, in the share of variance explained
MOST_CACHED = 2**24  # covariances
ALIKE = 0.5  # the share of their calls that two rows of one panel have in common
MOST_SHARED = 4000  # markers in a panel's inverse
TILE = 2**19  # covariances computed at once


@dataclass(frozen=True)
class Taper:
    """w, a and the reach, in lengths of a chromosome."""

    floor: float
    by_map: float
    reach: float

    def applied(self, correlations: np.ndarray, distances: np.ndarray) -> np.ndarray:
        """Return C, in float32."""
        taper = np.exp(np.maximum(distances * np.float32(-1 / self.reach), -20))
        taper *= (1 - self.floor) * self.by_map
        taper += (1 - self.floor) * (1 - self.by_map) * correlations**2
        taper += self.floor
        taper *= correlations
        return taper


@dataclass(frozen=True)
class _Panel:
    """For some markers: P, the inverse of their covariance, and what its rows explain of the targets."""

    markers: np.ndarray
    precision: np.ndarray
    slopes: np.ndarray  # P C[markers, targets]
    explained: float


class Kriging:
    """The model of a reference, given its markers' places. It remembers the last panel that it met."""

    def __init__(self, reference: Reference, places: np.ndarray, taper: Taper) -> None:
        self._reference = reference
        self._places = places
        self._taper = taper
        self.targets = np.sort(np.random.default_rng(0).permutation(len(places))[:MOST_TARGETS])
        self._last_panel: _Panel | None = None
        self._last_covariances = np.empty(0, int), np.empty((0, 0), np.float32)

    def estimate(self, calls: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return float32 rows with the gaps' conditional means, and the share of variance that the model expects."""
        reference = self._reference
        markers, weights, shares = self._weights(calls)
        known, covariances = self._last_covariances
        if not _serves(known, markers):
            known = markers
            fits = len(markers) * len(self._places) <= MOST_CACHED
            covariances = np.empty((len(self._places) * fits, len(markers)), np.float32)
        is_new = known is markers
        weights = sparse.csr_array(
            (weights.data, np.searchsorted(known, markers)[weights.indices], weights.indptr), (len(calls), len(known))
        )
        estimates = np.empty(calls.shape, np.float32)
        by_marker = weights.toarray() if weights.nnz * 20 > len(calls) * len(known) else weights
        dosages = reference.dosages(known) if is_new else None

        def estimate_block(block: slice) -> None:
            tile = covariances[block] if dosages is None else self._covariances(block, known, dosages)
            if is_new and len(covariances):
                covariances[block] = tile
            standardised = by_marker @ tile.T.astype(np.float64)
            estimates[:, reference.columns[block]] = reference.means[block] + reference.deviations[block] * standardised

        in_parallel(estimate_block, blocks(len(self._places), int(np.clip(TILE // max(len(known), 1), 64, 1024))))
        if len(covariances):
            self._last_covariances = known, covariances
        return estimates, shares

    def at_targets(self, calls: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return what `estimate` does, but only at the `targets`."""
        markers, weights, shares = self._weights(calls)
        standardised = weights @ self._covariances(self.targets, markers).T
        return self._reference.means[self.targets] + self._reference.deviations[self.targets] * standardised, shares

    def _weights(self, calls: np.ndarray) -> tuple[np.ndarray, sparse.csr_array, np.ndarray]:
        """Return the markers that any row has, each row's C[called, called]^-1 x on them, and its share explained."""
        reference = self._reference
        markers = np.flatnonzero((calls.max(axis=0) >= 0)[reference.columns])
        calls = calls.take(reference.columns[markers], axis=1)
        called = calls >= 0
        starts = np.append(0, np.cumsum(called.sum(axis=1)))
        weights = np.empty(starts[-1])
        explained = np.zeros(len(calls))
        for rows in _alike(called):
            panel = self._panel(markers[called[rows].any(axis=0)])
            ours = np.isin(panel.markers, markers)
            own = np.full((len(rows), len(ours)), -1.0)
            own[:, ours] = calls[np.ix_(rows, np.searchsorted(markers, panel.markers[ours]))]
            gaps = own < 0
            standardised = (own - reference.means[panel.markers]) / reference.deviations[panel.markers]
            solved = np.where(gaps, 0, standardised) @ panel.precision
            lost = np.zeros(len(rows))
            if gaps.any():
                _remove_gaps(panel, gaps, solved, lost)
            explained[rows] = panel.explained - lost
            for row, its_weights, its_gaps in zip(rows, solved, gaps, strict=True):
                weights[starts[row] : starts[row + 1]] = its_weights[~its_gaps]
        return markers, sparse.csr_array((weights, np.nonzero(called)[1], starts), called.shape), explained

    def _panel(self, markers: np.ndarray) -> _Panel:
        panel = self._last_panel
        if panel is None or not _serves(panel.markers, markers):
            covariances = self._covariances(markers, markers).astype(np.float64)
            np.fill_diagonal(covariances, np.maximum(covariances.diagonal(), 1) + NUGGET)
            lower = np.tril(cholesky.invert(cholesky.factorise(covariances)))
            precision = lower + np.tril(lower, -1).T
            deviations = self._reference.deviations[self.targets]
            with_targets = self._covariances(markers, self.targets) * (deviations / np.linalg.norm(deviations))
            slopes = precision @ with_targets
            panel = self._last_panel = _Panel(markers, precision, slopes, float(np.vdot(slopes, with_targets)))
        return panel

    def _covariances(
        self, markers: np.ndarray | slice, others: np.ndarray, their_dosages: np.ndarray | None = None
    ) -> np.ndarray:
        reference = self._reference
        theirs = reference.dosages(others) if their_dosages is None else their_dosages
        correlations = reference.dosages(markers) @ theirs.T / np.float32(reference.plants)
        distances = np.abs(self._places[markers, None] - self._places[others], dtype=np.float32)
        return self._taper.applied(correlations, distances)


def _serves(known: np.ndarray, wanted: np.ndarray) -> bool:
    """Return whether what was computed for some markers is worth using for others."""
    return 0 < ALIKE * len(known) <= len(wanted) and bool(np.isin(wanted, known).all())


def _alike(called: np.ndarray) -> Iterator[np.ndarray]:
    """Yield groups of rows that have much the same markers. Rows with no call are left out."""
    bits = np.packbits(called, axis=1)
    counts = called.sum(axis=1)
    waiting = np.flatnonzero(counts)
    while len(waiting):
        first = waiting[counts[waiting].argmax()]
        shared = np.bitwise_count(bits[waiting] & bits[first]).sum(axis=1)
        rows = waiting[shared >= ALIKE * counts[first]]
        if called[rows].any(axis=0).sum() > min(counts[first] / ALIKE, MOST_SHARED):
            rows = waiting[(shared >= ALIKE * counts[first]) & (shared == counts[waiting])]
        yield rows
        waiting = np.setdiff1d(waiting, rows)


def _remove_gaps(panel: _Panel, gaps: np.ndarray, solved: np.ndarray, lost: np.ndarray) -> None:
    """Turn each row's Px into the solution without its gaps g, by P - P[:, g] P[g, g]^-1 P[g, :]."""
    overlaps = panel.slopes @ panel.slopes.T
    corrections = np.zeros_like(solved)
    for row in np.flatnonzero(gaps.any(axis=1)):
        own = np.flatnonzero(gaps[row])
        lower = cholesky.invert(cholesky.factorise(gather(panel.precision, own, own)))
        inverse = np.tril(lower)
        inverse += np.tril(lower, -1).T
        corrections[row, own] = inverse @ solved[row, own]
        lost[row] = np.vdot(inverse, gather(overlaps, own, own))
    solved -= corrections @ panel.precision
