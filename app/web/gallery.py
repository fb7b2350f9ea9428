"""The charts of a job. What a job made never changes, so they are kept."""

import json
from functools import lru_cache
from threading import Lock
from typing import Literal, NamedTuple

from app.store import Store
from app.web.finished_jobs import FinishedJob, ModelJob, finished_job
from app.web.rendering import render

_building = [Lock() for _ in range(16)]  # so that requests which arrive together build a job's charts once


class Chart(NamedTuple):
    title: str
    caption: str
    spec: str  # Vega-Lite

    def file(self, format: Literal["svg", "png", "json"]) -> bytes:
        """Return the chart as a file. All but an SVG, which a page heads itself, carry the title."""
        if format == "svg":
            return render(self.spec, format)
        titled = json.dumps(json.loads(self.spec) | {"title": self.title})
        return titled.encode() if format == "json" else render(titled, format)


def charts_of(finished: FinishedJob) -> dict[str, Chart]:
    """Return the charts that apply to a job, by name."""
    product = finished.product  # refused if it was deleted
    model_id = product.id if isinstance(finished, ModelJob) else None
    with _building[hash(product.id) % len(_building)]:
        return _built(finished.store, finished.job.id, model_id)


@lru_cache(maxsize=32)
def _built(store: Store, job_id: str, model_id: str | None) -> dict[str, Chart]:
    from app.web.charts import figures_of  # Altair takes a second to import

    figures = figures_of(finished_job(store, job_id, model_id))
    return {name: Chart(figure.title, figure.caption, figure.spec()) for name, figure in figures.items()}
