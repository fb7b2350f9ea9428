"""The sample cells of a VCF record, scanned for GT, DS and the absence of reads.

cyvcf2 takes over three times as long, and silently passes surplus cells and allele numbers that overflow.
"""

import numpy as np
from numba import njit

from app.formats.codings import MOST_PLOIDY
from models.genotypes.genotypes import MISSING

Fields = tuple[int, int, int, int, int]

ALL_COPIES = 127  # the dosage of a haploid ALT call, until the file's ploidy is known
BARE_REF = -2  # a `0/0` without reads, until it is known whether the file was imputed
SLACK = 0.011  # by which a rounded DS may pass its range

SOUND, BAD_WIDTH, BAD_CELL, CLASH = range(4)  # what a scan found
# The first row of the tally:
FROM_GT, FROM_DS, FRACTIONAL, PARTIAL, COMPARED, APART, OTHER_PLOIDY, NO_READS_REF, NO_READS_ALT = range(9)
USES, CALLED, UNCALLED = range(3)  # the rows of the tally: the last two count GT calls by their number of alleles

TAB, END, COLON, SLASH, BAR, DOT, PLUS, MINUS, ZERO, NINE, LETTER_A, LETTER_E, LETTER_N = b"\t\n:/|.+-09aen"
COMMA = ord(",")
LOWER_CASE = 32
PLAIN_BYTES = 4  # of a cell such as `0/1`, with its tab
CLASHING = 0.75  # of a call's copies: GT and DS that are further apart show opposite homozygotes


def new_tally() -> np.ndarray:
    """Return the empty counts that `scan` adds to."""
    return np.zeros((3, MOST_PLOIDY + 1), np.int64)


@njit(cache=True, nogil=True)
def scan(
    text: np.ndarray,
    fields: Fields,
    use_gt: bool,
    has_alt: bool,
    ploidy: int,
    calls: np.ndarray,
    tally: np.ndarray,
) -> tuple[int, int]:
    """Fill `calls` from cells that end in a newline, and return what was found and at which sample.

    `fields` holds the places of GT, DS, DP and AD in a cell (-1 if absent) and the number of fields. `ploidy` is 0 if
    unknown.
    """
    gt_field, ds_field, dp_field, ad_field, field_count = fields
    fields_read = 1 + max(gt_field, ds_field, dp_field, ad_field, 0)
    most_alt = 1 if has_alt else 0
    # Take the leading cells of the form `0/1` by the quick route.
    plain = use_gt and field_count == 1 and gt_field == 0 and ploidy in (0, 2)
    first = _scan_plain(text, most_alt, calls) if plain else 0
    at = PLAIN_BYTES * first
    diploids = np.count_nonzero(calls[:first] >= 0)
    tally[USES, FROM_GT] += diploids
    tally[CALLED, 2] += diploids
    for sample in range(first, len(calls)):
        if at == len(text):
            return BAD_WIDTH, sample
        # Read the cell's fields: count GT's alleles, parse DS, and note where DP and AD start.
        copies = 0
        alt = 0
        unknown = 0
        dosage = np.nan
        dp_at = ad_at = -1
        phased = False
        for field in range(fields_read):
            if field == gt_field:
                at += text[at] == SLASH or text[at] == BAR  # VCF 4.4 may give the first allele's phase
                while True:
                    if text[at] == DOT:
                        unknown += 1
                    elif ZERO <= text[at] <= ZERO + most_alt:
                        alt += text[at] - ZERO
                    else:
                        return BAD_CELL, sample
                    copies = copies + 1
                    at = at + 1
                    if text[at] != SLASH and text[at] != BAR:
                        break
                    phased = text[at] == BAR
                    at += 1
            else:
                start = at
                while not _ends_field(text[np.uintp(at)]):  # an unsigned index is not checked for its sign
                    at += 1
                if field == ds_field:
                    dosage = _number(text, start, at)
                dp_at = start if field == dp_field else dp_at
                ad_at = start if field == ad_field else ad_at
            if text[at] != COLON or field == fields_read - 1:
                break
            at += 1
        if not _ends_field(text[at]):
            return BAD_CELL, sample
        # Skip to the next cell, and refuse surplus fields and values out of range.
        colons = 0
        while (text[np.uintp(at)] != TAB) & (text[np.uintp(at)] != END):  # the fields that are not read
            colons += text[np.uintp(at)] == COLON
            at += 1
        if colons > field_count - fields_read or copies > MOST_PLOIDY:
            return BAD_CELL, sample
        if dosage < -SLACK or dosage > MOST_PLOIDY * most_alt + SLACK:
            return BAD_CELL, sample
        at += 1

        # Take the call from GT, else from DS, else as missing, and tally which it was.
        called = copies > 0 and unknown == 0
        has_dosage = not np.isnan(dosage)
        tally[CALLED if called else UNCALLED, copies] += 1
        tally[USES, PARTIAL] += use_gt and 0 < unknown < copies
        if called and copies > 1 and ploidy > 0 and copies != ploidy:
            calls[sample] = MISSING
            tally[USES, OTHER_PLOIDY] += 1
        elif called and use_gt:
            calls[sample] = ALL_COPIES * alt if copies == 1 else alt
            tally[USES, FROM_GT] += 1
            if has_dosage:
                gap = abs(alt - (min(dosage, 1.0) if copies == 1 else dosage))
                if gap > CLASHING * copies:
                    return CLASH, sample
                tally[USES, COMPARED] += 1
                tally[USES, APART] += gap >= 1
            elif not phased and _has_no_reads(text, dp_at, ad_at):
                tally[USES, NO_READS_ALT if alt else NO_READS_REF] += 1
                if not alt:
                    calls[sample] = BARE_REF
        elif has_dosage:
            calls[sample] = max(dosage, 0.0)
            tally[USES, FROM_DS] += 1
            tally[USES, FRACTIONAL] += dosage != np.floor(dosage)
        else:
            calls[sample] = MISSING
    return (SOUND if at == len(text) else BAD_WIDTH), 0


