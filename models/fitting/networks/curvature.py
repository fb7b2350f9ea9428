"""A network's Gauss-Newton matrix J'J, plus a precision A for each layer's weights, without building J.

A row of J is a case's residual. Its part for a layer is d (x) a, where a is what feeds the layer and d the residual's
derivative by the layer's sums. So both J'J and JJ' are sums of products of small matrices.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np

from models.numerics import cholesky
from models.numerics.threads import blocks

LARGEST_EXACT = 1600  # the side of a matrix that is factorised at every step
MOST_PRODUCTS = 2**33  # cases times weights squared, to build J'J
VALUES_AT_ONCE = 2**20
RESIDUALS_A_WEIGHT = 1.2  # up to which solving among the residuals is the cheaper

Layers = list[np.ndarray]


@dataclass(frozen=True)
class Jacobian:
    layers: Layers
    feeds: Layers  # by layer, [case, input]: the last input is 1
    roots: Callable[[slice], np.ndarray]  # [case, residual, output]: R'R is the loss's Hessian by a case's outputs

    def derivatives(self, cases: slice, dtype: type = np.float64) -> Layers:
        """Return the residuals' derivatives by each layer's sums, each as [case, residual, neuron]."""
        found: Layers = [self.roots(cases).astype(dtype, copy=False)]
        for layer, feed in zip(self.layers[:0:-1], self.feeds[:0:-1], strict=True):
            passed = found[0].reshape(-1, len(layer)) @ layer[:, :-1].astype(dtype, copy=False)
            passed = passed.reshape(*found[0].shape[:2], -1)
            passed *= (1 - feed[cases, None, :-1] ** 2).astype(dtype, copy=False)
            found.insert(0, passed)
        return found


class Curvature(ABC):
    """One way of solving with J'J + A. It lasts for one network's training, whose inputs never change."""

    def __init__(self, inputs: np.ndarray, heartbeat: Callable[[], None] = lambda: None) -> None:
        self.heartbeat = heartbeat

    @abstractmethod
    def measure(self, jacobian: Jacobian) -> None:
        """Compute the curvature at a network's present weights."""

    @abstractmethod
    def solve(self, precisions: np.ndarray, gradient: Layers) -> Layers:
        """Return the step (J'J + A)^-1 g."""

    @abstractmethod
    def effective_parameters(self, precisions: np.ndarray) -> np.ndarray:
        """Return each layer's part of the trace of (J'J + A)^-1 J'J."""


def cheapest(cases: int, residuals: int, weights: int) -> type[Curvature]:
    """Return the kind of curvature that costs least at these sizes."""
    if residuals <= min(RESIDUALS_A_WEIGHT * weights, LARGEST_EXACT):
        return ResidualSpace
    return WeightSpace if weights <= LARGEST_EXACT and cases * weights**2 <= MOST_PRODUCTS else Factored


