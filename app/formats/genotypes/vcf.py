"""VCF and BCF. A dosage counts ALT: from GT where that is called, and else from DS."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from urllib.parse import unquote

import numpy as np

from app.formats import limits, memory
from app.formats.codings import DOSAGE
from app.formats.converters import convert
from app.formats.genotypes.sites import POSITION, site_markers
from app.formats.genotypes.vcf_calls import IMPUTED_FLAGS, Calls
from app.formats.genotypes.vcf_exported import PLOIDY, SOURCE, UNIT, Export
from app.formats.notes import Understood
from app.formats.options import ReadOptions
from app.formats.upload import Upload
from app.runtime.scratch import scratch_folder
from models.base.errors import DataError
from models.base.notices import LONGEST_QUOTE, Notice
from models.cells.names import require_unique
from models.genotypes.genotypes import Genotypes
from models.genotypes.map_units import at_positions

Lines = Iterator[tuple[int, str]]

COLUMNS = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT"]
OPENING = re.compile(r'(?i)\s*"?(##fileformat=VCF|#CHROM\s+POS\s+ID\s+REF\s+ALT\s+QUAL)')
BCF = b"BCF\x02"
BGZIP = re.compile(rb"(?s)\x1f\x8b\x08\x04.{8}BC")
BGZIP_END = b"\x1b\x00\x03" + bytes(9)  # of the empty block that closes a whole file
MOST_BCF_SECONDS = 600
MOST_OWN_LINES = 100
PASSED = ("PASS", ".", "", "0")  # 0 is from VCF 3


def recognises(files: list[Upload]) -> bool:
    """Return whether the files are in this format."""
    return any(file.head().startswith(BCF) or any(map(OPENING.match, file.opening())) for file in files)


def read(files: list[Upload], options: ReadOptions) -> tuple[Genotypes, Understood]:
    """Return the genotypes in the files, and what was understood about them."""
    if len(files) > 1:
        raise DataError(
            "not_one_dataset",
            "A VCF file is read alone, but {files} were sent. Send one.",
            files=[file.name for file in files],
        )
    [file] = files
    if options.coding not in (None, DOSAGE):
        raise DataError(
            "setting_does_not_apply",
            "{file} is a VCF file, which counts ALT alleles. Leave `coding` unset.",
            file=file.name,
        )
    _require_whole_bgzip(file)
    if not file.head().startswith(BCF):
        return _read_text(file, options)
    with scratch_folder() as scratch:
        text = Upload(file.name, scratch / "text")
        if convert("bcf.py", file, MOST_BCF_SECONDS, text.path) is None:
            raise DataError(
                "damaged_file",
                "{file} is a damaged or incomplete BCF file, or is above the limit of {limit_gib:g} GiB as text. "
                "Check it with {command}, and send it again.",
                file=file.name,
                limit_gib=limits.MOST_BYTES / 2**30,
                command="`bcftools view`",
            )
        memory.admit([text], memory.grid_bytes(text, memory.VCF))
        return _read_text(text, options)


def _require_whole_bgzip(file: Upload) -> None:
    """Cut between two blocks, a bgzip file is still sound as gzip."""
    with file.path.open("rb") as stream:
        if BGZIP.match(stream.read(len(BGZIP_END) + 2)):
            stream.seek(-len(BGZIP_END), os.SEEK_END)
            if stream.read() != BGZIP_END:
                raise DataError(
                    "damaged_file",
                    "{file} is incomplete: it lacks bgzip's closing block. Send it again, whole.",
                    file=file.name,
                )


def _read_text(file: Upload, options: ReadOptions) -> tuple[Genotypes, Understood]:
    """Return the genotypes in a VCF file that is text, and what was understood about them."""
    lines = ((line, text) for line, text in enumerate(file.text(options.encoding), 1) if not text.isspace())
    samples, export = _header(file.name, lines)
    if export:
        options = options.model_copy(update={"ploidy": options.ploidy or export.ploidy})

    # Read the records, leaving out multi-allelic ones and those that failed a filter.
    calls = Calls(file.name, samples, options)
    sites = []
    infos = []
    observed = []
    multiallelic = filtered = 0
    keeps_filtered = options.vcf_filter == "ignore"
    for line, text in lines:
        fields = _record_fields(file.name, line, text)
        chromosome, position, name, ref, alt, _, verdict, info, keys = map(str.strip, fields[:-1])
        cells = calls.whole(line, keys, fields[-1])
        if "," in alt:
            calls.check_width(line, cells)
            multiallelic += 1
            continue
        if verdict.upper() not in PASSED:
            filtered += 1
            if not keeps_filtered:
                calls.check_width(line, cells)
                continue
        flags = info.split(";")
        calls.add(line, keys, cells, has_alt=alt not in ("", "."), imputed=not IMPUTED_FLAGS.isdisjoint(flags))
        sites.append((unquote(name) if export else name, chromosome, position, ref.upper(), alt.upper()))
        observed.append("OBSERVED" in flags)  # as an export flags alleles that no file declared
        infos.append(info if export else "")
    if not sites:
        raise _no_usable_records(file.name, multiallelic, filtered)

    # Make the markers, with the map that an export carries.
    markers, renamings = site_markers(file.name, sites, calls.lines)
    markers = replace(markers, observed=np.array(observed))
    unit: str | None = options.map_unit
    if export:
        markers, exported_unit = export.restored(markers, infos, file.name, calls.lines)
        unit = unit or exported_unit
    markers = at_positions(markers, markers.positions, unit)

    matrix, ploidy = calls.finish()
    warnings = _record_warnings(file.name, multiallelic, filtered, keeps_filtered) + calls.warnings(ploidy) + renamings
    left_out = {"multiallelic": multiallelic}
    if filtered and not keeps_filtered:
        left_out["filtered"] = filtered
    understood = Understood(orientation="markers_in_rows", coding=calls.coding(), left_out=left_out, warnings=warnings)
    if export and not unit:
        understood.map_unit_stated = False
    return Genotypes(samples, markers, matrix, ploidy, calls.phases.finish()), understood


def _record_fields(file: str, line: int, text: str) -> list[str]:
    """Return a record's nine fields, and then all its samples' cells as one text."""
    fields = text.split("\t", len(COLUMNS))
    if len(fields) <= len(COLUMNS) or text.startswith("#") or not POSITION.fullmatch(fields[1].strip()):
        raise DataError(
            "invalid_vcf_record",
            "{file}, row {row} (starting {start!r}) is not a VCF record: nine fields, with a whole number for "
            "POS, and then the samples, all separated by tabs. Send the file whole and unedited.",
            file=file,
            row=line,
            start=text[:30],
        )
    return fields


def _no_usable_records(file: str, multiallelic: int, filtered: int) -> DataError:
    """Return the refusal of a file whose records were all left out, or that has none."""
    if filtered:
        return DataError(
            "all_records_filtered",
            "Every biallelic record of {file} failed a FILTER. To use them, set `vcf_filter` to ignore.",
            file=file,
        )
    kind = f"only multi-allelic records ({multiallelic}), which are left out" if multiallelic else "no records"
    return DataError(
        "no_biallelic_markers",
        "{file} has {content}. Send a file with biallelic markers.",
        file=file,
        content=kind,
    )


def _record_warnings(file: str, multiallelic: int, filtered: int, keeps_filtered: bool) -> list[str]:
    """Return warnings of the records that are multi-allelic or failed a FILTER."""
    warnings: list[str] = []
    if multiallelic:
        warnings.append(
            Notice(
                "multiallelic_left_out",
                "{file}: Multi-allelic records, left out: {count:,}.",
                file=file,
                count=multiallelic,
            )
        )
    if filtered and keeps_filtered:
        warnings.append(
            Notice(
                "filtered_records_kept",
                "{file}: Records that failed a FILTER, kept: {count:,}.",
                file=file,
                count=filtered,
            )
        )
    elif filtered:
        warnings.append(
            Notice(
                "filtered_records_left_out",
                "{file}: Records that failed a FILTER, left out (see `vcf_filter`): {count:,}.",
                file=file,
                count=filtered,
            )
        )
    return warnings


def _header(file: str, lines: Lines) -> tuple[list[str], Export | None]:
    """Return the samples, and what an export of Roya's says of itself."""
    meta: set[str] = set()
    line = 0
    text = ""
    for line, text in lines:  # noqa: B007
        if not text.lstrip('" ').startswith("##"):
            break
        if text.startswith((SOURCE, UNIT, PLOIDY)) and len(meta) < MOST_OWN_LINES:
            meta.add(text.strip()[:LONGEST_QUOTE])
    export = Export.of(meta)
    limits.require_within(file, text.count("\t"), limits.MOST_COLUMNS, "columns")
    header = [cell.strip() for cell in text.rstrip().split("\t")]
    fixed = [name.upper() for name in header[: len(COLUMNS)]]
    samples = header[len(COLUMNS) :]
    if fixed not in (COLUMNS, COLUMNS[:-1]):
        raise DataError(
            "invalid_header",
            "{file} lacks the line {line}, separated by tabs, right below its ## lines. "
            "Send the VCF file whole and unedited.",
            file=file,
            line=f"`{' '.join(COLUMNS)}`",
        )
    if not samples:
        raise DataError(
            "no_samples", "{file} lists sites only, with no samples. Send the VCF file that holds the calls.", file=file
        )
    samples = list(map(unquote, samples)) if export else samples
    require_unique(samples, "sample ID", lambda i: f"{file}, row {line}, column {len(COLUMNS) + i + 1}")
    return samples, export
