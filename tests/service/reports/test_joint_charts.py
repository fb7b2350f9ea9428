"""Charts, summaries and reports of trainings on several environments or traits agree with the API's tables."""

from typing import get_args

import pandas as pd
import pytest

from app.cli.example import SITES, write_example
from app.web.joint_words import JOINT_METHODS
from models.methods import GenomicMethod
from tests.service.reports.test_charts import HOSTILE, OF_JOINT_FITS, plotted, summary, words
from tests.support.api import result


@pytest.fixture(scope="module")
def api(embedded):
    return embedded.api


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    folder = tmp_path_factory.mktemp("example")
    write_example(folder)
    return {
        name: pd.read_csv(folder / f"simulated_{name}.csv", index_col="id") for name in ("genotypes", "sites", "traits")
    }


@pytest.fixture(scope="module")
def sites(api, tables):
    plots = tables["sites"].replace({"site": dict(zip(SITES, HOSTILE, strict=True))})
    return api.training(
        api.datasets(tables["genotypes"], plots),
        trait={"column": "rust", "better": "lower", "resistant_at": 30},
        environment_column="site",
        design={"fixed": ["site:year"]},
        validation={"forward": "year"},
    )


@pytest.fixture(scope="module")
def traits(api, tables):
    return api.training(
        api.datasets(tables["genotypes"], tables["traits"]),
        trait=None,
        traits=[{"column": "lesions", "better": "lower"}, {"column": "leaf_fall", "better": "lower"}],
        scored_traits=["leaf_fall"],
        validation={"folds": 3},
    )


def test_each_chart_is_drawn(api, sites, traits):
    charts = [chart for job in (sites, traits) for chart in api.items(f"/v1/jobs/{job['id']}/charts")]
    assert {chart["name"] for chart in charts} >= OF_JOINT_FITS
    for chart in (chart for chart in charts if chart["name"] in OF_JOINT_FITS):
        reply = api.get(chart["url"])
        assert len(words(reply.content)) > 3
        assert "NaN" not in reply.text
        assert "<b>" not in reply.text


def test_correlations_are_those_of_the_result(api, sites):
    cells = plotted(api, sites, "genetic-correlations")
    assert len(cells) == 6
    for cell in cells.itertuples():
        expected = result(sites)["genetic_correlations"][cell.row.strip()][cell.column.strip()]
        assert cell.correlation == pytest.approx(expected, abs=1e-3)


def test_each_site_shows_the_plant_with_the_least_rust_as_its_winner(api, sites):
    plants = api.items(f"/v1/models/{result(sites)['model_id']}/plants", limit=1000)
    values = pd.DataFrame({plant["id"]: plant["environments"] for plant in plants})
    firsts = plotted(api, sites, "winners").query("rank == 1")
    winners = dict(zip(firsts.environment.str.strip(), firsts.plant, strict=True))
    assert winners == {"Overall": plants[0]["id"], **values.idxmin(axis=1)}


def test_the_levels_of_environments_do_not_flatter_the_scatter(api, sites):
    means = plotted(api, sites, "observed-predicted").groupby("environment")[["observed", "predicted"]].mean()
    assert means.abs().max(axis=None) < 0.5


def test_the_summary_and_the_report_name_the_question_and_the_gain(api, sites):
    assert "from the years before it" in summary(api, sites)
    assert "pooling them" in summary(api, sites)
    report = api.get(f"/v1/jobs/{sites['id']}/report").text
    assert "<h2>Environments</h2>" in report
    assert "Each value of year from the earlier ones" in report
    assert HOSTILE[0] not in report


def test_each_trait_has_a_summary_and_a_leaderboard_of_its_own(api, traits):
    for trait, model in result(traits)["model_ids"].items():
        assert f"GBLUP predicts {trait}" in summary(api, traits, model=model)
        assert f"a model of {trait} alone" in summary(api, traits, model=model)
        assert set(plotted(api, traits, "leaderboard", model=model).method) == {"GBLUP"}
    assert "already scored" in summary(api, traits)
    assert "<h2>Traits</h2>" in api.get(f"/v1/jobs/{traits['id']}/report").text


def test_a_pooled_model_names_no_winners_by_site(api, sites):
    pooled = next(row["model_id"] for row in result(sites)["leaderboard"] if row["pooled"])
    charts = {chart["name"] for chart in api.items(f"/v1/jobs/{sites['id']}/charts", model=pooled)}
    assert charts & OF_JOINT_FITS == {"genetic-correlations"}
    assert "ranks plants alike in all" in summary(api, sites, model=pooled)


def test_the_methods_that_are_said_to_model_environments_do():
    methods = get_args(get_args(GenomicMethod)[0])
    assert {method().name for method in methods if method.models_columns} == set(JOINT_METHODS)
