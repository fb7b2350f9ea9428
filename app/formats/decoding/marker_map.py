"""What a file says of its markers: places and alleles, in a map of their own or in columns beside the calls."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import get_args

import numpy as np

from app.formats import limits
from app.formats.decoding.exported_map import is_exported, read_to_its_end, with_exported_alleles
from app.formats.notes import Understood
from app.formats.options import ReadOptions
from app.formats.text.table import Table, find_table
from app.formats.upload import Upload
from models.base.errors import DataError
from models.base.notices import Notice
from models.cells.names import CHROMOSOME_NAME, POSITION_NAME, named, plain, require_unique
from models.cells.numerals import MISSING_LABELS, readings, to_numbers
from models.genotypes.genotypes import Markers
from models.genotypes.map_units import BASE_PAIRS_IN, CENTIMORGANS_IN, MapUnit, at_positions, to_centimorgans

COUNTED_NAME = re.compile(r"(counted|effect)(allele)?")
ALTERNATE_NAME = re.compile(r"(alt|alternate|alternative)(allele)?")
ALLELE_NAME = re.compile(
    rf"{COUNTED_NAME.pattern}|{ALTERNATE_NAME.pattern}|(ref|reference|other)(allele)?|refalt"
    r"|alleles?|allele[012abxy]|[abxy]allele|a[12]|[xy]"
)
ALLELE = re.compile(r"[A-Z]+|[+-]")
UNITS = {  # by a column's plain name
    "cM": r".*(cm|centimorgans?)",
    "M": r".*morgans?|.*(pos|position|ção|cao|ción)m",
    "Mb": r".*(mbp?|megabases?)",
    "kb": r".*(kbp?|kilobases?)",
    "bp": r".*(bp|basepairs?)",
}
UNIT_NAME = re.compile(r"(map|position)?unit")
FORMAT_UNITS = dict.fromkeys(
    ["vcf", "bcf", "plink", "plink_ped", "plink_pgen", "hapmap", "dart", "axiom", "brapi"], "bp"
)
FORMAT_UNITS |= {"rqtl": "cM"}
WIDEST = 40  # columns of a map that are looked at


def is_map(table: Table) -> bool:
    """Return whether the table has columns of chromosome and position, or of alleles."""
    start = table.header[:WIDEST]
    return bool(named(CHROMOSOME_NAME, start) and named(POSITION_NAME, start)) or bool(_allele_columns(start))


def open_map(upload: Upload, options: ReadOptions) -> Table:
    """Return a table that may be a map. One of marker, chromosome and position needs no header."""
    options = _without_rows(options)
    row = next((line for line in upload.opening(options.encoding) if not line.startswith("#")), "")
    titles = [cell for line in upload.opening(options.encoding) for cell in re.split(r"[\t,;|]", line)[:WIDEST]]
    cells = re.split(r"[\t;]" if re.search(r"[\t;]", row) else r"[, ]+", row.strip())
    if named(POSITION_NAME, titles) or not _is_place(cells):
        table = find_table(upload, options)
        return read_to_its_end(table) if is_exported(table.header) else table
    return open_headerless_map(upload, options)


def open_headerless_map(upload: Upload, options: ReadOptions) -> Table:
    """Return the table of a map that has rows of marker, chromosome and position, and no header."""
    table = find_table(upload, _without_rows(options), _is_place, "rows of marker, chromosome and position")
    above = table.skipped - 1
    rest = islice(upload.text(options.encoding), above, None)
    return replace(table, header=["marker", "chrom", "pos"], skipped=above, rest=rest)


def listed_columns(table: Table) -> tuple[dict[str, list[str]], list[int]]:
    """Return a map's columns by name, and the line of each row."""
    columns: list[list[str]] = [[] for _ in table.header[:WIDEST]]
    lines = []
    for line, row in table.rows():
        lines.append(line)
        limits.require_within(table.file, len(lines), limits.MOST_ROWS, "rows")
        for column, cell in zip(columns, row, strict=False):
            column.append(cell)
    return dict(zip(table.header, columns, strict=False)), lines


