"""Dates, as people write them in cells."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import datetime

from models.base.errors import DataError
from models.base.notices import LONGEST_QUOTE

ORDERS = (
    *("%Y-%m-%d", "%d-%m-%Y", "%m-%d-%Y", "%d-%m-%y", "%m-%d-%y", "%y-%m-%d"),
    *("%d-%b-%Y", "%d-%b-%y", "%b-%d-%Y", "%Y-%b-%d", "%d-%B-%Y", "%B-%d-%Y", "%Y-%B-%d"),
)
TIME = re.compile(r"[T ]\d\d?:\d\d.*")
COMPACT = re.compile(r"^((?:19|20)\d\d)(\d\d)(\d\d)$")


def readings(cell: str) -> dict[str, int]:
    """Return the cell's day number under each order of day, month and year that makes it a date.

    >>> list(readings("2024-06-05 09:30")), list(readings("5/6/2024")), readings("35")
    (['%Y-%m-%d'], ['%d-%m-%Y', '%m-%d-%Y'], {})
    """
    text = re.sub(r"[\s/.,]+", "-", COMPACT.sub(r"\1-\2-\3", TIME.sub("", cell)))
    days = {}
    for order in ORDERS:
        with suppress(ValueError):
            days[order] = datetime.strptime(text, order).toordinal()
    return days


def to_days(cells: Iterable[str], place: Callable[[str], str]) -> dict[str, int]:
    """Return each cell's day number. The column must fit one order of day and month: none is guessed."""
    found = {cell: readings(cell) for cell in dict.fromkeys(cells)}
    orders = set(ORDERS)
    for cell, days in found.items():
        orders &= days.keys()
        if not orders:
            raise DataError(
                "not_a_date",
                "{place}: {cell!r} is not a date like the others. Write dates as YYYY-MM-DD.",
                place=place(cell),
                cell=cell[:LONGEST_QUOTE],
            )
    for cell, days in found.items():
        meanings = sorted({days[order] for order in orders})
        if len(meanings) > 1:
            first, second = (datetime.fromordinal(day).date() for day in meanings[:2])
            raise DataError(
                "ambiguous_date",
                "{place}: {cell!r} could be {first} or {second}. Write dates as YYYY-MM-DD.",
                place=place(cell),
                cell=cell,
                first=first,
                second=second,
            )
    return {cell: days[min(orders)] for cell, days in found.items()}
