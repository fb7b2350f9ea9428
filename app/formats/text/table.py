"""A delimited text file: finding its table among titles and notes, and reading that a row at a time."""

import csv
import io
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import TypeVar

from app.formats import limits
from app.formats.notes import Understood, combined
from app.formats.options import ReadOptions
from app.formats.text import closing, layout
from app.formats.text.layout import BLANK, Row, cell_at, extent
from app.formats.upload import SEPARATORS, Upload
from models.base.errors import DataError
from models.base.notices import LONGEST_QUOTE, Notice, examples

Content = TypeVar("Content", str, list[str])  # a line, or its cells

END = "\0"  # a line put after the last, which no text holds
MOST_PREAMBLE_LINES = 10**5
WIDE = 500  # columns, past which only the starts of earlier rows are kept
CHARACTERS_COMPARED = 400  # of a line: enough for the cells that tell a closing row from a record
BATCH_ROWS = 100  # taken at once from a narrow table, which is quicker than one by one
TOP_LINES = 100  # that are filled: enough to pass any titles
FEWEST_TOP_LINES = 8  # however long they are
TOP_CHARACTERS = 2**19  # past which the fewest will do


@dataclass
class Margins:
    """What surrounds a plain table, and what of it has been left out so far."""

    own: list[int]  # the file's columns that are the table's
    takes_remarks: bool  # words right after a row's last cell are a remark, and no sign of a stray separator
    occupied: bool  # the first lines have cells outside the table
    open_ended: bool  # the last rows may be statistics or notes
    warnings: list[Notice]
    notes: list[tuple[int, str]] = field(default_factory=list)  # the cells beside the table, each with its line

    def cut(self, line: int, cells: list[str]) -> list[str]:
        """Return a row without the notes beside it. One with a number or a call out there is left to be refused."""
        width = self.own[-1] + 1
        following = cell_at(cells, width)
        if len(cells) < width or (following and (layout.is_datum(following) or not self.takes_remarks)):
            return cells
        return self.take(line, cells)

    def take(self, line: int, cells: list[str]) -> list[str]:
        """Return a row's cells in the table's own columns, and note the others."""
        width = self.own[-1] + 1
        outside = cells[width:]
        if len(self.own) < width:
            outside = [cells[column] for column in sorted(set(range(width)).difference(self.own))] + outside
        self.notes += [(line, cell) for cell in outside if cell]
        return [cells[column] for column in self.own]


