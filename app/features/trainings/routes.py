"""Trainings: jobs that validate methods and store a model for each."""

from functools import partial
from typing import Any

from fastapi import APIRouter

from app.features.jobs.routes import get_job
from app.features.trainings.job import TRAINING, admit_training
from app.features.trainings.schemas import LeaderboardRow, TrainingRequest
from app.http.checks import check_columns
from app.http.context import TheStore
from app.http.job_view import JobView
from app.http.listing import ALSO_CSV, Lister, Page, Tabulator
from app.http.starting import STARTS_A_JOB, Starter
from app.runtime.budget import Budget
from app.store import Store
from app.store.tables import Dataset, Job

router = APIRouter(prefix="/trainings", tags=["trainings"])


@router.post("", **STARTS_A_JOB)
async def start_training(request: TrainingRequest, starter: Starter) -> JobView:
    """Validate each method on the same splits, then fit it on all plants. The job's result holds the leaderboard."""
    uses = [request.genotypes, request.phenotypes, request.aliases]
    return await starter.start(TRAINING, request, uses, check=partial(_check, starter.budget))


def _check(budget: Budget, store: Store, request: TrainingRequest) -> None:
    admit_training(budget, request, check_data(store, request))


def check_data(store: Store, request: TrainingRequest) -> Dataset:
    """Refuse a request that names a dataset or a column wrongly, and return its genotypes."""
    genotypes = store.dataset(request.genotypes, "genotypes")
    if request.aliases:
        store.dataset(request.aliases, "aliases")
    check_columns(store.dataset(request.phenotypes, "phenotypes"), request.columns, request.design)
    return genotypes


@router.get("", response_model=Page[JobView], responses=ALSO_CSV)
def list_trainings(lister: Lister) -> Any:
    return lister.newest_first(Job, JobView, kind=TRAINING.name)


router.get("/{id}", name="get_training", description="The same as GET /v1/jobs/{id}.")(get_job)


@router.get("/{id}/leaderboard", response_model=Page[LeaderboardRow], responses=ALSO_CSV)
def get_leaderboard(id: str, store: TheStore, tabulator: Tabulator) -> Any:
    result = TRAINING.result_of(store.get(Job, id))
    rows = [row.model_dump() for row in result.leaderboard]
    return tabulator.page(LeaderboardRow.model_fields, rows, result.warnings)
