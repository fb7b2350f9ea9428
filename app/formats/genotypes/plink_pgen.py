"""PLINK 2 sets: calls in .pgen, markers in .pvar or .bim, samples in .psam or .fam. A dosage counts ALT."""

import struct
from itertools import chain, dropwhile
from pathlib import Path

import numpy as np

from app.formats import limits, memory
from app.formats.codings import DOSAGE
from app.formats.converters import convert
from app.formats.genotypes import plink_set
from app.formats.genotypes.sites import POSITION, site_markers
from app.formats.notes import Understood, combined, warn_if
from app.formats.options import ReadOptions
from app.formats.upload import Upload
from app.runtime.scratch import scratch_folder
from models.base.errors import DataError
from models.base.notices import LONGEST_QUOTE, Notice
from models.cells.numerals import to_numbers
from models.genotypes.genotypes import MISSING, Genotypes, Markers, pack_phases

PARTS = [".pgen", ".pvar", ".psam"]
STANDS_FOR = {".bim": ".pvar", ".fam": ".psam"}
HEADER = struct.Struct("<3xII")  # the numbers of variants and of samples
SITE = ["ID", "CHROM", "POS", "REF", "ALT"]
BIM = ["CHROM", "ID", "CM", "POS", "ALT", "REF"]  # the columns of lists that have no header
FAM = ["FID", "IID"]
ZSTANDARD = b"\x28\xb5\x2f\xfd"
MOST_SECONDS = 600
BLOCK_CALLS = 2**19


def recognises(files: list[Upload]) -> bool:
    """Return whether the files are in this format."""
    return any(plink_set.part_of(file) == ".pgen" or plink_set.suffix(file) == ".pvar" for file in files)


def read(files: list[Upload], options: ReadOptions) -> tuple[Genotypes, Understood]:
    """Return the genotypes in the files, and what was understood about them."""
    parts = [STANDS_FOR.get(part, part) for part in map(plink_set.part_of, files)]
    pgen, pvar, psam = plink_set.whole_set(files, parts, PARTS)
    plink_set.require_diploid(pgen, options)
    lines, columns = _named_columns(psam, ["IID"], FAM, options)
    samples = columns["IID"]
    plink_set.require_unique_samples(psam, samples, lines)
    with scratch_folder() as scratch:
        markers, allele_counts, notes = _markers(_as_text(pvar, scratch / "pvar"), options)
        _require_shape(pgen, len(allele_counts), len(samples), pvar, psam)
        calls, phases = _calls(pgen, allele_counts, len(samples), scratch)
    return Genotypes(samples, markers, calls, 2, phases), combined(Understood(id_column="IID", coding=DOSAGE), notes)


def _as_text(pvar: Upload, scratch: Path) -> Upload:
    """Return the .pvar as text, unpacked into `scratch` if it is compressed with Zstandard."""
    if not pvar.head().startswith(ZSTANDARD):
        return pvar
    if convert("pvar.py", pvar, MOST_SECONDS, pvar.path, scratch) is None:
        raise DataError("damaged_file", "{file} is damaged or incomplete. Send it again, whole.", file=pvar.name)
    text = Upload(pvar.name, scratch)
    memory.admit([text], memory.grid_bytes(text, memory.TABLE))
    return text


def _named_columns(
    file: Upload, needed: list[str], headerless: list[str], options: ReadOptions
) -> tuple[list[int], dict[str, list[str]]]:
    """Return the line numbers of a .pvar or .psam, and its columns as far as the `needed` ones and CM."""
    rows: plink_set.Rows = dropwhile(lambda row: row[1][0].startswith("##"), plink_set.fields(file, options))
    line, first = next(rows, (1, [""]))
    if first[0].startswith("#"):
        header = [name.removeprefix("#") for name in first]
    else:
        header = [name for name in headerless if name != "CM" or len(first) >= plink_set.LIST_COLUMNS]
        rows = chain([(line, first)], rows)
    absent = [name for name in needed if name not in header]
    if absent:
        raise DataError(
            "missing_column",
            "{file} lacks the column {column}. Send the file as PLINK 2 wrote it.",
            file=file.name,
            column=absent[0],
        )
    width = 1 + max(index for index, name in enumerate(header) if name in (*needed, "CM"))
    lines, cells = plink_set.columns(file, ((line, row[:width]) for line, row in rows), width)
    return lines, dict(zip(header, cells, strict=False))


