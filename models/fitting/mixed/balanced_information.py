"""Twice the average information as the balanced model has it, which costs no iteration and is good enough for a step.

It is the products, under that model's V^-1, of the working vectors dV Py. Those of a kinship are mixtures of the rows
of K Py, so only those rows are rotated. Those within plants are zero in empty cells, which the balanced model does not
know, so they are scaled to the precision that their cells really have.
"""

import numpy as np

from models.fitting.mixed.iterative_projection import IterativeProjection, flat
from models.fitting.mixed.spectrum import centred
from models.numerics import block_diagonal


def balanced_products(
    projection: IterativeProjection, genetic: list[tuple[np.ndarray, np.ndarray]], within: np.ndarray
) -> np.ndarray:
    """Return the products of the kinships' vectors, each given as Sigma's derivatives and K Py, and then the others."""
    grid = projection.grid
    spectrum = grid.spectrum
    within = within * np.sqrt(projection.precisions.diagonal() / projection.mean_precision.diagonal()).T.astype(
        grid.dtype
    )
    rotated = np.zeros((*within.shape[:2], len(spectrum.vectors)), grid.dtype)
    is_used = within.any(axis=2)
    rotated[is_used] = spectrum.rotated(within[is_used])
    images = centred(np.array([image for _, image in genetic]))
    rotated_images = spectrum.rotated(images)

    def with_genetic(coordinates: np.ndarray, others: np.ndarray) -> np.ndarray:
        mixtures = [each.astype(grid.dtype) @ rows for (each, _), rows in zip(genetic, coordinates, strict=True)]
        return np.concatenate([*mixtures, others])

    leading = with_genetic(rotated_images, rotated)
    blocks = np.ascontiguousarray(projection.balanced[:, :, :-1], grid.dtype)
    products = flat(leading) @ flat(block_diagonal.times(blocks, leading)).T
    if not spectrum.has_tail:
        return products

    def in_tail(vectors: np.ndarray) -> np.ndarray:
        return flat(vectors) @ flat(projection.balanced[:, :, -1].astype(grid.dtype) @ vectors).T

    tails = images - spectrum.restored(rotated_images)
    basis = np.linalg.qr(np.vstack(tails).T).Q
    along_basis = within @ basis
    products += in_tail(with_genetic(tails @ basis, along_basis))
    products[-len(within) :, -len(within) :] += in_tail(within) - in_tail(rotated) - in_tail(along_basis)
    return products