@dataclass(frozen=True)
class Table:
    """A table whose records are yet to be read, once, through `lines` or `rows`."""

    file: str
    separator: str
    header: list[str]  # an unnamed column is ""
    header_line: int
    bare_row_names: bool  # the header has no cell for the first column, and no quotes to show that R wrote it
    skipped: int  # the lines above `rest`
    rest: Iterator[str]
    preamble: list[Row] = field(default_factory=list)  # the rows above the header
    expected_rows: int = 0  # a hint for reserving memory
    margins: Margins | None = None  # none in a format whose header is known

    def lines(self) -> Iterator[tuple[int, str]]:
        """Return the text of each record, with its line number."""
        lines: Iterator[tuple[int, str]] = enumerate(self.rest, self.skipped + 1)
        if self.margins and self.margins.occupied:
            lines = ((line, self._without_notes(self.margins, line, text)) for line, text in lines)
        lines = (row for row in lines if not BLANK.fullmatch(row[1]))
        return self._until_closing(lines, CHARACTERS_COMPARED, self._start)

    def rows(self) -> Iterator[Row]:
        """Yield the cells of each record, with its line number."""
        rows = _rows(self.file, self.rest, self.separator, self.skipped)
        width = len(self.header)
        if self.margins:
            rows = self._cut_rows(self.margins, rows)
        for row in self._until_closing(rows, closing.COLUMNS_COMPARED, list):
            if len(row[1]) != width:
                self.check_width(*row)
            yield row

    def split(self, line: int, text: str) -> list[str]:
        """Return the trimmed cells of one record's text."""
        if len(text) > limits.MOST_COLUMNS:
            _require_narrow(self.file, [text], self.separator)
        if '"' not in text and self.separator != " ":
            cells = [cell.strip() for cell in text.split(self.separator)]
            return cells if any(cells) else [""]
        return next(_rows(self.file, [text], self.separator, line - 1), (line, [""]))[1]

    def check_width(self, line: int, cells: list[str]) -> None:
        """Refuse a row that has fewer cells than the header, or more filled ones."""
        if len(cells) < len(self.header) or extent(cells) > len(self.header):
            raise DataError(
                "row_width",
                "{file}, row {row} (starting {start!r}) has {cells} cells, but the header in row {header_row} has "
                "{columns}. Give each column a name and each row one cell a column, and quote cells that hold "
                "{separator!r}. If the table starts or ends elsewhere, set `header_row` or `last_row`.",
                file=self.file,
                row=line,
                start=cells[0][:LONGEST_QUOTE],
                cells=len(cells),
                header_row=self.header_line,
                columns=len(self.header),
                separator=self.separator,
            )

    def understood(self) -> Understood:
        """Return where the table was, and what was left out. Ask after the records have been read."""
        warnings = list(self.margins.warnings) if self.margins else []
        if self.bare_row_names:
            warnings.append(
                Notice(
                    "row_names",
                    "The header of {file} is one cell short, so the first column is read as row names.",
                    file=self.file,
                )
            )
        if self.margins and self.margins.notes:
            lines, cells = zip(*self.margins.notes, strict=True)
            warnings.append(
                Notice(
                    "side_notes_left_out",
                    "{file}: notes beside the table are left out, from row {row}: {notes}.",
                    file=self.file,
                    row=lines[0],
                    notes=list(dict.fromkeys(cells)),
                )
            )
        notes = Understood(separator=self.separator, header_row=self.header_line, warnings=warnings)
        if self.margins and self.preamble:
            notes = combined(notes, Understood(titles_left_out=examples(layout.first_cells(self.preamble))))
        return notes

    def _start(self, text: str) -> list[str]:
        """The first cells of a line that may be cut short."""
        if '"' in text or self.separator == " ":
            return _cells(text, self.separator)
        return [cell.strip() for cell in text.split(self.separator, closing.COLUMNS_COMPARED)]

    def _cut_rows(self, margins: Margins, rows: Iterator[Row]) -> Iterator[Row]:
        """Yield the rows without the notes beside them, and none that holds only notes."""
        width = len(self.header)
        for row in rows:
            if len(row[1]) <= width:
                yield row
                continue
            line, cells = row
            own = margins.cut(line, cells)
            if any(own):
                yield line, own

    def _without_notes(self, margins: Margins, line: int, text: str) -> str:
        """Return a line's text without the notes beside it."""
        width = len(self.header)
        if margins.own[-1] < width and text.rstrip(self.separator + "\n").count(self.separator) < width:
            return text
        written = io.StringIO()
        cells = margins.cut(line, self.split(line, text))
        csv.writer(written, delimiter=self.separator, lineterminator="\n").writerow(cells)
        return written.getvalue()

    def _until_closing(
        self, rows: Iterator[tuple[int, Content]], compared: int, cells_of: Callable[[Content], list[str]]
    ) -> Iterator[tuple[int, Content]]:
        """The rows that are records. The last ones are held back until their starts are compared with earlier rows'."""
        if not (self.margins and self.margins.open_ended):
            yield from rows
            return
        held: list[tuple[int, Content]] = []
        earlier: deque[tuple[int, Content]] = deque(maxlen=closing.ROWS_COMPARED)
        wide = len(self.header) > WIDE
        while batch := list(islice(rows, 1 if wide else BATCH_ROWS)):
            held += batch
            records = held[: -closing.MOST_ROWS]
            held = held[-closing.MOST_ROWS :]
            earlier.extend([(line, content[:compared]) for line, content in records] if wide else records)
            yield from records
        starts = [(line, cells_of(content[:compared])) for line, content in held]
        if not closing.ends_in_a_record([cells for _, cells in starts]):
            above = [(line, cells_of(content[:compared])) for line, content in earlier]
            left_out, warnings = closing.closing_rows(self.file, above + starts)
            self.margins.warnings += warnings
            held = [row for row in held if row[0] not in left_out]
        yield from held


