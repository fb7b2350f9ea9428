"""A training or a classification as one HTML file: no script, and nothing loaded from outside."""

from base64 import b64encode
from functools import cache
from pathlib import Path
from typing import Any

from app.web.finished_jobs import ModelJob, TrainingJob
from app.web.gallery import charts_of
from app.web.glossary import GLOSSARY
from app.web.joint_words import overview
from app.web.summary import sentences

POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'"
BY_CHANCE = {"top_recovery": "top_recovery_by_chance", "error_rate": "majority_error_rate"}
FIGURES = {
    "training": ["predictive_ability", "within_family_ability", "accuracy", "top_recovery", "error_rate", "auc"],
    "classification": ["error_rate", "balanced_accuracy", "brier_score"],
}


def report_of(finished: ModelJob) -> str:
    """Return the page of a training or a classification."""
    rows = finished.rows
    charts = [(chart, b64encode(chart.file("svg")).decode()) for chart in charts_of(finished).values()]
    methods_by_warning: dict[str, list[str]] = {}
    for row in rows:
        for warning in row.warnings:
            methods_by_warning.setdefault(warning, []).append(finished.names[row.model_id])
    columns = None
    if isinstance(finished, TrainingJob):
        columns = overview(finished.result.model_dump(), finished.row.model_dump())
        title = f"Predicting {finished.trait_name}"
    else:
        title = f"Telling samples apart by {finished.request.label}"
    return _template().render(
        title=title,
        policy=POLICY,
        job=finished.job,
        result=finished.result,
        model=finished.model,
        shown=finished.row,
        rows=rows,
        method_names=finished.names,
        figures=[name for name in FIGURES[finished.job.kind] if any(getattr(row, name) is not None for row in rows)],
        by_chance={name: getattr(finished.row, chance, None) for name, chance in BY_CHANCE.items()},
        sentences=sentences(finished),
        columns=columns,
        charts=charts,
        by_warning=methods_by_warning,
        glossary=GLOSSARY,
    )


@cache
def _template() -> Any:
    from jinja2 import Environment, FileSystemLoader, StrictUndefined  # not at start-up

    loader = FileSystemLoader(Path(__file__).with_name("templates"))
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.filters["count"] = "{:,}".format
    return environment.get_template("report.html")
