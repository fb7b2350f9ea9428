"""Products with the design Z = [U / sqrt(scale) ...] of some codings of the same plants, in blocks of plants."""

from threading import Lock

import numpy as np

from models.genotypes.plants import ROWS_AT_ONCE, Plants
from models.numerics.threads import blocks, in_parallel
from models.numerics.tiny import TINY

PLANTS_AT_ONCE = 2048


def design_times(codings: list[Plants], by_plant: np.ndarray) -> np.ndarray:
    """Return Z'B, for a matrix B with a row for each plant."""
    parts = blocks(len(by_plant), 128)
    return np.vstack(
        [
            sum(plants.take(rows).centred().T @ by_plant[rows] for rows in parts) / np.sqrt(plants.population.scale)
            for plants in codings
        ]
    )


def cross_products(codings: list[Plants], weights: np.ndarray) -> np.ndarray:
    """Return Z'WZ. A block's products are in float32, as a kinship's are, and their sum is in float64."""
    size = len(codings) * codings[0].markers
    unit = weights.max(initial=TINY)
    products = np.zeros((size, size))
    strips = blocks(size, ROWS_AT_ONCE)[::-1]

    def add(rows: slice) -> None:
        design = np.hstack([plants.take(rows).centred(dtype=np.float32) for plants in codings])
        design *= np.sqrt(weights[rows, None] / unit).astype(np.float32)

        def multiply(strip: slice) -> None:
            products[strip, : strip.stop] += design[:, strip].T @ design[:, : strip.stop]

        in_parallel(multiply, strips)

    for rows in blocks(len(weights), PLANTS_AT_ONCE):
        add(rows)
    for strip in strips:
        products[: strip.start, strip] = products[strip, : strip.start].T
    roots = np.repeat([np.sqrt(unit / plants.population.scale) for plants in codings], codings[0].markers)
    products *= roots
    products *= roots[:, None]
    return products


class SharedProducts:
    """Z'WZ of a whole population, computed once. A fold's is that, less the products of the plants it lacks."""

    def __init__(self, weights: np.ndarray) -> None:
        self._weights = weights
        self._lock = Lock()
        self._wholes: dict[tuple[object, ...], np.ndarray] = {}

    def of(self, codings: list[Plants], weights: np.ndarray) -> np.ndarray:
        """Return what `cross_products` does, up to rounding that does not depend on which fold came first."""
        everyone = [plants.population.plants() for plants in codings]
        lacking = self._weights - np.bincount(codings[0].rows, weights, len(self._weights))
        rows = np.flatnonzero(lacking)
        if lacking.min() < 0 or lacking.sum() >= weights.sum():  # a difference would lose digits, and save no time
            return cross_products(codings, weights)
        key = tuple(plants.population for plants in codings)
        with self._lock:
            if key not in self._wholes:
                self._wholes[key] = cross_products(everyone, self._weights)
        products = cross_products([plants.take(rows) for plants in everyone], lacking[rows])
        return np.subtract(self._wholes[key], products, out=products)
