"""Splits that divide a trial's records, and the values that they hold out.

A held-out value is the mean of a plant's records in one environment and one fold. Those records are first adjusted by
the design, and then centred within each of its fixed terms, so that no level of a site or a year is left to predict.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from models.base.errors import DataError
from models.base.notices import Notice
from models.fitting.mixed.factor_model import FixedPart
from models.fitting.observations import Observations
from models.numerics.levels import count, crossed, group_means, nests, representatives
from models.trials.plant_values import PlantValues, TraitRecords
from models.trials.score_sheet import ScoreSheet
from models.validation.questions import Question
from models.validation.splits import Split, Validation, given_splits

FEWEST_EARLIER_PLANTS = 10  # that a year can be predicted from
MOSTLY = 0.5
DIGITS = re.compile(r"\d+")


def question_of(validation: Validation | None, sheet: ScoreSheet) -> Question:
    """Return what a validation asks of the training plants' scores."""
    if validation and validation.forward is not None:
        return "next_year"
    if validation and validation.untested_column is not None:
        return "untested_environments"
    if validation and validation.fold_column is not None:
        return "new_plants" if nests(sheet.plants, sheet.factor([validation.fold_column])) else "untested_environments"
    return "new_plants"


@dataclass(frozen=True)
class RecordSplits:
    question: Question
    values: Observations  # the rows that the splits divide. Plants are numbered as in the training
    environments: list[str]  # the names of `values.environment`
    splits: list[Split]
    value_of_record: np.ndarray  # -1 for a record of a plant that is not in the training, such as a check
    in_training: Callable[[str], np.ndarray]  # by a fold's name, the records whose fold or year lets it learn from them

    @classmethod
    def of(
        cls,
        whole_trial: PlantValues,
        validation: Validation | None,
        groups: np.ndarray,
        plant_splits: list[Split],
        seed: int,
    ) -> "RecordSplits":
        """Return the splits that a validation asks for. `groups` has each training plant's group.

        `plant_splits` are the splits for new plants. Beside another question's, they calibrate any probabilities.
        """
        records = whole_trial.records
        adjusted = whole_trial.adjusted
        validation = validation or Validation()
        question = question_of(validation, records.sheet.take(records.numbers[records.sheet.plants] >= 0))
        column = validation.forward or validation.untested_column or validation.fold_column
        labels = np.full(len(adjusted), "") if question == "new_plants" else records.labels(column or "")
        parts = np.unique(labels, return_inverse=True)[1]
        environments, names = _environments(records, validation, parts)
        trials = crossed(environments, parts) if question == "next_year" else environments
        centred = _centred(records, adjusted, trials) + group_means(adjusted, environments)
        values, value_of_record = _values(records, centred, environments, parts)
        first = _first_records(value_of_record)

        def of_any_fold(fold: str) -> np.ndarray:
            return np.ones(len(labels), bool)

        def of_other_folds(fold: str) -> np.ndarray:
            return labels != fold

        whole = cls(question, values, names, [], value_of_record, of_any_fold)
        if question == "new_plants":
            return whole._with_plant_splits(plant_splits)
        if validation.forward is not None:
            divided = whole._forward(records, validation.forward, labels)
        elif validation.fold_column is not None:
            divided = replace(whole, splits=given_splits(labels[first]), in_training=of_other_folds)
        else:
            divided = replace(whole, splits=validation.draw(crossed(groups[values.plant], parts[first]), seed))
        if whole_trial.trait.resistant_at is None:
            return divided
        return divided._with_plant_splits([replace(split, repeat=0) for split in plant_splits])

    def _with_plant_splits(self, splits: list[Split]) -> "RecordSplits":
        """Return these with more splits, which hold out whole plants."""

        def rows(plants: np.ndarray) -> np.ndarray:
            return np.flatnonzero(np.isin(self.values.plant, plants))

        more = [Split(split.repeat, split.fold, rows(split.train), rows(split.test)) for split in splits]
        return replace(self, splits=[*self.splits, *more])

    def training_records(self, split: Split) -> np.ndarray:
        """Return whether each record is one that the split's fit may learn from."""
        others = self.value_of_record < 0
        if split.repeat > 0:
            others &= self.in_training(split.fold)
        return others | np.isin(self.value_of_record, split.train)

    def plants_of(self, split: Split) -> Split:
        """Return the split's plants, in order. One may be on both sides."""
        return self._plant_splits[split]

    @cached_property
    def _plant_splits(self) -> dict[Split, Split]:
        plant = self.values.plant
        return {
            split: replace(split, train=np.unique(plant[split.train]), test=np.unique(plant[split.test]))
            for split in self.splits
        }

    def of_values(self, split: Split, predicted: np.ndarray) -> np.ndarray:
        """Return each held-out value's prediction, from those by held-out plant and, if modelled, by environment."""
        rows = np.searchsorted(self.plants_of(split).test, self.values.plant[split.test])
        return predicted[rows] if predicted.ndim == 1 else predicted[rows, self.values.environment[split.test]]

    def share_in_training(self, labels: np.ndarray) -> float:
        """Return the share of the held-out values whose label, such as their plant, is among their training's too."""
        shared = [np.isin(labels[split.test], labels[split.train]) for split in self.splits if split.repeat > 0]
        return float(np.concatenate(shared).mean()) if shared else 0.0

    @property
    def warnings(self) -> list[str]:
        if self.question != "untested_environments":
            return []
        warnings: list[str] = []
        tested = self.share_in_training(self.values.plant)
        if tested < MOSTLY:
            warnings.append(
                Notice(
                    "mostly_new_plants",
                    "Only {share:.0%} of the held-out values are of plants with other records to learn from, so the "
                    "figures are mostly those of new plants.",
                    share=tested,
                )
            )
        in_place = self.share_in_training(crossed(self.values.plant, self.values.environment))
        if in_place > 0:
            warnings.append(
                Notice(
                    "folds_divide_environments",
                    "For {share:.0%} of the held-out values, the plant has other records in the same environment to "
                    "learn from. Predictive ability would be lower where it was never tested.",
                    share=in_place,
                )
            )
        return warnings

    def _forward(self, records: TraitRecords, column: str, labels: np.ndarray) -> "RecordSplits":
        """Each year is held out from those before it, once they have enough to learn from."""
        of_values = labels[_first_records(self.value_of_record)]
        years = _in_order(records.sheet, column, sorted(set(labels.tolist()) - {""}))
        splits = []
        for index, year in enumerate(years):
            train = np.flatnonzero(np.isin(of_values, years[:index]))
            test = np.flatnonzero(of_values == year)
            is_enough = len(np.unique(self.values.plant[train])) >= FEWEST_EARLIER_PLANTS
            if len(test) and is_enough and np.ptp(records.trial.y[np.isin(self.value_of_record, train)]) > 0:
                splits.append(Split(1, year, train, test))
        if not splits:
            raise DataError(
                "no_earlier_years",
                "{column!r} has {years}, and none comes after {fewest} or more plants whose scores differ. Name a "
                "column of years in `validation.forward`, or leave that out.",
                column=column,
                years=years,
                fewest=FEWEST_EARLIER_PLANTS,
            )
        return replace(self, splits=splits, in_training=lambda year: np.isin(labels, years[: years.index(year)]))


