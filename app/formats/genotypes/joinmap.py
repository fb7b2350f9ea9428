"""JoinMap's and MapQTL's files: calls in .loc, with the linkage groups of a .map; traits in .qua.

A locus is its name, perhaps `<lmxll>`, `{0-}` and `(a,c)`, and a call for each individual, over any number of lines.
An outcross needs no header if each locus takes one line.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, takewhile

from app.formats import limits
from app.formats.codings import F2, OUTCROSS
from app.formats.decoding import crosses, reports
from app.formats.decoding.crosses import Entry, Lines
from app.formats.decoding.marker_map import located, unmapped_warnings
from app.formats.notes import Understood, combined
from app.formats.options import ReadOptions
from app.formats.upload import Upload
from models.base.errors import DataError
from models.base.notices import LONGEST_QUOTE
from models.cells.phenotypes import Phenotypes
from models.genotypes.genotypes import Genotypes, Markers

SETTING = re.compile(r"\b(name|popt|nloc|nind|ntrt|miss)\s*=\s*(\S*)", re.IGNORECASE)
POPULATION = re.compile(r"CP|F2|BC1?|RI(L|[0-9]*)|DH[12]?|HAP1?|IM[0-9]+F[0-9]+|BC[AB][0-9]+F[0-9]+")
INBRED = re.compile(r"DH.?|HAP.?|RI(L?|[4-9]|[0-9]{2,})")  # next to no heterozygotes are left
REMARK = re.compile(r"<([^<>]*)>|\{[^{}]*\}|\([^()]*\)")  # a locus's segregation, phase and classes
OUTCROSS_LOCUS = re.compile(r"[^\s,]+\s+<[a-z]{2}x[a-z]{2}>\s", re.IGNORECASE)
NAMES_FOLLOW = re.compile(r"individual\s+names\s*:", re.IGNORECASE)
GROUP = re.compile(r"(group|chrom)\s+(\S+).*", re.IGNORECASE)
SEGREGATIONS = {
    "lmxll": {"ll": "ll", "lm": "lm"},
    "nnxnp": {"nn": "nn", "np": "np"},
    "hkxhk": {"hh": "hh", "hk": "hk", "kk": "kk", "h-": "h-", "k-": "k-"},
    # As JoinMap 2 wrote them:
    "abxaa": {"aa": "ll", "ab": "lm"},
    "aaxab": {"aa": "nn", "ab": "np"},
    "abxab": {"aa": "hh", "ab": "hk", "bb": "kk", "a-": "h-", "b-": "k-"},
    "abxac": {"aa": "ee", "ab": "ef", "ac": "eg", "bc": "fg"},
    # One parent has a third allele twice:
    "abxcc": {"ac": "ll", "bc": "lm"},
    "ccxab": {"ac": "nn", "bc": "np"},
}
UNKNOWN = str.maketrans(".uU", "---")
LINES_GLANCED = 3  # enough to show the format


def recognises(files: list[Upload]) -> bool:
    """Return whether the files are in this format."""
    return any({"popt", "nloc"} & _opening_settings(file) or has_traits(file) or _lacks_header(file) for file in files)


def has_traits(file: Upload) -> bool:
    """Return whether the file is MapQTL's list of traits."""
    return "ntrt" in _opening_settings(file)


def read(files: list[Upload], options: ReadOptions) -> tuple[Genotypes, Understood]:
    """Return the genotypes in the files, and what was understood about them."""
    traits = [file.name for file in files if has_traits(file)]
    if traits:
        raise DataError(
            "wrong_kind", "{file} holds MapQTL's traits. Send it alone, with `kind` set to phenotypes.", file=traits[0]
        )
    groups = [file for file in files if any(map(GROUP.fullmatch, crosses.opening(file, ";")[:2]))][: len(files) - 1]
    file, marker_map = reports.report_and_map([file for file in files if file not in groups[:1]], recognises, options)
    settings, lines = _open_headerless(file, options) if _lacks_header(file) else _open(file, ["nloc", "nind"], options)
    population = settings.get("popt", "").upper()
    if not POPULATION.fullmatch(population):
        raise DataError(
            "unknown_population",
            "{file} has popt = {population!r}. Write F2, BC1, RI and a number, DH, HAP or CP.",
            file=file.name,
            population=population[:LONGEST_QUOTE],
        )
    loci = crosses.Loci(file.name, int(settings["nind"]), options)
    for locus, segregation in _loci(lines, loci.individuals, 2 if population == "CP" else 1):
        loci.add(locus, SEGREGATIONS.get(segregation) if population == "CP" else None)
    markers, places = loci.markers(int(settings.get("nloc", len(loci.names))), marker_map)
    if groups:
        markers, places = _in_groups(markers, groups[0], options)
    names = [text for _, text in lines]
    if len(names) != loci.individuals:  # not one a line
        names = " ".join(names).split()
    samples, numbered = crosses.listed_ids(file.name, names, loci.individuals)
    genotypes, notes = loci.decode(samples, markers, OUTCROSS if population == "CP" else F2, _dominant(population))
    return genotypes, combined(numbered, notes, places, Understood(cross=population))


