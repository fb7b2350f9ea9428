"""The body of a table of calls: a few columns of labels, and a matrix of cells read at the speed of compiled code.

A reader opens a `Table` (with `find_table`), and then::

    grid = read_spellings(table, 11, markers_in_rows=True)  # 11 columns of labels, the first the row's name
    markers = Markers(grid.markers, ...)  # from grid.labels
    genotypes, notes = grid.letters(grid.samples, markers, options)

For numbers, `read_dosages(...).calls()`. For a lab's own codes, `read_spellings(...).translate({"0": 0, ...})`.
Names are not checked until `require_unique_names`, since some reports repeat them.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, islice

import numpy as np

from app.formats import limits
from app.formats.codings import DOSAGE, SYMBOLS, first_stray, to_dosages
from app.formats.decoding.dosage_cells import SLOTS, intern_row, parse_row, word_table
from app.formats.decoding.letters import decode_letters
from app.formats.decoding.strays import Strays
from app.formats.decoding.symbol_codings import coding_of_calls
from app.formats.decoding.symbols import decode_symbols
from app.formats.notes import Understood
from app.formats.options import ReadOptions
from app.formats.text.table import Table
from models.base.errors import DataError
from models.base.notices import LONGEST_QUOTE
from models.cells.names import require_unique
from models.cells.numerals import MISSING_NUMBERS, code_values
from models.genotypes.genotypes import Genotypes, Markers

BLOCK_CELLS = 2**18  # parsed before they are packed
RESERVED_CELLS = 2**28  # the most that are set aside before their rows are seen
GROWTH = 1.5  # of the room for rows, when more come than were expected
FEWEST_IN_BLOCK = 64  # columns, which fill a line of the processor's cache

Labels = int | Sequence[int]  # how many leading columns are labels, or their indices; the first names the row
Lines = list[tuple[int, str]]


@dataclass(frozen=True)
class Grid:
    table: Table
    markers_in_rows: bool
    label_columns: list[int]
    cell_columns: list[int]
    labels: list[list[str]]  # a list for each label column, with a cell for each row
    lines: list[int] = field(default_factory=list)  # each row's line number
    vocabulary: list[str] = field(default_factory=list)  # trimmed, in their own case; none for dosages
    cells: np.ndarray = field(default_factory=lambda: np.empty((0, 0)))  # as in the file: codes, or dosages

    @property
    def samples(self) -> list[str]:
        """The samples' names, whichever way the table lies."""
        return self._column_names if self.markers_in_rows else self.labels[0]

    @property
    def markers(self) -> list[str]:
        """The markers' names, whichever way the table lies."""
        return self.labels[0] if self.markers_in_rows else self._column_names

    @property
    def by_sample(self) -> np.ndarray:
        """A view of the cells with a sample a row."""
        return self.cells.T if self.markers_in_rows else self.cells

    def calls(self) -> np.ndarray:
        """Return the cells with a sample a row, in C order."""
        return _in_c_order(self.cells.T, self.cells.dtype, np.asarray) if self.markers_in_rows else self.cells

    def letters(self, samples: list[str], markers: Markers, options: ReadOptions) -> tuple[Genotypes, Understood]:
        """Return the cells as calls in letters, with the notes of `decode_letters`."""
        return decode_letters(
            self.by_sample, self.vocabulary, samples, markers, options.ploidy, self.place, options.missing_codes
        )

    def symbol_coding(self, options: ReadOptions) -> str | None:
        """Return the symbols that the cells are declared or seen to be written in, if any."""
        if options.coding in SYMBOLS:
            return options.coding
        return coding_of_calls(self.by_sample, self.vocabulary, options.missing_codes)

    def symbols(
        self, samples: list[str], markers: Markers, coding: str, options: ReadOptions
    ) -> tuple[Genotypes, Understood]:
        """Return the cells as calls in the symbols of a coding, with the notes of `decode_symbols`."""
        return decode_symbols(
            self.by_sample, self.vocabulary, samples, markers, coding, self.place, options.missing_codes, options.ploidy
        )

    def translate(self, dosages: Mapping[str, int]) -> np.ndarray:
        """Return the calls, a sample a row, given the dosage of each spelling in upper case. Refuse any other."""
        unknown = [code for code, spelling in enumerate(self.vocabulary) if spelling.upper() not in dosages]
        if unknown:
            raise DataError(
                "not_a_call",
                "{place}: {call!r} is not a call here. Such cells: {count:,} of {total:,}. Write one of {calls:12}; "
                "only a code for no call belongs in `missing`.",
                place=self.first_cell_with(unknown[0]),
                call=self.vocabulary[unknown[0]][:LONGEST_QUOTE],
                count=np.isin(self.cells, unknown).sum(),
                total=self.cells.size,
                calls=dosages,
            )
        lookup = np.array([dosages[spelling.upper()] for spelling in self.vocabulary], np.int8)
        return _in_c_order(self.by_sample, lookup.dtype, lookup.take)

    def place(self, sample: int, marker: int) -> str:
        """Return where the call of a sample and a marker stands, for a message."""
        return self.cell(marker, sample) if self.markers_in_rows else self.cell(sample, marker)

    def cell(self, row: int, column: int) -> str:
        """Return where a cell stands, given its row and column in the grid."""
        names = self.labels[0][row], self.table.header[self.cell_columns[column]]
        sample, marker = names[::-1] if self.markers_in_rows else names
        return f"{self.row(row)}, sample {sample!r}, marker {marker!r}"

    def first_cell_with(self, code: int) -> str:
        """Return where a spelling first occurs."""
        return self.cell(*divmod(int((self.cells == code).argmax()), self.cells.shape[1]))

    def column(self, column: int) -> str:
        """Return where a column's title stands."""
        return f"{self.table.file}, row {self.table.header_line}, column {self.cell_columns[column] + 1}"

    def row(self, row: int) -> str:
        """Return where a row stands."""
        return f"{self.table.file}, row {self.lines[row]}"

    def require_unique_names(self, rows_may_repeat: bool = False) -> None:
        """Refuse a blank or repeated name of a sample or a marker."""
        down, across = ("marker name", "sample ID") if self.markers_in_rows else ("sample ID", "marker name")
        require_unique(self._column_names, across, self.column)
        if not rows_may_repeat:
            require_unique(self.labels[0], down, self.row)
        elif "" in self.labels[0]:
            place = self.row(self.labels[0].index(""))
            raise DataError("blank_name", "{place}: the {what} is blank. Fill it in.", place=place, what=down)

    @property
    def _column_names(self) -> list[str]:
        return [self.table.header[column] for column in self.cell_columns]


