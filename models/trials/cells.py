"""From a trial's records to cells: a value and a weight for each plant in each environment.

This is the first of two stages (Smith, Cullis and Gilmour 2001). Each environment is adjusted alone, with variances of
its own, so cells of different environments share no error. Its level stays in the values. A weight is an effective
number of records: two plots of one year count for less than plots of two years, if plants interact with years.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from models.base.errors import DataError
from models.base.notices import Notice
from models.fitting.observations import Observations
from models.numerics.levels import count, crossed, indicators
from models.trials.adjustment import Components, adjust
from models.trials.design import Trial

MOST_COVARIATES = 50  # each costs a joint fit as much as another environment's mean


@dataclass(frozen=True)
class Cells:
    observations: Observations  # by plant, and then by environment
    groups: np.ndarray  # each cell's part of its environment. The records compare plants only within a part
    adjusted: np.ndarray  # each record, less what the design removes within its environment
    components: dict[str, Components]  # of the environments that had anything to adjust for

    @classmethod
    def of(
        cls,
        trial: Trial,
        environments: np.ndarray,
        names: list[str],
        progress: Callable[[float], None] = lambda share: None,
        is_fold: bool = False,
    ) -> "Cells":
        """Return the cells of records in these environments, which keep their numbers.

        An environment that cannot be adjusted is refused. In a fold, which may hold little of it, it gets no cells.
        """
        adjusted = trial.y.copy()
        components = {}
        parts = []
        for number in np.unique(environments):
            progress(number / len(names))
            rows = np.flatnonzero(environments == number)
            here = _within_environment(trial.take(rows))
            try:
                site = _Adjusted.of(here)
            except DataError as error:
                if is_fold:
                    continue
                raise DataError(
                    "environment_not_adjusted",
                    "In the environment {name!r}: {why}",
                    name=names[number],
                    why=error.notice,
                ) from None
            adjusted[rows] = site.records
            if site.components:
                components[names[number]] = site.components
            plants = np.unique(trial.plants[rows])
            parts.append((plants, np.full(len(plants), number), site.values, site.weights, here.groups))
        if not parts:
            raise DataError("no_environment_left", "No environment has records that differ and can be adjusted.")
        plant, environment, value, weight, groups = map(np.concatenate, zip(*parts, strict=True))
        cells = Observations(plant, np.zeros_like(plant), environment, value, weight, np.zeros((len(plant), 0)))
        order = np.lexsort((environment, plant))
        return cls(cells.take(order), groups[order], adjusted, components)

    def of_plants(self, numbers: np.ndarray) -> Observations:
        """Return the cells of the plants that have a new number, and not -1.

        The parts of an environment that no plant links get covariates, so that the markers compare them.
        """
        rows = np.flatnonzero(numbers[self.observations.plant] >= 0)
        cells = self.observations.take(rows)
        cells = replace(cells, plant=numbers[cells.plant])
        environments = np.unique(cells.environment)
        groups = crossed(cells.environment, self.groups[rows]) if len(rows) else rows
        if not 0 < len(np.unique(groups)) - len(environments) <= MOST_COVARIATES:
            return cells
        blocks = []
        for here in cells.environment == environments[:, None]:
            columns = indicators(crossed(groups[here]))
            blocks.append(np.zeros((len(cells), columns.shape[1])))
            blocks[-1][here] = columns - columns.mean(axis=0)
        return replace(cells, covariates=np.hstack(blocks))

    @property
    def warnings(self) -> list[str]:
        unfinished = [name for name, components in self.components.items() if not components.converged]
        if not unfinished:
            return []
        return [
            Notice(
                "reml_not_converged",
                "REML did not converge for the design in {environments}. Try fewer random terms.",
                environments=unfinished,
            )
        ]


@dataclass(frozen=True)
class _Adjusted:
    """One environment."""

    values: np.ndarray
    weights: np.ndarray
    records: np.ndarray
    components: Components | None

    @classmethod
    def of(cls, trial: Trial) -> "_Adjusted":
        only_plants = all(term.role == "plant" for term in trial.fixed + trial.random) and not trial.covariates
        if only_plants and np.ptp(trial.y) > 0:
            weights = trial.weights / trial.weights.mean()
            totals = np.bincount(trial.plants, weights)
            return cls(np.bincount(trial.plants, weights * trial.y) / totals, totals, trial.y, None)
        adjustment = adjust(trial)
        weights = adjustment.weights * adjustment.record_variance
        return cls(adjustment.values, weights, adjustment.records, adjustment.components)


def _within_environment(trial: Trial) -> Trial:
    """The trial without the terms that say nothing here, such as the site, or the plant at the site."""
    plants = count(trial.plants)
    fixed = [term for term in trial.fixed if (trial.replicated if term.role == "plant" else count(term.levels) > 1)]
    random = [
        term
        for term in trial.random
        if term.role == "plant" or count(term.levels) > (plants if term.role == "error" else 1)
    ]
    covariates = {name: values for name, values in trial.covariates.items() if np.ptp(values) > 0}
    return replace(trial, fixed=fixed, random=random, covariates=covariates)
