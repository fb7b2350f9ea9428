"""Extreme learning machine (Huang, Zhu and Siew 2006): H = f([X 1] W) with W random, and y = Hb.

The output weights b are a ridge regression with a free intercept, its ridge chosen by closed-form leave-one-out.
A ridge of 0 gives the published b = H+ y. W is never stored: it is rebuilt, a block of neurons at a time, from the
seed by a generator that is part of the stored format. So memory does not grow with the width.
"""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np
from pydantic import Field
from scipy.special import ndtri

from models.base.record import Record
from models.genotypes.inputs import Inputs
from models.genotypes.plants import Plants
from models.numerics.cost import FLOPS, Cost, Sizes
from models.numerics.draws import bits
from models.numerics.jit import kernel
from models.numerics.least_squares import left_out_residuals
from models.numerics.threads import blocks, each_in_parallel, in_parallel
from models.training.contract import Fit, Method, Training
from models.training.mixed_fit import without_covariates

NEURONS_AT_ONCE = 1600
NORMAL_QUANTILES = ndtri((np.arange(256) + 0.5) / 256).astype(np.float32)
KEPT_OUTPUTS = 2**25
RIDGES = np.logspace(-3, 3, 49)  # relative to the mean eigenvalue of HH'
GINV_CUTOFF = 1.5e-8  # of the largest singular value: the square root of float64's precision
FLOAT32_NOISE = 1e-7  # of the largest eigenvalue

# Each works in place.
ACTIVATIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "relu": lambda z: np.maximum(z, np.zeros_like(z[0]), out=z),
    "tanh": lambda z: np.tanh(z, out=z),
    "logistic": lambda z: np.multiply(np.tanh(z / 2) + 1, 0.5, out=z),
}


class RandomLayer(Record, tag="random_layer"):
    width: int
    activation: str
    weight_scale: float
    seed: int

    @property
    def blocks(self) -> list[slice]:
        return blocks(self.width, NEURONS_AT_ONCE)

    def feed(self, inputs: np.ndarray) -> np.ndarray:
        """Return what feeds the neurons: [X 1]', times the weights' scale."""
        return np.ascontiguousarray(np.vstack([inputs.T, np.ones(len(inputs), inputs.dtype)]) * self.weight_scale)

    def outputs(self, feed: np.ndarray, neurons: slice, out: np.ndarray | None = None) -> np.ndarray:
        """Return these neurons' rows of H', in the precision of the feed."""
        weights = np.empty((neurons.stop - neurons.start, len(feed)), feed.dtype)
        _draw_weights(self.seed, neurons.start, NORMAL_QUANTILES, weights)
        return ACTIVATIONS[self.activation](np.matmul(weights, feed, out=out))


