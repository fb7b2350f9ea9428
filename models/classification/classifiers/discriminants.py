"""Linear discriminants. With W the pooled covariance within classes and m a class's mean, a sample's score for it is

    x'W^-1 m - m'W^-1 m / 2 + log(prior)

Anderson's (1958) is that. Fisher's (1936) takes the nearest mean in the canonical variates, which with all of them is
the same with equal priors. Both give the classes of `MASS::lda`, and go on where it stops or warns: see `_whitener`.
"""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np
from pydantic import Field
from scipy.special import softmax

from models.classification.classifiers.contract import ClassFit, Classifier, Labelled
from models.numerics.cost import FLOPS, Cost, Sizes
from models.numerics.tiny import TINY

RIDGE = 1e-9  # so that collinear traits count once, and one that is constant within classes decides
LEAST_SHRINKAGE = 0.05  # which keeps the covariance invertible


class DiscriminantFit(ClassFit, tag="discriminant_fit"):
    weights: np.ndarray  # [trait, class]
    intercepts: np.ndarray
    estimates: dict[str, Any]

    def predict(self, traits: np.ndarray) -> np.ndarray:
        return softmax(traits @ self.weights + self.intercepts, axis=1)

    def classes_when_replaced(self, traits: np.ndarray, replacements: np.ndarray) -> np.ndarray:
        scores = traits @ self.weights + self.intercepts
        changes = zip((replacements - traits).T, self.weights, strict=True)
        return np.column_stack([(scores + np.outer(*change)).argmax(axis=1) for change in changes])

    def describe(self) -> dict[str, Any]:
        return self.estimates


class Discriminant(Classifier):
    shrinkage: float | None = Field(
        None, ge=0, le=1, description="Of the covariance toward a sphere. Unset: none, unless traits outnumber samples"
    )

    def _fit(self, training: Labelled, priors: np.ndarray, variates: int | None = None) -> DiscriminantFit:
        present = training.counts > 0
        priors = priors / priors.sum()
        means = training.means
        residuals = training.traits - means[training.y]
        centre = priors @ means
        freedom = max(len(training) - int(present.sum()), 1)
        shrinkage = self.shrinkage
        if shrinkage is None:
            shrinkage = 0 if freedom > np.count_nonzero(np.ptp(training.traits, axis=0)) else _ledoit_wolf(residuals)
        whiten = _whitener(residuals / np.sqrt(freedom), shrinkage)
        centroids = whiten(means - centre)
        _, lengths, axes = np.linalg.svd(np.sqrt(priors)[:, None] * centroids, full_matrices=False)
        centroids = centroids @ axes[:variates].T @ axes[:variates]
        weights = whiten(centroids).T
        log_priors = np.log(priors, out=np.full(len(priors), -np.inf), where=present)
        shares = (lengths**2 / max(lengths @ lengths, TINY))[: present.sum() - 1]
        estimates = {"shrinkage": shrinkage, "canonical_shares": shares.tolist()}
        return DiscriminantFit(weights, log_priors - (centroids**2).sum(axis=1) / 2 - centre @ weights, estimates)


class Fisher(Discriminant):
    """Fisher's discriminant: the nearest class in the canonical variates, however common it is."""

    name: Literal["fisher"] = "fisher"
    variates: int | None = Field(None, ge=1, le=1000, description="How many canonical variates count. Unset: all")

    def cost(self, sizes: Sizes) -> Cost:
        n = sizes.samples
        p = sizes.inputs
        return Cost(1e-4 + 1e-8 * n * p + 6 * n * p * min(n, p) / FLOPS, 32 * n * p)

    def fit(self, training: Labelled) -> DiscriminantFit:
        return self._fit(training, np.sign(training.counts), self.variates)


class Anderson(Discriminant):
    """Anderson's discriminant: linear scores, with each class's share of the samples as its prior."""

    name: Literal["anderson"] = "anderson"

    def fit(self, training: Labelled) -> DiscriminantFit:
        return self._fit(training, training.counts)


def _whitener(root: np.ndarray, shrinkage: float) -> Callable[[np.ndarray], np.ndarray]:
    """Multiplies rows by W^-1/2, where W is root'root, shrunk toward its mean variance."""
    _, lengths, axes = np.linalg.svd(root, full_matrices=False)
    floor = shrinkage * (lengths @ lengths) / root.shape[1] + RIDGE
    along = ((1 - shrinkage) * lengths**2 + floor) ** -0.5
    return lambda rows: rows @ axes.T * (along - floor**-0.5) @ axes + rows * floor**-0.5


def _ledoit_wolf(residuals: np.ndarray) -> float:
    """The shrinkage of least expected squared error (Ledoit and Wolf 2004), from the samples' Gram matrix."""
    samples, traits = residuals.shape
    gram = residuals @ residuals.T / len(residuals)
    squares = (gram**2).sum()
    norms = gram.diagonal()
    noise = norms @ norms - squares / samples
    distance = squares - norms.sum() ** 2 / traits
    return float(np.clip(noise / distance, LEAST_SHRINKAGE, 1)) if distance > 0 else 1.0
