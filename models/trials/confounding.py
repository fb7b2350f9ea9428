"""Telling from a trial's records whether a factor that its design leaves out would bias the plants' values.

A table also has columns of other traits, which go with the scores just as years and sites do. But a plant's replicates
agree better once the effects of conditions are removed, and worse once another trait's are.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from models.fitting.mixed.factor_model import FixedPart
from models.numerics.levels import count, crossed, group_means, nests
from models.numerics.tiny import TINY
from models.trials.adjustment import Adjustment, adjust
from models.trials.design import Term, Trial
from models.trials.groupings import grades

CLEAR_GAIN = 4.8  # of the log likelihood, for one variance: a chance of 0.001
GROSS_SHIFT = 3  # standard errors, for a single plant
PLANNED = 3  # times fewer irregular records than chance gives, which only a design achieves


@dataclass(frozen=True)
class Confounding:
    """Questions about factors that vary within a trial's plants. A factor is each record's level, numbered from 0."""

    trial: Trial

    def is_fair(self, levels: np.ndarray) -> bool:
        """Return whether every plant has the same share of each level, or no two plants share one."""
        plants = self.trial.plants
        cells = crossed(plants, levels)
        shares = np.bincount(cells)[cells] / np.bincount(plants)[plants]
        return nests(levels, plants) or np.allclose(shares, np.bincount(levels)[levels] / len(cells), 1e-9, 0)

    def acts_as_condition(self, levels: np.ndarray) -> bool:
        """Return whether plants seem allotted to the levels by a plan, or replicates agree better without them."""
        if grades(self.trial.y, levels):
            return False
        within = self._deviations - group_means(self._deviations, levels)
        return self._is_planned(levels) or self._share_between_plants(within) > self._agreement

    def bias(self, levels: np.ndarray, tolerance: float) -> float:
        """Return the gain in log likelihood from fitting the factor, or 0 if it is unclear or changes little.

        `tolerance` is the shift of the plants' values that counts as little, as a share of their SD.
        """
        fitted = adjust(replace(self.trial, random=[*self.trial.random, Term("", levels, "removed")]))
        gain = fitted.log_likelihood - self._unfitted.log_likelihood
        shifts = self._unfitted.values - fitted.values
        shifts -= shifts.mean()
        shifts_many = shifts.std() > tolerance * fitted.values.std()
        shifts_one = np.abs(shifts * np.sqrt(fitted.weights)).max() > GROSS_SHIFT
        return gain if gain > CLEAR_GAIN and (shifts_many or shifts_one) else 0.0

    @cached_property
    def _unfitted(self) -> Adjustment:
        return adjust(self.trial)

    @cached_property
    def _deviations(self) -> np.ndarray:
        """The records less the least-squares effects of what the design removes."""
        trial = self.trial
        removed = [term.levels for term in trial.fixed + trial.random if term.role == "removed"]
        return FixedPart(trial.slopes, removed, np.ones(len(trial.y))).residuals(trial.y)

    @cached_property
    def _agreement(self) -> float:
        return self._share_between_plants(self._deviations)

    def _share_between_plants(self, y: np.ndarray) -> float:
        return group_means(y, self.trial.plants).var() / max(y.var(), TINY)

    def _is_planned(self, levels: np.ndarray) -> bool:
        """Whether plants' numbers of records in a level are far more regular than chance would make them."""
        plants = self.trial.plants
        order = np.lexsort((levels, plants))
        replicated = order[np.bincount(plants)[plants[order]] > 1]
        shuffled = np.random.default_rng(0).permutation(levels[replicated])
        by_chance = _irregular_records(plants[replicated], shuffled)
        return PLANNED * (_irregular_records(plants[replicated], levels[replicated]) + 1) < by_chance


def _irregular_records(plants: np.ndarray, levels: np.ndarray) -> int:
    """Those whose plant has another number of records in their level than is usual there."""
    cells = crossed(plants, levels)
    kinds = crossed(levels, np.bincount(cells)[cells])
    regular = np.zeros(count(levels), int)
    np.maximum.at(regular, levels, np.bincount(kinds)[kinds])
    return len(levels) - int(regular.sum())
