"""Where a trait's scores lie, and how a plot's repeated evaluations become one record."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from models.base.errors import DataError
from models.base.parameters import Parameters
from models.numerics.levels import crossed, nests, representatives
from models.trials.outliers import slipped_decimals, stray_scores

MISSING_CODES = {-9999, -999, -99, -9, 99, 999, 9999}
MOST_NAMED = 5  # far-off scores, in a refusal
MIN_LEVELS = 3  # with two, the rarer is a class of a binary trait
NEGATIVE_CODE = -9  # among scores that are never negative, this or less is a code however wide their range

Columns = Annotated[
    str | Annotated[list[str], Field(min_length=1)],
    Field(description="The column of scores, or several columns that hold repeated evaluations"),
]


@dataclass(frozen=True)
class Evaluations:
    scores: np.ndarray
    plots: np.ndarray  # each score's plot, numbered from 0
    days: np.ndarray  # read only for an area
    trials: np.ndarray  # plots of one trial must have been scored alike
    cell: Callable[[int], str]  # where a score stands
    place: Callable[[int], str]  # the same, with its plant

    @property
    def spans(self) -> np.ndarray:
        """By plot, the days from its first score to its last."""
        days = self.days[np.lexsort((self.days, self.plots))]
        counts = np.bincount(self.plots)
        ends = np.cumsum(counts)
        return (days[ends - 1] - days[ends - counts]).round(6)

    @property
    def season_days(self) -> float:
        """The span of the median plot."""
        return float(np.quantile(self.spans, 0.5, method="higher"))


class Scoring(Parameters):
    prefix: ClassVar[str] = ""  # of these fields in a request

    classes: dict[str, float] | None = Field(
        None,
        max_length=200,
        description="The score of each class that is written as a word. Rust readings such as 10MR need none",
        examples=[{"R": 1, "MR": 2, "S": 3}],
    )
    combine: Literal["max", "min", "mean", "audpc"] | None = Field(
        None, description="How repeated evaluations become one. `audpc` is the area under the disease progress curve"
    )
    days: list[float] | None = Field(None, description="For `audpc` over several columns: the day of each")
    date_column: str | None = Field(None, description="For a table with an evaluation a row: its day or date")
    plot_columns: list[str] | None = Field(
        None, description="With the ID and the design's columns, these tell one plot from another"
    )
    weight_column: str | None = Field(
        None, description="Each row's inverse error variance. Unset: an adjusted dataset's own, or else equal weights"
    )
    allow_unequal_evaluations: bool = Field(
        False, description="Combine scores though some plots were scored less often, or on other dates"
    )
    allow_outliers: bool = Field(False, description="Accept a score that lies far from all others, such as -9 or 235")

    @property
    @abstractmethod
    def columns(self) -> list[str]: ...

    @property
    def named_columns(self) -> list[str]:
        return [*self.columns, *(self.plot_columns or []), *filter(None, (self.date_column, self.weight_column))]

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.date_column and len(self.columns) > 1:
            raise ValueError("Evaluations lie either in several columns or in rows with a `date_column`, not both")
        if self.combine is None and (self.date_column or self.plot_columns is not None):
            raise ValueError("`date_column` and `plot_columns` need `combine`: 'max', 'min', 'mean' or 'audpc'")
        if self.days is not None and (self.combine != "audpc" or self.date_column):
            raise ValueError("`days` serves only to combine several columns by 'audpc'")
        dated = self.date_column or 2 <= len(self.columns) == len(self.days or []) == len(set(self.days or []))
        if self.combine == "audpc" and not dated:
            raise ValueError("'audpc' needs a `date_column`, or several columns and in `days` a different day for each")
        return self

    def combined(self, evaluations: Evaluations) -> np.ndarray:
        """Return one value a plot, in any order of the scores. Areas are scaled to the usual season's length."""
        order = np.lexsort((evaluations.scores, evaluations.days, evaluations.plots))
        scores = evaluations.scores[order]
        days = evaluations.days[order]
        counts = np.bincount(evaluations.plots)
        starts = np.cumsum(counts) - counts
        if self.combine == "audpc":
            if counts.min() < 2:
                raise DataError(
                    "single_score_for_area",
                    "{subject} has a single score in this plot, and an area needs two. Add one, or empty the cell.",
                    subject=evaluations.place(order[starts[counts.argmin()]]),
                )
            spans = evaluations.spans
            self._require_equal(evaluations, spans, "days of scores")
            areas = np.append(0, np.diff(days) * (scores[1:] + scores[:-1]) / 2)
            areas[starts] = 0
            return np.add.reduceat(areas, starts) * (evaluations.season_days / spans)
        if self.combine in ("max", "min"):
            self._require_equal(evaluations, counts, "scores")
            return (np.maximum if self.combine == "max" else np.minimum).reduceat(scores, starts)
        return np.add.reduceat(scores, starts) / counts

    def _require_equal(self, evaluations: Evaluations, amounts: np.ndarray, unit: str) -> None:
        scores = representatives(evaluations.plots)
        trials = crossed(evaluations.trials[scores])
        if self.allow_unequal_evaluations or nests(trials, amounts):
            return
        odd = np.argmax(amounts[representatives(trials)][trials] != amounts)
        plots = np.flatnonzero(trials == trials[odd])
        most, least = plots[amounts[plots].argmax()], plots[amounts[plots].argmin()]
        raise DataError(
            "unequal_evaluations",
            "{subject} has {least:g} {unit}, and {other} has {most:g}. Their {combine} depends on that. Combine by "
            "'mean', or set `{prefix}allow_unequal_evaluations`.",
            subject=evaluations.place(scores[least]),
            least=amounts[least],
            unit=unit,
            other=evaluations.place(scores[most]),
            most=amounts[most],
            combine=self.combine,
            prefix=self.prefix,
        )

    def refuse_outliers(self, evaluations: Evaluations, plants: np.ndarray) -> None:
        """Refuse a usual missing-value code, and a score that would decide the fit alone, overall or in its trial."""
        scores = evaluations.scores
        levels = np.unique(scores)
        if len(levels) < MIN_LEVELS or self.allow_outliers:
            return
        for extreme, rest in ((levels[0], levels[1:]), (levels[-1], levels[:-1])):
            is_far = np.abs(rest - extreme).min() > np.ptp(rest) or extreme <= NEGATIVE_CODE < 0 <= rest[0]
            if extreme in MISSING_CODES and is_far:
                raise DataError(
                    "likely_missing_code",
                    "{place}: {score:g} lies far from the other scores. If it marks a missing score, upload the file "
                    "with `missing={score:g}`; if it is real, set `{prefix}allow_outliers`.",
                    place=evaluations.cell(int(np.argmax(scores == extreme))),
                    score=extreme,
                    prefix=self.prefix,
                )
        strays = _strays(evaluations, plants).tolist()
        if not strays:
            return
        trials = evaluations.trials
        alike = np.delete(scores, strays)[np.delete(trials, strays) == trials[strays[0]]]
        others = f", which run from {alike.min():g} to {alike.max():g}" if alike.size else ""
        also = "".join(f" So does {scores[stray]:g} ({evaluations.cell(stray)})." for stray in strays[1:MOST_NAMED])
        if len(strays) > MOST_NAMED:
            also += f" In all, {len(strays)} do."
        raise DataError(
            "far_off_score",
            "{place}: {score:g} lies far from the other scores{others}, and would decide the fit alone.{also} If it "
            "is a slip, correct or empty the cell; if it is real, set `{prefix}allow_outliers`.",
            place=evaluations.cell(strays[0]),
            score=scores[strays[0]],
            others=others,
            also=also,
            prefix=self.prefix,
        )


def _strays(evaluations: Evaluations, plants: np.ndarray) -> np.ndarray:
    scores = evaluations.scores
    medians = _medians(scores, evaluations.trials)
    findings = [stray_scores(scores, plants), stray_scores(scores - medians, plants)]
    if medians.min() > 0:
        findings.append(slipped_decimals(scores / medians, plants))
    return max(findings, key=len)


def _medians(scores: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """For each score, its group's."""
    groups = crossed(groups)
    counts = np.bincount(groups)
    middles = np.cumsum(counts) - (counts + 1) // 2
    return scores[np.lexsort((scores, groups))][middles][groups]
