"""P of a model across columns, by conjugate gradients. Nothing of the size of all cells squared is built.

Write V = G + D, where G = sum(Sigma_k x K_k) relates plants and D lies within them. W is D^-1, with zeros for empty
cells and the fixed effects absorbed. Then a = Pb solves (I + WG) a = Wb. These are Henderson's equations for the
genetic values Ga, so they are symmetric in G's inner product, and no kinship is inverted.

The preconditioner is the balanced model, in which every plant has the mean precision M of all. In the kinships'
eigenvectors it falls into a block for each direction j, with covariance V_j = sum(value_kj Sigma_k) + M^-1. With one
kinship and no empty cell, that is the model itself, and one step solves it.
"""

from collections import deque
from collections.abc import Callable
from copy import copy

import numpy as np

from models.fitting.mixed.grid import Grid
from models.numerics import block_diagonal
from models.numerics.threads import blocks

MAX_ITERATIONS = 300
CELLS_AT_ONCE = 2**20
KEPT_DIRECTIONS = 3  # one would do if the preconditioner were exactly symmetric


class IterativeProjection:
    def __init__(self, grid: Grid, covariances: list[np.ndarray], on_step: Callable[[], None]) -> None:
        self.grid = grid
        self.covariances = covariances
        self.on_step = on_step
        self.converged = True
        self.iterations = 0
        self._absorb_within_plants()
        self._balance(np.array([covariances[term] for term in grid.kinships]))

    def shrunk(self, share: float) -> "IterativeProjection":
        """Return the projection with only a share of G."""
        other = copy(self)
        other._balance(share * self.genetic)
        return other

    def _absorb_within_plants(self) -> None:
        grid = self.grid
        within = sum(self.covariances[term][:, :, None] * scale * scale[:, None] for term, scale in grid.scales.items())
        diagonal = np.diag_indices(len(within))
        within[diagonal] += ~grid.observed
        precisions, log_determinants = block_diagonal.invert(within)
        precisions[diagonal] *= grid.observed
        weighted = _flat(block_diagonal.times(precisions, grid.fixed))
        normal = np.linalg.cholesky(weighted @ _flat(grid.fixed).T)
        self.precisions = precisions.astype(grid.dtype)
        self.mean_precision = precisions.mean(axis=2)
        self._fixed_root = (np.linalg.inv(normal) @ weighted).astype(grid.dtype)
        self._within_log_determinant = log_determinants.sum() + 2 * np.log(normal.diagonal()).sum()

    def _balance(self, genetic: np.ndarray) -> None:
        grid = self.grid
        self.genetic = genetic
        self._mean_error = np.linalg.inv(self.mean_precision)
        by_direction = np.tensordot(self.genetic, grid.spectrum.values, (0, 0)) + self._mean_error[:, :, None]
        self.balanced, log_determinants = block_diagonal.invert(by_direction)  # V_j^-1
        log_ratios = log_determinants - np.linalg.slogdet(self._mean_error)[1]
        self.balanced_log_determinant = float(self._within_log_determinant + log_ratios @ grid.spectrum.counts)
        tail = self.balanced[:, :, -1:] * bool(grid.spectrum.counts[-1])
        self._tail = tail[:, :, 0].astype(grid.dtype)
        self._leading = np.ascontiguousarray(self.balanced[:, :, :-1] - tail, grid.dtype)

    def balanced_times(self, vectors: np.ndarray) -> np.ndarray:
        """Return the vectors times the balanced model's V^-1."""
        spectrum = self.grid.spectrum
        product = spectrum.restored(block_diagonal.times(self._leading, spectrum.rotated(vectors)))
        return product + self._tail @ vectors if spectrum.counts[-1] else product

    def balanced_products(self, vectors: np.ndarray) -> np.ndarray:
        """Return the centred vectors' products with each other, under the balanced model's V^-1."""
        spectrum = self.grid.spectrum
        rotated = spectrum.rotated(vectors)
        products = _flat(rotated) @ _flat(block_diagonal.times(self._leading, rotated)).T
        return products + _flat(vectors) @ _flat(self._tail @ vectors).T if spectrum.counts[-1] else products

    def lengths(self, vectors: np.ndarray) -> np.ndarray:
        """Return roughly the length that each vector has under P."""
        vectors = (vectors - vectors.mean(axis=2, keepdims=True)).astype(self.grid.dtype)
        return np.sqrt(np.abs(_dots(vectors, self.balanced_times(vectors))))

    def products(self, vectors: np.ndarray, error: float) -> np.ndarray:
        """Return the vectors' products with each other under P, from solutions within this share of their lengths.

        With x near Pb, (b - Gx)'W(b - Gx) + x'Gx is b'Pb but for the square of x's error, and is never negative.
        """
        duals = np.empty_like(vectors)
        values = np.empty_like(vectors)
        for some in blocks(len(vectors), max(1, CELLS_AT_ONCE // vectors[0].size)):
            duals[some] = self.solve(vectors[some], error * self.lengths(vectors[some]), roughly=True)
            values[some] = self._genetic_times(duals[some], roughly=True)
        errors = vectors - values
        return _flat(errors) @ _flat(self._weighted(errors)).T + _flat(duals) @ _flat(values).T

    def solve(
        self, vectors: np.ndarray, error: float | np.ndarray, start: np.ndarray | None = None, roughly: bool = False
    ) -> np.ndarray:
        """Return the vectors times P, each to within an `error` in V's norm. Empty cells are only that near zero.

        `roughly` takes the kinships to be what their leading eigenvectors show, which is quicker for many plants.
        """
        vectors = vectors.astype(self.grid.dtype, copy=False)
        if start is None:
            solved = np.zeros_like(vectors)
            residual = self._weighted(vectors)
        else:
            solved = start.copy()
            residual = self._weighted(vectors - self._genetic_times(start, roughly)) - start
        earlier: deque[tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]] = deque(maxlen=KEPT_DIRECTIONS)
        for _ in range(MAX_ITERATIONS):
            self.on_step()
            self.iterations += 1
            direction = self._preconditioned(residual)
            values = self._genetic_times(direction, roughly)
            image = direction + self._weighted(values)
            remaining = np.abs(_dots(residual, values))
            for old_direction, old_values, old_image, old_length in earlier:
                overlap = _dots(values, old_image) / old_length
                direction -= overlap * old_direction
                values -= overlap * old_values
                image -= overlap * old_image
            length = _dots(values, image)
            length[length <= 0] = np.inf  # nothing is left but rounding
            step = _dots(residual, values) / length
            solved += step * direction
            residual -= step * image
            earlier.append((direction, values, image, length))
            if (remaining <= error**2).all() or self.grid.splits_exactly:
                break
        else:
            self.converged = False
        return solved + self._preconditioned(residual)  # G's inner product does not see what lies in its null space

    def _preconditioned(self, residual: np.ndarray) -> np.ndarray:
        return self.balanced_times(self._mean_error.astype(residual.dtype) @ residual)

    def _weighted(self, vectors: np.ndarray) -> np.ndarray:
        """Times W."""
        fixed_part = _flat(vectors) @ self._fixed_root.T @ self._fixed_root
        return block_diagonal.times(self.precisions, vectors) - fixed_part.reshape(vectors.shape)

    def _genetic_times(self, vectors: np.ndarray, roughly: bool) -> np.ndarray:
        """Times G."""
        grid = self.grid
        total = np.zeros_like(vectors)
        for term, covariance, values in zip(grid.kinships, self.genetic, grid.spectrum.values, strict=True):
            is_rough = roughly and grid.spectrum.counts[-1]
            related = grid.spectrum.scaled(vectors, values) if is_rough else grid.related(term, vectors)
            total += covariance.astype(grid.dtype) @ related
        return total


def _flat(vectors: np.ndarray) -> np.ndarray:
    return vectors.reshape(len(vectors), -1)


def _dots(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return np.vecdot(_flat(one), _flat(other))[:, None, None]