def read_spellings(table: Table, labels: Labels, markers_in_rows: bool = False) -> Grid:
    """Return the table's cells as codes into a vocabulary of their distinct spellings: uint8, or uint16 if need be."""
    grid = _empty_grid(table, labels, markers_in_rows)
    slots = np.zeros((SLOTS + 1, 2), np.int64)
    spans = np.empty((limits.MOST_SPELLINGS, 2), np.int64)

    def parse(text: np.ndarray, separator: int, is_label: np.ndarray, codes: np.ndarray) -> tuple[int, int]:
        count, labels_end, known = intern_row(text, separator, is_label, codes, slots, spans)
        if known > len(grid.vocabulary):
            limits.require_within(table.file, known, limits.MOST_SPELLINGS, "different calls")
            grid.vocabulary.extend(text[a:b].tobytes().decode() for a, b in spans[len(grid.vocabulary) : known])
        return count, labels_end

    blocks = _blocks(grid, np.uint16, parse)
    return _joined(grid, (codes if len(grid.vocabulary) > 256 else codes.astype(np.uint8) for _, codes in blocks))


def read_dosages(table: Table, labels: Labels, options: ReadOptions, markers_in_rows: bool = False) -> Grid:
    """Return the table's cells as dosages, checked against the coding and ploidy: int8, or float32 if need be."""
    grid = _empty_grid(table, labels, markers_in_rows)
    words = word_table([*MISSING_NUMBERS, *options.missing_codes])
    codes = code_values(options.missing_codes)

    coding = options.coding or DOSAGE
    ploidy = options.ploidy or 2

    def numbers() -> Iterator[tuple[Lines, np.ndarray]]:
        for lines, values in _blocks(grid, np.float32, partial(parse_row, words)):
            if codes:
                values[np.isin(values, np.array(codes, np.float32))] = np.nan
            yield lines, values

    def dosages(blocks: Iterator[tuple[Lines, np.ndarray]]) -> Iterator[np.ndarray]:
        for lines, values in blocks:
            stray = first_stray(values, coding, ploidy)
            if stray:
                raise _refusal_of_strays(grid, chain([(lines, values)], blocks), stray, coding, ploidy)
            yield to_dosages(values, coding, ploidy)

    return _joined(grid, dosages(numbers()))


