"""The phase of a VCF file's diploid calls `0|1` and `1|0`. A file with none costs nothing."""

import math

import numpy as np
from numba import njit

from app.formats.genotypes.vcf_cells import BAR, COLON, END, PLAIN_BYTES, TAB, ZERO
from models.genotypes.genotypes import pack_phases

FIRST, SECOND, MARKS = (int.from_bytes(cell, "little") for cell in (b"1|0\t", b"0|1\t", b"\0\xff\0\xff"))


class Phases:
    def __init__(self, records_at_once: int, samples: int) -> None:
        self._pending = np.zeros((records_at_once, samples), np.int8)
        self._blocks: dict[int, np.ndarray] = {}  # by their first record
        self._records = 0
        self._touched = False

    def read(self, row: int, text: np.ndarray) -> None:
        """Note the phases of one record, whose cells are known to be sound and to start with GT."""
        _scan(text, text[: len(text) // PLAIN_BYTES * PLAIN_BYTES].view("<u4"), self._pending[row])
        self._touched = True

    def close_block(self, records: int) -> None:
        """Pack the phases of the records read since the last block."""
        if self._touched and self._pending.any():
            self._blocks[self._records] = pack_phases(self._pending[:records])
            self._pending[:] = 0
        self._records = self._records + records
        self._touched = False

    def finish(self) -> np.ndarray | None:
        """Return the packed phases of all the records, or None if no call is phased."""
        if not self._blocks:
            return None
        whole = np.zeros((self._records, 2, math.ceil(self._pending.shape[1] / 8)), np.uint8)
        while self._blocks:
            start, block = self._blocks.popitem()
            whole[start : start + len(block)] = block
        return whole


@njit(cache=True, nogil=True)
def _scan(text: np.ndarray, words: np.ndarray, phases: np.ndarray) -> None:
    """Fill in 1 for `1|0`, -1 for `0|1` and otherwise 0. A record of plain cells is read four bytes at a time."""
    plain = True
    first = min(len(phases) - 1, len(words))
    for sample in range(first):
        plain &= words[sample] & MARKS == FIRST & MARKS
        phases[sample] = (words[sample] == FIRST) - (words[sample] == SECOND)
    first *= plain
    at = PLAIN_BYTES * first
    for sample in range(first, len(phases)):
        phases[sample] = 0
        if at + 3 < len(text) and text[at + 1] == BAR and text[at] != TAB:
            one = text[at]
            two = text[at + 2]
            after = text[at + 3]
            whole = ((after == TAB) | (after == COLON) | (after == END)) & (one >= ZERO) & (two >= ZERO)
            phases[sample] = whole * (np.int64(one) - np.int64(two))
            at += 3
        while text[at] != TAB and text[at] != END:
            at += 1
        at += 1
