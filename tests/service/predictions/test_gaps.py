"""Seedlings with patchy calls, or on a small panel."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.gaps import families
from tests.support.api import GBLUP, RUST, problem, result
from tests.support.plants import mapped, plink

RANDOM = np.random.default_rng(18)
CALLS = pd.DataFrame(families(RANDOM, 400, 400, parents=6), dtype=float).rename(
    index="P{}".format, columns="m{}".format
)
MERITS = (CALLS - CALLS.mean()) @ RANDOM.normal(size=400)
SCORES = pd.DataFrame({"rust": MERITS / MERITS.std() + RANDOM.normal(0, 0.7, 400)})[:250]
TRAINING = CALLS[:250].mask(RANDOM.random((250, 400)) < 0.1)
WHOLE = CALLS[250:]
PATCHY = WHOLE.mask(RANDOM.random(WHOLE.shape) < 0.4)
PANEL = WHOLE.iloc[:, ::10]
METHODS = [
    GBLUP | {"dominance": True},
    {"name": "rkhs"},
    {"name": "elm", "hidden": 1500},
    {"name": "forest", "trees": 50},
    {"name": "blasso", "iterations": 400},
]


@pytest.fixture(scope="module")
def api(embedded):
    return embedded.api


@pytest.fixture(scope="module")
def datasets(api):
    return api.datasets(mapped(TRAINING, spacing=2.5), SCORES)


@pytest.fixture(scope="module")
def models(api, datasets):
    trained = api.train(datasets, methods=METHODS, trait=RUST | {"resistant_at": 0}, validation={"folds": 2})
    return {row["method"]: row["model_id"] for row in trained["leaderboard"] if not row["baseline"]}


def table(api, model, calls):
    return pd.DataFrame(api.score(model, calls)["predictions"])


@pytest.mark.parametrize("method", [method["name"] for method in METHODS])
def test_gaps_do_not_shrink_values(api, models, method):
    whole, patchy, panel = (table(api, models[method], calls).value for calls in (WHOLE, PATCHY, PANEL))
    assert patchy.cov(whole) / whole.var() > 0.85 and patchy.corr(whole) > 0.95
    assert panel.corr(whole) > 0.7 and panel.cov(whole) / panel.var() == pytest.approx(1, abs=0.25)


def test_means_shrink_values_and_need_half_of_the_calls(api, datasets):
    model = api.train(datasets, imputation="mean", validation=None)["model_id"]
    effects = pd.DataFrame(api.csv(f"/v1/models/{model}/effects")).set_index("marker").effect.astype(float)
    expected = (PATCHY - TRAINING.mean()).fillna(0)[effects.index] @ effects
    assert table(api, model, PATCHY).breeding_value.tolist() == pytest.approx(expected.tolist(), abs=1e-5)
    assert "needs half of its markers" in problem(api.scoring(model, PANEL), 422)
    assert table(api, model, PANEL[:1].reindex(columns=WHOLE.columns)).reason_code[0] == "too_few_calls"
    assert api.json(f"/v1/models/{model}")["provenance"]["imputation"] == "mean"


def test_a_seedling_is_imputed_alike_in_any_company(api, models):
    mixed = pd.concat([WHOLE[:2], PATCHY[2:4], PANEL[4:6]])
    together = api.score(models["gblup"], mixed)["predictions"]
    assert [api.score(models["gblup"], mixed.loc[[id]])["predictions"][0] for id in mixed.index] == together
    assert api.score(models["gblup"], PANEL[4:6])["predictions"] == together[4:]


def test_what_is_unknown_lowers_reliabilities_and_widens_the_rest(api, models):
    whole, panel = (table(api, models["blasso"], calls) for calls in (WHOLE, PANEL))
    realised = panel.breeding_value.corr(pd.Series(MERITS[250:].to_numpy())) ** 2
    assert panel.reliability.mean() < whole.reliability.mean() - 0.05
    assert panel.reliability.mean() == pytest.approx(realised, abs=0.15)
    assert (panel.value_high - panel.value_low).mean() > 1.05 * (whole.value_high - whole.value_low).mean()
    curve = whole.sort_values("value")
    if_complete = np.interp(panel.value, curve.value, curve.probability_resistant)
    assert (panel.probability_resistant - 0.5).abs().mean() < np.abs(if_complete - 0.5).mean() - 0.002


def test_a_selection_does_not_follow_the_call_rate(api, models):
    both = pd.concat([WHOLE, PATCHY.rename(index="{} again".format)])
    request = {"genotypes": api.dataset("genotypes", both), "traits": [{"model": models["gblup"]}], "count": 40}
    selection = result(api.job("/v1/selections", json=request))["selection_id"]
    ranking = pd.DataFrame(api.csv(f"/v1/selections/{selection}/ranking"))
    assert 15 <= ranking.id[ranking.decision == "selected"].str.endswith("again").sum() <= 25


def test_parents_with_gaps_keep_their_progenys_variance(api, models):
    def variances(calls):
        request = {"genotypes": api.dataset("genotypes", calls[:20]), "traits": [{"model": models["gblup"]}]}
        plan = result(api.job("/v1/cross-plans", json=request))["plan_id"]
        return pd.DataFrame(api.csv(f"/v1/cross-plans/{plan}/crosses")).variance_predicted.astype(float).mean()

    whole = variances(WHOLE)
    assert [variances(PATCHY), variances(WHOLE.iloc[:, ::4])] == pytest.approx([whole, whole], rel=0.25)


def test_a_training_plant_with_gaps_is_known_under_another_name(api, models):
    renamed = TRAINING[:10].rename(index="Copy of {}".format)
    candidates = pd.concat([renamed, PATCHY[:20]])
    result(
        api.job("/v1/predictions", json={"model": models["rkhs"], "genotypes": api.dataset("genotypes", candidates)})
    )
    later = api.dataset("phenotypes", pd.DataFrame({"rust": np.arange(30) % 7}, candidates.index))
    judged = result(api.job("/v1/judgements", json={"model": models["rkhs"], "phenotypes": later}))
    assert judged["training_plants"] == 10


def test_a_small_panel_that_counts_the_other_alleles_is_refused(api, models):
    panel = WHOLE.iloc[:, ::4]
    assert "count the other allele" in problem(api.scoring(models["gblup"], 2 - panel), 422)
    checked = pd.concat([PANEL[:1], TRAINING[PANEL.columns][:3]])
    assert "opposite of their earlier calls" in problem(api.scoring(models["gblup"], 2 - checked), 422)


def test_a_small_panel_whose_alleles_mostly_conflict_is_refused(api):
    model = api.train(api.datasets(plink(TRAINING), SCORES), validation=None)["model_id"]
    letters = WHOLE.iloc[:, ::4].map({0: "G/G", 1: "A/G", 2: "A/A"}.get)
    assert not table(api, model, letters).value.isna().any()
    letters.iloc[:, 30:] = letters.iloc[:, 30:].map({"G/G": "C/C", "A/G": "T/C", "A/A": "T/T"}.get)
    assert "other strand" in problem(api.scoring(model, letters), 422)
