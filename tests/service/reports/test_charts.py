"""Charts, summaries and reports: what they show agrees with the API's tables."""

import base64
import re
import subprocess
import sys
from html.parser import HTMLParser
from xml.etree import ElementTree

import altair as alt
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from typer.testing import CliRunner

from app.cli import main
from app.web import rendering
from app.web.charts import REGISTRY
from app.web.finished_jobs import ClassificationJob, QualityJob, TrainingJob
from models.genotypes.simulation import simulate_f2
from tests.support.api import GBLUP, RUST, problem, result
from tests.support.coffee import SAMPLES
from tests.support.plants import GENOTYPES, PHENOTYPES, mapped

HOSTILE = ["</script><b>x", "a.b[0]", 'it\'s "so" \\ & {{7*7}}', "constructor"]
TRAIT = "<b>'ru.st\"[0]\\"
OF_JOINT_FITS = {"genetic-correlations", "residual-correlations", "winners", "stability"}  # see test_joint_charts.py
ANN = {"name": "ann", "networks": 1, "iterations": 10}
METHODS = [
    GBLUP | {"dominance": True},
    {"name": "bayesb", "iterations": 100},
    *({"name": "elm", "hidden": hidden} for hidden in (5, 200)),
    ANN | {"search": {"grid": {"hidden.0": [2, 4], "hidden.1": [2, 4]}, "folds": 2}},
    {"name": "elm", "search": {"grid": {"hidden": [10, 50]}, "folds": 2}},
]


@pytest.fixture(scope="module")
def api(embedded):
    return embedded.api


@pytest.fixture(scope="module")
def datasets(api):
    genotypes = GENOTYPES.rename(columns=lambda name: f"<b>{name}'\"")
    scores = PHENOTYPES.rename(columns={"rust": TRAIT}).assign(family=HOSTILE * 50)
    return api.datasets(mapped(genotypes, 2.5), scores.rename(index={"P000": HOSTILE[0]}))


@pytest.fixture(scope="module")
def training(api, datasets):
    trait = RUST | {"column": TRAIT, "resistant_at": 3}
    validation = {"folds": 3, "repeats": 2}
    return api.training(datasets, trait=trait, methods=METHODS, validation=validation, family_column="family")


def classify(api, samples):
    request = {"phenotypes": api.dataset("phenotypes", samples), "label": "site", "validation": {"repeats": 2}}
    return api.job("/v1/classifications", json=request | {"methods": ["fisher", "tree"]})


@pytest.fixture(scope="module")
def classification(api):
    samples = SAMPLES.rename(columns=dict(zip(SAMPLES.columns, HOSTILE, strict=False)))
    return classify(api, samples.assign(site=SAMPLES.site.map(dict(zip(SAMPLES.site.unique(), HOSTILE, strict=True)))))


@pytest.fixture(scope="module")
def quality(api, datasets):
    return api.job("/v1/quality-reports", json=datasets | {"family_column": "family"})


def model_of(job, method, **parameters):
    rows = result(job)["leaderboard"]
    return next(r["model_id"] for r in rows if r["method"] == method and r["parameters"].items() >= parameters.items())


def plotted(api, job, chart, data="plotted", **query):
    def search(node):
        if isinstance(node, dict) and node.get("name") == data:
            yield node["values"]
        for child in node.values() if isinstance(node, dict) else node if isinstance(node, list) else []:
            yield from search(child)

    return pd.DataFrame(next(search(api.json(f"/v1/jobs/{job['id']}/charts/{chart}", format="json", **query))))


def words(svg):
    return [node.text for node in ElementTree.fromstring(svg).iter() if node.tag.endswith("}text")]


def summary(api, job, **query):
    return " ".join(api.json(f"/v1/jobs/{job['id']}/summary", **query)["sentences"])


def test_every_chart_is_listed_for_some_job_and_drawn(api, training, classification, quality):
    networks = {"width", "searched-width", "layers"}
    for job, kind, absent in (
        (training, TrainingJob, OF_JOINT_FITS),
        (classification, ClassificationJob, networks),
        (quality, QualityJob, set()),
    ):
        models = [row["model_id"] for row in result(job)["leaderboard"]] if kind is TrainingJob else [""]
        charts = {c["name"]: c for model in models for c in api.items(f"/v1/jobs/{job['id']}/charts", model=model)}
        assert charts.keys() == REGISTRY[kind].keys() - absent
        for chart in charts.values():
            reply = api.get(chart["url"])
            assert reply.headers["content-type"] == "image/svg+xml" and len(reply.content) < 500_000
            assert "default-src 'none'" in reply.headers["content-security-policy"]
            assert len(words(reply.content)) > 3 and "NaN" not in reply.text and "<b>" not in reply.text, chart


