"""Readers of genotype and phenotype files. Whatever is wrong with a file is raised as a DataError."""

from app.formats.genotypes.json_calls import decode_calls, decode_request
from app.formats.notes import Understood
from app.formats.options import ReadOptions
from app.formats.registry import read_aliases, read_genotypes, read_phenotypes
from app.formats.upload import Upload
from models.cells.aliases import Aliases
from models.cells.phenotypes import Phenotypes

__all__ = [
    "Aliases",
    "Phenotypes",
    "ReadOptions",
    "Understood",
    "Upload",
    "decode_calls",
    "decode_request",
    "read_aliases",
    "read_genotypes",
    "read_phenotypes",
]
