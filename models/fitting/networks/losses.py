"""Negative log likelihoods of a network's outputs, [case, output], given each case's class."""

from abc import ABC, abstractmethod

import numpy as np
from scipy.optimize import brentq
from scipy.special import softmax

from models.numerics.tiny import TINY

MOST_PRECISE = 1e3  # without a limit, a network that can fit every case drives the noise to zero
LEAST_LOG_VARIANCE = -20  # at which the outputs are as good as certain
MOST_LOG_VARIANCE = 10  # at which they are as good as unknown


class Loss(ABC):
    """Outputs of zero stand for the classes' shares, so that is what a network shrinks to. Every class must occur."""

    residuals: int  # of a case

    def __init__(self, y: np.ndarray) -> None:
        self.y = y
        self.targets = np.eye(y.max() + 1)[y]
        self.shares = self.targets.mean(axis=0)

    @abstractmethod
    def at(self, outputs: np.ndarray) -> tuple[float, np.ndarray]:
        """Return the loss, and its derivatives by the outputs."""

    @abstractmethod
    def roots(self, outputs: np.ndarray) -> np.ndarray:
        """Return R as [case, residual, output], where R'R is a case's second derivatives."""

    @abstractmethod
    def bends(self, outputs: np.ndarray) -> np.ndarray:
        """Return the eigenvalues of R'R, at least roughly, as [case, residual]."""

    def estimate_noise(self, outputs: np.ndarray, effective_parameters: float) -> None:  # noqa: B027
        """Update the noise's precision, if the likelihood has one."""

    def left_out(self, outputs: np.ndarray, effective_parameters: float) -> np.ndarray:
        """Return roughly the outputs had each case been left out, which undoes its pull: output + v * slope.

        v is an unseen output's posterior variance, taken to be the same for all, as in generalised cross-validation.
        The leverages, v bend / (1 + v bend), then add up to the effective number of parameters.
        """
        bends = self.bends(outputs)

        def excess(log_variance: float) -> float:
            return float((bends / (bends + np.exp(-log_variance))).sum()) - effective_parameters

        if excess(LEAST_LOG_VARIANCE) >= 0:
            log_variance = LEAST_LOG_VARIANCE
        elif excess(MOST_LOG_VARIANCE) <= 0:
            log_variance = MOST_LOG_VARIANCE
        else:
            log_variance = brentq(excess, LEAST_LOG_VARIANCE, MOST_LOG_VARIANCE, xtol=0.01)
        return outputs + np.exp(log_variance) * self.at(outputs)[1]


class CrossEntropy(Loss):
    def __init__(self, y: np.ndarray) -> None:
        super().__init__(y)
        self.residuals = len(self.shares) - 1
        self.log_shares = np.log(self.shares)

    def at(self, outputs: np.ndarray) -> tuple[float, np.ndarray]:
        probabilities = softmax(outputs + self.log_shares, axis=1)
        given = probabilities[np.arange(len(self.y)), self.y]
        return -float(np.log(given + TINY).sum()), probabilities - self.targets

    def roots(self, outputs: np.ndarray) -> np.ndarray:
        """Return square roots of each case's curvature.

        diag(p) - pp' = S(I - ss')S for s = sqrt(p). Reflecting s onto the last axis leaves a row to drop.
        """
        s = np.sqrt(softmax(outputs + self.log_shares, axis=1))
        mirrored = s * s / (1 + s[:, -1:])
        diagonal = np.arange(self.residuals)
        mirrored[:, -1] = s[:, -1]
        roots = -s[:, :-1, None] * mirrored[:, None]
        roots[:, diagonal, diagonal] += s[:, :-1]
        return roots

    def bends(self, outputs: np.ndarray) -> np.ndarray:
        """Return the curvature's eigenvalues, as harmonic means of adjacent probabilities: exact for two classes."""
        ordered = np.sort(softmax(outputs + self.log_shares, axis=1), axis=1) + 1e-100
        return 2 / (1 / ordered[:, 1:] + 1 / ordered[:, :-1])


class SquaredError(Loss):
    """Targets of 0 and 1, with normal noise."""

    def __init__(self, y: np.ndarray) -> None:
        super().__init__(y)
        self.residuals = len(self.shares)
        self.precision = 10.0

    def at(self, outputs: np.ndarray) -> tuple[float, np.ndarray]:
        errors = outputs + self.shares - self.targets
        return self.precision * float(np.vdot(errors, errors)) / 2, self.precision * errors

    def roots(self, outputs: np.ndarray) -> np.ndarray:
        return np.tile(self.precision**0.5 * np.eye(self.residuals), (len(outputs), 1, 1))

    def bends(self, outputs: np.ndarray) -> np.ndarray:
        return np.full(outputs.shape, self.precision)

    def estimate_noise(self, outputs: np.ndarray, effective_parameters: float) -> None:
        squares = 2 * self.at(outputs)[0] / self.precision
        self.precision = min(max(outputs.size - effective_parameters, 1) / (squares + 1e-12), MOST_PRECISE)
