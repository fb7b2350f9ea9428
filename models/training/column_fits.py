"""Joint fits that are made of ordinary ones, for methods that do not model environments or traits themselves."""

from typing import Any

import numpy as np

from models.genotypes.plants import Plants
from models.training.contract import Fit, Forecast
from models.training.joint import JointFit

EFFECTS = ("effect", "dominance_effect")  # columns of the effects' table that add up as values do


class WeightedFit(Fit, tag="weighted_fit"):
    """A constant plus a weighted sum of fits."""

    fits: list[Fit]
    weights: np.ndarray
    constant: float

    def predict(self, plants: Plants) -> np.ndarray:
        return self.constant + self.weights @ [fit.predict(plants) for fit in self.fits]

    def marker_effects(self) -> dict[str, np.ndarray]:
        tables = [fit.marker_effects() for fit in self.fits]
        names = [name for name in EFFECTS if all(name in table for table in tables)]
        effects = {name: self.weights @ [table[name] for table in tables] for name in names}
        return tables[0] | effects if np.array_equal(self.weights, [1]) else effects

    def describe(self) -> dict[str, Any]:
        return self.fits[0].describe() if np.array_equal(self.weights, [1]) else {}


class PooledFit(JointFit, tag="pooled_fit"):
    """One fit for all environments, which differ only in their level."""

    fit: Fit
    offsets: np.ndarray  # by environment, of sum 0

    def predict_columns(self, plants: Plants) -> np.ndarray:
        return self.fit.predict(plants)[:, None] + self.offsets

    def aimed_at(self, weights: np.ndarray) -> Fit:
        return WeightedFit([self.fit], weights.sum(keepdims=True).round(12), float(weights @ self.offsets))

    def forecast(self, plants: Plants) -> Forecast:
        return self.fit.forecast(plants)

    def marker_effects(self) -> dict[str, np.ndarray]:
        return self.fit.marker_effects()

    def describe(self) -> dict[str, Any]:
        return self.fit.describe()


class SeparateFits(JointFit, tag="separate_fits"):
    """A fit for each trait alone."""

    fits: list[Fit]

    def predict_columns(self, plants: Plants) -> np.ndarray:
        return np.column_stack([fit.predict(plants) for fit in self.fits])

    def aimed_at(self, weights: np.ndarray) -> Fit:
        aimed = np.flatnonzero(weights)
        if np.array_equal(weights[aimed], [1]):
            return self.fits[aimed[0]]
        return WeightedFit([self.fits[column] for column in aimed], weights[aimed], 0.0)
