"""A method's held-out predictions, summed up over the splits."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from pydantic import Field

from models.base.notices import Notice, NoticeText, Warned
from models.trials.trait import Trait
from models.validation import metrics
from models.validation.calibration import Calibration
from models.validation.comparison import Comparison, compare
from models.validation.splits import Split
from models.validation.uncertainty import NOT_VALIDATED, error_of_noise, summarise

MIN_HERITABILITY = 0.05
SMALL_SET = 6  # held-out plants. Correlations among fewer say little


class Metrics(Warned):
    """Means over the held-out sets. Each `_se` is the corrected standard error of the figure before it."""

    predictive_ability: float | None = Field(None, description="Pearson's r of held-out predictions and phenotypes")
    predictive_ability_se: float | None = None
    within_family_ability: float | None = Field(None, description="The same, of deviations from family means")
    within_family_ability_se: float | None = None
    family_mean_ability: float | None = Field(None, description="What predicting each plant by its family's mean gives")
    family_mean_ability_se: float | None = None
    accuracy: float | None = Field(None, description="Predictive ability over the root of the heritability")
    accuracy_se: float | None = None
    slope: float | None = Field(None, description="Of phenotypes on predictions. Below 1, differences are overstated")
    slope_se: float | None = None
    top_recovery: float | None = Field(None, description="The share of the predicted best 10% among the observed best")
    top_recovery_se: float | None = None
    top_recovery_by_chance: float | None = Field(None, description="Above 0.1 where many plants tie")
    top_recovery_by_chance_se: float | None = None
    error_rate: float | None = Field(None, description="The share wrongly called resistant or susceptible")
    error_rate_se: float | None = None
    majority_error_rate: float | None = Field(None, description="That of always naming the commoner class")
    majority_error_rate_se: float | None = None
    auc: float | None = Field(None, description="The chance that a resistant plant outranks a susceptible one")
    auc_se: float | None = None
    fold_seconds: float | None = Field(None, description="The time to fit and predict one split")
    fold_seconds_se: float | None = None
    environment_abilities: dict[str, float | None] = Field(
        {}, description="Where ability is taken within environments, each one's. Null with under ten held-out values"
    )
    undefined: dict[str, NoticeText] = Field({}, description="Why a figure is null")
    warnings: list[NoticeText] = Field([])


@dataclass(frozen=True)
class Assessment:
    trait: Trait
    y: np.ndarray
    families: np.ndarray  # numbered from 0
    splits: list[Split]  # those of repeat 0 serve calibration alone
    predictions: list[np.ndarray]
    seconds: list[float]
    offsets: np.ndarray | float = 0.0  # the covariates' effects, which no genomic prediction should be blamed for

    @cached_property
    def observed(self) -> np.ndarray:
        return self.y - self.offsets

    def calibration(self, without: np.ndarray | None = None) -> Calibration | None:
        """Return the curve from merit to resistance, learned from held-out predictions but those of `without`."""
        if self.trait.resistant_at is None:
            return None
        rows, predicted = self._pooled
        kept = np.ones(len(rows), bool) if without is None else ~np.isin(rows, without)
        if not kept.any():  # every repeat held out the same plants
            return Calibration.learn(np.zeros(len(self.y)), self.trait.is_resistant(self.observed))
        rows = rows[kept]
        merits = self.trait.sign * predicted[kept]
        repeats = len(rows) / len(np.unique(rows))
        return Calibration.learn(merits, self.trait.is_resistant(self.observed[rows]), repeats)

    @cached_property
    def _pooled(self) -> tuple[np.ndarray, np.ndarray]:
        """The held-out rows and their predictions. Twenty a plant settle the curve, so more are left out."""
        rows = np.concatenate([split.test for split in self.splits])
        most = 20 * len(self.y)
        return rows[:most], np.concatenate(self.predictions)[:most]

    @cached_property
    def tested(self) -> list[int]:
        """The places of the splits that measure the method, and do not only calibrate it."""
        return [index for index, split in enumerate(self.splits) if split.repeat > 0]

    @cached_property
    def probabilities(self) -> dict[int, np.ndarray]:
        """Of resistance, by split. No plant's own score helps to calibrate its probability."""
        by_split = {}
        for index in self.tested:
            calibration = self.calibration(without=self.splits[index].test)
            if calibration:
                by_split[index] = calibration.probabilities(self.trait.sign * self.predictions[index])
        return by_split

    @cached_property
    def abilities(self) -> np.ndarray:
        """The predictive ability in each tested split."""
        return np.array(
            [metrics.correlation(self.predictions[i], self.observed[self.splits[i].test]) for i in self.tested]
        )

    def compared_with(self, baseline: "Assessment") -> Comparison:
        """Return the difference in predictive ability from a baseline on the same splits."""
        splits = [self._by_plant(self.splits[index]) for index in self.tested]
        return compare(self.abilities, baseline.abilities, self.agreements(baseline), splits)

    def agreements(self, other: "Assessment") -> np.ndarray:
        """Return the correlation with another method's predictions, in each tested split."""
        return np.array([metrics.correlation(self.predictions[i], other.predictions[i]) for i in self.tested])

    def _by_plant(self, split: Split) -> Split:
        """The split as its independent rows, whose number sets the error of pure noise."""
        return split

    def metrics(self, heritability: float) -> Metrics:
        """Return the means over the splits, with their standard errors and warnings."""
        if not self.tested:
            return Metrics(undefined=dict.fromkeys(_FIGURES, NOT_VALIDATED))
        rows = [self._figures(index) for index in self.tested]
        columns = {name: np.array([row.get(name, np.nan) for row in rows]) for name in [*_FIGURES, "xy", "xx"]}
        columns["predictive_ability"] = self.abilities
        columns["slope"] = _pooled_slopes(columns.pop("xy"), columns.pop("xx"))
        if heritability >= MIN_HERITABILITY:
            columns["accuracy"] = columns["predictive_ability"] / np.sqrt(heritability)
        figures, undefined = summarise(columns, [self.splits[index] for index in self.tested])
        undefined |= {name: self._why_undefined(name, heritability) for name in columns if name not in figures}
        warnings = self._warnings(figures, columns["predictive_ability"])
        return Metrics.model_validate({**figures, "undefined": undefined, "warnings": warnings})

    def _figures(self, index: int) -> dict[str, float]:
        split = self.splits[index]
        predicted = self.predictions[index]
        sign = self.trait.sign
        observed = self.observed[split.test]
        deviations = predicted - predicted.mean()
        figures = {
            "within_family_ability": metrics.within_family_correlation(predicted, observed, self.families[split.test]),
            "family_mean_ability": metrics.correlation(self._family_means(split), observed),
            "xy": deviations @ (observed - observed.mean()),
            "xx": deviations @ deviations,
            "fold_seconds": self.seconds[index],
        }
        recovery = metrics.top_recovery(sign * predicted, sign * observed)
        figures["top_recovery"], figures["top_recovery_by_chance"] = recovery
        if index in self.probabilities:
            resistant = self.trait.is_resistant(observed)
            majority = self.trait.is_resistant(self.observed[split.train]).mean() >= 0.5
            figures["error_rate"] = np.mean((self.probabilities[index] >= 0.5) != resistant)
            figures["majority_error_rate"] = np.mean(resistant != majority)
            figures["auc"] = metrics.area_under_curve(sign * predicted, resistant)
        return figures

    def _family_means(self, split: Split) -> np.ndarray:
        families = self.families[split.train]
        y = self.observed[split.train]
        count = self.families.max() + 1
        sizes = np.bincount(families, minlength=count)
        means = np.where(sizes > 0, np.bincount(families, y, count) / np.maximum(sizes, 1), y.mean())
        return means[self.families[split.test]]

    def _warnings(self, figures: dict[str, float], abilities: np.ndarray) -> list[Notice]:
        """Few or small held-out sets can agree by luck, so an error is never taken as less than that of pure noise."""
        usable = [self._by_plant(self.splits[index]) for index in np.compress(np.isfinite(abilities), self.tested)]
        if not usable:
            return [
                Notice(
                    "not_measured",
                    "This method was not measured: no held-out set has three plants whose scores and predictions vary.",
                )
            ]

        def is_noise(name: str) -> bool:
            return name in figures and figures[name] <= 2 * max(figures.get(f"{name}_se", 0), error_of_noise(usable))

        warnings = []
        if is_noise("predictive_ability"):
            warnings.append(
                Notice(
                    "chance_ability",
                    "Predictive ability is not two standard errors above zero: this ranking may be chance.",
                )
            )
        elif is_noise("within_family_ability"):
            warnings.append(
                Notice(
                    "chance_within_families",
                    "Within families, predictive ability is not two standard errors above zero: the model may only "
                    "tell families apart, and not help to choose among sibs.",
                )
            )
        if np.mean([len(split.test) for split in usable]) < SMALL_SET:
            warnings.append(
                Notice(
                    "small_held_out_sets", "The held-out sets have under six plants, so their correlations say little."
                )
            )
        if figures.get("accuracy", 0) > 1:
            warnings.append(
                Notice(
                    "accuracy_above_one",
                    "Accuracy exceeds 1, so the heritability used understates the trait's genetic share.",
                )
            )
        if len(usable) < len(abilities):
            warnings.append(
                Notice(
                    "undefined_correlations",
                    "{undefined} of {sets} held-out sets were too small or uniform for a correlation.",
                    undefined=len(abilities) - len(usable),
                    sets=len(abilities),
                )
            )
        return warnings

    def _why_undefined(self, name: str, heritability: float) -> Notice:
        if name in ("error_rate", "majority_error_rate", "auc") and self.trait.resistant_at is None:
            return Notice("no_resistant_at", "The trait has no `resistant_at`.")
        if name == "accuracy" and heritability < MIN_HERITABILITY:
            return Notice(
                "heritability_near_zero",
                "The heritability, {heritability:.3f}, is too near zero to divide by.",
                heritability=heritability,
            )
        if name.startswith("top_recovery"):
            return Notice("small_held_out_sets", "No held-out set has the six plants that a best tenth needs.")
        if name == "auc":
            return Notice("one_class_held_out", "No held-out set has both resistant and susceptible plants.")
        if name == "within_family_ability":
            return Notice("too_few_sibs", "No held-out set has enough plants of one family that differ.")
        if name == "family_mean_ability":
            return Notice("too_few_families", "No held-out set has plants whose families differ in training.")
        return Notice("not_measured", "No held-out set has three plants whose scores and predictions vary.")


_FIGURES = [name for name in Metrics.model_fields if f"{name}_se" in Metrics.model_fields]


def _pooled_slopes(products: np.ndarray, squares: np.ndarray) -> np.ndarray:
    """Pseudo-values of sum(xy)/sum(xx). A plain mean of slopes is ruled by any fold whose predictions barely vary."""
    if squares.sum() <= 0:
        return np.full(len(squares), np.nan)
    slope = products.sum() / squares.sum()
    return slope + (products - slope * squares) / squares.mean()
