"""The default: a weighted average of linear, kernel, sparse Bayesian and tree models.

No one of them wins on every trait. Their weights come from predictions of inner folds, and are pulled toward equality.
Breeding values and marker effects come from the linear members alone, weighted in the same way.
"""

from contextlib import suppress
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from models.errors import DataError
from models.markers.plants import Plants
from models.methods.bayesb import BayesB
from models.methods.boosting import Boosting
from models.methods.contract import Fit, Method, Training
from models.methods.forest import Forest
from models.methods.gblup import Gblup, GblupFit
from models.methods.linear import Linear
from models.methods.mixed import without_covariates
from models.methods.posterior_fit import PosteriorFit
from models.methods.rkhs import Rkhs
from models.threads import in_parallel
from models.validation.stacking import stacking_weights

ENOUGH_HELD_OUT = 1000  # plants, after which further inner folds are skipped
LARGE = 4000  # plants; above it the kernel and the forest cost more than they add
EXPECTED_QTL = 300


class LinearFit(Fit):
    linear: Linear

    def predict(self, plants: Plants) -> np.ndarray:
        return self.linear.of(plants)


class AutoFit(Fit):
    members: list[Fit]
    weights: np.ndarray
    effects: np.ndarray
    estimates: dict[str, Any]

    def predict(self, plants: Plants) -> np.ndarray:
        parts = zip(self.members, self.weights, strict=True)
        return np.sum([weight * member.predict(plants) for member, weight in parts], axis=0)

    def marker_effects(self) -> dict[str, np.ndarray]:
        return {"effect": self.effects}

    def describe(self) -> dict[str, Any]:
        return self.estimates


class Auto(Method):
    """An ensemble that adapts to the trait. It runs when no method is named."""

    name: Literal["auto"] = "auto"

    def fit(self, training: Training) -> AutoFit:
        training = replace(training, scores=None)  # every member works on the trait's own scale
        members = _members(len(training.y), training.plants.markers, effort=1)
        errors, precisions = _inner_errors(training.during(0, 0.7))
        weights, additive_weights = stacking_weights(errors, precisions), stacking_weights(errors[:, :2], precisions)

        used = [index for index in range(len(members)) if weights[index] > 0 or (index < 2 and training.final)]
        fits = in_parallel(lambda index: _slim(members[index].fit(training.during(0.7, 1))), used)
        effects = np.zeros(training.plants.markers)
        for index, fit in zip(used, fits, strict=True):
            effects += additive_weights[index] * fit.linear.additive if isinstance(fit, LinearFit) else 0
        report = [
            {
                "method": member.name,
                "weight": float(weights[index]),
                "additive_weight": float(additive_weights[index]) if index < 2 else 0.0,
                "parameters": member.model_dump(exclude={"name"}, exclude_none=True),
            }
            for index, member in enumerate(members)
        ]
        return AutoFit(fits, weights[used], effects, {"members": report})


def _members(plants: int, markers: int, effort: float) -> list[Method]:
    """The linear ones first. An inner fold only has to weigh them, so it gets less `effort`."""
    iterations = int(np.clip(3e10 / (plants * markers), 500, 2000) * effort)
    trees = int(600 * effort)
    members: list[Method] = [
        Gblup(),
        BayesB(iterations=iterations, chains=1, inclusion=min(EXPECTED_QTL / markers, 0.3), inclusion_counts=markers),
        Boosting(trees=trees, learning_rate=max(6, plants / 250) / trees),
    ]
    return members + ([Rkhs(bandwidth=1), Forest(trees=int(500 * effort))] if plants <= LARGE else [])


def _inner_errors(training: Training) -> tuple[np.ndarray, np.ndarray]:
    """Each member's errors on plants that it has not seen, and those plants' relative weights."""
    members, splits = _members(len(training.y), training.plants.markers, effort=0.3), training.inner_splits(5)
    splits = splits[: np.searchsorted(np.cumsum([len(split.test) for split in splits]), ENOUGH_HELD_OUT) + 1]
    y, errors, precisions = without_covariates(training), [np.zeros((0, len(members)))], [np.zeros(0)]
    for number, split in enumerate(splits):
        fold = training.during(number / len(splits), (number + 1) / len(splits)).take(split.train)
        with suppress(DataError):  # too few plants for the covariates
            errors.append(_predictions(members, fold, training.plants.take(split.test)) - y[split.test, None])
            precisions.append(training.weights[split.test] / training.weights.mean())
    return np.vstack(errors), np.concatenate(precisions)


def _predictions(members: list[Method], fold: Training, plants: Plants) -> np.ndarray:
    return np.column_stack(in_parallel(lambda member: member.held_out(fold, plants), members))


def _slim(fit: Fit) -> Fit:
    """Draws and factors serve intervals and reliabilities, which members are not asked for."""
    return LinearFit(fit.linear) if isinstance(fit, GblupFit | PosteriorFit) else fit
