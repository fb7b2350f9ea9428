"""GBLUP: y = Xb + a + d + e, with a ~ N(0, s_a G), optionally d ~ N(0, s_d D), and the variances by REML.

Marker effects are back-solved, as s_a U'Py / scale and s_d S'Py / scale, so a value is a dot product. A candidate with
kinships k to the training plants and G_cc to itself has reliability s_a k'Pk / G_cc. The variances are those of
rrBLUP's `mixed.solve` and gaston's `lmm.aireml`.

Across environments or traits each variance becomes a covariance among them, and those of two traits are GEMMA's.
Across environments, a tested plant's value also has its own merit: what its records show beyond its markers.
"""

from itertools import compress
from typing import Any, Literal

import numpy as np
from pydantic import Field

from models.base.record import stored_as_json
from models.genotypes.plants import Plants, is_tall
from models.numerics.cost import Cost, Sizes
from models.training.contract import Fit, Method, Training
from models.training.joint import JointEstimates, JointFit
from models.training.joint_estimates import JointReport
from models.training.joint_mixed_fit import JointMixedFit, joint_cost
from models.training.joint_reference import JointReference
from models.training.linear import Linear
from models.training.mixed_fit import MixedFit, reml_cost
from models.training.own_merit import OwnMerit
from models.training.reference import TrainingPlants


class GblupFit(Fit, tag="gblup_fit"):
    linear: Linear
    covariate_effects: np.ndarray
    estimates: dict[str, Any]
    reference: TrainingPlants
    own_merit: OwnMerit | None = None  # of an aim at some environments, in one column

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
        values = self.linear.of(plants)
        return values + self.own_merit.of_candidates(plants)[:, 0] if self.own_merit else values

    def marker_effects(self) -> dict[str, np.ndarray]:
        return self.linear.columns()

    def describe(self) -> dict[str, Any]:
        return {"intercept": self.linear.intercept, **self.estimates}


class JointGblupFit(JointFit, tag="joint_gblup_fit"):
    intercepts: np.ndarray
    additive: np.ndarray  # [marker, column]
    dominance: np.ndarray | None
    covariate_effects: np.ndarray
    joint_reference: JointReference
    estimates: JointEstimates = stored_as_json()  # of the columns that have a cell
    own_merit: OwnMerit | None = None

    @property
    def genetic_covariance(self) -> np.ndarray:
        """Of the markers' additive effects among the columns, as the predictions use it."""
        return self.joint_reference.genetic

    @property
    def reference(self) -> TrainingPlants:
        """That of the columns' mean."""
        return self.joint_reference.aimed_at(self._even)

    @property
    def additive_variance(self) -> float:
        """That of the columns' mean."""
        return float(self.genetic_covariance.mean())

    def predict_columns(self, plants: Plants) -> np.ndarray:
        values = np.column_stack([self._linear(aim).of(plants) for aim in np.eye(len(self.intercepts))])
        return values + self.own_merit.of_candidates(plants) if self.own_merit else values

    def aimed_at(self, weights: np.ndarray) -> GblupFit:
        reference = self.joint_reference.aimed_at(weights)
        own = self.own_merit.combined(weights[:, None]) if self.own_merit else None
        return GblupFit(self._linear(weights), self.covariate_effects, self._estimates_of(weights), reference, own)

    def reliabilities(self, candidates: Plants, marker_variances: np.ndarray, aims: np.ndarray) -> np.ndarray:
        """Return [plant, aim] reliabilities, for weights [aim, column]."""
        return self.joint_reference.reliabilities(candidates, marker_variances, aims)

    def marker_effects(self) -> dict[str, np.ndarray]:
        return self._linear(self._even).columns()

    def describe(self) -> dict[str, Any]:
        return self.aimed_at(self._even).describe()

    @property
    def _even(self) -> np.ndarray:
        return np.full(len(self.intercepts), 1 / len(self.intercepts))

    def _linear(self, weights: np.ndarray) -> Linear:
        dominance = None if self.dominance is None else self.dominance @ weights
        return Linear(float(self.intercepts @ weights), self.additive @ weights, dominance)

    def _estimates_of(self, weights: np.ndarray) -> dict[str, Any]:
        """One column's own or, for several, the variances of their sum and the mean of their heritabilities."""
        reference = self.joint_reference
        variances = {
            "additive": float(weights @ reference.genetic @ weights),
            "residual": float(weights @ reference.residual @ weights),
        }
        is_aimed_at = weights[reference.weights.any(axis=0)] != 0
        columns = list(compress(self.estimates.columns, is_aimed_at)) or self.estimates.columns
        heritability = {
            "additive": float(np.mean([column.heritability or 0 for column in columns])),
            "additive_se": columns[0].heritability_se if len(columns) == 1 else None,
        }
        return {"variances": variances, "heritability": heritability, "warnings": self.estimates.warnings}


class Gblup(Method):
    """Genomic BLUP, with variances estimated by REML."""

    needs_one_value_a_plant = False
    models_columns = True

    name: Literal["gblup"] = "gblup"
    dominance: bool = Field(False, description="Also fit dominance deviations")

    def cost(self, sizes: Sizes) -> Cost:
        n = sizes.samples
        if sizes.columns > 1:
            return (1 + self.dominance) * joint_cost(sizes)
        columns = sizes.inputs * (1 + self.dominance)
        reml = reml_cost(columns, 8, 3) if is_tall(n, columns) else reml_cost(n, 4, 2 + 2 * self.dominance)
        return (1 + self.dominance) * reml.beside(Cost(2e-9 * n * columns, 2 * n * sizes.inputs * self.dominance))

    def fit(self, training: Training) -> GblupFit | JointGblupFit:
        return self.fit_jointly(training) if training.columns > 1 else self.fit_one(training)

    def fit_jointly(self, training: Training) -> JointGblupFit:
        """Return the fit of all the training's environments or traits."""
        codings, warnings = training.codings(self.dominance)
        mixed = JointMixedFit(training, "dominance" in codings)
        merits = mixed.own_merits @ mixed.widening.T
        return JointGblupFit(
            intercepts=mixed.widening @ mixed.means,
            additive=mixed.marker_effects("additive"),
            dominance=mixed.marker_effects("dominance") if "dominance" in codings else None,
            covariate_effects=mixed.covariate_effects,
            joint_reference=mixed.reference(),
            estimates=JointReport(mixed).estimates(warnings),
            own_merit=OwnMerit.of(training.genotyped, merits) if merits.any() else None,
        )

    def fit_one(self, training: Training) -> GblupFit:
        """Return the fit of a training that has one column."""
        codings, warnings = training.codings(self.dominance)
        mixed = MixedFit.of_codings(training, codings)
        effects = [mixed.marker_effects(name, plants) for name, plants in codings.items()]
        effects[0] += mixed.known_effects  # the additive coding comes first
        estimates = mixed.describe(warnings)
        reference = TrainingPlants.of(training.plants, mixed.maximum.point)
        return GblupFit(Linear(mixed.intercept, *effects), mixed.covariate_effects, estimates, reference)
