"""The Gaussian kernel K = exp(-h D / mean(D)), where D holds the plants' squared distances in marker space."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from models.genotypes.plants import Plants


@dataclass(frozen=True)
class GaussianKernel:
    reference: Plants  # the training plants
    rate: float  # h / mean(D)

    def less_one(self, plants: Plants) -> np.ndarray:
        """Return K - 1, as [reference plant, candidate]."""
        distances = squared_distances(self.reference, plants).astype(np.float64)
        if plants.doubts is not None:
            distances += self._unknown_lengths(plants)
        return np.expm1(-self.rate * distances)

    def _unknown_lengths(self, plants: Plants) -> np.ndarray:
        """What imputation left unknown of each plant, which adds to its expected distance from any other."""
        population = plants.population
        variances = population.means * (1 - population.means / population.ploidy)
        return plants.unknown_in_gaps(variances) / population.scale * self._usual_length

    @cached_property
    def _usual_length(self) -> float:
        return float(self.reference.self_kinship().mean())


def squared_distances(plants: Plants, others: Plants) -> np.ndarray:
    """Return D, in the kinship's units."""
    distances = plants.kinship(others)
    distances *= -2
    distances += plants.self_kinship().astype(distances.dtype)[:, None]
    distances += others.self_kinship().astype(distances.dtype)
    return np.maximum(distances, 0, out=distances)


def mean_distance(distances: np.ndarray) -> float:
    """Return mean(D), which is above zero even among clones."""
    return max(float(distances.mean(dtype=np.float64)), 1e-6)


def centred_kernel(distances: np.ndarray, rate: float) -> tuple[np.ndarray, np.ndarray]:
    """Return K - 1 centred by rows and columns, and the column means that it had, which correct a fit's intercept.

    Centring lets float32 keep the digits that matter.
    """
    kernel = np.expm1(distances * np.float32(-rate))
    means = kernel.mean(axis=0, dtype=np.float64)
    kernel -= means.astype(np.float32)
    kernel -= (means - means.mean()).astype(np.float32)[:, None]
    return kernel, means
