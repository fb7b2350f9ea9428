"""What a joint GBLUP keeps of its training plants, to say how reliable a candidate's value is for any aim.

For an aim w, with a = Sigma w, a candidate's kinships k explain (a x k)'P(a x k) of its variance w'Sigma w G_cc. P has
a row for every cell, and is never formed. Instead G, with eigenvalues d and eigenvectors Q, is flattened:

    G ~ Q_0 (D_0 - t) Q_0' + tI, which keeps the leading eigenvalues and gives all others their mean t

That model's P is exact and cheap for any empty cells, as it has only a few effects beside each plant's own. Then k is
rescaled along each other eigenvector, by what its true eigenvalue changes if all plants had the mean information.
Without empty cells or weights the result is exact. The columns' means are allowed for, and other fixed effects are not.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from scipy.linalg import block_diag

from models.base.record import Record
from models.fitting.mixed.spectrum import Spectrum
from models.genotypes.plants import Plants
from models.numerics import cholesky
from models.numerics.threads import blocks
from models.numerics.tiny import TINY
from models.training.estimation_loss import EstimationLoss
from models.training.reference import ROWS_AT_ONCE, EffectCovariance, TrainingPlants, full_self_kinship

MOST_VECTORS = 1000  # of a kinship, that are kept
LEADING_EFFECTS = 800  # eigenvectors times columns, that are solved for exactly
LEAST_FLAT = 0.05  # of the mean eigenvalue. With less, P would be a difference of large numbers
JITTER = 1e-6  # of a variance, to invert a covariance that is on its boundary


@dataclass(frozen=True)
class Explained:
    """For one aim, k explains z'Ez + sum(`by_plant` f (f + 2s)), where z = Q'k, f = `rest_scale` (k - Qz).

    s is the part of k in the basis, as rescaled for the columns' mean, which saves a product for every aim.
    """

    in_basis: np.ndarray  # E
    by_plant: np.ndarray
    rest_scale: float
    basis_scales: np.ndarray  # s = Q (`basis_scales` z)


class KinshipBasis(Record, tag="kinship_basis"):
    """A centred kinship's largest eigenvalues with their vectors, and a summary of the others."""

    values: np.ndarray  # descending
    vectors: np.ndarray  # a plant a row, float32
    other_sum: float
    other_typical: float  # their mean when each is weighed by itself, as a candidate's kinships weigh them

    @classmethod
    def of(cls, kinship: np.ndarray, spectrum: Spectrum | None = None) -> "KinshipBasis":
        """Return the basis of a kinship, from its spectrum if a fit has found that already."""
        plants = len(kinship)
        spectrum = spectrum or Spectrum.of([kinship], plants <= MOST_VECTORS, np.float32)
        kept = np.argsort(-spectrum.values[0, :-1])[:MOST_VECTORS]
        values = spectrum.values[0, kept]
        means = kinship.mean(axis=1, dtype=np.float64)
        squares = np.vecdot(kinship, kinship).sum(dtype=np.float64) - 2 * plants * means @ means + means.sum() ** 2
        other_squares = max(squares - values @ values, 0)
        other_sum = max(spectrum.values[0] @ spectrum.counts - values.sum(), 0)
        typical = other_squares / other_sum if other_squares < other_sum * values[-1] else values[-1]
        vectors = np.ascontiguousarray(spectrum.vectors[kept].T, np.float32)
        return cls(values, vectors, float(other_sum), float(typical))


