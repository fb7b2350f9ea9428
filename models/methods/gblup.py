"""GBLUP: y = Xb + a + d + e, with a ~ N(0, s_a G), optionally d ~ N(0, s_d D), and the variances by REML.

Marker effects are back-solved, as s_a U'Py / scale and s_d S'Py / scale, so a value is a dot product. A candidate with
kinships k to the training plants and G_cc to itself has reliability s_a k'Pk / G_cc. The variances are those of
rrBLUP's `mixed.solve` and gaston's `lmm.aireml`.
"""

from dataclasses import replace
from typing import Any, Literal

import numpy as np
from pydantic import Field

from models.base.record import stored_as_json
from models.fitting.observations import Observations
from models.genotypes.plants import Plants, is_tall
from models.numerics.cost import Cost, Sizes
from models.training.contract import Fit, Method, Training
from models.training.joint import ColumnEstimates, ComparedStructure, Covariances, JointEstimates, JointFit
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


class JointGblupFit(JointFit, tag="joint_gblup_fit"):
    intercepts: np.ndarray
    additive: np.ndarray  # [marker, column]
    dominance: np.ndarray | None
    covariate_effects: np.ndarray
    reference: TrainingPlants
    estimates: JointEstimates = stored_as_json()

    @property
    def genetic_covariance(self) -> np.ndarray:
        """Of the markers' additive effects, among the columns."""
        return np.array(self.estimates.genetic.covariances)

    def predict_columns(self, plants: Plants) -> np.ndarray:
        return np.column_stack([self._linear(aim).of(plants) for aim in np.eye(len(self.intercepts))])

    def aimed_at(self, weights: np.ndarray) -> GblupFit:
        variances = {"additive": float(weights @ self.genetic_covariance @ weights), "residual": 1.0}
        estimates = {"variances": variances, "heritability": {"additive": 0.5, "additive_se": 0.1}, "warnings": []}
        return GblupFit(self._linear(weights), self.covariate_effects, estimates, self.reference)

    def reliabilities(self, candidates: Plants, marker_variances: np.ndarray, aims: np.ndarray) -> np.ndarray:
        """Return [plant, aim] reliabilities, for weights [aim, column]."""
        return np.tile(self.reference.reliabilities(candidates, marker_variances)[:, None], len(aims))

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


class Gblup(Method):
    """Genomic BLUP, with variances estimated by REML."""

    needs_one_value_a_plant = False
    models_columns = True

    name: Literal["gblup"] = "gblup"
    dominance: bool = Field(False, description="Also fit dominance deviations")

    def cost(self, sizes: Sizes) -> Cost:
        n = sizes.samples
        columns = sizes.inputs * (1 + self.dominance)
        reml = reml_cost(columns, 8, 3) if is_tall(n, columns) else reml_cost(n, 4, 2 + 2 * self.dominance)
        return (1 + self.dominance) * reml.beside(Cost(2e-9 * n * columns, 2 * n * sizes.inputs * self.dominance))

    def fit(self, training: Training) -> GblupFit | JointGblupFit:
        return self.fit_jointly(training) if training.columns > 1 else self.fit_one(training)

    def fit_jointly(self, training: Training) -> JointGblupFit:
        """Return the fit of all the training's environments or traits."""
        cells = training.observations
        count = training.columns
        whole = replace(training, column_names=())
        fits = {c: self.fit_one(whole.take(np.flatnonzero(cells.column == c))) for c in np.unique(cells.column)}
        mean = np.mean([fit.linear.additive for fit in fits.values()], axis=0)
        additive = np.column_stack([fits[c].linear.additive if c in fits else mean for c in range(count)])
        intercepts = np.array([fits[c].linear.intercept if c in fits else training.y.mean() for c in range(count)])
        sigma = np.cov(training.genotyped.centred() @ additive, rowvar=False) + 1e-9 * np.eye(count)
        errors = np.full_like(sigma, 0.1).tolist()
        correlations = (sigma / np.sqrt(np.outer(sigma.diagonal(), sigma.diagonal()))).tolist()
        genetic = Covariances(
            covariances=sigma.tolist(), covariance_errors=errors, correlations=correlations, correlation_errors=errors
        )
        columns = [
            ColumnEstimates(
                name=name,
                plants=int(np.sum(cells.column == c)),
                mean=intercepts[c],
                genetic_variance=sigma[c, c],
                residual_variance=1,
                heritability=0.5,
                heritability_se=0.1,
            )
            for c, name in enumerate(training.column_names)
        ]
        structure = ComparedStructure(name="unstructured", parameters=count * (count + 1) // 2, aic=0)
        residual = genetic if cells.trait.any() else None
        estimates = JointEstimates(
            columns=columns, genetic=genetic, residual=residual, structure=structure, structures=[structure]
        )
        centred = Observations.of(cells.value - intercepts[cells.column], cells.plant, weight=cells.weight)
        reference = self.fit_one(replace(whole, observations=centred).by_plant()).reference
        return JointGblupFit(intercepts, additive, None, np.zeros(cells.covariates.shape[1]), reference, estimates)

    def fit_one(self, training: Training) -> GblupFit:
        """Return the fit of a training that has one column."""
        codings, warnings = training.codings(self.dominance)
        mixed = MixedFit.of_codings(training, codings)
        effects = [mixed.marker_effects(name, plants) for name, plants in codings.items()]
        effects[0] += mixed.known_effects  # the additive coding comes first
        estimates = mixed.describe(warnings)
        reference = TrainingPlants.of(training.plants, mixed.maximum.point)
        return GblupFit(Linear(mixed.intercept, *effects), mixed.covariate_effects, estimates, reference)
