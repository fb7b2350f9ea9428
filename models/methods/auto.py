"""The default: a weighted average of linear, kernel, sparse Bayesian and tree models.

No one of them wins on every trait. Their weights come from predictions of inner folds, and are pulled toward equality.
Breeding values and marker effects come from the linear members alone, weighted in the same way.
Across environments or traits, `models/training/ensemble.py` joins the same members to two that model the columns.
"""

from contextlib import suppress
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from models.base.errors import DataError
from models.genotypes.plants import Plants
from models.methods.bayesb import BayesB
from models.methods.boosting import Boosting
from models.methods.forest import Forest
from models.methods.gblup import Gblup, GblupFit
from models.methods.rkhs import Rkhs
from models.numerics.cost import Cost, Sizes
from models.numerics.threads import in_parallel
from models.training.contract import Fit, Forecast, Method, Training
from models.training.ensemble import Ensemble, joint_members_cost
from models.training.ensemble_fit import JointEnsembleFit
from models.training.linear import Linear
from models.training.mixed_fit import without_covariates
from models.training.posterior_fit import PosteriorFit
from models.training.thresholds import ScoreLink
from models.validation.stacking import stacking_weights, stretch_factor

ENOUGH_HELD_OUT = 1000  # plants, after which further inner folds are skipped
LARGE = 4000  # plants; above it dominance, the kernel and the forest take too much time and memory
OUTBRED = 0.1  # the share of heterozygous calls from which dominance is fitted
LINEAR = 2  # members
EXPECTED_QTL = 300
CHAIN_WORK = 3e10  # calls that the BayesB member may read, which bounds its time
SHORTEST_CHAIN = 500  # iterations, which posterior means need
LONGEST_CHAIN = 2000  # iterations, after which predictions hardly change
MOST_INCLUDED = 0.3  # of the markers, so that with few of them BayesB still differs from GBLUP
PLANTS_A_STEP = 250  # more plants bear more boosting before it fits noise
LEAST_BOOSTING = 6  # the learning rates of all trees, added up
FASTEST_LEARNING = 0.5  # so that no one tree decides the fit


class LinearFit(Fit, tag="linear_fit"):
    """A linear member, with no more than it needs to predict."""

    linear: Linear
    heritability: dict[str, float]

    def predict(self, plants: Plants) -> np.ndarray:
        return self.linear.of(plants)

    def marker_effects(self) -> dict[str, np.ndarray]:
        return self.linear.columns()


class AutoFit(Fit, tag="auto_fit"):
    members: list[Fit]
    weights: np.ndarray
    mean: float
    stretch: float
    link: ScoreLink | None
    effects: np.ndarray
    estimates: dict[str, Any]

    def predict(self, plants: Plants) -> np.ndarray:
        pairs = zip(self.members, self.weights, strict=True)
        deviations = [weight * (member.predict(plants) - self.mean) for member, weight in pairs]
        return self.mean + self.stretch * np.sum(deviations, axis=0)

    def forecast(self, plants: Plants) -> Forecast:
        values = self.predict(plants)
        return replace(self.link.forecast(values), values=values) if self.link else Forecast(values)

    def marker_effects(self) -> dict[str, np.ndarray]:
        return {"effect": self.effects}

    def describe(self) -> dict[str, Any]:
        return self.estimates


