"""A model's environments: each plant's value and reliability in each, and its stability across them.

An aim is a share w_e for each environment. With d_e for a plant's value there less the training plants' mean there, its
stability is the root of Wricke's (1962) ecovalence for each degree of freedom:

    S^2 = sum_e w_e (d_e - w'd)^2 / (1 - w'w)

Shrunken predictions alone would make the least known plants look the most stable. So S^2 is taken in expectation, which
adds sum_e w_e PEV_e - PEV_w to the sum, for the error variances of the plant's values and of their weighted mean.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from models.base.errors import DataError
from models.base.record import Record
from models.genotypes.plants import Plants
from models.methods.gblup import JointGblupFit
from models.numerics.tiny import TINY
from models.prediction.held_out_cells import HeldOutCells
from models.prediction.predictions import ByEnvironment
from models.training.column_fits import PooledFit
from models.training.joint import JointFit
from models.training.reference import full_self_kinship

LONGEST_QUOTED = 60  # characters of a mistaken name that a refusal repeats

Wanted = Sequence[str] | Mapping[str, float]  # environments that count alike, or each with its weight


def aim_of(wanted: Wanted, names: list[str], model: str, setting: str) -> np.ndarray:
    """Return each of a model's environments' share of an aim. `setting` is where the request gave it.

    >>> aim_of({"South": 3, "East": 1}, ["East", "North", "South"], "rust", "environments").tolist()
    [0.25, 0.0, 0.75]
    """
    unknown = [name[:LONGEST_QUOTED] for name in wanted if name not in names]
    if unknown:
        raise DataError(
            "unknown_environment",
            "`{setting}`: {model!r} has no environment {unknown}. Names must match exactly. It has {known:100}.",
            model=model,
            setting=setting,
            unknown=unknown,
            known=names,
        )
    weight_of = wanted if isinstance(wanted, Mapping) else dict.fromkeys(wanted, 1.0)
    weights = np.array([weight_of.get(name, 0) for name in names], float)
    return weights / weights.sum()


def without_environments(model: str, setting: str) -> DataError:
    """Return the refusal of an aim for a model that has no environments."""
    return DataError(
        "model_without_environments",
        "{model!r} was not trained by environment, so it has one value a plant. Leave out `{setting}`, or train a "
        "model that names the column of environments.",
        model=model,
        setting=setting,
    )


class Aim(Record):
    """A joint fit, with each environment's share."""

    fit: JointFit
    shares: np.ndarray


class Environments(Record, tag="environments"):
    """What a model needs, beside its fit, to speak of any environment or weighted set of them."""

    names: list[str]
    gblup: JointGblupFit  # of the same cells, for reliabilities and fallback effects
    levels: np.ndarray  # the training plants' mean prediction in each
    held_out: HeldOutCells | None  # if the trait has a threshold of resistance

    @property
    def even_shares(self) -> np.ndarray:
        return np.full(len(self.names), 1 / len(self.names))

    def figures(self, aim: Aim, plants: Plants, marker_variances: np.ndarray) -> tuple[ByEnvironment, np.ndarray]:
        """Return the plants' figures in the environments that have a share of the aim, and its reliabilities."""
        chosen = np.flatnonzero(aim.shares)
        shares = aim.shares[chosen]
        aims = np.vstack([np.eye(len(self.names))[chosen], aim.shares])  # each environment, and then their mean
        covariances = aims @ self.gblup.genetic_covariance @ aims.T
        variances = covariances.diagonal()
        values = aim.fit.predict_columns(plants)
        reliabilities = self.gblup.reliabilities(plants, marker_variances, aims)
        stabilities = None
        if len(chosen) > 1:
            errors = full_self_kinship(plants, marker_variances)[:, None] * variances * (1 - reliabilities)
            unseen = np.maximum(errors[:, :-1] @ shares - errors[:, -1], 0)
            ecovalences = self._predicted_ecovalences(aim, plants, values) + unseen
            stabilities = np.sqrt(ecovalences / (1 - shares @ shares))
        if isinstance(aim.fit, PooledFit):  # it knows an environment only through its correlation with the mean
            correlations = covariances[-1] / np.maximum(np.sqrt(variances) * np.sqrt(variances[-1]), TINY)
            reliabilities = reliabilities[:, -1:] * correlations**2
        names = [self.names[number] for number in chosen]
        return ByEnvironment(names, values[:, chosen], reliabilities[:, :-1], stabilities), reliabilities[:, -1]

    def _predicted_ecovalences(self, aim: Aim, plants: Plants, values: np.ndarray) -> np.ndarray:
        """The errors are GBLUP's. So a fit that shows less than GBLUP does, as one that pools, gets GBLUP's figure."""
        own = _ecovalences(values - self.levels, aim.shares)
        if isinstance(aim.fit, JointGblupFit):
            return own
        return np.maximum(own, _ecovalences(self.gblup.predict_columns(plants) - self.gblup.intercepts, aim.shares))


def _ecovalences(deviations: np.ndarray, shares: np.ndarray) -> np.ndarray:
    return (deviations - (deviations @ shares)[:, None]) ** 2 @ shares
