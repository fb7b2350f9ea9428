"""A trait: its direction, its scale, and how a plant's scores become one value."""

from collections.abc import Callable
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from models.errors import DataError, examples
from models.parameters import Parameters

MAX_ORDINAL_LEVELS = 50
MISSING_CODES = {-9999, -999, -99, -9, 99, 999, 9999}


class Trait(Parameters):
    column: str | Annotated[list[str], Field(min_length=1)] = Field(
        description="The column of scores, or several columns that hold repeated evaluations"
    )
    better: Literal["lower", "higher"] = Field(description="Required: a wrong guess would rank the worst plants first")
    type: Literal["continuous", "ordinal", "binary"] = "continuous"
    resistant_at: float | None = Field(
        None, description="A plant is resistant at this score or better. For a binary trait, its better value"
    )
    combine: Literal["max", "min", "mean"] | None = Field(
        None, description="How a plant's repeated scores become one. Required when there are any"
    )
    allow_unequal_evaluations: bool = Field(
        False, description="Take `max` or `min` though some plants have fewer scores"
    )
    allow_outliers: bool = Field(False, description="Accept a score such as -9 or 99 that lies far from all others")
    heritability: float | None = Field(
        None, gt=0, le=1, description="For accuracy, r/sqrt(h2). Unset: GBLUP's estimate"
    )

    @property
    def columns(self) -> list[str]:
        return [self.column] if isinstance(self.column, str) else self.column

    @property
    def sign(self) -> int:
        """Multiplies a value into a merit, of which more is better."""
        return 1 if self.better == "higher" else -1

    def scale(self, scores: np.ndarray) -> np.ndarray:
        """Every possible score, whether or not it occurs."""
        seen = np.unique(scores)
        whole = self.type == "ordinal" and (seen % 1 == 0).all() and np.ptp(seen) < MAX_ORDINAL_LEVELS
        return np.arange(seen[0], seen[-1] + 1) if whole else seen

    def is_resistant(self, values: np.ndarray) -> np.ndarray:
        assert self.resistant_at is not None
        return self.sign * values >= self.sign * self.resistant_at - 1e-9 * abs(self.resistant_at)

    def combined(self, ids: list[str], plant_of_score: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """One value for each ID, whatever the order of the scores."""
        order = np.lexsort((scores, plant_of_score))
        scores, counts = scores[order], np.bincount(plant_of_score)
        if counts.max() == 1:
            return scores
        most, fewest = ids[counts.argmax()], ids[counts.argmin()]
        if self.combine is None:
            raise DataError(
                f"Plants have repeated scores ({most!r} has {counts.max()}). Say how they become one value: set "
                "`trait.combine` to 'max', 'min' or 'mean'."
            )
        if self.combine != "mean" and counts.min() < counts.max() and not self.allow_unequal_evaluations:
            raise DataError(
                f"{most!r} has {counts.max()} scores and {fewest!r} has {counts.min()}, and their {self.combine} "
                "depends on how often a plant was scored. Combine by 'mean', or set `trait.allow_unequal_evaluations`."
            )
        starts = np.cumsum(counts) - counts
        if self.combine == "mean":
            return np.add.reduceat(scores, starts) / counts
        return scores[starts + counts - 1] if self.combine == "max" else scores[starts]

    def check_outliers(self, scores: np.ndarray, place: Callable[[int], str]) -> list[str]:
        """Warnings of scores further from the rest than the rest is wide. A usual missing-value code is refused."""
        levels, warnings = np.unique(scores), []
        if len(levels) < 3 or self.allow_outliers:
            return []
        for extreme, rest in ((levels[0], levels[1:]), (levels[-1], levels[:-1])):
            gap, width = np.abs(rest - extreme).min(), np.ptp(rest)
            finding = f"{place(int(np.argmax(scores == extreme)))}: {extreme:g} lies far from the other scores"
            if extreme in MISSING_CODES and (gap > width or extreme <= -9 < 0 <= rest[0]):
                raise DataError(
                    f"{finding}. If it marks a missing score, upload the file with missing={extreme:g}; if it is real, "
                    "set `trait.allow_outliers`."
                )
            if gap > 2 * width:
                warnings.append(f"{finding}, and will weigh heavily. Check it.")
        return warnings

    def checked(self, scores: np.ndarray, y: np.ndarray) -> "Trait":
        """This trait, with a binary trait's threshold filled in, if the scores and plants' values suit it."""
        name, levels = examples(self.columns), np.unique(scores).tolist()
        if np.ptp(y) <= 1e-12 * np.abs(y).max():
            raise DataError(f"Every plant has the value {y[0]:g} for {name}, so there is nothing to learn from it.")
        if len(levels) > {"binary": 2, "ordinal": MAX_ORDINAL_LEVELS}.get(self.type, np.inf):
            raise DataError(
                f"{name} has {len(levels)} different scores ({examples(f'{level:g}' for level in levels)}), too many "
                f"for the type {self.type!r}. Correct the scores or `trait.type`."
            )
        trait = self
        if self.type == "binary" and self.resistant_at is None:
            trait = self.model_copy(update={"resistant_at": levels[-1 if self.better == "higher" else 0]})
        if trait.resistant_at is not None and len(set(resistant := trait.is_resistant(y))) == 1:
            raise DataError(
                f"{'Every' if resistant[0] else 'No'} plant is resistant at {trait.resistant_at:g} or {self.better}: "
                f"{name} runs from {y.min():g} to {y.max():g}. Correct `trait.resistant_at`, or leave it out."
            )
        return trait
