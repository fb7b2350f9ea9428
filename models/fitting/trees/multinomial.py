"""Boosting for classes (Friedman 2001, algorithm 6): in each round, a regression tree for each class."""

import numpy as np

from models.fitting.trees.growing import Choices, Limits, grow_one
from models.fitting.trees.nodes import LEAF, Nodes
from models.fitting.trees.watch import STOP
from models.numerics.draws import uniforms
from models.numerics.jit import kernel, part

LONGEST_STEP = 10.0  # Newton's step has no bound where a class is thought all but impossible
GRAIN = 2.0**-30  # leaves are multiples of it, so that their sum is exact in any order


@kernel
def boost(
    choices: Choices,
    y: np.ndarray,
    labels: np.ndarray,
    scores: np.ndarray,
    bag: int,
    rate: float,
    key: int,
    limits: Limits,
    nodes: Nodes,
    status: np.ndarray,
) -> int:
    """Fills `nodes`, updates `scores` [sample, one of `labels`], and returns the number of nodes used.

    A tree fits r = [y is its class] - p in the round's `bag` samples. A leaf's value is rate * sum r / sum p(1 - p).
    """
    roots, features, numbers, children, _ = nodes
    size, classes = scores.shape
    chances = np.empty((classes, size))
    weights = np.empty(size)
    residuals = np.empty(size)
    leaves = np.empty(size, np.int64)
    slopes = np.empty(2 * size)
    curvatures = np.empty(2 * size)
    used = 0
    unclassed = int(np.int64(0))  # a literal 0 would compile `grow_one` again
    for tree in range(len(roots)):
        if status[STOP]:
            break
        k = tree % classes
        # A round has a tree for each class. At its start, draw the bag and find its probabilities by softmax.
        if k == 0:
            wanted = bag
            for i in range(size):
                taken = uniforms(~key, tree * size + i)[0] * (size - i) < wanted
                weights[i] = taken
                wanted = wanted - taken
                if taken:
                    top = scores[i, 0]
                    total = 0.0
                    for j in range(classes):
                        top = max(top, scores[i, j])
                    for j in range(classes):
                        chances[j, i] = np.exp(scores[i, j] - top)
                        total += chances[j, i]
                    for j in range(classes):
                        chances[j, i] /= total
        # Grow a tree on this class's residuals.
        for i in range(size):
            residuals[i] = (y[i] == labels[k]) - chances[k, i] if weights[i] else 0.0
        roots[tree] = used
        root = roots[tree]
        used = grow_one(choices, residuals, unclassed, weights, key + tree, limits, nodes, root, status)
        # Sum the loss's slope and curvature in each leaf.
        for node in range(used - root):
            slopes[node] = curvatures[node] = 0
        for i in range(size):
            leaves[i] = _descend(features, numbers, children, root, choices.traits[i])
            slopes[leaves[i] - root] += residuals[i]
            curvatures[leaves[i] - root] += abs(residuals[i]) * (1 - abs(residuals[i]))
        # Give each leaf its Newton step, bounded and rounded.
        for node in range(root, used):
            if features[node] == LEAF:
                step = min(max(slopes[node - root] / max(curvatures[node - root], 1e-12), -LONGEST_STEP), LONGEST_STEP)
                numbers[node] = np.rint(rate * step / GRAIN) * GRAIN
                children[node] = labels[k]
        # Add the tree to every sample's score, in the bag or not.
        for i in range(size):
            scores[i, k] += numbers[leaves[i]]
    return used


@part
def _descend(features: np.ndarray, cuts: np.ndarray, children: np.ndarray, node: int, traits: np.ndarray) -> int:
    """The leaf that one sample's traits reach from a node. Unsigned indices spare a test for negative ones."""
    at = np.uint32(node)
    while features[at] != LEAF:
        at = np.uint32(children[at] + (traits[np.uint32(features[at])] > cuts[at]))
    return int(at)
