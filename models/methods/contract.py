"""What every method is given, and what it gives back."""

import time
from abc import abstractmethod
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator

from models.errors import DataError
from models.markers.plants import Plants
from models.parameters import Parameters
from models.record import Record
from models.scores import Scores
from models.tuning.settings import Search, Selection
from models.validation.splits import Split, Validation

MIN_HETEROZYGOSITY = 0.05


@dataclass(frozen=True)
class Training:
    """All that a fit may see. Held-out plants' scores are not in it."""

    plants: Plants
    y: np.ndarray
    weights: np.ndarray  # inverse error variances
    covariates: np.ndarray  # centred, a plant a row. Candidates are predicted at zero
    known_markers: np.ndarray = field(default_factory=lambda: np.zeros(0, int))  # to be fitted as fixed effects
    scores: Scores | None = None  # of an ordinal or binary trait
    seed: int = 0
    final: bool = True  # false in a fold, whose fit only has to predict
    progress: Callable[[float], None] = lambda share: None  # call it often: it raises once the job is cancelled
    groups: np.ndarray | None = None  # plants that share a label, such as duplicates, stay in one inner fold

    @classmethod
    def plain(cls, plants: Plants, y: np.ndarray, **fields: Any) -> "Training":
        return replace(cls(plants, y, np.ones(len(y)), np.zeros((len(y), 0))), **fields)

    def take(self, rows: np.ndarray, **fields: Any) -> "Training":
        """A fold of it."""
        fold = {"y": self.y[rows], "weights": self.weights[rows], "covariates": self.covariates[rows], "final": False}
        scores = self.scores and self.scores.of_plants(rows)
        groups = None if self.groups is None else self.groups[rows]
        return replace(self, plants=self.plants.take(rows), scores=scores, groups=groups, **fold | fields)

    def during(self, start: float, end: float) -> "Training":
        """The same, for a step that takes the progress from one share to another."""
        return replace(self, progress=lambda share: self.progress(float(start + share * (end - start))))

    def inner_splits(self, folds: int, repeats: int = 1) -> list[Split]:
        """Folds of these plants, for tuning: fewer if groups are few, and none if the plants cannot be divided."""
        groups = np.arange(len(self.y)) if self.groups is None else np.unique(self.groups, return_inverse=True)[1]
        folds = min(folds, int(groups.max()) + 1)
        if folds > 1:
            with suppress(DataError):  # a fold leaves too few plants to train on
                return Validation(folds=folds, repeats=repeats).draw(groups, self.seed)
        return []

    def terms(self, dominance: bool) -> tuple[dict[str, Plants], list[str]]:
        """The codings to fit, and a warning if dominance was asked for and cannot be."""
        if dominance and (share := self.plants.population.heterozygosity) < MIN_HETEROZYGOSITY:
            return {"additive": self.plants}, [
                f"Dominance was left out: only {share:.1%} of the calls are heterozygous."
            ]
        return {"additive": self.plants} | ({"dominance": self.plants.dominance} if dominance else {}), []


@dataclass(frozen=True)
class Forecast:
    """What a fit can say of candidates."""

    values: np.ndarray
    intervals: np.ndarray | None = None  # [plant, (low, high)], of 90%
    score_probabilities: dict[float, np.ndarray] | None = None


class Fit(Record):
    def predict(self, plants: Plants) -> np.ndarray:
        """What each plant will show, on the trait's scale, whichever plants come with it."""
        raise NotImplementedError

    def forecast(self, plants: Plants) -> Forecast:
        return Forecast(self.predict(plants))

    def marker_effects(self) -> dict[str, np.ndarray]:
        """Columns of the effects' table. GBLUP supplies `effect` where a fit has none of its own."""
        return {}

    def describe(self) -> dict[str, Any]:
        """What the fit estimated or chose, as JSON."""
        return {}


class Method(Parameters):
    """A method's parameters. A subclass narrows `name` to a literal, and gives every other field a default.

    `models.tuning.pipeline` applies `select` and `search`, so a method need know nothing of them.
    """

    name: str
    select: Selection | None = Field(None, description="Fit only the markers that bagged trees find important")
    search: Search | None = Field(None, description="Choose some of the other parameters in inner folds")

    @model_validator(mode="after")
    def _searches_its_own_parameters(self) -> Self:
        if self.search:
            self.search.space.check(self)
        return self

    @abstractmethod
    def fit(self, training: Training) -> Fit: ...

    def held_out(self, training: Training, plants: Plants) -> np.ndarray:
        """A fold's predictions. Where a trait is rare, a fold's training plants may all have one score."""
        if np.ptp(training.y) == 0:
            return np.full(len(plants), training.y[0])
        return self.fit(training).predict(plants)

    @classmethod
    def held_out_by_each(
        cls, candidates: Sequence[Self], training: Training, plants: Plants
    ) -> list[tuple[np.ndarray, float]]:
        """Each candidate's predictions and seconds, for a search. Override it if candidates can share work."""
        results = []
        for index, candidate in enumerate(candidates):
            training.progress(index / len(candidates))
            turn, started = training.during(index / len(candidates), (index + 1) / len(candidates)), time.perf_counter()
            results.append((candidate.held_out(turn, plants), time.perf_counter() - started))
        return results
