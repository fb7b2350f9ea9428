"""Whether a plant's few calls go together as the reference's do. If not, they say nothing of its gaps.

For n standardised calls x with covariance C, a stranger's x'C^-1 x / x'x is about tr(C^-1) / n, and a relative's is
less. A row's fit is the logarithm of the first over its own, and is 0 on average for a stranger.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

PRIOR_ODDS = 30  # that a candidate is related to the reference
LEAST_SPREAD = 0.1  # among relatives' ratios


@dataclass(frozen=True)
class Fits:
    """Each row's fit, the fit that C expects of a relative, and its number of calls."""

    found: np.ndarray
    expected: np.ndarray
    calls: np.ndarray

    @classmethod
    def of(cls, sizes: np.ndarray, distances: np.ndarray, traces: np.ndarray, calls: np.ndarray) -> "Fits":
        """Return them from the rows' x'x, x'C^-1 x and tr(C^-1), where C has a unit diagonal."""
        calls = np.maximum(calls, 1)
        of_stranger = np.maximum(traces / calls, 1 + 1e-6)
        own = (distances + 1e-9) / (sizes + 1e-9)
        return cls(np.log(of_stranger / own), np.log(of_stranger), calls)

    @property
    def noise(self) -> np.ndarray:
        """The variance that chance alone gives a fit."""
        return 2 * self.expected / self.calls


@dataclass(frozen=True)
class Likeness:
    """The median and the spread, among relatives, of the ratio of the fit found to the fit expected."""

    median: float
    spread: float

    @classmethod
    def among(cls, trials: list[Fits]) -> "Likeness":
        """Return that of reference plants which were held out."""
        found, expected, noise = np.hstack([[fits.found, fits.expected, fits.noise] for fits in trials])
        weights = expected**2  # a plant with hardly a call has a ratio that means nothing
        low, middle = np.quantile(found / expected, [0.16, 0.5], weights=weights, method="inverted_cdf")
        beyond_chance = (middle - low) ** 2 - noise.sum() / weights.sum()
        return cls(max(float(middle), 0), float(np.sqrt(max(beyond_chance, LEAST_SPREAD**2))))

    def probabilities(self, fits: Fits) -> np.ndarray:
        """Return the probability that each row is a relative's, taking both kinds' fits for normal and as varied."""
        of_relative = self.median * fits.expected
        variance = fits.noise + (self.spread * fits.expected) ** 2
        return expit(np.log(PRIOR_ODDS) + of_relative * (fits.found - of_relative / 2) / variance)
