"""Agreement with rrBLUP on published data."""

from functools import cache

import pandas as pd
import pytest

from tests.support.api import GBLUP

GIVEN_FOLDS = {"fold_column": "fold"}
TRAITS = [
    ("wheat_rust", "brown_rust"),
    ("wheat_rust", "yellow_rust"),
    ("wheat_rust", "fusarium"),
    ("pine_rust", "rust_bin"),
    ("pine_rust", "rust_gall_vol"),
    ("rice_blast", "blast"),
    ("potato_blight", "late_blight"),
    ("barley_fhb", "fhb"),
    ("coffee_canephora", "yield"),
]


@pytest.fixture(scope="module")
def train(shared_data, embedded):
    api = embedded.api

    @cache
    def upload(name):
        ploidy = 4 if name == "potato_blight" else 2
        return {
            "genotypes": api.upload("genotypes", [shared_data / name / "genotypes.csv.gz"], ploidy=ploidy),
            "phenotypes": api.upload("phenotypes", [shared_data / name / "phenotypes.csv"]),
        }

    return lambda name, column, **request: api.train(
        upload(name), trait={"column": column, "better": "lower"}, **{"imputation": "mean"} | request
    )


@pytest.mark.parametrize(("name", "trait"), TRAITS)
def test_gblup_predicts_as_rrblup_does(shared_data, train, name, trait):
    expected = pd.read_csv(shared_data / "accuracy.csv", index_col=["dataset", "trait"]).rrblup[name, trait]
    (row,) = train(name, trait, validation=GIVEN_FOLDS)["leaderboard"]
    assert row["predictive_ability"] == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize(
    ("name", "trait", "additive", "residual"),
    [("pine_rust", "rust_bin", 0.045349, 0.120231), ("maize_hybrids", "grain_yield", 72.931, 17.772)],
)
def test_variances_are_those_of_rrblup(embedded, train, name, trait, additive, residual):
    model = embedded.api.json(f"/v1/models/{train(name, trait, validation=None)['model_id']}")
    assert model["variances"] == pytest.approx({"additive": additive, "residual": residual}, rel=0.001)


@pytest.mark.parametrize("trait", ["brown_rust", "yellow_rust", "fusarium"])
def test_the_default_elm_keeps_up_with_gblup_on_wheat_and_stays_small(embedded, train, trait):
    trained = train("wheat_rust", trait, methods=[GBLUP, {"name": "elm"}], validation=GIVEN_FOLDS)
    gblup, elm = sorted(trained["leaderboard"], key=lambda row: row["method"], reverse=True)
    assert elm["predictive_ability"] >= gblup["predictive_ability"] - 0.03

    (job,) = embedded.column("SELECT job_id FROM models WHERE id = :id", id=elm["model_id"])
    size = "length(archive) + length(held_out) + length(summary)"
    (in_sql,) = embedded.column(f"SELECT {size} FROM models WHERE id = :id", id=elm["model_id"])
    assert in_sql + sum(path.stat().st_size for path in embedded.blobs({"id": job})) < 50e6
