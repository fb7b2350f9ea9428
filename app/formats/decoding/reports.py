"""What the readers of labs' reports share: a first look, the settings that cannot apply, names and places."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from app.formats.decoding.grid import Grid, Labels, read_dosages, read_spellings
from app.formats.decoding.marker_map import is_map, mapped, open_map
from app.formats.notes import Understood, combined, warn_if
from app.formats.options import ReadOptions
from app.formats.text.layout import GLANCE
from app.formats.text.table import Table
from app.formats.upload import Upload
from models.base.errors import DataError
from models.base.notices import Notice
from models.cells.names import plain, require_unique
from models.cells.numerals import MISSING_NUMBERS, readings
from models.genotypes.genotypes import MISSING, Genotypes


def opens_with(file: Upload, is_sign: Callable[[list[str]], object]) -> bool:
    """Return whether one of the first rows is the sign of a format, perhaps with spaces between its cells."""
    return any(is_sign(row) or (len(row) == 1 and row[0] and is_sign(row[0].split())) for row in file.opening_rows)


def column_of(header: Sequence[str], *patterns: str) -> int | None:
    """Return the first column whose plain name matches a pattern. Earlier patterns are preferred."""
    names = {name: plain(name) for name in dict.fromkeys(header[:GLANCE])}  # a row of calls has few
    found = (name for pattern in patterns for name in names if re.fullmatch(pattern, names[name]))
    return next(map(header.index, found), None)


def only_report(files: list[Upload]) -> Upload:
    """Return the one file that was sent, and refuse several."""
    if len(files) > 1:
        raise DataError(
            "not_one_dataset",
            "{files} are not one dataset. Send one report at a time, and merge the datasets afterwards.",
            files=[file.name for file in files],
        )
    return files[0]


def report_and_map(
    files: list[Upload], recognises: Callable[[list[Upload]], bool], options: ReadOptions
) -> tuple[Upload, Table | None]:
    """Return a report, and the marker map that may come with it."""
    others = [file for file in files if not recognises([file])]
    if len(files) == 2 and len(others) == 1:
        return next(file for file in files if file not in others), open_map(others[0], options)
    return only_report(files), None


def with_map(genotypes: Genotypes, table: Table | None, options: ReadOptions) -> tuple[Genotypes, Understood]:
    """Return the genotypes at the map's places. Its alleles are not used: they may be of the other strand."""
    if table is None:
        return genotypes, Understood()
    if not is_map(table):
        raise DataError(
            "not_a_map",
            "{file} is no marker map. Beside a report, send only a table of marker, chrom and pos.",
            file=table.file,
        )
    places, warnings = mapped(genotypes.markers.names, table, options)
    return replace(genotypes, markers=genotypes.markers.with_map_of(places)), Understood(warnings=warnings)


def refuse_settings(file: str, what: str, options: ReadOptions, **allowed: Iterable[object]) -> None:
    """Refuse `coding` and `parents`, and any setting named in `allowed`, unless it has one of the values there."""
    for setting, values in ({"coding": (), "parents": ()} | allowed).items():
        value = getattr(options, setting)
        if value is not None and value not in values:
            raise DataError(
                "setting_does_not_apply",
                "{file} is {what}, to which {setting}={value} cannot apply. Leave `{setting}` unset.",
                file=file,
                what=what,
                setting=setting,
                value=value,
            )


def read_letters_or_dosages(
    open_report: Callable[[], Table], labels: Labels, options: ReadOptions, markers_in_rows: bool
) -> Grid:
    """Return a grid of letters.

    Numbers in their place mean different things to different tools, so they need a `coding`.
    """
    grid = read_spellings(open_report(), labels, markers_in_rows)
    spellings = {text for text in grid.vocabulary if text.upper() not in missing_calls(options)}
    if not spellings or not all(map(readings, spellings)):
        refuse_settings(grid.table.file, "written in letters", options)
        return grid
    refuse_settings(grid.table.file, "written in numbers", options, coding=[options.coding])
    if not options.coding:
        raise DataError(
            "numbers_for_letters",
            "{file} has numbers ({numbers}) where its format has letters. If they are dosages, set `coding` to 0/1/2, "
            "-1/0/1, 0/0.5/1 or 1/2/3.",
            file=grid.table.file,
            numbers=sorted(spellings),
        )
    return read_dosages(open_report(), labels, options, markers_in_rows)


def missing_calls(options: ReadOptions) -> dict[str, int]:
    """Return every spelling of no call, in upper case, each with the dosage MISSING."""
    return {code.upper(): MISSING for code in [*sorted(MISSING_NUMBERS), *options.missing_codes]}


def take_rows(grid: Grid, rows: list[int]) -> Grid:
    """Return the grid with only these rows."""
    if rows == list(range(len(grid.lines))):
        return grid
    labels = [[column[row] for row in rows] for column in grid.labels]
    return replace(grid, labels=labels, lines=[grid.lines[row] for row in rows], cells=grid.cells[rows])


def distinct_samples(grid: Grid) -> tuple[list[str], Understood]:
    """Return the grid's samples, with repeats of a name as `name#2`, `name#3`. Other faults in names are refused."""
    samples = []
    taken = set(grid.samples)
    copies = Counter[str]()
    for name in grid.samples:
        copies[name] += 1
        while copies[name] > 1 and f"{name}#{copies[name]}" in taken:
            copies[name] += 1
        samples.append(f"{name}#{copies[name]}" if name and copies[name] > 1 else name)

    require_unique(samples, "sample ID", grid.column if grid.markers_in_rows else grid.row)
    require_unique(grid.markers, "marker name", grid.row if grid.markers_in_rows else grid.column)
    repeated = [name for name, count in copies.items() if count > 1]
    return samples, warn_if(
        repeated,
        Notice(
            "repeated_samples_kept",
            "{count} sample names are repeated: {samples}. Each copy is kept: the first under its name, the next with "
            "#2 after it, and so on.",
            count=len(repeated),
            samples=repeated,
        ),
    )


def understood(table: Table, orientation: str, coding: str, *notes: Understood) -> Understood:
    """Return the notes of a report: its layout and coding, and the other `notes`."""
    layout = Understood(orientation=orientation, separator=table.separator, header_row=table.header_line)
    return combined(layout, Understood(coding=coding), *notes)
