"""OneMap's raw files: an outcross, an F2, a backcross or inbred lines, with their places and traits.

In an inbred cross a dosage counts B. An outcross's calls become JoinMap's, by each marker's type of segregation.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

from app.formats.codings import F2, OUTCROSS
from app.formats.decoding import crosses, reports
from app.formats.decoding.crosses import Entry
from app.formats.decoding.marker_map import located
from app.formats.notes import Understood, combined
from app.formats.options import ReadOptions
from app.formats.upload import Upload
from models.base.errors import DataError
from models.base.notices import LONGEST_QUOTE
from models.cells.phenotypes import Phenotypes
from models.genotypes.genotypes import Genotypes

CROSSES = ["outcross", "f2 intercross", "f2 backcross", "ri self", "ri sib"]
COUNTS = re.compile(r"[0-9]+\s+[0-9]+\s+[01]\s+[01]\s+[0-9]+")
OLD_OPENING = re.compile(r"[0-9]+\s+[0-9]+(\s+[0-9]+)?\n\*\S+\s+[ABCD][12]?3?\.[0-9]+\s")  # an outcross, with no IDs
# By type, with the parents beside it. The allele o gives no band.
SEGREGATIONS = {
    "A.1": {"ac": "ac", "ad": "ad", "bc": "bc", "bd": "bd"},  # ab x cd
    "A.2": {"a": "ac", "ac": "ad", "ba": "bc", "bc": "bd"},  # ab x ac
    "A.3": {"ac": "ac", "a": "ad", "bc": "bc", "b": "bd"},  # ab x co
    "A.4": {"ab": "ac", "a": "ad", "b": "bc", "o": "bd"},  # ao x bo
    "B1.5": {"a": "ll", "ab": "lm", "b": "lm"},  # ab x ao: every call shows the first parent's gamete
    "B2.6": {"a": "nn", "ab": "np", "b": "np"},  # ao x ab: and here the second's
    "B3.7": {"a": "hh", "ab": "hk", "b": "kk"},  # ab x ab
    "C.8": {"a": "h-", "o": "kk"},  # ao x ao
    "D1.9": {"ac": "ll", "bc": "lm"},  # ab x cc
    "D1.10": {"a": "ll", "ab": "lm"},  # ab x aa
    "D1.11": {"a": "ll", "b": "lm"},  # ab x oo
    "D1.12": {"a": "ll", "ab": "lm"},  # bo x aa
    "D1.13": {"o": "ll", "a": "lm"},  # ao x oo
    "D2.14": {"ac": "nn", "bc": "np"},  # cc x ab
    "D2.15": {"a": "nn", "ab": "np"},  # aa x ab
    "D2.16": {"a": "nn", "b": "np"},  # oo x ab
    "D2.17": {"a": "nn", "ab": "np"},  # aa x bo
    "D2.18": {"o": "nn", "a": "np"},  # oo x ao
}
HEADER_NUMBERS = 5  # individuals, markers, whether it has chromosomes and positions, and traits


@dataclass(frozen=True)
class Header:
    cross: str
    individuals: int
    markers: int
    places: list[str]  # CHROM and POS, if the file has them
    traits: int
    ids: list[str]


def recognises(files: list[Upload]) -> bool:
    """Return whether the files are in this format."""
    return any(_is_header(crosses.opening(file, "#")[:2]) for file in files)


def read(files: list[Upload], options: ReadOptions) -> tuple[Genotypes, Understood]:
    """Return the genotypes in the files, and what was understood about them."""
    file, marker_map = reports.report_and_map(files, recognises, options)
    header, entries = _open(file, options)
    loci = crosses.Loci(file.name, header.individuals, options)
    for marker in islice(entries, header.markers):
        kind, *calls = " ".join(marker.values).replace(",", " ").split() or [""]
        codes = _codes(kind, marker, file.name) if header.cross == "outcross" else None
        loci.add(replace(marker, values=calls), codes)
    markers, mapped = loci.markers(header.markers, marker_map)
    places, _ = _places_and_traits(file.name, header, entries)
    if places and not marker_map:
        chromosomes, positions = (places.get(name, [""] * len(markers)) for name in ("CHROM", "POS"))
        markers = located(markers, chromosomes, positions, lambda i: f"{file.name}, marker {i + 1}", options)
    samples, numbered = crosses.listed_ids(file.name, header.ids, header.individuals)
    coding = OUTCROSS if header.cross == "outcross" else F2
    genotypes, notes = loci.decode(samples, markers, coding, crosses.DOMINANT_CALLS.get(header.cross, {}))
    return genotypes, combined(numbered, notes, mapped, Understood(cross=header.cross))


def read_phenotypes(files: list[Upload], options: ReadOptions) -> tuple[Phenotypes, Understood]:
    """Return the traits in the file, and what was understood about them."""
    file = reports.only_report(files)
    header, entries = _open(file, options)
    _, traits = _places_and_traits(file.name, header, islice(entries, header.markers, None))
    ids, numbered = crosses.listed_ids(file.name, header.ids, header.individuals)
    phenotypes, notes = crosses.scores(file.name, "id", ids, traits, options)
    return phenotypes, combined(numbered, notes)


def _is_header(lines: list[str]) -> bool:
    """Return whether these lines open a OneMap file. MapMaker's header has three or four numbers, not five."""
    cross = crosses.data_type(lines[0]) if len(lines) > 1 else ""
    if not cross:
        return bool(OLD_OPENING.match("\n".join(lines)))
    return cross == "outcross" or bool(COUNTS.fullmatch(lines[1]))


