from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Discriminator, Field, Tag, model_validator

from app.http.views import View, examples
from models.base.notices import NoticeText, Warned
from models.base.parameters import Parameters
from models.breeding.index import Units
from models.genotypes.alignment import AlleleSettings

Decision = Literal["selected", "reserve", "family_full", "culled", "unscored", "check"]


def _has_a_share(wanted: list[str] | dict[str, float]) -> list[str] | dict[str, float]:
    if not (any(wanted.values()) if isinstance(wanted, dict) else wanted):
        raise ValueError("name an environment, with a weight above 0 if you give weights")
    if len(set(wanted)) < len(wanted):
        raise ValueError('name each environment once. To weigh them, send the like of {"North": 2, "South": 1}')
    return wanted


WantedEnvironments = Annotated[
    Annotated[list[str], Tag("list")] | Annotated[dict[str, Annotated[float, Field(ge=0, le=1e9)]], Tag("by_name")],
    Discriminator(lambda wanted: "by_name" if isinstance(wanted, dict) else "list"),
    AfterValidator(_has_a_share),
]


class Criterion(Parameters):
    model: str = Field(description="A model's ID or alias")
    weight: float | None = Field(
        None, ge=0, le=1e9, description="The model knows its better direction. 0 only culls. Unset: 1"
    )
    desired_gain: float | None = Field(
        None,
        ge=-1e9,
        le=1e9,
        description="In place of weights: gains will be in these proportions, in the better direction. 0 holds a "
        "trait still, and a trait without one only culls",
    )
    cull_at: float | None = Field(None, description="A predicted `value` worse than this is culled")
    min_probability_resistant: float | None = Field(None, ge=0, le=1)
    environments: WantedEnvironments | None = Field(None, description="This trait's aim, in place of the request's")


class Goal(AlleleSettings):
    """What plants are judged by."""

    genotypes: str = Field(description="The dataset of candidates")
    traits: list[Criterion] = Field(min_length=1, max_length=20)
    units: Units = Field(
        "genetic_sd",
        description="What a weight or a desired gain is for: a genetic SD, or one of the trait's own units",
    )
    environments: WantedEnvironments | None = Field(
        None,
        description="The aim of each model that has environments: their names, or each one's weight. Unset: all alike",
        examples=[["North"], {"North": 2, "South": 1}],
    )

    @property
    def has_desired_gains(self) -> bool:
        return any(criterion.desired_gain is not None for criterion in self.traits)

    def weight_of(self, criterion: Criterion) -> float:
        """Return a trait's given weight, or the default. Beside desired gains that is 0, until the index derives it."""
        if criterion.weight is not None:
            return criterion.weight
        return 0 if self.has_desired_gains else 1

    @model_validator(mode="after")
    def _has_an_index(self) -> Self:
        has_weights = any(self.weight_of(criterion) for criterion in self.traits)
        if self.has_desired_gains and has_weights:
            raise ValueError("give the traits a `weight` or a `desired_gain`, not both: the gains decide the weights")
        if not has_weights and not any(criterion.desired_gain for criterion in self.traits):
            raise ValueError("give some trait a `weight` above 0, or a `desired_gain` other than 0")
        return self


class SelectionRequest(Goal):
    model_config = examples(
        {"genotypes": "ds_0651f3c4006b1f8d22a7", "traits": [{"model": "model_0651f3c31d9a52c07e41"}], "count": 5}
    )

    purpose: Literal["clones", "parents"] = Field("clones", description="Rank by `value`, or by `breeding_value`")
    count: int | None = Field(None, ge=1, description="How many to select. Unset: a tenth")
    min_reliability: float = Field(0, ge=0, le=1, description="For every trait that has a weight")
    families: str | None = Field(None, description="A dataset of phenotypes that has the candidates' families")
    family_column: str = "family"
    max_per_family: int | None = Field(None, ge=1)
    checks: list[str] = Field(
        [], max_length=100, description="Candidates or training plants to show, and not to select"
    )

    @model_validator(mode="after")
    def _cap_has_families(self) -> Self:
        if self.max_per_family and not self.families:
            raise ValueError("`max_per_family` needs `families`: a table of the candidates' IDs and families")
        return self


class IndexTrait(BaseModel):
    """A trait's part in the index."""

    trait: str = Field(description="With several traits, it begins the names of its columns")
    model_id: str
    better: Literal["lower", "higher"]
    environments: dict[str, float] | None = Field(None, description="Each one's share of the aim, if the model has any")
    weight: float | None = Field(None, description="In the index. One derived from desired gains can be negative")
    desired_gain: float | None = None
    response: float | None = Field(
        None, description="The gain in the trait's units and better direction, for a standard deviation of the index"
    )


class Gain(IndexTrait):
    """Means of the figure that was ranked on, in the trait's units, also where breeding values are liabilities."""

    selected: float | None
    candidates: float | None
    checks: float | None
    expected_gain: float | None = Field(description="Selected less candidates, in the trait's units and direction")
    mean_reliability: float | None = Field(description="Of the selected")


class SelectionSummary(Warned):
    genotypes_id: str
    purpose: Literal["clones", "parents"]
    units: Units | None = Field(None, description="Of the weights")
    counts: dict[Decision, int]
    gains: list[Gain]
    relationship_of_selected: float | None = Field(description="The mean of their pairs: about 0.5 for full sibs")
    relationship_of_candidates: float | None
    families_selected: int | None
    far_from_training: int = Field(description="How many of the selected are")
    warnings: list[NoticeText]


class SelectionResult(SelectionSummary):
    selection_id: str


class SelectionView(SelectionSummary, View):
    pass


class Ranked(BaseModel):
    """It also has each trait's `value`, `breeding_value`, `reliability` and any `probability_resistant`."""

    model_config = ConfigDict(extra="allow")

    rank: int | None = Field(description="By the index, among the scored candidates")
    id: str
    family: str | None
    decision: Decision
    index: float | None = Field(description="Higher is better, and the training plants average 0")
    far_from_training: bool | None = Field(description="Farther from each training plant than two of those usually are")
    reason: str | None = Field(description="Why it was culled, or has no index")
    reason_code: str | None = Field(
        description="The kind of that reason, which stays the same when its wording changes"
    )
