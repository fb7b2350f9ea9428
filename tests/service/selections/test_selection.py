"""Selections, against the predictions that they rest on."""

import io

import numpy as np
import openpyxl
import pandas as pd
import pytest

from tests.support.api import RUST, failure, problem, result
from tests.support.plants import GENOTYPES, PHENOTYPES, SEEDLINGS

FAMILIES = pd.DataFrame({"family": [f"F{row % 4}" for row in range(40)]}, SEEDLINGS.index)


@pytest.fixture(scope="module")
def goals(api):
    """Rust, the same in other units and upside down, and noise."""
    noise = np.random.default_rng(0).standard_normal(200)
    datasets = api.datasets(GENOTYPES, PHENOTYPES.assign(health=-1000.0 * PHENOTYPES.rust, noise=noise))
    traits = (
        RUST | {"resistant_at": 3},
        {"column": "health", "better": "higher"},
        {"column": "noise", "better": "higher"},
    )
    return [api.train(datasets, trait=trait, imputation="mean")["model_id"] for trait in traits]


def select(api, *traits, candidates=SEEDLINGS, **request):
    traits = [{"model": trait} if isinstance(trait, str) else trait for trait in traits]
    found = result(
        api.job("/v1/selections", json={"genotypes": api.dataset("genotypes", candidates), "traits": traits, **request})
    )
    return found, pd.DataFrame(api.items(f"/v1/selections/{found['selection_id']}/ranking")).set_index("id")


def test_the_best_are_taken_in_each_traits_better_direction(api, goals):
    values = pd.DataFrame(api.score(goals[0], SEEDLINGS)["predictions"]).set_index("id").value.sort_values()
    (found, rust), (_, health), (_, both) = (
        select(api, goals[0]),
        select(api, goals[1]),
        select(api, goals[0], goals[1]),
    )
    assert list(rust.index) == list(health.index) == list(values.index) and rust["rank"].tolist() == list(range(1, 41))
    assert rust.decision.tolist() == ["selected"] * 4 + ["reserve"] * 36
    np.testing.assert_allclose(both["index"], 2 * rust["index"], atol=1e-3)
    assert found["gains"][0]["expected_gain"] == pytest.approx(values.mean() - values[:4].mean())
    centred = (SEEDLINGS - GENOTYPES.mean()).fillna(0).loc[values.index[:4]].to_numpy()
    kinship = centred @ centred.T / (GENOTYPES.mean() * (1 - GENOTYPES.mean() / 2)).sum()
    assert found["relationship_of_selected"] == pytest.approx(kinship[np.triu_indices(4, 1)].mean(), abs=1e-4)


def test_a_trait_that_markers_do_not_predict_hardly_moves_the_index(api, goals):
    alone, mixed = select(api, goals[0])[1]["index"], select(api, goals[0], goals[2])[1]["index"]
    assert alone.corr(mixed) > 0.85 and 0.4 < alone.std() < 1


def test_limits_caps_and_checks(api, goals):
    candidates = SEEDLINGS.copy()
    candidates.iloc[0, 20:] = np.nan
    request = {"families": api.dataset("phenotypes", FAMILIES), "max_per_family": 2, "checks": ["P201", "P007"]}
    found, table = select(
        api, {"model": goals[0], "cull_at": 3.4}, candidates=candidates, count=9, purpose="parents", **request
    )
    chosen = table[table.decision == "selected"]
    assert chosen.family.value_counts().tolist() == [2] * 4 and "Only 8 of the 9" in found["warnings"][-1]
    assert table.decision[["P200", "P201", "P007"]].tolist() == ["unscored", "check", "check"]
    assert (
        set(table.index[table.value > 3.4]) - {"P201", "P007"} == set(table.index[table.decision == "culled"]) != set()
    )
    assert table.reason_code["P200"] == "too_few_calls" and table.reason_code.isna().equals(table.reason.isna())
    assert set(table.reason_code[table.decision == "culled"]) == {"worse_than_limit"}
    assert api.json(f"/v1/selections/{found['selection_id']}/ranking", search="than_limit")["total"] == 0
    assert found["gains"][0]["checks"] == pytest.approx(table.breeding_value[["P201", "P007"]].mean(), abs=1e-5)
    assert select(api, goals[0], min_reliability=0.99)[0]["counts"] == {"culled": 40}
    request = {"genotypes": found["genotypes_id"], "traits": [{"model": goals[0]}], "checks": ["nobody"]}
    assert "'nobody'" in failure(api.job("/v1/selections", json=request))


def test_strangers_are_flagged_and_relatives_are_not(embedded):
    random, api = np.random.default_rng(0), embedded.api
    ours, theirs = (
        pd.DataFrame(random.binomial(2, random.uniform(0.1, 0.9, 300), (n, 300))).add_prefix("m") for n in (130, 10)
    )
    model = api.train(api.datasets(ours[:100], pd.DataFrame({"rust": ours[:100].sum(axis=1)})))["model_id"]
    flags = select(api, model, candidates=pd.concat([ours[100:], theirs.rename(index="x{}".format)]))[
        1
    ].far_from_training
    assert set(flags.index[flags]) == {f"x{row}" for row in range(10)}


def test_the_ranking_is_sorted_filtered_paged_and_exported_as_text(api, goals):
    names = {"P200": "=1+1", "P201": "{=SUM(A1)}", "P202": "007"}
    found, table = select(api, goals[0], candidates=SEEDLINGS.rename(index=names))
    path = f"/v1/selections/{found['selection_id']}/ranking"
    page = api.json(path, sort="-reliability", search="p21", limit=3)
    assert (page["total"], page["next"]) == (10, "3")
    assert [row["id"] for row in page["items"]] == list(table.filter(like="P21", axis=0).reliability.nlargest(3).index)
    assert len(api.items(path, decision="selected")) == 4 and "'=1+1" in [row["id"] for row in api.csv(path)]
    cells = openpyxl.load_workbook(io.BytesIO(api.get(path, params={"format": "xlsx"}).content)).active["B"][1:]
    assert [cell.value for cell in cells] == list(table.index) and {cell.data_type for cell in cells} == {"s"}
    assert "no column" in problem(api.get(path, params={"sort": "nothing"}), 422)
