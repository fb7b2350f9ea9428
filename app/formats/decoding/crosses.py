"""What the files of linkage-mapping programs share: named lists, each with a call or a score for every individual."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from app.formats import limits
from app.formats.decoding.coded_rows import CodedRows
from app.formats.decoding.marker_map import mapped
from app.formats.decoding.symbols import decode_symbols, is_no_call
from app.formats.notes import Understood, combined
from app.formats.options import ReadOptions
from app.formats.phenotypes.columns import from_columns
from app.formats.phenotypes.phenotype_limits import check_size
from app.formats.text.table import Table
from app.formats.upload import Upload
from models.base.errors import DataError
from models.base.notices import LONGEST_QUOTE, Notice
from models.cells.names import ID_NAME, find_column, named, require_unique
from models.cells.phenotypes import Phenotypes
from models.genotypes.genotypes import Genotypes, Markers

Lines = Iterator[tuple[int, str]]

DATA_TYPE = re.compile(r"\s*data\s+type\s+(.+?)\s*", re.IGNORECASE)  # opens MapMaker's and OneMap's files
COUNT = re.compile(r"[0-9]{1,9}")
# Where one of the two genotypes that a dominant call allows does not occur, it is the other:
IN_INBREDS = {"c": "b", "d": "a", "C": "B", "D": "A"}
IN_BACKCROSSES = {"c": "h", "d": "h", "C": "H", "D": "H"}
DOMINANT_CALLS = {"f2 backcross": IN_BACKCROSSES, "ri self": IN_INBREDS, "ri sib": IN_INBREDS}


@dataclass(frozen=True)
class Entry:
    """A marker or a trait."""

    name: str
    line: int
    values: list[str]

    def require_length(self, count: int, what: str, file: str) -> None:
        """Refuse the entry unless it has as many values as the header states."""
        if len(self.values) != count:
            raise DataError(
                "wrong_number_of_values",
                "{file}, row {row}: {name!r} has {found} values, but the header states {stated} {what}. Correct one "
                "or the other.",
                file=file,
                row=self.line,
                name=self.name[:LONGEST_QUOTE],
                found=len(self.values),
                stated=count,
                what=what,
            )


class Loci:
    """The markers of a cross, gathered one at a time."""

    def __init__(self, file: str, individuals: int, options: ReadOptions) -> None:
        if options.ploidy not in (None, 2) or options.parents:
            raise DataError(
                "setting_does_not_apply",
                "{file} is a coded cross of diploids. Leave `ploidy` and `parents` unset.",
                file=file,
            )
        if not individuals:
            raise DataError("no_samples", "{file} states that it has no individuals. Correct its header.", file=file)
        self.file = file
        self.individuals = individuals
        self.options = options
        self.names: list[str] = []
        self._rows = CodedRows(file)

    def add(self, marker: Entry, codes: Mapping[str, str] | None = None) -> None:
        """Add a marker. `codes` turns each call that it can have, in lower case, into the decoder's."""
        marker.require_length(self.individuals, "individuals", self.file)
        calls = marker.values
        if codes:
            recoded = {call: self._recoded(call, marker, codes) for call in dict.fromkeys(calls)}
            calls = [recoded[call] for call in calls]
        self.names.append(marker.name)
        self._rows.add(marker.line, calls)

    def markers(self, stated: int, marker_map: Table | None = None) -> tuple[Markers, Understood]:
        """Return the markers, at their places if a map was sent. There must be as many as the header `stated`."""
        if len(self.names) != stated or not stated:
            raise DataError(
                "wrong_number_of_markers",
                "{file} has {found} markers, and its header states {stated}. Send the whole file, or correct the "
                "header.",
                file=self.file,
                found=len(self.names),
                stated=stated,
            )
        require_unique(self.names, "marker name", lambda index: f"{self.file}, row {self._rows.lines[index]}")
        if not marker_map:
            return Markers.named(self.names), Understood()
        places, warnings = mapped(self.names, marker_map, self.options)
        return Markers.named(self.names).with_map_of(places), Understood(warnings=warnings)

    def decode(
        self, samples: list[str], markers: Markers, coding: str, dominant: Mapping[str, str]
    ) -> tuple[Genotypes, Understood]:
        """Return the genotypes.

        `dominant` has what C and D mean in this kind of cross, where that is not as in an F2.
        """
        if self.options.coding not in (None, coding):
            raise DataError(
                "setting_does_not_apply", "{file} states its own coding. Leave `coding` unset.", file=self.file
            )

        def place(sample: int, marker: int) -> str:
            names = f"individual {samples[sample][:LONGEST_QUOTE]!r}, marker {self.names[marker][:LONGEST_QUOTE]!r}"
            return f"{self.file}, row {self._rows.lines[marker]}, {names}"

        vocabulary = [dominant.get(call, call) for call in self._rows.vocabulary]
        codes = self._rows.finish().T
        genotypes, notes = decode_symbols(
            codes, vocabulary, samples, markers, coding, place, self.options.missing_codes
        )
        return genotypes, combined(notes, Understood(orientation="markers_in_rows"))

    def _recoded(self, call: str, marker: Entry, codes: Mapping[str, str]) -> str:
        """Return the usual symbol for a call of this marker's type, or "-" for no call."""
        meant = codes.get(call.lower()) or codes.get(call.lower()[::-1])
        if meant:
            return meant
        if is_no_call(call) or call in self.options.missing_codes:
            return "-"
        raise DataError(
            "not_a_call",
            "{file}, row {row}: {call!r} is not a call of {marker!r}, whose type has {calls}. Correct the {count} "
            "such calls there, or the type.",
            file=self.file,
            row=marker.line,
            call=call[:LONGEST_QUOTE],
            marker=marker.name[:LONGEST_QUOTE],
            calls=codes,
            count=marker.values.count(call),
        )


