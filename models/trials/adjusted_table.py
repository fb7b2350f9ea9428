"""From a table of plots to a table with a value and a weight for each plant."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from models.base.errors import DataError
from models.base.notices import Notice
from models.cells.phenotypes import Phenotypes
from models.numerics.levels import count, nests, representatives
from models.trials.adjustment import Components, adjust
from models.trials.design import Design
from models.trials.evaluations import Scoring
from models.trials.records import Records
from models.trials.score_sheet import GROUP, HIGHEST, LOWEST, RECORDS, ScoreSheet
from models.trials.unfitted_columns import UnfittedColumns

MOST_CLASSES = 101  # as of whole percentages


@dataclass(frozen=True)
class AdjustedTable:
    table: Phenotypes
    records: int  # that were fitted, after any evaluations were combined
    components: Components
    warnings: list[str]


def adjust_table(
    plots: Phenotypes, scoring: Scoring, design: Design, progress: Callable[[float], None] = lambda share: None
) -> AdjustedTable:
    """Return the plants' values with the design's effects removed, and the variances that were found."""
    sheet = ScoreSheet.read(plots, scoring)
    if not sheet.ids:
        raise DataError(
            "no_scores", "{file} has no score in {columns}. Name another `trait`.", file=plots.file, columns=sheet.names
        )
    unfitted = UnfittedColumns.of(sheet, design)
    records = unfitted.records
    trial = records.trial
    adjustment = adjust(trial, progress)
    unfitted.refuse_unlike_groups(np.arange(len(sheet.ids)), adjustment.values)
    warnings = adjustment.warnings + unfitted.warnings
    figures = {"weight": adjustment.weights, RECORDS: np.bincount(trial.plants), **_score_ranges(sheet, records)}
    groups = trial.groups
    if count(groups) > 1:
        figures[GROUP] = groups + 1
        warnings.append(
            Notice(
                "unlinked_parts",
                "No plant links {parts} parts of the trial, so their means were made equal, and any genetic gain "
                "between them is lost. Compare values only within a {column!r}. A training compares across them "
                "through the markers.",
                parts=count(groups),
                column=GROUP,
            )
        )
    return AdjustedTable(_table(sheet, adjustment.values, figures), len(trial.y), adjustment.components, warnings)


def _score_ranges(sheet: ScoreSheet, records: Records) -> dict[str, np.ndarray]:
    """On a scale of a few classes, each plant's lowest and highest score, by which a training places its cut."""
    scores, plants = records.averaged(sheet)
    if len(np.unique(scores)) > min(MOST_CLASSES, len(scores) / 2):
        return {}
    lowest = np.full(len(sheet.ids), np.inf)
    highest = np.full(len(sheet.ids), -np.inf)
    np.minimum.at(lowest, plants, scores)
    np.maximum.at(highest, plants, scores)
    return {LOWEST: lowest, HIGHEST: highest}


def _table(sheet: ScoreSheet, values: np.ndarray, figures: dict[str, np.ndarray]) -> Phenotypes:
    """The plants' values, their `figures` with the weights first, and every column that is constant within plants."""
    source = sheet.phenotypes
    columns: dict[str, list[str | None]] = {source.id_column: list(sheet.ids)}
    trait = sheet.names[0] if len(sheet.names) == 1 else str(sheet.scoring.combine)
    for name, figure in (trait, values), *figures.items():
        columns[f"adjusted_{name}" if name in columns else name] = list(map(repr, figure.tolist()))
    computed = list(columns)[1:]
    rows = sheet.rows[representatives(sheet.plants)].tolist()
    for name, cells in source.columns.items():
        if name not in [*columns, *sheet.names] and nests(sheet.plants, sheet.levels(name)):
            columns[name] = [cells[row] for row in rows]
    return Phenotypes(
        file=f"{source.file} (adjusted)",
        id_column=source.id_column,
        ids=sheet.ids,
        lines=list(range(2, len(rows) + 2)),
        columns=columns,
        missing=source.missing,
        decimal=source.decimal,
        computed=computed,
        weight_columns={computed[0]: computed[1]},
    )