class JointReference(Record, tag="joint_reference"):
    plants: Plants
    weights: np.ndarray  # [plant, column], with 0 in an empty cell
    genetic: np.ndarray  # Sigma
    unexplained: np.ndarray  # the covariance of a plant's own merit and dominance, which more records do not lessen
    residual: np.ndarray
    basis: KinshipBasis
    loss: EstimationLoss | None = None

    def aimed_at(self, aim: np.ndarray) -> "AimedReference":
        """Return the reference of this weighted sum of the columns."""
        return AimedReference(self.plants, self, aim)

    def reliabilities(self, candidates: Plants, marker_variances: np.ndarray, aims: np.ndarray) -> np.ndarray:
        """Return [plant, aim] reliabilities, for weights [aim, column]."""
        return np.minimum(
            self.explained(candidates, aims) / full_self_kinship(candidates, marker_variances)[:, None], 1
        )

    def explained(self, candidates: Plants, aims: np.ndarray) -> np.ndarray:
        """Return [plant, aim]: how much of a candidate's kinship with itself the records explain."""
        kinships = self.plants.kinship(candidates).T.astype(np.float64)
        kinships -= kinships.mean(axis=1, keepdims=True)  # the columns' means absorb what all plants share
        in_basis = kinships @ self._vectors
        rest = kinships - in_basis @ self._vectors.T
        of_mean = self._for_aim((1 / len(self.genetic),) * len(self.genetic))
        crossed = 2 * rest * (in_basis * of_mean.basis_scales @ self._vectors.T)
        squares = rest**2
        explained = np.empty((len(candidates), len(aims)))
        for place, aim in enumerate(aims.tolist()):
            part = self._for_aim(tuple(aim))
            outside = part.rest_scale * (part.rest_scale * (squares @ part.by_plant) + crossed @ part.by_plant)
            explained[:, place] = np.vecdot(in_basis @ part.in_basis, in_basis) + outside
        return explained.clip(0)

    def effect_covariance(self, aim: np.ndarray, additive_variance: float) -> EffectCovariance:
        """Return the posterior covariance of an aim's marker effects. Outside the basis, all are known alike."""
        plants = self.plants
        explained = self._for_aim(tuple(aim.tolist()))
        values = self.basis.values
        kept = np.flatnonzero(values > 1e-5 * values[0])
        roots = np.sqrt(values[kept])
        outside = self.basis.other_sum * explained.rest_scale**2 * explained.by_plant.mean()
        elsewhere = min(outside / max(plants.markers - len(kept), 1), 1)
        shares, axes = np.linalg.eigh(roots[:, None] * explained.in_basis[np.ix_(kept, kept)] * roots)
        lengths = np.sqrt((shares.clip(elsewhere, 1) - elsewhere) / plants.population.scale)
        by_plant = (self._vectors[:, kept] / roots @ axes * lengths).astype(np.float32)
        parts = blocks(plants.markers, ROWS_AT_ONCE)
        root = np.vstack([plants.centred(markers, np.float32).T @ by_plant for markers in parts])
        prior = additive_variance / plants.population.scale
        return EffectCovariance(np.full(len(root), prior * (1 - elsewhere)), root, -prior)

    @cached_property
    def _vectors(self) -> np.ndarray:
        return self.basis.vectors.astype(np.float64)

    @cached_property
    def _for_aim(self) -> Callable[[tuple[float, ...]], Explained]:
        """It remembers each column's, and a few more."""
        return lru_cache(len(self.genetic) + 8)(FlattenedModel(self).explained)


class AimedReference(TrainingPlants, tag="aimed_reference"):
    """A joint reference, for one weighted sum of its columns."""

    joint: JointReference
    aim: np.ndarray

    def effect_covariance(self, additive_variance: float) -> EffectCovariance:
        return self.joint.effect_covariance(self.aim, additive_variance)

    def _explained(self, candidates: Plants) -> np.ndarray:
        return self.joint.explained(candidates, self.aim[None])[:, 0]


