"""Plain tables that would read without an error, and wrongly."""

import re

from app.formats.decoding.grid import Grid
from models.base.errors import DataError
from models.cells.names import CHROMOSOME_NAME, LAYOUT_NAME, PARENT_NAME, POSITION_NAME, named

STATISTIC_NAME = re.compile(r"callrate|missing(ness|rate)|pmiss|het|heterozygosity|hetrate|maf(all)?|pic")
DESIGN_NAME = re.compile(f"{LAYOUT_NAME.pattern}|{PARENT_NAME.pattern}|sex|group|pop")
DART_SNP = re.compile(r"\d+\|F\|\d+-")
HALF = re.compile(r"(.+?)(?:[._ -](?:allele)?[12ab])?", re.IGNORECASE)
EDGE = 20  # names at either end that are looked at
LEADING = 3  # names, among which a marker's chromosome and position would stand
HALVES_CHECKED = 4 * EDGE  # names: enough pairs to rule out chance


def refuse_what_is_no_call(grid: Grid, coding: str | None) -> None:
    """Refuse a table whose places, statistics, design columns or DArT scores would be read as calls."""
    file = grid.table.file
    markers = grid.markers
    samples = grid.samples
    places = [
        name
        for pattern in (CHROMOSOME_NAME, POSITION_NAME)
        for name in named(pattern, samples[:LEADING])
        if len(name) > 2
    ]
    statistics = named(STATISTIC_NAME, markers[:EDGE] + markers[-EDGE:] + samples[:EDGE] + samples[-EDGE:])
    words = [] if grid.markers_in_rows else [name for name in markers[:EDGE] if not name[-1].isdigit()]  # not `loc1`
    strays = places + statistics + named(DESIGN_NAME, words)
    if strays:
        raise DataError(
            "labels_among_calls",
            "{file}: {names} would be read as calls. Remove that, or rename it.",
            file=file,
            names=dict.fromkeys(strays),
        )
    if not coding and all(map(DART_SNP.match, markers[:EDGE])):
        raise DataError(
            "ambiguous_coding",
            "{file} has DArTseq's markers, whose reports write a heterozygote as 2. Send the report as it came or, if "
            "these are dosages, set `coding` to 0/1/2.",
            file=file,
        )


def refuse_an_allele_a_column(grid: Grid) -> None:
    """Refuse a table that gives each allele its own cell, where each half of a call would pass for a homozygote."""
    for names in (grid.markers, grid.samples):
        stems = [found[1] for found in map(HALF.fullmatch, names[:HALVES_CHECKED]) if found]
        if (
            len(stems) > 2
            and stems[::2] == stems[1::2]
            and all(len(text.strip()) < 2 or text == "NA" for text in grid.vocabulary)
        ):
            raise DataError(
                "one_allele_a_cell",
                "{file} seems to give each allele a cell of its own: {names:4}. Join the two in one cell, as in 'A/G'.",
                file=grid.table.file,
                names=names,
            )
