from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

from app.features.datasets.schemas import Source
from app.http.views import View
from models.base.notices import NoticeText, Warned
from models.genotypes.panel import QualityControl
from models.methods import POOLED, GenomicMethod
from models.prediction.gaps import Imputation
from models.training.contract import Method
from models.trials.adjustment import Components
from models.trials.trait import Trait
from models.validation.assessment import Metrics
from models.validation.questions import Validated
from models.validation.splits import Validation


class Provenance(BaseModel):
    job_id: str
    genotypes: Source
    phenotypes: Source
    aliases: str | None = None
    quality_control: QualityControl
    imputation: Imputation | None = Field(None, description="Null if it was trained on means, and imputes candidates")
    validation: Validation | None
    family_column: str | None
    design: dict[str, Any] | None = None
    environment_column: str | None = None
    traits: list[Trait] | None = Field(None, description="All that were fitted together, if there were several")
    known_markers: list[str]
    seed: int
    versions: dict[str, str]


ByPair = dict[str, dict[str, float | None]]


class EnvironmentUsed(BaseModel):
    name: str
    plants: int
    records: int
    mean: float = Field(description="Of its plants' adjusted values")
    design: Components | None = Field(None, description="Of the model that adjusted its records, if they needed one")


class JointFigures(BaseModel):
    """What GBLUP estimated across environments or traits, by their names. Null for one trait in one environment."""

    environments: list[EnvironmentUsed] | None = None
    genetic_correlations: ByPair | None = Field(None, description="Null for a pair that the data cannot tell")
    genetic_correlation_errors: ByPair | None = Field(None, description="Standard errors. Null on the boundary")
    genetic_covariances: ByPair | None = None
    residual_correlations: ByPair | None = Field(None, description="Among traits")
    residual_correlation_errors: ByPair | None = None
    residual_covariances: ByPair | None = Field(None, description="Among traits")
    heritabilities: dict[str, float | None] | None = Field(None, description="In each environment, or of each trait")
    heritability_errors: dict[str, float | None] | None = None
    covariance_structure: str | None = Field(None, description="The genetic covariance's form that the data chose")
    structures_compared: dict[str, float] | None = Field(None, description="Each form's AIC, less the chosen one's")


class ModelView(JointFigures, View, Warned):
    kind: Literal["genomic"] = "genomic"
    method: str
    parameters: dict[str, Any]
    trait: Trait
    plants: int = Field(description="Of its training. With `traits`, those with a score for any of them")
    markers: int
    ploidy: int
    heritability: dict[str, float | None] | None = Field(None, description="Where the method estimates it")
    variances: dict[str, float] | None = None
    variance_errors: dict[str, float] | None = Field(None, description="Standard errors, or posterior SDs")
    estimates: dict[str, Any] = Field(description="Whatever else the method estimated or chose")
    warnings: list[NoticeText]
    fit_seconds: float
    metrics: Metrics
    validation: Validated | None = Field(None, description="The question that `metrics` answer")
    pooled: bool = Field(False, description="The yardstick that gives a plant one merit in all environments")
    provenance: Provenance

    def trained_with(self) -> Method:
        """Return its method, with the parameters that it was given."""
        if self.pooled:
            return POOLED
        return TypeAdapter(GenomicMethod).validate_python({"name": self.method, **self.parameters})


class Effect(BaseModel):
    marker: str
    counted_allele: str | None = Field(description="Null where the genotypes named no alleles")
    other_allele: str | None
    chromosome: str | None
    position: float | None
    frequency: float = Field(description="Of the counted allele, in the training plants")
    effect: float = Field(description="What one more copy of the counted allele adds to the breeding value")
    importance: float | None = Field(None, description="To a tree model: its share of the fall in squared error")
    olden_importance: float | None = Field(None, description="To a network: the product of its weight matrices")
    network_effect: float | None = Field(None, description="Back-solved from a network's values and importances")
    network_dominance_effect: float | None = Field(None, description="Likewise, and so no evidence of dominance")
    effect_sd: float | None = Field(None, description="The effect's posterior standard deviation")
    inclusion_probability: float | None = Field(None, description="Under BayesB, the chance that it is not zero")
    dominance_effect: float | None = Field(
        None, description="In a diploid, the heterozygote less the homozygotes' mean"
    )
    dominance_effect_sd: float | None = None
    dominance_inclusion_probability: float | None = None
    selected: bool | None = Field(None, description="Whether `select` kept it")
    selection_importance: float | None = Field(None, description="Its share of the importance that `select` found")
    near_qtl: bool | None = Field(None, description="Whether a given QTL is within the window. Null if not mapped")
    nearest_qtl: str | None = Field(None, description="Of those given on its chromosome")
    qtl_distance: float | None = Field(None, description="To that one, in the map's unit")


class HeldOut(BaseModel):
    id: str
    environment: str | None = Field(None, description="Where ability is taken within environments")
    repeat: int
    fold: str
    family: str
    observed: float = Field(description="Less the effects of any covariates")
    predicted: float
    probability_resistant: float | None


class HeldOutColumns(BaseModel):
    """All of a model's `HeldOut` rows, by column, as they are stored."""

    id: list[str] = []
    environment: list[str | None] = Field([], description="Empty unless ability is taken within environments")
    repeat: list[int] = []
    fold: list[str] = []
    family: list[str] = []
    observed: list[float] = []
    predicted: list[float] = []
    probability_resistant: list[float | None] = []


class Candidate(BaseModel):
    """It also has a field for each searched parameter."""

    model_config = ConfigDict(extra="allow")

    rank: int = Field(description="1 was chosen")
    predictive_ability: float | None = Field(None, description="The mean over its inner splits; 0 where undefined")
    skill: float | None = Field(None, description="A classifier's, instead: Brier's, from 0 (none) to 1")
    seconds: float = Field(description="The mean time to fit and predict one")
    splits: int = Field(description="How many it was scored on")
