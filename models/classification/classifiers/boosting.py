"""Multinomial boosting (Friedman 2001, 2002): a class's probability is the softmax of a sum of shallow trees.

Unlike R's gbm, it starts from the classes' shares, `depth` counts levels rather than splits, Newton's steps are
bounded, and leaves shrink to suit few samples.
"""

from typing import Literal

import numpy as np
from pydantic import Field
from scipy.special import softmax

from models.classification.classifiers.contract import Classifier, Labelled
from models.classification.classifiers.forest import CUTTING, VotesFit
from models.fitting.trees.cuts import cut_traits, usual_grids
from models.fitting.trees.growing import Limits
from models.fitting.trees.multinomial import GRAIN, boost
from models.fitting.trees.nodes import Nodes
from models.fitting.trees.voting import VotingTrees
from models.fitting.trees.watch import watched
from models.numerics.cost import Cost, Sizes

ABSENT = -1e9  # the score of a class with no samples
USUAL_LEAF = 10  # samples, unless classes are so small that each could not fill four leaves


class BoostedVotesFit(VotesFit, tag="boosted_votes_fit"):
    def predict(self, traits: np.ndarray) -> np.ndarray:
        return softmax(self.trees.scores(traits), axis=1)


class MultinomialBoosting(Classifier):
    """Boosting: shallow trees for each class, each correcting those before it."""

    name: Literal["boosting"] = "boosting"
    rounds: int = Field(500, ge=1, le=5000, description="Each adds a tree for every class")
    depth: int = Field(2, ge=1, le=6, description="The most splits between a root and a leaf")
    learning_rate: float = Field(0.01, gt=0, le=1, description="The share of each tree that counts")
    leaf: int | None = Field(
        None, ge=1, le=10_000, description="The fewest samples in a leaf. Unset: 10, or a quarter of an average class"
    )
    sample_share: float = Field(0.5, gt=0, le=1, description="Of the samples, that a round sees")

    def cost(self, sizes: Sizes) -> Cost:
        values = sizes.samples * sizes.inputs
        return Cost(self.rounds * sizes.classes * self.depth * self.sample_share * 1e-9 * values, 32 * values)

    def fit(self, training: Labelled) -> BoostedVotesFit:
        size = len(training)
        present = np.flatnonzero(training.counts)
        choices = cut_traits(training.traits, usual_grids(training.traits), training.during(0, CUTTING).progress)
        leaf = self.leaf or min(max(size // (4 * len(present)), 1), USUAL_LEAF)
        limits = Limits(self.depth, float(leaf), len(choices.sides))
        bag = min(max(round(self.sample_share * size), 2), size)
        intercepts = np.full(training.classes, ABSENT)
        intercepts[present] = np.rint(np.log(training.counts[present] / size) / GRAIN) * GRAIN
        y = training.y.astype(np.int64)
        scores = np.tile(intercepts[present], (size, 1))
        key = int(np.random.default_rng(training.seed).integers(2**62))
        room = Nodes.room(self.rounds * len(present), bag, self.depth)

        def fill(nodes: Nodes, status: np.ndarray) -> Nodes:
            return nodes.first(boost(choices, y, present, scores, bag, self.learning_rate, key, limits, nodes, status))

        [nodes] = watched(fill, [room], len(room.roots), training.during(CUTTING, 1).progress)
        return BoostedVotesFit(VotingTrees.of(intercepts, nodes))
