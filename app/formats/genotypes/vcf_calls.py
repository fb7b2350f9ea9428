"""The calls of a VCF file, gathered record by record into a matrix."""

import re
from functools import lru_cache

import numpy as np

from app.formats import limits
from app.formats.genotypes import vcf_cells as scanner
from app.formats.genotypes.vcf_phases import Phases
from app.formats.options import ReadOptions
from models.base.errors import DataError
from models.base.notices import LONGEST_QUOTE, Notice
from models.genotypes.genotypes import MISSING

BLOCK_CALLS = 2**19
MARKS = re.compile("[/|:]")

IMPUTED_FLAGS = frozenset({"IMP", "IMPUTED"})  # in INFO, from Beagle and Minimac
LEAST_IMPUTED_ALT = 0.02  # of the calls without reads. A caller makes fewer, from reads that it then drops
MOST_APART = 1 / 3  # of the calls may have GT and DS a copy apart: imputation changes fewer


@lru_cache(maxsize=64)
def _layout(keys: str, only: str | None, knows_ploidy: bool, imputed: bool) -> tuple[scanner.Fields, bool]:
    """Return where a FORMAT has the fields that are read, and whether its phase can be used."""
    names = keys.upper().split(":")
    is_read = {"GT": only != "DS" or not knows_ploidy, "DS": only != "GT", "DP": not imputed, "AD": not imputed}
    gt, ds, dp, ad = (names.index(name) if name in names and is_read[name] else -1 for name in is_read)
    has_phase = only != "DS" and gt == 0 and "PS" not in names  # phase sets are not phased with each other
    return (gt, ds, dp, ad, len(names)), has_phase


