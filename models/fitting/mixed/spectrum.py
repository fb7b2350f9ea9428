"""Eigenvectors in which several kinships are nearly diagonal: those of their sum, centred.

Of many plants only the leading ones are found, by subspace iteration (Halko, Martinsson and Tropp 2011). The other
directions are the tail, where each kinship is taken to be its mean eigenvalue there.
"""

import math
from dataclasses import dataclass

import numpy as np

from models.numerics.threads import blocks, in_parallel

LEADING = 256  # eigenvectors, where not all are found
ROWS_AT_ONCE = 1024


@dataclass(frozen=True)
class Spectrum:
    vectors: np.ndarray  # [direction, plant], orthogonal to the constant
    values: np.ndarray  # [kinship, direction], with the tail's last
    counts: np.ndarray  # of the directions that each value stands for

    @classmethod
    def of(cls, kinships: list[np.ndarray], whole: bool, dtype: type[np.floating]) -> "Spectrum":
        """Return all the eigenvectors, or the leading ones."""
        plants = len(kinships[0])
        totals = np.array([np.trace(each, dtype=float) - each.mean(axis=1).sum(dtype=float) for each in kinships])
        shares = plants / np.maximum(totals, 1e-6 * plants)
        eigenvalues, vectors = _all(kinships, shares) if whole else _leading(kinships, shares)
        vectors = np.ascontiguousarray(vectors, dtype)
        others = np.array([np.vecdot(vectors, product(vectors, each)) for each in kinships[1:]])
        others = others.reshape(len(kinships) - 1, len(vectors))
        values = np.vstack([(eigenvalues - shares[1:] @ others) / shares[0], others])
        left = plants - 1 - len(vectors)
        tail = (totals - values.sum(axis=1)) / left if left else np.zeros(len(kinships))
        return cls(vectors, np.column_stack([values, tail]).clip(0), np.append(np.ones(len(vectors)), left))

    @property
    def has_tail(self) -> bool:
        return bool(self.counts[-1])

    @property
    def is_exact(self) -> bool:
        """Whether the kinships are just what this shows of them."""
        return len(self.values) == 1 and not self.has_tail

    def rotated(self, by_plant: np.ndarray) -> np.ndarray:
        """Return the coordinates along the eigenvectors."""
        return product(by_plant, self.vectors.T)

    def restored(self, by_direction: np.ndarray) -> np.ndarray:
        """Return the vectors that have these coordinates."""
        return product(by_direction, self.vectors)

    def scaled(self, by_plant: np.ndarray, factors: np.ndarray) -> np.ndarray:
        """Return the vectors stretched by a factor in each direction, with the tail's last."""
        factors = factors.astype(self.vectors.dtype)
        return self.restored(self.rotated(by_plant) * (factors[:-1] - factors[-1])) + factors[-1] * by_plant


def centred(vectors: np.ndarray) -> np.ndarray:
    """Return vectors less their means over plants, which are their last axis."""
    return vectors - vectors.mean(axis=-1, keepdims=True)


def product(vectors: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Return vectors times a matrix, along their last axis. A large matrix is shared among the cores."""
    rows = vectors.reshape(math.prod(vectors.shape[:-1]), len(matrix))
    strips = blocks(matrix.shape[1], ROWS_AT_ONCE)
    if min(matrix.shape) < 2 * ROWS_AT_ONCE:
        image = rows @ matrix
    else:
        image = np.hstack(in_parallel(lambda strip: rows @ matrix[:, strip], strips))
    return image.reshape(*vectors.shape[:-1], matrix.shape[1])


def _all(kinships: list[np.ndarray], shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    pooled = np.tensordot(shares, kinships, 1)
    pooled -= pooled.mean(axis=0)
    pooled -= pooled.mean(axis=1, keepdims=True)
    values, vectors = np.linalg.eigh(pooled - 1 / len(pooled))  # which puts the constant first
    return values[1:], vectors.T[1:]


def _leading(kinships: list[np.ndarray], shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    def times(vectors: np.ndarray) -> np.ndarray:
        return np.tensordot(shares.astype(np.float32), [product(vectors, kinship) for kinship in kinships], 1)

    basis = centred(np.random.default_rng(0).standard_normal((LEADING, len(kinships[0])), np.float32))
    for _ in range(2):
        basis = _orthonormal(times(basis))
    values, rotation = np.linalg.eigh(basis @ times(basis).T)
    return values, rotation.T @ basis


def _orthonormal(vectors: np.ndarray) -> np.ndarray:
    """A basis of the centred vectors. Directions that are only rounding are dropped."""
    vectors = centred(vectors.astype(float))
    squares, rotation = np.linalg.eigh(vectors @ vectors.T)
    kept = squares > 1e-11 * squares.max(initial=0)
    return ((rotation[:, kept] / np.sqrt(squares[kept])).T @ vectors).astype(np.float32)
