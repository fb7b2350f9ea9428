"""Every chart, by the kind of job and in reading order. Each function gives None where its chart does not apply."""

from collections.abc import Callable
from typing import Any

from app.web.charts import (
    classes,
    correlations,
    effects,
    environments,
    leaderboards,
    networks,
    panels,
    predictions,
    quality,
    relatives,
    scans,
    traces,
)
from app.web.charts.theme import Figure
from app.web.finished_jobs import ClassificationJob, FinishedJob, PanelJob, QualityJob, ScanJob, TrainingJob

Charts = dict[str, Callable[[Any], Figure | None]]

_NETWORKS: Charts = {"width": networks.width, "searched-width": networks.searched_width, "layers": networks.layers}
REGISTRY: dict[type[FinishedJob], Charts] = {
    TrainingJob: {
        "leaderboard": leaderboards.abilities,
        "genetic-correlations": correlations.genetic,
        "residual-correlations": correlations.residual,
        "winners": environments.winners,
        "stability": environments.stability,
        "observed-predicted": predictions.observed_against_predicted,
        "roc": predictions.roc,
        "calibration": predictions.calibration,
        **_NETWORKS,
        "additive-effects": effects.additive,
        "dominance-effects": effects.dominance,
        "marker-importance": effects.importance,
        "traces": traces.traces,
        "components": relatives.components,
        "kinship": relatives.kinship,
    },
    ClassificationJob: {
        "error-rates": leaderboards.error_rates,
        "confusion": classes.confusion,
        "importance": classes.importance,
        "kohonen": classes.kohonen,
        **_NETWORKS,
    },
    ScanJob: {"manhattan": scans.manhattan, "qq": scans.quantiles},
    PanelJob: {"panel-sizes": panels.abilities},
    QualityJob: {
        "components": quality.components,
        "sample-call-rates": quality.sample_call_rates,
        "marker-call-rates": quality.marker_call_rates,
        "scores": quality.scores,
    },
}


def figures_of(finished: FinishedJob) -> dict[str, Figure]:
    """Return the charts that apply to a job, by name."""
    return {name: figure for name, draw in REGISTRY[type(finished)].items() if (figure := draw(finished))}
