"""Classifications, and their classifiers at the predict route."""

import json
import re

import numpy as np
import pandas as pd
import pytest

from tests.support import ROOT
from tests.support.api import failure, figures, form, problem, result
from tests.support.coffee import NEW_SAMPLES, SAMPLES

NAMES = {"fisher", "anderson", "tree", "bagging", "forest", "boosting", "rbf", "mlp"}
TRAITS = list(SAMPLES.columns[:-1])
NEW = NEW_SAMPLES[TRAITS]


def classifying(api, table, **request):
    request = {"phenotypes": api.dataset("phenotypes", table), "label": "site", "methods": ["fisher"], **request}
    return api.job("/v1/classifications", json=request)


def classify(api, table, **request):
    return result(classifying(api, table, **request))


def assigning(api, model, table):
    rows = table.astype(object).where(table.notna(), None).to_numpy().tolist()
    samples = [{"id": id, "values": values} for id, values in zip(table.index, rows, strict=True)]
    return api.post(f"/v1/models/{model}/predict", json={"traits": list(table.columns), "samples": samples})


@pytest.fixture(scope="module")
def job(api):
    return api.job("/v1/classifications", json={"phenotypes": api.dataset("phenotypes", SAMPLES), "label": "site"})


@pytest.fixture(scope="module")
def classifiers(job):
    return {row["method"]: row["model_id"] for row in result(job)["leaderboard"]}


def test_all_eight_run_on_forty_stratified_splits(api, job):
    rows = pd.DataFrame(result(job)["leaderboard"])
    assert set(rows.method) == NAMES and rows.model_id[0] == result(job)["model_id"]
    assert rows.error_rate.round(9).is_monotonic_increasing and rows.scott_knott_group.is_monotonic_increasing
    assert rows.error_rate.max() < 0.2 and rows.majority_error_rate.between(0.74, 0.78).all()
    for row in rows.itertuples():
        held_out = pd.DataFrame(api.items(f"/v1/models/{row.model_id}/held-out"))
        errors = (held_out.observed != held_out.predicted).groupby([held_out["repeat"], held_out.fold]).mean()
        assert (len(errors), row.error_rate) == (40, pytest.approx(errors.mean()))
        assert row.error_rate_se == pytest.approx(np.sqrt((1 / 40 + 1 / 3) * errors.var()))
        np.testing.assert_allclose(row.confusion, pd.crosstab(held_out.observed, held_out.predicted) / 40)
        assert set(held_out.groupby(["repeat", "fold", "observed"]).size()) == {5, 6}


def test_the_tables_describe_the_samples(api, job, classifiers):
    traits = pd.DataFrame(api.items(f"/v1/classifications/{job['id']}/traits")).pivot(index="class", columns="trait")
    np.testing.assert_allclose(traits["mean"][TRAITS], SAMPLES.groupby("site").mean())
    np.testing.assert_allclose(traits["sd"][TRAITS], SAMPLES.groupby("site").std())
    points = pd.DataFrame(api.csv(f"/v1/classifications/{job['id']}/map"))
    clusters = [list(cluster["samples"].values()) for cluster in result(job)["pattern"]["clusters"]]
    assert pd.crosstab(points.cluster, points["class"]).to_numpy().tolist() == clusters
    assert api.items(f"/v1/models/{result(job)['model_id']}/importance") == result(job)["importance"]
    assert len(api.csv(f"/v1/classifications/{job['id']}/leaderboard")) == 8
    assert api.items(f"/v1/models/{classifiers['rbf']}/search")[0]["skill"] > 0.5
    assert api.csv(f"/v1/models/{classifiers['rbf']}/search/curves")[0]["skill"]
    assert set(classifiers.values()) <= {model["id"] for model in api.items("/v1/models", kind="classifier")}
    assert "training" in problem(api.get(f"/v1/models/{classifiers['rbf']}/effects"), 422)


def test_the_trees_rules_give_its_classes(api, classifiers):
    rules = api.json(f"/v1/models/{classifiers['tree']}")["estimates"]["rules"]
    assigned = pd.DataFrame(assigning(api, classifiers["tree"], NEW).json()["predictions"]).set_index("id")["class"]
    covered = []
    for condition, label in (
        re.fullmatch(r"If (.*), then (.*) \(\d+ of \d+ samples\)", rule).groups() for rule in rules
    ):
        covered += (ids := list(NEW.add_prefix("_").query(re.sub(r"\b(?!and)(?=[a-z])", "_", condition)).index))
        assert set(assigned[ids]) <= {label}
    assert sorted(covered) == list(NEW.index)


