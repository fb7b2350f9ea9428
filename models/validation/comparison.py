"""Whether methods differ by more than chance: one from the baseline, or several by Scott and Knott's test."""

from collections.abc import Sequence
from itertools import compress
from typing import Literal

import numpy as np
from pydantic import BaseModel, Field
from scipy.special import chdtrc, ndtri, stdtrit

from models.validation.splits import Split
from models.validation.uncertainty import correction, error_of_noise, mean_and_error

LEVEL = 0.05
UPPER_QUANTILE = 0.975  # of a two-sided 95% interval
ROUNDING = 1e-12  # means that differ by less are equal


class Comparison(BaseModel):
    difference: float | None = Field(None, description="In predictive ability from GBLUP, on the same splits")
    difference_low: float | None = Field(None, description="With `difference_high`, its 95% interval")
    difference_high: float | None = None
    verdict: Literal["better", "worse", "noise"] | None = Field(
        None, description="`noise` if the interval holds zero. Null for GBLUP itself, and with under two splits"
    )


def compare(
    abilities: np.ndarray,
    baseline: np.ndarray,
    agreements: np.ndarray,
    splits: Sequence[Split],
    shared_error: float = 0,
) -> Comparison:
    """Return Nadeau and Bengio's corrected paired t interval. `agreements` correlate the two methods' predictions.

    Few or small held-out sets can agree by luck, so it is never narrower than the sampling of their plants makes it.
    `shared_error` is the standard error of anything that shifts all splits' differences alike.
    """
    differences = abilities - baseline
    usable = np.isfinite(differences)
    count = int(usable.sum())
    if count == 0:
        return Comparison()
    mean, error = mean_and_error(differences, splits)
    if count == 1:
        return Comparison(difference=mean)
    variance = _variance_of_difference((abilities + baseline)[usable].mean() / 2, agreements[usable].mean())
    least_error = np.sqrt(variance) * error_of_noise(list(compress(splits, usable)))
    margin = float(max(stdtrit(count - 1, UPPER_QUANTILE) * error, ndtri(UPPER_QUANTILE) * least_error))
    margin = float(np.hypot(margin, ndtri(UPPER_QUANTILE) * shared_error))
    verdict: Literal["better", "worse", "noise"] = "noise" if abs(mean) <= margin else "better" if mean > 0 else "worse"
    return Comparison(difference=mean, difference_low=mean - margin, difference_high=mean + margin, verdict=verdict)


def _variance_of_difference(r: float, agreement: float) -> float:
    """n times the variance of r1 - r2, for normal predictions that are equally able and judged on the same n plants."""
    return max((1 - agreement) * (2 - r**2 * (3 - agreement)), 0)


def scott_knott(means: np.ndarray, variance: float, freedom: int) -> np.ndarray:
    """Return each mean's group (Scott and Knott 1974), numbered from the lowest. `variance` is of a mean's error.

    >>> scott_knott(np.array([9.0, 1.0, 1.2, 9.1]), 0.1, 12).tolist()
    [1, 0, 0, 1]
    """
    order = np.argsort(means, kind="stable")
    groups = np.empty(len(means), int)
    sizes = _sizes(means[order], variance, freedom)
    groups[order] = np.repeat(range(len(sizes)), sizes)
    return groups


def _sizes(means: np.ndarray, variance: float, freedom: int) -> list[int]:
    """The sizes of the groups that ascending means fall into, by Scott and Knott's test of the best cut."""
    if np.ptp(means) < ROUNDING:
        return [len(means)]
    count = len(means)
    deviations = means - means.mean()
    before = np.arange(1, count)  # the number of means below each cut
    between = np.cumsum(deviations)[:-1] ** 2 * count / (before * (count - before))
    sigma_squared = (deviations @ deviations + freedom * variance) / (count + freedom)
    statistic = np.pi / (2 * (np.pi - 2)) * between.max() / sigma_squared
    if chdtrc(count / (np.pi - 2), statistic) > LEVEL:
        return [count]
    return [size for part in np.split(means, [between.argmax() + 1]) for size in _sizes(part, variance, freedom)]


def corrected_groups(figures: np.ndarray, splits: Sequence[Split]) -> np.ndarray | None:
    """Return each method's group, from [method, split]. The variance allows for the splits' sharing samples."""
    if len(splits) < 2:
        return None
    freedom = max(len(figures) - 1, 1) * (len(splits) - 1)
    residuals = figures - figures.mean(axis=0) - figures.mean(axis=1, keepdims=True) + figures.mean()
    return scott_knott(figures.mean(axis=1), (residuals**2).sum() / freedom * correction(splits, len(splits)), freedom)


def groups_by_repeats(figures: np.ndarray, splits: Sequence[Split]) -> np.ndarray | None:
    """Return each method's group, with repeats as replicates. They share every sample, so it often splits equals."""
    repeats = splits[-1].repeat
    if repeats < 2:
        return None
    replicates = figures.reshape(len(figures), repeats, -1).mean(axis=2)
    variance = replicates.var(axis=1, ddof=1).mean() / repeats
    return scott_knott(replicates.mean(axis=1), variance, len(figures) * (repeats - 1))
