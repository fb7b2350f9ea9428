"""The parser of dosage cells: a compiled pass over the bytes of a row, since rows run to a million cells."""

from collections.abc import Iterable

import numpy as np
from numba import njit

SPACE, QUOTE, PLUS, COMMA, MINUS, POINT, ZERO, NINE, LETTER_E = b' "+,-.09e'
LOWER_CASE = 32  # the bit that makes an ASCII letter small
NOT_A_NUMBER = np.inf


def word_table(words: Iterable[str]) -> np.ndarray:
    """Words as rows of bytes that end in a zero."""
    encoded = [word.encode().lower() + b"\0" for word in words]
    return np.array(encoded).view(np.uint8).reshape(len(encoded), -1)


@njit(cache=True, nogil=True)
def parse_row(
    text: np.ndarray, separator: int, missing: np.ndarray, id_index: int, values: np.ndarray
) -> tuple[int, int, int]:
    """Fill `values` with a row's numbers: NaN for a blank or a `missing` word, NOT_A_NUMBER for other text.

    Returns the number of cells, less any blank ones beyond `values`, and the start and end of the ID's cell.
    """
    size = len(text)
    count = cell = start = id_start = id_end = 0
    while start <= size:
        if start + 1 < size and text[start + 1] == separator and ZERO <= text[start] <= NINE:
            end, value, blank = start + 1, float(text[start] - ZERO), False  # nearly every cell
        else:
            while start < size and text[start] == SPACE:
                start += 1
            end = _cell_end(text, start, separator)
            first, last = _trimmed(text, start, end)
            blank = first == last
            value = np.nan if blank else _number(text, first, last)
            if value == NOT_A_NUMBER and _is_among(text, first, last, missing):
                value = np.nan
        if cell == id_index:
            id_start, id_end = start, end
        if cell < len(values):
            values[cell] = value
        if cell < len(values) or not blank:
            count = cell + 1
        cell, start = cell + 1, end + 1
    return count, id_start, id_end


@njit(inline="always")
def _cell_end(text: np.ndarray, start: int, separator: int) -> int:
    end, inside = start, False
    while end < len(text) and (inside or text[end] != separator):
        inside ^= text[end] == QUOTE and text[start] == QUOTE
        end += 1
    return end


@njit(inline="always")
def _trimmed(text: np.ndarray, start: int, end: int) -> tuple[int, int]:
    while start < end and (text[start] <= SPACE or text[start] == QUOTE):
        start += 1
    while start < end and (text[end - 1] <= SPACE or text[end - 1] == QUOTE):
        end -= 1
    return start, end


@njit
def _is_among(text: np.ndarray, start: int, end: int, words: np.ndarray) -> bool:
    for word in range(len(words) if end - start < words.shape[1] else 0):
        same = 0
        while start + same < end and text[start + same] | LOWER_CASE == words[word, same] | LOWER_CASE:
            same += 1
        if start + same == end and words[word, same] == 0:
            return True
    return False


@njit
def _number(text: np.ndarray, start: int, end: int) -> float:
    """A decimal number with a point or a comma, and perhaps an exponent."""
    value, at = _decimal(text, start, end)
    if at < end and text[at] | LOWER_CASE == LETTER_E:
        exponent, at = _decimal(text, at + 1, end)
        value *= 10.0**exponent
    return value if at == end and abs(value) < 1e30 else NOT_A_NUMBER


@njit(inline="always")
def _decimal(text: np.ndarray, at: int, end: int) -> tuple[float, int]:
    """The number that starts at a position, NaN if there is none, and the position after it."""
    sign = -1.0 if at < end and text[at] == MINUS else 1.0
    if at < end and (text[at] == MINUS or text[at] == PLUS):
        at += 1
    value, divisor, has_digits, has_mark = 0.0, 1.0, False, False
    while at < end:
        if ZERO <= text[at] <= NINE:
            value, has_digits = 10 * value + (text[at] - ZERO), True
            divisor *= 10 if has_mark else 1
        elif (text[at] == POINT or text[at] == COMMA) and not has_mark:
            has_mark = True
        else:
            break
        at += 1
    return sign * value / divisor if has_digits else np.nan, at
