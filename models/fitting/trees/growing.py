"""Growing trees: for a score by least squares, or for classes by Gini's index or entropy."""

from typing import NamedTuple

import numpy as np
from numpy import float32 as f32

from models.fitting.trees.nodes import LEAF, Nodes
from models.fitting.trees.splits import SUMS, best_split
from models.fitting.trees.watch import DONE, STOP, unwatched
from models.numerics.draws import bits
from models.numerics.jit import kernel, part
from models.numerics.vectors import WIDTH


class Choices(NamedTuple):
    """The splits that a node may choose from, in windows of sixteen. Markers fill only the first field."""

    sides: np.ndarray  # [window, sample], a bit for each split: 1 if the sample is above its cut
    grids: int = 1  # windows in a row that cut one trait. A split tries one of them, and then all of the best trait's
    columns: np.ndarray = np.empty(0, np.int64)  # each window's trait
    traits: np.ndarray = np.empty((0, 0))  # [sample, trait]


class Limits(NamedTuple):
    depth: int
    leaf: float  # the least weight on each side of a split
    windows: int  # that a split looks at, drawn at random
    fall: float = 1e-9  # that a split must exceed
    by_entropy: bool = False  # for classes, in place of Gini's index


def grow(
    choices: Choices,
    y: np.ndarray,
    weights: np.ndarray,
    keys: np.ndarray,
    limits: Limits,
    classes: int = 0,
    status: np.ndarray | None = None,
) -> Nodes:
    """Return a tree for each key and row of weights. With `classes`, `y` numbers them and each leaf casts a vote."""
    nodes = Nodes.room(len(keys), len(y), limits.depth)
    status = unwatched() if status is None else status
    y = np.asarray(y, float)
    weights = np.asarray(weights, float)
    return nodes.first(_grow_each(choices, y, classes, weights, keys, limits, nodes, status))


@kernel
def _grow_each(
    choices: Choices,
    y: np.ndarray,
    classes: int,
    weights: np.ndarray,
    keys: np.ndarray,
    limits: Limits,
    nodes: Nodes,
    status: np.ndarray,
) -> int:
    used = 0
    for tree in range(len(keys)):
        nodes.roots[tree] = used
        used = grow_one(choices, y, classes, weights[tree], keys[tree], limits, nodes, nodes.roots[tree], status)
    return used


