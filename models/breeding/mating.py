"""Choosing crosses, by maximising

    mean(usefulness) - diversity * sd * (c'Fc + mean(inbreeding))

c holds the parents' shares of the plan and F their coancestries, floored at 0, so c'Fc is the diversity lost for good
(Meuwissen 1997). Inbred progeny segregate less when they are crossed in turn. sd is that of a usual cross, which frees
`diversity` of units. The search is greedy with exchanges, so the plan is good but not proven best.
"""

from itertools import combinations

import numpy as np
from pydantic import Field
from scipy.special import ndtri

from models.base.parameters import Parameters
from models.genotypes.plants import Plants

Pair = tuple[int, int]

MOST_PASSES = 10


class Limits(Parameters):
    """What a plan of crosses must keep to."""

    count: int = Field(10, ge=1, le=200, description="Crosses in the plan")
    max_per_parent: int = Field(8, ge=1, le=10**6, description="The most crosses that one parent is in")
    max_inbreeding: float | None = Field(None, ge=-1, le=1, description="Of a cross: about 0.25 between full sibs")
    diversity: float = Field(
        0.75, ge=0, le=1000, description="The penalty on related parents. 0 looks only at usefulness"
    )

    def allow(self, inbreeding: np.ndarray) -> np.ndarray:
        """Return which crosses are within `max_inbreeding`."""
        return inbreeding <= (np.inf if self.max_inbreeding is None else self.max_inbreeding)


def coancestries(plants: Plants) -> np.ndarray:
    """Return the coancestry of each pair of diploids, which is the inbreeding of their progeny.

    It is 1 - H / H_0, for the heterozygosity H of the progeny and H_0 of randomly mated training plants.
    """
    population = plants.population
    centred = plants.centred(dtype=np.float32)
    commonness = plants.times(population.means - 1)
    return (centred @ centred.T + commonness[:, None] + commonness) / (2 * population.scale)


def intensity(share: float) -> float:
    """Return the selection intensity: the mean of the top share of a standard normal.

    >>> round(intensity(0.1), 3), intensity(1)
    (1.755, 0.0)
    """
    return float(np.exp(-(ndtri(share) ** 2) / 2) / np.sqrt(2 * np.pi) / share)


def plan(usefulness: np.ndarray, variances: np.ndarray, coancestry: np.ndarray, limits: Limits) -> list[Pair]:
    """Return the pairs to cross, the lower row first: fewer than `count` if no more are found within the limits."""
    pairs = np.triu(np.ones(usefulness.shape, bool), 1)
    count = min(limits.count, int(pairs.sum()), len(pairs) * limits.max_per_parent // 2)
    penalty = limits.diversity * np.sqrt(variances[pairs].mean())
    related = np.maximum(coancestry, 0)  # or one exotic parent would be rewarded into every cross
    costs = penalty * related / (4 * count)  # on the parents' numbers of crosses, against the sum of merits
    merits = usefulness - penalty * related
    search = _Search(np.where(pairs & limits.allow(coancestry), merits, -np.inf), costs, limits.max_per_parent)
    for _ in range(MOST_PASSES):
        before = set(search.chosen)
        while len(search.chosen) < count and (search.add_best() or search.split_one()):
            pass
        for pair in list(search.chosen):
            search.chosen.remove(pair)
            search.add_best()
        search.exchange_mates()
        if set(search.chosen) == before:
            break
    return search.chosen


class _Search:
    """Maximises sum(merits of the chosen) - n'Cn, for the parents' numbers of crosses n and the `costs` C."""

    def __init__(self, merits: np.ndarray, costs: np.ndarray, cap: int) -> None:
        self.merits = merits
        self.costs = costs
        self.cap = cap
        self.chosen: list[Pair] = []
        # What each cross would gain as the plan's only one.
        self._alone = merits - costs.diagonal()[:, None] - costs.diagonal() - 2 * costs

    def add_best(self) -> bool:
        """Add the cross that gains most, and return whether there was one to add."""
        uses = self._uses()
        cost_of_use = np.where(uses < self.cap, 2 * self.costs @ uses, np.inf)  # of one more cross, by parent
        gains = self._alone - cost_of_use[:, None] - cost_of_use
        for pair in self.chosen:
            gains[pair] = -np.inf
        best = divmod(int(gains.argmax()), len(gains))
        found = bool(gains[best] > -np.inf)
        if found:
            self.chosen.append(best)
        return found

    def split_one(self) -> bool:
        """Give the two parents of one cross a new mate each, and return whether that was possible."""
        spare = self.cap - self._uses()
        free = np.flatnonzero(spare).tolist()
        for pair in reversed(self.chosen):
            firsts, seconds = ([mate for mate in free if self._is_open(parent, mate)] for parent in pair)
            for mates in ((one, other) for one in firsts for other in seconds if one != other or spare[one] > 1):
                self.chosen.remove(pair)
                self.chosen += map(_ordered, pair, mates)
                return True
        return False

    def exchange_mates(self) -> None:
        """Swap mates between crosses where that gains. It works even when every parent is at its cap."""
        for i, j in combinations(range(len(self.chosen)), 2):
            for turn in 1, -1:
                old = self.chosen[i], self.chosen[j]
                new = list(map(_ordered, old[0], old[1][::turn]))
                better = sum(self.merits[pair] for pair in new) > sum(self.merits[pair] for pair in old)
                if better and all(self._is_open(*pair) for pair in new):
                    self.chosen[i], self.chosen[j] = new

    def _is_open(self, one: int, other: int) -> bool:
        pair = _ordered(one, other)
        return self.merits[pair] > -np.inf and pair not in self.chosen

    def _uses(self) -> np.ndarray:
        return np.bincount(np.array(self.chosen, int).ravel(), minlength=len(self.merits))


def _ordered(one: int, other: int) -> Pair:
    return min(one, other), max(one, other)
