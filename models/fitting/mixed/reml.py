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
AT_FLOOR = 1.001  # times its floor, within which a variance has only been rounded off it


class Point(Protocol):
    """The restricted likelihood at some variances."""

    variances: np.ndarray
    log_likelihood: float
    rounding: float  # how far rounding errors can move the log likelihood

    def derivatives(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the score and the average information. It is called once at most."""


P = TypeVar("P", bound=Point)


@dataclass(frozen=True)
class Maximum(Generic[P]):
    point: P
    covariance: np.ndarray  # of the variances
    at_floor: np.ndarray
    converged: bool


def maximise(
    evaluate: Callable[[np.ndarray], P], start: np.ndarray, floors: np.ndarray, tolerance: float
) -> Maximum[P]:
    """Return the maximum, reached once a step is under `tolerance` standard errors. That last step is taken too."""
    point = evaluate(np.maximum(start, floors))
    least_information = 1e-9 / point.variances**2  # in each variance's own unit: weights give the residual another
    for _ in range(MAX_ITERATIONS):
        score, information = point.derivatives()
        information = information + np.diag(1e-9 * np.diag(information) + least_information)
        step = _bounded_step(score, information, floors - point.variances)
        origin = point.variances
        lowest = point.log_likelihood - point.rounding
        while True:
            converged = bool(step @ information @ step < tolerance**2)
            with suppress(np.linalg.LinAlgError):  # a step too far for the precision of a singular kinship
                point = evaluate(np.maximum(origin + step, floors))
                if converged or point.log_likelihood >= lowest:
                    break
            step /= 2
        if converged:
            break
    return Maximum(point, np.linalg.inv(information), point.variances <= floors * AT_FLOOR, converged)


def _bounded_step(score: np.ndarray, information: np.ndarray, lowest: np.ndarray) -> np.ndarray:
    """The step d >= lowest that maximises score'd - d'Id/2, as non-negative least squares."""
    units = np.sqrt(np.diag(information))
    root = np.linalg.cholesky(information / np.outer(units, units))
    target = np.linalg.solve(root, (score - information @ lowest) / units)
    return lowest + nnls(root.T, target)[0] / units
