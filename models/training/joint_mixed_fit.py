"""A training with several columns as a mixed model on the codings of its markers.

Each column is fitted in units of its own standard deviation, and all that is given back is in the trait's units.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from models.base.errors import DataError
from models.fitting.mixed.cells import Cells
from models.fitting.mixed.column_model import ColumnModel
from models.fitting.mixed.column_solution import ColumnSolution
from models.fitting.mixed.model import FixedTerms, IndependentPlants, MarkerKinship, MixedModel, RandomTerm
from models.fitting.mixed.solver import GENETIC_FLOOR, RESIDUAL_FLOOR
from models.fitting.mixed.structure_choice import (
    FEW_CELLS,
    Candidate,
    Choice,
    EnvironmentSearch,
    fit_traits,
    shared_plants,
)
from models.fitting.mixed.structures import sharing_among
from models.genotypes.plants import Plants
from models.numerics.cost import Cost, Sizes
from models.numerics.tiny import TINY
from models.training.columns import by_cell, is_of_traits
from models.training.contract import Training
from models.training.estimation_loss import EstimationLoss
from models.training.joint_reference import JointReference, KinshipBasis
from models.training.mixed_fit import SPARE_PLANTS

ERROR_DRAWS = 48
FEW_CARRIERS = 3  # of a known marker's rarer calls. An environment with fewer takes its effect from the others
SPREAD_OF_CARRIERS = 0.75 * FEW_CARRIERS  # their least sum of squares


@dataclass(frozen=True)
class TermCovariance:
    """A term's covariance among the columns, and how it moves with the term's parameters."""

    matrix: np.ndarray
    derivatives: np.ndarray
    parameter_covariance: np.ndarray

    def errors(self) -> np.ndarray:
        """Return the covariances' standard errors."""
        return self._errors(self.derivatives)

    def correlation_errors(self) -> np.ndarray:
        """Return the correlations' standard errors."""
        deviations = np.sqrt(self.matrix.diagonal())
        relative = self.derivatives / np.outer(deviations, deviations).clip(1e-100)
        of_variances = relative.diagonal(0, 1, 2)
        return self._errors(
            relative - correlations_of(self.matrix) * (of_variances[..., None] + of_variances[:, None]) / 2
        )

    def _errors(self, slopes: np.ndarray) -> np.ndarray:
        return np.sqrt(np.abs(np.sum(np.tensordot(self.parameter_covariance, slopes, 1) * slopes, axis=0)))


