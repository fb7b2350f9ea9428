"""Kohonen's self-organising map, in its batch form (Kohonen 2013), which has no learning rate and no chance in it.

Each iteration moves every neuron to a mean of the samples, weighted by how near on the grid their own neurons lie.
That neighbourhood narrows to nothing, so the map ends as k-means would.
"""

import math
from collections.abc import Callable

import numpy as np
from pydantic import Field

from models.base.parameters import Parameters
from models.numerics.kmeans import squared_distances
from models.numerics.tiny import TINY

MOST_SAMPLES = 2000  # that the neurons learn from
NARROWEST = 0.1  # a radius at which only a neuron without samples heeds its neighbours


class Kohonen(Parameters):
    rows: int | None = Field(None, ge=1, le=20, description="Of the grid. Unset: a neuron for each class")
    columns: int | None = Field(None, ge=1, le=100)
    iterations: int = Field(1000, ge=1, le=10_000)

    def grid(self, classes: int) -> np.ndarray:
        """Return each neuron's row and column."""
        squarest = max(rows for rows in range(1, math.isqrt(classes) + 1) if classes % rows == 0)
        rows = self.rows or (math.ceil(classes / self.columns) if self.columns else squarest)
        return np.argwhere(np.ones((rows, self.columns or math.ceil(classes / rows))))

    def neurons(self, components: np.ndarray, grid: np.ndarray, progress: Callable[[float], None]) -> np.ndarray:
        """Return the trained neurons, from samples on their principal components. They start on the first two."""
        samples = components[np.random.default_rng(0).permutation(len(components))[:MOST_SAMPLES]]
        apart = ((grid[:, None] - grid) ** 2).sum(axis=2)
        places = (grid - grid.mean(axis=0)) / max(grid.max(), 1)
        neurons = np.zeros((len(grid), components.shape[1]))
        neurons[:, :2] = places[:, ::-1] * samples[:, :2].std(axis=0)
        radii = np.maximum(np.linspace(1, -0.5, self.iterations) * (grid.max() + 1) / 3, NARROWEST)
        for number, radius in enumerate(radii):
            progress(number / self.iterations)
            reach = np.exp(-apart / (2 * radius**2))
            members = np.eye(len(grid))[nearest(samples, neurons)]
            masses = np.maximum(reach @ members.sum(axis=0), TINY)
            earlier = neurons
            neurons = reach @ (members.T @ samples) / masses[:, None]
            if radius == NARROWEST and np.array_equal(neurons, earlier):
                break
        return neurons


def nearest(samples: np.ndarray, neurons: np.ndarray) -> np.ndarray:
    """Return each sample's nearest neuron."""
    return squared_distances(samples, neurons).argmin(axis=1)
