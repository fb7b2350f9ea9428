"""The ways of writing one call in letters, and the alleles that each means."""

import re
from collections.abc import Collection, Iterable
from typing import Final

from models.cells.numerals import MISSING_NUMBERS

Call = tuple[str, ...]  # one allele for a homozygote of any ploidy; else an allele for each copy
MISSING_CALL: Call = ()  # the cell says that there is no call, as `--` does
UNREADABLE: Final = None  # the cell holds something that is not a call at all, such as `TALL`

GAP = "-"
IUPAC = {"R": "AG", "Y": "CT", "S": "CG", "W": "AT", "K": "GT", "M": "AC"}
NO_CALL = {code.upper() for code in MISSING_NUMBERS} | {"N", "NC", "U", "0", "NO CALL", "NOCALL", "NO_CALL", "MISSING"}
NO_CALL |= {"UNCALLABLE", "NTC", "BAD", "DUPE", "EMPTY", "UNUSED", "OVER", "SHORT", "FAIL", "FAILED", "UNKNOWN"}
NO_CALL |= {"UNDETERMINED"}
ALLELE = re.compile(r"[ACGT]+|[ID+-]|INS|DEL")  # what is taken for an allele without being declared
BETWEEN_ALLELES = re.compile(r"\s*[/|:]\s*|\s+")


def split_call(text: str, known: set[str]) -> Call | None:
    """Return the alleles of a call in upper case, or `MISSING_CALL`, or `UNREADABLE`.

    `known` alleles come before any other meaning.

    >>> [split_call(text, set()) for text in ("A", "GA", "R", "TTC:T", "A/N", "--", "TALL")]
    [('A',), ('G', 'A'), ('A', 'G'), ('TTC', 'T'), (), (), None]
    """
    if text in known:
        return (text,)
    if len(known) == 2 and ((text == "H" and known == {"A", "B"}) or (text == "0" and GAP in known)):
        return tuple(sorted(known))
    if text in NO_CALL and not (text and set(text) <= known):
        return MISSING_CALL
    alleles = BETWEEN_ALLELES.split(text)
    if len(alleles) == 1 and text not in ("INS", "DEL"):
        alleles = list(IUPAC.get(text, text))
    strangers = set(alleles) - known
    odd = {allele for allele in strangers - NO_CALL if not ALLELE.fullmatch(allele)}
    if odd and (len(alleles) > 2 or not all(len(allele) == 1 and "A" <= allele <= "Z" for allele in odd)):
        return UNREADABLE
    if len(alleles) > 2 and alleles == list(text) and set(text) & set(".?*") and re.search("[A-Z]", text):
        return UNREADABLE  # a call and a remark, as in AG?
    return MISSING_CALL if strangers & NO_CALL else tuple(alleles)


def evident_alleles(texts: Collection[str]) -> set[str]:
    """Return the alleles at a marker that only its other calls reveal: sequences, as in AT/A, and a gap.

    A dash is a missing call, unless it stands beside another allele or in KASP's -:-, and leaves the marker two.
    """
    parts = [BETWEEN_ALLELES.split(text) for text in texts]
    found = {part for split in parts if len(split) > 1 for part in split if len(part) > 1 and ALLELE.fullmatch(part)}
    calls = [split_call(text, found | {GAP}) or MISSING_CALL for text in texts]
    others = {allele for call in calls for allele in call} - {GAP}
    beside = any(GAP in call and len(set(call)) > 1 for call in calls)
    if others == {"+"} or (len(others) < 2 and (beside or "-:-" in texts)):
        return found | others | {GAP}
    return found


def symbolic_alleles(texts: Iterable[str]) -> tuple[str, str] | None:
    """Return the counted and the other allele of a file whose letters are not nucleotides: A/B, A/H/B or X/Y."""
    letters = {allele for text in texts for allele in split_call(text, {"X", "Y"}) or MISSING_CALL}
    if letters & {"B", "H"} and letters <= set("ABHCD"):
        return "B", "A"
    return ("Y", "X") if "X" in letters and letters <= set("XY") else None
