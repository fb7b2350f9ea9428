from typing import Any, Literal, Self

from pydantic import BaseModel, Field, computed_field, model_validator

from app.features.datasets.schemas import Listed
from app.http.views import View, Warnings, examples
from app.store.rows import Rows
from models.base.notices import NoticeText, NoticeView
from models.base.parameters import Parameters
from models.base.record import Record

COMPONENTS = 5


class QualityRequest(Parameters):
    model_config = examples({"genotypes": "ds_0651f3c4006b1f8d22a7", "phenotypes": "ds_0651f3c4127e90b3c5d1"})

    genotypes: str | None = Field(None, min_length=1, description="A dataset's ID")
    phenotypes: str | None = Field(None, min_length=1, description="A dataset's ID")
    aliases: str | None = Field(None, min_length=1, description="The ID of an alias table, to match the two by")
    family_column: str | None = Field(
        None, min_length=1, description="A column of the phenotypes, to find samples that fit another family"
    )

    @model_validator(mode="after")
    def _enough_datasets(self) -> Self:
        if not (self.genotypes or self.phenotypes):
            raise ValueError("give `genotypes`, `phenotypes` or both")
        if (self.aliases or self.family_column) and not (self.genotypes and self.phenotypes):
            raise ValueError("`aliases` and `family_column` need both `genotypes` and `phenotypes`")
        return self

    @property
    def datasets(self) -> dict[str, str]:
        """IDs by kind."""
        return self.model_dump(exclude={"family_column"}, exclude_none=True)


class GenotypeQuality(BaseModel):
    samples: int
    markers: int
    call_rate: float
    heterozygosity: float | None = Field(description="Null if nothing was called")
    variance_shares: list[float] = Field(description="Of the principal components, as many as exist, up to five")
    duplicates: list[list[str]] = Field(description="Sets of samples with one genotype")
    likely_swaps: Listed = Field(description="Duplicates, and samples of outlying heterozygosity or in another family")


class PhenotypeQuality(BaseModel):
    samples: int
    records: int
    numeric_columns: int


class IdMatches(BaseModel):
    matched: int
    without_genotypes: Listed
    without_phenotypes: Listed
    near_matches: dict[str, str] = Field(description="For an unmatched ID of the phenotypes, a genotyped lookalike")


class QualitySummary(BaseModel):
    findings: list[NoticeText] = Field(description="What deserves a look, and what could not be checked")
    genotypes: GenotypeQuality | None = None
    phenotypes: PhenotypeQuality | None = None
    ids: IdMatches | None = None

    @computed_field(description="The same findings, as codes with fields")  # type: ignore[prop-decorator]
    @property
    def notices(self) -> list[NoticeView]:
        return Warnings(warnings=self.findings).notices

    @model_validator(mode="before")
    @classmethod
    def _with_their_codes(cls, given: Any) -> Any:
        if not isinstance(given, dict) or "notices" not in given:
            return given
        findings = Warnings.model_validate({"warnings": given["findings"], "notices": given["notices"]})
        return given | {"findings": findings.warnings}


class QualityResult(QualitySummary):
    report_id: str


class QualityView(QualitySummary, View):
    genotypes_id: str | None
    phenotypes_id: str | None
    aliases_id: str | None
    family_column: str | None


class MarkerQuality(BaseModel):
    marker: str
    call_rate: float
    allele_frequency: float | None = Field(description="Of the counted allele. Null, like the rest, with no calls")
    minor_allele_frequency: float | None
    heterozygosity: float | None


class SampleQuality(BaseModel):
    id: str
    call_rate: float
    allele_frequency: float | None = Field(description="Of the counted alleles. Null, like the rest, with no calls")
    heterozygosity: float | None
    outlying_heterozygosity: Literal["high", "low"] | None
    duplicate_set: int | None = Field(description="A number shared by samples with one genotype")
    family: str | None
    nearer_family: str | None = Field(description="Set if it fits this family far better than its own")
    pc1: float | None = None
    pc2: float | None = None
    pc3: float | None = None
    pc4: float | None = None
    pc5: float | None = None


class QualityTables(Record, tag="quality_tables"):
    """A report's archive."""

    markers: Rows | None = None
    samples: Rows | None = None
    scores: Rows | None = None
