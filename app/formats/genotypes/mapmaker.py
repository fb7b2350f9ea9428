"""MapMaker's raw files: an F2, an F3, a backcross or inbred lines, and their traits. A dosage counts B.

Below `data type ...` come the numbers of individuals, markers and traits, perhaps with the file's own symbols. A call
is one character, with or without spaces between.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

from app.formats.codings import F2
from app.formats.decoding import crosses, reports
from app.formats.decoding.crosses import Entry
from app.formats.notes import Understood, combined, warn_if
from app.formats.options import ReadOptions
from app.formats.upload import Upload
from models.base.errors import DataError
from models.base.notices import Notice
from models.cells.phenotypes import Phenotypes
from models.genotypes.genotypes import Genotypes

CROSSES = ["f2 intercross", "f3 intercross", "f2 backcross", "ri self", "ri sib"]
SYMBOL = re.compile(r"(\S)=([-ABHCD])", re.IGNORECASE)  # the file's own, and what it stands for
HEADER_NUMBERS = 3  # of individuals, markers and traits


@dataclass(frozen=True)
class Header:
    cross: str
    individuals: int
    markers: int
    traits: int
    symbols: dict[str, str]


def recognises(files: list[Upload]) -> bool:
    """Return whether the files are in this format."""
    return any(crosses.data_type(line) for file in files for line in crosses.opening(file, "#")[:1])


def read(files: list[Upload], options: ReadOptions) -> tuple[Genotypes, Understood]:
    """Return the genotypes in the files, and what was understood about them."""
    file, marker_map = reports.report_and_map(files, recognises, options)
    header, entries = _open(file, options)
    loci = crosses.Loci(file.name, header.individuals, options)
    symbols = str.maketrans(header.symbols)
    for marker in islice(entries, header.markers):
        loci.add(replace(marker, values=list("".join(marker.values).translate(symbols))))
    markers, places = loci.markers(header.markers, marker_map)
    traits, _ = _traits(file.name, header, entries)
    _, samples, numbered = crosses.ids_among_traits(file.name, header.individuals, traits, options)
    genotypes, notes = loci.decode(samples, markers, F2, crosses.DOMINANT_CALLS.get(header.cross, {}))
    return genotypes, combined(numbered, notes, places, Understood(cross=header.cross))


def read_phenotypes(files: list[Upload], options: ReadOptions) -> tuple[Phenotypes, Understood]:
    """Return the traits in the file, and what was understood about them."""
    file = reports.only_report(files)
    header, entries = _open(file, options)
    traits, computed = _traits(file.name, header, islice(entries, header.markers, None))
    id_column, ids, numbered = crosses.ids_among_traits(file.name, header.individuals, traits, options)
    phenotypes, notes = crosses.scores(file.name, id_column, ids, traits, options)
    return phenotypes, combined(numbered, computed, notes)


def _open(file: Upload, options: ReadOptions) -> tuple[Header, Iterator[Entry]]:
    """Return the file's header, and its entries, which are yet to be read."""
    lines = crosses.filled_lines(file, "#", options)
    cross = crosses.data_type(next(lines, (0, ""))[1])
    entries = crosses.starred_entries(file.name, lines)
    words = next(entries).values
    if (
        cross not in CROSSES
        or len(words) < HEADER_NUMBERS
        or not all(map(crosses.COUNT.fullmatch, words[:HEADER_NUMBERS]))
    ):
        raise DataError(
            "invalid_header",
            "{file} lacks MapMaker's header: {keyword} and one of {crosses}, and below that the numbers of "
            "individuals, markers and traits. Correct its first two lines.",
            file=file.name,
            crosses=CROSSES,
            keyword="`data type`",
        )
    individuals, markers, traits = map(int, words[:HEADER_NUMBERS])
    return Header(cross, individuals, markers, traits, _symbols(words[HEADER_NUMBERS:])), entries


def _symbols(words: list[str]) -> dict[str, str]:
    """Return what the file's own symbols stand for. They hold in either case, unless the word `case` comes first."""
    symbols = dict(SYMBOL.findall(re.sub(r"\s*=\s*", "=", " ".join(words))))
    if "case" in map(str.lower, words):
        return symbols
    return {own.swapcase()[0]: meant for own, meant in symbols.items()} | symbols


def _traits(file: str, header: Header, entries: Iterator[Entry]) -> tuple[list[Entry], Understood]:
    """Return the traits that have values, and a warning of those given as equations."""
    found = list(islice(entries, header.traits + 1))
    if len(found) != header.traits:
        raise DataError(
            "wrong_number_of_entries",
            "{file} has {comparison} entries than the {markers} markers and {traits} traits that its header states. "
            "Send the whole file, or correct the header.",
            file=file,
            comparison="fewer" if len(found) < header.traits else "more",
            markers=header.markers,
            traits=header.traits,
        )
    equations = [trait.name for trait in found if "=" in "".join([trait.name, *trait.values[:1]])]
    traits = [trait for trait in found if trait.name not in equations]
    for trait in traits:
        trait.require_length(header.individuals, "individuals", file)
    return traits, warn_if(
        equations,
        Notice(
            "computed_traits_left_out",
            "Traits that {file} gives as equations are left out: {traits}.",
            file=file,
            traits=equations,
        ),
    )
