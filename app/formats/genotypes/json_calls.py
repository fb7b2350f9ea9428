"""Genotypes from the calls of a JSON request."""

import math
from contextlib import suppress
from dataclasses import replace

import numpy as np

from app.formats.codings import F2, GT, coding_name, first_stray, refuse_undeclared_halves, to_dosages
from app.formats.decoding.dosage_cells import LARGEST_NUMBER
from app.formats.decoding.letters import Place, decode_letters
from app.formats.decoding.strays import Strays
from app.formats.decoding.symbol_codings import coding_of_alleles
from app.formats.decoding.symbols import FORMS, NUMBERED_ALLELES, SEGREGATIONS, is_no_call, meaning
from app.formats.limits import MOST_SPELLINGS, require_within
from app.formats.notes import Understood
from models.base.errors import DataError
from models.base.notices import LONGEST_QUOTE, Notice
from models.cells.names import require_unique
from models.genotypes.genotypes import MISSING, Genotypes, Markers
from models.genotypes.matching import Pair, Strand, complement
from models.genotypes.panel import Panel

Call = float | str | None


def decode_request(
    samples: list[str],
    names: list[str],
    rows: list[list[Call]],
    panel: Panel,
    coding: str | None,
    strand: Strand | None,
) -> tuple[Genotypes, Understood]:
    """Return the genotypes and notes. Letters are read against the model's alleles; dosages stay unverified."""
    has_text = any(str in set(map(type, row)) for row in rows)
    if has_text:
        names, rows = _with_both_gametes(names, rows, panel.markers)
    pairs = _alleles_of_letters(names, rows, panel.markers) if has_text else {}

    def decoded(turned: np.ndarray) -> tuple[Genotypes, int]:
        markers = Markers.named(names)
        if pairs:
            alleles = [pairs.get(column, ("", "")) for column in range(len(names))]
            alleles = [complement(pair) if turn else pair for pair, turn in zip(alleles, turned, strict=True)]
            markers = replace(markers.with_alleles(alleles), observed=turned)
        return decode_calls(samples, markers, rows, panel.ploidy, coding)

    genotypes, bad_calls = decoded(np.full(len(names), strand == "opposite"))
    if bad_calls and not strand:  # markers that can only be read from the other strand cast doubt on A/T and C/G ones
        turned = (genotypes.calls < 0).all(axis=0) & (decoded(np.ones(len(names), bool))[0].calls >= 0).any(axis=0)
        genotypes = decoded(np.asarray(turned))[0]
    warnings = []
    if bad_calls:
        warnings.append(
            Notice(
                "foreign_alleles",
                "{count} calls have an allele that their marker lacks, and count as missing.",
                count=bad_calls,
            )
        )
    is_plain = not has_text or any(_is_number(call) for row in rows for call in set(row))
    declared = bool(coding) or not is_plain
    return genotypes, Understood(format="table", coding="dosage", coding_declared=declared, warnings=warnings)


def _with_both_gametes(names: list[str], rows: list[list[Call]], known: Markers) -> tuple[list[str], list[list[Call]]]:
    """Return the names and the rows with each outcross marker of three or four alleles given twice.

    The model holds such a marker as two, one for each parent's gamete, and both are read from the same call.
    """
    ours = set(known.names)
    if ours.issuperset(names) or any(len(row) != len(names) for row in rows):
        return names, rows
    endings = [f":{counted}" for pairs in SEGREGATIONS if len(pairs) > 1 for counted, _ in pairs]
    halves = [[] if name in ours else [name + end for end in endings if name + end in ours] for name in names]
    columns = [(column, half) for column, name in enumerate(names) for half in halves[column] or [name]]
    return [name for _, name in columns], [[row[column] for column, _ in columns] for row in rows]


def _alleles_of_letters(names: list[str], rows: list[list[Call]], known: Markers) -> dict[int, Pair]:
    """Return the model's alleles for each column of letters. Text at a marker that the model lacks is blanked."""
    pairs: dict[int, Pair] = {}
    alleles = dict(zip(known.names, zip(known.counted, known.other, strict=True), strict=True))
    for row in (row for row in rows if str in set(map(type, row))):
        for column, (name, call) in enumerate(zip(names, row, strict=False)):
            if name not in alleles:
                row[column] = None
            elif isinstance(call, str) and not call[:1].isdigit() and not NUMBERED_ALLELES.fullmatch(call):
                pairs[column] = alleles[name]
    return pairs


def decode_calls(
    samples: list[str], markers: Markers, rows: list[list[Call]], ploidy: int, coding: str | None
) -> tuple[Genotypes, int]:
    """Return the genotypes, and the number of calls made missing because they hold an allele that the marker lacks."""
    require_unique(samples, "sample ID", lambda row: f"sample {row + 1}")
    require_unique(markers.names, "marker name", lambda column: f"marker {column + 1}")
    _require_full_rows(samples, markers, rows)

    def place(row: int, column: int) -> str:
        return f"Sample {samples[row]!r}, marker {markers.names[column]!r}"

    values, codes, spellings = _numbers_and_letters(rows, len(markers), place)
    calls = _dosages(values, coding_name(coding), ploidy, markers, place)
    bad_calls = 0
    if len(spellings) > 1:
        calls, bad_calls = _with_symbols(calls, codes, spellings, markers, ploidy, place)
        lettered, notes = decode_letters(codes, spellings, samples, markers, ploidy, place, fixed=True)
        np.copyto(calls, lettered.calls, where=codes > 0)
        bad_calls += notes.bad_calls
    if not coding:
        refuse_undeclared_halves(calls, "The request")
    return Genotypes(samples, markers, calls, ploidy), bad_calls


