"""A training on several environments or traits, as the trainings of one column that most methods need."""

from dataclasses import replace

import numpy as np

from models.fitting.observations import Observations
from models.numerics.levels import joint_groups
from models.training.contract import Training
from models.training.mixed_fit import without_covariates


def is_of_traits(training: Training) -> bool:
    """Return whether the columns are traits, and not environments."""
    return bool(training.observations.trait.any())


def by_cell(training: Training, values: np.ndarray) -> np.ndarray:
    """Return the cells' values as [plant, column], with 0 in an empty cell."""
    table = np.zeros((len(training.genotyped), training.columns))
    table[training.observations.plant, training.observations.column] = values
    return table


def keeping_plants_whole(training: Training) -> Training:
    """Return the training with groups that keep each plant's cells in one inner fold."""
    plant = training.observations.plant
    return replace(training, groups=plant if training.groups is None else joint_groups(plant, training.groups))


def each_column(training: Training) -> dict[int, Training]:
    """Return a training on each column that has cells, by its number. They share the progress."""
    count = training.columns
    columns = np.unique(training.observations.column).tolist()
    return {column: _alone(training.during(column / count, (column + 1) / count), column) for column in columns}


def cells_without_covariates(training: Training) -> np.ndarray:
    """Return the cells' values less the effects of any covariates, as each column alone shows them."""
    values = training.y.astype(np.float64)
    for column, alone in each_column(training.during(0, 0)).items():
        values[training.observations.column == column] = without_covariates(alone)
    return values


def _alone(training: Training, column: int) -> Training:
    alone = training.take(np.flatnonzero(training.observations.column == column), final=training.final)
    covariates = alone.covariates[:, np.ptp(alone.covariates, axis=0) > 0]
    return _of_one_column(alone, Observations.of(alone.y, weight=alone.weights, covariates=covariates))


def pooled(training: Training) -> tuple[Training, np.ndarray]:
    """Return the training on each plant's mean in an average environment, and each environment's offset from that."""
    cells = training.observations
    offsets = _offsets(training)
    levelled = Observations.of(cells.value - offsets[cells.column], cells.plant, None, cells.weight, cells.covariates)
    return _of_one_column(training, levelled).by_plant(), offsets


def _of_one_column(training: Training, observations: Observations) -> Training:
    return replace(training, observations=observations, column_names=(), products=None)


def _offsets(training: Training) -> np.ndarray:
    """Each environment's level less the mean level. One with no cell gets 0.

    Plants are random, with the variance of a typical cell's error, so that a site does not look good for its plants.
    """
    weights = by_cell(training, training.weights / np.median(training.weights))
    present = weights.any(axis=0)
    weights = weights[:, present]
    totals = weights * by_cell(training, training.y)[:, present]
    shares = weights / (1 + weights.sum(axis=1, keepdims=True))
    normal = np.diag(weights.sum(axis=0)) - shares.T @ weights
    levels = np.linalg.solve(normal, totals.sum(axis=0) - shares.T @ totals.sum(axis=1))
    offsets = np.zeros(training.columns)
    offsets[present] = levels - levels.mean()
    return offsets
