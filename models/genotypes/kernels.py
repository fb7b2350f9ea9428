"""Single passes over a matrix of calls, in which a negative call is missing.

It counts as its marker's mean or, with a `step`, as the dosage that was imputed: see `imputed`.
"""

import numpy as np

from models.genotypes.imputed import NO_COPIES, dosage_of
from models.numerics.jit import kernel


@kernel
def marker_totals(calls: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each marker's number of calls, their sum and their sum of squares."""
    count = np.zeros(calls.shape[1])
    total = np.zeros(calls.shape[1])
    squares = np.zeros(calls.shape[1])
    for row in rows:
        for marker in range(calls.shape[1]):
            call = np.float64(max(calls[row, marker], 0))
            count[marker] += calls[row, marker] >= 0
            total[marker] += call
            squares[marker] += call * call
    return count, total, squares


@kernel
def call_rates(calls: np.ndarray) -> np.ndarray:
    """Return the share of markers that each row has a call for."""
    rates = np.empty(len(calls))
    for row in range(len(calls)):
        count = 0
        for marker in range(calls.shape[1]):
            count += calls[row, marker] >= 0
        rates[row] = count / calls.shape[1]
    return rates


@kernel
def gather(matrix: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Return `matrix[np.ix_(rows, columns)]`, several times faster."""
    gathered = np.empty((len(rows), len(columns)), matrix.dtype)
    for i in range(len(rows)):
        source = matrix[rows[i]]
        target = gathered[i]
        for j in range(len(columns)):
            target[j] = source[np.uint32(columns[j])]  # unsigned, so that no wrap-around is checked
    return gathered


@kernel
def centre(
    calls: np.ndarray, rows: np.ndarray, means: np.ndarray, step: float, first_marker: int, out: np.ndarray
) -> None:
    """Fill `out` with the centred calls U, from `first_marker` on."""
    means = means[first_marker:]
    for i in range(len(rows)):
        source = calls[rows[i], first_marker:]
        target = out[i]
        for j in range(out.shape[1]):
            target[j] = dosage_of(source[j], means[j], step) - means[j] if step or source[j] >= 0 else 0.0


@kernel
def times(calls: np.ndarray, rows: np.ndarray, means: np.ndarray, step: float, by_marker: np.ndarray) -> np.ndarray:
    """Return Uv, for the centred calls U. A row's result does not depend on the other rows, to the last bit."""
    product = np.empty(len(rows))
    for i in range(len(rows)):
        source = calls[rows[i]]
        total = 0.0
        for j in range(len(means)):
            if step:
                total += (dosage_of(source[j], means[j], step) - means[j]) * by_marker[j]
            else:
                total += (source[j] - means[j]) * by_marker[j] * (source[j] >= 0)
        product[i] = total
    return product


@kernel
def transposed_times(
    calls: np.ndarray, rows: np.ndarray, means: np.ndarray, step: float, by_row: np.ndarray
) -> np.ndarray:
    """Return U'v, for the centred calls U."""
    product = np.zeros(len(means))
    for i in range(len(rows)):
        source = calls[rows[i]]
        weight = by_row[i]
        for j in range(len(means)):
            if step:
                product[j] += (dosage_of(source[j], means[j], step) - means[j]) * weight
            else:
                product[j] += (source[j] - means[j]) * weight * (source[j] >= 0)
    return product


@kernel
def squared_lengths(calls: np.ndarray, rows: np.ndarray, means: np.ndarray, step: float) -> np.ndarray:
    """Return the diagonal of UU', for the centred calls U."""
    lengths = np.empty(len(rows))
    for i in range(len(rows)):
        source = calls[rows[i]]
        total = 0.0
        for j in range(len(means)):
            if step:
                total += (dosage_of(source[j], means[j], step) - means[j]) ** 2
            else:
                total += (source[j] - means[j]) ** 2 * (source[j] >= 0)
        lengths[i] = total
    return lengths


@kernel
def missing_totals(calls: np.ndarray, rows: np.ndarray, by_marker: np.ndarray) -> np.ndarray:
    """Return each row's sum of `by_marker` over the markers that it has no call for."""
    totals = np.zeros(len(rows))
    for i in range(len(rows)):
        source = calls[rows[i]]
        total = 0.0
        for j in range(len(by_marker)):
            total += by_marker[j] * (source[j] < 0)
        totals[i] = total
    return totals


@kernel
def with_imputed(calls: np.ndarray, dosages: np.ndarray, step: float) -> np.ndarray:
    """Return the calls with these dosages in their gaps, to the nearest step."""
    filled = np.empty_like(calls)
    for i in range(len(calls)):
        for j in range(calls.shape[1]):
            filled[i, j] = calls[i, j] if calls[i, j] >= 0 else NO_COPIES - np.rint(dosages[i, j] / step)
    return filled


@kernel
def dominance_codes(
    calls: np.ndarray, means: np.ndarray, step: float, ploidy: int, offset: float, doubts: np.ndarray
) -> np.ndarray:
    """Return the dominance codes plus `offset`. For a fractional dosage, x(x - 1) is interpolated.

    An imputed dosage of 1 may also be an even chance of 0 and 2. So x(x - 1) moves toward its binomial mean, by the
    plant's share in `doubts`.
    """
    codes = np.empty(calls.shape, np.float32)
    for i in range(len(calls)):
        for j in range(len(means)):
            x = np.float64(dosage_of(calls[i, j], means[j], step))
            p = means[j] / ploidy
            pairs = np.floor(x) * (2 * x - np.floor(x) - 1)
            if calls[i, j] < 0:
                pairs += doubts[i] * (x * x * (ploidy - 1) / ploidy - pairs)
            code = max(offset + (ploidy - 1) * p * (2 * x - ploidy * p) - pairs, 0)
            in_gap = NO_COPIES - code / step if step else -1
            codes[i, j] = code if calls[i, j] >= 0 else in_gap
    return codes


@kernel
def fraction_totals(calls: np.ndarray, rows: np.ndarray, by_marker: np.ndarray) -> np.ndarray:
    """Return each row's sum of `by_marker` over the markers where its dosage is a fraction."""
    totals = np.zeros(len(rows))
    for i in range(len(rows)):
        source = calls[rows[i]]
        total = 0.0
        for j in range(len(by_marker)):
            total += by_marker[j] * (source[j] > np.floor(source[j]))
        totals[i] = total
    return totals
