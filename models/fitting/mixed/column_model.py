"""The mixed model across columns: V = sum(Sigma_k[c, c'] K_k[i, i']) + R[c, c'] [i = i'] / sqrt(w w')."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import block_diag, cho_factor, cho_solve

from models.fitting.mixed.cells import Cells, ColumnCovariance
from models.fitting.mixed.reml import Maximum, maximise
from models.numerics.least_squares import LeastSquares


@dataclass(frozen=True)
class ColumnModel:
    cells: Cells
    plants: int
    fixed: np.ndarray  # the columns' indicators, and the estimable covariates
    estimable: np.ndarray  # whether each covariate is
    kinships: list[np.ndarray | None]  # None is the identity

    @cached_property
    def sizes(self) -> np.ndarray:
        """A variance times this is the variance among plants. The residual's, last, is that of a typical weight."""
        diagonals = [1 if kinship is None else kinship.diagonal().mean() for kinship in self.kinships]
        return np.append(np.maximum(diagonals, 1e-9), 1 / np.median(self.cells.weight))

    @cached_property
    def variances(self) -> np.ndarray:
        """What the fixed effects leave in each column."""
        cells = self.cells
        squares = LeastSquares.of(self.fixed, cells.value, cells.weight).residuals ** 2
        return (np.bincount(cells.column, squares) + 1e-6 * squares.mean()) / np.bincount(cells.column)

    def rough_covariances(self) -> list[np.ndarray]:
        """Return each term's covariance, and the residual's, from moments."""
        return [np.diag(self.variances) / size / len(self.sizes) for size in self.sizes]

    def solve(self, covariances: Sequence[np.ndarray]) -> "ColumnSolution":
        """Return the model solved at each term's covariance, and the residual's."""
        return ColumnSolution(self, list(covariances), [], [])

    def fit(
        self,
        structures: Sequence[ColumnCovariance],
        start: Sequence[np.ndarray] | None = None,
        precise: bool = True,
        on_step: Callable[[], None] = lambda: None,
    ) -> Maximum["ColumnSolution"]:
        """Return the REML maximum, with a structure for each term and the residual's last."""
        rough = zip(structures, start or self.rough_covariances(), self.sizes, strict=True)
        starts = [each.start(matrix + np.diag(1e-3 * self.variances / size)) for each, matrix, size in rough]
        floors = [each.floors(self.variances / size) for each, size in zip(structures, self.sizes, strict=True)]
        ends = np.cumsum([len(each) for each in starts])[:-1]

        def solve(parameters: np.ndarray) -> ColumnSolution:
            on_step()
            parts = np.split(parameters, ends)
            matrices = [each.matrix(part) for each, part in zip(structures, parts, strict=True)]
            return ColumnSolution(self, matrices, list(structures), parts)

        return maximise(solve, np.concatenate(starts), np.concatenate(floors), 0.01 if precise else 0.3)

    @cached_property
    def among_cells(self) -> list[np.ndarray]:
        plant = self.cells.plant
        same = (plant[:, None] == plant).astype(float)
        genetic = [same if kinship is None else kinship[np.ix_(plant, plant)] for kinship in self.kinships]
        return [*genetic, same / np.sqrt(np.outer(self.cells.weight, self.cells.weight))]


class ColumnSolution:
    """The model solved at given covariances."""

    rounding = 1e-6

    def __init__(
        self,
        model: ColumnModel,
        covariances: list[np.ndarray],
        structures: list[ColumnCovariance],
        parameters: list[np.ndarray],
    ) -> None:
        cells = model.cells
        self.model = model
        self.covariances = covariances
        self._structures = list(zip(structures, parameters, strict=True))
        self.variances = np.concatenate([[], *parameters])
        pairs = np.ix_(cells.column, cells.column)
        factor = cho_factor(sum(s[pairs] * k for s, k in zip(covariances, model.among_cells, strict=True)))
        inverse = cho_solve(factor, np.eye(len(cells.value)))
        solved = inverse @ model.fixed
        normal = model.fixed.T @ solved
        self._projection = inverse - solved @ np.linalg.solve(normal, solved.T)
        effects = np.linalg.solve(normal, solved.T @ cells.value)
        self.means = effects[: cells.columns]
        self.covariate_effects = np.zeros(len(model.estimable))
        self.covariate_effects[model.estimable] = effects[cells.columns :]
        self._dual = self._projection @ cells.value
        self.coefficients = np.zeros((model.plants, cells.columns))
        self.coefficients[cells.plant, cells.column] = self._dual
        log_determinant = 2 * np.log(factor[0].diagonal()).sum() + np.linalg.slogdet(normal)[1]
        self.log_likelihood = float(-(log_determinant + cells.value @ self._dual) / 2)

    def project(self, right: np.ndarray) -> np.ndarray:
        """Return PB, where both are [plant, column, vector]."""
        cells = self.model.cells
        projected = np.zeros(right.shape)
        projected[cells.plant, cells.column] = self._projection @ right[cells.plant, cells.column]
        return projected

    def derivatives(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the score and the average information."""
        cells = self.model.cells
        inside = np.eye(cells.columns)[cells.column]
        dual = inside * self._dual[:, None]
        scores, working, bends = [], [], []
        for (structure, parameters), kinship in zip(self._structures, self.model.among_cells, strict=True):
            image = kinship @ dual
            gradient = (dual.T @ image - inside.T @ (self._projection * kinship) @ inside) / 2
            derivatives = structure.derivatives(parameters)
            scores.append(np.tensordot(derivatives, gradient))
            working.append(np.einsum("pnc,nc->pn", derivatives[:, cells.column], image))
            values, vectors = np.linalg.eigh(-structure.curvature(parameters, gradient))
            bends.append(vectors * values.clip(0) @ vectors.T)
        vectors = np.vstack(working)
        return np.concatenate(scores), vectors @ self._projection @ vectors.T / 2 + block_diag(*bends)
