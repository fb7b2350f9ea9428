"""The covariance among markers that new plants will show, as estimated from a few hundred training plants.

Among thousands of markers, the sample covariance S has many large entries by chance, and a search finds them. So the
share f = STRUCTURE l / (l + NOISE mean(l)) of each principal component, whose eigenvalue is l, is taken for family
structure F, which spans the genome. The rest is taken for linkage, and fades with the distance d along a chromosome:

    C = F + (S - F) exp(-d / reach) + NUGGET mean(diag S) I

Both parts are positive semi-definite. The nugget stands for wrong calls, which matter most at a rare allele.
"""

import math

import numpy as np

from models.genotypes.genotypes import MISSING, Markers
from models.genotypes.plants import Plants
from models.imputation.linkage import placed_by_calls, placed_by_map
from models.imputation.reference import Reference
from models.numerics.jit import kernel
from models.numerics.tiny import TINY

STRUCTURE = 0.8
NOISE = 2.0
NUGGET = 0.05
REACH = 0.2  # of a usual chromosome's length
UNLINKED = 15  # reaches, at which no linkage is left
MOST_PLANTS = 1000


def _places(plants: Plants, markers: Markers) -> np.ndarray:
    """Each marker's place on one line, in reaches: by the map, or else by the markers that it is correlated with."""
    along = placed_by_map(markers)
    if np.isnan(along).any():
        population = plants.population
        calls = np.maximum(population.calls[plants.rows], MISSING)
        along = placed_by_calls(Reference.of(calls, population.ploidy), along)
    return along / REACH


class MarkerCovariance:
    """C, which is never formed. Its markers are in the order of their `places`, which must ascend."""

    def __init__(self, centred: np.ndarray, places: np.ndarray) -> None:
        eigenvalues, eigenvectors = np.linalg.eigh((centred @ centred.T).astype(np.float64))
        eigenvalues = np.maximum(eigenvalues, 0)
        rotation = (eigenvectors / math.sqrt(len(centred))).astype(np.float32)
        self._loadings = centred.T @ rotation  # a marker a row
        shares = STRUCTURE * eigenvalues / (eigenvalues + NOISE * eigenvalues.mean() + TINY)
        self._structure = shares.astype(np.float32)
        self._places = places
        variances = np.vecdot(self._loadings, self._loadings)
        self._nugget = max(NUGGET * float(variances.mean()), 1e-9)
        self.diagonal = variances + self._nugget

    @classmethod
    def of(cls, plants: Plants, markers: Markers) -> tuple["MarkerCovariance", np.ndarray]:
        """Return the covariance, and the panel's columns in its order."""
        plants = plants.thinned(MOST_PLANTS)
        places = _places(plants, markers)
        order = np.argsort(places, kind="stable")
        centred = plants.on_markers(order).centred(dtype=np.float32)
        centred -= centred.mean(axis=0)
        return cls(centred, places[order]), order

    def times(self, effects: np.ndarray) -> np.ndarray:
        """Return each marker's covariance with the sum of these effects. Wrong calls have no effect."""
        effects = effects.astype(np.float32)
        by_structure = self._loadings @ (self._structure * (effects @ self._loadings))
        fading = np.exp(-np.diff(self._places, prepend=-np.inf)).astype(np.float32)
        return by_structure + _linked_sums(self._loadings, 1 - self._structure, effects, fading)

    def column(self, marker: int) -> np.ndarray:
        """Return one marker's covariance with every marker."""
        own = self._loadings[marker]
        place = self._places[marker]
        column = self._loadings @ (own * self._structure)
        near = slice(*np.searchsorted(self._places, [place - UNLINKED, place + UNLINKED]))
        fading = np.exp(-np.abs(self._places[near] - place))
        column[near] += self._loadings[near] @ (own * (1 - self._structure)) * fading
        column[marker] += self._nugget
        return column


@kernel
def _linked_sums(loadings: np.ndarray, shares: np.ndarray, effects: np.ndarray, fading: np.ndarray) -> np.ndarray:
    """(S - F) exp(-d / reach) times the effects, by a pass each way. `fading` is from each marker's predecessor."""
    sums = np.zeros(len(loadings), np.float32)
    carried = np.zeros(len(shares), np.float32)
    for marker in range(len(loadings)):
        total = np.float32(0)
        for k in range(len(shares)):
            carried[k] = carried[k] * fading[marker] + shares[k] * loadings[marker, k] * effects[marker]
            total += carried[k] * loadings[marker, k]
        sums[marker] = total
    carried[:] = 0
    for marker in range(len(loadings) - 1, -1, -1):
        total = np.float32(0)
        for k in range(len(shares)):
            total += carried[k] * loadings[marker, k]
            carried[k] = (carried[k] + shares[k] * loadings[marker, k] * effects[marker]) * fading[marker]
        sums[marker] += total
    return sums
