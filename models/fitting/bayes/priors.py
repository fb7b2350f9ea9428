"""The two priors on marker effects, as what they hand to the sweep and how their own parameters move.

LASSO (Park and Casella 2008): b is Laplace with rate lambda / sigma, that is normal with an exponential variance.
BayesB (Meuwissen, Hayes and Goddard 2001): b is zero, or with probability pi normal with variance S / chi2(5).
"""

import numpy as np
from numpy import float32 as f32
from numpy.random import Generator

from models.fitting.bayes.state import INCLUSION, SPREAD, TermState
from models.numerics.draws import log, normals, uniforms
from models.numerics.jit import part

SLAB_FREEDOM = 5
NEVER_CERTAIN = 1e-12  # keeps the odds of inclusion finite


@part
def prepare_sweep(term: TermState, residual_variance: float, random: Generator) -> None:
    """Draw each effect's variance, and from it the sweep's gain, noise and bar."""
    key = int(random.random() * 2.0**53)
    spread = term.hyperparameters[SPREAD]
    inclusion = term.hyperparameters[INCLUSION]
    effects = term.effects
    variances = term.variances
    noises = term.noises
    lengths = term.lengths
    gains = term.gains
    bars = term.bars
    precision = f32(1 / residual_variance)
    markers = len(effects)
    for j in range(markers):
        noises[j], variances[j] = normals(key, j)
    if term.prior.lasso:
        rate = f32(np.sqrt(spread / residual_variance))
        for j in range(markers):
            variances[j] = _lasso_variance(abs(effects[j]), rate, variances[j], uniforms(key, markers + j)[0])
    else:
        scale = f32(spread)
        prior_odds = f32(np.log(inclusion / (1 - inclusion)))
        for j in range(markers):
            u, v = uniforms(key, markers + j)
            w, toss = uniforms(key, 2 * markers + j)
            included = effects[j] != 0  # then its chi-square has a sixth degree of freedom
            square = f32(-2) * log(u * v * (w if included else f32(1))) + (f32(0) if included else variances[j] ** 2)
            variances[j] = variance = (scale + effects[j] ** 2) / square
            # Included when the log odds, prior + (r^2 precision^2 variance / growth - log(growth)) / 2, beat a toss.
            growth = f32(1) + lengths[j] * precision * variance
            odds = toss / (f32(1) - toss)
            bars[j] = (log(growth * odds * odds) - f32(2) * prior_odds) * growth / (precision * precision * variance)
    for j in range(markers):
        posterior = variances[j] / (f32(1) + lengths[j] * precision * variances[j])
        gains[j] = posterior * precision
        noises[j] *= np.sqrt(posterior)
    for j in range(term.markers, markers):
        noises[j] = 0  # so that padding stays at zero


@part
def _lasso_variance(size: f32, rate: f32, normal: f32, uniform: f32) -> f32:
    """The reciprocal of an inverse Gaussian (Michael, Schucany and Haas 1976), arranged to be stable at size 0."""
    scaled = size * rate
    square = normal * normal + f32(1e-12)
    root = scaled + f32(0.5) * (square + np.sqrt(square * (square + f32(4) * scaled)))
    return (root if uniform * (root + scaled) < root else scaled * scaled / root) / (rate * rate)


@part
def draw_hyperparameters(term: TermState, residual_variance: float, random: Generator) -> None:
    """With the variances that the data say nothing of integrated out: all under the LASSO, else those of zeros."""
    prior = term.prior
    effects = term.effects
    variances = term.variances
    hyperparameters = term.hyperparameters
    if prior.lasso:
        sizes = f32(0)
        for j in range(len(effects)):
            sizes += abs(effects[j])
        proposal = (random.standard_gamma(term.markers + 2 * prior.spread_shape) / sizes) ** 2 * residual_variance
        if accepts(prior.spread_rate * (hyperparameters[SPREAD] - proposal), random):
            hyperparameters[SPREAD] = proposal
    else:
        included = f32(0)
        precisions = f32(0)
        for j in range(len(effects)):
            included += f32(effects[j] != 0)
            precisions += f32(effects[j] != 0) / variances[j]
        shape = prior.spread_shape + included * SLAB_FREEDOM / 2
        hyperparameters[SPREAD] = random.standard_gamma(shape) / (prior.spread_rate + precisions / 2)
        inside = random.standard_gamma(prior.counts_in + included)
        outside = random.standard_gamma(prior.counts_out + term.markers - included)
        hyperparameters[INCLUSION] = min(max(inside / (inside + outside), NEVER_CERTAIN), 1 - NEVER_CERTAIN)


@part
def log_ratio_of_spread(term: TermState, factor: float) -> float:
    """Return the change in the log prior density of the log spread, when the spread is multiplied by a factor."""
    return term.prior.spread_shape * np.log(factor) - term.prior.spread_rate * term.hyperparameters[SPREAD] * (
        factor - 1
    )


@part
def spread_factor(term: TermState, stretch: float) -> float:
    """Return the factor by which stretching the effects multiplies their spread."""
    return 1 / (stretch * stretch) if term.prior.lasso else stretch * stretch


@part
def stretch_term(term: TermState, stretch: float) -> None:
    effects = term.effects
    values = term.values
    for j in range(len(effects)):
        effects[j] *= f32(stretch)
    for plant in range(len(values)):
        values[plant] *= stretch
    term.hyperparameters[SPREAD] *= spread_factor(term, stretch)


@part
def accepts(log_ratio: float, random: Generator) -> bool:
    """Return whether a Metropolis step with this log ratio is accepted."""
    return log_ratio > -random.standard_exponential()
