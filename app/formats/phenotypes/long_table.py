"""Long tables, with an observation a row, made wide without losing or merging any."""

import re
from collections import Counter
from dataclasses import replace

from app.formats.options import ReadOptions
from app.formats.phenotypes.phenotype_limits import check_size
from models.base.errors import DataError
from models.base.notices import LONGEST_QUOTE
from models.cells.names import named, require_unique
from models.cells.phenotypes import Phenotypes

TRAIT = r"trait|(observation)?variable|vari[aá]vel|caract[eè]re?|car[aá]c?ter|caracter[ií]stica"
TRAIT_NAME = re.compile(rf"({TRAIT})s?(name)?")
VALUE_NAME = re.compile(r"(trait|observation|phenotype)?values?|valor|valeur|score|result|measurement")
PER_OBSERVATION = re.compile(
    r"(observation)?(timestamp|time)|person|operator|collector|observer|scorer|uploadedby|devicename|geocoordinates"
    rf"|gps|units?|scale|notes?|comments?|remarks?|attached\w+|(observation|{TRAIT})(db)?id"
)
FIELD_BOOK_STAMPS = "timestamp", "person", "location"
FIELD_BOOK = re.compile("|".join(FIELD_BOOK_STAMPS))  # there, a location is where the device stood


def long_columns(file: str, names: list[str], options: ReadOptions) -> tuple[str, str] | None:
    """Return the column of trait names and that of values, or None if the table is wide."""
    names = [name for name in names if name != options.id_column]
    traits = named(TRAIT_NAME, names)
    values = named(VALUE_NAME, names)
    if options.layout == "wide" or not (options.layout or (traits and values)):
        return None
    if len(traits) == len(values) == 1:
        return traits[0], values[0]
    if options.layout and len(names) > 1 and set(traits) <= {names[-2]} and set(values) <= {names[-1]}:
        return names[-2], names[-1]
    raise DataError(
        "unclear_long_layout",
        "{file}: which of the columns {columns} hold trait names and values is unclear. "
        "Name just those two {trait} and {value}, or set `layout=wide`.",
        file=file,
        columns=traits + values or names,
        trait="`trait`",
        value="`value`",
    )


def widen(long: Phenotypes, trait_column: str, value_column: str) -> Phenotypes:
    """Return a record for each plot, or whatever the other columns describe, and one more for each repeat."""
    names = [name for name in long.columns if name not in (trait_column, value_column)]
    stamps = named(FIELD_BOOK, names)
    is_field_book = len(stamps) == len(FIELD_BOOK_STAMPS)
    details = {*named(PER_OBSERVATION, names), *(stamps if is_field_book else [])} - {long.id_column}
    traits = [trait or "" for trait in long.columns[trait_column]]
    for row, (trait, value) in enumerate(zip(traits, long.columns[value_column], strict=True)):
        if value and not trait:
            raise DataError(
                "blank_trait",
                "{place}: the value {value!r} has no trait. Fill it in.",
                place=long.place(row, trait_column),
                value=value[:LONGEST_QUOTE],
            )

    units = zip(*(long.columns[name] for name in names if name not in details), strict=True)
    repeats: Counter[tuple] = Counter()
    records: dict[tuple, dict[str, int]] = {}  # for each record, the row of each of its traits
    for row, (unit, trait) in enumerate(zip(units, traits, strict=True)):
        repeats[unit, trait] += 1
        records.setdefault((unit, repeats[unit, trait]), {})[trait] = row
    firsts = [min(rows.values()) for rows in records.values()]

    def is_shared(name: str) -> bool:
        return all(len({long.columns[name][row] for row in rows.values()}) == 1 for rows in records.values())

    varying = [name for name in names if name in details and not is_shared(name)]
    shared = {name: [long.columns[name][row] for row in firsts] for name in names if name not in varying}
    distinct = list(filter(None, dict.fromkeys(traits)))
    check_size(long.file, len(records), len(shared) + len(distinct) * (1 + len(varying)))
    spread = [(trait, value_column, trait) for trait in distinct]
    spread += [(f"{name} ({trait})", name, trait) for name in varying for trait in distinct]
    require_unique(
        [*shared, *(name for name, _, _ in spread)],
        "column name",
        lambda i: f"{long.file}, the header" if i < len(shared) else f"{long.file}, column {trait_column!r}",
    )
    rows_of = {trait: [rows.get(trait) for rows in records.values()] for trait in distinct}
    columns = {
        name: [None if row is None else long.columns[source][row] for row in rows_of[trait]]
        for name, source, trait in spread
    }
    return replace(
        long,
        ids=[long.ids[row] for row in firsts],
        lines=[long.lines[row] for row in firsts],
        columns=shared | columns,
        trait_lines={
            trait: [long.lines[first if row is None else row] for first, row in zip(firsts, rows, strict=True)]
            for trait, rows in rows_of.items()
        },
    )
