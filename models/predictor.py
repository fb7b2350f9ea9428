"""A trained model: all that is needed to score a seedling."""

from collections.abc import Callable
from typing import Any

import numpy as np
from pydantic import BaseModel, Field

from models.calibration import Calibration
from models.markers.alignment import align
from models.markers.genotypes import Genotypes
from models.markers.kernels import call_rates
from models.markers.panel import Panel
from models.methods.contract import Fit
from models.methods.gblup import GblupFit
from models.record import Record
from models.threads import blocks

MIN_CALL_RATE = 0.5
CANDIDATES_AT_ONCE = 1024


class Prediction(BaseModel):
    id: str
    value: float | None = Field(None, description="What the plant itself will show, on the trait's scale")
    breeding_value: float | None = Field(None, description="The additive part, as a deviation from the training mean")
    reliability: float | None = Field(None, description="Of the breeding value, from 0 to 1")
    probability_resistant: float | None = Field(None, description="Null if the trait has no `resistant_at`")
    resistant: bool | None = Field(None, description="Whether that probability is at least a half")
    call_rate: float = Field(description="The share of the model's markers that the sample has a call for")
    reason: str | None = Field(None, description="Why there is no value")


class Predictor(Record):
    panel: Panel
    fit: Fit
    additive: GblupFit  # gives breeding values, reliabilities and marker effects, whatever the method
    sign: int
    calibration: Calibration | None

    def score(
        self, genotypes: Genotypes, trust_coding: bool = False, progress: Callable[[float], None] = lambda share: None
    ) -> tuple[list[Prediction], dict[str, int]]:
        """A prediction for each sample in order, and how the markers matched."""
        alignment = align(self.panel, genotypes, trust_coding)
        predictions = []
        for block in blocks(len(genotypes.samples), CANDIDATES_AT_ONCE):
            progress(block.start / len(genotypes.samples))
            predictions += self._score_aligned(genotypes.samples[block], alignment.calls[block])
        return predictions, alignment.counts

    def _score_aligned(self, ids: list[str], calls: np.ndarray) -> list[Prediction]:
        plants = self.panel.plants(calls)
        values = self.fit.predict(plants)
        columns = {
            "value": values,
            "breeding_value": self.additive.breeding_values(plants),
            "reliability": self.additive.reference.reliabilities(plants, self.panel.variances),
        }
        if self.calibration:
            columns["probability_resistant"] = self.calibration.probabilities(self.sign * values)
        predictions = []
        for row, rate in enumerate(call_rates(calls)):
            # Eight digits hide the last bits, in which BLAS treats batches of different sizes differently.
            figures: dict[str, Any] = {name: float(f"{column[row]:.8g}") for name, column in columns.items()}
            if self.calibration:
                figures["resistant"] = figures["probability_resistant"] >= 0.5
            if rate < MIN_CALL_RATE:
                figures = {
                    "reason": f"It has calls for {round(rate * plants.markers)} of the model's {plants.markers} "
                    f"markers, and {MIN_CALL_RATE:.0%} are needed. Genotype it again."
                }
            predictions.append(Prediction(id=ids[row], call_rate=round(rate, 6), **figures))
        return predictions
