"""The accuracy that predictions lose because their covariances are estimates (Prasad and Rao 1990).

Along an eigenvector of the kinship, with eigenvalue d, records have covariance V = d Sigma + N and are weighed by
B = d Sigma V^-1. Errors in Sigma and N move B by X V^-1, where X = (I - B) d dSigma - B dN, which adds X V^-1 X' to the
error variance. The usual formula, at the estimates, falls short by as much again.
"""

import numpy as np

from models.base.record import Record
from models.numerics.tiny import TINY

BANDS = 16  # of eigenvalues, each treated as its mean


class EstimationLoss(Record, tag="estimation_loss"):
    """Covariances among the columns, summed over the eigenvectors."""

    explained: np.ndarray
    lost: np.ndarray

    @classmethod
    def of(cls, eigenvalues: np.ndarray, genetic: np.ndarray, noise: np.ndarray) -> "EstimationLoss":
        """Return the loss, from stacks of Sigma and N: the estimate first, and then draws of its error."""
        explained = np.zeros(genetic.shape[1:])
        lost = np.zeros(genetic.shape[1:])
        band_of = np.minimum(BANDS * np.sqrt(eigenvalues).cumsum() // (np.sqrt(eigenvalues).sum() + TINY), BANDS - 1)
        for band in np.unique(band_of):
            values = eigenvalues[band_of == band]
            signal = values.mean() * genetic
            inverse = np.linalg.inv(signal[0] + noise[0])
            moves = signal[1:] - signal[0] @ inverse @ (signal[1:] + noise[1:])
            explained += len(values) * signal[0] @ inverse @ signal[0]
            lost += 2 * len(values) * np.mean(moves @ inverse @ moves.mT, axis=0)
        return cls(explained, lost)

    def share_kept(self, aim: np.ndarray) -> float:
        """Return the share of an aim's reliability that is left."""
        explained = aim @ self.explained @ aim
        return float(explained / max(explained + aim @ self.lost @ aim, TINY))
