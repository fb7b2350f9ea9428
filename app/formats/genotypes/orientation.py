"""Which way a plain table of genotypes lies, and which of its columns hold no calls."""

import re
from collections.abc import Collection, Sequence
from enum import Enum, auto

from app.formats.decoding.marker_map import ALLELE_NAME
from app.formats.options import ReadOptions
from app.formats.text.table import Table
from models.base.errors import DataError
from models.cells.names import CHROMOSOME_NAME, ID_NAME, MARKER_NAME, POSITION_NAME, SAMPLE, find_column, named, plain

EITHER_NAME = re.compile(r"id|names?")  # heads samples and markers alike
ANNOTATION_NAME = re.compile(
    rf"{MARKER_NAME.pattern}|{CHROMOSOME_NAME.pattern}|{POSITION_NAME.pattern}|{ALLELE_NAME.pattern}|id|name"
    r"|strand|qual|quality|filter|info|format|maf(all)?|mac|he|ho|af|pic|callrate|missing(ness|rate)?|(allele)?freq(uency)?|het"
    r"|heterozygosity|gene|sequence|type|index|start|end|assembly|(major|minor)(allele)?(freq(uency)?)?"
)
A_MARKER = re.compile(
    r"(s|chr|chrom|scaffold|contig)_?\d+[a-z]?[_:.-]\d{3,}.*|\d+[a-z]?:\d{3,}.*|(ax|affx)[-_.]\d+|(rs|ss)\d{3,}"
    r"|.*snp.*\d.*|(marker|mrk|mk|locus|ssr|aflp|rapd)[-_. ]?\d.*|(wpt|tpt|rpt)[-.]\d+|pz[abde][-.]?\d{5}.*",
    re.IGNORECASE,
)
PERHAPS_A_MARKER = re.compile(r"m[-_.]?\d+", re.IGNORECASE)  # or a mutant
A_SAMPLE = re.compile(rf"({SAMPLE})[-_. ]?\d+", re.IGNORECASE)
A_WELL = re.compile(r"[a-h]\d\d?")
END_COLUMNS = 20  # at each end of a header, among which any labels stand
MAP_WEIGHT = 3  # being on the map outweighs what the names look like, which counts from -1 to 1
NAME_START = 60  # characters that are matched, so that a huge name costs no time


class RowsAre(Enum):
    """What a header says of a table's rows."""

    MARKERS = auto()
    SAMPLES = auto()
    UNCLEAR = auto()


def has_markers_in_rows(
    table: Table, cells: dict[int, list[str]], mapped: Collection[str], options: ReadOptions
) -> bool:
    """Return whether a row is a marker: by the option, else by the header, else by the names on both axes."""
    if options.orientation:
        return options.orientation == "markers_in_rows"
    labels = label_columns(table, True, options.id_column)
    label_names = [table.header[column] for column in labels]
    by_header = _header_says(label_names, options.id_column)
    if options.id_column and by_header is not RowsAre.MARKERS:
        return False
    across = table.header[max(labels[0] + 1, len(labels)) :][:200]
    down = cells.get(labels[0], [])
    lean = _marker_likeness(down, mapped) - _marker_likeness(across, mapped)
    if by_header is RowsAre.UNCLEAR:
        unsure = not lean and _mostly(PERHAPS_A_MARKER, down) and not _mostly(PERHAPS_A_MARKER, across)
    else:
        unsure = lean < 0 if by_header is RowsAre.MARKERS else lean > 0
    if unsure:
        raise DataError(
            "ambiguous_orientation",
            "{file} could have a sample or a marker a row: under {corner!r} its rows are {rows:3} and its columns are "
            "{columns:3}. Set `orientation` to samples_in_rows or markers_in_rows.",
            file=table.file,
            corner=label_names[0],
            rows=down,
            columns=across,
        )
    return lean > 0 if by_header is RowsAre.UNCLEAR else by_header is RowsAre.MARKERS