@pytest.mark.parametrize("method", sorted(NAMES))
def test_json_files_and_jobs_agree_whatever_the_order_of_traits(api, classifiers, method):
    model, shuffled = classifiers[method], NEW_SAMPLES.iloc[:, ::-1].rename(columns=str.upper)
    rows = assigning(api, model, NEW).json()["predictions"]
    assert np.mean([row["class"] for row in rows] == NEW_SAMPLES.site) >= 0.8
    assert all(sum(row["probabilities"].values()) == pytest.approx(1, abs=1e-5) for row in rows)
    from_file = api.score_file(model, shuffled)
    assert (from_file["predictions"], from_file["traits"]) == (rows, {"matched": 31, "unused": ["SITE"]})
    stored = result(
        api.job("/v1/predictions", json={"model": model, "phenotypes": api.dataset("phenotypes", shuffled)})
    )
    assert api.json(f"/v1/predictions/{stored['prediction_id']}")["predictions"] == rows
    assert api.csv(f"/v1/models/{model}/predict", "POST", **form(NEW))[0]["class"] == rows[0]["class"]


def test_strange_and_incomplete_samples_are_flagged(api, classifiers):
    table = NEW[:4].copy()
    table.loc[table.index[1], "plant_height"] *= 100
    table.loc[table.index[2], "body"] = table.iloc[3, 5:] = np.nan
    reply = assigning(api, classifiers["fisher"], table).json()
    ordinary, centimetres, gap, empty = reply["predictions"]
    assert (ordinary["outlier"], centimetres["outlier"]) == (False, True) and "plant_height" in centimetres["reason"]
    assert centimetres["class"] is None
    assert (gap["class"], gap["imputed"]) == (NEW_SAMPLES.site.iloc[2], ["body"])
    assert (empty["reason_code"], ordinary["reason_code"]) == ("too_few_traits", None)
    assert empty["class"] is None and "5 of the 31" in empty["reason"] and len(reply["warnings"]) == 3
    assert "'body'" in problem(assigning(api, classifiers["fisher"], NEW.drop(columns="body")), 422)


def test_a_model_and_a_dataset_must_suit_each_other(api, classifiers, datasets, trained):
    assert "`phenotypes`" in problem(
        api.post("/v1/predictions", json={"model": classifiers["tree"], "genotypes": datasets["genotypes"]}), 422
    )
    assert "`genotypes`" in problem(
        api.post("/v1/predictions", json={"model": trained["model_id"], "phenotypes": datasets["phenotypes"]}), 422
    )
    assert {"classifier", "genomic"} == {model["kind"] for model in api.csv("/v1/models")}


def test_shuffled_labels_give_chance_error(embedded):
    table = SAMPLES.assign(site=np.random.default_rng(0).permutation(SAMPLES.site.to_numpy()))
    found = classify(embedded.api, table, methods=sorted(NAMES), validation={"folds": 4, "repeats": 3})
    assert all(0.65 < row["error_rate"] < 0.87 and row["warnings"] for row in found["leaderboard"])
    assert not any(row["important"] for row in found["importance"])


def test_the_order_of_rows_and_the_case_of_labels_change_nothing(embedded):
    untidy = SAMPLES[::-1].copy()
    untidy.iloc[::9, -1] = untidy.site[::9].str.upper()
    one, other = (classify(embedded.api, table, methods=["fisher", "forest"]) for table in (SAMPLES, untidy))
    assert figures(one) == figures(other)
    stored = embedded.api.json(f"/v1/datasets/{embedded.api.dataset('phenotypes', untidy)}")
    assert "is read as" in stored["understood"]["warnings"][0]


def test_what_arranges_the_samples_is_never_a_trait_by_default(embedded):
    codes, rows = pd.factorize(SAMPLES.site)[0], np.arange(88)
    extra = dict.fromkeys(
        ("fold", "Year", "plot", "lot_id", "ownerGroup", "mine", "bloco", "Sample No", "barcode"), codes + rows % 3
    )
    extra |= {"serial": rows + 500.0, "altitude": 600 + 100 * codes, "colour": "green", "one": 1}
    data = classify(embedded.api, SAMPLES.assign(**extra), validation={"fold_column": "mine"})["data"]
    assert (data["traits"], data["left_out_columns"].keys()) == (TRAITS, {"id", *extra})


def test_a_table_without_ids_keeps_its_first_column(embedded):
    for table in (SAMPLES, SAMPLES[["site", *TRAITS]]):
        assert classify(embedded.api, table.to_csv(index=False))["data"]["traits"] == TRAITS


