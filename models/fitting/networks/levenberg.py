"""Levenberg-Marquardt with Bayesian regularisation (MacKay 1992; Foresee and Hagan 1997), for tanh networks.

It minimises loss + sum(alpha |w|^2) / 2 by steps of -(J'J + alpha + mu)^-1 g, where the damping mu rises until a step
helps. Every few steps the evidence gives gamma / |w|^2, where gamma is the effective number of parameters, and alpha is
set a little above that. Each layer has its own alpha, as MacKay advises; Foresee and Hagan have one.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from models.fitting.networks.curvature import Curvature, Jacobian, Layers, cheapest
from models.fitting.networks.losses import Loss
from models.fitting.networks.network import Network

FIRST_PRECISION = 0.1
PRECISIONS = 0.01, 1e4  # the least and the greatest
CAUTION = 1.4  # the evidence alone lets spare neurons fit noise
WARM_UP = 6  # epochs before the first estimate of the precisions, which would flatten a network that knows nothing yet
ROUND = 3  # epochs between two estimates
TOLERANCE = 0.06  # of what a round gains, in nats, over the root of the number of cases
MOST_DAMPING = 1e10


@dataclass(frozen=True)
class Trained:
    network: Network
    effective_parameters: float
    epochs: int
    converged: bool


@dataclass(frozen=True)
class Point:
    """Weights, and what the cases make of them."""

    layers: Layers
    feeds: Layers
    outputs: np.ndarray
    loss: float
    slopes: np.ndarray  # of the loss, by the outputs
    squares: np.ndarray  # of each layer's weights

    @classmethod
    def of(cls, layers: Layers, feed: np.ndarray, loss: Loss) -> "Point":
        """Return the point at these weights, by a forward pass."""
        feeds = [feed]
        for layer in layers[:-1]:
            feeds.append(with_ones(np.tanh(feeds[-1] @ layer.T)))
        outputs = feeds[-1] @ layers[-1].T
        return cls(layers, feeds, outputs, *loss.at(outputs), np.array([np.vdot(layer, layer) for layer in layers]))

    def objective(self, precisions: np.ndarray) -> float:
        """Return the loss plus the penalty on the weights."""
        return self.loss + float(precisions @ self.squares) / 2

    def gradient(self, precisions: np.ndarray) -> Layers:
        """Return the objective's derivatives by the weights, by backpropagation."""
        deltas = [self.slopes]
        for layer, feed in zip(self.layers[:0:-1], self.feeds[:0:-1], strict=True):
            deltas.insert(0, deltas[0] @ layer[:, :-1] * (1 - feed[:, :-1] ** 2))
        parts = zip(deltas, self.feeds, precisions, self.layers, strict=True)
        return [delta.T @ feed + precision * layer for delta, feed, precision, layer in parts]

    def jacobian(self, loss: Loss) -> Jacobian:
        """Return what the curvature is computed from."""
        return Jacobian(self.layers, self.feeds, lambda cases: loss.roots(self.outputs[cases]))


def with_ones(values: np.ndarray) -> np.ndarray:
    """Return the values with a last column of ones, for the biases."""
    feed = np.ones((len(values), values.shape[1] + 1))
    feed[:, :-1] = values
    return feed


def nguyen_widrow(inputs: np.ndarray, widths: list[int], random: np.random.Generator) -> Layers:
    """Return starting weights: neurons face at random, with bends spread over the inputs (Nguyen and Widrow 1990)."""
    layers = []
    for below, above in pairwise([inputs.shape[1], *widths[:-1]]):
        length = 0.7 * above ** (1 / below)
        weights = random.standard_normal((above, below))
        weights *= length / np.linalg.norm(weights, axis=1, keepdims=True)
        layers.append(np.column_stack([weights, length * np.arange(1 - above, above, 2) / above]))
    spreads = inputs[:: math.ceil(len(inputs) / 5000)].std(axis=0)
    layers[0][:, :-1] *= (spreads > 0) / (2 * spreads.max() + 1e-12)  # two SDs stand for their range of -1 to 1
    layers[0][:, -1] -= layers[0][:, :-1] @ inputs.mean(axis=0)
    return [*layers, random.normal(0, 0.5 / widths[-2] ** 0.5, (widths[-1], widths[-2] + 1))]


def train(inputs: np.ndarray, loss: Loss, start: Layers, epochs: int, progress: Callable[[float], None]) -> Trained:
    """Return the network once it has converged, or after `epochs` steps."""
    feed = with_ones(inputs)
    epoch = 0

    def heartbeat() -> None:
        progress(max(epoch / (epochs + 1), epoch / (epoch + 30)))

    space = cheapest(len(feed), len(feed) * loss.residuals, sum(layer.size for layer in start))
    curvature = space(feed, heartbeat)
    point = Point.of(start, feed, loss)
    precisions = np.full(len(start), FIRST_PRECISION)
    effective = np.zeros(len(start))
    damping = 1.0
    gained = 0.0
    converged = False
    while epoch < epochs and not converged:
        curvature.measure(point.jacobian(loss))
        # Each round starts with new estimates of the penalties and the noise.
        if epoch >= WARM_UP and epoch % ROUND == 0:
            gained = 0
            with suppress(np.linalg.LinAlgError):
                effective = curvature.effective_parameters(precisions)
                precisions = np.clip(CAUTION * effective / (point.squares + 1e-12), *PRECISIONS)
                loss.estimate_noise(point.outputs, effective.sum())
                point = Point.of(point.layers, feed, loss)
        point, damping, gain = _damped_step(point, loss, curvature, precisions, damping, heartbeat)
        gained += gain
        epoch += 1
        settled = epoch > WARM_UP and epoch % ROUND == 0 and gained < TOLERANCE * len(feed) ** 0.5
        converged = settled or damping >= MOST_DAMPING
    if not effective.any():  # stopped within the warm-up
        with suppress(np.linalg.LinAlgError):
            effective = curvature.effective_parameters(precisions)
    return Trained(Network(point.layers, "tanh"), float(effective.sum()), epoch, converged)


def _damped_step(
    point: Point,
    loss: Loss,
    curvature: Curvature,
    precisions: np.ndarray,
    damping: float,
    heartbeat: Callable[[], None],
) -> tuple[Point, float, float]:
    """The next point, the damping to try next, and the fall in the objective.

    The damping rises until a step lowers the objective. If none does, the point stays.
    """
    feed = point.feeds[0]
    gradient = point.gradient(precisions)
    before = point.objective(precisions)
    while damping < MOST_DAMPING:
        heartbeat()
        with suppress(np.linalg.LinAlgError):  # rounding made the matrix indefinite
            step = curvature.solve(precisions + damping, gradient)
            trial = Point.of([old - move for old, move in zip(point.layers, step, strict=True)], feed, loss)
            gain = before - trial.objective(precisions)
            if gain > 0:
                promised = sum(np.vdot(m, g + damping * m) for m, g in zip(step, gradient, strict=True)) / 2
                damping *= max(1 / 3, 1 - (2 * gain / promised - 1) ** 3)  # Nielsen (1999)
                return trial, damping, gain
        damping *= 4
    return point, damping, 0.0
