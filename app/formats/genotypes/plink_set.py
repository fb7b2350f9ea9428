"""What PLINK's sets of files share: which file is which, the list of samples and the list of markers."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePosixPath

import numpy as np

from app.formats import limits
from app.formats.codings import DOSAGE
from app.formats.notes import Understood
from app.formats.options import ReadOptions
from app.formats.upload import Upload
from models.base.errors import DataError
from models.base.notices import Notice
from models.cells.names import require_unique
from models.cells.numerals import to_numbers
from models.genotypes.genotypes import LONGEST_CM, Markers
from models.genotypes.map_units import CENTIMORGANS_IN, LONGEST_MORGANS, at_positions, to_centimorgans

Rows = Iterator[tuple[int, list[str]]]  # line numbers and fields

MAGIC = b"\x6c\x1b"  # opens a .bed and a .pgen
PGEN_MODES = b"\x02\x03\x04\x10\x11\x20\x21"  # the byte after it
LISTS = [".bim", ".fam", ".pvar", ".psam", ".tfam"]
LIST_COLUMNS = 6  # of a .bim, and of a .fam
LINES_GLANCED = 100  # enough to meet an allele that is a letter


def suffix(file: Upload) -> str:
    """Return the file's ending in lower case, without that of its compression."""
    return PurePosixPath(file.name.lower().removesuffix(".gz").removesuffix(".zst")).suffix


def part_of(file: Upload) -> str:
    """Return which file of a set this is. A .bim and a .fam both have six columns, so names come before content."""
    head = file.head()
    if head.startswith(MAGIC):
        return ".pgen" if len(head) > 2 and head[2] in PGEN_MODES else ".bed"
    if suffix(file) in (".bed", ".pgen", *LISTS):
        return suffix(file)
    if head.startswith((b"#FID", b"#IID")):
        return ".psam"
    if head.startswith((b"##", b"#CHROM")):
        return ".pvar"
    rows = [line.split() for line in head.splitlines()[:LINES_GLANCED] if line.strip()]
    if not rows or len(rows[0]) != LIST_COLUMNS:
        return ""
    return ".bim" if any(b"".join(row[4:5]).isalpha() for row in rows) else ".fam"


def whole_set(files: list[Upload], parts: list[str], wanted: list[str]) -> list[Upload]:
    """Return the files in the order of the `wanted` parts, given the part that each is."""
    absent = [part for part in wanted if part not in parts]
    if absent or len(files) > len(wanted):
        fault = f"lack the {' and the '.join(absent)}" if absent else "are more than one set"
        raise DataError(
            "incomplete_set",
            "The PLINK files sent ({files}) {fault}. Send one {first_parts} and one {last_part} together, each as a "
            "{part}.",
            files=[file.name for file in files],
            fault=fault,
            first_parts=", one ".join(wanted[:-1]),
            last_part=wanted[-1],
            part="`file`",
        )
    return [files[parts.index(part)] for part in wanted]


def require_diploid(file: Upload, options: ReadOptions) -> None:
    """Refuse a ploidy or a coding that PLINK's files cannot have."""
    if options.ploidy not in (None, 2) or options.coding not in (None, DOSAGE):
        raise DataError(
            "setting_does_not_apply",
            "{file} is PLINK, which is diploid. Leave `ploidy` and `coding` unset, with a diploid model.",
            file=file.name,
        )


def fields(file: Upload, options: ReadOptions) -> Rows:
    """Return the number and the fields of each line that has any."""
    return ((line, text.split()) for line, text in enumerate(file.text(options.encoding), 1) if text.strip())


def columns(file: Upload, rows: Rows, width: int) -> tuple[list[int], list[list[str]]]:
    """Return the line numbers and the columns of a list of samples or markers."""
    lines = []
    cells = []
    for line, row in rows:
        if len(row) != width:
            raise DataError(
                "wrong_row_width",
                "{file}, row {row} has {found} fields where PLINK writes {expected}. Remove any spaces in names.",
                file=file.name,
                row=line,
                found=len(row),
                expected=width,
            )
        lines.append(line)
        limits.require_within(file.name, len(lines), limits.MOST_ROWS, "rows")
        cells += row
    if not lines:
        raise DataError("empty_file", "{file} is empty. Send the file that PLINK wrote with the calls.", file=file.name)
    return lines, [cells[column::width] for column in range(width)]


def require_unique_samples(file: Upload, samples: list[str], lines: list[int]) -> None:
    """Refuse a blank or repeated individual ID."""
    remedy = "Samples are known by their individual ID alone, not by family: make it unique."
    require_unique(samples, "sample ID", lambda i: f"{file.name}, row {lines[i]}", remedy)


def fam_samples(fam: Upload, options: ReadOptions) -> list[str]:
    """Return the individual IDs in a .fam or .tfam."""
    lines, (_, samples, *_) = columns(fam, fields(fam, options), LIST_COLUMNS)
    require_unique_samples(fam, samples, lines)
    return samples


def listed_markers(
    file: Upload, lines: list[int], cells: list[list[str]], options: ReadOptions
) -> tuple[Markers, Understood]:
    """Return the markers in the six columns of a .bim. The third is a genetic map, and the fourth has base pairs."""
    chromosomes, names, genetic, physical, counted, other = cells
    remedy = "Give each marker its own name, for example with `plink2 --set-all-var-ids`."
    require_unique(names, "marker name", lambda i: f"{file.name}, row {lines[i]}", remedy)
    distances = to_numbers(genetic, lambda i: f"{file.name}, row {lines[i]}, column 3", decimal=".")
    positions = to_numbers(physical, lambda i: f"{file.name}, row {lines[i]}, column 4", missing=["0"], decimal=".")
    counted, other, chromosomes = (
        ["" if text in ("0", ".") else text for text in column] for column in (counted, other, chromosomes)
    )
    return with_distances(Markers(names, counted, other, chromosomes, positions), distances, file, "Column 3", options)


def with_distances(
    markers: Markers, distances: np.ndarray, file: Upload, column: str, options: ReadOptions
) -> tuple[Markers, Understood]:
    """Return the markers with PLINK's genetic map, which is in cM or Morgans as its writer chose."""
    positions = markers.positions
    unit = options.map_unit
    if not (distances > 0).any():
        return at_positions(markers, positions, unit), Understood()
    if not (positions > 0).any():
        return at_positions(markers, distances, unit), Understood() if unit else Understood(map_unit_stated=False)
    distances = np.where(distances > 0, distances, np.nan)  # 0 also stands for unknown
    if unit in CENTIMORGANS_IN:
        return replace(markers, centimorgans=to_centimorgans(distances, unit)), Understood()
    markers = at_positions(markers, positions, unit)
    if LONGEST_MORGANS < np.nanmax(distances) <= LONGEST_CM:
        return replace(markers, centimorgans=distances), Understood()
    warning = Notice(
        "genetic_map_unused",
        "{file}: {column} is not used. If it is a genetic map, set `map_unit` to M or cM.",
        file=file.name,
        column=column,
    )
    return markers, Understood(warnings=[warning])
