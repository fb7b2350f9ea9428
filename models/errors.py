"""The error that users read, and help in wording it."""

from collections.abc import Iterable
from itertools import islice


class DataError(ValueError):
    """The input cannot give a sound result. The message names the cause, the place and the remedy."""


def examples(names: Iterable[object], most: int = 5) -> str:
    """The first few names, quoted, for a message.

    >>> examples("abc", most=2)
    "'a', 'b', ..."
    """
    first = [repr(str(name)[:60]) for name in islice(names, most + 1)]
    return ", ".join(first if len(first) <= most else [*first[:most], "..."])
