"""Many small symmetric matrices, as [row, column, block], and vectors for them, as [vector, row, block]."""

import numpy as np

from models.numerics.jit import kernel

BLOCKS_AT_ONCE = 64  # side by side in the processor's vectors, and within its cache


def invert(blocks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the inverses of positive definite blocks, and their log determinants."""
    inverses = np.array(blocks, np.float64, order="C")
    pivots = _sweep(inverses)
    if not (pivots > 0).all():
        raise np.linalg.LinAlgError("a block is not positive definite")
    return inverses, np.log(pivots).sum(axis=0)


def times(blocks: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Return each vector's product with the blocks, in the blocks' precision."""
    return _times(blocks, np.ascontiguousarray(vectors, blocks.dtype))


@kernel
def _sweep(blocks: np.ndarray) -> np.ndarray:
    """Invert in place by Gauss-Jordan elimination, and return the pivots."""
    size, _, count = blocks.shape
    pivots = np.empty((size, count))
    for start in range(0, count, BLOCKS_AT_ONCE):
        stop = min(start + BLOCKS_AT_ONCE, count)
        strip = blocks[:, :, start:stop].copy()
        width = stop - start
        for k in range(size):
            pivot = strip[k, k].copy()
            pivots[k, start:stop] = pivot
            strip[k, k] = 1
            for b in range(size):
                for i in range(width):
                    strip[k, b, i] /= pivot[i]
            for a in range(size):
                if a == k or not strip[a, k].any():
                    continue
                multiplier = strip[a, k].copy()
                strip[a, k] = 0
                for b in range(size):
                    for i in range(width):
                        strip[a, b, i] -= multiplier[i] * strip[k, b, i]
        blocks[:, :, start:stop] = strip
    return pivots


@kernel
def _times(blocks: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    product = np.zeros_like(vectors)
    for a in range(len(blocks)):
        for b in range(len(blocks)):
            entries = blocks[a, b]
            if not entries.any():
                continue
            for vector in range(len(vectors)):
                source = vectors[vector, b]
                target = product[vector, a]
                for i in range(len(entries)):
                    target[i] += entries[i] * source[i]
    return product
