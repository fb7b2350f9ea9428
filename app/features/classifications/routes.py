"""Classifications: jobs that learn whether traits tell environments apart, and store a classifier for each method."""

import math
from functools import partial
from typing import Any

from fastapi import APIRouter
from sqlalchemy import select

from app.features.classifications.job import CLASSIFICATION, admit_classification
from app.features.classifications.schemas import ClassificationRequest, ClassifierRow, MapPoint, TraitSummary
from app.features.jobs.routes import get_job
from app.http.checks import check_columns
from app.http.context import TheStore
from app.http.job_view import JobView
from app.http.listing import ALSO_CSV, Lister, Page, Tabulator, columns_of
from app.http.starting import STARTS_A_JOB, Starter
from app.runtime.budget import Budget
from app.runtime.problems import Refusal
from app.store import Store
from app.store.models import classifier_of
from app.store.rows import Rows
from app.store.tables import Job, Model
from models.classification.trained import TrainedClassifier

router = APIRouter(prefix="/classifications", tags=["classifications"])


@router.post("", **STARTS_A_JOB)
async def start_classification(request: ClassificationRequest, starter: Starter) -> JobView:
    """Validate each classifier on the same splits, then fit it on all samples. The result holds the leaderboard."""
    check = partial(_check, starter.budget)
    return await starter.start(CLASSIFICATION, request, uses=[request.phenotypes], check=check)


def _check(budget: Budget, store: Store, request: ClassificationRequest) -> None:
    check_columns(store.dataset(request.phenotypes, "phenotypes"), request.columns)
    admit_classification(budget, request)


@router.get("", response_model=Page[JobView], responses=ALSO_CSV)
def list_classifications(lister: Lister) -> Any:
    return lister.newest_first(Job, JobView, kind=CLASSIFICATION.name)


router.get("/{id}", name="get_classification", description="The same as GET /v1/jobs/{id}.")(get_job)


@router.get("/{id}/leaderboard", response_model=Page[ClassifierRow], responses=ALSO_CSV)
def get_classifier_leaderboard(id: str, store: TheStore, tabulator: Tabulator) -> Any:
    result = CLASSIFICATION.result_of(store.get(Job, id))
    rows = [row.model_dump() for row in result.leaderboard]
    return tabulator.page(ClassifierRow.model_fields, rows, result.warnings)


@router.get("/{id}/map", response_model=Page[MapPoint], responses=ALSO_CSV)
def get_map(id: str, store: TheStore, tabulator: Tabulator) -> Any:
    """Each sample's Kohonen cluster, and its place on the first two principal components."""
    classifier = _any_classifier(store, id)
    trait_summary = classifier.trait_summary
    columns = (
        trait_summary.ids,
        [classifier.classes[k] for k in trait_summary.y],
        trait_summary.clusters.tolist(),
        *trait_summary.components.T.tolist(),
    )
    return tabulator.page(columns_of(MapPoint), Rows(dict(zip(columns_of(MapPoint), columns, strict=True))).as_dicts())


@router.get("/{id}/traits", response_model=Page[TraitSummary], responses=ALSO_CSV)
def get_traits(id: str, store: TheStore, tabulator: Tabulator) -> Any:
    """Each trait's mean and standard deviation in each class, of the measured values."""
    classifier = _any_classifier(store, id)
    trait_summary = classifier.trait_summary
    rows = [
        {"trait": trait, "class": label, "samples": int(trait_summary.counts[k, j])}
        | {
            "mean": _defined(trait_summary.means[k, j]),
            "sd": _defined(trait_summary.spreads[k, j]),
            "pc1": pc1,
            "pc2": pc2,
        }
        for j, (trait, (pc1, pc2)) in enumerate(zip(classifier.traits, trait_summary.loadings.tolist(), strict=True))
        for k, label in enumerate(classifier.classes)
    ]
    return tabulator.page(columns_of(TraitSummary), rows)


def _any_classifier(store: Store, job_id: str) -> TrainedClassifier:
    """Return one of a classification's models. Each keeps the same summary of the traits."""
    CLASSIFICATION.result_of(store.get(Job, job_id))
    with store.transaction() as session:
        model = session.scalar(select(Model).filter_by(job_id=job_id).order_by(Model.id).limit(1))
    if not model:
        raise Refusal(
            404, "models_deleted", "This table went with the classification's last model. Run the classification again."
        )
    return classifier_of(store, model)


def _defined(figure: float) -> float | None:
    return None if math.isnan(figure) else float(figure)
