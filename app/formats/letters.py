"""Calls written as letters, decoded against a marker's two alleles."""

import re
from functools import lru_cache

from app.formats.numerals import MISSING_NUMBERS
from models.errors import DataError
from models.markers.genotypes import MISSING

FOREIGN = -2  # the call holds an allele that the marker does not have
IUPAC = {"R": "AG", "Y": "CT", "S": "CG", "W": "AT", "K": "GT", "M": "AC"}
NO_CALL = {code.upper() for code in MISSING_NUMBERS} | {"N", "NC", "UNCALLABLE"}
ALLELE = re.compile(r"[ACGT]+|[A-Z+]")
BETWEEN_ALLELES = re.compile(r"\s*[/|:]\s*|\s+")


@lru_cache(maxsize=2**14)
def decode_letters(call: str, counted: str, other: str, ploidy: int) -> int:
    """The copies of the counted allele, or MISSING, or FOREIGN. The caller adds the place to a DataError.

    >>> [decode_letters(call, "A", "G", 2) for call in ("A", "GA", "R", "G/G", "NN", "AT")]
    [2, 1, 1, 0, -1, -2]
    """
    text, counted, other = call.strip().upper(), counted.upper(), other.upper()
    known = {counted, other} - {""}
    if text in known:
        return ploidy if text == counted else 0
    if text in NO_CALL and not (text and set(text) <= known):
        return MISSING
    alleles = BETWEEN_ALLELES.split(text)
    if len(alleles) == 1:
        alleles = list(IUPAC.get(text, text))
    strangers = set(alleles) - known
    if strangers and strangers <= NO_CALL:
        return MISSING
    if not all(ALLELE.fullmatch(allele) or allele in NO_CALL for allele in strangers):
        raise DataError(f"{call[:60]!r} is not a call. Send a dosage, letters such as 'A/G', or null.")
    if len(alleles) not in (1, ploidy):
        raise DataError(
            f"{call[:60]!r} is not a call of {ploidy} alleles. Send a dosage, or a letter for each copy: "
            f"{'/'.join('A' * (ploidy - 1) + 'G')!r}."
        )
    if not known:
        raise DataError(
            f"{call[:60]!r} is in letters, but the model was trained without alleles for this marker. "
            "Send dosages coded as in training, or train on a PLINK set, which names the alleles."
        )
    return FOREIGN if strangers else alleles.count(counted)