class Auto(Method):
    """An ensemble that adapts to the trait. It runs when no method is named."""

    models_columns = True

    name: Literal["auto"] = "auto"

    def cost(self, sizes: Sizes) -> Cost:
        if sizes.columns > 1:
            return _joint_cost(sizes)
        folds = min(5, 5 * ENOUGH_HELD_OUT // sizes.samples + 1)
        final = sum((member.cost(sizes) for member in _members(sizes, effort=1)), Cost())
        inner = sum((member.cost(sizes) for member in _members(sizes, effort=0.3)), Cost())
        return final + 0.8 * folds * inner

    def fit(self, training: Training) -> AutoFit | JointEnsembleFit:
        if training.columns == 1:
            return self._fit_one(training)
        members = _beside_joint(_members_for(training.genotyped, effort=1))
        quick_members = _beside_joint(_members_for(training.genotyped, effort=0.3))
        return Ensemble(training, members, quick_members).fit(_slim)

    def _fit_one(self, training: Training) -> AutoFit:
        scores = training.scores
        training = replace(training, scores=None)  # members work on the trait's own scale
        members = _members_for(training.plants, effort=1)
        y = without_covariates(training)
        rows, predicted = _inner_predictions(training.during(0, 0.7))
        mean = float(np.average(y, weights=training.weights))
        precisions = training.weights[rows]
        weights = stacking_weights(predicted - y[rows, None], precisions)
        additive_weights = stacking_weights(predicted[:, :LINEAR] - y[rows, None], precisions)
        deviations = predicted @ weights - mean
        stretch = stretch_factor(deviations, y[rows] - mean, precisions)
        link = None
        if scores and len(rows) and np.ptp(scores.values) > 0:
            link = ScoreLink.of(scores, stretch * deviations, y[rows], precisions, mean)

        used = [index for index, weight in enumerate(weights) if weight > 0 or index < LINEAR]
        fits = in_parallel(lambda index: _slim(members[index].fit(training.during(0.7, 1))), used)
        linear = [fit for fit in fits if isinstance(fit, LinearFit)]
        report = [
            {
                "method": member.name,
                "weight": float(weights[index]),
                "additive_weight": float(additive_weights[index]) if index < LINEAR else 0.0,
                "parameters": member.model_dump(exclude={"name"}, exclude_none=True),
            }
            for index, member in enumerate(members)
        ]
        effects = additive_weights @ [fit.linear.additive for fit in linear]
        estimates = {"members": report, "stretch": stretch, "heritability": linear[0].heritability}
        if len(training) > LARGE:
            estimates["left_out"] = ["rkhs", "forest"]
        return AutoFit(fits, weights[used], mean, stretch, link, effects, estimates)


def _members_for(plants: Plants, effort: float) -> list[Method]:
    return _members(Sizes(len(plants), plants.markers), effort, plants.population.heterozygosity >= OUTBRED)


def _members(sizes: Sizes, effort: float, outbred: bool = False) -> list[Method]:
    """The linear ones first. An inner fold only has to weigh them, so it gets less `effort`."""
    size = sizes.samples
    markers = sizes.inputs
    trees = int(600 * effort)
    iterations = int(np.clip(CHAIN_WORK / (size * markers), SHORTEST_CHAIN, LONGEST_CHAIN) * effort)
    members: list[Method] = [
        Gblup(dominance=size <= LARGE and outbred),
        BayesB(
            iterations=iterations,
            chains=1,
            inclusion=min(EXPECTED_QTL / markers, MOST_INCLUDED),
            inclusion_counts=markers,
        ),
        Boosting(trees=trees, learning_rate=min(max(LEAST_BOOSTING, size / PLANTS_A_STEP) / trees, FASTEST_LEARNING)),
    ]
    return members + ([Rkhs(bandwidth=1), Forest(trees=int(500 * effort))] if size <= LARGE else [])


def _beside_joint(members: list[Method]) -> list[Method]:
    """Those that add to the joint GBLUP and kernel, with BayesB first. GBLUP stays only for dominance."""
    gblup, *others = members
    return [each for each in others if not isinstance(each, Rkhs)] + ([] if gblup == Gblup() else [gblup])


def _joint_cost(sizes: Sizes) -> Cost:
    """Of the other members along each trait or along one factor, beside the joint members."""
    one_column = Sizes(sizes.samples, sizes.inputs)
    final = sum((member.cost(one_column) for member in _beside_joint(_members(sizes, effort=1))), Cost())
    inner = sum((member.cost(one_column) for member in _beside_joint(_members(sizes, effort=0.3))), Cost())
    return (sizes.traits * (final + 0.8 * 5 * inner)).beside(joint_members_cost(sizes))


def _inner_predictions(training: Training) -> tuple[np.ndarray, np.ndarray]:
    """Some plants' rows, and each member's predictions of them from the other plants."""
    members = _members_for(training.plants, effort=0.3)
    splits = training.inner_splits(5)
    splits = splits[: np.searchsorted(np.cumsum([len(split.test) for split in splits]), ENOUGH_HELD_OUT) + 1]
    rows = [np.zeros(0, int)]
    predictions = [np.zeros((0, len(members)))]
    for number, split in enumerate(splits):
        fold = training.during(number / len(splits), (number + 1) / len(splits)).take(split.train)
        with suppress(DataError):  # too few plants for the covariates
            predictions.append(_predictions(members, fold, training.plants.take(split.test)))
            rows.append(split.test)
    return np.concatenate(rows), np.vstack(predictions)


def _predictions(members: list[Method], fold: Training, plants: Plants) -> np.ndarray:
    return np.column_stack(in_parallel(lambda member: member.held_out(fold, plants), members))


def _slim(fit: Fit) -> Fit:
    """The fit without its draws and factors. They serve intervals and reliabilities, which no member gives."""
    if not isinstance(fit, GblupFit | PosteriorFit):
        return fit
    heritability = fit.summary().heritability
    assert heritability
    return LinearFit(fit.linear, heritability.model_dump(exclude_unset=True))
