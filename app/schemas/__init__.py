"""The shapes of requests and replies, which the API and the worker share."""

from datetime import UTC, datetime
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, ConfigDict

from app.store.tables import Resource

# SQLite hands times back without their zone.
Time = Annotated[datetime, AfterValidator(lambda time: time.replace(tzinfo=time.tzinfo or UTC).astimezone(UTC))]


def examples(*bodies: dict[str, Any]) -> ConfigDict:
    return ConfigDict(json_schema_extra={"examples": list(bodies)})


class View(BaseModel):
    """A stored row as clients see it: its columns and its summary, side by side."""

    id: str
    created_at: Time

    @classmethod
    def of(cls, row: Resource) -> Self:
        return cls.model_validate(vars(row) | getattr(row, "summary", {}))
