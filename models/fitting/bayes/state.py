"""What a chain holds, as tuples of arrays that Numba can take.

    liability = fixed effects + factors' effects + each term's X b + e,    e ~ N(0, residual variance / weight)

A continuous trait is its own liability. An ordinal one is the class that its liability falls in, and has a residual
variance of 1.
"""

from typing import NamedTuple

import numpy as np

# The places in `TermState.hyperparameters`.
SPREAD = 0
INCLUSION = 1


class Prior(NamedTuple):
    """Of one term's effects. Its spread is lambda^2 under the LASSO and the slab's scale under BayesB."""

    lasso: bool
    spread_shape: float  # of the spread's gamma prior
    spread_rate: float
    counts_in: float  # of the inclusion probability's beta prior
    counts_out: float


class TermState(NamedTuple):
    """A chain's additive or dominance effects. Arrays by marker are padded to whole blocks."""

    prior: Prior
    markers: int
    codes: np.ndarray
    grams: np.ndarray
    converted: np.ndarray  # the sweep's room for two columns
    lengths: np.ndarray  # x'Wx
    effects: np.ndarray
    variances: np.ndarray
    gains: np.ndarray
    noises: np.ndarray
    bars: np.ndarray
    values: np.ndarray  # X b, by plant
    hyperparameters: np.ndarray


class Records(NamedTuple):
    """The observations, sorted by class, and what the chain holds for each."""

    plants: np.ndarray
    weights: np.ndarray
    liabilities: np.ndarray
    residuals: np.ndarray
    residual_variance: np.ndarray  # one number
    residual_prior: tuple[float, float]  # degrees of freedom and scale
    class_starts: np.ndarray  # with the end last; empty for a continuous trait
    thresholds: np.ndarray  # from far below to far above
    widest_span: float  # of the real thresholds


class Design(NamedTuple):
    """Fixed effects, whose columns are orthogonal under the weights, and factors, whose levels are numbered in turn."""

    columns: np.ndarray  # [column, record]
    column_lengths: np.ndarray
    column_precision: float
    coefficients: np.ndarray
    levels: np.ndarray  # [factor, record]
    level_starts: np.ndarray
    level_weights: np.ndarray
    level_effects: np.ndarray
    factor_variances: np.ndarray
    is_random: np.ndarray


class Sums(NamedTuple):
    """What is kept of a stretch of iterations. The first three are by term and marker."""

    effects: np.ndarray
    squares: np.ndarray
    inclusions: np.ndarray
    trace: np.ndarray  # [row, figure]
    draws: np.ndarray  # [draw, term, marker], of some of the trace's rows
    thin: int
    trace_every: int  # iterations, as the next
    draw_every: int
