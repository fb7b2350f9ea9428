"""The environments of a training: those that can be modelled, and their place in its design."""

from dataclasses import dataclass

import numpy as np

from models.base.errors import DataError
from models.base.notices import Notice
from models.fitting.observations import Observations
from models.trials.design import Design
from models.trials.score_sheet import ScoreSheet

MOST_ENVIRONMENTS = 100
FEWEST_PLANTS = 6  # in an environment, which has a mean and two variances of its own to estimate
OUTWEIGHS = 3  # times the standard deviations of the other environments, added as if they were independent


@dataclass(frozen=True)
class UsableEnvironments:
    sheet: ScoreSheet  # without the scores of the others
    names: list[str]  # in the order of their numbers
    warnings: list[str]

    @classmethod
    def of(cls, sheet: ScoreSheet, column: str, ids: list[str]) -> "UsableEnvironments":
        """Return the environments in which enough of these plants were scored, and differ."""
        environments, names = sheet.named_factor(column)
        is_trained = sheet.numbers_among(ids)[sheet.plants] >= 0
        _refuse_too_many(sheet, column, len(np.unique(environments[is_trained])))
        small = []
        constant = []
        usable = []
        for number, name in enumerate(names):
            here = is_trained & (environments == number)
            if len(np.unique(sheet.plants[here])) < FEWEST_PLANTS:
                small.append(name)
            elif not _differ(sheet, here):
                constant.append(name)
            else:
                usable.append(number)
        warnings = _left_out(column, small, constant)
        if len(usable) < 2:
            raise DataError(
                "too_few_environments",
                "{file}: {column!r} has {count} environment(s) to model, and two are needed.{reasons} Leave out "
                "`environment_column`, or name another column in it.",
                file=sheet.phenotypes.file,
                column=column,
                count=len(usable),
                reasons="".join(f" {warning}" for warning in warnings),
            )
        return cls(sheet.take(np.isin(environments, usable)), [names[number] for number in usable], warnings)


def with_environments(design: Design, column: str) -> Design:
    """Return the design with a fixed effect for each environment. Any finer terms stay beside it."""
    return design.model_copy(update={"fixed": list(dict.fromkeys([column, *design.fixed]))})


def spread_warnings(cells: Observations, names: list[str]) -> list[str]:
    """Return a warning if plants differ so much in one environment that a mean over all is nearly its value alone."""
    spreads = np.array([cells.value[cells.environment == number].std() for number in range(len(names))])
    others = np.delete(spreads, spreads.argmax())
    if spreads.max() < OUTWEIGHS * np.linalg.norm(others):
        return []
    return [
        Notice(
            "environment_outweighs_others",
            "Plants' values have a standard deviation of {most:.3g} in {name!r}, and of {other:.3g} at most elsewhere, "
            "so overall values mostly follow {name!r}. If it was scored on another scale, convert its scores. "
            "Otherwise give it less weight when you select, if the others matter as much.",
            name=names[spreads.argmax()],
            most=spreads.max(),
            other=others.max(),
        )
    ]


def _differ(sheet: ScoreSheet, chosen: np.ndarray) -> bool:
    """Whether the chosen scores vary within any of the trait's columns."""
    scores = sheet.scores[chosen]
    columns = sheet.columns[chosen]
    return any(np.ptp(scores[columns == column]) > 0 for column in np.unique(columns))


def _refuse_too_many(sheet: ScoreSheet, column: str, count: int) -> None:
    if count > MOST_ENVIRONMENTS:
        raise DataError(
            "too_many_environments",
            "{file}: {column!r} has {count:,} environments, and {most} can be modelled. Name a coarser column, such as "
            "sites or regions, in `environment_column`, and keep this one among the fixed terms of `design`.",
            file=sheet.phenotypes.file,
            column=column,
            count=count,
            most=MOST_ENVIRONMENTS,
        )


def _left_out(column: str, small: list[str], constant: list[str]) -> list[str]:
    warnings: list[str] = []
    if small:
        warnings.append(
            Notice(
                "small_environments_left_out",
                "In {column!r}, {environments} had fewer than {fewest} plants with both calls and a score, which is "
                "too few to model. Those records were left out. To use them, give them another environment's name.",
                column=column,
                environments=small,
                fewest=FEWEST_PLANTS,
            )
        )
    if constant:
        warnings.append(
            Notice(
                "constant_environments_left_out",
                "In {column!r}, every plant had the same score in {environments}, which ranks none of them. Those "
                "records were left out.",
                column=column,
                environments=constant,
            )
        )
    return warnings
