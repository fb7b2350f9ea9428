"""Quality reports on genotypes, on phenotypes, and on how their IDs match."""

from typing import Any

from fastapi import APIRouter

from app.features.quality.job import QUALITY
from app.features.quality.schemas import MarkerQuality, QualityRequest, QualityView, SampleQuality
from app.http.checks import check_columns
from app.http.context import TheStore
from app.http.job_view import JobView
from app.http.listing import ALSO_CSV, Lister, Page, Tabulator
from app.http.starting import STARTS_A_JOB, Starter
from app.runtime.problems import Refusal
from app.store import Store
from app.store.tables import QualityReport
from models.trials.distributions import ScoreDistribution

router = APIRouter(prefix="/quality-reports", tags=["quality reports"])


@router.post("", **STARTS_A_JOB)
async def start_quality_report(request: QualityRequest, starter: Starter) -> JobView:
    """Check genotypes, phenotypes or both. The job's result holds the findings and names the `report_id`."""
    return await starter.start(QUALITY, request, uses=list(request.datasets.values()), check=_check_names)


def _check_names(store: Store, request: QualityRequest) -> None:
    datasets = {kind: store.dataset(id, kind) for kind, id in request.datasets.items()}
    if request.family_column:
        check_columns(datasets["phenotypes"], [request.family_column])


@router.get("", response_model=Page[QualityView], responses=ALSO_CSV)
def list_quality_reports(lister: Lister) -> Any:
    return lister.newest_first(QualityReport, QualityView)


@router.get("/{id}")
def get_quality_report(id: str, store: TheStore) -> QualityView:
    return QualityView.of(store.get(QualityReport, id))


@router.get("/{id}/markers", response_model=Page[MarkerQuality], responses=ALSO_CSV)
def get_marker_quality(id: str, store: TheStore, tabulator: Tabulator) -> Any:
    return tabulator.page(MarkerQuality.model_fields, _table(store, id, "markers", "genotypes"))


@router.get("/{id}/samples", response_model=Page[SampleQuality], responses=ALSO_CSV)
def get_sample_quality(id: str, store: TheStore, tabulator: Tabulator) -> Any:
    return tabulator.page(SampleQuality.model_fields, _table(store, id, "samples", "genotypes"))


@router.get("/{id}/scores", response_model=Page[ScoreDistribution], responses=ALSO_CSV)
def get_score_distributions(id: str, store: TheStore, tabulator: Tabulator) -> Any:
    """A row for each numeric column of the phenotypes."""
    return tabulator.page(ScoreDistribution.model_fields, _table(store, id, "scores", "phenotypes"))


@router.delete("/{id}", status_code=204)
def delete_quality_report(id: str, store: TheStore) -> None:
    store.delete(QualityReport, id)


def _table(store: Store, id: str, name: str, source: str) -> list[dict[str, Any]]:
    tables = store.load(store.get(QualityReport, id))
    rows = getattr(tables, name)
    if rows is None:
        raise Refusal(
            404,
            "no_such_table",
            "This report has no table of {table}. Ask for a report with `{source}`.",
            table=name,
            source=source,
        )
    return rows.as_dicts()
