"""What a marker is tested against: the fixed effects, and small genes whose sum has a kinship's covariance.

With V and P as in `models/fitting/mixed/solver.py`, a test needs x'Px, x'Py and y'Py. Here P is always times the
residual variance, which cancels. It comes from the factor that REML leaves, whether among plants or among markers.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy.linalg import qr

from models.association.codings import coded
from models.base.errors import DataError
from models.fitting.mixed.kinship_model import KinshipModel, Solution
from models.fitting.mixed.lanczos import approximate_variances
from models.fitting.mixed.marker_model import MarkerModel, MarkerSolution
from models.fitting.mixed.model import FixedTerms
from models.fitting.mixed.solver import LARGE
from models.genotypes.plants import MARKERS_AT_ONCE, ROWS_AT_ONCE, Plants, is_tall
from models.genotypes.products import cross_products, design_times
from models.numerics import cholesky
from models.numerics.least_squares import LeastSquares
from models.numerics.threads import blocks, in_parallel
from models.numerics.tiny import TINY
from models.training.contract import Training
from models.training.mixed_fit import SPARE_PLANTS

MOST_BYTES_OF_SHARES = 400e6
NOTHING_LEFT = 1e-10  # of the variance
ROUNDING = 1e-5  # of a float32 column of length 1. One that adds less repeats the others
MOST_CORRECTION = 0.2  # of a rough variance. One that needs more is too poor a guide


@dataclass(frozen=True)
class Background:
    y: np.ndarray
    weights: np.ndarray
    fixed: np.ndarray  # X, of full rank
    plants: Plants  # on the whole panel
    products: np.ndarray  # the kinship or, if `kept` is given, Z'WZ of those markers
    kept: Plants | None
    on_step: Callable[[int], None]  # told the number of tests just made, which may be none
    shares: dict[int, np.ndarray] = field(default_factory=dict)  # parts' shares of the kinship, by their first marker

    @classmethod
    def of(
        cls, training: Training, known: np.ndarray, parts: list[np.ndarray], on_step: Callable[[int], None]
    ) -> "Background":
        """Return the whole kinship, with the training's covariates and the `known` codings of markers.

        `parts` will be left out in turn. If memory allows, their shares of the kinship are computed once for both.
        """
        plants = training.plants
        fixed = FixedTerms(np.hstack([training.covariates, _distinct_columns(plants, known)])).design_matrix()
        if fixed.shape[1] + SPARE_PLANTS > len(fixed) or _explains(fixed, training.y):
            raise DataError(
                "nothing_left_to_scan",
                "{effects} fixed effects leave nothing to scan among {plants} plants. Name fewer in `design` and "
                "`known_markers`.",
                effects=fixed.shape[1] - 1,
                plants=len(fixed),
            )
        y = training.y - training.y.mean()
        weights = training.weights / training.weights.mean()
        if is_tall(*plants.population.calls.shape):
            return cls(y, weights, fixed, plants, cross_products([plants], weights), plants, on_step)
        if not parts or 4 * len(parts) * len(y) ** 2 > MOST_BYTES_OF_SHARES:
            return cls(y, weights, fixed, plants, plants.kinship(plants), None, on_step)
        shares = in_parallel(lambda part: _share_of_kinship(plants, part), parts)
        kinship = _share_of_kinship(plants, np.setdiff1d(np.arange(plants.markers), np.concatenate(parts)))
        for share in shares:
            kinship += share
        by_first_marker = {int(part[0]): share for part, share in zip(parts, shares, strict=True)}
        return cls(y, weights, fixed, plants, kinship, None, on_step, by_first_marker)

    def without(self, markers: np.ndarray) -> "Background":
        """Return the whole kinship's background, less these markers' part in it."""
        if self.kept is not None:
            others = np.setdiff1d(np.arange(self.plants.markers), markers)
            kept = self.plants.on_markers(others)
            products = self.products[np.ix_(others, others)]
            products *= self.plants.population.scale / kept.population.scale
            return replace(self, products=products, kept=kept)
        first = int(markers[0])
        share = self.shares[first] if self.shares else _share_of_kinship(self.plants, markers)
        return replace(self, products=self.products - share)

    def beside(self, columns: np.ndarray) -> "Background":
        """Return the background with further fixed effects."""
        return replace(self, fixed=FixedTerms(np.hstack([self.fixed[:, 1:], columns])).design_matrix())

    def beside_tests(self, tests: np.ndarray) -> "Background":
        """Return the background with these codings of markers as further fixed effects."""
        return self.beside(_distinct_columns(self.plants, tests))

    def kinship_times(self, columns: np.ndarray) -> np.ndarray:
        """Return the kinship times a matrix, in float32."""
        if self.kept is None:
            return self.products @ columns
        by_marker = design_times([self.kept], columns) / np.sqrt(self.kept.population.scale)
        return _centred_times(self.kept, by_marker).astype(np.float32)

    def fit(self) -> "NullModel":
        """Return the model at its REML variances."""
        return self._null_model(self._solver.fit(precise=False, on_step=lambda: self.on_step(0)).point)

    def fit_like(self, similar: "NullModel") -> "NullModel":
        """Return the model at its REML variances or, for many plants, at a close estimate that costs half as much.

        Rough variances err by their random probes. Those are the same for a similar model, whose error is known.
        """
        if self.kept is not None or len(self.y) <= LARGE:
            return self.fit()
        exact = similar.solution.variances
        rough = similar.background._rough_variances
        if not np.allclose(exact, rough, rtol=MOST_CORRECTION, atol=0):
            return self.fit()
        return self.at(self._rough_variances * exact / rough)

    def at(self, variances: np.ndarray) -> "NullModel":
        """Return the model at these variances."""
        self.on_step(0)
        return self._null_model(self._solver.solve(variances))

    @property
    def freedom(self) -> int:
        """The residual degrees of freedom, once a marker is fitted too."""
        return len(self.y) - self.fixed.shape[1] - 1

    @cached_property
    def fixed_basis(self) -> np.ndarray:
        """Orthonormal columns that span the fixed effects."""
        return np.linalg.qr(self.fixed).Q

    @cached_property
    def _rough_variances(self) -> np.ndarray:
        return np.array(approximate_variances(self.products, self.y, self.fixed, self.weights))

    @cached_property
    def _solver(self) -> KinshipModel | MarkerModel:
        if self.kept is None:
            return KinshipModel(self.y, self.fixed, self.weights, [self.products])
        return MarkerModel(self.y, self.fixed, self.weights, [self.kept], self.products.copy())

    def _null_model(self, solution: Solution | MarkerSolution) -> "NullModel":
        return AmongPlants(self, solution) if isinstance(solution, Solution) else AmongMarkers(self, solution)


@dataclass(frozen=True)
class NullModel:
    """A background, solved at some variances."""

    background: Background
    solution: Solution | MarkerSolution

    def times(self, columns: np.ndarray) -> np.ndarray:
        """Return PB, in float64."""
        raise NotImplementedError

    def roots(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return two linear images of each column x, where x'Px is the first's sum of squares less the second's."""
        raise NotImplementedError

    @cached_property
    def projected(self) -> np.ndarray:
        """Py."""
        return self.times(self.background.y[:, None])[:, 0]

    @property
    def squares(self) -> float:
        """y'Py."""
        return float(self.background.y @ self.projected)

    @property
    def log_determinant(self) -> float:
        """log|V| + log|X'V^-1 X|, for V over the residual variance."""
        residual = self.solution.variances[-1]
        freedom = self.background.freedom + 1
        return float(-2 * self.solution.log_likelihood - self.squares / residual - freedom * np.log(residual))

    @property
    def heritability(self) -> float:
        parts = self.solution.variances * self.solution.model.sizes
        return float(parts[0] / parts.sum())


