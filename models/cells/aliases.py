"""The other names that plants go by: each row of an alias table holds names of one plant."""

from collections import defaultdict
from collections.abc import Collection, Sequence

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from models.base.errors import DataError
from models.base.record import Record


class Aliases(Record, tag="aliases"):
    header: list[str]
    rows: list[list[str]]

    def plants(self) -> list[list[str]]:
        """Return the names of each plant, in order of appearance. Rows that share a name are one plant."""
        number_of = {name: n for n, name in enumerate(dict.fromkeys(name for row in self.rows for name in row if name))}
        links = np.array([(number_of[max(row)], number_of[name]) for row in self.rows for name in row if name], int)
        graph = coo_array((np.ones(len(links)), links.reshape(-1, 2).T), (len(number_of),) * 2)
        plants = defaultdict(list)
        for name, plant in zip(number_of, connected_components(graph, directed=False)[1], strict=True):
            plants[plant].append(name)
        return list(plants.values())

    def resolve(self, ids: Sequence[str], known: Collection[str]) -> list[str]:
        """Return the IDs, with each that is not `known` replaced by its plant's known name, or else its first."""
        known = set(known)
        wanted = set(ids)
        name_of: dict[str, str] = {}
        for names in self.plants() if self.rows else ():
            found = [name for name in names if name in known]
            unknown = wanted.intersection(names) - known
            if len(found) > 1 and unknown:
                raise DataError(
                    "ambiguous_alias",
                    "By the aliases, {ids:1} could be any of the samples {samples}. "
                    "Keep one of them in the alias table, or merge them first.",
                    ids=sorted(unknown),
                    samples=found,
                )
            name_of |= dict.fromkeys(unknown, (found or names)[0])
        return [name_of.get(id, id) for id in ids]
