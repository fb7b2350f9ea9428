"""The two ends of a network that classifies: the scale of its inputs, and outputs turned into probabilities."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field
from scipy.special import softmax

NEVER = -1e4  # the log odds of a class that has no samples
MOST_STEPS = 50  # of Newton's method, which usually needs a few
TOLERANCE = 1e-3  # twice the gain in log likelihood that is not worth another step
FLAT = 1e-12  # a curvature that is only rounding

InputScale = Annotated[
    Literal["standard", "range"], Field(description="Each trait has an SD of 1, or runs from 0 to 1 in training")
]


def input_scale(traits: np.ndarray, kind: InputScale) -> tuple[np.ndarray, np.ndarray]:
    """Return the origins and factors of inputs = (traits - origins) * factors. A constant trait's factor is 0."""
    lowest = traits.min(axis=0)
    ranges = np.ptp(traits, axis=0)
    if kind == "standard":
        return np.zeros_like(lowest), (ranges > 0).astype(float)
    return lowest, 1 / np.where(ranges > 0, ranges, np.inf)


def output_layer(layer: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return a row for every class, from rows for those with samples, with their log shares added to the biases."""
    full = np.zeros((len(counts), layer.shape[1]))
    present = counts > 0
    full[present] = layer
    full[present, -1] += np.log(counts[present] / counts.sum())
    full[~present, -1] = NEVER
    return full


def sharpness(scores: np.ndarray, y: np.ndarray, shares: np.ndarray) -> float:
    """Return the t >= 0 under which softmax(t scores + log shares) makes the classes likeliest (Guo et al. 2017).

    Scores should be as for unseen samples. Labels are softened as by Platt (1999), so t is finite if classes separate.
    """
    doubt = 1 / (len(y) + 1)
    wanted = (1 - doubt) * scores[np.arange(len(y)), y].sum() + doubt * (scores @ shares).sum()
    low = 0.0
    high = np.inf
    t = 0.0
    for _ in range(MOST_STEPS):  # Newton's method, within a bracket
        weighted = softmax(t * scores + np.log(shares), axis=1) * scores
        means = weighted.sum(axis=1)
        slope = wanted - means.sum()
        bend = np.vdot(weighted, scores) - means @ means
        has_converged = slope**2 <= TOLERANCE * bend or bend <= FLAT
        is_best_at_zero = t == 0 and slope < 0
        if has_converged or is_best_at_zero:
            break
        low, high = (t, high) if slope > 0 else (low, t)
        t = t + slope / bend if low < t + slope / bend < high else (low + high) / 2
    return float(t)
