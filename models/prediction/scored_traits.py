"""Validation for candidates that will have scores for some traits: a held-out plant's scores of those stay in the fold.

Whatever befell a plant shows in the residuals of all its traits. So its prediction, which follows its other scores,
agrees with its hidden score more than with its merit (Runcie and Cheng 2019). By Stein's lemma, the excess is

    Cov(prediction_d, e_d) = sum_c R_cd / sqrt(w_c w_d) * E[d prediction_d / d y_c]

over the scored traits c, for residual covariances R and weights w. It is taken off, as in their semi-parametric
correction. The slopes come from one more fit, with each such score nudged up or down at random, so any method will do.
R is an estimate, whose error all splits share. It is added to theirs.
"""

from dataclasses import dataclass, replace

import numpy as np
from pydantic import BaseModel, Field

from models.training.columns import by_cell
from models.training.contract import Training
from models.validation.assessment import Assessment
from models.validation.comparison import Comparison, compare
from models.validation.metrics import correlation
from models.validation.uncertainty import summarise

NUDGE = 0.1  # of a trait's SD. More would change the variances that the fit estimates, and so the slopes


class WhenScored(BaseModel):
    """How well a trait is predicted for plants that have scores for the `scored_traits`."""

    predictive_ability: float | None = Field(None, description="Less what the traits' shared residuals add to it")
    predictive_ability_se: float | None = None
    uncorrected_ability: float | None = Field(None, description="The plain correlation with the hidden scores")
    gain_over_alone: Comparison = Field(description="Of the corrected figure, over the method on this trait alone")


@dataclass(frozen=True)
class Nudges:
    """Steps up or down in the scores that held-out plants have in a fold."""

    steps: np.ndarray  # by cell of the whole training, and 0 in all others

    @classmethod
    def draw(cls, whole: Training, cells: np.ndarray, seed: int) -> "Nudges":
        """Return a step for each of these cells."""
        trait = whole.observations.trait
        sds = np.array([whole.y[trait == column].std() for column in range(whole.columns)])
        steps = np.zeros(len(whole))
        steps[cells] = NUDGE * sds[trait[cells]] * np.random.default_rng(seed).choice([-1, 1], len(cells))
        return cls(steps)

    def applied(self, whole: Training) -> Training:
        """Return the training with its scores nudged."""
        return replace(whole, observations=replace(whole.observations, value=whole.y + self.steps))

    def slopes(self, whole: Training, plants: np.ndarray, changes: np.ndarray) -> np.ndarray:
        """Return [c, d]: the mean of (d prediction_d / d y_c) / sqrt(w_c w_d), over these plants' cells of trait d.

        `changes` are what the nudges did to their predictions, as [plant, trait].
        """
        errors = by_cell(whole, whole.weights**-0.5)[plants]
        steps = by_cell(whole, self.steps)[plants]
        per_step = np.divide(errors, steps, out=np.zeros_like(steps), where=steps != 0)
        counts = np.maximum(np.count_nonzero(errors, axis=0), 1)
        mean_changes = (changes * (errors > 0)).sum(axis=0) / counts
        return per_step.T @ ((changes - mean_changes) * errors) / counts


def when_scored(
    scored: Assessment, alone: Assessment, slopes: np.ndarray, residuals: np.ndarray, errors: np.ndarray
) -> WhenScored:
    """Return one trait's figures, from `slopes` [split, trait] and its residual covariances with their errors."""
    splits = [scored.splits[index] for index in scored.tested]
    predictions = [scored.predictions[index] for index in scored.tested]
    spreads = [each.std() * scored.observed[split.test].std() for each, split in zip(predictions, splits, strict=True)]
    is_measured = np.isfinite(scored.abilities)
    per_covariance = slopes[scored.tested] / np.where(is_measured, spreads, np.inf)[:, None]
    abilities = np.clip(scored.abilities - per_covariance @ residuals, -1, 1)
    shared_error = float(np.linalg.norm(per_covariance.sum(axis=0) * errors)) / max(is_measured.sum(), 1)
    agreements = np.array([correlation(scored.predictions[index], alone.predictions[index]) for index in scored.tested])
    figures, _ = summarise({"predictive_ability": abilities, "uncorrected_ability": scored.abilities}, splits)
    if "predictive_ability_se" in figures:
        figures["predictive_ability_se"] = float(np.hypot(figures["predictive_ability_se"], shared_error))
    comparison = compare(abilities, alone.abilities, agreements, splits, shared_error)
    return WhenScored.model_validate(figures | {"gain_over_alone": comparison})
