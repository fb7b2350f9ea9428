"""Running chains side by side, for a given length or until their predictions have converged."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from models.base.parameters import Parameters
from models.fitting.bayes.chain import Chain, Problem, Stretch
from models.fitting.bayes.diagnostics import diagnose
from models.numerics.threads import in_parallel

FIRST_BURN_IN = 200
TRACE_ROWS = 20_000  # of a chain of given length
MAX_R_HAT = 1.02
MIN_DRAWS = 8  # a chain's halves need four each for its diagnostics
BURN_IN_ONE_IN = 5  # iterations are dropped by default, while a chain forgets its start


@dataclass(frozen=True)
class Goal:
    """How precise a posterior must be."""

    effective_samples: int  # of every watched plant's genomic value
    draws: int  # of all effects, which candidates' intervals come from
    least_work: int  # of a chain: a small problem can be far more precise than it must, in a fraction of a second


FINAL = Goal(effective_samples=1000, draws=256, least_work=4 * 10**9)
FOLD = Goal(effective_samples=200, draws=32, least_work=0)


@dataclass(frozen=True)
class Posterior:
    """What the chains kept after their burn-in."""

    chains: list[Chain]
    stretches: list[list[Stretch]]  # by chain
    goal: Goal

    @cached_property
    def figures(self) -> dict[str, np.ndarray]:
        """The traced figures by name, each as [chain, row, ...]."""
        traces = [np.concatenate([stretch.sums.trace for stretch in kept]) for kept in self.stretches]
        return self.chains[0].figures(np.array(traces))

    @cached_property
    def value_diagnostics(self) -> tuple[float, float]:
        """The worst R-hat and effective sample size among the watched plants."""
        values = self.figures["values"]
        if self.chains[0].problem.is_ordinal:  # scores depend on a liability's share of the whole spread
            values = values / np.sqrt(1 + self.figures["variances"].sum(axis=-1, keepdims=True))
        r_hats, sizes = diagnose(values)
        return float(r_hats.max()), float(sizes.min())

    @property
    def converged(self) -> bool:
        r_hat, size = self.value_diagnostics
        return r_hat <= MAX_R_HAT and size >= self.goal.effective_samples

    def mean(self, name: str) -> np.ndarray:
        """Return the mean of the "effects", their "squares" or their "inclusions", as [term, marker]."""
        stretches = [stretch for kept in self.stretches for stretch in kept]
        return np.sum([getattr(stretch.sums, name) for stretch in stretches], axis=0) / sum(s.kept for s in stretches)

    def draws(self) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """Return evenly spaced draws of the effects, as [draw, term, marker], and those iterations' figures."""
        sums = [stretch.sums for kept in self.stretches for stretch in kept]
        effects = [draw for kept in sums for draw in kept.draws]
        rows = np.concatenate([kept.trace[:: kept.draw_every // kept.trace_every] for kept in sums])
        chosen = np.linspace(0, len(rows) - 1, min(self.goal.draws, len(rows))).astype(int)
        return np.array([effects[index] for index in chosen]), self.chains[0].figures(rows[chosen])


class Schedule(Parameters):
    iterations: int | None = Field(
        None, ge=10, le=10_000_000, description="For each chain, burn-in included. Unset: until predictions converge"
    )
    burn_in: int | None = Field(None, ge=0, le=10_000_000, description="Unset: a fifth of the iterations")
    thin: int = Field(1, ge=1, le=1000, description="Keep one iteration in this many")
    chains: int = Field(2, ge=1, le=16)
    max_iterations: int = Field(50_000, ge=1000, le=1_000_000, description="The cap when `iterations` is unset")

    @model_validator(mode="after")
    def _keeps_enough(self) -> Self:
        total = self.iterations or self.max_iterations
        if total - (total // BURN_IN_ONE_IN if self.burn_in is None else self.burn_in) < MIN_DRAWS * self.thin:
            raise ValueError("`burn_in` and `thin` leave fewer than 8 draws. Raise `iterations` or `max_iterations`")
        return self

    def sample(self, problem: Problem, seed: int, goal: Goal, progress: Callable[[float], None]) -> Posterior:
        """Run the chains for their set length, or else until they reach the goal, and return their posterior."""
        chains = [Chain(problem, seed, number) for number in range(self.chains)]

        def run(iterations: int, trace_every: int, draws: int) -> list[Stretch]:
            draw_every = trace_every * max(iterations * self.chains // (trace_every * draws), 1)
            return in_parallel(lambda chain: chain.run(iterations, self.thin, trace_every, draw_every, report), chains)

        def report() -> None:
            """With no set length the bar slows as it fills."""
            done = np.mean([chain.iterations for chain in chains])
            progress(done / self.iterations if self.iterations else done / (done + 2000))

        if self.iterations:
            burn_in = self.iterations // BURN_IN_ONE_IN if self.burn_in is None else self.burn_in
            run(burn_in, self.thin * (burn_in + 1), 1)
            length = self.iterations - burn_in
            stretches = run(length, self.thin * math.ceil(length / (self.thin * TRACE_ROWS)), goal.draws)
            return Posterior(chains, [[stretch] for stretch in stretches], goal)

        done = FIRST_BURN_IN if self.burn_in is None else self.burn_in
        run(done, self.thin * (done + 1), 1)
        rounds: list[list[Stretch]] = []
        first_length = max(goal.effective_samples * self.thin // self.chains, goal.least_work // chains[0].work)
        while True:
            length = max(done // 2 if rounds else first_length, MIN_DRAWS * self.thin)
            length = min(length, self.max_iterations - done)
            rounds.append(run(length, self.thin, goal.draws // 2))
            done += length
            if self.burn_in is None:  # it grows with the chain, to a fifth or a little less
                while len(rounds) > 1 and rounds[1][0].start <= done // BURN_IN_ONE_IN:
                    del rounds[0]
            posterior = Posterior(chains, [list(kept) for kept in zip(*rounds, strict=True)], goal)
            if posterior.converged or done >= self.max_iterations:
                return posterior
