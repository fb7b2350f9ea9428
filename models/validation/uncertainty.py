"""Means over splits, with standard errors that allow for the splits sharing their training plants."""

from collections.abc import Sequence

import numpy as np

from models.validation.splits import Split


def mean_and_error(figures: Sequence[float] | np.ndarray, splits: Sequence[Split]) -> tuple[float, float]:
    """The variance is (1/J + n_test/n_train) s^2 (Nadeau and Bengio 2003), over the J splits with a figure."""
    defined = np.asarray(figures)[np.isfinite(figures)]
    if len(defined) < 2:
        return float(defined[0]) if len(defined) else np.nan, np.nan
    overlap = sum(len(split.test) for split in splits) / sum(len(split.train) for split in splits)
    return float(defined.mean()), float(np.sqrt((1 / len(defined) + overlap) * defined.var(ddof=1)))
