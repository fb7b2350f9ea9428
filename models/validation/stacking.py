"""Weights for averaging models, from their held-out predictions (Breiman 1996)."""

import numpy as np
from scipy.optimize import nnls

from models.numerics.tiny import TINY

PULL = 20.0  # toward equal weights, in plants' worth of squared error
STRETCH_SD = 0.25  # of the prior around 1, so that a few plants cannot rescale a model
LEAST_STRETCH = 0.5  # so that noise never flattens or reverses a ranking


def stacking_weights(errors: np.ndarray, precisions: np.ndarray) -> np.ndarray:
    """Return the w >= 0 of sum 1 that minimises |Ew|^2 / s^2 + PULL |w - equal|^2, for errors E[plant, model].

    s^2 is the plain average's mean squared error. With few plants the pull rules, and with many the evidence.
    """
    count = errors.shape[1]
    errors = errors * np.sqrt(precisions)[:, None]
    noise = np.sqrt(np.mean(errors.mean(axis=1) ** 2)) if errors.size else 0
    if noise == 0:
        return np.full(count, 1 / count)
    rows = np.vstack([errors / noise, np.sqrt(PULL) * (np.eye(count) - 1 / count), np.ones(count)])
    weights = nnls(rows, np.eye(1, len(rows), len(rows) - 1)[0])[0]  # the rest is quadratic, so only their scale is off
    return weights / weights.sum()


def stretch_factor(predicted: np.ndarray, observed: np.ndarray, precisions: np.ndarray) -> float:
    """Return the slope of observed on predicted deviations, under a prior of 1 +- 0.25. Trees need over 1."""
    if not len(observed):
        return 1.0
    prior = np.mean(precisions * (observed - predicted) ** 2) / STRETCH_SD**2 + TINY
    return max(float((precisions * predicted @ observed + prior) / (precisions @ predicted**2 + prior)), LEAST_STRETCH)