def test_groups_records_and_copies_stay_in_one_fold(embedded):
    noise = SAMPLES.assign(site=np.random.default_rng(0).permutation(SAMPLES.site.to_numpy()))
    again = noise.assign(vigor=noise.vigor + 0.01)
    for table, validation in (
        (pd.concat([noise, noise.rename(index="copy {}".format)]), {}),
        (pd.concat([noise, again]), {}),
        (pd.concat([noise, again]).to_csv(index_label="lot"), {}),
        (pd.concat([noise, noise.rename(index="copy {}".format)]).iloc[:, -6:], {}),
        (pd.concat([noise, again], ignore_index=True).assign(lot=[*range(88)] * 2), {"group_column": "lot"}),
    ):
        found = classify(embedded.api, table, methods=["forest"], validation=validation | {"repeats": 1})
        assert found["leaderboard"][0]["error_rate"] > 0.6


def test_replicates_and_wild_values_in_training_do_not_spoil_the_outlier_flag(embedded):
    table = pd.concat([SAMPLES, SAMPLES.assign(vigor=SAMPLES.vigor + 0.01)])
    table.iloc[::20, TRAITS.index("yield")] = -99999
    found, new = classify(embedded.api, table), NEW.copy()
    new.iloc[0, TRAITS.index("yield")] = 600
    flags = [row["outlier"] for row in assigning(embedded.api, found["model_id"], new).json()["predictions"]]
    assert flags[0] and sum(flags) <= 3 and "-99999" in found["warnings"][0]


def test_a_slip_does_not_hide_its_trait(embedded):
    site = np.arange(88) % 2
    table = pd.DataFrame(np.random.default_rng(0).standard_normal((88, 2)), columns=["N", "P"])
    table = table.assign(site=site, N=table.N + 6 * site)
    table.loc[[4, 9], "N"] = -999
    found = classify(embedded.api, table)
    assert found["leaderboard"][0]["error_rate"] < 0.05 and found["data"]["missing_values"] == 2


@pytest.mark.parametrize(
    "validation", [{"group_column": "farm"}, {"group_column": "farm", "holdout": 0.25}, {"fold_column": "farm"}]
)
def test_splits_that_hold_whole_classes_are_refused(embedded, validation):
    refusal = failure(classifying(embedded.api, SAMPLES.assign(farm=SAMPLES.site), validation=validation))
    assert "100% of the held-out" in refusal and "in 'farm' hold whole classes" in refusal


@pytest.mark.parametrize("scheme", ["group_column", "fold_column"])
def test_a_small_class_in_one_group_is_learned_and_not_scored(embedded, scheme):
    lone = SAMPLES[:5].rename(index="lone {}".format).assign(site="Lone", farm=0, vigor=lambda t: t.vigor + 9)
    table = pd.concat([SAMPLES.assign(farm=np.arange(88) % 8), lone])
    job = classifying(embedded.api, table, validation={scheme: "farm"})
    found = result(job)
    assert found["data"]["untested_classes"] == ["Lone"] and "Lone" in found["data"]["classes"]
    assert {row["id"] for row in embedded.api.held_out(found)} == set(SAMPLES.index)
    summary = " ".join(embedded.api.json(f"/v1/jobs/{job['id']}/summary")["sentences"])
    assert "4 tested classes" in summary and "test Lone" in summary


def test_given_folds_do_not_train_on_copies_of_what_they_test(embedded):
    noise = SAMPLES.assign(site=np.random.default_rng(0).permutation(SAMPLES.site.to_numpy()), fold=np.arange(88) % 4)
    copies = noise.rename(index="copy {}".format).assign(fold=lambda table: (table.fold + 1) % 4)
    request = {"methods": ["forest"], "validation": {"fold_column": "fold"}}
    held_out = pd.DataFrame(embedded.api.held_out(classify(embedded.api, pd.concat([noise, copies[:20]]), **request)))
    copied = held_out[held_out.id.str.startswith("copy")]
    assert len(copied) == 20 and (copied.observed != copied.predicted).mean() > 0.5
    assert "would flatter" in failure(classifying(embedded.api, pd.concat([noise, copies]), **request))


def test_a_total_and_its_parts_are_not_called_important(embedded):
    table = pd.DataFrame(np.random.default_rng(0).standard_normal((88, 4)), columns=["N", "P", "K", "Ca"])
    table = table.assign(
        site=np.arange(88) % 2, N=lambda t: t.N + 2 * t.site, total=(table.P + table.K + table.Ca).round(1)
    )
    found = classify(embedded.api, table)
    assert [row["trait"] for row in found["importance"] if row["important"]] == ["N"] and "'total'" in found[
        "warnings"
    ][0]


