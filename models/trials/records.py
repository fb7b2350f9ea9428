"""Scores combined within plots, as the records of a trial."""

from dataclasses import dataclass, replace

import numpy as np

from models.base.errors import DataError
from models.numerics.levels import count, crossed, group_means, representatives
from models.trials.design import Term, Trial
from models.trials.evaluations import Evaluations, Scoring
from models.trials.layout import Layout
from models.trials.score_sheet import HIGHEST, LOWEST, RECORDS, ScoreSheet
from models.trials.trait import ScoreScale

OFF_SEASON_DAYS = 180
BETWEEN_CROPS_DAYS = 90  # where a year has two
MOST_SHIFT = 0.25  # of the plants' SD. A smaller shift changes few ranks
LEAST_WEIGHT = 1e-9  # of the largest. A smaller one is lost in rounding


@dataclass(frozen=True)
class Records:
    trial: Trial  # in an order that does not depend on the table's
    of_score: np.ndarray  # each score's record
    season_days: float | None  # that areas were scaled to

    def take(self, kept: np.ndarray) -> "Records":
        """Return the records that `kept` marks, for a sheet of just their scores."""
        of_score = (np.cumsum(kept) - 1)[self.of_score[kept[self.of_score]]]
        return replace(self, trial=self.trial.take(np.flatnonzero(kept)), of_score=of_score)

    def averaged(self, sheet: ScoreSheet) -> tuple[np.ndarray, np.ndarray]:
        """Return the scores that plants' values average, and their plants. A plot's maximum counts as a score."""
        return (sheet.scores, sheet.plants) if sheet.scoring.combine == "mean" else (self.trial.y, self.trial.plants)

    def score_scale(self, sheet: ScoreSheet) -> ScoreScale:
        """Return what plants' values are made from. A table of adjusted values says that in columns of its own."""
        if {LOWEST, HIGHEST, RECORDS} <= sheet.phenotypes.columns.keys():
            scores = np.union1d(sheet.numbers(LOWEST), sheet.numbers(HIGHEST))
            return ScoreScale(scores, np.unique(sheet.numbers(RECORDS).clip(1)))
        scores, plants = self.averaged(sheet)
        return ScoreScale(np.unique(scores), np.unique(np.bincount(plants)))


def read_records(sheet: ScoreSheet, layout: Layout) -> Records:
    """Return the trial's records, or refuse scores that cannot be combined fairly."""
    scoring = sheet.scoring
    plots = _plots(sheet, scoring, layout)
    evaluations = Evaluations(
        sheet.scores, plots, _days(sheet, scoring), _trials(sheet, layout), sheet.place, sheet.subject
    )
    scoring.refuse_outliers(evaluations, sheet.plants)
    if scoring.combine == "mean" and not scoring.allow_unequal_evaluations:
        _refuse_unequal_occasions(sheet, scoring, layout)
    if scoring.combine == "audpc" and scoring.date_column and scoring.plot_columns is None:
        _refuse_several_seasons(sheet, evaluations)
    y = scoring.combined(evaluations)

    def means(values: np.ndarray) -> np.ndarray:
        order = np.argsort(values)
        return np.bincount(plots[order], values[order]) / np.bincount(plots)

    scores = representatives(plots)
    weights = means(_weights(sheet, scoring))
    covariates = {column: means(sheet.numbers(column)) for column in layout.covariates}
    factors = [term.levels[scores] for term in layout.fixed + layout.random]
    order = np.lexsort([y, weights, *covariates.values(), *factors, sheet.plants[scores]])

    def by_record(terms: list[Term]) -> list[Term]:
        return [replace(term, levels=term.levels[scores[order]]) for term in terms]

    trial = Trial(
        y[order],
        sheet.plants[scores[order]],
        weights[order],
        {column: values[order] for column, values in covariates.items()},
        by_record(layout.fixed),
        by_record(layout.random),
    )
    return Records(trial, np.argsort(order)[plots], evaluations.season_days or None)


def _plots(sheet: ScoreSheet, scoring: Scoring, layout: Layout) -> np.ndarray:
    """Which scores become one record."""
    wide = len(sheet.names) > 1
    if scoring.combine is None and wide:
        raise DataError(
            "uncombined_columns",
            "The trait has several columns ({columns}). Say how they become one value: set `{prefix}combine` to "
            "'max', 'min', 'mean' or 'audpc'.",
            columns=sheet.names,
            prefix=scoring.prefix,
        )
    if not sheet.declares_plots:
        if scoring.combine is None or (scoring.combine == "mean" and (layout.is_empty or not wide)):
            return np.arange(len(sheet.scores))  # the model averages them, and counts each
        if layout.is_empty and scoring.combine != "audpc":
            return sheet.plants
        if wide:
            return crossed(sheet.rows)
    plots = sheet.plots(layout.columns)
    if scoring.date_column or scoring.combine == "audpc":
        _require_one_score_a_date(sheet, scoring, plots)
    return plots