def _open(file: Upload, options: ReadOptions) -> tuple[Header, Iterator[Entry]]:
    """Return the file's header, and its entries, which are yet to be read."""
    lines = crosses.filled_lines(file, "#", options)
    _, first = next(lines, (0, ""))
    cross = crosses.data_type(first)
    entries = crosses.starred_entries(file.name, lines)
    words = next(entries).values
    if not cross and not words:  # the old header: one line, with the numbers of individuals, markers and any traits
        counts = [*first.split(), "0", "0"]
        cross = "outcross"
        words = [*counts[:2], "0", "0", *counts[2:3]]
    if (
        cross not in CROSSES
        or len(words) < HEADER_NUMBERS
        or not all(map(crosses.COUNT.fullmatch, words[:HEADER_NUMBERS]))
    ):
        raise DataError(
            "invalid_header",
            "{file} lacks OneMap's header: {keyword} and one of {crosses}, and below that the numbers of individuals "
            "and markers, 0 or 1 for CHROM and for POS, and the number of traits. Correct them.",
            file=file.name,
            crosses=CROSSES,
            keyword="`data type`",
        )
    individuals, markers, has_chromosomes, has_positions, traits = map(int, words[:HEADER_NUMBERS])
    places = [name for name, stated in (("CHROM", has_chromosomes), ("POS", has_positions)) if stated]
    return Header(cross, individuals, markers, places, traits, words[HEADER_NUMBERS:]), entries


def _codes(kind: str, marker: Entry, file: str) -> dict[str, str]:
    """Return JoinMap's spelling of each call that a marker of this type can have."""
    if kind.upper() not in SEGREGATIONS:
        raise DataError(
            "unknown_segregation",
            "{file}, row {row}: {segregation!r} is no type of segregation. After the name of each marker, write one "
            "from A.1 to D2.18, such as B3.7.",
            file=file,
            row=marker.line,
            segregation=kind[:LONGEST_QUOTE],
        )
    return SEGREGATIONS[kind.upper()]


def _places_and_traits(file: str, header: Header, entries: Iterator[Entry]) -> tuple[dict[str, list[str]], list[Entry]]:
    """Return what follows the markers: the values of CHROM and POS, and the traits."""
    found = list(islice(entries, len(header.places) + header.traits + 1))
    places = {entry.name: entry for entry in found if entry.name in header.places}
    traits = [entry for entry in found if entry.name not in header.places]
    if len(places) != len(header.places) or len(traits) != header.traits:
        stated = ", ".join([f"{header.markers} markers", *header.places])
        raise DataError(
            "wrong_number_of_entries",
            "{file} does not hold what its header states: {stated} and {traits} traits. Send the whole file, or "
            "correct the header.",
            file=file,
            stated=stated,
            traits=header.traits,
        )
    for place in places.values():
        place.require_length(header.markers, "markers", file)
    for trait in traits:
        trait.require_length(header.individuals, "individuals", file)
    return {name: ["" if cell == "-" else cell for cell in entry.values] for name, entry in places.items()}, traits
