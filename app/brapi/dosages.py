"""From a server's spellings of calls to dosages of the alternate allele."""

import re
from dataclasses import replace
from typing import Literal

import numpy as np

from app.brapi.grid import DISPUTED, Grid
from app.brapi.replies import Json, text
from app.formats.codings import DOSAGE
from app.formats.decoding.letters import decode_letters
from app.formats.decoding.spellings import MISSING_CALL, Call
from app.formats.notes import Understood, combined
from models.base.errors import DataError
from models.base.notices import LONGEST_QUOTE, Notice
from models.cells.numerals import MISSING_NUMBERS
from models.genotypes.genotypes import MISSING, Genotypes, Markers

SingleDigit = Literal["dosage", "homozygote"]

BLOCK = 128  # variants
NUMBER = re.compile(r"[0-9]{1,4}(\.[0-9]+)?([eE]-[0-9]+)?")
SEPARATORS = "/", "|", ",", "null"  # Breedbase writes A,G and Germinate AnullG
MOST_COPIES = 127  # calls are stored as int8


def split(spelling: str, form: Json) -> Call:
    """Return the alleles of a call, or `MISSING_CALL` if any is unknown.

    >>> [split(call, {"unknownString": "N"}) for call in ("0|1", "A,G", "AnullG", "./1", "N", "1")]
    [('0', '1'), ('A', 'G'), ('A', 'G'), (), (), ('1',)]
    """
    unknown = {"", ".", "N", "NA", text(form, "unknownString")}
    if spelling in unknown or spelling.lower() in MISSING_NUMBERS - {"-"}:
        return MISSING_CALL
    separators = {*SEPARATORS, text(form, "sepPhased"), text(form, "sepUnphased")} - {""}
    parts = tuple(map(str.strip, re.split("|".join(map(re.escape, sorted(separators, key=len)[::-1])), spelling)))
    return MISSING_CALL if unknown.intersection(parts) else parts


def decode(
    grid: Grid, markers: Markers, multiallelic: np.ndarray, ploidy: int | None, single_digit: SingleDigit | None
) -> tuple[Genotypes, Understood]:
    """Return genotypes, a call set a sample, and how they were understood. Multi-allelic variants are left out."""
    calls = [split(spelling, grid.form) for spelling in grid.spellings]
    counts = np.zeros(len(calls), np.int64)
    numeric = np.array([bool(call) and all(map(NUMBER.fullmatch, call)) for call in calls])
    for start in range(0, len(multiallelic), BLOCK):
        block = slice(start, start + BLOCK)
        counts += np.bincount(grid.codes[block][~multiallelic[block]].ravel(), minlength=len(calls))
    # What is written only at variants that are left out has no say.
    calls = [call if count else MISSING_CALL for call, count in zip(calls, counts, strict=True)]
    words = [call for call, is_number in zip(calls, numeric, strict=True) if not is_number and set(call) - {"-"}]
    if not words:
        numbers = [call if is_number else MISSING_CALL for call, is_number in zip(calls, numeric, strict=True)]
        genotypes, notes = _from_numbers(grid, numbers, markers, multiallelic, ploidy, single_digit)
    elif counts[numeric].any():
        raise DataError(
            "mixed_call_codings",
            "The variant set has calls in numbers, and also {calls}. Export a file instead.",
            calls=["/".join(call) for call in words],
        )
    else:
        genotypes, notes = _from_letters(grid, calls, markers, multiallelic, ploidy)
    if not len(genotypes.markers) or not any(calls):
        raise DataError(
            "no_calls", "The variant set has no calls at variants of two alleles. Choose another `variant_set`."
        )
    dropped = len(markers) - len(genotypes.markers)
    if dropped:
        notes.warnings.append(
            Notice("multiallelic_left_out", "{count} multi-allelic variants are left out.", count=dropped)
        )
    if counts[DISPUTED]:
        notes.warnings.append(
            Notice(
                "conflicting_calls",
                "{count} calls came twice with different values, and are missing.",
                count=counts[DISPUTED],
            )
        )
    return genotypes, combined(notes, Understood(multiallelic=dropped))


def _from_letters(
    grid: Grid, calls: list[Call], markers: Markers, multiallelic: np.ndarray, ploidy: int | None
) -> tuple[Genotypes, Understood]:
    """Return the genotypes of calls such as A/G, and how they were understood."""
    kept = np.flatnonzero(~multiallelic)
    genotypes, notes = decode_letters(
        (grid.codes[kept] if multiallelic.any() else grid.codes).T,
        list(map("/".join, calls)),
        grid.call_sets,
        markers.take(kept),
        ploidy,
        lambda sample, marker: f"Call set {grid.call_sets[sample]!r}, variant {markers.names[kept[marker]]!r}",
    )
    return genotypes, combined(notes, Understood(coding="letters"))


