"""Stochastic gradient boosting (Friedman 2002): shallow regression trees, each on what the others left unexplained."""

from typing import Literal

from pydantic import Field

from models.methods.contract import Method, Training
from models.methods.forest import TreesFit, grower


class Boosting(Method):
    """Boosted trees: for a few large genes over a background of small ones."""

    name: Literal["boosting"] = "boosting"
    trees: int = Field(400, ge=1, le=20_000)
    depth: int = Field(4, ge=1, le=12)
    learning_rate: float = Field(0.015, gt=0, le=1, description="The share of each tree that counts")
    leaf: int = Field(5, ge=1, le=10_000, description="The fewest plants in a leaf")
    marker_share: float = Field(0.1, gt=0, le=1, description="Of the markers, that a split chooses from")
    plant_share: float = Field(0.7, gt=0, le=1, description="Of the plants, that a tree sees")

    def fit(self, training: Training) -> TreesFit:
        shape = self.trees, self.depth, self.learning_rate, self.leaf, self.marker_share, self.plant_share
        return TreesFit(grower(training).boosted(*shape))
