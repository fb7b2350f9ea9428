"""From predicted merit to the probability of resistance, by Platt (1999) scaling of held-out predictions."""

import numpy as np
from scipy.special import expit, logit

from models.base.record import Record

ROUNDING = 1e-12  # a spread this small beside the mean is that of a constant
MOST_STEPS = 100  # of Newton's method, which usually needs a few
TOLERANCE = 1e-9  # a step that changes no probability that is shown


class Calibration(Record, tag="calibration"):
    centre: float
    intercept: float
    slope: float

    @classmethod
    def learn(cls, merits: np.ndarray, resistant: np.ndarray, repeats: float = 1) -> "Calibration":
        """Return a logistic curve that never slopes down. Softened labels keep it finite if the classes separate.

        `repeats` is how often each plant appears.
        """
        plants = len(resistant) / repeats
        positives = resistant.sum() / repeats
        targets = np.where(resistant, (positives + 1) / (positives + 2), 1 / (plants - positives + 2))
        centre = float(merits.mean())
        spread = float(merits.std())
        flat = cls(centre, float(logit(targets.mean())), 0.0)
        is_constant = spread <= ROUNDING * abs(centre)
        slopes_down = (merits - centre) @ (targets - targets.mean()) <= 0
        if is_constant or slopes_down:
            return flat
        design = np.column_stack([np.ones(len(merits)), (merits - centre) / spread])
        coefficients = np.array([flat.intercept, 0.0])
        for _ in range(MOST_STEPS):
            fitted = expit(design @ coefficients)
            step = np.linalg.solve(design.T * (fitted * (1 - fitted)) @ design, design.T @ (targets - fitted))
            coefficients += step / max(1, np.abs(step).max())
            if np.abs(step).max() < TOLERANCE:
                break
        return cls(centre, float(coefficients[0]), float(coefficients[1]) / spread)

    def probabilities(self, merits: np.ndarray, variances: np.ndarray | float = 0) -> np.ndarray:
        """Return the probability of resistance at each merit. An unsure one is averaged over (MacKay 1992)."""
        widening = np.sqrt(1 + np.pi / 8 * self.slope**2 * variances)
        return expit((self.intercept + self.slope * (merits - self.centre)) / widening)
