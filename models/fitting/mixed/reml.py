"""Average-information REML (Gilmour, Thompson and Cullis 1995), for any way of computing the likelihood.

Each step maximises the quadratic model of the likelihood within the variances' floors, and is halved until the
likelihood does not fall.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

import numpy as np
from scipy.optimize import nnls

MAX_ITERATIONS = 200
MAX_HALVINGS = 60  # after which a step is lost in rounding
RIDGE = 1e-9  # keeps the information invertible where the data cannot tell two variances apart
AT_FLOOR = 1.001  # times its floor, within which a variance has only been rounded off it


class Point(Protocol):
    """The restricted likelihood at some variances."""

    variances: np.ndarray

    @property
    def log_likelihood(self) -> float: ...

    @property
    def rounding(self) -> float:
        """How far rounding errors can move the log likelihood."""

    def derivatives(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the score and the average information. It is called once at most."""


P = TypeVar("P", bound=Point)
At = TypeVar("At")


@dataclass(frozen=True)
class Maximum(Generic[At]):
    point: At
    covariance: np.ndarray  # of the variances
    at_floor: np.ndarray
    converged: bool


def maximise(
    evaluate: Callable[[np.ndarray], P], start: np.ndarray, floors: np.ndarray, tolerance: float
) -> Maximum[P]:
    """Return the maximum, reached once a step is under `tolerance` standard errors. That last step is taken too."""
    point = evaluate(np.maximum(start, floors))
    units = np.where(np.isfinite(floors), point.variances, np.abs(point.variances).max())
    least_information = RIDGE / np.where(units, units, 1) ** 2  # in each one's unit: weights give the residual another
    for _ in range(MAX_ITERATIONS):
        score, information = point.derivatives()
        information = information + np.diag(RIDGE * np.diag(information) + least_information)
        step = _bounded_step(score, information, floors - point.variances)
        point, converged = _halve_until_no_worse(evaluate, point, step, floors, information / tolerance**2)
        if converged:
            break
    at_floor = point.variances <= np.maximum(floors, floors * AT_FLOOR)
    return Maximum(point, np.linalg.inv(information), at_floor, converged)


def _halve_until_no_worse(
    evaluate: Callable[[np.ndarray], P], origin: P, step: np.ndarray, floors: np.ndarray, metric: np.ndarray
) -> tuple[P, bool]:
    """Return the point that the step leads to, and whether the step taken was shorter than 1 in this metric."""
    lowest = origin.log_likelihood - origin.rounding
    for _ in range(MAX_HALVINGS):
        is_short = bool(step @ metric @ step < 1)
        with suppress(np.linalg.LinAlgError):  # a step too far for the precision of a singular kinship
            point = evaluate(np.maximum(origin.variances + step, floors))
            if is_short or point.log_likelihood >= lowest:
                return point, is_short
        step = step / 2
    return evaluate(origin.variances), False


def _bounded_step(score: np.ndarray, information: np.ndarray, lowest: np.ndarray) -> np.ndarray:
    """The step d >= lowest that maximises score'd - d'Id/2. Parameters with no floor are eliminated first."""
    free = np.isinf(lowest)
    if not free.any():
        return _step_above(score, information, lowest)
    held = ~free
    coupling = information[np.ix_(free, held)]
    solved = np.linalg.solve(information[np.ix_(free, free)], np.column_stack([score[free], coupling]))
    step = np.zeros(len(score))
    if held.any():
        remaining = information[np.ix_(held, held)] - coupling.T @ solved[:, 1:]
        remaining = (remaining + remaining.T) / 2 + np.diag(RIDGE * information.diagonal()[held])  # against rounding
        step[held] = _step_above(score[held] - coupling.T @ solved[:, 0], remaining, lowest[held])
    step[free] = solved[:, 0] - solved[:, 1:] @ step[held]
    return step


def _step_above(score: np.ndarray, information: np.ndarray, lowest: np.ndarray) -> np.ndarray:
    """The same where all have floors, as non-negative least squares."""
    units = np.sqrt(np.diag(information))
    root = np.linalg.cholesky(information / np.outer(units, units))
    target = np.linalg.solve(root, (score - information @ lowest) / units)
    return lowest + nnls(root.T, target)[0] / units
