"""Several traits in one training, against simulated truth and against each trained alone."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.traits import SCALES, TRAINED, Simulated
from tests.service.selections.test_selection import select
from tests.support.api import GBLUP, failure, problem, result
from tests.support.plants import GENOTYPES, PHENOTYPES, SEEDLINGS, SEEDLINGS_TRUTH

PLANTS = Simulated.of(genetic=0.8, residual=0.3, seed=0)
CANDIDATES = PLANTS.calls[TRAINED:]
DEAR = {"column": "dear", "better": "higher"}
CHEAP = {"column": "cheap", "better": "higher"}
MAY = {"column": "may", "better": "lower"}
JUNE = {"column": "june", "better": "lower"}


@pytest.fixture(scope="module")
def api(embedded):
    return embedded.api


def training(api, scores, traits=(MAY, JUNE), calls=GENOTYPES, **request):
    return api.training(api.datasets(calls, scores), trait=None, traits=traits, **request)


def values(api, model, calls=CANDIDATES):
    return pd.DataFrame(api.score(model, calls)["predictions"]).set_index("id")


@pytest.fixture(scope="module")
def joint(api):
    traits = DEAR | {"resistant_at": 0}, CHEAP
    request = {"scored_traits": ["cheap"], "validation": {"folds": 3}}
    return result(training(api, PLANTS.without_dear_scores, traits, PLANTS.calls, **request))


@pytest.fixture(scope="module")
def alone(api):
    return api.train(api.datasets(PLANTS.calls, PLANTS.without_dear_scores), trait=DEAR)


def test_correlations_are_the_simulated_ones(joint):
    for name, truth in ("genetic", 0.8), ("residual", 0.3):
        error = joint[f"{name}_correlation_errors"]["dear"]["cheap"]
        assert 0.02 < error < 0.15
        assert joint[f"{name}_correlations"]["dear"]["cheap"] == pytest.approx(truth, abs=2.5 * error)
    assert joint["data"]["plants_by_trait"] == {"dear": 400, "cheap": 800}


def test_a_plant_with_only_the_cheap_score_gets_its_joint_value(api, joint, alone):
    together, apart = values(api, joint["model_ids"]["dear"]), values(api, alone["model_id"])
    assert together.value.corr(PLANTS.merits.dear) > apart.value.corr(PLANTS.merits.dear) + 0.15
    assert together.reliability.mean() > apart.reliability.mean() + 0.1
    assert together.probability_resistant.corr(together.value) > 0.9
    assert list(select(api, joint["model_id"], candidates=CANDIDATES)[1].index[:20]) == list(
        together.value.nlargest(20).index
    )


def test_each_traits_row_compares_it_with_the_trait_alone(api, joint):
    dear, cheap = joint["leaderboard"]
    assert {row["trait"]: row["model_id"] for row in (dear, cheap)} == joint["model_ids"]
    assert dear["gain_over_alone"]["difference"] == pytest.approx(dear["predictive_ability"] - dear["alone_ability"])
    scored = dear["when_scored"]
    assert scored["uncorrected_ability"] > scored["predictive_ability"] > dear["predictive_ability"]
    assert dear["predictive_ability"] > dear["alone_ability"] and cheap["when_scored"] is None
    assert {row["id"] for row in api.held_out(joint)} == set(PLANTS.calls.index[:TRAINED])
    assert (
        len(api.csv(f"/v1/trainings/{api.json('/v1/models/' + dear['model_id'])['provenance']['job_id']}/leaderboard"))
        == 2
    )


def test_a_trait_alone_is_what_its_own_training_gives(api):
    request = {
        "validation": {"fold_column": "fold"},
        "methods": [GBLUP, {"name": "rkhs"}, {"name": "forest", "trees": 20}],
    }
    rows = result(training(api, PHENOTYPES, **request))["leaderboard"]
    own = api.train(api.datasets(GENOTYPES, PHENOTYPES), trait=JUNE, **request)["leaderboard"]
    alone = {row["method"]: row["alone_ability"] or row["predictive_ability"] for row in rows if row["trait"] == "june"}
    assert alone == pytest.approx({row["method"]: row["predictive_ability"] for row in own}, abs=1e-4)


def test_shared_residuals_give_random_scores_no_ability(api):
    plants = Simulated.of(genetic=0, residual=0.9, seed=1)
    request = {"scored_traits": ["cheap"]}
    scores = plants.scores.assign(dear=plants.scores.dear - plants.merits.dear)
    row = result(training(api, scores, (DEAR, CHEAP), plants.calls, **request))["leaderboard"][0]
    assert abs(row["predictive_ability"]) < 0.1 and abs(row["when_scored"]["predictive_ability"]) < 0.1


def test_what_shared_residuals_add_to_an_ability_is_taken_off(api):
    plants = Simulated.of(genetic=0.8, residual=0.9, seed=2)
    calls = plants.calls[:TRAINED]
    scores = plants.scores[:TRAINED].assign(fold=np.arange(TRAINED) % 2)
    request = {"scored_traits": ["cheap"], "validation": {"fold_column": "fold"}}
    scored = result(training(api, scores, (DEAR, CHEAP), calls, **request))["leaderboard"][0]["when_scored"]
    truths = []
    for fold in (0, 1):
        hidden = scores.fold == fold
        trained = training(api, scores.assign(dear=scores.dear.mask(hidden)), (DEAR, CHEAP), calls, validation=None)
        predicted = values(api, result(trained)["model_id"], calls[hidden]).value
        truths.append(predicted.cov(plants.merits.dear) / predicted.std() / scores.dear[hidden].std())
    assert scored["uncorrected_ability"] > np.mean(truths) + 0.12
    assert scored["predictive_ability"] == pytest.approx(np.mean(truths), abs=2 * scored["predictive_ability_se"])
    assert scored["predictive_ability_se"] < 0.1


def test_markers_that_a_scan_of_one_trait_found_are_found_anew_in_folds(api):
    datasets = api.datasets(GENOTYPES, PHENOTYPES)
    found = result(api.job("/v1/scans", json=datasets | {"trait": JUNE}))["training"]["known_markers"]
    trained = api.train(datasets, trait=None, traits=[MAY, JUNE], known_markers=found, validation={"folds": 2})
    assert "peaks_found_again_in_folds" in [notice["code"] for notice in trained["notices"]]
    assert all(row["predictive_ability"] > 0.2 for row in trained["leaderboard"])


def test_the_default_method_joins_traits_too(api):
    scores = PHENOTYPES.assign(may=PHENOTYPES.may[:100])
    request = {"methods": [{"name": "auto"}], "scored_traits": ["june"], "validation": {"holdout": 0.4}}
    trained = result(training(api, scores, (MAY | {"type": "ordinal", "resistant_at": 2}, JUNE), **request))
    rows = trained["leaderboard"]
    assert [(row["trait"], row["method"]) for row in rows] == [
        (trait, method) for trait in ("may", "june") for method in ("auto", "gblup")
    ]
    assert rows[0]["members"] and rows[0]["when_scored"]["uncorrected_ability"] > rows[0]["alone_ability"]
    assert values(api, trained["model_id"], SEEDLINGS).value.corr(pd.Series(SEEDLINGS_TRUTH, SEEDLINGS.index)) > 0.5


def test_later_scores_judge_the_plants_that_had_only_the_cheap_one(api, joint):
    model = joint["model_ids"]["dear"]
    result(api.job("/v1/predictions", json={"model": model, "genotypes": api.dataset("genotypes", PLANTS.calls)}))
    later = api.dataset("phenotypes", PLANTS.scores)
    judged = result(api.job("/v1/judgements", json={"model": model, "phenotypes": later}))
    assert (judged["plants"], judged["training_plants"]) == (400, 400) and judged["predictive_ability"] > 0.3


def test_each_trait_is_adjusted_by_the_design_on_any_scale(api):
    random = np.random.default_rng(0)
    plots = pd.concat([PHENOTYPES[:150].assign(site="A"), PHENOTYPES[50:].assign(site="B")])[["may", "june", "site"]]
    plots[["may", "june"]] += random.normal(0, 0.5, (300, 2))
    plots.iloc[::7, 0] = np.nan
    shifted = plots.assign(may=plots.may + 3 * (plots.site == "B"), june=1e4 * (plots.june - 5 * (plots.site == "B")))
    request = {"design": {"fixed": ["site"]}, "validation": None}
    plain, moved = (result(training(api, table, **request))["model_ids"] for table in (plots, shifted))
    for trait in ("may", "june"):
        assert values(api, plain[trait], SEEDLINGS).value.corr(values(api, moved[trait], SEEDLINGS).value) > 0.9999
    refused = training(api, shifted)
    assert failure(refused).startswith("may: ") and refused["error"]["code"] == "unequal_conditions"


@pytest.mark.parametrize(
    ("third", "cause"),
    [
        (3, "Every plant has the value 3 for 'third'"),
        (PHENOTYPES.may * -2.54 + 7, "'may' and 'third' are the same trait"),
        (PHENOTYPES.may + PHENOTYPES.june, "computed from the others"),
        (PHENOTYPES.august[:4], "4 plants have both calls and a score for 'third'"),
    ],
)
def test_a_trait_that_adds_nothing_is_refused(api, third, cause):
    traits = MAY, JUNE, {"column": "third", "better": "lower"}
    assert cause in failure(training(api, PHENOTYPES.assign(third=third), traits))


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"traits": [MAY, MAY]}, "twice"),
        ({"environment_column": "row"}, "environment_column"),
        ({"validation": {"forward": "fold"}}, "forward"),
        ({"validation": {"untested_column": "fold"}}, "untested_column"),
        ({"scored_traits": ["august"]}, "scored_traits"),
        ({"scored_traits": ["may", "june"]}, "scored_traits"),
    ],
)
def test_settings_that_do_not_go_with_traits_are_refused(api, settings, cause):
    request = api.datasets(GENOTYPES, PHENOTYPES) | {"traits": [MAY, JUNE]} | settings
    assert cause in problem(api.post("/v1/trainings", json=request), 422)


def test_a_traits_model_works_where_any_does_and_outlives_the_other(api):
    traits = MAY | {"type": "ordinal", "resistant_at": 2}, JUNE
    job = training(api, PHENOTYPES.assign(may=PHENOTYPES.may[:150]), traits)
    may, june = result(job)["model_ids"].values()
    before = values(api, may, SEEDLINGS)
    goal = {"genotypes": api.dataset("genotypes", SEEDLINGS), "traits": [{"model": may}, {"model": june}]}
    assert len(result(api.job("/v1/cross-plans", json=goal | {"count": 3}))["crosses"]) == 3
    panel = result(api.job("/v1/panels", json={"models": [may, june], "count": 30, "sizes": []}))
    promised = [row["predictive_ability"] for row in result(job)["leaderboard"]]
    assert [each["ability"]["all_markers_ability"] for each in panel["models"]] == pytest.approx(promised, abs=0.005)
    assert api.delete(f"/v1/models/{june}").status_code == 204
    assert api.json("/v1/models/latest")["id"] == may and len(api.items(f"/v1/models/{may}/effects")) > 0
    assert api.get(f"/v1/jobs/{job['id']}/report").status_code == 200
    pd.testing.assert_frame_equal(values(api, may, SEEDLINGS), before)


def test_true_gains_are_in_the_desired_proportions(api):
    plants = Simulated.of(genetic=-0.4, residual=0.2, seed=0)
    models = result(training(api, plants.scores[:TRAINED], (DEAR, CHEAP), plants.calls, validation=None))["model_ids"]
    traits = [{"model": model, "desired_gain": gain} for model, gain in zip(models.values(), SCALES, strict=True)]
    found, table = select(api, *traits, candidates=plants.calls[TRAINED:], units="trait")
    responses = np.array([gain["response"] for gain in found["gains"]]) / SCALES
    assert responses[0] == pytest.approx(responses[1]) and responses[0] > 0.15
    true_responses = plants.merits[TRAINED:].apply(table["index"].cov) / table["index"].std() / SCALES
    np.testing.assert_allclose(true_responses, responses, atol=0.1)
    assert "trained_apart" not in [notice["code"] for notice in found["notices"]]


def test_a_cross_plan_allows_for_errors_that_traits_share(api, joint):
    def unseen(*weights):
        traits = [{"model": id, "weight": each} for id, each in zip(joint["model_ids"].values(), weights, strict=True)]
        request = {"genotypes": genotypes, "traits": traits, "count": 3, "units": "trait"}
        plan = result(api.job("/v1/cross-plans", json=request))
        pairs = pd.DataFrame(api.items(f"/v1/cross-plans/{plan['plan_id']}/crosses"))
        return (pairs.variance - pairs.variance_predicted).mean()

    genotypes = api.dataset("genotypes", CANDIDATES[:8])
    dear, cheap, both = unseen(100, 0), unseen(0, 0.01), unseen(100, 0.01)
    error_correlation = (both - dear - cheap) / (2 * np.sqrt(dear * cheap))
    errors = {name: values(api, id).value - PLANTS.merits[name] for name, id in joint["model_ids"].items()}
    assert error_correlation == pytest.approx(errors["dear"].corr(errors["cheap"]), abs=0.2)