def _from_numbers(
    grid: Grid,
    calls: list[Call],
    markers: Markers,
    multiallelic: np.ndarray,
    ploidy: int | None,
    single_digit: SingleDigit | None,
) -> tuple[Genotypes, Understood]:
    """Return the genotypes of calls such as 0/1, or of dosages, and how they were understood."""

    def refusal(code: int, fault: Notice) -> DataError:
        variant, call_set = divmod(int(((grid.codes == code) & ~multiallelic[:, None]).argmax()), len(grid.call_sets))
        return DataError(
            "unreadable_call",
            "Call set {call_set!r}, variant {variant!r}: {call!r} {fault}",
            call_set=grid.call_sets[call_set],
            variant=markers.names[variant],
            call=grid.spellings[code][:LONGEST_QUOTE],
            fault=fault,
        )

    # Settle the ploidy, and what a call of one number means.
    ploidy = ploidy or max((len(call) for call in calls if len(call) > 1), default=2)
    singles = {code: float(call[0]) for code, call in enumerate(calls) if len(call) == 1 and float(call[0])}
    meaning = _single_digit_meaning(calls, grid.form, single_digit)
    if singles and not meaning:
        raise refusal(
            min(singles, key=singles.__getitem__),
            Notice(
                "ambiguous_single_digit",
                "could be a dosage or a homozygote of that allele. Set `single_digit` to dosage or homozygote.",
            ),
        )

    # Give each spelling its dosage.
    dosages = np.full(len(calls), MISSING, np.float32)
    has_third_allele = np.zeros(len(calls), bool)
    for code, call in enumerate(calls):
        if len(call) == 1 and meaning == DOSAGE:
            dosages[code] = float(call[0])
            if dosages[code] > ploidy:
                raise refusal(
                    code,
                    Notice(
                        "dosage_above_ploidy",
                        "is no dosage at ploidy {ploidy}. Correct `ploidy` or `single_digit`.",
                        ploidy=ploidy,
                    ),
                )
        elif call:
            if len(call) not in (1, ploidy) or ploidy > MOST_COPIES or not all(map(str.isdecimal, call)):
                raise refusal(
                    code,
                    Notice(
                        "wrong_ploidy",
                        "is not a call of {ploidy} alleles. Correct `ploidy` or `single_digit`.",
                        ploidy=ploidy,
                    ),
                )
            alleles = list(map(int, call))
            dosages[code] = alleles.count(1) * ploidy // len(call)
            has_third_allele[code] = max(alleles) > 1

    # Leave out the variants with a third allele, and look up the calls of the others.
    left_out = multiallelic | has_third_allele[grid.codes].any(axis=1) if has_third_allele.any() else multiallelic
    if has_third_allele.any() and all(len(call) < 2 for call in calls):
        raise refusal(
            int(has_third_allele.argmax()),
            Notice(
                "single_digits_are_dosages", "looks like a dosage, as no call has two alleles. Correct `single_digit`."
            ),
        )
    kept = np.flatnonzero(~left_out)
    genotypes = Genotypes(grid.call_sets, markers.take(kept), _looked_up(grid.codes, kept, dosages), ploidy)
    if singles and meaning == DOSAGE:
        warning = Notice(
            "counted_allele_unknown",
            "The server sent dosages without saying which allele they count, so the alleles are left unknown.",
        )
        unknown = genotypes.markers.with_alleles([("", "")] * len(kept))
        return replace(genotypes, markers=unknown), Understood(coding=DOSAGE, warnings=[warning])
    return genotypes, Understood(coding="GT", warnings=[])


def _single_digit_meaning(calls: list[Call], form: Json, declared: SingleDigit | None) -> SingleDigit | None:
    """Return what a call of one number stands for, if the user or the replies say."""
    singles = [call[0] for call in calls if len(call) == 1]
    full = [call for call in calls if len(call) > 1]
    if not all(map(str.isdecimal, singles)):
        return declared or "dosage"
    if declared == DOSAGE and singles and full and all(len(set(call)) > 1 for call in full):
        raise DataError(
            "single_digits_are_homozygotes",
            "The server writes heterozygotes as {call} and no homozygote in full, so its single digits "
            "are not dosages. Set `single_digit` to homozygote.",
            call="/".join(full[0]),
        )
    collapsed = text(form, "expandHomozygotes").lower() == "false" and (full or set(singles) <= {"0", "1"})
    return declared or ("homozygote" if collapsed else None)


def _looked_up(codes: np.ndarray, kept: np.ndarray, dosages: np.ndarray) -> np.ndarray:
    """The calls at the kept variants, a sample a row."""
    table = dosages if (dosages % 1).any() else dosages.astype(np.int8)
    calls = np.empty((codes.shape[1], len(kept)), table.dtype)
    for start in range(0, len(kept), BLOCK):
        calls[:, start : start + BLOCK] = table.take(codes[kept[start : start + BLOCK]]).T
    return calls
