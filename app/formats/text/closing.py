"""Telling the rows that close a table (means, CVs, least significant differences, notes) from its last records.

Check varieties often stand last too, with names unlike the rest and extreme scores. So no row is left out for its
name or its values alone: two signs must agree, or its numbers must be the records' statistics beyond chance.
"""

import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, zip_longest

import numpy as np

from app.formats.text.layout import Columns, Row, cell_at, first_cells, is_label_row, is_score, shape
from models.base.notices import Notice
from models.cells.names import SUMMARY_NAME, named
from models.cells.numerals import MISSING_NUMBERS, readings

MOST_ROWS = 25  # that may close a table
ROWS_COMPARED = 1000
COLUMNS_COMPARED = 20

AVERAGE = re.compile(r"(?i)\b(means?|averages?|avg|m[eé]dias?|promedio|moyenne|mittel(wert)?|(sub)?totals?|sum)\b")
SPREAD = re.compile(  # an abbreviation, a percent sign, or a level of significance
    r"(?i)^(c\.?v|l\.?s\.?d|s\.?[de]\.?[dm]?|d\.?m\.?s)\.?( ?\(.*\))?$|(^|[^\d.,]|\b(5|1|10))%|\b0[.,]0[15]\)?$|±"
)
BOUND = re.compile(r"(?i)(m[ií]n|m[aá]x|maks)(im[a-z]{1,2})?\.?")
ABBREVIATION = re.compile(r"([^\W\d]\.?){1,4}")
PROSE = re.compile(r"^[*#†(`]| = |\w{3}\.$|。|^\W{3,}$")
DECIMALS = re.compile(r"[.,](\d+) ?%?$")
UNLIKELY = 0.01  # a match with so small a chance counts as one sign
BEYOND_CHANCE = 1e-4  # and one with this needs no other
UNLIKELY_PAIR = UNLIKELY / 4  # for two rows together, which have more ways to match than one
RECORDS_SAMPLED = 100  # enough to show which column names the records
MOSTLY = 0.8  # of names or of numbers, which allows for a few checks or odd columns
MOST_TRAITS = 3  # whose chances are multiplied: more would overstate the evidence, as traits are correlated
TELLING = 0.1  # a match that is likelier than this by chance is no evidence
NEAR_MEAN_SDS = 0.6  # a mean of other plots or years still lies so close
LARGEST_SPREAD_SDS = 3  # an SD, an SE or a least significant difference is seldom larger
ROUNDING = 0.51  # of the last digit: half, and a little for floating point
SAMPLING_SDS = 0.1  # by which the last rows' statistics may miss those of the whole table
FEW_RECORDS = 3  # fewer have no statistics worth the name
LARGEST_SCORE = 1e100  # so that squares stay finite
MOST_DECIMALS = 15  # that a float holds


def ends_in_a_record(rows: list[list[str]]) -> bool:
    """Return whether all the rows start with codes of one series. Most tables end so, and need no closer look."""
    series = {shape(cell_at(cells, 0)) for cells in rows}
    return len(series) == 1 and any(map(str.isalpha, series.pop()))


def closing_rows(file: str, rows: list[Row]) -> tuple[set[int], list[Notice]]:
    """Return the line numbers of those of a table's last rows that are no records, and warnings that name them."""
    rows = [(line, cells[:COLUMNS_COMPARED] or [""]) for line, cells in rows]
    notes = _notes(rows)
    others = [row for row in rows if row not in notes] if notes else rows
    statistics, doubtful = _statistics(others)
    warnings = [
        Notice(
            "closing_rows_left_out",
            "{file}: closing rows of {what} are left out, from row {row}: {labels:25}. "
            "If they are records, set `last_row` to the last of them.",
            file=file,
            what=what,
            row=found[0][0],
            labels=first_cells(found),
        )
        for what, found in [("statistics", statistics), ("notes", notes)]
        if found
    ]
    if doubtful:
        warnings.append(
            Notice(
                "possible_statistics",
                "{file}: rows that may be statistics are read as records, from row {row}: {labels}. "
                "If they are not, set `last_row` to the row of the last record.",
                file=file,
                row=doubtful[0][0],
                labels=first_cells(doubtful),
            )
        )
    return {line for line, _ in statistics + notes}, warnings


