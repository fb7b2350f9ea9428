"""Imputed dosages, kept in the gaps that they fill.

A negative call is still no call. Where gaps were imputed, its size gives the dosage that is expected there, in steps.
So one byte serves those who want a plant's calls, and those who want its dosages. A step of 0 means no imputation.
"""

import numpy as np

from models.genotypes.genotypes import MISSING
from models.numerics.jit import part

NO_COPIES = MISSING - 1
STEPS = 126  # from there to all copies, which is the lowest byte. It is even, so either allele may be the counted one


@part
def dosage_of(call: float, mean: float, step: float) -> float:
    """Return the dosage that was called or imputed, or else the marker's mean."""
    if step:
        return max(np.float64(call), (NO_COPIES - np.float64(call)) * step)
    return call if call >= 0 else mean
