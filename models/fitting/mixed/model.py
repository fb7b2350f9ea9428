"""A mixed model as a list of terms: y = Xb + u_1 + ... + e, with u_k ~ N(0, s_k K_k) and e ~ N(0, s_e diag(1/w)).

A random term's structure gives its K_k. REML is the same for all (`reml.py`), and the structures decide which solver
computes its likelihood:

    every term has independent levels                    Henderson's sparse equations (`factor_model.py`)
    every term is of markers, and plants outnumber them  equations among the markers (`marker_model.py`)
    any other model                                      a dense covariance of the observations (`kinship_model.py`)
    the terms span environments or traits                Kronecker products (`column_model.py`)

A new kind of random term is a structure with a `covariance`, which is all that the dense solver needs.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from scipy.linalg import qr

from models.fitting.mixed.cells import Cells
from models.fitting.mixed.column_model import ColumnModel
from models.fitting.mixed.factor_model import FactorModel, FixedPart
from models.fitting.mixed.grid import Grid
from models.fitting.mixed.kinship_model import KinshipModel
from models.fitting.mixed.marker_model import MarkerModel
from models.fitting.mixed.reml import Maximum
from models.genotypes.plants import Plants, is_tall
from models.genotypes.products import SharedProducts, cross_products
from models.numerics.levels import indicators
from models.numerics.tiny import TINY

LEAST_PIVOT = 1e-7  # a column of length 1 that adds less repeats the others


class Structure(Protocol):
    def covariance(self) -> np.ndarray:
        """Return K among the observations, in float32."""


@dataclass(frozen=True)
class IndependentLevels:
    """An effect for each block, plot or plant, with no relation among them."""

    levels: np.ndarray  # each observation's, numbered from 0

    def covariance(self) -> np.ndarray:
        return (self.levels[:, None] == self.levels).astype(np.float32)


@dataclass(frozen=True)
class IndependentPlants:
    """Each plant's own merit, in a model across columns."""

    plants: int

    def covariance(self) -> np.ndarray:
        return np.eye(self.plants, dtype=np.float32)


@dataclass(frozen=True)
class MarkerKinship:
    """Genomic values, in the additive or the dominance coding."""

    plants: Plants  # each observation's

    def covariance(self) -> np.ndarray:
        return self.plants.kinship(self.plants)


@dataclass(frozen=True)
class GivenCovariance:
    """Any other relation, such as a Gaussian kernel."""

    matrix: np.ndarray

    def covariance(self) -> np.ndarray:
        return self.matrix


@dataclass(frozen=True)
class RandomTerm:
    name: str
    structure: Structure


@dataclass(frozen=True)
class FixedTerms:
    """A mean, slopes and factors. They may overlap."""

    covariates: np.ndarray  # an observation a row
    factors: list[np.ndarray] = field(default_factory=list)  # each observation's level, numbered from 0

    @cached_property
    def columns(self) -> np.ndarray:
        """The covariates, and an indicator for each level of a factor but its first."""
        return np.hstack([self.covariates, *map(indicators, self.factors)])

    @cached_property
    def estimable(self) -> np.ndarray:
        """The places of the columns that add something to the mean. In a fold, a site or an allele may be absent."""
        return self.estimable_within(np.zeros(len(self.columns), int))

    def estimable_within(self, groups: np.ndarray) -> np.ndarray:
        """Return the places of the columns that add something to the means of groups, numbered from 0."""
        if not self.columns.size:
            return np.zeros(0, int)
        lengths = np.linalg.norm(self.columns, axis=0).clip(TINY)
        means = np.array([self.columns[groups == group].mean(axis=0) for group in range(groups.max() + 1)])
        triangle, order = qr((self.columns - means[groups]) / lengths, mode="r", pivoting=True)
        rank = np.count_nonzero(np.abs(triangle.diagonal()) > LEAST_PIVOT)
        return np.sort(order[:rank])

    def design_matrix(self) -> np.ndarray:
        """Return X, of full rank: a column of ones, and then the estimable columns."""
        return np.column_stack([np.ones(len(self.columns)), self.columns[:, self.estimable]])


@dataclass(frozen=True)
class MixedModel:
    fixed: FixedTerms
    random: list[RandomTerm]

    def fit(
        self,
        y: np.ndarray,
        weights: np.ndarray,
        precise: bool = True,
        on_step: Callable[[], None] = lambda: None,
        products: SharedProducts | None = None,
        fixed_part: FixedPart | None = None,
    ) -> Maximum[Any]:
        """Return the REML variances, with the residual's last, and the solver's solution at them.

        Without `precise`, a large genomic model stops a little short. `products` lets a job's folds share work.
        `fixed_part` is the fixed terms as factorised for these weights, if the caller has them already.
        """
        structures = [term.structure for term in self.random]
        factors = [each.levels for each in structures if isinstance(each, IndependentLevels)]
        if len(factors) == len(structures):
            fixed = fixed_part or FixedPart(self.fixed.covariates, self.fixed.factors, weights)
            return FactorModel(y - y.mean(), fixed, factors).fit(on_step)

        design = self.fixed.design_matrix()
        codings = [each.plants for each in structures if isinstance(each, MarkerKinship)]
        if len(codings) == len(structures) and _is_cheaper_among_markers(codings):
            cross = products.of(codings, weights) if products else cross_products(codings, weights)
            return MarkerModel(y, design, weights, codings, cross).fit(precise, on_step)

        covariances = [structure.covariance() for structure in structures]
        return KinshipModel(y, design, weights, covariances).fit(precise, on_step)

    def across_columns(self, cells: Cells, within: ColumnModel | None = None) -> ColumnModel:
        """Return the model in which each term has a covariance among columns, and each column a mean.

        The random terms' structures are then among plants, and the fixed terms by cell. `within` is a model of the same
        random terms with these cells and more, whose eigenvectors need not be found again.
        """
        estimable = np.zeros(self.fixed.columns.shape[1], bool)
        estimable[self.fixed.estimable_within(cells.column)] = True
        covariates = self.fixed.columns[:, estimable]
        if within:
            whole = within.grid
            return ColumnModel(Grid(cells, covariates, estimable, whole.all_kinships, whole.all_plants, whole))
        structures = [term.structure for term in self.random]
        kinships = [None if isinstance(each, IndependentPlants) else each.covariance() for each in structures]
        plants = next(len(kinship) for kinship in kinships if kinship is not None)
        return ColumnModel(Grid(cells, covariates, estimable, kinships, plants))


def _is_cheaper_among_markers(codings: list[Plants]) -> bool:
    """By the whole population, so that its folds all choose alike."""
    return is_tall(len(codings[0].population.calls), len(codings) * codings[0].markers)
