"""Tests that stay sound when residuals are far from normal, as those of a binary or a skewed trait are.

A marker's score is a weighted sum of residuals. If a few plants carry most of the weight, as they do for a rare class,
the sum is as skewed as they are, and a normal tail can be a million times too thin. So its tail is found anew, for
draws from the residuals themselves, by the saddlepoint approximation (Barndorff-Nielsen 1986; for scans, Dey et al.
2017 and Bi et al. 2020). With K the sum's cumulant generating function, and K'(t) equal to the score s:

    w = sqrt(2 (ts - K(t))),   v = t sqrt(K''(t)),   the normal deviate = w + log(v / w) / w

A statistic shrinks as the deviate does. None grows.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp, softmax

from models.association.background import NullModel
from models.association.codings import coded
from models.association.wald import PROMISING, Tests, in_blocks
from models.numerics.jit import kernel

NORMAL_UP_TO = 6.0  # Jarque and Bera's statistic, which normal residuals pass once in twenty
STEP = 0.05  # of the table of the generating function
REACH = 20.0  # of that table, either side of zero
BLUR = 0.1  # of a standard deviation. It smooths the steps of a discrete trait, and bounds the saddlepoint
STRATA = 6  # of plants by their expected value, each with its own spread
FEWEST_IN_A_STRATUM = 30
PRIOR_PLANTS = 3  # of the usual spread, added to each stratum
LEAST_PREDICTED = 0.05  # of the variance. With less, expected values say nothing of the spread


def robust_statistics(null: NullModel, tests: Tests) -> np.ndarray:
    """Return the tests' t statistics, shrunk where the residuals' true distribution makes them less surprising."""
    statistics = tests.statistics
    rows = np.flatnonzero(statistics > PROMISING)
    residuals = Residuals.of(null)
    if not len(rows) or residuals.look_normal:
        return statistics
    background = null.background
    table = residuals.generating_function()
    for part in in_blocks(rows, 2 * len(background.y)):
        background.on_step(0)
        loadings = null.times(coded(background.plants, tests.numbers[part])).T / np.sqrt(background.weights)
        loadings *= np.sign(tests.scores[part, None]) / np.linalg.norm(loadings, axis=1, keepdims=True)
        scores = np.sqrt((tests.freedom + 1) * tests.shares[part])
        deviates = _deviates(np.ascontiguousarray(loadings * residuals.spreads), scores, table)
        statistics[part] *= np.clip(deviates / scores, 0, 1)
    return statistics


@dataclass(frozen=True)
class Residuals:
    values: np.ndarray  # of mean 0 and variance 1, each over its spread
    spreads: np.ndarray  # with a mean square of 1. A family that is all healthy varies less than one that segregates
    look_normal: bool

    @classmethod
    def of(cls, null: NullModel) -> "Residuals":
        """Return what the fixed effects and the small genes leave of each plant's value."""
        background = null.background
        residuals = _standardised(null.projected / np.sqrt(background.weights))
        departure = len(residuals) * (np.mean(residuals**3) ** 2 / 6 + (np.mean(residuals**4) - 3) ** 2 / 24)
        spreads = _spreads(null, residuals)
        return cls(_standardised(residuals / spreads), spreads, bool(departure <= NORMAL_UP_TO))

    def generating_function(self) -> np.ndarray:
        """Return [point, (K, K', K'')] of one residual, at every `STEP` from -`REACH` to `REACH`."""
        values, masses = np.unique(np.round(self.values, 2), return_counts=True)
        values = values * np.sqrt(1 - BLUR**2)
        points = np.linspace(-REACH, REACH, round(2 * REACH / STEP) + 1)
        exponents = points[:, None] * values + np.log(masses / masses.sum())
        tilted = softmax(exponents, axis=1)
        means = tilted @ values
        return np.column_stack(
            [
                logsumexp(exponents, axis=1) + (BLUR * points) ** 2 / 2,
                means + BLUR**2 * points,
                tilted @ values**2 - means**2 + BLUR**2,
            ]
        )


def _spreads(null: NullModel, residuals: np.ndarray) -> np.ndarray:
    """The residuals' spread in each plant's stratum, which follows from what the other plants predict for it."""
    background = null.background
    errors = null.projected / background.weights
    expected = background.y - errors * null.squares / (null.projected @ errors) * len(errors) / (background.freedom + 1)
    strata = min(STRATA, len(errors) // FEWEST_IN_A_STRATUM)
    if strata < 2 or expected.var() < LEAST_PREDICTED * background.y.var():
        return np.ones(len(errors))
    labels = np.argsort(np.argsort(expected)) * strata // len(errors)
    variances = (np.bincount(labels, residuals**2) + PRIOR_PLANTS) / (np.bincount(labels) + PRIOR_PLANTS)
    return np.sqrt(variances[labels] / variances[labels].mean())


def _standardised(values: np.ndarray) -> np.ndarray:
    return (values - values.mean()) / values.std()


@kernel
def _deviates(loadings: np.ndarray, scores: np.ndarray, table: np.ndarray) -> np.ndarray:
    """The normal deviate with the upper tail that each row's sum has at its score. Newton's steps find t."""
    deviates = np.empty(len(scores))
    for row in range(len(scores)):
        score = scores[row]
        low = 0.0
        high = 1e6
        t = score
        for _ in range(60):
            value = 0.0
            slope = 0.0
            curvature = 0.0
            for loading in loadings[row]:
                point = min(max(round((loading * t + REACH) / STEP), 0), len(table) - 1)
                offset = loading * t + REACH - point * STEP
                value += table[point, 0] + offset * (table[point, 1] + offset * table[point, 2] / 2)
                slope += loading * (table[point, 1] + offset * table[point, 2])
                curvature += loading**2 * table[point, 2]
            if abs(slope - score) < 1e-2:
                break
            if slope < score:
                low = t
            else:
                high = t
            t += (score - slope) / curvature
            if not low < t < high:
                t = (low + high) / 2
        w = np.sqrt(max(2 * (t * score - value), 1e-12))
        deviates[row] = w + np.log(t * np.sqrt(curvature) / w) / w
    return deviates
