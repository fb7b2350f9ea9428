"""Telling a table's separator, header, units and columns from its first lines."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import groupby, zip_longest
from statistics import median_high
from typing import Any, Self

from app.formats.upload import SEPARATORS
from models.base.errors import DataError
from models.cells.names import ID_NAME, MARKER_NAME, named
from models.cells.numerals import MISSING_NUMBERS, is_number, is_value

Row = tuple[int, list[str]]  # a line number and its cells

BLANK = re.compile(r'[\s,;|"]*')
QUOTED = re.compile(r'"[^"]*"')
CALL = re.compile(r"[ACGTNRYSWKMBHX]|[ACGTNB]{2,8}|(\w{1,3}|-)([/:|](\w{1,3}|-))+|(?i:[acgtn]{2}|uncallable)")
DIGITS = re.compile(r"\d+")
YEAR = re.compile(r"(19|20)\d\d")
LABEL = re.compile(r":$|: |\N{FULLWIDTH COLON}|^#[# ]")
SPOILT_SCORE = re.compile(r"(?i)^#\w|^\W*\d|\d[.,]\d|^\W?inf(inity)?$")  # such as #DIV/0!, <1 or about 3.5
UNIT = re.compile(  # in brackets; with a percent or degree sign; a ratio; a metric unit; or a scale such as 1-9
    r"[(\[](?![\d.,]+.$).+[)\]]|\D*[%°]\D*|(?!./.$)[a-zа-я]{1,6}[/ ][a-zа-я]{1,2}(-?\d|[²³])?|[kcm][gm]|g"  # noqa: RUF001
    r"|(\D+ )?[01] ?(-|\N{EN DASH}|to|a|\.\.) ?([4-9]|10|100)( \D+)?"
)
WORD = re.compile(r"[^\W\d]{4}")
GLANCE = 100  # cells of a row that are enough to tell a header from a record
MOST_TITLES = 30  # rows between a title as wide as the table and its header
FEW_ROWS = 4


class UpperRow(Enum):
    """What a row is, if a later one could also be the header."""

    TITLE = auto()  # a banner above the header
    HEADER = auto()
    UNCLEAR = auto()


def find_separator(top: list[str]) -> str:
    """Return the separator that is on the most lines in a row, as those in titles and decimals are not."""
    lines = [line for line in QUOTED.sub("x", "".join(top)).split("\n") if not BLANK.fullmatch(line)]

    def run(separator: str) -> int:
        return max((len(list(same)) for held, same in groupby(separator in line for line in lines) if held), default=0)

    best = max(SEPARATORS, key=run)
    return best if not lines or run(best) > 1 or best in lines[-1] or not run(" ") else " "


def extent(cells: list[str]) -> int:
    """Return the number of cells up to the last filled one."""
    return next((count for count in range(len(cells), 0, -1) if cells[count - 1]), 0)


def names_ids(cells: list[str]) -> bool:
    """Return whether a row names an ID column. Past the first cell, a word like 'hybrid' may be a mere label."""
    return bool(named(ID_NAME, cells[:1]) or named(MARKER_NAME, cells[:1])) or "id" in map(str.lower, cells[:GLANCE])


def holds_calls(cells: list[str]) -> bool:
    """Return whether the cells are all calls, and some of them in letters."""
    return any(map(CALL.fullmatch, cells)) and all(CALL.fullmatch(cell) or is_value(cell) for cell in cells)


def holds_values(cells: list[str]) -> bool:
    """Return whether the cells after the first are all numbers or missing."""
    return all(map(is_value, cells[1:GLANCE]))


def shape(cell: str) -> str:
    """Return what the codes of one series share; nothing if the cell has no digit.

    >>> shape("L-01"), shape("L-120"), shape("Catuai")
    ('L-9', 'L-9', '')
    """
    pattern, count = DIGITS.subn("9", cell)
    return pattern if count else ""


def cell_at(cells: list[str], column: int) -> str:
    """Return a row's cell, which is blank if the row ends before it."""
    return cells[column] if column < len(cells) else ""


