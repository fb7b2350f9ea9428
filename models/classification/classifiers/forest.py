"""Bagging (Breiman 1996) and random forest (Breiman 2001): the votes of deep trees, each on a bootstrap sample.

A split lowers Gini's index, as in R's randomForest. Unlike there, traits are compared at sixteen cuts each, and only
the best one is then cut finely.
"""

import math
from abc import abstractmethod
from math import isqrt
from typing import Literal

import numpy as np
from pydantic import Field

from models.classification.classifiers.contract import ClassFit, Classifier, Labelled
from models.fitting.trees.cuts import cut_traits, usual_grids
from models.fitting.trees.growing import Limits, grow
from models.fitting.trees.nodes import Nodes
from models.fitting.trees.voting import VotingTrees
from models.fitting.trees.watch import watched
from models.numerics.cost import Cost, Sizes
from models.numerics.threads import blocks

CUTTING = 0.05  # of the progress
VALUES_AT_ONCE = 2**15  # samples times trees in one part of the work, so that progress is reported often


class VotesFit(ClassFit, tag="votes_fit"):
    trees: VotingTrees

    def predict(self, traits: np.ndarray) -> np.ndarray:
        return self.trees.scores(traits) / len(self.trees.roots)

    def classes_when_replaced(self, traits: np.ndarray, replacements: np.ndarray) -> np.ndarray:
        return self.trees.classes_when_replaced(traits, replacements)


class _Bootstrapped(Classifier):
    trees: int = Field(500, ge=1, le=5000, description="Each casts one vote")
    leaf: int | None = Field(
        None, ge=1, le=10_000, description="The fewest samples in a leaf. Unset: 1 for every 10,000 samples"
    )

    @abstractmethod
    def _in_view(self, varying: int) -> int:
        """The number of traits that a split chooses from."""

    def cost(self, sizes: Sizes) -> Cost:
        """Return the cost if a split looks at the root of the number of traits, as a random forest's does."""
        n = sizes.samples
        p = sizes.inputs
        return Cost(self.trees * n * math.log2(n + 1) * (5e-9 + 2e-9 * p**0.5), 32 * n * p + 4 * self.trees * n)

    def fit(self, training: Labelled) -> VotesFit:
        size = len(training)
        choices = cut_traits(training.traits, usual_grids(training.traits), training.during(0, CUTTING).progress)
        leaf = self.leaf or math.ceil(size / 10000)
        varying_traits = len(choices.sides) // choices.grids
        limits = Limits(size, float(leaf), self._in_view(varying_traits))

        def grow_some(part: slice, status: np.ndarray) -> Nodes:
            random = np.random.default_rng([training.seed, part.start])
            count = part.stop - part.start
            drawn = random.integers(size, size=(count, size)) + size * np.arange(count)[:, None]
            weights = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape)
            keys = random.integers(2**62, size=count)
            return grow(choices, training.y, weights, keys, limits, training.classes, status)

        parts = blocks(self.trees, max(VALUES_AT_ONCE // size, 1))
        nodes = Nodes.joined(watched(grow_some, parts, self.trees, training.during(CUTTING, 1).progress))
        return VotesFit(VotingTrees.of(np.zeros(training.classes), nodes))


class Bagging(_Bootstrapped):
    """Bagging: deep trees that vote, each split choosing from every trait."""

    name: Literal["bagging"] = "bagging"

    def _in_view(self, varying: int) -> int:
        return varying


class RandomForest(_Bootstrapped):
    """Random forest: deep trees that vote, each split choosing from a few random traits."""

    name: Literal["forest"] = "forest"
    traits_per_split: int | None = Field(
        None, ge=1, le=10_000, description="That a split chooses from. Unset: the square root of their number"
    )

    def _in_view(self, varying: int) -> int:
        return self.traits_per_split or isqrt(varying)
