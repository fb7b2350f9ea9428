"""The chance of resistance for any aim, from the held-out predictions of a model with environments.

`resistant_at` is a score, and means the same everywhere. So a plant is resistant for an aim if its weighted mean score
in those environments is at the threshold or better, and a site with more disease gives lower chances.

Each aim gets its own calibration, from the held-out plants that were scored in it. Where such a plant lacks some of the
aim's environments, its errors there are drawn, given its other errors. Their mean would make the chances too sure.
"""

import numpy as np

from models.base.record import Record
from models.numerics.tiny import TINY
from models.validation.calibration import Calibration

USUAL_PLANTS = 10  # the usual error, and the usual correlation of errors, count as so many plants of any one estimate
LEAST_EIGENVALUE = 0.01  # of the errors' correlations, which come from different plants and so may not fit together
FEWEST_PLANTS = 30  # scored in an aim. With fewer, drawn scores of all the others join them


class HeldOutCells(Record, tag="held_out_cells"):
    """A row for a plant that a split held out whole, and a column for each environment, on the trait's scale."""

    predicted: np.ndarray
    observed: np.ndarray  # NaN where it was not scored
    cut: float  # the worst value that is resistant
    repeats: float = 1  # how many rows a plant has

    def calibration(self, shares: np.ndarray, sign: int) -> Calibration:
        """Return the curve from an aim's predicted merit to the chance of resistance."""
        chosen = np.flatnonzero(shares)
        errors = self.observed - self.predicted
        covariance = _covariance(errors)[np.ix_(chosen, chosen)]
        rows = np.isfinite(errors[:, chosen]).any(axis=1)
        if rows.sum() < FEWEST_PLANTS * self.repeats:
            rows[:] = True
        predicted = self.predicted[rows] @ shares
        observed = self.observed[np.ix_(rows, chosen)]
        drawn = self.predicted[np.ix_(rows, chosen)] + _completed(errors[np.ix_(rows, chosen)], covariance)
        means = np.where(np.isnan(observed), drawn, observed) @ shares[chosen]
        return Calibration.learn(sign * predicted, self._is_resistant(means, sign), self.repeats)

    def _is_resistant(self, means: np.ndarray, sign: int) -> np.ndarray:
        """A mean that lies on the cut, midway between two scores, counts as the worse. A score on it is resistant."""
        slack = 1e-9 * abs(self.cut)
        is_a_score = np.isclose(self.observed, self.cut, rtol=1e-9, atol=0).any()
        return sign * (means - self.cut) >= (-slack if is_a_score else slack)


def _covariance(errors: np.ndarray) -> np.ndarray:
    """Each pair's comes from the plants that have both, and is shrunk toward the usual one."""
    known = np.isfinite(errors).astype(float)
    filled = np.nan_to_num(errors)
    pairs = known.T @ known
    squares = np.vecdot(filled.T, filled.T)
    usual_variance = max(squares.sum() / known.sum(), TINY)
    sds = np.sqrt((squares + USUAL_PLANTS * usual_variance) / (pairs.diagonal() + USUAL_PLANTS))
    products = (filled / sds).T @ (filled / sds)
    apart = ~np.eye(len(sds), dtype=bool)
    usual_correlation = products[apart].sum() / max(pairs[apart].sum(), 1)
    correlations = np.where(apart, (products + USUAL_PLANTS * usual_correlation) / (pairs + USUAL_PLANTS), 1)
    eigenvalues, vectors = np.linalg.eigh(correlations)
    return (vectors * np.maximum(eigenvalues, LEAST_EIGENVALUE)) @ vectors.T * np.outer(sds, sds)


def _completed(errors: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """The errors, with each NaN drawn from its normal distribution given the rest of its row."""
    noise = np.random.default_rng(0).standard_normal(errors.shape)
    completed = noise @ np.linalg.cholesky(covariance).T
    patterns, pattern_of_row = np.unique(np.isfinite(errors), axis=0, return_inverse=True)
    for number, known in enumerate(patterns):
        rows = np.flatnonzero(pattern_of_row == number)
        misses = (errors[rows] - completed[rows])[:, known]
        completed[rows] += misses @ np.linalg.solve(covariance[np.ix_(known, known)], covariance[known])
    return completed
