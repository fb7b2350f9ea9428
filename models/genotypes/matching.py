"""Which of another file's markers are ours, and which of our alleles their dosages count.

Ours are the markers of a model or of a first batch. Theirs are those of the genotypes to be put on them.
"""

import re
from collections import Counter, deque
from dataclasses import dataclass, replace
from enum import IntFlag
from functools import cached_property, lru_cache
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, Field

from models.genotypes import kernels
from models.genotypes.genotypes import MISSING, Genotypes, Markers

Strand = Literal["same", "opposite"]
Pair = tuple[str, str]  # the counted allele and the other. An unknown one is ""

BASES = re.compile("[ACGT]*")
COMPLEMENTS = str.maketrans("ACGT", "TGCA")

REMEMBERED = 4  # matchings that a `Matcher` keeps
STRAY_MARKERS = 3  # so few may seem to be on the other strand through wrong calls
ONE_TURNED_IN = 10  # markers, which is evidence enough in a small panel
MOST_AMBIGUOUS = 0.4  # the share of A/T and C/G markers. Chance gives a third
SPARE_MARKERS = 1000  # a batch's own markers that cost little to keep, however small our panel


class AlleleFit(IntFlag):
    """How their alleles relate to ours. With no flag they are the same."""

    SWAPPED = 1
    COMPLEMENTED = 2
    UNVERIFIED = 4  # a side names no alleles
    CONFLICTING = 8
    ONLY_COUNTED = 16  # their other allele is not ours, so only the counted one's homozygotes are usable
    ONLY_OTHER = 32
    AMBIGUOUS = 64  # A/T or C/G, where the other strand looks like a swap
    OTHER_STRAND = 128  # it fits only as its complement, whether or not that is allowed
    GUESSED = 256  # each side knows one allele, and the two differ
    ONE_SIDED = 512  # unverified, though one side names its alleles


RECODED = {AlleleFit.SWAPPED, AlleleFit.ONLY_COUNTED, AlleleFit.ONLY_OTHER}  # their dosages are not ours as they stand


class MarkerMatch(BaseModel):
    matched: int = Field(description="The model's markers that were used")
    by_position: int = Field(0, description="Found by chromosome and base pair, under another name")
    flipped: int = Field(description="Of the matched, the ones that counted the other allele")
    complemented: int = Field(description="Of the matched, the ones read from the other strand")
    unverified: int = Field(description="Of the matched, the ones taken as given, since a side names no alleles")
    conflicting: int = Field(description="Present, with alleles that do not fit, and so left out")
    ambiguous: int = Field(0, description="A/T or C/G, and left out since the strands differ. See `strand`")
    absent: int = Field(description="The model's markers that the genotypes lack")
    unused: int = Field(description="The genotypes' markers that the model lacks")


@dataclass(frozen=True)
class Matching:
    """For each of our markers, which of theirs it is and how the alleles relate."""

    columns: np.ndarray  # of their markers, for each of ours; -1 if absent
    fits: np.ndarray  # `AlleleFit` flags
    by_position: int
    unused: int

    @cached_property
    def flags(self) -> set[AlleleFit]:
        """The flags that at least one marker has."""
        return {flag for flag in AlleleFit if self.has(flag).any()}

    @cached_property
    def usable(self) -> np.ndarray:
        """Which of our markers they have, with alleles that fit."""
        return (self.columns >= 0) & ~self.has(AlleleFit.CONFLICTING)

    def has(self, flag: AlleleFit) -> np.ndarray:
        """Return which of our markers have the flag, or any of several."""
        return self.fits & int(flag) > 0

    @cached_property
    def counts(self) -> MarkerMatch:
        """How many markers matched in each way."""
        lost = self.has(AlleleFit.CONFLICTING)
        return MarkerMatch(
            matched=self.usable.sum(),
            by_position=self.by_position,
            flipped=(self.usable & self.has(AlleleFit.SWAPPED)).sum(),
            complemented=(self.usable & self.has(AlleleFit.COMPLEMENTED)).sum(),
            unverified=(self.usable & self.has(AlleleFit.UNVERIFIED)).sum(),
            conflicting=(lost & ~self.has(AlleleFit.AMBIGUOUS)).sum(),
            ambiguous=(lost & self.has(AlleleFit.AMBIGUOUS)).sum(),
            absent=(self.columns < 0).sum(),
            unused=self.unused,
        )

    @cached_property
    def _sources(self) -> np.ndarray:
        return np.maximum(self.columns, 0)

    def calls(self, genotypes: Genotypes, rows: np.ndarray) -> np.ndarray:
        """Return their samples' calls on our markers, counting our alleles."""
        ploidy = genotypes.ploidy
        calls = kernels.gather(genotypes.calls, rows, self._sources)
        if self.counts.matched < len(self.columns):
            calls[:, ~self.usable] = MISSING
        if not self.flags.isdisjoint(RECODED):
            for flag, kept in (AlleleFit.ONLY_COUNTED, ploidy), (AlleleFit.ONLY_OTHER, 0):
                calls[:, self.has(flag)] = np.where(calls[:, self.has(flag)] == kept, kept, MISSING)
            np.subtract(ploidy, calls, out=calls, where=self.has(AlleleFit.SWAPPED) & (calls >= 0))
        return calls


