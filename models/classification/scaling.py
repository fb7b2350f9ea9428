"""Standardising traits and filling in missing values, by what the training samples show."""

import numpy as np

from models.base.record import Record
from models.numerics.threads import blocks

FARTHEST = 1e6  # standard deviations, so that no value overflows float32
MOST_DONORS = 2000
NEIGHBOURS = 5
ROUNDING = 1e-12  # a spread this small beside the mean is that of a constant


class Scaling(Record, tag="scaling"):
    """A missing value becomes the median of the nearest training samples that have the trait.

    The median of all would put a sample halfway between two environments, or in a third.
    """

    means: np.ndarray
    spreads: np.ndarray  # infinite for a trait that does not vary, which so counts for nothing
    donors: np.ndarray  # standardised training samples, with their gaps

    @classmethod
    def learn(cls, traits: np.ndarray) -> "Scaling":
        """Return the scaling of these training samples."""
        counts = np.maximum(np.count_nonzero(~np.isnan(traits), axis=0), 1)
        means = np.nansum(traits, axis=0) / counts
        spreads = np.sqrt(np.nansum((traits - means) ** 2, axis=0) / counts)
        spreads[spreads <= ROUNDING * np.abs(means)] = np.inf
        donors = traits[np.random.default_rng(0).permutation(len(traits))[:MOST_DONORS]]
        return cls(means, spreads, (donors - means) / spreads)

    def apply(self, traits: np.ndarray) -> np.ndarray:
        """Return the traits standardised, with their gaps filled."""
        standard = np.ascontiguousarray(np.clip((traits - self.means) / self.spreads, -FARTHEST, FARTHEST))
        incomplete = np.flatnonzero(np.isnan(standard).any(axis=1))
        for block in blocks(len(incomplete), 1024):
            standard[incomplete[block]] = self._filled(standard[incomplete[block]])
        return standard

    def original(self, trait: int, standard: float) -> float:
        """Return a standardised value in its trait's own unit."""
        return float(self.means[trait] + standard * self.spreads[trait])

    def _filled(self, samples: np.ndarray) -> np.ndarray:
        gaps = np.isnan(samples)
        filled = np.nan_to_num(samples)
        donors = np.nan_to_num(self.donors)
        distances = (~gaps @ donors.T**2 - 2 * filled @ donors.T).round(6)  # less a constant for each sample
        for trait in np.flatnonzero(gaps.any(axis=0)):
            able = np.flatnonzero(~np.isnan(self.donors[:, trait]))
            if len(able):
                count = min(NEIGHBOURS, len(able))
                nearest = np.argpartition(distances[gaps[:, trait]][:, able], count - 1)[:, :count]
                filled[gaps[:, trait], trait] = np.median(donors[able[nearest], trait], axis=1)
        return filled
