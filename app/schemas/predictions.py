from typing import Annotated

from pydantic import BaseModel, Field, StrictFloat

from app.formats import ReadOptions
from app.schemas import View, examples
from models.parameters import Parameters
from models.predictor import Prediction

TrustCoding = Annotated[bool, Field(description="Score dosages even if they seem to count the other allele")]


class Sample(Parameters):
    id: str
    calls: list[StrictFloat | str | None] = Field(description="Dosages or letters, in the order of `markers`")


class PredictRequest(Parameters):
    model_config = examples({"markers": ["m1", "m2", "m3"], "samples": [{"id": "007", "calls": [0, 2, None]}]})

    markers: list[str] = Field(min_length=1)
    samples: list[Sample] = Field(min_length=1)
    coding: str | None = Field(None, description=ReadOptions.model_fields["coding"].description)
    trust_coding: TrustCoding = False


class PredictionRequest(Parameters):
    model_config = examples({"model": "model_0651f3c31d9a52c07e41", "genotypes": "ds_0651f3c4006b1f8d22a7"})

    model: str = Field(description="A model's ID")
    genotypes: str = Field(description="A dataset's ID")
    trust_coding: TrustCoding = False


class MarkerMatch(BaseModel):
    matched: int = Field(description="The model's markers that were used")
    flipped: int = Field(description="Of those, the ones that counted the other allele")
    complemented: int = Field(description="Of those, the ones read from the other strand")
    unverified: int = Field(description="Of those, the ones taken as given, since a side names no alleles")
    conflicting: int = Field(description="Present, with alleles that do not fit, and so left out")
    absent: int = Field(description="The model's markers that the genotypes lack")
    unused: int = Field(description="The genotypes' markers that the model lacks")


class Scored(BaseModel):
    model_id: str
    markers: MarkerMatch
    warnings: list[str]


class PredictReply(Scored):
    predictions: list[Prediction]


class PredictionResult(Scored):
    prediction_id: str


class PredictionView(Scored, View):
    genotypes_id: str
    samples: int


class PredictionDetail(PredictReply, PredictionView):
    pass
