"""Additive GBLUP: y = mean + g + e, with g ~ N(0, s_a G) and the variances by REML.

Marker effects are back-solved, a = s_a U'Py / scale, so a value is one dot product. A candidate with kinships k to the
training plants and G_cc to itself has reliability s_a k'Pk / G_cc. The variances are those of rrBLUP's `mixed.solve`.
"""

from functools import cached_property
from typing import Any, Literal

import numpy as np

from models import cholesky
from models.markers.plants import Plants
from models.methods.contract import Fit, Method, Training
from models.mixed.kinship_model import KinshipModel
from models.record import Record


class Reference(Record):
    """The training plants, and the factor L of their covariance V = s_e LL'."""

    plants: Plants
    factor: np.ndarray
    variance_ratio: float  # s_a / s_e

    @cached_property
    def _precise_factor(self) -> np.ndarray:
        return self.factor.astype(np.float64)

    def reliabilities(self, candidates: Plants, marker_variances: np.ndarray) -> np.ndarray:
        """A missing call adds nothing to k and its marker's variance to G_cc, so it lowers the reliability."""
        columns = np.column_stack([np.ones(len(self.plants)), self.plants.kinship(candidates)])
        whitened = cholesky.whiten(self._precise_factor, columns)
        mean, kinships = whitened[:, 0], whitened[:, 1:]
        explained = (kinships**2).sum(axis=0) - (mean @ kinships) ** 2 / (mean @ mean)
        total = np.maximum(candidates.self_kinship(marker_variances), 1e-12)
        return np.clip(self.variance_ratio * explained / total, 0, 1)


class GblupFit(Fit):
    intercept: float
    effects: np.ndarray
    variances: dict[str, float]
    heritability: float
    heritability_se: float
    warnings: list[str]
    reference: Reference

    def predict(self, plants: Plants) -> np.ndarray:
        return self.intercept + self.breeding_values(plants)

    def breeding_values(self, plants: Plants) -> np.ndarray:
        return plants.times(self.effects)

    def describe(self) -> dict[str, Any]:
        return {
            "intercept": self.intercept,
            "variances": self.variances,
            "heritability": {"additive": self.heritability, "additive_se": self.heritability_se, "dominance": None},
            "warnings": self.warnings,
        }


class Gblup(Method):
    """Genomic BLUP, with variances estimated by REML."""

    name: Literal["gblup"] = "gblup"

    def fit(self, training: Training) -> GblupFit:
        plants, ones = training.plants, np.ones(len(training.y))
        model = KinshipModel(training.y, ones[:, None], [plants.kinship(plants)], ones)
        maximum = model.fit(precise=training.final)
        solution = maximum.point
        additive, residual = solution.variances.tolist()
        heritability = float(solution.shares[0])
        gradient = model.sizes * (np.array([1, 0]) - heritability) / (solution.variances @ model.sizes)
        warnings = {
            "The additive variance is at its boundary of zero: the markers explain none of this trait, and the "
            "ranking is no better than chance.": maximum.at_floor[0],
            "The residual variance is at its boundary of zero, so heritability and reliabilities are probably too "
            "high.": maximum.at_floor[1],
            "REML did not converge, so the variances are approximate.": not maximum.converged,
        }
        return GblupFit(
            intercept=float(solution.fixed_effects[0]),
            effects=plants.transposed_times(solution.coefficients) * additive / plants.population.scale,
            variances={"additive": additive, "residual": residual},
            heritability=heritability,
            heritability_se=float(np.sqrt(max(gradient @ maximum.covariance @ gradient, 0))),
            warnings=[warning for warning, applies in warnings.items() if applies],
            reference=Reference(plants, solution.factor, additive / residual),
        )
