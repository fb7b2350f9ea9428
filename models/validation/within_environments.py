"""Held-out predictions of plants in environments, judged within each environment.

Each split's predictions are centred within environments and pooled. Ability is Pearson's r of those with the observed
values, for each environment and then averaged. So knowing that a site or a year was severe counts for nothing.
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from models.base.notices import Notice
from models.fitting.observations import Observations
from models.numerics.levels import crossed, group_means
from models.numerics.tiny import TINY
from models.trials.trait import Trait
from models.validation import metrics
from models.validation.assessment import Assessment, Metrics
from models.validation.record_splits import RecordSplits
from models.validation.splits import Split

FEWEST_VALUES = 10  # held out in an environment. A correlation of fewer counts only if no environment has more
LEAST_FREEDOM = 2  # of a correlation, since two values always give 1 or -1


@dataclass(frozen=True)
class EnvironmentAssessment(Assessment):
    """Its `y` and `predictions` are moved to the level of the average environment."""

    record_splits: RecordSplits = field(kw_only=True)

    @classmethod
    def of(
        cls,
        trait: Trait,
        record_splits: RecordSplits,
        families: np.ndarray,
        predictions: list[np.ndarray],
        seconds: list[float],
    ) -> "EnvironmentAssessment":
        """Return the assessment of each split's predictions, by held-out value. `families` is by plant."""
        values = record_splits.values
        level = average_level(values)
        levelled = [
            level + _deviations(predicted, values.environment[split.test])
            for split, predicted in zip(record_splits.splits, predictions, strict=True)
        ]
        y = at_average_level(values)
        splits = record_splits.splits
        return cls(trait, y, families[values.plant], splits, levelled, seconds, record_splits=record_splits)

    @cached_property
    def abilities(self) -> np.ndarray:
        """Pseudo-values, one for each tested split, whose mean is the ability."""
        return self._correlations([self.observed[self.splits[index].test] for index in self.tested])[1]

    def agreements(self, other: Assessment) -> np.ndarray:
        agreement = self._correlations([other.predictions[index] for index in self.tested])[1].mean()
        return np.full(len(self.tested), agreement)

    def metrics(self, heritability: float) -> Metrics:
        if not self.tested:
            return super().metrics(heritability)
        is_of_new_plants = self.record_splits.question == "new_plants"
        figures = super().metrics(heritability if is_of_new_plants else np.nan)
        abilities = self._correlations([self.observed[self.splits[index].test] for index in self.tested])[0]
        by_name = zip(self.record_splits.environments, abilities.tolist(), strict=True)
        named = {name: None if np.isnan(ability) else ability for name, ability in by_name if name}
        return figures.model_copy(update={"environment_abilities": named})

    @property
    def _environments(self) -> np.ndarray:
        return self.record_splits.values.environment

    def _correlations(self, targets: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """The pooled correlation in each environment, and each split's pseudo-value of their mean.

        A pseudo-value is the mean plus the split's first-order influence on it, times the number of splits. A split
        influences the correlations that it shares in, and which environments make up the mean.
        """
        size = len(self.record_splits.environments)
        tests = [self.splits[index].test for index in self.tested]
        places = [self._environments[test] for test in tests]

        def sums(columns: list[np.ndarray]) -> np.ndarray:
            return np.array([np.bincount(place, column, size) for place, column in zip(places, columns, strict=True)])

        counts = sums([np.ones(len(test)) for test in tests])  # [split, environment]
        totals = np.maximum(counts.sum(axis=0), 1)
        means = sums(targets).sum(axis=0) / totals
        xs = [_deviations(self.predictions[index], place) for index, place in zip(self.tested, places, strict=True)]
        ys = [target - means[place] for target, place in zip(targets, places, strict=True)]
        xx = sums([x * x for x in xs])
        yy = sums([y * y for y in ys])
        xy = sums([x * y for x, y in zip(xs, ys, strict=True)])

        noise = totals * (metrics.ROUNDING * np.abs(self.y).max()) ** 2
        counted = (np.maximum(counts - 1, 0).sum(axis=0) >= LEAST_FREEDOM) & (yy.sum(axis=0) > noise)
        held_out = np.bincount(self._environments[np.unique(np.concatenate(tests))], minlength=size)
        if (counted & (held_out >= FEWEST_VALUES)).any():
            counted &= held_out >= FEWEST_VALUES
        varies = xx.sum(axis=0) > noise  # where predictions do not, they rank nothing, which counts as 0
        if not (counted & varies).any():
            return np.full(size, np.nan), np.full(len(tests), np.nan)

        parts = varies * xy / np.maximum(np.sqrt(xx.sum(axis=0) * yy.sum(axis=0)), TINY)
        correlations = parts.sum(axis=0)
        mean = correlations[counted].mean()
        spreads = (xx / np.maximum(xx.sum(axis=0), TINY) + yy / np.maximum(yy.sum(axis=0), TINY)) / 2
        influences = parts - correlations * spreads + counts / totals * (correlations - mean)
        return np.where(counted, correlations, np.nan), mean + len(tests) * influences[:, counted].mean(axis=1)

    def _figures(self, index: int) -> dict[str, float]:
        split = self.splits[index]
        predicted = self.predictions[index]
        observed = self.observed[split.test]
        environments = self._environments[split.test]
        sibs = crossed(self.families[split.test], environments)
        figures = super()._figures(index) | {
            "within_family_ability": metrics.within_family_correlation(predicted, observed, sibs),
            "family_mean_ability": metrics.within_family_correlation(self._family_means(split), observed, environments),
        }
        sign = self.trait.sign
        places = [environments == environment for environment in np.unique(environments)]
        recoveries = np.array([metrics.top_recovery(sign * predicted[here], sign * observed[here]) for here in places])
        defined = recoveries[np.isfinite(recoveries[:, 0])]
        figures["top_recovery"], figures["top_recovery_by_chance"] = defined.mean(0) if len(defined) else recoveries[0]
        return figures

    def _by_plant(self, split: Split) -> Split:
        """A new plant's values err together, so they are no more evidence than one."""
        return self.record_splits.plants_of(split) if self.record_splits.question == "new_plants" else split

    def _why_undefined(self, name: str, heritability: float) -> Notice:
        if name == "accuracy" and np.isnan(heritability):
            return Notice(
                "accuracy_of_new_plants",
                "Accuracy is for new plants only. The markers' heritability does not bound that of tested ones.",
            )
        return super()._why_undefined(name, heritability)


def average_level(values: Observations) -> float:
    """Return the mean of the environments' means."""
    environments = crossed(values.environment)
    return float(np.mean(np.bincount(environments, values.value) / np.bincount(environments)))


def at_average_level(values: Observations) -> np.ndarray:
    """Return the values, with every environment's mean moved to that of the average one."""
    return average_level(values) + _deviations(values.value, values.environment)


def _deviations(values: np.ndarray, environments: np.ndarray) -> np.ndarray:
    return values - group_means(values, environments)
