"""Whether groups of plants, each plant in one, differ by their conditions or by their genes.

Sites, families and the classes of another trait all go with the scores. The markers tell them apart:

    families differ no more than their kinship allows
    a trait's classes lie in the order that the marker effects within them predict
    sites do neither
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
from scipy.special import fdtrc

from models.genotypes.plants import Plants, is_tall
from models.numerics.levels import crossed, group_means
from models.numerics.tiny import TINY

LIKELY = 2  # standard errors
CLEAR = 3  # standard errors
CHANCE = 1e-4  # below which groups differ by more than their kinship allows
KIN_EXCESS = 10  # the F ratio that groups of relatives must reach, since selection parts families more than drift
NOISE = 0.2  # the residual variance over the genetic. It is taken as small, to give families the benefit of the doubt
MOST_PLANTS = 1000  # that a test looks at
HIDDEN_AGREEMENT = 1.25  # times the overall agreement, which that within groups must pass to show conditions
FOLLOWS = 0.8  # the correlation of groups' means with their numbers, which numbered sites seldom reach
UNEVEN = 0.6  # the smallest group over the largest. A design makes its groups more alike


class GroupTest(Protocol):
    def shows_conditions(self, values: np.ndarray, groups: np.ndarray, strictly: bool) -> bool:
        """Return whether the groups' differences are not genetic. `strictly` is for what is likely to be a trait."""


@dataclass(frozen=True)
class MarkerTest:
    plants: Plants

    def shows_conditions(self, values: np.ndarray, groups: np.ndarray, strictly: bool) -> bool:
        values = values[self._rows]
        groups = crossed(groups[self._rows])
        excess = self._excess_over_kinship(values, groups)
        if not excess or fdtrc(groups.max(), len(groups) - groups.max() - 1, excess) > CHANCE:
            return False
        within = values - group_means(values, groups)
        between = group_means(values, groups) - values.mean()
        signal_within = _evidence(self._from_relatives(within), within, groups)
        shared_signal = _evidence(self._from_relatives(between), within, groups)
        if shared_signal > max(LIKELY, signal_within / 2):
            return False
        groups_are_kin = _evidence(self._from_relatives(between), between) > CLEAR
        if groups_are_kin:
            return not strictly and excess > KIN_EXCESS and signal_within > CLEAR
        return signal_within > (CLEAR if strictly else LIKELY)

    def relatives(self, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the plants that it looks at, of those that `chosen` marks, and how much each tells of each other."""
        among = np.flatnonzero(chosen[self._rows])
        pairs = -self._precision[np.ix_(among, among)]
        np.fill_diagonal(pairs, 0)
        return self._rows[among], pairs

    @cached_property
    def _rows(self) -> np.ndarray:
        """Drawn at random, since an even spread may fall in step with the groups."""
        return np.sort(np.random.default_rng(0).permutation(len(self.plants))[:MOST_PLANTS])

    @cached_property
    def _precision(self) -> np.ndarray:
        """The inverse of the plants' covariance."""
        sample = self.plants.take(self._rows)
        if is_tall(len(self.plants), self.plants.markers):  # no method will need the whole kinship
            sample = sample.on_markers(np.arange(sample.markers))
        kinship = sample.kinship(sample).astype(np.float64)
        return np.linalg.inv(kinship / max(kinship.diagonal().mean(), 1e-12) + NOISE * np.eye(len(kinship)))

    def _from_relatives(self, values: np.ndarray) -> np.ndarray:
        """Each plant's value as the other plants predict it."""
        return values - self._precision @ values / self._precision.diagonal()

    def _excess_over_kinship(self, values: np.ndarray, groups: np.ndarray) -> float:
        """The F ratio of the groups' effects, by generalised least squares."""

        def unexplained(design: np.ndarray) -> float:
            weighted = design.T @ self._precision
            residuals = values - design @ np.linalg.solve(weighted @ design, weighted @ values)
            return float(residuals @ self._precision @ residuals)

        levels = groups.max() + 1
        total = unexplained(np.ones((len(values), 1)))
        return _f_ratio(total, unexplained(np.eye(levels)[groups]), levels, len(values))


@dataclass(frozen=True)
class PredictionTest:
    """For plants whose calls are not at hand. Conditions hide an agreement with their predictions."""

    predicted: np.ndarray

    def shows_conditions(self, values: np.ndarray, groups: np.ndarray, strictly: bool) -> bool:
        within = _evidence(self.predicted, values, groups)
        return within > max(CLEAR if strictly else LIKELY, HIDDEN_AGREEMENT * _evidence(self.predicted, values))


def chance_of_difference(values: np.ndarray, groups: np.ndarray) -> float:
    """Return the p value of the F test that the groups have one mean."""
    within = values - group_means(values, groups)
    levels = len(np.unique(groups))
    ratio = _f_ratio(values.var(), within.var(), levels, len(values))
    return float(fdtrc(levels - 1, len(values) - levels, ratio)) if ratio else 1.0


def grades(scores: np.ndarray, groups: np.ndarray) -> bool:
    """Return whether the groups only cut the scores into adjoining classes, as R, MR and S do."""
    order = np.lexsort((groups, scores))
    gaps = np.diff(scores[order])
    changes = np.diff(groups[order]) != 0
    if changes.sum() >= len(np.unique(groups)):
        return False
    widest_within = gaps[~changes].max(initial=0) or gaps[changes].min()
    return bool(gaps[changes].max() <= widest_within)


def is_scale(numbers: np.ndarray, values: np.ndarray) -> bool:
    """Return whether whole numbers are another trait's scores: the values follow them, and they are unevenly common."""
    levels, groups, sizes = np.unique(numbers, return_inverse=True, return_counts=True)
    if len(levels) == 2:
        return levels[0] == 0
    follows = abs(_evidence(numbers, group_means(values, groups))) > FOLLOWS * np.sqrt(len(values))
    return follows and sizes.min() < UNEVEN * sizes.max()


def _f_ratio(total: float, unexplained: float, levels: int, plants: int) -> float:
    if not 1 < levels < plants or total <= 0:
        return 0.0
    return max(total - unexplained, 0) / (levels - 1) / (max(unexplained, 1e-12 * total) / (plants - levels))


def _evidence(one: np.ndarray, other: np.ndarray, groups: np.ndarray | None = None) -> float:
    """Their correlation, within any groups, in standard errors."""
    groups = np.zeros(len(one), int) if groups is None else groups
    one, other = one - group_means(one, groups), other - group_means(other, groups)
    return float(one @ other / max(np.linalg.norm(one) * np.linalg.norm(other), TINY) * np.sqrt(len(one)))
