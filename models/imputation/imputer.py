"""Expected dosages for missing calls, from frozen reference plants."""

from functools import cached_property

import numpy as np

from models.genotypes import kernels
from models.genotypes.genotypes import Markers

MOST_COMPONENTS = 60
MOST_PLANTS = 1000


class Imputer:
    """Learns from the reference plants' calls when it first meets a gap, and the same way each time."""

    def __init__(self, calls: np.ndarray, markers: Markers, ploidy: int) -> None:
        self.calls = calls
        self.markers = markers
        self.ploidy = ploidy

    def fill(self, calls: np.ndarray) -> np.ndarray:
        """Return other plants' calls as float32, with expected dosages in the gaps. No row depends on another."""
        return self.fill_and_rate(calls)[0]

    def fill_reference(self) -> np.ndarray:
        """Return the reference plants' own calls, filled."""
        return self.fill(self.calls)

    def kept_share(self, calls: np.ndarray) -> np.ndarray:
        """Return, for each row, the share of the markers' summed variance that its calls recover: 1 with no gap."""
        return self.fill_and_rate(calls)[1]

    def fill_and_rate(self, calls: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return what `fill` and `kept_share` do, for the cost of one."""
        dosages = calls.astype(np.float32)
        kept = np.ones(len(calls))
        for row in np.flatnonzero((calls < 0).any(axis=1)):
            means, loadings, noise = self._factors
            gaps = calls[row] < 0
            weighted = loadings[~gaps].T / noise[~gaps]
            covariance = np.linalg.inv(weighted @ loadings[~gaps] + np.eye(len(weighted)))
            scores = covariance @ (weighted @ (calls[row] - means)[~gaps])
            dosages[row, gaps] = np.clip(means[gaps] + loadings[gaps] @ scores, 0, self.ploidy)
            unknown = np.vdot(loadings[gaps] @ covariance, loadings[gaps]) + noise[gaps].sum()
            kept[row] = 1 - unknown / (np.vdot(loadings, loadings) + noise.sum())
        return dosages, kept

    @cached_property
    def _factors(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The markers' means, their loadings on the principal components, and the variances that those leave."""
        everyone = np.arange(len(self.calls))
        count, total, _ = kernels.marker_totals(self.calls, everyone)
        means = total / np.maximum(count, 1)
        rows = everyone[:: -(-len(everyone) // MOST_PLANTS)]
        centred = np.where(self.calls[rows] < 0, 0, self.calls[rows] - means) / np.sqrt(len(rows))
        components = np.linalg.eigh(centred @ centred.T).eigenvectors[:, ::-1]
        loadings = centred.T @ components[:, : min(MOST_COMPONENTS, min(centred.shape) // 4)]
        variances = (centred**2).sum(axis=0)
        return means, loadings, np.maximum(variances - (loadings**2).sum(axis=1), 0.1 * variances + 1e-6)
