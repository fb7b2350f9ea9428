"""What a search found: every candidate's score and time, and their means by each parameter's value."""

from typing import Any

import numpy as np
from pydantic import BaseModel

from models.base.record import Record, stored_as_json
from models.tuning.settings import Grid, M
from models.validation.splits import Split
from models.validation.uncertainty import mean_and_error


def ranking(abilities: np.ndarray) -> np.ndarray:
    """Return the candidates' order: those tried on most splits first, and of those the best. Untried is NaN."""
    return np.lexsort((-np.nansum(abilities, axis=1), np.isnan(abilities).sum(axis=1)))


class CurvePoint(BaseModel):
    """Means over the inner splits that every candidate was scored on. A standard error needs two."""

    parameter: str
    value: Any
    candidates: int
    predictive_ability: float | None = None
    predictive_ability_se: float | None = None
    skill: float | None = None
    skill_se: float | None = None
    seconds: float
    seconds_se: float | None


class SearchResults(Record, tag="search_results"):
    """Each candidate's mean ability and time. The chosen one comes first."""

    grid: Grid
    numbers: np.ndarray
    abilities: np.ndarray
    seconds: np.ndarray
    splits: np.ndarray  # how many each was scored on
    curves: list[CurvePoint] = stored_as_json()
    merit_name: str = "predictive_ability"  # what `abilities` measure

    @classmethod
    def of(
        cls, grid: Grid, numbers: np.ndarray, abilities: np.ndarray, seconds: np.ndarray, splits: list[Split], name: str
    ) -> "SearchResults":
        """Return the results, from abilities and seconds as [candidate, split]."""
        order = ranking(abilities)
        tried = ~np.isnan(abilities)
        shared = int(tried.all(axis=0).sum())  # later splits saw only the winners
        figures = {name: abilities[:, :shared], "seconds": seconds[:, :shared]}
        means = np.nanmean(abilities[order], axis=1), np.nanmean(seconds[order], axis=1)
        curves = _curves(grid, numbers, figures, splits[:shared])
        return cls(grid, numbers[order], *means, tried[order].sum(axis=1), curves, name)

    def chosen(self, method: M) -> M:
        """Return the method with the best candidate's settings."""
        return self.grid.candidates(method, self.numbers[:1])[0]

    def summary(self) -> dict[str, Any]:
        """Return the chosen settings and the number of candidates, as JSON."""
        return {"chosen": self.grid.settings(self.numbers[:1])[0], "candidates": len(self.numbers)}

    @property
    def columns(self) -> list[str]:
        return ["rank", *self.grid.axes, self.merit_name, "seconds", "splits"]

    def rows(self) -> list[dict[str, Any]]:
        """Return a row of the table for each candidate, the best first."""
        figures = self.grid.settings(self.numbers), self.abilities.tolist(), self.seconds.tolist(), self.splits.tolist()
        return [
            {"rank": rank, **setting, self.merit_name: ability, "seconds": seconds, "splits": splits}
            for rank, (setting, ability, seconds, splits) in enumerate(zip(*figures, strict=True), 1)
        ]


def _curves(grid: Grid, numbers: np.ndarray, figures: dict[str, np.ndarray], splits: list[Split]) -> list[CurvePoint]:
    """For each value of each parameter, the mean figures of the candidates that have it."""
    points = []
    for (parameter, values), places in zip(grid.axes.items(), np.unravel_index(numbers, grid.shape), strict=True):
        for place in np.unique(places):
            rows = places == place
            point = {"parameter": parameter, "value": values[place], "candidates": int(rows.sum())}
            for name, figure in figures.items():
                mean, error = mean_and_error(figure[rows].mean(axis=0), splits)
                point |= {name: mean, f"{name}_se": None if np.isnan(error) else error}
            points.append(CurvePoint.model_validate(point))
    return points
