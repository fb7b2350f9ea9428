"""Independent peaks, by forward selection (as in Segura et al. 2012).

Once its chromosome is left out of the kinship, a marker picks up all the small genes linked to it, and in a family
they can pass any threshold. So candidates are tested again beside the whole kinship, which stands for the small genes,
and beside the peaks before them. The strongest is the next peak, for as long as it passes.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from models.association.background import NullModel
from models.association.codings import ADDITIVE, CODINGS, coded, numbers_of
from models.association.tails import robust_statistics
from models.association.wald import LARGE_SHARE, Tests, p_values
from models.training.mixed_fit import SPARE_PLANTS

SAME_LOCUS = 0.4  # the r^2 with a peak from which a marker only helps to tag its gene, as one on its far side does
CLEARLY_BETTER = 4.0  # the gain in twice the log likelihood that makes a dominant coding the marker's own


@dataclass(frozen=True)
class Locus:
    """A peak's marker, in the coding that suits it."""

    number: int  # of its test
    p_value: float
    effect: float
    error: float


def forward_selection(null: NullModel, candidates: np.ndarray, worth: np.ndarray, threshold: float) -> Iterator[Locus]:
    """Yield loci among the candidate markers, strongest first. `worth` is [coding, marker]: which tests to make."""
    plants = null.background.plants
    found: list[int] = []
    while len(candidates) and null.background.freedom > SPARE_PLANTS + len(CODINGS):
        tests = Tests.of(null, numbers_of(worth, candidates)).refined(null)
        statistics = np.nan_to_num(robust_statistics(null, tests))
        best = statistics.argmax()
        p_value = float(p_values(statistics[best], tests.freedom))
        if p_value >= 1 or p_value > threshold:
            return
        markers = tests.numbers % plants.markers
        marker = markers[best]
        row = _suited(tests, np.flatnonzero(markers == marker), best)
        dosages = coded(plants, np.array([marker, *found]))
        if not (np.atleast_2d(np.corrcoef(dosages.T))[0, 1:] ** 2 > SAME_LOCUS).any():
            found.append(marker)
            yield Locus(int(tests.numbers[row]), p_value, float(tests.effects[row]), float(tests.errors[row]))
        background = null.background.beside_tests(tests.numbers[markers == marker])
        null = background.fit() if tests.shares[best] > LARGE_SHARE else background.at(null.solution.variances)
        candidates = candidates[candidates != marker]


def _suited(tests: Tests, rows: np.ndarray, best: np.intp) -> np.intp:
    """The row of a marker's additive test, unless its best is clearly better."""
    additive = rows[ADDITIVE]
    gain = tests.freedom * np.log((1 - tests.shares[additive]) / (1 - tests.shares[best]))
    return additive if gain < CLEARLY_BETTER else best
