"""From a table's columns to records, each with the ID of its plant."""

from app.formats.notes import Understood, combined, warn_if
from app.formats.options import ReadOptions
from app.formats.phenotypes.long_table import long_columns, widen
from models.base.errors import DataError
from models.base.notices import Notice
from models.cells.id_column import ROW_NUMBER, Cells, best_id_names, likely_columns, question, with_ids_from
from models.cells.names import find_column
from models.cells.phenotypes import Phenotypes
from models.cells.spellings import respelled


def from_columns(
    file: str, columns: dict[str, Cells], lines: list[int], options: ReadOptions
) -> tuple[Phenotypes, Understood]:
    """Return the records in a wide or long table of cells, and what was understood.

    Where several columns could hold the IDs, the first stands in until genotypes or the user decide.
    """
    long = long_columns(file, list(columns), options)
    others = {name: cells for name, cells in columns.items() if name not in (long or ())}
    if not others:
        raise DataError(
            "no_id_column",
            "{file} has traits and values but no IDs. Add a column {column}, or set `layout=wide`.",
            file=file,
            column="`id`",
        )
    if options.id_column == ROW_NUMBER and ROW_NUMBER not in columns:
        columns[ROW_NUMBER] = others[ROW_NUMBER] = list(map(str, lines))
    if options.id_column:
        likely = [find_column(options.id_column, list(others), file)]
    else:
        likely = likely_columns(others | {long[1]: []} if long else others)
    id_column = next((name for name in likely if name in columns and all(columns[name])), likely[0])
    phenotypes = Phenotypes(file, id_column, [], lines, columns, options.missing_codes, options.decimal)
    phenotypes, spellings = respelled(with_ids_from(phenotypes, id_column), likely)
    layout = Understood(layout="wide")
    if long:
        trait_column, value_column = long
        layout = Understood(layout="long", trait_column=trait_column, value_column=value_column)
        phenotypes = widen(phenotypes, trait_column, value_column)
    ids = _id_notes(file, list(others), likely, options)
    return phenotypes, combined(layout, ids, Understood(warnings=spellings))


def _id_notes(file: str, names: list[str], likely: list[str], options: ReadOptions) -> Understood:
    if options.id_column:
        return Understood(id_column=likely[0], id_declared=True)
    if len(likely) > 1:
        asked = Notice(
            "unclear_id_column",
            "{question} Beside genotypes, there is no need if just one matches their IDs.",
            question=question(file, likely),
        )
        return Understood(id_column=None, id_declared=False, id_candidates=likely, warnings=[asked])
    passed_over = [name for name in best_id_names(names) if name not in likely]
    warning = Notice(
        "id_column_passed_over",
        "{file}: the IDs are taken from {column!r}, since {passed_over} seems to number rows, sites or "
        "places in a plot. If that is wrong, set `id_column`.",
        file=file,
        column=likely[0],
        passed_over=passed_over,
    )
    return combined(Understood(id_column=likely[0], id_declared=False), warn_if(passed_over, warning))
