"""Records that two tables of phenotypes both hold, as against replicates whose scores happen to be equal.

A record has a key (its plant, environment and plot) and scores. Among the records whose key both tables have, copies
agree nearly always, and replicates little more often than records paired at random.
"""

from collections import Counter, defaultdict
from contextlib import suppress

import numpy as np

from models.cells.names import ENVIRONMENT_NAME, LAYOUT_NAME, PARENT_NAME, named

Columns = dict[str, list[str | None]]
Cells = tuple[str | float | None, ...]
Records = dict[int, tuple[Cells, Cells]]  # by row: the key and the scores

FEW = 10  # fewer records of one environment may all agree by chance
NEARLY_ALL = 0.8  # of copies agree: the others were corrected or rounded
LEAST_EQUAL = 0.15  # of measured records: well above the 4% or so of replicates that agree


def copies(earlier: Columns, later: Columns, id_column: str, source_column: str) -> dict[int, int]:
    """Return the earlier row of each later row that seems a copy. Columns that a table lacks are not compared."""
    tables = earlier, later
    earlier_names = _filled_columns(earlier) - {id_column, source_column}
    later_names = _filled_columns(later) - {id_column, source_column}
    shared = sorted(earlier_names & later_names)
    occasions = [name for name in shared if all(_is_occasion(table[id_column], table[name]) for table in tables)]
    keys = sorted({*named(LAYOUT_NAME, shared), *named(PARENT_NAME, shared), *occasions})
    stamps = [name for name in shared if _is_stamp(earlier[name], later[name])]
    traits = [name for name in shared if name not in keys + stamps and not _numbers_rows(later[name])]
    each_has_own_columns = earlier_names - later_names and later_names - earlier_names
    if each_has_own_columns:  # perhaps other traits of the same plots, with the same labels
        traits = [name for name in traits if _has_a_number(later[name])]
    old = _records(earlier, id_column, keys, traits)
    new = _records(later, id_column, keys, traits)
    if _are_copied(old, new, least=FEW if stamps else 1):
        return _pairs(old, new)

    places = sorted({*named(ENVIRONMENT_NAME, shared), *occasions})
    old_by_place = _grouped(old, _cells(earlier, places))
    found: dict[int, int] = {}
    for place, records in _grouped(new, _cells(later, places)).items():
        if _are_copied(old_by_place[place], records, least=FEW):
            found |= _pairs(old_by_place[place], records)
    return found


def _filled_columns(table: Columns) -> set[str]:
    return {name for name, cells in table.items() if any(cells)}


def _has_a_number(cells: list[str | None]) -> bool:
    return any(isinstance(_value(cell), float) for cell in set(cells))


def _is_occasion(ids: list[str | None], cells: list[str | None]) -> bool:
    """Whether a few labels in the column tell apart the several records that plants have, whatever its name."""
    records = len(ids)
    plants_repeat = records - len(set(ids)) >= FEW
    has_few_labels = len(set(cells)) * FEW <= records
    if not (plants_repeat and has_few_labels):
        return False
    return len(set(zip(ids, cells, strict=True))) == records


def _numbers_rows(cells: list[str | None]) -> bool:
    """Whether the cells are consecutive whole numbers, in any order, since a sheet may have been sorted."""
    numbers = {value for value in map(_value, set(cells)) if isinstance(value, float) and value.is_integer()}
    return len(numbers) == len(cells) >= FEW and max(numbers) - min(numbers) < len(cells)


def _is_stamp(earlier: list[str | None], later: list[str | None]) -> bool:
    """Whether each file has one text of its own here. That may be the day of its export as well as its season."""
    are_constant = len(set(earlier)) == len(set(later)) == 1
    return are_constant and earlier[0] != later[0] and isinstance(_value(later[0]), str)


def _value(cell: str | None) -> str | float | None:
    """A cell's number if it is one, so that `3` equals `3.0`; otherwise the cell."""
    with suppress(ValueError):
        number = float(cell or "")
        if np.isfinite(number):
            return number
    return cell


def _cells(table: Columns, names: list[str]) -> list[Cells]:
    """Each row's values in the named columns."""
    values = {cell: _value(cell) for name in names for cell in set(table[name])}
    rows = len(next(iter(table.values())))
    return [tuple(values[table[name][row]] for name in names) for row in range(rows)]


def _records(table: Columns, id_column: str, keys: list[str], traits: list[str]) -> Records:
    """The key and the scores of each row that has a score."""
    rows = enumerate(zip(table[id_column], _cells(table, keys), _cells(table, traits), strict=True))
    return {row: ((id, *key), scores) for row, (id, key, scores) in rows if scores.count(None) < len(scores)}


def _grouped(records: Records, labels: list[Cells]) -> defaultdict[Cells, Records]:
    """The records, divided by their rows' labels."""
    groups = defaultdict[Cells, Records](dict)
    for row, record in records.items():
        groups[labels[row]][row] = record
    return groups


def _are_copied(old: Records, new: Records, least: int) -> bool:
    """Whether records with a shared key, of which `least` are needed, agree more than replicates do."""
    shared_keys = Counter(key for key, _ in old.values()) & Counter(key for key, _ in new.values())
    compared = shared_keys.total()
    if compared < least:
        return False
    known = Counter(old.values())
    equal = (known & Counter(new.values())).total()
    if equal == compared:
        return True
    keys = [key for key, _ in new.values() if key in shared_keys]
    scores = [scores for _, scores in new.values()]
    shuffled = [scores[row] for row in np.random.default_rng(0).permutation(len(scores))]
    by_chance = (known & Counter(zip(keys, shuffled, strict=False))).total()
    informative = compared - by_chance
    nearly_all = informative >= FEW and equal - by_chance >= NEARLY_ALL * informative
    # Measured values are seldom equal by chance, so copies show even among replicates.
    are_measured = len(set(scores)) > len(scores) / 2
    far_beyond_chance = equal >= max(FEW * (by_chance + 1), LEAST_EQUAL * compared)
    return nearly_all or (are_measured and far_beyond_chance)


def _pairs(old: Records, new: Records) -> dict[int, int]:
    """The earlier row of each later row that copies one.

    An earlier record accounts for one later one, so equal replicates within a table stay.
    """
    rows_of = defaultdict(list)
    for row, record in old.items():
        rows_of[record].append(row)
    equal = {row: rows_of[record].pop() for row, record in new.items() if rows_of[record]}
    old_rows = _sole_rows(old)
    new_rows = _sole_rows(new)
    same_plot = {row: old_rows[key] for key, row in new_rows.items() if key in old_rows}
    if len(same_plot.keys() & equal.keys()) < NEARLY_ALL * len(same_plot):
        return equal
    return equal | same_plot  # the few that differ were corrected or rounded


def _sole_rows(records: Records) -> dict[Cells, int]:
    """By key, the rows whose key no other has."""
    counts = Counter(key for key, _ in records.values())
    return {key: row for row, (key, _) in records.items() if counts[key] == 1}
