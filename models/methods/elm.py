"""Extreme learning machine (Huang, Zhu and Siew 2006): H = f([X 1] W) with W random, and y = Hb.

The output weights b are a ridge regression with a free intercept, its ridge chosen by closed-form leave-one-out.
A ridge of 0 gives the published b = H+ y. W is never stored: it is rebuilt, a block of neurons at a time, from the
seed's raw bits, which NumPy keeps stable across versions. So memory does not grow with the width.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, Literal

import numpy as np
from pydantic import Field
from scipy.special import ndtri

from models.markers.inputs import Inputs
from models.markers.plants import Plants
from models.methods.contract import Fit, Method, Training
from models.record import Record
from models.threads import blocks

NEURONS_AT_ONCE = 1024  # part of the stored format, like the table below
NORMAL_QUANTILES = ndtri((np.arange(256) + 0.5) / 256).astype(np.float32)
KEPT_ACTIVATIONS = 2**25  # more are computed twice, to bound memory
RIDGES = np.logspace(-3, 3, 49)  # relative to the mean eigenvalue of HH'

ACTIVATIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "relu": lambda z: np.maximum(z, 0, out=z),
    "tanh": lambda z: np.tanh(z, out=z),
    "logistic": lambda z: 0.5 + 0.5 * np.tanh(0.5 * z),
}


class RandomLayer(Record):
    width: int
    activation: str
    weight_scale: float
    seed: int

    def outputs(self, inputs: np.ndarray) -> Iterator[np.ndarray]:
        """Blocks of columns of H, in the precision of the inputs."""
        inputs = np.column_stack([inputs, np.ones(len(inputs), inputs.dtype)]) * self.weight_scale
        bits = np.random.PCG64(self.seed)
        for block in blocks(self.width, NEURONS_AT_ONCE):
            count = (block.stop - block.start) * inputs.shape[1]
            draws = bits.random_raw(-(-count // 8)).astype("<u8", copy=False).view(np.uint8)[:count]
            weights = NORMAL_QUANTILES.astype(inputs.dtype).take(draws, mode="wrap").reshape(-1, inputs.shape[1])
            yield ACTIVATIONS[self.activation](inputs @ weights.T)


class ElmFit(Fit):
    inputs: Inputs
    layer: RandomLayer
    intercept: float
    output_weights: np.ndarray
    ridge: float

    def predict(self, plants: Plants) -> np.ndarray:
        outputs = self.layer.outputs(self.inputs.of(plants))
        parts = zip(outputs, blocks(self.layer.width, NEURONS_AT_ONCE), strict=True)
        return self.intercept + np.sum([hidden @ self.output_weights[block] for hidden, block in parts], axis=0)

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

    def fit(self, training: Training) -> ElmFit:
        inputs, x = Inputs.learn(training.plants)
        layer = RandomLayer(self.hidden, self.activation, self.weight_scale, training.seed)
        centred = self.ridge != 0
        mean = float(training.y.mean()) if centred else 0.0
        # With no ridge, a layer about as wide as the data is too ill-conditioned for float32.
        narrow = self.hidden <= len(x) * (1 if centred else 4)
        x = x.astype(np.float64 if narrow else np.float32)
        means = np.zeros(self.hidden)

        def hidden_blocks(start: float, share: float) -> Iterator[np.ndarray]:
            for hidden, block in zip(layer.outputs(x), blocks(self.hidden, NEURONS_AT_ONCE), strict=True):
                training.progress(start + share * block.start / self.hidden)
                if centred:
                    means[block] = column_means = hidden.mean(axis=0)
                    hidden -= column_means
                yield hidden

        kept = list(hidden_blocks(0, 0.5)) if narrow or len(x) * self.hidden <= KEPT_ACTIVATIONS else []
        values, vectors = _narrow_spectrum(kept) if narrow else _wide_spectrum(kept or hidden_blocks(0, 0.6))
        rotated, unit = vectors.T @ (training.y - mean), values.sum() / len(x)
        ridge = _best_ridge(values, vectors, training.y - mean, unit) if self.ridge is None else self.ridge
        dual = (vectors @ (rotated / (values + ridge * unit))).astype(x.dtype)
        weights = np.concatenate([dual @ hidden for hidden in kept or hidden_blocks(0.7, 0.3)], dtype=np.float64)
        return ElmFit(inputs, layer, mean - float(means @ weights), weights, ridge)


def _narrow_spectrum(hidden: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The eigenvalues of HH' that are not zero, and their vectors. The cut-off is that of `MASS::ginv`."""
    vectors, singular, _ = np.linalg.svd(np.hstack(hidden), full_matrices=False)
    kept = singular > max(1.5e-8 * singular[0], 1e-9)
    return singular[kept] ** 2, vectors[:, kept]


def _wide_spectrum(hidden: Iterable[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The same from the n x n matrix itself, cut off at the noise of float32."""
    gram: Any = 0.0
    for block in hidden:
        gram += (block @ block.T).astype(np.float64)
    values, vectors = np.linalg.eigh(gram)
    kept = values > max(1e-7 * values[-1], 1e-6)
    return values[kept], vectors[:, kept]


def _best_ridge(values: np.ndarray, vectors: np.ndarray, deviations: np.ndarray, unit: float) -> float:
    """A left-out residual is the fitted one over 1 - leverage."""
    shrinkage = values[:, None] / (values[:, None] + RIDGES * unit)
    residuals = deviations[:, None] - vectors @ (shrinkage * (vectors.T @ deviations)[:, None])
    leverages = 1 / len(deviations) + vectors**2 @ shrinkage
    return float(RIDGES[np.argmin(((residuals / (1 - leverages)) ** 2).sum(axis=0))])
