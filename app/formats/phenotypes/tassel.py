"""TASSEL's files of traits, in both forms::

    <Phenotype>                 <Trait>             rust    rust
    taxa    factor  data        <Header name=env>   north   south
    Taxa    env     rust        P1                  3       -999
    P1      north   3

On the right, the columns of each environment become a record of their own, as on the left.
"""

import re
from collections import defaultdict
from collections.abc import Iterator

from app.formats.notes import Understood, combined
from app.formats.options import ReadOptions
from app.formats.phenotypes.columns import from_columns
from app.formats.phenotypes.phenotype_limits import check_size
from app.formats.phenotypes.phenotype_table import only_file
from app.formats.text.layout import Row
from app.formats.text.table import Table, find_table, no_rows
from app.formats.upload import Upload
from models.cells.names import require_unique
from models.cells.phenotypes import Phenotypes

SIGN = re.compile(r"(?i)<(phenotype|trait)>")
TAG = re.compile(r"(?i)<(data|covariate|factor|numeric|use|format|header\b[^>]*)>?")
FACTOR = re.compile(r"(?i)<header name ?= ?(.+?) ?>")
TYPES = {"taxa", "data", "factor", "covariate"}
MISSING = re.compile(r"-999(\.0*)?|")  # beside NaN, NA and the like, which are missing in any table
TAXA = "Taxa"


def recognises(files: list[Upload]) -> bool:
    """Return whether one of a file's first rows starts with TASSEL's tag."""
    return any(SIGN.match(cells[0]) for file in files for cells in file.opening_rows)


def read_phenotypes(files: list[Upload], options: ReadOptions) -> tuple[Phenotypes, Understood]:
    """Return a record for each taxon in each environment, and what was understood."""
    wanted = "TASSEL's header: <Trait> and the traits' names, or <Phenotype> above a row of taxa, data and the like"
    table = find_table(only_file(files), options, _is_header, wanted)
    factors, rows = _factors_and_rows(table)
    types = [title.lower() for title in table.header]
    if types[0] == "<trait>":
        header_line = table.header_line
        names = [TAXA, *table.header[1:]]
        taxa = 0
    else:
        header_line, names = rows.pop(0) if rows else (table.header_line, [])
        taxa = types.index("taxa")
    if not rows:
        raise no_rows(table.file, header_line)

    # Group the columns by environment, which is a combination of the factors' levels.
    environments: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for column in range(len(names)):
        if column != taxa:
            environments[tuple(levels[column] for levels in factors.values())].append(column)
    traits = list(dict.fromkeys(name for column, name in enumerate(names) if column != taxa))
    check_size(table.file, len(rows) * len(environments), 1 + len(factors) + len(traits))

    # Stack the environments, with a record for each taxon in each.
    columns: dict[str, list[str | None]] = {name: [] for name in [names[taxa], *factors, *traits]}
    lines = []
    for levels, own in environments.items():
        titles = [names[taxa], *factors, *(names[column] for column in own)]
        require_unique(titles, "column name", lambda _: f"{table.file}, row {header_line}")
        for line, cells in rows:
            scores = (None if MISSING.fullmatch(cells[column]) else cells[column] for column in own)
            record = dict(zip(titles, [cells[taxa], *levels, *scores], strict=True))
            for name, its_cells in columns.items():
                its_cells.append(record.get(name))
            lines.append(line)
    declared = options.model_copy(update={"id_column": options.id_column or names[taxa], "layout": "wide"})
    phenotypes, understood = from_columns(table.file, columns, lines, declared)
    return phenotypes, combined(Understood(separator=table.separator, header_row=header_line), understood)


def _is_header(cells: list[str]) -> bool:
    titles = [cell.lower() for cell in cells]
    return len(titles) > 1 and (titles[0] == "<trait>" or (titles.count("taxa") == 1 and set(titles) <= TYPES))


def _factors_and_rows(table: Table) -> tuple[dict[str, list[str]], list[Row]]:
    """Each `<Header name=...>` with its level in each column, and the rows that have no tag."""
    factors = {}
    rows = []
    for line, cells in _every_row(table):
        factor = FACTOR.fullmatch(cells[0])
        if factor:
            table.check_width(line, cells)
            factors[factor[1]] = cells
        elif line > table.header_line and not TAG.fullmatch(cells[0]):
            table.check_width(line, cells)
            rows.append((line, cells[: len(table.header)]))
            check_size(table.file, len(rows), len(table.header))
    return factors, rows


def _every_row(table: Table) -> Iterator[Row]:
    """The rows above and below the header. Where spaces separate cells, a tag that holds one is joined again."""
    below = ((line, table.split(line, text)) for line, text in table.lines())
    for rows in table.preamble, below:
        for line, cells in rows:
            yield line, [" ".join(cells[:2]), *cells[2:]] if cells[0].lower() == "<header" else cells
