"""Reading replies leniently: servers send null for what they lack, and numbers where the standard has text."""

from typing import Any

Json = dict[str, Any]

LONGEST_TITLE = 200  # characters, of a name that a server gives a dataset
LONGEST_QUOTED_ID = 80  # characters that a message shows: enough to find it
LONGEST_REASON = 300  # characters of a server's own words that a message repeats
MOST_DIGITS = 18  # that a 64-bit integer always holds


def at(value: Any, *keys: str) -> Any:
    """Return what lies at that path of keys, or None."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def text(value: Any, *keys: str) -> str:
    """Return the scalar at that path as text, or "" if there is none.

    >>> text({"a": {"b": 0}}, "a", "b"), text({"a": None}, "a", "b")
    ('0', '')
    """
    value = at(value, *keys)
    return str(value).strip().replace("\0", "") if isinstance(value, str | int | float) else ""


def count(value: Any, *keys: str) -> int | None:
    """Return the whole number at that path, or None."""
    digits = text(value, *keys)
    return int(digits) if digits.isdecimal() and len(digits) <= MOST_DIGITS else None


def listed(value: Any, *keys: str) -> list[Any]:
    """Return the list at that path. A lone value is a list of one."""
    value = at(value, *keys)
    return value if isinstance(value, list) else [] if value is None else [value]


def texts(value: Any, *keys: str) -> list[str]:
    """Return the texts that are listed at that path, without blank ones."""
    return list(filter(None, map(text, listed(value, *keys))))


def rows_of(reply: Json) -> list[Json]:
    """Return the rows of a list's page."""
    return [row for row in listed(reply, "result", "data") if isinstance(row, dict)]


def complaints(reply: Json, levels: tuple[str, ...] = ("ERROR", "WARNING")) -> list[str]:
    """Return what a server objects to in a reply with the status 200."""
    notes = listed(reply, "metadata", "status")
    return [text(note, "message")[:LONGEST_REASON] for note in notes if text(note, "messageType").upper() in levels]
