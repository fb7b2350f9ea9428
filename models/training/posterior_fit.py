"""A posterior, kept as mean effects and a few hundred draws, from which each candidate gets an interval."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import ndtri

from models.base.record import Record
from models.genotypes.plants import MARKERS_AT_ONCE, Plants
from models.numerics.threads import blocks
from models.training.contract import Fit, Forecast
from models.training.linear import Linear
from models.training.thresholds import Thresholds

Z90 = float(ndtri(0.95))


class Deviations(Record, tag="posterior_deviations"):
    """Draws of one term's effects less their mean, in 127ths of each marker's largest."""

    draws: np.ndarray  # [draw, marker], int8
    steps: np.ndarray
    if_missing: np.ndarray  # the variance that a missing call adds

    @classmethod
    def of(cls, deviations: np.ndarray, if_missing: np.ndarray) -> "Deviations":
        """Return the draws, rounded to a byte each."""
        steps = np.maximum(np.abs(deviations).max(axis=0) / 127, 1e-30)
        return cls(np.rint(deviations / steps).astype(np.int8), steps, if_missing)

    def values(self, plants: Plants) -> np.ndarray:
        """Return how far each plant's value lies from its mean in each draw, as [plant, draw]."""
        parts = blocks(plants.markers, MARKERS_AT_ONCE)
        return np.sum([plants.centred(part) * self.steps[part] @ self.draws[:, part].T for part in parts], axis=0)


class Traces(Record, tag="traces"):
    """Evenly thinned draws after the burn-in, to look at."""

    names: list[str]
    iterations: np.ndarray
    draws: np.ndarray  # [chain, draw, name], float32


class PosteriorFit(Fit, tag="posterior_fit"):
    linear: Linear
    deviations: list[Deviations]  # additive, then any dominance
    intercept_deviations: np.ndarray
    thresholds: Thresholds | None
    columns: dict[str, np.ndarray]
    estimates: dict[str, Any]
    traces: Traces | None = None

    def predict(self, plants: Plants) -> np.ndarray:
        return self.forecast(plants).values if self.thresholds else self.linear.of(plants)

    def forecast(self, plants: Plants) -> Forecast:
        means = self.linear.of(plants)
        variances = self._variances(plants)
        ends = means + Z90 * np.sqrt(variances) * np.array([[-1], [1]])
        thresholds = self.thresholds
        if not thresholds:
            return Forecast(means, ends.T)
        forecast = thresholds.forecast(means, variances)
        low, high = (thresholds.classes @ thresholds.probabilities(end, 0) for end in ends)
        # Near an end of the scale the posterior is so skewed that its mean can lie outside its middle 90%.
        intervals = np.column_stack([np.minimum(low, forecast.values), np.maximum(high, forecast.values)])
        return replace(forecast, intervals=intervals)

    def _variances(self, plants: Plants) -> np.ndarray:
        codings = [plants, plants.dominance] if len(self.deviations) > 1 else [plants]
        terms = list(zip(self.deviations, codings, strict=True))
        draws = self.intercept_deviations + sum(deviations.values(coded) for deviations, coded in terms)
        unseen = sum(coded.unknown_total(deviations.if_missing) for deviations, coded in terms)
        return (draws**2).mean(axis=1) + unseen

    def marker_effects(self) -> dict[str, np.ndarray]:
        return self.linear.columns() | self.columns

    def describe(self) -> dict[str, Any]:
        return {"intercept": self.linear.intercept, **self.estimates}
