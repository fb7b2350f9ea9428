"""Differences between families or subpopulations that are larger than their kinship explains.

Families that were sown, grown or scored apart differ for reasons that are not genes. One genetic variance cannot suit
both that and the differences within them, so markers that tell the families apart then seem to act on the trait. The
kinship's leading principal components take such differences up, as fixed effects (Yu et al. 2006). They cost power, so
they are used only as far as the trait demands.
"""

import numpy as np
from scipy.special import chdtrc

from models.association.background import Background
from models.genotypes.relatives import principal_components

MOST_COMPONENTS = 60
PLANTS_A_COMPONENT = 6
COST = 2.0  # the chi-square that a component must add, as in Akaike's criterion
EVIDENT = 1e-3  # the p-value of the chosen components together
LEAST_LEFT = 0.05  # of a component's variance. With less, the fixed effects hold it already


def unexplained_structure(background: Background) -> np.ndarray:
    """Return the leading components along which the trait varies too much, as columns. Most often there are none."""
    size = len(background.y)
    count = min(MOST_COMPONENTS, background.freedom // PLANTS_A_COMPONENT, background.plants.markers // 4)
    if not count:
        return np.zeros((size, 0))
    components = principal_components(background.kinship_times, size, count, iterations=3)[:, ::-1]

    # The variances come from within the groups, and then say how far apart the groups should be.
    null = background.at(background.beside(components).fit().solution.variances)
    components = components[:, _add_something(background.fixed_basis, components)]
    root = np.linalg.cholesky(components.T @ null.times(components))
    gains = np.linalg.solve(root, components.T @ null.projected) ** 2 / null.solution.variances[-1]
    totals = np.append(0, np.cumsum(gains))
    chosen = int(np.argmax(totals - COST * np.arange(len(totals))))
    return components[:, : chosen if chosen and chdtrc(chosen, totals[chosen]) < EVIDENT else 0]


def _add_something(fixed_basis: np.ndarray, components: np.ndarray) -> np.ndarray:
    """Which components the fixed effects, and the components before them, do not hold."""
    lengths = np.linalg.norm(components, axis=0)
    left = np.linalg.qr(np.hstack([fixed_basis, components]), mode="r").diagonal()[fixed_basis.shape[1] :]
    return (left**2 > LEAST_LEFT * lengths**2) & (lengths > 1e-3 * lengths.max())
