"""Radial basis function network (Moody and Darken 1989): h = exp(-|x - centre|^2 / 2 radius^2), with k-means centres.

The output layer is a ridge regression of the classes' indicators on h, its ridge chosen by closed-form leave-one-out.
Least squares lets one class mask another and gives no probabilities, so where it helps its outputs become the scores
of a penalised discriminant (Hastie, Buja and Tibshirani 1995). Their softmax is calibrated on the left-out outputs.
"""

import math
import time
from collections.abc import Callable, Sequence
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field
from scipy.special import softmax

from models.base.errors import DataError
from models.classification.classifiers.contract import ClassFit, Classifier, Labelled
from models.fitting.networks.ends import InputScale, input_scale, output_layer, sharpness
from models.numerics.cost import FLOPS, Cost, Sizes
from models.numerics.kmeans import POINTS_FOR_A_CENTRE, kmeans, squared_distances
from models.numerics.least_squares import left_out_residuals
from models.numerics.threads import blocks
from models.numerics.tiny import TINY

RADII = [1, 0.25, 0.5, 4]  # relative to the samples' typical distance from their mean
RIDGES = np.logspace(-7, 2, 19)  # relative to the mean eigenvalue of H'H
MOST_OUTPUTS = 2**26  # samples times neurons
SAMPLES_AT_ONCE = 4000
MANY_SAMPLES = 2000  # enough to place a wide layer's centres
WIDE_LAYER = 400  # the most neurons to try with many samples, which bounds the time
USUAL_LAYER = 150  # the most to try otherwise
ROUNDING = 1e-13  # an eigenvalue this small beside the largest is noise
OUTPUTS_AT_ONCE = 2**16  # of neurons, so that a block of them stays small
NARROW_LAYER = 100  # neurons, up to which no narrower layer is tried


