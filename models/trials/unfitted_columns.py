"""Years, sites and whatever else a design leaves out, which must never be averaged over unnoticed."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from models.base.errors import DataError
from models.base.notices import Notice, Setting
from models.cells.names import LAYOUT_NAME, PARENT_NAME, WITHIN_FIELD_NAME, named
from models.cells.numerals import is_value
from models.numerics.levels import count, crossed, group_means, nests, representatives
from models.trials.confounding import Confounding
from models.trials.design import Design
from models.trials.environments import with_environments
from models.trials.groupings import GroupTest, chance_of_difference, grades, is_scale
from models.trials.layout import Layout, default_interactions
from models.trials.records import Records, read_records
from models.trials.score_sheet import GROUP, ScoreSheet

# A column that is evidently a year or a site is held to stricter limits than an unnamed one.
CHANCE = 0.01  # below which the means of groups differ
UNNAMED_CHANCE = 0.001
TOLERANCE = 0.1  # a bias, in SDs, which costs a ranking's correlation 0.005
UNNAMED_TOLERANCE = 1 / 3  # which costs it 0.05
MOST_BLANK = 0.2  # of a column's cells. More are remarks, or belong to a part of the trial
WHOLE_NUMBER = re.compile(r"\d+(\.0*)?")
MIN_ROWS_A_LABEL = 3  # on average. With fewer, a column names plots or holds measurements


@dataclass(frozen=True)
class UnfittedColumns:
    """The columns of a table that its design leaves out, and that could stand for conditions."""

    sheet: ScoreSheet
    design: Design
    layout: Layout
    columns: list[str]

    @classmethod
    def of(cls, sheet: ScoreSheet, design: Design, environment_column: str | None = None) -> "UnfittedColumns":
        """Return them, once no column that varies within plants would change their values if it were fitted.

        A block, row or the like that would is added to the layout. Any other such column is refused.
        """
        fitted = design if environment_column is None else with_environments(design, environment_column)
        unfitted = cls._left_by(sheet, design, Layout.read(sheet, fitted))
        biasing = unfitted._unequal_conditions()
        while biasing:
            worst = unfitted._to_fit(biasing)[0]
            spans_plots = sheet.scoring.combine in ("max", "min") and not sheet.scoring.date_column
            if spans_plots or not named(WITHIN_FIELD_NAME, [worst]) or not sheet.levels(worst).all():
                raise unfitted._unequal_conditions_error(biasing)
            unfitted = cls._left_by(sheet, design, unfitted.layout.with_blocks(sheet, worst))
            biasing = unfitted._unequal_conditions()
        return unfitted

    @classmethod
    def _left_by(cls, sheet: ScoreSheet, design: Design, layout: Layout) -> "UnfittedColumns":
        phenotypes = sheet.phenotypes
        ignored = [phenotypes.column_name(column) for column in design.ignore]
        removed = [term.levels for term in layout.fixed + layout.random if term.role == "removed"]
        columns = [
            column
            for column in sheet.other_columns
            if column not in ignored
            and (column in sheet.environment_columns or _holds_labels(sheet, column))
            and not any(nests(term, sheet.levels(column)) for term in removed)
        ]
        return cls(sheet, design, layout, columns)

    @cached_property
    def records(self) -> Records:
        """The trial's records under this layout."""
        return read_records(self.sheet, self.layout)

    def _plot_records(self) -> Records:
        """A maximum or minimum may span the very conditions in question, so its scores stand in for it."""
        scoring = self.sheet.scoring
        if scoring.combine not in ("max", "min"):
            return self.records
        as_means = scoring.model_copy(update={"combine": "mean", "allow_unequal_evaluations": True})
        return read_records(replace(self.sheet, scoring=as_means), self.layout)

    def _unequal_conditions(self) -> list[str]:
        """The columns that vary within plants and bias their values, the worst first."""
        sheet = self.sheet
        varying = [column for column in self.columns if not nests(sheet.plants, sheet.levels(column))]
        if not varying:
            return []
        records = self._plot_records()
        trial = records.trial
        scores = representatives(records.of_score)
        by_plot = [column for column in varying if nests(records.of_score, sheet.levels(column))]
        levels = {column: crossed(sheet.levels(column)[scores]) for column in by_plot}
        factors = Confounding(trial)
        bias = {column: self._bias(column, levels[column], factors) for column in levels}
        return sorted(filter(bias.__getitem__, bias), key=lambda column: -bias[column])

    def _unequal_conditions_error(self, biasing: list[str]) -> DataError:
        sheet = self.sheet
        columns = self._to_fit(biasing)
        means = group_means(sheet.scores, crossed(*map(sheet.levels, columns)))
        return DataError(
            "unequal_conditions",
            "{file}: mean scores run from {lowest:.3g} to {highest:.3g} across {columns}, and plants were not all "
            "scored equally in the same ones, so combining their records would favour plants scored in the milder "
            "ones. If that column is another trait, list it in `ignore`. Otherwise adjust for it: {fitting}.",
            file=sheet.phenotypes.file,
            lowest=means.min(),
            highest=means.max(),
            columns=columns,
            fitting=self._design_with(columns),
        )

    def refuse_unlike_groups(self, plants: np.ndarray, values: np.ndarray, test: GroupTest | None = None) -> None:
        """Refuse a column with one level a plant, if these plants' values differ by it and not as families would."""
        if self.design.fits_only_plants:
            return
        sheet = self.sheet
        scores = representatives(sheet.plants)[plants]
        columns = [column for column in self.columns if nests(sheet.plants, sheet.levels(column))]
        groups = {column: crossed(sheet.levels(column)[scores]) for column in columns}
        chances = {column: self._chance_of_difference(column, scores, values) for column in columns}

        def biases(column: str) -> bool:
            if column in sheet.environment_columns:
                return chances[column] < CHANCE
            if test is None or chances[column] > UNNAMED_CHANCE / len(columns):
                return False
            return self._divides_by_conditions(column, scores, values, test)

        biasing = sorted(filter(biases, columns), key=chances.__getitem__)
        if not biasing:
            return
        columns = self._to_fit(biasing)
        means = group_means(values, crossed(*(groups[column] for column in columns)))
        ignoring = self._changed_design(ignore=[*self.design.ignore, *biasing])
        raise DataError(
            "unlinked_conditions",
            "{file}: mean scores run from {lowest:.3g} to {highest:.3g} across {columns}, and no plant was scored in "
            "two of them. If the conditions differed, {fitting}. If only the plants did, {ignoring}.",
            file=sheet.phenotypes.file,
            lowest=means.min(),
            highest=means.max(),
            columns=columns,
            fitting=self._design_with(columns),
            ignoring=ignoring,
        )

    def refuse_repeated_scores(self) -> None:
        """Refuse several scores of a plant. It is for a request with no design and no way to combine them."""
        sheet = self.sheet
        counts = np.bincount(sheet.plants)
        if counts.max() == 1:
            return
        remedy = Notice("name_design", "name their years, sites and blocks in `design`")
        if self._evident:
            remedy = Notice("give_design", "give a `design`: {design}", design=self._design_with(self._evident))
        raise DataError(
            "repeated_scores",
            "Plants have repeated scores ({plant!r} has {count}). Say how they become one value: set `trait.combine` "
            "to 'max', 'min', 'mean' or 'audpc' or, for a trial's plots, {remedy}.",
            plant=sheet.ids[counts.argmax()],
            count=counts.max(),
            remedy=remedy,
        )

    @property
    def _evident(self) -> list[str]:
        return self._distinct([column for column in self.columns if column in self.sheet.environment_columns])

    @property
    def warnings(self) -> list[str]:
        """Of evident environments that were found to favour no plant. Fitting them may still sharpen the weights."""
        if self.sheet.is_adjusted:
            return []
        return [
            Notice(
                "environment_not_fitted",
                "Records differ in {column!r}, which was not fitted. To fit its effects, name it in a design's "
                "`fixed`.",
                column=column,
            )
            for column in self._evident
            if column not in self.layout.covariates
        ]

    def _bias(self, column: str, levels: np.ndarray, factors: Confounding) -> float:
        if factors.is_fair(levels) or np.ptp(factors.trial.y) == 0:
            return 0
        if column in self.sheet.environment_columns:
            return factors.bias(levels, TOLERANCE)
        if named(LAYOUT_NAME, [column]) or factors.acts_as_condition(levels):
            return factors.bias(levels, UNNAMED_TOLERANCE)
        return 0

    def _chance_of_difference(self, column: str, scores: np.ndarray, values: np.ndarray) -> float:
        """A blank is a group only in an evident environment. Elsewhere it is something that was not recorded."""
        levels = self.sheet.levels(column)[scores]
        compared = (levels > 0) | (column in self.sheet.environment_columns)
        return chance_of_difference(values[compared], crossed(levels[compared])) if compared.any() else 1.0

    def _divides_by_conditions(self, column: str, scores: np.ndarray, values: np.ndarray, test: GroupTest) -> bool:
        """Of a column whose groups of plants differ. `scores` has one score of each plant."""
        sheet = self.sheet
        groups = crossed(sheet.levels(column)[scores])
        if group_means(values, groups).std() < UNNAMED_TOLERANCE * values.std() or grades(values, groups):
            return False
        if named(LAYOUT_NAME, [column]) or not all(map(is_value, sheet.distinct_labels(column))):
            return test.shows_conditions(values, groups, strictly=False)
        numbers = sheet.phenotypes.numbers(column)[sheet.rows[scores]]  # far more often a trait's than a site's
        known = ~np.isnan(numbers)
        return not is_scale(numbers[known], values[known]) and test.shows_conditions(values, groups, strictly=True)

    def _to_fit(self, biasing: list[str]) -> list[str]:
        """The evident environments among them, which may explain the rest. With none, the worst."""
        evident = [column for column in biasing if column in self.sheet.environment_columns]
        return self._distinct(evident) or biasing[:1]

    def _distinct(self, columns: list[str]) -> list[str]:
        """Less those that finer ones imply, as a site-year does its site."""
        kept: list[str] = []
        for column in sorted(columns, key=lambda column: -count(crossed(self.sheet.levels(column)))):
            if not kept or not nests(crossed(*map(self.sheet.levels, kept)), self.sheet.levels(column)):
                kept.append(column)
        return kept

    def _design_with(self, columns: list[str]) -> Setting:
        """The design to suggest: these columns as a fixed term, and the plant within it where it is replicated."""
        sheet = self.sheet
        term = ":".join(columns)
        cells = crossed(sheet.plants, *map(sheet.levels, columns))
        is_replicated = count(sheet.plants) < count(cells) < count(crossed(sheet.rows))
        random = self.design.random or []
        is_fitted_by_default = default_interactions(sheet, {term: columns}) == [f"id:{term}"]
        if is_replicated and (random or not (self.design.fixed or is_fitted_by_default)):
            random = list(dict.fromkeys(["id", *random, f"id:{term}"]))
        return self._changed_design(fixed=[*self.design.fixed, term], random=random)

    def _changed_design(self, **changes: list[str]) -> Setting:
        """The design with these changes, as a setting to send. Empty lists are left out."""
        fields = self.design.model_dump(include=set(Design.model_fields)) | changes
        return Setting(setting="design", value={name: terms for name, terms in fields.items() if terms})


def _holds_labels(sheet: ScoreSheet, column: str) -> bool:
    """Whether it has a few words or whole numbers, each for several rows, and is not named as a family."""
    if named(PARENT_NAME, [column]) or column == GROUP:
        return False
    labels = sheet.distinct_labels(column)
    if not 2 <= len(labels) <= len(sheet.phenotypes.ids) / MIN_ROWS_A_LABEL:
        return False
    if all(map(is_value, labels)) and not all(map(WHOLE_NUMBER.fullmatch, labels)):
        return False
    levels = sheet.levels(column)
    return np.ptp(levels) > 0 and np.mean(levels == 0) <= MOST_BLANK
