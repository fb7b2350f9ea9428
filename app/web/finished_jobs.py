"""A finished job as charts and reports see it: its request, its result and, only when asked for, what it made."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, TypeVar

from app.features.classifications.schemas import (
    ClassificationRequest,
    ClassificationResult,
    ClassifierRow,
    ClassifierView,
)
from app.features.models.schemas import HeldOutColumns, ModelView
from app.features.panels.schemas import PanelResult
from app.features.quality.schemas import QualityResult, QualityTables
from app.features.scans.schemas import ScanResult
from app.features.trainings.schemas import LeaderboardRow, TrainingRequest, TrainingResult
from app.runtime.problems import Refusal
from app.store import Store
from app.store.models import classifier_of, find_model, predictor_of
from app.store.sheets import Sheet
from app.store.tables import Job, Model, Product, QualityReport, Scan
from app.web.names import method_names
from models.base.notices import Notice
from models.classification.trained import TrainedClassifier
from models.prediction.predictions import Predictions
from models.prediction.predictor import Predictor
from models.prediction.tuned_fits import SearchedFit
from models.training.column_fits import PooledFit
from models.training.contract import Fit
from models.tuning.results import SearchResults

P = TypeVar("P", bound=Product)
Row = TypeVar("Row", LeaderboardRow, ClassifierRow)


@dataclass
class QualityJob:
    """A job that made a quality report."""

    store: Store
    job: Job

    @cached_property
    def result(self) -> QualityResult:
        return QualityResult.model_validate(self.job.result)

    @cached_property
    def product(self) -> QualityReport:
        return _unless_deleted(self.store, QualityReport, self.result.report_id, "Ask for a new quality report.")

    @cached_property
    def tables(self) -> QualityTables:
        return self.store.load(self.product)


@dataclass
class ScanJob:
    """A job that made a scan."""

    store: Store
    job: Job

    @cached_property
    def result(self) -> ScanResult:
        return ScanResult.model_validate(self.job.result)

    @cached_property
    def product(self) -> Scan:
        return _unless_deleted(self.store, Scan, self.result.scan_id, "Ask for a new scan.")

    @cached_property
    def sheet(self) -> Sheet:
        return self.store.load(self.product)


@dataclass
class PanelJob:
    """A job that chose a panel of markers. Its result is all that it made."""

    store: Store
    job: Job

    @cached_property
    def result(self) -> PanelResult:
        return PanelResult.model_validate(self.job.result)

    @property
    def product(self) -> Job:
        return self.job


@dataclass
class LeaderboardJob(ABC, Generic[Row]):
    """A job that compared methods, with one of its models picked to be shown."""

    store: Store
    job: Job
    chosen: str | None  # a model's ID or alias, or None for the best

    @property
    @abstractmethod
    def result(self) -> TrainingResult | ClassificationResult:
        """What the job found."""

    @property
    @abstractmethod
    def all_rows(self) -> list[Row]:
        """The whole leaderboard."""

    @property
    def rows(self) -> list[Row]:
        """The rows that the shown model competes with, the best first."""
        return self.all_rows

    @property
    @abstractmethod
    def search_results(self) -> SearchResults | None:
        """What the shown model's parameter search found, if it had one."""

    @cached_property
    def row(self) -> Row:
        """The shown model's row of the leaderboard."""
        rows = {row.model_id: row for row in self.all_rows}
        model_id = self.chosen or self.result.model_id
        if model_id not in rows:
            model_id = find_model(self.store, model_id).id
        if model_id not in rows:
            raise _not_from_this_job(model_id)
        return rows[model_id]

    @property
    def method_name(self) -> str:
        """The shown model's method, as the leaderboard names it."""
        return self.names[self.row.model_id]

    @cached_property
    def product(self) -> Model:
        """The shown model's database row."""
        remedy = Notice("choose_another_model", "Pick another of the job's models with `model`, or run the job again.")
        return _unless_deleted(self.store, Model, self.row.model_id, remedy)

    @cached_property
    def names(self) -> dict[str, str]:
        """By model, a name that tells its method from those of the other rows."""
        return {row.model_id: name for row, name in zip(self.rows, method_names(self.rows), strict=True)}


