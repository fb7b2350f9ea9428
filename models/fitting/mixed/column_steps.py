"""What REML climbs in a model across columns: the likelihood as a function of its covariances' parameters.

Where traces come from probes, a step's change in the log determinant is their integral along it, by the trapezoid rule,
so the likelihood and its score always agree. Near a singular V the probes can mislead, so no step is taken that the
balanced model's likelihood finds far worse than an earlier one. The information is the balanced model's, with the
structures' own curvature where that is concave, corrected by what the last steps showed of the true one (BFGS).
"""

from collections import deque
from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy.linalg import block_diag

from models.fitting.mixed.cells import ColumnCovariance
from models.fitting.mixed.column_solution import ColumnSolution
from models.fitting.mixed.reml import RIDGE
from models.numerics.tiny import TINY

KEPT_STEPS = 6
MOST_FALL = 0.03  # of the balanced model's log likelihood, for each cell
FIRST_ERROR = 3.0  # of the equations, in standard errors
STEP_ERROR = 0.3  # of the last step's length


Solve = Callable[[list[np.ndarray], float, ColumnSolution | None], ColumnSolution]  # covariances, error and start


class Ascent:
    solve: Solve
    tolerance: float
    information: np.ndarray  # at the origin
    best_balanced: float  # log likelihood
    is_held_back = False  # whether the last step was shortened because the probes misled

    def __init__(self, structures: list[ColumnCovariance], sizes: list[int]) -> None:
        self.structures = structures
        self.sizes = sizes  # of each structure's parameters
        self.origin: Step | None = None  # the last step that was taken
        self.start: ColumnSolution | None = None
        self._secants: deque[tuple[np.ndarray, np.ndarray]] = deque(maxlen=KEPT_STEPS)

    def restart(self, solve: Solve, tolerance: float) -> None:
        """Climb another version of the likelihood, with what is known of the last."""
        self.solve = solve
        self.tolerance = tolerance
        self.origin = None
        self.best_balanced = -np.inf

    def step_to(self, parameters: np.ndarray) -> "Step":
        """Return the point at these parameters. Nothing is solved until it is asked for."""
        return Step(self, parameters)

    def take(self, step: "Step") -> np.ndarray:
        """Go on from this step, and return the information there."""
        information = self._information(step, precise=False)
        if self.origin:
            self._secants.append((step.variances - self.origin.variances, self.origin.score - step.score))
        for moved, fall in self._secants:
            expected = information @ moved
            if moved @ expected / 10 < moved @ fall < moved @ expected * 10:
                information += np.outer(fall, fall) / (moved @ fall) - np.outer(expected, expected) / (moved @ expected)
        scales = _scales(information)
        information = _definite(information / scales) * scales  # whatever the updates' rounding
        self.best_balanced = max(self.best_balanced, step.solution.balanced_log_likelihood)
        self.is_held_back = False
        self.origin = step
        self.start = step.solution
        self.information = information
        return information

    def covariance(self, step: "Step", at_floor: np.ndarray) -> np.ndarray:
        """Return the parameters' covariance at the maximum.

        Above a floor the likelihood falls at the rate of the score, which bounds the error there. The average
        information alone would not: it is nil for the difference of two columns that agree exactly.
        """
        information = self._information(step, precise=True) + np.diag((at_floor * step.score) ** 2)
        return np.linalg.inv(information + np.diag(RIDGE * (information + self.information).diagonal() + TINY))

    def _information(self, step: "Step", precise: bool) -> np.ndarray:
        information = step.solution.information(step.jacobians, precise).astype(float)
        parts = zip(self.structures, step.parts, step.gradients, strict=True)
        bends = block_diag(*(-structure.curvature(part, gradient) for structure, part, gradient in parts))
        scales = _scales(np.abs(information) + np.abs(bends))
        return (_definite(information / scales) + _definite(bends / scales)) * scales


class Step:
    def __init__(self, ascent: Ascent, parameters: np.ndarray) -> None:
        self.ascent = ascent
        self.variances = parameters
        self.parts = np.split(parameters, np.cumsum(ascent.sizes)[:-1])
        self.covariances = [each.matrix(part) for each, part in zip(ascent.structures, self.parts, strict=True)]

    @property
    def rounding(self) -> float:
        return 1e-6 if self.solution.is_exact else self.ascent.tolerance**2 / 2 + 1e-6 * self.solution.squares

    @cached_property
    def solution(self) -> ColumnSolution:
        ascent = self.ascent
        if not ascent.origin:
            return ascent.solve(
                self.covariances, STEP_ERROR * ascent.tolerance if ascent.start else FIRST_ERROR, ascent.start
            )
        moved = self.variances - ascent.origin.variances
        length = np.sqrt(max(moved @ ascent.information @ moved, ascent.tolerance**2))
        return ascent.solve(self.covariances, STEP_ERROR * length, ascent.start)

    @cached_property
    def log_likelihood(self) -> float:
        origin = self.ascent.origin
        solution = self.solution
        if solution.is_exact:
            return solution.log_likelihood
        if origin is None or origin is self:
            return 0
        lowest = self.ascent.best_balanced - MOST_FALL * len(solution.grid.cells.value)
        with np.errstate(over="ignore", invalid="ignore"):  # a step much too long
            is_sound = solution.converged and solution.balanced_log_likelihood > lowest
        if not is_sound:
            self.ascent.is_held_back = True
            return -np.inf
        terms = zip(self.forms, origin.forms, self.covariances, origin.covariances, strict=True)
        determinant_rise = sum(np.sum((new[1] + old[1]) * (to - start)) / 2 for new, old, to, start in terms)
        return origin.log_likelihood - (determinant_rise + solution.squares - origin.solution.squares) / 2

    @cached_property
    def forms(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """Each term's observed and expected quadratic form."""
        return self.solution.quadratic_forms()

    @cached_property
    def gradients(self) -> list[np.ndarray]:
        """By each covariance."""
        return [(observed - expected) / 2 for observed, expected in self.forms]

    @cached_property
    def jacobians(self) -> list[np.ndarray]:
        return [each.derivatives(part) for each, part in zip(self.ascent.structures, self.parts, strict=True)]

    @cached_property
    def score(self) -> np.ndarray:
        pairs = zip(self.jacobians, self.gradients, strict=True)
        return np.concatenate([np.tensordot(jacobian, gradient) for jacobian, gradient in pairs])

    def derivatives(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the score and the information."""
        return self.score, self.ascent.take(self)


def _scales(matrix: np.ndarray) -> np.ndarray:
    """The divisors that give a matrix a unit diagonal."""
    units = np.sqrt(np.abs(matrix.diagonal()) + TINY)
    return np.outer(units, units)


def _definite(matrix: np.ndarray) -> np.ndarray:
    """Without its negative eigenvalues."""
    values, vectors = np.linalg.eigh(matrix)
    return vectors * values.clip(0) @ vectors.T