@part
def grow_one(
    choices: Choices,
    y: np.ndarray,
    classes: int,
    weights: np.ndarray,
    key: int,
    limits: Limits,
    nodes: Nodes,
    root: int,
    status: np.ndarray,
) -> int:
    """Fills nodes from `root` on, and returns the first that is still free. Samples of weight 0 are left out."""
    sides, grids, columns, traits = choices
    samples = np.empty(len(y), np.uint32)
    spare = np.empty(len(y), np.uint32)
    size = 0
    for sample in range(len(y)):
        samples[size] = sample
        size += weights[sample] != 0
    # Working arrays, which all nodes share.
    order = np.empty(len(sides) // grids, np.int64)
    for i in range(len(order)):
        order[i] = i
    drawn = min(limits.windows, len(order))
    windows = np.empty(max(drawn, grids), np.int64)
    sums = np.empty((SUMS, (max(drawn, grids) + 3) * WIDTH), np.float32)
    masses = np.empty(size, np.float32)
    moments = np.empty(size, np.float32)
    ends = np.empty(classes + 1, np.int64)
    class_masses = np.empty(classes + 1, np.float32)
    # The queue of nodes, breadth first. A node holds samples[start:stop].
    starts = np.empty(2 * size, np.int64)
    stops = np.empty(2 * size, np.int64)
    depths = np.empty(2 * size, np.int64)
    starts[0] = 0
    stops[0] = size
    depths[0] = 0
    node = int(np.int64(0))
    count = 1
    while node < count:
        here = samples[starts[node] : stops[node]]
        at = root + node
        # Make the node a leaf, with its samples' mean or their heaviest class.
        mass = 0.0
        moment = 0.0
        for sample in here:
            mass += weights[sample]
            moment += weights[sample] * y[sample]
        nodes.features[at] = LEAF
        nodes.numbers[at] = f32(moment / mass)
        nodes.children[at] = 0
        nodes.falls[at] = 0
        runs = 1
        ends[0] = len(here)
        if classes:
            runs, nodes.children[at] = _group_by_class(here, y, weights, ends, class_masses, spare, key ^ ~node)
            nodes.numbers[at] = 1
        # Look for a split, if the limits allow one.
        if depths[node] < limits.depth and mass >= 2 * limits.leaf and (runs > 1 or not classes) and not status[STOP]:
            for i in range(len(here)):
                masses[i] = weights[here[i]]
                moments[i] = weights[here[i]] * (y[here[i]] - moment / mass)
            _draw_windows(order, windows, drawn, grids, key, node)
            split, fall = _best_refined_split(
                sides, grids, windows, drawn, here, masses, moments, ends[:runs], class_masses, f32(mass), limits, sums
            )
            # Turn the leaf into a branch, and queue its two children.
            if fall > limits.fall:
                lower = _partition(sides, split, here)
                nodes.features[at] = split
                nodes.children[at] = root + count
                nodes.falls[at] = fall
                if len(columns):
                    trait = columns[split // WIDTH]
                    nodes.features[at] = trait
                    nodes.numbers[at] = _midway(traits, trait, here, lower)
                starts[count] = starts[node]
                stops[count + 1] = stops[node]
                stops[count] = starts[count + 1] = starts[node] + lower
                depths[count] = depths[count + 1] = depths[node] + 1
                count += 2
        node += 1
    status[DONE] += 1
    return root + count


@part
def _draw_windows(order: np.ndarray, windows: np.ndarray, drawn: int, grids: int, key: int, node: int) -> None:
    """Fill the first `drawn` of `windows` at random, with at most one window of each trait.

    `order` lists the traits, or the windows of markers. It is shuffled only as far as is needed (Fisher and Yates).
    """
    for i in range(drawn):
        word = bits(key, node * drawn + i)  # its upper half picks the trait, and its lower half the grid
        other = i + _below(len(order) - i, word >> np.uint64(32))
        order[i], order[other] = order[other], order[i]
        windows[i] = order[i] * grids + _below(grids, word & np.uint64(0xFFFFFFFF))


@part
def _best_refined_split(
    sides: np.ndarray,
    grids: int,
    windows: np.ndarray,
    drawn: int,
    samples: np.ndarray,
    masses: np.ndarray,
    moments: np.ndarray,
    ends: np.ndarray,
    class_masses: np.ndarray,
    mass: f32,
    limits: Limits,
    sums: np.ndarray,
) -> tuple[int, f32]:
    """Return the best split of the trait that wins among the `drawn` windows, and its fall. Overwrites `windows`."""
    split = 0
    fall = f32(0)
    in_view = drawn
    # The first pass compares the drawn windows, to choose a trait. The second compares all that trait's windows, to
    # choose its cut. With one grid, as for markers, the first pass has already seen every cut.
    for _ in range(min(grids, 2)):
        split, fall = best_split(
            sides, windows[:in_view], samples, masses, moments, ends, class_masses, mass,
            f32(limits.leaf), limits.by_entropy, sums,
        )  # fmt: skip
        first_of_trait = split // (WIDTH * grids) * grids
        for i in range(grids):
            windows[i] = first_of_trait + i
        in_view = grids
    return split, fall


@part
def _below(limit: int, half_word: np.uint64) -> int:
    return int(np.int64(half_word * np.uint64(limit) >> np.uint64(32)))


@part
def _group_by_class(
    samples: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    ends: np.ndarray,
    masses: np.ndarray,
    spare: np.ndarray,
    key: int,
) -> tuple[int, int]:
    """A counting sort. Notes the end and mass of each class present, and returns their number and the heaviest."""
    for label in range(len(ends)):
        ends[label] = masses[label] = 0
    for i in range(len(samples)):
        spare[i] = samples[i]
        label = int(y[samples[i]])
        ends[label] += 1
        masses[label] += f32(weights[samples[i]])
    start = 0
    heaviest = 0
    most = 0.0
    for label in range(len(ends)):
        members = ends[label]
        ends[label] = start
        start += members
        mass = masses[label] + 2.0**-66 * bits(key, label)  # ties fall by lot
        if mass > most:
            heaviest = label
            most = mass
    for i in range(len(samples)):
        label = int(y[spare[i]])
        samples[ends[label]] = spare[i]
        ends[label] += 1
    present = 0
    for label in range(len(ends)):
        ends[present] = ends[label]
        masses[present] = masses[label]
        present += masses[label] > 0
    return present, heaviest


@part
def _partition(sides: np.ndarray, split: int, samples: np.ndarray) -> int:
    """Move the samples that are not above the cut to the front, and count them."""
    lower = 0
    for i in range(len(samples)):
        sample = samples[i]
        samples[i] = samples[lower]
        samples[lower] = sample
        lower += 1 - side_of(sides, split, sample)
    return lower


@part
def _midway(traits: np.ndarray, trait: int, samples: np.ndarray, lower: int) -> float:
    low, high = traits[samples[0], trait], traits[samples[lower], trait]
    for i in range(lower):
        low = max(low, traits[samples[i], trait])
    for i in range(lower, len(samples)):
        high = min(high, traits[samples[i], trait])
    return float((low + high) / 2 if (low + high) / 2 < high else low)  # neighbouring floats have no middle


@part
def side_of(sides: np.ndarray, split: int, sample: int) -> int:
    """Return 1 if the sample is above the split's cut, and else 0."""
    return int(sides[split // WIDTH, sample]) >> split % WIDTH & 1
