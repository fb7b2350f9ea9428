"""Panels: jobs that choose the few markers to genotype seedlings at."""

from functools import partial
from typing import Any

import numpy as np
from fastapi import APIRouter, Response

from app.features.jobs.routes import get_job
from app.features.panels.job import PANEL, admit_panel, panel_models
from app.features.panels.schemas import PanelMarker, PanelRequest
from app.http.context import TheStore
from app.http.job_view import JobView
from app.http.listing import ALSO_CSV, Lister, Page
from app.http.sheets import ALSO_FILES, Browser, SheetPage
from app.http.starting import STARTS_A_JOB, Starter
from app.http.views import Warnings
from app.runtime.budget import Budget
from app.store import Store
from app.store.sheets import Sheet
from app.store.tables import Job

TEXT_COLUMNS = ("marker", "chromosome", "counted_allele", "other_allele")

router = APIRouter(prefix="/panels", tags=["decisions"])


@router.post("", **STARTS_A_JOB)
async def start_panel(request: PanelRequest, starter: Starter) -> JobView:
    """Choose the markers that best serve the models. The job's result has the `markers`, and their ability."""
    return await starter.start(PANEL, request, request.models, check=partial(_check, starter.budget))


def _check(budget: Budget, store: Store, request: PanelRequest) -> None:
    admit_panel(budget, request, panel_models(store, request))


@router.get("", response_model=Page[JobView], responses=ALSO_CSV)
def list_panels(lister: Lister) -> Any:
    return lister.newest_first(Job, JobView, kind=PANEL.name)


router.get("/{id}", name="get_panel", description="The same as GET /v1/jobs/{id}.")(get_job)


@router.get("/{id}/markers", response_model=SheetPage[PanelMarker], responses=ALSO_FILES)
def get_panel_markers(id: str, store: TheStore, browser: Browser) -> Response:
    """The list to send to a lab. `id` is the job's."""
    result = PANEL.result_of(store.get(Job, id))
    columns = {}
    for name in PanelMarker.model_fields:
        cells = [getattr(marker, name) for marker in result.details]
        columns[name] = np.array([cell or "" for cell in cells]) if name in TEXT_COLUMNS else np.array(cells, float)
    sheet = Sheet(columns, {"rank": "int", "required": "bool"})
    return browser.show_sheet(sheet, id, Warnings(warnings=result.warnings))