def _refusal_of_strays(
    grid: Grid, blocks: Iterator[tuple[Lines, np.ndarray]], first: tuple[int, int], coding: str, ploidy: int
) -> DataError:
    """Return the refusal of values outside the coding. `blocks` run from the `first` such value to the end."""
    lines, values = next(blocks)
    row, column = first
    earlier_rows = len(grid.lines) - len(lines)
    text = grid.table.split(*lines[row])[grid.cell_columns[column]]
    strays = Strays(coding, ploidy, earlier_rows * values.shape[1])
    across = grid.markers
    for _, block in chain([(lines, values)], blocks):
        if grid.markers_in_rows:
            strays.add(block.T, grid.markers[-len(block) :])
        else:
            strays.add(block, across)
    return strays.refusal(grid.cell(earlier_rows + row, column), values[row, column], text)


def _empty_grid(table: Table, labels: Labels, markers_in_rows: bool) -> Grid:
    """Return a grid with no rows yet, whose columns are divided into labels and calls."""
    chosen = list(range(labels) if isinstance(labels, int) else labels)
    others = sorted(set(range(len(table.header))) - set(chosen))
    if not others:
        raise DataError(
            "no_calls",
            "{file} has no {what} columns, only {columns}. Send the calls too, and separate cells by commas, "
            "semicolons or tabs.",
            file=table.file,
            what="sample" if markers_in_rows else "marker",
            columns=table.header,
        )
    return Grid(table, markers_in_rows, chosen, others, [[] for _ in chosen])


def _blocks(grid: Grid, dtype: type, parse: Callable[..., tuple[int, int]]) -> Iterator[tuple[Lines, np.ndarray]]:
    """Parse the rows a block at a time, adding their labels and line numbers to the grid."""
    table = grid.table
    width = len(grid.table.header)
    is_label = np.zeros(width, bool)
    is_label[grid.label_columns] = True
    lines = table.lines()
    separator = ord(table.separator)
    last_label = max(grid.label_columns)
    while True:
        block: Lines = []
        cells: np.ndarray = np.empty((BLOCK_CELLS // width + 1, len(grid.cell_columns)), dtype)
        for row, (number, line) in zip(cells, islice(lines, len(cells)), strict=False):
            text = line.encode(errors="replace")
            count, labels_end = parse(np.frombuffer(text, np.uint8), separator, is_label, row)
            if count != width:
                table.check_width(number, table.split(number, line))
                raise DataError(
                    "stray_quote", "{file}, row {row} has a stray quote. Remove it.", file=table.file, row=number
                )
            labels = table.split(number, text[:labels_end].decode()) + [""] * last_label
            for found, column in zip(grid.labels, grid.label_columns, strict=True):
                found.append(labels[column])
            grid.lines.append(number)
            block.append((number, line))
        if not block:
            return
        limits.require_within(table.file, len(grid.lines), limits.MOST_ROWS, "rows")
        limits.require_within(table.file, len(grid.lines) * cells.shape[1], limits.MOST_CALLS, "calls")
        yield block, cells[: len(block)]


def _joined(grid: Grid, blocks: Iterator[np.ndarray]) -> Grid:
    """Return the grid with its blocks in one matrix, of the widest type among them.

    Rows never filled cost no memory.
    """
    width = len(grid.cell_columns)
    expected = min(grid.table.expected_rows, RESERVED_CELLS // width)
    cells = np.empty((0, width), np.int8)
    filled = 0
    for block in blocks:
        end = filled + len(block)
        if end > len(cells) or block.itemsize > cells.itemsize:
            dtype = max(block.dtype, cells.dtype, key=lambda each: each.itemsize)
            earlier = cells
            cells = np.empty((expected if end <= expected else int(GROWTH * end), width), dtype)
            cells[:filled] = earlier[:filled]
            del earlier
        cells[filled:end] = block
        filled = end
    if not filled:
        raise DataError(
            "no_rows", "{file} has a header and no rows below it. Send the whole table.", file=grid.table.file
        )
    return replace(grid, cells=cells[:filled])


def _in_c_order(cells: np.ndarray, dtype: np.dtype, convert: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """Convert and copy a few columns at a time, so that a transposition stays in the processor's cache."""
    calls = np.empty(cells.shape, dtype)
    step = max(FEWEST_IN_BLOCK, BLOCK_CELLS // len(cells))
    for start in range(0, cells.shape[1], step):
        calls[:, start : start + step] = convert(cells[:, start : start + step])
    return calls
