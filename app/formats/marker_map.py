"""A marker map: a table of marker, chromosome and position, sent beside a genotype table."""

import numpy as np

from app.formats.names import CHROMOSOME_NAME, ID_NAME, MARKER_NAME, POSITION_NAME, named, require_unique
from app.formats.numerals import MISSING_LABELS, to_numbers
from app.formats.options import ReadOptions
from app.formats.table import Table
from models.errors import DataError, examples
from models.markers.genotypes import Markers


def is_map(table: Table) -> bool:
    return bool(named(CHROMOSOME_NAME, table.header[:20]) and named(POSITION_NAME, table.header[:20]))


def mapped(names: list[str], table: Table, options: ReadOptions) -> tuple[Markers, list[str]]:
    """The named markers with their places on the map, and warnings."""
    header = table.header
    wanted = [
        named(MARKER_NAME, header) or named(ID_NAME, header) or header,
        named(CHROMOSOME_NAME, header),
        named(POSITION_NAME, header),
    ]
    marker, chromosome, position = (header.index(found[0]) for found in wanted)
    lines, listed, chromosomes, cells = [], [], [], []
    for line, row in table.rows():
        lines.append(line)
        listed.append(row[marker])
        chromosomes.append("" if row[chromosome].lower() in MISSING_LABELS else row[chromosome])
        cells.append(row[position])
    require_unique(listed, "marker name", lambda i: f"{table.file}, row {lines[i]}")
    positions = to_numbers(
        cells, lambda i: f"{table.file}, row {lines[i]}, column {header[position]!r}", decimal=options.decimal
    )

    index = {name: row for row, name in enumerate(listed)}
    absent = [name for name in names if name not in index]
    if len(absent) == len(names):
        raise DataError(
            f"{table.file} lists none of the genotyped markers: it has {examples(listed)} and the genotype table's "
            f"columns are {examples(names)}. Send the map of these markers, and a table with a marker a column."
        )
    chromosomes.append("")  # the last row stands for every absent marker
    rows = [index.get(name, -1) for name in names]
    unknown = [""] * len(names)
    markers = Markers(names, unknown, unknown, [chromosomes[row] for row in rows], np.append(positions, np.nan)[rows])
    return markers, [f"{table.file} lacks {len(absent)} of the markers: {examples(absent)}."] if absent else []
