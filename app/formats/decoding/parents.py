"""Dominant bands and codominant markers of a cross, coded by descent from its two parents.

The first parent's genotype is -1 (dosage 0), the heterozygote 0 and the second parent's 1 (dosage 2). A band hides
the heterozygote, so a plant with the band takes the code of the parent that has it, and one without, the other's.
"""

import re
from collections import Counter
from dataclasses import replace
from functools import cache

import numpy as np

from app.formats.codings import bounds
from app.formats.decoding.grid import Grid
from app.formats.decoding.letters import FOREIGN, look_up, tallied_blocks
from app.formats.decoding.spellings import (
    MISSING_CALL,
    NO_CALL,
    UNREADABLE,
    Call,
    evident_alleles,
    split_call,
    symbolic_alleles,
)
from app.formats.notes import Understood, combined, warn_if
from app.formats.options import ReadOptions
from models.base.errors import DataError
from models.base.notices import LONGEST_QUOTE, Notice
from models.genotypes.genotypes import MISSING, Genotypes, Markers

PRESENT = ("present",)
ABSENT = ("absent",)
BANDS = {"1": PRESENT, "+": PRESENT, "PRESENT": PRESENT, "0": ABSENT, "-": ABSENT, "ABSENT": ABSENT}
NUMBER = re.compile(r"-?\d+([.,]\d+)?")
SIZES = re.compile(r"(\d+)\s*[/|:;_ -]\s*(\d+)")


def needs_parents(spelling: str) -> bool:
    """Return whether a call is a pair of fragment sizes, or a band in words."""
    sizes = SIZES.fullmatch(spelling)
    return spelling.upper() in ("PRESENT", "ABSENT") or bool(sizes and len(sizes[1]) > 1 and sizes[1].strip("0"))


def code_by_parents(grid: Grid, markers: Markers, options: ReadOptions) -> tuple[Genotypes, Understood]:
    """Return the markers that tell the parents apart, and the notes `bad_calls`, `left_out` and `warnings`."""
    names, rows = _parents(grid, options)
    texts = _spellings(grid, rows, options)

    @cache
    def parsed(codes: tuple[int, ...]) -> dict[int, Call | None]:
        return dict(zip(codes, _calls([texts[code] for code in codes], options.coding), strict=True))

    kept: list[int] = []
    blocks = []
    bad_calls = 0
    left_out: Counter[str] = Counter()
    for start, block, counts in tallied_blocks(grid.by_sample, len(texts)):
        dosages = np.full(counts.shape, MISSING, np.int8)
        before = len(kept)
        for marker, (first, second) in enumerate(block[rows].T.tolist()):
            calls = parsed(tuple(np.flatnonzero(counts[marker]).tolist()))
            for code, call in calls.items():
                if call is UNREADABLE:
                    raise _not_a_call(grid, code, int((block[:, marker] == code).argmax()), start + marker)
            one = set(calls[first] or MISSING_CALL)
            two = set(calls[second] or MISSING_CALL)
            reason = _uninformative(one, two)
            if reason:
                left_out[reason] += 1
                continue
            kept.append(start + marker)
            for code, call in calls.items():
                if call:
                    copies = sum(allele in two for allele in call) * 2 // len(call)
                    dosages[marker, code] = copies if set(call) <= one | two else FOREIGN
        bad_calls += int(counts[dosages == FOREIGN].sum())
        blocks.append(look_up(block, np.maximum(dosages, MISSING)).take(np.array(kept[before:], int) - start, axis=1))
    if not kept:
        raise DataError(
            "no_informative_markers",
            "No marker in {file} tells {first_parent!r} from {second_parent!r}: {left_out}. Name two homozygous "
            "parents that differ in `parents`.",
            file=grid.table.file,
            first_parent=names[0],
            second_parent=names[1],
            left_out=str(dict(left_out)),
        )
    markers = replace(markers.take(np.array(kept)), counted=[names[1]] * len(kept), other=[names[0]] * len(kept))
    foreign = Notice(
        "foreign_alleles", "{count} calls hold an allele of neither parent, and are missing.", count=bad_calls
    )
    notes = combined(Understood(bad_calls=bad_calls, left_out=dict(left_out)), warn_if(bad_calls, foreign))
    return Genotypes(grid.samples, markers, np.concatenate(blocks, axis=1), 2), notes