def read_phenotypes(files: list[Upload], options: ReadOptions) -> tuple[Phenotypes, Understood]:
    """Return the traits of a .qua, which has their names and then the values of one individual after another."""
    file = reports.only_report(files)
    if not has_traits(file):
        raise DataError(
            "wrong_kind", "{file} is a JoinMap file of markers. Send it with `kind` set to genotypes.", file=file.name
        )
    settings, lines = _open(file, ["ntrt", "nind"], options)
    width = int(settings["ntrt"])
    count = int(settings["nind"])
    words = [(line, word) for line, text in lines for word in text.split()]
    if len(words) != width * (count + 1) or not width * count:
        raise DataError(
            "wrong_number_of_values",
            "{file} has {found} names and values, but {traits} traits of {individuals} individuals make {expected}. "
            "Send the whole file, with no spaces in names, or correct ntrt and nind.",
            file=file.name,
            found=len(words),
            traits=width,
            individuals=count,
            expected=width * (count + 1),
        )
    values = ["-" if word == settings.get("miss") else word for _, word in words[width:]]
    traits = [Entry(name, line, values[column::width]) for column, (line, name) in enumerate(words[:width])]
    id_column, ids, numbered = crosses.ids_among_traits(file.name, count, traits, options)
    phenotypes, notes = crosses.scores(file.name, id_column, ids, traits, options)
    record_lines = [line for line, _ in words[width::width]]
    return replace(phenotypes, lines=record_lines, trait_lines=None), combined(numbered, notes)


def _opening_settings(file: Upload) -> set[str]:
    header = takewhile(SETTING.match, crosses.opening(file, ";"))
    return {name.lower() for text in header for name, _ in SETTING.findall(text)}


def _lacks_header(file: Upload) -> bool:
    lines = crosses.opening(file, ";")[:LINES_GLANCED]
    return bool(lines) and all(map(OUTCROSS_LOCUS.match, lines))


def _open_headerless(file: Upload, options: ReadOptions) -> tuple[dict[str, str], Lines]:
    """Return the settings that the first locus implies, and all the lines."""
    _, lines = _open(file, [], options)
    line, text = next(lines)
    calls = REMARK.sub(" ", text).split()[1:]
    return {"popt": "CP", "nind": str(len("".join(calls)) // 2)}, chain([(line, text)], lines)


def _open(file: Upload, counts: list[str], options: ReadOptions) -> tuple[dict[str, str], Lines]:
    """Return the header's settings, among which are these counts, and the lines below it."""
    stripped = ((line, text.partition(";")[0].strip()) for line, text in enumerate(file.text(options.encoding), 1))
    lines: Lines = ((line, text) for line, text in stripped if text)
    settings: dict[str, str] = {}
    for line, text in lines:
        if not SETTING.match(text):
            lines = chain([(line, text)], lines)
            break
        settings |= {name.lower(): value for name, value in SETTING.findall(text)}
    absent = [name for name in counts if not crosses.COUNT.fullmatch(settings.get(name, ""))]
    if absent:
        raise DataError(
            "invalid_header",
            "{file} lacks the line {line} and a number. Add it to the header.",
            file=file.name,
            line=f"`{absent[0]} = `",
        )
    return settings, lines


def _loci(lines: Lines, individuals: int, width: int) -> Iterator[tuple[Entry, str]]:
    """Return each locus and its segregation, as far as the individuals' names. A call has `width` characters."""
    locus = None
    segregation = ""
    for line, text in lines:
        if NAMES_FOLLOW.match(text):
            break
        if locus is None:
            name = text.split(maxsplit=1)[0]
            locus = Entry(name, line, [])
            segregation = ""
            text = text[len(name) :]
        segregation += "".join(REMARK.findall(text)).lower()
        words = REMARK.sub(" ", text).translate(UNKNOWN).split()
        if len(words) != individuals:
            words = [word[start : start + width] for word in words for start in range(0, len(word), width)]
        locus.values.extend(words)
        if len(locus.values) >= individuals:
            yield locus, segregation
            locus = None
    if locus:
        yield locus, segregation


def _dominant(population: str) -> dict[str, str]:
    if INBRED.fullmatch(population):
        return crosses.IN_INBREDS
    return crosses.IN_BACKCROSSES if population in ("BC", "BC1") else {}


def _in_groups(markers: Markers, file: Upload, options: ReadOptions) -> tuple[Markers, Understood]:
    """Return the markers at their places in a .map, which lists names and cM below each line `group NAME`."""
    places: dict[str, tuple[str, str]] = {}
    group = ""
    for _, text in crosses.filled_lines(file, ";", options):
        found = GROUP.fullmatch(text)
        if found:
            group = found[2]
        elif group:
            name, position, *_ = [*text.split(), ""]
            places[name] = group, position
            limits.require_within(file.name, len(places), limits.MOST_ROWS, "markers")
    groups, positions = map(list, zip(*(places.get(name, ("", "")) for name in markers.names), strict=True))
    in_centimorgans = options.model_copy(update={"map_unit": options.map_unit or "cM"})
    markers = located(
        markers, groups, positions, lambda i: f"{file.name}, {markers.names[i][:LONGEST_QUOTE]!r}", in_centimorgans
    )
    absent = [name for name in markers.names if name not in places]
    return markers, Understood(warnings=unmapped_warnings(file.name, absent))