def _require_full_rows(samples: list[str], markers: Markers, rows: list[list[Call]]) -> None:
    """Refuse calls that are not a row for each sample, with a call for each marker."""
    if len(rows) != len(samples):
        raise DataError(
            "wrong_number_of_rows",
            "There are {rows} rows of calls for {samples} samples. Send one for each.",
            rows=len(rows),
            samples=len(samples),
        )
    for sample, row in zip(samples, rows, strict=True):
        if len(row) != len(markers):
            raise DataError(
                "wrong_number_of_calls",
                "Sample {sample!r} has {calls} calls for {markers} markers. Send null for a missing call.",
                sample=sample,
                calls=len(row),
                markers=len(markers),
            )


def _numbers_and_letters(rows: list[list[Call]], width: int, place: Place) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """Return the calls that are numbers (else NaN), the codes of those in letters (else 0), and each code's text."""
    values = np.empty((len(rows), width), np.float32)
    codes = np.zeros(values.shape, np.uint16)
    spellings = {"": 0}
    for index, row in enumerate(rows):
        if _copy_numbers(row, values[index]):
            continue
        numbers = [math.nan] * len(row)
        letters = [0] * len(row)
        try:
            for column, call in enumerate(row):
                if isinstance(call, str) and (call in spellings or not _is_numeral(call)):
                    letters[column] = spellings.setdefault(call, len(spellings))
                elif call is not None:
                    numbers[column] = _finite(call)
        except DataError as error:
            raise DataError("not_a_call", "{place}: {cause}", place=place(index, column), cause=error.notice) from None
        require_within("The request", len(spellings), MOST_SPELLINGS, "different calls")
        values[index] = numbers
        codes[index] = letters
    return values, codes, list(spellings)


def _dosages(values: np.ndarray, coding: str, ploidy: int, markers: Markers, place: Place) -> np.ndarray:
    stray = first_stray(values, coding, ploidy)
    if stray:
        strays = Strays(coding, ploidy)
        strays.add(values, markers.names)
        raise strays.refusal(place(*stray), values[stray])
    return to_dosages(values, coding, ploidy)


def _with_symbols(
    calls: np.ndarray, codes: np.ndarray, texts: list[str], markers: Markers, ploidy: int, place: Place
) -> tuple[np.ndarray, int]:
    """Return the calls with those in symbols filled in, and the number that are in another marker's symbols.

    The `codes` of those filled in become 0. A marker's alleles tell which symbols it was trained in, so `aa` or `C`
    needs no other call beside it.
    """
    columns_of: dict[Pair, list[int]] = {}
    is_numbered = [bool(NUMBERED_ALLELES.fullmatch(text)) for text in texts]
    for column, pair in enumerate(zip(markers.counted, markers.other, strict=True)):
        columns_of.setdefault(pair, []).append(column)
    bad_calls = 0
    for pair, columns in columns_of.items():
        trained = coding_of_alleles(pair)
        if not trained and not any(is_numbered):
            continue
        # For the markers with this pair of alleles, find each spelling's dosage.
        block = codes[:, columns]
        present = np.unique(block[block > 0]).tolist()
        is_f2 = ploidy == 2 and all(is_numbered[code] or meaning(texts[code].strip(), F2) for code in present)
        if trained == F2 and not is_f2:
            trained = None  # then C may be a nucleotide
        dosages = np.full(len(texts), MISSING, np.float32)
        is_symbol = np.zeros(len(texts), bool)
        for code in present:
            coding = GT if is_numbered[code] else trained
            if not coding:
                continue
            symbol = meaning(texts[code].strip(), coding, ploidy)
            if not symbol:
                row, column = np.argwhere(block == code)[0].tolist()
                raise DataError(
                    "not_a_call",
                    "{place}: {call!r} is not a call here. Write {forms}, at ploidy {ploidy}, or send null for a "
                    "missing call.",
                    place=place(row, columns[column]),
                    call=texts[code][:LONGEST_QUOTE],
                    forms=FORMS[coding],
                    ploidy=ploidy,
                )
            is_symbol[code] = True
            by_pair = dict(zip([pair] if coding == GT else symbol.pairs, symbol.dosages, strict=False))
            dosages[code] = by_pair.get(pair, MISSING)
            if by_pair and pair not in by_pair and not is_no_call(texts[code]):
                bad_calls += int((block == code).sum())
        # Fill in those calls, and clear their codes.
        if (dosages % 1).any():
            calls = calls.astype(np.float32)
        calls[:, columns] = np.where(is_symbol[block], dosages[block], calls[:, columns])
        codes[:, columns] = np.where(is_symbol[block], 0, block)
    return calls, bad_calls


@np.errstate(over="ignore")
def _copy_numbers(row: list[Call], values: np.ndarray) -> bool:
    """Copy a row at once, if it holds only finite numbers and None."""
    try:
        values[:] = row
    except (ValueError, OverflowError):
        return False
    return all(row[column] is None for column in (~np.isfinite(values)).nonzero()[0].tolist())


def _is_number(call: Call) -> bool:
    return _is_numeral(call) if isinstance(call, str) else call is not None


def _is_numeral(call: str) -> bool:
    if call.isalpha():
        return call.lower() in ("nan", "inf", "infinity")
    with suppress(ValueError):
        return "/" not in call and float(call) is not None
    return False


def _finite(call: float | str) -> float:
    """Return a call as a number, and refuse one that is infinite, NaN or huge."""
    with suppress(OverflowError):
        number = float(call)
        if abs(number) < LARGEST_NUMBER:
            return number
    raise DataError(
        "not_a_call", "{call} is not a dosage. Send null for a missing call.", call=str(call)[:LONGEST_QUOTE]
    )
