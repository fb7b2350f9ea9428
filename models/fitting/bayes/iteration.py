"""The Gibbs sampler's loop: the one entry from Python to the steps of this package."""

import numpy as np
from numpy.random import Generator

from models.fitting.bayes.liabilities import draw_liabilities, draw_thresholds, stretch_everything
from models.fitting.bayes.state import Design, Records, Sums, TermState
from models.fitting.bayes.steps import draw_design, draw_residual_variance, draw_term
from models.fitting.bayes.sweep import add_weighted_values
from models.numerics.jit import kernel, part

WATCHED_PLANTS = 32
CLEARING_INTERVAL = 64  # iterations, over which float32's rounding stays negligible


@kernel
def advance(
    terms: tuple[TermState, TermState],
    count: int,
    records: Records,
    design: Design,
    plant_weights: np.ndarray,
    scratch: np.ndarray,
    sums: Sums,
    first: int,
    last: int,
    random: Generator,
) -> None:
    """Run a stretch's iterations from `first` to `last`, on the first `count` terms."""
    for iteration in range(first, last):
        if iteration % CLEARING_INTERVAL == 0:
            _clear_rounding(terms, count, records, design, plant_weights, scratch)
        if len(records.thresholds):
            draw_liabilities(records, random)
            draw_thresholds(records, random)
        draw_design(design, records, random)
        for k in range(count):
            draw_term(terms[k], records, plant_weights, scratch, random)
        if len(records.thresholds):
            stretch_everything(records, design, terms, count, random)
        else:
            draw_residual_variance(records, terms, count, random)
        if iteration % sums.thin == 0:
            for k in range(count):
                _keep_effects(terms[k].effects, sums, k, iteration)
        if iteration % sums.trace_every == 0:
            _trace(terms, count, records, design, sums.trace[iteration // sums.trace_every])


@part
def _clear_rounding(
    terms: tuple[TermState, TermState],
    count: int,
    records: Records,
    design: Design,
    plant_weights: np.ndarray,
    scratch: np.ndarray,
) -> None:
    """Recompute values and residuals from the effects. Every stretch multiplies their rounding errors."""
    residuals = records.residuals
    for i in range(len(residuals)):
        residuals[i] = records.liabilities[i]
        for k in range(len(design.columns)):
            residuals[i] -= design.columns[k, i] * design.coefficients[k]
        for factor in range(len(design.levels)):
            residuals[i] -= design.level_effects[design.levels[factor, i]]
    for k in range(count):
        values = terms[k].values
        for plant in range(len(values)):
            scratch[plant] = 0
        add_weighted_values(terms[k], scratch, plant_weights)
        for plant in range(len(values)):
            values[plant] = scratch[plant] / plant_weights[plant]
        for i in range(len(residuals)):
            residuals[i] -= values[records.plants[i]]


@part
def _keep_effects(effects: np.ndarray, sums: Sums, term: int, iteration: int) -> None:
    totals = sums.effects[term]
    squares = sums.squares[term]
    inclusions = sums.inclusions[term]
    for j in range(len(effects)):
        effect = np.float64(effects[j])
        totals[j] += effect
        squares[j] += effect * effect
        inclusions[j] += effect != 0
    if iteration % sums.draw_every == 0:
        draw = sums.draws[iteration // sums.draw_every, term]
        for j in range(len(effects)):
            draw[j] = effects[j]


@part
def _trace(terms: tuple[TermState, TermState], count: int, records: Records, design: Design, row: np.ndarray) -> None:
    """In the order that `models.fitting.bayes.chain.Chain.figures` names."""
    row[0] = records.residual_variance[0]
    row[1] = 0
    row[2] = 0
    for factor in range(len(design.levels)):
        row[1] += design.factor_variances[factor] * design.is_random[factor]
    for level in range(len(design.level_effects)):
        row[2] += design.level_effects[level] * design.level_weights[level] / len(records.weights)
    watched = row[-WATCHED_PLANTS:]
    place = 3
    for k in range(count):
        values = terms[k].values
        total = 0.0
        squares = 0.0
        for plant in range(len(values)):
            total += values[plant]
            squares += values[plant] ** 2
        row[place] = (squares - total * total / len(values)) / (len(values) - 1)
        row[place + 1] = terms[k].hyperparameters[0]
        row[place + 2] = terms[k].hyperparameters[1]
        place += 3
        for i in range(WATCHED_PLANTS):
            watched[i] += values[i * len(values) // WATCHED_PLANTS]
    for array in (design.coefficients, records.thresholds[1:-1]):
        for value in array:
            row[place] = value
            place += 1
