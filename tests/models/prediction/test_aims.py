"""Figures for environments and aims, against simulated truth."""

from functools import cache

import numpy as np
import pytest
from scipy.special import ndtr

from models.fitting.observations import Observations
from models.genotypes.alignment import AlleleSettings
from models.genotypes.genotypes import Genotypes
from models.genotypes.panel import QualityControl
from models.methods import Gblup
from models.prediction.held_out_cells import HeldOutCells
from models.prediction.predictor import Predictor
from models.training.contract import Training
from tests.support.families import Families

SITES = ["East", "North", "South"]
COVARIANCE = np.array([[1, 0.8, 0.2], [0.8, 1.5, 0.1], [0.2, 0.1, 0.7]])
LEVELS = np.array([2.0, 3, 5])
TRUSTED = AlleleSettings(trust_coding=True)


@cache
def simulated(seed):
    """A model with a fifth of its cells empty, 150 sibs of its plants, 150 strangers, and their true deviations."""
    random = np.random.default_rng(seed)
    families = Families.of(seed, families=12, size=50)
    genotypes = Genotypes(list(map(str, range(600))), families.markers, families.calls, 2)
    is_trained = (families.family < 9) & (np.arange(600) % 3 > 0)
    panel, plants, _ = QualityControl().freeze(genotypes, np.flatnonzero(is_trained))
    calls = families.calls[:, [families.markers.names.index(name) for name in panel.markers.names]]
    effects = random.multivariate_normal(np.zeros(3), COVARIANCE / plants.population.scale, plants.markers)
    truth = (calls - panel.means) @ effects
    has_score = random.random((len(plants), 3)) > 0.3
    has_score[np.arange(len(plants)), np.arange(len(plants)) % 3] = True
    plant, site = np.nonzero(has_score)
    scores = LEVELS[site] + truth[is_trained][plant, site] + random.normal(0, 0.7, len(plant))
    cells = Observations(plant, 0 * plant, site, scores, np.ones(len(plant)), np.zeros((len(plant), 0)))
    fit = Gblup().fit(Training(cells, plants, column_names=tuple(SITES)))
    predictor = Predictor.of_environments(panel, fit, fit, None, SITES, sign=-1)
    candidates = Genotypes(list(map(str, range(300))), panel.markers, np.ascontiguousarray(calls[~is_trained]), 2)
    return predictor, candidates, truth[~is_trained]


def test_an_aim_is_the_weighted_mean_of_its_environments():
    predictor, candidates, _ = simulated(0)
    overall, _ = predictor.score(candidates, TRUSTED)
    by_site = overall.by_environment
    assert overall.figures["value"] == pytest.approx(by_site.values.mean(axis=1))
    shares = np.array([0.75, 0, 0.25])
    aimed, _ = predictor.aimed_at(shares).score(candidates, TRUSTED)
    assert aimed.figures["value"] == pytest.approx(by_site.values @ shares)
    assert aimed.by_environment.names == ["East", "South"]
    south, _ = predictor.aimed_at(np.array([0.0, 0, 1])).score(candidates, TRUSTED)
    assert south.figures["reliability"] == pytest.approx(by_site.reliabilities[:, 2], abs=1e-4)
    assert np.ptp(south.figures["value"] - south.figures["breeding_value"]) < 1e-6


def test_stability_is_the_true_one_on_average_and_strangers_do_not_look_stable():
    stated, shrunken, true = [], [], []
    for seed in range(20):
        predictor, candidates, truth = simulated(seed)
        by_site = predictor.score(candidates, TRUSTED)[0].by_environment
        stated.append(by_site.stabilities**2)
        shrunken.append((by_site.values - predictor.environments.levels).var(axis=1, ddof=1))
        true.append(truth.var(axis=1, ddof=1))
    for group in slice(150), slice(150, None):
        assert np.mean(np.array(stated)[:, group]) == pytest.approx(np.mean(np.array(true)[:, group]), rel=0.15)
    assert np.mean(np.array(shrunken)[:, 150:]) < 0.5 * np.mean(np.array(true)[:, 150:])
    assert np.corrcoef(np.ravel(stated), np.ravel(true))[0, 1] > 0.2


@pytest.mark.parametrize("empty", [0, 0.5])
@pytest.mark.parametrize("shares", [[1, 0, 0], [0, 0, 1], [0.75, 0, 0.25], [1 / 3] * 3])
def test_the_chance_of_resistance_follows_an_aims_pressure_and_error(shares, empty):
    random = np.random.default_rng(0)
    errors = COVARIANCE / 2 + np.eye(3) / 2
    predicted = random.multivariate_normal(LEVELS, COVARIANCE / 2, 4000)
    observed = predicted + random.multivariate_normal(np.zeros(3), errors, 4000)
    observed[random.random(observed.shape) < empty] = np.nan
    shares = np.array(shares, float)
    stated = HeldOutCells(predicted, observed, 3.0).calibration(shares, -1).probabilities(-predicted @ shares)
    true = ndtr((3 - predicted @ shares) / np.sqrt(shares @ errors @ shares))
    assert np.abs(stated - true).mean() < 0.02


def test_a_mean_midway_between_two_scores_counts_as_the_worse():
    predicted = np.random.default_rng(0).normal(2.5, 0.1, (200, 2))
    calibration = HeldOutCells(predicted, np.tile([2.0, 3], (200, 1)), 2.5).calibration(np.full(2, 0.5), -1)
    assert calibration.probabilities(np.array([-2.5])) < 0.01