def mapped(names: list[str], table: Table, options: ReadOptions, letters: bool = False) -> tuple[Markers, list[str]]:
    """Return the named markers as the map describes them, and warnings.

    The column that holds most of the names joins them.
    """
    columns, lines = listed_columns(table)
    wanted = set(names)
    described = {*named(CHROMOSOME_NAME, table.header), *named(POSITION_NAME, table.header)}
    listed = max(
        (cells for name, cells in columns.items() if name not in described),
        key=lambda cells: len(wanted.intersection(cells)),
        default=[],
    )
    index = {name: row for row, name in enumerate(listed)}
    absent = [name for name in names if name not in index]
    if len(absent) == len(names):
        raise DataError(
            "map_of_other_markers",
            "{file} lists none of the genotyped markers: it has {listed} and the genotyped ones are {genotyped}. Send "
            "the map of these markers; if those are samples, set `orientation`.",
            file=table.file,
            listed=listed,
            genotyped=names,
        )
    require_unique(listed, "marker name", lambda i: f"{table.file}, row {lines[i]}")
    blank_last = {name: [*cells, ""] for name, cells in columns.items()}  # stands for every absent marker
    markers = annotated([*listed, ""], blank_last, table, lines, options, letters)
    markers = replace(markers.take(np.array([index.get(name, -1) for name in names])), names=names)
    return markers, table.understood().warnings + unmapped_warnings(table.file, absent)


def unmapped_warnings(file: str, absent: list[str]) -> list[str]:
    """Return a warning of the markers that a map lacks, if there are any."""
    if not absent:
        return []
    return [
        Notice(
            "markers_not_in_map",
            "{file} lacks {count} of the markers: {markers}.",
            file=file,
            count=len(absent),
            markers=absent,
        )
    ]


def annotated(
    names: list[str],
    columns: Mapping[str, list[str]],
    table: Table,
    lines: list[int],
    options: ReadOptions,
    letters: bool,
) -> Markers:
    """Return the markers as described by any columns of chromosome, position and alleles.

    Calls in `letters` show their own alleles. Dosages take alleles only from a file that says which one they count.
    """
    markers = Markers.named(names)
    titles = list(columns)
    for title in named(CHROMOSOME_NAME, titles)[:1]:
        markers = replace(markers, chromosomes=list(map(_chromosome, columns[title])))
    if named(POSITION_NAME, titles):
        markers = _placed(markers, columns, table, lines, options)
    if is_exported(titles):
        return with_exported_alleles(markers, columns)
    counted = named(COUNTED_NAME, titles) or named(ALTERNATE_NAME, titles)
    alleles = _allele_columns(titles)
    if alleles and (counted or letters):
        rows = list(zip(*(columns[title] for title in [*alleles, *counted[:1]]), strict=True))
        pairs = {row: _pair(row, bool(counted)) for row in set(rows)}
        markers = markers.with_alleles([pairs[row] for row in rows])
    return markers


def located(
    markers: Markers, chromosomes: list[str], positions: list[str], place: Callable[[int], str], options: ReadOptions
) -> Markers:
    """Return the markers with the places written in these cells of a report."""
    known = list(map(_chromosome, chromosomes))
    numbers = to_numbers(positions, lambda marker: f"{place(marker)}, position", decimal=options.decimal)
    unplaced = np.array([name in ("", "0") for name in known]) & (numbers == 0)
    return at_positions(replace(markers, chromosomes=known), np.where(unplaced, np.nan, numbers), options.map_unit)


def with_unit_of_format(markers: Markers, understood: Understood) -> Markers:
    """Return the markers in their format's usual unit, if nothing else stated one and the positions fit it."""
    unit = FORMAT_UNITS.get(understood.format or "")
    if markers.map_unit or not unit or not understood.map_unit_stated:
        return markers
    known = markers.positions[np.isfinite(markers.positions)]
    fits = not (known % 1).any() if unit == "bp" else not markers.in_base_pairs
    return replace(markers, map_unit=unit) if known.size and fits else markers


