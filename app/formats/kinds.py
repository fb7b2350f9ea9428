"""What a plain table holds, by its first rows, so that one sent as another kind of data is refused."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, pairwise, permutations
from typing import Literal

from app.formats.codings import OUTCROSS
from app.formats.decoding.symbols import is_no_call, meaning
from app.formats.genotypes.orientation import A_MARKER, ANNOTATION_NAME, PERHAPS_A_MARKER
from app.formats.options import ReadOptions
from app.formats.text.table import find_table
from app.formats.upload import Upload
from models.base.errors import DataError
from models.base.notices import Notice, examples
from models.cells.names import CHROMOSOME_NAME, ID_NAME, MARKER_NAME, POSITION_NAME, named, plain
from models.cells.numerals import MISSING_NUMBERS, readings

Kind = Literal["genotypes", "phenotypes", "aliases"]

MOST_ROWS = 100  # that are looked at
MOST_CELLS = 5_000
FEW_MARKERS = 5  # fewer, named M1, M2 and so on, may be months or measurements
MANY_COLUMNS = 50  # more than the traits or dates that anyone scores as 0, 1 and 2
NARROW = 200  # characters in a row
FEW_PLANTS = 10
MANY_NAMES = 20  # fewer words may all differ by chance
TWO_ALLELES = re.compile(r"[ACGTB]{2}|[ACGTXY-]+([/:|][ACGTXY-]+)+|[01]([/|][01])+", re.IGNORECASE)
ONE_SYMBOL = re.compile(r"[ACGTRYSWKMBHD]|([A-Z])\1|-1|[0-4](\.0)?", re.IGNORECASE)  # as a score may be too
DESCRIBES_MARKER = re.compile(rf"{ANNOTATION_NAME.pattern}|ploidy|observed")
ALIAS_NAME = re.compile(rf"{ID_NAME.pattern}|.*(alias(es)?|synonyms?|name|id)\d*")
A_CHROMOSOME = re.compile(r"(chr|lg)\w*[ _.]?\d\w*|\d[ABDH]", re.IGNORECASE)
CLASS = re.compile(r"\d{0,3}[A-Za-z]{1,2}|\d{1,3}[A-Za-z]{3,4}")  # R, MR, 20MRMS
WITH_CALLS = Notice("send_with_calls", "Send it together with the file of calls, with `kind` set to genotypes")
NEARLY_ALL = 0.8  # of a column's cells are numbers, if the others are only remarks such as "dead"
MOST_MAP_COLUMNS = 4  # a marker, its chromosome, and its position in one unit or two
BARE_MAP_WIDTHS = {3}, {4}, {6}  # of a plain map, a PLINK .map and a .bim
FEW_STEPS = 3  # so few positions may rise by chance
HIGHEST_DOSAGE = 4  # of a tetraploid
LEAST_CALL_COLUMNS = 1 / 3  # of a table with a marker a row: the others may describe the markers
MANY_ISOLATES = 200  # more columns than anyone scores as 0 and 1
MOST_CLASSES = 9  # as on the longest usual scale of scores
RECORDS_A_CLASS = 3  # on average, which names do not reach


@dataclass(frozen=True)
class Column:
    title: str
    cells: list[str]  # without the missing ones

    @cached_property
    def numbers(self) -> list[float]:
        """Its values, if nearly all are numbers; otherwise none."""
        readings_by_cell = [readings(cell.rstrip("% ")) for cell in self.cells]
        values = [min(found.values()) for found in readings_by_cell if found]
        return values if len(values) >= NEARLY_ALL * len(self.cells) else []

    @property
    def is_distinct(self) -> bool:
        """Whether no two cells are the same."""
        return len(set(self.cells)) == len(self.cells)


@contextmanager
def checked(file: Upload, kind: Kind, options: ReadOptions) -> Iterator[None]:
    """Refuse a table of another kind: before reading phenotypes or aliases, and once reading genotypes has failed."""
    if kind != "genotypes" or _has_only_fractions(file, options):
        _refuse_other_table(file, kind, options)
    try:
        yield
    except DataError:
        if kind == "genotypes":
            _refuse_other_table(file, kind, options)
        raise


def _refuse_other_table(file: Upload, kind: Kind, options: ReadOptions) -> None:
    """Refuse a table that plainly holds a map, or another kind of data. One of traits and markers is both kinds."""
    columns = _first_columns(file, options)
    if _is_map(columns) or _is_bare_map(file):
        refuse(file, "a marker map with no sample columns", kind, WITH_CALLS)
    if len(columns) < 2:
        return
    if kind != "genotypes" and (_holds_only_calls(columns) or _holds_a_call_a_row(columns)):
        refuse(file, "a table of genotypes", kind, send_as("genotypes"))
    if kind != "phenotypes":
        scored = [column.title for column in columns[1:] if _holds_scores(column, len(columns))]
        if scored and (kind == "aliases" or _lacks_markers(columns, options)):
            refuse(file, f"a table of scores, such as {examples(scored, 3)}", kind, send_as("phenotypes"))
    if kind != "aliases" and _holds_only_names(columns):
        refuse(file, "a table of plants' names", kind, send_as("aliases"))


def refuse(file: Upload, what: str, kind: Kind, advice: Notice) -> None:
    """Refuse a file that was sent as one kind of data, and is `what` instead."""
    raise DataError(
        "wrong_kind",
        "{file} is {what}, not {kind}. {advice}; or, if it does hold {kind}, set `format` to table.",
        file=file.name,
        what=what,
        kind=kind,
        advice=advice,
    )


def send_as(kind: Kind) -> Notice:
    """Return the advice to send a file as that kind of data."""
    return Notice("send_as_kind", "Send it with `kind` set to {kind}", kind=kind)


def _is_call(cell: str) -> bool:
    """Whether a cell is written as only a genotype is."""
    if TWO_ALLELES.fullmatch(cell):
        return True
    is_two_small_letters = cell.islower() and len(cell) == 2
    return is_two_small_letters and bool(meaning(cell, OUTCROSS))


def _first_columns(file: Upload, options: ReadOptions) -> list[Column]:
    """The columns that hold anything; none if the file is no table, which its reader will explain."""
    with suppress(DataError):
        table = find_table(file, options)
        count = min(MOST_ROWS, 2 + MOST_CELLS // len(table.header))
        rows = [cells for _, cells in islice(table.rows(), count)]
        absent = MISSING_NUMBERS | set(map(str.lower, options.missing_codes))
        cells_by_column = zip(*rows, strict=False)
        columns = [
            Column(title, [cell for cell in cells if cell.lower() not in absent])
            for title, cells in zip(table.header, cells_by_column, strict=False)
        ]
        return [column for column in columns if column.cells]
    return []


def _has_only_fractions(file: Upload, options: ReadOptions) -> bool:
    """Whether a narrow table would pass for dosages, though no column has whole ones or a number in its title."""
    if any(len(line) > NARROW for line in file.opening()):
        return False
    columns = _first_columns(file, options)[1:]
    are_traits = [
        len(column.cells) >= FEW_PLANTS and not _could_be_calls(column) and not re.search(r"\d", column.title)
        for column in columns
    ]
    return bool(columns) and all(are_traits)


def _is_marker(name: str) -> bool:
    return bool(A_MARKER.fullmatch(name) or PERHAPS_A_MARKER.fullmatch(name))


def _lists_markers(column: Column) -> bool:
    """Whether a column's title, or every one of its cells, is that of a marker."""
    return bool(named(MARKER_NAME, [column.title])) or all(map(A_MARKER.fullmatch, column.cells))


