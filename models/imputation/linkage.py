"""Where markers lie relative to each other: by the map, or by their correlations where the map does not say."""

import numpy as np
from scipy.cluster.hierarchy import leaves_list, linkage
from scipy.spatial.distance import squareform

from models.genotypes.genotypes import Markers
from models.genotypes.map_units import on_genetic_map
from models.imputation.reference import Reference, leading_components
from models.numerics.threads import blocks, in_parallel

APART = 100  # from one chromosome to the next, in lengths of a typical one
USUAL_CHROMOSOMES = 10  # into which an order with no map is taken to fall
MOST_ANCHORS = 2048
COMPONENTS = 10  # of population structure, which correlates markers that are not linked
BEYOND_CHANCE = 6  # the chi-square that shows linkage, above the highest that so many anchors would give anyway
LAG = 8  # columns, over which linkage still shows if they are in order


def placed_by_calls(reference: Reference, along: np.ndarray) -> np.ndarray:
    """Return the places that `along` has, and places for the markers where it has NaN.

    An unplaced marker goes to the placed one that it is most correlated with, or to a chromosome of leftovers if
    it is linked to none. With no map, the columns' order serves if neighbours are correlated, and otherwise some
    markers are ordered by clustering and the rest go to those.
    """
    along = along.copy()
    placed = np.flatnonzero(np.isfinite(along))
    structure = leading_components(reference.dosages(_thinned(np.arange(len(along)))), COMPONENTS)
    structure = structure[:, : min(reference.plants, len(along)) // 50]

    def directions(chosen: np.ndarray) -> np.ndarray:
        dosages = reference.dosages(chosen)
        dosages -= dosages @ structure @ structure.T
        return dosages / np.sqrt(np.vecdot(dosages, dosages)[:, None] + 1)

    has_map = 2 * len(placed) >= len(along)
    if has_map:
        anchors = _thinned(placed)
    else:
        anchors = _thinned(np.arange(len(along)))
        lagged, distant = (directions((anchors + lag) % len(along)) for lag in (LAG, len(along) // 3))
        ours = directions(anchors)
        if len(along) <= 2 * LAG or np.mean(np.vecdot(ours, lagged) ** 2) > 2 * np.mean(np.vecdot(ours, distant) ** 2):
            return np.linspace(0, USUAL_CHROMOSOMES, len(along))
        tree = linkage(squareform(1 - (ours @ ours.T) ** 2, checks=False), "average")
        along[:] = np.nan
        along[anchors[leaves_list(tree)]] = np.linspace(0, USUAL_CHROMOSOMES, len(anchors))

    unplaced = np.flatnonzero(np.isnan(along))
    theirs = directions(anchors)
    by_chance = (2 * np.log(len(anchors)) + BEYOND_CHANCE) / reference.plants if has_map else 0

    def attach(block: slice) -> None:
        ours = unplaced[block]
        squares = (directions(ours) @ theirs.T) ** 2
        nearest = anchors[squares.argmax(axis=1)]
        # Taking out structure can itself correlate markers, so the plain correlation must show linkage too.
        plain = np.vecdot(reference.dosages(ours), reference.dosages(nearest)) / reference.plants
        along[ours] = np.where(np.minimum(squares.max(axis=1), plain**2) >= by_chance, along[nearest], np.nan)

    in_parallel(attach, blocks(len(unplaced), 1024))
    unlinked = np.flatnonzero(np.isnan(along))
    along[unlinked] = np.nanmax(along) + APART + np.linspace(0, 1, len(unlinked))
    return along


def placed_by_map(markers: Markers) -> np.ndarray:
    """Return places on one line, in lengths of a chromosome. An unplaced marker, or one alone on a contig, has NaN."""
    markers = on_genetic_map(markers)
    along = np.full(len(markers), np.nan)
    names = np.array(markers.chromosomes)
    mapped = np.flatnonzero(np.isfinite(markers.positions) & markers.on_chromosomes)
    positions = markers.positions[mapped]
    _, chromosomes = np.unique(names[mapped], return_inverse=True)
    starts = np.full(len(mapped), np.inf)
    np.minimum.at(starts, chromosomes, positions)
    offsets = positions - starts[chromosomes]
    lengths = np.zeros(len(mapped))
    np.maximum.at(lengths, chromosomes, offsets)
    ordered = lengths[chromosomes] > 0
    if ordered.any():
        typical = max(np.median(lengths[chromosomes[ordered]]), lengths.sum() / 50, 2 * lengths.max() / APART)
        along[mapped[ordered]] = (APART * chromosomes + offsets / typical)[ordered]
    return along


def _thinned(markers: np.ndarray) -> np.ndarray:
    return markers[np.linspace(0, len(markers) - 1, min(len(markers), MOST_ANCHORS)).astype(int)]
