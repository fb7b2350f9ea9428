"""A fit of several columns at once. A column is an environment or a trait, and a cell is a plant in a column.

An aim is a weight for each column. A fit that is aimed is an ordinary fit of that weighted sum.
"""

from typing import Literal

import numpy as np
from pydantic import BaseModel, Field

from models.base.notices import NoticeText, Warned
from models.genotypes.plants import Plants
from models.training.contract import Fit


class JointFit(Fit):
    def predict_columns(self, plants: Plants) -> np.ndarray:
        """Return [plant, column] predictions, each on its column's scale."""
        raise NotImplementedError

    def aimed_at(self, weights: np.ndarray) -> Fit:
        """Return the fit of this weighted sum of the columns."""
        raise NotImplementedError

    def predict(self, plants: Plants) -> np.ndarray:
        return self.predict_columns(plants).mean(axis=1)


class Covariances(BaseModel):
    """One term's matrices, a row for each environment or trait. What the data cannot tell is null."""

    covariances: list[list[float]]
    covariance_errors: list[list[float | None]]
    correlations: list[list[float | None]]
    correlation_errors: list[list[float | None]]


class ColumnEstimates(BaseModel):
    """The estimates for one environment or trait."""

    name: str
    plants: int = Field(description="Those with a record in it")
    mean: float
    genetic_variance: float = Field(description="Of the markers' additive effects")
    residual_variance: float = Field(description="Of a single record")
    heritability: float | None = Field(description="The markers' share of the variance of a plant's value there")
    heritability_se: float | None


class ComparedStructure(BaseModel):
    """A form that the genetic covariances could have."""

    name: Literal["uniform", "factor_analytic", "unstructured"]
    factors: int | None = None
    parameters: int
    aic: float = Field(description="Above that of the chosen structure")


class JointEstimates(Warned):
    """What REML estimated across environments or traits."""

    columns: list[ColumnEstimates]
    genetic: Covariances = Field(description="Of the markers' additive effects")
    residual: Covariances | None = Field(None, description="Among traits")
    own_merit: Covariances | None = Field(None, description="Of what markers miss of a plant, if the data show any")
    dominance: Covariances | None = None
    structure: ComparedStructure
    structures: list[ComparedStructure] = Field(description="All that were compared")
    converged: bool = True
    warnings: list[NoticeText]