def _without_rows(options: ReadOptions) -> ReadOptions:
    """Return the options without `header_row` and `last_row`, which are meant for the file of calls."""
    return options.model_copy(update={"header_row": None, "last_row": None})


def _placed(
    markers: Markers, columns: Mapping[str, list[str]], table: Table, lines: list[int], options: ReadOptions
) -> Markers:
    """Return the markers at the most exact of their positions, with any genetic map beside those."""

    def numbers(title: str) -> np.ndarray:
        return to_numbers(
            columns[title],
            lambda i: f"{table.file}, row {lines[i]}, column {title!r}",
            decimal=options.decimal,
            neighbours=["0,5"] if table.separator == ";" else [],  # among semicolons, 2.500 may be in thousands
        )

    titles = named(POSITION_NAME, list(columns))
    filled = [title for title in titles if any(cell.lower() not in MISSING_LABELS for cell in columns[title])]
    units = {title: _unit_in(title) for title in filled or titles}
    title = min(units, key=lambda name: ["bp", None, "kb", "Mb", "cM", "M"].index(units[name]))
    unit: str | None = options.map_unit
    genetic = {name: its_unit for name, its_unit in units.items() if its_unit in CENTIMORGANS_IN}
    if genetic and title not in genetic:
        name, its_unit = next(iter(genetic.items()))
        markers = replace(markers, centimorgans=to_centimorgans(numbers(name), its_unit))
        unit = unit if unit in BASE_PAIRS_IN else None
    positions = numbers(title)
    markers = at_positions(markers, positions, unit or units[title] or _listed_unit(columns, table.file))
    if "physical" in plain(title) and not markers.map_unit and (positions > 0).any() and not markers.in_base_pairs:
        raise DataError(
            "unclear_map_unit",
            "{file}, column {column!r} ends at {end:g}, which is short for base pairs. Name the unit in that title, "
            "or set `map_unit` to Mb, kb or bp.",
            file=table.file,
            column=title,
            end=np.nanmax(positions),
        )
    return markers


def _listed_unit(columns: Mapping[str, list[str]], file: str) -> str | None:
    """Return the unit that a column of units names."""
    for title in named(UNIT_NAME, list(columns))[:1]:
        written = sorted(cell for cell in set(columns[title]) if cell.lower() not in MISSING_LABELS)
        units = {cell if cell in get_args(MapUnit) else _unit_in(cell) for cell in written}
        if len(units) > 1 or None in units:
            raise DataError(
                "mixed_map_units",
                "{file}, column {column!r} has {units}. Give every position in one of cM, M, bp, kb or Mb.",
                file=file,
                column=title,
                units=written,
            )
        return units.pop() if units else None
    return None


def _unit_in(title: str) -> str | None:
    return next((unit for unit, pattern in UNITS.items() if re.fullmatch(pattern, plain(title))), None)


def _chromosome(cell: str) -> str:
    return "" if cell.lower() in MISSING_LABELS else cell.removesuffix(".0")


def _allele_columns(titles: Sequence[str]) -> list[str]:
    """Return the columns that together give both alleles."""
    found = named(ALLELE_NAME, titles)
    return found if len(found) > 1 or {"allele", "alleles", "refalt"} & set(map(plain, found)) else []


def _pair(cells: tuple[str, ...], last_is_counted: bool) -> tuple[str, str]:
    """Return the counted and the other allele from cells such as A and G, or [A/G]; blanks unless there are two."""
    parts = [re.split(r"[/|:>,; ]+", cell.upper().strip("[]")) for cell in cells]
    alleles = list(dict.fromkeys(part for cell in parts for part in cell))
    if len(alleles) != 2 or not all(map(ALLELE.fullmatch, alleles)) or {"N", "NA"} & set(alleles):
        return "", ""
    if last_is_counted and len(parts[-1]) > 1:
        return "", ""
    return (alleles[0], alleles[1]) if last_is_counted and parts[-1] == alleles[:1] else (alleles[1], alleles[0])


def _is_place(cells: list[str]) -> bool:
    return len(cells) == 3 and not cells[0].startswith("#") and bool(readings(cells[2].strip(' "')))
