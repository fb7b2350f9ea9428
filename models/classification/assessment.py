"""A classifier's held-out probabilities, summed up over the splits."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from string import ascii_lowercase
from typing import Literal

import numpy as np
from pydantic import Field

from models.base.notices import Notice, NoticeText, Warned
from models.classification import pipeline
from models.classification.classifiers.contract import Classifier, Labelled
from models.validation.comparison import corrected_groups, groups_by_repeats
from models.validation.splits import Split, fit_seed
from models.validation.uncertainty import NOT_VALIDATED, summarise


class ClassMetrics(Warned):
    """Means over the held-out sets. Each `_se` is the corrected standard error of the figure before it."""

    error_rate: float | None = Field(None, description="The share of held-out samples put in the wrong class")
    error_rate_se: float | None = None
    majority_error_rate: float | None = Field(None, description="That of always naming the commonest class")
    majority_error_rate_se: float | None = None
    balanced_accuracy: float | None = Field(None, description="The mean, over classes, of the share rightly assigned")
    balanced_accuracy_se: float | None = None
    brier_score: float | None = Field(None, description="The probabilities' squared error: 0 is perfect, 2 the worst")
    brier_score_se: float | None = None
    fold_seconds: float | None = Field(None, description="The time to tune, fit and predict one split")
    fold_seconds_se: float | None = None
    confusion: list[list[float]] | None = Field(
        None, description="Samples in a held-out set: a row for each true class, a column for each assigned one"
    )
    undefined: dict[str, NoticeText] = Field({}, description="Why a figure is null")
    warnings: list[NoticeText] = Field([])


@dataclass(frozen=True)
class ClassAssessment:
    measured: Labelled
    splits: list[Split]
    probabilities: list[np.ndarray]
    seconds: list[float]

    @cached_property
    def confusions(self) -> np.ndarray:
        """Counts, as [split, true class, assigned class]."""
        tables = np.zeros((len(self.splits), self.measured.classes, self.measured.classes))
        for table, split, probabilities in zip(tables, self.splits, self.probabilities, strict=True):
            np.add.at(table, (self.measured.y[split.test], probabilities.argmax(axis=1)), 1)
        return tables

    @property
    def error_rates(self) -> np.ndarray:
        return 1 - np.trace(self.confusions, axis1=1, axis2=2) / self.confusions.sum(axis=(1, 2))

    @property
    def brier_scores(self) -> np.ndarray:
        """By split: the squared error of a sample's probabilities, on average."""
        indicators = np.eye(self.measured.classes)
        scores = []
        for split, probabilities in zip(self.splits, self.probabilities, strict=True):
            errors = probabilities - indicators[self.measured.y[split.test]]
            scores.append((errors**2).sum(axis=1).mean())
        return np.array(scores)

    def metrics(self) -> ClassMetrics:
        """Return the means over the splits, with their standard errors and warnings."""
        if not self.splits:
            return ClassMetrics(undefined={"error_rate": NOT_VALIDATED})
        sizes = self.confusions.sum(axis=2)
        columns = {
            "error_rate": self.error_rates,
            "majority_error_rate": 1 - sizes[:, self.measured.counts.argmax()] / sizes.sum(axis=1),
            "balanced_accuracy": _balanced_accuracies(self.confusions.diagonal(0, 1, 2), sizes),
            "brier_score": self.brier_scores,
            "fold_seconds": np.array(self.seconds),
        }
        figures, undefined = summarise(columns, self.splits)
        confusion = self.confusions.mean(axis=0).tolist()
        return ClassMetrics.model_validate(
            {**figures, "confusion": confusion, "undefined": undefined, "warnings": self._warnings(figures)}
        )

    def _warnings(self, figures: dict[str, float]) -> list[Notice]:
        """Few held-out sets can agree by luck, so the standard error is never taken as less than a binomial's."""
        naive = figures["majority_error_rate"]
        tested = len(np.unique(np.concatenate([split.test for split in self.splits])))
        error = max(figures.get("error_rate_se", 0), np.sqrt(naive * (1 - naive) / tested))
        if figures["error_rate"] < naive - 2 * error:
            return []
        return [
            Notice(
                "chance_classes",
                "Its error rate is not two standard errors below that of always naming the commonest class.",
            )
        ]


def cross_validate(classifier: Classifier, measured: Labelled, splits: list[Split]) -> ClassAssessment:
    """Return the classifier's held-out probabilities for each split. A job runs the same fits as separate steps."""
    probabilities = []
    seconds = []
    for index, split in enumerate(splits):
        started = time.perf_counter()
        fit = pipeline.fit(classifier, measured.take(split.train, seed=fit_seed(measured.seed, index)))
        seconds.append(time.perf_counter() - started)
        probabilities.append(fit.predict(measured.traits[split.test]))
    return ClassAssessment(measured, splits, probabilities, seconds)


def scott_knott_letters(
    assessments: Sequence[ClassAssessment], form: Literal["corrected", "repeats"] = "corrected"
) -> list[str | None]:
    """Return each classifier's group by error rate, from "a" for the best. With too few splits each has None."""
    splits = assessments[0].splits
    grouping = corrected_groups if form == "corrected" else groups_by_repeats
    groups = grouping(np.array([assessment.error_rates for assessment in assessments]), splits) if splits else None
    return [None] * len(assessments) if groups is None else [ascii_lowercase[group] for group in groups]


def _balanced_accuracies(right: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Pseudo-values of the figure over all splits. A split's own would leave out the rare classes that it lacks."""
    right = right[:, sizes.any(axis=0)]
    sizes = sizes[:, sizes.any(axis=0)]
    recalls = right.sum(axis=0) / sizes.sum(axis=0)
    return (recalls + (right - recalls * sizes) / sizes.mean(axis=0)).mean(axis=1)
