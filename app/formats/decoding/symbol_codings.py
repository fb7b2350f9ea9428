"""Telling which symbols, if any, a batch is written in: from its calls, or from the alleles of an earlier batch."""

from collections.abc import Sequence

import numpy as np

from app.formats.codings import BY_CASE, F2, GT, OUTCROSS
from app.formats.decoding.letters import Pair, tallied_blocks
from app.formats.decoding.symbols import (
    DOMINANT_DOSAGES,
    NUMBERED_ALLELES,
    SEGREGATIONS,
    is_no_call,
    meaning,
    without_missing,
)
from app.formats.notes import Understood
from models.base.errors import DataError
from models.genotypes.genotypes import Genotypes

OUTCROSS_HETEROZYGOTES = {"LM", "ML", "NP", "PN", "HK", "KH", "EF", "EG", "FG"}
OUTCROSS_ONLY = OUTCROSS_HETEROZYGOTES | {"AD", "BC", "BD"}
OUTCROSS_HOMOZYGOTES = {"LL", "HH", "KK", "EE"}
OUTCROSS_PAIRS = {pair for pairs in SEGREGATIONS for pair in pairs}
NUCLEOTIDES = set("ACGT")
USUAL_LETTERS = NUCLEOTIDES | set("BHIDXY")
MOST_SLIPS = 3  # spellings that are no F2 codes: more show another coding


def coding_of_calls(codes: np.ndarray, vocabulary: Sequence[str], missing: Sequence[str] = ()) -> str | None:
    """Return the symbols that the calls are evidently written in.

    None for letters that name alleles, such as nucleotides.
    """
    texts = ["" if is_no_call(text) else text for text in without_missing(vocabulary, missing)]
    written = {text.upper() for text in texts if text}
    if 2 * sum(bool(NUMBERED_ALLELES.fullmatch(text)) for text in written) >= len(written) > 0:
        return GT
    if _is_by_case(codes, texts):
        return BY_CASE
    unknown = [text for text in written if not meaning(text, OUTCROSS)]
    mostly_outcross = written & OUTCROSS_HETEROZYGOTES and 2 * len(unknown) <= len(written)
    wholly_outcross = written & (OUTCROSS_ONLY | OUTCROSS_HOMOZYGOTES) and not unknown
    if mostly_outcross or wholly_outcross:
        return OUTCROSS
    return F2 if _has_dominant_codes(codes, texts) else None


def coding_of_alleles(pair: Pair) -> str | None:
    """Return the symbols that give a marker these alleles."""
    if pair == ("B", "A"):
        return F2
    if pair[0] != pair[1] and pair[0].upper() == pair[1]:
        return BY_CASE
    return OUTCROSS if pair in OUTCROSS_PAIRS else None


def coding_to_reuse(earlier: Genotypes, later: Genotypes, understood: Understood) -> str | None:
    """Return the symbols of the earlier genotypes, if a later table is too small to show them, as `AA` alone is."""
    is_lettered = understood.format == "table" and understood.coding in ("letters", BY_CASE, OUTCROSS)
    if not is_lettered or understood.coding_declared:
        return None
    ours = earlier.markers
    theirs = later.markers
    shared = set(theirs.names)
    pairs = zip(ours.names, ours.counted, ours.other, strict=True)
    our_pairs = {(counted, other) for name, counted, other in pairs if counted and name in shared}
    their_pairs = set(zip(theirs.counted, theirs.other, strict=True))
    codings = set(map(coding_of_alleles, our_pairs))
    if len(codings) != 1 or codings <= set(map(coding_of_alleles, their_pairs)):
        return None
    could_be_f2 = later.ploidy == 2 and {allele for pair in their_pairs for allele in pair} <= {"A", "C", "D", ""}
    return None if codings == {F2} and not could_be_f2 else codings.pop()


def require_same_symbols(earlier: Genotypes, later: Genotypes, understood: Understood) -> None:
    """Refuse a later table that was read in other symbols than the earlier genotypes."""
    coding = coding_to_reuse(earlier, later, understood)
    if coding:
        raise DataError(
            "ambiguous_coding",
            "The earlier genotypes were written as {coding}, and these calls do not show that they are. If they are, "
            "send them again with `coding` set to {coding}.",
            coding=coding,
        )


def _is_by_case(codes: np.ndarray, texts: list[str]) -> bool:
    """Case tells alleles apart where a marker has one letter. Beside a second letter, as in ag and AG, it is noise."""
    letters = [set(filter(str.isalpha, text)) for text in texts]
    folded = [{letter.upper() for letter in each} for each in letters]
    is_mixed = np.array([not (text.isupper() or text.islower()) and bool(text) for text in texts])
    is_heterozygote = is_mixed & [len(each) == 1 for each in folded]
    alphabet = sorted(set().union(*folded))
    if not is_heterozygote.any():
        if any(len(each) > 1 for each in folded):
            return False
        doubled = {text.upper() for text in texts if len(text) > 1 and text.isalpha()}
        is_unusual = not {text[0] for text in doubled} <= USUAL_LETTERS and not doubled <= OUTCROSS_HOMOZYGOTES
        has_both_cases = len(set().union(*letters)) > len(alphabet)
        if not is_unusual and (not has_both_cases or (len(alphabet) > 1 and set(alphabet) <= NUCLEOTIDES)):
            return False
    has_letter = np.array([[letter in each for letter in alphabet] for each in folded], bool)
    is_call = has_letter.any(axis=1)
    telling = noisy = several = varying = 0
    for _, _, counts in tallied_blocks(codes, len(texts)):
        seen = (counts > 0) & is_call
        has_several = (seen @ has_letter).sum(axis=1) > 1
        varies = ~has_several & (seen.sum(axis=1) > 1)
        telling += int((varies & (seen @ is_heterozygote)).sum())
        noisy += int((has_several & (seen @ is_mixed)).sum())
        several += int(has_several.sum())
        varying += int(varies.sum())
    if several:
        return telling >= max(noisy, 1)
    return bool(is_heterozygote.any() or varying or len(alphabet) == 1 or is_unusual)


def _has_dominant_codes(codes: np.ndarray, texts: list[str]) -> bool:
    """C is an F2's code only beside H or B. Without H, A to D may also be four founders: then a marker has several."""
    written = {text.upper() for text in texts if text}
    if written.isdisjoint(DOMINANT_DOSAGES):
        return False
    unknown = [text for text in written if not meaning(text, F2)]
    if written & {"H", "AB"}:
        is_plainly_f2 = written >= {"A", "H", "B"} and not {"G", "T"} <= written
        return not unknown or (is_plainly_f2 and len(unknown) <= MOST_SLIPS)
    if unknown or written <= {"A", "C", "D"}:
        return False
    has_letter = np.array([[text.upper() == letter for letter in "ABCD"] for text in texts])
    for _, _, counts in tallied_blocks(codes, len(texts)):
        a, b, c, d = ((counts > 0) @ has_letter).T
        if ((c & (b | d)) | (d & a)).any():
            return False
    return True
