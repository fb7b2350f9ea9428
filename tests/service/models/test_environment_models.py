"""A model with environments, wherever a model is used."""

import io
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest

from tests.support.api import GBLUP, problem, result
from tests.support.plants import GENOTYPES, PHENOTYPES, SEEDLINGS, mapped
from tests.support.sites import EARLIER, HARSH, LATER, LEVELS, TRAINING, TRUTH


@pytest.fixture(scope="module")
def api(embedded):
    return embedded.api


@pytest.fixture(scope="module")
def sites(api):
    return api.datasets(GENOTYPES, EARLIER)


@pytest.fixture(scope="module")
def by_method(api, sites):
    trained = api.train(sites, methods=[GBLUP, {"name": "elm", "hidden": 200}], **TRAINING)
    return {"pooled" if row["pooled"] else row["method"]: row["model_id"] for row in trained["leaderboard"]}


@pytest.fixture(scope="module")
def model(by_method):
    return by_method["gblup"]


@pytest.fixture(scope="module")
def plain(api):
    return api.train(api.datasets(GENOTYPES, PHENOTYPES), validation=None)["model_id"]


@pytest.fixture(scope="module")
def seedlings(api):
    return api.dataset("genotypes", mapped(SEEDLINGS, 2), map_unit="cM")


@pytest.fixture(scope="module")
def predicted(api, model):
    return api.score(model, SEEDLINGS, trust_coding=True)["predictions"]


@pytest.fixture(scope="module")
def kept(api, model, seedlings):
    request = {"model": model, "genotypes": seedlings, "trust_coding": True}
    return result(api.job("/v1/predictions", json=request))["prediction_id"]


def by_site(rows, field="environments"):
    return pd.DataFrame([row[field] for row in rows], [row["id"] for row in rows])


def goal(seedlings, *traits, **fields):
    return {"genotypes": seedlings, "traits": list(traits), "trust_coding": True, **fields}


def ranking(api, request):
    selection = result(api.job("/v1/selections", json=request))
    return selection, pd.DataFrame(api.items(f"/v1/selections/{selection['selection_id']}/ranking")).set_index("id")


def test_a_prediction_has_each_environment_in_json_and_in_csv(api, predicted, kept):
    values = by_site(predicted)
    assert values.corrwith(TRUTH).min() > 0.7
    assert (values - TRUTH).mean().abs().max() < 0.3
    assert [row["value"] for row in predicted] == pytest.approx(values.mean(axis=1).tolist())
    assert api.json(f"/v1/predictions/{kept}")["predictions"] == predicted
    table = pd.DataFrame(api.csv(f"/v1/predictions/{kept}"))
    reliabilities = by_site(predicted, "environment_reliabilities")
    for site in LEVELS:
        assert table[f"value in {site}"].astype(float).tolist() == values[site].tolist()
        assert table[f"reliability in {site}"].astype(float).tolist() == reliabilities[site].tolist()


def test_a_pooled_model_is_less_reliable_where_the_race_differs(api, by_method):
    rows = api.score(by_method["pooled"], SEEDLINGS, trust_coding=True)["predictions"]
    stated = by_site(rows, "environment_reliabilities").mean()
    assert (stated - by_site(rows).corrwith(TRUTH) ** 2).abs().max() < 0.15


def test_gaps_are_imputed_and_a_blank_plant_gets_no_figures(api, model, predicted):
    panel = SEEDLINGS.iloc[:, ::5].copy()
    panel.iloc[0] = np.nan
    blank, *rows = api.score(model, panel, trust_coding=True)["predictions"]
    assert blank["reason"] and blank["environments"] is blank["stability_sd"] is None
    assert by_site(rows).corrwith(by_site(predicted)).min() > 0.85
    assert (
        by_site(rows, "environment_reliabilities").mean() < by_site(predicted, "environment_reliabilities").mean()
    ).all()


