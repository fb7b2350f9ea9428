"""Stochastic gradient boosting (Friedman 2002): shallow regression trees, each on what the others left unexplained."""

from typing import Literal

from pydantic import Field

from models.methods.forest import TreesFit, grower, tree_cost
from models.numerics.cost import Cost, Sizes
from models.training.contract import Method, Training

USUAL_LEAF = 20  # plants, whose mean is steady enough for a noisy trait
MIN_LEAVES = 7  # that a small training must still be able to fill


class Boosting(Method):
    """Boosted trees: for a few large genes over a background of small ones."""

    name: Literal["boosting"] = "boosting"
    trees: int = Field(600, ge=1, le=20_000)
    depth: int = Field(5, ge=1, le=12)
    learning_rate: float = Field(0.01, gt=0, le=1, description="The share of each tree that counts")
    leaf: int | None = Field(None, ge=1, le=10_000, description="The fewest plants in a leaf. Unset: 20, or a seventh")
    marker_share: float = Field(0.1, gt=0, le=1, description="Of the markers, that a split chooses from")
    plant_share: float = Field(0.9, gt=0, le=1, description="Of the plants, that a tree sees")

    def cost(self, sizes: Sizes) -> Cost:
        return self.trees * tree_cost(sizes, self.depth, self.marker_share)

    def fit(self, training: Training) -> TreesFit:
        leaf = self.leaf or min(max(len(training.y) // MIN_LEAVES, 2), USUAL_LEAF)
        trees = grower(training).boosted(
            self.trees, self.depth, self.learning_rate, leaf, self.marker_share, self.plant_share
        )
        return TreesFit(trees)
