"""Panels, from the request to the predictions that their markers give."""

import io

import numpy as np
import pandas as pd
import pytest

from models.genotypes.simulation import simulate_f2
from tests.support.api import RUST, failure, problem, result
from tests.support.plants import EVALUATIONS, GENOTYPES, PHENOTYPES

F2 = simulate_f2(plants=200, markers=600, seed=3)
IDS = [f"P{number:03}" for number in range(200)]
CALLS = pd.DataFrame(np.where(F2.calls < 0, np.nan, F2.calls), IDS, F2.markers)
MAP = pd.DataFrame({"marker": F2.markers, "chrom": F2.chromosomes, "cM": F2.positions.round(3)})
NOISE = np.random.default_rng(0).normal(size=200)
SCORES = pd.DataFrame({"rust": F2.scores.mean(axis=1), "noise": NOISE, "fold": np.arange(200) % 4}, IDS)
GIVEN = {"fold_column": "fold"}


@pytest.fixture(scope="module")
def api(embedded):
    return embedded.api


@pytest.fixture(scope="module")
def data(api):
    return api.datasets({"calls.csv": CALLS.to_csv(index_label="id"), "map.csv": MAP.to_csv(index=False)}, SCORES)


@pytest.fixture(scope="module")
def training(api, data):
    return api.train(data, validation=GIVEN)


@pytest.fixture(scope="module")
def panel(api, training):
    return result(choosing(api, training, count=40, sizes=[20, 160, 601]))


def choosing(api, *trainings, **request):
    models = [training["model_id"] for training in trainings]
    return api.job("/v1/panels", json={"models": models, "count": 40, "sizes": [], **request})


def test_a_panel_beats_even_spacing_and_nears_all_markers(training, panel):
    [model] = panel["models"]
    ability = model["ability"]
    assert len(set(panel["markers"])) == model["markers"] == 40
    assert [row["size"] for row in model["sizes"]] == [20, 40, 160]
    assert ability["all_markers_ability"] == pytest.approx(training["leaderboard"][0]["predictive_ability"], abs=1e-4)
    assert panel["predictive_ability"] == ability["predictive_ability"] > ability["all_markers_ability"] - 0.04
    assert ability["predictive_ability"] > ability["evenly_spaced_ability"]
    assert ability["share_with_value"] == 1
    assert not panel["warnings"]


@pytest.mark.parametrize("imputation", ["auto", "mean"])
def test_the_validated_ability_is_what_predict_gives(api, data, imputation):
    count = 40 if imputation == "auto" else 400
    abilities = []
    for _, held_out in SCORES.groupby("fold"):
        rest = data | {"phenotypes": api.dataset("phenotypes", SCORES.drop(held_out.index))}
        trained = api.train(rest, validation=None, imputation=imputation)
        markers = result(choosing(api, trained, count=count, skip_validation=True))["markers"]
        predictions = api.score(trained["model_id"], CALLS.loc[held_out.index, markers])["predictions"]
        abilities.append(np.corrcoef([row["value"] for row in predictions], held_out.rust)[0, 1])
    validated = result(choosing(api, api.train(data, validation=GIVEN, imputation=imputation), count=count))
    assert validated["predictive_ability"] == pytest.approx(np.mean(abilities), abs=0.02)


def test_random_scores_give_no_ability_even_beside_a_model_that_has_seen_them(api, data):
    """The second model has the same scores in other folds, and so could give the first one's away."""
    noise = {"column": "noise", "better": "lower"}
    first = api.train(data, trait=noise, validation=GIVEN)
    second = api.train(data, trait=noise, validation=None, seed=7)
    panel = result(choosing(api, first, second))
    assert all(abs(model["ability"]["predictive_ability"]) < 0.15 for model in panel["models"])
    assert {notice["code"] for notice in panel["notices"]} == {"chance_panel_ability"}


def test_models_with_other_markers_plants_and_methods_share_a_panel(api):
    first = api.train(api.datasets(CALLS.iloc[:150, :400], SCORES), known_markers=[F2.markers[3]])
    forest = {"name": "forest", "trees": 30}
    second = api.train(api.datasets(CALLS.iloc[50:, 200:], SCORES), methods=[forest], validation=GIVEN)
    panel = result(choosing(api, first, second, count=80, include=[F2.markers[599]]))
    assert panel["markers"][:2] == [F2.markers[3], F2.markers[599]]
    assert [row["required"] for row in panel["details"][:3]] == [True, True, False]
    assert len(set(panel["markers"])) == 80
    for model, trained, own in zip(panel["models"], (first, second), (F2.markers[:400], F2.markers[200:]), strict=True):
        assert model["markers"] == len(set(own) & set(panel["markers"])) > 30
        expected = trained["leaderboard"][0]["predictive_ability"]
        assert model["ability"]["all_markers_ability"] == pytest.approx(expected, abs=1e-4)


