from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, Field, model_validator

from app.brapi.dosages import SingleDigit
from app.brapi.germplasm import IdFrom
from app.features.datasets.schemas import Name
from app.formats.codings import MOST_PLOIDY
from app.http.views import View, examples
from app.network.outgoing import Url
from models.base.notices import NoticeText, Warned
from models.base.parameters import Parameters

CONNECTION = "conn_0651f3c2a47e10b3c9d2"
PREDICTION = "pred_0651f3c4006b1f8d22a7"


def _base_url(url: str) -> str:
    if not url.rstrip("/").endswith("/brapi/v2") or set(url) & set("?#"):
        raise ValueError("give the URL that ends in /brapi/v2")
    return url.rstrip("/")


def _not_a_path(id: str) -> str:
    if not id.strip(". "):
        raise ValueError("give an ID")
    return id.strip()


Token = Annotated[str, Field(max_length=8000, pattern=r"^[!-~]+$", description="Without 'Bearer'. Never shown again")]
ServerId = Annotated[str, Field(max_length=500, pattern=r"^[^\x00-\x1f]+$"), AfterValidator(_not_a_path)]


class ConnectionRequest(Parameters):
    model_config = examples({"name": "Breedbase", "url": "https://lims.example.org/brapi/v2", "token": "s3cr3t-t0ken"})

    name: str = Field(max_length=200, pattern=r"^[^\x00-\x1f]+$")
    url: Annotated[Url, AfterValidator(_base_url)]
    token: Token | None = None


class TokenRequest(Parameters):
    model_config = examples({"token": "s3cr3t-t0ken"})

    token: Token | None = Field(description="Null removes it")


class ConnectionView(View):
    name: str
    url: str
    has_token: bool


class Abilities(BaseModel):
    """By the calls that the server lists."""

    phenotypes: bool
    allele_matrix: bool
    calls: bool
    write_back: bool


class ConnectionTest(BaseModel):
    server_name: str | None
    calls: list[str]
    can: Abilities


class Importable(BaseModel):
    id: str
    name: str | None


class BrapiImportRequest(Parameters):
    model_config = examples(
        {"connection": CONNECTION, "study": ["139", "165"]},
        {"connection": CONNECTION, "variant_set": "140p1", "single_digit": "dosage"},
    )

    connection: str
    study: ServerId | Annotated[list[ServerId], Field(min_length=1, max_length=1000)] | None = None
    variant_set: ServerId | None = None
    name: Name = Field(None, description="Unset: the server's")
    id_from: IdFrom = Field("germplasm_name", description="What phenotypes and genotypes are to join by")
    ploidy: int | None = Field(None, ge=1, le=MOST_PLOIDY, description="Unset: what the calls show, or else 2")
    single_digit: SingleDigit | None = Field(None, description="What a call such as '1' is, if the server does not say")

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.study is None) == (self.variant_set is None):
            raise ValueError("give either `study` or `variant_set`")
        if self.study and (self.ploidy or self.single_digit or self.id_from == "sample_name"):
            raise ValueError("`ploidy`, `single_digit` and `id_from` sample_name are only for a `variant_set`")
        return self

    @property
    def studies(self) -> list[str]:
        return [self.study] if isinstance(self.study, str) else list(dict.fromkeys(self.study or ()))


class BrapiImportResult(Warned):
    dataset_id: str
    connection_id: str
    warnings: list[NoticeText]


class WriteBackRequest(Parameters):
    model_config = examples({"connection": CONNECTION, "prediction": PREDICTION, "study": "165", "dry_run": True})

    connection: str
    prediction: str = Field(description="A stored prediction's ID")
    study: ServerId
    field: Literal["value", "breeding_value", "probability_resistant"] = "value"
    environment: str | None = Field(None, description="Write the `value` in this one. Unset: the mean of the model's")
    variable: ServerId | None = Field(None, description="An existing variable's ID. Unset: one is made for the model")
    skip_unmatched: bool = Field(False, description="Whether plants that the server lacks may go unwritten")
    dry_run: bool = False


class Rejected(BaseModel):
    id: str
    reason: str


class WriteBackResult(Warned):
    dry_run: bool
    variable_id: str | None = Field(description="Null if it has yet to be created")
    variable_name: str
    written: int = Field(description="Confirmed by reading back. In a dry run, how many would be written")
    already_there: int
    to_write: list[str] = Field([], description="In a dry run, the IDs that would be written")
    rejected: list[Rejected] = Field(description="In a dry run, what is known to be unwritable. It fails a real one")
    unmatched: list[str] = Field(description="IDs with no germplasm on the server")
    warnings: list[NoticeText]
