"""The columns of a sheet that stand beside its calls: traits, replicates and remarks, or what describes a marker.

Cells that are no calls give them away, so a table of nothing but calls keeps every column. A score of 0, 1 or 2 looks
just like a marker: it is left out only if it stands among other traits and is titled like one. A column that is named
like the markers stays a marker through any few faulty cells, which the reader then refuses.
"""

import re
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, filterfalse, takewhile

import numpy as np

from app.formats.codings import DOSAGE, bounds
from app.formats.decoding.parents import BANDS, SIZES
from app.formats.decoding.spellings import UNREADABLE, split_call
from app.formats.decoding.strays import NO_CALL_CODE
from app.formats.decoding.symbols import NUMBERED_ALLELES
from app.formats.genotypes.orientation import ANNOTATION_NAME
from app.formats.notes import Understood
from app.formats.options import ReadOptions
from app.formats.text.table import Table
from models.base.errors import DataError
from models.base.notices import LONGEST_QUOTE, Notice
from models.cells.names import ID_NAME, named
from models.cells.numerals import MISSING_NUMBERS
from models.genotypes.genotypes import MISSING, Genotypes

FEWEST_MARKERS = 3
MANY_VALUES = 5  # distinct ones, which no slips or codes for a missing call explain
MOST_STRANGERS = 5  # odd titles at one end of a sheet; more are another kind of marker
TRAIT_TITLE = re.compile(r"\D+|[^\W\d_]{4,}[ _.-]?\d{1,4}")  # rust, rust2019 or Score1; a gene's symbol is shorter
SHORT_CALL = re.compile(r"[A-Za-z]([/|:]?[A-Za-z-])?|([A-Za-z])([/|:]?\2)+|not (AA|BB)", re.IGNORECASE)
TITLES_COMPARED = 100  # enough to show how the markers are named
LEAST_FAMILY = 0.25  # of the columns: a smaller family of titles may be a series of traits
LEAST_DISTINCT = 0.25  # of a column's cells, if it names plants that have up to four records each

Cells = dict[int, list[str]]  # the first ones of some columns, by index


@dataclass(frozen=True)
class Column:
    """What the first rows show of one column."""

    index: int
    title: str
    cells: list[str]  # those that are filled
    foreign: list[str]  # those that are no calls

    @cached_property
    def pattern(self) -> str:
        """The title with each number as 0, so that M1 and M20 are alike."""
        return _pattern(self.title)

    @property
    def is_numbered(self) -> bool:
        """Whether the title has a number in it."""
        return "0" in self.pattern

    @property
    def fits(self) -> bool:
        """Whether the cells are calls, but for one slip at most."""
        return len(self.foreign) < min(2, len(self.cells)) or not self.cells

    @property
    def is_mostly_foreign(self) -> bool:
        """Whether over half of the cells are no calls."""
        return 2 * len(self.foreign) > len(self.cells)

    @property
    def holds_other_data(self) -> bool:
        """Whether most cells are no calls, and are too varied to be codes for a missing one."""
        return self.is_mostly_foreign and len(set(self.foreign)) >= MANY_VALUES

    @cached_property
    def is_continuous(self) -> bool:
        """Whether the cells have many values, most of them fractions."""
        values = set(self.cells)
        return len(values) >= MANY_VALUES and 2 * sum((_number(cell) or 0) % 1 > 0 for cell in values) > len(values)


def beside_markers(
    header: list[str], cells: Cells, lettered: bool, mapped: Collection[str], options: ReadOptions
) -> list[int]:
    """Return the columns that are no markers, in a table with a plant a row. Whatever a map lists is a marker."""
    columns = _surveyed(header, cells, lettered, options)
    fitting = [column for column in columns if column.fits]
    if len(fitting) < FEWEST_MARKERS:
        return []
    whole = [column for column in fitting if not column.is_continuous]
    patterns = Counter(column.pattern for column in (whole if len(whole) >= FEWEST_MARKERS else fitting))
    enough = max(FEWEST_MARKERS, min(MOST_STRANGERS + 1, max(patterns.values())))
    usual = {pattern for pattern, count in patterns.items() if count >= enough}
    has_style = 2 * sum(patterns[pattern] for pattern in usual) > sum(column.is_numbered for column in fitting)
    found = {column.index for column in columns if _holds_no_calls(column, column.pattern in usual, has_style)}
    if lettered:
        found |= _classes(columns, usual)
    if not found:
        return []

    for side in (columns, columns[::-1]):
        end = list(takewhile(lambda column: column.pattern not in usual or column.index in found, side))
        if 2 * len(whole) > len(fitting):
            found.update(column.index for column in end if column.fits and column.is_continuous)
        if not lettered:
            found.update(_scores_among_traits(end, found, has_style))
    found = {index for index in found if header[index] not in mapped}
    kept = [column for column in columns if column.index not in found]
    is_panel = sum(column.is_numbered for column in kept) >= FEWEST_MARKERS or len(kept) > MOST_STRANGERS
    markers_prevail = len(kept) > len(found) or (usual and len(kept) > MOST_STRANGERS)
    return sorted(found) if is_panel and markers_prevail else []


