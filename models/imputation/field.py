"""A sparse Gaussian model of a plant's calls, for rows that have calls near most of their gaps.

Each standardised marker is regressed on a few of those before it in the order of linkage (Vecchia 1988), which are
chosen one at a time. That gives a sparse triangular A, and innovations r = Ax that linkage leaves unexplained.
Relatives share innovations all over the genome, so r ~ N(0, I + BB'), with B = AW from their principal components.

The gaps' conditional mean minimises |Ax - Bz|^2 + |z|^2. Sweeps over the gaps (successive over-relaxation) take turns
with solving for z. Plants go side by side in the lanes of a vector, and no lane sees another.
"""

import numpy as np
from scipy import sparse

from models.imputation.reference import Reference, leading_components
from models.numerics.jit import kernel
from models.numerics.threads import blocks, in_parallel
from models.numerics.vectors import WIDTH, add_product, load, spread, store

WINDOW = 256  # earlier markers, among which a marker's predictors are chosen
MOST_PREDICTORS = 16
RIDGE = 0.02  # of a marker's variance, beside RIDGE_PLANTS / plants
RIDGE_PLANTS = 8.0
ENTRY = 2.0  # the chi-square that the next marker needs to be a predictor
ENTRY_BY_DISTANCE = 2.0  # and its rise with the logarithm of the distance, in markers
PLANTS_PER_COMPONENT = 8
MOST_COMPONENTS = 128
SKETCH = 4096  # markers, from which the relatives are found
RELAXATION = 1.2
ROUNDS = 2.0  # for each gap that a row has to a call
MOST_ROUNDS = 16
START_RIDGE = 5.0  # of the regression of a row's calls on W, which gives z its first value


class Field:
    """The model of a reference whose markers are in the order of linkage."""

    def __init__(self, reference: Reference) -> None:
        self._columns = reference.columns.astype(np.uint32)
        self._means = reference.means
        self._deviations = reference.deviations
        self._by_row, sketch = _regressions(reference)
        self._by_column = self._by_row.tocsc()
        self._steps = (RELAXATION / self._by_row.power(2).sum(axis=0)).astype(np.float32)
        self._directions, self._variances = _components(reference, self._by_row, sketch)
        self._loadings = self._by_row @ self._directions
        self._spectrum, self._axes = np.linalg.eigh(self._directions.T @ self._directions)

    def estimate(self, calls: np.ndarray) -> np.ndarray:
        """Return two float32 estimates of the rows' gaps: the conditional means, and what relatives alone suggest."""
        estimates = np.zeros((2, *calls.shape), np.float32)
        for rows in blocks(len(calls), WIDTH):
            dosages, gaps = _to_lanes(calls[rows], self._columns, self._means, self._deviations)
            from_relatives = self._solve(dosages, gaps)
            for lanes, estimate in zip((dosages, from_relatives), estimates, strict=True):
                _from_lanes(lanes, self._columns, self._means, self._deviations, estimate[rows])
        return estimates

    def _solve(self, dosages: np.ndarray, gaps: np.ndarray) -> np.ndarray:
        """Fill the gaps in place, and return the first Wz. Sweeps alone would hardly carry it into a long gap."""
        rows = self._by_row
        columns = self._by_column
        residuals = np.empty_like(dosages)
        missing = np.ones(len(gaps), np.float32) @ gaps / len(gaps)
        along_axes = self._axes.T @ (self._directions.T @ dosages)
        scores = self._axes @ (along_axes / (self._spectrum[:, None] * (1 - missing) + START_RIDGE))
        from_relatives = self._directions @ scores
        _start(rows.indptr, rows.indices, rows.data, from_relatives.copy(), dosages, gaps, residuals)
        rounds = np.minimum(np.ceil(ROUNDS * missing / (1.001 - missing) + 0.5), MOST_ROUNDS)
        for done in range(int(rounds.max())):
            if done:
                change = (self._loadings.T @ residuals - scores) / (1 + self._variances[:, None])
                scores += change
                residuals -= self._loadings @ change
            active = (done < rounds).astype(np.float32)
            _sweep(columns.indptr, columns.indices, columns.data, self._steps, active, dosages, gaps, residuals)
        return from_relatives