def test_a_chart_is_downloaded_as_a_picture_or_a_valid_specification(api, training):
    url = f"/v1/jobs/{training['id']}/charts/roc"
    picture = api.get(url, params={"format": "png"})
    assert picture.content.startswith(b"\x89PNG") and "attachment" in picture.headers["content-disposition"]
    alt.LayerChart.validate(api.json(url, format="json"))


def test_the_leaderboard_and_widths_plot_the_leaderboard(api, training):
    rows = pd.DataFrame(result(training)["leaderboard"])
    points = plotted(api, training, "leaderboard").query("group == 'All plants'")
    assert points.method.is_unique and np.allclose(points.value, rows.predictive_ability)
    assert np.allclose(points.high, rows.predictive_ability + 2 * rows.predictive_ability_se)
    widths = plotted(api, training, "width", "error_rate").set_index("width").value
    errors = rows.set_index("model_id").error_rate
    assert widths.to_dict() == pytest.approx({n: errors[model_of(training, "elm", hidden=n)] for n in (5, 200)})


def test_layers_plot_the_search_curves(api, training):
    model = model_of(training, "ann")
    curves = pd.DataFrame(api.items(f"/v1/models/{model}/search/curves"))
    points = plotted(api, training, "layers", "predictive_ability", model=model)
    assert list(points.width) == list(curves.value) and np.allclose(points.value, curves.predictive_ability)


def test_predictions_roc_and_calibration_agree_with_the_held_out_table(api, training):
    table = pd.DataFrame(api.held_out(result(training)))
    points = plotted(api, training, "observed-predicted")
    assert np.allclose(points.predicted, table.groupby("id").predicted.mean()[points.id])
    areas = [roc_auc_score(fold.observed <= 3, -fold.predicted) for _, fold in table.groupby(["repeat", "fold"])]
    curve = plotted(api, training, "roc")
    assert np.trapezoid(curve.resistant, curve.susceptible) == pytest.approx(np.mean(areas), abs=0.002)
    bins = plotted(api, training, "calibration")
    means = np.average(bins[["observed", "predicted"]], axis=0, weights=bins.plants)
    assert np.allclose(means, [(table.observed <= 3).mean(), table.probability_resistant.mean()])


def test_traces_are_draws_of_the_posterior(api, training):
    model = model_of(training, "bayesb")
    draws = plotted(api, training, "traces", "residual_variance", model=model)
    assert (draws.iteration.min(), draws.iteration.max(), draws.chain.nunique()) == (21, 100, 2)
    assert draws.value.mean() == pytest.approx(api.json(f"/v1/models/{model}")["variances"]["residual"], rel=1e-4)


def test_components_and_dominance_agree_with_other_tables(api, training, quality):
    samples = pd.DataFrame(api.items(f"/v1/quality-reports/{result(quality)['report_id']}/samples"))
    assert np.allclose(plotted(api, quality, "components").pc1, samples.pc1)
    assert plotted(api, quality, "sample-call-rates")["count"].sum() == len(samples)
    assert abs(np.corrcoef(plotted(api, training, "components").pc1, samples.pc1[1:])[0, 1]) > 0.95
    model = model_of(training, "gblup", dominance=True)
    effects = pd.DataFrame(api.items(f"/v1/models/{model}/effects")).set_index("marker").dominance_effect
    points = plotted(api, training, "dominance-effects", model=model)
    assert len(points) == len(effects) and np.allclose(points["size"], effects[points.marker].abs())


def test_a_large_panel_keeps_its_peaks(api):
    f2 = simulate_f2(plants=60, markers=5000)
    genotypes = pd.DataFrame(np.maximum(f2.calls, 0), columns=f2.markers)
    job = api.training(api.datasets(genotypes, pd.DataFrame({"rust": f2.scores[:, 0]})), validation=None)
    effects = pd.DataFrame(api.items(f"/v1/models/{result(job)['model_id']}/effects")).effect.abs()
    points = plotted(api, job, "additive-effects")
    assert len(points) <= 640 and points["size"].max() == pytest.approx(effects.max())
    assert "without validation" in summary(api, job)
    assert [c["name"] for c in api.items(f"/v1/jobs/{job['id']}/charts")] == [
        "additive-effects",
        "components",
        "kinship",
    ]
    assert "Leaderboard" in api.get(f"/v1/jobs/{job['id']}/report").text


def test_pictures_are_painted_in_another_process_which_is_replaced_if_it_ends():
    spec = '{"data": {"values": [{}]}, "mark": {"type": "text", "text": "%s"}}'
    assert words(rendering.render(spec % "before", "svg")) == ["before"]
    rendering._painter.process.kill()
    assert words(rendering.render(spec % "after", "svg")) == ["after"]
    rendering._painter.close()