def find_table(
    upload: Upload,
    options: ReadOptions,
    is_header: Callable[[list[str]], object] | None = None,
    wanted: str = "",
    two_row_header: bool = False,
) -> Table:
    """Return the table in a file, between the options' `header_row` and `last_row` or where its content shows it to be.

    For a format whose header is known, `is_header` tells that row's cells, and `wanted` describes it for the refusal,
    as in "a header that starts with rs#". With `two_row_header`, the row above the header may complete its names.
    """
    lines = islice(upload.text(options.encoding), options.last_row)
    above = list(islice(lines, (options.header_row or 1) - 1))
    if is_header:
        return _under_known_header(upload, above, lines, is_header, wanted)
    return _plain_table(upload, len(above), lines, options, two_row_header)


def no_rows(file: str, header_line: int, remedy: str = "Send the whole table.") -> DataError:
    """Return the refusal of a header that has no records below it."""
    return DataError(
        "no_rows",
        "{file} has a header (row {row}) and no rows below it. {remedy}",
        file=file,
        row=header_line,
        remedy=remedy,
    )


def _under_known_header(
    upload: Upload, above: list[str], lines: Iterator[str], is_header: Callable[[list[str]], object], wanted: str
) -> Table:
    """The table under the first row that satisfies `is_header`, by whichever separator makes it do so."""
    size = 0
    for line, text in enumerate(lines, len(above) + 1):
        for separator in filter(text.count, [*sorted(SEPARATORS, key=text.count, reverse=True), " "]):
            _require_narrow(upload.name, [text], separator)
            cells = _cells(text, separator)
            cells = cells[: extent(cells)]
            if cells and is_header(cells):
                preamble = [(number, row) for number, old in enumerate(above, 1) if (row := _cells(old, separator))]
                return Table(upload.name, separator, cells, line, False, line, lines, preamble, upload.line_feeds())
        above.append(text)
        size += len(text)
        if line > MOST_PREAMBLE_LINES or size > limits.MOST_LINE_BYTES:
            break
    raise DataError(
        "header_not_found",
        "{file} lacks {wanted}. Send the file as it was written, or correct `format`.",
        file=upload.name,
        wanted=wanted,
    )


def _plain_table(upload: Upload, above: int, lines: Iterator[str], options: ReadOptions, two_row_header: bool) -> Table:
    """The table that the content shows, in `lines` that have so many others `above` them."""
    file = upload.name
    top = _top(lines)
    following = list(islice(lines, 1))
    separator = layout.find_separator(top)
    _require_narrow(file, top, separator)
    rows = list(_rows(file, top, separator, above, strict=False))
    _require_rows(file, rows, options.header_row)

    columns = layout.typical_columns(rows)
    index = 0 if options.header_row else layout.header_index(file, rows, columns)
    (line, written), titles, below, warnings = _around_header(file, rows, index, columns, two_row_header)

    # R leaves the column of row names out of its header.
    records = [cells for _, cells in below]
    header = written[: extent(written)]
    padded = len(written) > len(header)
    quoted = top[line - above - 1].startswith('"')
    row_names = layout.has_row_names(header, records, quoted, padded)
    bare = row_names and not quoted and not layout.is_numbering([cells[0] for cells in records])
    header = [""] * row_names + header

    # Leave out the notes beside the table.
    own = layout.own_columns(header, records, whole=not following)
    takes_remarks = padded or own[-1] < len(header) - 1 or layout.ends_plainly(own[-1], records, columns, separator)
    occupied = padded or len(own) < max(map(extent, [header, *records]))
    margins = Margins(own, takes_remarks, occupied, not options.last_row, warnings)
    header = margins.take(line, header)
    if not options.header_row:
        _require_titles(file, line, header, options.id_column)
    skipped = below[0][0] - 1
    rest = chain(top[skipped - above :], following, lines)
    return Table(file, separator, header, line, bare, skipped, rest, titles, upload.line_feeds(), margins)


def _around_header(
    file: str, rows: list[Row], index: int, columns: layout.Columns, two_row_header: bool
) -> tuple[Row, list[Row], list[Row], list[Notice]]:
    """The header at `index`, joined with any upper half; the titles above; the records below any units; warnings."""
    line, written = rows[index]
    titles = rows[:index]
    below = rows[index + 1 :]
    if not below:
        raise no_rows(file, line)
    units = below.pop(0) if len(below) > 1 and columns.is_subheader(below[0][1], written) else None
    upper = None
    if two_row_header and titles and titles[-1][0] == line - 1 and layout.completes(titles[-1][1], written):
        upper = titles.pop()
        written = layout.joined_names(upper[1], written)
    has_wide_title = any(columns.spans(cells) for _, cells in titles)
    warnings = list(_header_warnings(file, line, titles if has_wide_title else [], upper, units))
    return (line, written), titles, below, warnings


