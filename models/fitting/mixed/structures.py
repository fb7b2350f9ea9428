"""Forms of a covariance among columns. Each is positive semi-definite at any parameters above its floors.

A column with too few cells has no parameters of its own, and takes the mean of the others'. A form's `sharing` says
so: it has a row for each column, which weighs the sets of parameters.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import qr

from models.fitting.mixed.solver import GENETIC_FLOOR

LEAST_START = 0.02  # of a variance, for each of its parts: at zero a loading has no slope to climb


def sharing_among(has_own: np.ndarray) -> np.ndarray:
    """Return [column, set] weights, with a set of parameters for each column that has its own, or else one for all.

    >>> sharing_among(np.array([True, False, True])).tolist()
    [[1.0, 0.0], [0.5, 0.5], [0.0, 1.0]]
    """
    if not has_own.any():
        return np.ones((len(has_own), 1))
    sharing = np.eye(len(has_own))[:, has_own]
    sharing[~has_own] = 1 / has_own.sum()
    return sharing


@dataclass(frozen=True)
class Factors:
    """LL' + diag(psi), with the loadings L first among the parameters."""

    sharing: np.ndarray
    is_free: np.ndarray  # [set, factor]. Other loadings are zero
    has_specific: bool  # whether there is a psi
    floor: float = GENETIC_FLOOR  # of a column's variance: for psi or, in a triangle, for each pivot's square

    @classmethod
    def diagonal(cls, sharing: np.ndarray, floor: float) -> "Factors":
        """Return the form of independent columns."""
        return cls(sharing, np.ones((sharing.shape[1], 0), bool), True, floor)

    @classmethod
    def one_factor(cls, sharing: np.ndarray) -> "Factors":
        """Return the form of one effect that all columns share, each at its own scale."""
        return cls(sharing, np.ones((sharing.shape[1], 1), bool), False, 0)

    @classmethod
    def analytic(cls, sharing: np.ndarray, order: int, rough: np.ndarray) -> "Factors":
        """Return the factor-analytic form. The zeros that fix its rotation are where `rough` determines them best."""
        pivots = qr(_principal_loadings(sharing, rough, order).T, mode="r", pivoting=True)[1]
        return cls(sharing, np.tri(len(pivots), order, dtype=bool)[np.argsort(pivots)], True)

    @classmethod
    def unstructured(cls, is_estimable: np.ndarray, floor: float = 0) -> "Factors":
        """Return the form of a Cholesky factor, with a parameter for each pair whose covariance is estimable."""
        return cls(np.eye(len(is_estimable)), np.tril(is_estimable), False, floor)

    @property
    def size(self) -> int:
        """The number of parameters."""
        return len(self._sets) + self.has_specific * len(self.is_free)

    def start(self, rough: np.ndarray) -> np.ndarray:
        sets, order = self.is_free.shape
        if self._is_triangle:
            return np.linalg.cholesky(_by_set(self.sharing, _by_set(self.sharing, rough).T))[self.is_free]
        loadings = _principal_loadings(self.sharing, rough, order)
        if order > 1:
            pivots = np.argsort(self.is_free.sum(axis=1), kind="stable")[: order - 1]
            loadings = loadings @ qr(loadings[pivots].T)[0]
        variances = _by_set(self.sharing, rough.diagonal())
        specific = np.maximum(variances - np.vecdot(loadings, loadings), LEAST_START * variances)
        return np.append(loadings[self.is_free], specific[: sets * self.has_specific])

    def floors(self, variances: np.ndarray) -> np.ndarray:
        least = self.floor * _by_set(self.sharing, variances)
        loadings = np.full(self.is_free.shape, -np.inf)
        if self._is_triangle and self.floor:
            np.fill_diagonal(loadings, np.sqrt(least))
        return np.append(loadings[self.is_free], least if self.has_specific else [])

    def matrix(self, parameters: np.ndarray) -> np.ndarray:
        loadings = self._loadings(parameters)
        common = loadings @ loadings.T
        return common + np.diag(self.sharing @ parameters[len(self._sets) :]) if self.has_specific else common

    def derivatives(self, parameters: np.ndarray) -> np.ndarray:
        halves = self.sharing.T[self._sets, :, None] * self._loadings(parameters).T[self._factors, None, :]
        of_loadings = halves + halves.mT
        if not self.has_specific:
            return of_loadings
        return np.concatenate([of_loadings, self.sharing.T[:, :, None] * np.eye(len(self.sharing))])

    def curvature(self, parameters: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        among_sets = self.sharing.T @ gradient @ self.sharing
        of_loadings = 2 * among_sets[np.ix_(self._sets, self._sets)] * (self._factors[:, None] == self._factors)
        return np.pad(of_loadings, (0, self.size - len(of_loadings)))

    @property
    def _is_triangle(self) -> bool:
        return not self.has_specific and len(self.is_free) == self.is_free.shape[1]

    @cached_property
    def _sets(self) -> np.ndarray:
        return np.nonzero(self.is_free)[0]

    @cached_property
    def _factors(self) -> np.ndarray:
        return np.nonzero(self.is_free)[1]

    def _loadings(self, parameters: np.ndarray) -> np.ndarray:
        loadings = np.zeros(self.is_free.shape)
        loadings[self.is_free] = parameters[: len(self._sets)]
        return self.sharing @ loadings


@dataclass(frozen=True)
class Uniform:
    """One correlation for all pairs. The parameters are standard deviations, then an angle that bounds it."""

    sharing: np.ndarray

    @property
    def size(self) -> int:
        """The number of parameters."""
        return self.sharing.shape[1] + 1

    def start(self, rough: np.ndarray) -> np.ndarray:
        deviations = np.sqrt(rough.diagonal())
        correlation = np.sum(rough * self._pairs) / (deviations @ self._pairs @ deviations)
        sine = (correlation - 1) / self._amplitude + 1
        return np.append(_by_set(self.sharing, deviations), np.arcsin(np.clip(sine, -0.95, 0.95)))

    def floors(self, variances: np.ndarray) -> np.ndarray:
        return np.append(np.sqrt(GENETIC_FLOOR * _by_set(self.sharing, variances)), -np.inf)

    def matrix(self, parameters: np.ndarray) -> np.ndarray:
        deviations = self.sharing @ parameters[:-1]
        return np.outer(deviations, deviations) * self._correlations(parameters[-1])

    def derivatives(self, parameters: np.ndarray) -> np.ndarray:
        deviations = self.sharing @ parameters[:-1]
        halves = self.sharing.T[:, :, None] * deviations * self._correlations(parameters[-1])
        of_angle = self._amplitude * np.cos(parameters[-1]) * np.outer(deviations, deviations) * self._pairs
        return np.concatenate([halves + halves.mT, [of_angle]])

    def curvature(self, parameters: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        deviations = self.sharing @ parameters[:-1]
        angle = parameters[-1]
        pulls = self._amplitude * (gradient * self._pairs) @ deviations
        curvature = np.empty((self.size, self.size))
        curvature[:-1, :-1] = 2 * self.sharing.T @ (gradient * self._correlations(angle)) @ self.sharing
        curvature[-1, :-1] = curvature[:-1, -1] = 2 * np.cos(angle) * pulls @ self.sharing
        curvature[-1, -1] = -np.sin(angle) * pulls @ deviations
        return curvature

    @property
    def _pairs(self) -> np.ndarray:
        return 1 - np.eye(len(self.sharing))

    @property
    def _amplitude(self) -> float:
        """Half the correlation's range, which is from -1 / (columns - 1) to 1."""
        return (1 + 1 / (len(self.sharing) - 1)) / 2

    def _correlations(self, angle: float) -> np.ndarray:
        return 1 + self._amplitude * (np.sin(angle) - 1) * self._pairs


Form = Factors | Uniform


def _by_set(sharing: np.ndarray, by_column: np.ndarray) -> np.ndarray:
    """The mean of the rows of the columns that rest on each set alone."""
    members = sharing == 1
    return (members / members.sum(axis=0)).T @ by_column


def _principal_loadings(sharing: np.ndarray, rough: np.ndarray, order: int) -> np.ndarray:
    """[set, factor]: the leading components, less the variance that the others have (Tipping and Bishop 1999)."""
    values, vectors = np.linalg.eigh(_by_set(sharing, _by_set(sharing, rough).T))
    others, leading = np.split(values, [len(values) - order])
    lengths = np.sqrt(np.maximum(leading - others.mean(), LEAST_START * values.mean()))
    return (vectors[:, len(others) :] * lengths)[:, ::-1]
