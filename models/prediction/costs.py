"""The cost of a method's fit, with that of the `search` and `select` before it."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from models.base.errors import DataError
from models.methods.forest import Forest
from models.numerics.cost import Cost, Sizes
from models.training.contract import Method
from models.tuning.estimator import Estimator
from models.tuning.search import candidates_by_split
from models.tuning.settings import Search

SAMPLED_CANDIDATES = 16
KEPT_MARKERS = 0.05  # the share that a selection is taken to keep


def fit_cost(method: Estimator, sizes: Sizes) -> Cost:
    """Return the cost of one fit, with any search and selection of markers."""
    if sizes.columns > 1 and not (isinstance(method, Method) and method.models_columns):
        return sizes.traits * fit_cost(method, replace(sizes, environments=1, traits=1))
    selection = Cost()
    if isinstance(method, Method) and method.select:
        forest = Forest(trees=method.select.trees, leaf=method.select.leaf, marker_share=1)
        selection = sizes.traits * forest.cost(sizes)
        sizes = replace(sizes, inputs=int(KEPT_MARKERS * sizes.inputs) + 1)
    search = method.search
    if not search:
        return selection + method.cost(sizes)
    size = search.space.size
    counts = candidates_by_split(search, min(search.sample or size, size), search.splits or search.folds)
    share = 1 - 1 / search.folds
    inner = _typical(method, search, replace(sizes, samples=int(share * sizes.samples) + 1))
    return (share * len(counts) + 1) * selection + sum(counts) * inner + _typical(method, search, sizes)


def _typical(method: Estimator, search: Search, sizes: Sizes) -> Cost:
    """The mean time and the most memory of some candidates."""
    grid = search.space
    costs = []
    for number in np.random.default_rng(0).choice(grid.size, min(grid.size, SAMPLED_CANDIDATES), replace=False):
        with suppress(DataError):  # the search itself says what is wrong with a candidate
            costs.append(grid.candidates(method, np.array([number]))[0].cost(sizes))
    return 1 / max(len(costs), 1) * sum(costs, Cost())