def _require_rows(file: str, rows: list[Row], header_row: int | None) -> None:
    if header_row and (not rows or rows[0][0] != header_row):
        raise DataError(
            "empty_header_row",
            "{file} has nothing to read in row {row}. Correct `header_row` or `last_row`.",
            file=file,
            row=header_row,
        )
    if not rows:
        raise DataError(
            "empty_file", "{file} is empty. Send a table with a header and a row for each sample.", file=file
        )


def _header_warnings(file: str, line: int, titles: list[Row], upper: Row | None, units: Row | None) -> Iterator[Notice]:
    """What became of the rows around the header."""
    if titles:
        yield Notice(
            "titles_left_out",
            "{file}: the rows above the header in row {row} are left out: {titles}.",
            file=file,
            row=line,
            titles=layout.first_cells(titles),
        )
    if upper:
        yield Notice(
            "two_row_header",
            "{file}: rows {upper_row} and {row} together name the columns. To use one alone, set `header_row`.",
            file=file,
            upper_row=upper[0],
            row=line,
        )
    if units:
        yield Notice(
            "units_left_out",
            "{file}, row {row} is left out as a row of units: {units}.",
            file=file,
            row=units[0],
            units=list(filter(None, units[1])),
        )


def _require_titles(file: str, line: int, header: list[str], id_column: str | None) -> None:
    named_first = header[0] in ("", id_column) or layout.names_ids(header)
    if len(header) > 1 and not named_first and layout.holds_values(header):
        raise DataError(
            "no_header",
            "{file}, row {row} (starting {start!r}) holds values where the header should be. "
            "Add a row that names every column; if this is that row, set `header_row` to {row}.",
            file=file,
            row=line,
            start=header[0][:LONGEST_QUOTE],
        )


def _cells(text: str, separator: str) -> list[str]:
    """The cells of one line; none if it is blank or cannot be split."""
    with suppress(DataError):
        return next(_rows("", [text], separator, 0), (0, []))[1]
    return []


def _require_narrow(file: str, lines: list[str], separator: str) -> None:
    widest = max((line.count(separator) for line in lines), default=0)
    limits.require_within(file, widest, limits.MOST_COLUMNS, "columns")


def _top(lines: Iterator[str]) -> list[str]:
    """The first lines: enough to pass any titles, and fewer where they are long."""
    top = []
    filled = size = 0
    for line in lines:
        top.append(line)
        filled += not BLANK.fullmatch(line)
        size += len(line)
        too_long = size > 2 * limits.MOST_LINE_BYTES or len(top) > MOST_PREAMBLE_LINES
        if filled >= TOP_LINES or (filled >= FEWEST_TOP_LINES and size > TOP_CHARACTERS) or too_long:
            break
    return top


def _rows(file: str, lines: Iterable[str], separator: str, skipped: int, strict: bool = True) -> Iterator[Row]:
    """The rows that are not empty, with their cells trimmed."""
    reader = csv.reader(chain(lines, [END]), delimiter=separator, skipinitialspace=True)
    line = skipped + 1
    try:
        for cells in reader:
            if cells == [END]:
                return
            if strict and skipped + reader.line_num > line and _swallows_rows(cells, separator):
                raise csv.Error
            cells = list(map(str.strip, cells))
            if any(cells):
                yield line, cells
            line = skipped + reader.line_num + 1
    except csv.Error:
        raise DataError(
            "unclosed_quote",
            "{file}, row {row}: a quote is never closed, or cells are not separated by commas, semicolons or tabs. "
            "Correct the row.",
            file=file,
            row=line,
        ) from None


def _swallows_rows(cells: list[str], separator: str) -> bool:
    """Whether a cell of several lines comes from a stray quote: it runs to the end, or holds a row's separators."""
    return END in cells[-1] or any("\n" in cell and cell.count(separator) >= len(cells) - 1 > 0 for cell in cells)
