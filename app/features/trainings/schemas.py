from typing import Any, Literal, Self

from pydantic import BaseModel, Field, field_validator, model_validator

from app.features.datasets.schemas import Listed
from app.features.models.schemas import JointFigures
from app.http.views import by_name, examples
from models.base.notices import NoticeText, Warned
from models.base.parameters import Parameters
from models.genotypes.panel import QualityControl
from models.methods import RECOMMENDED, GenomicMethod
from models.prediction.gaps import Imputation
from models.prediction.scored_traits import WhenScored
from models.trials.adjustment import Components
from models.trials.design import Design
from models.trials.trait import Trait
from models.validation.assessment import Metrics
from models.validation.comparison import Comparison
from models.validation.questions import Validated
from models.validation.splits import Validation

MOST_KNOWN_MARKERS = 100
MOST_TRAITS = 20

_DATASETS = {"genotypes": "ds_0651f3c2a47e10b3c9d2", "phenotypes": "ds_0651f3c2b80a4471e05f"}


class TrainingRequest(Parameters):
    model_config = examples(
        {**_DATASETS, "trait": {"column": "rust", "better": "lower", "resistant_at": 2}},
        {
            **_DATASETS,
            "trait": {"column": ["may", "june", "august"], "combine": "max", "better": "lower", "type": "ordinal"},
            "methods": [{"name": "gblup"}, {"name": "elm", "hidden": 25000}],
            "validation": {"folds": 5, "repeats": 2},
            "seed": 1,
        },
        {
            **_DATASETS,
            "trait": {"column": "rust", "better": "lower"},
            "environment_column": "site",
            "design": {"fixed": ["site:year"]},
            "validation": {"forward": "year"},
        },
    )

    genotypes: str = Field(description="A dataset's ID")
    phenotypes: str = Field(description="A dataset's ID")
    aliases: str | None = Field(None, description="A dataset of aliases, for plants scored under another name")
    trait: Trait | None = Field(None, description="Required, unless there are `traits`")
    traits: list[Trait] | None = Field(
        None, min_length=2, max_length=MOST_TRAITS, description="In place of `trait`: several, to fit together"
    )
    scored_traits: list[str] = Field(
        [],
        max_length=MOST_TRAITS,
        description="Those of the `traits` that candidates will have scores for. The others are validated so, too",
    )
    environment_column: str | None = Field(
        None, description="Sites, years or the like. Each plant is predicted in each of them, and overall"
    )
    design: Design | None = Field(None, description="For plot-level records, or covariates. `id` is always fitted")
    known_markers: list[str] = Field(
        [], max_length=MOST_KNOWN_MARKERS, description="Resistance markers, to fit as fixed effects"
    )
    methods: list[GenomicMethod] = Field(RECOMMENDED, min_length=1, max_length=50)
    validation: Validation | None = Field(
        default_factory=Validation, description="Null fits once, and measures nothing"
    )
    family_column: str | None = Field(None, description="For figures within families. Unset: marker clusters")
    quality_control: QualityControl = QualityControl()
    imputation: Imputation = Field(
        "auto", description="Missing calls come from linked markers and relatives, or are their marker's mean"
    )
    seed: int = Field(1, ge=0, lt=2**63)

    _by_name = field_validator("methods", mode="before")(by_name)

    @model_validator(mode="after")
    def _one_trait_or_several(self) -> Self:
        if (self.trait is None) == (self.traits is None):
            raise ValueError("give either `trait` or `traits`")
        if self.traits and self.environment_column is not None:
            raise ValueError(
                "give only one of `traits` and `environment_column`. A `design` can adjust for environments"
            )
        return self

    @model_validator(mode="after")
    def _suits_several_traits(self) -> Self:
        names = [trait.name for trait in self.traits or []]
        if len(set(names)) < len(names):
            raise ValueError(f"`traits` names {max(names, key=names.count)!r} twice")
        if self.scored_traits and not set(self.scored_traits) < set(names):
            raise ValueError("`scored_traits` must name some of the `traits`, and leave at least one to predict")
        if names and self.validation and (self.validation.forward or self.validation.untested_column):
            raise ValueError(
                "`traits` are validated on whole plants, and not by `forward` or `untested_column`. Use folds, or "
                "train one `trait`"
            )
        return self

    @property
    def all_traits(self) -> list[Trait]:
        """The one trait, or the several."""
        return [self.trait] if self.trait else self.traits or []

    @property
    def trait_columns(self) -> list[str]:
        return [column for trait in self.all_traits for column in trait.named_columns]

    @property
    def columns(self) -> list[str]:
        """Every column of the phenotypes that it names, outside the design."""
        labels = [column for column in (self.family_column, self.environment_column) if column is not None]
        return [*self.trait_columns, *labels, *(self.validation.columns if self.validation else ())]


class Entry(BaseModel):
    method: str
    model_id: str
    baseline: bool = Field(description="Added by the service for comparison, and never the training's `model_id`")
    pooled: bool = Field(False, description="The yardstick that gives a plant one merit in all environments")
    trait: str | None = Field(None, description="With `traits`, each has its own rows")
    parameters: dict[str, Any]
    fit_seconds: float = Field(description="The final fit's time")


class LeaderboardRow(Metrics, Comparison, Entry):
    members: dict[str, float] | None = Field(None, description="An ensemble's methods and their weights")
    alone_ability: float | None = Field(None, description="Of the same method on this trait alone, if it joins traits")
    gain_over_alone: Comparison | None = None
    when_scored: WhenScored | None = Field(None, description="For plants with scores of the `scored_traits`")


class DataUsed(BaseModel):
    """What a training or a scan used, and what it left out."""

    plants: int
    records: int
    markers: int
    dropped_markers: dict[str, int]
    without_scores: Listed = Field(description="Genotyped, with no score for the trait")
    without_genotypes: Listed = Field(description="Scored, and not among the genotypes")
    too_few_calls: Listed
    near_matches: dict[str, str] = Field(description="Scored IDs that resemble a genotyped one. Never applied")
    duplicates: list[list[str]] = Field(description="Sets of plants whose calls agree at 99% or more")
    design: Components | None = Field(None, description="Of the model that turned records into plants' values")


class DataReport(DataUsed):
    """What the training used and left out, and how its plants were grouped."""

    separated_duplicates: list[list[str]] = Field(description="The duplicates that the given folds separate")
    families: int
    families_from: Literal["family_column", "marker_clusters"]
    plants_by_trait: dict[str, int] | None = Field(None, description="With `traits`, those that have a score for each")
    design_by_trait: dict[str, Components | None] | None = None


class TrainingResult(JointFigures, Warned):
    model_id: str = Field(description="The requested method with the best predictive ability, for the first trait")
    model_ids: dict[str, str] | None = Field(None, description="With `traits`, each one's best model")
    validation: Validated | None = Field(None, description="The question that the leaderboard answers")
    leaderboard: list[LeaderboardRow] = Field(description="Requested methods, best first, then any baseline")
    heritability: float = Field(description="The one behind every row's `accuracy`. With `traits`, the first's")
    gain_over_pooling: Comparison | None = Field(
        None, description="With `environment_column`: GBLUP that models environments, less GBLUP that pools them"
    )
    data: DataReport
    warnings: list[NoticeText]