def match(ours: Markers, theirs: Markers, strand: Strand | None = None) -> Matching:
    """Return which of their markers each of ours is, and how its alleles relate to ours."""
    columns, by_position = _columns(ours, theirs)
    present = np.flatnonzero(columns >= 0)
    fits = np.zeros(len(ours), int)
    observed = theirs.undeclared.tolist()
    fits[present] = [
        _fit((ours.counted[i], ours.other[i]), (theirs.counted[j], theirs.other[j]), observed[j], strand == "opposite")
        for i, j in zip(present.tolist(), columns[present].tolist(), strict=True)
    ]
    never_called = [i for i in np.flatnonzero(ours.undeclared) if not ours.counted[i] + ours.other[i]]
    fits[never_called] = 0
    matching = Matching(columns, fits, by_position, len(theirs) - len(present))
    if not strand and _strands_differ(matching):
        fits[matching.has(AlleleFit.AMBIGUOUS | AlleleFit.GUESSED)] |= AlleleFit.CONFLICTING | AlleleFit.AMBIGUOUS
    return replace(matching)  # with nothing cached from before `fits` was final


def in_our_terms(theirs: Markers, matching: Matching, marker: int) -> Pair:
    """Return their alleles at one of our markers, on our strand and in our order."""
    column = matching.columns[marker]
    fit = int(matching.fits[marker])
    counted = "" if fit & AlleleFit.ONLY_OTHER else theirs.counted[column]
    other = "" if fit & AlleleFit.ONLY_COUNTED else theirs.other[column]
    if fit & AlleleFit.COMPLEMENTED:
        counted, other = complement((counted, other))
    return (other, counted) if fit & AlleleFit.SWAPPED else (counted, other)


def _columns(ours: Markers, theirs: Markers) -> tuple[np.ndarray, int]:
    """Return their column for each of our markers, and how many were found by a unique base pair and not by name."""
    column_of = {name: column for column, name in enumerate(theirs.names)}
    columns = np.array([column_of.get(name, -1) for name in ours.names])
    if columns.min() >= 0:
        return columns, 0
    have_exact_positions = all(side.in_base_pairs and not side.rounded for side in (ours, theirs))
    if not have_exact_positions:
        return columns, 0
    named = set(columns.tolist())
    their_places = _places(theirs)
    found = {
        row: their_places[place]
        for place, row in _places(ours).items()
        if columns[row] < 0 and their_places.get(place, -1) not in named
    }
    columns[list(found)] = list(found.values())
    return columns, len(found)


@lru_cache(maxsize=2**10)
def chromosome_key(name: str) -> str:
    """Return what the spellings of one chromosome, such as `Chr01`, `chr1` and `1`, have in common."""
    return re.sub(r"^(chromosome|chrom|chr|ch)?[\s_]*0*", "", name.lower())


def _places(markers: Markers) -> dict[tuple[str, float], int]:
    """Return the marker at each place that has just one. Position 0 and chromosome 0 stand for no place."""
    places = list(zip(map(chromosome_key, markers.chromosomes), markers.positions.tolist(), strict=True))
    times = Counter(places)
    return {(name, at): row for row, (name, at) in enumerate(places) if name and at > 0 and times[name, at] == 1}


