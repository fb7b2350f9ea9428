"""One classification tree (Breiman et al. 1984), split by entropy.

It stops as R's `tree` does, when a split would remove under 1% of the root's entropy or leave under five samples.
Unlike there, both limits ease for small or many classes, and a split whose sides name the same class is undone.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from pydantic import Field
from scipy.special import entr

from models.classification.classifiers.contract import Classifier, Labelled, Rule
from models.classification.classifiers.forest import CUTTING, VotesFit
from models.fitting.trees.cuts import cut_traits
from models.fitting.trees.growing import Limits, grow
from models.fitting.trees.nodes import LEAF
from models.fitting.trees.voting import VotingTrees
from models.fitting.trees.watch import watched
from models.numerics.cost import Cost, Sizes

GRIDS = 64  # so every cut is tried, up to 1,025 distinct values
USUAL_GAIN = 0.01  # of the root's entropy. Splits that remove less mostly fit noise
GAIN_OF_A_CLASS = 0.1  # over the number of classes, so that one among many can still be split off
LEAST_FALL = 1e-4  # in entropy. Less is rounding
USUAL_LEAF = 5  # samples, unless classes are so small that a leaf could not hold one alone


class OneTreeFit(VotesFit, tag="one_tree_fit"):
    counts: np.ndarray  # [node, class]

    def predict(self, traits: np.ndarray) -> np.ndarray:
        return _smoothed(self.counts)[self.trees.leaves(traits)]

    def describe(self) -> dict[str, Any]:
        return {"leaves": len(self.rules())}

    def rules(self) -> list[Rule]:
        return list(self._rules_under(0, {}))

    def _rules_under(self, node: int, bounds: dict[int, tuple[float, float]]) -> Iterator[Rule]:
        trait = int(self.trees.features[node])
        cut = float(self.trees.numbers[node])
        child = self.trees.children[node]
        if trait == LEAF:
            yield Rule(bounds, self.counts[node])
            return
        low, high = bounds.get(trait, (-np.inf, np.inf))
        yield from self._rules_under(child, bounds | {trait: (low, cut)})
        yield from self._rules_under(child + 1, bounds | {trait: (cut, high)})


class ClassificationTree(Classifier):
    """Decision tree: a few rules that can be read and applied by hand."""

    name: Literal["tree"] = "tree"
    depth: int = Field(30, ge=1, le=30, description="The most splits between the root and a leaf")
    leaf: int | None = Field(
        None, ge=1, le=10_000, description="The fewest samples in a leaf. Unset: 5, or half of an average class"
    )
    least_gain: float | None = Field(
        None,
        ge=0,
        le=1,
        description="The share of the root's entropy that a split must remove. Unset: 0.01, or 0.1 / classes",
    )

    def cost(self, sizes: Sizes) -> Cost:
        return Cost(2e-7 * sizes.samples * sizes.inputs, 100 * sizes.samples * sizes.inputs)

    def fit(self, training: Labelled) -> OneTreeFit:
        size = len(training)
        present = int(np.count_nonzero(training.counts))
        choices = cut_traits(training.traits, GRIDS, training.during(0, CUTTING).progress)._replace(grids=1)
        gain = min(USUAL_GAIN, GAIN_OF_A_CLASS / present) if self.least_gain is None else self.least_gain
        fall = max(gain * size * float(entr(training.counts / size).sum()), LEAST_FALL)
        leaf = self.leaf or min(max(size // (2 * present), 1), USUAL_LEAF)
        limits = Limits(self.depth, float(leaf), len(choices.sides), fall, by_entropy=True)
        key = np.zeros(1, np.int64)
        [nodes] = watched(
            lambda weights, status: grow(choices, training.y, weights, key, limits, training.classes, status),
            [np.ones((1, size))],
            1,
            training.during(CUTTING, 1).progress,
        )
        return _pruned(VotingTrees.of(np.zeros(training.classes), nodes), training)


def _pruned(tree: VotingTrees, training: Labelled) -> OneTreeFit:
    """From the leaves up, undo the splits that change no sample's class."""
    features = tree.features.copy()
    counts = np.zeros((len(tree.features), training.classes), np.int64)
    np.add.at(counts, (tree.leaves(training.traits), training.y), 1)
    inner_nodes = [(node, tree.children[node]) for node in np.flatnonzero(features != LEAF)[::-1]]
    for node, child in inner_nodes:
        counts[node] = counts[child] + counts[child + 1]
    classes = _smoothed(counts).argmax(axis=1).astype(np.int32)
    for node, child in inner_nodes:
        if features[child] == features[child + 1] == LEAF and classes[child] == classes[child + 1]:
            features[node] = LEAF
    numbers = np.where(features == LEAF, 1.0, tree.numbers)
    children = np.where(features == LEAF, classes, tree.children)
    return OneTreeFit(replace(tree, features=features, numbers=numbers, children=children), counts)


def _smoothed(counts: np.ndarray) -> np.ndarray:
    """As if each node held one more sample, shared among the classes as the root's are."""
    return (counts + counts[0] / counts[0].sum()) / (counts.sum(axis=1, keepdims=True) + 1)
