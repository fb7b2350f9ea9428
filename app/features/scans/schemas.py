from typing import Any

from pydantic import BaseModel, Field

from app.features.trainings.schemas import DataUsed, TrainingRequest
from app.http.views import View, examples
from models.association.codings import Coding
from models.association.results import ScanSummary
from models.association.settings import ScanSettings
from models.trials.trait import Trait

_DATASETS = {"genotypes": "ds_0651f3c2a47e10b3c9d2", "phenotypes": "ds_0651f3c2b80a4471e05f"}


class ScanRequest(ScanSettings, TrainingRequest):
    """A training's request, with a scan's settings. `methods` and `validation` serve only the result's `training`."""

    model_config = examples(
        {**_DATASETS, "trait": {"column": "rust", "better": "lower"}},
        {**_DATASETS, "trait": {"column": "rust", "better": "lower"}, "threshold": "fdr", "dominance": False},
    )

    trait: Trait
    traits: None = Field(None, description="A scan takes one `trait`")


class ScanDescription(ScanSummary):
    trait: Trait
    settings: ScanSettings
    data: DataUsed
    training: dict[str, Any] = Field(
        description="A request for POST /v1/trainings: this scan's, with the peaks added to its `known_markers`"
    )


class ScanResult(ScanDescription):
    scan_id: str


class ScanView(ScanDescription, View):
    job_id: str = Field(description="Its charts are under /v1/jobs/{job_id}/charts")
    genotypes_id: str
    phenotypes_id: str


class MarkerTests(BaseModel):
    """A marker that passed quality control. A test is null if it repeats another, or a fixed effect."""

    marker: str
    chromosome: str | None
    position: float | None
    counted_allele: str | None
    other_allele: str | None
    frequency: float = Field(description="Of the counted allele")
    effect: float | None = Field(description="Of one more copy of the counted allele, in the trait's units")
    se: float | None
    p_value: float | None = Field(description="Of the additive test")
    counted_dominant_effect: float | None = Field(description="Of carrying the counted allele at all")
    counted_dominant_se: float | None
    counted_dominant_p_value: float | None
    other_dominant_effect: float | None = Field(description="Of carrying the other allele at all")
    other_dominant_se: float | None
    other_dominant_p_value: float | None
    best_test: Coding | None
    best_p_value: float | None = Field(
        description="The smallest test, allowing for skewed scores and family differences. Thresholds apply to it"
    )
    q_value: float | None = Field(description="The least false discovery rate at which the marker passes")
    significant: bool = Field(description="Linked to the trait, through one gene or many small ones")
