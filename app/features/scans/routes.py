"""Scans: jobs that test each marker for a trait, and name the peaks."""

from functools import partial
from typing import Any

from fastapi import APIRouter, Response

from app.features.scans.job import SCAN, admit_scan
from app.features.scans.schemas import MarkerTests, ScanRequest, ScanView
from app.features.trainings.routes import check_data
from app.http.context import TheStore
from app.http.job_view import JobView
from app.http.listing import ALSO_CSV, Lister, Page
from app.http.sheets import ALSO_FILES, Browser, SheetPage
from app.http.starting import STARTS_A_JOB, Starter
from app.runtime.budget import Budget
from app.store import Store
from app.store.tables import Scan

router = APIRouter(prefix="/scans", tags=["scans"])


@router.post("", **STARTS_A_JOB)
async def start_scan(request: ScanRequest, starter: Starter) -> JobView:
    """Test each marker, allowing for the plants' relations. The result holds the peaks and names the `scan_id`."""
    uses = [request.genotypes, request.phenotypes, request.aliases]
    return await starter.start(SCAN, request, uses, check=partial(_check, starter.budget))


def _check(budget: Budget, store: Store, request: ScanRequest) -> None:
    admit_scan(budget, request, check_data(store, request))


@router.get("", response_model=Page[ScanView], responses=ALSO_CSV)
def list_scans(lister: Lister) -> Any:
    return lister.newest_first(Scan, ScanView)


@router.get("/{id}")
def get_scan(id: str, store: TheStore) -> ScanView:
    return ScanView.of(store.get(Scan, id))


@router.get("/{id}/markers", response_model=SheetPage[MarkerTests], responses=ALSO_FILES)
def get_marker_tests(id: str, browser: Browser, chromosome: str | None = None) -> Response:
    """Every marker that passed quality control, in the file's order. `sort=best_p_value` puts the strongest first."""
    return browser.show(Scan, id, chromosome=chromosome)


@router.delete("/{id}", status_code=204)
def delete_scan(id: str, store: TheStore) -> None:
    """The names of the markers that it found are kept, so that trainings still allow for their choice."""
    store.delete(Scan, id)