def test_class_charts_agree_with_the_result(api, classification):
    outcome = result(classification)
    rows, points = pd.DataFrame(outcome["leaderboard"]), plotted(api, classification, "error-rates")
    assert np.allclose(points.value, rows.error_rate) and list(points.letter) == list(rows.scott_knott_group)
    cells = plotted(api, classification, "confusion")
    assert cells.query("`true` != assigned").samples.sum() / cells.samples.sum() == pytest.approx(rows.error_rate[0])
    assert np.allclose(
        plotted(api, classification, "importance").percent, [t["percent"] for t in outcome["importance"][:25]]
    )
    places = pd.DataFrame(api.items(f"/v1/classifications/{classification['id']}/map"))
    assert np.allclose(plotted(api, classification, "kohonen")[["pc1", "cluster"]], places[["pc1", "cluster"]])


def test_hostile_names_stay_text_in_charts(api, training, classification):
    for job, chart in [
        (training, "components"),
        *((classification, c) for c in ("confusion", "importance", "kohonen")),
    ]:
        assert set(HOSTILE) <= set(words(api.get(f"/v1/jobs/{job['id']}/charts/{chart}").content))
    assert f"Observed {TRAIT}" in words(api.get(f"/v1/jobs/{training['id']}/charts/observed-predicted").content)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, text):
        self.text += text


def test_a_report_stands_alone_and_keeps_names_as_text(api, training, classification):
    for job in (training, classification):
        reply = api.get(f"/v1/jobs/{job['id']}/report")
        page, charts = Page(reply.text), api.items(f"/v1/jobs/{job['id']}/charts")
        assert "default-src 'none'" in reply.headers["content-security-policy"] and "script" not in page.tags
        assert [base64.b64decode(link.removeprefix("data:image/svg+xml;base64,")) for link in page.links] == [
            api.get(chart["url"]).content for chart in charts
        ]
        assert all(sentence in page.text for sentence in api.json(f"/v1/jobs/{job['id']}/summary")["sentences"])
        assert HOSTILE[0] in page.text and not re.search("<b>[x']", reply.text)


def test_summaries_claim_what_was_shown_and_no_more(api, training, classification):
    assert f"{result(training)['leaderboard'][0]['predictive_ability']:.2f} ± " in summary(api, training)
    verdicts = {"better": "beats GBLUP", "worse": "worse than GBLUP", "noise": "cannot be told apart from GBLUP"}
    for row in (row for row in result(training)["leaderboard"] if row["verdict"]):
        assert verdicts[row["verdict"]] in summary(api, training, model=row["model_id"])
    assert "told apart by their traits" in summary(api, classification)

    random = np.random.default_rng(1)
    noise = api.training(api.datasets(GENOTYPES, PHENOTYPES.assign(rust=random.normal(size=200))))
    assert "has not been shown to predict rust" in summary(api, noise)
    assert "could not be told apart" in summary(
        api, classify(api, SAMPLES.assign(site=random.permutation(SAMPLES.site)))
    )


def test_what_cannot_be_shown_is_a_problem(api, training, quality):
    job = classify(api, SAMPLES)
    path, (best, other) = f"/v1/jobs/{job['id']}", (row["model_id"] for row in result(job)["leaderboard"])
    assert "confusion" in problem(api.get(f"{path}/charts/roc"), 404)
    assert "not from this job" in problem(api.get(f"{path}/charts?model={result(training)['model_id']}"), 404)
    assert "findings" in problem(api.get(f"/v1/jobs/{quality['id']}/report"), 409)
    assert "import" in problem(api.get(f"/v1/jobs/{api.importing('phenotypes', SAMPLES)['id']}/charts"), 409)
    api.call("DELETE", f"/v1/models/{best}")
    for route in ("charts", "charts/confusion", "report"):
        assert "was deleted" in problem(api.get(f"{path}/{route}"), 404)
    assert summary(api, job) and api.items(f"{path}/charts", model=other)


def test_the_command_saves_a_report_and_its_charts(api, classification, tmp_path):
    service = [f"--url={api.base_url}", f"--key={api.headers['authorization'].split()[1]}"]
    command = ["report", classification["id"], f"-o{tmp_path / 'r.html'}", f"--charts={tmp_path / 'charts'}"]
    assert CliRunner().invoke(main, [*command, *service]).exit_code == 0
    assert "Leaderboard" in (tmp_path / "r.html").read_text() and words((tmp_path / "charts/kohonen.svg").read_bytes())


def test_the_glossary_explains_figures_and_start_up_imports_no_drawing(api):
    glossary = api.json("/v1/glossary")
    assert glossary.keys() >= {"predictive_ability", "scott_knott_group", "breeding_value", "expected_gain"}
    assert all(term["label"] and term["meaning"].endswith(".") for term in glossary.values())
    check = "import sys, app.server.application, app.cli; assert not {'altair', 'vl_convert'} & sys.modules.keys()"
    subprocess.run([sys.executable, "-c", check], check=True)
