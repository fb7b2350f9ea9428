"""`auto` across environments and traits, against simulated truth."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from models.fitting.observations import Observations
from models.genotypes.plants import Plants, Population
from models.methods import POOLED, Auto, Gblup
from models.prediction import pipeline
from models.training.contract import Training
from models.training.own_merit import OwnMerit
from models.training.shrunken_blup import KernelBlup, ShrunkenBlup
from models.validation.metrics import correlation

TESTED = 240
CALLS = np.random.default_rng(0).binomial(2, 0.4, (400, 300)).astype(np.int8)
PLANTS = Population(CALLS, CALLS.mean(axis=0), 2).plants()
NEW = PLANTS.take(slice(TESTED, None))
LEVELS = np.array([0.0, 10.0, 20.0, 30.0])


def polygenic(random: np.random.Generator) -> np.ndarray:
    values = PLANTS.times(random.normal(size=PLANTS.markers))
    return values / values.std()


def training_of(values: np.ndarray, observed: np.ndarray, of_traits: bool = False) -> Training:
    plant, column = np.nonzero(observed)
    trait, environment = (column, 0 * column) if of_traits else (0 * column, column)
    weights = np.ones(len(plant))
    cells = Observations(plant, trait, environment, values[plant, column], weights, np.zeros((len(plant), 0)))
    whole = Training(cells, PLANTS, column_names=tuple("abcd"[: values.shape[1]]))
    return whole.take(np.arange(len(plant)))


def candidates(calls: np.ndarray) -> Plants:
    return Population(calls, PLANTS.population.means, 2).plants()


@cache
def trial() -> tuple[Training, np.ndarray, np.ndarray]:
    """A large gene that works at three sites and harms at the fourth, and merit that markers miss."""
    random = np.random.default_rng(1)
    gene = PLANTS.columns(np.array([7]))
    own = 0.7 * random.normal(size=(len(PLANTS), 1))
    truth = gene * [1.2, 1.2, 1.2, -1.2] + 0.6 * polygenic(random)[:, None] + own
    observed = random.permuted(np.tile([True, True, True, False], (TESTED, 1)), axis=1)
    return training_of(LEVELS + truth + random.normal(0, 0.7, truth.shape), observed), truth, observed


@cache
def fitted():
    return Auto().fit(trial()[0])


def ability(predicted: np.ndarray, truth: np.ndarray) -> float:
    return np.mean([correlation(*pair) for pair in zip(predicted.T, truth.T, strict=True)])


def test_it_beats_gblup_and_pooling_on_new_plants():
    training, truth, _ = trial()
    predicted = fitted().predict_columns(NEW)
    gblup, pooled = (ability(pipeline.held_out(each, training, NEW), truth[TESTED:]) for each in (Gblup(), POOLED))
    assert ability(predicted, truth[TESTED:]) > max(gblup, pooled) + 0.08
    assert predicted.mean(axis=0) == pytest.approx(LEVELS, abs=0.3)
    slope = np.polyfit((predicted - LEVELS).ravel(), truth[TESTED:].ravel(), 1)[0]
    assert slope == pytest.approx(1, abs=0.2)


def test_a_tested_plant_keeps_its_own_merit_at_an_untested_site():
    _, truth, observed = trial()
    tested = PLANTS.take(slice(TESTED))
    errors = [
        (each(tested) - LEVELS - truth[:TESTED])[~observed] for each in (fitted().predict_columns, fitted().as_new)
    ]
    assert np.mean(errors[0] ** 2) < 0.9 * np.mean(errors[1] ** 2)
    assert np.mean(errors[0] ** 2) < 0.35


def test_gblup_too_gives_a_tested_plant_its_own_merit():
    training, truth, observed = trial()
    fit = Gblup().fit(training)
    tested = PLANTS.take(slice(TESTED))
    fits = fit, replace(fit, own_merit=None)
    errors = [(each.predict_columns(tested) - LEVELS - truth[:TESTED])[~observed] for each in fits]
    assert np.mean(errors[0] ** 2) < 0.9 * np.mean(errors[1] ** 2)
    aim = np.array([0.5, 0, 0.25, 0.25])
    assert fit.aimed_at(aim).predict(PLANTS) == pytest.approx(fit.predict_columns(PLANTS) @ aim)


def test_a_tested_plant_is_recognised_by_its_calls_despite_errors_and_gaps():
    random = np.random.default_rng(2)
    merits = random.normal(size=(TESTED, 2))
    own = OwnMerit.of(PLANTS.take(slice(TESTED)), merits)
    calls = np.where(random.random(CALLS.shape) < 0.015, (CALLS + 1) % 3, CALLS)
    calls[random.random(CALLS.shape) < 0.2] = -1
    found = own.of_candidates(candidates(calls))
    assert (found[:TESTED] == merits).all(axis=1).mean() > 0.95
    assert not found[TESTED:].any()


def test_a_close_relative_is_not_taken_for_a_tested_plant():
    own = OwnMerit.of(PLANTS.take(slice(TESTED)), np.ones((TESTED, 1)))
    relatives = np.hstack([CALLS[:100, :225], CALLS[300:, 225:]])
    assert not own.of_candidates(candidates(relatives)).any()


def test_an_aim_is_the_weighted_sum_with_additive_effects():
    fit = fitted()
    aim = np.array([0.5, 0, 0.25, 0.25])
    assert fit.aimed_at(aim).predict(PLANTS) == pytest.approx(fit.predict_columns(PLANTS) @ aim)
    first, last = (fit.aimed_at(each).marker_effects()["effect"] for each in np.eye(4)[[0, 3]])
    assert first.argmax() == last.argmin() == 7
    summary = fit.aimed_at(aim).summary()
    assert sum({member.method: member.weight for member in summary.members}.values()) == pytest.approx(1)
    assert 0 < summary.heritability.additive < 1


def test_a_prediction_does_not_depend_on_its_batch():
    together = fitted().predict_columns(candidates(CALLS[230:250]))
    assert fitted().predict_columns(candidates(CALLS[230:231])) == pytest.approx(together[:1])
    assert fitted().predict_columns(PLANTS.take(slice(230, 250))) == pytest.approx(together, abs=1e-4)


@pytest.mark.parametrize("make", [ShrunkenBlup, KernelBlup.of])
def test_a_joint_member_is_the_blup_of_its_covariances(make):
    training = trial()[0]
    member = make(training)
    kinship = PLANTS.kinship(PLANTS).astype(np.float64)
    if isinstance(member, KernelBlup):
        kinship = np.exp(-member.rate * (kinship.diagonal()[:, None] + kinship.diagonal() - 2 * kinship))
    genetic, own, residual = member.covariances.values()
    cells = training.observations
    places = cells.plant * 4 + cells.column
    signal = np.kron(kinship, genetic) + np.kron(np.eye(len(PLANTS)), own)
    inverse = np.linalg.inv((signal + np.kron(np.eye(len(PLANTS)), residual))[np.ix_(places, places)])
    design = np.eye(4)[cells.column]
    means = np.linalg.solve(design.T @ inverse @ design, design.T @ inverse @ cells.value)
    expected = means + (signal[:, places] @ (inverse @ (cells.value - design @ means))).reshape(-1, 4)
    predicted = member.predict(PLANTS)
    predicted[:TESTED] += member.own_merits
    assert predicted == pytest.approx(expected, abs=0.01)


def test_a_cheap_trait_helps_a_dear_one_in_any_units():
    random = np.random.default_rng(3)
    shared = polygenic(random)
    truth = np.column_stack([shared + 0.3 * polygenic(random), -shared])
    values = (truth + random.normal(0, 0.5, truth.shape)) * [1e-3, 1e4]
    observed = np.column_stack([np.arange(len(PLANTS)) < 150, np.ones(len(PLANTS), bool)])
    training = training_of(values, observed, of_traits=True)
    joint, alone = (pipeline.held_out(each, training, NEW)[:, 0] for each in (Auto(), POOLED))
    assert correlation(joint, truth[TESTED:, 0]) > correlation(alone, truth[TESTED:, 0]) + 0.2


@pytest.mark.parametrize("of_traits", [False, True])
def test_constant_tiny_and_absent_columns_get_their_means(of_traits):
    values = LEVELS + np.random.default_rng(4).normal(size=(60, 4)) * [1, 0, 1, 1]
    observed = np.column_stack([np.ones((60, 2)), np.arange(60) < 2, np.zeros(60)])
    training = replace(training_of(values, observed, of_traits), known_markers=np.array([3]))
    predicted = Auto().fit(training).predict_columns(NEW)
    assert predicted[:, :3].mean(axis=0) == pytest.approx(LEVELS[:3], abs=3)
    assert predicted[:, 3] == pytest.approx(predicted[:, :3].mean(axis=1))