def test_plants_are_listed_with_their_records(api, model, plain):
    path = f"/v1/models/{model}/plants"
    plants = api.items(path)
    assert {plant["id"]: plant["records"] for plant in plants} == EARLIER.index.value_counts().to_dict()
    assert by_site(plants).corrwith(TRUTH).min() > 0.85
    assert api.items(path, sort="value in North", limit=1)[0]["id"] == by_site(plants)["North"].idxmin()
    assert [float(row["value in value"]) for row in api.csv(path)] == by_site(plants)["value"].tolist()
    workbook = ZipFile(io.BytesIO(api.get(path, params={"format": "xlsx"}).content))
    assert b"value in North" in workbook.read("xl/worksheets/sheet1.xml")

    first = api.items(f"/v1/models/{plain}/plants", limit=1)[0]
    assert list(first) == ["id", "value", "breeding_value", "reliability", "genotyped", "records"]
    assert (first["genotyped"], first["records"]) == (True, 1)
    [again] = api.score(plain, GENOTYPES.loc[[first["id"]]], trust_coding=True)["predictions"]
    assert first["value"] == pytest.approx(again["value"], abs=0.05) and "environments" not in again


def test_a_selection_is_for_its_aim(api, model, seedlings, predicted):
    values = by_site(predicted)
    selection, table = ranking(api, goal(seedlings, {"model": model}, environments={"North": 3, HARSH: 1}))
    assert selection["gains"][0]["environments"] == {"North": 0.75, HARSH: 0.25}
    assert (table["value"] - 0.75 * values["North"] - 0.25 * values[HARSH]).abs().max() < 1e-5
    assert (table["value in North"] - values["North"]).abs().max() < 1e-5

    _, north = ranking(api, goal(seedlings, {"model": model}, environments=["North"]))
    _, harsh = ranking(api, goal(seedlings, {"model": model}, environments=[HARSH], checks=["P000"]))
    assert list(north.index) == list(values["North"].sort_values().index)
    assert (north["reliability"] - by_site(predicted, "environment_reliabilities")["North"]).abs().max() < 1e-4
    assert north["probability_resistant"].mean() == pytest.approx((TRUTH["North"][-40:] < 3).mean(), abs=0.12)
    assert harsh["probability_resistant"].mean() < 0.05

    cull = {"model": model, "weight": 0, "cull_at": 6, "environments": [HARSH]}
    _, table = ranking(api, goal(seedlings, {"model": model}, cull, environments=["North"]))
    assert set(table.index[table["decision"] == "culled"]) == set(values.index[values[HARSH] > 6])


def test_an_aim_that_cannot_be_met_is_refused_or_named(api, by_method, model, plain, seedlings):
    for path in "/v1/selections", "/v1/cross-plans":
        for used, environments, cause in [
            (model, ["north"], "'North'"),
            (model, [], "name an environment"),
            (model, {"North": 0}, "above 0"),
            (model, ["North", "North"], "once"),
            (plain, ["North"], "not trained by environment"),
            (by_method["elm"], ["North"], "pools"),
            (by_method["pooled"], ["North"], "pools"),
        ]:
            request = goal(seedlings, {"model": used}, environments=environments, count=2)
            assert cause in problem(api.post(path, json=request), 422)
    selection, _ = ranking(api, goal(seedlings, {"model": model}, {"model": plain}, environments=["North"]))
    causes = {notice["fields"].get("cause", {}).get("code") for notice in selection["notices"]}
    assert "trait_without_environments" in causes


def test_a_cross_plan_is_that_of_a_model_of_the_site(api, model, seedlings, predicted):
    def crosses(used, **fields):
        request = goal(seedlings, {"model": used}, count=3, units="trait", **fields)
        plan = result(api.job("/v1/cross-plans", json=request))
        rows = api.items(f"/v1/cross-plans/{plan['plan_id']}/crosses")
        return plan, pd.DataFrame(rows, ["/".join(sorted([row["parent_1"], row["parent_2"]])) for row in rows])

    plan, aimed = crosses(model, environments=[HARSH])
    assert plan["gains"][0]["environments"] == {HARSH: 1}
    values = by_site(predicted)[HARSH]
    midparents = (values[aimed["parent_1"]].to_numpy() + values[aimed["parent_2"]].to_numpy()) / 2
    assert aimed["value"].to_numpy() == pytest.approx(midparents, abs=1e-4)
    assert aimed["share_resistant"].mean() < 0.05
    one_site = api.datasets(GENOTYPES, EARLIER[EARLIER["site"] == HARSH])
    _, alone = crosses(api.train(one_site, validation=None, design={"random": ["id"]})["model_id"])
    assert aimed["variance"].corr(alone["variance"]) > 0.9
    assert aimed["variance"].mean() == pytest.approx(alone["variance"].mean(), rel=0.15)


