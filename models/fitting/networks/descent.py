"""Backpropagation on all rows at once, in float32, with the whole loop in one kernel.

The loss is sum(share * (output - target)^2) / 2 + decay * |weights|^2 / 2. Steps are Adam's (Kingma and Ba 2015) with
one second moment for each layer, not each weight. So they do not depend on how the inputs are rotated, and stopping
early shrinks a fit much as a ridge does.

Matrices have a neuron a row and a case a column, and lie end to end in flat arrays. A layer's outputs are followed by
a row of ones, so that the last column of the next layer's weights holds its biases.
"""

import numpy as np
from numpy import float32 as f32

from models.numerics.jit import kernel, part

RELU, TANH, LOGISTIC = range(3)
MOMENTUM = 0.9
MEMORY = 0.99  # of a gradient's squared length
SATURATED = 4.97  # where the rational approximation of tanh reaches 1


@kernel
def descend(
    inputs: np.ndarray,  # flat [input, case], then a row of ones
    targets: np.ndarray,  # flat [output, case]
    shares: np.ndarray,  # each target's share of the loss; 0 if it is held out
    watched: np.ndarray,  # its share of the error that decides when to stop
    widths: np.ndarray,  # of the inputs, each hidden layer and the outputs
    activation: int,
    steps: np.ndarray,  # how far each layer's weights move at most
    decay: float,
    patience: int,  # 0: never stop early
    boundary: float,  # between two classes of targets
    error_rate: float,  # stop when no more than this share is on the wrong side of it
    first: int,
    last: int,
    weights: np.ndarray,
    velocity: np.ndarray,
    squares: np.ndarray,
    kept_weights: np.ndarray,
    kept_outputs: np.ndarray,
    kept: np.ndarray,  # their error, and their iteration
) -> bool:
    """Look at the weights after `first` to `last - 1` steps, updating the arrays from `weights` on. True if stopped."""
    layers = len(widths) - 1
    cases = len(inputs) // (widths[0] + 1)
    # Lay the layers end to end in flat arrays. Each layer's outputs end in a row of ones, for the biases.
    weight_starts = np.empty(layers + 1, np.int64)
    output_starts = np.empty(layers + 1, np.int64)
    weight_starts[0] = output_starts[0] = 0
    for layer in range(layers):
        weight_starts[layer + 1] = weight_starts[layer] + widths[layer + 1] * (widths[layer] + 1)
        output_starts[layer + 1] = output_starts[layer] + (widths[layer + 1] + 1) * cases
    outputs = np.empty(output_starts[layers], f32)
    deltas = np.empty(output_starts[layers], f32)
    gradient = np.empty(len(weights), f32)
    top = output_starts[layers - 1]
    for index in range(len(outputs)):
        outputs[index] = 1

    for iteration in range(first, last):
        # The forward pass.
        for layer in range(layers):
            above, below = widths[layer + 1], widths[layer] + 1
            feed = outputs[output_starts[layer - 1] :] if layer else inputs
            sums = outputs[output_starts[layer] : output_starts[layer + 1] - cases]
            matrix = _matrix(weights[weight_starts[layer] :], above, below)
            np.dot(matrix, _matrix(feed, below, cases), _matrix(sums, above, cases))
            if layer < layers - 1:
                _activate(sums, activation)

        # Keep the best weights so far, and stop if they are good enough or patience has run out.
        error, wrong = _compare(outputs[top:], targets, shares, watched, f32(boundary), deltas[top:])
        if iteration > 0:
            if error < kept[0] or wrong <= error_rate or not patience:
                kept[0] = error
                kept[1] = iteration
                _copy(weights, kept_weights)
                _copy(outputs[top:], kept_outputs)
            if wrong <= error_rate or 0 < patience <= iteration - kept[1]:
                return True

        # The backward pass: find a layer's gradient, pass its deltas down, and then move its weights.
        for layer in range(layers - 1, -1, -1):
            above, below = widths[layer + 1], widths[layer] + 1
            start, stop = weight_starts[layer], weight_starts[layer + 1]
            feed = outputs[output_starts[layer - 1] :] if layer else inputs
            delta = _matrix(deltas[output_starts[layer] :], above, cases)
            np.dot(delta, _matrix(feed, below, cases).T, _matrix(gradient[start:], above, below))
            if layer:
                passed = deltas[output_starts[layer - 1] : output_starts[layer]]
                np.dot(_matrix(weights[start:], above, below).T, delta, _matrix(passed, below, cases))
                _times_slope(passed, feed, activation)
            square = _accelerate(velocity[start:stop], gradient[start:stop], weights[start:stop], f32(decay))
            squares[layer] += (square - squares[layer]) * max(1 - MEMORY, 1 / (iteration + 1))
            _move(weights[start:stop], velocity[start:stop], f32(steps[layer] / np.sqrt(squares[layer] + 1e-20)))
    return False


@part
def _matrix(flat: np.ndarray, rows: int, columns: int) -> np.ndarray:
    return flat[: rows * columns].reshape(rows, columns)


@part
def _activate(sums: np.ndarray, activation: int) -> None:
    """Lambert's continued fraction gives tanh to 1e-4, and vectorises. The logistic less a half is tanh(z / 2) / 2."""
    if activation == RELU:
        for index in range(len(sums)):
            sums[index] = max(sums[index], f32(0))
        return
    scale = f32(0.5 if activation == LOGISTIC else 1)
    for index in range(len(sums)):
        z = min(max(sums[index] * scale, f32(-SATURATED)), f32(SATURATED))
        s = z * z
        odd = f32(135135) + s * (f32(17325) + s * (f32(378) + s))
        sums[index] = scale * z * odd / (f32(135135) + s * (f32(62370) + s * (f32(3150) + s * f32(28))))


@part
def _times_slope(deltas: np.ndarray, outputs: np.ndarray, activation: int) -> None:
    peak = f32(0.25 if activation == LOGISTIC else 1)
    for index in range(len(deltas)):
        output = outputs[index]
        deltas[index] *= f32(output > 0) if activation == RELU else peak - output * output


@part
def _compare(
    outputs: np.ndarray, targets: np.ndarray, shares: np.ndarray, watched: np.ndarray, boundary: f32, deltas: np.ndarray
) -> tuple[f32, f32]:
    """Fills in the loss's derivatives, and gives the watched cases' squared error and error rate."""
    error = wrong = f32(0)
    for index in range(len(targets)):
        residual = outputs[index] - targets[index]
        deltas[index] = shares[index] * residual
        error += watched[index] * residual * residual
        wrong += watched[index] * f32((outputs[index] > boundary) != (targets[index] > boundary))
    return error, wrong


@part
def _accelerate(velocity: np.ndarray, gradient: np.ndarray, weights: np.ndarray, decay: f32) -> f32:
    """Gives the gradient's squared length."""
    square = f32(0)
    for index in range(len(weights)):
        slope = gradient[index] + decay * weights[index]
        velocity[index] += f32(1 - MOMENTUM) * (slope - velocity[index])
        square += slope * slope
    return square


@part
def _move(weights: np.ndarray, velocity: np.ndarray, step: f32) -> None:
    for index in range(len(weights)):
        weights[index] -= step * velocity[index]


@part
def _copy(source: np.ndarray, copy: np.ndarray) -> None:
    """Assigning to a slice takes seconds to compile."""
    for index in range(len(copy)):
        copy[index] = source[index]
