"""What a reader understood about a file: gathered a part at a time, and kept with the dataset."""

from pydantic import ConfigDict, Field, SerializerFunctionWrapHandler, model_serializer

from models.base.notices import NoticeText, Warned


class Understood(Warned):
    """How a dataset's files were read. A field that does not apply is absent, and each format adds its own."""

    model_config = ConfigDict(extra="allow")

    format: str | None = None
    coding: str | None = Field(None, description="How the calls were written")
    coding_declared: bool | None = Field(None, description="Whether `coding` was set in the upload")
    map_unit: str | None = None
    map_unit_stated: bool = Field(True, description="False where the format's usual unit of positions is not assumed")
    sheet: str | None = Field(None, description="The workbook's sheet that was read")
    bad_calls: int = Field(0, description="Calls that were read as missing, as they hold an allele their marker lacks")
    id_column: str | None = Field(None, description="Null where several columns could hold the IDs")
    id_declared: bool | None = Field(None, description="Whether `id_column` was set in the upload")
    id_candidates: list[str] | None = Field(None, description="The columns that could hold the IDs, if several")
    connection: str | None = Field(None, description="The BrAPI connection that it came from")
    id_from: str | None = Field(None, description="The BrAPI field that gave the IDs")
    warnings: list[NoticeText] = Field([])

    @model_serializer(mode="wrap")
    def _without_unset_fields(self, serialize: SerializerFunctionWrapHandler):  # type: ignore[no-untyped-def]
        # A return type here would replace the fields in the OpenAPI document.
        unset = Understood.model_fields.keys() - self.model_fields_set - {"warnings"}
        return {name: value for name, value in serialize(self).items() if name not in unset}


def warn_if(condition: object, text: str) -> Understood:
    """Return a part that holds the warning if the condition is true, and none otherwise."""
    return Understood(warnings=[text] if condition else [])


def combined(*parts: Understood) -> Understood:
    """Return the parts as one, with all their warnings. Of any other field, the last part that sets it decides."""
    fields = {name: value for part in parts for name, value in part if name in part.model_fields_set}
    fields["warnings"] = [text for part in parts for text in part.warnings]
    return Understood(**fields)
