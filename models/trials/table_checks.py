"""Checks of a table of phenotypes: its numeric columns, records entered twice, and plants in several families."""

from itertools import compress
from typing import NamedTuple

import numpy as np

from models.base.errors import DataError
from models.base.notices import Notice, counted
from models.cells.classes import coefficient_of_infection
from models.cells.id_column import Column
from models.cells.names import LAYOUT_NAME, PARENT_NAME, named
from models.cells.numerals import MISSING_NUMBERS, readings
from models.cells.phenotypes import Phenotypes
from models.numerics.levels import repeated
from models.trials.distributions import ScoreDistribution, far_outliers

LARGEST_SCORE = 1e100  # its square is finite
MOST_SHOWN = 10  # IDs, and rows of each, so that a message stays short
MOST_SAMPLED = 1000  # cells, which are enough to tell a column of numbers from one of words
ONE_A_PLOT = 0.98  # the share of rows that a layout must tell apart, which allows for a few slips


class ScoreChecks(NamedTuple):
    distributions: list[ScoreDistribution]  # one for each numeric column
    scored: set[str]  # the plants that have a score
    findings: list[Notice]


def check_scores(phenotypes: Phenotypes) -> ScoreChecks:
    """Return how each numeric column is spread, with findings on stray values and on empty columns."""
    distributions = []
    empty = []
    findings = []
    is_scored = np.zeros(len(phenotypes.ids), bool)
    for name in phenotypes.columns:
        if name == phenotypes.id_column:
            continue
        labels = list(filter(None, phenotypes.labels(name)))
        if not labels:
            empty.append(name)
            continue
        try:
            column = phenotypes.scores(name)
        except DataError as error:
            if _are_mostly_scores(labels) and not _is_factor(name):
                findings.append(_unusable_scores(error))
            continue
        huge = np.abs(column) > LARGEST_SCORE
        if np.isnan(column).all():
            empty.append(name)
        elif huge.any():
            place = phenotypes.place(int(huge.argmax()), name)
            findings.append(Notice("huge_score", "{place}: the number is too large to be a score.", place=place))
        else:
            far = np.flatnonzero(far_outliers(column)).tolist()
            distributions.append(ScoreDistribution.of(phenotypes, name, column, far))
            if not _is_factor(name):
                findings += _on_outliers(phenotypes, name, column, far)
                is_scored |= ~np.isnan(column)
    findings += _on_empty_columns(empty)
    return ScoreChecks(distributions, set(compress(phenotypes.ids, is_scored)), findings)


def _unusable_scores(error: DataError) -> Notice:
    """The finding on a column that seems meant for scores, but cannot be read as such."""
    return Notice("unusable_scores", "A column of mostly numbers cannot be used as scores. {cause}", cause=error.notice)


def _on_empty_columns(names: list[str]) -> list[Notice]:
    """A finding on the empty columns, if there are any."""
    if not names:
        return []
    subject = counted(names, "column is", "columns are")
    return [Notice("empty_columns", "{subject} empty: {columns}.", subject=subject, columns=names)]


def _are_mostly_scores(labels: list[str]) -> bool:
    """Whether at least half of the filled cells are numbers, percentages or rust readings."""
    filled = [label for label in labels if label.lower() not in MISSING_NUMBERS]
    sample = filled[:: len(filled) // MOST_SAMPLED + 1]
    scores = [label for label in sample if readings(label.rstrip("% ")) or coefficient_of_infection(label) is not None]
    return 2 * len(scores) >= len(sample)


def _is_factor(name: str) -> bool:
    """Whether the column's numbers only name plots, years or parents."""
    return bool(named(LAYOUT_NAME, [name]) or named(PARENT_NAME, [name]))


def _on_outliers(phenotypes: Phenotypes, name: str, column: np.ndarray, far: list[int]) -> list[Notice]:
    if not far:
        return []
    farthest = far[np.abs(column[far] - np.nanmedian(column)).argmax()]
    others = ""
    if len(far) == 2:
        others = Notice("one_more", ", as does one more")
    elif len(far) > 2:
        others = Notice("several_more", ", as do {count:,} more", count=len(far) - 1)
    finding = Notice(
        "far_off_score",
        "{place}: {score:g} lies far from the other scores{others}. "
        "Check for a typing error, or a code that belongs in `missing`.",
        place=phenotypes.place(farthest, name),
        score=column[farthest],
        others=others,
    )
    return [finding]


def check_repeats(phenotypes: Phenotypes) -> list[Notice]:
    """Return findings on repeated rows and, where most plants have one record, on repeated IDs."""
    ids = phenotypes.ids
    by_plant = repeated(ids)
    if not by_plant:
        return []
    others = [Column(name, cells) for name, cells in phenotypes.columns.items() if name != phenotypes.id_column]
    copies = repeated(zip(ids, *(column.cells for column in others if not column.counts_rows), strict=True))
    distinct_rows = len(ids) - sum(len(records) - 1 for records in copies)
    plants = len(set(ids))
    has_one_each = 2 * len(by_plant) <= plants or distinct_rows == plants
    layout = [phenotypes.columns[name] for name in named(LAYOUT_NAME, list(phenotypes.columns))]
    has_one_a_plot = bool(layout) and len(set(zip(ids, *layout, strict=True))) >= ONE_A_PLOT * distinct_rows

    findings = []
    if copies and (has_one_each or has_one_a_plot):
        findings.append(
            Notice(
                "repeated_rows",
                "{file} has repeated rows, equal in every cell: {records}. "
                "If they were entered twice, remove the copies.",
                file=phenotypes.file,
                records=_listed(phenotypes, copies),
            )
        )
    copied = set(map(tuple, copies))
    differing = [records for records in by_plant if tuple(records) not in copied]
    if differing and has_one_each:
        findings.append(
            Notice(
                "repeated_ids",
                "Most plants in {file} have one record, but these IDs are repeated: {records}. "
                "Correct the IDs or, if they are replicates, give the training a `design` or `trait.combine`.",
                file=phenotypes.file,
                records=_listed(phenotypes, differing),
            )
        )
    return findings


def _listed(phenotypes: Phenotypes, groups: list[list[int]]) -> str:
    shown = []
    for records in groups[:MOST_SHOWN]:
        rows = ", ".join(str(phenotypes.lines[record]) for record in records[:MOST_SHOWN])
        shown.append(f"{phenotypes.ids[records[0]]!r} (rows {rows}{', ...' * (len(records) > MOST_SHOWN)})")
    more = f", and {len(groups) - MOST_SHOWN:,} more" if len(groups) > MOST_SHOWN else ""
    return ", ".join(shown) + more


def plant_families(phenotypes: Phenotypes, column: str) -> tuple[dict[str, str], list[Notice]]:
    """Return the family of each plant whose records agree on one, and a finding on the others."""
    pairs = [(id, family) for id, family in zip(phenotypes.ids, phenotypes.labels(column), strict=True) if family]
    family_of = dict(pairs)
    conflicting = sorted({id for id, family in pairs if family != family_of[id]})
    if not conflicting:
        return family_of, []
    for id in conflicting:
        del family_of[id]
    finding = Notice(
        "several_families",
        "{subject} records in several families, and {verb} checked against none: {plants}.",
        subject=counted(conflicting, "plant has", "plants have"),
        verb="is" if len(conflicting) == 1 else "are",
        plants=conflicting,
    )
    return family_of, [finding]