@dataclass(frozen=True)
class JointMixedFit:
    """Its columns are those that have a cell. `widening` turns their figures into figures for all."""

    training: Training
    dominance: bool

    @cached_property
    def codings(self) -> dict[str, Plants]:
        plants = self.training.genotyped
        return {"additive": plants, "dominance": plants.dominance} if self.dominance else {"additive": plants}

    @cached_property
    def among_traits(self) -> bool:
        return is_of_traits(self.training)

    @cached_property
    def present(self) -> np.ndarray:
        """Whether each of the training's columns has a cell."""
        return np.bincount(self.training.observations.column, minlength=self.training.columns) > 0

    @cached_property
    def widening(self) -> np.ndarray:
        """[training's column, fitted column]: a column with no cell is the mean of the others."""
        return sharing_among(self.present)

    @cached_property
    def column(self) -> np.ndarray:
        """Each cell's fitted column."""
        return (np.cumsum(self.present) - 1)[self.training.observations.column]

    @cached_property
    def counts(self) -> np.ndarray:
        return np.bincount(self.column)

    @cached_property
    def shared(self) -> np.ndarray:
        """How many plants each pair of columns has in common."""
        return shared_plants(self.training.observations.plant, self.column)

    @cached_property
    def weights(self) -> np.ndarray:
        """[plant, column], with 0 in an empty cell."""
        return by_cell(self.training, self.training.weights)[:, self.present]

    @cached_property
    def terms(self) -> list[RandomTerm]:
        """Among traits, the residual covariance already holds a plant's own merit."""
        terms = [RandomTerm(name, MarkerKinship(plants)) for name, plants in self.codings.items()]
        if not self.among_traits and np.count_nonzero(self.weights, axis=1).max() > 1:
            terms.append(RandomTerm("own_merit", IndependentPlants(len(self.weights))))
        return terms

    @cached_property
    def model(self) -> ColumnModel:
        observations = self.training.observations
        units = self.units[self.column]
        fixed = FixedTerms(np.hstack([observations.covariates, self._known_design]) / units[:, None])
        cells = Cells(observations.plant, self.column, self._deviations / units, observations.weight)
        model = MixedModel(fixed, self.terms).across_columns(cells)
        effects = len(self.counts) + int(model.estimable.sum())
        if effects - 1 + SPARE_PLANTS > len(observations):
            raise DataError(
                "too_many_fixed_effects",
                "{plants} records are too few for {effects} means and fixed effects. Name fewer in `design` and "
                "`known_markers`.",
                plants=len(observations),
                effects=effects,
            )
        return model

    @cached_property
    def choice(self) -> Choice:
        if self.among_traits or len(self.counts) == 1:
            return fit_traits(self.model, self.training.final, self._on_step)
        has_own_merit = len(self.terms) > len(self.codings)
        return EnvironmentSearch(self.model, has_own_merit, self._on_step).choose(self.training.final)

    @cached_property
    def estimated(self) -> dict[str, TermCovariance]:
        """REML's covariances, by term and with the residual's last."""
        return self.estimated_by(self.choice.chosen)

    def estimated_by(self, fit: Candidate) -> dict[str, TermCovariance]:
        """Return the covariances of any fit that was compared."""
        units = np.outer(self.units, self.units)
        estimated = {}
        end = 0
        for name, form in zip([*(term.name for term in self.terms), "residual"], fit.forms, strict=True):
            places = slice(end, end + form.size)
            parameters = fit.maximum.point.variances[places]
            derivatives = units * form.derivatives(parameters)
            covariance = fit.maximum.covariance[places, places]
            estimated[name] = TermCovariance(units * form.matrix(parameters), derivatives, covariance)
            end = places.stop
        return estimated

    @cached_property
    def sizes(self) -> dict[str, np.ndarray]:
        """By term and column: a variance times this is the variance among plants. The residual's is typical."""
        columns = len(self.counts)
        sizes = {term.name: np.full(columns, size) for term, size in zip(self.terms, self.model.sizes, strict=False)}
        return sizes | {"residual": np.array([1 / np.median(column[column > 0]) for column in self.weights.T])}

    @cached_property
    def covariances(self) -> dict[str, np.ndarray]:
        """Those that predict: REML's among environments, and shrunken ones among traits."""
        covariances = {name: term.matrix for name, term in self.estimated.items()}
        return covariances | self._shrunken() if self.among_traits else covariances

    @cached_property
    def solution(self) -> ColumnSolution:
        if not self.among_traits:
            return self.choice.chosen.maximum.point
        return self.model.solve([matrix / np.outer(self.units, self.units) for matrix in self.covariances.values()])

    @property
    def means(self) -> np.ndarray:
        return self._plain_means + self.units * self.solution.means

    @property
    def covariate_effects(self) -> np.ndarray:
        return self.solution.covariate_effects[: self.training.covariates.shape[1]]

    @cached_property
    def known_effects(self) -> np.ndarray:
        """[known marker, column]."""
        effects = self.solution.covariate_effects[self.training.covariates.shape[1] :]
        ends = np.cumsum([sharing.shape[1] for sharing in self._known_sharings], dtype=int)
        by_marker = [sharing @ own for sharing, own in zip(self._known_sharings, np.split(effects, ends), strict=False)]
        return np.reshape(by_marker, (-1, len(self.counts)))

    @cached_property
    def known_covariance(self) -> np.ndarray:
        """Of what the known markers explain, which counts toward heritabilities."""
        values = (self._known_dosages - self._known_dosages.mean(axis=0)) @ self.known_effects
        return values.T @ values / len(values)

    @property
    def own_covariance(self) -> np.ndarray:
        """Of a plant's own merit. Among traits it cannot be told from the residual, and is zero."""
        return self.covariances.get("own_merit", np.zeros_like(self.covariances["residual"]))

    @property
    def own_merits(self) -> np.ndarray:
        """[plant, column]: what each training plant's records show beyond its markers."""
        return self._duals(self.own_covariance)

    def _duals(self, covariance: np.ndarray) -> np.ndarray:
        """Py Sigma, which a term's kinship turns into its BLUPs."""
        return self.solution.coefficients / self.units @ covariance

    def marker_effects(self, name: str) -> np.ndarray:
        """Return a coding's [marker, training's column] effects, U'Py Sigma / scale, with the known markers'."""
        plants = self.codings[name]
        duals = np.ascontiguousarray(self._duals(self.covariances[name]).T)
        effects = np.column_stack([plants.transposed_times(dual) for dual in duals]) / plants.population.scale
        if name == "additive":
            effects[self.training.known_markers] += self.known_effects
        return effects @ self.widening.T

    def reference(self) -> JointReference:
        """Return what reliabilities need, for all of the training's columns."""
        plants = self.training.genotyped
        widened = {name: self.widening @ matrix @ self.widening.T for name, matrix in self.covariances.items()}
        genetic = widened.pop("additive")
        residual = widened.pop("residual")
        unexplained = sum((matrix * self.sizes[name][0] for name, matrix in widened.items()), np.zeros_like(genetic))
        weights = by_cell(self.training, self.training.weights)
        grid = self.model.grid
        basis = KinshipBasis.of(grid.kinships[0], None if self.dominance else grid.spectrum)
        loss = self._estimation_loss(basis) if self.present.all() and not self.among_traits else None
        return JointReference(plants, weights, genetic, unexplained, residual, basis, loss)

    def _estimation_loss(self, basis: KinshipBasis) -> EstimationLoss:
        """Empty cells count as more noise in all. Traits need none, as their correlations are shrunken."""
        values, vectors = np.linalg.eigh(self.choice.chosen.maximum.covariance)
        signs = np.random.default_rng(0).choice([-1, 1], (ERROR_DRAWS, len(values)))
        draws = signs * np.sqrt(values.clip(0)) @ vectors.T
        ends = np.cumsum([len(term.derivatives) for term in self.estimated.values()])
        stacks = {
            name: np.concatenate([[term.matrix], np.tensordot(errors, term.derivatives, 1)])
            for (name, term), errors in zip(self.estimated.items(), np.split(draws, ends[:-1], axis=1), strict=True)
        }
        genetic = stacks.pop("additive")
        noise = np.sum([stack * self._pair_sizes(name) for name, stack in stacks.items()], axis=0)
        noise *= 1 + np.diag(len(self.weights) / self.counts - 1)
        others = len(self.weights) - len(basis.values)
        return EstimationLoss.of(np.append(basis.values, np.full(others, basis.other_sum / others)), genetic, noise)

    def _on_step(self) -> None:
        """Report progress, which also lets the job be cancelled."""
        self.training.progress(0.5)

    def _pair_sizes(self, name: str) -> np.ndarray:
        return np.sqrt(np.outer(self.sizes[name], self.sizes[name]))

    @cached_property
    def _plain_means(self) -> np.ndarray:
        return np.bincount(self.column, self.training.y) / self.counts

    @cached_property
    def _deviations(self) -> np.ndarray:
        return self.training.y - self._plain_means[self.column]

    @cached_property
    def units(self) -> np.ndarray:
        """Each column's standard deviation. Environments too small or too even to have one take that of all."""
        variances = np.bincount(self.column, self._deviations**2) / self.counts
        varies = np.sqrt(variances) > 1e-12 * np.abs(self._plain_means)
        if self.among_traits or not varies.any():
            return np.sqrt(np.where(varies, variances, 1))
        return np.sqrt(np.where(varies & (self.counts >= FEW_CELLS), variances, np.mean(self._deviations**2)))

    @cached_property
    def _known_dosages(self) -> np.ndarray:
        return self.training.genotyped.columns(self.training.known_markers)

    @cached_property
    def _known_sharings(self) -> list[np.ndarray]:
        """A known marker has an effect in each column. An environment that cannot tell it takes the others' mean."""
        if self.among_traits:
            return [np.eye(len(self.counts))] * len(self.training.known_markers)
        sharings = []
        for dosages in self._known_dosages[self.training.observations.plant].T:
            squares = np.bincount(self.column, dosages**2) - np.bincount(self.column, dosages) ** 2 / self.counts
            sharings.append(sharing_among((self.counts >= FEW_CELLS) & (squares >= SPREAD_OF_CARRIERS)))
        return sharings

    @property
    def _known_design(self) -> np.ndarray:
        by_marker = zip(self._known_dosages[self.training.observations.plant].T, self._known_sharings, strict=True)
        parts = [dosages[:, None] * sharing[self.column] for dosages, sharing in by_marker]
        return np.hstack([np.zeros((len(self.column), 0)), *parts])

    def _shrunken(self) -> dict[str, np.ndarray]:
        """Each genetic covariance, moved toward that at which the less heritable trait learns nothing.

        The phenotypic covariances are far better known, and stay (Meyer and Kirkpatrick 2010). The share moved is the
        garrote's (Breiman 1995), at a threshold that rises with the number of traits.
        """
        additive = self.estimated["additive"]
        size = self._pair_sizes("additive")
        phenotypic = np.sum([term.matrix * self._pair_sizes(name) for name, term in self.estimated.items()], axis=0)
        heritabilities = (additive.matrix * size / phenotypic.diagonal()).diagonal()
        neutral = np.minimum.outer(heritabilities, heritabilities) * phenotypic * (self.shared > 0) / size
        departures = additive.matrix - neutral
        threshold = 2 * np.log(len(phenotypic)) * additive.errors() ** 2
        moves = departures * threshold / np.maximum(departures**2, threshold).clip(TINY)
        residual = self.estimated["residual"].matrix + moves * size / self._pair_sizes("residual")
        return {
            "additive": _definite(additive.matrix - moves, GENETIC_FLOOR),
            "residual": _definite(residual, RESIDUAL_FLOOR),
        }


def joint_cost(sizes: Sizes) -> Cost:
    """Return the cost of a joint fit with one kinship: a few thousand products of it with each column."""
    cells = sizes.samples * sizes.columns
    seconds = 0.1 + 2e-5 * cells + 4e-9 * sizes.samples * cells + 2e-4 * sizes.columns**2.5
    return Cost(seconds, 8 * sizes.samples**2 + 4000 * cells + 16 * cells * sizes.columns + 8000 * sizes.columns**2)


def correlations_of(covariances: np.ndarray) -> np.ndarray:
    """Return the correlations, with 0 for a variable that does not vary."""
    deviations = np.sqrt(covariances.diagonal())
    return np.clip(covariances / np.outer(deviations, deviations).clip(TINY), -1, 1)


def _definite(covariances: np.ndarray, floor: float) -> np.ndarray:
    """With the same variances, and correlations whose eigenvalues are raised to the floor."""
    deviations = np.sqrt(covariances.diagonal())
    values, vectors = np.linalg.eigh(correlations_of(covariances))
    return correlations_of(vectors * values.clip(floor) @ vectors.T) * np.outer(deviations, deviations)