def test_effects_in_environments_average_to_the_overall_ones(api, by_method, model, plain):
    def effects(**aim):
        return [row["effect"] for row in api.items(f"/v1/models/{model}/effects", **aim)]

    assert np.mean([effects(environment=site) for site in LEVELS], axis=0) == pytest.approx(effects(), abs=1e-7)
    assert abs(np.corrcoef(effects(environment="North"), effects(environment=HARSH))[0, 1]) < 0.7
    for used, site, cause in (
        (model, "West", "'North'"),
        (plain, "North", "not trained"),
        (by_method["elm"], "North", "pools"),
    ):
        assert cause in problem(api.get(f"/v1/models/{used}/effects", params={"environment": site}), 422)


@pytest.mark.parametrize("design", [None, {"fixed": ["site"], "random": ["id:site"]}])
def test_later_scores_are_judged_site_by_site(api, model, predicted, kept, design):
    spared = LATER[LATER["site"] == "North"].assign(site="Spared", rust=0)
    table = api.dataset("phenotypes", pd.concat([LATER.replace({"site": {"value": "New"}}), spared]))
    judged = result(api.job("/v1/judgements", json={"model": model, "phenotypes": table, "design": design}))
    means = LATER.pivot_table("rust", LATER.index, "site")
    values = by_site(predicted)
    abilities = {site: values[site].corr(means[site]) for site in (HARSH, "North")}
    abilities["New"] = values.mean(axis=1).corr(means["value"])
    assert {site: each["predictive_ability"] for site, each in judged["environments"].items()} == pytest.approx(
        abilities, abs=1e-5
    )
    assert (judged["plants"], judged["predictive_ability"]) == (
        40,
        pytest.approx(np.mean(list(abilities.values())), abs=1e-5),
    )
    assert abs(judged["environments"][HARSH]["bias"]) < 0.3 and judged["environments"][HARSH]["error_rate"] < 0.1
    assert {"judged_in_new_environments", "environments_not_judged"} <= {each["code"] for each in judged["notices"]}


def test_scores_with_no_sites_are_judged_by_the_overall_values(api, model, kept):
    table = api.dataset("phenotypes", LATER.groupby(level=0)[["rust"]].mean())
    judged = result(api.job("/v1/judgements", json={"model": model, "phenotypes": table}))
    assert judged["environments"] is None and judged["predictive_ability"] > 0.7
    assert "not_judged_by_environment" in [each["code"] for each in judged["notices"]]


def test_a_panel_serves_every_environment(api, by_method):
    for name in "gblup", "pooled":
        request = {"models": [by_method[name]], "count": 30, "sizes": []}
        panel = result(api.job("/v1/panels", json=request))
        ability = panel["models"][0]["ability"]
        promised = api.json(f"/v1/models/{by_method[name]}")["metrics"]["predictive_ability"]
        assert ability["all_markers_ability"] == pytest.approx(promised, abs=0.03)
        assert ability["predictive_ability"] > 0.9 * promised
        if name == "gblup":
            rows = api.score(by_method[name], SEEDLINGS[panel["markers"]], trust_coding=True)["predictions"]
            assert by_site(rows).corrwith(TRUTH).min() > 0.7


def test_a_model_file_keeps_the_environments(api, model, predicted, seedlings):
    archive = api.get(f"/v1/models/{model}/archive").content
    copy = result(api.job("/v1/models/import", files={"file": archive}))["model_id"]
    assert api.score(copy, SEEDLINGS, trust_coding=True)["predictions"] == predicted
    first, second = (ranking(api, goal(seedlings, {"model": id}, environments=["North"]))[1] for id in (model, copy))
    assert first.equals(second)


def test_an_alias_does_not_lose_environments_unnoticed(api, model):
    two_sites = api.train(api.datasets(GENOTYPES, EARLIER[EARLIER["site"] != HARSH]), **TRAINING)["model_id"]
    path = "/v1/model-aliases/rust-by-site"
    for each in two_sites, model:
        api.call("PUT", path, json={"model": each})
    assert "environments was" in problem(api.put(path, json={"model": two_sites}), 409)
    api.call("PUT", path, json={"model": two_sites, "allow_other_trait": True})
    api.delete(path)
