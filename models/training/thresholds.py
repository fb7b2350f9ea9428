"""The threshold model: a score is the class in which a normal liability falls."""

import numpy as np
from scipy.special import ndtr, ndtri

from models.base.record import Record
from models.fitting.scores import Scores
from models.training.contract import Forecast

CORRELATION_RANGE = 0.05, 0.95  # at 0 the ranking would be lost, and at 1 every score would be certain
LEAST_SPREAD = 1e-6  # of the scale's range, so that equal values still have a link


class Thresholds(Record, tag="thresholds"):
    """From a liability to a score."""

    cuts: np.ndarray
    classes: np.ndarray  # the scores that occurred in training
    scale: np.ndarray  # all scores
    noise: float  # the variance of a score's liability around its plant's

    def probabilities(self, liabilities: np.ndarray, variances: np.ndarray | float) -> np.ndarray:
        """Return the probability of each score that occurred, as [class, plant]."""
        below = ndtr((self.cuts[:, None] - liabilities) / np.sqrt(self.noise + variances))
        return np.maximum(np.diff(below, axis=0, prepend=0, append=1), 1e-15)  # a score that occurred is possible

    def forecast(self, liabilities: np.ndarray, variances: np.ndarray | float) -> Forecast:
        """Return expected scores, and a probability for every score of the scale."""
        probabilities = self.probabilities(liabilities, variances)
        by_score = dict.fromkeys(self.scale.tolist(), np.zeros(len(liabilities)))
        by_score |= zip(self.classes.tolist(), probabilities, strict=True)
        return Forecast(self.classes @ probabilities, score_probabilities=by_score)


class ScoreLink(Record, tag="score_link"):
    """From a predicted value to a liability of variance 1, and from that to scores."""

    centre: float
    slope: float
    thresholds: Thresholds

    @classmethod
    def of(cls, scores: Scores, values: np.ndarray, y: np.ndarray, weights: np.ndarray, centre: float) -> "ScoreLink":
        """Return the link by the scores' frequencies and the polyserial correlation (Olsson et al. 1982)."""
        classes, numbers = np.unique(scores.values, return_inverse=True)
        cuts = ndtri(np.bincount(numbers, scores.weights).cumsum()[:-1] / scores.weights.sum())
        variance, covariance = np.cov(values, y, aweights=weights, ddof=0)[0]
        spread = max(float(np.sqrt(variance)), LEAST_SPREAD * float(np.ptp(classes)))
        score_slope = np.diff(classes) @ np.exp(-(cuts**2) / 2) / np.sqrt(2 * np.pi)  # on the liability
        correlation = float(np.clip(covariance / spread / score_slope, *CORRELATION_RANGE))
        return cls(centre, correlation / spread, Thresholds(cuts, classes, scores.scale, 1 - correlation**2))

    def forecast(self, values: np.ndarray) -> Forecast:
        """Return expected scores and each score's probability, from predicted values."""
        return self.thresholds.forecast(self.slope * (values - self.centre), 0)
