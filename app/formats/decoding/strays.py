"""Cells that a numeric coding has no place for: how many there are, where, and what can safely be done about them.

A setting applies to every cell, so it is suggested only where it would explain all the strays and harm no call.
"""

import math
import re
from collections import Counter

import numpy as np

from app.formats.codings import bounds
from models.base.errors import DataError
from models.base.notices import LONGEST_QUOTE, Notice

RARE = 0.01  # of the calls: fewer strays are slips, and no sign of another coding or ploidy
COMMON = 0.1  # of the calls: so many strays, in more than a few markers, are real calls written another way
FEW_MARKERS = 5
MOST_VALUES = 100  # distinct ones that are counted in a block
HIGHEST_DOSAGE = 16
SMALLEST_FRAGMENT = 50
NO_CALL_CODE = re.compile(r"-[1-9][0-9]*|9+")


class Strays:
    """A count that starts at the first block of rows with a stray. Text that is no number is infinite."""

    def __init__(self, coding: str, ploidy: int, earlier_cells: int = 0) -> None:
        self.coding = coding
        self.ploidy = ploidy
        self.low, self.high = bounds(coding, ploidy)
        self.cells = earlier_cells
        self.count = 0
        self.values: set[float] = set()
        self.least = math.inf
        self.most = -math.inf
        self.usual = Counter[int]()  # cells of 0, 1 and 2
        self.markers: set[str] = set()

    def add(self, values: np.ndarray, markers: list[str]) -> None:
        """Count a block with a column for each of `markers`."""
        outside = (values < self.low) | (values > self.high)
        self.cells += values.size
        self.count += int(outside.sum())
        self.values.update(np.unique(values[outside])[-MOST_VALUES:].tolist())
        self.least = np.fmin.reduce(values, axis=None, initial=self.least)
        self.most = np.fmax.reduce(values, axis=None, initial=self.most)
        self.usual.update({value: int((values == value).sum()) for value in (0, 1, 2)})
        self.markers.update(markers[column] for column in np.flatnonzero(outside.any(axis=0)))

    def refusal(self, place: str, value: float, text: str = "") -> DataError:
        """Return the error that names the first stray, the extent of them all, and the remedy."""
        if value == math.inf:
            fault = Notice("not_a_number", "{text!r} is not a number", text=text[:LONGEST_QUOTE])
        else:
            fault = Notice(
                "outside_coding",
                "{value:g} is outside the coding {coding} at ploidy {ploidy} ({low} to {high})",
                value=value,
                coding=self.coding,
                ploidy=self.ploidy,
                low=self.low,
                high=self.high,
            )
        where = f"{len(self.markers):,} markers" if len(self.markers) > 1 else "that marker"
        return DataError(
            "calls_outside_coding",
            "{place}: {fault}. Cells that do not fit: {count:,} of {total:,}, in {where}. {remedy}",
            place=place,
            fault=fault,
            count=self.count,
            total=self.cells,
            where=where,
            remedy=self._remedy(),
        )

    def _remedy(self) -> Notice:
        """Return the advice that best fits the stray values."""
        if math.inf in self.values:
            return Notice(
                "correct_text",
                "A table of dosages holds numbers, not letters. Correct these cells, or remove a column that holds no "
                "calls; only a code for no call belongs in `missing`. Name the column of IDs in `id_column`. For "
                "bands and SSRs, set `parents`.",
            )
        is_widespread = self.count >= RARE * self.cells and len(self.markers) > 1
        other_coding = self._other_coding() if is_widespread else None
        if other_coding:
            return other_coding
        value = f"{min(self.values):g}"
        could_be_a_call = value == "-1" and self.usual[2] <= RARE * self.cells
        if len(self.values) == 1 and NO_CALL_CODE.fullmatch(value) and not could_be_a_call:
            return Notice(
                "set_missing",
                "If {value} is the lab's code for no call, set `missing={value}`. Otherwise correct these cells.",
                value=value,
            )
        if 2 * self.count > self.cells and min(self.values) >= SMALLEST_FRAGMENT:
            return Notice(
                "set_parents",
                "If they are fragment sizes, set `parents`. Otherwise remove the columns that hold no calls.",
            )
        if could_be_a_call and self.least == -1 and self.most <= 1:
            return Notice(
                "set_coding",
                "Set `coding=-1/0/1` if that is how all the calls are written. Otherwise correct these cells.",
            )
        if self.count >= COMMON * self.cells and len(self.markers) > FEW_MARKERS:
            return Notice(
                "rewrite_calls",
                "So many cannot be slips. Correct the whole table: write dosages or letters, and only markers.",
            )
        return Notice("correct_cells", "Correct or empty these cells or, if a column is not a marker, remove it.")

    def _other_coding(self) -> Notice | None:
        """Return the advice to set the coding or ploidy that would explain every stray, if there is one."""
        if self.least == -1 and self.most <= 1:
            return Notice("set_coding", "Set `coding=-1/0/1` if -1 is a homozygote, and 0 the heterozygote.")
        if self.least >= 0 and self.most <= self.ploidy:
            return Notice("set_coding", "Set `coding=0/1/2` if the calls are dosages.")
        if self.values == {0}:
            return Notice(
                "set_missing",
                "If 0 is the lab's code for no call, set `missing=0`. If the calls are dosages, correct `coding`.",
            )
        if self.values == {3} and self.ploidy == 2 and self.least >= 0:
            if self.usual[0] <= RARE * self.cells:
                return Notice("set_coding", "The calls run from 1 to 3. Set `coding=1/2/3` if 2 is the heterozygote.")
            return Notice(
                "consult_lab_key",
                "With 0, 1, 2 and 3, the lab's key must tell. If 0 is no call and 2 the heterozygote, set "
                "`coding=1/2/3` and `missing=0`. If 3 is no call, empty those cells. If the plants are polyploid, give "
                "their `ploidy`.",
            )
        return self._other_ploidy()

    def _other_ploidy(self) -> Notice | None:
        """Return the advice to set a higher ploidy, if the stray values would be its dosages."""
        if self.least < 0 or self.most > HIGHEST_DOSAGE:
            return None
        whole = {math.ceil(value) for value in self.values}
        is_unbroken = whole >= set(range(self.high + 1, max(whole) + 1))
        is_doubled = self.most == 2 * self.ploidy  # doubled diploids have only even dosages
        if not (is_unbroken or is_doubled):
            return None
        coding = "" if self.high == self.ploidy else Notice("set_coding", " and `coding=0/1/2`")
        return Notice(
            "set_ploidy",
            "Set `ploidy={ploidy}`{coding} if the plants have that ploidy.",
            ploidy=2 * math.ceil(self.most / 2),
            coding=coding,
        )
