"""Which column holds the plants, as far as a table alone can tell.

Plants are the finest labels of a table that are not those of its rows. A column's name counts for it, but not against
what its cells show.
"""

import math
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import takewhile

from models.base.errors import DataError
from models.base.notices import Notice
from models.cells import dates
from models.cells.classes import coefficient_of_infection
from models.cells.names import ID_NAME, LAYOUT_NAME, PARENT_NAME, WITHIN_FIELD_NAME, named, plain
from models.cells.numerals import MISSING_NUMBERS, is_value
from models.cells.phenotypes import Phenotypes

ROW_NUMBER = "row_number"  # as `id_column`, it numbers the rows of a table without IDs
ROW_NAMES = "row_names"  # the name given to a first column that has none
GERMPLASM_NAME = re.compile(r"(germplasm|accession)name")  # in Breedbase, beside names of plots and plants
SEED_NAME = re.compile(r"seed(name|id)")  # in Field Book's own template
# These say nothing of genetics, so they also stand over the numbers of plants within a plot.
VAGUE_NAME = re.compile(r"id|(id)?(planta?|tree|sample|amostra|muestra|ind|indiv|individual)s?(id|code)?")
WHOLE_NUMBER = re.compile(r"[0-9]{1,18}")
MANY = 10  # so many labels may be a trial's plants, whatever stands beside them
MOST_REPLICATES = 4  # more records of each label may be a family's plants
MOST_IN_PLOT = 100
LEADING = 30  # columns, among which stand all labels but those named like IDs
GLANCE = 50  # labels that show a column's kind
FEW_RECORDS = 3  # fewer show no pattern
FEW_LABELS = 3  # so few are more likely blocks, sites or treatments than entries
STRAY_REPEATS = 0.25  # repeated records to each label: more come from a design, not from slips
RUN_SPAN = 1.25  # the range of a run to its count of numbers, as some plants die or go unscored
MOST_BLANKS = 0.1  # of a factor's cells: labels are written for every record, and scores are not
VARIED = 0.75  # labels to each record, from which they hardly repeat
LEAST_SERIAL_NUMBER = 100_000  # larger whole numbers are barcodes, as hardly a trait is measured so
MOST_CELLS_A_RECORD = 4  # a design with more combinations of labels than this to each record is too empty to be one
NEARLY_ALL = 0.98  # of the records, which allows for a few that were entered twice
DOMINANCE = 3  # times the mean count: no design replicates a label so much more than the others
RESTARTING = 0.6  # of all pairs of a group and a number: so many occur only if each group counts from 1

Cells = list[str | None]