class Calls:
    def __init__(self, file: str, samples: list[str], options: ReadOptions) -> None:
        self.file = file
        self.samples = samples
        self.field = options.vcf_field
        self.declared = options.ploidy or 0
        self.lines: list[int] = []  # of each record
        self._tally = scanner.new_tally()
        self._blocks: list[np.ndarray] = []  # a record a row
        self._pending = np.empty((max(1, BLOCK_CALLS // len(samples)), len(samples)), np.float32)
        self._filled = 0
        self._without_reads = 0
        self.phases = Phases(*self._pending.shape)

    def whole(self, line: int, keys: str, cells: str) -> str:
        """Return a record's cells, ending in one newline.

        A last line may lack it only if its last call shows no cut.
        """
        if not cells.endswith("\n"):
            forms = [len(MARKS.findall(cell)) for cell in cells.split()[-2:]]
            if len(forms) < 2 or forms[0] != forms[1] or keys.endswith("DS"):
                raise DataError(
                    "damaged_file",
                    "{file} ends in the middle of row {row}, or without a line end. Send it again, whole.",
                    file=self.file,
                    row=line,
                )
        return cells if cells[-1] == "\n" and not cells[-2:].isspace() else cells.rstrip() + "\n"

    def check_width(self, line: int, cells: str) -> None:
        """Refuse a record that lacks one cell for each sample."""
        count = cells.count("\t") + 1
        if count != len(self.samples):
            raise DataError(
                "wrong_row_width",
                "{file}, row {row} has {found} calls, but the header names {samples} samples. Send the file whole and "
                "unedited.",
                file=self.file,
                row=line,
                found=count,
                samples=len(self.samples),
            )

    def add(self, line: int, keys: str, cells: str, has_alt: bool, imputed: bool) -> None:
        """Add the calls of one record, whose FORMAT is `keys`."""
        self.lines.append(line)
        use_gt = self.field != "DS"
        fields, has_phase = _layout(keys, self.field, bool(self.declared), imputed)
        text = np.frombuffer(cells.encode(errors="replace"), np.uint8)
        row = self._pending[self._filled]
        found, sample = scanner.scan(text, fields, use_gt, has_alt, self.declared, row, self._tally)
        if found != scanner.SOUND:
            self.check_width(line, cells)
            cell = cells.rstrip("\n").split("\t")[sample][:LONGEST_QUOTE]
            place = f"{self._place(len(self.lines) - 1, sample)}: {cell!r} ({keys[:LONGEST_QUOTE]})"
            if found == scanner.CLASH:
                raise DataError(
                    "gt_and_ds_disagree",
                    "{place} has a GT and a DS that disagree. Set `vcf_field` to GT or DS, whichever is right.",
                    place=place,
                )
            raise DataError(
                "not_a_call",
                "{place} is not a call of this record's {alleles}. Correct it, or set `vcf_field` to the field that "
                "is sound.",
                place=place,
                alleles="REF (0) and ALT (1)" if has_alt else "only allele (0)",
            )
        if has_phase and "|" in cells:
            self.phases.read(self._filled, text)
        self._filled += 1
        if self._filled == len(self._pending):
            self._close_block()

    def finish(self) -> tuple[np.ndarray, int]:
        """Return the dosages, a sample a row, and their ploidy."""
        self._close_block()
        uses = self._tally[scanner.USES]
        ploidy = self._ploidy()
        if not uses[scanner.FROM_GT] + uses[scanner.FROM_DS]:
            remedy = (
                Notice("unset_vcf_field", "Leave `vcf_field` unset.")
                if self.field
                else Notice("send_calls", "Send a file with called genotypes.")
            )
            raise DataError(
                "no_calls",
                "{file} has no call in the field {field}. {remedy}",
                file=self.file,
                field=self.field or "GT or DS",
                remedy=remedy,
            )
        if uses[scanner.APART] > MOST_APART * uses[scanner.COMPARED]:
            raise DataError(
                "gt_and_ds_disagree",
                "{file}: GT and DS disagree by a copy or more in {count:,} of {total:,} calls. Set `vcf_field` to GT "
                "or DS, whichever is right.",
                file=self.file,
                count=uses[scanner.APART],
                total=uses[scanner.COMPARED],
            )
        matrix: np.ndarray = np.empty((len(self.samples), len(self.lines)), self._dtype())
        start = 0
        while self._blocks:
            block = self._blocks.pop(0)
            if block.max(initial=MISSING) > ploidy:
                self._fit_ploidy(block, start, ploidy)
            matrix[:, start : start + len(block)] = block.T
            start += len(block)
        self._without_reads = _settle_calls_without_reads(matrix, self._tally)
        return matrix, ploidy

    def coding(self) -> str:
        """Return the fields that gave the calls: GT, DS or both."""
        uses = self._tally[scanner.USES]
        return " and ".join(name for name, use in (("GT", scanner.FROM_GT), ("DS", scanner.FROM_DS)) if uses[use])

    def warnings(self, ploidy: int) -> list[str]:
        """Return a warning for each kind of call that was not read just as written."""
        uses = self._tally[scanner.USES]
        haploid = self._tally[scanner.CALLED, 1] if ploidy > 1 else 0
        reading = "their DS" if self.field == "DS" else "homozygous"
        notices = [
            Notice(
                "haploid_calls",
                "{file}: Haploid calls, read as {reading}: {count:,}.",
                file=self.file,
                reading=reading,
                count=haploid,
            ),
            Notice(
                "half_called",
                "{file}: Calls with an unknown allele, such as 0/., read as missing or from DS: {count:,}.",
                file=self.file,
                count=uses[scanner.PARTIAL],
            ),
            Notice(
                "calls_of_other_ploidy",
                "{file}: Calls of a ploidy other than {ploidy}, read as missing: {count:,}.",
                file=self.file,
                ploidy=ploidy,
                count=uses[scanner.OTHER_PLOIDY],
            ),
            Notice(
                "calls_without_reads",
                "{file}: Reference calls with no reads, read as missing: {count:,}.",
                file=self.file,
                count=self._without_reads,
            ),
            Notice(
                "ds_far_from_gt",
                "{file}: Calls whose DS is a copy or more from their GT, read from GT: {count:,}.",
                file=self.file,
                count=uses[scanner.APART],
            ),
        ]
        return [notice for notice in notices if notice.view.fields["count"]]

    def _close_block(self) -> None:
        limits.require_within(self.file, len(self.lines), limits.MOST_ROWS, "markers")
        limits.require_within(self.file, len(self.lines) * len(self.samples), limits.MOST_CALLS, "calls")
        self._blocks.append(self._pending[: self._filled].astype(self._dtype()))
        self.phases.close_block(self._filled)
        self._filled = 0

    def _dtype(self) -> type:
        return np.float32 if self._tally[scanner.USES, scanner.FRACTIONAL] else np.int8

    def _ploidy(self) -> int:
        """Return the number of alleles in the calls.

        Haploid calls fit any; missing ones count only if none is called.
        """
        called, uncalled = (np.flatnonzero(self._tally[row]).tolist() for row in (scanner.CALLED, scanner.UNCALLED))
        shown = [copies for copies in called or uncalled if copies > 1] or called
        if self.declared and called and shown != [1] and self.declared not in shown:
            raise DataError(
                "wrong_ploidy",
                "{file} has calls of ploidy {found}, but `ploidy`, or the model, has {declared}.",
                file=self.file,
                found=shown[0],
                declared=self.declared,
            )
        if len(shown) > 1 and not self.declared:
            raise DataError(
                "mixed_ploidies",
                "{file} mixes calls of ploidy {ploidies}. Send each ploidy in its own file, or set `ploidy` to read "
                "the other calls as missing.",
                file=self.file,
                ploidies=" and ".join(map(str, shown)),
            )
        return self.declared or (shown[0] if shown else 2)

    def _fit_ploidy(self, block: np.ndarray, start: int, ploidy: int) -> None:
        """Bring haploid calls and rounded dosages down to the ploidy, and refuse any other dosage above it."""
        above = np.argwhere((block > ploidy + scanner.SLACK) & (block != scanner.ALL_COPIES))
        if len(above):
            record, sample = above[0]
            raise DataError(
                "dosage_above_ploidy",
                "{place}: DS is {dosage:g}, above the ploidy of {ploidy}. If that is right, set `ploidy`, and "
                "`vcf_field` to DS.",
                place=self._place(start + record, sample),
                dosage=block[record, sample],
                ploidy=ploidy,
            )
        np.minimum(block, ploidy, out=block)

    def _place(self, record: int, sample: int) -> str:
        return f"{self.file}, row {self.lines[record]}, sample {self.samples[sample][:LONGEST_QUOTE]!r}"


def _settle_calls_without_reads(calls: np.ndarray, tally: np.ndarray) -> int:
    """Make each `BARE_REF` (a sample a row) missing or, if it was imputed, 0. Return the number made missing.

    Some callers write `0/0` where a sample has no reads, and that is no call. Imputed calls have no reads either, and
    stay. They show by a DS, by their phase, by their record's flag, or by holding ALT, which no caller infers from
    nothing.
    """
    refs = tally[scanner.USES, scanner.NO_READS_REF]
    alts = tally[scanner.USES, scanner.NO_READS_ALT]
    if not refs:
        return 0
    has_reads = tally[scanner.USES, scanner.FROM_GT] + tally[scanner.USES, scanner.FROM_DS] > refs + alts
    failed = (calls.max(axis=1) < 0) & has_reads  # beside samples with reads, these have nothing but bare `0/0`
    refs_of_failed = sum(np.count_nonzero(calls[sample] == scanner.BARE_REF) for sample in np.flatnonzero(failed))
    imputed = alts > LEAST_IMPUTED_ALT * (alts + refs - refs_of_failed)
    for row, has_failed in zip(calls, failed, strict=True):
        if imputed and not has_failed:
            row[row == scanner.BARE_REF] = 0
    np.maximum(calls, MISSING, out=calls)
    return int(refs_of_failed if imputed else refs)
