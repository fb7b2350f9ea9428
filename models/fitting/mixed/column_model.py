"""The mixed model across columns: V = sum(Sigma_k[c, c'] K_k[i, i']) + R[c, c'] [i = i'] / sqrt(w w')."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from models.fitting.mixed.cells import Cells, ColumnCovariance
from models.fitting.mixed.column_solution import ColumnSolution, DenseSolution, IterativeSolution
from models.fitting.mixed.column_steps import Ascent
from models.fitting.mixed.dense_projection import DenseCells
from models.fitting.mixed.grid import Grid
from models.fitting.mixed.probes import Probes
from models.fitting.mixed.reml import Maximum, maximise
from models.fitting.mixed.spectrum import Spectrum

FEW_CELLS = 500  # up to which the dense solver is as quick
MOST_DENSE_CELLS = 3000  # up to which it takes over where iteration fails, as V nears singularity
EXACT_TOLERANCE = 0.01  # of REML's last step, in standard errors
PROBED_TOLERANCE = 0.05  # the same for each parameter, and well below the probes' own error
LARGE_TOLERANCE = 0.25  # which leaves about a third as much, once that step is taken
ROUGH_TOLERANCE = 0.4  # which leaves the likelihood a few hundredths short for each parameter
LOOSE_ERROR = 1.0
LEAST_START = 1e-3  # of a column's variance, added to each term's start
LEAST_SHARE, MOST_SHARE = 0.1, 0.8  # of the variance, that moments may call genetic


@dataclass(frozen=True)
class ColumnModel:
    grid: Grid
    is_dense: bool = False  # whatever its size

    @property
    def cells(self) -> Cells:
        return self.grid.cells

    @property
    def estimable(self) -> np.ndarray:
        """Whether each covariate is."""
        return self.grid.estimable

    @property
    def sizes(self) -> np.ndarray:
        """A variance times this is the variance among plants. The residual's, last, is that of a typical weight."""
        return self.grid.sizes

    @property
    def spectrum(self) -> Spectrum:
        """Of the kinships among the plants that have cells, which are `grid.plants`."""
        return self.grid.spectrum

    def rough_covariances(self) -> list[np.ndarray]:
        """Return each term's covariance, and the residual's, from moments. All are positive definite."""
        grid = self.grid
        genetic, rest = self._moments
        shares = {term: genetic / len(grid.kinships) for term in grid.kinships}
        shares |= {term: rest / len(grid.scales) for term in grid.scales}
        return [shares[term] / size for term, size in enumerate(self.sizes)]

    def solve(
        self,
        covariances: Sequence[np.ndarray],
        start: ColumnSolution | None = None,
        precise: bool = True,
        on_step: Callable[[], None] = lambda: None,
    ) -> ColumnSolution:
        """Return the model solved at each term's covariance, and the residual's.

        A `start`, which is another solution of this model, saves iterations. Without `precise`, the solution is only
        close enough for a step towards better covariances.
        """
        return self._solve(list(covariances), None if precise else LOOSE_ERROR, start, on_step, roughly=not precise)

    def fit(
        self,
        structures: Sequence[ColumnCovariance],
        start: Sequence[np.ndarray] | None = None,
        precise: bool = True,
        on_step: Callable[[], None] = lambda: None,
    ) -> Maximum[ColumnSolution]:
        """Return the REML maximum, with a structure for each term and the residual's last, from these covariances.

        Without `precise` it stops a little short, and the parameters' covariance is only rough.
        """
        totals = [self.grid.variances / size for size in self.sizes]
        rough = zip(structures, start or self.rough_covariances(), totals, strict=True)
        starts = [each.start(matrix + np.diag(LEAST_START * total)) for each, matrix, total in rough]
        floors = [each.floors(total) for each, total in zip(structures, totals, strict=True)]
        parameters = np.concatenate(starts)
        ascent = Ascent(list(structures), [len(each) for each in starts])
        for roughly, tolerance in self._stages(precise, len(parameters)):
            ascent.restart(partial(self._solve, on_step=on_step, roughly=roughly), tolerance)
            maximum = maximise(ascent.step_to, parameters, np.concatenate(floors), tolerance)
            parameters = maximum.point.variances
        last = maximum.point
        solution = self._solve(last.covariances, None, last.solution, on_step)
        solution.variances = parameters
        converged = maximum.converged and not ascent.is_held_back and (solution if precise else last.solution).converged
        if not converged and not self._solver.is_exact and len(self.cells.value) <= MOST_DENSE_CELLS:
            return ColumnModel(self.grid, is_dense=True).fit(structures, start, precise, on_step)
        if not precise:
            solution.log_likelihood = last.solution.log_likelihood
        covariance = ascent.covariance(last, maximum.at_floor) if precise else maximum.covariance
        return Maximum(solution, covariance, maximum.at_floor, converged)

    def _stages(self, precise: bool, parameters: int) -> list[tuple[bool, float]]:
        """Whether each takes the kinships only roughly, and its tolerance in standard errors."""
        rough = ROUGH_TOLERANCE * np.sqrt(parameters)
        if not precise:
            return [(True, rough)]
        if self._solver.is_exact:
            return [(False, EXACT_TOLERANCE)]
        if self.grid.spectrum.has_tail:
            return [(True, rough), (False, LARGE_TOLERANCE * np.sqrt(parameters))]
        return [(False, PROBED_TOLERANCE * np.sqrt(parameters))]

    def _solve(
        self,
        covariances: list[np.ndarray],
        error: float | None,
        start: ColumnSolution | None,
        on_step: Callable[[], None],
        roughly: bool = False,
    ) -> ColumnSolution:
        on_step()
        if isinstance(self._solver, DenseCells):
            return DenseSolution(self._solver, covariances)
        return IterativeSolution(self._solver, covariances, on_step, error, start, roughly)

    @cached_property
    def _solver(self) -> DenseCells | Probes:
        is_small = len(self.cells.value) <= FEW_CELLS and not self.grid.splits_exactly
        return DenseCells(self.grid) if is_small or self.is_dense else Probes(self.grid, np.add(*self._moments))

    @cached_property
    def _moments(self) -> tuple[np.ndarray, np.ndarray]:
        """The genetic covariance and the rest. Along an eigenvector, the records' products grow with its value."""
        grid = self.grid
        spectrum = grid.spectrum
        units = np.sqrt(grid.variances)
        filled = grid.observed.mean(axis=1)
        standard = grid.deviations / units[:, None]
        total = standard @ standard.T / np.maximum(1.0 * grid.observed @ grid.observed.T, 1)
        values = grid.pooled_values
        weights = (values - np.average(values, weights=spectrum.counts / (1 + values) ** 2)) / (1 + values) ** 2
        stretched = spectrum.scaled(standard.astype(grid.dtype), weights)
        slopes = standard @ stretched.T / max(weights * values @ spectrum.counts, 1) / np.outer(filled, filled)
        shares = slopes.diagonal().clip(LEAST_SHARE, MOST_SHARE)
        genetic = _with_variances(slopes + total * shares.mean(), shares)
        rest = _with_variances(total - genetic, 1 - shares)
        return genetic * np.outer(units, units), rest * np.outer(units, units)


def _with_variances(matrix: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """A positive definite matrix with nearly these correlations."""
    values, vectors = np.linalg.eigh(matrix)
    definite = vectors * values.clip(LEAST_SHARE * variances.mean()) @ vectors.T
    scales = np.sqrt(variances / definite.diagonal())
    return definite * np.outer(scales, scales)