def _markers(pvar: Upload, options: ReadOptions) -> tuple[Markers, np.ndarray, Understood]:
    """Return the biallelic markers, and the number of alleles of every variant."""
    lines, columns = _named_columns(pvar, SITE, BIM, options)
    for line, position in zip(lines, columns["POS"], strict=True):
        if not POSITION.fullmatch(position):
            raise DataError(
                "invalid_position",
                "{file}, row {row}: the position {position!r} is no whole number. Correct it.",
                file=pvar.name,
                row=line,
                position=position[:LONGEST_QUOTE],
            )
    allele_counts = np.array([alt.count(",") + 2 for alt in columns["ALT"]])
    kept = np.flatnonzero(allele_counts == 2).tolist()
    if not kept:
        raise DataError(
            "no_biallelic_markers",
            "{file} has only multi-allelic variants, which are left out. Send biallelic markers.",
            file=pvar.name,
        )
    ids, chromosomes, positions, refs, alts = (columns[name] for name in SITE)
    sites = [(ids[i], chromosomes[i], positions[i], _allele(refs[i]), _allele(alts[i])) for i in kept]
    markers, renamings = site_markers(pvar.name, sites, [lines[i] for i in kept])
    genetic = columns.get("CM", ["0"] * len(lines))
    distances = to_numbers(genetic, lambda i: f"{pvar.name}, row {lines[i]}, column CM", decimal=".")
    markers, places = plink_set.with_distances(markers, distances[kept], pvar, "Column CM", options)
    count = len(lines) - len(kept)
    left_out = warn_if(
        count,
        Notice(
            "multiallelic_left_out", "{file}: Multi-allelic variants, left out: {count:,}.", file=pvar.name, count=count
        ),
    )
    notes = combined(left_out, Understood(left_out={"multiallelic": count}, warnings=renamings), places)
    return markers, allele_counts, notes


def _allele(text: str) -> str:
    return "." if text == "0" else text.upper()


def _require_shape(pgen: Upload, variants: int, samples: int, pvar: Upload, psam: Upload) -> None:
    with pgen.path.open("rb") as stream:
        header = stream.read(HEADER.size)
    if len(header) < HEADER.size or not header.startswith(plink_set.MAGIC):
        raise DataError(
            "invalid_pgen",
            "{file} is not an uncompressed PLINK 2 .pgen. Write it with {command}.",
            file=pgen.name,
            command="`plink2 --make-pgen`",
        )
    held_variants, held_samples = HEADER.unpack(header)
    if (held_variants, held_samples) != (variants, samples):
        raise DataError(
            "mismatched_set",
            "{file} holds {held_samples} samples and {held_variants} variants, but {psam} lists {samples} and {pvar} "
            "{variants}. Send the three files of one set, whole and unedited.",
            file=pgen.name,
            held_samples=held_samples,
            held_variants=held_variants,
            psam=psam.name,
            samples=samples,
            pvar=pvar.name,
            variants=variants,
        )
    limits.require_within(pgen.name, variants * samples, limits.MOST_CALLS, "calls")


def _calls(
    pgen: Upload, allele_counts: np.ndarray, samples: int, scratch: Path
) -> tuple[np.ndarray, np.ndarray | None]:
    """Return the dosages, a sample a row, and the packed phases if there are any."""
    markers = int(np.count_nonzero(allele_counts == 2))
    names_bytes = memory.PER_NAME * (samples + markers)
    memory.admit([pgen], names_bytes + memory.PER_CALL * samples * markers)
    counts_path, dosages_path, phases_path = (scratch / name for name in ("counts.npy", "dosages", "phases"))
    np.save(counts_path, allele_counts)
    printed = convert("pgen.py", pgen, MOST_SECONDS, pgen.path, counts_path, dosages_path, phases_path)
    if printed is None:
        raise DataError(
            "damaged_file",
            "{file} is damaged or incomplete, or does not go with its list of markers. Check the set with {command}, "
            "and send it again.",
            file=pgen.name,
            command="`plink2 --validate`",
        )
    fractional = b"fractional" in printed
    if fractional:
        memory.admit([pgen], names_bytes + memory.PER_FRACTIONAL_CALL * samples * markers)
    calls: np.ndarray = np.empty((samples, markers), np.float32 if fractional else np.int8)
    phases = []
    step = max(1, BLOCK_CALLS // samples)
    with dosages_path.open("rb") as dosages_file, phases_path.open("rb") as phases_file:
        for start in range(0, markers, step):
            dosages = np.fromfile(dosages_file, np.float32, step * samples).reshape(-1, samples)
            calls[:, start : start + step] = np.maximum(dosages, MISSING).T
            phases.append(pack_phases(np.fromfile(phases_file, np.int8, step * samples).reshape(-1, samples)))
    return calls, np.concatenate(phases) if any(block.any() for block in phases) else None
