"""The traces that REML needs, tr(P dV), from a few fixed probes (Hutchinson 1989).

With random signs z and any invertible T, the mean of (PTz)' dV (T^-1 z) is tr(P dV). T is roughly the root of V, so that
leading eigenvectors add little noise. The same probes' error in the balanced model, whose traces are known, is then
taken off. What remains is unbiased, a small share of a standard error, and nothing where the data are balanced.
"""

import numpy as np

from models.fitting.mixed.grid import Grid
from models.fitting.mixed.iterative_projection import IterativeProjection

PROBED_CELLS = 16_000  # over all probes
FEWEST, MOST = 3, 24
TYPICAL_RATIO = 0.5  # of the genetic to the residual variance

# Lobatto's rule within 0 and 1, for the root of t: each node's t, and its weight.
NODES = [(root**2, 2 * root * weight) for root, weight in [(0.2764, 5 / 12), (0.7236, 5 / 12), (1, 1 / 12)]]


class Probes:
    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        spectrum = grid.spectrum
        self.is_exact = grid.splits_exactly
        count = 0 if self.is_exact else int(np.clip(PROBED_CELLS // len(grid.cells.value), FEWEST, MOST))
        signs = np.random.default_rng(0).choice([-1, 1], (count, *grid.observed.shape))
        signs = (signs - signs.mean(axis=2, keepdims=True)).astype(grid.dtype)
        self.vectors = signs
        counts = grid.observed.sum(axis=1)
        self._typical = {term: each @ each.T / np.sqrt(np.outer(counts, counts)) for term, each in grid.scales.items()}
        self._scales = {term: each.astype(grid.dtype) for term, each in grid.scales.items()}
        if self.is_exact:
            return
        roots = np.sqrt(1 + TYPICAL_RATIO * grid.pooled_values)
        units = np.sqrt(grid.variances).astype(grid.dtype)[:, None]
        self.vectors = spectrum.scaled(signs, roots) * units
        self._partners = spectrum.scaled(signs, 1 / roots) / units / count
        self._related = [grid.related(term, self._partners) for term in grid.kinships]
        self._balanced_related = [spectrum.scaled(self._partners, values) for values in spectrum.values]

    def traces(self, projection: IterativeProjection, solved: np.ndarray) -> list[np.ndarray]:
        """Return the derivatives of the log determinant by each term's covariance, from the probes times P."""
        grid = self.grid
        spectrum = grid.spectrum
        known = np.moveaxis(projection.balanced @ (spectrum.values * spectrum.counts).T, 2, 0)
        traces = dict(zip(grid.kinships, known + self._genetic_excess(projection, solved), strict=True))
        within = projection.balanced @ spectrum.counts
        if not self.is_exact:
            within -= _products(projection.balanced_times(self.vectors), self._partners)
        for term, scale in self._scales.items():
            traces[term] = within * self._typical[term]
            if not self.is_exact:
                traces[term] += _products(solved * scale, self._partners * scale)
        return [traces[term] for term in sorted(traces)]

    def log_determinant(self, projection: IterativeProjection, solved: np.ndarray, error: float) -> float:
        """Return log|V| + log|X'V^-1 X|. What it adds to the balanced model's is integrated from tG = 0 to G."""
        total = projection.balanced_log_determinant
        if self.is_exact:
            return total
        for share, weight in NODES:
            shrunk = projection.shrunk(share)
            excess = self._genetic_excess(shrunk, solved if share == 1 else shrunk.solve(self.vectors, error))
            total += weight * float(np.sum(projection.genetic * excess))
        return total

    def _genetic_excess(self, projection: IterativeProjection, solved: np.ndarray) -> np.ndarray | float:
        """What the kinships' traces add to those of the balanced model."""
        if self.is_exact:
            return 0
        balanced = projection.balanced_times(self.vectors)
        pairs = zip(self._related, self._balanced_related, strict=True)
        return np.array([_products(solved, true) - _products(balanced, assumed) for true, assumed in pairs])


def _products(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Among columns, summed over plants and vectors."""
    products = (one @ other.mT).sum(axis=0, dtype=float)
    return (products + products.T) / 2
