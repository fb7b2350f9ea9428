"""From breeding values to the trait's own scale, for plants and for normally distributed progeny.

A threshold model's breeding values are liabilities, which a curve takes to scores. Other models' need only a line.

The share of progeny that is resistant is the model's calibrated probability, averaged over their predictions. The
calibration has already allowed for the errors of prediction, so the uncertainty of the effects is not added again.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import ndtri

from models.numerics.tiny import TINY
from models.prediction.predictor import Predictor
from models.prediction.tuned_fits import SearchedFit, SelectedFit
from models.training.posterior_fit import PosteriorFit
from models.training.thresholds import Thresholds

QUANTILES = (np.arange(64) + 0.5) / 64


@dataclass(frozen=True)
class LiabilityCurve:
    """The score expected of a plant with a given breeding value. Progeny's liabilities are taken as normal."""

    thresholds: Thresholds
    intercept: float
    variance: np.ndarray | float  # of a liability about its breeding value, from the model's error and any dominance

    @classmethod
    def of(cls, predictor: Predictor, breeding_values: np.ndarray, values: np.ndarray) -> "LiabilityCurve | None":
        """Return the curve that best takes breeding values to values, or None if they are not liabilities.

        Dominance scatters values about the curve, so a few candidates would mislead. The training plants serve then.
        """
        fit = predictor.fit
        while isinstance(fit, SearchedFit | SelectedFit):
            fit = fit.fit
        if not isinstance(fit, PosteriorFit) or not fit.thresholds:
            return None
        scored = np.isfinite(values)
        if fit.linear.dominance is None and scored.any():
            breeding_values = breeding_values[scored]
            values = values[scored]
        else:
            breeding_values = predictor.breeding_values(predictor.typical_plants)
            values = predictor.typical_values
        thresholds = fit.thresholds
        intercept = fit.linear.intercept

        def error(log_variance: float) -> float:
            scores = thresholds.forecast(intercept + breeding_values, np.exp(log_variance)).values
            return float(np.mean((scores - values) ** 2))

        best = minimize_scalar(error, bounds=(-10, 10), method="bounded")
        return cls(thresholds, intercept, float(np.exp(best.x)))

    def values(self, breeding_values: np.ndarray) -> np.ndarray:
        """Return the scores expected of plants with these breeding values."""
        return self.means(breeding_values, 0)

    def means(self, means: np.ndarray, variances: np.ndarray | float) -> np.ndarray:
        """Return the mean score of progeny whose breeding values have these means and variances."""
        return self.thresholds.forecast(self.intercept + means, self.variance + variances).values

    def sds(self, means: np.ndarray, predicted: np.ndarray, unseen: np.ndarray | float) -> np.ndarray:
        """Return the SD of progeny's expected scores, from the variance that is predicted and the rest."""
        curve, spreads = self._revealed(predicted, unseen)
        centres = _normal_average(curve.values, means, spreads)
        return np.sqrt(
            _normal_average(lambda breeding_values: (curve.values(breeding_values) - centres) ** 2, means, spreads)
        )

    def differentials(
        self, means: np.ndarray, predicted: np.ndarray, unseen: np.ndarray | float, sign: int, share: float
    ) -> np.ndarray:
        """Return the selection differentials: how much better the best `share` of such progeny score than all."""
        curve, spreads = self._revealed(predicted, unseen)
        best = _normal_average(curve.values, means, -sign * spreads, share)
        return np.maximum(sign * (best - _normal_average(curve.values, means, spreads)), 0)

    def _revealed(self, predicted: np.ndarray, unseen: np.ndarray | float) -> tuple["LiabilityCurve", np.ndarray]:
        """The curve and the progeny's SDs once `unseen` is known. It is a part of the curve's own variance."""
        revealed = np.minimum(unseen, self.variance)
        return replace(self, variance=self.variance - revealed), np.sqrt(predicted + revealed)


def _normal_average(
    function: Callable[[np.ndarray], np.ndarray], means: np.ndarray, spreads: np.ndarray, share: float = 1
) -> np.ndarray:
    """The mean of function(mean + z * spread), over the lowest `share` of a standard normal z."""
    terms = (function(means + z * spreads) for z in ndtri(share * QUANTILES))
    return sum(terms, np.zeros(len(means))) / len(QUANTILES)


@dataclass(frozen=True)
class TraitScale:
    """From breeding value to value: a line, or a curve where breeding values are liabilities."""

    predictor: Predictor
    line: np.ndarray  # its slope and intercept
    curve: LiabilityCurve | None
    scatter: float  # the variance of values about it, from dominance or a nonlinear method
    additive_share: float  # of the variance of values

    @classmethod
    def of(cls, predictor: Predictor, curve: LiabilityCurve | None) -> "TraitScale":
        """Return the regression of the training plants' values on their breeding values."""
        breeding_values = predictor.breeding_values(predictor.typical_plants)
        values = predictor.typical_values
        slope = np.cov(breeding_values, values)[0, 1] / max(breeding_values.var(ddof=1), TINY)
        line = np.array([slope, values.mean() - slope * breeding_values.mean()])
        fitted = curve.values(breeding_values) if curve else np.polyval(line, breeding_values)
        scatter = float(np.var(values - fitted))
        return cls(predictor, line, curve, scatter, 1 - scatter / max(float(values.var()), TINY))

    def values(self, breeding_values: np.ndarray) -> np.ndarray:
        """Return the values expected of plants with these breeding values."""
        return self.mean_values(breeding_values, 0)

    def mean_values(self, means: np.ndarray, variances: np.ndarray | float) -> np.ndarray:
        """Return the mean value of progeny whose breeding values have these means and variances."""
        return self.curve.means(means, variances) if self.curve else np.polyval(self.line, means)

    def sds(self, means: np.ndarray, predicted: np.ndarray, unseen: np.ndarray) -> np.ndarray:
        """Return the SD of the progeny's values, from the variance that is predicted and the rest."""
        return self.curve.sds(means, predicted, unseen) if self.curve else np.sqrt(predicted + unseen)

    def shares_resistant(self, means: np.ndarray, variances: np.ndarray) -> np.ndarray | None:
        """Return the share of the progeny that is resistant, or None if the model has no calibration."""
        calibration = self.predictor.calibration
        if not calibration:
            return None

        def probabilities(breeding_values: np.ndarray) -> np.ndarray:
            return calibration.probabilities(self.predictor.sign * self.values(breeding_values))

        spreads = np.sqrt(variances + self.scatter / max(self.line[0] ** 2, TINY))
        return _normal_average(probabilities, means, spreads)