@kernel
def _draw_weights(seed: int, first_neuron: int, quantiles: np.ndarray, weights: np.ndarray) -> None:
    """Each random byte picks a normal quantile."""
    words = np.empty((weights.shape[1] + 7) // 8, np.uint64)
    draws = words.view(np.uint8)
    for neuron in range(len(weights)):
        for word in range(len(words)):
            words[word] = bits(seed, (first_neuron + neuron) * len(words) + word)
        for column in range(weights.shape[1]):
            weights[neuron, column] = quantiles[draws[column]]


class ElmFit(Fit, tag="elm_fit"):
    inputs: Inputs
    layer: RandomLayer
    intercept: float
    output_weights: np.ndarray
    ridge: float

    def predict(self, plants: Plants) -> np.ndarray:
        feed = self.layer.feed(self.inputs.of(plants))
        parts = in_parallel(
            lambda block: self.output_weights[block] @ self.layer.outputs(feed, block), self.layer.blocks
        )
        return self.intercept + np.sum(parts, axis=0)

    def describe(self) -> dict[str, Any]:
        return {"ridge": self.ridge}


class Elm(Method):
    """Extreme learning machine: one wide layer of random neurons, and output weights in closed form."""

    name: Literal["elm"] = "elm"
    hidden: int = Field(25_000, ge=1, le=100_000, description="The number of neurons")
    activation: Literal["relu", "tanh", "logistic"] = "relu"
    weight_scale: float = Field(
        1.0, ge=0.01, le=100, description="The SD of what the markers, or the bias, feed a neuron"
    )
    ridge: float | None = Field(
        None, ge=0, description="Relative to the mean eigenvalue of HH'. Unset: by leave-one-out. 0: the pseudo-inverse"
    )

    def cost(self, sizes: Sizes) -> Cost:
        """Return the cost of the hidden outputs, their products, and a decomposition of order n or `hidden`."""
        n = sizes.samples
        inputs = min(sizes.samples, sizes.inputs)
        order = min(sizes.samples, self.hidden)
        flops = n * self.hidden * (inputs + order / 2) + 5 * n * order**2
        return Cost(1e-3 + flops / FLOPS, 16 * n * inputs + 32 * n * order)

    def fit(self, training: Training) -> ElmFit:
        inputs, x = Inputs.learn(training.plants)
        layer = RandomLayer(self.hidden, self.activation, self.weight_scale, training.seed)
        centred = self.ridge != 0
        y = without_covariates(training)
        shares = training.weights / training.weights.sum()
        mean = float(shares @ y) if centred else 0.0
        roots = np.sqrt(shares * len(y))
        # With no ridge, a layer about as wide as the data is too ill-conditioned for float32.
        narrow = self.hidden <= len(x) * (1 if centred else 4)
        feed = layer.feed(x.astype(np.float64 if narrow else np.float32))
        hidden = _TrainingOutputs(layer, feed, shares * centred, roots, training.progress)
        values, vectors = hidden.narrow_spectrum() if narrow else hidden.wide_spectrum()
        rotated = vectors.T @ (roots * (y - mean))
        unit = values.sum() / len(x)
        ridge = _best_ridge(values, vectors, roots * (y - mean), shares, unit) if self.ridge is None else self.ridge
        weights = hidden.transposed_times(vectors @ (rotated / (values + ridge * unit)))
        return ElmFit(inputs, layer, mean - float(hidden.means @ weights), weights, ridge)


class _TrainingOutputs:
    """H', less its mean by `shares` and times the `roots` of the weights, a block of neurons at a time.

    It is kept between the two passes over it only if it is small.
    """

    def __init__(
        self,
        layer: RandomLayer,
        feed: np.ndarray,
        shares: np.ndarray,
        roots: np.ndarray,
        progress: Callable[[float], None],
    ) -> None:
        self.layer = layer
        self.feed = feed
        self.progress = progress
        self.shares = shares.astype(feed.dtype)
        self.roots = roots.astype(feed.dtype)
        self.means = np.zeros(layer.width)
        shape = layer.width, feed.shape[1]
        self.kept = np.empty(shape, feed.dtype) if np.prod(shape) <= KEPT_OUTPUTS else None

    def narrow_spectrum(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the nonzero eigenvalues of HH' and their vectors, by an SVD with the cut-off of `MASS::ginv`."""
        vectors, singular, _ = np.linalg.svd(
            np.vstack(in_parallel(self._block, self.layer.blocks)).T, full_matrices=False
        )
        large = singular > max(GINV_CUTOFF * singular[0], 1e-9)
        return singular[large] ** 2, vectors[:, large]

    def wide_spectrum(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the eigenvalues of HH' above the noise of float32 and their vectors, from HH' itself."""

        def product_of(neurons: slice) -> np.ndarray:
            block = self._block(neurons)
            return block.T @ block

        products = each_in_parallel(product_of, self.layer.blocks)
        gram = next(products).astype(np.float64)
        for product in products:
            gram += product
        values, vectors = np.linalg.eigh(gram)
        large = values > max(FLOAT32_NOISE * values[-1], 1e-6)
        return values[large], vectors[:, large]

    def transposed_times(self, by_plant: np.ndarray) -> np.ndarray:
        """Return H'v, for a value of each plant."""
        by_plant = by_plant.astype(self.feed.dtype)
        if self.kept is not None:
            return (self.kept @ by_plant).astype(np.float64)
        parts = in_parallel(lambda neurons: self._block(neurons, done=0.5) @ by_plant, self.layer.blocks)
        return np.concatenate(parts, dtype=np.float64)

    def _block(self, neurons: slice, done: float = 0) -> np.ndarray:
        self.progress(done + 0.5 * neurons.start / self.layer.width)
        block = self.layer.outputs(self.feed, neurons, None if self.kept is None else self.kept[neurons])
        _centre_rows(block, self.shares, self.roots, self.means[neurons])
        return block


@kernel
def _centre_rows(block: np.ndarray, shares: np.ndarray, roots: np.ndarray, means: np.ndarray) -> None:
    for neuron in range(len(block)):
        outputs = block[neuron]
        mean = block.dtype.type(0)
        for plant in range(len(outputs)):
            mean += shares[plant] * outputs[plant]
        for plant in range(len(outputs)):
            outputs[plant] = (outputs[plant] - mean) * roots[plant]
        means[neuron] = mean


def _best_ridge(
    values: np.ndarray, vectors: np.ndarray, deviations: np.ndarray, shares: np.ndarray, unit: float
) -> float:
    targets = deviations[:, None]
    residuals = left_out_residuals(values, vectors, targets, vectors.T @ targets, shares, RIDGES * unit)
    return float(RIDGES[np.argmin((residuals**2).sum(axis=(0, 2)))])
