"""Flapjack's genotype file, a line a row, with an optional map. The alleles are those seen in the calls."""

import re
from dataclasses import replace

from app.formats.codings import SYMBOLS
from app.formats.decoding import reports
from app.formats.decoding.grid import read_spellings
from app.formats.decoding.marker_map import open_headerless_map, open_map
from app.formats.notes import Understood
from app.formats.options import ReadOptions
from app.formats.text.table import Table, find_table
from app.formats.upload import Upload
from models.base.errors import DataError
from models.genotypes.genotypes import Genotypes, Markers

KIND = re.compile(r"#\s*fjFile\s*=\s*(\w+)", re.IGNORECASE)
ROWS_GLANCED = 3  # if each has a first cell, so has the header


def recognises(files: list[Upload]) -> bool:
    """Return whether the files are in this format."""
    return any(map(_kind, files))


def read(files: list[Upload], options: ReadOptions) -> tuple[Genotypes, Understood]:
    """Return the genotypes in the files, and what was understood about them."""
    file, *maps = sorted(files, key=lambda file: (_kind(file) != "GENOTYPE", _kind(file) == "MAP"))
    if _kind(file) not in ("GENOTYPE", "") or len(maps) > 1 or any(_kind(each) not in ("MAP", "") for each in maps):
        raise DataError(
            "not_one_dataset",
            "Flapjack data are one file of the kind GENOTYPE, alone or with its MAP. Send those, not {files}.",
            files=[file.name for file in files],
        )
    transposed = options.orientation == "markers_in_rows"
    if options.coding in SYMBOLS:
        grid = read_spellings(_open_calls(file, options), 1, transposed)
    else:
        grid = reports.read_letters_or_dosages(lambda: _open_calls(file, options), 1, options, transposed)
    samples, repeats = reports.distinct_samples(grid)
    markers = Markers.named(grid.markers)
    symbols = grid.symbol_coding(options) if grid.vocabulary else None
    if not grid.vocabulary:
        genotypes = Genotypes(samples, markers, grid.calls(), options.ploidy or 2)
        decoded = Understood()
    elif symbols:
        genotypes, decoded = grid.symbols(samples, markers, symbols, options)
    else:
        genotypes, decoded = grid.letters(samples, markers, options)
    genotypes, places = reports.with_map(genotypes, _open_map(maps[0], options) if maps else None, options)
    orientation = options.orientation or "samples_in_rows"
    coding = options.coding or "letters"
    return genotypes, reports.understood(grid.table, orientation, coding, repeats, decoded, places)


def _kind(file: Upload) -> str:
    return next((found[1].upper() for line in file.opening() if (found := KIND.search(line))), "")


def _open_calls(file: Upload, options: ReadOptions) -> Table:
    """The header's first cell is usually blank. If not, it is that of the first wide row that is no comment."""
    rows = [cells for cells in file.opening_rows if any(cells[1:]) and not cells[0].startswith("#")]
    corners = [cells[0] for cells in rows if 2 * len(cells) > len(rows[-1])][:1]
    corner = corners[0] if corners and all(cells[0] for cells in rows[:ROWS_GLANCED]) else ""
    return find_table(file, options, lambda cells: len(cells) > 1 and cells[0] == corner, "a row of marker names")


def _open_map(file: Upload, options: ReadOptions) -> Table:
    """Return the map. Flapjack's own has no header, and may give a chromosome's length in a row of two cells."""
    if not _kind(file):
        return open_map(file, options)
    table = open_headerless_map(file, options)
    rows = enumerate(table.rest, table.skipped + 1)
    return replace(table, rest=(text if any(table.split(line, text)[2:]) else "" for line, text in rows))
