"""The mixed model y = Xb + Z_1 u_1 + ... + e, with independent levels u_k ~ N(0, s_k I) and e ~ N(0, s_e diag(1/w)).

Henderson's equations are C [b u] = M'Wy, where M = [X Z] and C = M'WM + diag(0, s_e/s_k). With p the rank of X, q_k a
term's number of levels and C^kk its block of C^-1:

    log likelihood = -((n - p) log s_e + sum(q_k log(s_k/s_e)) + log|C| + y'Py) / 2
    score_k        = (u_k'u_k + s_e tr(C^kk) - q_k s_k) / (2 s_k^2)
    information_kl = h_k' P h_l / 2,  where h_k = Z_k u_k / s_k and h_e = e / s_e

The residual's score follows from sum(s_k score_k) = (y'Py - n + p) / 2. A tiny ridge stands in for the zero, so X may
have any rank, and no level is a reference.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from models.fitting.mixed.reml import Maximum, maximise
from models.numerics.sparse_cholesky import Pattern, SparseFactor
from models.numerics.tiny import TINY

RIDGE = 1e-10
ROUNDING = 1e-6  # residuals this small beside the range are left by the ridge and by rounding
TERM_FLOOR = 1e-8  # of the total variance: as good as none, while the equations stay solvable
RESIDUAL_FLOOR = 1e-5  # higher, since the equations are divided by it
TOLERANCE = 3e-3  # at which REML stops, far within a standard error


class Equations:
    """Penalised least squares on covariates and factors. A factor is each record's level, numbered from 0."""

    def __init__(self, covariates: np.ndarray, factors: list[np.ndarray], weights: np.ndarray) -> None:
        records, slopes = covariates.shape
        self.factors = factors
        self.sizes = np.array([levels.max() + 1 for levels in factors], int)
        self.starts = slopes + np.append(0, np.cumsum(self.sizes))
        columns = np.column_stack([np.tile(np.arange(slopes), (records, 1)), *factors])
        columns[:, slopes:] += self.starts[:-1]
        values = np.column_stack([covariates, np.ones((records, len(factors)))])
        pointers = np.arange(records + 1) * columns.shape[1]
        self.design = sparse.csr_array((values.ravel(), columns.ravel(), pointers), (records, self.starts[-1]))
        self.weighted = sparse.csr_array(self.design.T * weights)
        self.pattern = Pattern(self.weighted @ self.design)

    def solve(self, factor: SparseFactor, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the effects and the residuals."""
        effects = factor.solve(self.weighted @ y)
        return effects, y - self.design @ effects

    def by_factor(self, effects: np.ndarray) -> list[np.ndarray]:
        """Return the effects of each factor's levels, without the slopes."""
        return np.split(effects, self.starts[:-1])[1:]


class FixedPart:
    """X: a mean, covariates and factors. Weights should average about 1."""

    def __init__(self, covariates: np.ndarray, factors: list[np.ndarray], weights: np.ndarray) -> None:
        slopes = (covariates - covariates.mean(axis=0)) * (np.ptp(covariates, axis=0) > 0)
        self.covariates = slopes / np.maximum(slopes.std(axis=0), TINY)
        self.factors = factors or [np.zeros(len(weights), int)]
        self.weights = weights
        self._equations = Equations(self.covariates, self.factors, weights)
        pattern = self._equations.pattern
        self.ridge = RIDGE * np.where(pattern.diagonal > 0, pattern.diagonal, 1)
        self.rank = round(len(self.ridge) - self.ridge @ SparseFactor(pattern, self.ridge).inverse_diagonal())
        self._factor = SparseFactor(pattern, self.ridge)

    def residuals(self, y: np.ndarray) -> np.ndarray:
        """Return what the fixed effects leave of y."""
        return self._equations.solve(self._factor, y - y.mean())[1]

    def explains(self, y: np.ndarray) -> bool:
        """Return whether the fixed effects leave nothing of y but rounding."""
        return bool(np.abs(self.residuals(y)).max() <= ROUNDING * np.ptp(y) or np.ptp(y) == 0)

    def spans(self, levels: np.ndarray) -> bool:
        """Return whether the fixed effects can stand in for any effects of this factor."""
        return self.explains(np.random.default_rng(0).normal(size=levels.max() + 1)[levels])


@dataclass(frozen=True)
class FactorModel:
    y: np.ndarray  # centred, since the ridge pulls towards zero
    fixed: FixedPart
    random: list[np.ndarray]

    def equations(self) -> Equations:
        """Return Henderson's equations, without the variances' penalties."""
        return Equations(self.fixed.covariates, [*self.fixed.factors, *self.random], self.fixed.weights)

    def fit(self, on_step: Callable[[], None] = lambda: None) -> Maximum["Solution"]:
        """Return the REML variances, and the solution at them."""
        equations = self.equations()
        terms = len(self.random)
        total = self.fixed.weights @ self.fixed.residuals(self.y) ** 2 / (len(self.y) - self.fixed.rank)

        def solve(variances: np.ndarray) -> Solution:
            on_step()
            return Solution(self, equations, variances)

        floors = total * np.append(np.full(terms, TERM_FLOOR), RESIDUAL_FLOOR)
        return maximise(solve, np.full(terms + 1, total / (terms + 1)), floors, tolerance=TOLERANCE)


class Solution:
    """The model solved at given variances."""

    def __init__(self, model: FactorModel, equations: Equations, variances: np.ndarray) -> None:
        self.model = model
        self.equations = equations
        self.variances = variances
        self._random = slice(len(model.fixed.factors), None)
        self._freedom = len(model.y) - model.fixed.rank
        sizes = equations.sizes[self._random]
        ratios = variances[-1] / variances[:-1]
        penalties = np.append(model.fixed.ridge, np.repeat(ratios, sizes))
        self.factor = SparseFactor(equations.pattern, penalties)
        self.effects, self.residuals = equations.solve(self.factor, model.y)
        self._squares = (model.fixed.weights @ self.residuals**2 + penalties @ self.effects**2) / variances[-1]
        log_determinant = self._freedom * np.log(variances[-1]) - sizes @ np.log(ratios) + self.factor.log_determinant
        self.log_likelihood = float(-(log_determinant + self._squares) / 2)
        self.rounding = 1e-6 + 1e-4 * (len(model.fixed.ridge) - model.fixed.rank)

    def fitted(self) -> list[np.ndarray]:
        """Return each factor's effect on each record: the fixed ones, then the random ones."""
        by_factor = zip(self.equations.by_factor(self.effects), self.equations.factors, strict=True)
        return [effects[levels] for effects, levels in by_factor]

    def derivatives(self) -> tuple[np.ndarray, np.ndarray]:
        equations = self.equations
        variances = self.variances[:-1]
        residual = self.variances[-1]
        working = np.array([*self.fitted()[self._random], self.residuals]) / self.variances[:, None]
        projected = np.array([equations.solve(self.factor, vector)[1] for vector in working])
        information = (working * self.model.fixed.weights) @ projected.T / (2 * residual)
        expected_squares = equations.by_factor(self.effects**2 + residual * self.factor.inverse_diagonal())
        totals = np.array([squares.sum() for squares in expected_squares[self._random]])
        score = (totals / variances - equations.sizes[self._random]) / (2 * variances)
        residual_score = ((self._squares - self._freedom) / 2 - score @ variances) / residual
        return np.append(score, residual_score), (information + information.T) / 2