def _regressions(reference: Reference) -> tuple[sparse.csr_array, np.ndarray]:
    """Return A, in which a row's last entry is its diagonal, and the reference's innovations at some markers."""
    markers, plants = reference.steps.shape
    columns = np.zeros((markers, MOST_PREDICTORS + 1), np.int32)
    weights = np.zeros(columns.shape, np.float32)
    ease = plants / (ENTRY + ENTRY_BY_DISTANCE * np.log(np.arange(WINDOW, 0, -1, dtype=np.float32)))
    stride = -(-markers // SKETCH)

    def regress(block: slice) -> np.ndarray:
        first = max(block.start - WINDOW, 0)
        near = reference.dosages(slice(first, block.stop))
        correlations = near @ near.T
        correlations /= plants
        np.fill_diagonal(correlations, np.maximum(correlations.diagonal(), 1) + RIDGE + RIDGE_PLANTS / plants)
        _select(correlations, ease, columns[block], weights[block])
        innovations = _sparse(columns[block][::stride], weights[block][::stride], len(near)) @ near
        columns[block] += first
        return innovations

    sketch = np.vstack(in_parallel(regress, blocks(markers, 2 * WINDOW)))
    return _sparse(columns, weights, markers), sketch


def _sparse(columns: np.ndarray, weights: np.ndarray, width: int) -> sparse.csr_array:
    used = weights != 0
    starts = np.append(0, np.cumsum(used.sum(axis=1))).astype(np.int32)
    return sparse.csr_array((weights[used], columns[used], starts), (len(columns), width))


def _components(reference: Reference, factor: sparse.csr_array, sketch: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return W, for B = AW, and the diagonal that B'B is. A component keeps only its variance above that of noise."""
    markers, plants = reference.steps.shape
    by_plant = leading_components(sketch, min(plants // PLANTS_PER_COMPONENT + 1, MOST_COMPONENTS))
    directions = np.vstack([reference.dosages(block) @ by_plant for block in blocks(markers, 1024)])
    leading = factor @ directions
    variances, rotation = np.linalg.eigh((leading.T @ leading).astype(np.float64) / plants)

    # In the spiked model (Paul 2007), a true excess s shows as (1 + s)(1 + c / s), along a partly wrong direction.
    noise = max(np.mean(sketch**2), 0.01)
    c = markers / plants
    real = variances > noise * (1 + np.sqrt(c)) ** 2
    middle = variances[real] / noise - 1 - c
    excess = (middle + np.sqrt(np.maximum(middle**2 - 4 * c, 0))) / 2
    excess *= np.maximum(1 - c / excess**2, 0) / (1 + c / excess)
    directions = directions @ (rotation[:, real] * np.sqrt(excess / variances[real] / plants)).astype(np.float32)
    return directions, excess.astype(np.float32)


@kernel
def _to_lanes(
    calls: np.ndarray, columns: np.ndarray, means: np.ndarray, deviations: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the standardised dosages as [marker, lane], with 0 in the gaps, and likewise 1 for each gap."""
    dosages = np.zeros((len(columns), WIDTH), np.float32)
    gaps = np.empty((len(columns), WIDTH), np.float32)
    for marker in range(len(columns)):
        for lane in range(len(calls)):
            dosages[marker, lane] = calls[lane, columns[marker]]
    for marker in range(len(columns)):
        mean = means[marker]
        scale = np.float32(1) / deviations[marker]
        for lane in range(dosages.shape[1]):
            call = dosages[marker, lane]
            gap = np.float32(call < 0)
            gaps[marker, lane] = gap
            dosages[marker, lane] = (call - mean) * scale * (np.float32(1) - gap)
    return dosages, gaps


@kernel
def _from_lanes(
    dosages: np.ndarray, columns: np.ndarray, means: np.ndarray, deviations: np.ndarray, rows: np.ndarray
) -> None:
    for marker in range(len(columns)):
        mean = spread(means[marker])
        store(dosages, marker * WIDTH, add_product(mean, load(dosages, marker * WIDTH), spread(deviations[marker])))
        for lane in range(len(rows)):
            rows[lane, columns[marker]] = dosages[marker, lane]


@kernel
def _select(correlations: np.ndarray, ease: np.ndarray, columns: np.ndarray, weights: np.ndarray) -> None:
    """Fill the rows of A for the last markers of `correlations`, by forward selection and Cholesky steps."""
    most = columns.shape[1] - 1
    factor = np.empty((most, len(ease)), np.float32)
    slopes = np.empty(most, np.float32)
    chosen = np.empty(most, np.int64)
    diagonal = np.diag(correlations)
    merits = np.empty(len(ease), np.float32)
    ranks = merits.view(np.int32)  # positive floats sort as their bits do, and a maximum of integers is vectorised
    for row in range(len(columns)):
        marker = len(correlations) - len(columns) + row
        size = min(marker, len(ease))
        first = marker - size
        eases = ease[len(ease) - size :]
        left = correlations[marker, marker]
        covariances = correlations[marker, first:marker].copy()
        variances = diagonal[first:marker].copy()
        count = 0
        while count < min(most, size):
            for i in range(size):
                merits[i] = covariances[i] * covariances[i] * eases[i] / max(variances[i], np.float32(1e-4))
            top = np.int32(0)
            for i in range(size):
                top = max(top, ranks[i])
            best = size - 1
            while ranks[best] != top:
                best -= 1
            if merits[best] <= left:
                break
            new = factor[count]
            source = correlations[first + best, first:marker]
            for i in range(size):
                new[i] = source[i]
            for earlier in range(count):
                old = factor[earlier]
                shared = old[best]
                for i in range(size):
                    new[i] -= shared * old[i]
            scale = np.float32(1) / np.sqrt(variances[best])
            slope = covariances[best] * scale
            for i in range(size):
                new[i] *= scale
                covariances[i] -= slope * new[i]
                variances[i] -= new[i] * new[i]
            covariances[best] = 0
            left -= slope * slope
            slopes[count] = slope
            chosen[count] = best
            count += 1
        for k in range(count - 1, -1, -1):
            for later in range(k + 1, count):
                slopes[k] -= factor[k, chosen[later]] * slopes[later]
            slopes[k] /= factor[k, chosen[k]]
            columns[row, k] = first + chosen[k]
            weights[row, k] = -slopes[k] / np.sqrt(left)
        columns[row, most] = marker
        weights[row, most] = 1 / np.sqrt(left)


@kernel
def _start(
    starts: np.ndarray,
    columns: np.ndarray,
    weights: np.ndarray,
    expected: np.ndarray,
    dosages: np.ndarray,
    gaps: np.ndarray,
    residuals: np.ndarray,
) -> None:
    """Fill each gap from Wz and its predictors, and set `residuals` to A(x - Wz). `expected` goes from Wz to x - Wz."""
    zero = spread(np.float32(0))
    minus = spread(np.float32(-1))
    for marker in range(len(dosages)):
        here = marker * WIDTH
        last = starts[marker + 1] - 1
        total = zero
        for entry in range(starts[marker], last):
            total = add_product(total, spread(weights[entry]), load(expected, columns[entry] * WIDTH))
        from_relatives = load(expected, here)
        guess = add_product(from_relatives, spread(np.float32(-1) / weights[last]), total)
        dosage = add_product(load(dosages, here), load(gaps, here), guess)
        own = add_product(dosage, minus, from_relatives)
        store(dosages, here, dosage)
        store(expected, here, own)
        store(residuals, here, add_product(total, spread(weights[last]), own))


@kernel
def _sweep(
    starts: np.ndarray,
    rows: np.ndarray,
    weights: np.ndarray,
    steps: np.ndarray,
    active: np.ndarray,
    dosages: np.ndarray,
    gaps: np.ndarray,
    residuals: np.ndarray,
) -> None:
    """Move each gap of the active lanes toward its mean given all else, from the last marker to the first and back."""
    zero = spread(np.float32(0))
    for turn in range(2 * len(dosages)):
        marker = max(len(dosages) - 1 - turn, turn - len(dosages))
        here = marker * WIDTH
        first = np.uint32(starts[marker])
        end = np.uint32(starts[marker + 1])
        slope = zero
        for entry in range(first, end):
            slope = add_product(slope, spread(weights[entry]), load(residuals, rows[entry] * WIDTH))
        step = add_product(zero, load(gaps, here), add_product(zero, load(active, 0), spread(-steps[marker])))
        change = add_product(zero, step, slope)
        store(dosages, here, add_product(load(dosages, here), step, slope))
        for entry in range(first, end):
            there = rows[entry] * WIDTH
            store(residuals, there, add_product(load(residuals, there), spread(weights[entry]), change))
