"""What GBLUP keeps of its training plants, to say how reliable a candidate's breeding value is.

A candidate with centred calls u has kinships k = Uu / scale to the training plants, and G_cc = u'u / scale to itself.
Its reliability is s_a k'Pk / G_cc. The marker effects' posterior covariance is (I - s_a U'PU / scale) s_a / scale.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import solve_triangular

from models.base.record import Record
from models.fitting.mixed.kinship_model import Solution
from models.fitting.mixed.marker_model import MarkerSolution
from models.genotypes.plants import Plants
from models.numerics import cholesky
from models.numerics.threads import blocks, in_parallel

SMALL = 2**20  # calls, up to which the training plants are whitened once and for all
ROWS_AT_ONCE = 1024
MOST_RANK = 512  # of an effects' covariance, above which it is sketched


@dataclass(frozen=True)
class EffectCovariance:
    """diag(`diagonal`) + `weight` BB', for the `root` B."""

    diagonal: np.ndarray
    root: np.ndarray  # a marker a row, float32
    weight: float

    def strip(self, rows: slice, columns: slice) -> np.ndarray:
        """Return a block of the covariance. Its columns must include its rows."""
        strip = self.weight * self.root[rows] @ self.root[columns].T
        own = np.arange(len(strip))
        strip[own, own + rows.start - columns.start] += self.diagonal[rows]
        return strip


class TrainingPlants(Record):
    plants: Plants

    @staticmethod
    def of(plants: Plants, solution: Solution | MarkerSolution) -> "TrainingPlants":
        """Return what is kept of a fit, in the form that suits its solver."""
        if isinstance(solution, MarkerSolution):
            return MarkerReference(plants, solution.factor)
        ratio = float(solution.variances[0] / solution.variances[-1])
        return Reference(plants, solution.model.fixed, solution.factor, ratio)

    def reliabilities(self, candidates: Plants, marker_variances: np.ndarray) -> np.ndarray:
        """Return each candidate's reliability."""
        return np.minimum(self._explained(candidates) / full_self_kinship(candidates, marker_variances), 1)

    def effect_covariance(self, additive_variance: float) -> EffectCovariance:
        """Return the posterior covariance of the marker effects."""
        raise NotImplementedError

    def _explained(self, candidates: Plants) -> np.ndarray:
        """s_a k'Pk."""
        raise NotImplementedError


class MarkerReference(TrainingPlants, tag="marker_reference"):
    """With the factor L of `marker_model`'s A, additive effects first: s_a k'Pk = u'(I - A^-1)u / scale."""

    factor: np.ndarray

    def effect_covariance(self, additive_variance: float) -> EffectCovariance:
        root = _back_solve(self.factor, _probes(len(self.factor)))[: self.plants.markers]
        return EffectCovariance(np.zeros(len(root)), root, additive_variance / self.plants.population.scale)

    def _explained(self, candidates: Plants) -> np.ndarray:
        centred = np.zeros((len(candidates), len(self.factor)))
        centred[:, : candidates.markers] = candidates.centred()
        whitened = cholesky.whiten(self.factor, centred.T).T
        return np.maximum(np.vecdot(centred, centred) - np.vecdot(whitened, whitened), 0) / candidates.population.scale


class Reference(TrainingPlants, tag="kinship_reference"):
    """With the fixed effects' design, and the factor L of the plants' covariance V = s_e LL'."""

    fixed: np.ndarray
    factor: np.ndarray
    variance_ratio: float  # s_a / s_e

    def effect_covariance(self, additive_variance: float) -> EffectCovariance:
        plants = self.plants
        probes = _probes(len(self.factor))
        scale = self.plants.population.scale
        by_plant = _back_solve(self.factor, probes - self._fixed_basis @ (self._fixed_basis.T @ probes))
        root = np.empty((plants.markers, probes.shape[1]), np.float32)
        in_parallel(
            lambda markers: np.matmul(plants.centred(markers, np.float32).T, by_plant, out=root[markers]),
            blocks(plants.markers, ROWS_AT_ONCE),
        )
        prior = additive_variance / scale
        return EffectCovariance(np.full(len(root), prior), root, -prior * self.variance_ratio / scale)

    def _explained(self, candidates: Plants) -> np.ndarray:
        if self._by_marker is None:
            images = self._image(self.plants.kinship(candidates)).T
        else:
            images = candidates.centred() @ self._by_marker
        return np.vecdot(images, images)

    @cached_property
    def _by_marker(self) -> np.ndarray | None:
        """B, where BB' = s_a U'PU / scale^2, with no more columns than there are markers or plants."""
        if len(self.plants) * self.plants.markers > SMALL:
            return None
        image = self._image(self.plants.centred() / self.plants.population.scale)
        return np.transpose(np.linalg.qr(image, mode="r"))

    def _image(self, columns: np.ndarray) -> np.ndarray:
        """Z, where Z'Z = s_a K'PK for the columns K."""
        whitened = self._whiten(columns)
        return np.sqrt(self.variance_ratio) * (whitened - self._fixed_basis @ (self._fixed_basis.T @ whitened))

    @cached_property
    def _fixed_basis(self) -> np.ndarray:
        return np.linalg.qr(self._whiten(self.fixed)).Q

    @cached_property
    def _factor(self) -> np.ndarray:
        """Only a small one is worth keeping in float64."""
        return self.factor.astype(np.float64, copy=False) if len(self.factor) <= 4 * ROWS_AT_ONCE else self.factor

    def _whiten(self, columns: np.ndarray) -> np.ndarray:
        """L^-1 K in float64, by forward substitution on strips of L."""
        factor = self._factor
        whitened = np.empty(columns.shape)
        for rows in blocks(len(factor), len(factor) if factor.dtype == np.float64 else ROWS_AT_ONCE):
            rest = columns[rows] - factor[rows, : rows.start] @ whitened[: rows.start]
            whitened[rows] = cholesky.whiten(factor[rows, rows], rest)
        return whitened


def full_self_kinship(candidates: Plants, marker_variances: np.ndarray) -> np.ndarray:
    """Return each candidate's G_cc. What its calls leave unknown adds to that, and not to k."""
    unseen = candidates.unknown_total(marker_variances) / candidates.population.scale
    return np.maximum(candidates.self_kinship() + unseen, 1e-12)


def _probes(size: int) -> np.ndarray:
    """Z, where ZZ' is the identity: exactly if that is small, and else on average (Hutchinson 1989)."""
    if size <= MOST_RANK:
        return np.eye(size)
    return np.random.default_rng(0).choice([-1, 1], (size, MOST_RANK)) / np.sqrt(MOST_RANK)


def _back_solve(factor: np.ndarray, right: np.ndarray) -> np.ndarray:
    """L'^-1 B, in float32."""
    return solve_triangular(factor.T, right.astype(factor.dtype), check_finite=False).astype(np.float32)
