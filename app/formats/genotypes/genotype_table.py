"""Genotypes from a plain table of dosages or letters, in either orientation, with an optional marker map."""

import re
from collections import Counter
from dataclasses import replace
from itertools import chain, islice

import numpy as np

from app.formats.codings import DOSAGE, GT, SYMBOLS, refuse_undeclared_halves
from app.formats.decoding.exported_map import is_exported, read_to_its_end, with_exported_names, with_exported_settings
from app.formats.decoding.grid import Grid, read_dosages, read_spellings
from app.formats.decoding.marker_map import annotated, is_map, listed_columns, mapped, open_map
from app.formats.decoding.parents import code_by_parents, needs_parents
from app.formats.decoding.spellings import NO_CALL
from app.formats.genotypes import misfits, other_columns
from app.formats.genotypes.orientation import has_markers_in_rows, label_columns
from app.formats.genotypes.other_columns import Cells
from app.formats.notes import Understood, combined
from app.formats.options import ReadOptions
from app.formats.text.layout import GLANCE, holds_calls
from app.formats.text.table import Table, find_table
from app.formats.upload import Upload
from models.base.errors import DataError
from models.base.notices import Notice
from models.cells.names import CHROMOSOME_NAME, POSITION_NAME, named
from models.cells.numerals import MISSING_NUMBERS, readings
from models.genotypes.genotypes import MISSING, Genotypes, Markers

GLANCE_CELLS = 10**5  # enough to tell numbers from letters
EDGE = 200  # columns at either side whose first cells are looked at
FEW = 10  # fewer samples or markers may lack a 2 by chance
JOINMAP_NOTE = re.compile(r"<\w\wx\w\w>|\{[01-]{2}\}|\([\w,-]+\)|")  # segregation, phase or classification
NOT_NUCLEOTIDES = re.compile(r"[^ACGTIDXB+]*")
FEWEST_GLANCED = 8  # rows, however wide they are
MOST_BAD_SHARE = 0.2  # of the calls may hold a third allele: more show that the letters are no alleles
FEW_BAD_CALLS = 2  # are allowed beyond that share, for the sake of tiny tables


def read(files: list[Upload], options: ReadOptions) -> tuple[Genotypes, Understood]:
    """Return the genotypes in the files, and what was understood about them."""
    file, map_file = _calls_and_map(files, options)
    if map_file:
        options = with_exported_settings(options, open_map(map_file, options))
    table = find_table(file, options)
    if map_file and is_exported(open_map(map_file, options).header):
        table = read_to_its_end(table)

    # From the first rows, tell which way the table lies and which columns hold no calls.
    cells = _first_cells(find_table(file, options))
    on_map = set().union(*listed_columns(open_map(map_file, options))[0].values()) if map_file else set()
    markers_in_rows = has_markers_in_rows(table, cells, on_map, options)
    labels = label_columns(table, markers_in_rows, options.id_column)
    body = {column: its_cells for column, its_cells in cells.items() if column not in labels}
    _require_header(table, labels)
    lettered = bool(options.parents) or options.coding in SYMBOLS or _is_lettered(table.header, body, options)
    if markers_in_rows:
        labels += [column for column in body if any(body[column]) and all(map(JOINMAP_NOTE.fullmatch, body[column]))]
        body = {column: body[column] for column in body if column not in labels}
        others = other_columns.beside_samples(table.header, body, lettered, options)
    else:
        others = other_columns.beside_markers(table.header, body, lettered, on_map, options)
        other_columns.refuse_rival_ids(table, cells, labels[0], others, options)

    # Read every cell, check the names and the calls, and decode them.
    if lettered:
        grid = read_spellings(table, labels + others, markers_in_rows)
    else:
        grid = read_dosages(table, labels + others, options, markers_in_rows)
    if markers_in_rows:
        _name_by_place(grid)
    has_records = bool(others) and not markers_in_rows
    grid.require_unique_names(rows_may_repeat=has_records)
    misfits.refuse_what_is_no_call(grid, "letters" if lettered else options.coding)
    genotypes, notes = _decoded(grid, map_file, options, lettered)
    if has_records:
        genotypes = other_columns.one_row_a_plant(genotypes, grid.row)

    # Say what was understood.
    if others:
        notes = combined(notes, other_columns.notes(table, others, markers_in_rows))
    if not (markers_in_rows or lettered):
        notes = combined(notes, other_columns.doubts(file.name, grid.markers, on_map))
    if map_file:
        genotypes = with_exported_names(genotypes, open_map(map_file, options))
    orientation = "markers_in_rows" if markers_in_rows else "samples_in_rows"
    layout = Understood(orientation=orientation, id_column=table.header[labels[0]])
    return genotypes, combined(table.understood(), notes, layout)


