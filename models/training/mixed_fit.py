"""A training as a mixed model on some kinships or codings of its markers: what GBLUP and RKHS share."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from models.base.errors import DataError
from models.base.notices import Notice
from models.fitting.mixed.kinship_model import Solution
from models.fitting.mixed.marker_model import MarkerSolution
from models.fitting.mixed.model import FixedTerms, MarkerKinship, MixedModel, RandomTerm
from models.fitting.mixed.reml import Maximum
from models.genotypes.plants import Plants, is_tall
from models.numerics.cost import FLOPS, Cost, Sizes
from models.training.contract import Training

SPARE_PLANTS = 3  # beyond the fixed effects: one for the mean, and one for each of two variances


@dataclass(frozen=True)
class MixedFit:
    names: list[str]  # of the kinships
    maximum: Maximum[Solution] | Maximum[MarkerSolution]
    intercept: float
    covariate_effects: np.ndarray
    known_effects: np.ndarray  # by marker: zero but at the known ones
    known_variance: float  # what they explain, which counts toward the heritability

    @classmethod
    def of(cls, training: Training, terms: list[RandomTerm], precise: bool = True) -> "MixedFit":
        """Return the fit of these random terms, beside the training's covariates and known markers."""
        columns = np.hstack([training.covariates, training.plants.columns(training.known_markers)])
        fixed = FixedTerms(columns)
        if len(fixed.estimable) + SPARE_PLANTS > len(columns):
            raise DataError(
                "too_many_fixed_effects",
                "{plants} plants are too few for {effects} fixed effects. Name fewer in `design` and `known_markers`.",
                plants=len(columns),
                effects=len(fixed.estimable),
            )
        maximum = MixedModel(fixed, terms).fit(
            training.y, training.weights, precise and training.final, lambda: training.progress(0.5), training.products
        )
        effects = np.zeros(columns.shape[1])
        effects[fixed.estimable] = maximum.point.fixed_effects[1:]
        known = np.zeros(training.plants.markers)
        covariates, known[training.known_markers] = np.split(effects, [training.covariates.shape[1]])
        explained = float(np.var(columns[:, len(covariates) :] @ effects[len(covariates) :]))
        names = [term.name for term in terms]
        return cls(names, maximum, float(maximum.point.fixed_effects[0]), covariates, known, explained)

    @classmethod
    def of_codings(cls, training: Training, codings: dict[str, Plants], precise: bool = True) -> "MixedFit":
        """Return the fit with a term for each coding of the markers."""
        return cls.of(training, [RandomTerm(name, MarkerKinship(plants)) for name, plants in codings.items()], precise)

    def dual(self, name: str) -> np.ndarray:
        """Return the weights that turn a plant's kinships into the BLUP of that term."""
        solution = self.maximum.point
        assert isinstance(solution, Solution)
        return solution.variances[self.names.index(name)] * solution.coefficients

    def marker_effects(self, name: str, plants: Plants) -> np.ndarray:
        """Return a term's marker effects, s_k U'Py / scale, from its coding of the training plants."""
        solution = self.maximum.point
        if isinstance(solution, MarkerSolution):
            return solution.effects[self.names.index(name)] / np.sqrt(plants.population.scale)
        return plants.transposed_times(self.dual(name)) / plants.population.scale

    def describe(self, more_warnings: Sequence[Notice] = ()) -> dict[str, Any]:
        """Return the variances, their standard errors, the heritabilities and the warnings, as a fit stores them."""
        names = [*self.names, "residual"]
        errors = np.sqrt(np.abs(self.maximum.covariance.diagonal()))
        return {
            "variances": dict(zip(names, self.maximum.point.variances.tolist(), strict=True)),
            "variance_errors": dict(zip(names, errors.tolist(), strict=True)),
            "heritability": self.heritabilities(),
            "warnings": [*self._warnings(), *more_warnings],
        }

    def heritabilities(self) -> dict[str, float]:
        """Return each term's share of the variance and, as its `_se`, the standard error by the delta method."""
        solution = self.maximum.point
        covariance = self.maximum.covariance
        sizes = solution.model.sizes
        parts = solution.variances * sizes
        parts[0] += self.known_variance
        shares = parts / parts.sum()
        gradients = (np.eye(len(parts)) - shares[:, None]) * sizes / parts.sum()
        share_errors = np.sqrt(np.clip(((gradients @ covariance) * gradients).sum(axis=1), 0, 1))
        heritability: dict[str, float] = {}
        for name, share, error in zip(self.names, shares.tolist(), share_errors.tolist(), strict=False):
            heritability |= {name: share, f"{name}_se": error}
        return heritability

    def _warnings(self) -> list[Notice]:
        *genetic, residual = self.maximum.at_floor
        if not all(genetic):
            outcome = Notice("term_explains_nothing", "the data show none")
        elif self.known_effects.any():
            outcome = Notice("only_known_markers_rank", "the known markers alone rank the plants")
        else:
            outcome = Notice(
                "markers_explain_nothing",
                "the markers explain none of this trait, and the ranking is no better than chance",
            )
        warnings = [
            Notice(
                "zero_variance",
                "The {term} variance is at its boundary of zero: {outcome}.",
                term=name,
                outcome=outcome,
            )
            for name, at_floor in zip(self.names, genetic, strict=True)
            if at_floor
        ]
        if residual:
            warnings.append(
                Notice(
                    "zero_residual_variance",
                    "The residual variance is at its boundary of zero, so heritability and reliabilities may be "
                    "too high.",
                )
            )
        if not self.maximum.converged:
            warnings.append(Notice("reml_not_converged", "REML did not converge, so the variances are approximate."))
        return warnings


def products_cost(sizes: Sizes) -> Cost:
    """Return the cost of what a job's fits share: the kinship, or the products among markers."""
    n = sizes.samples
    m = sizes.inputs
    return Cost(n * m**2 / FLOPS, 8 * m**2) if is_tall(n, m) else Cost(n**2 * m / 2 / FLOPS, 4 * n**2)


def reml_cost(order: int, itemsize: int, matrices: int) -> Cost:
    """Return the cost of a few factorisations and inversions, with so many matrices of that order in memory."""
    return Cost(2e-3 + 2e-8 * order**2 + itemsize / 8 * order**3 / FLOPS, matrices * itemsize * order**2)


def without_covariates(training: Training) -> np.ndarray:
    """Return y less GBLUP's estimate of the covariates' effects, for methods that cannot fit covariates."""
    if not training.covariates.size:
        return training.y
    fit = MixedFit.of_codings(training, {"additive": training.plants}, precise=False)
    return training.y - training.covariates @ fit.covariate_effects