@lru_cache(maxsize=2**14)
def _fit(ours: Pair, theirs: Pair, observed: bool, opposite: bool) -> int:
    """Return one marker's flags.

    Only alleles that a file declares justify a complement. Those merely `observed` in its calls do not.
    """
    if not any(ours) or not any(theirs):
        if observed:  # which of two letters their dosages count means nothing to us
            return AlleleFit.CONFLICTING if any(theirs) else 0
        return AlleleFit.UNVERIFIED | (AlleleFit.ONE_SIDED if any(ours + theirs) else 0)
    ours, theirs = _distinct(ours), _distinct(theirs)
    on_other_strand = complement(theirs)
    if opposite and theirs != on_other_strand:
        fit = _fit(ours, on_other_strand, observed, False)
        return fit if fit & AlleleFit.CONFLICTING else fit ^ AlleleFit.COMPLEMENTED

    order = _order(ours, theirs)
    if order is not None:
        is_palindromic = any(all(pair) and complement(pair) == pair[::-1] for pair in (ours, theirs))
        return order | (AlleleFit.AMBIGUOUS if is_palindromic else 0)

    each_knows_one = not all(ours) and not all(theirs)
    are_coded_alike = bool(BASES.fullmatch(max(ours))) == bool(BASES.fullmatch(max(theirs)))
    if each_knows_one and are_coded_alike:
        guess = AlleleFit.GUESSED | (AlleleFit.SWAPPED if bool(ours[0]) == bool(theirs[0]) else 0)
        return guess | (AlleleFit.AMBIGUOUS if max(complement(ours)) == max(theirs) else 0)

    order = _order(ours, on_other_strand)
    if order is not None:
        are_declared = all(theirs) and not observed
        return AlleleFit.OTHER_STRAND | (AlleleFit.COMPLEMENTED | order if are_declared else AlleleFit.CONFLICTING)

    if observed:
        for flag, one_allele in (AlleleFit.ONLY_COUNTED, (theirs[0], "")), (AlleleFit.ONLY_OTHER, ("", theirs[1])):
            order = _order(ours, one_allele)
            if order is not None:
                return flag | order
    return AlleleFit.CONFLICTING


def _order(ours: Pair, theirs: Pair) -> int | None:
    """Return 0 if the known alleles agree as they stand, SWAPPED if they agree in reverse, or else None."""
    for order, reading in (0, theirs), (AlleleFit.SWAPPED, theirs[::-1]):
        agreements = [one == other for one, other in zip(ours, reading, strict=True) if one and other]
        if agreements and all(agreements):
            return order
    return None


def _strands_differ(matching: Matching) -> bool:
    """Return whether some markers are evidently on the other strand."""
    guessed = matching.has(AlleleFit.GUESSED)
    suspect = np.count_nonzero(guessed & matching.has(AlleleFit.AMBIGUOUS))
    turned = matching.has(AlleleFit.OTHER_STRAND)
    too_many_for_strays = min(STRAY_MARKERS, np.count_nonzero(matching.columns >= 0) / ONE_TURNED_IN)
    shown = turned.sum() >= too_many_for_strays or matching.has(AlleleFit.COMPLEMENTED).any()
    # Where each side knows one allele, as in two PLINK .raw files, only a surfeit of A/T and C/G shows it.
    return bool(shown or suspect > MOST_AMBIGUOUS * np.count_nonzero(guessed) + STRAY_MARKERS)


def _distinct(pair: Pair) -> Pair:
    """Return the alleles spelled so that the A of an A/B coding, or of A and a, is not taken for the base A."""
    if pair[0] != pair[1] and pair[0].upper() == pair[1].upper():
        return f"case {pair[0]}", f"case {pair[1]}"
    counted, other = pair[0].upper(), pair[1].upper()
    return (f"allele {counted}", f"allele {other}") if {counted, other} == {"A", "B"} else (counted, other)


def complement(pair: Pair) -> Pair:
    """Return the alleles as the other strand has them. Those that are not bases stay as they are."""
    if "B" in pair:
        return pair
    counted, other = (text.translate(COMPLEMENTS)[::-1] if BASES.fullmatch(text) else text for text in pair)
    return counted, other


class Matcher:
    """`match` with a memory, since a lab sends the same markers in every request. Threads may share one."""

    def __init__(self) -> None:
        self._recent: deque[tuple[list[Any], Matching]] = deque(maxlen=REMEMBERED)

    def __call__(self, ours: Markers, theirs: Markers, strand: Strand | None) -> Matching:
        their_fields = [field.tobytes() if isinstance(field, np.ndarray) else field for field in vars(theirs).values()]
        key = [ours, strand, *their_fields]
        for earlier, matching in self._recent.copy():
            if earlier == key:
                return matching
        matching = match(ours, theirs, strand)
        if len(theirs) <= 2 * len(ours) + SPARE_MARKERS:  # so that what is kept is in proportion to our own markers
            self._recent.appendleft((key, matching))
        return matching
