"""Training on several environments, and the three questions of validation."""

import numpy as np
import pandas as pd
import pytest

from app.features.classifications.schemas import ClassificationRequest
from app.features.trainings.job import admit_training
from app.features.trainings.schemas import TrainingRequest
from app.runtime.budget import Budget
from app.store.tables import Dataset
from models.base.errors import DataError
from models.numerics.cost import Sizes
from tests.support.api import RUST, failure, result

PLANTS = 150
SITES = {"East": 0.0, "North": 20.0, "South": -10.0}
YEARS = {2021: 0.0, 2022: 8.0, 2023: -5.0}
BY_SITE = {"environment_column": "site", "design": {"fixed": ["site:year"]}}
POOLED = {"design": {"fixed": ["site:year"]}}
GBLUP = [{"name": "gblup"}]
QUESTIONS = [
    ("new_plants", {"fold_column": "fold"}),
    ("untested_environments", {"fold_column": "site_fold"}),
    ("untested_environments", {"untested_column": "site", "folds": 3}),
    ("next_year", {"forward": "year"}),
]
KINDS = [(*each, BY_SITE) for each in QUESTIONS] + [(*each, POOLED) for each in QUESTIONS[1:]]

IDS = np.array([f"P{number:03}" for number in range(PLANTS)])
GENOTYPES = pd.DataFrame(np.random.default_rng(0).binomial(2, 0.4, (PLANTS, 40)), IDS).add_prefix("m")


def trial(seed=1, genetic=1.0, south_agrees=False):
    """Plots in duplicate, with empty cells. East and North rank plants alike, and South nearly in reverse."""
    random = np.random.default_rng(seed)
    merits = (GENOTYPES - GENOTYPES.mean()).to_numpy() @ random.normal(size=(40, 2))
    merits[:, 1] -= merits[:, 0]
    merits *= genetic / merits.std(axis=0)
    rows = []
    for place, (site, level) in enumerate(SITES.items()):
        merit = merits[:, int(site == "South" and not south_agrees)]
        for year, pressure in YEARS.items():
            for plant in np.flatnonzero(random.random(PLANTS) < 0.5):
                mean = 30 + level + pressure * (1 + place) + merit[plant] + random.normal(0, 0.4)
                labels = IDS[plant], site, year, plant % 5, (plant + place) % 3
                rows += [(*labels, mean + random.normal(0, 0.7)) for _ in range(random.integers(1, 3))]
    return pd.DataFrame(rows, columns=["id", "site", "year", "fold", "site_fold", "rust"]).set_index("id")


TRIAL = trial()


@pytest.fixture(scope="module")
def api(embedded):
    return embedded.api


@pytest.fixture(scope="module")
def scored(api):
    genotypes = api.dataset("genotypes", GENOTYPES)
    return lambda table: {"genotypes": genotypes, "phenotypes": api.dataset("phenotypes", table)}


@pytest.fixture(scope="module")
def trained(api, scored):
    methods = [*GBLUP, {"name": "rkhs"}]
    return api.train(scored(TRIAL), **BY_SITE, methods=methods, validation={"fold_column": "fold"})


def codes(reply):
    return [notice["code"] for notice in reply["notices"]]


def test_modelling_sites_that_differ_beats_pooling_them(api, trained):
    rows = trained["leaderboard"]
    assert [(row["method"], row["pooled"], row["baseline"]) for row in (rows[0], rows[2])] == [
        ("gblup", False, False),
        ("gblup", True, True),
    ]
    assert trained["gain_over_pooling"]["verdict"] == "better"
    assert trained["gain_over_pooling"]["difference"] == pytest.approx(-rows[2]["difference"])
    assert trained["genetic_correlations"]["East"]["North"] > 0.8
    assert trained["genetic_correlations"]["East"]["South"] < 0.5
    assert 0 < trained["genetic_correlation_errors"]["East"]["South"] < 0.3
    model = api.json(f"/v1/models/{trained['model_id']}")
    for name in ("genetic_correlations", "heritabilities", "covariance_structure", "environments", "validation"):
        assert model[name] == trained[name]
    assert model["provenance"]["environment_column"] == "site"


def test_cells_keep_their_environments_level(trained):
    means = {environment["name"]: environment["mean"] for environment in trained["environments"]}
    assert means == pytest.approx(TRIAL.groupby("site").rust.mean().to_dict(), abs=0.2)
    assert [environment["records"] for environment in trained["environments"]] == TRIAL.groupby("site").size().tolist()


