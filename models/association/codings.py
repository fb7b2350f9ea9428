"""The ways in which a marker's dosage may act on the trait, at any ploidy.

    additive           the copies of the counted allele
    counted_dominant   1 for a plant with any copy of the counted allele
    other_dominant     1 for a plant with any copy of the other allele

An imputed dosage is interpolated, and any other gap takes its column's mean. A test is a coding of a marker, numbered
as coding * markers + marker.
"""

from typing import Literal, get_args

import numpy as np

from models.genotypes.imputed import dosage_of
from models.genotypes.kernels import gather
from models.genotypes.plants import Plants
from models.numerics.jit import kernel

Coding = Literal["additive", "counted_dominant", "other_dominant"]
CODINGS: tuple[Coding, ...] = get_args(Coding)
ADDITIVE, COUNTED_DOMINANT, OTHER_DOMINANT = range(3)

FEWEST_IN_A_CLASS = 5  # plants


def coded(plants: Plants, tests: np.ndarray) -> np.ndarray:
    """Return a centred float32 column for each test."""
    codings, markers = np.divmod(tests, plants.markers)
    ploidy = plants.population.ploidy
    origins = np.array([0, 0, ploidy], np.float32)[codings]
    slopes = np.array([1, 1, -1], np.float32)[codings]
    caps = np.array([ploidy, 1, 1], np.float32)[codings]
    calls = gather(plants.population.calls, plants.rows, markers)
    return _code(calls, plants.population.step, origins, slopes, caps)


def worth_testing(plants: Plants, dominance: bool) -> np.ndarray:
    """Return [coding, marker]. A dominant test needs a few plants in each class, and to differ from the additive one.

    It does not differ among inbreds, in a backcross, or for a band that is scored as present or absent.
    """
    ploidy = plants.population.ploidy
    worth = np.zeros((len(CODINGS), plants.markers), bool)
    worth[ADDITIVE] = True
    if dominance:
        counts = _dosage_counts(plants.population.calls, plants.rows, ploidy)
        for coding, by_copies in (COUNTED_DOMINANT, counts), (OTHER_DOMINANT, counts[::-1]):
            carriers = by_copies[1:]
            beyond_commonest = carriers.sum(axis=0) - carriers.max(axis=0)
            worth[coding] = np.minimum(by_copies[0], beyond_commonest) >= FEWEST_IN_A_CLASS
    return worth


def numbers_of(worth: np.ndarray, markers: np.ndarray) -> np.ndarray:
    """Return the tests worth making of these markers, with the additive ones first."""
    codings, columns = np.nonzero(worth[:, markers])
    return codings * worth.shape[1] + markers[columns]


@kernel
def _code(calls: np.ndarray, step: float, origins: np.ndarray, slopes: np.ndarray, caps: np.ndarray) -> np.ndarray:
    """min(origin + slope * dosage, cap), less its mean."""
    columns = np.empty(calls.shape, np.float32)
    totals = np.zeros(calls.shape[1])
    counts = np.zeros(calls.shape[1])
    for i in range(len(calls)):
        source = calls[i]
        target = columns[i]
        for j in range(len(target)):
            target[j] = dosage_of(source[j], -1.0, step)
        for j in range(len(target)):
            is_called = target[j] >= 0
            code = max(min(origins[j] + slopes[j] * target[j], caps[j]), np.float32(0))
            target[j] = code if is_called else np.float32(-1)
            totals[j] += code * is_called
            counts[j] += is_called
    means = (totals / np.maximum(counts, 1)).astype(np.float32)
    for i in range(len(calls)):
        target = columns[i]
        for j in range(len(target)):
            target[j] = target[j] - means[j] if target[j] >= 0 else np.float32(0)
    return columns


@kernel
def _dosage_counts(calls: np.ndarray, rows: np.ndarray, ploidy: int) -> np.ndarray:
    """[dosage, marker]: the number of plants whose call is nearest to it."""
    counts = np.zeros((ploidy + 1, calls.shape[1]), np.int32)
    for row in rows:
        source = calls[row]
        for dosage in range(ploidy + 1):
            low = np.float32(dosage - 0.5)
            high = np.float32(dosage + 0.5)
            target = counts[dosage]
            for j in range(len(source)):
                target[j] += (np.float32(source[j]) >= low) & (np.float32(source[j]) < high)
    return counts