def beside_samples(header: list[str], cells: Cells, lettered: bool, options: ReadOptions) -> list[int]:
    """Return the columns that describe the markers, such as their places, in a table with a marker a row.

    Their cells are many different things, and no calls. A chromosome's number may pass for a call, so its title tells.
    """
    columns = _surveyed(header, cells, lettered, options)
    found = {column.index for column in columns if column.holds_other_data}
    if not found or FEWEST_MARKERS * len(found) > len(columns):
        return []
    neighbours = [column for column in columns if found & {column.index - 1, column.index + 1}]
    return sorted(found | {column.index for column in neighbours if named(ANNOTATION_NAME, [column.title])})


def doubts(file: str, markers: list[str], mapped: Collection[str]) -> Understood:
    """Return a warning of markers at either end that are titled like traits, while all the others are numbered."""
    ends = [title for side in (markers, markers[::-1]) for title in takewhile(TRAIT_TITLE.fullmatch, side)]
    between = [title for title in markers[:TITLES_COMPARED] if title not in ends]
    titles = [title for title in ends if title not in mapped]
    if not titles or len(between) <= len(ends) or any(map(TRAIT_TITLE.fullmatch, between)):
        return Understood()
    warning = Notice(
        "markers_titled_like_traits",
        "These columns of {file} hold calls and are read as markers, though their titles are unlike the others': "
        "{columns:30}. Remove any that is a trait.",
        file=file,
        columns=titles,
    )
    return Understood(warnings=[warning])


def likely_markers(header: list[str], cells: Cells) -> list[list[str]]:
    """Return the cells of the largest family of columns with titles built alike; of all columns, if there is none."""
    families: dict[str, list[list[str]]] = {}
    for index, column in cells.items():
        families.setdefault(_pattern(header[index]), []).append(column)
    largest = max(families.values(), key=len, default=[])
    return largest if len(largest) > max(MOST_STRANGERS, LEAST_FAMILY * len(cells)) else list(cells.values())


def refuse_rival_ids(table: Table, cells: Cells, id_column: int, others: list[int], options: ReadOptions) -> None:
    """Refuse a first column of numbers, which may count rows or plots, if another column could name the plants."""
    title = table.header[id_column]
    if options.id_column or named(ID_NAME, [title]) or not all(map(str.isdigit, cells.get(id_column, []))):
        return
    worded = [column for column in others if all(cell and _number(cell) is None for cell in cells[column])]
    varied = [column for column in worded if len(set(cells[column])) >= LEAST_DISTINCT * len(cells[column])]
    rivals = [table.header[column] for column in varied]
    if rivals:
        raise DataError(
            "ambiguous_id_column",
            "{file}: any of the columns {columns} could hold the IDs. Name one in `id_column`.",
            file=table.file,
            columns=[title, *rivals],
        )


def notes(table: Table, others: list[int], markers_in_rows: bool) -> Understood:
    """Return the note `left_out_columns`, and a warning that names them."""
    titles = [table.header[column] for column in others]
    if markers_in_rows:
        warning = Notice(
            "columns_left_out",
            "These columns of {file} hold no calls, and are not read as samples: {columns:30}.",
            file=table.file,
            columns=titles,
        )
    else:
        warning = Notice(
            "columns_left_out",
            "These columns of {file} are not read as markers: {columns:30}. To keep one that is a marker, "
            "list it in a marker map.",
            file=table.file,
            columns=titles,
        )
    return Understood(left_out_columns=titles, warnings=[warning])


def one_row_a_plant(records: Genotypes, place: Callable[[int], str]) -> Genotypes:
    """Return the calls of a sheet that repeats a plant for each of its scores.

    They must agree wherever they are given.
    """
    row_of = {sample: row for row, sample in enumerate(dict.fromkeys(records.samples))}
    if len(row_of) == len(records.samples):
        return records
    calls = np.full((len(row_of), len(records.markers)), MISSING, records.calls.dtype)
    for record, sample in enumerate(records.samples):
        known = calls[row_of[sample]]
        given = records.calls[record]
        differing = (known != given) & (known >= 0) & (given >= 0)
        if differing.any():
            raise DataError(
                "conflicting_records",
                "{place}: the sample ID {sample!r} is a duplicate, and {count} of its calls differ from an earlier "
                "row's, first at {marker!r}. Correct them, give each plant an ID of its own, or name the column of "
                "plants in `id_column`.",
                place=place(record),
                sample=sample[:LONGEST_QUOTE],
                count=differing.sum(),
                marker=records.markers.names[differing.argmax()],
            )
        np.maximum(known, given, out=known)
    return replace(records, samples=list(row_of), calls=calls)


