"""Which columns of a table are traits. One that only numbers or arranges the samples would give the class away."""

import re
from collections.abc import Iterator

import numpy as np

from app.features.classifications.schemas import MOST_TRAITS, ClassificationRequest
from app.formats import Phenotypes
from models.base.errors import DataError
from models.base.notices import Notice
from models.cells.names import ID_NAME, LAYOUT_NAME, PARENT_NAME, SAMPLE, named
from models.cells.numerals import is_value
from models.classification.screening import CONSTANT, separates_classes, varies, why_no_trait

WORD = re.compile(r"[A-Z]+(?![a-z])|[^\W\d_][^\W\d_A-Z]*")
ID_WORD = re.compile(r"(db|uu)?id|barcode")
DESIGN_WORD = re.compile(r"k?folds?|cv|split|groups?|grupo|code|codigo|código|year|timestamp")
NUMBERING = re.compile(rf"({SAMPLE}|lot|tag|order|set|index|unnamed|rownames?)?(no|nr|num|number|\d)?|date")
LARGEST = 1e100

IDS = Notice("id_column", "it holds the IDs")
DIVIDES = Notice("validation_column", "it sets folds or groups")
TEXT = Notice("text_column", "it holds text")
DESIGN = Notice("design_column", "its name is that of an ID, a group or a part of the design")
MAY_BE_IDS = Notice("possible_id_column", "it comes first in a table with no {header}, and may hold IDs", header="`id`")


def choose_traits(
    phenotypes: Phenotypes, request: ClassificationRequest, rows: np.ndarray, y: np.ndarray
) -> tuple[dict[str, np.ndarray], dict[str, Notice]]:
    """Return the traits' values in these rows, and why each other column is no trait."""
    label = phenotypes.column_name(request.label)
    wanted = request.traits or [name for name in phenotypes.columns if name != label]
    names = [phenotypes.column_name(name) for name in wanted]
    if label in names or len(set(names)) < len(names):
        raise DataError(
            "repeated_column",
            "`traits` names the label {label!r}, or a column twice: {columns}.",
            label=label,
            columns=names,
        )
    dividing = set(map(phenotypes.column_name, request.validation.columns if request.validation else ()))
    traits = {}
    reasons = {}
    for name in names:
        reason = None
        if not request.traits:
            reason = DIVIDES if name in dividing else _objection_to_cells(phenotypes, name)
        if not reason:
            values = _numbers(phenotypes, name)[rows]
            reason = _objection_to_values(values, y, name == phenotypes.id_column, is_listed=bool(request.traits))
        if reason:
            reasons[name] = reason
        else:
            traits[name] = values
    if not 0 < len(traits) <= MOST_TRAITS:
        raise DataError(
            "trait_count",
            "{file} has {traits:,} traits. List 1 to {most:,} in `traits`.{left_out}",
            file=phenotypes.file,
            traits=len(traits),
            most=MOST_TRAITS,
            left_out=_listed(list(reasons.items())[:10]),
        )
    return traits, reasons


def column_warnings(traits: dict[str, np.ndarray], reasons: dict[str, Notice], y: np.ndarray) -> Iterator[Notice]:
    """Yield warnings of columns that were left out unexpectedly, and of traits that alone give the class away."""
    for reason in dict.fromkeys(reasons.values()):
        if reason.code in (IDS.code, DIVIDES.code):
            continue
        names = [name for name, its_reason in reasons.items() if its_reason.code == reason.code]
        is_usable = reason.code not in (TEXT.code, CONSTANT.code)
        remedy = Notice("list_in_traits", " To use one, list it in `traits`.") if is_usable else ""
        yield Notice(
            "unused_columns",
            "Not used as a trait, since {reason}: {columns:10}.{remedy}",
            reason=reason,
            columns=names,
            remedy=remedy,
        )
    decisive = [name for name, values in traits.items() if separates_classes(values, y)]
    if decisive:
        yield Notice(
            "decisive_traits",
            "{traits} alone tells every class apart. If it is no measurement, leave it out of `traits`.",
            traits=decisive,
        )


def _listed(reasons: list[tuple[str, Notice]]) -> str:
    """A sentence for each column, as one notice."""
    if not reasons:
        return ""
    (column, reason), *rest = reasons
    return Notice(
        "unused_column", " {column!r} is left out: {reason}.{rest}", column=column, reason=reason, rest=_listed(rest)
    )


def _objection_to_cells(phenotypes: Phenotypes, name: str) -> Notice | None:
    """A column of mostly numbers is a trait, so that a slip in one cell is refused and does not cost the column."""
    cells = [cell for cell in phenotypes.labels(name) if cell]
    numeric = set(filter(is_value, set(cells)))
    is_text = 2 * sum(cell in numeric for cell in cells) < len(cells)
    has_whole_numbers = not any(re.search(r"[.,]\d*[1-9]", cell) for cell in numeric)
    if name == phenotypes.id_column and (is_text or named(ID_NAME, [name])):
        return IDS
    words = WORD.findall(name)
    arranges = named(DESIGN_WORD, words) or any(named(rule, [name]) for rule in (NUMBERING, LAYOUT_NAME, PARENT_NAME))
    if named(ID_WORD, words) or named(ID_NAME, [name]) or (arranges and has_whole_numbers):
        return DESIGN
    if name == phenotypes.id_column and has_whole_numbers:
        return MAY_BE_IDS
    return TEXT if is_text else None


def _objection_to_values(values: np.ndarray, y: np.ndarray, may_be_ids: bool, is_listed: bool) -> Notice | None:
    if is_listed:
        return None if varies(values) else CONSTANT
    reason = why_no_trait(values, y)
    if reason:
        return reason
    return MAY_BE_IDS if may_be_ids and separates_classes(values, y) else None


def _numbers(phenotypes: Phenotypes, name: str) -> np.ndarray:
    try:
        numbers = phenotypes.numbers(name)
    except DataError as error:
        raise DataError(
            "unreadable_trait", "{cause} If the column is no trait, list the others in `traits`.", cause=error.notice
        ) from None
    is_huge = np.abs(numbers) > LARGEST
    if is_huge.any():
        place = phenotypes.place(int(is_huge.argmax()), name)
        raise DataError("huge_value", "{place}: this is too large for a measurement. Correct it.", place=place)
    return numbers
