"""The decoder of calls written as letters, for every format that has them.

Declared alleles stand, and a call with another allele is a bad call: missing, and counted. But where a marker's calls
show just two alleles and they are not the declared ones, the calls stand. Undeclared alleles are the two commonest
in the calls; the later in the alphabet is counted, whatever their frequencies.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numba import njit

from app.formats.codings import MOST_PLOIDY
from app.formats.decoding.spellings import (
    ALLELE,
    MISSING_CALL,
    UNREADABLE,
    Call,
    evident_alleles,
    split_call,
    symbolic_alleles,
)
from app.formats.notes import Understood
from models.base.errors import DataError
from models.base.notices import LONGEST_QUOTE, Notice
from models.genotypes.genotypes import MISSING, Genotypes, Markers

FOREIGN = -2  # the call holds an allele that the marker does not have
BLOCK_CELLS = 2**19
FEWEST_IN_BLOCK = 16  # markers, so that each row is read in runs
MOST_REMEMBERED = 2**24  # dosages of spellings, which bounds the memory for readings that are reused

Pair = tuple[str, str]  # the counted allele and the other
Place = Callable[[int, int], str]  # where the call of a sample and a marker stands


def decode_letters(
    codes: np.ndarray,
    vocabulary: Sequence[str],
    samples: list[str],
    markers: Markers,
    ploidy: int | None,
    place: Place,
    missing: Sequence[str] = (),
    fixed: bool = False,
) -> tuple[Genotypes, Understood]:
    """Return the genotypes, and the notes `bad_calls` and `warnings`.

    `codes` has a sample a row, in any memory order, and indexes at most 65,535 spellings in `vocabulary`. `markers`
    has the declared alleles, or blanks. Without `ploidy`, the form of the calls tells. `missing` are more spellings
    of no call. With `fixed`, the alleles are a model's, and no call can change them. Names are not checked here.
    """
    absent = {code.upper() for code in missing}
    texts = [spelling.strip().upper() for spelling in vocabulary]
    texts = ["" if text in absent else text for text in texts]
    declared = list(zip(map(str.upper, markers.counted), map(str.upper, markers.other), strict=True))
    warnings: list[Notice] = []
    if not fixed:
        declared, warnings = _in_symbols_of_calls(declared, texts)
    reader = _Reader(texts, ploidy or _ploidy(texts, declared), fixed)
    calls = np.empty(codes.shape, np.int8)
    pairs: list[Pair] = []
    bad_calls = 0
    first_bad = ""

    def first_call(start: int, block: np.ndarray, marker: int, code: int) -> str:
        return (
            f"{place(int((block[:, marker] == code).argmax()), start + marker)}: {vocabulary[code][:LONGEST_QUOTE]!r}"
        )

    for start, block, counts in tallied_blocks(codes, len(texts)):
        try:
            readings = reader.readings(declared[start : start + len(counts)], counts)
        except _UnreadableError as error:
            marker, code, fault = error.args
            raise DataError(
                "not_a_call",
                "{call} {fault} Cells written so: {count:,} of {total:,}.",
                call=first_call(start, block, marker, code),
                fault=fault,
                count=(codes == code).sum(),
                total=codes.size,
            ) from None
        pairs += [reading.pair for reading in readings]
        dosages = np.frombuffer(b"".join(reading.dosages for reading in readings), np.int8).reshape(counts.shape)
        foreign = dosages == FOREIGN
        if foreign.any() and not bad_calls:
            marker, code = np.argwhere(foreign)[0].tolist()
            first_bad = first_call(start, block, marker, code)
        bad_calls += int(counts[foreign].sum())
        calls[:, start : start + len(counts)] = look_up(block, np.maximum(dosages, MISSING))

    if bad_calls:
        warnings.append(
            Notice(
                "foreign_alleles",
                "{count} calls hold an allele that the marker lacks, and are missing. First: {first}.",
                count=bad_calls,
                first=first_bad,
            )
        )
    if not fixed:
        markers, overruled = _with_observed_alleles(markers, declared, pairs)
        warnings += overruled
    return Genotypes(samples, markers, calls, reader.ploidy), Understood(bad_calls=bad_calls, warnings=warnings)


def _in_symbols_of_calls(declared: list[Pair], texts: list[str]) -> tuple[list[Pair], list[Notice]]:
    """The declared alleles, or A/B or X/Y if the calls are written so; and a warning if that ignores any."""
    symbols = symbolic_alleles(texts)
    if not symbols:
        return declared, []
    ignores_alleles = any(set(pair) - {"", *symbols} for pair in set(declared))
    warning = Notice(
        "declared_alleles_ignored",
        "The calls are written as {other} and {counted}, so other alleles are ignored.",
        other=symbols[1],
        counted=symbols[0],
    )
    return [pair if pair[::-1] == symbols else symbols for pair in declared], [warning] if ignores_alleles else []


def _with_observed_alleles(markers: Markers, declared: list[Pair], pairs: list[Pair]) -> tuple[Markers, list[Notice]]:
    """The markers with the `pairs` of alleles that were read, and a warning if those overrule declared ones."""
    warnings = []
    changed = [new != old for new, old in zip(pairs, declared, strict=True)]
    overruled = [markers.names[i] for i in np.flatnonzero(changed).tolist() if all(declared[i])]
    if overruled:
        warnings.append(
            Notice(
                "declared_alleles_overruled",
                "The calls of {count} markers show two alleles other than the declared pair, and are read "
                "as they stand: {markers}.",
                count=len(overruled),
                markers=overruled,
            )
        )
    markers = replace(markers.with_alleles(pairs), observed=np.array(changed) if any(changed) else None)
    return markers, warnings


def tallied_blocks(codes: np.ndarray, spellings: int) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    """Yield each block of markers: the index of its first, its codes, and each marker's count of each spelling."""
    step = max(FEWEST_IN_BLOCK, BLOCK_CELLS // max(len(codes), spellings, 1))
    for start in range(0, codes.shape[1], step):
        block = codes[:, start : start + step].astype(np.uint16, order="C")
        counts = np.zeros((block.shape[1], spellings), np.int32)
        _tally(block, counts)
        yield start, block, counts


def look_up(block: np.ndarray, dosages: np.ndarray) -> np.ndarray:
    """Return the calls of a block of codes, given the dosage of each spelling at each marker."""
    calls = np.empty(block.shape, dosages.dtype)
    _look_up(block, dosages, calls)
    return calls


@njit(cache=True, nogil=True)
def _tally(block: np.ndarray, counts: np.ndarray) -> None:
    for sample in range(block.shape[0]):
        for marker in range(block.shape[1]):
            counts[marker, block[sample, marker]] += 1


@njit(cache=True, nogil=True)
def _look_up(block: np.ndarray, dosages: np.ndarray, calls: np.ndarray) -> None:
    for sample in range(block.shape[0]):
        for marker in range(block.shape[1]):
            calls[sample, marker] = dosages[marker, block[sample, marker]]


class _UnreadableError(Exception):
    """A marker's index in its block, a spelling's code, and what is wrong with that spelling."""


@dataclass(frozen=True)
class _Reading:
    pair: Pair
    dosages: bytes  # an int8 for each spelling of the vocabulary
    by_frequency: bool  # the pair was chosen among more alleles, so the reading holds for this marker alone


class _Reader:
    """Markers with the same declared alleles and the same spellings are read alike, so each kind is worked out once."""

    def __init__(self, texts: list[str], ploidy: int, fixed: bool) -> None:
        self.texts = texts
        self.ploidy = ploidy
        self.fixed = fixed
        self.kinds: dict[tuple[Pair, bytes], _Reading] = {}

    def readings(self, declared: list[Pair], counts: np.ndarray) -> list[_Reading]:
        """Return the reading of each marker, given its declared alleles and how often it has each spelling."""
        if len(self.kinds) * len(self.texts) > MOST_REMEMBERED:
            self.kinds.clear()
        seen = np.packbits(counts > 0, axis=1)
        readings = []
        for marker, kind in enumerate(zip(declared, seen.view(f"V{seen.shape[1]}").ravel().tolist(), strict=True)):
            reading = self.kinds.get(kind)
            if reading is None or reading.by_frequency:
                reading = self.kinds[kind] = self._read(marker, kind[0], counts[marker])
            readings.append(reading)
        return readings

    def _read(self, marker: int, declared: Pair, counts: np.ndarray) -> _Reading:
        """Return a marker's two alleles and the dosage of each spelling, from how often it has each."""
        present = {code: self.texts[code] for code in np.flatnonzero(counts).tolist()}
        known = set(declared) - {""}
        if len(known) < 2 and not self.fixed:
            known |= evident_alleles(present.values())
        calls = {code: self._call(marker, code, known) for code in present}
        shown: Counter[str] = Counter()
        for code, call in calls.items():
            for allele in call:
                if allele in known or ALLELE.fullmatch(allele):
                    shown[allele] += int(counts[code]) * self.ploidy // len(call)
        pair = declared if self.fixed and all(declared) else _pair(declared, shown)
        dosages = np.full(len(counts), MISSING, np.int8)
        for code, call in calls.items():
            if call:
                dosages[code] = call.count(pair[0]) * self.ploidy // len(call) if set(call) <= set(pair) else FOREIGN
        return _Reading(pair, dosages.tobytes(), not all(declared) and len({*shown, *declared} - {""}) > 2)

    def _call(self, marker: int, code: int, known: set[str]) -> Call:
        """Return the alleles of one spelling, or raise why it cannot be read at this marker."""
        call = split_call(self.texts[code], known)
        if call is UNREADABLE:
            fault = Notice(
                "unreadable_call",
                "is not a call. Write letters such as 'A/G', and remove columns that hold no calls; only a code for no "
                "call belongs in `missing`.",
            )
        elif len(call) not in (0, 1, self.ploidy):
            fault = Notice(
                "wrong_ploidy",
                "is not a call of {ploidy} alleles. Write a letter for each copy, as in "
                "{example!r}. Change `ploidy` only if all the calls are so.",
                ploidy=self.ploidy,
                example="/".join("A" * (self.ploidy - 1) + "G"),
            )
        elif call and self.fixed and not known:
            fault = Notice(
                "model_lacks_alleles",
                "is in letters, but the model was trained without alleles for this marker. Send dosages coded as in "
                "training, or train on a file that names the alleles.",
            )
        else:
            return call
        raise _UnreadableError(marker, code, fault)


def _pair(declared: Pair, shown: Counter[str]) -> Pair:
    """Return a marker's alleles, given the copies of each that its calls show."""
    if all(declared) and (len(shown) != 2 or set(shown) == set(declared) or not all(map(ALLELE.fullmatch, declared))):
        return declared
    others = sorted(shown.keys() - set(declared), key=lambda allele: (-shown[allele], allele))
    if any(declared) and not all(declared):
        return (declared[0] or others[0], declared[1] or others[0]) if others else declared
    counted, other, *_ = [*sorted(shown if all(declared) else others[:2], reverse=True), "", ""]
    return counted, other


def _ploidy(texts: list[str], declared: list[Pair]) -> int:
    """Return the number of alleles in most spellings that write every copy; 2 if none does."""
    known = {allele for pair in set(declared) for allele in pair if allele} | evident_alleles(texts)
    forms = Counter(len(split_call(text, known) or MISSING_CALL) for text in set(texts))
    return max(sorted(forms.keys() & range(2, MOST_PLOIDY + 1)), key=forms.__getitem__, default=2)
