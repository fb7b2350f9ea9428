"""Which covariances a model across columns gets.

Among traits, all are unstructured. Among environments, the residuals are independent and AIC chooses the genetic
covariance: a uniform correlation, then factor-analytic forms of rising order up to the unstructured one, for as long as
each is better than the last. The model's first term is the additive one.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from models.base.errors import DataError
from models.fitting.mixed.column_model import ColumnModel
from models.fitting.mixed.column_solution import ColumnSolution
from models.fitting.mixed.reml import Maximum
from models.fitting.mixed.solver import RESIDUAL_FLOOR
from models.fitting.mixed.structures import Factors, Form, Uniform, sharing_among

FEW_CELLS = 20  # an environment with fewer cannot estimate its own variances
MANY_COLUMNS = 10  # above which the order doubles
MOST_PARAMETERS = 300  # of a genetic covariance
START_SHARE = 0.1  # of the moments' estimates in a start, which moves it off the last fit's boundaries

StructureName = Literal["uniform", "factor_analytic", "unstructured"]


@dataclass(frozen=True)
class Candidate:
    """A fit, with the form of each term's covariance and the residual's last."""

    name: StructureName
    factors: int | None
    forms: list[Form]
    maximum: Maximum[ColumnSolution]

    @property
    def aic(self) -> float:
        return 2 * sum(form.size for form in self.forms) - 2 * self.maximum.point.log_likelihood


@dataclass(frozen=True)
class Choice:
    chosen: Candidate
    compared: list[Candidate]  # the chosen one's genetic structure is among them


def shared_plants(plant: np.ndarray, column: np.ndarray) -> np.ndarray:
    """Return how many plants each pair of columns has in common, from each cell's plant and column."""
    is_filled = np.zeros((plant.max() + 1, column.max() + 1))
    is_filled[plant, column] = 1
    return is_filled.T @ is_filled


def fit_traits(model: ColumnModel, precise: bool, on_step: Callable[[], None]) -> Choice:
    """Return the fit with unstructured covariances. Traits that share no plant have no residual one to estimate."""
    shared = shared_plants(model.cells.plant, model.cells.column)
    genetic = Factors.unstructured(np.ones(shared.shape, bool))
    forms: list[Form] = [genetic] * (len(model.sizes) - 1)
    forms.append(Factors.unstructured(shared > 0, RESIDUAL_FLOOR))
    parameters = sum(form.size for form in forms)
    if parameters + len(shared) > len(model.cells.value):
        raise DataError(
            "too_many_covariances",
            "{values} values are too few for the {parameters} variances and covariances of these traits. Name fewer "
            "in `traits`, or score more plants.",
            values=len(model.cells.value),
            parameters=parameters,
        )
    fit = Candidate("unstructured", None, forms, model.fit(forms, None, precise, on_step))
    return Choice(fit, [fit])


@dataclass(frozen=True)
class EnvironmentSearch:
    model: ColumnModel
    has_own_merit: bool  # as its last term
    on_step: Callable[[], None]

    def choose(self, precise: bool) -> Choice:
        """Return the best fit, and those that it was compared with."""
        best = self._simplest()
        if self._is_wide:
            best = self._with_scaled_own_merit(best)  # or else factor after factor would be spent on it
        compared = [best]
        while richer := self._richer(compared[-1]):
            compared.append(richer)
            if richer.aic < best.aic:
                best = richer
            elif richer.factors != 1:  # one factor cannot show two groups of environments
                break
        if not self._is_wide:
            best = self._with_scaled_own_merit(best)
        if precise:
            maximum = self.model.fit(best.forms, best.maximum.point.covariances, True, self.on_step)
            best = Candidate(best.name, best.factors, best.forms, maximum)
        return Choice(best, compared)

    @cached_property
    def _sharing(self) -> np.ndarray:
        return sharing_among(np.bincount(self.model.cells.column) >= FEW_CELLS)

    @property
    def _is_wide(self) -> bool:
        return self._sharing.shape[1] > MANY_COLUMNS

    @cached_property
    def _rough(self) -> list[np.ndarray]:
        return self.model.rough_covariances()

    def _simplest(self) -> Candidate:
        forms: list[Form] = [Uniform(self._sharing)] * (len(self.model.sizes) - 1)
        if self.has_own_merit:
            forms[-1] = Factors.one_factor(np.ones((len(self._sharing), 1)))
        forms.append(Factors.diagonal(self._sharing, RESIDUAL_FLOOR))
        if self._sharing.shape == (2, 2):
            forms[0] = Factors.unstructured(np.ones((2, 2), bool))
            return self._fit("unstructured", None, forms, self._rough)
        return self._fit("uniform", None, forms, self._rough)

    def _richer(self, last: Candidate) -> Candidate | None:
        """The fit of the next genetic structure, if there is one."""
        columns, sets = self._sharing.shape
        order = last.factors or 0
        order += max(order, 1) if self._is_wide else 1
        size = sets * (order + 1) - order * (order - 1) // 2
        pairs = sets * (sets + 1) // 2
        if last.name == "unstructured" or min(size, pairs) > MOST_PARAMETERS:
            return None
        start = self._start_from(last)
        if size >= pairs and sets == columns:
            form = Factors.unstructured(np.ones((columns, columns), bool))
            return self._fit("unstructured", None, [form, *last.forms[1:]], start)
        if size > pairs or order >= sets:
            return None
        form = Factors.analytic(self._sharing, order, start[0])
        return self._fit("factor_analytic", order, [form, *last.forms[1:]], start)

    def _with_scaled_own_merit(self, fit: Candidate) -> Candidate:
        """The fit in which a plant's own merit shows more in some environments than in others, if that is better."""
        if not self.has_own_merit or self._sharing.shape[1] < 3:
            return fit
        forms = [*fit.forms[:-2], Factors.one_factor(self._sharing), fit.forms[-1]]
        scaled = self._fit(fit.name, fit.factors, forms, self._start_from(fit))
        return scaled if scaled.aic < fit.aic else fit

    def _start_from(self, fit: Candidate) -> list[np.ndarray]:
        both = zip(fit.maximum.point.covariances, self._rough, strict=True)
        return [(1 - START_SHARE) * fitted + START_SHARE * rough for fitted, rough in both]

    def _fit(self, name: StructureName, factors: int | None, forms: list[Form], start: list[np.ndarray]) -> Candidate:
        return Candidate(name, factors, forms, self.model.fit(forms, start, False, self.on_step))
