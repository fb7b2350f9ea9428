"""LDL' factors of a sparse matrix A + diag(d), for one A and many d.

Columns are eliminated in minimum-degree order. The last ones fill in, so that corner, the tail, is dense and goes to
LAPACK. The inverse's diagonal follows from the inverse on the factor's own pattern (Takahashi, Fagan and Chen 1973):

    Z_ij = -sum_k Z_ik L_kj,  Z_jj = 1/D_j - sum_k Z_kj L_kj,  over the rows i and k of column j of L
"""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spilu

from models.numerics import cholesky
from models.numerics.jit import kernel, part

MAX_DENSE = 10_000  # a factor may cost as much as a dense one of this many rows
SPARSE_COST = 40  # of an operation in a sparse column, against one in the tail
FEW_ENTRIES = 30  # in a row, which never count as crowded, however small the matrix


class TooLarge(Exception):
    pass


class Pattern:
    """A, reordered, with room for its fill. The first `head` columns hold their entries below the diagonal."""

    def __init__(self, matrix: sparse.csr_array) -> None:
        self.order = _fill_reducing_order(matrix)
        self.diagonal = matrix.diagonal()
        lower = sparse.tril(matrix[self.order][:, self.order], -1, format="csr")
        structure = lower.indptr.astype(np.int64), lower.indices.astype(np.int64)
        parents, counts = _elimination_tree(*structure, MAX_DENSE**2)
        costs = SPARSE_COST * np.append(0, np.cumsum(counts**2.0)) + np.arange(len(counts), -1, -1) ** 3.0
        if counts.sum() > MAX_DENSE**2 or costs.min() > MAX_DENSE**3:
            raise TooLarge
        self.head = int(costs[:-1].argmin())
        self.starts = np.append(0, np.cumsum(counts[: self.head]))
        self.rows = np.empty(self.starts[-1], np.int32)
        self.values = np.zeros(self.starts[-1])
        _fill(*structure, lower.data, parents, self.starts, self.rows, self.values)
        self.tail = lower[self.head :, self.head :]


class SparseFactor:
    def __init__(self, pattern: Pattern, added_diagonal: np.ndarray) -> None:
        self.pattern = pattern
        diagonal = (pattern.diagonal + added_diagonal)[pattern.order]
        self.values = pattern.values.copy()
        self.pivots = diagonal[: pattern.head]
        self.tail = pattern.tail.toarray()
        np.fill_diagonal(self.tail, diagonal[pattern.head :])
        _eliminate(pattern.starts, pattern.rows, self.values, self.pivots, self.tail)
        cholesky.factorise(self.tail)
        self.log_determinant = np.log(self.pivots).sum() + 2 * np.log(self.tail.diagonal()).sum()

    def solve(self, right: np.ndarray) -> np.ndarray:
        """Return (A + diag(d))^-1 b."""
        pattern = self.pattern
        solution = np.empty(len(right))
        ordered = right[pattern.order]
        _forward(pattern.starts, pattern.rows, self.values, ordered)
        ordered[: pattern.head] /= self.pivots
        ordered[pattern.head :] = cholesky.solve(self.tail, ordered[pattern.head :])
        _backward(pattern.starts, pattern.rows, self.values, ordered)
        solution[pattern.order] = ordered
        return solution

    def inverse_diagonal(self) -> np.ndarray:
        """Return the inverse's diagonal. This overwrites the factor, which cannot be used again."""
        pattern = self.pattern
        tail = cholesky.invert(self.__dict__.pop("tail"))
        ordered = np.append(1 / self.pivots, tail.diagonal())
        diagonal = np.empty(len(pattern.order))
        _select_inverse(pattern.starts, pattern.rows, self.values, tail, np.zeros_like(self.values), ordered)
        diagonal[pattern.order] = ordered
        return diagonal


def warm_up() -> None:
    """Compile the kernels, or load them from Numba's cache."""
    factor = SparseFactor(Pattern(sparse.csr_array(np.ones((2, 2)))), np.ones(2))
    factor.solve(np.ones(2))
    factor.inverse_diagonal()


def _fill_reducing_order(matrix: sparse.csr_array) -> np.ndarray:
    """SuperLU's minimum degree, read off a factorisation that keeps nothing. Crowded rows slow it, and go last."""
    degrees = np.diff(matrix.indptr)
    by_degree = np.argsort(degrees, kind="stable")
    light, crowded = np.split(by_degree, [np.count_nonzero(degrees <= FEW_ENTRIES + np.sqrt(len(degrees)))])
    graph = matrix[light][:, light]
    if graph.nnz <= len(light):
        return by_degree
    graph.data[:] = 1e-9
    graph = sparse.csc_array(graph + sparse.eye_array(len(light)))
    places = spilu(graph, 1, 1, permc_spec="MMD_AT_PLUS_A", relax=1, options={"SymmetricMode": True}).perm_c
    return np.append(light[np.argsort(places)], crowded)


