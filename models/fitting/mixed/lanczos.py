"""A start for REML that costs no factorisation: stochastic Lanczos quadrature (Ubaru, Chen and Saad 2017).

A few products with K turn y'f(K)y and tr f(K) into short weighted sums of f, for every f at once. So the whole
likelihood curve can be scanned, which also avoids local maxima. With 15 probes the start lies within about a quarter
of a standard error of the maximum.
"""

from collections.abc import Callable

import numpy as np

from models.numerics.tiny import TINY

PROBES = 15
STEPS = 16
HERITABILITIES = 1 / (1 + np.exp(np.linspace(-5, 6, 441)))
ROUNDING = 1e-5  # of float32 products, beside the size of K


def approximate_variances(
    kinship: np.ndarray, y: np.ndarray, fixed: np.ndarray, weights: np.ndarray
) -> tuple[float, float]:
    """Return rough REML estimates of the genetic and the residual variance."""
    roots = np.sqrt(weights)[:, None]
    basis = np.linalg.qr(fixed * roots).Q
    vectors = np.column_stack([y[:, None] * roots, np.random.default_rng(0).choice([-1, 1], (len(y), PROBES))])
    vectors -= basis @ (basis.T @ vectors)
    lengths = np.maximum(np.linalg.norm(vectors, axis=0), 1e-150)
    freedom = len(y) - fixed.shape[1]

    def times(vectors: np.ndarray) -> np.ndarray:
        """By the weighted kinship, with the fixed effects projected out."""
        image = kinship @ (vectors * roots).astype(kinship.dtype) * roots
        return image - basis @ (basis.T @ image)

    nodes, masses = _quadrature(times, vectors / lengths, min(STEPS, freedom))
    ratios = _ratios(float(np.mean(kinship.diagonal() * weights)), freedom, nodes)
    inverses, logarithms = _integrals(ratios, nodes, masses)
    return _likeliest(ratios, inverses * lengths[0] ** 2 / freedom, logarithms)


def approximate_variances_among_markers(
    products: np.ndarray, roots: np.ndarray, right: np.ndarray, squares: float, freedom: int, mean_diagonal: float
) -> tuple[float, float]:
    """Return the same for K = ZR^2 Z', from Z'Z, the diagonal of R, Z'y and y'y. With C = RZ'ZR and r = RZ'y:

    y'(I + tK)^-1 y = y'y - t r'(I + tC)^-1 r,   log|I + tK| = log|I + tC|
    """
    vectors = np.column_stack([roots * right, np.random.default_rng(0).choice([-1, 1], (len(right), PROBES))])
    lengths = np.maximum(np.linalg.norm(vectors, axis=0), 1e-150)
    scales = roots[:, None]
    nodes, masses = _quadrature(lambda v: products @ (v * scales) * scales, vectors / lengths, min(STEPS, len(right)))
    ratios = _ratios(mean_diagonal, freedom, nodes)
    inverses, logarithms = _integrals(ratios, nodes, masses)
    residuals = np.maximum(squares - ratios * inverses * lengths[0] ** 2, max(1e-6 * squares, TINY)) / freedom
    return _likeliest(ratios, residuals, logarithms * len(right) / freedom)


def _ratios(mean_diagonal: float, freedom: int, nodes: np.ndarray) -> np.ndarray:
    """The values t of the genetic over the residual variance that are scanned.

    Where the fixed effects leave nothing of K but rounding, as when every marker is known, any t fits, and 0 is taken.
    """
    if nodes.max() < ROUNDING * mean_diagonal * min(freedom, 10_000):
        return np.zeros(1)
    return HERITABILITIES / (1 - HERITABILITIES) / max(mean_diagonal, 1e-9)


def _integrals(ratios: np.ndarray, nodes: np.ndarray, masses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each t, v'(I + tK)^-1 v of the first vector, and the mean of v'log(I + tK)v over the probes."""
    spectra = 1 + ratios[:, None, None] * nodes
    return (masses[0] / spectra[:, 0]).sum(axis=1), (masses[1:] * np.log(spectra[:, 1:])).sum(axis=2).mean(axis=1)


def _likeliest(ratios: np.ndarray, residuals: np.ndarray, log_determinants: np.ndarray) -> tuple[float, float]:
    best = np.argmin(np.log(residuals) + log_determinants)
    return ratios[best] * residuals[best], residuals[best]


def _quadrature(
    times: Callable[[np.ndarray], np.ndarray], vectors: np.ndarray, steps: int
) -> tuple[np.ndarray, np.ndarray]:
    """Nodes and masses for each unit vector, under a symmetric operator."""
    tridiagonals = np.zeros((vectors.shape[1], steps + 1, steps + 1))
    previous = np.zeros_like(vectors)
    lengths = np.zeros(vectors.shape[1])
    for step in range(steps):
        image = times(vectors)
        diagonal = (image * vectors).sum(axis=0)
        tridiagonals[:, step, step] = diagonal
        image -= diagonal * vectors + lengths * previous
        lengths = np.linalg.norm(image, axis=0)
        tridiagonals[:, step + 1, step] = lengths
        previous = vectors
        vectors = image / np.maximum(lengths, 1e-12)
    nodes, rotations = np.linalg.eigh(tridiagonals[:, :steps, :steps])
    return np.maximum(nodes, 0), rotations[:, 0] ** 2
