"""The model across columns, solved at given covariances: densely if it is small, and otherwise by iteration.

The log likelihood's gradient by a term's Sigma is (observed - expected) / 2, where observed = (Py)' K (Py) among
columns, and expected is tr(P dV), the derivative of the log determinant.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from functools import cached_property

import numpy as np

from models.fitting.mixed.balanced_information import balanced_products
from models.fitting.mixed.dense_projection import DenseCells, DenseProjection
from models.fitting.mixed.grid import Grid
from models.fitting.mixed.iterative_projection import IterativeProjection, KinshipProjection, SpectralProjection, dots
from models.fitting.mixed.probes import Probes

FINAL_ERROR = 1e-5  # of a solved vector's length, in V's norm
INFORMATION_ERROR = 0.15  # the same. The information's error is less than its square
LIKELIHOOD_ERROR = 1.0  # of the probes, in V's norm


class ColumnSolution(ABC):
    """`dual` is Py on the grid. In a REML fit, `variances` are the parameters of all the covariances."""

    is_exact: bool  # whether the traces and the likelihood are

    def __init__(self, grid: Grid, covariances: list[np.ndarray]) -> None:
        self.grid = grid
        self.covariances = covariances
        self.variances = np.zeros(0)

    @cached_property
    def dual(self) -> np.ndarray:
        return self._project(self.grid.deviations[None])[0]

    @cached_property
    def coefficients(self) -> np.ndarray:
        """Py as [plant, column], with zeros in empty cells. The BLUP of a term is K Py Sigma."""
        coefficients = np.zeros((self.grid.all_plants, len(self.dual)))
        coefficients[self.grid.plants] = (self.dual * self.grid.observed).T
        return coefficients

    @property
    def means(self) -> np.ndarray:
        """Of the columns."""
        return self._fixed_effects[0]

    @property
    def covariate_effects(self) -> np.ndarray:
        """Zero for one that cannot be estimated."""
        effects = np.zeros(len(self.grid.estimable))
        effects[self.grid.estimable] = self._fixed_effects[1]
        return effects

    @cached_property
    def log_likelihood(self) -> float:
        """The restricted one, less a constant."""
        return -(self._log_determinant() + self.squares) / 2

    @cached_property
    def squares(self) -> float:
        """y'Py."""
        return float(np.sum(self.grid.deviations * self.dual))

    @property
    def balanced_log_likelihood(self) -> float:
        """One that needs no probes, since it takes the balanced model's determinant."""
        return self.log_likelihood

    def project(self, right: np.ndarray) -> np.ndarray:
        """Return PB, where both are [plant, column, vector]."""
        projected = np.zeros(right.shape)
        projected[self.grid.plants] = (self._project(right[self.grid.plants].T.copy()) * self.grid.observed).T
        return projected

    def quadratic_forms(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """Return the observed and the expected matrix of each term, with the residual's last."""
        duals = [self.dual * self.grid.scales.get(term, 1) for term in range(len(self.covariances))]
        observed = [dual @ image.T for dual, image in zip(duals, self._images, strict=True)]
        return [((each + each.T) / 2, traces) for each, traces in zip(observed, self._traces, strict=True)]

    def information(self, derivatives: list[np.ndarray], precise: bool) -> np.ndarray:
        """Return the average information of parameters by which the covariances have these derivatives."""
        products = self._products(derivatives, precise)
        return (products + products.T) / 4

    @property
    def converged(self) -> bool:
        return True

    def _effects(self, term: int, matrices: np.ndarray) -> np.ndarray:
        """The term's part of V Py, were its covariance each of these matrices."""
        image = self._images[term]
        effects = (matrices.reshape(-1, len(image)).astype(image.dtype) @ image).reshape(*matrices.shape[:-1], -1)
        if term in self.grid.scales:
            effects *= self.grid.scales[term].astype(image.dtype)
        return effects

    @cached_property
    def _images(self) -> list[np.ndarray]:
        """For each term, K Py, or Py times its scale."""
        grid = self.grid
        images = {term: self._related(term, self.dual) for term in grid.kinships}
        images |= {term: self.dual * scale.astype(self.dual.dtype) for term, scale in grid.scales.items()}
        return [images[term] for term in sorted(images)]

    @cached_property
    def _fixed_effects(self) -> tuple[np.ndarray, np.ndarray]:
        """They give what V Py leaves of y. A spectrum lacks the kinships' means, so it cannot serve here."""
        grid = self.grid
        effects = [self.covariances[term] @ grid.related(term, self.dual) for term in grid.kinships]
        effects += [self.covariances[term] @ (self.dual * scales) * scales for term, scales in grid.scales.items()]
        return grid.fixed_effects(grid.spread(grid.cells.value) - sum(effects))

    def _working_vectors(self, derivatives: list[np.ndarray], terms: Iterable[int]) -> np.ndarray:
        return np.concatenate([self._effects(term, derivatives[term]) for term in terms])

    def _related(self, term: int, vectors: np.ndarray) -> np.ndarray:
        return self.grid.related(term, vectors)

    @property
    @abstractmethod
    def _traces(self) -> list[np.ndarray]: ...

    @abstractmethod
    def _log_determinant(self) -> float:
        """log|V| + log|X'V^-1 X|."""

    @abstractmethod
    def _project(self, vectors: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def _products(self, derivatives: list[np.ndarray], precise: bool) -> np.ndarray:
        """Of all the terms' vectors with each other, under P."""


class DenseSolution(ColumnSolution):
    is_exact = True

    def __init__(self, cells: DenseCells, covariances: list[np.ndarray]) -> None:
        super().__init__(cells.grid, covariances)
        self._projection = DenseProjection(cells, covariances)

    @property
    def _traces(self) -> list[np.ndarray]:
        return self._projection.traces

    def _log_determinant(self) -> float:
        return self._projection.log_determinant

    def _project(self, vectors: np.ndarray) -> np.ndarray:
        return self._projection.project(vectors)

    def _products(self, derivatives: list[np.ndarray], precise: bool) -> np.ndarray:
        vectors = self._working_vectors(derivatives, range(len(derivatives)))
        return np.tensordot(vectors, self._project(vectors), ((1, 2), (1, 2)))


class IterativeSolution(ColumnSolution):
    """Nothing is solved until it is asked for.

    With an `error`, which is in standard errors of REML, y and the probes are solved together and only that closely.
    `roughly` takes the kinships to be what their spectrum shows, which is much quicker for many plants.
    """

    def __init__(
        self,
        probes: Probes,
        covariances: list[np.ndarray],
        on_step: Callable[[], None],
        error: float | None = None,
        start: ColumnSolution | None = None,
        roughly: bool = False,
    ) -> None:
        super().__init__(probes.grid, covariances)
        self.is_exact = probes.is_exact
        self._probes = probes
        self._on_step = on_step
        self._error = error
        self._start = start._solved if isinstance(start, IterativeSolution) else None
        self._is_spectral = self.grid.spectrum.is_exact or (roughly and self.grid.spectrum.has_tail)

    @cached_property
    def dual(self) -> np.ndarray:
        return self._solved[0]

    @property
    def converged(self) -> bool:
        return bool(np.isfinite(self.dual).all()) and self._projection.converged

    @cached_property
    def squares(self) -> float:
        y = self.grid.deviations
        return float(np.sum(y * self.dual)) if self.is_exact else self._projection.squares(y, self.dual)

    @property
    def balanced_log_likelihood(self) -> float:
        return -(self._projection.balanced_log_determinant + self.squares) / 2

    @cached_property
    def _projection(self) -> IterativeProjection:
        kind = SpectralProjection if self._is_spectral else KinshipProjection
        return kind(self.grid, self.covariances, self._on_step)

    @cached_property
    def _solved(self) -> np.ndarray:
        """Py and, with an `error`, the probes times P."""
        y = self.grid.deviations[None]
        if self._error is None:
            return self._project(y, None if self._start is None else self._start[:1])
        vectors = np.concatenate([y, self._probes.vectors], dtype=self.grid.dtype)
        start = self._start if self._start is not None and len(self._start) == len(vectors) else None
        return self._projection.solve(vectors, self._error, start)

    @cached_property
    def _solved_probes(self) -> np.ndarray:
        if self._error is not None or self.is_exact:
            return self._solved[1:]
        return self._projection.solve(self._probes.vectors, LIKELIHOOD_ERROR)

    @cached_property
    def _traces(self) -> list[np.ndarray]:
        return self._probes.traces(self._projection, self._solved_probes)

    def _log_determinant(self) -> float:
        return self._probes.log_determinant(self._projection, self._solved_probes, LIKELIHOOD_ERROR)

    def _related(self, term: int, vectors: np.ndarray) -> np.ndarray:
        return (self.grid if self.is_exact else self._projection).related(term, vectors)

    def _project(self, vectors: np.ndarray, start: np.ndarray | None = None) -> np.ndarray:
        standard = vectors * self.grid.observed / np.sqrt(self.grid.variances)[:, None]
        return self._projection.solve(vectors, FINAL_ERROR * np.sqrt(dots(standard, standard)), start)

    def _products(self, derivatives: list[np.ndarray], precise: bool) -> np.ndarray:
        grid = self.grid
        genetic = [(derivatives[term], self._images[term]) for term in grid.kinships]
        products = balanced_products(self._projection, genetic, self._working_vectors(derivatives, grid.scales))
        terms = [*grid.kinships, *grid.scales]
        if precise and not self.is_exact:
            is_large = grid.spectrum.has_tail
            projection = SpectralProjection(grid, self.covariances, self._on_step) if is_large else self._projection
            errors = INFORMATION_ERROR * np.sqrt(np.abs(products.diagonal()))
            products = projection.products(self._working_vectors(derivatives, terms), errors)
        order = np.argsort(np.repeat(terms, [len(derivatives[term]) for term in terms]), kind="stable")
        return products[np.ix_(order, order)]
