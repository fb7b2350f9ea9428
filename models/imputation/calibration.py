"""From imputers' estimates to one expected dosage, by a regression on calls that were hidden from them.

A linear estimate overshoots the range of dosages, and undershoots the homozygotes of an inbred line. So each estimate,
and the marker's mean, goes through a broken line that treats both alleles alike, and the lines are added.
"""

from dataclasses import dataclass

import numpy as np

from models.numerics.jit import kernel

BENDS = (0.35, 0.7, 1.0, 1.3)  # from the middle dosage, where a homozygote is 1
CAUTION = 3.0  # the pull toward the weights that are assumed, as so many calls


@dataclass(frozen=True)
class Calibration:
    """The broken lines, and the squared error that they left, as a share of the means'."""

    weights: np.ndarray  # [the means and then each imputer, bend]
    ploidy: int
    error: float

    @classmethod
    def fit(
        cls, truth: np.ndarray, means: np.ndarray, estimates: list[np.ndarray], ploidy: int, trust: float
    ) -> "Calibration":
        """Return the least-squares lines. Each array has an entry for each hidden call.

        Where those calls cannot tell, the first imputer gets the weight `trust`, and the means get the rest.
        """
        centred = 2 * np.array([means, *estimates], np.float64) / ploidy - 1
        target = 2 * truth / ploidy - 1
        design = np.vstack([np.clip(each, -bend, bend) for each in centred for bend in BENDS])
        plain = np.zeros((len(centred), len(BENDS)))
        plain[:2, BENDS.index(1.0)] = 1 - trust, trust
        normal = design @ design.T + CAUTION * np.eye(len(design))
        weights = np.linalg.solve(normal, design @ target + CAUTION * plain.ravel())
        left = np.sum((target - np.clip(weights @ design, -1, 1)) ** 2)
        whole = np.sum((target - centred[0]) ** 2)
        return cls(weights.reshape(plain.shape).astype(np.float32), ploidy, min(float((left + 1) / (whole + 1)), 1))

    def fill(self, calls: np.ndarray, means: np.ndarray, estimates: list[np.ndarray]) -> np.ndarray:
        """Return the calls as float32, with the expected dosages in their gaps."""
        half = np.float32(self.ploidy / 2)
        middle = np.full((1, len(means)), half)
        _add_line(means[None], self.weights[0], half, middle)
        dosages = middle.repeat(len(calls), axis=0)
        for weights, each in zip(self.weights[1:], estimates, strict=True):
            _add_line(each, weights, half, dosages)
        _keep_calls(calls, 2 * half, dosages)
        return dosages


@kernel
def _add_line(estimates: np.ndarray, weights: np.ndarray, half: np.float32, dosages: np.ndarray) -> None:
    for row in range(len(estimates)):
        for bend in range(len(BENDS)):
            limit = np.float32(BENDS[bend]) * half
            weight = weights[bend]
            for marker in range(estimates.shape[1]):
                dosages[row, marker] += weight * min(max(estimates[row, marker] - half, -limit), limit)


@kernel
def _keep_calls(calls: np.ndarray, ploidy: np.float32, dosages: np.ndarray) -> None:
    for row in range(len(calls)):
        for marker in range(calls.shape[1]):
            call = np.float32(calls[row, marker])
            dosages[row, marker] = call if call >= 0 else min(max(dosages[row, marker], np.float32(0)), ploidy)
