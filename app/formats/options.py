"""What a user can say about a file that its content does not."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from app.formats.codings import coding_name


class ReadOptions(BaseModel):
    model_config = ConfigDict(extra="forbid")

    format: str | None = Field(None, description="`table` (CSV or TSV) or `plink`. By default the content tells.")
    ploidy: int | None = Field(None, ge=1, le=16, description="Copies of each chromosome. 2 by default.")
    coding: str | None = Field(
        None, description="How a table writes calls: `0/1/2` (dosages 0 to the ploidy; default), `-1/0/1` or `0/0.5/1`."
    )
    encoding: str | None = Field(None, description="Text encoding, if not UTF-8, UTF-16 or Windows-1252.")
    id_column: str | None = Field(None, description="The column of sample IDs.")
    missing: str | None = Field(None, description="More codes for a missing value, separated by commas: `-9,9`.")
    decimal: Literal[".", ","] | None = Field(None, description="The decimal mark, where `1,234` could be either.")

    @property
    def missing_codes(self) -> list[str]:
        return [code.strip() for code in (self.missing or "").split(",") if code.strip()]

    @field_validator("format", "ploidy", "coding", "encoding", "id_column", "missing", "decimal", mode="before")
    @classmethod
    def _blank_is_unset(cls, value: object) -> object:
        return (value.strip() or None) if isinstance(value, str) else value

    @field_validator("coding")
    @classmethod
    def _known_coding(cls, coding: str | None) -> str | None:
        return coding and coding_name(coding)

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, encoding: str | None) -> str | None:
        try:
            "a".encode(encoding or "utf-8")
        except (LookupError, ValueError):
            raise ValueError(f"{encoding!r} is not a text encoding. Examples: utf-8, cp1250, shift_jis.") from None
        return encoding