def _decoded(grid: Grid, map_file: Upload | None, options: ReadOptions, lettered: bool) -> tuple[Genotypes, Understood]:
    """Return the genotypes, and notes that name their `coding`."""
    symbols = grid.symbol_coding(options) if lettered else None
    markers, map_warnings = _markers(grid, map_file, options, lettered and symbols != GT)
    if options.parents:
        coding = "parents"
        genotypes, notes = code_by_parents(grid, markers, options)
    elif symbols:
        coding = symbols
        genotypes, notes = grid.symbols(grid.samples, markers, symbols, options)
    elif lettered:
        coding = "letters"
        genotypes, notes = _letters(grid, markers, options)
    else:
        coding = options.coding or DOSAGE
        genotypes, notes = _dosages(grid, markers, options)
    return genotypes, combined(Understood(warnings=map_warnings), notes, Understood(coding=coding))


def _calls_and_map(files: list[Upload], options: ReadOptions) -> tuple[Upload, Upload | None]:
    """Return the file of calls, and its marker map if one was sent."""
    if len(files) == 1:
        return files[0], None
    if len(files) == 2:
        tables = [open_map(file, options) for file in files]
        are_maps = [is_map(table) for table in tables]
        # Calls may come with places too. Then the map is the table with fewer other columns.
        widths = [len(table.header) - len(label_columns(table, True, None)) for table in tables]
        if are_maps[0] != are_maps[1]:
            return (files[1], files[0]) if are_maps[0] else (files[0], files[1])
        if all(are_maps) and widths[0] != widths[1]:
            return (files[1], files[0]) if widths[0] < widths[1] else (files[0], files[1])
    raise DataError(
        "not_one_dataset",
        "{files} are not one dataset. Send one genotype table, alone or with a marker map whose header is "
        "marker,chrom,pos; or the .bed, .bim and .fam of a PLINK set.",
        files=[file.name for file in files],
    )


