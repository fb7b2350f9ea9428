"""Scores that are written as words: classes with declared values, and field readings of cereal rusts.

A reading such as 10MR is a severity in percent and the host's response. Its score is the coefficient of infection: the
severity times a constant for the response.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from statistics import mean

from models.base.errors import DataError
from models.base.notices import LONGEST_QUOTE, Notice
from models.cells.names import squeezed
from models.cells.numerals import MISSING_LABELS, in_percent, is_value, readings

RESPONSES = {"mr": 0.4, "ms": 0.8, "r": 0.2, "m": 0.6, "x": 0.6, "s": 1.0}
TRACE = 1.0  # percent
NO_INFECTION = {"0", "o", "0.0", "0,0"}
_RESPONSE = "|".join(RESPONSES)
_SEVERITY = r"\d{1,3}(?:[.,]\d)?|trace|tr?"
READING = re.compile(rf"({_SEVERITY})(?:-({_SEVERITY}))?%?[-_]?({_RESPONSE})(?:[-/]?({_RESPONSE}))?")
ONLY_NUMERALS = re.compile(r"[\d\s.,eE+-]*")
FEW = 0.1  # of a column's cells. So few words may be notes on plots that were not scored


def coefficient_of_infection(cell: str) -> float | None:
    """Return the score of a rust reading, or None if it is none. Of two severities or responses, the mean counts.

    >>> [coefficient_of_infection(cell) for cell in ("TR", "10 MR", "80S", "20MR-MS", "10-20S", "0", "MR", "200S")]
    [0.2, 4.0, 80.0, 12.0, 15.0, 0.0, None, None]
    """
    text = squeezed(cell)
    if text in NO_INFECTION:
        return 0.0
    reading = READING.fullmatch(text)
    if not reading:
        return None
    severities = [TRACE if part[0] == "t" else float(part.replace(",", ".")) for part in reading.groups()[:2] if part]
    responses = [RESPONSES[part] for part in reading.groups()[2:] if part]
    return round(mean(severities) * mean(responses), 6) if max(severities) <= 100 else None


def scores_of_words(
    cells: Sequence[str | None], classes: Mapping[str, float], field: str, place: Callable[[int], str]
) -> dict[str, float]:
    """Return the score of each spelling that is a class or a rust reading. `field` is where classes are declared.

    Missing cells are None. Those that remain are to be read as numbers.
    """
    spellings = [cell for cell in dict.fromkeys(cells) if cell]
    scores = _declared(spellings, classes)
    rest = [cell for cell in spellings if cell not in scores and cell.lower() not in MISSING_LABELS]
    if not classes and ONLY_NUMERALS.fullmatch("".join(rest)):
        return {}
    coefficients = {cell: score for cell in rest if (score := coefficient_of_infection(cell)) is not None}
    numbers = {cell for cell in rest if readings(cell) and cell not in coefficients}
    if len(coefficients.keys() - NO_INFECTION) > len(numbers):
        strays = [cell for cell in rest if cell not in coefficients and (cell in numbers or not is_value(cell))]
        if strays:
            raise DataError(
                "not_a_rust_reading",
                "{cells} is not a rust reading like the others, with a severity and a response as in '10MR'. "
                "Complete the readings, or give the scores of these in `{field}`.",
                cells=_where(cells, strays, place),
                field=field,
            )
        return scores | coefficients
    # Beside classes, "none" and "-" are as likely to mean no disease as no score.
    words = [cell for cell in rest if not readings(cell) and (classes or not is_value(cell))]
    has_numbers = any(map(readings, rest))
    are_few = sum(map(set(words).__contains__, cells)) <= FEW * sum(map(bool, cells))
    are_slips = has_numbers and (are_few or all(re.search(r"\d", word) for word in words))
    if words and (classes or not are_slips) and not in_percent(rest):
        raise DataError(
            "undeclared_classes",
            "{cells} is not a finite number. Give each class its score in `{field}`, such as 1 for R, 2 for MR and "
            "3 for S.",
            cells=_where(cells, words, place),
            field=field,
        )
    return scores


def _declared(spellings: list[str], classes: Mapping[str, float]) -> dict[str, float]:
    """Case and spaces do not count, unless they alone tell two classes apart."""
    loosely = {squeezed(name): score for name, score in classes.items()}
    if len(loosely) < len(classes):
        return {cell: classes[cell] for cell in spellings if cell in classes}
    return {cell: loosely[squeezed(cell)] for cell in spellings if squeezed(cell) in loosely}


def _where(cells: Sequence[str | None], spellings: list[str], place: Callable[[int], str]) -> Notice:
    """The subject of a sentence about the cells that have these spellings."""
    wanted = set(spellings)
    count = sum(cell in wanted for cell in cells)
    more = Notice("more_cells", ", like {count:,} more cells ({cells:12}),", count=count - 1, cells=spellings)
    return Notice(
        "cells",
        "{place}: {cell!r}{more}",
        place=place(cells.index(spellings[0])),
        cell=spellings[0][:LONGEST_QUOTE],
        more=more if count > 1 else "",
    )
