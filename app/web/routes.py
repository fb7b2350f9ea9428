"""A job for people to read: its charts, its summary in plain words, and its report."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, TypeVar
from urllib.parse import urlencode

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Query, Response
from fastapi.responses import HTMLResponse
from pydantic import BaseModel, Field

from app.http.context import TheStore
from app.http.listing import Page
from app.runtime.problems import Refusal
from app.web.finished_jobs import finished_job, model_job
from app.web.gallery import charts_of
from app.web.glossary import GLOSSARY
from app.web.report import POLICY, report_of
from app.web.summary import sentences

LONGEST_QUOTED = 80  # characters of a mistaken name that a refusal repeats

router = APIRouter(tags=["charts and reports"])

T = TypeVar("T")
ModelChoice = Annotated[str | None, Query(description="Another of the job's models than the best")]

MEDIA = {"svg": "image/svg+xml", "png": "image/png", "json": "application/json"}
INERT = {"Content-Security-Policy": POLICY, "X-Content-Type-Options": "nosniff"}

_drawing = CapacityLimiter(3)


class ChartLink(BaseModel):
    name: str
    title: str
    caption: str = Field(description="How to read it")
    url: str = Field(description="Of its SVG. Add `format=png` or `format=json` to download it")


class Summary(BaseModel):
    sentences: list[str]


class Definition(BaseModel):
    label: str
    meaning: str


@router.get("/jobs/{id}/charts", response_model=Page[ChartLink])
async def list_charts(id: str, store: TheStore, model: ModelChoice = None) -> Any:
    """The charts that apply to a training, a classification, a scan, a panel or a quality report."""
    charts = await _on_drawing_thread(lambda: charts_of(finished_job(store, id, model)))
    query = f"?{urlencode({'model': model})}" if model else ""
    items = [
        ChartLink(name=name, title=chart.title, caption=chart.caption, url=f"/v1/jobs/{id}/charts/{name}{query}")
        for name, chart in charts.items()
    ]
    return {"items": items, "next": None}


@router.get(
    "/jobs/{id}/charts/{name}",
    response_class=Response,
    responses={200: {"content": {media: {} for media in MEDIA.values()}}},
)
async def get_chart(
    id: str, name: str, store: TheStore, model: ModelChoice = None, format: Literal["svg", "png", "json"] = "svg"
) -> Response:
    """`json` is the Vega-Lite specification, with the plotted data."""
    charts = await _on_drawing_thread(lambda: charts_of(finished_job(store, id, model)))
    if name not in charts:
        raise Refusal(
            404,
            "unknown_chart",
            "There is no chart {chart!r} of this job. It has: {charts}.",
            chart=name[:LONGEST_QUOTED],
            charts=", ".join(charts) or "none",
        )
    disposition = f'{"inline" if format == "svg" else "attachment"}; filename="{name}.{format}"'
    content = await _on_drawing_thread(lambda: charts[name].file(format))
    return Response(content, media_type=MEDIA[format], headers=INERT | {"Content-Disposition": disposition})


@router.get("/jobs/{id}/summary")
def get_summary(id: str, store: TheStore, model: ModelChoice = None) -> Summary:
    """A training or a classification in a few plain sentences."""
    return Summary(sentences=sentences(model_job(store, id, model)))


@router.get("/jobs/{id}/report", response_class=HTMLResponse)
async def get_report(id: str, store: TheStore, model: ModelChoice = None) -> HTMLResponse:
    """A training or a classification as one printable page, which needs nothing else to be read."""
    return HTMLResponse(await _on_drawing_thread(lambda: report_of(model_job(store, id, model))), headers=INERT)


@router.get("/glossary")
async def get_glossary() -> dict[str, Definition]:
    """The figures of leaderboards, predictions and selections, in plain words."""
    return {name: Definition(label=label, meaning=meaning) for name, (label, meaning) in GLOSSARY.items()}


async def _on_drawing_thread(work: Callable[[], T]) -> T:
    """Do the work on a thread kept for charts, so that those which wait their turn hold up no other request."""
    return await to_thread.run_sync(work, limiter=_drawing)