def _first_cells(table: Table) -> Cells:
    """Return the cells of the first rows in the columns at either end, by column."""
    width = len(table.header)
    cells: Cells = {column: [] for column in [*range(min(EDGE, width)), *range(max(0, width - EDGE), width)]}
    for line, text in islice(table.lines(), min(GLANCE, max(FEWEST_GLANCED, GLANCE_CELLS // width))):
        row = table.split(line, text)
        for column, its_cells in cells.items():
            its_cells.append(row[column] if column < len(row) else "")
    return cells


def _require_header(table: Table, labels: list[int]) -> None:
    titles = [title for column, title in enumerate(table.header[:GLANCE]) if column not in labels]
    are_initials = all(len(title) <= 1 for title in titles) and len(set(titles)) == len(titles)  # markers A, B and C
    if not are_initials and holds_calls(titles) and not all(map(readings, titles)):
        raise DataError(
            "no_header",
            "{file}, row {row} holds calls where the header should be. Add a row that names every column.",
            file=table.file,
            row=table.header_line,
        )


def _is_lettered(header: list[str], body: Cells, options: ReadOptions) -> bool:
    """Return whether most calls are written otherwise than as numbers.

    Either reader refuses a call of the other kind.
    """
    absent = MISSING_NUMBERS | {code.lower() for code in options.missing_codes}
    counts = Counter(chain.from_iterable(other_columns.likely_markers(header, body)))
    votes = (-count if readings(cell) else count for cell, count in counts.items() if cell.lower() not in absent)
    return sum(votes) > 0


def _name_by_place(grid: Grid) -> None:
    """Rows with no name of their own become `chromosome:position`, as in a VCF file."""
    titles = [grid.table.header[column] for column in grid.label_columns]
    found = [named(pattern, titles) for pattern in (CHROMOSOME_NAME, POSITION_NAME)]
    if all(found):
        chromosomes, positions = (list(grid.labels[titles.index(title)]) for title, *_ in found)
        unnamed = titles[0] in (found[0][0], found[1][0])
        if unnamed:
            grid.label_columns.append(grid.label_columns[0])
            grid.labels.append(list(grid.labels[0]))
        for row, name in enumerate(grid.labels[0]):
            if unnamed or name in ("", "."):
                grid.labels[0][row] = f"{chromosomes[row]}:{positions[row]}"


def _markers(grid: Grid, map_file: Upload | None, options: ReadOptions, lettered: bool) -> tuple[Markers, list[str]]:
    """Return what the table's own columns say of the markers, and the map where they say nothing."""
    titles = [grid.table.header[column] for column in grid.label_columns[1:]] if grid.markers_in_rows else []
    columns = dict(zip(titles, grid.labels[1:], strict=False))
    own = annotated(grid.markers, columns, grid.table, grid.lines, options, lettered)
    if not map_file:
        return own, []
    markers, warnings = mapped(grid.markers, open_map(map_file, options), options, lettered)
    if any(own.counted):
        markers = replace(markers, counted=own.counted, other=own.other)
    if any(own.chromosomes):
        markers = markers.with_map_of(own)
    return markers, warnings


def _letters(grid: Grid, markers: Markers, options: ReadOptions) -> tuple[Genotypes, Understood]:
    """Return the genotypes of calls in letters. Refuse fragment sizes, and letters that are no alleles."""
    misfits.refuse_an_allele_a_column(grid)
    file = grid.table.file
    written = sorted({text.upper() for text in grid.vocabulary} - NO_CALL - set(map(str.upper, options.missing_codes)))
    sizes = [text for text in written if needs_parents(text)]
    if sizes:
        raise DataError(
            "parents_needed",
            "{file} holds fragment sizes or bands, such as {calls:3}. They are coded from the parents of the cross: "
            "set `parents` to their two sample IDs, the resistant one first.",
            file=file,
            calls=sizes,
        )
    genotypes, notes = grid.letters(grid.samples, markers, options)
    unknown = NOT_NUCLEOTIDES.fullmatch("".join(written)) and any(text.strip("N/:|.-") for text in written)
    has_many_bad_calls = notes.bad_calls > FEW_BAD_CALLS + MOST_BAD_SHARE * genotypes.calls.size
    if not any(markers.counted) and (unknown or has_many_bad_calls):
        raise DataError(
            "unknown_letters",
            "{file} has calls such as {calls:8}, which are not nucleotides, A/H/B or X/Y at markers of two alleles. "
            "Write them so, or set `parents`; only a code for no call belongs in `missing`.",
            file=file,
            calls=written,
        )
    return genotypes, notes


def _dosages(grid: Grid, markers: Markers, options: ReadOptions) -> tuple[Genotypes, Understood]:
    calls = grid.calls()
    if not options.coding:
        refuse_undeclared_halves(calls, grid.table.file)
    genotypes = Genotypes(grid.samples, markers, calls, options.ploidy or 2)
    return genotypes, Understood(warnings=_doubts(grid.table.file, calls, options))


def _doubts(file: str, calls: np.ndarray, options: ReadOptions) -> list[str]:
    """Return warnings of a coding or ploidy other than the one used. A strong sign of one is refused."""
    most = calls.max()
    ploidy = options.ploidy or 2
    if most == MISSING:
        return [Notice("all_calls_missing", "Every call in {file} is missing.", file=file)]
    if most <= 1 < ploidy and not options.coding:
        if min(calls.shape) >= FEW and most > 0:
            raise DataError(
                "ambiguous_coding",
                "No value in {file} exceeds 1. Set `coding` to 0/0.5/1 if 1 is a homozygote or, if they are dosages, "
                "as in a backcross, to 0/1/2.",
                file=file,
            )
        return [
            Notice(
                "coding_assumed",
                "No value in {file} exceeds 1. They are read as dosages; set `coding=0/0.5/1` if 1 is a homozygote.",
                file=file,
            )
        ]
    if most <= 2 < ploidy:
        return [
            Notice(
                "calls_look_diploid",
                "No dosage in {file} exceeds 2, though the ploidy is {ploidy}. Check that the calls are not diploid.",
                file=file,
                ploidy=ploidy,
            )
        ]
    return []
