"""The exact conditional mean of a plant's gaps, for rows with few calls, such as those of a small panel.

Sample correlations R are mostly noise between markers that are neither linked nor strongly correlated, so they are
tapered (Furrer and Bengtsson 2007), by the distance d and by their own size:

    C = R * (w + (1 - w) * (a * exp(-d / reach) + (1 - a) * R^2))

Products and sums of covariances are covariances, so C is one. The estimate is C[all, called] C[called, called]^-1 x.
Rows with nearly the same markers share an inverse, from which each row's own gaps are then removed exactly.

The taper also weakens what a plant shares with its relatives all over the genome, which is what predictions rest on.
So the estimate's part along the reference's principal components is given too, to be calibrated apart.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from models.genotypes.kernels import gather
from models.imputation.likeness import Fits
from models.imputation.reference import Reference, leading_components
from models.numerics import cholesky
from models.numerics.jit import kernel
from models.numerics.threads import blocks, in_parallel

NUGGET = 0.05  # of a marker's variance, which no other marker can explain
MOST_TARGETS = 512  # markers that stand for all, in the share of variance explained
MOST_PROBES = 1024  # markers that stand for all, in finding a plant's relatives
MOST_COMPONENTS = 48
PLANTS_PER_COMPONENT = 8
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
    """Some markers, their variances, the inverse P of their covariance, and their covariances T with the targets."""

    markers: np.ndarray
    variances: np.ndarray
    precision: np.ndarray
    with_targets: np.ndarray  # scaled so that tr(T'PT) is the share of variance explained

    @cached_property
    def _slopes(self) -> np.ndarray:
        return self.precision @ self.with_targets

    @cached_property
    def _overlaps(self) -> np.ndarray:
        return self._slopes @ self._slopes.T

    @cached_property
    def _squared(self) -> np.ndarray:
        return self.precision * self.variances @ self.precision

    def solve(self, standardised: np.ndarray, gaps: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return each row's C[called, called]^-1 x, the share explained, and the trace of its inverse correlations."""
        traces = np.full(len(gaps), self.precision.diagonal() @ self.variances)
        solved = standardised @ self.precision
        explained = np.full(len(gaps), np.vdot(self._slopes, self.with_targets))
        if gaps.any():
            corrections, lost, lost_traces = _without_gaps(self.precision, self._overlaps, self._squared, gaps, solved)
            solved -= corrections @ self.precision
            solved[gaps] = 0
            explained -= lost
            traces -= lost_traces
        return solved, explained, traces


