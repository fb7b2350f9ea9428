"""GBLUP: y = Xb + a + d + e, with a ~ N(0, s_a G), optionally d ~ N(0, s_d D), and the variances by REML.

Marker effects are back-solved, as s_a U'Py / scale and s_d S'Py / scale, so a value is a dot product. A candidate with
kinships k to the training plants and G_cc to itself has reliability s_a k'Pk / G_cc. The variances are those of
rrBLUP's `mixed.solve` and gaston's `lmm.aireml`.
"""

from typing import Any, Literal

import numpy as np
from pydantic import Field

from models.genotypes.plants import Plants, is_tall
from models.numerics.cost import Cost, Sizes
from models.training.contract import Fit, Method, Training
from models.training.linear import Linear
from models.training.mixed_fit import MixedFit, reml_cost
from models.training.reference import TrainingPlants


class GblupFit(Fit, tag="gblup_fit"):
    linear: Linear
    covariate_effects: np.ndarray
    estimates: dict[str, Any]
    reference: TrainingPlants

    @property
    def additive_variance(self) -> float:
        variances = self.summary().variances
        assert variances and variances.additive is not None
        return variances.additive

    @property
    def heritability(self) -> float:
        """The markers' share of the variance, with dominance if it was fitted."""
        shares = self.summary().heritability
        assert shares
        return shares.total

    def predict(self, plants: Plants) -> np.ndarray:
        return self.linear.of(plants)

    def marker_effects(self) -> dict[str, np.ndarray]:
        return self.linear.columns()

    def describe(self) -> dict[str, Any]:
        return {"intercept": self.linear.intercept, **self.estimates}


class Gblup(Method):
    """Genomic BLUP, with variances estimated by REML."""

    needs_one_value_a_plant = False

    name: Literal["gblup"] = "gblup"
    dominance: bool = Field(False, description="Also fit dominance deviations")

    def cost(self, sizes: Sizes) -> Cost:
        n = sizes.samples
        columns = sizes.inputs * (1 + self.dominance)
        reml = reml_cost(columns, 8, 3) if is_tall(n, columns) else reml_cost(n, 4, 2 + 2 * self.dominance)
        return (1 + self.dominance) * reml.beside(Cost(2e-9 * n * columns, 2 * n * sizes.inputs * self.dominance))

    def fit(self, training: Training) -> GblupFit:
        codings, warnings = training.codings(self.dominance)
        mixed = MixedFit.of_codings(training, codings)
        effects = [mixed.marker_effects(name, plants) for name, plants in codings.items()]
        effects[0] += mixed.known_effects  # the additive coding comes first
        estimates = mixed.describe(warnings)
        reference = TrainingPlants.of(training.plants, mixed.maximum.point)
        return GblupFit(Linear(mixed.intercept, *effects), mixed.covariate_effects, estimates, reference)