def _number(cell: str) -> float | None:
    """Return the cell's value, with either decimal mark; None for text."""
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return None


def _is_in_letters(cell: str) -> bool:
    """Return whether the cell could be a call in letters or symbols."""
    is_symbol = SHORT_CALL.fullmatch(cell) or NUMBERED_ALLELES.fullmatch(cell)
    return bool(is_symbol) or split_call(cell.upper(), set()) is not UNREADABLE


def _surveyed(header: list[str], cells: Cells, lettered: bool, options: ReadOptions) -> list[Column]:
    """Return each column with its cells sorted into calls and others.

    What most markers hold counts as a call, even if the coding lacks it: that is for the reader to refuse.
    """
    absent = MISSING_NUMBERS | {code.lower() for code in options.missing_codes}
    markers = likely_markers(header, cells)
    spread = Counter(chain.from_iterable(map(set, markers)))
    written = set(chain.from_iterable(cells.values()))
    blank = {cell for cell in written if cell.lower() in absent}
    is_call = _call_test(lettered, options)
    foreign = {cell for cell in written - blank if 2 * spread[cell] <= len(markers) and not is_call(cell)}
    return [
        Column(
            index,
            header[index],
            list(filterfalse(blank.__contains__, column)),
            list(filter(foreign.__contains__, column)),
        )
        for index, column in cells.items()
    ]


def _call_test(lettered: bool, options: ReadOptions) -> Callable[[str], bool]:
    """Return a function that tells whether a cell could be a call of this table."""
    low, high = bounds(options.coding or DOSAGE, options.ploidy or 2)

    def is_dosage(cell: str) -> bool:
        value = _number(cell)
        return value is not None and low <= value <= high

    def could_be_coded_call(cell: str) -> bool:
        """With parents given, bands, fragment sizes and whole numbers are calls too."""
        if options.parents and (cell.upper() in BANDS or SIZES.fullmatch(cell) or cell.lstrip("-").isdigit()):
            return True
        return _is_in_letters(cell)

    return could_be_coded_call if lettered else is_dosage


def _holds_no_calls(column: Column, is_named_like_markers: bool, has_style: bool) -> bool:
    """Return whether a column is evidently no marker. With `has_style`, an odd name is half the evidence."""
    values = set(column.foreign)
    if is_named_like_markers:
        return column.holds_other_data
    if column.fits or (len(values) == 1 and NO_CALL_CODE.fullmatch(column.foreign[0])):
        return False
    return has_style or (column.is_mostly_foreign and (len(values) > 1 or _number(column.foreign[0]) is None))


def _classes(columns: list[Column], usual: set[str]) -> set[int]:
    """Return the columns of classes such as R and S: single letters that are no bases, and that no marker has."""
    calls = {cell.upper() for column in columns if column.pattern in usual for cell in column.cells}
    if not calls:
        return set()
    known = calls | set("ACGT")
    titled = [column for column in columns if column.cells and TRAIT_TITLE.fullmatch(column.title)]
    others = [column for column in titled if column.pattern not in usual]
    return {
        column.index for column in others if all(len(cell) == 1 and cell.upper() not in known for cell in column.cells)
    }


def _scores_among_traits(end: list[Column], traits: set[int], has_style: bool) -> set[int]:
    """Return the columns that pass for calls, but stand with traits at one `end` of a sheet and are titled like them.

    Unless the markers' names are alike (`has_style`), the first title that is unlike a trait's starts the markers.
    """
    patterns = {column.pattern for column in end if column.index in traits and column.is_numbered}

    def is_like_a_trait(column: Column) -> bool:
        return column.index in traits or column.pattern in patterns or bool(TRAIT_TITLE.fullmatch(column.title))

    block = list(filter(is_like_a_trait, end) if has_style else takewhile(is_like_a_trait, end))
    indices = {column.index for column in block}
    is_short = len(indices - traits) <= MOST_STRANGERS or has_style
    return indices if indices & traits and is_short else set()


def _pattern(title: str) -> str:
    return re.sub(r"\d+", "0", title)
