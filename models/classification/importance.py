"""How much a classifier needs each trait: the rise in its held-out error rate when the trait is zeroed or shuffled."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from pydantic import BaseModel, Field

from models.classification.classifiers.contract import ClassFit
from models.classification.pipeline import ScaledClassifier
from models.validation.splits import Split
from models.validation.uncertainty import mean_and_error

LINE = 15  # percent of all rises, above which a trait may be called important
MIN_SHUFFLED = 10  # held-out samples. Shuffling fewer among themselves changes too little
MOST_INFLATION = 100  # of a trait's variance, at which the others explain 99% of it

Zero = Literal["mean", "minimum"]


class Importance(BaseModel):
    trait: str
    percent: float = Field(description="The mean of the next two")
    zeroed_percent: float = Field(description="Its share of all traits' rises when zeroed")
    shuffled_percent: float
    zeroed_rise: float = Field(description="In the held-out error rate")
    shuffled_rise: float
    rise_se: float = Field(description="The corrected standard error of the two rises' mean")
    collinear: bool = Field(description="Others determine it, as parts do their total. That alone can inflate its rise")
    important: bool = Field(description=f"Over {LINE}%, with a rise of over two standard errors, and not collinear")


def rises(classification: ScaledClassifier, traits: np.ndarray, y: np.ndarray, zero: Zero, seed: int) -> np.ndarray:
    """Return the rise in one held-out set's error rate, as [(zeroed, shuffled), trait]."""
    fit = classification.fit
    scaling = classification.scaling
    standard = scaling.apply(traits)
    zeroed = np.zeros_like(standard) + (0 if zero == "mean" else np.nan_to_num(scaling.donors).min(axis=0))
    varied = len(y) >= MIN_SHUFFLED and np.ptp(y) > 0
    if varied:
        pool = standard
    else:
        pool = np.resize(np.nan_to_num(scaling.donors), (max(len(y), len(scaling.donors)), traits.shape[1]))
    shuffled = np.random.default_rng(seed).permuted(pool, axis=0)[: len(y)]
    error = np.mean(fit.predict(standard).argmax(axis=1) != y)
    return np.array([_errors(fit, standard, y, replacements) - error for replacements in (zeroed, shuffled)])


def _errors(fit: ClassFit, traits: np.ndarray, y: np.ndarray, replacements: np.ndarray) -> np.ndarray:
    return (fit.classes_when_replaced(traits, replacements) != y[:, None]).mean(axis=0)


def collinear(standard: np.ndarray) -> np.ndarray:
    """Return which traits the others explain to 99%. With too few samples to tell, none is marked."""
    samples, traits = standard.shape
    varies = standard.std(axis=0) > 0
    if samples < 2 * varies.sum():
        return np.zeros(traits, bool)
    covariance = np.cov(standard.T).reshape(traits, traits)
    inflation_factors = np.linalg.inv(covariance + 1e-9 * np.eye(traits)).diagonal()
    return varies & (inflation_factors > MOST_INFLATION)


def importances(traits: list[str], by_split: np.ndarray, splits: Sequence[Split], tied: np.ndarray) -> list[Importance]:
    """Return the traits, the most important first. Even noise has shares, so the rise is tested too."""
    means = by_split.mean(axis=0)
    gains = np.maximum(means, 0)
    percents = 100 * gains / np.maximum(gains.sum(axis=1, keepdims=True), 1e-12)
    rows = []
    for column, trait in enumerate(traits):
        rise, error = mean_and_error(by_split[:, :, column].mean(axis=1), splits)
        if np.isnan(error):  # one held-out set: the error of a share of its samples
            error = np.sqrt(abs(rise) / len(splits[0].test))
        rows.append(
            Importance(
                trait=trait,
                percent=percents[:, column].mean(),
                zeroed_percent=percents[0, column],
                shuffled_percent=percents[1, column],
                zeroed_rise=means[0, column],
                shuffled_rise=means[1, column],
                rise_se=error,
                collinear=bool(tied[column]),
                important=bool(percents[:, column].mean() > LINE and rise > 2 * error and not tied[column]),
            )
        )
    return sorted(rows, key=lambda row: -row.percent)
