"""Means over splits, with standard errors that allow for the splits sharing their training plants."""

from collections.abc import Sequence

import numpy as np

from models.base.notices import Notice
from models.validation.splits import Split

NOT_VALIDATED = Notice("not_validated", "No validation was asked for.")
ONE_SPLIT = Notice("too_few_splits", "A standard error needs the figure in two splits.")


def correction(splits: Sequence[Split], count: int) -> float:
    """Return 1/J + n_test/n_train, which times s^2 is the variance of a mean of J splits (Nadeau and Bengio 2003)."""
    return 1 / count + sum(len(split.test) for split in splits) / sum(len(split.train) for split in splits)


def mean_and_error(figures: Sequence[float] | np.ndarray, splits: Sequence[Split]) -> tuple[float, float]:
    """Return the mean and its corrected standard error, over the splits that have a figure."""
    defined = np.asarray(figures)[np.isfinite(figures)]
    if len(defined) < 2:
        return float(defined[0]) if len(defined) else np.nan, np.nan
    return float(defined.mean()), float(np.sqrt(correction(splits, len(defined)) * defined.var(ddof=1)))


def error_of_noise(splits: Sequence[Split]) -> float:
    """Return the standard error of the mean correlation of predictions that know nothing. Repeats add no plants."""
    sizes = np.array([len(split.test) for split in splits])
    appearances = sizes.sum() / len(np.unique(np.concatenate([split.test for split in splits])))
    return float(np.sqrt(np.mean(1 / (sizes - 1)) * appearances / len(splits)))


def summarise(columns: dict[str, np.ndarray], splits: Sequence[Split]) -> tuple[dict[str, float], dict[str, Notice]]:
    """Return each column's mean and `_se`, where it has them, and the reason for each `_se` that is lacking."""
    figures = {}
    undefined = {}
    for name, column in columns.items():
        mean, error = mean_and_error(column, splits)
        if not np.isnan(error):
            figures[name] = mean
            figures[f"{name}_se"] = error
        elif not np.isnan(mean):
            figures[name] = mean
            undefined[f"{name}_se"] = ONE_SPLIT
    return figures, undefined
