"""Candidates' predictions: arrays in memory and in storage, which become rows only as they are sent."""

from typing import Any

import numpy as np
from pydantic import BaseModel, Field

from models.base.notices import Notice
from models.base.record import Record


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


BLANK = dict.fromkeys(Prediction.model_fields)


class Predictions(Record, tag="predictions"):
    """Candidates' predictions, by column."""

    ids: list[str]
    call_rates: np.ndarray
    figures: dict[str, np.ndarray]  # by field of `Prediction`
    score_probabilities: dict[float, np.ndarray]
    reasons: dict[int, str]  # by row, for candidates that get no figures. Notices, or bare text from release 0.1.0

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
        return cls(
            ids,
            np.concatenate([part.call_rates for part in parts]),
            _concatenated([part.figures for part in parts]),
            _concatenated([part.score_probabilities for part in parts]),
            reasons,
        )

    def __len__(self) -> int:
        return len(self.ids)

    def as_dicts(self, part: slice = slice(None)) -> list[dict[str, Any]]:
        """Return the rows, each in the shape of `Prediction`."""
        return [self._row(row) for row in range(len(self.ids))[part]]

    def _row(self, row: int) -> dict[str, Any]:
        cells = BLANK.copy()
        cells["id"] = self.ids[row]
        cells["call_rate"] = round(self.call_rates.item(row), 6)
        if row in self.reasons:
            return cells | {"reason": self.reasons[row], "reason_code": Notice.of_text(self.reasons[row]).code}
        for name, column in self.figures.items():
            # Eight digits hide the last bits, in which BLAS treats batches of different sizes differently.
            cells[name] = float(f"{column.item(row):.8g}")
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
