"""The formats, and the choice among them. A new format is a module, named here among the formats and in `TITLES`.

A module has `recognises(files)`, and `read(files, options)` for genotypes or `read_phenotypes(files, options)` for
scores. Both give the data and what they understood.
"""

from contextlib import nullcontext
from types import ModuleType
from typing import Any

from app.formats import aliases, kinds, memory, workbook
from app.formats.genotypes import (
    axiom,
    dart,
    flapjack,
    genotype_table,
    hapmap,
    illumina,
    joinmap,
    kasp,
    mapmaker,
    onemap,
    plink,
    plink_ped,
    plink_pgen,
    plink_raw,
    plink_set,
    rqtl,
    vcf,
)
from app.formats.kinds import Kind
from app.formats.limits import require_short_texts
from app.formats.notes import Understood, combined
from app.formats.options import ReadOptions
from app.formats.phenotypes import phenotype_json, phenotype_table, tassel
from app.formats.unsupported import refuse_unsupported
from app.formats.upload import Upload
from app.runtime.scratch import scratch_folder
from models.base.errors import DataError
from models.cells.names import plain
from models.cells.phenotypes import Phenotypes
from models.genotypes.genotypes import Genotypes

# The first to recognise the files reads them. What none does is a table.
GENOTYPE_FORMATS = {
    "plink_pgen": plink_pgen,
    "vcf": vcf,
    "plink": plink,
    "onemap": onemap,
    "mapmaker": mapmaker,
    "joinmap": joinmap,
    "axiom": axiom,
    "plink_ped": plink_ped,
    "plink_raw": plink_raw,
    "hapmap": hapmap,
    "dart": dart,
    "kasp": kasp,
    "illumina": illumina,
    "flapjack": flapjack,
    "rqtl": rqtl,
    "table": genotype_table,
}
PHENOTYPE_FORMATS = {
    "json": phenotype_json,
    "tassel": tassel,
    "onemap": onemap,
    "mapmaker": mapmaker,
    "joinmap": joinmap,
    "rqtl": rqtl,
    "table": phenotype_table,
}
READERS = {"genotypes": "read", "phenotypes": "read_phenotypes", "aliases": "read_aliases"}
FORMATS = {"genotypes": GENOTYPE_FORMATS, "phenotypes": PHENOTYPE_FORMATS, "aliases": {"table": aliases}}
TITLES = {
    **dict.fromkeys(["plink", "plink_ped", "plink_pgen"], "a file of a PLINK set"),
    "vcf": "a VCF file",
    "onemap": "a OneMap file",
    "mapmaker": "a MapMaker file",
    "joinmap": "a JoinMap or MapQTL file",
    "axiom": "an Axiom file",
    "plink_raw": "a PLINK export",
    "hapmap": "a HapMap file",
    "dart": "a DArT report",
    "kasp": "a KASP report",
    "illumina": "an Illumina final report",
    "flapjack": "a Flapjack file",
    "rqtl": "an R/qtl cross",
    "tassel": "a TASSEL file of traits",
}
OTHER_NAMES = {
    **dict.fromkeys(["csv", "tsv", "xlsx", "breedbase", "fieldbook", "intertek"], "table"),
    **dict.fromkeys(["dartseq", "dartag", "silicodart"], "dart"),
    **{"bcf": "vcf", "bed": "plink", "raw": "plink_raw", "ped": "plink_ped", "pgen": "plink_pgen", "loc": "joinmap"},
}
FLAPJACK_TITLE_BYTES = 100  # within which its first line says what a file holds


def read_genotypes(files: list[Upload], options: ReadOptions) -> tuple[Genotypes, Understood]:
    """Return the genotypes in one file or set of files, and what was understood about them."""
    genotypes, understood = _read(files, options, "genotypes")
    is_declared = options.coding is not None
    general = Understood(ploidy=genotypes.ploidy, coding_declared=is_declared, map_unit=genotypes.markers.map_unit)
    return genotypes, combined(understood, general)


