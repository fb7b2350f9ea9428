"""Wald tests of markers, each as a fixed effect beside a background.

    effect = x'Py / x'Px,   R = y'Py - effect x'Py,   se^2 = R / (f x'Px),   effect / se ~ t on f degrees of freedom

Every marker is first tested at the background's own ratio of variances (Kang et al. 2010). Only one that explains much
can move that ratio. The strongest gets its own REML fit, as every marker does in GEMMA (Zhou and Stephens 2012), and
the others take the likeliest of a few ratios on the way to it (as in Runcie and Crawford 2019), by

    -2 log likelihood = log|V| + log|X'V^-1 X| + log x'Px + f log R
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr

from models.association.background import NullModel
from models.association.codings import CODINGS, COUNTED_DOMINANT, OTHER_DOMINANT, coded
from models.numerics.threads import blocks, in_parallel

CALLS_AT_ONCE = 2**21
COLLINEAR = 1e-4  # the share of a column's variance that the fixed effects must leave, for it to be tested
SMALLEST_P = 1e-300
LARGE_SHARE = 0.03  # of y'Py. A marker that explains less hardly moves the variances
PROMISING = 2.5  # the t from which a marker is worth closer variances
RATIOS = 3  # beyond the background's own


@dataclass(frozen=True)
class Tests:
    """Some codings of markers, against one background. One that repeats the fixed effects has NaN."""

    numbers: np.ndarray  # as `codings.py` numbers them
    lengths: np.ndarray  # x'Px
    scores: np.ndarray  # x'Py
    squares: np.ndarray  # y'Py
    freedom: int

    @classmethod
    def of(cls, null: NullModel, numbers: np.ndarray) -> "Tests":
        """Return the tests at the null model's variances."""
        background = null.background
        markers = background.plants.markers
        forms = np.empty((2, len(CODINGS) * markers))
        is_tripled = np.bincount(numbers % markers, minlength=markers) == len(CODINGS)
        is_tripled &= background.plants.population.ploidy == 2

        def fill(part: np.ndarray) -> None:
            forms[:, part] = _forms(*_images(null, part))
            background.on_step(len(part))

        def fill_three(part: np.ndarray) -> None:
            """A diploid's third coding is the difference of the others, and so are its images."""
            additive = _images(null, part)
            dominant = _images(null, part + COUNTED_DOMINANT * markers)
            forms[:, part] = _forms(*additive)
            forms[:, part + COUNTED_DOMINANT * markers] = _forms(*dominant)
            differences = (np.subtract(one, other, out=one) for one, other in zip(dominant, additive, strict=True))
            forms[:, part + OTHER_DOMINANT * markers] = _forms(*differences)
            background.on_step(len(CODINGS) * len(part))

        in_parallel(fill_three, in_blocks(np.flatnonzero(is_tripled), len(background.y)))
        in_parallel(fill, in_blocks(numbers[~is_tripled[numbers % markers]], len(background.y)))
        lengths, scores = forms[:, numbers]
        return cls(numbers, lengths, scores, np.full(len(numbers), null.squares), background.freedom)

    @property
    def effects(self) -> np.ndarray:
        return self.scores / self.lengths

    @property
    def shares(self) -> np.ndarray:
        """Of y'Py, that each explains."""
        return np.minimum(self.effects * self.scores / self.squares, 1 - 1e-9)

    @property
    def errors(self) -> np.ndarray:
        return np.sqrt(self.squares * (1 - self.shares) / (self.freedom * self.lengths))

    @property
    def statistics(self) -> np.ndarray:
        """The size of each t."""
        return np.abs(self.effects) / self.errors

    def refined(self, null: NullModel) -> "Tests":
        """Return the tests, with the variances fitted anew for markers that explain much."""
        if not ((self.shares > LARGE_SHARE) & (self.statistics > PROMISING)).any():
            return self
        background = null.background
        rows = np.flatnonzero((self.shares > LARGE_SHARE / 2) & (self.statistics > PROMISING))
        strongest = self.numbers[[np.nanargmax(self.shares)]]
        with_strongest = background.beside_tests(strongest).fit().solution.variances
        forms = np.array([self.lengths, self.scores, self.squares])
        least = self._deviances(null)[rows]
        for variances in np.linspace(null.solution.variances, with_strongest, RATIOS + 1)[1:]:
            other = background.at(variances)
            tests = Tests.of(other, self.numbers[rows])
            deviances = tests._deviances(other)
            is_likelier = deviances < least
            forms[:, rows[is_likelier]] = np.array([tests.lengths, tests.scores, tests.squares])[:, is_likelier]
            least = np.fmin(least, deviances)
        return Tests(self.numbers, forms[0], forms[1], forms[2], self.freedom)

    def _deviances(self, null: NullModel) -> np.ndarray:
        return null.log_determinant + np.log(self.lengths) + self.freedom * np.log(self.squares * (1 - self.shares))


def p_values(statistics: np.ndarray, freedom: int) -> np.ndarray:
    """Return the two-sided p-values of t statistics."""
    return np.maximum(2 * stdtr(freedom, -statistics), SMALLEST_P)


def in_blocks(items: np.ndarray, plants: int) -> list[np.ndarray]:
    """Return the items in blocks, for which a column each takes little memory."""
    return [items[block] for block in blocks(len(items), max(CALLS_AT_ONCE // plants, 64))]


def _images(null: NullModel, numbers: np.ndarray) -> list[np.ndarray]:
    """All that the tests need of their columns, each linear in them: see `_forms`."""
    background = null.background
    columns = coded(background.plants, numbers)
    scores = null.projected.astype(np.float32) @ columns
    return [columns, background.fixed_basis.T.astype(np.float32) @ columns, *null.roots(columns), scores]


def _forms(
    columns: np.ndarray, on_fixed: np.ndarray, added: np.ndarray, taken: np.ndarray, scores: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """x'Px and x'Py."""
    whole = _squares(columns)
    lengths = _squares(added) - _squares(taken)
    is_testable = (whole - _squares(on_fixed) > COLLINEAR * whole) & (lengths > 0)
    return np.where(is_testable, lengths, np.nan), scores


def _squares(columns: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->j", columns, columns).astype(np.float64)