@dataclass(eq=False)
class Column:
    """What a column's name and cells show."""

    name: str
    cells: Cells

    @cached_property
    def counts(self) -> dict[str, int]:
        """The records of each label."""
        return {label: count for label, count in Counter(self.cells).items() if label}

    @cached_property
    def glance(self) -> list[str]:
        """Some labels, from all over the column."""
        cells = dict.fromkeys(self.cells[:: len(self.cells) // GLANCE + 1])
        return [cell for cell in cells if cell and cell.lower() not in MISSING_NUMBERS]

    @property
    def levels(self) -> int:
        """The number of different labels."""
        return len(self.counts)

    @cached_property
    def is_text(self) -> bool:
        """Whether fewer than half of the labels at a glance are values."""
        return 2 * sum(map(is_value, self.glance)) < len(self.glance)

    @cached_property
    def numbers(self) -> list[int]:
        """The labels in order of appearance, if all are whole numbers."""
        if all(map(WHOLE_NUMBER.fullmatch, self.glance)) and all(map(WHOLE_NUMBER.fullmatch, self.counts)):
            return list(map(int, self.counts))
        return []

    @property
    def is_named_like_ids(self) -> bool:
        """Whether it is named like a column of IDs."""
        return any(named(pattern, [self.name]) for pattern in (ID_NAME, SEED_NAME))

    @property
    def is_layout(self) -> bool:
        """Whether it is named like a part of a trial's layout, such as a block."""
        return bool(named(LAYOUT_NAME, [self.name]))

    @property
    def is_parent(self) -> bool:
        """Whether it is named like a column of parents or families."""
        return bool(named(PARENT_NAME, [self.name]))

    @property
    def is_unique(self) -> bool:
        """Whether no label has two records."""
        return self.levels == sum(self.counts.values())

    @property
    def has_stray_repeats(self) -> bool:
        """Whether nearly all labels have one record, and yet many records share theirs."""
        repeats = sum(self.counts.values()) - self.levels
        return MANY <= repeats <= STRAY_REPEATS * self.levels

    @property
    def is_run(self) -> bool:
        """Whether the labels are consecutive numbers, but for a few gaps."""
        return bool(self.numbers) and max(self.numbers) - min(self.numbers) < RUN_SPAN * self.levels

    @property
    def is_even(self) -> bool:
        """Whether most labels have the full number of records, as a design gives them and measuring does not."""
        counts = list(self.counts.values())
        full = max(counts, default=0)
        labels_needed = max(min(FEW_LABELS, self.levels), self.levels / 2)
        return full > 1 and self.levels > 1 and counts.count(full) >= labels_needed

    @cached_property
    def counts_rows(self) -> bool:
        """Whether the numbers rise from row to row, mostly by one."""
        numbers = self.numbers
        if len(numbers) < FEW_RECORDS or not self.is_unique or numbers != sorted(numbers):
            return False
        steps_of_one = len({number + 1 for number in numbers}.intersection(numbers))
        return 2 * steps_of_one >= len(numbers)

    @cached_property
    def is_credible_id(self) -> bool:
        """Whether it is named like an ID, and its cells are not like those of sites, rows or places in a plot."""
        if not self.is_named_like_ids or self.counts_rows:
            return False
        if len(self.cells) < FEW_RECORDS or not named(VAGUE_NAME, [self.name]):
            return True
        return not self.is_run and (self.levels >= MANY or self.is_unique)


def likely_columns(table: dict[str, Cells]) -> list[str]:
    """Return the column of the plants or, where the table cannot tell, each that could be."""
    columns = [Column(name, cells) for name, cells in table.items()]
    likely = _best_claims(columns)
    if not likely:
        return _without_evidence(columns)
    return [column.name for column in _with_complete_rivals(likely, columns)]


def _best_claims(columns: list[Column]) -> list[Column]:
    """The columns that could hold the plants, and that no other rules out."""
    id_names = best_id_names([column.name for column in columns])
    best_named = [column for column in columns if column.name in id_names]
    if len(best_named) == 1 and best_named[0].is_credible_id:
        return best_named
    factors = factor_columns(columns)
    others = [column for column in factors if column not in best_named and _could_be_plants(column, factors)]
    candidates = best_named + others
    likely = [column for column in candidates if not any(_is_ruled_out(column, rival, factors) for rival in candidates)]
    if len(likely) == 1:
        likely += _numbered_within(likely[0], factors)
    return likely or candidates


def _with_complete_rivals(likely: list[Column], columns: list[Column]) -> list[Column]:
    """The likely columns, after any finer ones that lack their many blanks or unexplained repeats."""
    blanks = [column.cells.count(None) for column in likely]
    have_gaps = min(blanks) > 0 and max(blanks) >= MANY
    finest = max(likely, key=lambda column: column.levels)
    has_design = any(column.is_layout for column in columns[:LEADING])
    has_unexplained_repeats = finest.has_stray_repeats and not has_design
    if not (have_gaps or has_unexplained_repeats):
        return likely

    def is_rival(column: Column) -> bool:
        is_other_label = column.is_layout or column.is_parent or column.is_run or column.counts_rows
        is_complete = all(column.cells) and (have_gaps or column.is_unique)
        return is_complete and column.levels > finest.levels and not is_other_label

    return [column for column in factor_columns(columns) if is_rival(column)] + likely


def best_id_names(names: list[str]) -> list[str]:
    """Return the columns whose names alone give them the best claim to hold the IDs."""
    plainly = [name for name in names if plain(name) == "id"] or named(GERMPLASM_NAME, names)
    return plainly or named(ID_NAME, names) or named(SEED_NAME, names)[-1:]


def factor_columns(columns: list[Column]) -> list[Column]:
    """Return the columns that label the records, as against measurements, dates and remarks."""
    leading = list(takewhile(_is_no_measurement, columns[:-1][:LEADING]))
    design_key = cache(lambda: _design_key(leading))

    def is_factor(place: int, column: Column) -> bool:
        is_first = place == 0
        may_be_label = column.is_named_like_ids or (place < LEADING and (column in leading or column.is_text))
        if not (may_be_label and _is_filled_with_labels(column, is_first)):
            return False
        if column.is_named_like_ids:  # Plant: P1, P2 or 1, 2, but not 1.5, 2.3
            return column.is_text or bool(column.numbers)
        if column not in leading:
            return _is_late_factor(column)
        if column.is_text:
            return _is_text_factor(column, is_first, design_key)
        return _is_number_factor(column, is_first, design_key)

    return [column for place, column in enumerate(columns) if is_factor(place, column)]


def _is_filled_with_labels(column: Column, is_first: bool) -> bool:
    """Whether it has two labels or more and, unless it comes first, few blanks: A, B, A, but not A, A, A."""
    is_filled = is_first or column.cells.count(None) <= MOST_BLANKS * len(column.cells)
    return is_filled and column.levels >= 2


def _is_varied(column: Column) -> bool:
    """Whether it has many labels, or they hardly repeat: A, B, C, A, but not A, B, A, B."""
    return column.levels >= min(MANY, VARIED * len(column.cells))


def _is_late_factor(column: Column) -> bool:
    """Whether a column that is last, or follows a measurement, holds names: Catuai, Geisha, but not `lost to frost`."""
    return column.is_text and _is_varied(column) and _holds_names(column) and not _holds_remarks(column)


def _is_text_factor(column: Column, is_first: bool, design_key: Callable[[], list[Column]]) -> bool:
    """Whether leading text labels the records: North, South, North, South, but not readings such as 10MR, 40S."""
    if is_first and column.is_unique:
        return True
    return _holds_names(column) and (is_first or _is_varied(column) or column.is_even or column in design_key())


def _is_number_factor(column: Column, is_first: bool, design_key: Callable[[], list[Column]]) -> bool:
    """Whether leading numbers label the records: blocks 1, 2, 1, 2, but not scores such as 3, 3, 7, 3."""
    if not column.numbers:
        return False
    opens_table = is_first and _is_varied(column)
    return opens_table or column.is_even or _holds_serial_numbers(column) or column in design_key()


def _is_no_measurement(column: Column) -> bool:
    """Whether a column holds text, IDs, whole numbers or nothing."""
    return column.is_text or column.is_named_like_ids or not column.glance or bool(column.numbers)


def _holds_serial_numbers(column: Column) -> bool:
    """Whether each record has its own number, from a run, or too long or too free of ties for a measurement."""
    if column.counts_rows:
        return True
    if not column.is_unique or column.levels < MANY:
        return False
    low = min(column.numbers)
    high = max(column.numbers)
    expected_ties = column.levels**2 / (2 * (high - low + 1))  # at least, if they were measurements
    return column.is_run or low >= LEAST_SERIAL_NUMBER or expected_ties > MANY


def _holds_names(column: Column) -> bool:
    """Whether its text is neither dates nor readings such as `10MR`."""
    labels = column.glance[:: len(column.glance) // MANY + 1]
    others = [label for label in labels if coefficient_of_infection(label) is not None or _is_date(label)]
    return 2 * len(others) <= len(labels)


def _holds_remarks(column: Column) -> bool:
    """Whether its cells average over two words."""
    return sum(len(label.split()) for label in column.glance) > 2 * len(column.glance)


def _is_date(label: str) -> bool:
    return len(re.findall(r"\d+", label)) > 1 and bool(dates.readings(label))


def _design_key(leading: list[Column]) -> list[Column]:
    """The first columns with repeated labels, if between them they tell the records apart with few gaps."""
    key: list[Column] = []
    with_repeats = (column for column in leading if 1 < column.levels <= VARIED * len(column.cells))
    for column in with_repeats:
        key.append(column)
        if math.prod(each.levels for each in key) > MOST_CELLS_A_RECORD * len(column.cells):
            break
        if _tell_records_apart(key):
            return key
    return []


def _tell_records_apart(columns: list[Column]) -> bool:
    """Whether nearly every record has its own combination of the columns' labels."""
    records = len(columns[0].cells)
    if math.prod(column.levels for column in columns) < records:
        return False
    return len(set(zip(*(column.cells for column in columns), strict=True))) >= NEARLY_ALL * records


def _could_be_plants(column: Column, factors: list[Column]) -> bool:
    """Whether a factor could hold the plants. A few labels do only in a trial's design, not as classes of samples."""
    if column.is_named_like_ids:
        return True
    if column.is_layout:
        return False
    if column.levels >= MANY or column.is_unique:
        return True
    levels = [factor.levels for factor in factors if not factor.is_unique]
    is_finest = column.levels == max(levels) > FEW_LABELS
    design_explains_records = math.prod(levels) * MOST_REPLICATES >= len(column.cells)
    return is_finest or design_explains_records


def _is_ruled_out(column: Column, rival: Column, factors: list[Column]) -> bool:
    """Whether a rival has so much better a claim to hold the plants that the column need not be offered."""
    if rival is column:
        return False
    if _numbers_the_names_in(column, rival):
        return True
    if column.is_parent and not rival.is_parent and rival.levels > column.levels:  # a family has several plants
        return rival.is_named_like_ids or not rival.counts_rows
    if column.is_credible_id:  # it yields only to another column named like IDs, with far finer labels
        return rival.is_named_like_ids and rival.is_unique and _is_group(column, rival, factors)
    if column.is_named_like_ids:
        return _doubtful_id_yields(column, rival, factors)
    return _otherwise_named_yields(column, rival, factors)


def _numbers_the_names_in(column: Column, names: Column) -> bool:
    """Whether a column gives a number to each name in a column of IDs. An entry's name is surer than its number."""
    is_number_beside_name = bool(column.numbers) and names.is_text and names.is_named_like_ids
    return is_number_beside_name and len(names.cells) >= FEW_RECORDS and are_paired(names, column)


def _doubtful_id_yields(column: Column, rival: Column, factors: list[Column]) -> bool:
    """Whether a column yields to a rival, if it is named like an ID but its cells are like those of rows or sites."""
    if column.numbers and rival.is_credible_id and rival.is_text:
        return not _is_group(rival, column, factors)
    if column.is_text:
        return False
    if column.counts_rows and rival.is_text:
        are_replicated_entries = rival.is_even and rival.levels >= max(MANY, len(rival.cells) / MOST_REPLICATES)
        return rival.is_unique or are_replicated_entries
    return _yields_by_labels(column, rival, factors)


def _otherwise_named_yields(column: Column, rival: Column, factors: list[Column]) -> bool:
    """Whether a column that is not named like an ID yields to a rival."""
    if rival.is_credible_id:
        return True
    if not column.counts_rows:
        return _yields_by_labels(column, rival, factors)
    if rival.is_named_like_ids and rival.is_unique:
        return True
    # Numbers of rows stay candidates only beside other such numbers, or beside coarse groups.
    return not (rival.counts_rows or _is_group(rival, column, factors) or _is_category(rival, factors))


def _yields_by_labels(column: Column, rival: Column, factors: list[Column]) -> bool:
    """Whether a column yields to a rival that has names for its numbers, or far finer labels."""
    if rival.is_text and rival.levels >= column.levels:
        # Names go before as many numbers or fewer, which count blocks or the plants of a plot.
        if column.numbers and not (rival.is_parent and column.is_named_like_ids):
            may_number_entries = rival.is_unique and not column.is_unique and column.levels >= MANY
            return not may_number_entries
        if rival.is_named_like_ids:
            return True
    return _is_group(column, rival, factors) or (rival.counts_rows and _is_category(column, factors))


def are_paired(one: Column, other: Column) -> bool:
    """Return whether they are two sets of names for the same things."""
    return one.levels == other.levels == _count_pairs(one, other)


def _count_pairs(one: Column, other: Column) -> int:
    """The number of different pairs of labels that two columns have in their rows."""
    return len(set(zip(one.cells, other.cells, strict=True)))


def _is_category(column: Column, factors: list[Column]) -> bool:
    """Whether a few labels are far more common than the rest and no design explains it, as with regions."""
    mean = len(column.cells) / column.levels
    if mean < 2 or max(column.counts.values()) < DOMINANCE * mean:
        return False
    return not _tell_records_apart([factor for factor in factors if not factor.is_unique])


def _numbered_within(column: Column, factors: list[Column]) -> list[Column]:
    """The plots or families in each of which a column's numbers start anew."""
    if column.is_credible_id or column.is_unique or not column.is_run:
        return []
    plots = [factor for factor in factors if named(WITHIN_FIELD_NAME, [factor.name]) and factor.levels > column.levels]
    groups = plots + [factor for factor in factors if factor.is_parent]

    def restarts_in(group: Column) -> bool:
        possible_pairs = group.levels * column.levels
        return _count_pairs(group, column) > max(RESTARTING * possible_pairs, column.levels, group.levels)

    return [group for group in groups if restarts_in(group)]


def _is_group(coarse: Column, fine: Column, factors: list[Column]) -> bool:
    """Whether a column has so few labels beside another that they are sites, blocks or families."""
    if fine.levels < coarse.levels * max(2, coarse.levels - 1):
        return False
    if not fine.is_unique:
        may_number_a_plot = fine.is_run and fine.levels <= MOST_IN_PLOT
        may_name_entries = coarse.is_text and coarse.levels > FEW_LABELS
        return not (may_number_a_plot and may_name_entries)
    # Labels of single records are those of plots, if the coarse ones cross with a design.
    design = [column for column in factors if not column.is_unique]
    is_entry = len(design) > 1 and coarse.levels >= max(column.levels for column in design) > 2
    return coarse.levels < MANY and not (is_entry and coarse in _design_key(design))


def _without_evidence(columns: list[Column]) -> list[str]:
    """The names to offer where no column has a claim: usually the first, as in a table of samples without IDs.

    Numbers of plots would join the wrong genotypes, so they are offered only among others.
    """
    first, *others = columns
    if first.is_layout and first.numbers:
        return [first.name, *(column.name for column in others[:-1] if column.is_text or column.numbers), ROW_NUMBER]
    if first.name == ROW_NAMES and others and not all(map(is_value, others[0].counts)):
        return [others[0].name] if first.is_run else [first.name]
    return [first.name]


def with_ids_from(phenotypes: Phenotypes, column: str) -> Phenotypes:
    """Return the same records, with that column's cells as their IDs."""
    ids = [cell or "" for cell in phenotypes.columns[column]]
    if "" in ids:
        raise DataError(
            "blank_id",
            "{place}: the ID is blank. Fill it in, remove the row, "
            "or name another column in `id_column`: {row_number} if the table has no IDs.",
            place=phenotypes.place(ids.index(""), column),
            row_number=f"`{ROW_NUMBER}`",
        )
    return replace(phenotypes, id_column=column, ids=ids)


def question(file: str, likely: list[str]) -> Notice:
    """Return what to ask of the user where several columns could hold the plants."""
    return Notice(
        "unclear_id_column",
        "{file}: any of the columns {columns:10} could hold the IDs. Send the file with one of them named "
        "in `id_column`.",
        file=file,
        columns=likely,
    )
