"""The reference plants as the Gaussian imputers learn from them: standardised, and in the order of linkage."""

from dataclasses import dataclass, replace

import numpy as np

from models.genotypes import kernels
from models.genotypes.relatives import principal_components
from models.numerics.jit import kernel

UNIT = 32  # steps to a standard deviation. Whole numbers keep sums of products exact in float32, in any order
LEAST_VARIANCE = 1e-3  # times the ploidy squared, so that one stray call does not stand out as 40 deviations
MOST_PLANTS = 2000
FEWEST_PLANTS = 600  # that are kept however many markers there are
MOST_CALLS = 2**25
WELL_CALLED = 30  # plants, whose call rate is the standard for the rest
LEAST_SHARE = 0.6  # of that standard


@dataclass(frozen=True)
class Reference:
    """Some well-called plants, in a shuffled order. All but `rows` goes by marker."""

    rows: np.ndarray  # of the calls
    columns: np.ndarray
    means: np.ndarray
    deviations: np.ndarray
    steps: np.ndarray  # [marker, plant]: standardised dosages times UNIT, in int16

    @classmethod
    def of(cls, calls: np.ndarray, ploidy: int) -> "Reference":
        """Return the reference in the calls' order of markers, with the means in its gaps."""
        rates = kernels.call_rates(calls)
        standard = np.sort(rates)[-min(WELL_CALLED, len(rates) // 2 + 1)]
        rows = np.random.default_rng(0).permutation(np.flatnonzero(rates >= LEAST_SHARE * standard))
        rows = rows[: most_plants(calls.shape[1])]
        rows = np.resize(rows, max(len(rows), 2))  # one to hold out, and one to learn from

        count, total, squares = kernels.marker_totals(calls, np.arange(len(calls)))
        means = np.where(count > 0, total / np.maximum(count, 1), ploidy / 2)
        variances = np.maximum(squares / np.maximum(count, 1) - means**2, 0)
        deviations = np.sqrt(variances + LEAST_VARIANCE * ploidy**2).astype(np.float32)
        means = means.astype(np.float32)
        columns = np.arange(len(means))
        return cls(rows, columns, means, deviations, _in_steps(calls, rows, columns, means, deviations))

    @property
    def plants(self) -> int:
        return len(self.rows)

    def on_markers(self, markers: np.ndarray) -> "Reference":
        """Return it with only these markers, in this order."""
        return Reference(
            self.rows, self.columns[markers], self.means[markers], self.deviations[markers], self.steps[markers]
        )

    def of_plants(self, plants: np.ndarray) -> "Reference":
        """Return it with only these plants, centred on their own means so that nothing of the others remains."""
        steps = self.steps.take(plants, axis=1)
        shifts = np.rint(steps.mean(axis=1, dtype=np.float32))
        steps -= shifts.astype(np.int16)[:, None]
        return replace(self, rows=self.rows[plants], means=self.means + self.deviations * shifts / UNIT, steps=steps)

    def dosages(self, markers: np.ndarray | slice) -> np.ndarray:
        """Return some markers' standardised dosages, in float32."""
        return np.multiply(self.steps[markers], 1 / UNIT, dtype=np.float32)

    def refill(self, plants: slice, dosages: np.ndarray) -> None:
        """Replace some plants' steps with those of their filled dosages."""
        self.steps[:, plants] = _in_steps(dosages, np.arange(len(dosages)), self.columns, self.means, self.deviations)


def most_plants(markers: int) -> int:
    """Return how many plants a reference keeps at most."""
    return min(max(MOST_CALLS // max(markers, 1), FEWEST_PLANTS), MOST_PLANTS)


def leading_components(dosages: np.ndarray, count: int) -> np.ndarray:
    """Return the first principal components of [marker, plant] dosages, as orthonormal columns."""
    scores = principal_components(lambda basis: dosages.T @ (dosages @ basis), dosages.shape[1], count, iterations=3)
    return np.linalg.qr(scores[:, ::-1]).Q.astype(np.float32)


@kernel
def _in_steps(
    calls: np.ndarray, rows: np.ndarray, columns: np.ndarray, means: np.ndarray, deviations: np.ndarray
) -> np.ndarray:
    """Return the `steps` of some calls, with 0 in the gaps."""
    steps = np.empty((len(columns), len(rows)), np.int16)
    for first in range(0, len(rows), 32):
        for marker in range(len(columns)):
            scale = UNIT / deviations[marker]
            for plant in range(first, min(first + 32, len(rows))):
                call = calls[rows[plant], columns[marker]]
                steps[marker, plant] = np.rint((call - means[marker]) * scale) if call >= 0 else 0
    return steps
