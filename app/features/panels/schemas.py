from typing import Annotated

from pydantic import BaseModel, Field

from app.http.views import examples
from models.base.notices import NoticeText, Warned
from models.base.parameters import Parameters
from models.panels.validation import SizeAbility

MOST_MARKERS = 3000
USUAL_SIZES = (0.25, 0.5, 2, 4)  # times the count

Size = Annotated[int, Field(ge=1, le=MOST_MARKERS)]


class PanelRequest(Parameters):
    model_config = examples({"models": ["model_0651f3c31d9a52c07e41"], "count": 100})

    models: list[str] = Field(min_length=1, max_length=8, description="IDs or aliases. Each counts alike")
    count: Size = Field(100, description="How many markers, with those that must be in")
    include: list[str] = Field([], max_length=MOST_MARKERS, description="Must be in, as the models' known markers are")
    exclude: list[str] = Field([], max_length=1_000_000, description="Must be out, such as those that have no assay")
    sizes: list[Size] | None = Field(
        None, max_length=12, description="Other counts to validate. Unset: a quarter, half, twice and four times it"
    )
    skip_validation: bool = Field(False, description="Only choose, which needs no scores")

    @property
    def other_sizes(self) -> list[int]:
        """The sizes to compare `count` with."""
        if self.skip_validation:
            return []
        usual = [size for times in USUAL_SIZES if (size := int(times * self.count)) <= MOST_MARKERS]
        return usual if self.sizes is None else self.sizes


class PanelMarker(BaseModel):
    """As the first of the models that has it describes it."""

    rank: int = Field(description="The required markers come first. The first N of a panel are the panel of N")
    marker: str
    chromosome: str | None
    position: float | None
    counted_allele: str | None = Field(description="Null where the genotypes named no alleles")
    other_allele: str | None
    frequency: float = Field(description="Of the counted allele, in the training plants")
    call_rate: float = Field(description="In the training plants")
    required: bool = Field(description="Whether it is a known marker or was in `include`")


class PanelModel(BaseModel):
    """How the panel serves one model."""

    model_id: str
    trait: str
    method: str
    markers: int = Field(description="How many of the panel's markers the model has")
    ability: SizeAbility | None = Field(description="At `count`. Null without validation")
    sizes: list[SizeAbility] = Field(description="The same for each size that a panel can have, ascending")


class PanelResult(Warned):
    panel_id: str = Field(description="The ID of the job, which keeps the panel")
    markers: list[str] = Field(description="Their names, in the order of `rank`")
    predictive_ability: float | None = Field(description="The panel's, as a mean over the models")
    models: list[PanelModel]
    details: list[PanelMarker] = Field(description="GET /v1/panels/{id}/markers has these as a file")
    warnings: list[NoticeText]
