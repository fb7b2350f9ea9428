"""The formats, and the choice among them. A new format is a module and a line here."""

from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeVar

from app.formats import dosage_table, phenotype_table, plink
from app.formats.options import ReadOptions
from app.formats.phenotypes import Phenotypes
from app.formats.unsupported import CONTAINERS, GENOTYPE_REPORTS, refuse
from app.formats.upload import Upload
from models.errors import DataError
from models.markers.genotypes import Genotypes

Data = TypeVar("Data")


class Format(NamedTuple, Generic[Data]):
    read: Callable[[list[Upload], ReadOptions], tuple[Data, dict[str, Any]]]
    recognises: Callable[[list[Upload]], bool] = lambda files: False  # what no format recognises is read as a table


GENOTYPE_FORMATS = {
    "plink": Format(plink.read, plink.recognises),
    "table": Format(dosage_table.read),
}
PHENOTYPE_FORMATS = {
    "table": Format(phenotype_table.read),
}
ALIASES = {"csv": "table", "tsv": "table", "bed": "plink"}


def read_genotypes(files: list[Upload], options: ReadOptions) -> tuple[Genotypes, dict[str, Any]]:
    """The genotypes in one file or set of files, and what was understood about them."""
    remedy = "Send a CSV table of dosages with a sample a row, or a PLINK .bed, .bim and .fam."
    return _read(files, options, GENOTYPE_FORMATS, CONTAINERS | GENOTYPE_REPORTS, remedy)


def read_phenotypes(files: list[Upload], options: ReadOptions) -> tuple[Phenotypes, dict[str, Any]]:
    """The phenotypes in a file, and what was understood about them."""
    return _read(files, options, PHENOTYPE_FORMATS, CONTAINERS, "Send a CSV table with a record a row.")


def _read(
    files: list[Upload],
    options: ReadOptions,
    formats: dict[str, Format[Data]],
    unsupported: dict[str, bytes],
    remedy: str,
) -> tuple[Data, dict[str, Any]]:
    if not files:
        raise DataError(f"No file was sent. {remedy}")
    if options.format:
        name = ALIASES.get(options.format.lower(), options.format.lower())
    else:
        name = next((name for name, known in formats.items() if known.recognises(files)), "table")
    if name not in formats:
        raise DataError(f"The format {name!r} is not supported. Leave `format` unset, or use {' or '.join(formats)}.")
    if name == "table":
        refuse(files, unsupported, remedy)
    data, understood = formats[name].read(files, options)
    return data, {"format": name} | understood
