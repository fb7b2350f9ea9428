"""What a user can say about a file that its content does not."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from app.formats.codings import MOST_PLOIDY, coding_name
from models.base.parameters import LONGEST_NAME
from models.genotypes.map_units import MapUnit


class ReadOptions(BaseModel):
    model_config = ConfigDict(extra="forbid", str_max_length=LONGEST_NAME)

    format: str | None = Field(None, description="Such as `vcf`, `dart` or `table`. By default the content tells.")
    ploidy: int | None = Field(
        None, ge=1, le=MOST_PLOIDY, description="Copies of each chromosome. Unset: what the calls' form shows, or 2."
    )
    coding: str | None = Field(
        None, description="How a table writes calls: `0/1/2` (dosages 0 to the ploidy; default), `-1/0/1` or `0/0.5/1`."
    )
    encoding: str | None = Field(None, description="Text encoding, if not UTF-8, UTF-16 or Windows-1252.")
    header_row: int | None = Field(None, ge=1, description="The row that names the columns. Unset: the content tells.")
    last_row: int | None = Field(None, ge=1, description="The table's last row. Unset: closing means and notes end it.")
    id_column: str | None = Field(None, description="The column of sample IDs.")
    missing: str | None = Field(None, description="More codes for a missing value, separated by commas: `-9,9`.")
    decimal: Literal[".", ","] | None = Field(None, description="The decimal mark, where `1,234` could be either.")
    orientation: Literal["samples_in_rows", "markers_in_rows"] | None = Field(
        None, description="Of a plain table of genotypes. Unset: its names tell, or else a sample a row."
    )
    parents: str | None = Field(
        None, description="For bands and SSRs, the rows of the parents coded -1 and 1, in that order: `HT443,Catuai`."
    )
    map_unit: MapUnit | None = Field(
        None, description="Of positions; M is Morgans. Unset: the file's format or the column's name tells."
    )
    vcf_field: Literal["GT", "DS"] | None = Field(None, description="Read only this field of a VCF file.")
    vcf_filter: Literal["apply", "ignore"] | None = Field(
        None, description="With `ignore`, a VCF file's records that failed a FILTER are kept. Unset: they are left out."
    )
    layout: Literal["wide", "long"] | None = Field(
        None,
        description="Of phenotypes. `long` has a column of trait names and one of values. Unset: the header tells.",
    )
    sheet: str | None = Field(None, description="A workbook's sheet, if it has several with data.")

    @property
    def missing_codes(self) -> list[str]:
        """The codes that `missing` lists."""
        return [code.strip() for code in (self.missing or "").split(",") if code.strip()]

    @field_validator("*", mode="before")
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
