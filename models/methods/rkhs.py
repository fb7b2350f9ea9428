"""Reproducing kernel Hilbert space regression (Gianola and van Kaam 2008) with a Gaussian kernel.

y = Xb + g + e, with g ~ N(0, s_g K) and K = exp(-h D / mean(D)), where D holds the plants' squared distances in marker
space. A small bandwidth h gives GBLUP, and a larger one adds interactions of every order. h maximises the restricted
likelihood.
"""

from functools import cached_property
from typing import Any, Literal

import numpy as np
from pydantic import Field
from scipy.optimize import minimize_scalar

from models.fitting.mixed.model import GivenCovariance, RandomTerm
from models.genotypes.plants import Plants
from models.numerics.cost import Cost, Sizes
from models.training.contract import Fit, Method, Training
from models.training.gaussian_kernel import GaussianKernel, centred_kernel, mean_distance, squared_distances
from models.training.linear import Linear
from models.training.mixed_fit import MixedFit, reml_cost

BANDWIDTHS = (0.02, 5.0)  # beyond these K is linear, or cannot be told from the residual


class RkhsFit(Fit, tag="rkhs_fit"):
    known: Linear
    reference: Plants
    rate: float  # h / mean(D)
    dual: np.ndarray
    estimates: dict[str, Any]

    def predict(self, plants: Plants) -> np.ndarray:
        return self.known.of(plants) + self.dual @ self._kernel.less_one(plants)

    @cached_property
    def _kernel(self) -> GaussianKernel:
        return GaussianKernel(self.reference, self.rate)

    def describe(self) -> dict[str, Any]:
        return self.estimates


class Rkhs(Method):
    """Gaussian kernel regression, which also catches interactions between markers."""

    needs_one_value_a_plant = False

    name: Literal["rkhs"] = "rkhs"
    bandwidth: float | None = Field(None, ge=0.001, le=100, description="Unset: by restricted likelihood")

    def cost(self, sizes: Sizes) -> Cost:
        """Return the cost of REML at each bandwidth tried, with four n x n matrices in memory."""
        return (1 if self.bandwidth else 5) * reml_cost(sizes.samples, 4, 4)

    def fit(self, training: Training) -> RkhsFit:
        distances = squared_distances(training.plants, training.plants)
        unit = mean_distance(distances)

        def fit_at(bandwidth: float, precise: bool) -> tuple[MixedFit, np.ndarray]:
            kernel, means = centred_kernel(distances, bandwidth / unit)
            return MixedFit.of(training, [RandomTerm("genomic", GivenCovariance(kernel))], precise), means

        def misfit(log_bandwidth: float) -> float:
            return -fit_at(np.exp(log_bandwidth), precise=False)[0].maximum.point.log_likelihood

        search = {"bounds": np.log(BANDWIDTHS), "options": {"xatol": 0.1 if training.final else 0.5}}
        bandwidth = self.bandwidth or float(np.exp(minimize_scalar(misfit, **search).x))
        mixed, means = fit_at(bandwidth, precise=True)
        dual = mixed.dual("genomic") - mixed.dual("genomic").mean()
        known = Linear(mixed.intercept - float(means @ dual), mixed.known_effects)
        return RkhsFit(known, training.plants, bandwidth / unit, dual, {"bandwidth": bandwidth, **mixed.describe()})