class AmongPlants(NullModel):
    """P = L'^-1 (I - QQ') L^-1, where V = LL' and Q spans L^-1 X."""

    def times(self, columns: np.ndarray) -> np.ndarray:
        whitened, on_fixed = self.roots(columns)
        whitened -= self._basis @ on_fixed
        return cholesky.substitute(self.solution.factor, whitened, transposed=True).astype(np.float64)

    def roots(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        whitened = cholesky.substitute(self.solution.factor, columns)
        return whitened, self._basis.T @ whitened

    @cached_property
    def _basis(self) -> np.ndarray:
        return np.linalg.qr(cholesky.substitute(self.solution.factor, self.background.fixed_basis)).Q


class AmongMarkers(NullModel):
    """P = S - SZD A^-1 DZ'S, in the symbols of `models/fitting/mixed/marker_model.py`."""

    def times(self, columns: np.ndarray) -> np.ndarray:
        whitened = self.roots(columns)[1]
        effects = self._shrinkage * cholesky.substitute(self.solution.factor, whitened, transposed=True)
        return self._root_weights * self._absorb(columns - _centred_times(self._kept, effects))

    def roots(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        absorbed = self._absorb(columns)
        by_marker = design_times([self._kept], self._root_weights * absorbed)
        by_marker *= self._shrinkage * np.sqrt(self._kept.population.scale)
        return absorbed, cholesky.substitute(self.solution.factor, by_marker)

    def _absorb(self, columns: np.ndarray) -> np.ndarray:
        """W^-1/2 SB."""
        weighted = self._root_weights * columns
        return weighted - self._basis @ (self._basis.T @ weighted)

    @property
    def _kept(self) -> Plants:
        assert self.background.kept is not None
        return self.background.kept

    @property
    def _shrinkage(self) -> float:
        """D, over the root of the kinship's scale."""
        genetic, residual = self.solution.variances
        return float(np.sqrt(genetic / residual / self._kept.population.scale))

    @cached_property
    def _root_weights(self) -> np.ndarray:
        return np.sqrt(self.background.weights)[:, None]

    @cached_property
    def _basis(self) -> np.ndarray:
        return np.linalg.qr(self.background.fixed * self._root_weights).Q


def _distinct_columns(plants: Plants, tests: np.ndarray) -> np.ndarray:
    """The tests' columns, without those that the others add up to, as two of a diploid's codings do to the third."""
    columns = coded(plants, tests).astype(np.float64)
    triangle, order = qr(columns / np.linalg.norm(columns, axis=0).clip(TINY), mode="r", pivoting=True)
    rank = np.count_nonzero(np.abs(triangle.diagonal()) > ROUNDING)
    return columns[:, np.sort(order[:rank])]


def _explains(fixed: np.ndarray, y: np.ndarray) -> bool:
    """Whether the fixed effects leave nothing of y but rounding."""
    return LeastSquares.of(fixed, y, np.ones(len(y))).mean_square <= NOTHING_LEFT * y.var() or not np.ptp(y)


def _centred_times(plants: Plants, by_marker: np.ndarray) -> np.ndarray:
    return np.vstack([plants.take(rows).centred() @ by_marker for rows in blocks(len(plants), ROWS_AT_ONCE)])


def _share_of_kinship(plants: Plants, markers: np.ndarray) -> np.ndarray:
    """What these markers add to the whole kinship."""
    share = np.zeros((len(plants), len(plants)), np.float32)
    for block in blocks(len(markers), 2 * MARKERS_AT_ONCE):
        centred = plants.on_markers(markers[block]).centred(dtype=np.float32)
        share += centred @ centred.T
    share /= plants.population.scale
    return share