def opening(file: Upload, comment: str) -> list[str]:
    """Return the first lines that hold more than a comment."""
    return [text for line in file.opening() if (text := line.partition(comment)[0].strip())]


def filled_lines(file: Upload, comment: str, options: ReadOptions) -> Lines:
    """Yield the numbered lines without their comments. A comment starts a line, or follows a space."""
    remark = re.compile(rf"(^|\s){comment}.*")
    for line, text in enumerate(file.text(options.encoding), 1):
        text = (remark.sub("", text) if comment in text else text).strip()
        if text:
            yield line, text


def data_type(text: str) -> str:
    """Return the kind of cross that a line such as `data type f2 intercross` names; blank for any other line."""
    found = DATA_TYPE.fullmatch(text)
    return " ".join(found[1].lower().split()) if found else ""


def starred_entries(file: str, lines: Lines) -> Iterator[Entry]:
    """Yield the entries, which open with `*name` and run over any lines. The first has no name: it is the header."""
    entry = Entry("", 0, [])
    for line, text in lines:
        words = text.split()
        if text.startswith("*"):
            yield entry
            entry = Entry(words.pop(0)[1:], line, [])
        entry.values.extend(words)
        limits.require_within(file, len(entry.values), limits.MOST_COLUMNS, "columns")
    yield entry


def listed_ids(file: str, ids: list[str], count: int) -> tuple[list[str], Understood]:
    """Return the IDs that a file lists, checked; if it lists none, numbers and a warning."""
    limits.require_within(file, count, limits.MOST_COLUMNS, "individuals")
    if not ids:
        warning = Notice(
            "samples_numbered",
            "{file} does not name its individuals, so they are numbered from 1, in the file's order.",
            file=file,
        )
        return [str(number + 1) for number in range(count)], Understood(warnings=[warning])
    if len(ids) != count:
        raise DataError(
            "wrong_number_of_ids",
            "{file} names {found} individuals, but its header states {stated}. Correct the number, and remove any "
            "spaces in names.",
            file=file,
            found=len(ids),
            stated=count,
        )
    require_unique(ids, "ID", lambda index: f"{file}, individual {index + 1}")
    return ids, Understood()


def ids_among_traits(
    file: str, count: int, traits: list[Entry], options: ReadOptions
) -> tuple[str, list[str], Understood]:
    """Return the name of the trait that holds the IDs, and `listed_ids` of its values."""
    values = {trait.name: trait.values for trait in traits}
    distinct = [name for name in named(ID_NAME, list(values)) if len(set(values[name])) == count]
    id_column = find_column(options.id_column, list(values), file) if options.id_column else [*distinct, "id"][0]
    return id_column, *listed_ids(file, values.get(id_column, []), count)


def scores(
    file: str, id_column: str, ids: list[str], traits: list[Entry], options: ReadOptions
) -> tuple[Phenotypes, Understood]:
    """Return the traits as phenotypes, with a record for each individual."""
    if not traits:
        raise DataError(
            "no_traits", "{file} holds markers and no traits. Send it with `kind` set to genotypes.", file=file
        )
    check_size(file, len(ids), len(traits))
    require_unique([trait.name for trait in traits], "trait name", lambda index: f"{file}, row {traits[index].line}")
    columns: dict[str, list[str | None]] = {id_column: [*ids]}
    for trait in traits:
        columns.setdefault(trait.name, [None if value == "-" else value for value in trait.values])
    settled = options.model_copy(update={"id_column": options.id_column or id_column, "layout": "wide"})
    phenotypes, notes = from_columns(file, columns, [traits[0].line] * len(ids), settled)
    lines = {trait.name: [trait.line] * len(ids) for trait in traits}
    return replace(phenotypes, trait_lines=lines), notes
