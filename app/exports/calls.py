"""Rows of calls as text."""

from collections.abc import Iterator, Sequence

import numpy as np

from models.numerics.jit import kernel
from models.numerics.threads import blocks

CELLS_AT_ONCE = 2**20
MOST_DECIMALS = 15
ZERO, POINT = b"0."


def row_blocks(rows: int, columns: int) -> list[slice]:
    """Return slices of the rows, each small enough to be written at once."""
    return blocks(rows, CELLS_AT_ONCE // columns + 1)


def lines(
    starts: Sequence[str], calls: np.ndarray, words: Sequence[str], end: bytes, phases: np.ndarray | None = None
) -> bytes:
    """Return each row's start, then the word of each call: those for missing, for 0 to the ploidy, and for a fraction.

    With `phases`, two words before the last are for a heterozygote whose first or second haplotype has the allele.
    In a matrix of fractional dosages the number follows, in the fewest decimals that read back to it.

    >>> lines(["a"], np.array([[0.97, -1, 2]], np.float32), [",NA", ",", ",", ",", ","], b";")
    b'a,0.97,NA,2;'
    """
    table = np.array(words, bytes)
    fractional = calls.dtype != np.int8
    text = np.empty(calls.size * (table.itemsize + fractional * (MOST_DECIMALS + 3)), np.uint8)
    letters = table.view(np.uint8).reshape(len(words), -1)
    lengths = np.array([len(word) for word in words])
    phases = np.empty((0, 0), np.int8) if phases is None else np.ascontiguousarray(phases)
    bounds = _write(np.ascontiguousarray(calls), phases, letters, lengths, fractional, text).tolist()

    def pieces() -> Iterator[bytes | memoryview]:
        for row, start in enumerate(starts):
            yield from (start.encode(), text.data[bounds[row] : bounds[row + 1]], end)

    return b"".join(pieces())


@kernel
def _write(
    calls: np.ndarray, phases: np.ndarray, words: np.ndarray, lengths: np.ndarray, fractional: bool, text: np.ndarray
) -> np.ndarray:
    """Return where each row starts in `text`, and where the last ends."""
    bounds = np.zeros(len(calls) + 1, np.int64)
    at = 0
    for row in range(len(calls)):
        for column, call in enumerate(calls[row]):
            word = np.uint64(len(words) - 1 if fractional and call != np.floor(call) else int(call) + 1)
            if len(phases) and call == 1 and phases[row, column]:
                word = np.uint64(len(words) - (3 if phases[row, column] > 0 else 2))
            for k in range(words.shape[1]):  # padding too, which the next word overwrites: it saves a branch
                text[np.uint64(at + k)] = words[word, k]
            at += lengths[word]
            if fractional and call >= 0:
                at = _write_number(np.float32(call), text, at)
        bounds[row + 1] = at
    return bounds


@kernel
def _write_number(number: np.float32, text: np.ndarray, at: int) -> int:
    """Write the number at `at`, in the fewest decimals that read back to it, and return where it ends."""
    decimals = 0
    scale = 1.0
    while decimals < MOST_DECIMALS and np.float32(np.rint(number * scale) / scale) != number:
        decimals += 1
        scale *= 10
    digits = int(np.rint(number * scale))
    whole_digits = 2 if number >= 10 else 1  # no ploidy has three
    point = at + whole_digits
    end = point + decimals + int(decimals > 0)
    for place in range(end - 1, at - 1, -1):
        if place == point:
            text[place] = POINT
        else:
            text[place] = ZERO + digits % 10
            digits //= 10
    return end
