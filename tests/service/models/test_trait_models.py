"""One trait's model of a joint training, wherever a model is used."""

import numpy as np
import pandas as pd
import pytest

from tests.support.api import GBLUP, RUST, problem, result
from tests.support.plants import GENOTYPES, PHENOTYPES, SEEDLINGS, mapped

SCORED = GENOTYPES.index[:120]  # for rust. All have the cheap trait
TRAITS = [{"column": "may", "better": "lower"}, RUST | {"resistant_at": 3}]


@pytest.fixture(scope="module")
def api(embedded):
    return embedded.api


@pytest.fixture(scope="module")
def rust_models(api):
    noise = np.random.default_rng(0).normal(0, 1, 200)
    table = pd.DataFrame({"may": 10 * (PHENOTYPES["june"] + noise), "rust": PHENOTYPES["rust"][SCORED]})
    methods = [GBLUP, {"name": "elm", "hidden": 200}]
    request = {"trait": None, "traits": TRAITS, "methods": methods, "validation": {"repeats": 1}}
    trained = api.train(api.datasets(GENOTYPES, table), **request)
    return {row["method"]: row["model_id"] for row in trained["leaderboard"] if row["trait"] == "rust"}


@pytest.fixture(params=["gblup", "elm"])
def model(request, rust_models):
    return rust_models[request.param]


def test_plants_that_lack_the_trait_are_listed_and_can_be_judged_later(api, model):
    plants = pd.DataFrame(api.items(f"/v1/models/{model}/plants")).set_index("id").sort_index()
    assert plants["records"].tolist() == [1] * 120 + [0] * 80
    assert api.json(f"/v1/models/{model}")["plants"] == 200  # which its estimates of memory rest on
    assert plants["reliability"][:120].mean() > plants["reliability"][120:].mean()
    request = {"model": model, "genotypes": api.dataset("genotypes", GENOTYPES), "trust_coding": True}
    result(api.job("/v1/predictions", json=request))
    later = api.dataset("phenotypes", PHENOTYPES[["rust"]])
    judged = result(api.job("/v1/judgements", json={"model": model, "phenotypes": later}))
    assert (judged["plants"], judged["training_plants"]) == (80, 120)
    assert judged["predictive_ability"] == pytest.approx(plants["value"][120:].corr(PHENOTYPES["rust"]), abs=0.02)


def test_a_panel_is_validated_as_the_model_was(api, model):
    panel = result(api.job("/v1/panels", json={"models": [model], "count": 30, "sizes": []}))
    promised = api.json(f"/v1/models/{model}")["metrics"]["predictive_ability"]
    assert panel["models"][0]["ability"]["all_markers_ability"] == pytest.approx(promised, abs=0.01)


def test_it_plans_crosses_and_moves_as_a_file(api, rust_models):
    model = rust_models["gblup"]
    archive = api.get(f"/v1/models/{model}/archive").content
    copy = result(api.job("/v1/models/import", files={"file": archive}))["model_id"]
    for part in "plants", "effects":
        assert api.items(f"/v1/models/{copy}/{part}") == api.items(f"/v1/models/{model}/{part}")
    seedlings = api.dataset("genotypes", mapped(SEEDLINGS, 2), map_unit="cM")
    request = {"genotypes": seedlings, "traits": [{"model": copy}], "trust_coding": True, "count": 3}
    [gain] = result(api.job("/v1/cross-plans", json=request))["gains"]
    assert 0 < gain["expected_gain"] < 2 and gain["environments"] is None
    assert "not trained by environment" in problem(
        api.post("/v1/selections", json=request | {"environments": ["may"]}), 422
    )
