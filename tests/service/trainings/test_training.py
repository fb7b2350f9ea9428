"""What a training gives, and the ways to validate it."""

import numpy as np
import pandas as pd
import pytest

from tests.support.api import BOTH, RUST, figures, problem
from tests.support.plants import GENOTYPES, PHENOTYPES

METRICS = ["predictive_ability", "within_family_ability", "accuracy", "slope", "top_recovery", "fold_seconds"]
METRICS += ["error_rate", "majority_error_rate", "auc"]


def test_the_leaderboard_ranks_methods_with_standard_errors(api, trained):
    best, second = trained["leaderboard"]
    assert trained["model_id"] == best["model_id"]
    assert best["predictive_ability"] >= second["predictive_ability"] > 0.35
    for row in best, second:
        assert all(row[name] > 0 and row[f"{name}_se"] >= 0 for name in METRICS)
        assert row["accuracy"] == pytest.approx(row["predictive_ability"] / trained["heritability"] ** 0.5)
        assert row["auc"] > 0.65 and row["fit_seconds"] > 0

    job = api.json(f"/v1/models/{best['model_id']}")["provenance"]["job_id"]
    assert api.json(f"/v1/trainings/{job}")["result"] == trained
    assert api.items(f"/v1/trainings/{job}/leaderboard") == [best, second]
    assert [row["method"] for row in api.csv(f"/v1/trainings/{job}/leaderboard")] == [best["method"], second["method"]]


def test_a_model_carries_its_estimates_and_provenance(api, datasets, trained, models):
    gblup, elm = (api.json(f"/v1/models/{models[method]}") for method in ("gblup", "elm"))
    assert 0.2 < gblup["heritability"]["additive"] == trained["heritability"] < 0.8
    assert elm["heritability"] is None and elm["parameters"]["hidden"] == 1500
    provenance = elm["provenance"]
    assert provenance["seed"] == 1 and {"roya", "numpy"} <= provenance["versions"].keys()
    for kind, id in datasets.items():
        assert (provenance[kind]["id"], provenance[kind]["files"]) == (id, api.json(f"/v1/datasets/{id}")["files"])


def test_marker_effects_add_up_to_breeding_values(api, models):
    path = f"/v1/models/{models['gblup']}/effects"
    effects = pd.DataFrame(api.items(path)).set_index("marker")
    complete = GENOTYPES.fillna(0)
    sums = (complete - 2 * effects.frequency) @ effects.effect
    predictions = api.score(models["gblup"], complete)["predictions"]
    assert [row["breeding_value"] for row in predictions] == pytest.approx(list(sums), abs=1e-5)

    first = api.json(path, limit=150)
    rest = api.json(path, cursor=first["next"], limit=150)
    assert [row["marker"] for row in first["items"] + rest["items"]] == list(effects.index) and rest["next"] is None
    assert [float(row["effect"]) for row in api.csv(path)] == list(effects.effect)


def test_held_out_predictions_give_the_reported_ability_on_the_same_splits(api, trained):
    tables = [pd.DataFrame(api.held_out(row)) for row in trained["leaderboard"]]
    assert tables[0][["id", "fold"]].equals(tables[1][["id", "fold"]])
    for table, row in zip(tables, trained["leaderboard"], strict=True):
        assert table.set_index("id").observed.to_dict() == PHENOTYPES.rust.to_dict()
        abilities = [fold.observed.corr(fold.predicted) for _, fold in table.groupby("fold")]
        assert len(abilities) == 5 and np.mean(abilities) == pytest.approx(row["predictive_ability"])


def test_the_same_seed_gives_the_same_result(api, datasets):
    first, again, other = (api.train(datasets, methods=BOTH, seed=seed) for seed in (7, 7, 8))
    assert figures(first) == figures(again) != figures(other)
    assert api.held_out(first) == api.held_out(again)


def test_an_added_baseline_is_never_the_model(api, datasets):
    trained = api.train(datasets, methods=[{"name": "elm", "hidden": 2}])
    elm, baseline = trained["leaderboard"]
    assert (baseline["method"], baseline["baseline"]) == ("gblup", True)
    assert baseline["predictive_ability"] > elm["predictive_ability"] and trained["model_id"] == elm["model_id"]


def test_given_folds_are_obeyed(api, datasets):
    rows = api.held_out(api.train(datasets, validation={"fold_column": "fold"}))
    assert {row["id"]: int(row["fold"]) for row in rows} == PHENOTYPES.fold.to_dict()


def test_groups_stay_together(api, datasets):
    table = pd.DataFrame(api.held_out(api.train(datasets, validation={"repeats": 2, "group_column": "row"})))
    folds = table.join(PHENOTYPES.row, on="id").groupby(["repeat", "row"]).fold.nunique()
    assert len(table) == 400 and list(folds) == [1] * 40


def test_each_holdout_is_a_new_draw(api, datasets):
    table = pd.DataFrame(api.held_out(api.train(datasets, validation={"holdout": 0.3, "repeats": 25})))
    assert [len(ids) for ids in {frozenset(draw.id) for _, draw in table.groupby("repeat")}] == [60] * 25


def test_without_validation_figures_are_null_with_a_reason(api, datasets):
    trained = api.train(datasets, validation=None, trait=RUST | {"resistant_at": 3})
    (row,) = trained["leaderboard"]
    assert all(row[name] is None and "No validation" in row["undefined"][name] for name in METRICS)
    assert api.held_out(trained) == []
    assert 0 < api.score(trained["model_id"], GENOTYPES[:1])["predictions"][0]["probability_resistant"] < 1


def test_only_a_finished_training_has_a_leaderboard(api):
    job = api.importing("phenotypes", PHENOTYPES)
    assert "import" in problem(api.get(f"/v1/trainings/{job['id']}/leaderboard"), 409)
