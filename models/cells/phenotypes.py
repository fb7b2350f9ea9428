"""Phenotype records, kept as the text of their cells until a column is put to use."""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import chain

import numpy as np

from models.base.errors import DataError
from models.base.record import Record
from models.cells import dates
from models.cells.classes import scores_of_words
from models.cells.names import find_column
from models.cells.numerals import MISSING_LABELS, is_value, to_numbers

SOURCE = "source_file"  # the column that names each record's file, in a table made of several
CODE = re.compile(r"0\d+|\d{16,}|\d+[eE]\d+")  # labels such as 007 and 1E5, which only look like numbers


class Phenotypes(Record, tag="phenotypes"):
    file: str
    id_column: str
    ids: list[str]  # one for each record; a sample may have several records
    lines: list[int]  # each record's row in the user's file
    columns: dict[str, list[str | None]]  # None for a blank cell; includes the ID column
    missing: list[str] | None = None  # declared codes, beside the usual ones
    decimal: str | None = None  # the declared decimal mark
    computed: list[str] | None = None  # columns that the service wrote, to which `missing` and `decimal` do not apply
    weight_columns: dict[str, str] | None = None  # for each column of adjusted values, that of their weights
    trait_lines: dict[str, list[int]] | None = None  # of a long file, the row of each trait in each record

    def column_name(self, column: str) -> str:
        """Return the file's spelling of a column's name."""
        return find_column(column, list(self.columns), self.file)

    def numbers(self, column: str) -> np.ndarray:
        """Return the column as float64, with NaN for missing."""
        name = self.column_name(column)
        if name in (self.computed or ()):
            return np.array(self.columns[name], np.float64)
        others = chain.from_iterable(cells for other, cells in self.columns.items() if other != self.id_column)
        return to_numbers(
            self.columns[name], lambda record: self.place(record, name), self.missing or (), self.decimal, others
        )

    def scores(self, column: str, classes: Mapping[str, float] | None = None, field: str = "classes") -> np.ndarray:
        """Return the column as a trait's scores, which may be written as declared classes or as rust readings."""
        name = self.column_name(column)
        absent = {code.lower() for code in self.missing or ()}
        cells = [None if cell and cell.lower() in absent else cell for cell in self.columns[name]]
        score_of = scores_of_words(cells, classes or {}, field, lambda record: self.place(record, name))
        if not score_of:
            return self.numbers(name)
        others = [None if cell in score_of else cell for cell in cells]
        numbers = replace(self, columns=self.columns | {name: others}).numbers(name)
        return np.array([score_of.get(cell or "", number) for cell, number in zip(cells, numbers, strict=True)])

    def labels(self, column: str) -> list[str | None]:
        """Return the column as text, with None for missing. An ID is never missing."""
        name = self.column_name(column)
        if name == self.id_column:
            return list(self.ids)
        absent = MISSING_LABELS | {code.lower() for code in self.missing or ()}
        return [None if cell is None or cell.lower() in absent else cell for cell in self.columns[name]]

    def days(self, column: str) -> np.ndarray:
        """Return a column of numbers or of dates as days, with NaN for missing."""
        labels = self.labels(column)
        cells = list(filter(None, dict.fromkeys(labels)))
        if all(is_value(cell) and not dates.readings(cell) for cell in cells):
            return self.numbers(column)
        day_of = dates.to_days(cells, lambda cell: self.place(labels.index(cell), column))
        return np.array([day_of[label] if label else np.nan for label in labels], np.float64)

    def values(self, column: str) -> list[str | None] | list[float | None]:
        """Return the column as numbers if nothing is lost by that, or else as text."""
        labels = self.labels(column)
        if column != self.id_column and not any(CODE.fullmatch(label) for label in filter(None, set(labels))):
            with suppress(DataError):
                numbers = self.numbers(column).tolist()
                return [None if math.isnan(x) else int(x) if x.is_integer() else x for x in numbers]
        return labels

    def place(self, record_index: int, column: str) -> str:
        """Return where a record's cell stands in the user's file, for a message."""
        name = self.column_name(column)
        lines = (self.trait_lines or {}).get(name)
        if lines:
            return f"{self.file}, row {lines[record_index]}, trait {name!r}"
        return f"{self.file}, row {self.lines[record_index]}, column {name!r}"
