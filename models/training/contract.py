"""What every genomic method is given, and what it gives back."""

from abc import abstractmethod
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import Field

from models.base.notices import Notice
from models.fitting.observations import Observations
from models.fitting.scores import Scores
from models.genotypes.plants import Plants
from models.genotypes.products import SharedProducts
from models.numerics.levels import representatives
from models.training.summary import FitSummary
from models.tuning.estimator import Estimator, Fitted, TrainingData
from models.tuning.settings import Selection

MIN_HETEROZYGOSITY = 0.05


@dataclass(frozen=True)
class Training(TrainingData):
    """Observations, with the calls of their plants. Its rows, which splits divide, are the observations."""

    observations: Observations
    genotyped: Plants  # by `observations.plant`. Each has an observation
    known_markers: np.ndarray = field(default_factory=lambda: np.zeros(0, int))  # to be fitted as fixed effects
    scores: Scores | None = None  # of an ordinal or binary trait, if each plant has one observation
    products: SharedProducts | None = None  # of the plants' population, for its folds to share
    column_names: tuple[str, ...] = ()  # the environments or traits to fit jointly, by `observations.column`

    def __len__(self) -> int:
        return len(self.observations)

    @classmethod
    def plain(
        cls,
        plants: Plants,
        y: np.ndarray,
        weights: np.ndarray | None = None,
        covariates: np.ndarray | None = None,
        **fields: Any,
    ) -> "Training":
        """Return a training with one value for each of the plants."""
        return cls(Observations.of(y, weight=weights, covariates=covariates), plants, **fields)

    @cached_property
    def plants(self) -> Plants:
        """Each observation's plant."""
        return self.genotyped.take(self.observations.plant)

    @property
    def columns(self) -> int:
        """How many environments or traits are fitted jointly. A fold may have no cell of some."""
        return max(len(self.column_names), 1)

    @property
    def y(self) -> np.ndarray:
        return self.observations.value

    @property
    def weights(self) -> np.ndarray:
        return self.observations.weight

    @property
    def covariates(self) -> np.ndarray:
        return self.observations.covariates

    def take(self, rows: np.ndarray, **fields: Any) -> Self:
        """Return a fold with these observations, and the plants that they are of."""
        observations, plants = self.observations.take(rows).renumbered()
        fold = {
            "observations": observations,
            "genotyped": self.genotyped.take(plants),
            "scores": self.scores and self.scores.of_plants(plants),
        }
        return super().take(rows, **fold | fields)

    def by_plant(self) -> "Training":
        """Return this training with one observation for each plant, as most methods need it."""
        if not self.observations.repeats_plants:
            return self
        groups = None if self.groups is None else self.groups[representatives(self.observations.plant)]
        return replace(self, observations=self.observations.by_plant(), groups=groups, products=None)

    def codings(self, dominance: bool) -> tuple[dict[str, Plants], list[Notice]]:
        """Return the codings of the markers to fit, and a warning if dominance was asked for and cannot be fitted."""
        additive = {"additive": self.plants}
        if not dominance:
            return additive, []
        share = self.plants.population.heterozygosity
        if share < MIN_HETEROZYGOSITY:
            warning = Notice(
                "dominance_left_out",
                "Dominance was left out: only {share:.1%} of the calls are heterozygous.",
                share=share,
            )
            return additive, [warning]
        return additive | {"dominance": self.plants.dominance}, []


@dataclass(frozen=True)
class Forecast:
    """What a fit can say of candidates."""

    values: np.ndarray
    intervals: np.ndarray | None = None  # [plant, (low, high)], of 90%
    score_probabilities: dict[float, np.ndarray] | None = None


class Fit(Fitted):
    def predict(self, plants: Plants) -> np.ndarray:
        """Return what each plant will show, on the trait's scale. It does not depend on the other plants."""
        raise NotImplementedError

    def predict_columns(self, plants: Plants) -> np.ndarray:
        """Return [plant, column] predictions. Only a joint fit has more than one column."""
        return self.predict(plants)[:, None]

    def forecast(self, plants: Plants) -> Forecast:
        """Return the predictions, with any intervals and probabilities of scores."""
        return Forecast(self.predict(plants))

    def summary(self) -> FitSummary:
        """Return its heritability, variances, warnings and other estimates, as attributes."""
        return FitSummary.of(self.describe())

    def marker_effects(self) -> dict[str, np.ndarray]:
        """Return columns of the effects' table. GBLUP supplies `effect` where a fit has none of its own."""
        return {}


class Method(Estimator):
    """A genomic method's parameters. `models.prediction.pipeline` applies `select`, so a method can ignore it."""

    needs_one_value_a_plant: ClassVar[bool] = True  # the pipeline then averages each plant's observations first
    models_columns: ClassVar[bool] = False  # if not, the pipeline pools environments, and fits each trait alone

    select: Selection | None = Field(None, description="Fit only the markers that bagged trees find important")

    @abstractmethod
    def fit(self, training: Training) -> Fit:
        """Return the method's fit to the training observations."""

    def held_out(self, training: Training, plants: Plants) -> np.ndarray:
        """Return a fold's predictions. If all its training plants have one score, that is the prediction."""
        if training.columns > 1:
            return self.fit(training).predict_columns(plants)
        return np.full(len(plants), training.y[0]) if np.ptp(training.y) == 0 else super().held_out(training, plants)
