"""Warnings and refusals: each is a code with fields, which every interface words in its own way.

    Notice("blank_id", "{place}: the ID is blank. Fill it in, or name another column in `id_column`.", place=place)

The template is for `str.format`, and is never an f-string, so that users' text stays text. A list is shown by its
first five items, or with `{plants:3}` by three. A field may be another notice. Backticks mark a setting of the request:
`name`, or `name=value` with the value to send. The API shows a setting as its field, and a command as its option.
"""

import json
import math
import re
from collections.abc import Collection, Iterable
from itertools import islice
from string import Formatter
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import BaseModel, Field, PlainSerializer, WrapValidator, computed_field, model_validator

UNRECORDED = "unrecorded"  # the code of a warning that release 0.1.0 stored as text alone
MOST_ITEMS = 100  # of a list, that a field keeps
LONGEST_TEXT = 1000  # characters that a field keeps
LONGEST_QUOTE = 60  # characters of a cell that a message shows: enough to find it
SETTING = re.compile(r"`([\w.{}]+)(?:=([^`]+))?`")


class Setting(BaseModel):
    """A field of the request that would settle the matter."""

    setting: str = Field(description="Its path, such as `trait.combine`")
    value: Any = Field(None, description="What to send. Null if only the user can know")

    def __str__(self) -> str:
        if isinstance(self.value, dict):
            return f'send "{self.setting}": {json.dumps(self.value, ensure_ascii=False)}'
        return f"`{self.setting}`" if self.value is None else f"{self.setting}={self.value}"


class NoticeView(BaseModel):
    """A warning or a refusal, for a program."""

    code: str = Field(description="Its kind, which stays the same when its wording changes")
    fields: dict[str, Any] = Field({}, description="Its facts")
    wording: list[str | Setting] = Field([], description="Its text, in which a client may name settings its own way")

    @computed_field(description="The settings that it suggests")  # type: ignore[prop-decorator]
    @property
    def remedies(self) -> list[Setting]:
        return [part for part in self.wording if isinstance(part, Setting)]


class Notice(str):
    """It is its text as the API words it, and so can stand wherever text does. Its `view` has the rest."""

    view: NoticeView

    def __new__(cls, code: str, template: str, /, **fields: Any) -> "Notice":
        facts = {name: _as_json(value) for name, value in fields.items() if not isinstance(value, Setting)}
        return cls.of(NoticeView(code=code, fields=facts, wording=_wording(template, fields)))

    @classmethod
    def of(cls, view: NoticeView) -> "Notice":
        """Return the notice that was stored or sent as this view."""
        notice = str.__new__(cls, "".join(map(str, view.wording)))
        notice.view = view
        return notice

    @classmethod
    def of_text(cls, text: str) -> "Notice":
        """Return the notice itself or, for bare text, one whose code was not recorded."""
        return text if isinstance(text, cls) else cls.of(NoticeView(code=UNRECORDED, wording=[text]))

    @property
    def code(self) -> str:
        return self.view.code

    def __reduce__(self) -> tuple[Any, ...]:
        return Notice.of, (self.view,)


def _keep_notice(value: Any, as_text: Any) -> Notice:
    return value if isinstance(value, Notice) else Notice.of_text(as_text(value))


NoticeText = Annotated[str, WrapValidator(_keep_notice), PlainSerializer(str, str, when_used="json")]


class Warned(BaseModel):
    """A result with warnings. It is stored and sent with their texts, and with their codes beside them."""

    if TYPE_CHECKING:  # each result declares it, at its own place among the fields
        warnings: list[NoticeText]

    @computed_field(description="The same warnings, as codes with fields")  # type: ignore[prop-decorator]
    @property
    def notices(self) -> list[NoticeView]:
        return [Notice.of_text(warning).view for warning in self.warnings]

    @model_validator(mode="before")
    @classmethod
    def _with_their_codes(cls, given: Any) -> Any:
        if not isinstance(given, dict) or "notices" not in given:
            return given
        fields = dict(given)
        notices = (Notice.of(NoticeView.model_validate(view)) for view in fields.pop("notices"))
        by_text: dict[str, Notice] = {notice: notice for notice in notices}
        return fields | {"warnings": [by_text.get(text, text) for text in fields.get("warnings", [])]}

    def warns_of(self, code: str) -> bool:
        """Return whether any of its warnings has that code."""
        return any(notice.code == code for notice in self.notices)


def examples(names: Iterable[object], most: int = 5) -> str:
    """Return the first few names, quoted, for a message.

    >>> examples("abc", most=2)
    "'a', 'b', ..."
    """
    first = [repr(str(name)[:LONGEST_QUOTE]) for name in islice(names, most + 1)]
    return ", ".join(first if len(first) <= most else [*first[:most], "..."])


def counted(items: Collection[object], one: str, several: str) -> Notice:
    """Return the subject of a finding: how many items there are, with the words that agree.

    >>> counted("ab", "marker has", "markers have")
    '2 markers have'
    """
    return Notice("count", "{count:,} {words}", count=len(items), words=one if len(items) == 1 else several)


def _wording(template: str, fields: dict[str, Any]) -> list[str | Setting]:
    parts: list[str | Setting] = []
    end = 0
    for marked in SETTING.finditer(template):
        parts += _filled(template[end : marked.start()], fields)
        value = marked[2] and marked[2].format(**fields)
        parts.append(Setting(setting=marked[1].format(**fields), value=value))
        end = marked.end()
    return _joined([*parts, *_filled(template[end:], fields)])


def _filled(template: str, fields: dict[str, Any]) -> list[str | Setting]:
    formatter = Formatter()
    parts: list[str | Setting] = []
    for text, name, spec, conversion in formatter.parse(template):
        parts.append(text)
        if name is None:
            continue
        value = fields[name]
        if isinstance(value, Notice):
            parts += value.view.wording
        elif isinstance(value, Setting):
            parts.append(value)
        elif _is_list(value):
            parts.append(examples(value, int(spec or 5)))
        else:
            parts.append(format(formatter.convert_field(_plain(value), conversion), spec or ""))
    return parts


def _joined(parts: list[str | Setting]) -> list[str | Setting]:
    joined: list[str | Setting] = []
    for part in parts:
        if isinstance(part, str) and joined and isinstance(joined[-1], str):
            joined[-1] += part
        elif part:
            joined.append(part)
    return joined


def _is_list(value: Any) -> bool:
    return isinstance(value, Collection) and not isinstance(value, str | bytes)


def _plain(value: Any) -> Any:
    return value.item() if getattr(value, "ndim", None) == 0 else value  # a NumPy scalar


def _as_json(value: Any) -> Any:
    value = _plain(value)
    if isinstance(value, Notice):
        return value.view.model_dump(include={"code", "fields"})
    if _is_list(value):
        return [_as_json(item) for item in islice(value, MOST_ITEMS)]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value if isinstance(value, bool | int | float | None) else str(value)[:LONGEST_TEXT]
