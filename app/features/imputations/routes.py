"""Imputations: jobs that fill a dataset's missing calls, and make a new dataset."""

from functools import partial
from typing import Any

from fastapi import APIRouter

from app.features.imputations.job import IMPUTATION, admit_imputation
from app.features.imputations.schemas import ImputationRequest
from app.features.jobs.routes import get_job
from app.http.job_view import JobView
from app.http.listing import ALSO_CSV, Lister, Page
from app.http.starting import STARTS_A_JOB, Starter
from app.runtime.budget import Budget
from app.store import Store
from app.store.tables import Job
from models.base.errors import DataError

router = APIRouter(prefix="/imputations", tags=["imputations"])


@router.post("", **STARTS_A_JOB)
async def start_imputation(request: ImputationRequest, starter: Starter) -> JobView:
    """Fill gaps with expected dosages. The job's result holds the new `dataset_id`, and the `accuracy` on hidden calls.

    Trainings and predictions fill gaps by themselves, and do not need this.
    """
    uses = [request.genotypes, request.reference]
    return await starter.start(IMPUTATION, request, uses=uses, check=partial(_check, starter.budget))


def _check(budget: Budget, store: Store, request: ImputationRequest) -> None:
    if request.reference == request.genotypes:
        raise DataError("own_reference", "To fill a dataset from its own plants, leave out `reference`.")
    genotypes = store.dataset(request.genotypes, "genotypes")
    reference = store.dataset(request.reference, "genotypes") if request.reference else None
    admit_imputation(budget, genotypes, reference)


@router.get("", response_model=Page[JobView], responses=ALSO_CSV)
def list_imputations(lister: Lister) -> Any:
    return lister.newest_first(Job, JobView, kind=IMPUTATION.name)


router.get("/{id}", name="get_imputation", description="The same as GET /v1/jobs/{id}.")(get_job)
