"""Scans through the API: the peaks, the markers' table, the charts, and what trainings later learn of them."""

from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from scipy.stats import t

from app.runtime.settings import Settings
from app.store import Store
from app.store.scans import earlier_scans
from app.store.tables import now
from tests.service.reports.test_charts import plotted, words
from tests.support.api import GBLUP, RUST, problem, result
from tests.support.genes import CALLS, GENE, SCORES
from tests.support.plants import mapped, plink


@pytest.fixture(scope="module")
def api(embedded):
    return embedded.api


@pytest.fixture(scope="module")
def datasets(api):
    return api.datasets(mapped(CALLS, 2.5), SCORES)


def scanning(api, datasets, **request):
    return api.job("/v1/scans", json={"trait": RUST, **datasets, **request})


@pytest.fixture(scope="module")
def job(api, datasets):
    return scanning(api, datasets)


def test_a_planted_gene_is_the_peak_and_heads_the_table(api, job):
    scan = result(job)
    [peak] = scan["peaks"]
    assert (peak["marker"], peak["chromosome"], peak["position"], peak["favourable"]) == (GENE, "2", 25, "counted")
    assert peak["effect"] == pytest.approx(-1.5, abs=3 * peak["se"])
    path = f"/v1/scans/{scan['scan_id']}"
    assert api.json(path)["peaks"] == [peak] and api.json(path) in api.items("/v1/scans")

    table = pd.DataFrame(api.items(f"{path}/markers"))
    assert list(table.marker) == list(CALLS) and np.allclose(table.frequency, CALLS.mean() / 2)
    assert np.allclose(table.p_value, 2 * t.sf(abs(table.effect / table.se), len(CALLS) - 2))
    assert list(table.significant) == list(table.best_p_value <= scan["thresholds"]["bonferroni"])
    page = api.json(f"{path}/markers", sort="p_value", limit=2)
    assert (page["items"][0]["marker"], page["next"], page["total"]) == (GENE, "2", len(table))
    assert [row["marker"] for row in api.items(f"{path}/markers", search=GENE.upper())] == [GENE]
    assert len(api.items(f"{path}/markers", chromosome="2")) == 40
    assert [float(row["p_value"]) for row in api.csv(f"{path}/markers")] == list(table.p_value)
    assert list(table) == list(api.json("/openapi.json")["components"]["schemas"]["MarkerTests"]["properties"])


def test_the_favourable_allele_follows_the_better_direction(api):
    datasets = api.datasets(plink(CALLS, counted="A", other="G"), SCORES)
    for better, allele in (("lower", "A"), ("higher", "G")):
        scan = result(scanning(api, datasets, trait=RUST | {"better": better}))
        assert scan["peaks"][0]["favourable_allele"] == allele


def test_a_trainings_body_is_scanned_and_comes_back_with_the_peaks(api, datasets):
    body = {"methods": [GBLUP], "validation": {"folds": 3}, "known_markers": ["m003"], "seed": 5, "imputation": "mean"}
    scan = result(scanning(api, datasets, **body, max_peaks=5))
    [known] = api.items(f"/v1/scans/{scan['scan_id']}/markers", search="m003")
    assert (known["p_value"], known["significant"]) == (None, False)
    trained = result(api.job("/v1/trainings", json=scan["training"]))
    provenance = api.json(f"/v1/models/{trained['model_id']}")["provenance"]
    assert (provenance["known_markers"], provenance["seed"], provenance["imputation"]) == (["m003", GENE], 5, "mean")
    assert (provenance["validation"]["folds"], len(trained["leaderboard"])) == (3, 1)


def test_a_design_removes_the_years_effects(api, datasets):
    plots = pd.concat([SCORES.assign(year=2020), (SCORES[:75] + 20).assign(year=2021)])
    plots["rust"] += np.random.default_rng(2).normal(0, 0.3, len(plots))
    scan = result(
        scanning(api, datasets | {"phenotypes": api.dataset("phenotypes", plots)}, design={"fixed": ["year"]})
    )
    assert (scan["plants"], scan["data"]["records"], scan["peaks"][0]["marker"]) == (150, 225, GENE)


def test_a_wrong_column_is_refused_at_once(api, datasets):
    assert "'rust'" in problem(api.post("/v1/scans", json=datasets | {"trait": RUST | {"column": "rusty"}}), 422)


def test_the_charts_show_the_table(api, job):
    scan = result(job)
    table = pd.DataFrame(api.items(f"/v1/scans/{scan['scan_id']}/markers")).set_index("marker")
    dots = plotted(api, job, "manhattan")
    assert GENE in set(dots.marker) and np.allclose(dots["size"], -np.log10(table.best_p_value[dots.marker]))
    assert np.allclose(plotted(api, job, "manhattan", "guide_y").y, -np.log10(scan["thresholds"]["bonferroni"]))
    strongest = plotted(api, job, "qq").iloc[0]
    assert strongest.observed == pytest.approx(-np.log10(table.p_value.min()))
    assert strongest.expected == pytest.approx(-np.log10(1 - 0.5 ** (1 / len(table))))
    assert {GENE, "Chromosome"} <= set(words(api.get(f"/v1/jobs/{job['id']}/charts/manhattan").content))


def test_charts_need_no_map_and_no_peak(api):
    job = scanning(api, api.datasets(CALLS, SCORES.assign(rust=np.random.default_rng(3).normal(size=len(SCORES)))))
    assert (result(job)["peaks"], result(job)["chromosomes_left_out"]) == ([], 0)
    manhattan, qq = (api.get(chart["url"]) for chart in api.items(f"/v1/jobs/{job['id']}/charts"))
    assert any("no map" in text for text in words(manhattan.content)) and "NaN" not in manhattan.text + qq.text


def test_findings_outlive_the_scan_and_its_datasets(api, embedded):
    calls, scores = (table.rename(index="own-{}".format) for table in (CALLS, SCORES))
    datasets = api.datasets(calls, scores)
    job = scanning(api, datasets)
    id = result(job)["scan_id"]
    assert id in problem(api.delete(f"/v1/datasets/{datasets['genotypes']}"), 409)
    for path in (f"scans/{id}", *(f"datasets/{dataset}" for dataset in datasets.values())):
        assert api.delete(f"/v1/{path}").status_code == 204
    assert "deleted" in problem(api.get(f"/v1/jobs/{job['id']}/charts"), 404)
    assert api.get(f"/v1/scans/{id}/markers").status_code == 404

    store = Store(Settings(data_dir=embedded.data_dir))
    ids = list(scores.index)
    values = scores.rust.to_numpy()

    def found(trait="rust", ids=ids, values=values, before=None):
        return [each.scan_id for each in earlier_scans(store, trait, ids, values, before or now())]

    assert found() == found(trait="renamed") == found(ids=ids[:50], values=values[:50] + 1) == [id]
    assert found(trait="height", values=values + 1) == []
    assert found(ids=[ids[0], *(f"other-{number}" for number in range(149))]) == []
    assert found(before=now() - timedelta(hours=1)) == []
    store.engine.dispose()