def first_cells(rows: list[Row]) -> list[str]:
    """Return the first filled cell of each row, for a message."""
    return [next(filter(None, cells), "") for _, cells in rows]


def is_label_row(cells: list[str]) -> bool:
    """Return whether the row is a comment, or of the form `Trial: | Rust nursery`."""
    filled = list(filter(None, cells[:GLANCE]))
    return bool(filled and LABEL.search(filled[0])) and (len(filled) == 1 or not all(c.endswith(":") for c in filled))


@dataclass
class Columns:
    """What the first columns hold in most of some records."""

    used: list[int] = field(default_factory=list)  # filled with anything
    numeric: list[int] = field(default_factory=list)
    lettered: list[int] = field(default_factory=list)  # with calls or classes, such as A/G or R
    series: dict[int, set[str]] = field(default_factory=dict)  # the shapes in each column of codes, such as L-01

    @classmethod
    def of(cls, records: list[list[str]]) -> Self:
        """Return what the columns hold in most of these records."""
        columns = cls()
        for column, cells in enumerate(zip_longest(*(cells[:GLANCE] for cells in records), fillvalue="")):
            counts = Counter(filter(None, cells))
            if counts.total() > len(records) / 2:
                columns.used.append(column)
            if _mostly(lambda cell: cell.lower() in MISSING_NUMBERS or is_score(cell), counts):
                columns.numeric.append(column)
            elif _mostly(is_datum, counts):
                columns.lettered.append(column)
            elif column in columns.used and _mostly(shape, counts):
                columns.series[column] = set(map(shape, counts)) - {""}
        return columns

    def covered(self, cells: list[str]) -> int:
        """Return how many of the columns in use the row fills."""
        return sum(bool(cell_at(cells, column)) for column in self.used)

    def in_series(self, cells: list[str]) -> bool:
        """Return whether the row has a code of the same series as the records'."""
        return any(shape(cell_at(cells, column)) in shapes for column, shapes in self.series.items())

    def data_and_words(self, cells: list[str]) -> tuple[list[str], list[str]]:
        """Return the row's cells under numbers or calls, split into those that are such and those that are words."""
        data: list[str] = []
        words: list[str] = []
        for columns, belongs in (self.numeric, is_score), (self.lettered, is_datum):
            for cell in (cell_at(cells, column) for column in columns):
                if cell.lower() not in MISSING_NUMBERS:
                    (data if belongs(cell) else words).append(cell)
        return data, words

    def is_record(self, cells: list[str]) -> bool:
        """Return whether the row holds what the records do."""
        if names_ids(cells) or is_label_row(cells):
            return False
        data, words = self.data_and_words(cells)
        return len(data) >= len(words) and (self.in_series(cells) or (bool(data) and self.spans(cells)))

    def spans(self, cells: list[str]) -> bool:
        """Return whether the row is about as wide as the records."""
        return self.covered(cells) > len(self.used) / 2

    def is_units(self, cells: list[str]) -> bool:
        """Return whether the row has no number and no plant's name, but words where the records have numbers."""
        data, words = self.data_and_words(cells)
        if data or self.in_series(cells):
            return False
        naming = [column for column in self.used if column not in self.numeric + self.lettered] or self.used[:1]
        nameless = all(cell_at(cells, column).lower() in MISSING_NUMBERS for column in naming)
        units = sum(bool(UNIT.fullmatch(word)) for word in words)
        return 2 * units >= len(words) > 0 or (nameless and not _mostly(shape, Counter(words)))

    def is_subheader(self, cells: list[str], header: list[str]) -> bool:
        """Return whether the row belongs to the header above it, as its units or as descriptions of its columns."""
        return self.is_units(cells) or self._is_description(cells, header)

    def _is_description(self, cells: list[str], header: list[str]) -> bool:
        """Such as `name of the line, rust in May` under `Line, Rust`."""
        data, words = self.data_and_words(cells)
        if data or len(words) < 2 or not self.series or self.in_series(cells):
            return False
        is_lower_case = not any(cell[:1].isupper() for cell in cells)
        header_has_capitals = all(cell[:1].isupper() for cell in header if cell)
        header_is_full = self.covered(header) == len(self.used)
        header_names_ids = bool(named(ID_NAME, header[:GLANCE]))
        return is_lower_case and header_has_capitals and header_is_full and header_names_ids


