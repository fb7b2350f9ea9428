"""Observations: the rows that models fit and that splits divide."""

from dataclasses import dataclass, fields, replace

import numpy as np
from numpy.typing import ArrayLike

from models.base.errors import DataError
from models.numerics.levels import indicators


@dataclass(frozen=True)
class Observations:
    """Each is a value of one trait, for one plant in one environment. All three are numbered from 0."""

    plant: np.ndarray
    trait: np.ndarray
    environment: np.ndarray
    value: np.ndarray
    weight: np.ndarray  # inverse error variances
    covariates: np.ndarray  # a centred column for each fixed effect, so that candidates are predicted at zero

    @classmethod
    def of(
        cls,
        value: ArrayLike,
        plant: ArrayLike | None = None,
        environment: ArrayLike | None = None,
        weight: ArrayLike | None = None,
        covariates: np.ndarray | None = None,
    ) -> "Observations":
        """Return observations of one trait. By default each is of another plant, and all weigh the same.

        Each environment gets a fixed effect. Any other `covariates` must be centred.
        """
        values = np.asarray(value)
        zeros = np.zeros(len(values), int)
        environments = zeros if environment is None else np.unique(np.asarray(environment), return_inverse=True)[1]
        in_environment = indicators(environments)
        columns = [in_environment - in_environment.mean(axis=0)]
        if covariates is not None:
            columns.append(covariates)
        return cls(
            plant=np.arange(len(values)) if plant is None else np.asarray(plant),
            trait=zeros,
            environment=environments,
            value=values,
            weight=np.ones(len(values)) if weight is None else np.asarray(weight),
            covariates=np.hstack(columns),
        )

    def __len__(self) -> int:
        return len(self.value)

    @property
    def column(self) -> np.ndarray:
        """Each one's trait or environment, whichever varies."""
        return self.trait if self.trait.any() else self.environment

    @property
    def repeats_plants(self) -> bool:
        return bool(np.bincount(self.plant).max() > 1)

    def take(self, rows: np.ndarray) -> "Observations":
        """Return some of the rows."""
        return Observations(*(getattr(self, column.name)[rows] for column in fields(self)))

    def renumbered(self) -> tuple["Observations", np.ndarray]:
        """Return these with their plants numbered anew in order of appearance, and each plant's old number."""
        plants, first_rows, ranks = np.unique(self.plant, return_index=True, return_inverse=True)
        order = np.argsort(first_rows)
        return replace(self, plant=np.argsort(order)[ranks]), plants[order]

    def by_plant(self) -> "Observations":
        """Return one observation for each plant: the weighted mean of its own, with their total weight.

        Covariates are averaged alike, so a model still allows for the environments that each plant was in.
        """
        if np.ptp(self.trait) > 0:
            raise DataError(
                "several_traits", "Observations of several traits cannot become one value a plant. Take one trait's."
            )
        totals = np.bincount(self.plant, self.weight)
        sums = np.zeros((len(totals), 1 + self.covariates.shape[1]))
        np.add.at(sums, self.plant, self.weight[:, None] * np.column_stack([self.value, self.covariates]))
        means = sums / totals[:, None]
        return Observations.of(means[:, 0], weight=totals, covariates=means[:, 1:])