@njit(inline="always")
def _ends_field(byte: int) -> bool:
    return (byte == COLON) | (byte == TAB) | (byte == END)


@njit(inline="always")
def _has_no_reads(text: np.ndarray, dp_at: int, ad_at: int) -> bool:
    """Return whether DP and AD, which start at these places (-1 if absent), state a depth, and it is 0."""
    if dp_at >= 0 and text[dp_at] > ZERO:  # nearly every call
        return False
    stated = False
    for at in (dp_at, ad_at):
        while at >= 0 and not _ends_field(text[at]):
            if text[at] != ZERO and text[at] != COMMA and text[at] != DOT:
                return False
            stated |= text[at] == ZERO
            at += 1
    return stated


@njit(cache=True, nogil=True)
def _scan_plain(text: np.ndarray, most_alt: int, calls: np.ndarray) -> int:
    """Fill in the leading cells like `0/1` and `./.`, short of the last, and return their number."""
    count = min(len(calls) - 1, len(text) // PLAIN_BYTES)
    for sample in range(count):
        at = PLAIN_BYTES * sample
        one = text[at]
        mark = text[at + 1]
        two = text[at + 2]
        tab = text[at + 3]
        called = (one >= ZERO) & (one <= ZERO + most_alt) & (two >= ZERO) & (two <= ZERO + most_alt)
        if not ((called | ((one == DOT) & (two == DOT))) & ((mark == SLASH) | (mark == BAR)) & (tab == TAB)):
            return sample
        calls[sample] = np.int64(one) + np.int64(two) - 2 * ZERO if called else MISSING
    return count


@njit(cache=True, nogil=True)
def _number(text: np.ndarray, at: int, end: int) -> float:
    """Return the number in text[at:end]: NaN for nothing, a dot, NA or NaN, and infinity for other text."""
    size = end - at
    if size == 0 or (size == 1 and text[at] == DOT):
        return np.nan
    if size in (2, 3) and text[at] | LOWER_CASE == LETTER_N and text[at + 1] | LOWER_CASE == LETTER_A:
        return np.nan if size == 2 or text[at + 2] | LOWER_CASE == LETTER_N else np.inf
    value, at = _decimal(text, at)
    if text[at] | LOWER_CASE == LETTER_E:
        exponent, at = _decimal(text, at + 1)
        value *= 10.0**exponent
    return value if at == end and np.isfinite(value) else np.inf


@njit(cache=True, nogil=True)
def _decimal(text: np.ndarray, at: int) -> tuple[float, int]:
    """Return a signed decimal, or infinity if it has no digit, and where it ends."""
    scale = -1.0 if text[at] == MINUS else 1.0
    at += text[at] == MINUS or text[at] == PLUS
    value = 0.0
    digits = 0
    after_point = False
    while ZERO <= text[at] <= NINE or (text[at] == DOT and not after_point):
        if text[at] == DOT:
            after_point = True
        else:
            value = 10 * value + (text[at] - ZERO)
            digits = digits + 1
            scale *= 10 if after_point else 1
        at += 1
    return (value / scale if digits else np.inf), at
