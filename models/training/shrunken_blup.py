"""BLUP across columns with shrunken covariances, on the kinship or a Gaussian kernel: the ensemble's joint members."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from models.fitting.mixed.column_solution import ColumnSolution
from models.fitting.mixed.model import GivenCovariance, RandomTerm
from models.fitting.mixed.shrinkage import shrunken_covariances
from models.genotypes.plants import Plants
from models.training.contract import Training
from models.training.gaussian_kernel import GaussianKernel, centred_kernel, mean_distance, squared_distances
from models.training.joint_mixed_fit import JointMixedFit

BANDWIDTH = 2.0  # far from linear, since the kinship stands beside it
PLANTS_FOR_RATE = 1000  # whose distances give the mean closely enough


@dataclass(frozen=True)
class ShrunkenBlup(JointMixedFit):
    """On the kinship. As in its base, its columns are those that have a cell."""

    dominance: bool = False
    whole: "ShrunkenBlup | None" = None  # the fit that this is an inner fold of, and takes its covariances from

    @cached_property
    def covariances(self) -> dict[str, np.ndarray]:
        names = [*(term.name for term in self.terms), "residual"]
        if self.whole:
            kept = self.present[self.whole.present]
            return {name: self.whole.covariances[name][np.ix_(kept, kept)] for name in names}
        matrices = shrunken_covariances(self.model, self.among_traits, self._on_step)
        return {name: matrix * np.outer(self.units, self.units) for name, matrix in zip(names, matrices, strict=True)}

    @cached_property
    def solution(self) -> ColumnSolution:
        matrices = [matrix / np.outer(self.units, self.units) for matrix in self.covariances.values()]
        return self.model.solve(matrices, on_step=self._on_step)

    @property
    def genetic(self) -> np.ndarray:
        """The covariance of what markers can predict, among the plants."""
        return self.covariances[self.terms[0].name] * self.model.sizes[0]

    @property
    def intercepts(self) -> np.ndarray:
        return self.means

    @cached_property
    def additive(self) -> np.ndarray:
        """[marker, column] effects, with the known markers'."""
        return self.marker_effects("additive")[:, self.present]

    def predict(self, plants: Plants) -> np.ndarray:
        """Return [plant, column] predictions from markers alone."""
        return self.intercepts + linear_values(plants, self.additive)

    def in_fold(self, fold: Training) -> "ShrunkenBlup":
        """Return the fit of some of the cells, at the same covariances."""
        return replace(self, training=fold, whole=self)


@dataclass(frozen=True)
class KernelBlup(ShrunkenBlup):
    """On the Gaussian kernel."""

    rate: float = 0.0

    @classmethod
    def of(cls, training: Training) -> "KernelBlup":
        """Return the fit at the usual bandwidth."""
        plants = training.genotyped.thinned(PLANTS_FOR_RATE)
        return cls(training, rate=BANDWIDTH / mean_distance(squared_distances(plants, plants)))

    @cached_property
    def terms(self) -> list[RandomTerm]:
        return [RandomTerm("genomic", GivenCovariance(self._kernel[0])), *super().terms[1:]]

    @cached_property
    def duals(self) -> np.ndarray:
        """[plant, column] weights, that turn a candidate's K - 1 into its values."""
        duals = self._duals(self.covariances["genomic"])
        return duals - duals.mean(axis=0)

    @property
    def intercepts(self) -> np.ndarray:
        return self.means - self._kernel[1] @ self.duals

    @cached_property
    def additive(self) -> np.ndarray:
        effects = np.zeros((self.training.genotyped.markers, len(self.counts)))
        effects[self.training.known_markers] = self.known_effects
        return effects

    def predict(self, plants: Plants) -> np.ndarray:
        kernel = GaussianKernel(self.training.genotyped, self.rate)
        return super().predict(plants) + kernel.less_one(plants).T @ self.duals

    @cached_property
    def _kernel(self) -> tuple[np.ndarray, np.ndarray]:
        plants = self.training.genotyped
        return centred_kernel(squared_distances(plants, plants), self.rate)


def linear_values(plants: Plants, effects: np.ndarray) -> np.ndarray:
    """Return [plant, column] sums of [marker, column] effects."""
    return np.column_stack([plants.times(np.ascontiguousarray(column)) for column in effects.T])
