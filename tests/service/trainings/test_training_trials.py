"""Training on plot-level records."""

import json

import numpy as np
import pandas as pd
import pytest

from app.features.trainings.schemas import TrainingRequest
from app.formats import ReadOptions, Upload, read_genotypes, read_phenotypes
from tests.support.api import RUST, failure, result
from tests.support.plants import EVALUATIONS, GENOTYPES, PHENOTYPES
from tests.support.trials import BY_YEAR, PLOTS, TRUTH
from worker.jobs.trainings.cohort import assemble

ORDINAL = RUST | {"type": "ordinal"}
SCORED = PLOTS.assign(rust=(PLOTS.rust / 3).round())


@pytest.fixture(scope="module")
def api(embedded):
    return embedded.api


@pytest.fixture(scope="module")
def scored(api):
    genotypes = api.dataset("genotypes", GENOTYPES.assign(constant=1))
    return lambda table: {"genotypes": genotypes, "phenotypes": api.dataset("phenotypes", table)}


@pytest.fixture
def cohort(tmp_path):
    """What the methods are given, which no reply shows."""

    def cohort(table, genotypes=GENOTYPES, trait=RUST, **request):
        def read(reader, frame):
            frame.to_csv(tmp_path / "table.csv", index_label="id")
            return reader([Upload("table.csv", tmp_path / "table.csv")], ReadOptions())[0]

        request = TrainingRequest(genotypes="", phenotypes="", trait=trait, **request)
        return assemble(request, read(read_genotypes, genotypes), read(read_phenotypes, table))

    return cohort


def factors(scores):
    return [(factor.levels.max() + 1, factor.random) for factor in scores.factors]


@pytest.mark.parametrize("combine", [None, "mean", "max"])
def test_a_mild_and_a_severe_year_are_never_averaged_and_the_design_shown_works(api, scored, combine):
    detail = failure(api.training(scored(PLOTS), trait=RUST | {"combine": combine}))
    design = json.loads(detail.partition('"design": ')[2].rstrip("."))
    assert design == {"fixed": ["year"]}
    trained = api.train(scored(PLOTS), design=design)
    held_out = pd.DataFrame(api.held_out(trained))
    assert held_out.groupby(["repeat", "id"]).size().max() == 1
    assert held_out.groupby("id")["observed"].first().to_numpy() == pytest.approx(TRUTH + 5, abs=1.1)
    assert trained["data"]["records"] == 796
    assert trained["data"]["design"]["variances"]["residual"] == pytest.approx(0.16, rel=0.2)


def test_years_that_are_not_removed_are_always_mentioned(api, scored):
    balanced = scored(PLOTS.drop(["P000", "P001"]))
    assert "`design`" in failure(api.training(balanced))
    for trained in (
        api.train(balanced, trait=RUST | {"combine": "mean"}),
        api.train(balanced, design={"fixed": ["rep"]}),
    ):
        assert "'year', which was not fitted" in trained["warnings"][0]


def test_appended_years_that_share_no_plant_are_pooled_only_if_their_means_agree(api, scored, tmp_path):
    def merged(shift):
        parts = PHENOTYPES[["rust"]][::2], PHENOTYPES[["rust"]][1::2] + shift
        files = [api.upload("phenotypes", [path]) for path in map(saved, parts, ("one.csv", "two.csv"))]
        return scored(PHENOTYPES) | {
            "phenotypes": result(api.job("/v1/merges", json={"datasets": files}))["dataset_id"]
        }

    def saved(table, name):
        table.to_csv(path := tmp_path / name, index_label="id")
        return path

    assert "'source_file', which was not fitted" in api.train(merged(0))["warnings"][0]
    assert '{"fixed": ["source_file"]}' in failure(api.training(merged(3)))
    mild, harsh = (api.train(merged(shift), design={"fixed": ["source_file"]})["leaderboard"][0] for shift in (0, 3))
    assert harsh["predictive_ability"] == pytest.approx(mild["predictive_ability"], abs=1e-4)


