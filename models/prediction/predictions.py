"""Candidates' predictions: arrays in memory and in storage, which become rows only as they are sent."""

from typing import Any

import numpy as np
from pydantic import BaseModel, Field

from models.base.notices import Notice
from models.base.record import Record

# They begin the names of a table's columns. An environment's name comes last, so it can pass for no other column.
VALUE_IN = "value in "
RELIABILITY_IN = "reliability in "


class Prediction(BaseModel):
    id: str
    value: float | None = Field(None, description="What the plant itself will show, on the trait's scale")
    value_low: float | None = Field(None, description="With `value_high`, its 90% interval. Bayesian methods only")
    value_high: float | None = None
    breeding_value: float | None = Field(
        None, description="The additive part, as a deviation from the training mean. A threshold model's is a liability"
    )
    reliability: float | None = Field(None, description="Of the breeding value, from 0 to 1")
    probability_resistant: float | None = Field(None, description="Null if the trait has no `resistant_at`")
    resistant: bool | None = Field(None, description="Whether that probability is at least a half")
    score_probabilities: dict[str, float] | None = Field(None, description="By score. Threshold models only")
    call_rate: float = Field(description="The share of the model's markers that the sample has a call for")
    reason: str | None = Field(None, description="Why there is no value")
    reason_code: str | None = Field(
        None, description="The kind of that reason, which stays the same when its wording changes"
    )


class InEnvironments(BaseModel):
    """What a model with environments adds to a plant's figures. In a table, each environment has columns of its own."""

    environments: dict[str, float] | None = Field(None, description="The value in each. `value` is their mean")
    environment_reliabilities: dict[str, float] | None = Field(None, description="Of the breeding value in each")
    stability_sd: float | None = Field(
        None, description="How far its advantage is expected to vary among them, in the trait's units. Lower is stabler"
    )


class EnvironmentsPrediction(InEnvironments, Prediction):
    pass


BLANK = dict.fromkeys(Prediction.model_fields)
BLANK_IN_ENVIRONMENTS = dict.fromkeys(InEnvironments.model_fields)


class ByEnvironment(Record, tag="by_environment"):
    """Plants' figures in some environments."""

    names: list[str]
    values: np.ndarray  # [plant, environment]
    reliabilities: np.ndarray  # likewise
    stabilities: np.ndarray | None  # if there are several environments

    @classmethod
    def joined(cls, parts: list["ByEnvironment"]) -> "ByEnvironment":
        """Return the parts' plants, one part after another."""
        stabilities = [part.stabilities for part in parts if part.stabilities is not None]
        return cls(
            parts[0].names,
            np.concatenate([part.values for part in parts]),
            np.concatenate([part.reliabilities for part in parts]),
            np.concatenate(stabilities) if stabilities else None,
        )

    def columns(self) -> dict[str, np.ndarray]:
        """Return the figures as a table's columns."""
        return {
            **({} if self.stabilities is None else {"stability_sd": self.stabilities}),
            **{VALUE_IN + name: cells for name, cells in zip(self.names, self.values.T, strict=True)},
            **{RELIABILITY_IN + name: cells for name, cells in zip(self.names, self.reliabilities.T, strict=True)},
        }

    def row(self, row: int) -> dict[str, Any]:
        """Return a plant's figures, in the shape of `InEnvironments`."""
        return {
            "environments": dict(zip(self.names, map(rounded, self.values[row].tolist()), strict=True)),
            "environment_reliabilities": dict(
                zip(self.names, map(rounded, self.reliabilities[row].tolist()), strict=True)
            ),
            "stability_sd": None if self.stabilities is None else rounded(self.stabilities.item(row)),
        }


def rounded(figure: float) -> float:
    """Return eight digits. They hide the last bits, in which BLAS treats batches of different sizes differently."""
    return float(f"{figure:.8g}")


class Predictions(Record, tag="predictions"):
    """Candidates' predictions, by column."""

    ids: list[str]
    call_rates: np.ndarray
    figures: dict[str, np.ndarray]  # by field of `Prediction`
    score_probabilities: dict[float, np.ndarray]
    reasons: dict[int, str]  # by row, for candidates that get no figures. Notices, or bare text from release 0.1.0
    by_environment: ByEnvironment | None = None

    @classmethod
    def joined(cls, parts: list["Predictions"]) -> "Predictions":
        """Return the parts' candidates, one part after another."""
        if len(parts) == 1:
            return parts[0]
        ids: list[str] = []
        reasons: dict[int, str] = {}
        for part in parts:
            reasons |= {len(ids) + row: reason for row, reason in part.reasons.items()}
            ids += part.ids
        by_environment = [part.by_environment for part in parts if part.by_environment]
        return cls(
            ids,
            np.concatenate([part.call_rates for part in parts]),
            _concatenated([part.figures for part in parts]),
            _concatenated([part.score_probabilities for part in parts]),
            reasons,
            ByEnvironment.joined(by_environment) if by_environment else None,
        )

    def __len__(self) -> int:
        return len(self.ids)

    def as_dicts(self, part: slice = slice(None)) -> list[dict[str, Any]]:
        """Return the rows, each in the shape of `Prediction` or `EnvironmentsPrediction`."""
        rows = range(len(self.ids))[part]
        if not self.by_environment:
            return [self._row(row) for row in rows]
        figures = self.by_environment.row
        return [self._row(row) | (BLANK_IN_ENVIRONMENTS if row in self.reasons else figures(row)) for row in rows]

    def as_table_rows(self, part: slice = slice(None)) -> list[dict[str, Any]]:
        """Return the rows, with a column for each figure of each environment."""
        columns = self.by_environment.columns() if self.by_environment else {}
        return [
            self._row(row)
            | {name: None if row in self.reasons else rounded(cells.item(row)) for name, cells in columns.items()}
            for row in range(len(self.ids))[part]
        ]

    def _row(self, row: int) -> dict[str, Any]:
        cells = BLANK.copy()
        cells["id"] = self.ids[row]
        cells["call_rate"] = round(self.call_rates.item(row), 6)
        if row in self.reasons:
            return cells | {"reason": self.reasons[row], "reason_code": Notice.of_text(self.reasons[row]).code}
        for name, column in self.figures.items():
            cells[name] = rounded(column.item(row))
        probability = cells["probability_resistant"]
        if probability is not None:
            cells["resistant"] = probability >= 0.5
        if self.score_probabilities:
            cells["score_probabilities"] = {
                f"{score:g}": round(column.item(row), 10) for score, column in self.score_probabilities.items()
            }
        return cells


def _concatenated(parts: list[dict[Any, np.ndarray]]) -> dict[Any, np.ndarray]:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
