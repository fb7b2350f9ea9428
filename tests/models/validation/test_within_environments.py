"""Ability within environments, and its standard error."""

import numpy as np
import pytest

from models.fitting.observations import Observations
from models.trials.trait import Trait
from models.validation.record_splits import RecordSplits
from models.validation.splits import given_splits
from models.validation.within_environments import EnvironmentAssessment

PLANT, ENVIRONMENT = np.divmod(np.arange(500), 5)


def assessed(observed, predicted, folds, environment=ENVIRONMENT):
    values = Observations.of(observed, PLANT, environment)
    splits = given_splits(folds.astype(str))
    names = list("ABCDEF")[: environment.max() + 1]
    divided = RecordSplits("untested_environments", values, names, splits, np.arange(500), np.ones)
    predictions = [predicted[split.test] for split in splits]
    trait = Trait(column="rust", better="lower")
    return EnvironmentAssessment.of(trait, divided, PLANT % 2, predictions, [0] * len(splits)).metrics(0.5)


def test_levels_of_environments_and_of_folds_change_no_figure():
    predicted, noise = np.random.default_rng(0).normal(size=(2, 500))
    plain = assessed(predicted + noise, predicted, PLANT % 4)
    shifted = assessed(predicted + noise + 9 * ENVIRONMENT, predicted + 9 * ENVIRONMENT + PLANT % 4, PLANT % 4)
    for name in ("predictive_ability", "within_family_ability", "family_mean_ability", "slope", "top_recovery"):
        assert getattr(shifted, name) == pytest.approx(getattr(plain, name))


@pytest.mark.parametrize("folds", [PLANT % 5, ENVIRONMENT], ids=["across environments", "one environment each"])
def test_the_standard_error_is_that_of_the_ability_with_its_correction(folds):
    draws = np.random.default_rng(1).normal(size=(100, 2, 500))
    figures = [assessed(predicted + noise, predicted, folds) for predicted, noise in draws]
    abilities = [each.predictive_ability for each in figures]
    uncorrected = np.mean([each.predictive_ability_se**2 for each in figures]) / (1 + 5 / 4)
    assert np.mean(abilities) == pytest.approx(np.sqrt(0.5), abs=0.02)
    assert np.sqrt(uncorrected) == pytest.approx(np.std(abilities), rel=0.25)


def test_a_handful_of_values_does_not_count_as_an_environment():
    predicted, noise = np.random.default_rng(2).normal(size=(2, 500))
    figures = assessed(predicted + noise, predicted, PLANT % 2, np.where(np.arange(500) < 8, 5, ENVIRONMENT))
    *counted, handful = figures.environment_abilities.values()
    assert handful is None
    assert figures.predictive_ability == pytest.approx(np.mean(counted))
