"""The base of everything that can be stored."""

from collections.abc import Iterable
from dataclasses import MISSING, dataclass, field, fields
from functools import cache
from typing import Any, ClassVar, dataclass_transform

from pydantic import TypeAdapter


def stored_as(name: str, *, default: Any = MISSING) -> Any:
    """Declare a field that is stored under another name than its own, as it must be once it has been renamed."""
    return field(default=default, metadata={"stored_as": name})


def stored_as_json() -> Any:
    """Declare a field that holds Pydantic models, which are stored as plain dictionaries."""
    return field(metadata={"stored_as_json": True})


@dataclass_transform(frozen_default=True, eq_default=False, field_specifiers=(stored_as, stored_as_json))
class Record:
    """A frozen dataclass of arrays, JSON values and other records.

    It is stored under its tag, as in `class Panel(Record, tag="panel")`, so the class may be renamed or moved. One
    with no tag is only a base for others. Give a new field a default, so that older records still open.
    """

    tag: ClassVar[str | None] = None
    by_tag: ClassVar[dict[str, type["Record"]]] = {}

    def __init_subclass__(cls, tag: str | None = None, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls.tag = tag
        dataclass(frozen=True, eq=False)(cls)
        if tag is None:
            return
        holder = Record.by_tag.get(tag, cls)
        if (holder.__module__, holder.__name__) != (cls.__module__, cls.__name__):
            raise TypeError(f"The tag {tag!r} already belongs to {holder.__name__} in {holder.__module__}")
        Record.by_tag[tag] = cls

    @classmethod
    def stored_names(cls: Any) -> dict[str, str]:
        """Return each field's name in storage, by its name in the code."""
        return {each.name: each.metadata.get("stored_as", each.name) for each in fields(cls)}

    @classmethod
    @cache
    def _json_fields(cls: Any) -> dict[str, TypeAdapter[Any]]:
        """The converter of each field that is `stored_as_json`."""
        types: dict[str, Any] = {each.name: each.type for each in fields(cls) if "stored_as_json" in each.metadata}
        return {name: TypeAdapter(annotation) for name, annotation in types.items()}

    @staticmethod
    def from_stored(tag: str, items: Iterable[tuple[str, Any]]) -> "Record":
        """Return the record of that tag, from its fields under their stored names."""
        kind = Record.by_tag[tag]
        name_of = {stored: name for name, stored in kind.stored_names().items()}
        values = {name_of[stored]: value for stored, value in items}
        for name, adapter in kind._json_fields().items():
            values[name] = adapter.validate_python(values[name])
        return kind(**values)

    def items(self) -> list[tuple[str, Any]]:
        """Return the fields, under their stored names."""
        names = self.stored_names()
        values = {name: getattr(self, name) for name in names}
        for name, adapter in self._json_fields().items():
            values[name] = adapter.dump_python(values[name], exclude_unset=True)
        return [(names[name], value) for name, value in values.items()]
