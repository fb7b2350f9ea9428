"""A search of a method's parameters: candidates are scored on folds of its training data, some or all on each."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np

from models.base.errors import DataError
from models.numerics.threads import blocks
from models.tuning.estimator import Estimator, TrainingData
from models.tuning.results import SearchResults, ranking
from models.tuning.settings import Grid, Search
from models.validation.splits import Split

E = TypeVar("E", bound=TrainingData)

CANDIDATES_AT_ONCE = 2000
SEARCHING = 0.9  # its share of a fit's progress
MIN_HELD_OUT = 4  # samples in a fold, since a correlation among fewer says nothing


class InnerFold(NamedTuple):
    """What candidates are fitted to, what they predict, and how their predictions are scored."""

    training: TrainingData
    held_out: Any
    merit: Callable[[np.ndarray], float]  # of predictions for what is held out. Higher is better


def search(
    method: Estimator, settings: Search, training: E, inner_fold: Callable[[E, Split], InnerFold], merit_name: str
) -> SearchResults:
    """Return every candidate's score. `inner_fold` prepares each split of the training data."""
    splits = _splits(settings, training)
    if not splits:
        raise DataError(
            "too_few_to_search",
            "`search` cannot divide the {samples} samples of a fit into folds, once duplicates and "
            "`group_column` are kept together. Use more samples, more folds or smaller groups, or leave it out.",
            samples=len(training),
        )
    grid = settings.space
    numbers = _sample(grid, settings.sample, training.seed)
    counts = candidates_by_split(settings, len(numbers), len(splits))
    shares = np.cumsum([0, *counts]) / sum(counts)
    merits, seconds = np.full((2, len(numbers), len(splits)), np.nan)
    for index, (split, count) in enumerate(zip(splits, counts, strict=True)):
        rows = np.sort(ranking(merits)[:count])
        fold, inputs, merit = inner_fold(training.during(shares[index], shares[index + 1]), split)
        for batch in blocks(count, CANDIDATES_AT_ONCE):
            candidates = grid.candidates(method, numbers[rows[batch]])
            results = method.held_out_by_each(candidates, fold.during(batch.start / count, batch.stop / count), inputs)
            merits[rows[batch], index] = [merit(predicted) for predicted, _ in results]
            seconds[rows[batch], index] = [taken for _, taken in results]
    return SearchResults.of(grid, numbers, merits, seconds, splits, merit_name)


def candidates_by_split(settings: Search, candidates: int, splits: int) -> list[int]:
    """Return how many candidates are tried on each split."""
    return [_survivors(candidates, index) if settings.halving else candidates for index in range(splits)]


def can_search(settings: Search, training: TrainingData) -> bool:
    """Return whether the training data can be divided into inner folds."""
    return bool(_splits(settings, training))


def _splits(settings: Search, training: TrainingData) -> list[Split]:
    """A merit needs a few samples, so small data get fewer folds than were asked for."""
    most = min(settings.folds, len(training) // MIN_HELD_OUT)
    folds = len(training.inner_splits(most))
    if not folds:
        return []
    count = settings.splits or folds
    return training.inner_splits(most, math.ceil(count / folds))[:count]


def _sample(grid: Grid, count: int | None, seed: int) -> np.ndarray:
    if count is None or count >= grid.size:
        return np.arange(grid.size)
    return np.sort(np.random.default_rng(seed).choice(grid.size, count, replace=False))


def _survivors(candidates: int, halvings: int) -> int:
    """How many candidates are left after so many halvings. Two always stay."""
    return max(math.ceil(candidates / 2**halvings), min(candidates, 2))