def label_columns(table: Table, markers_in_rows: bool, id_column: str | None) -> list[int]:
    """Return the columns without calls. The first of them names the rows."""
    header = table.header
    first = next(index for index, name in enumerate(header) if name)
    annotations = _annotations(header, first) if markers_in_rows else []
    naming = [
        column for pattern in (MARKER_NAME, EITHER_NAME) for column in annotations if named(pattern, [header[column]])
    ]
    ids = named(ID_NAME, list({*header[:END_COLUMNS], *header[-END_COLUMNS:]}))
    if id_column:
        names = header.index(find_column(id_column, header, table.file))
    elif naming:
        names = naming[0]
    elif not markers_in_rows and first == 0 and len(ids) == 1:
        names = header.index(ids[0])
    else:
        names = first if first == 0 or named(ID_NAME, [header[first]]) else first - 1
    return list(dict.fromkeys([names, *range(first), *annotations]))


def _annotations(header: list[str], first: int) -> list[int]:
    """Return the columns that describe markers: leading ones, a last one of names, chromosome and position."""
    start = first + (first == 0 and not named(ANNOTATION_NAME, header[:1]))
    end = next((i for i in range(start, len(header)) if not named(ANNOTATION_NAME, [header[i]])), len(header))
    alleles = [column for column in range(start, end) if named(ALLELE_NAME, [header[column]])]
    allele_names = {plain(header[column]) for column in alleles}
    if allele_names & {"a1", "a2"} and named(A_WELL, header[end:]):
        end = min(column for column in alleles if plain(header[column]) in ("a1", "a2"))
    elif allele_names <= {"x", "y", "a1", "ref", "reference", "other"} and alleles:  # samples may have these names
        end = alleles[0] if len(allele_names) == 1 or allele_names == {"x", "y"} else end
    places = [
        named(pattern, header[:END_COLUMNS] + header[-END_COLUMNS:]) for pattern in (CHROMOSOME_NAME, POSITION_NAME)
    ]
    unnamed = start > first and not named(ID_NAME, header[:1])
    last = [len(header) - 1] if unnamed and named(MARKER_NAME, header[-1:]) else []
    return [*range(start, end), *last, *(header.index(found[0]) for found in places if all(places))]


def _header_says(names: list[str], id_column: str | None) -> RowsAre:
    """Return what the names of the label columns say of the rows. The first rule that applies decides."""
    corner = names[0]
    has_map = named(CHROMOSOME_NAME, names) and named(POSITION_NAME, names)  # ID, Chr, Pos
    if has_map:
        return RowsAre.MARKERS
    is_tassel = corner.lower() == "<marker>"  # TASSEL names the header's row, not the column
    if id_column or is_tassel:
        return RowsAre.SAMPLES
    corner_names_markers = named(MARKER_NAME, [corner])  # Marker, but not Marker1
    if corner_names_markers:
        return RowsAre.MARKERS
    corner_names_samples = named(ID_NAME, [corner]) and not named(EITHER_NAME, [corner])  # Sample, but not ID
    if corner_names_samples:
        return RowsAre.SAMPLES
    has_alleles = any(len(name) > 2 for name in named(ALLELE_NAME, names))  # Alleles, but not A1, which may be a well
    return RowsAre.MARKERS if has_alleles or named(CHROMOSOME_NAME, names) else RowsAre.UNCLEAR


def _marker_likeness(names: Sequence[str], mapped: Collection[str]) -> int:
    """Return a score that is higher the more the names seem markers', and lower the more they seem samples'."""
    on_map = sum(name in mapped for name in names) > len(names) / 2
    return MAP_WEIGHT * on_map + _mostly(A_MARKER, names) - _mostly(A_SAMPLE, names)


def _mostly(pattern: re.Pattern[str], names: Sequence[str]) -> bool:
    """Return whether over half of the names match."""
    return sum(bool(pattern.fullmatch(name[:NAME_START])) for name in names) > len(names) / 2
