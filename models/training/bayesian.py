"""What the Bayesian regressions share: a training posed to the sampler, and its posterior as a fit.

A continuous trait is y = Xb + Ua + Sd + e. An ordinal or binary one is the class in which that sum falls, between
thresholds, with a residual variance of 1. Default priors are those of BGLR (Perez and de los Campos 2014).
"""

from abc import abstractmethod

import numpy as np
from pydantic import Field

from models.fitting.bayes.chain import FIXED_VARIANCE, Problem
from models.fitting.bayes.packing import Packed
from models.fitting.bayes.sampler import FINAL, FOLD, Schedule
from models.fitting.bayes.state import Prior
from models.fitting.scores import Factor
from models.genotypes.plants import Plants
from models.numerics.cost import Cost, Sizes
from models.numerics.least_squares import LeastSquares
from models.numerics.tiny import TINY
from models.training.contract import Method, Training
from models.training.posterior_fit import PosteriorFit
from models.training.posterior_summary import Units, summarise

RESIDUAL_FREEDOM = 5.0
SPREAD_SHAPE = 1.1
INTERCEPT = 3.0  # its column's value, which widens its prior
USUAL_ITERATIONS = 2000  # that the estimate of cost allows a chain for converging
LEAST_SPREAD = 1e-3  # of the trait's SD, so that priors stay proper where covariates explain all


class Bayesian(Schedule, Method):
    dominance: bool = Field(False, description="Also fit dominance effects, with parameters of their own")
    r2: float = Field(0.5, ge=0.01, le=0.99, description="The share of the variance that the priors expect of markers")

    @abstractmethod
    def prior(self, share: float, marker_variance: float) -> tuple[Prior, float]:
        """Return a term's prior and the mode of its spread, from its share of the variance and its markers' total."""

    def cost(self, sizes: Sizes) -> Cost:
        """Return the chains' cost. One that runs until it converges is taken to need 2,000 iterations."""
        n = sizes.samples
        columns = sizes.inputs * (1 + self.dominance)
        sweeps = self.chains * (self.iterations or min(USUAL_ITERATIONS, self.max_iterations))
        return Cost(sweeps * (1e-6 + columns * (5e-9 + 3e-11 * n)), (n + 2000) * columns)

    def fit(self, training: Training) -> PosteriorFit:
        codings, warnings = training.codings(self.dominance)
        problem, units = self.pose(training, list(codings.values()))
        posterior = self.sample(problem, training.seed, FINAL if training.final else FOLD, training.progress)
        return summarise(posterior, units, list(codings), training.known_markers, self.iterations is not None, warnings)

    def pose(self, training: Training, codings: list[Plants]) -> tuple[Problem, Units]:
        """Return the regression as the sampler takes it, and the units that lead back to the trait's scale."""
        scores = training.scores
        if scores and np.ptp(scores.values) > 0:
            order = np.argsort(scores.values, kind="stable")
            classes, y = np.unique(scores.values[order], return_inverse=True)
            plants = scores.plants[order]
            weights = scores.weights[order]
            covariates = scores.covariates[order]
            factors = [Factor(factor.levels[order], factor.random) for factor in scores.factors]
            centre = 0.0
            spread = 1.0
        else:
            centre = float(training.y.mean())
            spread = _spread(training)
            classes = None
            factors = []
            y = (training.y - centre) / spread
            plants = np.arange(len(training.y))
            weights = training.weights
            covariates = training.covariates

        ranges = np.ptp(covariates, axis=0)
        covariates = covariates / np.maximum(ranges, TINY) * (ranges > 0)
        known = training.plants.columns(training.known_markers)[plants]
        packs = [Packed.of(coding, np.bincount(plants, weights / weights.mean())) for coding in codings]
        totals = [max(pack.lengths.sum(dtype=np.float64) / len(y), 1.0) for pack in packs]
        priors, starts = zip(*(self.prior(self.r2 / len(packs), total) for total in totals), strict=True)
        problem = Problem(
            y=y,
            is_ordinal=classes is not None,
            plants=plants,
            weights=weights / weights.mean(),
            fixed=np.column_stack([np.full(len(y), INTERCEPT), known, covariates]),
            fixed_precision=0.0 if classes is None else 1 / FIXED_VARIANCE,
            factors=factors,
            residual_prior=(RESIDUAL_FREEDOM, (1 - self.r2) * (RESIDUAL_FREEDOM + 2)),
            packs=packs,
            priors=list(priors),
            starts=list(starts),
        )
        return problem, Units(centre, spread, float(weights.mean()), classes, scores.scale if scores else None)


def _spread(training: Training) -> float:
    """The SD that priors are scaled to. What covariates explain, such as a site's effect, must not inflate it."""
    n = len(training)
    fit = LeastSquares.of(np.column_stack([np.ones(n), training.covariates]), training.y, training.weights)
    return max(float(np.sqrt(fit.mean_square * n / max(n - fit.rank, 1))), LEAST_SPREAD * float(training.y.std()))
