"""Phenotype records, kept as the text of their cells until a column is put to use."""

from itertools import chain

import numpy as np

from app.formats.names import find_column
from app.formats.numerals import MISSING_LABELS, to_numbers
from models.record import Record


class Phenotypes(Record):
    file: str
    id_column: str
    ids: list[str]  # one for each record; a sample may have several records
    lines: list[int]  # each record's row in the user's file
    columns: dict[str, list[str | None]]  # None for a blank cell; includes the ID column
    missing: list[str] | None = None  # declared codes, beside the usual ones
    decimal: str | None = None  # the declared decimal mark

    def column_name(self, column: str) -> str:
        """The file's spelling of a column's name."""
        return find_column(column, list(self.columns), self.file)

    def numbers(self, column: str) -> np.ndarray:
        """The column as float64, with NaN for missing."""
        name = self.column_name(column)
        others = chain.from_iterable(cells for other, cells in self.columns.items() if other != self.id_column)
        return to_numbers(
            self.columns[name], lambda record: self.place(record, name), self.missing or (), self.decimal, others
        )

    def labels(self, column: str) -> list[str | None]:
        """The column as text, with None for missing. An ID is never missing."""
        name = self.column_name(column)
        if name == self.id_column:
            return list(self.ids)
        absent = MISSING_LABELS | {code.lower() for code in self.missing or ()}
        return [None if cell is None or cell.lower() in absent else cell for cell in self.columns[name]]

    def place(self, record_index: int, column: str) -> str:
        return f"{self.file}, row {self.lines[record_index]}, column {self.column_name(column)!r}"
