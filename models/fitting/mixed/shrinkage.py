"""Covariances among columns for prediction: unstructured ones, shrunk toward a simple form.

REML first fits the simple form. Among environments that is one correlation for all pairs, and among traits it is their
phenotypic correlations. Each covariance then gets an inverse Wishart prior with that mode, and moves to its posterior
mode. A step compares a term's quadratic form y'PKPy with its expectation tr(PK), as in the MM algorithm of Zhou et al.
(2019). It needs no information matrix, so a hundred columns cost little.

The columns must have about unit variance.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from models.fitting.mixed.column_model import ColumnModel
from models.fitting.mixed.column_solution import ColumnSolution

STEPS = 10  # of each stage, after which predictions hardly change
STRIDE = 0.9  # of a variance's full step, on the log scale. A whole one can overshoot
LEAST_VARIANCE = 0.005  # of a term, among plants
LEAST_EIGENVALUE = 0.05  # of phenotypic correlations
PRIOR_PLANTS = 8  # the prior's degrees of freedom, with two more for each column
PRIOR_CELLS = 4  # that draw an environment's residual variance toward the others'


def shrunken_covariances(model: ColumnModel, among_traits: bool, on_step: Callable[[], None]) -> list[np.ndarray]:
    """Return each term's covariance, with the residual's last."""
    forms = QuadraticForms(model, on_step)
    columns = model.cells.columns
    floors = [LEAST_VARIANCE / size * np.eye(columns) for size in model.sizes]
    simple = _among_traits(forms) if among_traits else _among_environments(forms)
    modes = [matrix + floor for matrix, floor in zip(simple, floors, strict=True)]
    covariances = modes
    for _ in range(STEPS):
        parts = list(zip(covariances, *forms.at(covariances), modes, strict=True))
        covariances = [_toward_posterior_mode(*part, PRIOR_PLANTS + 2 * columns) for part in parts]
        if not among_traits:
            covariances[-1] = _residual_step(*parts[-1][:3]) + floors[-1] / 10
    return covariances


@dataclass
class QuadraticForms:
    """The two sides of REML's equations, at covariances that change a little from one call to the next."""

    model: ColumnModel
    on_step: Callable[[], None]
    solution: ColumnSolution | None = None  # the latest

    def at(self, covariances: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """Return each term's quadratic form, and each one's expectation, as [term, column, column]."""
        self.solution = self.model.solve(covariances, self.solution, precise=False, on_step=self.on_step)
        observed, expected = zip(*self.solution.quadratic_forms(), strict=True)
        return np.array(observed, np.float64), np.array(expected, np.float64)


def _among_environments(forms: QuadraticForms) -> list[np.ndarray]:
    """Each genetic term has a main effect and an interaction, and each environment a residual variance."""
    model = forms.model
    identity = np.eye(model.cells.columns)
    shapes = np.array([np.ones_like(identity), identity])
    variances = np.outer(0.3 / model.sizes[:-1], [0.5, 0.5])
    residual = 0.4 / model.sizes[-1] * identity
    for _ in range(STEPS):
        observed, expected = forms.at([*np.tensordot(variances, shapes, 1), residual])
        variances *= _ratio(np.tensordot(observed[:-1], shapes.T), np.tensordot(expected[:-1], shapes.T))
        residual = _residual_step(residual, observed[-1], expected[-1])
    return [*np.tensordot(variances, shapes, 1), residual]


def _among_traits(forms: QuadraticForms) -> list[np.ndarray]:
    """Each term has a variance for each trait, and the phenotypic correlations."""
    model = forms.model
    grid = model.grid
    standard = grid.deviations / np.sqrt(grid.variances)[:, None]
    correlations = standard @ standard.T / (grid.observed @ grid.observed.T.astype(float) + PRIOR_PLANTS)
    np.fill_diagonal(correlations, 1)
    correlations = _power(correlations, 1, LEAST_EIGENVALUE)
    variances = np.outer(0.5 / model.sizes, np.ones(len(correlations)))
    for _ in range(STEPS):
        observed, expected = forms.at([np.diag(each) for each in variances])
        variances *= _ratio(np.diagonal(observed, 0, 1, 2), np.diagonal(expected, 0, 1, 2))
        variances = np.maximum(variances, LEAST_VARIANCE / model.sizes[:, None])
    return [correlations * np.sqrt(np.outer(each, each)) for each in variances]


def _ratio(observed: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """What a variance is multiplied by in one step."""
    return np.clip(observed / np.maximum(expected, 1e-12), 1 / 3, 3) ** STRIDE


def _residual_step(residual: np.ndarray, observed: np.ndarray, expected: np.ndarray) -> np.ndarray:
    variances = residual.diagonal()
    prior = PRIOR_CELLS / variances
    usual = np.median(variances)
    return np.diag(variances * _ratio(observed.diagonal() + prior * usual / variances, expected.diagonal() + prior))


def _toward_posterior_mode(
    covariance: np.ndarray, observed: np.ndarray, expected: np.ndarray, mode: np.ndarray, freedom: float
) -> np.ndarray:
    """The MM step, taken nearly twice over. In units where the covariance is I, it solves X A X = B."""
    root = np.linalg.cholesky(covariance)
    inverse = np.linalg.inv(root)
    a = _power(root.T @ expected @ root, 1) + freedom * np.eye(len(root))  # sampled traces can be a little negative
    b = root.T @ observed @ root + freedom * inverse @ mode @ inverse.T
    half = _power(a, 0.5)
    inverse_half = np.linalg.inv(half)
    step = inverse_half @ _power(half @ b @ half, 0.5) @ inverse_half
    values, vectors = np.linalg.eigh(step)
    axes = root @ vectors
    return axes * _ratio(values**2, np.ones(len(values))) @ axes.T


def _power(matrix: np.ndarray, exponent: float, least: float = 1e-9) -> np.ndarray:
    values, vectors = np.linalg.eigh(matrix)
    return vectors * values.clip(least) ** exponent @ vectors.T
