"""Calls that come a row at a time, from files whose rows are no lines of a table."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import count

import numpy as np

from app.formats import limits, memory


class CodedRows:
    """A matrix of codes into a vocabulary of spellings, held to the limits and the memory budget as it grows."""

    def __init__(self, file: str) -> None:
        self.file = file
        self.lines: list[int] = []  # where each row starts
        self._codes: defaultdict[str, int] = defaultdict(count().__next__)
        self._rows: list[np.ndarray] = []

    @property
    def vocabulary(self) -> list[str]:
        """The spellings met so far, in the order of their codes."""
        return list(self._codes)

    def add(self, line: int, spellings: Iterable[str]) -> None:
        """Add a row, which must be as long as the others."""
        row = np.fromiter(map(self._codes.__getitem__, spellings), np.int32)
        self.lines.append(line)
        limits.require_within(self.file, len(self._codes), limits.MOST_SPELLINGS, "different calls")
        limits.require_within(self.file, len(self.lines), limits.MOST_ROWS, "rows")
        limits.require_within(self.file, len(row), limits.MOST_COLUMNS, "columns")
        limits.require_within(self.file, len(self.lines) * len(row), limits.MOST_CALLS, "calls")
        memory.admit_calls(self.file, len(self.lines), len(row))
        self._rows.append(row.astype(np.uint8 if len(self._codes) <= 256 else np.uint16))

    def finish(self) -> np.ndarray:
        """Return the matrix, and let go of its rows."""
        codes = np.stack(self._rows)
        self._rows.clear()
        return codes