def is_score(cell: str) -> bool:
    """Return whether the cell is a number, perhaps with a percent sign."""
    return is_number(cell.removesuffix("%").rstrip())


def is_datum(cell: str) -> bool:
    """Return whether the cell is a number or a call, or stands for a missing one."""
    return is_value(cell) or bool(CALL.fullmatch(cell))


def _mostly(test: Callable[[str], object], counts: Counter[str]) -> bool:
    return sum(count for cell, count in counts.items() if test(cell)) > counts.total() / 2


def typical_columns(rows: list[Row]) -> Columns:
    """Return what the columns hold, judged by the later half of the rows that are neither titles nor notes."""
    every = _before_side_notes([cells for _, cells in rows])
    likely = [cells for cells in every if len(cells) - cells.count("") > 1 and not is_label_row(cells)]
    if len(likely) < 2:
        likely = every
    usual = median_high(len(cells) - cells.count("") for cells in likely)
    full = [cells for cells in likely if len(cells) - cells.count("") > usual / 2]
    return Columns.of(full[len(full) // 2 :] if len(full) > 2 * FEW_ROWS else full[len(full) > 1 :])


def _before_side_notes(rows: list[list[str]]) -> list[list[str]]:
    """The rows as far as the first empty column, if those hold a table: notes beside it may be longer than it is."""
    filled = [any(cells) for cells in zip_longest(*(cells[:GLANCE] for cells in rows))]
    start = filled.index(True) if any(filled) else 0
    end = next((column for column in range(start, len(filled)) if not filled[column]), 0)
    left = [cells[:end] for cells in rows if any(cells[:end])]
    return left if end - start > 1 and sum(any(map(is_score, cells)) for cells in left) > 2 else rows


def header_index(file: str, rows: list[Row], columns: Columns) -> int:
    """Return which row is the header: the widest above the first record, unless a later one shows it to be a title."""
    best = _widest_above_records(rows, columns)
    rival = None
    for index, (_, cells) in enumerate(rows[best + 1 : -1][:MOST_TITLES], best + 1):
        if columns.in_series(cells) and columns.is_record(cells):
            break
        if _could_head(cells, columns) and not columns.is_subheader(cells, rows[best][1]):
            verdict = _judge_upper_row(rows[best:], index - best, columns)
            if verdict is UpperRow.TITLE:
                best = index
                rival = None
            elif verdict is UpperRow.UNCLEAR:
                rival = index
    if rival:
        raise DataError(
            "unclear_header",
            "{file}: the header could be row {row} ({cells:3}) or row {other_row} ({other_cells:3}). "
            "Set `header_row` to its row.",
            file=file,
            row=rows[best][0],
            cells=list(filter(None, rows[best][1])),
            other_row=rows[rival][0],
            other_cells=list(filter(None, rows[rival][1])),
        )
    return best


def _widest_above_records(rows: list[Row], columns: Columns) -> int:
    """Return the index of the widest row above the records.

    Of equally wide rows, one that names IDs is preferred, and one of the form `label: | value` comes last.
    """
    ranks: list[tuple[int, bool, bool]] = []
    for index, (_, cells) in enumerate(rows):
        follows_wide_row = any(width > len(columns.used) / 2 for width, _, _ in ranks)
        if follows_wide_row and columns.is_record(cells):
            break
        is_label = is_label_row(cells)
        has_ids = names_ids(cells) and not (index and columns.is_subheader(cells, rows[index - 1][1]))
        ranks.append((columns.covered(cells) - is_label, not is_label, has_ids))
    return ranks.index(max(ranks))


def _could_head(cells: list[str], columns: Columns) -> bool:
    data, words = columns.data_and_words(cells)
    full = columns.covered(cells) >= len(columns.used) - 1 and columns.spans(cells)
    spoilt = _mostly(SPOILT_SCORE.search, Counter(words))
    return full and not (data or spoilt or is_label_row(cells) or columns.in_series(cells))


def _judge_upper_row(rows: list[Row], rival: int, columns: Columns) -> UpperRow:
    """Whether the first row is the header, or a title above the `rival` row. The first rule that applies decides."""
    upper = rows[0][1]
    line, lower = rows[rival]
    _, words = columns.data_and_words(lower)
    between = [row for _, row in rows[1:rival] if columns.is_record(row)]
    if _is_within_table(rows, rival, words, between, columns):
        return UpperRow.HEADER

    after_gap = line - rows[rival - 1][0] > 1 and rows[rival + 1][0] == line + 1
    if not words:  # `Trial | Rust`, a blank line, and `Line | Origin` above nothing but text
        opens_table_of_text = after_gap and not (between or names_ids(upper) or columns.numeric or columns.lettered)
        return UpperRow.TITLE if opens_table_of_text else UpperRow.HEADER

    column_names = len(words) if len(set(words)) == len(words) else 0  # a header does not repeat its words
    has_year = any(YEAR.fullmatch(cell) for row in [upper, *between] for cell in columns.data_and_words(row)[0])
    if named(ID_NAME, upper[:GLANCE]) or names_ids(upper):  # `Variety | 2024` above `Plant | Rust`
        is_set_apart = has_year or after_gap or not between
        lower_outranks = (names_ids(lower) and is_set_apart) or (column_names > 2 and not between)
        return UpperRow.TITLE if lower_outranks else UpperRow.HEADER

    only_lower_names_ids = bool(named(ID_NAME, lower[:GLANCE]))  # `Site | North` above `Plant | Rust`
    if only_lower_names_ids:
        return UpperRow.TITLE

    upper_may_have_records = between and not (columns.series or has_year)  # `Catuai | 3` above `Geisha | dead`
    if upper_may_have_records:
        return UpperRow.UNCLEAR if column_names and after_gap else UpperRow.HEADER

    is_wider = not between and extent(lower) > extent(upper)
    lower_looks_like_header = after_gap or has_year or column_names > 1 or is_wider  # `Code | Rust | Height`
    if lower_looks_like_header:
        return UpperRow.TITLE
    return UpperRow.UNCLEAR if column_names else UpperRow.HEADER  # one word may be a name or a spoilt score


def _is_within_table(rows: list[Row], rival: int, words: list[str], between: list[list[str]], columns: Columns) -> bool:
    """Whether the `rival` row belongs to the first row's table, as `Geisha | dead` does if others are dead too."""
    upper = rows[0][1]
    lower = rows[rival][1]
    repeats_header = lower == upper
    telling_words = words[:FEW_ROWS] + named(ID_NAME, lower[:GLANCE])
    words_recur = any(word in row[:GLANCE] for word in telling_words for _, row in rows[rival + 1 :])
    follows_many_records = len(between) > FEW_ROWS
    is_narrower = columns.covered(lower) < columns.covered(upper)
    return repeats_header or words_recur or follows_many_records or is_narrower


def completes(upper: list[str], header: list[str]) -> bool:
    """Return whether the row above a header is part of it: alone, the header repeats names, or has units for names."""
    pairs = _stacked(upper, header)
    below = [lower for above, lower in pairs if above]
    if not below or all(pairs[0]) or is_label_row(upper):  # a title starts in the first column
        return False
    names = list(filter(None, header))
    units = [name for name in below if UNIT.fullmatch(name.lower()) and not WORD.search(name)]
    return len(set(names)) < len(names) or bool(units)


def joined_names(upper: list[str], header: list[str]) -> list[str]:
    """Return the names that a header of two rows gives. Columns that still share one are told apart by their numbers.

    >>> joined_names(["", "Rust", "", "Height"], ["Line", "May", "May", "cm"])
    ['Line', 'Rust May (column 2)', 'Rust May (column 3)', 'Height cm']
    """
    lower_counts = Counter(header)
    names = []
    group = ""  # a cell that is merged across columns is written in the first
    for above, lower in _stacked(upper, header):
        group = above or group
        is_repeated = lower and lower_counts[lower] > 1
        names.append(f"{group if is_repeated else above} {lower}".strip())
    counts = Counter(filter(None, names))
    return [f"{name} (column {number})" if counts[name] > 1 else name for number, name in enumerate(names, 1)]


def _stacked(upper: list[str], header: list[str]) -> list[tuple[str, str]]:
    """Each cell of the header, after the one above it if that adds anything."""
    aboves = (cell_at(upper, column) for column in range(len(header)))
    pairs = zip(aboves, header, strict=True)
    return [("" if above == lower or above.lower() in MISSING_NUMBERS else above, lower) for above, lower in pairs]


def own_columns(header: list[str], records: list[list[str]], whole: bool) -> list[int]:
    """Return the table's columns, without those of notes. `whole` says that the `records` are all that it has.

    Notes are words in a few rows, under no name or beyond an empty column. The table ends at its last name.
    """
    if all(header):
        return list(range(len(header)))
    first = next(column for column, name in enumerate(header) if name)
    own = []
    beyond_gap = among_notes = False
    for column, name in enumerate(header):
        cells = Counter(filter(None, (cell_at(row, column) for row in records))) if beyond_gap or not name else None
        if cells is None or cells.total() > len(records) / 2:  # named within the table, or well filled
            own.append(column)
        elif name:
            holds_notes = not _mostly(is_datum, cells) if cells else whole
            among_notes = among_notes or holds_notes
            if not among_notes:
                own.append(column)
        elif not cells and column > first:
            beyond_gap = True
        elif not cells or (not beyond_gap and _mostly(is_datum, cells)):
            own.append(column)
    last = max(column for column in own if header[column])
    return [column for column in own if column <= last]


def ends_plainly(last: int, records: list[list[str]], columns: Columns, separator: str) -> bool:
    """Return whether words after the `last` column must be a remark, as a stray separator would push out data."""
    all_longer = min(map(len, records)) > last + 1
    decimal_commas = separator == "," and all_longer and last - 1 in columns.numeric  # and then a column of words
    return last >= GLANCE or (last in columns.numeric + columns.lettered and not decimal_commas)


def has_row_names(header: list[str], records: list[list[str]], quoted: bool, padded: bool) -> bool:
    """Return whether the header leaves out the first column, as R does. A `padded` header ends in blank cells."""
    if max(map(extent, records)) != len(header) + 1 or min(map(len, records)) <= len(header):
        return False
    last = Counter(filter(None, (cells[len(header)] for cells in records)))
    if not quoted and _mostly(lambda cell: not is_datum(cell) and (padded or " " in cell), last):
        return False  # the cell too many is a remark
    if quoted or not (named(ID_NAME, header[:1]) or named(MARKER_NAME, header[:1])):
        return True
    return is_numbering([cells[0] for cells in records]) or all(cells[0] == cells[1] for cells in records)


def is_numbering(cells: list[Any]) -> bool:
    """Return whether the cells count the rows, as R and pandas do."""
    return any(cells == [str(number) for number in range(first, first + len(cells))] for first in (0, 1))
