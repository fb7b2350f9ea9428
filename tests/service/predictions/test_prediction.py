"""Scoring seedlings."""

import numpy as np
import pandas as pd
import pytest

from tests.support.api import BOTH, RUST, form, problem, result
from tests.support.plants import GENOTYPES, PHENOTYPES, SEEDLINGS, SEEDLINGS_TRUTH, plink


@pytest.fixture(params=["gblup", "elm"])
def model(request, models):
    return models[request.param]


@pytest.fixture(scope="session")
def lettered(api):
    """A model that knows its alleles: it counts A against G."""
    return api.train(api.datasets(plink(GENOTYPES), PHENOTYPES), methods=BOTH[1:], validation=None)["model_id"]


def test_seedlings_are_ranked_on_the_traits_scale(api, model):
    table = pd.DataFrame(api.score(model, SEEDLINGS[::-1])["predictions"])[::-1]
    assert list(table.id) == list(SEEDLINGS.index)
    assert np.corrcoef(table.value, SEEDLINGS_TRUTH)[0, 1] > 0.6
    assert table.value.between(1, 6).all() and table.reliability.between(0.1, 0.9).all()
    assert table.sort_values("value").resistant.is_monotonic_decreasing
    complete = pd.DataFrame(api.score(model, SEEDLINGS.fillna(1))["predictions"])  # gaps move a chance toward a half
    assert complete.sort_values("value").probability_resistant.is_monotonic_decreasing
    assert table.resistant.equals(table.probability_resistant >= 0.5) and table.resistant.nunique() == 2


def test_where_higher_is_better_high_values_are_resistant(api, datasets):
    trained = api.train(datasets, trait=RUST | {"better": "higher", "resistant_at": 4})
    table = pd.DataFrame(api.score(trained["model_id"], SEEDLINGS.fillna(1))["predictions"])
    assert table.sort_values("value").probability_resistant.is_monotonic_increasing


def test_a_seedling_has_one_value_in_any_company_and_column_order(api, model):
    def score(genotypes):
        return api.score(model, genotypes)["predictions"]

    expected = score(SEEDLINGS)
    assert [score(SEEDLINGS.loc[[id]])[0] for id in SEEDLINGS.index[:10]] == expected[:10]
    assert score(pd.concat([GENOTYPES, SEEDLINGS]))[200:] == expected
    assert score(SEEDLINGS.assign(unknown=1).sample(frac=1, axis=1, random_state=0)) == expected


def test_clones_get_equal_values(api, model):
    clones = SEEDLINGS.iloc[[0] * 7].set_axis(list("abcdefg"))
    assert len({row["value"] for row in api.score(model, clones)["predictions"]}) == 1


def test_json_a_file_and_a_job_agree(api, model):
    reply = api.score(model, SEEDLINGS)
    assert api.score_file(model, SEEDLINGS) == reply
    job = api.job("/v1/predictions", json={"model": model, "genotypes": api.dataset("genotypes", SEEDLINGS)})
    path = f"/v1/predictions/{result(job)['prediction_id']}"
    assert api.json(path).items() >= reply.items()
    assert api.csv(path) == api.csv(f"/v1/models/{model}/predict", "POST", **form(SEEDLINGS))


def test_fewer_markers_lower_reliability_and_too_few_are_refused(api, model):
    whole = api.score(model, SEEDLINGS)
    part = api.score(model, SEEDLINGS.sample(150, axis=1, random_state=0).assign(unknown=1))
    assert part["markers"].items() >= {"matched": 150, "absent": 50, "unused": 1}.items()
    few = api.score(model, SEEDLINGS.iloc[:, ::8])
    most, less, least = (pd.DataFrame(reply["predictions"]).reliability for reply in (whole, part, few))
    assert most.mean() > less.mean() > least.mean() and (least < most).mean() > 0.9
    assert "Only 5 of the model's 200" in problem(api.scoring(model, SEEDLINGS.iloc[:, :5]), 422)


def test_a_sample_with_few_calls_gets_a_reason_and_no_value(api, model):
    seedlings = SEEDLINGS[:2].fillna(0)
    seedlings.iloc[0, 10:] = np.nan
    reply = api.score(model, seedlings)
    poor, good = reply["predictions"]
    assert poor["value"] is poor["resistant"] is poor["reliability"] is None and poor["call_rate"] == 0.05
    assert "10 of the model's 200" in poor["reason"] and "1 of 2 samples" in reply["warnings"][-1]
    assert good["value"] and good["reason"] is None
    assert (poor["reason_code"], good["reason_code"]) == ("too_few_calls", None)


@pytest.mark.parametrize("call", [3, -1, "x7", True, "A/G"])
def test_a_bad_call_is_refused_with_its_place(api, models, call):
    seedlings = SEEDLINGS[:2].astype(object)
    seedlings.iloc[1, 4] = call
    detail = problem(api.scoring(models["gblup"], seedlings), 422)
    assert f"'P201', marker {SEEDLINGS.columns[4]!r}" in detail or "samples[1].calls[4]" in detail


def test_calls_must_fit_the_markers(api, models):
    body = {"markers": list(SEEDLINGS.columns), "samples": [{"id": "007", "calls": [1] * 199}]}
    assert "'007' has 199 calls" in problem(api.post(f"/v1/models/{models['gblup']}/predict", json=body), 422)


@pytest.mark.parametrize(
    ("counted", "other", "swap", "counts"),
    [
        ("A", "G", False, {"flipped": 0, "complemented": 0, "unverified": 0}),
        ("G", "A", True, {"flipped": 200, "complemented": 0}),
        ("T", "C", False, {"flipped": 0, "complemented": 200}),
    ],
)
def test_plink_alleles_in_any_order_or_strand_give_the_same_values(api, lettered, counted, other, swap, counts):
    reply = api.score_file(lettered, plink(2 - SEEDLINGS if swap else SEEDLINGS, counted, other))
    assert reply["markers"].items() >= counts.items()
    assert reply["predictions"] == api.score(lettered, SEEDLINGS, trust_coding=True)["predictions"]
    assert {row["counted_allele"] for row in api.items(f"/v1/models/{lettered}/effects")} == {"A"}


def test_a_marker_with_other_alleles_is_missing(api, lettered):
    reply = api.score_file(lettered, plink(SEEDLINGS, other=["C"] * 20 + ["G"] * 180))
    assert reply["markers"]["conflicting"] == 20
    assert reply["predictions"] == api.score(lettered, SEEDLINGS.iloc[:, 20:], trust_coding=True)["predictions"]


def test_letters_count_the_allele_fixed_at_training(api, lettered):
    mostly_a = (SEEDLINGS + 1).clip(upper=2)
    letters = mostly_a.map({0: "G/G", 1: "A/G", 2: "A/A"}.get)
    assert (
        api.score(lettered, letters)["predictions"] == api.score(lettered, mostly_a, trust_coding=True)["predictions"]
    )


def test_spellings_of_a_call(api, lettered):
    spelled, numbers = SEEDLINGS[:1].astype(object), SEEDLINGS[:1].copy()
    spelled.iloc[0, :7] = ["AG", "GA", "A:G", "R", "NN", "NA/NA", "AT"]
    numbers.iloc[0, :7] = [1, 1, 1, 1, np.nan, np.nan, np.nan]
    reply = api.score(lettered, spelled, trust_coding=True)
    assert reply["predictions"] == api.score(lettered, numbers, trust_coding=True)["predictions"]
    assert "1 calls have an allele" in reply["warnings"][-1]
