"""PLINK's text sets: a .ped, a sample a row, with its .map; or a .tped, a marker a row, with its .tfam.

They declare no alleles, so a dosage counts the later of those in the calls.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain

import numpy as np

from app.formats.codings import DOSAGE
from app.formats.decoding.coded_rows import CodedRows
from app.formats.decoding.letters import decode_letters
from app.formats.genotypes import plink_set
from app.formats.genotypes.plink_set import Rows
from app.formats.notes import Understood, combined
from app.formats.options import ReadOptions
from app.formats.upload import Upload
from models.base.errors import DataError
from models.base.notices import LONGEST_QUOTE, Notice
from models.cells.numerals import is_value
from models.genotypes.genotypes import MISSING, Genotypes, Markers

PED_LABELS = 6  # family, individual, father, mother, sex and phenotype
TPED_LABELS = 4  # the columns of a .map
ALLELES = re.compile(r"[ACGTBDIN0-4.+-]+", re.IGNORECASE)
SEXES = ("0", "1", "2", "-9", "NA")
BASES = str.maketrans("1234", "ACGT")  # as --allele1234 numbers them
NUMBERED = {"1/1": 0, "1/2": 1, "2/1": 1, "2/2": 2}  # as --recode 12 writes calls
FIELDS_GLANCED = 100  # of the first line: enough to tell alleles from other text
HIGHEST_ALLELE = 4  # where bases are numbered, so a larger number is a position
POSITION_DIGITS = 15  # that are read: more than any position has


def recognises(files: list[Upload]) -> bool:
    """Return whether the files are in this format."""
    return any(map(_calls_part, files)) or {".ped", ".map"} <= set(map(plink_set.suffix, files))


def read(files: list[Upload], options: ReadOptions) -> tuple[Genotypes, Understood]:
    """Return the genotypes in the files, and what was understood about them."""
    parts = [_calls_part(file) or plink_set.suffix(file) for file in files]
    transposed = ".tped" in parts
    wanted = [".tped", ".tfam"] if transposed else [".ped", ".map"]
    file, companion = plink_set.whole_set(files, [part if part in wanted else wanted[1] for part in parts], wanted)
    plink_set.require_diploid(file, options)
    rows = CodedRows(file.name)
    samples, (lines, cells) = (_read_tped if transposed else _read_ped)(file, companion, rows, options)
    no_alleles = [[""] * len(lines)] * 2
    markers, places = plink_set.listed_markers(file if transposed else companion, lines, cells + no_alleles, options)
    markers = replace(markers, positions=np.where(markers.positions < 0, np.nan, markers.positions))

    def place(sample: int, marker: int) -> str:
        line = rows.lines[marker if transposed else sample]
        sample_id = samples[sample][:LONGEST_QUOTE]
        marker_name = markers.names[marker][:LONGEST_QUOTE]
        return f"{file.name}, row {line}, sample {sample_id!r}, marker {marker_name!r}"

    codes = rows.finish().T if transposed else rows.finish()
    genotypes, decoded = _decode(codes, rows.vocabulary, samples, markers, place, options)
    orientation = "markers_in_rows" if transposed else "samples_in_rows"
    return genotypes, combined(Understood(id_column="IID", orientation=orientation), places, decoded)


def _calls_part(file: Upload) -> str:
    """Return `.ped` or `.tped` if the file holds calls. The name is not enough: pedigrees end in .ped too."""
    suffix = plink_set.suffix(file)
    if suffix == ".tped":
        return suffix
    first = next((line.split() for line in file.opening() if not line.startswith("#")), [])
    alleles = first[PED_LABELS:FIELDS_GLANCED]
    if not alleles or not all(map(ALLELES.fullmatch, alleles)):
        return ""
    lettered = any(map(str.isalpha, alleles))
    sex, phenotype = first[4:PED_LABELS]
    if suffix == ".ped" or (lettered and sex in SEXES and is_value(phenotype)):
        return ".ped"
    distance, position = first[2:4]
    if not (lettered and is_value(distance) and position.isdigit()):
        return ""
    return ".tped" if int(position[:POSITION_DIGITS]) > HIGHEST_ALLELE else ""


def _records(file: Upload, options: ReadOptions) -> tuple[list[str], Rows]:
    """Return the fields of the first line that is no comment, and all such lines."""
    rows = (row for row in plink_set.fields(file, options) if not row[1][0].startswith("#"))
    first = next(rows, None)
    if first is None:
        raise DataError("empty_file", "{file} is empty. Send the file as PLINK wrote it.", file=file.name)
    return first[1], chain([first], rows)


def _read_map(file: Upload, options: ReadOptions) -> tuple[list[int], list[list[str]]]:
    """Return the map's line numbers and its four columns. The file may lack the genetic map."""
    first, rows = _records(file, options)
    lines, cells = plink_set.columns(file, rows, 3 if len(first) == 3 else 4)
    if len(cells) == 3:
        cells.insert(2, ["0"] * len(lines))
    return lines, cells


