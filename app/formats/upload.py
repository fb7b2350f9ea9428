"""A file that a user sent, as bytes or as a stream of text."""

import csv
import gzip
import io
import math
import unicodedata
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path

import charset_normalizer
import numpy as np

from app.formats import limits
from models.base.errors import DataError

ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # the first that fits is used
CHUNK_BYTES = 2**20
SAMPLE_BYTES = 2**16
OPENING_LINES = 48
OPENING_WIDTH = 2**13
OPENING_CELLS = 100
SEPARATORS = "\t;,|"  # in order of preference; spaces separate where none of these does
COUNTED = f"\n\r{SEPARATORS} ".encode()
HEAD_BYTES = 2**16
BUFFER_BYTES = 2**17
LEAST_LINE_COST = 2**10  # counted for each opening line, so that a file of blank ones is not read to its end
MOST_OVERRUN = 2**9  # bytes past a chunk's size, in search of the end of a character


@dataclass
class Survey:
    """What a text holds, after decompression."""

    accented: bytes = b""  # the first chunk that is not ASCII, which tells the encoding
    counts: Counter[int] = field(default_factory=Counter)  # of line ends and separators
    decimals: int = 0  # numbers with tenths, unless like 1.0 or 0.5, which are ways to write whole calls
    unbroken: int = 0  # the most bytes without a line end, in whole chunks
    size: int = 0

    @property
    def lines(self) -> int:
        """The number of line ends, whichever kind the file has."""
        return max(self.counts[ord("\n")], self.counts[ord("\r")])

    def add(self, chunk: bytes) -> None:
        """Count what the next chunk of the text holds."""
        codes = np.frombuffer(chunk, np.uint8)
        self.counts.update({code: int(np.count_nonzero(codes == code)) for code in COUNTED if code in chunk})
        header_end = 0 if self.size else chunk.find(b"\n") + 1  # names such as PZE.101 are no numbers
        self.decimals += _estimate_decimals(codes[header_end:])
        self.size += len(chunk)
        if not (self.accented or chunk.isascii()):
            self.accented = chunk

    def cells(self, separators: bytes) -> int:
        """Return about how many cells the text has, if the commonest of these separates them."""
        return self.lines + max(self.counts[code] for code in separators)


