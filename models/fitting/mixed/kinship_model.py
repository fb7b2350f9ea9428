"""The mixed model solved among plants, by a Cholesky factor of V.

No kinship is inverted, so clones and fewer markers than plants need no care.
"""

from dataclasses import dataclass

import numpy as np

from models.fitting.mixed.lanczos import approximate_variances
from models.fitting.mixed.solver import LARGE, GenomicSolver
from models.numerics import cholesky
from models.numerics.jit import kernel

LEAST_SHARE = 0.02  # of the variance. With less, the shortcuts that divide by it lose too many digits


@dataclass(frozen=True)
class KinshipModel(GenomicSolver["Solution"]):
    kinships: list[np.ndarray]

    def solve(self, variances: np.ndarray) -> "Solution":
        return Solution(self, variances)

    def _mean_diagonals(self) -> list[float]:
        return [kinship.diagonal().mean(dtype=np.float64) for kinship in self.kinships]

    def _start(self, shares: np.ndarray) -> tuple[float, float]:
        pooled = self.kinships[0] if len(shares) == 1 else _combine(self.kinships, shares, np.float32)
        return approximate_variances(pooled, self.y, self.fixed, self.weights)


class Solution:
    """The model solved at given variances. A large and well-conditioned V is factorised in float32."""

    def __init__(self, model: KinshipModel, variances: np.ndarray) -> None:
        self.model = model
        self.variances = variances
        self.shares = variances * model.sizes / (variances @ model.sizes)
        single = len(model.y) > LARGE and self.shares[-1] > LEAST_SHARE
        self.rounding = 0.02 if single else 1e-8
        # The factor is of V / s_e, which keeps float32 in range whatever the trait's unit.
        covariance = _combine(model.kinships, variances[:-1] / variances[-1], np.float32 if single else np.float64)
        covariance[np.diag_indices_from(covariance)] += 1 / model.weights
        self.factor = cholesky.factorise(covariance)
        self.solved_fixed = self._solve(model.fixed)
        self.fixed_covariance = np.linalg.inv(model.fixed.T @ self.solved_fixed)
        offsets, deviations, *_ = model.least_squares
        self.fixed_effects = offsets + self.fixed_covariance @ (self.solved_fixed.T @ deviations)
        self.coefficients = self._project(deviations)  # Py: the BLUP of u_k is s_k K_k Py
        log_determinant = 2 * np.log(self.factor.diagonal(), dtype=np.float64).sum()
        log_determinant += len(model.y) * np.log(variances[-1]) - np.linalg.slogdet(self.fixed_covariance)[1]
        self.log_likelihood = float(-(log_determinant + deviations @ self.coefficients) / 2)

    def derivatives(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the score and the average information. This overwrites the factor, to save a copy of it."""
        model = self.model
        operands = np.column_stack([self.coefficients, self.solved_fixed])
        images = [_times(kinship, operands) for kinship in model.kinships] + [operands / model.weights[:, None]]
        working = np.column_stack([image[:, 0] for image in images])
        information = working.T @ self._project(working) / 2
        fixed_parts = [np.sum(self.fixed_covariance * (self.solved_fixed.T @ image[:, 1:])) for image in images]
        score = (self.coefficients @ working - self._traces() + fixed_parts) / 2
        return score, (information + information.T) / 2

    def _traces(self) -> np.ndarray:
        """tr(V^-1 K_k). Weighted by the variances they sum to n, so a lone kinship's follows from the residual's."""
        model = self.model
        factor = self.__dict__.pop("factor")
        if len(model.kinships) == 1 and self.shares[0] > LEAST_SHARE:
            residual = column_squares(cholesky.invert_factor(factor)) @ (1 / model.weights)
            return np.array([len(factor) - residual, residual]) / self.variances
        inverse = cholesky.invert(factor)
        traces = [_trace_of_product(inverse, kinship) for kinship in model.kinships]
        return np.array([*traces, inverse.diagonal() @ (1 / model.weights)]) / self.variances[-1]

    def _solve(self, right: np.ndarray) -> np.ndarray:
        return cholesky.solve(self.factor, right) / self.variances[-1]

    def _project(self, right: np.ndarray) -> np.ndarray:
        return self._solve(right) - self.solved_fixed @ (self.fixed_covariance @ (self.solved_fixed.T @ right))


def _combine(kinships: list[np.ndarray], multipliers: np.ndarray, dtype: type[np.floating]) -> np.ndarray:
    """The sum of the kinships, each times its multiplier."""
    total = np.multiply(kinships[0], multipliers[0], dtype=dtype)
    for kinship, multiplier in zip(kinships[1:], multipliers[1:], strict=True):
        total += np.multiply(kinship, multiplier, dtype=dtype)
    return total


@kernel
def _times(matrix: np.ndarray, operands: np.ndarray) -> np.ndarray:
    """A float32 matrix times a few float64 columns, summed in float64."""
    columns = np.ascontiguousarray(operands.T)
    product = np.empty(operands.shape)
    for i in range(len(matrix)):
        for k in range(len(columns)):
            total = 0.0
            for j in range(len(matrix)):
                total += matrix[i, j] * columns[k, j]
            product[i, k] = total
    return product


@kernel
def _trace_of_product(one: np.ndarray, other: np.ndarray) -> float:
    """Of two symmetric matrices, read from their lower triangles."""
    total = 0.0
    for i in range(len(one)):
        for j in range(i):
            total += 2.0 * one[i, j] * other[i, j]
        total += np.float64(one[i, i]) * other[i, i]
    return total


@kernel
def column_squares(triangle: np.ndarray) -> np.ndarray:
    """Return the sum of squares of each column of a lower triangle."""
    totals = np.zeros(len(triangle))
    for i in range(len(triangle)):
        for j in range(i + 1):
            totals[j] += np.float64(triangle[i, j]) ** 2
    return totals
