"""A trait's scores, each with its row of the table."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice

import numpy as np

from models.base.errors import DataError
from models.cells.names import ENVIRONMENT_NAME, named
from models.cells.phenotypes import SOURCE, Phenotypes
from models.numerics.levels import crossed, nests, representatives
from models.trials.evaluations import Scoring
from models.trials.seasons import restart_at_new_year, seasons

# Columns that an adjustment writes.
GROUP = "trial_group"
RECORDS = "records"
LOWEST = "lowest_score"
HIGHEST = "highest_score"

CALENDAR_YEAR = re.compile(r"(19|20)?\d\d(\.0)?")
YEAR_LABEL = re.compile(r"(19|20)\d\d(\.0|[/-](19|20)?\d\d)?")


@dataclass(frozen=True)
class ScoreSheet:
    """Plants and levels are numbered in the order of their names, so the order of rows changes nothing."""

    phenotypes: Phenotypes
    scoring: Scoring
    names: list[str]  # of the trait's columns
    ids: list[str]
    scores: np.ndarray
    plants: np.ndarray  # each score's place in `ids`
    rows: np.ndarray
    columns: np.ndarray  # each score's place in `names`
    family_column: str | None
    other_traits: Sequence[str] = ()  # the columns of traits that are fitted with this one
    _levels: dict[str, np.ndarray] = field(default_factory=dict)  # of every row, for the columns read so far

    @classmethod
    def read(
        cls,
        phenotypes: Phenotypes,
        scoring: Scoring,
        family_column: str | None = None,
        other_traits: Sequence[str] = (),
    ) -> "ScoreSheet":
        """Return the scores in the columns that `scoring` names, without the missing ones."""
        names = [phenotypes.column_name(column) for column in scoring.columns]
        if len(set(names)) < len(names):
            raise DataError("repeated_trait_column", "The trait names a column twice: {columns}.", columns=names)
        table = np.column_stack(
            [phenotypes.scores(name, scoring.classes, f"{scoring.prefix}classes") for name in names]
        )
        rows, columns = np.nonzero(~np.isnan(table))
        ids, plants = _numbered([phenotypes.ids[row] for row in rows.tolist()])
        sheet = cls(
            phenotypes, scoring, names, ids, table[rows, columns], plants, rows, columns, family_column, other_traits
        )
        if scoring.date_column and ids:
            sheet._read_years_as_seasons(scoring.date_column)
        return sheet

    @property
    def is_adjusted(self) -> bool:
        return self.names[0] in (self.phenotypes.weight_columns or ())

    @cached_property
    def other_columns(self) -> list[str]:
        """Those that are not the IDs, traits, their dates and weights, the families, or an adjustment's figures."""
        phenotypes = self.phenotypes
        declared = [self.scoring.date_column, self.scoring.weight_column, self.family_column, *self.other_traits]
        own = map(phenotypes.column_name, filter(None, declared))
        taken = {phenotypes.id_column, *self.names, *own, RECORDS, LOWEST, HIGHEST}
        return [column for column in phenotypes.columns if column and column not in taken]

    @cached_property
    def environment_columns(self) -> list[str]:
        """Those whose name or cells show a year, a site or the like. With none, each appended file is one."""
        evident = [name for name in self.other_columns if named(ENVIRONMENT_NAME, [name]) or self.holds_years(name)]
        varying = [column for column in evident if np.ptp(self.levels(column)) > 0]
        if varying or self.scoring.date_column:
            return varying
        return [name for name in (SOURCE, GROUP) if name in self.other_columns and np.ptp(self.levels(name)) > 0]

    def distinct_labels(self, column: str) -> set[str]:
        """Return every label of a column, in the rows without a score too."""
        cells = set(self.phenotypes.columns[column])
        one_of_each = replace(self.phenotypes, columns={column: list(cells)})
        return set(filter(None, one_of_each.labels(column)))

    def numbers_among(self, ids: list[str]) -> np.ndarray:
        """Return each plant's place in `ids`, or -1."""
        number_of = {id: number for number, id in enumerate(ids)}
        return np.array([number_of.get(id, -1) for id in self.ids])

    def of_plants(self, ids: list[str]) -> "ScoreSheet":
        """Return the scores of these plants, which are numbered in this order."""
        plants = self.numbers_among(ids)[self.plants]
        kept = plants >= 0
        return replace(
            self,
            ids=ids,
            scores=self.scores[kept],
            plants=plants[kept],
            rows=self.rows[kept],
            columns=self.columns[kept],
        )

    def take(self, kept: np.ndarray) -> "ScoreSheet":
        """Return the scores that `kept` marks. Plants with none left are dropped, and the rest keep their order."""
        present, plants = np.unique(self.plants[kept], return_inverse=True)
        return replace(
            self,
            ids=[self.ids[plant] for plant in present.tolist()],
            scores=self.scores[kept],
            plants=plants,
            rows=self.rows[kept],
            columns=self.columns[kept],
        )

    def labels(self, column: str) -> np.ndarray:
        """Return each score's label, or "" for a blank. A season that crosses New Year is named by its first year."""
        levels = crossed(self.levels(column))
        written = np.array([label or "" for label in self.phenotypes.labels(column)])[self.rows]
        order = np.lexsort((written, levels))
        return written[order[np.searchsorted(levels[order], levels)]]

    def named_factor(self, column: str) -> tuple[np.ndarray, list[str]]:
        """Return each score's level in a column, which may not be blank, and the levels' names."""
        levels = self.factor([column])
        return levels, self.labels(column)[representatives(levels)].tolist()

    def levels(self, column: str) -> np.ndarray:
        """Return each score's label as a number, which is 0 for a blank."""
        if column not in self._levels:
            labels, numbers = _numbered([label or "" for label in self.phenotypes.labels(column)])
            self._levels[column] = numbers + bool(labels[0])
        return self._levels[column][self.rows]

    def factor(self, columns: Iterable[str]) -> np.ndarray:
        """Return each score's combination of labels, none of which may be blank."""
        parts = [self._filled(column, self.levels(column), self.levels(column) == 0) for column in columns]
        return crossed(*parts) if parts else np.zeros(len(self.rows), int)

    def numbers(self, column: str) -> np.ndarray:
        """Return each score's number in a column, which may not be blank."""
        numbers = self.phenotypes.numbers(column)[self.rows]
        return self._filled(column, numbers, np.isnan(numbers))

    def days(self, column: str) -> np.ndarray:
        """Return each score's day in a column of days or dates, which may not be blank."""
        days = self.phenotypes.days(column)[self.rows]
        return self._filled(column, days, np.isnan(days))

    def plant_labels(self, column: str) -> np.ndarray:
        """Return each plant's label in a column, in which its records must agree."""
        levels = self.factor([column])
        chosen = representatives(self.plants)
        labels = np.array(self.phenotypes.labels(column), object)[self.rows]
        differs = levels != levels[chosen][self.plants]
        if differs.any():
            score = int(differs.argmax())
            raise DataError(
                "plant_with_two_labels",
                "{subject} has {label!r} here and {other!r} in a later row. A plant's records become one value, so "
                "they need one label.",
                subject=self.subject(score, column),
                column=column,
                label=labels[score],
                other=labels[chosen[self.plants[score]]],
            )
        return labels[chosen].astype(str)

    def place(self, score: int, column: str | None = None) -> str:
        """Return the file, row and column of a score, or of another cell in its row."""
        return self.phenotypes.place(self.rows[score], column or self.names[self.columns[score]])

    @property
    def declares_plots(self) -> bool:
        """Whether a plot may have several rows. Otherwise each row is a plot."""
        return bool(self.scoring.date_column) or self.scoring.plot_columns is not None

    def plots(self, design_columns: list[str]) -> np.ndarray:
        """Return each score's plot: its plant, in one level of the design and of the plot columns or environments."""
        if self.scoring.plot_columns is None:
            places = [self.levels(column) for column in self.environment_columns]
        else:
            places = [self.factor(self.scoring.plot_columns)]
        return crossed(self.plants, self.factor(design_columns), *places)

    def subject(self, score: int, column: str | None = None) -> str:
        """Return a score's place and its plant, to open a sentence."""
        return f"{self.place(score, column)}: {self.ids[self.plants[score]]!r}"

    def holds_years(self, column: str) -> bool:
        """Return whether all of a column's labels are years."""
        filled = filter(None, self.phenotypes.columns[column])
        if not any(YEAR_LABEL.fullmatch(cell) for cell in islice(filled, 100)):
            return False
        return all(map(YEAR_LABEL.fullmatch, self.distinct_labels(column)))

    def _read_years_as_seasons(self, date_column: str) -> None:
        """A column of calendar years would cut in two a season that crosses New Year. Each site has its own seasons."""
        year_columns = [
            column
            for column in self.environment_columns
            if all(CALENDAR_YEAR.fullmatch(label) for label in self.distinct_labels(column))
            and self.levels(column).all()
        ]
        try:
            days = self.days(date_column)
        except DataError:  # names such as "June" are dates enough for a maximum or a mean
            return
        others = [self.levels(column) for column in self.environment_columns if column not in year_columns]
        sites = crossed(np.zeros(len(days), int), *others)
        for column in year_columns:
            years = self.numbers(column).astype(int)
            for site in np.unique(sites):
                here = sites == site
                if self.scoring.combine == "audpc" and restart_at_new_year(days[here], years[here]):
                    raise DataError(
                        "days_restart_at_new_year",
                        "{place}: the days start anew at New Year, which would cut the season in two. Give calendar "
                        "dates, or count on past 365.",
                        place=self.place(int(here.argmax()), date_column),
                    )
                if nests(np.unique(days[here], return_inverse=True)[1], years[here]):
                    years[here] = seasons(days[here], years[here])
            self._levels[column][self.rows] = 1 + crossed(years)
        del self.__dict__["environment_columns"]  # a single season is no longer one

    def _filled(self, column: str, values: np.ndarray, blank: np.ndarray) -> np.ndarray:
        if blank.any():
            raise DataError(
                "blank_design_cell",
                "{subject} has a score and no value here. Fill it in.",
                subject=self.subject(int(blank.argmax()), column),
                column=column,
            )
        return values


def _numbered(labels: list[str]) -> tuple[list[str], np.ndarray]:
    number_of = {label: number for number, label in enumerate(sorted(set(labels)))}
    return list(number_of), np.fromiter(map(number_of.__getitem__, labels), int, len(labels))
