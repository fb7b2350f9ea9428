"""PLINK 1 binary sets: calls in .bed, markers in .bim, samples in .fam. A dosage counts allele 1."""

import math

import numpy as np
from bed_reader import open_bed

from app.formats.codings import DOSAGE
from app.formats.genotypes import plink_set
from app.formats.notes import Understood, combined
from app.formats.options import ReadOptions
from app.formats.upload import Upload
from models.base.errors import DataError
from models.genotypes.genotypes import MISSING, Genotypes

MARKER_MAJOR = plink_set.MAGIC + b"\x01"
PARTS = [".bed", ".bim", ".fam"]
CALLS_A_BYTE = 4


def recognises(files: list[Upload]) -> bool:
    """Return whether the files are in this format."""
    return any(file.head().startswith(plink_set.MAGIC) or plink_set.suffix(file) in PARTS for file in files)


def read(files: list[Upload], options: ReadOptions) -> tuple[Genotypes, Understood]:
    """Return the genotypes in the files, and what was understood about them."""
    bed, bim, fam = plink_set.whole_set(files, list(map(plink_set.part_of, files)), PARTS)
    plink_set.require_diploid(bed, options)
    samples = plink_set.fam_samples(fam, options)
    lines, cells = plink_set.columns(bim, plink_set.fields(bim, options), plink_set.LIST_COLUMNS)
    markers, notes = plink_set.listed_markers(bim, lines, cells, options)
    with bed.path.open("rb") as stream:
        if stream.read(len(MARKER_MAJOR)) != MARKER_MAJOR:
            raise DataError(
                "invalid_bed",
                "{file} is not an uncompressed PLINK .bed in marker order. Write it with {command}.",
                file=bed.name,
                command="`plink --make-bed`",
            )
    size = bed.path.stat().st_size
    expected = len(MARKER_MAJOR) + len(markers) * math.ceil(len(samples) / CALLS_A_BYTE)
    if size != expected:
        raise DataError(
            "mismatched_set",
            "{file} has {size} bytes, but the {samples} samples of {fam} and the {markers} markers of {bim} need "
            "{expected}. Send the three files of one set, whole and unedited.",
            file=bed.name,
            size=size,
            samples=len(samples),
            fam=fam.name,
            markers=len(markers),
            bim=bim.name,
            expected=expected,
        )
    with open_bed(bed.path, iid_count=len(samples), sid_count=len(markers), count_A1=True) as reader:
        calls = reader.read(dtype="int8", order="C")
    np.maximum(calls, MISSING, out=calls)  # bed-reader marks a missing call -127
    return Genotypes(samples, markers, calls, 2), combined(Understood(id_column="IID", coding=DOSAGE), notes)
