"""Columns of numbers that are no traits. One that only numbers the samples or codes their class would give it away."""

import numpy as np

from models.base.notices import Notice
from models.classification.trained import MIN_MEASURED

CONSTANT = Notice("constant_column", "it does not vary")
SERIAL_DISTINCT = 0.9  # the share of serial numbers that differ, which allows for a few repeats
FEW_VALUES = 10  # so few distinct values may be a scale's classes
SERIAL_STEPS = 0.8  # the share of their steps that are 1, which allows for lost samples
CODES_CLASS = 0.95  # the share of values that equal their class's, which allows for slips


def varies(values: np.ndarray) -> bool:
    """Return whether the column holds at least two different numbers."""
    return len(np.unique(values[~np.isnan(values)])) > 1


def why_no_trait(values: np.ndarray, y: np.ndarray) -> Notice | None:
    """Return the reason to leave a column out, or None if it can be a trait. `y` holds the samples' classes."""
    if not varies(values):
        return CONSTANT
    if np.mean(~np.isnan(values)) < MIN_MEASURED:
        return Notice("sparse_column", "most samples lack it")
    if _numbers_the_samples(values):
        return Notice("numbering_column", "it numbers the samples")
    if _codes_the_class(values, y):
        return Notice("class_code_column", "it is constant within each class, and so only names it")
    return None


def separates_classes(values: np.ndarray, y: np.ndarray) -> bool:
    """Return whether no two classes' ranges overlap."""
    order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
    class_changes = np.diff(y[order]) != 0
    each_class_is_one_run = 0 < class_changes.sum() == len(set(y[order].tolist())) - 1
    return bool(each_class_is_one_run and np.diff(values[order])[class_changes].all())


def _numbers_the_samples(values: np.ndarray) -> bool:
    distinct = np.unique(values[~np.isnan(values)])
    seldom_repeats = len(distinct) > max(SERIAL_DISTINCT * len(values), FEW_VALUES)
    return bool(seldom_repeats and np.mean(np.diff(distinct) == 1) > SERIAL_STEPS)


def _codes_the_class(values: np.ndarray, y: np.ndarray) -> bool:
    known = ~np.isnan(values)
    by_class = [values[known & (y == k)] for k in range(y.max() + 1)]
    medians = np.array([np.median(own) if len(own) else np.nan for own in by_class])
    expected = medians[y[known]]
    is_constant_within_classes = np.mean(values[known] == expected) > CODES_CLASS
    differs_between_classes = len(set(expected)) > 1
    has_enough_samples = len(values) > 2 * len(medians)
    return bool(is_constant_within_classes and differs_between_classes and has_enough_samples)
