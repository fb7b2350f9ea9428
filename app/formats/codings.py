"""The codings of calls, and the conversion of numeric ones to dosages."""

import re

import numpy as np
from numba import njit

from app.formats.notes import Understood
from models.base.errors import DataError
from models.genotypes.genotypes import MISSING, Genotypes

MOST_PLOIDY = 16
DOSAGE = "dosage"
F2 = "A/H/B"
OUTCROSS = "lm/ll"
BY_CASE = "AA/Aa/aa"
GT = "GT"
SYMBOLS = (F2, OUTCROSS, BY_CASE, GT)
FROM_ONE = "1/2/3"
FEW_CALLS = 100  # fewer may lack the highest dosages by chance
RANGES = {"-1/0/1": (-1, 1), "0/0.5/1": (0, 1), FROM_ONE: (1, 3)}  # what is written for no copies, and for all copies
SPELLINGS = {"": DOSAGE, "dosage": DOSAGE, "dosages": DOSAGE, "012": DOSAGE, "01234": DOSAGE}
SPELLINGS |= {"-101": "-1/0/1", "00.51": "0/0.5/1", "0.51": "0/0.5/1", "123": FROM_ONE}
SPELLINGS |= {"ahb": F2, "ahbcd": F2, "f2": F2, "lmll": OUTCROSS, "aaaaaa": BY_CASE, "gt": GT}


def coding_name(spelling: str | None) -> str:
    """Return the canonical name of a coding.

    >>> coding_name("-1, 0, 1"), coding_name("012")
    ('-1/0/1', 'dosage')
    """
    try:
        return SPELLINGS[re.sub(r"[\s/,;:|_+{}()\[\]]", "", (spelling or "").lower())]
    except KeyError:
        known = ", ".join([*RANGES, *SYMBOLS])
        raise DataError(
            "unknown_coding",
            "The coding {coding!r} is unknown. Use 0/1/2 (dosages) or one of {known}.",
            coding=spelling,
            known=known,
        ) from None


def bounds(coding: str, ploidy: int) -> tuple[int, int]:
    """Return the numbers that a coding writes for no copies and for all copies."""
    return RANGES.get(coding, (0, ploidy))


def first_stray(values: np.ndarray, coding: str, ploidy: int) -> tuple[int, int] | None:
    """Return the row and column of the first value that is outside the coding."""
    low, high = bounds(coding, ploidy)
    outside = (values < low) | (values > high)
    return divmod(int(outside.argmax()), values.shape[1]) if outside.any() else None


def to_dosages(values: np.ndarray, coding: str, ploidy: int) -> np.ndarray:
    """Return the calls for a float32 matrix within the coding, with NaN for missing. The matrix is overwritten."""
    low, high = bounds(coding, ploidy)
    fractional = _rescale(values.reshape(-1), low, ploidy / (high - low))
    return values if fractional else values.astype(np.int8)


def coding_is_assumed(understood: Understood) -> bool:
    """Return whether plain numbers were taken for dosages, with nothing to say that they are."""
    is_plain = understood.format in ("table", "merge", "imputation")
    return is_plain and understood.coding == DOSAGE and understood.coding_declared is False


def require_same_coding(
    earlier: Genotypes, earlier_coding: str | None, later: Genotypes, understood: Understood
) -> None:
    """Refuse numbers taken for dosages by default, if the earlier ones were no dosages or were on a wider scale."""
    if not coding_is_assumed(understood):
        return
    if earlier_coding == "parents":
        raise DataError(
            "earlier_coded_by_parents",
            "The earlier genotypes were coded from their `parents`. Send these with the same two rows and that "
            "setting or, if they are coded already, set `coding` and `trust_coding`.",
        )
    most = later.calls.max()
    if earlier_coding in RANGES and (most <= 1 or earlier_coding == FROM_ONE):
        raise DataError(
            "ambiguous_coding",
            "The earlier genotypes were coded {earlier_coding}, and these calls could be that or dosages. Set "
            "`coding` to '{earlier_coding}' or '0/1/2'.",
            earlier_coding=earlier_coding,
        )
    half = later.ploidy / 2
    if 0 < most <= half and np.count_nonzero(later.calls >= 0) >= FEW_CALLS and earlier.calls.max() > half:
        raise DataError(
            "narrower_scale",
            "No value exceeds {highest:g}, though the earlier dosages run to {earlier_highest:g}. If {highest:g} is a "
            "homozygote, put them on that scale: `coding` 0/0.5/1 reads 1 so. If they are dosages at ploidy "
            "{ploidy}, as in a backcross, set `coding` to dosage.",
            highest=most,
            earlier_highest=earlier.calls.max(),
            ploidy=later.ploidy,
        )


def refuse_undeclared_halves(calls: np.ndarray, source: str) -> None:
    """Refuse calls of only 0, 0.5 and 1. Read as dosages, they would all seem to lean to one allele."""
    if calls.dtype.kind == "f" and calls.max() <= 1 and np.isin(calls, [MISSING, 0, 0.5, 1]).all():
        raise DataError(
            "undeclared_halves",
            "{file} holds only 0, 0.5 and 1. Set `coding` to 0/0.5/1 or, if they are dosages, to 0/1/2.",
            file=source,
        )


@njit(cache=True, nogil=True)
def _rescale(values: np.ndarray, low: int, scale: float) -> bool:
    """Turn values into dosages in place, and tell whether any is fractional."""
    fractional = False
    for i in range(len(values)):
        dosage = MISSING if np.isnan(values[i]) else (values[i] - low) * scale
        fractional |= dosage != np.floor(dosage)
        values[i] = dosage
    return fractional