def test_markers_compare_years_that_no_plant_links(api, scored):
    """The better half is grown in the second year, so adjusting takes its gain for the year's."""
    table = PHENOTYPES[["rust"]].assign(year=np.where(np.median(TRUTH) > TRUTH, 2025, 2024))
    datasets = scored(table)
    request = {"phenotypes": datasets["phenotypes"], "trait": "rust", "fixed": ["year"]}
    adjusted = result(api.job("/v1/adjustments", json=request))
    assert "No plant links 2 parts" in adjusted["warnings"][-1]
    direct = api.train(datasets, design={"fixed": ["year"]})["model_id"]
    by_adjusted = api.train(datasets | {"phenotypes": adjusted["dataset_id"]})["model_id"]
    twice = scored(pd.concat([table.assign(rust=table.rust + error) for error in (-0.1, 0.1)]))
    by_plots = api.train(twice, design={"fixed": ["year"]})["model_id"]
    expected, *others = (
        [row["breeding_value"] for row in api.score(model, GENOTYPES)["predictions"]]
        for model in (direct, by_adjusted, by_plots)
    )
    assert others == [pytest.approx(expected, abs=1e-3)] * 2


@pytest.mark.parametrize(
    ("name", "trait", "column", "ploidy"),
    [("potato_blight", "late_blight", "year", 4), ("coffee_canephora", "mean_yield", "env", 2)],
)
def test_real_plots_train_directly(shared_data, api, name, trait, column, ploidy):
    datasets = {
        "genotypes": api.upload("genotypes", [shared_data / name / "genotypes.csv.gz"], ploidy=ploidy),
        "phenotypes": api.upload("phenotypes", [shared_data / name / "plots.csv"]),
    }
    design = {"fixed": [column], "random": ["id"]}  # as the means were made
    trained = api.train(datasets, trait={"column": trait, "better": "lower"}, design=design)
    means = pd.read_csv(shared_data / name / "phenotypes.csv", index_col="id").iloc[:, 0].rename("rust")
    assert pd.DataFrame(api.held_out(trained)).groupby("id")["observed"].first().corr(means) > 0.999
    on_means = api.train(datasets | {"phenotypes": api.dataset("phenotypes", means)})
    ability, expected = (result["leaderboard"][0]["predictive_ability"] for result in (trained, on_means))
    assert ability == pytest.approx(expected, abs=0.03)
    assert not any("not removed" in warning for warning in trained["warnings"])


def test_checks_without_genotypes_still_serve_the_adjustment(cohort):
    every, some = cohort(PLOTS, design=BY_YEAR), cohort(PLOTS, GENOTYPES[:50], design=BY_YEAR)
    assert (some.observations.value.tolist(), some.observations.weight.tolist()) == (
        every.observations.value[:50].tolist(),
        every.observations.weight[:50].tolist(),
    )
    assert some.observations.weight[2] == pytest.approx(2 * some.observations.weight[0])


def test_a_mean_of_unequal_counts_is_weighted(cohort):
    table = PHENOTYPES.assign(may=[None, *PHENOTYPES.may[1:]])
    found = cohort(table, trait=ORDINAL | {"column": EVALUATIONS, "combine": "mean"})
    assert found.observations.value == pytest.approx(table[EVALUATIONS].mean(axis=1).to_numpy())
    assert found.observations.weight * found.report.design.variances["residual"] == pytest.approx([2] + [3] * 199)
    assert (len(found.scores.values), factors(found.scores)) == (599, [(200, True)])


def test_one_record_a_plant_leaves_the_design_to_the_genomic_model(cohort):
    table, design = PHENOTYPES.assign(w=PHENOTYPES.fold), {"fixed": ["fold"], "covariates": ["may"]}
    found = cohort(table, trait=ORDINAL | {"weight_column": "w"}, design=design)
    expected = np.column_stack([table.may, *(table.fold == level for level in (2, 3, 4))])
    assert (
        found.observations.covariates == pytest.approx(expected - expected.mean(axis=0)) and found.report.design is None
    )
    assert (found.observations.value.tolist(), found.observations.weight.tolist()) == (
        table.rust.tolist(),
        table.w.tolist(),
    )
    assert factors(found.scores) == [(4, False)] and found.scores.covariates.shape == (200, 1)


