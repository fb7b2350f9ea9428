"""The probit threshold model's own steps (Albert and Chib 1993), with two moves that make it mix."""

import numpy as np
from numpy.random import Generator

from models.fitting.bayes.priors import accepts, log_ratio_of_spread, spread_factor, stretch_term
from models.fitting.bayes.state import Design, Records, TermState
from models.numerics.jit import part

FAR = 1e6  # stands for an infinite threshold
NARROW = 4  # a span of z^2 over which the density is flat enough for uniform proposals
NEAR_CENTRE = 0.3  # a bound below which normal proposals are accepted more often than exponential ones


@part
def draw_liabilities(records: Records, random: Generator) -> None:
    liabilities = records.liabilities
    residuals = records.residuals
    weights = records.weights
    thresholds = records.thresholds
    for k in range(len(thresholds) - 1):
        for i in range(records.class_starts[k], records.class_starts[k + 1]):
            mean = liabilities[i] - residuals[i]
            root = np.sqrt(weights[i])
            residuals[i] = (
                truncated_normal((thresholds[k] - mean) * root, (thresholds[k + 1] - mean) * root, random) / root
            )
            liabilities[i] = mean + residuals[i]


@part
def truncated_normal(low: float, high: float, random: Generator) -> float:
    """Return a normal draw between the bounds, by rejection from whichever proposal suits them (Robert 1995)."""
    sign = 1.0
    if low + high < 0:
        low, high = -high, -low
        sign = -1.0
    nearest = max(low, 0.0)
    while True:
        if high * high - nearest * nearest < NARROW:
            z = low + (high - low) * random.random()
            accepted = 2 * random.standard_exponential() > z * z - nearest * nearest
        elif low < NEAR_CENTRE:
            z = random.standard_normal()
            z = abs(z) if low > 0 else z
            accepted = z > low
        else:
            rate = (low + np.sqrt(low * low + 4)) / 2
            z = low + random.standard_exponential() / rate
            accepted = 2 * random.standard_exponential() > (z - rate) ** 2
        if accepted and z < high:
            return sign * z


@part
def draw_thresholds(records: Records, random: Generator) -> None:
    """A threshold drags the liabilities on either side along. Held between them, it could barely move."""
    liabilities = records.liabilities
    residuals = records.residuals
    weights = records.weights
    starts = records.class_starts
    thresholds = records.thresholds
    for k in range(1, 1 + _free_thresholds(records)):
        # A liability's share of the shift falls to 0 at the next threshold, so the outer classes move whole.
        here = thresholds[k]
        down, up = 1 / (here - thresholds[k - 1]), 1 / (thresholds[k + 1] - here)
        below, above = starts[k] - starts[k - 1], starts[k + 1] - starts[k]
        linear = quadratic = 0.0
        for i in range(starts[k - 1], starts[k + 1]):
            share = 1 - abs(liabilities[i] - here) * (down if i < starts[k] else up)
            linear += weights[i] * share * residuals[i]
            quadratic += weights[i] * share * share
        # The step depends on nothing that the move changes, so the proposal is symmetric.
        shift = min(thresholds[k + 1] - thresholds[k - 1], 2.0) * random.standard_normal() / np.sqrt(below + above)
        if shift * down <= -1 or shift * up >= 1:
            continue
        if _span(thresholds) + shift * ((k == len(thresholds) - 2) - (k == 1)) > records.widest_span:
            continue
        jacobian = below * np.log1p(shift * down) + above * np.log1p(-shift * up)
        if accepts(jacobian - shift * linear - shift * shift * quadratic / 2, random):
            for i in range(starts[k - 1], starts[k + 1]):
                move = shift * (1 - abs(liabilities[i] - here) * (down if i < starts[k] else up))
                liabilities[i] += move
                residuals[i] += move
            thresholds[k] += shift


@part
def _span(thresholds: np.ndarray) -> float:
    return thresholds[-2] - thresholds[1]


@part
def _free_thresholds(records: Records) -> int:
    """A lone threshold stays at 0, since the intercept does its work."""
    return len(records.thresholds) - 2 if len(records.thresholds) > 3 else 0


@part
def stretch_everything(
    records: Records, design: Design, terms: tuple[TermState, TermState], count: int, random: Generator
) -> None:
    """The classes stay the same when the whole scale is stretched, so draw the stretch (Liu and Sabatti 2000)."""
    squares = 0.0
    for i in range(len(records.residuals)):
        squares += records.weights[i] * records.residuals[i] ** 2
    for coefficient in design.coefficients:
        squares += design.column_precision * coefficient**2
    for factor in range(len(design.levels)):
        for level in range(design.level_starts[factor], design.level_starts[factor + 1]):
            squares += design.level_effects[level] ** 2 / design.factor_variances[factor]
    free = len(records.residuals) + len(design.coefficients) + len(design.level_effects) + _free_thresholds(records)
    stretch = np.sqrt(2 * random.standard_gamma(free / 2) / squares)
    log_ratio = 0.0
    for k in range(count):
        log_ratio += log_ratio_of_spread(terms[k], spread_factor(terms[k], stretch))
    if stretch * _span(records.thresholds) <= records.widest_span and accepts(log_ratio, random):
        for k in range(count):
            stretch_term(terms[k], stretch)
        for array in (
            records.liabilities,
            records.residuals,
            records.thresholds[1:-1],
            design.coefficients,
            design.level_effects,
        ):
            for i in range(len(array)):
                array[i] *= stretch
