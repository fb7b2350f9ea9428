from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from app.features.selections.schemas import Goal, IndexTrait
from app.http.views import View, examples
from models.base.notices import NoticeText, Warned
from models.breeding.mating import Limits
from models.breeding.segregation import Progeny
from models.genotypes.map_units import MapUnit

CrossDecision = Literal["planned", "reserve", "too_related"]

MOST_PARENTS = 500
USUAL_PARENTS = 200


class CrossPlanRequest(Limits, Goal):
    model_config = examples(
        {"genotypes": "ds_0651f3c4006b1f8d22a7", "traits": [{"model": "model_0651f3c31d9a52c07e41"}], "count": 5}
    )

    selection: str | None = Field(None, description="Its selected plants are the parents")
    parents: list[str] | None = Field(
        None, min_length=2, max_length=MOST_PARENTS, description=f"IDs. Unset: the best {USUAL_PARENTS} by the index"
    )
    progeny: Progeny | None = Field(
        None,
        description="Seedlings of the cross, or doubled haploids from them. Unset: lines if the parents are inbred",
    )
    share_selected: float = Field(0.1, ge=1e-6, le=1, description="Of a cross's progeny, for its usefulness")
    judged_by: Literal["trials", "markers"] = Field(
        "trials", description="How progeny will be chosen: on true merit (`variance`), or `variance_predicted` alone"
    )
    map_unit: MapUnit | None = Field(None, description="For a map that was uploaded with no unit. M is Morgans")
    cm_per_mb: float | None = Field(None, gt=0, le=1000, description="For a map in bp, kb or Mb")

    @model_validator(mode="after")
    def _one_source_of_parents(self) -> Self:
        if self.selection and self.parents:
            raise ValueError("give `selection` or `parents`, not both")
        return self


class Cross(BaseModel):
    """It also has each trait's `value` (the progeny's mean), `sd` and any `share_resistant`.

    With several traits, a trait's name and a space come before each of those.
    """

    model_config = ConfigDict(extra="allow")

    rank: int = Field(description="By usefulness, among all pairs")
    parent_1: str
    parent_2: str
    decision: CrossDecision
    usefulness: float = Field(description="The mean index of the selected share of the progeny. Higher is better")
    mean: float = Field(description="The progeny's index")
    variance: float = Field(description="Of the progeny's true index, with the uncertainty of the effects")
    variance_predicted: float = Field(description="The part of it that the models can see")
    inbreeding: float = Field(description="Of the F1. It is 0 for random pairs of training plants, and can be negative")


class CrossGain(IndexTrait):
    progeny: float = Field(description="The mean of the planned crosses, in the trait's units")
    candidates: float
    expected_gain: float = Field(description="Progeny less candidates, in the better direction")
    share_resistant: float | None


class CrossPlanSummary(Warned):
    genotypes_id: str
    progeny: Progeny
    parents: int = Field(description="How many were paired")
    pairs: int
    crosses: list[Cross] = Field(description="The plan")
    uses: dict[str, int] = Field(description="Each planned parent's number of crosses")
    expected_gain: float = Field(description="The progeny's mean index less the candidates', before any selection")
    gains: list[CrossGain]
    mean_usefulness: float
    mean_inbreeding: float
    coancestry: float = Field(description="Of the planned parents, by their use: the inbreeding if progeny intermate")
    phased: bool = Field(description="Whether the file gave the phase of the parents' heterozygous calls")
    approximate: bool = Field(description="Whether the variances lack phase, a genetic map or calls. See `warnings`")
    warnings: list[NoticeText]


class CrossPlanResult(CrossPlanSummary):
    plan_id: str


class CrossPlanView(CrossPlanSummary, View):
    pass
