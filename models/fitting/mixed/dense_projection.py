"""P of a small model across columns, from a Cholesky factor of the covariance of all its cells."""

from functools import cached_property

import numpy as np

from models.fitting.mixed.grid import Grid
from models.numerics import cholesky


class DenseCells:
    """What does not depend on the covariances."""

    is_exact = True

    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        _, plant = grid.places
        related = {term: kinship[np.ix_(plant, plant)] for term, kinship in grid.kinships.items()}
        scales = {term: scale[grid.places] for term, scale in grid.scales.items()}
        related |= {term: np.outer(scale, scale) * (plant[:, None] == plant) for term, scale in scales.items()}
        self.kinships = [related[term] for term in sorted(related)]
        self.indicators = np.eye(grid.cells.columns)[grid.cells.column]
        self.fixed = np.hstack([self.indicators, grid.slopes[:, *grid.places].T])


class DenseProjection:
    def __init__(self, cells: DenseCells, covariances: list[np.ndarray]) -> None:
        self._cells = cells
        column = cells.grid.cells.column
        terms = zip(covariances, cells.kinships, strict=True)
        self._factor = cholesky.factorise(np.sum([matrix[:, column][column] * each for matrix, each in terms], axis=0))
        solved = cholesky.solve(self._factor, cells.fixed)
        normal = np.linalg.cholesky(cells.fixed.T @ solved)
        self._fixed_root = np.linalg.solve(normal, solved.T)
        self.log_determinant = 2 * float(np.log(self._factor.diagonal()).sum() + np.log(normal.diagonal()).sum())

    def project(self, vectors: np.ndarray) -> np.ndarray:
        """Return the vectors times P."""
        grid = self._cells.grid
        by_cell = vectors[:, *grid.places]
        solved = cholesky.solve(self._factor, by_cell.T).T
        return grid.spread(solved - by_cell @ self._fixed_root.T @ self._fixed_root)

    @cached_property
    def traces(self) -> list[np.ndarray]:
        """The derivatives of the log determinant, by each term's covariance."""
        inverse = np.tril(cholesky.invert(self._factor.copy()))
        projection = inverse + np.tril(inverse, -1).T - self._fixed_root.T @ self._fixed_root
        indicators = self._cells.indicators
        return [indicators.T @ (projection * kinship) @ indicators for kinship in self._cells.kinships]
