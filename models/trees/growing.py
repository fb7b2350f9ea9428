"""Growing one tree by least squares.

A node's sums for sixteen questions are one masked addition for each of its plants, so no histogram is built.
"""

import numpy as np
from numpy import float32 as f32

from models.draws import bits
from models.jit import kernel, part
from models.vectors import WIDTH, add_where, spread, store

LEAF = -1


@kernel
def grow(
    answers: np.ndarray, y: np.ndarray, weights: np.ndarray, depth: int, leaf: float, windows: int, key: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Each node's question, first child (the second follows), mean and fall in squared error; and each plant's fit.

    Plants of weight 0 are left out. A split looks at `windows` random windows and leaves a weight of `leaf` a side.
    """
    plants = np.flatnonzero(weights).astype(np.uint32)
    most = min(2 * len(plants), 2 ** min(depth + 1, 30))
    questions, children = np.full(most, LEAF, np.int32), np.zeros(most, np.int32)
    means, falls = np.zeros(most, np.float32), np.zeros(most, np.float32)
    starts, ends, depths = np.zeros(most, np.int64), np.full(most, len(plants)), np.zeros(most, np.int64)
    order, windows = np.arange(len(answers)), min(windows, len(answers))
    masses, moments = np.empty(len(plants), np.float32), np.empty(len(plants), np.float32)
    sums, node, nodes = np.zeros((2, (windows + 3) * WIDTH), np.float32), 0, 1
    while node < nodes:
        here, mass, moment = plants[starts[node] : ends[node]], 0.0, 0.0
        for plant in here:
            mass += weights[plant]
            moment += weights[plant] * y[plant]
        means[node] = moment / mass
        if depths[node] < depth and mass >= 2 * leaf:
            for i, plant in enumerate(here):
                masses[i], moments[i] = weights[plant], weights[plant] * (y[plant] - moment / mass)
            for i in range(windows):
                other = i + np.int64(
                    (bits(key, node * windows + i) >> np.uint64(32)) * np.uint64(len(order) - i) >> np.uint64(32)
                )
                order[i], order[other] = order[other], order[i]
            _sum_by_answer(answers, order[:windows], here, masses, moments, sums)
            best, fall = _best_split(sums, windows * WIDTH, f32(mass), f32(leaf))
            if fall > 1e-9:
                questions[node], children[node], falls[node] = order[best // WIDTH] * WIDTH + best % WIDTH, nodes, fall
                middle = starts[node] + _partition(answers, questions[node], here)
                starts[nodes], ends[nodes], starts[nodes + 1], ends[nodes + 1] = (
                    starts[node],
                    middle,
                    middle,
                    ends[node],
                )
                depths[nodes] = depths[nodes + 1] = depths[node] + 1
                nodes += 2
        node += 1

    fitted = np.empty(len(y))
    for plant in range(len(y)):
        node = 0
        while questions[node] != LEAF:
            node = children[node] + _answer(answers, questions[node], plant)
        fitted[plant] = means[node]
    return questions[:nodes], children[:nodes], means[:nodes], falls[:nodes], fitted


@part
def _sum_by_answer(
    answers: np.ndarray,
    windows: np.ndarray,
    plants: np.ndarray,
    masses: np.ndarray,
    moments: np.ndarray,
    sums: np.ndarray,
) -> None:
    """The mass and the moment of the plants that answer yes. Four windows at once keep the adders busy."""
    last, second_row = len(windows) - 1, sums.shape[1]
    for k in range(0, len(windows), 4):
        a, b, c, d = windows[k], windows[min(k + 1, last)], windows[min(k + 2, last)], windows[min(k + 3, last)]
        a, b, c, d = np.uint32(a), np.uint32(b), np.uint32(c), np.uint32(d)
        mass_a = mass_b = mass_c = mass_d = moment_a = moment_b = moment_c = moment_d = spread(f32(0))
        for i in range(len(plants)):
            mass, moment, plant = spread(masses[i]), spread(moments[i]), plants[i]
            mass_a, moment_a = (
                add_where(mass_a, answers[a, plant], mass),
                add_where(moment_a, answers[a, plant], moment),
            )
            mass_b, moment_b = (
                add_where(mass_b, answers[b, plant], mass),
                add_where(moment_b, answers[b, plant], moment),
            )
            mass_c, moment_c = (
                add_where(mass_c, answers[c, plant], mass),
                add_where(moment_c, answers[c, plant], moment),
            )
            mass_d, moment_d = (
                add_where(mass_d, answers[d, plant], mass),
                add_where(moment_d, answers[d, plant], moment),
            )
        for j, (mass, moment) in enumerate(
            ((mass_a, moment_a), (mass_b, moment_b), (mass_c, moment_c), (mass_d, moment_d))
        ):
            store(sums, (k + j) * WIDTH, mass)
            store(sums, second_row + (k + j) * WIDTH, moment)


@part
def _best_split(sums: np.ndarray, count: int, mass: f32, leaf: f32) -> tuple[int, f32]:
    """Moments are about the node's mean, so a split lowers the squared error by moment^2 * mass / (yes * no)."""
    least, winner = max(leaf * f32(0.999), mass * f32(1e-4)), np.int64(0)
    for i in range(count):
        yes, no = sums[0, i], mass - sums[0, i]
        fall = sums[1, i] * sums[1, i] * mass / max(yes * no, f32(1e-12)) if min(yes, no) >= least else f32(0)
        winner = max(winner, np.int64(f32(fall).view(np.int32)) << 32 | i)  # an argmax that vectorises
    return int(winner & 0xFFFFFFFF), np.int32(winner >> 32).view(f32)


@part
def _partition(answers: np.ndarray, question: int, plants: np.ndarray) -> int:
    """Move the plants that answer no to the front, and count them."""
    noes = 0
    for i in range(len(plants)):
        plant = plants[i]
        plants[i], plants[noes] = plants[noes], plant
        noes += 1 - _answer(answers, question, plant)
    return noes


@part
def _answer(answers: np.ndarray, question: int, plant: int) -> int:
    return int(answers[question // WIDTH, plant]) >> question % WIDTH & 1
