"""Whether a method differs from the baseline by more than chance."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from pydantic import BaseModel, Field
from scipy.special import stdtrit

from models.validation.splits import Split
from models.validation.uncertainty import mean_and_error


class Comparison(BaseModel):
    difference: float | None = Field(None, description="In predictive ability from GBLUP, on the same splits")
    difference_low: float | None = Field(None, description="With `difference_high`, its 95% interval")
    difference_high: float | None = None
    verdict: Literal["better", "worse", "noise"] | None = Field(
        None, description="`noise` if the interval holds zero. Null for GBLUP itself, and with under two splits"
    )


def compare(abilities: np.ndarray, baseline: np.ndarray, splits: Sequence[Split]) -> Comparison:
    """Nadeau and Bengio's corrected paired t interval."""
    differences = abilities - baseline
    if (count := int(np.isfinite(differences).sum())) == 0:
        return Comparison()
    mean, error = mean_and_error(differences, splits)
    if count == 1:
        return Comparison(difference=mean)
    margin = float(stdtrit(count - 1, 0.975)) * error
    verdict: Literal["better", "worse", "noise"] = "noise" if abs(mean) <= margin else "better" if mean > 0 else "worse"
    return Comparison(difference=mean, difference_low=mean - margin, difference_high=mean + margin, verdict=verdict)
