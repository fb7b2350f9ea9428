"""A regression as the sampler takes it, and one Markov chain on it, run a stretch at a time."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from models.fitting.bayes.iteration import WATCHED_PLANTS, advance
from models.fitting.bayes.liabilities import FAR
from models.fitting.bayes.packing import BLOCK, Packed, padded
from models.fitting.bayes.state import Design, Prior, Records, Sums, TermState
from models.fitting.scores import Factor
from models.numerics.threads import blocks

# A threshold model's fixed effects need a proper prior: all carriers of a resistance gene may share one score.
FIXED_VARIANCE = 9.0
WORK_BETWEEN_REPORTS = 10**9  # in calls read, some 50 ms
# Flat priors on thresholds reward stretching the scale without end once markers can fit every plant. So the thresholds
# may spread only this many times as far as with no effects at all, which bounds the explained variance at 94%.
WIDEST_STRETCH = 4
ROUNDING = 1e-10  # an eigenvalue this small beside the largest is that of effects that overlap
SHORTEST_RUN = 20  # iterations between reports, so that calling the kernel costs little


@dataclass(frozen=True)
class Problem:
    """A regression as chains share it: the observations, the packed markers and the priors."""

    y: np.ndarray  # standardised values, or else class numbers, ascending from 0 with none skipped
    is_ordinal: bool
    plants: np.ndarray  # each record's
    weights: np.ndarray  # of mean 1
    fixed: np.ndarray  # [record, effect]
    fixed_precision: float
    factors: list[Factor]
    residual_prior: tuple[float, float]
    packs: list[Packed]
    priors: list[Prior]
    starts: list[float]  # each term's spread

    @cached_property
    def fixed_axes(self) -> tuple[np.ndarray, np.ndarray]:
        """Lengths and directions of the fixed effects' principal axes. Drawn one by one, they are a joint draw."""
        lengths, directions = np.linalg.eigh(self.fixed.T * self.weights @ self.fixed)
        estimable = lengths > ROUNDING * lengths[-1]
        return lengths[estimable], directions[:, estimable]


@dataclass(frozen=True)
class Stretch:
    """Some consecutive iterations of a chain, and what was kept of them."""

    start: int
    kept: int  # how many iterations the sums hold
    sums: Sums


