"""Markers as the sweep reads them: centred, a signed byte each, four to a word.

A byte counts steps of about 1/126 of the largest code. Whole dosages are exact; means and fractional or imputed
dosages are rounded to a step.
"""

import math
from dataclasses import dataclass

import numpy as np

from models.genotypes.imputed import dosage_of
from models.genotypes.plants import Plants
from models.numerics.jit import kernel
from models.numerics.vectors import WIDTH

BLOCK = 4


@dataclass(frozen=True)
class Packed:
    codes: np.ndarray  # [block, plant]: the sum of code k times 256^k
    grams: np.ndarray  # [block, marker, the block's markers and then the previous block's], weighted
    steps: float  # in one unit of the population's calls
    offsets: np.ndarray  # codes / steps = centred calls - offsets

    @classmethod
    def of(cls, plants: Plants, weights: np.ndarray) -> "Packed":
        """Return the plants' markers packed, and centred on their weighted means."""
        population = plants.population
        steps = 126 / max(population.highest_dosage, float(population.means.max()), 1)
        steps = np.floor(steps) if steps > 1 else steps
        centres = np.rint((population.means + plants.transposed_times(weights / weights.sum())) * steps)
        codes = _aligned_zeros(math.ceil(plants.markers / BLOCK), len(plants), np.int32)
        _fill(population.calls, plants.rows, population.means, population.step, centres, steps, codes)
        return cls(codes, _grams(codes, padded(weights)), steps, centres / steps - population.means)

    @property
    def lengths(self) -> np.ndarray:
        """Each marker's x'Wx, with those of the padding."""
        return self.grams[:, range(BLOCK), range(BLOCK)].flatten()


def padded(by_plant: np.ndarray) -> np.ndarray:
    """Return the values in float32, with zeros up to a whole number of vectors."""
    array = _aligned_zeros(1, len(by_plant), np.float32)[0]
    array[: len(by_plant)] = by_plant
    return array


def _aligned_zeros(rows: int, plants: int, dtype: type) -> np.ndarray:
    """Rows of whole vectors that start on cache lines, where loads and stores are twice as fast."""
    size = rows * math.ceil(plants / WIDTH) * WIDTH
    room: np.ndarray = np.zeros(size + WIDTH, dtype)
    return room[-room.ctypes.data % 64 // 4 :][:size].reshape(rows, -1)


@kernel
def _fill(
    calls: np.ndarray,
    rows: np.ndarray,
    means: np.ndarray,
    imputed_step: float,
    centres: np.ndarray,
    steps: float,
    codes: np.ndarray,
) -> None:
    """Sixteen plants at a time, so that each cache line is written once."""
    strip = np.zeros((WIDTH, len(codes) * BLOCK), np.int8)
    words = strip.view(np.int32)
    for first in range(0, len(rows), WIDTH):
        plants = rows[first : first + WIDTH]
        for lane in range(len(plants)):
            source = calls[plants[lane]]
            target = strip[lane]
            for marker in range(len(means)):
                call = dosage_of(source[marker], means[marker], imputed_step)
                target[marker] = np.int32(np.rint(call * steps) - centres[marker])
        for block in range(len(codes)):
            for lane in range(len(plants)):
                word = words[lane, block]
                codes[block, first + lane] = word - ((word & 0x808080) << 1)  # negative bytes borrow from the next


@kernel
def _grams(codes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    grams = np.zeros((len(codes), BLOCK, 2 * BLOCK), np.float32)
    columns = np.zeros((2, BLOCK, len(weights)), np.float32)
    for block in range(len(codes)):
        own = columns[block % 2]
        previous = columns[1 - block % 2]
        for k in range(BLOCK):
            for plant in range(len(weights)):
                own[k, plant] = np.int32((codes[block, plant] + 0x80808080) >> 8 * k & 0xFF) - 128
        for k in range(BLOCK):
            for other in range(BLOCK):
                within = across = np.float32(0)
                for plant in range(len(weights)):
                    within += own[k, plant] * weights[plant] * own[other, plant]
                    across += own[k, plant] * weights[plant] * previous[other, plant]
                grams[block, k, other] = within
                grams[block, k, BLOCK + other] = across
    return grams
