"""The steps of an iteration that every trait has."""

import numpy as np
from numpy.random import Generator

from models.fitting.bayes.priors import (
    accepts,
    draw_hyperparameters,
    log_ratio_of_spread,
    prepare_sweep,
    spread_factor,
    stretch_term,
)
from models.fitting.bayes.state import SPREAD, Design, Records, TermState
from models.fitting.bayes.sweep import sweep
from models.numerics.jit import part

# A weak prior on a random factor's variance, on the liability's scale.
FACTOR_FREEDOM = 2.0
FACTOR_SCALE = 0.5


@part
def draw_design(design: Design, records: Records, random: Generator) -> None:
    residuals = records.residuals
    weights = records.weights
    variance = records.residual_variance[0]
    for k in range(len(design.columns)):
        column = design.columns[k]
        old = design.coefficients[k]
        score = design.column_lengths[k] * old
        for i in range(len(residuals)):
            score += column[i] * weights[i] * residuals[i]
        precision = design.column_lengths[k] / variance + design.column_precision
        design.coefficients[k] = new = score / variance / precision + random.standard_normal() / np.sqrt(precision)
        for i in range(len(residuals)):
            residuals[i] += column[i] * (old - new)
    for factor in range(len(design.levels)):
        levels = design.levels[factor]
        effects = design.level_effects
        squares = 0.0
        first, last = design.level_starts[factor], design.level_starts[factor + 1]
        for i in range(len(residuals)):
            residuals[i] += effects[levels[i]]
        for level in range(first, last):
            effects[level] = 0
        for i in range(len(residuals)):
            effects[levels[i]] += weights[i] * residuals[i]
        for level in range(first, last):
            precision = design.level_weights[level] / variance + 1 / design.factor_variances[factor]
            effects[level] = effects[level] / variance / precision + random.standard_normal() / np.sqrt(precision)
            squares += effects[level] ** 2
        for i in range(len(residuals)):
            residuals[i] -= effects[levels[i]]
        if design.is_random[factor]:
            chi_square = 2 * random.standard_gamma((last - first + FACTOR_FREEDOM) / 2)
            design.factor_variances[factor] = (squares + FACTOR_SCALE) / chi_square


@part
def draw_term(
    term: TermState, records: Records, plant_weights: np.ndarray, scratch: np.ndarray, random: Generator
) -> None:
    """A plant's records enter the sweep as one, so its cost does not grow with their number."""
    residuals = records.residuals
    weights = records.weights
    plants = records.plants
    values = term.values
    variance = records.residual_variance[0]
    for plant in range(len(values)):
        scratch[plant] = 0
    for i in range(len(residuals)):
        plant = plants[i]
        scratch[plant] += weights[i] * residuals[i]
        residuals[i] += values[plant]
    for plant in range(len(values)):
        values[plant] += scratch[plant] / plant_weights[plant]

    prepare_sweep(term, variance, random)
    sweep(term, scratch, plant_weights)
    draw_hyperparameters(term, variance, random)

    # Given many effects, their spread is all but fixed. Stretching both together frees it (Yu and Meng 2011).
    length = 1e-30
    score = 0.0
    for plant in range(len(values)):
        values[plant] -= scratch[plant] / plant_weights[plant]
        length += plant_weights[plant] * values[plant] ** 2
        score += values[plant] * scratch[plant]
    stretch = 1 + score / length + random.standard_normal() * np.sqrt(variance / length)
    if stretch > 0 and accepts(log_ratio_of_spread(term, spread_factor(term, stretch)) - np.log(stretch), random):
        stretch_term(term, stretch)
    for i in range(len(residuals)):
        residuals[i] -= values[plants[i]]


@part
def draw_residual_variance(records: Records, terms: tuple[TermState, TermState], count: int, random: Generator) -> None:
    """The LASSO's rate, lambda / sigma, is held instead of lambda, so that the markers do not tie the variance down."""
    freedom, squares = records.residual_prior
    for i in range(len(records.residuals)):
        squares += records.weights[i] * records.residuals[i] ** 2
    proposal = squares / (2 * random.standard_gamma((len(records.residuals) + freedom) / 2))
    factor = proposal / records.residual_variance[0]
    log_ratio = 0.0
    for k in range(count):
        log_ratio += log_ratio_of_spread(terms[k], factor) if terms[k].prior.lasso else 0.0
    if accepts(log_ratio, random):
        records.residual_variance[0] = proposal
        for k in range(count):
            terms[k].hyperparameters[SPREAD] *= factor if terms[k].prior.lasso else 1.0
