"""P of a model across columns, by conjugate gradients. Nothing of the size of all cells squared is built.

Write V = G + D, where G = sum(Sigma_k x K_k) relates plants and D lies within them. W is D^-1, with zeros for empty
cells and the fixed effects absorbed. Then a = Pb solves (I + WG) a = Wb. These are Henderson's equations for the
genetic values Ga, so they are symmetric in G's inner product, and no kinship is inverted.

The preconditioner is the balanced model, in which every plant has the mean precision M of all. In the kinships'
eigenvectors it falls into a block for each direction j, with covariance V_j = sum(value_kj Sigma_k) + M^-1. With one
kinship and no empty cell, that is the model itself, and one step solves it.
"""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable
from copy import copy
from typing import Self

import numpy as np

from models.fitting.mixed.grid import Grid
from models.numerics import block_diagonal
from models.numerics.threads import blocks, in_parallel

MAX_ITERATIONS = 300
KEPT_DIRECTIONS = 3  # one would do if the preconditioner were exactly symmetric
DIVERGENCE = 1e5  # a residual that has grown so much is ruled by rounding
CELLS_AT_ONCE = 2**19


class IterativeProjection(ABC):
    """Its kinds differ in the coordinates of a."""

    def __init__(self, grid: Grid, covariances: list[np.ndarray], on_step: Callable[[], None]) -> None:
        self.grid = grid
        self.on_step = on_step
        self.converged = True
        self.values = (grid.spectrum.values - self.flat_parts[:, None]).clip(0)  # of G's kinships
        genetic = np.array([covariances[term] for term in grid.kinships])
        self._invert_within_plants(covariances, np.tensordot(self.flat_parts, genetic, 1))
        self._absorb_fixed_effects()
        self._balance(genetic)

    @property
    @abstractmethod
    def flat_parts(self) -> np.ndarray:
        """The multiple of the identity that is taken out of each kinship, and counted in D."""

    @abstractmethod
    def related(self, term: int, vectors: np.ndarray) -> np.ndarray:
        """Return the vectors times a term's whole kinship, as this projection takes it to be."""

    def solve(self, vectors: np.ndarray, error: float | np.ndarray, start: np.ndarray | None = None) -> np.ndarray:
        """Return the vectors times P, each to within an `error` in V's norm. Empty cells are only that near zero."""
        vectors = vectors.astype(self.grid.dtype, copy=False)
        return self._finished(vectors, *self._iterate(vectors, error, start))

    def products(self, vectors: np.ndarray, errors: np.ndarray) -> np.ndarray:
        """Return the vectors' products with each other under P, from solutions within these errors.

        With x near Pb, (b - Gx)'W(b - Gx) + x'Gx is b'Pb but for the square of x's error, and is never negative.
        """
        parts = blocks(len(vectors), max(1, CELLS_AT_ONCE // vectors[0].size))
        solved = in_parallel(lambda part: self._iterate(vectors[part], errors[part, None, None], None)[0], parts)
        return self._products_from(vectors, np.concatenate(solved))

    def squares(self, vector: np.ndarray, solved: np.ndarray) -> float:
        """Return b'Pb in the same way, from an earlier solution."""
        return self._products_from(vector[None], self._inward(solved[None])).item()

    def shrunk(self, share: float) -> Self:
        """Return the projection with only a share of G."""
        other = copy(self)
        other._balance(share * self.genetic)
        return other

    def _invert_within_plants(self, covariances: list[np.ndarray], flat_part: np.ndarray) -> None:
        """Once for all the plants that have the same cells and weights."""
        grid = self.grid
        examples, kinds, counts = grid.kinds_of_plants
        observed = grid.observed.take(examples, axis=1)
        within = flat_part[:, :, None] * (observed & observed[:, None])
        for term, all_scales in grid.scales.items():
            scales = all_scales.take(examples, axis=1)
            within += covariances[term][:, :, None] * scales * scales[:, None]
        diagonal = np.diag_indices(len(within))
        within[diagonal] += ~observed
        precisions, log_determinants = block_diagonal.invert(within)
        precisions[diagonal] *= observed
        self.precisions = precisions.astype(grid.dtype).take(kinds, axis=2)
        self.mean_precision = precisions @ counts / len(kinds)
        self._mean_error = np.linalg.inv(self.mean_precision)
        self._within_log_determinant = log_determinants @ counts

    def _absorb_fixed_effects(self) -> None:
        """The precisions' own rows are W times the columns' indicators."""
        grid = self.grid
        weighted = block_diagonal.times(self.precisions, grid.slopes) if len(grid.slopes) else grid.slopes
        with_means = weighted.sum(axis=2, dtype=float)
        among_slopes = np.tensordot(weighted, grid.slopes, ((1, 2), (1, 2)))
        normal = np.block([[self.mean_precision * len(grid.plants), with_means.T], [with_means, among_slopes]])
        root = np.linalg.cholesky(normal)
        self._weighted_fixed = flat(np.concatenate([self.precisions, weighted]) if len(weighted) else self.precisions)
        self._fixed_whitening = np.linalg.inv(root)
        self._within_log_determinant += 2 * np.log(root.diagonal()).sum()

    def _balance(self, genetic: np.ndarray) -> None:
        self.genetic = genetic
        by_direction = np.tensordot(genetic, self.values, (0, 0)) + self._mean_error[:, :, None]
        self.balanced, log_determinants = block_diagonal.invert(by_direction)  # V_j^-1, with the tail's last
        log_ratios = log_determinants - np.linalg.slogdet(self._mean_error)[1]
        self.balanced_log_determinant = float(self._within_log_determinant + log_ratios @ self.grid.spectrum.counts)
        shrinkage = (self._mean_error @ self.balanced).astype(self.grid.dtype)  # V_j^-1 M^-1
        self._shrinkage = np.ascontiguousarray(shrinkage[:, :, :-1])
        self._tail_shrinkage = shrinkage[:, :, -1].copy()

    def _iterate(
        self, vectors: np.ndarray, error: float | np.ndarray, start: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return a and the equations' residual, in this projection's coordinates."""
        if start is None or self.grid.splits_exactly:
            residual = self._inward(self._weighted(vectors))
            solved = np.zeros_like(residual)
        else:
            solved = self._inward(start).copy()
            residual = self._inward(self._weighted(vectors - self._outward(self._genetic_times(solved)))) - solved
        earlier: deque[tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]] = deque(maxlen=KEPT_DIRECTIONS)
        least = np.full((len(vectors), 1, 1), np.inf)
        for _ in range(MAX_ITERATIONS):
            self.on_step()
            direction = self._preconditioned(residual)
            if self.grid.splits_exactly:
                return direction, 0 * residual
            values = self._genetic_times(direction)
            remaining = np.abs(dots(residual, values))
            if (remaining <= error**2).all():
                return solved, residual
            least = np.minimum(least, remaining)
            if not (remaining <= np.maximum(DIVERGENCE * least, error**2)).all():
                break
            image = direction + self._inward(self._weighted(self._outward(values)))
            for old_direction, old_values, old_image, old_length in earlier:
                overlap = dots(values, old_image) / old_length
                direction -= overlap * old_direction
                values -= overlap * old_values
                image -= overlap * old_image
            length = dots(values, image)
            length[length <= 0] = np.inf  # nothing is left but rounding
            step = dots(residual, values) / length
            solved += step * direction
            residual -= step * image
            earlier.append((direction, values, image, length))
        self.converged = False
        return solved, residual

    def _products_from(self, vectors: np.ndarray, solved: np.ndarray) -> np.ndarray:
        values = self._genetic_times(solved)
        errors = vectors - self._outward(values)
        return flat(errors) @ flat(self._weighted(errors)).T + flat(solved) @ flat(values).T

    def _weighted(self, vectors: np.ndarray) -> np.ndarray:
        """Times W."""
        weighted = block_diagonal.times(self.precisions, vectors)
        effects = flat(vectors) @ self._weighted_fixed.T @ self._fixed_whitening.T @ self._fixed_whitening
        weighted -= (effects.astype(weighted.dtype) @ self._weighted_fixed).reshape(weighted.shape)
        return weighted

    @abstractmethod
    def _inward(self, by_plant: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def _outward(self, coordinates: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def _genetic_times(self, coordinates: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def _preconditioned(self, residual: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def _finished(self, vectors: np.ndarray, solved: np.ndarray, residual: np.ndarray) -> np.ndarray:
        """Pb by plant. A last step of the preconditioner supplies what G's inner product does not see."""


class KinshipProjection(IterativeProjection):
    """By plant, with the kinships themselves."""

    @property
    def flat_parts(self) -> np.ndarray:
        return np.zeros(len(self.grid.kinships))

    def related(self, term: int, vectors: np.ndarray) -> np.ndarray:
        return self.grid.related(term, vectors)

    def _inward(self, by_plant: np.ndarray) -> np.ndarray:
        return by_plant

    def _outward(self, coordinates: np.ndarray) -> np.ndarray:
        return coordinates

    def _genetic_times(self, coordinates: np.ndarray) -> np.ndarray:
        terms = zip(self.grid.kinships, self.genetic.astype(self.grid.dtype), strict=True)
        return np.sum([covariance @ self.related(term, coordinates) for term, covariance in terms], axis=0)

    def _preconditioned(self, residual: np.ndarray) -> np.ndarray:
        spectrum = self.grid.spectrum
        rotated = spectrum.rotated(residual)
        leading = block_diagonal.times(self._shrinkage, rotated) - self._tail_shrinkage @ rotated
        return spectrum.restored(leading) + self._tail_shrinkage @ residual

    def _finished(self, vectors: np.ndarray, solved: np.ndarray, residual: np.ndarray) -> np.ndarray:
        return solved + self._preconditioned(residual)


class SpectralProjection(IterativeProjection):
    """By eigenvector, with the kinships as their spectrum shows them. That is exact for the whole spectrum of one."""

    @property
    def flat_parts(self) -> np.ndarray:
        return self.grid.spectrum.values[:, -1]

    def related(self, term: int, vectors: np.ndarray) -> np.ndarray:
        place = list(self.grid.kinships).index(term)
        return self.grid.spectrum.scaled(vectors, self.values[place] + self.flat_parts[place])

    def _inward(self, by_plant: np.ndarray) -> np.ndarray:
        return self.grid.spectrum.rotated(by_plant)

    def _outward(self, coordinates: np.ndarray) -> np.ndarray:
        return self.grid.spectrum.restored(coordinates)

    def _genetic_times(self, coordinates: np.ndarray) -> np.ndarray:
        terms = zip(self.genetic.astype(self.grid.dtype), self.values[:, :-1].astype(self.grid.dtype), strict=True)
        return np.sum([covariance @ coordinates * values for covariance, values in terms], axis=0)

    def _preconditioned(self, residual: np.ndarray) -> np.ndarray:
        return block_diagonal.times(self._shrinkage, residual)

    def _finished(self, vectors: np.ndarray, solved: np.ndarray, residual: np.ndarray) -> np.ndarray:
        correction = self._preconditioned(residual)
        if not self.grid.spectrum.has_tail:
            return self._outward(solved + correction)
        errors = vectors - self._outward(self._genetic_times(solved))
        return self._weighted(errors) + self._outward(correction - residual)


def flat(vectors: np.ndarray) -> np.ndarray:
    """Return each vector as one row."""
    return vectors.reshape(len(vectors), -1)


def dots(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Return each pair's inner product, shaped to scale vectors."""
    return np.vecdot(flat(one), flat(other))[:, None, None]