@dataclass(frozen=True)
class Upload:
    name: str  # the user's name for the file: for messages, never a path
    path: Path
    _openings: dict[str | None, list[str]] = field(default_factory=dict, init=False, repr=False, compare=False)

    def head(self) -> bytes:
        """Return enough of the decompressed content to recognise its format."""
        with self._opened() as stream:
            return _chunk(stream, HEAD_BYTES)

    def opening(self, encoding: str | None = None) -> list[str]:
        """Return the first lines that are not blank, without line ends and cut short; none if the file is not text."""
        if encoding not in self._openings:
            self._openings[encoding] = []
            with suppress(DataError, UnicodeError):
                self._openings[encoding] = self._first_lines(encoding or self._encoding(self.head()))
        return self._openings[encoding]

    @cached_property
    def opening_rows(self) -> list[list[str]]:
        """The first cells of the first rows, each row split at its commonest separator."""
        rows = []
        for line in self.opening():
            separator = max(SEPARATORS, key=line.count)
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            rows.append([cell.strip() for cell in cells[:OPENING_CELLS]])
        return rows

    def content(self) -> bytes:
        """Return the whole file in memory. Prefer `text`."""
        with self._opened() as stream:
            size = stream.seek(limits.MOST_BYTES) + len(stream.read(1))
            limits.require_within(self.name, size, limits.MOST_BYTES, "bytes after decompression")
            stream.seek(0)
            return stream.read()

    def text(self, encoding: str | None) -> Iterator[str]:
        """Return the file's lines, with one spelling of line ends, accents and spaces, so that equal names match."""
        accented = self.survey.accented
        encoding = encoding or self._encoding(accented)
        try:
            with self._lines(encoding, "strict") as lines:
                for number, line in enumerate(iter(partial(lines.readline, limits.MOST_LINE_BYTES + 1), ""), 1):
                    if "\0" in line:
                        raise DataError(
                            "binary_data",
                            "{file}, row {row}: binary data where text is expected. Save the file as UTF-8 "
                            "CSV, or set `encoding` (utf-16-le for UTF-16 without a byte-order mark).",
                            file=self.name,
                            row=number,
                        )
                    if len(line) > limits.MOST_LINE_BYTES:
                        limits.require_within(self.name, len(line), limits.MOST_LINE_BYTES, "bytes in a line")
                    yield line if line.isascii() else tidy(line)
        except UnicodeError:
            raise DataError(
                "wrong_encoding",
                "{file} is not {encoding} text. Correct `encoding`, or save it as UTF-8.",
                file=self.name,
                encoding=encoding,
            ) from None

    def line_feeds(self) -> int:
        """Return the number of line feeds in the text."""
        return self.survey.counts[ord("\n")]

    @cached_property
    def survey(self) -> Survey:
        """One pass that checks the size, and counts what reading will need to know."""
        survey = Survey()
        unbroken = 0
        with self._opened() as stream:
            while chunk := _chunk(stream, CHUNK_BYTES):
                survey.add(chunk)
                unbroken = 0 if b"\n" in chunk or b"\r" in chunk else unbroken + len(chunk)
                survey.unbroken = max(survey.unbroken, unbroken)
                limits.require_within(self.name, survey.size, limits.MOST_BYTES, "bytes after decompression")
                limits.require_within(self.name, survey.lines, limits.MOST_LINES, "lines")
                limits.require_within(self.name, unbroken, limits.MOST_LINE_BYTES, "bytes in a line")
                if len(chunk) == CHUNK_BYTES and chunk.isspace():
                    raise DataError(
                        "blank_space",
                        "{file} has {size:,} bytes of blank space in a row. Remove it.",
                        file=self.name,
                        size=CHUNK_BYTES,
                    )
        return survey

    def _first_lines(self, encoding: str) -> list[str]:
        first: list[str] = []
        size = 0
        with self._lines(encoding, "replace") as lines:
            while len(first) < OPENING_LINES and size < limits.MOST_LINE_BYTES:
                line = lines.readline(limits.MOST_LINE_BYTES)
                if not line:
                    break
                if "\0" in line:
                    return []
                size += max(len(line), LEAST_LINE_COST)
                short = tidy(line[:OPENING_WIDTH]).rstrip("\n")
                if short.strip(' \t,;|"'):
                    first.append(short)
        return first

    def _encoding(self, sample: bytes) -> str:
        # A table is not prose: by the library's scores, UTF-8 can be Windows-1252, and a row of symbols no text.
        """Return the first of ENCODINGS in which the bytes are text."""
        matches = charset_normalizer.from_bytes(sample, cp_isolation=ENCODINGS, threshold=math.inf)
        if not matches:
            raise DataError(
                "unknown_encoding",
                "{file} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8 CSV, or set `encoding`.",
                file=self.name,
            )
        return min((match.encoding for match in matches), key=ENCODINGS.index)

    @contextmanager
    def _lines(self, encoding: str, errors: str) -> Iterator[io.TextIOWrapper]:
        with self._opened() as stream, io.TextIOWrapper(stream, encoding, errors) as lines:
            yield lines

    @contextmanager
    def _opened(self) -> Iterator["io.BufferedReader[io.FileIO] | gzip.GzipFile"]:
        """Open the file's bytes, decompressed if it is gzipped."""
        with io.BufferedReader(io.FileIO(self.path), BUFFER_BYTES) as stream:
            try:
                yield gzip.GzipFile(fileobj=stream) if stream.peek(2).startswith(b"\x1f\x8b") else stream
            except (EOFError, gzip.BadGzipFile, zlib.error):
                raise DataError(
                    "damaged_gzip", "{file} is a damaged or incomplete gzip file. Send it again, whole.", file=self.name
                ) from None


def _estimate_decimals(codes: np.ndarray) -> int:
    """About how many numbers with tenths some bytes hold, judged by the last of them."""
    sample = codes[-SAMPLE_BYTES:]
    tenths = sample[1:] - ord("0")
    fractions = (sample[:-1] == ord(".")) & (tenths < 10) & (tenths != 0) & (tenths != 5)
    return int(np.count_nonzero(fractions)) * len(codes) // max(len(sample), 1)


def _chunk(stream: io.BufferedIOBase, size: int) -> bytes:
    """About so many bytes, and an even number of them, so as to end between two characters."""
    chunk = stream.read(size)
    while not chunk[-1:].isascii() and len(chunk) < size + MOST_OVERRUN:
        pair = stream.read(2)
        if not pair:
            break
        chunk += pair
    return chunk


def tidy(line: str) -> str:
    """Return the line with one spelling of accents and spaces."""
    return unicodedata.normalize("NFC", line).lstrip("\ufeff").replace("\N{NO-BREAK SPACE}", " ")
