from typing import Annotated, Self

from pydantic import AliasChoices, BaseModel, Discriminator, Field, StrictFloat, Tag, model_validator

from app.formats import ReadOptions
from app.http.views import View, examples
from models.base.errors import DataError
from models.base.notices import NoticeText, Warned
from models.base.parameters import Parameters
from models.classification.trained import Assignment
from models.genotypes.alignment import AlleleSettings, Orientation
from models.genotypes.matching import MarkerMatch
from models.prediction.predictions import EnvironmentsPrediction, Prediction

LONGEST_QUOTED = 60  # characters of an ID that a refusal repeats
ORIENTATION = (
    "What shows that the dosages count the same alleles as in training: named `alleles`, shared `checks`, or "
    "allele `frequencies`"
)


Call = Annotated[StrictFloat | str, Field(union_mode="left_to_right")] | None  # a number is not also tried as text


class Sample(Parameters):
    id: str
    calls: list[Call] = Field(description="Dosages or letters, in the order of `markers`")


class PredictRequest(AlleleSettings):
    model_config = examples({"markers": ["m1", "m2", "m3"], "samples": [{"id": "007", "calls": [0, 2, None]}]})

    markers: list[str] = Field(min_length=1)
    samples: list[Sample] = Field(min_length=1)
    coding: str | None = Field(None, description=ReadOptions.model_fields["coding"].description)


Values = Annotated[
    Annotated[list[StrictFloat | None], Tag("list")] | Annotated[dict[str, StrictFloat | None], Tag("by_name")],
    Discriminator(lambda values: "by_name" if isinstance(values, dict) else "list"),
]


class Measured(Parameters):
    id: str
    values: Values = Field(
        validation_alias=AliasChoices("values", "traits", "calls"), description="In the order of `traits`, or by name"
    )


class ClassifyRequest(Parameters):
    """What a classifier takes."""

    model_config = examples(
        {"traits": ["may", "june", "august"], "samples": [{"id": "007", "values": [1, 3, None]}]},
        {"samples": [{"id": "007", "values": {"may": 1, "june": 3, "august": 2}}]},
    )

    traits: list[str] = Field([], validation_alias=AliasChoices("traits", "markers"))
    samples: list[Measured] = Field(min_length=1)

    def rows(self) -> list[dict[str, float | None]]:
        """Return each sample's values by the trait's name."""
        rows = []
        for sample in self.samples:
            if isinstance(sample.values, dict):
                rows.append(sample.values)
            elif len(sample.values) == len(self.traits) == len(set(self.traits)):
                rows.append(dict(zip(self.traits, sample.values, strict=True)))
            else:
                raise DataError(
                    "wrong_number_of_values",
                    "The sample {sample!r} has {values} values, and `traits` has {traits} different names. "
                    "Name each trait once, and send null for a missing value.",
                    sample=sample.id[:LONGEST_QUOTED],
                    values=len(sample.values),
                    traits=len(set(self.traits)),
                )
        return rows


class PredictionRequest(AlleleSettings):
    model_config = examples({"model": "model_0651f3c31d9a52c07e41", "genotypes": "ds_0651f3c4006b1f8d22a7"})

    model: str = Field(description="A model's ID or alias")
    genotypes: str | None = Field(None, description="A dataset's ID")
    phenotypes: str | None = Field(None, description="A dataset's ID, instead, for a classifier")

    @model_validator(mode="after")
    def _one_dataset(self) -> Self:
        if (self.genotypes is None) == (self.phenotypes is None):
            raise ValueError("give `genotypes` or, for a classifier, `phenotypes`")
        return self

    @property
    def dataset(self) -> tuple[str, str]:
        """Its ID and kind."""
        return (self.phenotypes or "", "phenotypes") if self.genotypes is None else (self.genotypes, "genotypes")


class TraitMatch(BaseModel):
    matched: int
    unused: list[str] = Field(description="Sent, and not among the classifier's")


class PredictReply(Warned):
    model_id: str
    prediction_id: str | None = Field(None, description="Where they were kept, if they were")
    markers: MarkerMatch
    orientation: Orientation = Field(description=ORIENTATION)
    warnings: list[NoticeText]
    predictions: list[Prediction] | list[EnvironmentsPrediction]


class ClassifyReply(Warned):
    model_id: str
    prediction_id: str | None = Field(None, description="Where they were kept, if they were")
    traits: TraitMatch
    warnings: list[NoticeText]
    predictions: list[Assignment]


class Scored(Warned):
    model_id: str
    markers: MarkerMatch | None = None
    orientation: Orientation | None = Field(None, description=ORIENTATION)
    traits: TraitMatch | None = Field(None, description="A classifier's")
    warnings: list[NoticeText]


class PredictionSummary(Scored):
    """What a prediction's row holds beside its table."""

    samples: int
    fingerprint: str | None = None  # of the request, if it had an `Idempotency-Key`


class PredictionResult(Scored):
    prediction_id: str


class PredictionView(Scored, View):
    genotypes_id: str | None
    phenotypes_id: str | None
    samples: int


class PredictionDetail(PredictionView):
    next: str | None = Field(description="The `cursor` of the next page; null on the last")
    predictions: list[Prediction] | list[EnvironmentsPrediction] | list[Assignment]