class WeightSpace(Curvature):
    """The block of two layers is the sum over cases of (D'D) (x) (aa'), whatever the number of residuals."""

    def measure(self, jacobian: Jacobian) -> None:
        shapes = [layer.shape for layer in jacobian.layers]
        self.sizes = [layer.size for layer in jacobian.layers]
        self.edges = np.cumsum([0, *self.sizes])
        self.matrix = np.zeros((self.edges[-1], self.edges[-1]))
        pairs = list(combinations_with_replacement(range(len(shapes)), 2))
        sums: list[np.ndarray] = [np.zeros(1, np.float32)] * len(pairs)
        for cases in blocks(len(jacobian.feeds[0]), max(VALUES_AT_ONCE // max(map(max, shapes)) ** 2, 32)):
            self.heartbeat()
            derivatives = jacobian.derivatives(cases, np.float32)
            feeds = [np.ascontiguousarray(feed[cases].T, np.float32) for feed in jacobian.feeds]
            for index, (low, high) in enumerate(pairs):
                neurons = derivatives[high].transpose(0, 2, 1) @ derivatives[low].copy()  # a copy avoids a slow syrk
                inputs = (feeds[high][:, None] * feeds[low]).reshape(-1, len(neurons))
                sums[index] = sums[index] + inputs @ neurons.reshape(len(neurons), -1)
        for (low, high), total in zip(pairs, sums, strict=True):
            block = total.reshape(shapes[high][1], shapes[low][1], shapes[high][0], shapes[low][0])
            rows = slice(*self.edges[high : high + 2])
            columns = slice(*self.edges[low : low + 2])
            self.matrix[rows, columns] = block.transpose(2, 0, 3, 1).reshape(self.sizes[high], -1)

    def solve(self, precisions: np.ndarray, gradient: Layers) -> Layers:
        step = cholesky.solve(self._factor(precisions), np.concatenate(gradient, axis=None))
        return [part.reshape(old.shape) for part, old in zip(np.split(step, self.edges[1:-1]), gradient, strict=True)]

    def effective_parameters(self, precisions: np.ndarray) -> np.ndarray:
        root = np.tril(cholesky.invert_factor(self._factor(precisions)))
        return self.sizes - precisions * np.add.reduceat(np.einsum("ij,ij->j", root, root), self.edges[:-1])

    def _factor(self, precisions: np.ndarray) -> np.ndarray:
        matrix = self.matrix.copy()
        matrix.flat[:: len(matrix) + 1] += np.repeat(precisions, self.sizes)
        return cholesky.factorise(matrix)


class ResidualSpace(Curvature):
    """By Woodbury's identity, with I + J A^-1 J'. A layer's part of JJ' is (DD') * (aa'), entry by entry."""

    def __init__(self, inputs: np.ndarray, heartbeat: Callable[[], None] = lambda: None) -> None:
        super().__init__(inputs, heartbeat)
        self.input_products = inputs @ inputs.T

    def measure(self, jacobian: Jacobian) -> None:
        self.feeds = jacobian.feeds
        self.derivatives = [np.ascontiguousarray(d.transpose(1, 0, 2)) for d in jacobian.derivatives(slice(None))]
        residuals, cases, _ = self.derivatives[0].shape
        self.parts = np.empty((len(self.feeds), residuals * cases, residuals * cases))
        for number, (part, derivative, feed) in enumerate(zip(self.parts, self.derivatives, self.feeds, strict=True)):
            flat = derivative.reshape(len(part), -1)
            np.matmul(flat, flat.T.copy(), out=part)
            by_residual = part.reshape(residuals, cases, -1)
            by_residual *= np.tile(feed @ feed.T if number else self.input_products, residuals)

    def solve(self, precisions: np.ndarray, gradient: Layers) -> Layers:
        layers = list(zip(self.derivatives, self.feeds, gradient, precisions, strict=True))
        image = np.sum([np.einsum("rcn,cn->rc", d, a @ g.T) / precision for d, a, g, precision in layers], axis=0)
        dual = cholesky.solve(self._factor(precisions), image.ravel()).reshape(image.shape)
        return [(g - np.einsum("rcn,rc->nc", d, dual) @ a) / precision for d, a, g, precision in layers]

    def effective_parameters(self, precisions: np.ndarray) -> np.ndarray:
        half = np.tril(cholesky.invert(self._factor(precisions)))
        half.flat[:: len(half) + 1] /= 2
        return 2 * (self.parts.reshape(len(precisions), -1) @ half.ravel()) / precisions

    def _factor(self, precisions: np.ndarray) -> np.ndarray:
        matrix = (1 / precisions @ self.parts.reshape(len(precisions), -1)).reshape(self.parts.shape[1:])
        matrix.flat[:: len(matrix) + 1] += 1
        return cholesky.factorise(matrix)


class Factored(Curvature):
    """Where both spaces are too large: a block for each layer, mean(D'D) (x) sum(aa') (Martens and Grosse 2015).

    The gradient stays exact, so this changes the path to a minimum and the estimated precisions, not the objective.
    """

    SAMPLE = 4000  # cases that the means are taken over

    def __init__(self, inputs: np.ndarray, heartbeat: Callable[[], None] = lambda: None) -> None:
        super().__init__(inputs, heartbeat)
        self.input_spectrum = self._spectrum(inputs)

    def measure(self, jacobian: Jacobian) -> None:
        sample = range(len(jacobian.feeds[0]))[:: math.ceil(len(jacobian.feeds[0]) / self.SAMPLE)]
        means = [np.zeros((len(layer), len(layer))) for layer in jacobian.layers]
        for block in blocks(len(sample), max(VALUES_AT_ONCE // (len(means[-1]) * max(map(len, means))), 1)):
            self.heartbeat()
            cases = slice(sample[block].start, sample[block].stop, sample.step)
            for mean, derivative in zip(means, jacobian.derivatives(cases, np.float32), strict=True):
                flat = derivative.reshape(-1, len(mean))
                mean += flat.T @ flat / len(sample)
        by_input = [self.input_spectrum, *map(self._spectrum, jacobian.feeds[1:])]
        self.spectra = [
            (left, np.maximum(np.outer(across, along), 0), right)
            for (across, left), (along, right) in zip(map(np.linalg.eigh, means), by_input, strict=True)
        ]

    def solve(self, precisions: np.ndarray, gradient: Layers) -> Layers:
        return [
            left @ (left.T @ slope @ right / (values + precision)) @ right.T
            for (left, values, right), slope, precision in zip(self.spectra, gradient, precisions, strict=True)
        ]

    def effective_parameters(self, precisions: np.ndarray) -> np.ndarray:
        layers = zip(self.spectra, precisions, strict=True)
        return np.array([(values / (values + precision)).sum() for (_, values, _), precision in layers])

    def _spectrum(self, feed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        products = np.zeros((feed.shape[1], feed.shape[1]))
        for cases in blocks(len(feed), self.SAMPLE):
            self.heartbeat()
            products += feed[cases].T @ feed[cases]
        return np.linalg.eigh(products)