class Kriging:
    """The model of a reference, given its markers' places. It remembers the last panel that it met."""

    def __init__(self, reference: Reference, places: np.ndarray, taper: Taper) -> None:
        self._reference = reference
        self._places = places.astype(np.float32)
        self._taper = taper
        self.targets = np.random.default_rng(0).choice(len(places), min(MOST_TARGETS, len(places)), replace=False)
        self._probes = np.random.default_rng(1).choice(len(places), min(MOST_PROBES, len(places)), replace=False)
        self._last_panel: _Panel | None = None
        self._last_tiles: tuple[np.ndarray, list[np.ndarray]] = np.empty(0, int), []

    def estimate(self, calls: np.ndarray) -> tuple[np.ndarray, np.ndarray, Fits]:
        """Return the gaps' conditional means and relatives' part in those, the share explained, and the fits."""
        reference = self._reference
        markers = self._called(calls)
        known, tiles = self._last_tiles
        if _serves(known, markers):
            markers = known
        else:
            tiles = []
        weights, shares, fits = self._weights(calls, markers)
        strips = blocks(len(self._places), int(np.clip(TILE // max(len(markers), 1), 64, 1024)))
        by_column = np.argsort(reference.columns)
        dosages = None if tiles else reference.dosages(markers)
        keep = len(markers) * len(self._places) <= MOST_CACHED
        estimates = np.empty((2, *calls.shape), np.float32)
        scores = self._scores(weights, markers)
        loadings = self._loadings

        def estimate_strip(number: int) -> np.ndarray | None:
            theirs = by_column[strips[number]]
            tile = (
                tiles[number] if tiles else self._covariances(markers, theirs, dosages) * reference.deviations[theirs]
            )
            np.add(weights @ tile.astype(np.float64), reference.means[theirs], out=estimates[0, :, strips[number]])
            np.add(scores @ loadings[theirs].T, reference.means[theirs], out=estimates[1, :, strips[number]])
            return tile if keep else None

        made = in_parallel(estimate_strip, range(len(strips)))
        if keep:
            self._last_tiles = markers, [tile for tile in made if tile is not None]
        return estimates, shares, fits

    def at_targets(self, calls: np.ndarray) -> tuple[np.ndarray, np.ndarray, Fits]:
        """Return what `estimate` does, but only at the `targets`."""
        markers = self._called(calls)
        weights, shares, fits = self._weights(calls, markers)
        from_relatives = self._scores(weights, markers) @ self._on_components(self.targets).T
        standardised = np.array([weights @ self._covariances(markers, self.targets), from_relatives])
        estimates = self._reference.means[self.targets] + self._reference.deviations[self.targets] * standardised
        return estimates, shares, fits

    def _scores(self, weights: np.ndarray, markers: np.ndarray) -> np.ndarray:
        """Return where the rows' estimates lie along the principal components."""
        scores = np.zeros((len(weights), self._to_scores.shape[1]))
        for block in blocks(len(markers), TILE // MOST_PROBES):
            scores += weights[:, block] @ self._covariances(markers[block], self._probes) @ self._to_scores
        return scores

    def _on_components(self, markers: np.ndarray | slice) -> np.ndarray:
        return (self._reference.dosages(markers) @ self._components).astype(np.float64)

    @cached_property
    def _components(self) -> np.ndarray:
        count = min(min(self._reference.plants, len(self._probes)) // PLANTS_PER_COMPONENT + 1, MOST_COMPONENTS)
        return leading_components(self._reference.dosages(self._probes), count)

    @cached_property
    def _to_scores(self) -> np.ndarray:
        return np.linalg.pinv(self._on_components(self._probes), rtol=1e-4).T

    @cached_property
    def _loadings(self) -> np.ndarray:
        """The dosages that a unit of each score adds."""
        standardised = np.vstack([self._on_components(block) for block in blocks(len(self._places), 1024)])
        return standardised * self._reference.deviations[:, None]

    def _called(self, calls: np.ndarray) -> np.ndarray:
        """Return the markers that any row has a call for."""
        return np.flatnonzero((calls.max(axis=0) >= 0)[self._reference.columns])

    def _weights(self, calls: np.ndarray, markers: np.ndarray) -> tuple[np.ndarray, np.ndarray, Fits]:
        """Return each row's C[called, called]^-1 x on these markers, its gaps' share explained, and its fit."""
        reference = self._reference
        called = calls.take(reference.columns[markers], axis=1) >= 0
        weights = np.zeros(called.shape)
        explained = np.zeros(len(calls))
        traces = np.zeros(len(calls))
        sizes = np.zeros(len(calls))
        distances = np.zeros(len(calls))
        for rows in _alike(called):
            panel = self._panel(markers[called[rows].any(axis=0)])
            own = gather(calls, rows, reference.columns[panel.markers]).astype(np.float64)
            standardised = (own - reference.means[panel.markers]) / reference.deviations[panel.markers]
            standardised[own < 0] = 0
            solved, explained[rows], traces[rows] = panel.solve(standardised, own < 0)
            sizes[rows] = np.vecdot(standardised, standardised / panel.variances)
            distances[rows] = np.vecdot(standardised, solved)
            _, ours, its = np.intersect1d(markers, panel.markers, assume_unique=True, return_indices=True)
            weights[np.ix_(rows, ours)] = solved[:, its]
        fits = Fits.of(sizes, distances, traces, called.sum(axis=1))
        return weights, self._of_gaps(explained, calls[:, reference.columns[self.targets]] >= 0), fits

    def _of_gaps(self, explained: np.ndarray, called: np.ndarray) -> np.ndarray:
        """Return the shares explained of the targets that have no call. The others explain themselves."""
        reference = self._reference
        shares = reference.deviations[self.targets].astype(np.float64) ** 2
        shares /= shares.sum()
        own = np.mean(reference.dosages(self.targets) ** 2, axis=1)
        own = self._taper.applied(own, np.zeros_like(own))
        of_called = called @ (shares * own**2 / (np.maximum(own, 1) + NUGGET))
        return np.clip((explained - of_called) / np.maximum(~called @ shares, 1e-6), 0, 0.999)

    def _panel(self, markers: np.ndarray) -> _Panel:
        panel = self._last_panel
        if panel is None or not _serves(panel.markers, markers):
            covariances = self._covariances(markers, markers).astype(np.float64)
            variances = np.maximum(covariances.diagonal(), 1) + NUGGET
            np.fill_diagonal(covariances, variances)
            lower = np.tril(cholesky.invert(cholesky.factorise(covariances)))
            deviations = self._reference.deviations[self.targets]
            with_targets = self._covariances(markers, self.targets) * (deviations / np.linalg.norm(deviations))
            panel = _Panel(markers, variances, lower + np.tril(lower, -1).T, with_targets.astype(np.float64))
            self._last_panel = panel
        return panel

    def _covariances(self, markers: np.ndarray, others: np.ndarray, dosages: np.ndarray | None = None) -> np.ndarray:
        """Return C[markers, others]. An entry is the same to the bit, whichever others are asked for."""
        reference = self._reference
        dosages = reference.dosages(markers) if dosages is None else dosages
        correlations = dosages @ reference.dosages(others).T / np.float32(reference.plants)
        return self._taper.applied(correlations, np.abs(self._places[markers, None] - self._places[others]))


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


@kernel
def _without_gaps(
    precision: np.ndarray, overlaps: np.ndarray, squared: np.ndarray, gaps: np.ndarray, solved: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return P[g, g]^-1 (Px)[g] for each row's gaps g, and what they take from the share explained and the trace.

    Without them the inverse is P - P[:, g] P[g, g]^-1 P[g, :].
    """
    corrections = np.zeros_like(solved)
    lost = np.zeros(len(solved))
    lost_traces = np.zeros(len(solved))
    for row in range(len(solved)):
        own = np.flatnonzero(gaps[row])
        if len(own):
            block = np.empty((len(own), len(own)))
            for i in range(len(own)):
                for j in range(len(own)):
                    block[i, j] = precision[own[i], own[j]]
            inverse = np.linalg.inv(block)
            for i in range(len(own)):
                for j in range(len(own)):
                    corrections[row, own[i]] += inverse[i, j] * solved[row, own[j]]
                    lost[row] += inverse[i, j] * overlaps[own[i], own[j]]
                    lost_traces[row] += inverse[i, j] * squared[own[i], own[j]]
    return corrections, lost, lost_traces
