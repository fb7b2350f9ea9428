"""An index of desired gains, for models that were trained apart."""

import numpy as np
import pandas as pd
import pytest

from models.base.errors import DataError
from models.breeding.desired_gains import desired_gain_weights
from tests.service.selections.test_selection import select
from tests.support.api import failure, problem, result
from tests.support.plants import GENOTYPES, PHENOTYPES, SEEDLINGS

RANDOM = np.random.default_rng(0)
HEIGHT = 50 * (GENOTYPES.iloc[:, [20, 120, 180]].fillna(1).sum(axis=1) + RANDOM.standard_normal(200))


@pytest.fixture(scope="module")
def api(embedded):
    return embedded.api


@pytest.fixture(scope="module")
def models(api):
    datasets = api.datasets(GENOTYPES, PHENOTYPES.assign(height=HEIGHT))
    traits = {"column": "rust", "better": "lower"}, {"column": "height", "better": "higher"}
    return [api.train(datasets, trait=trait, validation=None)["model_id"] for trait in traits]


def goal(api, models, *gains, candidates=SEEDLINGS):
    traits = [{"model": model, "desired_gain": gain} for model, gain in zip(models, gains, strict=True)]
    return {"genotypes": api.dataset("genotypes", candidates), "traits": traits, "units": "trait"}


@pytest.mark.parametrize("gains", [(1, 20), (1, 0), (1, -10)])
def test_a_unit_of_the_index_is_worth_the_desired_gains(api, models, gains):
    found, table = select(api, *goal(api, models, *gains)["traits"], units="trait")
    slopes = pd.concat([-table["rust value"], table["height value"]], axis=1).apply(table["index"].cov)
    np.testing.assert_allclose(slopes / table["index"].var(), gains, atol=1e-3)
    responses = [gain["response"] for gain in found["gains"]]
    np.testing.assert_allclose(responses, np.array(gains) * table["index"].std(ddof=0), atol=1e-3)
    assert "trained_apart" in [notice["code"] for notice in found["notices"]]


def test_a_cross_plan_takes_them_too(api, models):
    gains = result(api.job("/v1/cross-plans", json=goal(api, models, 1, 20) | {"count": 3}))["gains"]
    assert gains[1]["response"] == pytest.approx(20 * gains[0]["response"]) and gains[0]["expected_gain"] > 0


def test_gains_that_cannot_be_had_are_refused(api, models):
    assert "same but for scale" in failure(api.job("/v1/selections", json=goal(api, models[:1] * 2, 1, 2)))
    assert "too few" in failure(api.job("/v1/selections", json=goal(api, models, 1, 2, candidates=SEEDLINGS[:3])))
    assert "other than 0" in problem(api.post("/v1/selections", json=goal(api, models, 0, 0)), 422)
    mixed = goal(api, models, 1, None)
    mixed["traits"][1]["weight"] = 2
    assert "not both" in problem(api.post("/v1/selections", json=mixed), 422)

    parts = RANDOM.standard_normal((100, 2))
    with pytest.raises(DataError, match="work against each other"):
        desired_gain_weights(list("abc"), np.column_stack([parts, -parts.sum(axis=1)]), np.ones(3), np.ones(3))
    with pytest.raises(DataError, match="'b' hardly differ"):
        desired_gain_weights(list("ab"), parts * [1, 0.01], np.ones(2), np.ones(2))
