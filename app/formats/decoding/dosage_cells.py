"""The parsers of cells, as numbers or as spellings: compiled passes over the bytes of a row, which may be very long."""

from collections.abc import Iterable

import numpy as np
from numba import njit

SPACE, QUOTE, PLUS, COMMA, MINUS, POINT, ZERO, NINE, LETTER_E = b' "+,-.09e'
LOWER_CASE = 32  # the bit that makes an ASCII letter small
NOT_A_NUMBER = np.inf
PACKED_BYTES = 7
SLOTS = 2**17  # of the hash table: twice the most spellings
SCATTER = 0x2545F4914F6CDD1D  # an odd multiplier that mixes the bits of a key
LARGEST_NUMBER = 1e30  # well within what a float32 holds


def word_table(words: Iterable[str]) -> np.ndarray:
    """Return the words as rows of bytes that end in a zero."""
    encoded = [word.encode().lower() + b"\0" for word in words]
    return np.array(encoded).view(np.uint8).reshape(len(encoded), -1)


@njit(cache=True, nogil=True)
def parse_row(
    missing: np.ndarray, text: np.ndarray, separator: int, is_label: np.ndarray, values: np.ndarray
) -> tuple[int, int]:
    """Fill `values` with the cells that are not labels: NaN for a blank or `missing` word, NOT_A_NUMBER for other text.

    Returns the number of cells, less any blank ones beyond the header, and the end of the last label.
    """
    size = len(text)
    width = len(is_label)
    count = cell = start = filled = labels_end = 0
    while start <= size:
        if start + 1 < size and text[start + 1] == separator and ZERO <= text[start] <= NINE:
            # nearly every cell
            end = start + 1
            value = float(text[start] - ZERO)
            blank = False
        else:
            first, last, end = _next_cell(text, start, separator)
            blank = first == last
            value = np.nan if blank else _number(text, first, last)
            if value == NOT_A_NUMBER and _is_among(text, first, last, missing):
                value = np.nan
        if cell < width and is_label[cell]:
            labels_end = end
        elif cell < width:
            values[filled] = value
            filled += 1
        if cell < width or not blank:
            count = cell + 1
        cell = cell + 1
        start = end + 1
    return count, labels_end


@njit(cache=True, nogil=True)
def intern_row(
    text: np.ndarray, separator: int, is_label: np.ndarray, codes: np.ndarray, slots: np.ndarray, spans: np.ndarray
) -> tuple[int, int, int]:
    """Fill `codes` with the number of each cell's spelling, in the order in which spellings were first met.

    `slots` is the hash table kept from row to row: a key and a code a row, and in the last row the number of
    spellings. A new spelling's start and end go to its row of `spans`; spellings beyond those rows are only counted.
    Returns what `parse_row` does, and the number of spellings.
    """
    size = len(text)
    width = len(is_label)
    known = slots[-1, 0]
    count = cell = start = filled = labels_end = 0
    while start <= size:
        # Find the cell's end, packing its bytes into a key. Quoted, padded and long cells take the slow route.
        first = start
        key = 1
        byte = QUOTE
        while start < size:  # nearly every cell
            byte = text[np.uintp(start)]
            if byte == separator or byte <= QUOTE:
                break
            key = key << 8 | byte
            start = start + 1
        last = end = start
        if byte != separator or (byte == SPACE and first == last) or last - first > PACKED_BYTES:
            first, last, end = _next_cell(text, first, separator)
            key = _key(text, first, last)
        if cell < width and is_label[np.uintp(cell)]:
            labels_end = end
        elif cell < width:
            # Probe the hash table for the key, and give a new spelling the next code.
            slot = np.uintp((key * SCATTER >> 40) & (SLOTS - 1))  # an unsigned index is not checked for its sign
            while slots[slot, 0] != key and slots[slot, 0] != 0:
                slot = np.uintp((np.intp(slot) + 1) & (SLOTS - 1))
            if slots[slot, 0] == 0:
                if known < len(spans):
                    slots[slot, 0] = key
                    slots[slot, 1] = known
                    spans[known, 0] = first
                    spans[known, 1] = last
                known += 1
            codes[np.uintp(filled)] = slots[slot, 1]
            filled += 1
        if cell < width or first < last:
            count = cell + 1
        cell = cell + 1
        start = end + 1
    slots[-1, 0] = known
    return count, labels_end, known


@njit(inline="always")
def _key(text: np.ndarray, start: int, end: int) -> int:
    """Return a short cell's bytes after a leading 1; for a longer cell a hash, which is negative."""
    key = 1
    is_short = end - start <= PACKED_BYTES
    for at in range(start, end):
        key = key << 8 | text[at] if is_short else (key ^ (key >> 29) ^ text[at]) * SCATTER
    return key if is_short else key | -(2**63)


@njit
def _next_cell(text: np.ndarray, start: int, separator: int) -> tuple[int, int, int]:
    """Return where a cell's content starts and ends, without padding or quotes, and where its separator stands."""
    while start < len(text) and text[start] == SPACE:
        start += 1
    end = _cell_end(text, start, separator)
    first, last = _trimmed(text, start, end)
    return first, last, end


@njit(inline="always")
def _cell_end(text: np.ndarray, start: int, separator: int) -> int:
    end = start
    inside = False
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
    """Return a decimal number with a point or a comma, and perhaps an exponent."""
    value, at = _decimal(text, start, end)
    if at < end and text[at] | LOWER_CASE == LETTER_E:
        exponent, at = _decimal(text, at + 1, end)
        value *= 10.0**exponent
    return value if at == end and abs(value) < LARGEST_NUMBER else NOT_A_NUMBER


@njit(inline="always")
def _decimal(text: np.ndarray, at: int, end: int) -> tuple[float, int]:
    """Return the number that starts at a position, NaN if there is none, and the position after it."""
    sign = -1.0 if at < end and text[at] == MINUS else 1.0
    if at < end and (text[at] == MINUS or text[at] == PLUS):
        at += 1
    value = 0.0
    divisor = 1.0
    has_digits = False
    has_mark = False
    while at < end:
        if ZERO <= text[at] <= NINE:
            value = 10 * value + (text[at] - ZERO)
            has_digits = True
            divisor *= 10 if has_mark else 1
        elif (text[at] == POINT or text[at] == COMMA) and not has_mark:
            has_mark = True
        else:
            break
        at += 1
    return sign * value / divisor if has_digits else np.nan, at
