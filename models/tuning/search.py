"""A search of a method's parameters: candidates are scored on folds of the training plants, some or all on each."""

import numpy as np

from models.errors import DataError
from models.markers.plants import Plants
from models.methods.contract import Method, Training
from models.methods.mixed import without_covariates
from models.threads import blocks
from models.tuning.grid import Grid
from models.tuning.scoreboard import Scoreboard, ranking
from models.tuning.selection import select
from models.tuning.settings import Search
from models.validation.metrics import correlation
from models.validation.splits import Split

CANDIDATES_AT_ONCE = 2000


def search(method: Method, settings: Search, training: Training) -> Scoreboard:
    grid, splits, observed = settings.space, _splits(settings, training), without_covariates(training)
    numbers = _sample(grid, settings.sample, training.seed)
    counts = [_survivors(len(numbers), index) if settings.halving else len(numbers) for index in range(len(splits))]
    shares = np.cumsum([0, *counts]) / sum(counts)
    abilities, seconds = np.full((2, len(numbers), len(splits)), np.nan)
    for index, (split, count) in enumerate(zip(splits, counts, strict=True)):
        rows = np.sort(ranking(abilities)[:count])
        fold, plants = _fold(method, training.during(shares[index], shares[index + 1]), split)
        for batch in blocks(count, CANDIDATES_AT_ONCE):
            candidates = grid.candidates(method, numbers[rows[batch]])
            results = method.held_out_by_each(candidates, fold.during(batch.start / count, batch.stop / count), plants)
            abilities[rows[batch], index] = [_ability(predicted, observed[split.test]) for predicted, _ in results]
            seconds[rows[batch], index] = [taken for _, taken in results]
    return Scoreboard.of(grid, numbers, abilities, seconds, splits)


def _splits(settings: Search, training: Training) -> list[Split]:
    """A correlation needs a few plants, so small data get fewer folds than were asked for."""
    most = min(settings.folds, len(training.y) // 4)
    if not (folds := len(training.inner_splits(most))):
        raise DataError(
            f"`search` cannot divide the {len(training.y)} plants of a fit into folds, once duplicates and "
            "`group_column` are kept together. Use more plants, more folds or smaller groups, or leave it out."
        )
    count = settings.splits or folds
    return training.inner_splits(most, -(-count // folds))[:count]


def _sample(grid: Grid, count: int | None, seed: int) -> np.ndarray:
    if count is None or count >= grid.size:
        return np.arange(grid.size)
    return np.sort(np.random.default_rng(seed).choice(grid.size, count, replace=False))


def _survivors(candidates: int, halvings: int) -> int:
    """The last two meet on every split."""
    return max(-(-candidates // 2**halvings), min(candidates, 2))


def _fold(method: Method, training: Training, split: Split) -> tuple[Training, Plants]:
    """Markers are selected anew, since those chosen with the held-out plants would favour overfitting."""
    fold, plants = training.take(split.train), training.plants.take(split.test)
    if not method.select:
        return fold, plants
    selected = select(method.select, fold)
    return selected.training, plants.on_markers(selected.markers)


def _ability(predicted: np.ndarray, observed: np.ndarray) -> float:
    """Predictions that do not vary, or that diverged, rank nothing."""
    return float(np.nan_to_num(correlation(predicted, observed))) if np.isfinite(predicted).all() else 0.0