def test_excluded_markers_stay_out_and_a_smaller_panel_is_the_start_of_a_larger(api, training, panel):
    assert result(choosing(api, training, count=9, skip_validation=True))["markers"] == panel["markers"][:9]
    other = result(choosing(api, training, exclude=[*panel["markers"], "misspelt"], skip_validation=True))
    assert not set(other["markers"]) & set(panel["markers"])
    assert (other["predictive_ability"], other["notices"][0]["code"]) == (None, "excluded_marker_absent")


def test_a_panel_that_would_get_no_values_says_so(api, data):
    panel = result(choosing(api, api.train(data, imputation="mean")))
    assert panel["predictive_ability"] is None
    assert "too little" in panel["models"][0]["ability"]["undefined"]["predictive_ability"]
    assert panel["notices"][0]["code"] == "panel_tells_too_little"


def test_the_list_for_the_lab(api, panel):
    path = f"/v1/panels/{panel['panel_id']}/markers"
    assert api.items(path) == panel["details"]
    table = pd.DataFrame(api.csv(path)).set_index("marker")
    assert list(table.index) == panel["markers"]
    assert table.position.astype(float).tolist() == MAP.set_index("marker").cM[table.index].tolist()
    assert table.frequency.astype(float).to_numpy() == pytest.approx(CALLS[table.index].mean() / 2, abs=0.02)
    workbook = pd.read_excel(io.BytesIO(api.get(path, params={"format": "xlsx"}).content), engine="calamine")
    assert workbook.marker.tolist() == panel["markers"]
    assert panel["panel_id"] in [job["id"] for job in api.items("/v1/panels")]


def test_impossible_requests_are_refused(api, training):
    first, second, *_ = F2.markers
    assert "no model has the marker" in failure(choosing(api, training, include=["misspelt"]))
    assert "which must be in" in failure(choosing(api, training, include=[first], exclude=[first]))
    assert "2 must be in" in failure(choosing(api, training, include=[first, second], count=1))
    assert "have 600 that" in failure(choosing(api, training, count=601))


def test_an_alias_is_pinned(api, training):
    api.call("PUT", "/v1/model-aliases/for-a-panel", json={"model": training["model_id"]})
    panel = result(choosing(api, training, {"model_id": "for-a-panel"}, skip_validation=True))
    assert [model["model_id"] for model in panel["models"]] == [training["model_id"]]
    api.delete("/v1/model-aliases/for-a-panel")


def test_a_model_without_its_scores_is_refused_unless_validation_is_skipped(api, data, training, panel):
    archive = api.get(f"/v1/models/{training['model_id']}/archive").content
    imported = result(api.job("/v1/models/import", files={"file": ("model.roya", archive)}))
    assert "it was imported" in problem(api.post("/v1/panels", json={"models": [imported["model_id"]]}), 422)
    assert result(choosing(api, imported, skip_validation=True))["markers"] == panel["markers"]

    aliases = api.dataset("aliases", "id,alias\nP000,first\n")
    trained = api.train(data, trait=RUST, aliases=aliases)
    api.call("DELETE", f"/v1/datasets/{aliases}")
    assert "aliases was deleted" in failure(choosing(api, trained))


def test_peaks_of_a_scan_of_random_scores_give_no_ability(api, data):
    noise = {"column": "noise", "better": "lower"}
    scan = result(api.job("/v1/scans", json=data | {"trait": noise}))
    tested = pd.DataFrame(api.items(f"/v1/scans/{scan['scan_id']}/markers"))
    leading = tested.nsmallest(6, "p_value").marker.tolist()
    trained = api.train(data, trait=noise, validation=GIVEN, known_markers=leading)
    panel = result(choosing(api, trained))
    assert set(panel["markers"][:6]) == set(leading)
    assert abs(panel["predictive_ability"]) < 0.15


def test_each_model_is_validated_by_its_own_method_with_its_trait_and_design(api):
    trait = {"column": EVALUATIONS, "combine": "max", "better": "lower", "type": "ordinal", "resistant_at": 3}
    methods = ["auto", {"name": "bayesb", "iterations": 200}, {"name": "elm", "hidden": 200, "select": {"trees": 10}}]
    datasets = api.datasets(GENOTYPES, PHENOTYPES.assign(side=["east", "west"] * 100))
    trained = api.train(datasets, trait=trait, methods=methods, design={"fixed": ["side"]}, validation={"folds": 2})
    panel = result(choosing(api, *trained["leaderboard"]))
    for model, row in zip(panel["models"], trained["leaderboard"], strict=True):
        ability = model["ability"]
        assert ability["all_markers_ability"] == pytest.approx(row["predictive_ability"], abs=1e-3)
        assert ability["all_markers_ability_se"] == pytest.approx(row["predictive_ability_se"], abs=1e-3)
        assert ability["agreement"] > 0.85