def _is_map(columns: list[Column]) -> bool:
    """Whether the table is a marker map: by its titles or, in any language, by markers' names beside places."""
    if not 2 < len(columns) < MANY_COLUMNS:
        return False
    if _has_places(columns):
        return not _sample_columns(columns)
    return len(columns) <= MOST_MAP_COLUMNS and any(_are_places(*three) for three in permutations(columns, 3))


def _are_places(names: Column, chromosomes: Column, positions: Column) -> bool:
    """Whether three columns make a map.

    Scores may be sorted within blocks too, so the names must be markers', or the groups chromosomes.
    """
    are_markers = _lists_markers(names) or all(map(_is_marker, names.cells))
    are_chromosomes = named(CHROMOSOME_NAME, [chromosomes.title]) or all(map(A_CHROMOSOME.fullmatch, chromosomes.cells))
    if named(ID_NAME, [names.title]) or not names.is_distinct or not (are_markers or are_chromosomes):
        return False
    return _runs_along_chromosomes(chromosomes.cells, positions.numbers)


def _has_places(columns: list[Column]) -> bool:
    """Whether there are columns of chromosomes and positions. In a field book, LG and cm are traits."""
    titles = [column.title for column in columns[:MANY_COLUMNS]]
    chromosomes = named(CHROMOSOME_NAME, titles)
    if not chromosomes or not named(POSITION_NAME, titles):
        return False
    return plain(chromosomes[0]) != "lg" or _lists_markers(columns[0])


