from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from app.features.datasets.schemas import Listed, Source
from app.http.views import View, by_name, examples
from models.base.notices import NoticeText, Warned
from models.base.parameters import Parameters
from models.classification.assessment import ClassMetrics
from models.classification.classifiers import EVERY_CLASSIFIER, AnyClassifier
from models.classification.importance import Importance, Zero
from models.classification.kohonen import Kohonen
from models.classification.trait_summary import Pattern
from models.validation.splits import Validation

MOST_TRAITS = 2000


class ClassificationRequest(Parameters):
    model_config = examples(
        {"phenotypes": "ds_0651f3c2b80a4471e05f", "label": "row"},
        {
            "phenotypes": "ds_0651f3c2b80a4471e05f",
            "label": "row",
            "traits": ["may", "june", "august"],
            "methods": [{"name": "fisher"}, {"name": "forest", "trees": 200}],
            "validation": {"folds": 5, "repeats": 2},
        },
    )

    phenotypes: str = Field(description="A dataset's ID")
    label: str = Field(description="The column that names each sample's environment, or other class")
    traits: list[str] | None = Field(
        None, min_length=1, max_length=MOST_TRAITS, description="Unset: every column of numbers that looks measured"
    )
    methods: list[AnyClassifier] = Field(EVERY_CLASSIFIER, min_length=1, max_length=26)
    validation: Validation | None = Field(
        default_factory=lambda: Validation(folds=4, repeats=10),
        description="Stratified: 4 folds, 10 times, if unset. Null fits once, and measures nothing",
    )
    min_class_size: int = Field(4, ge=1, description="Rarer classes are left out, and reported")
    kohonen: Kohonen = Kohonen()
    zero_at: Zero = Field("mean", description="What a zeroed trait is set to, in training's terms")
    scott_knott: Literal["corrected", "repeats"] = Field(
        "corrected", description="`repeats` is the published form, which often tells equal methods apart"
    )
    seed: int = Field(1, ge=0, lt=2**63)

    _by_name = field_validator("methods", mode="before")(by_name)

    @field_validator("validation", mode="before")
    @classmethod
    def _four_folds_ten_times(cls, validation: object) -> object:
        schemes = ("folds", "holdout", "fold_column", "forward")
        if isinstance(validation, dict) and not any(map(validation.get, schemes)):
            return {"repeats": 10, **validation, "folds": validation.get("folds", 4)}
        return validation

    @field_validator("validation")
    @classmethod
    def _holds_out_whole_samples(cls, validation: Validation | None) -> Validation | None:
        if validation and (validation.forward is not None or validation.untested_column is not None):
            raise ValueError("`forward` and `untested_column` are for trainings, not classifications")
        return validation

    @property
    def columns(self) -> list[str]:
        """Every column that it names."""
        return [self.label, *(self.traits or ()), *(self.validation.columns if self.validation else ())]


class ClassifierEntry(BaseModel):
    method: str
    model_id: str
    scott_knott_group: str | None = Field(description="`a` errs least. Methods that share a letter do not differ")
    parameters: dict[str, Any]
    fit_seconds: float = Field(description="The final fit's time, with its tuning")


class ClassifierRow(ClassMetrics, ClassifierEntry):
    pass


class SampleReport(BaseModel):
    """What the classification used, and what it left out."""

    samples: int
    classes: dict[str, int] = Field(description="Samples by class, in the order of each confusion matrix")
    traits: list[str]
    missing_values: int
    left_out_columns: dict[str, str] = Field(description="With the reason")
    rare_classes: dict[str, int] = Field(description="Left out. The first thousand")
    untested_classes: list[str] = Field([], description="Learned, but in none of the held-out figures")
    without_label: Listed
    too_few_traits: Listed


class ClassificationResult(Warned):
    model_id: str = Field(description="The classifier with the lowest error rate")
    leaderboard: list[ClassifierRow] = Field(description="The best first")
    importance: list[Importance] = Field(description="Of each trait to the best classifier")
    pattern: Pattern
    data: SampleReport
    warnings: list[NoticeText]


class ClassifierProvenance(BaseModel):
    job_id: str
    phenotypes: Source
    validation: Validation | None
    min_class_size: int
    zero_at: Zero
    seed: int
    versions: dict[str, str]


class ClassifierView(View, Warned):
    kind: Literal["classifier"] = "classifier"
    method: str
    parameters: dict[str, Any]
    label: str
    classes: list[str]
    traits: list[str]
    samples: int
    estimates: dict[str, Any] = Field(description="What the method estimated or chose, such as a tree's `rules`")
    warnings: list[NoticeText]
    fit_seconds: float
    metrics: ClassMetrics
    provenance: ClassifierProvenance


class HeldOutClass(BaseModel):
    id: str
    repeat: int
    fold: str
    observed: str
    predicted: str
    probability: float = Field(description="Of the predicted class")


class MapPoint(BaseModel):
    model_config = ConfigDict(serialize_by_alias=True)

    id: str
    label: str = Field(alias="class")
    cluster: int
    pc1: float
    pc2: float


class TraitSummary(BaseModel):
    model_config = ConfigDict(serialize_by_alias=True)

    trait: str
    label: str = Field(alias="class")
    samples: int = Field(description="Those with a value")
    mean: float | None
    sd: float | None = Field(description="Null with under two values")
    pc1: float = Field(description="The trait's correlation with the first principal component, over all classes")
    pc2: float
