"""Artificial neural network: y = the mean of a few multilayer perceptrons of the markers, fitted by backpropagation.

Each network stops early on its own fifth of the training plants, so every plant is both learned from and held out.
A binary or ordinal trait is learned as a number, which a threshold model then turns into each score's probability.
"""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from models.fitting.networks.learning import Cases, Learned, Learner
from models.fitting.networks.network import Network
from models.genotypes.inputs import Inputs
from models.genotypes.plants import Plants
from models.numerics.cost import FLOPS, Cost, Sizes
from models.numerics.threads import in_parallel
from models.training.contract import Fit, Forecast, Method, Training
from models.training.mixed_fit import without_covariates
from models.training.network_effects import effects_and_heritabilities
from models.training.thresholds import ScoreLink

ITERATIONS_TO_GOAL = 100  # that the estimate of cost allows for reaching an error rate


class AnnFit(Fit, tag="ann_fit"):
    inputs: Inputs
    networks: list[Network]
    intercept: float
    spread: float
    link: ScoreLink | None
    columns: dict[str, np.ndarray]
    estimates: dict[str, Any]

    def predict(self, plants: Plants) -> np.ndarray:
        return self.forecast(plants).values

    def forecast(self, plants: Plants) -> Forecast:
        return self.forecast_from(self.inputs.of(plants))

    def forecast_from(self, x: np.ndarray) -> Forecast:
        """Return the forecast from inputs that are already coded."""
        values = self.intercept + self.spread * np.mean([network.of(x)[:, 0] for network in self.networks], axis=0)
        return self.link.forecast(values) if self.link else Forecast(values)

    def marker_effects(self) -> dict[str, np.ndarray]:
        return self.columns

    def describe(self) -> dict[str, Any]:
        return self.estimates


@dataclass(frozen=True)
class _Prepared:
    """A training as networks see it, which all of a search's candidates share."""

    training: Training
    inputs: Inputs
    cases: Cases
    y: np.ndarray  # without covariates
    mean: float
    spread: float

    @classmethod
    def of(cls, training: Training) -> "_Prepared":
        inputs, x = Inputs.learn(training.plants)
        y = without_covariates(training)
        weights = training.weights
        mean = float(np.average(y, weights=weights))
        spread = float(np.sqrt(np.average((y - mean) ** 2, weights=weights)))
        targets = (y[:, None] - mean) / (spread or 1)
        return cls(training, inputs, Cases.of(x, targets, weights, training.groups), y, mean, spread)

    def fit(self, members: list[Learned]) -> AnnFit:
        """Return the fit that averages these networks."""
        scores = self.training.scores
        weights = self.training.weights
        outputs = self.spread * np.array([member.outputs[:, 0] for member in members], np.float64)
        intercept = self.mean - float(outputs.mean(axis=0) @ weights / weights.sum())
        link = None
        if scores and np.ptp(scores.values) > 0:
            held_out = np.array([member.held_out for member in members])
            member, plant = np.nonzero(held_out | ~held_out.any())
            link = ScoreLink.of(scores, outputs[member, plant], self.y[plant], weights[plant], self.mean)
        estimates = {"iterations": [member.iterations for member in members]}
        return AnnFit(self.inputs, [member.network for member in members], intercept, self.spread, link, {}, estimates)


class Ann(Learner, Method):
    """Artificial neural network: the mean of a few small ones, each stopped early."""

    name: Literal["ann"] = "ann"
    networks: int = Field(5, ge=1, le=100, description="How many are averaged")
    stop_at_error_rate: float | None = Field(
        None, gt=0, lt=1, description="Also stop once only this share of plants is on the wrong side of `boundary`"
    )
    boundary: float | None = Field(None, description="The value that parts resistant from susceptible, such as 2.5")

    @model_validator(mode="after")
    def _error_rate_has_a_boundary(self) -> Self:
        if (self.stop_at_error_rate is None) != (self.boundary is None):
            raise ValueError("give `stop_at_error_rate` and `boundary` together, or neither")
        return self

    def cost(self, sizes: Sizes) -> Cost:
        """Return the time and memory of a fit, supposing that early stopping comes after twice `patience`."""
        n = sizes.samples
        hidden = [self.hidden] if isinstance(self.hidden, int) else self.hidden
        inputs = min(n, sizes.inputs)
        weights = sum(below * above for below, above in pairwise([inputs, *hidden, 1]))
        iterations = self.iterations
        if self.early_stopping:
            iterations = min(iterations, 2 * self.patience)
        if self.stop_at_error_rate:
            iterations = min(iterations, ITERATIONS_TO_GOAL)
        seconds_an_iteration = 1e-6 + 2 * n * weights / FLOPS
        peak_bytes = 16 * n * (n + inputs)  # the effects need two n x n matrices
        return Cost(self.networks * iterations * seconds_an_iteration, peak_bytes)

    def fit(self, training: Training) -> AnnFit:
        prepared = _Prepared.of(training)

        def learn(member: int) -> Learned:
            return self._member(prepared, member, lambda share: training.progress((member + share) / self.networks))

        members = in_parallel(learn, range(self.networks))
        fit = prepared.fit(members)
        if not training.final:
            return fit
        connections = np.mean([network.connection_weights()[0] for network in fit.networks], axis=0)
        importances = prepared.spread * prepared.inputs.by_marker(connections, training.plants)
        values = prepared.spread * np.hstack([member.outputs for member in members], dtype=np.float64).mean(axis=1)
        columns, estimates = effects_and_heritabilities(training, prepared.y, values, importances)
        return replace(fit, columns=columns, estimates=estimates | fit.estimates)

    @classmethod
    def held_out_by_each(
        cls, candidates: Sequence[Self], training: Training, plants: Plants
    ) -> list[tuple[np.ndarray, float]]:
        """Return each candidate's predictions and seconds. They share the inputs, whose cost is left out."""
        prepared = _Prepared.of(training)
        x = prepared.inputs.of(plants)

        def held_out(number: int) -> tuple[np.ndarray, float]:
            started = time.perf_counter()
            candidate = candidates[number]
            members = [
                candidate._member(prepared, member, lambda _: training.progress(number / len(candidates)))
                for member in range(candidate.networks)
            ]
            return prepared.fit(members).forecast_from(x).values, time.perf_counter() - started

        return in_parallel(held_out, range(len(candidates)))

    def _member(self, prepared: _Prepared, member: int, progress: Callable[[float], None]) -> Learned:
        boundary = 0 if self.boundary is None else (self.boundary - prepared.mean) / (prepared.spread or 1)
        return self.learn(prepared.cases, prepared.training.seed, member, progress, boundary, self.stop_at_error_rate)
