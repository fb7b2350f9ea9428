from typing import Literal

from pydantic import Field

from app.problems import Problem
from app.schemas import Time, View
from app.schemas.adjustments import AdjustmentResult
from app.schemas.archives import ModelImportResult
from app.schemas.brapi import BrapiImportResult, WriteBackResult
from app.schemas.classifications import ClassificationResult
from app.schemas.crosses import CrossPlanResult
from app.schemas.datasets import ImportResult
from app.schemas.judgements import JudgementResult
from app.schemas.merges import MergeResult
from app.schemas.predictions import PredictionResult
from app.schemas.quality import QualityResult
from app.schemas.selections import SelectionResult
from app.schemas.trainings import TrainingResult

JobStatus = Literal["queued", "running", "succeeded", "failed", "cancelled"]


class JobView(View):
    kind: str
    status: JobStatus
    progress: float = Field(description="From 0 to 1")
    activity: str | None = Field(None, description="What it is doing")
    result: (
        AdjustmentResult
        | BrapiImportResult
        | ClassificationResult
        | CrossPlanResult
        | JudgementResult
        | ImportResult
        | MergeResult
        | ModelImportResult
        | PredictionResult
        | QualityResult
        | SelectionResult
        | TrainingResult
        | WriteBackResult
        | None
    ) = None
    error: Problem | None = None
    started_at: Time | None = None
    finished_at: Time | None = None
