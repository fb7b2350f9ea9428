"""Choosing a node's split, by least squares, Gini's index or entropy.

A node's sums for sixteen splits are one masked addition for each of its samples, so no histogram is built.
"""

import numpy as np
from numpy import float32 as f32

from models.numerics.draws import log
from models.numerics.jit import part
from models.numerics.vectors import WIDTH, add_where, spread, store

SUMS = 6  # the rows of `sums`, which has a column for each split in view
MASS, MOMENT, YES, YES_SQUARES, NO_SQUARES, MIXING = range(SUMS)
ALMOST = 0.999  # so that rounding does not refuse a leaf of exactly the least size
LEAST_MASS = 1e-4  # of a node's. A side with less may be float32's rounding


@part
def best_split(
    sides: np.ndarray,
    windows: np.ndarray,
    samples: np.ndarray,
    masses: np.ndarray,
    moments: np.ndarray,
    ends: np.ndarray,
    class_masses: np.ndarray,
    mass: f32,
    leaf: f32,
    by_entropy: bool,
    sums: np.ndarray,
) -> tuple[int, f32]:
    """Return the best split and its fall. Samples come class by class, up to `ends`; one run means least squares.

    Moments are about the node's mean, so a split lowers the squared error by moment^2 * mass / (yes * no).
    Times a node's mass, Gini's index is mass - sum(a class's mass^2) / mass, and the entropy is h(mass) - sum(h(a
    class's mass)), with h(x) = x log x.
    """
    count = len(windows) * WIDTH
    start = 0
    classed = len(ends) > 1
    squares = f32(0)
    if classed:
        for i in range(count):
            sums[YES, i] = sums[YES_SQUARES, i] = sums[NO_SQUARES, i] = sums[MIXING, i] = 0
    # Sum what lies above each cut (`yes`), a class at a time.
    for run in range(len(ends)):
        end = ends[run]
        whole = class_masses[run]
        _sum_above(sides, windows, samples[start:end], masses[start:end], moments[start:end], sums)
        start = end
        if classed:
            squares += whole * whole
            for i in range(count):
                yes = sums[MASS, i]
                sums[YES, i] += yes
                if by_entropy:
                    sums[MIXING, i] += _mixing(yes, whole)
                else:
                    sums[YES_SQUARES, i] += yes * yes
                    sums[NO_SQUARES, i] += (whole - yes) * (whole - yes)
    # Find each split's fall, which counts as 0 if a side is too light, and keep the greatest.
    least = max(leaf * f32(ALMOST), mass * f32(0 if classed else LEAST_MASS))
    winner = np.int64(0)
    side = YES if classed else MASS
    for i in range(count):
        yes, no = sums[side, i], mass - sums[side, i]
        if not classed:
            fall = sums[MOMENT, i] * sums[MOMENT, i] * mass / max(yes * no, f32(1e-12))
        elif by_entropy:
            fall = _mixing(yes, mass) - sums[MIXING, i]
        else:
            fall = sums[YES_SQUARES, i] / max(yes, f32(1)) + sums[NO_SQUARES, i] / max(no, f32(1)) - squares / mass
        fall = fall if min(yes, no) >= least else f32(0)
        winner = max(winner, np.int64(f32(fall).view(np.int32)) << 32 | i)  # an argmax that vectorises
    # The winner's upper half holds the bits of its fall, and its lower half its place.
    best = winner & 0xFFFFFFFF
    return int(windows[best // WIDTH] * WIDTH + best % WIDTH), np.int32(winner >> 32).view(f32)


@part
def _mixing(yes: f32, whole: f32) -> f32:
    """h(whole) - h(yes) - h(whole - yes), in a form that keeps its precision. `log` is finite at 0."""
    return -yes * log(yes / whole) - (whole - yes) * log(abs(whole - yes) / whole)


@part
def _sum_above(
    sides: np.ndarray,
    windows: np.ndarray,
    samples: np.ndarray,
    masses: np.ndarray,
    moments: np.ndarray,
    sums: np.ndarray,
) -> None:
    """The mass and the moment of the samples above each cut. Four windows at once keep the adders busy."""
    last = len(windows) - 1
    second_row = sums.shape[1]
    for k in range(0, len(windows), 4):
        a, b, c, d = windows[k], windows[min(k + 1, last)], windows[min(k + 2, last)], windows[min(k + 3, last)]
        a, b, c, d = np.uint32(a), np.uint32(b), np.uint32(c), np.uint32(d)
        mass_a = mass_b = mass_c = mass_d = moment_a = moment_b = moment_c = moment_d = spread(f32(0))
        for i in range(len(samples)):
            mass = spread(masses[i])
            moment = spread(moments[i])
            sample = samples[i]
            mass_a, moment_a = (
                add_where(mass_a, sides[a, sample], mass),
                add_where(moment_a, sides[a, sample], moment),
            )
            mass_b, moment_b = (
                add_where(mass_b, sides[b, sample], mass),
                add_where(moment_b, sides[b, sample], moment),
            )
            mass_c, moment_c = (
                add_where(mass_c, sides[c, sample], mass),
                add_where(moment_c, sides[c, sample], moment),
            )
            mass_d, moment_d = (
                add_where(mass_d, sides[d, sample], mass),
                add_where(moment_d, sides[d, sample], moment),
            )
        for j, (mass, moment) in enumerate(
            ((mass_a, moment_a), (mass_b, moment_b), (mass_c, moment_c), (mass_d, moment_d))
        ):
            store(sums, (k + j) * WIDTH, mass)
            store(sums, second_row + (k + j) * WIDTH, moment)
