"""Bayesian and dominance models, as a client sees them."""

import numpy as np
import pandas as pd
import pytest

from tests.support import eventually
from tests.support.api import RUST, figures, problem
from tests.support.plants import GENOTYPES, PHENOTYPES

ORDINAL = RUST | {"type": "ordinal", "resistant_at": 2}


def test_a_threshold_model_gives_six_probabilities_an_interval_and_diagnostics(api):
    scores = PHENOTYPES.assign(rust=[6, *PHENOTYPES.rust[1:].replace({3: 4, 6: 5})])
    trained = api.train(api.datasets(GENOTYPES, scores), trait=ORDINAL, methods=[{"name": "bayesb"}])
    model = api.json(f"/v1/models/{trained['model_id']}")
    assert model["estimates"]["convergence"]["stopped_by"] == "convergence"
    assert 0.2 < model["heritability"]["additive"] < 0.8 and model["metrics"]["auc"] > 0.65

    predictions = api.score(model["id"], GENOTYPES)["predictions"]
    assert api.score(model["id"], GENOTYPES.iloc[[3], ::-1])["predictions"] == [predictions[3]]
    for row in predictions:
        by_score = row["score_probabilities"]
        assert list(by_score) == list("123456") and sum(by_score.values()) == pytest.approx(1)
        assert by_score["1"] + by_score["2"] == pytest.approx(row["probability_resistant"], abs=1e-7)
        assert 1 < row["value_low"] < row["value"] < row["value_high"] < 6
    effects = pd.DataFrame(api.items(f"/v1/models/{model['id']}/effects"))
    assert effects.inclusion_probability.between(0, 1).all() and (effects.effect_sd > 0).all()


def test_chains_give_the_same_result_on_any_workers(embedded, production):
    request = {"methods": [{"name": "blasso", "iterations": 500, "chains": 3, "dominance": True}], "trait": ORDINAL}
    one, other = (
        service.api.train(service.api.datasets(GENOTYPES, PHENOTYPES), **request) for service in (embedded, production)
    )
    assert figures(one) == figures(other)


def test_a_long_chain_shows_progress_and_can_be_cancelled(api, datasets):
    job = api.training(datasets, wait=0, methods=[{"name": "blasso", "iterations": 10_000_000}])
    eventually(lambda: api.json(f"/v1/jobs/{job['id']}")["progress"] > 0)
    assert api.call("POST", f"/v1/jobs/{job['id']}/cancel")["status"] == "cancelled"
    assert api.train(datasets)["model_id"]


def test_a_burn_in_that_leaves_nothing_is_refused(api, datasets):
    request = {**datasets, "trait": RUST, "methods": [{"name": "blasso", "iterations": 100, "burn_in": 100}]}
    assert "burn_in" in problem(api.post("/v1/trainings", json=request), 422)


def test_the_breeding_value_leaves_dominance_out(api):
    scores = PHENOTYPES.assign(rust=PHENOTYPES.rust + (GENOTYPES == 1) @ np.random.default_rng(0).normal(0, 0.5, 200))
    trained = api.train(api.datasets(GENOTYPES, scores), methods=[{"name": "gblup", "dominance": True}])
    dominance, additive = trained["leaderboard"]
    assert dominance["predictive_ability"] > additive["predictive_ability"] + 0.1
    effects = pd.DataFrame(api.items(f"/v1/models/{trained['model_id']}/effects")).set_index("marker")
    predictions = pd.DataFrame(api.score(trained["model_id"], GENOTYPES)["predictions"])
    sums = (GENOTYPES - 2 * effects.frequency).fillna(0) @ effects.effect
    assert list(predictions.breeding_value) == pytest.approx(list(sums), abs=1e-5)
    assert (predictions.value - predictions.breeding_value).std() > 0.5


@pytest.mark.parametrize(
    ("folder", "trait", "expected"),
    [
        ("pine_rust", "rust_bin", [0.041627, 0.008537, 0.115484]),
        ("maize_hybrids", "grain_yield", [69.294, 5.9929, 15.583]),
    ],
)
def test_dominance_variances_are_gastons(embedded, shared_data, folder, trait, expected):
    api, folder = embedded.api, shared_data / folder
    datasets = {
        "genotypes": api.upload("genotypes", [folder / "genotypes.csv.gz"]),
        "phenotypes": api.upload("phenotypes", [folder / "phenotypes.csv"]),
    }
    methods = [{"name": "gblup", "dominance": True}]
    trained = api.train(datasets, trait=RUST | {"column": trait}, methods=methods, validation=None, imputation="mean")
    assert list(api.json(f"/v1/models/{trained['model_id']}")["variances"].values()) == pytest.approx(
        expected, rel=0.005
    )