class Chain:
    def __init__(self, problem: Problem, seed: int, number: int) -> None:
        """Chains start far apart, so that their agreement means something."""
        self.problem = problem
        self.random = np.random.default_rng([seed, number])
        self.iterations = 0
        self.plant_weights = padded(np.bincount(problem.plants, problem.weights))
        self.scratch = padded(np.zeros(problem.plants.max() + 1))
        self.records = _records(problem)
        self.design = _design(problem)
        self.terms = [
            _term(pack, prior, spread, problem.plants.max() + 1, number)
            for pack, prior, spread in zip(problem.packs, problem.priors, problem.starts, strict=True)
        ]
        markers = sum(term.markers for term in self.terms)
        self.work = markers * (len(self.scratch) + 100) + 500 * len(problem.plants) + 50_000  # of an iteration

    @property
    def _trace_widths(self) -> list[int]:
        """A trace's columns for the residual and factors, the terms, the fixed effects and the thresholds."""
        return [3, 3 * len(self.terms), len(self.design.columns), len(self.records.thresholds[1:-1])]

    def run(
        self, iterations: int, thin: int, trace_every: int, draw_every: int, progress: Callable[[], None]
    ) -> Stretch:
        """Run more iterations, and return what was kept. `thin` divides `trace_every`, which divides `draw_every`."""
        shape = len(self.terms), len(self.terms[0].effects)
        columns = sum(self._trace_widths) + WATCHED_PLANTS
        trace = np.zeros((math.ceil(iterations / trace_every), columns))
        draws = np.empty((math.ceil(iterations / draw_every), *shape), np.float32)
        sums = Sums(
            np.zeros(shape), np.zeros(shape), np.zeros(shape, np.int32), trace, draws, thin, trace_every, draw_every
        )
        state = (
            (self.terms[0], self.terms[-1]),
            len(self.terms),
            self.records,
            self.design,
            self.plant_weights,
            self.scratch,
        )
        for part in blocks(iterations, max(WORK_BETWEEN_REPORTS // self.work, SHORTEST_RUN)):
            progress()
            advance(*state, sums, part.start, part.stop, self.random)
            self.iterations += part.stop - part.start
        return Stretch(self.iterations - iterations, math.ceil(iterations / thin), sums)

    def figures(self, trace: np.ndarray) -> dict[str, np.ndarray]:
        """Return a trace's columns by name. Those of terms have the term on their last axis."""
        ends = np.cumsum(self._trace_widths)
        first, terms, coefficients, thresholds, watched = np.split(trace, ends, axis=-1)
        return {
            "residual_variance": first[..., 0],
            "factor_variance": first[..., 1],
            "factor_mean": first[..., 2],
            "variances": terms[..., 0::3],
            "spreads": terms[..., 1::3],
            "inclusions": terms[..., 2::3],
            "fixed_effects": coefficients @ self.problem.fixed_axes[1].T,
            "thresholds": thresholds,
            "values": watched,
        }


def _records(problem: Problem) -> Records:
    y = problem.y.astype(np.float64)
    starts = np.zeros(0, np.int64)
    thresholds = np.zeros(0)
    if problem.is_ordinal:
        starts = np.cumsum([0, *np.bincount(problem.y)])
        cuts = ndtri(starts[1:-1] / len(y))
        middles = ndtri((starts[:-1] + starts[1:]) / 2 / len(y))
        y = middles[problem.y] - cuts[0]
        thresholds = np.array([-FAR, *(cuts - cuts[0]), FAR])
    widest = WIDEST_STRETCH * float(thresholds[-2]) if problem.is_ordinal else 0.0
    variance = np.array([1.0 if problem.is_ordinal else 0.5])
    plants = problem.plants.astype(np.uint32)
    return Records(plants, problem.weights, y, y.copy(), variance, problem.residual_prior, starts, thresholds, widest)


def _design(problem: Problem) -> Design:
    lengths, directions = problem.fixed_axes
    starts = np.cumsum([0, *(factor.levels.max() + 1 for factor in problem.factors)])
    levels = np.array([factor.levels for factor in problem.factors], np.uint32).reshape(-1, len(problem.y))
    levels += starts[:-1, None].astype(np.uint32)
    is_random = np.array([factor.random for factor in problem.factors], bool)
    return Design(
        columns=np.ascontiguousarray((problem.fixed @ directions).T),
        column_lengths=lengths,
        column_precision=problem.fixed_precision,
        coefficients=np.zeros(len(lengths)),
        levels=levels,
        level_starts=starts,
        level_weights=np.bincount(levels.ravel(), np.tile(problem.weights, len(levels))).astype(np.float64),
        level_effects=np.zeros(starts[-1]),
        factor_variances=np.where(is_random, 0.25, FIXED_VARIANCE),
        is_random=is_random,
    )


def _term(pack: Packed, prior: Prior, spread: float, plants: int, chain: int) -> TermState:
    """Even chains start with few large effects, and odd ones with many small."""
    expected = prior.counts_in / (prior.counts_in + prior.counts_out)
    inclusion = expected if chain % 2 else expected / 10
    spread *= (4 if chain % 2 else 1) if prior.lasso else expected / inclusion
    effects, variances, gains, noises = np.zeros((4, len(pack.codes) * BLOCK), np.float32)
    bars = np.full(len(effects), -1, np.float32)
    values = np.zeros(plants)
    return TermState(
        prior=prior,
        markers=len(pack.offsets),
        codes=pack.codes,
        grams=pack.grams,
        converted=padded(np.zeros(2 * pack.codes.shape[1])),
        lengths=pack.lengths,
        effects=effects,
        variances=variances,
        gains=gains,
        noises=noises,
        bars=bars,
        values=values,
        hyperparameters=np.array([spread, inclusion]),
    )
