"""Numbers and missing values, as people write them in cells."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache

import numpy as np

from models.base.errors import DataError
from models.base.notices import LONGEST_QUOTE, Notice

MISSING_LABELS = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "."})
MISSING_NUMBERS = MISSING_LABELS | {"n.a.", "none", "-", "--", "\N{EN DASH}", "\N{EM DASH}", "?", "*"}
RARE_WORD = 0.1  # of the filled cells. A commoner word is a class, not a code for missing


def _numeral(decimal: str, thousands: str) -> re.Pattern[str]:
    grouped = rf"[1-9][0-9]{{0,2}}(?:[{thousands}\s'\u2019][0-9]{{3}})+"
    return re.compile(rf"[-+]?(?:(?:[0-9]+|{grouped})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE][-+]?[0-9]+)?")


THOUSANDS = {".": ",", ",": "."}  # by the decimal mark
NUMERALS = {mark: _numeral(mark, thousands) for mark, thousands in THOUSANDS.items()}
ANY_NUMERAL = re.compile("|".join(numeral.pattern for numeral in NUMERALS.values()))
GROUPING = {mark: re.compile(rf"[{thousands}\s'\u2019]") for mark, thousands in THOUSANDS.items()}


def readings(cell: str) -> dict[str, float]:
    """Return the cell's value under each decimal mark that makes it a number.

    >>> readings("3,5"), readings("1,234"), readings("tall")
    ({',': 3.5}, {'.': 1234.0, ',': 1.234}, {})
    """
    if cell.isascii() and cell.isdigit():
        return dict.fromkeys(NUMERALS, float(cell))
    cell = cell.replace("\N{MINUS SIGN}", "-")
    return {
        mark: float(GROUPING[mark].sub("", cell).replace(",", "."))
        for mark, numeral in NUMERALS.items()
        if numeral.fullmatch(cell)
    }


def is_number(cell: str) -> bool:
    """Return whether the cell is a number under either decimal mark."""
    return bool(ANY_NUMERAL.fullmatch(cell.replace("\N{MINUS SIGN}", "-")))


def is_value(cell: str) -> bool:
    """Return whether the cell is a number or stands for a missing one."""
    return cell.lower() in MISSING_NUMBERS or is_number(cell)


def in_percent(spellings: Sequence[str]) -> bool:
    """Return whether every number but 0 has a percent sign. If only some had, 0.5 could be 0.5% or 50%."""
    signed = [cell.endswith("%") for cell in spellings if cell != "0" and cell.lower() not in MISSING_NUMBERS]
    return any(signed) and all(signed)


def code_values(codes: Iterable[str]) -> list[float]:
    """Return the values of the missing codes that are numbers, so that -9 also covers -9.0."""
    return [found["."] for found in map(readings, codes) if "." in found]


def to_numbers(
    cells: Sequence[str | None],
    place: Callable[[int], str],
    missing: Sequence[str] = (),
    decimal: str | None = None,
    neighbours: Iterable[str | None] = (),
) -> np.ndarray:
    """Return a column as float64, with NaN for missing.

    Unless `decimal` is declared, a cell like 1,234 takes the mark that the column shows, or else its `neighbours`.
    It is in thousands only beside a cell that must be, such as 1,234,567.
    """
    absent = MISSING_NUMBERS | {code.lower() for code in missing}
    spellings = [cell for cell in dict.fromkeys(cells) if cell and cell.lower() not in absent]
    unit = "% " if in_percent(spellings) else ""
    found = {cell: readings(cell.rstrip(unit)) for cell in spellings}

    @cache
    def shown_by_file() -> set[str]:
        return _marks(map(readings, filter(None, set(neighbours))))

    @cache
    def mark_if_it_has(sign: str) -> str | None:
        """The decimal mark of an unclear cell with this sign in it."""
        other = THOUSANDS[sign]
        shown = _marks(found.values())
        if shown == {other} and any(sign in cell and len(values) == 1 for cell, values in found.items()):
            return other
        shown = shown or shown_by_file()
        return sign if (shown == {","} if sign == "," else "," not in shown) else None

    # Give each spelling one value. `values` holds what it would be with each decimal mark.
    numbers: dict[str | None, float] = {}
    for cell, values in found.items():
        if decimal:
            values = {decimal: values[decimal]} if decimal in values else {}
        elif len(set(values.values())) > 1:
            mark = mark_if_it_has("," if "," in cell else ".")
            if not mark:
                raise DataError(
                    "ambiguous_decimal",
                    "{place}: {cell!r} could be {with_point:g} or {with_comma:g}. "
                    "Send the file with `decimal` set to its decimal mark, '.' or ','.",
                    place=place(cells.index(cell)),
                    cell=cell,
                    with_point=values["."],
                    with_comma=values[","],
                )
            values = {mark: values[mark]}
        numbers[cell] = next(iter(values.values()), math.nan)
    strays = [cell for cell, number in numbers.items() if cell and not math.isfinite(number)]
    if strays:
        raise _not_numbers(cells, strays, place)
    column = np.array([numbers.get(cell, math.nan) for cell in cells], np.float64)
    column[np.isin(column, code_values(missing))] = np.nan
    return column


def _not_numbers(cells: Sequence[str | None], strays: list[str], place: Callable[[int], str]) -> DataError:
    """Only a rare word may be a code for missing. To say so of a typing error or a common class would lose scores."""
    count = sum(map(set(strays).__contains__, cells))
    more = Notice("more_cells", ", nor are {count:,} more cells ({cells})", count=count - 1, cells=strays)
    is_rare = count <= max(RARE_WORD * sum(map(bool, cells)), 1)
    remedy = "Correct these cells." if count > 1 else "Correct the cell."
    if is_rare and not any(re.search(r"\d", stray) for stray in strays):
        remedy = Notice(
            "number_or_missing",
            "Write the number or, if nothing was measured, empty the cell or list the word in `missing`.",
        )
    return DataError(
        "not_a_number",
        "{place}: {cell!r} is not a finite number{more}. {remedy}",
        place=place(cells.index(strays[0])),
        cell=strays[0][:LONGEST_QUOTE],
        more=more if count > 1 else "",
        remedy=remedy,
    )


def _marks(cells: Iterable[dict[str, float]]) -> set[str]:
    """The decimal marks of the cells that can be read in one way only."""
    return {mark for values in cells if len(values) == 1 for mark in values}
