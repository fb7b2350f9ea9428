"""The traces that REML needs, tr(P dV), from a few fixed probes (Hutchinson 1989).

With random signs z and any invertible T, the mean of (PTz)' dV (T'^-1 z) is tr(P dV). T is roughly the root of V, so
that leading eigenvectors add little noise. Two errors of the same probes are known, and are taken off: theirs in the
balanced model, and theirs in each plant's own precision. What remains is unbiased, about a fifth of a standard error,
and nothing where the data are balanced.
"""

from collections.abc import Callable

import numpy as np

from models.fitting.mixed.grid import Grid
from models.fitting.mixed.iterative_projection import IterativeProjection, flat
from models.fitting.mixed.spectrum import centred
from models.numerics import block_diagonal

PROBED_CELLS = 24_000  # over all probes
FEWEST, MOST = 2, 32

# Lobatto's rule within 0 and 1, for the root of t: each node's t, and its weight.
NODES = [(root**2, 2 * root * weight) for root, weight in [(0.2764, 5 / 12), (0.7236, 5 / 12), (1, 1 / 12)]]


class Probes:
    def __init__(self, grid: Grid, total: np.ndarray) -> None:
        """`total` is roughly the covariance among a plant's cells."""
        self.grid = grid
        self.is_exact = grid.splits_exactly
        count = 0 if self.is_exact else int(np.clip(PROBED_CELLS // len(grid.cells.value), FEWEST, MOST))
        signs = np.random.default_rng(0).choice([-1, 1], (count, *grid.observed.shape)).astype(grid.dtype)
        units = np.sqrt(total.diagonal())[:, None]
        values, vectors = np.linalg.eigh(total / units / units.T)
        root = units * (vectors * np.sqrt(values) @ vectors.T)
        self._signs = root.astype(grid.dtype) @ signs
        self._sign_partners = np.linalg.inv(root).T.astype(grid.dtype) @ signs / max(count, 1)
        roots = np.sqrt(1 + grid.pooled_values)
        self.vectors = grid.spectrum.scaled(centred(self._signs), roots)
        self._partners = grid.spectrum.scaled(centred(self._sign_partners), 1 / roots)
        self._shortfalls = self._shortfalls_by_direction()
        self._related_partners: dict[type, list[np.ndarray]] = {}  # as each kind of projection relates them

    def traces(self, projection: IterativeProjection, solved: np.ndarray) -> list[np.ndarray]:
        """Return the derivatives of the log determinant by each term's covariance, from the probes times P."""
        grid = self.grid
        within = self._within_traces(projection, solved)
        genetic = self._genetic_traces(projection, solved)
        if projection.flat_parts.any():
            genetic += projection.flat_parts[:, None, None] * within(grid.observed)
        traces = {term: within(scales) for term, scales in grid.scales.items()}
        traces |= dict(zip(grid.kinships, genetic, strict=True))
        return [(traces[term] + traces[term].T) / 2 for term in sorted(traces)]

    def log_determinant(self, projection: IterativeProjection, solved: np.ndarray, error: float) -> float:
        """Return log|V| + log|X'V^-1 X|. What it adds to the balanced model's is integrated along tG, up to t = 1."""
        total = projection.balanced_log_determinant
        if self.is_exact:
            return total
        for share, weight in NODES:
            shrunk = projection.shrunk(share)
            solved_there = solved if share == 1 else shrunk.solve(self.vectors, error)
            balanced = np.moveaxis(shrunk.balanced @ (shrunk.values * self.grid.spectrum.counts).T, 2, 0)
            total += weight * float(
                np.sum(projection.genetic * (self._genetic_traces(shrunk, solved_there) - balanced))
            )
        return total

    def _shortfalls_by_direction(self) -> np.ndarray:
        """What the probes' products with their partners lack of their expectation, the identity."""
        spectrum = self.grid.spectrum
        leading = spectrum.rotated(self._partners).T @ spectrum.rotated(self.vectors).transpose(2, 0, 1)
        tail = _products(self._partners, self.vectors) - leading.sum(axis=0)
        products = np.dstack([leading.transpose(1, 2, 0), tail * spectrum.has_tail])
        return np.ascontiguousarray(np.eye(len(tail))[:, :, None] * spectrum.counts - products)

    def _correction(self, projection: IterativeProjection, values: np.ndarray | float) -> np.ndarray:
        """What the probes miss of the balanced model's traces, for a kinship with these eigenvalues."""
        return flat(self._shortfalls) @ flat(projection.balanced * values).T

    def _genetic_traces(self, projection: IterativeProjection, solved: np.ndarray) -> np.ndarray:
        """Of G's kinships."""
        kind = type(projection)
        if kind not in self._related_partners:
            parts = zip(self.grid.kinships, projection.flat_parts.tolist(), strict=True)
            partners = self._partners
            self._related_partners[kind] = [
                projection.related(term, partners) - part * partners for term, part in parts
            ]
        sampled = np.array([_products(solved, related) for related in self._related_partners[kind]])
        return sampled + np.array([self._correction(projection, values) for values in projection.values])

    def _within_traces(self, projection: IterativeProjection, solved: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        """The traces of a term within plants, as a function of its scales."""
        grid = self.grid
        correction = self._correction(projection, 1)
        plants = len(grid.plants)
        counts = grid.observed.sum(axis=1)
        mean_precision = projection.mean_precision
        kept = (grid.spectrum.counts @ projection.balanced.diagonal() / mean_precision.diagonal() / plants)[:, None]
        weighted = block_diagonal.times(projection.precisions, self._signs)
        mean_error = mean_precision @ (plants * np.eye(len(counts)) - _products(self._signs, self._sign_partners))

        def traces(scales: np.ndarray) -> np.ndarray:
            scales = scales.astype(grid.dtype)
            typical = scales @ scales.T / np.sqrt(np.outer(counts, counts))
            estimate = _products(solved * scales, self._partners * scales) + typical * correction
            if self.is_exact:
                return estimate
            expected = np.einsum("abi,ai,bi->ab", projection.precisions, scales, scales)
            own_error = expected - _products(weighted * scales, self._sign_partners * scales)
            return estimate + kept * (own_error - typical * mean_error)

        return traces


def _products(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Among columns, summed over plants and vectors."""
    return (one @ other.mT).sum(axis=0, dtype=float)
