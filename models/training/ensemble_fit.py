"""What the ensemble across environments or traits keeps. Every part is linear in the columns, so it can be aimed."""

from dataclasses import replace
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np

from models.base.notices import Notice
from models.base.record import Record
from models.genotypes.plants import Plants
from models.numerics.tiny import TINY
from models.training.column_fits import WeightedFit
from models.training.contract import Fit
from models.training.gaussian_kernel import GaussianKernel
from models.training.joint import JointFit
from models.training.own_merit import OwnMerit
from models.training.shrunken_blup import linear_values

NOT_CONVERGED = Notice(
    "blup_not_converged",
    "The equations across environments or traits did not converge, so predictions are approximate. Leave out those "
    "with the fewest records, or any that repeats another.",
)


class EnsembleReport(Record, tag="ensemble_report"):
    """How the members were weighed along each direction, and the covariances of the member on the kinship."""

    members: list[dict[str, Any]]  # each one's method and parameters
    weights: np.ndarray  # [direction, member]
    additive_weights: np.ndarray
    stretches: np.ndarray
    loadings: np.ndarray  # [direction, column]: each column's genetic standard deviation along it
    genetic: np.ndarray  # [column, column]
    total: np.ndarray
    converged: bool  # whether the joint members' equations were solved

    def describe(self) -> dict[str, Any]:
        """Return the figures of the columns' mean. A direction counts by its share of the genetic variance."""
        shares = np.sum(self.loadings**2, axis=1) + TINY
        shares /= shares.sum()
        weights = zip(self.members, shares @ self.weights, shares @ self.additive_weights, strict=True)
        members = [each | {"weight": float(a), "additive_weight": float(b)} for each, a, b in weights]
        heritability = {"additive": float(self.genetic.sum() / max(self.total.sum(), TINY))}
        warnings = [] if self.converged else [NOT_CONVERGED]
        stretch = float(shares @ self.stretches)
        return {"members": members, "stretch": stretch, "heritability": heritability, "warnings": warnings}

    def combined(self, weights: np.ndarray) -> "EnsembleReport":
        """Return the report for new columns, each a weighted sum of the present ones."""
        return replace(
            self,
            loadings=self.loadings @ weights,
            genetic=weights.T @ self.genetic @ weights,
            total=weights.T @ self.total @ weights,
        )


class JointEnsembleFit(JointFit, tag="joint_ensemble_fit"):
    intercepts: np.ndarray
    additive: np.ndarray  # [marker, column], as they enter predictions
    rate: float  # of the Gaussian kernel, or 0 without one
    duals: np.ndarray  # [training plant, column], of that kernel
    fits: list[Fit]  # of the members that take one value a plant
    loadings: np.ndarray  # [fit, column]
    own_merit: OwnMerit
    effects: np.ndarray  # [marker, column], of the linear members alone: for breeding values
    report: EnsembleReport

    def predict_columns(self, plants: Plants) -> np.ndarray:
        return self.as_new(plants) + self.own_merit.of_candidates(plants)

    def as_new(self, plants: Plants) -> np.ndarray:
        """Return [plant, column] predictions, as if none of the plants had been tested."""
        values = self.intercepts + linear_values(plants, self.additive)
        if self.rate:
            values += self._kernel.less_one(plants).T @ self.duals
        for fit, loadings in zip(self.fits, self.loadings, strict=True):
            values += np.outer(fit.predict(plants), loadings)
        return values

    def aimed_at(self, weights: np.ndarray) -> Fit:
        return WeightedFit([self.combined(weights[:, None])], np.ones(1), 0.0)

    def combined(self, weights: np.ndarray) -> "JointEnsembleFit":
        """Return the fit of new columns, each a weighted sum of the present ones, for [present, new] weights."""
        loadings = self.loadings @ weights
        is_used = loadings.any(axis=1)
        return JointEnsembleFit(
            intercepts=self.intercepts @ weights,
            additive=self.additive @ weights,
            rate=self.rate,
            duals=self.duals @ weights,
            fits=list(compress(self.fits, is_used)),
            loadings=loadings[is_used],
            own_merit=self.own_merit.combined(weights),
            effects=self.effects @ weights,
            report=self.report.combined(weights),
        )

    def marker_effects(self) -> dict[str, np.ndarray]:
        return {"effect": self.effects.mean(axis=1)}

    def describe(self) -> dict[str, Any]:
        return self.report.describe()

    @cached_property
    def _kernel(self) -> GaussianKernel:
        return GaussianKernel(self.own_merit.plants, self.rate)
