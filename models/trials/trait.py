"""A trait: its direction, its scale, and where its threshold for resistance falls.

"Resistant at 2" speaks of scores. A plant's value is a mean of scores less the effects of a design, so a plant scored 2
may have the value 2.01. A value therefore counts as the score that is nearest, or as the worse of two that are equally
near. The cut lies midway between two means that plants can have, so that a small adjustment moves no plant across it.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from models.base.errors import DataError
from models.trials.evaluations import Columns, Scoring

MAX_ORDINAL_LEVELS = 50
ROUNDING = 1e-9
NO_RANGE = 1e-12  # a range this small beside the values is that of a constant


@dataclass(frozen=True)
class ScoreScale:
    """The scores that plants' values were made from, and how many each value averages."""

    scores: np.ndarray  # those that occur, each once
    counts: np.ndarray  # the numbers of scores that plants have, each once

    def cut(self, threshold: float, sign: int) -> float:
        """Return the worst value that is resistant. `sign` is 1 if higher is better, or else -1.

        >>> single, paired = (ScoreScale(np.arange(1.0, 6), np.array([count])) for count in (1, 2))
        >>> single.cut(2, sign=-1), single.cut(4, sign=1), paired.cut(2, sign=-1), paired.cut(2.5, sign=-1)
        (2.5, 3.5, 2.25, 2.75)
        """
        severities = np.sort(-sign * self.scores)
        limit = -sign * threshold
        resistant = np.count_nonzero(severities <= limit + ROUNDING * abs(limit))
        if resistant in (0, len(severities)):
            return threshold
        last = severities[resistant - 1]
        step = np.diff(severities[max(resistant - 2, 0) : resistant + 1]).min()  # a wide gap may be a missing score
        past_last = (limit - last) / step
        if past_last > 1 - ROUNDING:
            return threshold
        boundary = 0.5 - ROUNDING if past_last < ROUNDING else past_last + ROUNDING
        steps_within = np.floor(boundary * self.counts)
        worst_resistant = (steps_within / self.counts).max()
        best_susceptible = ((steps_within + 1) / self.counts).min()
        return float(-sign * (last + step * (worst_resistant + best_susceptible) / 2))


class Trait(Scoring):
    prefix = "trait."

    column: Columns
    better: Literal["lower", "higher"] = Field(description="Required: a wrong guess would rank the worst plants first")
    type: Literal["continuous", "ordinal", "binary"] = "continuous"
    levels: list[float] | None = Field(
        None,
        min_length=2,
        max_length=MAX_ORDINAL_LEVELS,
        description="An ordinal scale, ascending. Unset: whole scores from the lowest to the highest, or those seen",
    )
    resistant_at: float | None = Field(
        None, description="A plant is resistant at this score or better. For a binary trait, its better value"
    )
    heritability: float | None = Field(
        None, gt=0, le=1, description="For accuracy, r/sqrt(h2). Unset: GBLUP's estimate"
    )
    resistance_cut: float | None = Field(
        None,
        description="Found in training: where `resistant_at` falls among plants' means and adjusted values",
        json_schema_extra={"readOnly": True},
    )
    season_days: float | None = Field(
        None,
        description="Found in training: the length of season that areas under the curve are scaled to",
        json_schema_extra={"readOnly": True},
    )

    @model_validator(mode="after")
    def _suits_its_type(self) -> Self:
        if self.levels and (self.type != "ordinal" or any(low >= high for low, high in pairwise(self.levels))):
            raise ValueError("`levels` lists the scores of the type 'ordinal', each once and ascending")
        if self.combine == "audpc" and self.type != "continuous":
            raise ValueError("An area under the curve has the type 'continuous', whatever the scores' own")
        return self

    @property
    def columns(self) -> list[str]:
        return [self.column] if isinstance(self.column, str) else self.column

    @property
    def name(self) -> str:
        """The trait as reports call it: its column, or the like of "max of may, june"."""
        return self.column if isinstance(self.column, str) else f"{self.combine} of {', '.join(self.column)}"

    @property
    def sign(self) -> int:
        """Multiplies a value into a merit, of which more is better."""
        return 1 if self.better == "higher" else -1

    def scale(self, scores: np.ndarray) -> np.ndarray:
        """Return every possible score, whether or not it occurs."""
        if self.levels:
            return np.array(self.levels)
        seen = np.unique(scores)
        whole = self.type == "ordinal" and (seen % 1 == 0).all() and np.ptp(seen) < MAX_ORDINAL_LEVELS
        return np.arange(seen[0], seen[-1] + 1) if whole else seen

    @property
    def cut(self) -> float | None:
        """The worst value of a plant that is resistant. Models of release 0.1.0 hold it in `resistant_at`."""
        return self.resistant_at if self.resistance_cut is None else self.resistance_cut

    def is_resistant(self, values: np.ndarray) -> np.ndarray:
        """Return whether each of the plants' values is at the cut or better."""
        assert self.cut is not None
        return self.sign * values >= self.sign * self.cut - ROUNDING * abs(self.cut)

    def with_cut(self, score_scale: ScoreScale) -> "Trait":
        """Return this trait, with the cut for values that were made from such scores."""
        cut = None if self.resistant_at is None else score_scale.cut(self.resistant_at, self.sign)
        return self.model_copy(update={"resistance_cut": cut})

    def checked(self, scores: np.ndarray, y: np.ndarray, score_scale: ScoreScale) -> "Trait":
        """Return this trait with its threshold and cut, if the scores and the plants' values suit it."""
        levels = np.unique(scores).tolist()
        if np.ptp(y) <= NO_RANGE * np.abs(y).max():
            raise DataError(
                "constant_trait",
                "Every plant has the value {value:g} for {columns}, so there is nothing to learn from it.",
                value=y[0],
                columns=self.columns,
            )
        if len(levels) > {"binary": 2, "ordinal": MAX_ORDINAL_LEVELS}.get(self.type, np.inf):
            raise DataError(
                "too_many_scores_for_type",
                "{columns} has {count} different scores ({scores}), too many for the type {type!r}. Correct the scores "
                "or `trait.type`.",
                columns=self.columns,
                count=len(levels),
                scores=[f"{level:g}" for level in levels],
                type=self.type,
            )
        stray = [f"{level:g}" for level in levels if self.levels and level not in self.levels]
        if stray:
            raise DataError(
                "score_not_in_levels",
                "{columns} has the scores {scores}, which `trait.levels` lacks. Correct either.",
                columns=self.columns,
                scores=stray,
            )
        trait = self
        if self.type == "binary" and self.resistant_at is None:
            trait = self.model_copy(update={"resistant_at": levels[-1] if self.better == "higher" else levels[0]})
        trait = trait.with_cut(score_scale)
        if trait.resistant_at is None:
            return trait
        resistant = trait.is_resistant(y)
        if resistant.all() or not resistant.any():
            raise DataError(
                "one_sided_threshold",
                "{which} plant is resistant at {threshold:g} or {better}: {columns} runs from {lowest:g} to "
                "{highest:g}. Correct `trait.resistant_at`, or leave it out.",
                which="Every" if resistant[0] else "No",
                threshold=trait.resistant_at,
                better=self.better,
                columns=self.columns,
                lowest=y.min(),
                highest=y.max(),
            )
        return trait