def test_threshold_models_get_raw_scores_with_the_design_but_not_the_parents(cohort):
    design = {"fixed": ["year"], "random": ["family", "id:year", "year:rep"]}
    scores = cohort(SCORED.assign(family=SCORED.fold), GENOTYPES[2:], ORDINAL, design=design).scores
    assert factors(scores) == [(2, False), (396, True), (4, True), (198, True)]
    totals = np.bincount(scores.plants, scores.values * scores.factors[0].levels)
    assert totals.tolist() == SCORED[SCORED.year == 2024].groupby(level=0).rust.sum().tolist()


def test_a_scale_has_the_scores_that_no_plant_got(api, scored, cohort):
    table = PHENOTYPES.replace({"rust": {3: 4}})
    scores = cohort(table, trait=ORDINAL).scores
    assert (scores.scale.tolist(), scores.factors) == ([1, 2, 3, 4, 5, 6], [])
    assert cohort(table, trait=ORDINAL | {"levels": range(10)}).scores.scale.tolist() == list(range(10))
    assert "'6', which `trait.levels` lacks" in failure(
        api.training(scored(table), trait=ORDINAL | {"levels": [1, 2, 3, 4, 5]})
    )


@pytest.mark.parametrize("resistant_at", [None, 0])
def test_adjusted_binary_values_are_cut_midway(cohort, resistant_at):
    table = PLOTS.assign(rust=(PLOTS.rust - 10 * (PLOTS.year - 2023) > 3.5) * 1)
    found = cohort(table, trait=RUST | {"type": "binary", "resistant_at": resistant_at}, design=BY_YEAR)
    assert (found.trait.resistant_at, found.trait.cut) == (0, 0.375) and found.scores.scale.tolist() == [0, 1]


def test_known_markers_must_be_on_the_panel(api, scored, cohort):
    name = GENOTYPES.columns[7]
    found = cohort(PHENOTYPES, GENOTYPES.assign(**{GENOTYPES.columns[0]: 1}), known_markers=[name])
    assert [found.panel.markers.names[column] for column in found.known_markers] == [name]
    assert "no marker 'SH3'" in failure(api.training(scored(PHENOTYPES), known_markers=["SH3"]))
    assert "failed quality control" in failure(api.training(scored(PHENOTYPES), known_markers=["constant"]))


def test_an_adjusted_score_is_cut_midway_and_calibrated_without_its_site(api):
    site = np.arange(len(PHENOTYPES)) % 2
    datasets = api.datasets(GENOTYPES, PHENOTYPES.assign(site=site, rust=PHENOTYPES.rust + 6 * site))
    trained = api.train(datasets, trait=RUST | {"type": "ordinal", "resistant_at": 6}, design={"fixed": ["site"]})
    model = api.json(f"/v1/models/{trained['model_id']}")
    assert (model["trait"]["resistant_at"], model["trait"]["resistance_cut"]) == (6, 6.5) and model["metrics"][
        "auc"
    ] > 0.7


def test_a_mean_over_years_that_some_plants_missed_is_refused(api):
    scores = PHENOTYPES.assign(y2022=PHENOTYPES.may, y2023=(PHENOTYPES.june + 4).where(PHENOTYPES.fold > 1))
    trait = RUST | {"column": ["y2022", "y2023"], "combine": "mean"}
    assert "in the same years" in failure(api.training(api.datasets(GENOTYPES, scores), trait=trait))


def test_a_known_gene_counts_toward_heritability_and_needs_a_call(api):
    gene = GENOTYPES.columns[0]
    datasets = api.datasets(GENOTYPES, PHENOTYPES.assign(rust=PHENOTYPES.rust + 4 * GENOTYPES[gene].fillna(1)))
    trained = api.train(datasets, known_markers=[gene], methods=[{"name": "blasso"}])
    for row in trained["leaderboard"]:
        assert api.json(f"/v1/models/{row['model_id']}")["heritability"]["additive"] > 0.8
    [row] = api.score(trained["model_id"], GENOTYPES[:1].drop(columns=gene))["predictions"]
    assert row["value"] is None and gene in row["reason"]