def _require_one_score_a_date(sheet: ScoreSheet, scoring: Scoring, plots: np.ndarray) -> None:
    if scoring.date_column and scoring.combine != "audpc":
        visits = crossed(plots, sheet.factor([scoring.date_column]))
    else:
        visits = crossed(plots, np.unique(_days(sheet, scoring), return_inverse=True)[1])
    if count(visits) < len(visits):
        first, second = np.flatnonzero(visits == np.bincount(visits).argmax())[:2]
        raise DataError(
            "scored_twice_on_a_date",
            "{subject} was scored on the same date in row {row}. If these are different plots, name the columns that "
            "tell them apart in `{prefix}plot_columns`.",
            subject=sheet.subject(second),
            row=sheet.phenotypes.lines[sheet.rows[first]],
            prefix=scoring.prefix,
        )


def _refuse_several_seasons(sheet: ScoreSheet, evaluations: Evaluations) -> None:
    """The area between two seasons would outweigh the seasons' own."""
    order = np.lexsort((evaluations.days, evaluations.plots))
    intervals = np.where(np.diff(evaluations.plots[order]) == 0, np.diff(evaluations.days[order]), np.nan)
    if np.isnan(intervals).all():
        return
    longest = int(np.nanargmax(intervals))
    usual = np.nanmedian(intervals)
    if intervals[longest] > min(max(OFF_SEASON_DAYS, 2 * usual), max(BETWEEN_CROPS_DAYS, 4 * usual)):
        raise DataError(
            "several_seasons",
            "{subject} was scored {days:g} days after its last score, as if in another season. Add a column {column} "
            "that names them. If it is all one curve, name the columns that tell plots apart in "
            "`{prefix}plot_columns`, or the ID column if there are none.",
            subject=sheet.subject(order[longest + 1]),
            days=intervals[longest],
            column="`season`",
            prefix=sheet.scoring.prefix,
        )


def _refuse_unequal_occasions(sheet: ScoreSheet, scoring: Scoring, layout: Layout) -> None:
    """A mean flatters a plant that missed a severe date or year. A gap that matters little is let through."""
    trials = _trials(sheet, layout)
    occasions = crossed(trials, sheet.factor([scoring.date_column]) if scoring.date_column else sheet.columns)
    plants = crossed(trials, sheet.plants)

    effects = group_means(sheet.scores - group_means(sheet.scores, plants), occasions)
    shifts = group_means(effects, plants) - group_means(effects, trials)
    if np.abs(shifts).max() > max(MOST_SHIFT * group_means(sheet.scores, plants).std(), 1e-9):
        raise DataError(
            "unequal_dates",
            "{subject} was not scored on the same dates or in the same years as the others, which shifts its mean by "
            "about {shift:.2g}. Give each score a row and name the column of dates or years in a design's `fixed`, "
            "or set `{prefix}allow_unequal_evaluations`.",
            subject=sheet.subject(int(np.abs(shifts).argmax())),
            shift=np.abs(shifts).max(),
            prefix=scoring.prefix,
        )


def _days(sheet: ScoreSheet, scoring: Scoring) -> np.ndarray:
    if scoring.combine != "audpc":
        return np.zeros(len(sheet.scores))
    return sheet.days(scoring.date_column) if scoring.date_column else np.array(scoring.days)[sheet.columns]


def _trials(sheet: ScoreSheet, layout: Layout) -> np.ndarray:
    """Groups whose means the design removes, so that each may have its own schedule of evaluations."""
    environments = [column for column in layout.columns if column in sheet.environment_columns]
    removed = [term.levels for term in layout.fixed if term.role == "removed"]
    return sheet.factor(environments) if environments or not removed else min(removed, key=count)


def _weights(sheet: ScoreSheet, scoring: Scoring) -> np.ndarray:
    column = scoring.weight_column or (sheet.phenotypes.weight_columns or {}).get(sheet.names[0])
    if column is None:
        return np.ones(len(sheet.scores))
    weights = sheet.numbers(column)
    if weights.min() <= LEAST_WEIGHT * weights.max():
        raise DataError(
            "bad_weight",
            "{subject} has the weight {weight:g}. Weights must be positive and within a billionfold of each other. To "
            "leave a record out, empty its score.",
            subject=sheet.subject(int(weights.argmin()), column),
            weight=weights.min(),
        )
    return weights
