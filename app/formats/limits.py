"""How much a file may hold, and how long a text from outside may be.

Sizes are checked before the memory is spent. Texts are limited because lists, tables and messages repeat them.
"""

from typing import Any

from models.base.errors import DataError
from models.base.notices import LONGEST_QUOTE
from models.base.parameters import LONGEST_NAME
from models.base.record import Record

MOST_BYTES = 4 * 2**30  # after decompression
MOST_LINE_BYTES = 2**25
MOST_LINES = 10**8  # of any text, such as a report with a call a line
MOST_ROWS = 2 * 10**6  # of a grid of calls
MOST_COLUMNS = 2 * 10**6
MOST_CALLS = 10**9
MOST_SPELLINGS = 2**16 - 1  # different ways in which one file writes its calls
LONGEST_TEXT = 10_000  # characters, of what is no name, such as a cell of notes
NAMES = {"samples", "ids", "names", "chromosomes", "header", "rows", "classes", "traits"}
ALLELES = {"counted", "other"}  # an insertion's bases can be of any length


def require_within(file: str, count: int, limit: int, what: str) -> None:
    """Refuse a file whose count of `what` is above the limit."""
    if count > limit:
        raise DataError(
            "file_too_large",
            "{file} is above the limit of {limit:,} {what}. Send fewer markers or samples at a time.",
            file=file,
            limit=limit,
            what=what,
        )


def require_short_texts(source: str, content: Any, field: str = "") -> None:
    """Refuse an overlong text anywhere in records, dictionaries and lists. Its `field` tells whether it is a name."""
    if isinstance(content, Record):
        for name, part in content.items():
            if name not in ALLELES:
                require_short_texts(source, part, name)
    elif isinstance(content, dict):
        require_short_texts(source, list(content), "names")
        require_short_texts(source, list(content.values()))
    elif isinstance(content, list | tuple):
        types = set(map(type, content)) - {type(None)}
        if types == {str}:  # a column of a million cells is checked in one pass
            require_short_texts(source, max(filter(None, content), key=len, default=""), field)
        elif types - {int, float, bool}:
            for part in content:
                require_short_texts(source, part, field)
    elif isinstance(content, str):
        _require_short(source, content, is_name=field in NAMES)


def _require_short(source: str, text: str, is_name: bool) -> None:
    what, limit = ("an ID or a name", LONGEST_NAME) if is_name else ("a text", LONGEST_TEXT)
    if len(text) > limit:
        raise DataError(
            "text_too_long",
            "{source} has {what} of {length:,} characters, which starts {start!r}. "
            "Shorten it to {limit:,} at most, or look for a missing separator.",
            source=source,
            what=what,
            length=len(text),
            start=text[:LONGEST_QUOTE],
            limit=limit,
        )