class FlattenedModel:
    """The model with the flattened kinship, in units of each column's standard deviation."""

    def __init__(self, reference: JointReference) -> None:
        plants, columns = reference.weights.shape
        values = reference.basis.values
        self.eigenvalues = values
        self.loss = reference.loss
        self.other_typical = reference.basis.other_typical
        self.basis = reference.basis.vectors
        most_weights = np.where(reference.weights.any(axis=0), reference.weights.max(axis=0), 1)
        weights = reference.weights / most_weights
        residual = reference.residual / np.sqrt(np.outer(most_weights, most_weights))
        self.units = np.sqrt((reference.genetic + reference.unexplained + residual).diagonal())
        units = np.outer(self.units, self.units)
        genetic = reference.genetic / units
        self.genetic = genetic + JITTER * np.diag(genetic.diagonal() + JITTER)

        total = values.sum() + reference.basis.other_sum
        most = min(LEADING_EFFECTS // columns, len(values))
        self.flat = max((total - values[:most].sum()) / max(plants - most, 1), LEAST_FLAT * total / plants)
        self.leading = int(np.count_nonzero(values[:most] > self.flat))
        own = self.flat * self.genetic + reference.unexplained / units
        self.information = _information(weights, own, residual / units)
        loadings = self.basis[:, : self.leading] * np.sqrt(values[: self.leading] - self.flat)
        self.design = np.column_stack([np.ones(plants), loadings]).astype(np.float32)
        self.factor = self._factor_of_equations()

    def explained(self, aim: tuple[float, ...]) -> Explained:
        """Return what kinships explain for this aim, as a share of its variance."""
        weights = np.array(aim) * self.units
        weights /= np.sqrt(max(weights @ self.genetic @ weights, TINY))
        if self.loss:
            weights *= np.sqrt(self.loss.share_kept(np.array(aim)))
        covariances = (self.genetic @ weights).astype(np.float32)
        pulls = self.information @ covariances
        by_plant = pulls @ covariances
        images = (pulls[:, :, None] * self.design[:, None, :]).reshape(len(pulls), -1)
        absorbed = cholesky.substitute(self.factor, images.T @ self.basis)
        scaled = self.basis * np.sqrt(by_plant.clip(0))[:, None]
        in_basis = scaled.T @ scaled - absorbed.T @ absorbed
        ratios = self._ratios(weights, np.append(self.eigenvalues, self.other_typical))
        is_leading = np.arange(len(self.eigenvalues)) < self.leading
        roots = np.where(is_leading, 1, np.sqrt(ratios[:-1]))
        basis_scales = np.where(is_leading, ratios[:-1], roots)
        return Explained(roots[:, None] * in_basis * roots, by_plant, float(np.sqrt(ratios[-1])), basis_scales)

    def _ratios(self, weights: np.ndarray, eigenvalues: np.ndarray) -> np.ndarray:
        """a'Pa along eigenvectors with these eigenvalues, over that with the flat one, at the mean information."""
        root = np.linalg.cholesky(self.genetic)
        precisions, axes = np.linalg.eigh(root.T @ self.information.mean(axis=0, dtype=np.float64) @ root)
        parts = (weights @ root @ axes) ** 2 * precisions.clip(0)
        divisors = 1 + np.outer(eigenvalues - self.flat, precisions)
        return np.sum(parts / divisors.clip(JITTER), axis=1) / max(parts.sum(), TINY)

    def _factor_of_equations(self) -> np.ndarray:
        """Of Henderson's equations for the mean and the leading effects, a column after another."""
        columns = len(self.genetic)
        effects = self.design.shape[1]
        design = self.design.astype(np.float64)
        equations: np.ndarray = np.kron(np.linalg.inv(self.genetic), block_diag(0, np.eye(self.leading)))
        for column in range(columns):
            images = self.information[:, column, : column + 1, None] * design[:, None, :]
            rows = slice(column * effects, (column + 1) * effects)
            equations[rows, : rows.stop] += design.T @ images.reshape(len(design), -1)
        equations[np.diag_indices_from(equations)] += JITTER
        return cholesky.factorise(equations)


def _information(weights: np.ndarray, own: np.ndarray, residual: np.ndarray) -> np.ndarray:
    """[plant, column, column]: the inverse covariance of each plant's cells, with 0 for the empty ones."""
    information = np.empty((len(weights), *own.shape), np.float32)
    for rows in blocks(len(weights), 256):
        roots = np.sqrt(weights[rows])
        scales = roots[:, :, None] * roots[:, None, :]
        weighted = np.where(scales > 0, scales * own + residual, np.eye(len(own)))
        information[rows] = scales * np.linalg.inv(weighted)
    return information