def _sample_columns(columns: list[Column]) -> list[Column]:
    """Of a table with a marker a row, the columns of calls."""
    others = [column for column in columns[1:] if not DESCRIBES_MARKER.fullmatch(plain(column.title))]
    return [column for column in others if _could_be_calls(column) or _is_within_ploidy(column)]


def _is_bare_map(file: Upload) -> bool:
    """Whether the file is a map without a header: marker, chromosome and position, or as PLINK orders them."""
    rows = [re.split(r"[\s,;]+", line.strip()) for line in file.opening()]
    if {len(cells) for cells in rows} not in BARE_MAP_WIDTHS:
        return False
    first, second, *others = (Column("", list(cells)) for cells in zip(*rows, strict=True))
    has_three_columns = len(others) == 1
    starts_with_names = has_three_columns and first.is_distinct
    names = first if starts_with_names else second
    chromosomes = second if starts_with_names else first
    positions = others[0].numbers if has_three_columns else others[1].numbers
    return names.is_distinct and not names.numbers and _runs_along_chromosomes(chromosomes.cells, positions)


def _runs_along_chromosomes(chromosomes: list[str], positions: list[float]) -> bool:
    """Whether rows are grouped by chromosome, with positions that never fall within one and go beyond any dosage."""
    if len(chromosomes) != len(positions):
        return False
    places = zip(chromosomes, positions, strict=True)
    steps = [
        next_position - position
        for (chromosome, position), (next_chromosome, next_position) in pairwise(places)
        if chromosome == next_chromosome
    ]
    is_grouped = len(steps) > max(FEW_STEPS, len(positions) / 2)
    return is_grouped and min(steps) >= 0 and max(positions) > HIGHEST_DOSAGE


def _could_be_calls(column: Column) -> bool:
    return all(_is_call(cell) or ONE_SYMBOL.fullmatch(cell) or is_no_call(cell) for cell in set(column.cells))


def _holds_only_calls(columns: list[Column]) -> bool:
    """Whether the table is a grid of genotypes.

    Scores may be written as calls are, so the names must be markers', or the columns too many for traits.
    """
    names, *others = columns
    if _lists_markers(names) or _has_places(columns):  # a marker a row
        return len(_sample_columns(columns)) / len(columns) > LEAST_CALL_COLUMNS
    if not all(_could_be_calls(column) or _holds_imputed_dosages(column) for column in others):
        return False
    if all(any(map(_is_call, column.cells)) for column in others):
        return len(others) > 1
    if all(_is_marker(column.title) for column in others):
        return len(others) >= FEW_MARKERS
    are_numbered = all(re.search(r"\d", column.title) for column in others)
    is_binary = len({cell for column in others for cell in column.cells}) <= 2  # as reactions to many isolates are
    least_columns = MANY_ISOLATES if is_binary else MANY_COLUMNS
    return are_numbered and len(others) >= least_columns


