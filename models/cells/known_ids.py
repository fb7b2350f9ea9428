"""Which column holds the plants, given the IDs of their genotypes.

Names, and numbers with wide gaps between them, match the genotypes only if they are the plants'. Where plants are
numbered 1, 2, 3, so are rows, blocks and scores, and a match shows little.
"""

from collections.abc import Collection
from dataclasses import dataclass

from models.cells.id_column import MANY, Cells, Column, are_paired, factor_columns
from models.cells.spellings import essence

CLOSE = 0.8  # of the labels and of the known IDs: some plants lack scores, and some genotypes
MOST_DIGITS = 18  # that a 64-bit integer always holds
BEYOND_CHANCE = 3  # times as many matches as numbers in the same range would give
NEARLY_ALL = 0.9  # of a column's labels must be known, if nothing else shows it to be a list of plants


@dataclass(frozen=True)
class Match:
    """How far a column's labels are the known IDs."""

    column: Column
    count: int  # of its distinct labels that are known IDs
    plants: int  # how many are known
    is_telling: bool  # more match than would by chance

    @property
    def is_substantial(self) -> bool:
        """Whether at least half of the labels match, or half of the known IDs."""
        return self.count > 0 and 2 * self.count >= min(self.column.levels, self.plants)

    @property
    def is_close(self) -> bool:
        """Whether the labels and the known IDs are nearly the same set."""
        return self.count >= CLOSE * max(self.column.levels, self.plants)


def matching_columns(
    table: dict[str, Cells], likely: list[str], known: Collection[str], other_names: Collection[str] = ()
) -> list[str]:
    """Return the column that holds the `known` plants, or each that could. With no match, the `likely` ones."""
    columns = [Column(name, cells) for name, cells in table.items()]
    names = {essence(name) for name in (*known, *other_names)}
    numbers = [int(name) for name in names if name.isdecimal() and len(name) <= MOST_DIGITS]
    eligible = [column for column in columns if column.name in likely or _may_hold_ids(column)]
    matches = [_match(column, names, numbers, len(known)) for column in eligible]
    expected = [match for match in matches if match.column.name in likely]

    telling = [match for match in matches if match.is_telling and (match.is_substantial or match.count >= MANY)]
    # Parents are genotyped too, but the scores are not theirs.
    parents = [match for match in telling if match.column.is_parent and match not in expected]
    telling = [match for match in telling if match not in parents]
    if parents and not telling and not any(match.count for match in expected):
        found = expected + parents
    elif telling:
        settled = expected if len(likely) == 1 else []
        most = max(match.count for match in telling + settled)
        strong_settled = [match for match in settled if 2 * match.count > most]
        strong_telling = [match for match in telling if 2 * match.count > most]
        found = strong_settled or strong_telling
    else:
        found = _among_numbers(matches, expected, factor_columns(columns), is_settled=len(likely) == 1)
    return _names_without_copies(found) or likely


def _names_without_copies(matches: list[Match]) -> list[str]:
    """The columns' names. Of columns with the same cells, only the first is named."""
    name_by_cells = {tuple(match.column.cells): match.column.name for match in reversed(matches)}
    return list(reversed(name_by_cells.values()))


def _may_hold_ids(column: Column) -> bool:
    return bool(column.is_text or column.is_named_like_ids or column.numbers)


def _match(column: Column, names: set[str], numbers: list[int], plants: int) -> Match:
    """A column's match with the known `names`, of which `numbers` are those that are whole numbers."""
    count = len(names.intersection(map(essence, column.counts)))
    if not (count and column.numbers):
        return Match(column, count, plants, is_telling=count > 1)
    low = min(column.numbers)
    high = max(column.numbers)
    chance_of_match = sum(low <= number <= high for number in numbers) / (high - low + 1)
    most_by_chance = BEYOND_CHANCE * chance_of_match * column.levels
    return Match(column, count, plants, is_telling=count > max(2, most_by_chance))


def _among_numbers(matches: list[Match], expected: list[Match], factors: list[Column], is_settled: bool) -> list[Match]:
    """The matches that could be the plants', where any may be chance; or none, to keep the likely columns.

    A column must also behave like the plants', and numbers of rows come last. `expected` are the matches of the
    columns that the table alone suggests, and `is_settled` says that it suggests only one.
    """
    first = expected[0]
    is_settled_on_labels = is_settled and not first.column.counts_rows
    if is_settled_on_labels and first.is_substantial:
        return expected
    substantial = [match for match in matches if match.is_substantial]
    plausible = [match for match in substantial if match in expected or _behaves_like_plants(match, factors)]
    row_numbers = [match for match in plausible if match.column.counts_rows]
    labels = [match for match in plausible if match not in row_numbers and (match in expected or match.count >= MANY)]
    if not labels:
        return _among_row_numbers(row_numbers, expected, is_settled)
    if is_settled_on_labels:
        return _in_place_of(first, labels)
    return _labels_before_rows(labels, row_numbers)


def _behaves_like_plants(match: Match, factors: list[Column]) -> bool:
    """Whether a column is a factor or a list of known IDs, and not named like another label, as `Block` or `Sire`."""
    column = match.column
    is_list = (column.is_unique or column.is_even) and match.count >= max(MANY, NEARLY_ALL * column.levels)
    is_other_label = column.is_layout or column.is_parent
    return not is_other_label and (column in factors or is_list)


def _in_place_of(unmatched: Match, labels: list[Match]) -> list[Match]:
    """The labels to offer where the column that the table suggests is not among the genotypes.

    Its twin comes first: `Entry` 1, 2, 1, 2 beside `Name` Catuai, Geisha, Catuai, Geisha.
    """
    twins = [match for match in labels if are_paired(match.column, unmatched.column)]
    close = [match for match in labels if match.is_close]
    return twins or close or [unmatched, *labels]


def _labels_before_rows(labels: list[Match], row_numbers: list[Match]) -> list[Match]:
    """The closest labels. Unless they outweigh numbers of rows, an `ID` of 1, 2, 3 is offered with them."""
    found = [match for match in labels if match.is_close] or labels
    if all(map(_outweighs_rows, found)):
        return found
    rivals = [match for match in row_numbers if match.column.is_named_like_ids]
    return rivals + found


def _among_row_numbers(row_numbers: list[Match], expected: list[Match], is_settled: bool) -> list[Match]:
    """What to offer where only columns that count the rows match; or nothing, to keep the likely columns.

    An `ID` of 1, 2, 3 is taken beside names that occur once each. Beside names that repeat, both are offered.
    """
    first = expected[0]
    if not row_numbers or (is_settled and first in row_numbers):
        return []
    numbering = row_numbers[0]
    is_alone = numbering.is_close and (numbering in expected or first.column.is_unique)
    is_twin = numbering.column.is_named_like_ids and is_settled and first.column.is_unique
    if is_alone or is_twin:
        return [numbering]
    return expected + [match for match in row_numbers if match not in expected]


def _outweighs_rows(match: Match) -> bool:
    """Whether a column is the plants' even if a column named like an ID numbers the rows, and matches too."""
    column = match.column
    return column.is_named_like_ids or (not column.is_unique and (match.is_close or not column.is_run))
