"""What the solvers of genomic mixed models share: their start for REML, and its floors and tolerance.

With V = sum(s_k K_k) + s_e diag(1/w) and P = V^-1 - V^-1 X (X'V^-1 X)^-1 X'V^-1:

    log likelihood = -(log|V| + log|X'V^-1 X| + y'Py) / 2
    score_k        = (y'P K_k Py - tr(P K_k)) / 2
    information_kl = y'P K_k P K_l Py / 2
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, TypeVar

import numpy as np

from models.fitting.mixed.reml import Maximum, Point, maximise
from models.numerics.least_squares import LeastSquares

LARGE = 1000  # plants; above it, a little precision is traded for time
GENETIC_FLOOR = 1e-7  # of the variance. A tiny genetic variance, unlike none, still orders the plants
RESIDUAL_FLOOR = 3e-4  # of the variance, which is above the rounding of float32 products
TOLERANCE = 1e-3  # of REML, where further steps cost little
LARGE_TOLERANCE = 0.02  # about what float32 can resolve
ROUGH_TOLERANCE = 0.6  # enough for a fold, whose predictions hardly depend on it

P = TypeVar("P", bound=Point)


@dataclass(frozen=True)
class GenomicSolver(ABC, Generic[P]):
    y: np.ndarray
    fixed: np.ndarray  # X, of full column rank
    weights: np.ndarray

    @abstractmethod
    def solve(self, variances: np.ndarray) -> P:
        """Return the model solved at these variances."""

    @abstractmethod
    def _mean_diagonals(self) -> list[float]:
        """Of each K_k."""

    @abstractmethod
    def _start(self, shares: np.ndarray) -> tuple[float, float]:
        """Roughly, the variance of the one kinship sum(shares_k K_k), and the residual's."""

    @cached_property
    def sizes(self) -> np.ndarray:
        """A variance times this is the variance among plants. The residual's, last, is that of a typical weight."""
        return np.append(np.maximum(self._mean_diagonals(), 1e-9), 1 / np.median(self.weights))

    @cached_property
    def least_squares(self) -> LeastSquares:
        return LeastSquares.of(self.fixed, self.y, self.weights)

    def fit(self, precise: bool = True, on_step: Callable[[], None] = lambda: None) -> Maximum[P]:
        """Return the REML maximum. Without `precise`, a large model stops some 5% of a standard error short."""
        terms = len(self.sizes) - 1
        shares = np.ones(1) if terms == 1 else 1 / (terms * self.sizes[:-1])
        genetic, residual = self._start(shares)
        start = np.append(genetic * shares, residual)
        unexplained = self.least_squares.mean_square
        floors = (
            np.append(np.full(terms, GENETIC_FLOOR), RESIDUAL_FLOOR) * max(unexplained, start @ self.sizes) / self.sizes
        )
        tolerance = TOLERANCE if len(self.y) <= LARGE else LARGE_TOLERANCE if precise else ROUGH_TOLERANCE

        def solve(variances: np.ndarray) -> P:
            on_step()
            return self.solve(variances)

        return maximise(solve, start, floors, tolerance)