def test_ability_is_that_of_deviations_from_each_trials_mean(api, trained):
    held_out = pd.DataFrame(api.held_out(trained)).set_index(["id", "environment"])
    deviations = TRIAL.rust - TRIAL.groupby(["site", "year"]).rust.transform("mean")
    held_out["cell"] = deviations.groupby([TRIAL.index, TRIAL.site]).mean().loc[held_out.index].to_numpy()
    held_out["centred"] = held_out.predicted - held_out.groupby(["fold", "environment"]).predicted.transform("mean")
    abilities = {name: site.centred.corr(site.cell) for name, site in held_out.groupby("environment")}
    row = trained["leaderboard"][0]
    assert row["environment_abilities"] == pytest.approx(abilities)
    assert row["predictive_ability"] == pytest.approx(np.mean(list(abilities.values())))


@pytest.mark.parametrize(("question", "validation", "request_"), KINDS)
def test_no_held_out_score_reaches_its_own_prediction(api, scored, question, validation, request_):
    def first_fold(table):
        trained = api.train(scored(table), **request_, methods=GBLUP, validation=validation)
        assert trained["validation"]["question"] == question
        assert (trained["validation"]["tested_share"] > 0.5) == (question != "new_plants")
        assert trained["leaderboard"][0]["predictive_ability"] > 0.2
        rows = pd.DataFrame(api.held_out(trained))
        return rows[rows.fold == rows.fold[0]], rows[rows.fold != rows.fold[0]]

    before, others_before = first_fold(TRIAL)
    if question == "next_year":
        is_held_out = TRIAL.year >= int(before.fold[0])
    else:
        cells = pd.MultiIndex.from_arrays([TRIAL.index, TRIAL.site])
        is_held_out = cells.isin(list(zip(before.id, before.environment, strict=True)))
    changes = np.random.default_rng(2).normal(0.3 * (TRIAL.year - 2021), 0.5)
    after, others_after = first_fold(TRIAL.assign(rust=TRIAL.rust + is_held_out * changes))
    assert after.predicted.tolist() == before.predicted.tolist()
    assert after.observed.tolist() != before.observed.tolist()
    assert others_after.predicted.tolist() != others_before.predicted.tolist()


@pytest.mark.parametrize(("question", "validation", "request_"), KINDS)
def test_levels_of_sites_and_years_give_random_scores_no_ability(api, scored, question, validation, request_):
    trained = api.train(scored(trial(genetic=0)), **request_, methods=GBLUP, validation=validation)
    for row in trained["leaderboard"]:
        assert abs(row["predictive_ability"] or 0) < 0.2  # three standard errors
        assert {"chance_ability", "not_measured"} & {*codes(row)}


@pytest.mark.parametrize("request_", [BY_SITE, POOLED, {"environment_column": "year", **POOLED}])
def test_an_ordinal_trait_gets_chances_of_resistance_under_forward_validation(api, scored, request_):
    deviations = TRIAL.rust - TRIAL.groupby(["site", "year"]).rust.transform("mean")
    table = TRIAL.assign(rust=(3 + deviations).round().clip(1, 5))
    trait = RUST | {"type": "ordinal", "resistant_at": 2}
    methods = [{"name": "bayesb", "iterations": 200}]
    trained = api.train(scored(table), **request_, trait=trait, methods=methods, validation={"forward": "year"})
    assert trained["validation"]["held_out_sets"] == 2
    assert trained["leaderboard"][0]["auc"] > 0.6
    predictions = pd.DataFrame(api.score(trained["model_id"], GENOTYPES)["predictions"])
    assert predictions.value.corr(predictions.probability_resistant) < -0.8


def test_folds_that_leave_a_plant_its_other_years_at_the_site_say_so(api, scored):
    trained = api.train(scored(TRIAL), **BY_SITE, methods=GBLUP, validation={"fold_column": "year"})
    assert "folds_divide_environments" in codes(trained)


def test_folds_that_hold_out_mostly_whole_plants_say_so(api, scored):
    table = TRIAL.assign(fold=TRIAL.fold.where(TRIAL.index != "P000", TRIAL.site_fold))
    trained = api.train(scored(table), **POOLED, methods=GBLUP, validation={"fold_column": "fold"})
    assert "mostly_new_plants" in codes(trained)


def test_sites_that_rank_plants_differently_are_offered_as_environments(api, scored):
    differing = api.train(scored(TRIAL), **POOLED, validation=None)
    notice = differing["notices"][codes(differing).index("environments_rank_differently")]
    assert notice["fields"]["environments"][0] == "South"
    assert notice["remedies"] == [{"setting": "environment_column", "value": "site"}]
    for table in (trial(south_agrees=True), trial(genetic=0)):
        assert "environments_rank_differently" not in codes(api.train(scored(table), **POOLED, validation=None))


