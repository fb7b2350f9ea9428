"""The traces that REML needs, tr(P dV), from a few fixed probes (Hutchinson 1989).

With random signs z and any invertible T, the mean of (PTz)' dV (T'^-1 z) is tr(P dV). T is roughly the root of V, so
that leading eigenvectors add little noise. The same probes' error in the balanced model, whose traces are known, is
then taken off. What remains is unbiased, a small share of a standard error, and nothing where the data are balanced.
"""

import numpy as np

from models.fitting.mixed.grid import Grid
from models.fitting.mixed.iterative_projection import IterativeProjection
from models.numerics import block_diagonal

PROBED_CELLS = 24_000  # over all probes
FEWEST, MOST = 3, 32
TYPICAL_RATIO = 0.5  # of the genetic to the residual variance

# Lobatto's rule within 0 and 1, for the root of t: each node's t, and its weight.
NODES = [(root**2, 2 * root * weight) for root, weight in [(0.2764, 5 / 12), (0.7236, 5 / 12), (1, 1 / 12)]]


class Probes:
    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        self.is_exact = grid.splits_exactly
        spectrum = grid.spectrum
        count = 0 if self.is_exact else int(np.clip(PROBED_CELLS // len(grid.cells.value), FEWEST, MOST))
        signs = np.random.default_rng(0).choice([-1, 1], (count, *grid.observed.shape))
        signs = (signs - signs.mean(axis=2, keepdims=True)).astype(grid.dtype)
        roots = np.sqrt(1 + TYPICAL_RATIO * grid.pooled_values)
        units = np.sqrt(grid.variances).astype(grid.dtype)[:, None]
        self.vectors = spectrum.scaled(signs, roots) * units
        self._partners = spectrum.scaled(signs, 1 / roots) / units / max(count, 1)
        self._related: dict[type, list[np.ndarray]] = {}

        # By direction, what the probes' products with their partners lack of the identity.
        leading = spectrum.rotated(self._partners).transpose(2, 1, 0) @ spectrum.rotated(self.vectors).transpose(
            2, 0, 1
        )
        tail = (self._partners @ self.vectors.mT).sum(axis=0) - leading.sum(axis=0)
        products = np.dstack([leading.transpose(1, 2, 0), tail * spectrum.has_tail])
        self._shortfalls = np.eye(len(units))[:, :, None] * spectrum.counts - products

    def traces(self, projection: IterativeProjection, solved: np.ndarray) -> list[np.ndarray]:
        """Return the derivatives of the log determinant by each term's covariance, from the probes times P."""
        grid = self.grid
        corrections = block_diagonal.times(projection.balanced, self._shortfalls)
        counts = grid.observed.sum(axis=1)

        def within(scales: np.ndarray) -> np.ndarray:
            scales = scales.astype(grid.dtype)
            typical = scales @ scales.T / np.sqrt(np.outer(counts, counts))
            return _products(solved * scales, self._partners * scales) + typical * corrections.sum(axis=2)

        traces = {term: within(scales) for term, scales in grid.scales.items()}
        genetic = self._genetic_traces(projection, solved, corrections)
        if projection.flat_parts.any():
            genetic += projection.flat_parts[:, None, None] * within(grid.observed)
        traces |= dict(zip(grid.kinships, genetic, strict=True))
        return [(traces[term] + traces[term].T) / 2 for term in sorted(traces)]

    def log_determinant(self, projection: IterativeProjection, solved: np.ndarray, error: float) -> float:
        """Return log|V| + log|X'V^-1 X|. What it adds to the balanced model's is integrated along tG, for t up to 1."""
        total = projection.balanced_log_determinant
        for share, weight in [] if self.is_exact else NODES:
            shrunk = projection.shrunk(share)
            corrections = block_diagonal.times(shrunk.balanced, self._shortfalls)
            corrections -= shrunk.balanced * self.grid.spectrum.counts
            excess = self._genetic_traces(
                shrunk, solved if share == 1 else shrunk.solve(self.vectors, error), corrections
            )
            total += weight * float(np.sum(projection.genetic * excess))
        return total

    def _genetic_traces(
        self, projection: IterativeProjection, solved: np.ndarray, corrections: np.ndarray
    ) -> np.ndarray:
        """Of G's kinships."""
        kind = type(projection)
        if kind not in self._related:
            parts = zip(self.grid.kinships, projection.flat_parts.tolist(), strict=True)
            self._related[kind] = [
                projection.related(term, self._partners) - flat * self._partners for term, flat in parts
            ]
        sampled = np.array([_products(solved, related) for related in self._related[kind]])
        return sampled + np.moveaxis(corrections @ projection.values.T, 2, 0)


def _products(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Among columns, summed over plants and vectors."""
    return (one @ other.mT).sum(axis=0, dtype=float)
