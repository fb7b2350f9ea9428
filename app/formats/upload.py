"""A file that a user sent, as bytes or as text."""

import gzip
import io
import math
import unicodedata
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import charset_normalizer

from models.errors import DataError

MOST_BYTES = 4 * 2**30  # after decompression
UNMEASURED_BYTES = 2**28  # a file above this size is measured before it is held in memory
ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # the first that fits is used


@dataclass(frozen=True)
class Upload:
    name: str  # the user's name for the file: for messages, never a path
    path: Path

    def head(self) -> bytes:
        """Enough of the decompressed content to recognise its format."""
        with self._opened() as stream:
            return stream.read(2**16)

    def content(self) -> bytes:
        with self._opened() as stream:
            content = stream.read(UNMEASURED_BYTES)
            if len(content) < UNMEASURED_BYTES:
                return content
            stream.seek(MOST_BYTES)
            if stream.read(1):
                raise DataError(
                    f"{self.name} is above the limit of {MOST_BYTES / 2**30:g} GiB after decompression. "
                    "Send fewer markers, or a PLINK .bed set."
                )
            stream.seek(0)
            return stream.read()

    def text(self, encoding: str | None) -> Iterator[str]:
        """The lines of the file, with one spelling of line ends, accents and spaces, so that equal names match."""
        content = self.content()
        encoding = encoding or self._encoding(content)
        try:
            lines = io.TextIOWrapper(io.BytesIO(content), encoding)
            for number, line in enumerate(lines, 1):
                if "\0" in line:
                    raise DataError(
                        f"{self.name}, row {number}: binary data where text is expected. Save the file as UTF-8 CSV, "
                        "or set `encoding` (utf-16-le for UTF-16 without a byte-order mark)."
                    )
                yield unicodedata.normalize("NFC", line).lstrip("\ufeff").replace("\N{NO-BREAK SPACE}", " ")
        except UnicodeError:
            raise DataError(f"{self.name} is not {encoding} text. Correct `encoding`, or save it as UTF-8.") from None

    def _encoding(self, content: bytes) -> str:
        # A table is not prose: by the library's scores, a UTF-8 '5°C' is Windows-1252 and a row of symbols is not text.
        matches = charset_normalizer.from_bytes(content, cp_isolation=ENCODINGS, threshold=math.inf)
        if not matches:
            raise DataError(
                f"{self.name} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8 CSV, or set `encoding`."
            )
        return min((match.encoding for match in matches), key=ENCODINGS.index)

    @contextmanager
    def _opened(self) -> Iterator[io.BufferedIOBase]:
        with self.path.open("rb") as stream:
            try:
                yield gzip.GzipFile(fileobj=stream) if stream.peek(2).startswith(b"\x1f\x8b") else stream
            except (EOFError, gzip.BadGzipFile, zlib.error):
                raise DataError(f"{self.name} is a damaged or incomplete gzip file. Send it again, whole.") from None