def _spellings(grid: Grid, parent_rows: list[int], options: ReadOptions) -> list[str]:
    """Return the spellings in upper case, with 152.0 as 152. Refuse numbers that may be genotypes and not bands."""
    absent = {code.upper() for code in options.missing_codes}
    texts = ["" if text in absent else re.sub(r"(?<=\d)[.,]0+$", "", text) for text in map(str.upper, grid.vocabulary)]
    if not options.coding and {"2", "-1"} & {texts[code] for code in np.unique(grid.by_sample[parent_rows]).tolist()}:
        raise DataError(
            "ambiguous_bands",
            "In {file} a parent has a call of 2 or -1, so 1 may not mean a band. Set `coding` if the numbers are "
            "genotypes; only a code for no call belongs in `missing`.",
            file=grid.table.file,
        )
    return texts


def _not_a_call(grid: Grid, code: int, sample: int, marker: int) -> DataError:
    """Return the refusal of an unreadable spelling, at a cell that has it."""
    return DataError(
        "not_a_call",
        "{place}: {call!r} is not a band (1/0, +/-) or a diploid call (152/158, A/G). Cells written so: "
        "{count:,} of {total:,}. Correct them; only a code for no call belongs in `missing`.",
        place=grid.place(sample, marker),
        call=grid.vocabulary[code][:LONGEST_QUOTE],
        count=(grid.cells == code).sum(),
        total=grid.cells.size,
    )


def _parents(grid: Grid, options: ReadOptions) -> tuple[list[str], list[int]]:
    """Return the two parents' names and their places among the samples."""
    names = [name.strip() for name in (options.parents or "").split(",")]
    samples = grid.samples
    if len(names) != 2 or names[0] == names[1] or not set(names) <= set(samples):
        raise DataError(
            "unknown_parents",
            "`parents` is {parents!r}, but must be two different samples of {file}, separated by a comma. Its samples "
            "are {samples}.",
            parents=options.parents,
            file=grid.table.file,
            samples=samples,
        )
    if options.ploidy not in (None, 2):
        raise DataError("setting_does_not_apply", "Coding by `parents` is for diploids. Leave `ploidy` unset.")
    return names, [samples.index(name) for name in names]


def _calls(texts: list[str], coding: str | None) -> list[Call | None]:
    """Return the alleles in each spelling of one marker, or `MISSING_CALL`, or `UNREADABLE`."""
    is_band = all(text in BANDS or text in NO_CALL or NUMBER.fullmatch(text) for text in texts) and not any(
        text.isdigit() and len(text) > 1 and "1" not in texts for text in texts
    )
    known = set(symbolic_alleles(texts) or evident_alleles(texts))
    numbered = {}
    if coding:
        low, high = bounds(coding, 2)
        numbered = {f"{low}": ("low",), f"{(low + high) / 2:g}": ("low", "high"), f"{high}": ("high",)}

    def call(text: str) -> Call | None:
        is_scored = is_band and (text != "-" or "+" in texts)  # a dash is no call, unless others are +
        scored = numbered.get(text) or BANDS.get(text)
        if is_scored and scored:
            return scored
        sizes = SIZES.fullmatch(text)
        if sizes:
            alleles = tuple(size.lstrip("0") for size in sizes.groups())
            return alleles if all(alleles) else MISSING_CALL
        if NUMBER.fullmatch(text):
            size = text.lstrip("0")
            return (size,) if size else MISSING_CALL
        letters = split_call(text, known)
        return letters if letters is not UNREADABLE and len(letters) <= 2 else UNREADABLE

    return [call(text) for text in texts]


def _uninformative(one: set[str], two: set[str]) -> str:
    if not one or not two:
        return "parent_missing"
    if len(one) > 1 or len(two) > 1:
        return "parent_heterozygous"
    return "parents_alike" if one == two else ""