def _read_ped(
    ped: Upload, map_file: Upload, rows: CodedRows, options: ReadOptions
) -> tuple[list[str], tuple[list[int], list[list[str]]]]:
    """Fill `rows`, and return the samples and the map."""
    marker_map = _read_map(map_file, options)
    count = len(marker_map[0])
    first, records = _records(ped, options)
    compound = len(first) == PED_LABELS + count and all(len(call) == 2 for call in first[PED_LABELS:])
    labels = 1 if len(first) == 1 + 2 * count and not compound else PED_LABELS  # Axiom's software writes the ID alone
    width = labels + (count if compound else 2 * count)
    samples = []
    for line, cells in records:
        if len(cells) != width:
            raise DataError(
                "wrong_row_width",
                "{file}, row {row} has {found} fields, but {labels} for the sample and the calls of the {markers} "
                "markers of {map} make {expected}. Send the two files of one set, whole, with no spaces in names.",
                file=ped.name,
                row=line,
                found=len(cells),
                labels=labels,
                markers=count,
                map=map_file.name,
                expected=width,
            )
        samples.append(cells[0] if labels == 1 else cells[1])
        rows.add(line, map("/".join, cells[labels:]) if compound else _paired(cells[labels:]))
    plink_set.require_unique_samples(ped, samples, rows.lines)
    return samples, marker_map


def _read_tped(
    tped: Upload, tfam: Upload, rows: CodedRows, options: ReadOptions
) -> tuple[list[str], tuple[list[int], list[list[str]]]]:
    """Fill `rows`, and return the samples and the map."""
    samples = plink_set.fam_samples(tfam, options)
    width = TPED_LABELS + 2 * len(samples)
    places = []
    for line, cells in _records(tped, options)[1]:
        if len(cells) != width:
            raise DataError(
                "wrong_row_width",
                "{file}, row {row} has {found} fields, but {labels} for the marker and the calls of the {samples} "
                "samples of {tfam} make {expected}. Send the two files of one set, whole.",
                file=tped.name,
                row=line,
                found=len(cells),
                labels=TPED_LABELS,
                samples=len(samples),
                tfam=tfam.name,
                expected=width,
            )
        places.append((line, cells[:TPED_LABELS]))
        rows.add(line, _paired(cells[TPED_LABELS:]))
    return samples, plink_set.columns(tped, iter(places), TPED_LABELS)


def _paired(alleles: list[str]) -> Iterator[str]:
    return map("/".join, zip(alleles[::2], alleles[1::2], strict=True))


def _decode(
    codes: np.ndarray,
    vocabulary: list[str],
    samples: list[str],
    markers: Markers,
    place: Callable[[int, int], str],
    options: ReadOptions,
) -> tuple[Genotypes, Understood]:
    """Return the genotypes, whose alleles are letters, 1 and 2, or 1 to 4 for the bases."""
    absent = {"0", "N", ".", "-9", *options.missing_codes}
    calls = ["" if set(call.split("/")) <= absent else call for call in vocabulary]
    alleles = {allele for call in calls if call for allele in call.split("/")}
    if alleles and alleles <= {"1", "2"}:
        dosages = np.array([NUMBERED.get(call, MISSING) for call in calls], np.int8)
        warning = Notice(
            "numbered_alleles",
            "The alleles are 1 and 2, which PLINK numbers anew in each file. Export every batch in letters.",
        )
        notes = Understood(coding=DOSAGE, warnings=[warning])
        return Genotypes(samples, markers, np.ascontiguousarray(dosages[codes]), 2), notes
    if alleles <= set("1234"):
        calls = [call.translate(BASES) for call in calls]
    elif all(map(str.isdigit, alleles)):
        code = next(code for code, call in enumerate(calls) if set(call.split("/")) - {"", "1", "2"})
        raise DataError(
            "not_a_call",
            "{place}: {call!r} is not a call. Alleles are letters, 1 and 2, or 1 to 4 for the bases, and {no_call} is "
            "missing; this file has {alleles}. Correct the call, or send the set that {command} writes.",
            place=place(*np.argwhere(codes == code)[0]),
            call=calls[code][:LONGEST_QUOTE],
            alleles=sorted(alleles),
            no_call="`0 0`",
            command="`plink --make-bed`",
        )
    genotypes, notes = decode_letters(codes, calls, samples, markers, 2, place)
    return genotypes, combined(notes, Understood(coding="letters"))