def test_balanced_accuracy_counts_classes_that_a_fold_lacks(embedded):
    table = SAMPLES[["rust"]].assign(site=["rare" if row % 11 == 0 else "common" for row in range(88)])
    [row] = classify(embedded.api, table, methods=["anderson"], validation={"folds": 44})["leaderboard"]
    assert row["balanced_accuracy"] == pytest.approx(0.5, abs=0.02)


def test_rare_classes_and_unusable_rows_are_left_out_and_named(embedded):
    table = SAMPLES.copy()
    table.iloc[:2, -1], table.iloc[2, -1], table.iloc[3, :20] = "Elsewhere", None, np.nan
    data = classify(embedded.api, table)["data"]
    assert (data["samples"], data["rare_classes"]) == (84, {"Elsewhere": 2})
    assert (data["without_label"]["ids"], data["too_few_traits"]["ids"]) == (["S1-02"], ["S1-03"])
    assert classify(embedded.api, table, min_class_size=1)["data"]["classes"]["Elsewhere"] == 2


@pytest.mark.parametrize(
    ("table", "request_", "cause"),
    [
        (SAMPLES, {"label": "yield"}, "column of categories"),
        (SAMPLES.assign(site="one"), {}, "2 to 100"),
        (SAMPLES, {"traits": ["body", "site"]}, "names the label"),
        (SAMPLES.assign(colour="green"), {"traits": ["body", "colour"]}, "row 2, column 'colour'"),
        (SAMPLES.assign(body=["7.5x", *SAMPLES.body[1:]]), {}, "row 2, column 'body'"),
        (SAMPLES[["site"]].assign(colour="green"), {}, "it holds text"),
        (SAMPLES.assign(fold=[None, *range(87)]), {"validation": {"fold_column": "fold"}}, "fold is blank"),
    ],
)
def test_what_cannot_be_classified_is_refused(embedded, table, request_, cause):
    assert cause in failure(classifying(embedded.api, table, **request_))


@pytest.mark.parametrize("validation", [None, {"holdout": 0.25}])
def test_with_under_two_splits_what_is_undefined_is_null(embedded, validation):
    [row] = classify(embedded.api, SAMPLES, validation=validation)["leaderboard"]
    assert (row["error_rate_se"], row["scott_knott_group"]) == (None, None) and row["undefined"]


def test_the_manuals_requests_run(embedded):
    page = (ROOT / "docs/environments.md").read_text()
    requests = [json.loads(block) for block in re.findall(r'```json\n(\{"phenotypes".*?)```', page, re.DOTALL)]
    assert len(requests) == 2
    for request in requests:
        request |= {"phenotypes": embedded.api.dataset("phenotypes", SAMPLES), "validation": {"folds": 2, "repeats": 2}}
        for method in (method for method in request.get("methods", ()) if isinstance(method, dict)):
            method["search"] |= {"sample": 2, "splits": 1}
        found = result(embedded.api.job("/v1/classifications", json=request))
        assert found["leaderboard"][0]["error_rate"] < 0.15


def test_soybean_errs_no_more_than_in_r(embedded, shared_data):
    table = (shared_data / "soybean_environments/phenotypes.csv").read_text()
    found = classify(embedded.api, table, label="env", methods=sorted(NAMES), validation={"fold_column": "fold"})
    errors = {row["method"]: row["error_rate"] for row in found["leaderboard"]}
    assert found["data"]["traits"] == ["yield", "height", "lodging", "size", "protein", "oil"]
    assert errors["fisher"] == errors["anderson"] == pytest.approx(0.347, abs=0.001)
    assert errors["bagging"] <= 0.344 and errors["forest"] <= 0.328 and errors["boosting"] <= 0.361
    assert min(errors.values()) <= 0.280


@pytest.mark.parametrize(("label", "classes"), [("processing_method", 5), ("country_of_origin", 26)])
def test_coffee_cupping_runs_as_it_is(embedded, shared_data, label, classes):
    table = (shared_data / "coffee_cupping/phenotypes.csv").read_text()
    found = classify(embedded.api, table, label=label, methods=sorted(NAMES), validation={"folds": 2})
    assert len(found["data"]["classes"]) == classes and len(found["data"]["traits"]) == 16
    assert found["leaderboard"][0]["error_rate"] < found["leaderboard"][0]["majority_error_rate"]
    assert any("190164" in warning for warning in found["warnings"])
