"""Reports with a call a row, turned into a matrix in one pass at two bytes a call; and repeated assays."""

from array import array
from dataclasses import replace

import numpy as np

from app.formats import limits
from app.formats.decoding.letters import decode_letters
from app.formats.memory import admit_calls
from app.formats.notes import Understood, combined, warn_if
from app.formats.options import ReadOptions
from models.base.errors import DataError
from models.base.notices import Notice
from models.genotypes.genotypes import MISSING, Genotypes, Markers

SMALL_CELLS = 2**24  # a larger matrix must have a call for one in MOST_SPARSE of its cells
MOST_SPARSE = 100


class Pivot:
    """Calls by sample and marker. A call that differs from the sample's earlier one goes in a further row."""

    def __init__(self, file: str) -> None:
        self.file = file
        self.markers: dict[str, int] = {}
        self._codes = {"": 0}
        self._rows: dict[str, list[array[int]]] = {}
        self._height = self._calls = 0

    def add(self, line: int, sample: str, marker: str, call: str) -> None:
        """Add the call that one row of the report gives."""
        if not (sample and marker):
            raise DataError(
                "blank_name",
                "{file}, row {row}: the {what} is blank. Fill it in.",
                file=self.file,
                row=line,
                what="marker name" if sample else "ID",
            )
        self._calls += 1
        column = self.markers.get(marker)
        if column is None:
            column = self.markers[marker] = len(self.markers)
            self._check_size()
        code = self._codes.get(call)
        if code is None:
            code = self._codes[call] = len(self._codes)
            limits.require_within(self.file, len(self._codes), limits.MOST_SPELLINGS, "different calls")
        rows = self._rows.setdefault(sample, [])
        for row in rows:
            if not code or column >= len(row) or row[column] in (0, code):
                break
        else:
            row = array("H")
            rows.append(row)
            self._height += 1
            self._check_size()
        if column >= len(row):
            row.frombytes(bytes(2 * (len(self.markers) - len(row))))
        row[column] = code or row[column]

    def decode(self, markers: Markers, options: ReadOptions) -> tuple[Genotypes, Understood]:
        """Return the genotypes at `markers`, which are this pivot's in their order. The pivot is emptied."""
        if not self._rows:
            raise DataError(
                "no_calls", "{file} has no calls of samples below its header. Send the whole report.", file=self.file
            )
        absent = len(self._rows) * len(markers) - self._calls
        codes = np.zeros((self._height, len(markers)), np.min_scalar_type(len(self._codes)))
        samples: list[str] = []
        for sample in list(self._rows):
            for row in self._rows.pop(sample):
                codes[len(samples), : len(row)] = row
                samples.append(sample)

        def place(sample: int, marker: int) -> str:
            return f"{self.file}, sample {samples[sample]!r}, marker {markers.names[marker]!r}"

        genotypes, decoded = decode_letters(
            codes, list(self._codes), samples, markers, options.ploidy, place, options.missing_codes
        )
        genotypes, conflicts = _reconciled(genotypes)
        gaps = warn_if(
            absent > 0,
            Notice(
                "calls_without_rows",
                "At least {count} calls have no row in {file}, and are missing.",
                count=absent,
                file=self.file,
            ),
        )
        clashes = warn_if(
            conflicts,
            Notice(
                "conflicting_assays", "{count} calls differ between repeated assays, and are missing.", count=conflicts
            ),
        )
        return genotypes, combined(decoded, gaps, clashes, Understood(conflicting_calls=conflicts))

    def _check_size(self) -> None:
        cells = self._height * len(self.markers)
        limits.require_within(self.file, self._height, limits.MOST_ROWS, "samples")
        limits.require_within(self.file, len(self.markers), limits.MOST_COLUMNS, "markers")
        limits.require_within(self.file, cells, limits.MOST_CALLS, "calls")
        if cells > max(SMALL_CELLS, MOST_SPARSE * self._calls):
            raise DataError(
                "samples_share_no_markers",
                "The samples in {file} share almost no markers. Name the column of samples in `id_column`, or send "
                "one panel at a time.",
                file=self.file,
            )
        admit_calls(self.file, self._height, len(self.markers))


def _reconciled(assays: Genotypes) -> tuple[Genotypes, int]:
    """Return one row a sample, from its adjacent rows, and the number of calls on which they disagree."""
    samples = assays.samples
    starts = [row for row, sample in enumerate(samples) if row == 0 or sample != samples[row - 1]]
    if len(starts) == len(samples):
        return assays, 0
    calls = np.maximum.reduceat(assays.calls, starts)
    least = np.minimum.reduceat(assays.calls.view(np.uint8), starts)  # unsigned, a missing call is the largest
    conflicts = calls != least.view(np.int8)
    calls[conflicts] = MISSING
    return replace(assays, samples=[samples[row] for row in starts], calls=calls), int(conflicts.sum())
