"""Calls in symbols whose meaning is fixed, so that any batch is coded alike, even one seedling.

| Coding | Calls | A dosage counts |
| F2 | A, H, B; C (not A) and D (not B) | B. In an F2, two in three of C and D are H, so they are 4/3 and 2/3 |
| OUTCROSS | JoinMap's lm/ll, nn/np, hh/hk/kk, ee/ef/eg/fg, ac/ad/bc/bd | m, p, k; f and g; b and d |
| BY_CASE | AA, Aa, aa, with one letter a marker | The small letter |
| GT | 0/0, 0/1, 1|1 | Allele 1 |

An outcross marker of three or four alleles becomes two markers, one for each parent's gamete: `M1:f` and `M1:g`.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from app.formats import memory
from app.formats.codings import BY_CASE, F2, GT, MOST_PLOIDY, OUTCROSS
from app.formats.decoding.letters import Pair, Place, look_up, tallied_blocks
from app.formats.decoding.spellings import NO_CALL, UNREADABLE
from app.formats.notes import Understood, combined, warn_if
from models.base.errors import DataError
from models.base.notices import LONGEST_QUOTE, Notice
from models.cells.names import require_unique
from models.genotypes.genotypes import MISSING, Genotypes, Markers

F2_DOSAGES = {"A": 0, "H": 1, "B": 2, "AA": 0, "AB": 1, "BA": 1, "BB": 2}
DOMINANT_DOSAGES = {"C": 4 / 3, "D": 2 / 3, "NOT AA": 4 / 3, "NOT BB": 2 / 3}
SEGREGATIONS: dict[tuple[Pair, ...], dict[str, tuple[float, ...]]] = {
    (("m", "l"),): {"ll": (0,), "lm": (1,)},
    (("p", "n"),): {"nn": (0,), "np": (1,)},
    (("k", "h"),): {"hh": (0,), "hk": (1,), "kk": (2,), "h-": (2 / 3,), "k-": (4 / 3,)},
    (("b", "a"),): {"aa": (0,), "ab": (1,), "bb": (2,)},
    (("f", "e"), ("g", "e")): {"ee": (0, 0), "ef": (1, 0), "eg": (0, 1), "fg": (1, 1)},
    (("b", "a"), ("d", "c")): {"ac": (0, 0), "ad": (0, 1), "bc": (1, 0), "bd": (1, 1)},
}
ONE_LETTER = re.compile(r"([a-z])([/|:]?\1)*", re.IGNORECASE | re.ASCII)
NUMBERED_ALLELES = re.compile(r"[0-9.]([/|][0-9.])+")
BLANK_CALL = re.compile(r"0+|(NA|[NU.?*/|:-])+")
FORMS = {
    F2: "A, H, B, C or D",
    OUTCROSS: "lm, ll, nn, np, hh, hk, kk, ee, ef, eg, fg, ac, ad, bc or bd",
    BY_CASE: "one letter a marker, once for each copy, as in AA, Aa and aa",
    GT: "0 or 1 for each copy, as in 0/0, 0/1 and 1/1",
}
# In choosing a marker's usual spelling, these stand for the count of one that may mean no call. Any call beats both.
PERHAPS_A_CALL = 0.5
NEVER_A_CALL = 0.1


@dataclass(frozen=True)
class Symbol:
    """What a call means: the counted and the other allele of each marker that it stands for, and their dosages."""

    pairs: tuple[Pair, ...]
    dosages: tuple[float, ...]


MISSING_SYMBOL = Symbol((), ())


def decode_symbols(
    codes: np.ndarray,
    vocabulary: Sequence[str],
    samples: list[str],
    markers: Markers,
    coding: str,
    place: Place,
    missing: Sequence[str] = (),
    ploidy: int | None = None,
) -> tuple[Genotypes, Understood]:
    """Return the genotypes, and the notes `coding`, `partial_calls` and `warnings`.

    Arguments are as for `decode_letters`.
    """
    if coding in (F2, OUTCROSS) and ploidy not in (None, 2):
        raise DataError(
            "setting_does_not_apply", "Calls written as {coding} are of diploids. Leave `ploidy` unset.", coding=coding
        )
    texts = without_missing(vocabulary, missing)
    ploidy = ploidy or _ploidy(texts, coding)
    dropped = Understood()
    if coding == GT:
        codes, texts, markers, place, dropped = _biallelic(codes, texts, markers, place)
    symbols = _symbols(codes, texts, coding, ploidy, place)
    # A spelling's kind is its pairs of alleles, which lm and ll share. Kind 0 is that of missing calls.
    kinds = list(dict.fromkeys([(), *(symbol.pairs for symbol in symbols)]))
    kind_of = np.array([kinds.index(symbol.pairs) for symbol in symbols])
    dosages = np.array([[*symbol.dosages, MISSING, MISSING][:2] for symbol in symbols], np.float32)
    is_partial = dosages[:, 0] % 1 > 0
    dosages = dosages if is_partial.any() else dosages.astype(np.int8)
    may_be_missing = (kind_of == 0) | [is_no_call(text) for text in texts]  # as NN is, beside another letter

    matrices = 3 * max(map(len, kinds)) * dosages.itemsize  # in blocks, joined, and in C order
    memory.admit_decoding(len(samples), len(markers), codes.itemsize + matrices)
    blocks = []
    chosen = []
    partial_calls = 0
    for start, block, counts in tallied_blocks(codes, len(texts)):
        # A marker is of its usual spelling's kind, and a call of another kind is refused.
        token_counts = (counts > 0) * np.where(kind_of, PERHAPS_A_CALL, NEVER_A_CALL)
        usual = np.where(may_be_missing, token_counts, counts).argmax(axis=1)
        fits = kind_of == kind_of[usual, None]
        strays = (counts > 0) & ~fits & ~may_be_missing
        if strays.any():
            marker, code = np.argwhere(strays)[0].tolist()
            raise DataError(
                "call_of_another_marker",
                "{place}: {call!r} cannot be a call of the marker that has {usual_call!r}. Correct each: it has "
                "{count}.",
                place=place(int((block[:, marker] == code).argmax()), start + marker),
                call=texts[code],
                usual_call=texts[usual[marker]],
                count=counts[marker, code],
            )
        # Look up two columns for each marker, and keep the second only if it has two pairs of alleles.
        its_kinds = [kinds[kind] for kind in kind_of[usual]]
        is_kept = np.array([(True, len(pairs) == 2) for pairs in its_kinds])
        both = [look_up(block, np.where(fits, gamete, MISSING)) for gamete in dosages.T]
        blocks.append(np.stack(both, axis=2)[:, is_kept])
        chosen += its_kinds
        partial_calls += int(counts[:, is_partial].sum())

    calls = np.ascontiguousarray(np.concatenate(blocks, axis=1))
    genotypes = Genotypes(samples, markers if coding == GT else _with_alleles(markers, chosen), calls, ploidy)
    return genotypes, combined(dropped, _notes(coding, partial_calls, len(genotypes.markers) - len(markers)))


def without_missing(vocabulary: Sequence[str], missing: Sequence[str]) -> list[str]:
    """Return the spellings, trimmed, with a blank for each that the user lists as missing."""
    absent = {code.upper() for code in missing}
    return ["" if text.upper() in absent else text for text in map(str.strip, vocabulary)]


def is_no_call(text: str) -> bool:
    """Return whether a spelling is one of the usual ways to write a missing call."""
    return text.upper() in NO_CALL or bool(BLANK_CALL.fullmatch(text.upper()))


def meaning(text: str, coding: str, ploidy: int = 2) -> Symbol | None:
    """Return what a spelling means in a coding, or `MISSING_SYMBOL`, or `UNREADABLE`.

    >>> meaning("Aa", BY_CASE), meaning("0/1/1/1", GT, 4).dosages, meaning("G", F2)
    (Symbol(pairs=(('a', 'A'),), dosages=(1,)), (3,), None)
    """
    copies = _copies(text)
    f2_dosages = F2_DOSAGES | DOMINANT_DOSAGES
    if coding == F2 and text.upper() in f2_dosages:
        return Symbol((("B", "A"),), (f2_dosages[text.upper()],))
    if coding == F2 and copies.upper() in F2_DOSAGES:
        return Symbol((("B", "A"),), (F2_DOSAGES[copies.upper()],))
    if coding == OUTCROSS:
        for pairs, calls in SEGREGATIONS.items():
            dosages = calls.get(copies.lower()) or calls.get(copies.lower()[::-1])
            if dosages:
                return Symbol(pairs, dosages)
    if coding == BY_CASE and ONE_LETTER.fullmatch(text) and len(copies) in (1, ploidy):
        small = copies[0].lower()
        return Symbol(((small, small.upper()),), (copies.count(small) * ploidy // len(copies),))
    if coding == GT and NUMBERED_ALLELES.fullmatch(text) and "." not in copies:
        is_call = len(copies) == ploidy and set(copies) <= {"0", "1"}
        return Symbol((("1", "0"),), (copies.count("1"),)) if is_call else UNREADABLE
    if coding == GT and (text == "0" or NUMBERED_ALLELES.fullmatch(text)):
        return UNREADABLE if text == "0" else MISSING_SYMBOL
    return MISSING_SYMBOL if is_no_call(text) else UNREADABLE


def _copies(text: str) -> str:
    return re.sub("[/|:]", "", text)


def _ploidy(texts: list[str], coding: str) -> int:
    """Return the number of copies that most spellings write; 2 if none writes them all."""
    form = {BY_CASE: ONE_LETTER, GT: NUMBERED_ALLELES}.get(coding)
    sizes = [len(_copies(text)) for text in texts if form and form.fullmatch(text) and "." not in text]
    return max(sorted(set(sizes) & set(range(2, MOST_PLOIDY + 1))), key=sizes.count, default=2)


def _biallelic(
    codes: np.ndarray, texts: list[str], markers: Markers, place: Place
) -> tuple[np.ndarray, list[str], Markers, Place, Understood]:
    """Return the arguments without the markers that have an allele 2, and notes of those.

    With no call like 0/1, the alleles may be 1 and 2, and nothing is left out.
    """
    alleles = [set(_copies(text)) if NUMBERED_ALLELES.fullmatch(text) else set() for text in texts]
    has_third = np.array([bool(each - set("01.")) for each in alleles])
    if not has_third.any() or {"0", "1"} not in alleles:
        return codes, texts, markers, place, Understood()
    kept = np.flatnonzero(~has_third[codes].any(axis=0))
    count = len(markers) - len(kept)
    if not len(kept):
        raise DataError(
            "no_biallelic_markers",
            "{place}: this marker, like every other, has over two alleles. Send biallelic markers.",
            place=place(0, 0),
        )
    notes = warn_if(
        count,
        Notice("multiallelic_left_out", "{count} markers have more than two alleles, and are left out.", count=count),
    )
    notes = combined(notes, Understood(left_out={"multiallelic": count}))
    texts = ["" if third else text for text, third in zip(texts, has_third, strict=True)]
    return codes[:, kept], texts, markers.take(kept), lambda sample, marker: place(sample, kept[marker]), notes


def _symbols(codes: np.ndarray, texts: list[str], coding: str, ploidy: int, place: Place) -> list[Symbol]:
    """Return the meaning of every spelling. One that has none is refused."""
    symbols = [meaning(text, coding, ploidy) for text in texts]
    if UNREADABLE in symbols:
        wrong = np.array([symbol is UNREADABLE for symbol in symbols])[codes]
        sample, marker = divmod(int(wrong.argmax()), wrong.shape[1])
        raise DataError(
            "not_a_call",
            "{place}: {call!r} is not a call among these, which are {forms}, at ploidy {ploidy}. Such cells: "
            "{count:,} of {total:,}, in {markers:,} markers. Correct them; only a code for no call belongs in "
            "`missing`.",
            place=place(sample, marker),
            call=texts[codes[sample, marker]][:LONGEST_QUOTE],
            forms=FORMS[coding],
            ploidy=ploidy,
            count=wrong.sum(),
            total=wrong.size,
            markers=wrong.any(axis=0).sum(),
        )
    return [symbol for symbol in symbols if symbol]


def _with_alleles(markers: Markers, kinds: list[tuple[Pair, ...]]) -> Markers:
    """Return a marker for each pair of alleles. One without calls has no alleles."""
    sources = [(marker, pair) for marker, pairs in enumerate(kinds) for pair in pairs or [("", "")]]
    names = [markers.names[marker] + (f":{pair[0]}" if len(kinds[marker]) > 1 else "") for marker, pair in sources]
    require_unique(names, "marker name", lambda index: f"Marker {sources[index][0] + 1}")
    uncalled = np.array([not any(pair) for _, pair in sources])
    taken = markers.take(np.array([marker for marker, _ in sources])).with_alleles([pair for _, pair in sources])
    return replace(taken, names=names, observed=uncalled if uncalled.any() else None)


def _notes(coding: str, partial_calls: int, split_markers: int) -> Understood:
    """Return what was understood, with warnings of partial calls and of markers that were split."""
    partial = warn_if(
        partial_calls,
        Notice(
            "dominant_calls",
            "{count} calls are dominant: they only rule out one homozygote. Each is read as its expected dosage where "
            "genotypes segregate 1:2:1, as in an F2: 4/3 or 2/3.",
            count=partial_calls,
        ),
    )
    split = warn_if(
        split_markers,
        Notice(
            "markers_split_by_parent",
            "{count} markers of three or four alleles are each read as two, one for each parent.",
            count=split_markers,
        ),
    )
    return combined(partial, split, Understood(coding=coding, partial_calls=partial_calls))
