"""A long table kept as arrays, which can be sorted and filtered without making its rows."""

import math
from typing import Any

import numpy as np

from app.store.released import reason_code
from models.base.errors import DataError
from models.base.record import Record

LONGEST_QUOTED = 60  # characters of a mistaken name that a refusal repeats


class Sheet(Record, tag="long_table"):
    columns: dict[str, np.ndarray]  # floats with NaN, or text with "", for null
    kinds: dict[str, str]  # `int` or `bool`, for the floats that stand for those

    def with_reason_codes(self) -> "Sheet":
        """Return the sheet with a `reason_code` beside any `reason`. Release 0.1.0 stored none."""
        if "reason" not in self.columns or "reason_code" in self.columns:
            return self
        reasons, reason_of_row = np.unique(self.columns["reason"], return_inverse=True)
        codes = np.array([text and reason_code(text) for text in reasons.tolist()])
        return Sheet(self.columns | {"reason_code": codes[reason_of_row]}, self.kinds)

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def rows(self, sort: str | None = None, search: str | None = None, **equal: str | None) -> np.ndarray:
        """Return the rows that have the `equal` values and whose text holds `search`, in the order of `sort`."""
        kept = np.ones(len(self), bool)
        for name, value in equal.items():
            if value:
                kept &= self.columns[name] == value
        if search:
            unsearched = {*equal, "reason_code"}
            texts = (cells for name, cells in self.columns.items() if _is_text(cells) and name not in unsearched)
            kept &= np.any([np.strings.find(np.strings.lower(cells), search.lower()) >= 0 for cells in texts], axis=0)
        rows = np.flatnonzero(kept)
        return self._sorted(rows, sort) if sort else rows

    def _sorted(self, rows: np.ndarray, sort: str) -> np.ndarray:
        """Return the rows in the order of a column. A `-` before its name descends; nulls come last either way."""
        name = sort.removeprefix("-")
        if name not in self.columns:
            raise DataError(
                "unknown_column",
                "`sort`: there is no column {column!r}. Use one of {columns:40}.",
                column=name[:LONGEST_QUOTED],
                columns=self.columns,
            )
        keys = self.columns[name][rows]
        if _is_text(keys):
            keys = np.where(keys == "", np.nan, np.unique(keys, return_inverse=True)[1])
        return rows[np.argsort(keys if name == sort else -keys, kind="stable")]

    def cells(self, rows: np.ndarray) -> list[tuple[Any, ...]]:
        """Return those rows as tuples of plain values, with None for null."""
        return list(zip(*(self._plain(name, rows) for name in self.columns), strict=True))

    def _plain(self, name: str, rows: np.ndarray) -> list[Any]:
        cells = self.columns[name][rows]
        kind = {"int": int, "bool": bool}.get(self.kinds.get(name, ""), float)
        if _is_text(cells):
            return [text or None for text in cells.tolist()]
        return [None if math.isnan(number) else kind(number) for number in cells.tolist()]


def _is_text(cells: np.ndarray) -> bool:
    return cells.dtype.kind == "U"