def _environments(records: TraitRecords, validation: Validation, parts: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """Each record's environment to take ability within, and their names."""
    if records.environments is not None:
        return records.environments, records.environment_names
    column = validation.forward or validation.untested_column or _column_of_folds(records, validation, parts)
    names, environments = np.unique(records.labels(column), return_inverse=True)
    return environments, names.tolist()


def _column_of_folds(records: TraitRecords, validation: Validation, parts: np.ndarray) -> str:
    """The coarsest evident environment in which each plant has one fold, or else the column of folds itself."""
    assert validation.fold_column is not None
    sheet = records.sheet
    of_score = records.records.of_score
    scores = representatives(of_score)[records.plants >= 0]
    fitting = []
    for column in sheet.environment_columns:
        levels = sheet.levels(column)
        if levels[scores].all() and nests(of_score, levels):
            cells = crossed(sheet.plants[scores], levels[scores])
            if nests(cells, parts[of_score[scores]]):
                fitting.append((count(crossed(levels)), column))
    return min(fitting)[1] if fitting else validation.fold_column


def _centred(records: TraitRecords, adjusted: np.ndarray, trials: np.ndarray) -> np.ndarray:
    trial = records.trial
    removed = [crossed(trials, term.levels) for term in trial.fixed if term.role == "removed"]
    finer = [levels for levels in removed if count(levels) > len(np.unique(trials))]
    return FixedPart(trial.slopes, finer or [crossed(trials)], np.ones(len(adjusted))).residuals(adjusted)


def _values(
    records: TraitRecords, centred: np.ndarray, environments: np.ndarray, parts: np.ndarray
) -> tuple[Observations, np.ndarray]:
    """The values of the training's plants, and each record's place among them."""
    rows = np.flatnonzero(records.plants >= 0)
    places = crossed(records.plants[rows], environments[rows], parts[rows])
    weights = np.bincount(places, records.trial.weights[rows])
    means = np.bincount(places, (records.trial.weights * centred)[rows]) / weights
    first = rows[representatives(places)]
    plants = records.plants[first]
    value_of_record = np.full(len(centred), -1)
    value_of_record[rows] = places
    values = Observations(plants, np.zeros_like(plants), environments[first], means, weights, np.zeros((len(first), 0)))
    return values, value_of_record


def _first_records(value_of_record: np.ndarray) -> np.ndarray:
    rows = np.flatnonzero(value_of_record >= 0)
    return rows[representatives(value_of_record[rows])]


def _in_order(sheet: ScoreSheet, column: str, years: list[str]) -> list[str]:
    """Years are numbers, dates, or labels that differ only in one number's digits, such as Y9 and Y10."""
    phenotypes = sheet.phenotypes
    try:
        day_of = dict(zip(phenotypes.labels(column), phenotypes.days(column).tolist(), strict=True))
    except DataError:
        if len({DIGITS.sub("0", year) for year in years}) == 1:
            return sorted(years, key=lambda year: [int(digits) for digits in DIGITS.findall(year)])
        raise DataError(
            "years_not_in_order",
            "{file}: {column!r} has {years}, whose order in time cannot be told. Name a column of years, numbers or "
            "dates in `validation.forward`.",
            file=phenotypes.file,
            column=column,
            years=years,
        ) from None
    return sorted(years, key=day_of.__getitem__)
