"""Joint GBLUP where columns agree exactly, or one is mere noise."""

from dataclasses import replace

import numpy as np
import pytest

from models.methods import BASELINE
from tests.support.columns import Simulated, related_plants, uniform

PLANTS = related_plants(6, 25)


def test_sites_with_the_same_scores_are_as_reliable_as_if_one_plant_differed():
    trial = Simulated.of(np.random.default_rng(0), PLANTS, uniform(4, 0.6), np.eye(4))
    same = 1.0 * (trial.values > trial.values.mean(axis=0))[:, [0, 0, 2, 3]]
    nearly = same.copy()
    nearly[0, 1] = 1 - same[0, 1]

    def reliabilities(scores):
        fit = BASELINE.fit(replace(trial, values=scores).training(final=True))
        return fit.reliabilities(PLANTS, np.full(PLANTS.markers, 0.5), np.eye(4)).mean(axis=0)

    assert reliabilities(same) == pytest.approx(reliabilities(nearly), abs=0.05)


@pytest.mark.parametrize("traits", [False, True])
def test_noise_gets_no_perfect_correlation(traits):
    codes = set()
    for seed in range(10):
        trial = Simulated.of(np.random.default_rng(seed), PLANTS, np.diag([1, 0]), np.eye(2))
        estimates = BASELINE.fit(trial.training(traits=traits, final=True)).estimates
        assert estimates.genetic.correlations[0][1] is None or estimates.genetic.correlation_errors[0][1] > 0.3
        codes |= {warning.code for warning in estimates.warnings}
    assert codes == {"zero_genetic_variance", "faint_genetic_variance"}


def test_correlations_errors_allow_for_a_small_trial_choosing_too_simple_a_structure():
    truth = np.array([[1, 0.9, 0.6, 0.3], [0.9, 1, 0.6, 0.3], [0.6, 0.6, 1, 0.3], [0.3, 0.3, 0.3, 1]])
    pairs = np.triu_indices(4, 1)
    misses = []
    for seed in range(50):
        random = np.random.default_rng(seed)
        training = Simulated.of(random, PLANTS, truth, np.eye(4)).training(random.random((150, 4)) < 0.75, final=True)
        genetic = BASELINE.fit(training).estimates.genetic
        differences = np.array(genetic.correlations, float) - truth
        misses += list(differences[pairs] / np.array(genetic.correlation_errors, float)[pairs])
    assert np.nanquantile(np.abs(misses), 0.88) < 1.96
