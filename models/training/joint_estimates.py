"""A joint fit's estimates as a breeder reports them, with standard errors by the delta method, and its warnings."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np
from scipy.sparse.csgraph import connected_components

from models.base.notices import Notice
from models.fitting.mixed.structure_choice import FEW_CELLS
from models.training.joint import ColumnEstimates, ComparedStructure, Covariances, JointEstimates
from models.training.joint_mixed_fit import JointMixedFit, correlations_of

BOUNDARY = 1e-3  # the share of a variance, or the eigenvalue of correlations, below which it counts as zero
CLEAR = 1.645  # standard errors, below which a heritability may well be zero
UNRELATED = 3  # plants in common. Sets of plants whose kinships are worth fewer tell nothing of a correlation


@dataclass(frozen=True)
class JointReport:
    fit: JointMixedFit

    def estimates(self, more_warnings: Sequence[Notice] = ()) -> JointEstimates:
        """Return all that the fit estimated, for the columns that have a cell."""
        fit = self.fit
        choice = fit.choice
        lowest = min(each.aic for each in choice.compared)
        structures = [
            ComparedStructure(
                name=each.name, factors=each.factors, parameters=each.forms[0].size, aic=each.aic - lowest
            )
            for each in choice.compared
        ]
        shows_own_merit = "own_merit" in fit.estimated and not self._is_zero("own_merit").all()
        return JointEstimates(
            columns=self._columns,
            genetic=self._covariances("additive", self._are_related, ~self._are_arbitrary),
            residual=self._covariances("residual", fit.shared > 0) if fit.among_traits else None,
            own_merit=self._covariances("own_merit") if shows_own_merit else None,
            dominance=self._covariances("dominance", self._are_related) if "dominance" in fit.estimated else None,
            structure=min(structures, key=lambda each: each.aic),
            structures=structures,
            converged=choice.chosen.maximum.converged,
            warnings=[*self._design_warnings(), *self._fit_warnings(), *more_warnings],
        )

    @cached_property
    def _names(self) -> list[str]:
        return list(compress(self.fit.training.column_names, self.fit.present))

    @cached_property
    def _parts(self) -> dict[str, np.ndarray]:
        """Each term's variance among the plants, by column."""
        return {name: term.matrix.diagonal() * self.fit.sizes[name] for name, term in self.fit.estimated.items()}

    @cached_property
    def _totals(self) -> np.ndarray:
        return np.sum(list(self._parts.values()), axis=0) + self.fit.known_covariance.diagonal()

    def _is_zero(self, name: str) -> np.ndarray:
        return self._parts[name] < BOUNDARY * self._totals

    @cached_property
    def _columns(self) -> list[ColumnEstimates]:
        fit = self.fit
        shares = (self._parts["additive"] + fit.known_covariance.diagonal()) / self._totals
        slopes = [
            term.derivatives.diagonal(0, 1, 2) * fit.sizes[name] * ((name == "additive") - shares) / self._totals
            for name, term in fit.estimated.items()
        ]
        gradients = np.vstack(slopes)
        errors = np.sqrt(np.sum(gradients * (fit.choice.chosen.maximum.covariance @ gradients), axis=0).clip(0, 1))
        means = fit.means
        return [
            ColumnEstimates(
                name=name,
                plants=fit.counts[column],
                mean=means[column],
                genetic_variance=fit.estimated["additive"].matrix[column, column],
                residual_variance=fit.estimated["residual"].matrix[column, column],
                heritability=shares[column],
                heritability_se=None if self._borrows[column] else errors[column],
            )
            for column, name in enumerate(self._names)
        ]

    @cached_property
    def _borrows(self) -> np.ndarray:
        """Whether each environment's figures are just the other environments' means."""
        is_small = self.fit.counts < FEW_CELLS
        return is_small & (not self.fit.among_traits and not is_small.all())

    @cached_property
    def _is_faint(self) -> np.ndarray:
        """Whether each column's heritability is above zero, but only by what chance gives."""
        is_unclear = [(each.heritability or 0) < CLEAR * (each.heritability_se or 0) for each in self._columns]
        return np.array(is_unclear) & ~self._is_zero("additive")

    @cached_property
    def _are_arbitrary(self) -> np.ndarray:
        """The pairs whose genetic correlation is 1 or -1, as that of mere noise often is, with no error to show it."""
        is_extreme = np.abs(correlations_of(self.fit.estimated["additive"].matrix)) >= 1 - BOUNDARY
        np.fill_diagonal(is_extreme, False)
        return is_extreme & (self._is_faint | self._is_faint[:, None])

    def _covariances(
        self, name: str, is_estimable: np.ndarray | bool = True, is_telling: np.ndarray | bool = True
    ) -> Covariances:
        term = self.fit.estimated[name]
        correlations = correlations_of(term.matrix)
        errors = self._genetic_correlation_errors() if name == "additive" else term.correlation_errors()
        varies = ~self._is_zero(name)
        is_known = is_estimable & is_telling & np.outer(varies, varies)
        has_error = is_estimable & np.outer(~self._borrows, ~self._borrows)
        is_inside = np.abs(correlations) < 1 - BOUNDARY
        is_own = np.eye(len(varies), dtype=bool)
        np.fill_diagonal(correlations, 1)
        np.fill_diagonal(errors, 0)
        return Covariances(
            covariances=term.matrix.tolist(),
            covariance_errors=_rows(term.errors(), has_error),
            correlations=_rows(correlations, is_known | is_own),
            correlation_errors=_rows(errors.clip(max=1), is_known & has_error & is_inside | is_own),
        )

    def _genetic_correlation_errors(self) -> np.ndarray:
        """The chosen structure's errors assume that it is true, so the richest one that was tried widens them.

        Its own errors count, and its distance from the estimates (Buckland, Burnham and Augustin 1997). It counts in
        full: small trials often choose too simple a structure, and weights by AIC then leave the errors too small.
        """
        choice = self.fit.choice
        chosen = self.fit.estimated["additive"]
        if choice.compared[-1].forms[0] is choice.chosen.forms[0]:
            return chosen.correlation_errors()
        richest = self.fit.estimated_by(choice.compared[-1])["additive"]
        distances = correlations_of(richest.matrix) - correlations_of(chosen.matrix)
        return np.maximum(chosen.correlation_errors(), np.hypot(richest.correlation_errors(), distances))

    @cached_property
    def _groups(self) -> np.ndarray:
        """A number for each column, the same for those that plants in common connect."""
        return connected_components(self.fit.shared > 0)[1]

    @cached_property
    def _are_related(self) -> np.ndarray:
        """For each pair of columns, whether plants in common connect them, or else relatives do.

        The information on a covariance goes with the sum of squared kinships between two sets of plants, each about
        its own mean. A plant in common adds its kinship with itself, squared.
        """
        groups = self._groups
        are_related = np.eye(groups.max() + 1, dtype=bool)
        if len(are_related) > 1:
            plants = self.fit.training.genotyped
            group_of_plant = groups[self.fit.weights.argmax(axis=1)]
            members = [plants.take(np.flatnonzero(group_of_plant == group)) for group in range(len(are_related))]
            least = UNRELATED * self.fit.sizes["additive"][0] ** 2
            for one, other in zip(*np.triu_indices(len(members), 1), strict=True):
                kinships = members[one].kinship(members[other])
                kinships = kinships - kinships.mean(axis=0)
                kinships = kinships - kinships.mean(axis=1, keepdims=True)
                are_related[one, other] = are_related[other, one] = np.sum(kinships**2) >= least
        return are_related[np.ix_(groups, groups)]

    def _named(self, is_chosen: np.ndarray) -> list[str]:
        return list(compress(self._names, is_chosen))

    def _design_warnings(self) -> Iterator[Notice]:
        fit = self.fit
        is_main = self._groups == np.bincount(self._groups, fit.counts).argmax()
        is_related = self._are_related[is_main.argmax()]
        if not is_related.all():
            yield Notice(
                "share_no_relatives",
                "The records of {columns} share no plants with those of {others}, and almost no relatives, so their "
                "genetic correlations cannot be estimated. Do not rely on a plant's prediction in the set that it "
                "has no relatives in. Score some plants in both.",
                columns=self._named(~is_related),
                others=self._named(is_main),
            )
        if (is_related & ~is_main).any():
            yield Notice(
                "share_no_plants",
                "The records of {columns} share no plants with those of {others}, so their genetic correlations rest "
                "on the markers' kinships alone. Score some plants in both to make them surer.",
                columns=self._named(is_related & ~is_main),
                others=self._named(is_main),
            )
        is_small = fit.counts < FEW_CELLS
        if is_small.any():
            if fit.among_traits:
                outcome = Notice("estimates_are_rough", "Those estimates are rough")
            elif is_small.all():
                outcome = Notice("variances_are_common", "All environments were given the same ones")
            else:
                outcome = Notice("variances_are_borrowed", "They were taken from the other environments")
            yield Notice(
                "few_plants_scored",
                "Fewer than {least} plants have records for {columns}, too few to estimate variances and "
                "correlations. {outcome}.",
                least=FEW_CELLS,
                columns=self._named(is_small),
                outcome=outcome,
            )

    def _fit_warnings(self) -> Iterator[Notice]:
        fit = self.fit
        is_zero = self._is_zero("additive")
        if is_zero.any():
            yield Notice(
                "zero_genetic_variance",
                "The additive variance of {columns} is at its boundary of zero: apart from any known markers, the "
                "markers do not rank plants there, and there is no genetic correlation to give.",
                columns=self._named(is_zero),
            )
        is_faint = self._is_faint & self._are_arbitrary.any(axis=1)
        if is_faint.any():
            yield Notice(
                "faint_genetic_variance",
                "The additive variance of {columns} cannot be told from zero. Genetic correlations that came out as 1 "
                "or -1 there may be mere chance, and are not given. Score more plants, or more plots of each.",
                columns=self._named(is_faint),
            )
        is_bound = self._on_boundary("additive", ~is_faint)
        if is_bound.any():
            yield Notice(
                "covariance_on_boundary",
                "The genetic covariance of {columns} is on its boundary: as estimated, the genetic values of one "
                "follow wholly from the others'. Predictions stand, but standard errors are only rough, and a "
                "correlation of 1 or -1 has none.",
                columns=self._named(is_bound),
            )
        unexplained = self._parts["residual"] + self._parts.get("own_merit", 0)
        lacks_residual = (unexplained < BOUNDARY * self._totals) | self._on_boundary("residual")
        if lacks_residual.any():
            yield Notice(
                "residual_on_boundary",
                "The residuals of {columns} are on their boundary: as estimated, they are zero or follow wholly from "
                "each other. Heritabilities and reliabilities may be too high.",
                columns=self._named(lacks_residual),
            )
        if not fit.choice.chosen.maximum.converged:
            yield Notice(
                "reml_not_converged",
                "REML did not converge, so the covariances and their standard errors are approximate. Leave out the "
                "environments or traits with the fewest records.",
            )

    def _on_boundary(self, name: str, among: np.ndarray | bool = True) -> np.ndarray:
        """Whether each column that varies is part of a combination that does not."""
        varies = among & ~self._is_zero(name)
        values, vectors = np.linalg.eigh(correlations_of(self.fit.estimated[name].matrix)[np.ix_(varies, varies)])
        is_bound = np.zeros(len(varies), bool)
        is_bound[varies] = np.sum(vectors[:, values < BOUNDARY] ** 2, axis=1) > 0.1 / len(varies)
        return is_bound


def _rows(matrix: np.ndarray, is_known: np.ndarray) -> list[list[float | None]]:
    rows = np.where(is_known, matrix, np.nan).tolist()
    return [[value if math.isfinite(value) else None for value in row] for row in rows]
