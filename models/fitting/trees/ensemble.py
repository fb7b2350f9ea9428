"""Regression trees on markers as they are stored, and the two ways of growing them."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from models.base.record import Record
from models.fitting.trees.cuts import MarkerSplits
from models.fitting.trees.growing import Choices, Limits, grow, side_of
from models.fitting.trees.nodes import LEAF, Nodes
from models.genotypes.imputed import dosage_of
from models.genotypes.plants import Plants
from models.numerics.jit import kernel
from models.numerics.threads import blocks, in_parallel
from models.numerics.vectors import WIDTH

MOST_SPLITS = 8192  # that a node looks at when it is given a share of them; more are slower and no better
HEAVIEST = 3  # plants that one may count as, so that a replicated check does not fill a leaf


class Trees(Record, tag="marker_trees"):
    """A plant's value is the intercept plus a leaf's value from each tree.

    A dosage between a split's two sides, such as a hybrid's among inbreds or one that fills a gap, goes
    down both branches in proportion. Sent down one, its value would depend on which allele is counted.
    """

    intercept: float
    roots: np.ndarray
    markers: np.ndarray  # by node; LEAF at a leaf
    numbers: np.ndarray  # the dosage of the lower side, or a leaf's value
    gaps: np.ndarray  # from there to the upper side
    children: np.ndarray  # the first; a plant above the cut goes to the next node
    importances: np.ndarray  # each marker's share of the fall in squared error

    def of(self, plants: Plants) -> np.ndarray:
        """Return each plant's value."""
        nodes = self.roots, self.markers, self.numbers, self.gaps, self.children
        population = plants.population
        return self.intercept + _walk(population.calls, plants.rows, population.means, population.step, *nodes)


@dataclass(frozen=True)
class Grower:
    plants: Plants
    y: np.ndarray
    weights: np.ndarray
    seed: int
    progress: Callable[[float], None]

    def forest(self, count: int, leaf: float, marker_share: float) -> Trees:
        """Return deep trees on bootstrap samples, averaged (Breiman 2001). With every marker in view it is bagging."""
        splits, y, weights = self._prepared()
        limits = Limits(len(y), float(leaf), _windows(splits, marker_share))

        def grow_some(part: slice) -> Nodes:
            self.progress(part.start / count)
            random = np.random.default_rng([self.seed, part.start])
            samples = random.multinomial(len(y), np.full(len(y), 1 / len(y)), part.stop - part.start)
            keys = random.integers(2**62, size=len(samples))
            return grow(Choices(splits.sides), y, weights * samples, keys, limits)

        return self._stored(splits, Nodes.joined(in_parallel(grow_some, blocks(count, 16))), 1 / count)

    def boosted(
        self, count: int, depth: int, rate: float, leaf: float, marker_share: float, plant_share: float
    ) -> Trees:
        """Return shallow trees, each on what the others left in a random share of the plants (Friedman 2002)."""
        splits, residuals, weights = self._prepared()
        random = np.random.default_rng(self.seed)
        trees = []
        choices = Choices(splits.sides)
        limits = Limits(depth, float(leaf), _windows(splits, marker_share))
        for number in range(count):
            self.progress(number / count)
            sample = random.permutation(len(weights)) < max(plant_share * len(weights), 1)
            tree = grow(choices, residuals, (weights * sample)[None], np.array([random.integers(2**62)]), limits)
            residuals -= rate * tree.numbers[_leaves(splits.sides, tree.features, tree.children, depth)]
            trees.append(tree)
        return self._stored(splits, Nodes.joined(trees), rate)

    @property
    def _units(self) -> tuple[float, float]:
        return float(np.average(self.y, weights=self.weights)), float(self.y.std()) or 1.0

    def _prepared(self) -> tuple[MarkerSplits, np.ndarray, np.ndarray]:
        """A leaf's size is a sum of weights. So the median counts as one plant, and a replicated check as three."""
        centre, spread = self._units
        weights = np.minimum(self.weights / np.median(self.weights), HEAVIEST)
        return MarkerSplits.of(self.plants, self.seed), (self.y - centre) / spread, weights

    def _stored(self, splits: MarkerSplits, nodes: Nodes, factor: float) -> Trees:
        centre, spread = self._units
        roots, features, means, children, falls = nodes
        is_inner = features != LEAF
        chosen = features[is_inner]
        markers = np.full(len(features), LEAF, np.int32)
        markers[is_inner] = splits.markers[chosen]
        numbers = means.astype(np.float32) * np.float32(factor * spread)
        numbers[is_inner] = splits.lows[chosen]
        gaps = np.ones(len(features), np.int8)
        gaps[is_inner] = (splits.highs - splits.lows)[chosen]
        total_fall = max(falls.sum(dtype=np.float64), 1e-30)
        importances = np.bincount(markers[is_inner], falls[is_inner], self.plants.markers) / total_fall
        return Trees(centre, roots, markers, numbers, gaps, children, importances)


def _windows(splits: MarkerSplits, share: float) -> int:
    """How many windows of splits a node looks at."""
    if share == 1:
        return len(splits.sides)
    in_view = min(int(share * len(splits.markers)) + 1, MOST_SPLITS)
    return math.ceil(in_view / WIDTH)


@kernel
def _leaves(sides: np.ndarray, features: np.ndarray, children: np.ndarray, depth: int) -> np.ndarray:
    """Where each training plant ends in one tree. Level by level, no plant's step waits for its last."""
    leaves = np.zeros(sides.shape[1], np.int64)
    for _ in range(depth):
        for plant in range(len(leaves)):
            node = np.uint32(leaves[plant])
            below = children[node] + side_of(sides, max(features[node], 0), plant)
            leaves[plant] += (below - node) * (features[node] != LEAF)
    return leaves


@kernel
def _walk(
    calls: np.ndarray,
    rows: np.ndarray,
    means: np.ndarray,
    step: float,
    roots: np.ndarray,
    markers: np.ndarray,
    numbers: np.ndarray,
    gaps: np.ndarray,
    children: np.ndarray,
) -> np.ndarray:
    totals = np.zeros(len(rows))
    pending = np.empty(len(markers), np.int32)
    shares = np.empty(len(markers))
    for root in roots:
        for plant in range(len(rows)):
            pending[0] = root
            shares[0] = 1.0
            count = 1
            while count:
                count -= 1
                node = pending[count]
                share = shares[count]
                if markers[node] == LEAF:
                    totals[plant] += share * numbers[node]
                    continue
                dosage = dosage_of(calls[rows[plant], markers[node]], means[markers[node]], step)
                above = min(max((dosage - numbers[node]) / gaps[node], 0.0), 1.0)
                for side, part in enumerate((1 - above, above)):
                    if part > 0:
                        pending[count] = children[node] + side
                        shares[count] = share * part
                        count += 1
    return totals
