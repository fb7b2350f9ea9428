"""Imputations through HTTP: alleles, exports, trainings and refusals."""

import io

import numpy as np
import pandas as pd
import pytest

from app.features.imputations.job import admit_imputation
from app.runtime.budget import Budget
from app.store.tables import Dataset
from models.base.errors import DataError
from tests.support.api import failure, problem, result
from tests.support.plants import GENOTYPES, PHENOTYPES, SEEDLINGS, mapped, plink

PATCHY = GENOTYPES.mask(np.random.default_rng(0).random(GENOTYPES.shape) < 0.2)


def impute(api, **request):
    return api.job("/v1/imputations", json=request)


def exported(api, dataset, format="csv"):
    return api.get(f"/v1/datasets/{dataset}/export", params={"format": format}).raise_for_status().text


def table(api, dataset):
    return pd.read_csv(io.StringIO(exported(api, dataset)), index_col="id")


def test_a_filled_dataset_exports_and_trains(embedded):
    api = embedded.api
    source = api.dataset("genotypes", mapped(PATCHY, 5), map_unit="cM")
    job = impute(api, genotypes=source)
    made = result(job)
    filled = table(api, made["dataset_id"])
    assert filled.where(filled % 1 == 0).equals(PATCHY)
    assert (made["filled_calls"], made["missing_calls"]) == (PATCHY.isna().sum(axis=None).sum(), 0)
    errors = ((filled - GENOTYPES) ** 2).sum().sum()
    spread = ((PATCHY.mean() - GENOTYPES[PATCHY.isna()]) ** 2).sum().sum()
    assert made["accuracy"]["r_squared"] == pytest.approx(1 - errors / spread, abs=0.1)
    assert api.items(f"/v1/datasets/{made['dataset_id']}/markers") == api.items(f"/v1/datasets/{source}/markers")
    again = api.dataset("genotypes", {"filled.vcf": exported(api, made["dataset_id"], "vcf")})
    assert table(api, again).equals(filled)

    dataset = api.json(f"/v1/datasets/{made['dataset_id']}")
    assert (dataset["parent"], dataset["name"]) == (source, "table.csv (imputed)")
    trained = api.train({"genotypes": dataset["id"], "phenotypes": api.dataset("phenotypes", PHENOTYPES)})
    provenance = api.json(f"/v1/models/{trained['model_id']}")["provenance"]["genotypes"]["understood"]
    assert provenance["imputation"]["genotypes"] == source
    scored = result(api.job("/v1/predictions", json={"model": trained["model_id"], "genotypes": dataset["id"]}))
    assert "dosages are imputed" in str(api.json(f"/v1/predictions/{scored['prediction_id']}")["warnings"])
    assert api.json(f"/v1/imputations/{job['id']}") == job
    assert api.csv("/v1/imputations")[0]["id"] == job["id"]


def test_a_panel_is_put_on_the_markers_and_alleles_of_its_reference(embedded):
    api = embedded.api
    reference = api.dataset("genotypes", plink(GENOTYPES))
    panel = SEEDLINGS.iloc[:, ::2].assign(extra=SEEDLINGS.iloc[:, 1])
    plain = result(impute(api, genotypes=api.dataset("genotypes", plink(panel)), reference=reference))
    turned = result(impute(api, genotypes=api.dataset("genotypes", plink(2 - panel, "G", "A")), reference=reference))
    assert (turned["markers"]["flipped"], turned["markers"]["absent"]) == (100, 100)
    filled = table(api, turned["dataset_id"])
    assert list(filled.columns) == [*GENOTYPES.columns, "extra"]
    assert filled[GENOTYPES.columns].equals(table(api, plain["dataset_id"])[GENOTYPES.columns])
    assert filled.extra.astype(float).equals(2 - panel.extra)
    markers = api.items(f"/v1/datasets/{turned['dataset_id']}/markers")
    assert [marker["counted_allele"] for marker in markers] == ["A"] * 200 + ["G"]
    assert turned["own_calls_accuracy"]["plants"] > 30
    both = result(api.job("/v1/merges", json={"datasets": [reference, plain["dataset_id"]]}))
    assert [notice["code"] for notice in both["notices"]] == ["imputed_dosages"]

    unnamed = api.dataset("genotypes", panel)
    assert "`trust_coding`" in failure(impute(api, genotypes=unnamed, reference=reference))
    assert result(impute(api, genotypes=unnamed, reference=reference, trust_coding=True))
    other_markers = api.dataset("genotypes", panel.add_prefix("x"))
    assert "share no marker" in failure(impute(api, genotypes=other_markers, reference=reference))


def test_a_request_names_two_different_datasets_of_genotypes(embedded):
    api = embedded.api
    ids = api.datasets(GENOTYPES, PHENOTYPES)
    for reference, status in (ids["genotypes"], 422), (ids["phenotypes"], 422), ("ds_0", 404):
        problem(api.post("/v1/imputations", json={"genotypes": ids["genotypes"], "reference": reference}), status)


def test_a_small_panel_is_admitted_by_the_size_of_its_result():
    def sized(samples, markers):
        return Dataset(summary={"files": [], "understood": {}, "samples": samples, "markers": markers})

    budget = Budget(3600, 2e9, threads=2)
    admit_imputation(budget, sized(10_000, 400), None)
    with pytest.raises(DataError, match="Imputing 10,000 samples x 50,000 markers would need"):
        admit_imputation(budget, sized(10_000, 400), sized(500, 50_000))