def _holds_a_call_a_row(columns: list[Column]) -> bool:
    """Whether the one column of calls goes with markers' names, or varies within plants and within assays."""
    leading = columns[:MANY_COLUMNS]
    call_columns = [column for column in leading if _could_be_calls(column) and any(map(_is_call, column.cells))]
    if len(call_columns) != 1:
        return False
    calls = call_columns[0]
    labels = [column for column in leading if column is not calls and not column.numbers]
    if any(map(_lists_markers, labels)):
        return True
    has_a_plant_a_row = bool(labels) and labels[0].is_distinct
    if has_a_plant_a_row:
        return False
    with_varied_calls = [column for column in labels if _count_pairs(column, calls) > len(set(column.cells)) > 1]
    return any(
        _count_pairs(plants, assays) == len(calls.cells) for plants, assays in permutations(with_varied_calls, 2)
    )


def _count_pairs(one: Column, other: Column) -> int:
    """The number of different pairs of cells that two columns have in their rows."""
    return len(set(zip(one.cells, other.cells, strict=False)))


def _holds_imputed_dosages(column: Column) -> bool:
    return _is_marker(column.title) and _is_within_ploidy(column)


def _is_within_ploidy(column: Column) -> bool:
    """Whether a column holds numbers from -1 to 2, as a diploid's dosages are."""
    numbers = column.numbers
    return bool(numbers) and min(numbers) >= -1 and max(numbers) <= 2


def _holds_scores(column: Column, width: int) -> bool:
    """Whether a column holds scores, not names. Names may be numbers, but whole ones that no two plants share."""
    if ALIAS_NAME.fullmatch(plain(column.title)):
        return False
    if column.numbers:
        has_fraction_or_negative = any(number % 1 or number < 0 for number in column.numbers)
        return has_fraction_or_negative or not column.is_distinct
    words = set(column.cells)
    repeats_few_words = 1 < len(words) <= MOST_CLASSES and len(column.cells) >= RECORDS_A_CLASS * len(words)
    repeats_classes = not column.is_distinct and all(map(CLASS.fullmatch, words))
    return (width == 2 and repeats_few_words) or repeats_classes


def _lacks_markers(columns: list[Column], options: ReadOptions) -> bool:
    """Whether nothing speaks for genotypes: no setting, no marker's name, and few columns that could be calls."""
    has_genotype_setting = options.parents or options.coding or options.ploidy or options.orientation
    if has_genotype_setting or len(columns) >= MANY_COLUMNS:
        return False
    if _lists_markers(columns[0]) or any(_is_marker(column.title) for column in columns):
        return False
    cells = [cell for column in columns[1:] for cell in column.cells]
    if sum(not ONE_SYMBOL.fullmatch(cell) for cell in cells) < 2:  # one stray cell is a fault in the calls
        return False
    if any(map(_is_call, cells)):
        return False
    columns_like_calls = sum(map(_could_be_calls, columns[1:]))
    return 2 * columns_like_calls < len(columns)


def _holds_only_names(columns: list[Column]) -> bool:
    """Whether the table gives plants' other names: by its titles, or as two long columns without a repeat."""
    if not all(column.is_distinct for column in columns) or len(columns[0].cells) < 2:
        return False
    if all(ALIAS_NAME.fullmatch(plain(column.title)) for column in columns):
        return True
    if len(columns) != 2:
        return False
    aliases = columns[1]
    are_words = not aliases.numbers and not any(" " in cell or cell[0].isdigit() for cell in aliases.cells)
    return are_words and len(aliases.cells) >= MANY_NAMES
