"""Predictions against the scores that came later."""

import numpy as np
from pydantic import BaseModel, Field

from models.numerics.tiny import TINY
from models.trials.trait import Trait
from models.validation import metrics


class RealisedAccuracy(BaseModel):
    """A figure is null if the plants are too few or too alike for it, or the trait has no `resistant_at`."""

    plants: int
    predictive_ability: float | None
    predictive_ability_low: float | None = Field(description="With the next, its 95% interval for unrelated plants")
    predictive_ability_high: float | None
    slope: float | None = Field(description="Of scores on predictions. Below 1, differences were overstated")
    bias: float | None = Field(description="The mean prediction less the mean score. A harsher year shows here")
    top_recovery: float | None
    top_recovery_by_chance: float | None
    error_rate: float | None
    majority_error_rate: float | None
    auc: float | None

    def of_ranks_only(self) -> "RealisedAccuracy":
        """Return these figures, less those that need the scores to be on the predictions' scale."""
        return self.model_copy(update=dict.fromkeys(["slope", "bias", "error_rate", "majority_error_rate", "auc"]))


def judge(trait: Trait, predicted: np.ndarray, called_resistant: np.ndarray, observed: np.ndarray) -> RealisedAccuracy:
    """Return how well the predictions agree with the scores observed later."""
    ability = metrics.correlation(predicted, observed)
    low, high = _interval(ability, len(observed))
    recovery, by_chance = metrics.top_recovery(trait.sign * predicted, trait.sign * observed)
    figures = dict.fromkeys(["error_rate", "majority_error_rate", "auc"], np.nan)
    if trait.resistant_at is not None:
        resistant = trait.is_resistant(observed)
        figures["error_rate"] = np.mean(called_resistant != resistant)
        figures["majority_error_rate"] = min(resistant.mean(), 1 - resistant.mean())
        figures["auc"] = metrics.area_under_curve(trait.sign * predicted, resistant)
    figures |= {
        "predictive_ability": ability,
        "predictive_ability_low": low,
        "predictive_ability_high": high,
        "slope": ability * observed.std() / max(predicted.std(), TINY),
        "bias": predicted.mean() - observed.mean(),
        "top_recovery": recovery,
        "top_recovery_by_chance": by_chance,
    }
    defined = {name: None if np.isnan(figure) else float(figure) for name, figure in figures.items()}
    return RealisedAccuracy.model_validate({"plants": len(observed), **defined})


def mean_over_environments(parts: list[RealisedAccuracy], plants: int) -> RealisedAccuracy:
    """Return each figure's mean, in which an environment counts by its plants.

    The interval is for that many different `plants`, since one plant's scores at several sites are not independent.
    """
    means: dict[str, float | None] = {}
    for name in RealisedAccuracy.model_fields:
        having = [part for part in parts if getattr(part, name) is not None]
        figures = [getattr(part, name) for part in having]
        means[name] = float(np.average(figures, weights=[part.plants for part in having])) if having else None
    ability = means["predictive_ability"]
    if ability is not None:
        means["predictive_ability_low"], means["predictive_ability_high"] = _interval(ability, plants)
    return RealisedAccuracy.model_validate(means | {"plants": plants})


def _interval(ability: float, plants: int) -> list[float]:
    """Of 95%, by Fisher's z."""
    margin = 1.96 / np.sqrt(plants - 3)
    return np.tanh(np.arctanh(np.clip(ability, -1 + 1e-12, 1 - 1e-12)) + np.array([-margin, margin])).tolist()
