"""Factors as arrays of levels, numbered from 0: counting, crossing and nesting them."""

from collections import defaultdict
from collections.abc import Hashable, Iterable

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components


def count(levels: np.ndarray) -> int:
    """Return the number of levels."""
    return int(levels.max()) + 1


def crossed(first: np.ndarray, *others: np.ndarray) -> np.ndarray:
    """Return each record's combination of levels. Those that occur are numbered in order.

    >>> crossed(np.array([0, 0, 4, 4]), np.array([1, 0, 1, 1])).tolist()
    [1, 0, 2, 2]
    """
    for other in others or [np.zeros_like(first)]:
        first = np.unique(first * count(other) + other, return_inverse=True)[1]
    return first


def representatives(levels: np.ndarray) -> np.ndarray:
    """Return one record of each level."""
    records = np.zeros(count(levels), int)
    records[levels] = np.arange(len(levels))
    return records


def nests(inner: np.ndarray, outer: np.ndarray) -> bool:
    """Return whether each level of `inner` lies within one of `outer`."""
    return np.array_equal(outer[representatives(inner)][inner], outer)


def indicators(levels: np.ndarray) -> np.ndarray:
    """Return a column of ones and zeros for each level but the first, with a record a row."""
    return (levels[:, None] == np.arange(1, count(levels))).astype(np.float64)


def group_means(values: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Return, for each record, the mean of its level's values."""
    return (np.bincount(levels, values) / np.maximum(np.bincount(levels), 1))[levels]


def joint_groups(*labellings: np.ndarray) -> np.ndarray:
    """Return groups, numbered from 0, that join any two rows with the same label in some labelling."""
    size = len(labellings[0])
    firsts = []
    for labels in labellings:
        _, first, inverse = np.unique(labels, return_index=True, return_inverse=True)
        firsts.append(first[inverse])
    links = np.tile(np.arange(size), len(labellings)), np.concatenate(firsts)
    return connected_components(coo_array((np.ones(len(links[0])), links), (size, size)), directed=False)[1]


def repeated(keys: Iterable[Hashable]) -> list[list[int]]:
    """Return the records of each key that has several."""
    records_of = defaultdict(list)
    for record, key in enumerate(keys):
        records_of[key].append(record)
    return [records for records in records_of.values() if len(records) > 1]
