"""What candidates' fractional dosages leave unknown, where an imputation or a caller has put them in place of calls.

If d is the expectation of a dosage x at ploidy m, then var(x) = d(m - d) - E[x(m - x)]. So expected dosages look more
heterozygous than calls do, by just the variance that they leave unknown.
"""

from dataclasses import replace

import numpy as np

from models.genotypes.panel import Panel
from models.genotypes.plants import Plants
from models.numerics.jit import kernel
from models.numerics.tiny import TINY

USUAL_CALLS = 20  # the training plants' heterozygosity counts as so many of a candidate's own calls
MOST_PLANTS = 200  # that are looked at for whole calls
WHOLE_MARKERS = 10


def has_whole_calls(training: Plants) -> bool:
    """Return whether some plant or markers were called in whole numbers. Pools are measured in fractions."""
    calls = training.population.calls[training.thinned(MOST_PLANTS).rows]
    fractions = (calls > 0) & (calls % 1 > 0)
    return bool(fractions.mean(axis=1).min() < 0.5 or np.count_nonzero(~fractions.any(axis=0)) >= WHOLE_MARKERS)


def doubting_fractions(panel: Panel, candidates: Plants) -> Plants:
    """Return all of a population's plants, with the share of their fractions' variance that is unknown."""
    population = candidates.population
    if_inbred = panel.means * (panel.ploidy - panel.means)
    doubts = _doubts(population.calls, panel.ploidy, if_inbred, panel.variances)
    return replace(population, fraction_doubts=doubts).plants()


@kernel
def _doubts(calls: np.ndarray, ploidy: int, if_inbred: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """Return each row's share. `if_inbred` is each marker's variance, had no training plant been heterozygous."""
    doubts = np.zeros(len(calls))
    prior = USUAL_CALLS * if_inbred.mean()
    for row in range(len(calls)):
        excess = np.zeros(2)  # of x(m - x) over the training plants', at whole calls and at fractions
        room = np.zeros(2)
        least = 0.0  # if only the two nearest calls were possible
        most = 0.0
        for marker in range(len(variances)):
            dosage = np.float64(calls[row, marker])
            if dosage < 0:
                continue
            fraction = dosage - np.floor(dosage)
            kind = int(fraction > 0)
            excess[kind] += dosage * (ploidy - dosage) - (if_inbred[marker] - variances[marker])
            room[kind] += if_inbred[marker]
            least += fraction * (1 - fraction)
            most += kind * variances[marker]
        # A hybrid of inbred lines has a real excess, which its whole calls show.
        real = max(excess[0], 0) / (room[0] + prior) * room[1]
        doubts[row] = min(max(excess[1] - real, least) / max(most, TINY), 1)
    return doubts
