"""Which markers are left out of the kinship together."""

import numpy as np

from models.genotypes.genotypes import Markers

MOST_CHROMOSOMES = 50  # each costs a fit of the variances, so beyond it the small ones are pooled
POOLS = 25  # of a genome that is all scaffolds
LARGEST_SHARE = 0.75  # of the markers. Without more than this, the kinship would no longer show the plants' relations


def left_out_together(markers: Markers) -> list[np.ndarray]:
    """Return the columns of each chromosome, or pool of scaffolds, that can be left out of its own kinship.

    Unplaced markers are in none, and nor is a chromosome that holds nearly all the markers.
    """
    chromosomes = np.array(markers.chromosomes, str)
    placed = np.flatnonzero(markers.on_chromosomes)
    _, labels, sizes = np.unique(chromosomes[placed], return_inverse=True, return_counts=True)
    if len(sizes) > MOST_CHROMOSOMES:
        labels = _pools(sizes)[labels]
    parts = [placed[labels == label] for label in np.unique(labels)]
    return [part for part in parts if len(part) <= LARGEST_SHARE * len(markers)]


def _pools(sizes: np.ndarray) -> np.ndarray:
    """Each scaffold's pool. None is divided, and one of half a pool's size stays alone.

    >>> _pools(np.array([90, 1, 1, 1, 1, 1, 1, 4])).tolist()
    [-1, 0, 0, 0, 0, 1, 1, -8]
    """
    pool_size = sizes.sum() / POOLS
    is_small = sizes < pool_size / 2
    markers_before = np.cumsum(sizes * is_small) - sizes
    return np.where(is_small, markers_before // pool_size, -1 - np.arange(len(sizes))).astype(int)