def test_markers_compare_the_years_of_a_site_that_share_no_plant(api, scored):
    merit = GENOTYPES.sum(axis=1)
    year = np.where(merit > merit.median(), 2022, 2021)
    noise = np.random.default_rng(3).normal(0, 0.5, (2, PLANTS))
    sites = [pd.DataFrame({"site": site, "year": year, "rust": merit - 9 * year + noise[site]}) for site in (0, 1)]
    trained = api.train(scored(pd.concat(sites)), **BY_SITE, validation=None)
    values = pd.DataFrame(api.score(trained["model_id"], GENOTYPES)["predictions"]).value
    assert np.polyfit(merit, values, 1)[0] == pytest.approx(1, abs=0.15)


def test_a_site_on_another_scale_is_named(api, scored, trained):
    table = TRIAL.assign(rust=TRIAL.rust * np.where(TRIAL.site == "North", 10, 1))
    in_percent = api.train(scored(table), **BY_SITE, validation=None)
    assert in_percent["notices"][codes(in_percent).index("environment_outweighs_others")]["fields"]["name"] == "North"
    assert "environment_outweighs_others" not in codes(trained)


def test_a_panels_folds_are_adjusted_without_their_held_out_plants(api, scored):
    def agreement(table):
        """It compares two predictions, and so depends on the training records alone."""
        model = api.train(scored(table), **BY_SITE, validation={"holdout": 0.3, "repeats": 1})
        panel = result(api.job("/v1/panels", json={"models": [model["model_id"]], "count": 25, "sizes": []}))
        return panel["models"][0]["ability"]["agreement"], {row["id"] for row in api.held_out(model)}

    before, held_out = agreement(TRIAL)
    changes = TRIAL.index.isin(held_out) * (TRIAL.year - 2021)
    assert agreement(TRIAL.assign(rust=TRIAL.rust + changes)) == (pytest.approx(before, abs=1e-9), held_out)


def test_small_and_constant_environments_are_left_out_by_name(api, scored):
    few = TRIAL[:4].assign(site="Garden")
    healthy = TRIAL[:50].assign(site="Dry", rust=0.0)
    trained = api.train(scored(pd.concat([TRIAL, few, healthy])), **BY_SITE, methods=GBLUP, validation=None)
    assert [environment["name"] for environment in trained["environments"]] == list(SITES)
    left_out = {notice["code"]: notice["fields"].get("environments") for notice in trained["notices"]}
    assert left_out["small_environments_left_out"] == ["Garden"]
    assert left_out["constant_environments_left_out"] == ["Dry"]
    assert trained["data"]["records"] == len(TRIAL)


@pytest.mark.parametrize(
    ("table", "request_", "words"),
    [
        (TRIAL[TRIAL.site == "East"], BY_SITE, "has 1 environment(s) to model"),
        (TRIAL.assign(site=np.arange(len(TRIAL)) % 101), BY_SITE, "has 101 environments"),
        (TRIAL.assign(site=["", *TRIAL.site[1:]]), BY_SITE, "has a score and no value here"),
        (TRIAL, {"environment_column": "site"}, '"design": {"fixed": ["year"]}'),
        (TRIAL, {**BY_SITE, "validation": {"forward": "site"}}, "order in time cannot be told"),
        (TRIAL[TRIAL.year == 2021], {**BY_SITE, "validation": {"forward": "year"}}, "none comes after"),
    ],
    ids=["one", "many", "blank", "unfitted", "unordered", "one year"],
)
def test_unusable_environments_are_refused_with_their_cause(api, scored, table, request_, words):
    assert words in failure(api.training(scored(table), **request_, methods=GBLUP))


def test_a_scan_allows_for_environments_and_says_that_it_pools_them(api, scored):
    table = trial(genetic=0)
    table["rust"] += GENOTYPES.m7.loc[table.index].to_numpy()
    scan = result(api.job("/v1/scans", json={**scored(table), "trait": RUST, **BY_SITE}))
    assert [peak["marker"] for peak in scan["peaks"]] == ["m7"]
    assert "scan_pools_environments" in codes(scan)
    assert scan["training"]["environment_column"] == "site"


def test_environments_count_toward_memory():
    request = TrainingRequest(genotypes="g", phenotypes="p", trait=RUST, methods=GBLUP, validation={"repeats": 100})
    genotypes = Dataset(summary={"files": [], "understood": {}, "samples": 2000, "markers": 1000})
    budget = Budget(1e9, 4e9, threads=2)
    admit_training(budget, request, genotypes, Sizes(2000, 1000, environments=4))
    with pytest.raises(DataError, match="GB of memory"):
        admit_training(budget, request, genotypes, Sizes(2000, 1000, environments=100))


def test_a_classification_refuses_the_validations_of_trainings():
    with pytest.raises(ValueError, match="for trainings"):
        ClassificationRequest(phenotypes="p", label="site", validation={"untested_column": "site"})
