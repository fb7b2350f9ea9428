"""Who is the same plant under another name, and who is related, judged from markers alone."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numba.extending import intrinsic
from scipy.cluster.hierarchy import fcluster, ward

from models.genotypes.plants import Population
from models.numerics.cost import Cost, Sizes
from models.numerics.jit import kernel
from models.numerics.threads import blocks

AGREEMENT = 0.99
MIN_SHARED_CALLS = 30
SCREENING_MARKERS = 256
PAIRS_AT_ONCE = 2**26
MOST_DIFFERING = 16  # of the screening markers. Duplicates differ at 2.6, and at more once in a billion pairs
CLUSTER_COMPONENTS = 10  # the leading ones hold the families, and later ones mostly noise
MOST_CLUSTERED = 500  # plants, since Ward's method is quadratic
CLUSTER_SIZE = 25  # plants, as in a small family
MOST_CLUSTERS = 10  # so that each stays large enough for a correlation


def duplicate_labels(population: Population, progress: Callable[[float], None] = lambda share: None) -> np.ndarray:
    """Return a label for each plant, shared by those that agree at 99% or more of at least 30 shared calls."""
    calls = population.calls
    calls = calls if calls.dtype == np.int8 else np.rint(calls).astype(np.int8)
    labels = np.arange(len(calls))
    if calls.shape[1] < MIN_SHARED_CALLS:
        return labels
    most_differing = min(MOST_DIFFERING, int((1 - AGREEMENT) * calls.shape[1]))
    screen = _screen(calls)
    for rows in blocks(len(calls), PAIRS_AT_ONCE // max(len(calls), 1) + 1):
        progress((rows.start / len(calls)) ** 2)
        _link_duplicates(calls, screen, most_differing, rows.start, rows.stop, labels)
    return labels


def duplicates_cost(sizes: Sizes) -> Cost:
    """Return the time and memory that `duplicate_labels` takes."""
    return Cost(1e-9 * sizes.samples**2 / 2, 4 * SCREENING_MARKERS * sizes.samples)


def _screen(calls: np.ndarray) -> np.ndarray:
    """The calls of evenly spread markers as bits, 64 to a word, in an array of [word, plane, plant].

    The three planes say whether there is a call, and give its two lowest bits.
    """
    spread = np.linspace(0, calls.shape[1] - 1, min(SCREENING_MARKERS, calls.shape[1])).astype(np.int64)
    chosen = np.pad(calls.take(spread, axis=1), ((0, 0), (0, -len(spread) % 64)), constant_values=-1)
    planes = np.ascontiguousarray(np.packbits([chosen >= 0, chosen & 1 > 0, chosen & 2 > 0], axis=2))
    return planes.view(np.uint64).transpose(2, 0, 1).copy()


@kernel
def _link_duplicates(
    calls: np.ndarray, screen: np.ndarray, most: int, first: int, last: int, labels: np.ndarray
) -> None:
    """Give each row from `first` to `last`, and the earlier rows that it duplicates, one label."""
    for i in range(first, last):
        screened = np.zeros(i, np.uint64)
        for word in range(len(screen)):
            called = screen[word, 0]
            low = screen[word, 1]
            high = screen[word, 2]
            for j in range(i):
                differing = ((low[i] ^ low[j]) | (high[i] ^ high[j])) & called[i] & called[j]
                screened[j] += _ones(differing)  # type: ignore[call-arg]
        for j in range(i):
            if screened[j] > most or labels[i] == labels[j]:
                continue
            shared = agreeing = 0
            for k in range(calls.shape[1]):
                shared += (calls[i, k] >= 0) & (calls[j, k] >= 0)
                agreeing += (calls[i, k] >= 0) & (calls[i, k] == calls[j, k])
            if shared >= MIN_SHARED_CALLS and agreeing >= AGREEMENT * shared:
                old, new = labels[i], labels[j]
                for k in range(i + 1):
                    labels[k] = new if labels[k] == old else labels[k]


@intrinsic
def _ones(_: Any, word: Any) -> Any:
    """How many of a word's bits are set."""
    return word(word), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


def marker_clusters(population: Population) -> np.ndarray:
    """Return each plant's cluster, as a stand-in for its family.

    They are Ward's clusters on ten principal components: one for each 25 plants, from 2 to 10.
    """
    size = len(population.calls)
    components = principal_components(population.kinship_times, size, CLUSTER_COMPONENTS)
    clustered = components[:: math.ceil(size / MOST_CLUSTERED)]  # the rest join the nearest centre
    labels = fcluster(ward(clustered), np.clip(size // CLUSTER_SIZE, 2, MOST_CLUSTERS), "maxclust")
    centres = np.array([clustered[labels == label].mean(axis=0) for label in np.unique(labels)])
    return ((components[:, None] - centres) ** 2).sum(axis=2).argmin(axis=1)


def principal_components(
    kinship_times: Callable[[np.ndarray], np.ndarray], size: int, count: int, iterations: int = 5
) -> np.ndarray:
    """Return scores by subspace iteration (Halko, Martinsson and Tropp 2011), the leading component last."""
    image = np.random.default_rng(0).standard_normal((size, count + 6), np.float32)
    for _ in range(iterations):
        basis = np.linalg.qr(image).Q
        image = kinship_times(basis)
    values, vectors = np.linalg.eigh(basis.T @ image)
    return (basis @ vectors * np.sqrt(np.maximum(values, 0)))[:, -count:].astype(np.float64)
