"""Every method on a training of several environments or traits."""

import numpy as np
import pytest

from models.fitting.observations import Observations
from models.genotypes.plants import Population
from models.methods import POOLED, Boosting, Gblup
from models.numerics.cost import Sizes
from models.prediction import pipeline
from models.prediction.costs import fit_cost
from models.training.columns import pooled
from models.training.contract import Training

LEVELS = np.array([10.0, 20.0, 60.0])
SEARCH = {"grid": {"dominance": [False, True]}, "folds": 2}
METHODS = [
    POOLED,
    Boosting(trees=60, learning_rate=0.1),
    Gblup(select={"trees": 20}),
    Gblup(search=SEARCH),
    Boosting(trees=60, learning_rate=0.1, select={"trees": 20}, search={"grid": {"depth": [1, 2]}, "folds": 2}),
]


def trial(of_traits: bool) -> tuple[Training, np.ndarray]:
    """Only the better half of the plants are in the last column."""
    random = np.random.default_rng(0)
    calls = random.binomial(2, 0.4, (120, 40)).astype(np.int8)
    plants = Population(calls, calls.mean(axis=0), 2).plants()
    merits = plants.columns(np.arange(4)).sum(axis=1)
    plant, column = np.nonzero(np.column_stack([np.ones((120, 2)), merits > 0]))
    values = LEVELS[column] + merits[plant] + random.normal(0, 0.3, len(plant))
    trait, environment = (column, 0 * column) if of_traits else (0 * column, column)
    cells = Observations(plant, trait, environment, values, np.ones(len(plant)), np.zeros((len(plant), 0)))
    return Training(cells, plants, column_names=("a", "b", "c")), merits


@pytest.mark.parametrize("of_traits", [False, True])
@pytest.mark.parametrize("method", METHODS)
def test_a_method_predicts_each_column_and_any_aim(method, of_traits):
    training, merits = trial(of_traits)
    plants = training.genotyped
    fit = pipeline.fit(method, training)
    predicted = fit.predict_columns(plants)
    assert np.corrcoef(predicted[:, 0], merits)[0, 1] > 0.85
    assert predicted.mean(axis=0) == pytest.approx(LEVELS, abs=2)
    assert fit.predict(plants) == pytest.approx(predicted.mean(axis=1))
    for aim in np.array([[0, 1, 0], [0.25, 0, 0.75], [2, -1, 0.5]]):
        assert fit.aimed_at(aim).predict(plants) == pytest.approx(predicted @ aim)
    assert pipeline.held_out(method, training, plants) == pytest.approx(predicted, abs=0.01)


def test_an_environment_does_not_look_good_for_its_plants():
    offsets = pooled(trial(of_traits=False)[0])[1]
    assert offsets == pytest.approx(LEVELS - LEVELS.mean(), abs=0.3)


@pytest.mark.parametrize("of_traits", [False, True])
def test_a_column_that_a_fold_lacks_gets_the_mean_of_the_others(of_traits):
    training, _ = trial(of_traits)
    fold = training.take(np.flatnonzero(training.observations.column != 1))
    predicted = pipeline.held_out(POOLED, fold, training.genotyped)
    assert predicted[:, 1] == pytest.approx(predicted[:, [0, 2]].mean(axis=1))


def test_each_trait_costs_a_fit_and_pooled_environments_do_not():
    one = fit_cost(Boosting(), Sizes(500, 1000)).seconds
    assert fit_cost(Boosting(), Sizes(500, 1000, traits=3)).seconds == pytest.approx(3 * one)
    assert fit_cost(Boosting(), Sizes(500, 1000, environments=3)).seconds == one
