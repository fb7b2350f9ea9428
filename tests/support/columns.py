"""Simulated trials with several environments or traits, and the dense formulas that check their fits."""

from dataclasses import dataclass

import numpy as np

from models.fitting.observations import Observations
from models.genotypes.plants import Plants, Population
from models.training.contract import Training
from tests.support.families import Families


def related_plants(families=8, size=30, seed=0, each=30):
    """Biparental families, one after another."""
    calls = Families.of(seed, families=families, size=size, chromosomes=8, each=each).calls
    return Population(np.ascontiguousarray(calls, np.int8), calls.mean(axis=0), 2).plants()


def uniform(columns, correlation):
    return correlation + (1 - correlation) * np.eye(columns)


def correlated(random, rows, covariance):
    return random.multivariate_normal(np.zeros(len(covariance)), covariance, rows, method="eigh")


@dataclass(frozen=True)
class Simulated:
    plants: Plants
    truth: np.ndarray  # [plant, column] breeding values
    values: np.ndarray  # and records

    @classmethod
    def of(cls, random, plants, genetic, residual):
        truth = plants.centred() @ correlated(random, plants.markers, genetic) / np.sqrt(plants.population.scale)
        return cls(plants, truth, truth + correlated(random, len(plants), residual) + 10 * np.arange(len(genetic)))

    def training(self, weights=None, traits=False, **fields):
        """The cells that have a weight, and their plants."""
        weights = np.ones(self.values.shape) if weights is None else np.asarray(weights, float)
        scored = np.flatnonzero(weights.any(axis=1))
        plant, column = np.nonzero(weights[scored])
        cells = scored[plant], column
        trait, environment = (column, 0 * column) if traits else (0 * column, column)
        covariates = np.zeros((len(plant), 0))
        observations = Observations(plant, trait, environment, self.values[cells], weights[cells], covariates)
        names = tuple(f"c{number}" for number in range(weights.shape[1]))
        return Training(observations, self.plants.take(scored), column_names=names, **fields)


def dense_projection(reference):
    """P among the cells of a joint reference, and each cell's plant and column."""
    plant, column = np.nonzero(reference.weights)
    weight = reference.weights[plant, column]
    pairs = np.ix_(column, column)
    kinship = reference.plants.kinship(reference.plants)[np.ix_(plant, plant)]
    own = reference.unexplained[pairs] + reference.residual[pairs] / np.sqrt(np.outer(weight, weight))
    inverse = np.linalg.inv(reference.genetic[pairs] * kinship + own * (plant[:, None] == plant))
    means = np.eye(len(reference.genetic))[column]
    solved = inverse @ means
    return inverse - solved @ np.linalg.solve(means.T @ solved, solved.T), plant, column


def dense_reliabilities(reference, candidates, aims):
    projection, plant, column = dense_projection(reference)
    kinships = reference.plants.kinship(candidates)[plant]
    reliabilities = []
    for aim in aims:
        covariances = (reference.genetic @ aim)[column, None] * kinships
        explained = np.vecdot(covariances, projection @ covariances, axis=0)
        reliabilities.append(explained / (aim @ reference.genetic @ aim) / candidates.self_kinship())
    return np.column_stack(reliabilities)
