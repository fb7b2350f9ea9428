"""A trial's design: as the user names it, and as numbered levels beside the records."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from pydantic import Field

from models.base.parameters import Parameters
from models.numerics.levels import count, crossed, joint_groups, representatives

# What a term's effects are to a plant's value: the plant itself, other genetic signal, a bias, or noise.
Role = Literal["plant", "kept", "removed", "error"]


class Design(Parameters):
    """A term is a column, or an interaction such as `id:year`. `id` is the ID column, whatever its name."""

    fixed: list[str] = Field([], max_length=20, description="Terms with fixed effects. Factors, even when numeric")
    random: list[str] | None = Field(
        None,
        max_length=20,
        description="Random terms, beside `id`. Unset: `id:year` or the like, for a fixed year with replicates",
    )
    covariates: list[str] = Field([], max_length=50, description="Numeric columns, each with a slope")
    nuisance: list[str] | None = Field(
        None, description="The random terms to remove. Unset: those of the field's layout, such as blocks"
    )
    ignore: list[str] = Field(
        [], max_length=100, description="Columns that go with the scores but are no conditions, such as other traits"
    )

    @property
    def fits_only_plants(self) -> bool:
        """Whether the user has said that nothing differs but the plants."""
        return self.random == ["id"] and not self.fixed and not self.covariates


@dataclass(frozen=True)
class Term:
    name: str  # as the user wrote it
    levels: np.ndarray  # each record's, numbered from 0 with no gaps
    role: Role


@dataclass(frozen=True)
class Trial:
    """Records with their design."""

    y: np.ndarray
    plants: np.ndarray
    weights: np.ndarray
    covariates: dict[str, np.ndarray]
    fixed: list[Term]
    random: list[Term]

    def take(self, rows: np.ndarray) -> "Trial":
        """Return some of the records. Plants and levels are numbered anew, in the same order."""

        def of_rows(terms: list[Term]) -> list[Term]:
            return [replace(term, levels=crossed(term.levels[rows])) for term in terms]

        covariates = {name: values[rows] for name, values in self.covariates.items()}
        plants = crossed(self.plants[rows])
        return Trial(self.y[rows], plants, self.weights[rows], covariates, of_rows(self.fixed), of_rows(self.random))

    @property
    def slopes(self) -> np.ndarray:
        return np.column_stack([np.zeros((len(self.y), 0)), *self.covariates.values()])

    @property
    def replicated(self) -> bool:
        return count(self.plants) < len(self.plants)

    @property
    def is_balanced(self) -> bool:
        """Whether all plants have as many records, and all records weigh the same."""
        return np.ptp(np.bincount(self.plants)) == 0 and np.ptp(self.weights) == 0

    @property
    def groups(self) -> np.ndarray:
        """By plant. The records compare plants only within a group: between groups, some fixed term takes all.

        >>> year = Term("year", np.array([0, 0, 1, 1, 2]), "removed")
        >>> Trial(np.zeros(5), np.array([0, 1, 1, 2, 3]), np.ones(5), {}, [year], []).groups.tolist()
        [0, 0, 0, 1]
        """
        linked = (joint_groups(self.plants, term.levels) for term in self.fixed if term.role == "removed")
        return crossed(np.zeros_like(self.plants), *linked)[representatives(self.plants)]