def read_phenotypes(
    files: list[Upload], options: ReadOptions, any_table: bool = False
) -> tuple[Phenotypes, Understood]:
    """Return the phenotypes in a file, and what was understood. With `any_table`, it may look like another kind."""
    return _read(files, options, "phenotypes", any_table)


def read_aliases(files: list[Upload], options: ReadOptions) -> tuple[aliases.Aliases, Understood]:
    """Return the aliases in a table, and what was understood about them."""
    return _read(files, options, "aliases")


def _read(files: list[Upload], options: ReadOptions, kind: Kind, any_table: bool = False) -> tuple[Any, Understood]:
    """Return the data of that kind in the files, and what was understood, by the reader of their format."""
    if not files:
        raise DataError("no_file", "No file was sent. Send one as `file`.")
    with scratch_folder() as scratch:
        sheets = [workbook.as_text(file, options, scratch / str(number)) for number, file in enumerate(files)]
        files = [file for file, _ in sheets]
        name = _choose(files, options, FORMATS[kind])
        in_doubt = name == "table" and not (options.format or any_table)
        if in_doubt:
            _refuse_other_format(files, kind)
        if name == "table":
            refuse_unsupported(files)
        needs = [_genotype_bytes(file, name) if kind == "genotypes" else memory.records_bytes(file) for file in files]
        memory.admit(files, sum(needs))
        with kinds.checked(files[0], kind, options) if in_doubt and len(files) == 1 else nullcontext():
            data, understood = getattr(FORMATS[kind][name], READERS[kind])(files, options)
    require_short_texts(files[0].name, [data, dict(understood)])
    for _, notes in sheets:
        if notes.sheet is not None:  # the separator was the conversion's, not the user's
            understood = combined(notes, understood, Understood(separator=None))
    return data, combined(Understood(format=name, separator=None), understood)


def _genotype_bytes(file: Upload, format: str) -> float:
    """The memory that one file of a set takes to read. Nothing, where only its reader can tell, and then checks."""
    if format == "plink" and file.head().startswith(plink_set.MAGIC):
        return memory.PER_PLINK_BYTE * file.path.stat().st_size
    if format == "plink_pgen" and plink_set.part_of(file) == ".pgen":
        return 0
    if format == "vcf":
        return 0 if file.head().startswith(vcf.BCF) else memory.grid_bytes(file, memory.VCF)
    if format == "kasp" and kasp.recognises([file]):
        return 0
    if format == "illumina" and any("allele1" in plain(line) for line in file.opening()):  # a call a row
        return 0
    return memory.grid_bytes(file, memory.TABLE)


def _refuse_other_format(files: list[Upload], kind: Kind) -> None:
    """Refuse files in a format that holds another kind of data."""
    others: list[Kind] = ["genotypes", "phenotypes"]
    for other in (other for other in others if other != kind):
        name = _recognised(files, FORMATS[other])
        if name != "table" and not _may_be_table(files[0], name):
            kinds.refuse(files[0], TITLES[name], kind, kinds.send_as(other))


def _may_be_table(file: Upload, format: str) -> bool:
    """Whether a file has the signs of a format, and yet is a plain table, or for `unsupported` to name."""
    if format == "flapjack":
        return b"PHENOTYPE" in file.head()[:FLAPJACK_TITLE_BYTES].upper()
    return format == "json" or (format == "kasp" and not kasp.is_certain([file]))


def _recognised(files: list[Upload], formats: dict[str, ModuleType]) -> str:
    return next((name for name, module in formats.items() if name != "table" and module.recognises(files)), "table")


def _choose(files: list[Upload], options: ReadOptions, formats: dict[str, ModuleType]) -> str:
    """Files that are evidently in one format are never read as a table, where their codes would mean other things."""
    found = _recognised(files, formats)
    asked = (options.format or found).lower()
    name = OTHER_NAMES.get(asked, asked)
    if name not in formats:
        raise DataError(
            "unknown_format",
            "The format {format!r} is not supported. Leave `format` unset, or use {formats}.",
            format=name,
            formats=", ".join(formats),
        )
    return found if name == "table" and found != "rqtl" else name
