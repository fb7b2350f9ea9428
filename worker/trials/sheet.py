"""A trait's scores, each with its row of the table."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from app.formats import Phenotypes
from models.design import crossed, representatives
from models.errors import DataError, examples
from models.evaluations import Scoring


@dataclass(frozen=True)
class ScoreSheet:
    """Plants and levels are numbered in the order of their names, so the order of rows changes nothing."""

    phenotypes: Phenotypes
    names: list[str]  # of the trait's columns
    ids: list[str]
    scores: np.ndarray
    plants: np.ndarray  # each score's place in `ids`
    rows: np.ndarray
    columns: np.ndarray  # each score's place in `names`
    _levels: dict[str, np.ndarray] = field(default_factory=dict)  # of every row, for the columns read so far

    @classmethod
    def read(cls, phenotypes: Phenotypes, scoring: Scoring) -> "ScoreSheet":
        names = [phenotypes.column_name(column) for column in scoring.columns]
        if len(set(names)) < len(names):
            raise DataError(f"The trait names a column twice: {examples(names)}.")
        table = np.column_stack([phenotypes.numbers(name) for name in names])
        rows, columns = np.nonzero(~np.isnan(table))
        ids, plants = _numbered([phenotypes.ids[row] for row in rows.tolist()])
        return cls(phenotypes, names, ids, table[rows, columns], plants, rows, columns)

    def numbers_among(self, ids: list[str]) -> np.ndarray:
        """Each plant's place in `ids`, or -1."""
        number_of = {id: number for number, id in enumerate(ids)}
        return np.array([number_of.get(id, -1) for id in self.ids])

    def of_plants(self, ids: list[str]) -> "ScoreSheet":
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

    def levels(self, column: str) -> np.ndarray:
        """Each score's label as a number, which is 0 for a blank."""
        if column not in self._levels:
            labels, numbers = _numbered([label or "" for label in self.phenotypes.labels(column)])
            self._levels[column] = numbers + bool(labels[0])
        return self._levels[column][self.rows]

    def factor(self, columns: Iterable[str]) -> np.ndarray:
        """Each score's combination of labels, none of which may be blank."""
        parts = [self._filled(column, self.levels(column), self.levels(column) == 0) for column in columns]
        return crossed(*parts) if parts else np.zeros(len(self.rows), int)

    def numbers(self, column: str) -> np.ndarray:
        numbers = self.phenotypes.numbers(column)[self.rows]
        return self._filled(column, numbers, np.isnan(numbers))

    def days(self, column: str) -> np.ndarray:
        days = self.phenotypes.days(column)[self.rows]
        return self._filled(column, days, np.isnan(days))

    def plant_labels(self, column: str) -> np.ndarray:
        levels, chosen = self.factor([column]), representatives(self.plants)
        labels = np.array(self.phenotypes.labels(column), object)[self.rows]
        if (differs := levels != levels[chosen][self.plants]).any():
            score = int(differs.argmax())
            raise DataError(
                f"{self.subject(score, column)} has {labels[score]!r} here and "
                f"{labels[chosen[self.plants[score]]]!r} in a later row. A plant's records become one value, so they "
                "need one label."
            )
        return labels[chosen].astype(str)

    def place(self, score: int, column: str | None = None) -> str:
        return self.phenotypes.place(self.rows[score], column or self.names[self.columns[score]])

    def subject(self, score: int, column: str | None = None) -> str:
        """A score's place and its plant, to open a sentence."""
        return f"{self.place(score, column)}: {self.ids[self.plants[score]]!r}"

    def _filled(self, column: str, values: np.ndarray, blank: np.ndarray) -> np.ndarray:
        if blank.any():
            raise DataError(f"{self.subject(int(blank.argmax()), column)} has a score and no value here. Fill it in.")
        return values


def _numbered(labels: list[str]) -> tuple[list[str], np.ndarray]:
    number_of = {label: number for number, label in enumerate(sorted(set(labels)))}
    return list(number_of), np.fromiter(map(number_of.__getitem__, labels), int, len(labels))
