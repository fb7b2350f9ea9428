"""Differences between families or subpopulations that are larger than their kinship explains.

Families that were sown, grown or scored apart differ for reasons that are not genes. One genetic variance cannot suit
both that and the differences within them, so markers that tell the families apart then seem to act on the trait.
Groups of related plants take such differences up, as fixed effects (Yu et al. 2006). They cost power, so they are used
only as far as the trait demands.
"""

import math

import numpy as np
from scipy.cluster.hierarchy import ward
from scipy.spatial import KDTree
from scipy.special import chdtrc

from models.association.background import Background
from models.genotypes.relatives import MOST_CLUSTERED, principal_components

COMPONENTS = 20  # of the kinship, on which plants are clustered
MOST_GROUPS = 50
PLANTS_A_GROUP = 8
COST = 2.0  # the chi-square that a group must add, as in Akaike's criterion
EVIDENT = 3e-3  # the p-value of the chosen groups together
LEAST_LEFT = 1e-3  # of a group's sum of squares. With less, the fixed effects hold it already


def unexplained_structure(background: Background) -> np.ndarray:
    """Return indicators of the groups among which the trait varies too much. Most often there are none."""
    count = min(MOST_GROUPS, background.freedom // PLANTS_A_GROUP)
    groups = _groups(background, count)
    left = np.linalg.qr(np.hstack([background.fixed_basis, groups])).R.diagonal()[background.fixed.shape[1] :]
    groups = groups[:, left**2 > LEAST_LEFT * groups.sum(axis=0)]
    if not groups.size:
        return groups

    # The variances come from within the groups, and then say how far apart the groups should be.
    null = background.at(background.beside(groups).fit().solution.variances)
    root = np.linalg.cholesky(groups.T @ null.times(groups))
    gains = np.linalg.solve(root, groups.T @ null.projected) ** 2 / null.solution.variances[-1]
    totals = np.append(0, np.cumsum(gains))
    chosen = int(np.argmax(totals - COST * np.arange(len(totals))))
    return groups[:, : chosen if chosen and chdtrc(chosen, totals[chosen]) < EVIDENT else 0]


def _groups(background: Background, count: int) -> np.ndarray:
    """An indicator of one side of each of the first so many splits in Ward's tree of the plants."""
    size = len(background.y)
    components = principal_components(background.kinship_times, size, min(COMPONENTS, size // 4), iterations=3)
    clustered = components[:: math.ceil(size / MOST_CLUSTERED)]
    merges = ward(clustered)[::-1, :2].astype(int)
    leaves = len(clustered)
    is_within = np.zeros((2 * leaves - 1, count), bool)  # of each node of the tree
    is_within[merges[:count, 0], np.arange(count)] = True
    for node, children in zip(range(2 * leaves - 2, leaves - 1, -1), merges, strict=True):
        is_within[children] |= is_within[node]
    nearest = np.arange(size) if leaves == size else KDTree(clustered).query(components)[1]
    return is_within[nearest].astype(float)