class RbfFit(ClassFit, tag="rbf_fit"):
    origins: np.ndarray
    factors: np.ndarray
    centres: np.ndarray
    radius: float
    output: np.ndarray  # a class a row: its weights, then its bias
    ridge: float

    def predict(self, traits: np.ndarray) -> np.ndarray:
        return softmax(self._scores(squared_distances((traits - self.origins) * self.factors, self.centres)), axis=1)

    def classes_when_replaced(self, traits: np.ndarray, replacements: np.ndarray) -> np.ndarray:
        """Return the classes without a full pass for each trait, which changes one term of each distance."""
        classes = np.empty(traits.shape, int)
        for rows in blocks(len(traits), max(OUTPUTS_AT_ONCE // len(self.centres), 1)):
            old, new = ((values[rows] - self.origins) * self.factors for values in (traits, replacements))
            distances = squared_distances(old, self.centres)
            for trait, centres in enumerate(self.centres.T):
                before, after = old[:, trait, None], new[:, trait, None]
                changed = distances + (after - before) * (after + before - 2 * centres)
                classes[rows, trait] = self._scores(np.maximum(changed, 0)).argmax(axis=1)
        return classes

    def describe(self) -> dict[str, Any]:
        return {"hidden": len(self.centres), "radius": self.radius, "ridge": self.ridge}

    def _scores(self, distances: np.ndarray) -> np.ndarray:
        return _gaussians(distances, self.radius) @ self.output[:, :-1].T + self.output[:, -1]


class Rbf(Classifier):
    """Radial basis function network: Gaussian neurons at k-means centres, and output weights in closed form."""

    name: Literal["rbf"] = "rbf"
    hidden: int | None = Field(
        None, ge=1, le=1000, description="The neurons, at most one for each distinct sample. Unset: tuned"
    )
    radius: float | None = Field(
        None, ge=0.001, le=10_000, description="A neuron's SD, on the scale of `inputs`. Unset: tuned"
    )
    inputs: InputScale = "standard"

    def to_tune(self, training: Labelled) -> dict[str, list[Any]]:
        most = min(
            len(training),
            WIDE_LAYER if len(training) > MANY_SAMPLES else USUAL_LAYER,
            MOST_OUTPUTS // 4 // len(training),
        )
        variances = training.traits[:: math.ceil(len(training) / SAMPLES_AT_ONCE)].var(axis=0)
        spread = float(variances @ input_scale(training.traits, self.inputs)[1] ** 2) ** 0.5 or 1
        values: dict[str, list[Any]] = {
            "hidden": [most, most // 3] if most > NARROW_LAYER else [most],
            "radius": list(dict.fromkeys(max(float(f"{share * spread:.2g}"), 0.001) for share in RADII)),
        }
        return {name: tried for name, tried in values.items() if getattr(self, name) is None}

    def cost(self, sizes: Sizes) -> Cost:
        n = sizes.samples
        hidden = min(self.hidden or USUAL_LAYER, sizes.samples)
        return Cost(
            1e-3 + n * hidden * (1.5e-7 + 40 * (sizes.inputs + hidden) / FLOPS), 24 * n * (hidden + sizes.inputs)
        )

    def fit(self, training: Labelled) -> RbfFit:
        settled = self._settled(training)
        return _Neurons(settled, training.during(0, 0.5)).fit(settled, training.during(0.5, 1))

    @classmethod
    def held_out_by_each(
        cls, candidates: Sequence[Self], training: Labelled, inputs: np.ndarray, /
    ) -> list[tuple[np.ndarray, float]]:
        """Return each candidate's predictions and seconds. Those that differ only in radius share their centres."""
        settled = [candidate._settled(training) for candidate in candidates]
        results = {}
        layouts = [(candidate.inputs, candidate.hidden) for candidate in settled]
        layout = None
        for done, index in enumerate(sorted(range(len(settled)), key=layouts.__getitem__)):
            turn = training.during(done / len(settled), (done + 1) / len(settled))
            started = time.perf_counter()
            if layouts[index] != layout:
                layout = layouts[index]
                neurons = _Neurons(settled[index], turn.during(0, 0.5))
            predicted = neurons.fit(settled[index], turn.during(0.5, 1)).predict(inputs)
            results[index] = predicted, time.perf_counter() - started
        return [results[index] for index in range(len(settled))]

    def _settled(self, training: Labelled) -> Self:
        """This method, with a first value for each parameter that was left unset."""
        if self.hidden and self.radius:
            return self
        return self.model_copy(update={name: values[0] for name, values in self.to_tune(training).items()})


class _Neurons:
    """The centres, and the training samples' squared distances from them."""

    def __init__(self, method: Rbf, training: Labelled) -> None:
        assert method.hidden
        if method.hidden * len(training) > MOST_OUTPUTS:
            raise DataError(
                "too_many_neurons",
                "An RBF network on {samples:,} samples can have {most:,} neurons at most. "
                "Lower `hidden`, or leave it unset.",
                samples=len(training),
                most=MOST_OUTPUTS // len(training),
            )
        self.origins, self.factors = input_scale(training.traits, method.inputs)
        sample = np.random.default_rng(training.seed).permutation(len(training))[: POINTS_FOR_A_CENTRE * method.hidden]
        self.centres = kmeans(self._inputs(training.traits[sample]), method.hidden, training.progress)
        self.distances = np.empty((len(training), len(self.centres)))
        for rows in blocks(len(training), SAMPLES_AT_ONCE):
            training.progress(1)
            self.distances[rows] = squared_distances(self._inputs(training.traits[rows]), self.centres)

    def fit(self, method: Rbf, training: Labelled) -> RbfFit:
        assert method.radius
        y = np.unique(training.y, return_inverse=True)[1]
        layer, ridge = _discriminant(_gaussians(self.distances, method.radius), y, training.progress)
        output = output_layer(layer, training.counts)
        return RbfFit(self.origins, self.factors, self.centres, method.radius, output, ridge)

    def _inputs(self, traits: np.ndarray) -> np.ndarray:
        return (traits - self.origins) * self.factors


def _gaussians(distances: np.ndarray, radius: float) -> np.ndarray:
    exponents = distances * (-0.5 / radius**2)
    return np.exp(np.maximum(exponents, -100, out=exponents), out=exponents)  # subnormal numbers are slow


def _discriminant(hidden: np.ndarray, y: np.ndarray, progress: Callable[[float], None]) -> tuple[np.ndarray, float]:
    """A layer that gives the classes' log likelihoods, and its ridge. `hidden` is centred in place."""
    counts = np.bincount(y)
    means = hidden.mean(axis=0)
    hidden -= means
    targets = np.eye(len(counts))[y] - counts / len(y)
    gram = np.zeros((len(means), len(means)))
    for rows in blocks(len(y), SAMPLES_AT_ONCE):
        progress(0.5 * rows.start / len(y))
        gram += hidden[rows].T @ hidden[rows]
    values, axes = np.linalg.eigh(gram)
    large = values > max(ROUNDING * values[-1], 1e-20)
    if not large.any():
        return np.zeros((len(counts), len(means) + 1)), 0.0
    ridges = RIDGES * values.mean()
    values = values[large]
    axes = axes[:, large] / np.sqrt(values)
    progress(0.6)
    rotated = axes.T @ (hidden.T @ targets)
    sample = np.random.default_rng(0).permutation(len(y))[:SAMPLES_AT_ONCE]  # enough to choose two numbers by
    residuals = left_out_residuals(values, hidden[sample] @ axes, targets[sample], rotated, 1 / len(y), ridges)
    best = np.einsum("crt,crt->r", residuals, residuals).argmin()
    shrunk = rotated * (values / (values + ridges[best]))[:, None]

    mixing, biases = _scoring(rotated.T @ shrunk, counts, targets[sample] - residuals[:, best], y[sample])
    weights = axes @ shrunk @ mixing
    return np.column_stack([weights.T, biases - means @ weights]), float(RIDGES[best])


def _scoring(
    explained: np.ndarray, counts: np.ndarray, left_out: np.ndarray, y: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The map from outputs to calibrated scores: the discriminant's, or a plain multiple if that predicts better.

    `explained` is the indicators' products with their fitted values. Rare classes can mislead the discriminant.
    """
    mixing = counts.sum() * np.linalg.inv(np.diag(counts * (1 + 1e-6)) - explained)
    maps = [(mixing, -np.diag(explained @ mixing) / counts / 2), (np.eye(len(counts)), np.zeros(len(counts)))]
    shares = counts / counts.sum()
    calibrated = []
    losses = []
    for matrix, biases in maps:
        scores = left_out @ matrix + biases
        factor = sharpness(scores, y, shares)
        calibrated.append((factor * matrix, factor * biases))
        losses.append(-np.log(softmax(factor * scores + np.log(shares), axis=1)[np.arange(len(y)), y] + TINY).sum())
    return calibrated[int(np.argmin(losses))]