def _notes(rows: list[Row]) -> list[Row]:
    """The last rows that are sentences, `label: | value`, or words set apart by an empty row."""
    first_half = rows[: (len(rows) + 1) // 2]
    columns = Columns.of([cells for _, cells in first_half[-MOST_ROWS:]])
    lines = [line for line, _ in rows]
    for start in range(max(len(rows) - MOST_ROWS, 1), len(rows)):
        after_gap = lines[start] - lines[start - 1] > 1
        are_all_spaced = start > 1 and lines[start - 1] - lines[start - 2] > 1
        _, first = rows[start]
        is_unscored_check = start == len(rows) - 1 and len(first) >= len(columns.used) and first[0] == first[0].title()
        apart = after_gap and not (are_all_spaced or is_unscored_check)
        if all(_is_note(cells, columns, apart) for _, cells in rows[start:]):
            return rows[start:]
    return []


def _is_note(cells: list[str], columns: Columns, apart: bool) -> bool:
    """Whether a row is a note. `apart` says that an empty row stands between it and the records."""
    filled = list(filter(None, cells))
    data, words = columns.data_and_words(cells)
    if not filled or len(columns.used) < 2 or columns.in_series(cells):
        return False
    if is_label_row(cells) and (filled[0].endswith(":") or not columns.spans(cells)):
        return True
    is_sentence = sum(word.islower() for word in filled[0].split()) > 2 or PROSE.search(filled[0])
    return bool(apart or is_sentence or is_label_row(cells)) and not data and bool(words or len(filled) == 1)


def _statistics(rows: list[Row]) -> tuple[list[Row], list[Row]]:
    """The closing rows that are statistics of the rows above them, and those that may be."""
    doubtful: list[Row] = []
    last_rows = LastRows([cells for _, cells in rows])
    for start in last_rows.possible_starts():
        later = last_rows.signs_from(start)
        first = next(later)
        if not (first.titled or first.bound or first.central or first.chance < 1):
            continue
        signs = [first, *later]
        verdicts = _verdicts(signs)
        if verdicts[0]:
            judged = list(zip(rows[start:], verdicts, strict=True))
            return [row for row, verdict in judged if verdict], [row for row, verdict in judged if not verdict]
        if not doubtful and (first.titled or first.chance < UNLIKELY or (first.odd and first.chance < 1)):
            doubtful = rows[start:]
    return [], doubtful


@dataclass(frozen=True)
class Signs:
    """What suggests that a row is a statistic."""

    label: str
    odd: bool  # the records' names are codes with digits, and this is none
    chance: float  # that a plant's values would equal the records' statistics as closely
    central: bool  # near the means, and not titled as a spread
    bound: bool  # the lowest or the highest values, and titled so
    small: bool  # no larger than differences between records are
    outlying: bool  # outside the records' range
    finer: bool  # more decimals than any record has
    coarser: bool  # fewer
    misshapen: bool  # blank where every record has a number, or with numbers where they have letters

    @property
    def titled(self) -> bool:
        """Whether its label names an average or a spread."""
        return bool(AVERAGE.search(self.label) or SPREAD.search(self.label))

    @property
    def rounded_otherwise(self) -> bool:
        """Whether it has more decimals than the records, or fewer."""
        return self.finer or self.coarser

    @property
    def is_sure(self) -> bool:
        """Whether the row is a statistic, whatever its neighbours are."""
        mean_or_sum = self.central or (self.outlying and not self.small)  # a resistant check may equal an SE
        telling = (self.chance < UNLIKELY and self.odd) or (self.chance < 1 and self.finer)
        if self.chance < BEYOND_CHANCE or (mean_or_sum and telling):
            return True
        if named(SUMMARY_NAME, [self.label]) or SPREAD.search(self.label):
            unlike = self.odd or self.misshapen or self.outlying or self.rounded_otherwise
            return unlike or self.chance < 1 or self.central
        like_a_name = " " in self.label and self.label.istitle()  # such as Media Luna
        agrees = (self.central and not like_a_name) or self.chance < 1 or self.finer or self.misshapen
        return bool(AVERAGE.search(self.label)) and agrees

    @property
    def stands_out(self) -> bool:
        """Whether neither its name nor its numbers are written as the records' are."""
        return self.odd and (self.rounded_otherwise or self.misshapen)

    @property
    def abbreviated(self) -> bool:
        """Whether its label is a few capitals, such as LSD."""
        return self.label.isupper() and bool(ABBREVIATION.fullmatch(self.label))


def _verdicts(rows: list[Signs]) -> list[bool]:
    """Which of the rows are statistics. Beside one that surely is, a weaker sign is enough."""
    sure = _sure_statistics(rows)
    if not any(sure):
        return sure
    first_sure = sure.index(True)
    verdicts: list[bool] = []
    for index, row in enumerate(rows):
        if index < first_sure:  # a mean goes before a CV
            lacks_mean = sure[index + 1] and not any(later.central for later in rows[index + 1 :])
            likely = lacks_mean and row.central and (row.odd or row.chance < 1 or row.misshapen)
        else:
            follows_two = verdicts[-2:] == [True, True]
            is_spread = row.small and (row.abbreviated or follows_two)
            unlike_records = (row.coarser and row.outlying) or (follows_two and (row.coarser or row.misshapen))
            likely = is_spread or unlike_records or row.chance < 1 or row.finer or row.bound
        verdicts.append(sure[index] or likely or row.titled)
    return [verdict and not in_series for verdict, in_series in zip(verdicts, _in_series(rows), strict=True)]


def _in_series(rows: list[Signs]) -> list[bool]:
    """Which rows are among three or more with codes of one series, as plants are and statistics are not."""
    shapes = ["" if row.titled else shape(row.label) for row in rows]
    counts = Counter(filter(None, shapes))
    return [counts[code] > 2 for code in shapes]


def _sure_statistics(rows: list[Signs]) -> list[bool]:
    """Which of the rows are surely statistics, alone or as one of a pair."""
    has_range = sum(row.bound for row in rows) > 1
    sure = [row.is_sure or (row.bound and has_range) for row in rows]
    for index, (row, following) in enumerate(pairwise(rows)):
        both_match = max(row.chance, following.chance) < 1 and row.chance * following.chance < UNLIKELY_PAIR
        three_stand_out = len(rows) - index > 2 and all(each.stands_out for each in rows[index:]) and rows[-1].small
        abbreviation_follows = following.abbreviated and following.stands_out and not following.central
        is_mean_before_spread = row.stands_out and row.central and (three_stand_out or abbreviation_follows)
        if both_match or is_mean_before_spread:
            sure[index] = sure[index + 1] = True
    return sure


class LastRows:
    """A table's last rows, of which the later ones are compared with the earlier."""

    def __init__(self, rows: list[list[str]]) -> None:
        self.rows = rows
        self.first = max(len(rows) - MOST_ROWS, 1)  # that may be a statistic
        records = rows[: max(self.first, (len(rows) + 1) // 2)]
        self.naming_column = _naming_column(records[-RECORDS_SAMPLED:])
        self.filled = [column for column, cells in enumerate(zip(*records, strict=False)) if all(cells)]
        self.names = [cell_at(cells, self.naming_column) for cells in rows]
        self.shapes = list(map(shape, self.names))

    def possible_starts(self) -> Iterator[int]:
        """Yield each row at which statistics could start: no later name or code is like an earlier one."""
        series = [code or name for name, code in zip(self.names, self.shapes, strict=True)]
        for start in range(self.first, len(series)):
            if set(filter(None, series[start:])).isdisjoint(series[:start]):
                yield start

    def signs_from(self, start: int) -> Iterator[Signs]:
        """Return how each row from this one on compares with the rows before it."""
        scores = {}
        for column, (values, decimals) in self._numbers.items():
            known = ~np.isnan(values[:start])
            if known.any():
                scores[column] = Scores(values[:start][known], decimals[:start][known])
        coded = start - self.shapes[:start].count("") >= MOSTLY * start
        return (self._signs(cells, scores, coded) for cells in self.rows[start:])

    def _signs(self, cells: list[str], scores: dict[int, "Scores"], coded: bool) -> Signs:
        """Return how a row compares with the records' `scores`. `coded` says that their names are codes with digits."""
        name = cell_at(cells, self.naming_column)
        label = name or next((cell for cell in cells if cell and not is_score(cell)), "")
        compared = [(cell, scores[at]) for at, cell in enumerate(cells) if at in scores and is_score(cell)]
        varying = [(_number(cell), column) for cell, column in compared if column.sd]
        chances = sorted(column.chance(cell) for cell, column in compared if column.sd)
        matching = [chance for chance in chances if chance < math.inf]
        telling = [chance for chance in matching[:MOST_TRAITS] if chance < TELLING]
        at_ends = _most([value in (column.low, column.high) for value, column in varying])
        near_means = _most([abs(value - column.mean) <= NEAR_MEAN_SDS * column.sd for value, column in varying])
        lettered = not compared and any(map(is_score, cells))
        return Signs(
            label,
            odd=not name or (coded and (not shape(label) or bool(SPREAD.search(label)))),
            chance=math.prod(telling) if len(matching) >= MOSTLY * len(chances) else 1,
            central=near_means and not SPREAD.search(label),
            bound=at_ends and bool(BOUND.fullmatch(label)),
            small=_most([0 <= value <= LARGEST_SPREAD_SDS * column.sd for value, column in varying]),
            outlying=_most([not column.low <= _number(cell) <= column.high for cell, column in compared]),
            finer=any(
                _decimals(cell) > column.most_decimals and column.count >= FEW_RECORDS for cell, column in compared
            ),
            coarser=_most([_decimals(cell) < column.fewest_decimals for cell, column in compared]),
            misshapen=lettered or any(not cell_at(cells, column) for column in self.filled if column in scores),
        )

    @cached_property
    def _numbers(self) -> dict[int, tuple[np.ndarray, np.ndarray]]:
        """For each column of scores, their values (NaN for other cells) and how many decimals each has."""
        found = {}
        for column, cells in enumerate(zip_longest(*self.rows, fillvalue="")):
            written = {cell for cell in set(cells) if cell.lower() not in MISSING_NUMBERS}
            values = {cell: _number(cell) for cell in written if is_score(cell)}
            if column != self.naming_column and _most([cell in values for cell in cells if cell in written]):
                decimals = {cell: _decimals(cell) for cell in values}
                found[column] = (
                    np.array([values.get(cell, math.nan) for cell in cells]),
                    np.array([decimals.get(cell, 0) for cell in cells]),
                )
        return found


def _naming_column(records: list[list[str]]) -> int:
    """The column of words with the most different ones, or else the first in use."""
    columns = Columns.of(records)
    worded = [column for column in columns.used if column not in columns.numeric + columns.lettered]
    return max(worded or columns.used[:1], key=lambda at: len({cell_at(cells, at) for cells in records}), default=0)


class Scores:
    """The numbers in a column of records."""

    def __init__(self, values: np.ndarray, decimals: np.ndarray) -> None:
        self.values = values
        self.count = len(values)
        self.mean = float(values.mean())
        self.low = float(values.min())
        self.high = float(values.max())
        self.sd = float(values.std(ddof=1)) if self.low < self.high else 0
        self.fewest_decimals = int(decimals.min())
        self.most_decimals = int(decimals.max())

    def chance(self, cell: str) -> float:
        """Return the chance that a score is as close to a statistic as the cell is, or infinity if that is not close.

        The statistics are the mean, the sum, the SD, the variance, the SE, the CV and, of dosages, the frequency.
        """
        value = _number(cell)
        tolerance = ROUNDING * 10.0 ** -max(_decimals(cell), self.fewest_decimals)
        if self.count > ROWS_COMPARED:  # these may be only the table's last
            tolerance = max(tolerance, SAMPLING_SDS * self.sd)
        statistics = [self.mean, self.mean * self.count, self.sd, self.sd**2, self.sd / math.sqrt(self.count)]
        statistics += [100 * self.sd / self.mean] if self.mean > 0 else []
        statistics += [self.mean / 2] if 0 <= self.low <= self.high <= 2 else []
        if self.count < FEW_RECORDS or all(abs(value - statistic) > tolerance for statistic in statistics):
            return math.inf
        return max(tolerance / self.sd, float(np.mean(np.abs(self.values - value) <= tolerance)))


def _number(cell: str) -> float:
    """A score's value. One that could be in thousands is taken for a decimal."""
    value = min(readings(cell.removesuffix("%").rstrip()).values(), key=abs)
    return max(min(value, LARGEST_SCORE), -LARGEST_SCORE)


def _decimals(cell: str) -> int:
    found = DECIMALS.search(cell)
    return min(len(found[1]), MOST_DECIMALS) if found else 0


def _most(tests: list[bool]) -> bool:
    """Whether over half of the tests hold."""
    return sum(tests) > len(tests) / 2