@kernel
def _elimination_tree(pointers: np.ndarray, columns: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    """Each column's parent and count of entries. Row i of L lies on the paths from row i of A up to i."""
    size = len(pointers) - 1
    total = 0
    parents = np.zeros(size, np.int64)
    counts = np.zeros(size, np.int64)
    seen = np.zeros(size, np.int64)
    for i in range(size):
        for entry in range(pointers[i], pointers[i + 1]):
            j = columns[entry]
            while j != i and seen[j] != i:
                if counts[j] == 0:
                    parents[j] = i
                seen[j] = i
                counts[j] += 1
                total += 1
                j = parents[j]
        if total > most:
            break
    return parents, counts


@kernel
def _fill(
    pointers: np.ndarray,
    columns: np.ndarray,
    entries: np.ndarray,
    parents: np.ndarray,
    starts: np.ndarray,
    rows: np.ndarray,
    values: np.ndarray,
) -> None:
    head = len(starts) - 1
    filled = np.zeros(len(starts), np.int64)
    for i in range(len(pointers) - 1):
        for entry in range(pointers[i], pointers[i + 1]):
            first = j = columns[entry]
            while j < head and j != i and (filled[j] == 0 or rows[starts[j] + filled[j] - 1] != i):
                rows[starts[j] + filled[j]] = i
                filled[j] += 1
                j = parents[j]
            if first < head:
                values[starts[first] + filled[first] - 1] = entries[entry]


@part
def _find(rows: np.ndarray, first: int, end: int, row: int) -> int:
    """The place of a row that is known to be there, and often comes first."""
    while rows[first] != row:
        middle = (first + end) // 2
        first, end = (middle, end) if rows[middle] <= row else (first, middle)
    return first


@kernel
def _eliminate(starts: np.ndarray, rows: np.ndarray, values: np.ndarray, pivots: np.ndarray, tail: np.ndarray) -> None:
    head = len(pivots)
    for j in range(head):
        split = end = starts[j + 1]
        for a in range(starts[j], end):
            k = rows[a]
            multiplier = values[a] / pivots[j]
            if k >= head:
                split = min(split, a)
                for b in range(split, a + 1):
                    tail[k - head, rows[b] - head] -= multiplier * values[b]
                continue
            pivots[k] -= multiplier * values[a]
            source = values[a + 1 : end]
            target = values[starts[k] : starts[k + 1]]
            if len(source) == len(target):  # the same rows, so this loop is vectorised
                for b in range(len(source)):
                    target[b] -= multiplier * source[b]
                continue
            place = starts[k] - 1
            for b in range(a + 1, end):
                place = _find(rows, place + 1, starts[k + 1], rows[b])
                values[place] -= multiplier * values[b]
        for a in range(starts[j], end):
            values[a] /= pivots[j]


@kernel
def _select_inverse(
    starts: np.ndarray,
    rows: np.ndarray,
    values: np.ndarray,
    tail: np.ndarray,
    inverse: np.ndarray,
    diagonal: np.ndarray,
) -> None:
    """Given zeros in `inverse`, and in `diagonal` 1/D for the head and the inverse's own for the tail."""
    head = len(starts) - 1
    for j in range(head - 1, -1, -1):
        split = end = starts[j + 1]
        for a in range(starts[j], end):
            k = rows[a]
            entry = values[a]
            total = diagonal[k] * entry
            if k >= head:
                split = min(split, a)
                for b in range(split, a):
                    known = tail[k - head, rows[b] - head]
                    total += known * values[b]
                    inverse[b] -= known * entry
            elif end - a - 1 == starts[k + 1] - starts[k]:
                column = inverse[starts[k] :]
                source = values[a + 1 : end]
                target = inverse[a + 1 : end]
                for b in range(len(source)):
                    total += column[b] * source[b]
                    target[b] -= column[b] * entry
            else:
                place = starts[k] - 1
                for b in range(a + 1, end):
                    place = _find(rows, place + 1, starts[k + 1], rows[b])
                    total += inverse[place] * values[b]
                    inverse[b] -= inverse[place] * entry
            inverse[a] -= total
        for a in range(starts[j], end):
            diagonal[j] -= inverse[a] * values[a]


@kernel
def _forward(starts: np.ndarray, rows: np.ndarray, values: np.ndarray, vector: np.ndarray) -> None:
    for j in range(len(starts) - 1):
        for a in range(starts[j], starts[j + 1]):
            vector[rows[a]] -= values[a] * vector[j]


@kernel
def _backward(starts: np.ndarray, rows: np.ndarray, values: np.ndarray, vector: np.ndarray) -> None:
    for j in range(len(starts) - 2, -1, -1):
        for a in range(starts[j], starts[j + 1]):
            vector[j] -= values[a] * vector[rows[a]]