class TrainingJob(LeaderboardJob[LeaderboardRow]):
    @cached_property
    def request(self) -> TrainingRequest:
        return TrainingRequest.model_validate(self.job.request)

    @cached_property
    def result(self) -> TrainingResult:
        return TrainingResult.model_validate(self.job.result)

    @property
    def all_rows(self) -> list[LeaderboardRow]:
        return self.result.leaderboard

    @property
    def rows(self) -> list[LeaderboardRow]:
        return [row for row in self.all_rows if row.trait == self.row.trait]

    @cached_property
    def model(self) -> ModelView:
        return ModelView.of(self.product)

    @cached_property
    def trait_name(self) -> str:
        return self.row.trait or self.request.all_traits[0].name

    @cached_property
    def predictor(self) -> Predictor:
        return predictor_of(self.store, self.product)

    @cached_property
    def held_out(self) -> HeldOutColumns:
        """The shown model's held-out predictions. There are none if it was not validated."""
        return HeldOutColumns.model_validate(self.store.load(self.product, "held_out").columns)

    @cached_property
    def training_plants(self) -> Predictions:
        """The shown model's figures for the plants that it was trained on."""
        return self.predictor.score_training_plants()

    @property
    def method_fit(self) -> Fit:
        """The shown model's fit as its method made it, also where environments were pooled for it."""
        fit = self.predictor.fit
        return fit.fit if isinstance(fit, PooledFit) else fit

    @property
    def search_results(self) -> SearchResults | None:
        fit = self.method_fit
        return fit.search_results if isinstance(fit, SearchedFit) else None


class ClassificationJob(LeaderboardJob[ClassifierRow]):
    @cached_property
    def request(self) -> ClassificationRequest:
        return ClassificationRequest.model_validate(self.job.request)

    @cached_property
    def result(self) -> ClassificationResult:
        return ClassificationResult.model_validate(self.job.result)

    @property
    def all_rows(self) -> list[ClassifierRow]:
        return self.result.leaderboard

    @cached_property
    def model(self) -> ClassifierView:
        return ClassifierView.of(self.product)

    @cached_property
    def classifier(self) -> TrainedClassifier:
        return classifier_of(self.store, self.product)

    @property
    def search_results(self) -> SearchResults | None:
        return self.classifier.classification.search_results


ModelJob = TrainingJob | ClassificationJob
FinishedJob = ModelJob | QualityJob | ScanJob | PanelJob
JOBS_WITHOUT_MODELS: dict[str, type[QualityJob | ScanJob | PanelJob]] = {
    "quality": QualityJob,
    "scan": ScanJob,
    "panel": PanelJob,
}


def finished_job(store: Store, job_id: str, model: str | None = None) -> FinishedJob:
    """Return a job that has charts. `model` picks another of its models than the best."""
    job = store.get(Job, job_id)
    if job.result and job.kind == "training":
        return TrainingJob(store, job, model)
    if job.result and job.kind == "classification":
        return ClassificationJob(store, job, model)
    if job.result and job.kind in JOBS_WITHOUT_MODELS:
        if model:
            raise _not_from_this_job(find_model(store, model).id)
        return JOBS_WITHOUT_MODELS[job.kind](store, job)
    raise Refusal(
        409,
        "job_not_showable",
        "Only a training, a classification, a scan, a panel or a quality report that succeeded can be shown. "
        "This is a {status} {kind}.",
        status=job.status,
        kind=job.kind,
    )


def model_job(store: Store, job_id: str, model: str | None = None) -> ModelJob:
    """Return a training or a classification: the jobs that have a summary and a report."""
    finished = finished_job(store, job_id, model)
    if not isinstance(finished, ModelJob):
        raise Refusal(
            409,
            "job_without_report",
            "Only a training or a classification has this. A quality report has {field} and charts, "
            "a scan has peaks and charts, and a panel markers and a chart.",
            field="`findings`",
        )
    return finished


def _not_from_this_job(model: str) -> Refusal:
    return Refusal(
        404,
        "model_of_another_job",
        "The model {model!r} is not from this job. Pick one from its leaderboard.",
        model=model,
    )


def _unless_deleted(store: Store, table: type[P], id: str, remedy: str) -> P:
    try:
        return store.get(table, id)
    except Refusal:
        raise Refusal(
            404, "charts_deleted", "{id!r} was deleted, and its charts with it. {remedy}", id=id, remedy=remedy
        ) from None
