"""Forward selection of the markers that tell most about one or several models' genomic values.

With effects b and the markers' covariance C, a panel P explains c_P' C_PP^-1 c_P of the genomic value's variance b'Cb,
where c = Cb. Each step adds the marker that raises most the sum of the models' explained shares. It is one step of a
Cholesky factorisation of C, so the first markers of a panel are the panel of that size.

A model with environments has a value in each. Their variances are summed, so a gene that matters at one site counts.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from models.genotypes import kernels
from models.genotypes.genotypes import Markers
from models.genotypes.plants import Plants
from models.imputation.linkage import placed_by_map
from models.numerics.cost import FLOPS, Cost, Sizes
from models.numerics.tiny import TINY
from models.panels.catalogue import Constraints
from models.panels.covariance import MOST_PLANTS, MarkerCovariance
from models.prediction.predictor import Predictor

SECONDS_PER_NUMBER = 2e-10  # of a pass over a float32 matrix


@dataclass(frozen=True)
class Target:
    """A genomic value that a panel is to predict."""

    plants: Plants
    markers: Markers
    effects: np.ndarray  # by marker, after any environment
    entries: np.ndarray  # each marker's, in the catalogue

    @classmethod
    def of(cls, predictor: Predictor, entries: np.ndarray) -> "Target":
        """Return a model's breeding value, which is additive whatever its method."""
        effects = predictor.marker_effects["effect"]
        if predictor.environments and not predictor.pools_environments:
            aims = np.eye(len(predictor.environments.names))
            effects = np.array([predictor.aimed_at(aim).marker_effects["effect"] for aim in aims])
        return cls(predictor.training_set.plants, predictor.panel.markers, effects, entries)


class _Unexplained:
    """What the markers taken so far leave unknown of one target, and of each other marker."""

    def __init__(self, target: Target, count: int) -> None:
        self.covariance, order = MarkerCovariance.of(target.plants, target.markers)
        self.entries = target.entries[order]
        effects = np.atleast_2d(target.effects)[:, order] / max(np.abs(target.effects).max(), TINY)
        with_value = np.array([self.covariance.times(each) for each in effects])
        self.with_value = with_value / np.float32(np.sqrt(max(np.vdot(effects, with_value), 1e-12)))
        self.variances = self.covariance.diagonal.copy()
        self.call_rates = marker_call_rates(target.plants)[order].astype(np.float32)
        self.factor = np.empty((count, len(order)), np.float32)
        self.taken = 0

    def gains(self) -> np.ndarray:
        """Return the share of the value's variance that each marker would add. An assay that fails adds nothing."""
        return self.call_rates * (self.with_value**2).sum(axis=0) / self.variances

    def take(self, entry: int) -> None:
        """Condition on a marker, if the target has it."""
        for marker in np.flatnonzero(self.entries == entry)[:1]:
            earlier = self.factor[: self.taken]
            deviation = np.sqrt(self.variances[marker])
            row = (self.covariance.column(marker) - earlier[:, marker] @ earlier) / deviation
            self.with_value -= row * (self.with_value[:, [marker]] / deviation)
            self.variances -= row**2
            self.variances[marker] = np.inf
            self.factor[self.taken] = row
            self.taken += 1


def choose(
    targets: list[Target],
    constraints: Constraints,
    count: int,
    progress: Callable[[float], None] = lambda share: None,
) -> np.ndarray:
    """Return `count` entries of the catalogue: the required ones, and then the others from the most useful."""
    remainders = [_Unexplained(target, count) for target in targets]
    is_open = constraints.allowed.copy()
    chosen = np.empty(count, int)
    for step in range(count):
        progress(step / count)
        entry = constraints.required[step] if step < len(constraints.required) else _best(remainders, is_open)
        for remainder in remainders:
            remainder.take(entry)
        is_open[entry] = False
        chosen[step] = entry
    return chosen


def _best(remainders: list[_Unexplained], is_open: np.ndarray) -> int:
    gains = np.zeros(len(is_open) + 1)  # the last is for markers that have no entry
    for remainder in remainders:
        gains[remainder.entries] += remainder.gains()
    return int(np.argmax(np.where(is_open, gains[:-1], -1)))


def evenly_spaced(markers: Markers, required: np.ndarray, allowed: np.ndarray, count: int) -> np.ndarray:
    """Return the required columns, and up to `count` with every so many of the allowed ones in the map's order."""
    others = np.setdiff1d(allowed, required)
    others = others[np.argsort(placed_by_map(markers)[others], kind="stable")]
    wanted = min(count - len(required), len(others))
    middles = (np.arange(wanted) + 0.5) * len(others) / max(wanted, 1)
    return np.union1d(required, others[middles.astype(int)])


def marker_call_rates(plants: Plants) -> np.ndarray:
    """Return the share of the plants that have a call at each marker."""
    counts, _, _ = kernels.marker_totals(plants.population.calls, plants.rows)
    return counts / len(plants)


def choice_cost(sizes: Sizes, count: int) -> Cost:
    """Return the cost of one target in a choice of `count` markers."""
    plants = min(sizes.samples, MOST_PLANTS)
    seconds_per_marker = 2 * plants**2 / FLOPS + SECONDS_PER_NUMBER * count * (plants + count / 2)
    return Cost(sizes.inputs * seconds_per_marker, 4 * sizes.inputs * (2 * plants + count))
