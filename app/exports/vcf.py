"""Genotypes as VCF 4.2, sorted by position. ALT is the counted allele. Nothing unknown is made up.

What the standard fields cannot hold goes in the header and in INFO, where `vcf_exported` finds it again.
"""

import math
import re
from collections.abc import Iterator
from itertools import chain

import numpy as np

from app.exports.calls import lines, row_blocks
from app.formats.genotypes.vcf_exported import PLOIDY, SOURCE, UNIT, UNSTATED
from models.genotypes.genotypes import Genotypes, Markers
from models.genotypes.map_units import stated_positions

POSITIONS_BELOW = 2**31  # VCF holds POS as a signed 32-bit integer
NO_CHROMOSOME = "0"
NO_REF = "N"
NO_ALT = "<*>"
BASES = re.compile("[ACGT][ACGTN]*")

# What would break a field, start a formula in a spreadsheet, or pass for an escape.
UNSAFE = r'^[-=+@"]|[;,](?=[ "]*[-=+@])|[\x00-\x1f\x7f]|%(?=[0-9A-Fa-f]{2})'
UNSAFE_IN_SAMPLE = re.compile(rf"{UNSAFE}|[^\S ]")
UNSAFE_IN_MARKER = re.compile(rf"{UNSAFE}|^\.$|\s")
UNSAFE_IN_INFO = re.compile(r"[^0-9A-Za-z_]")
UNSAFE_IN_CHROMOSOME = re.compile(r"^[-+]|[^0-9A-Za-z_.|+-]")

HEADER = f"""\
##fileformat=VCFv4.2
{SOURCE}
##alleles=ALT is the counted allele and REF the other, not checked against a genome. N and <*> are unknown.
##ALT=<ID=*,Description="The counted allele, whose bases are unknown">
##INFO=<ID=MAP,Number=1,Type=Float,Description="A position not known to be an exact base pair, in the map_unit">
##INFO=<ID=CM,Number=1,Type=Float,Description="The position on a genetic map, in cM">
##INFO=<ID=CHROMOSOME,Number=1,Type=String,Description="The chromosome's name, where CHROM would pass for none">
##INFO=<ID=COUNTED,Number=1,Type=String,Description="The counted allele's name, where ALT cannot hold it">
##INFO=<ID=OTHER,Number=1,Type=String,Description="The other allele's name, where REF cannot hold it">
##INFO=<ID=OBSERVED,Number=0,Type=Flag,Description="The source declared no alleles: these were seen in its calls">
##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">
"""
DOSAGE_HEADER = (
    '##FORMAT=<ID=DS,Number=A,Type=Float,Description="Dosage of ALT. Where it is a fraction, GT is missing">\n'
)


def to_vcf(genotypes: Genotypes) -> Iterator[bytes]:
    """Return the genotypes as a VCF file: its header, then a block of markers at a time, in the order of the map."""
    markers = genotypes.markers
    fractional = genotypes.calls.dtype != np.int8
    samples = [_escape(name, UNSAFE_IN_SAMPLE) for name in genotypes.samples]
    names = [_escape(name, UNSAFE_IN_MARKER) for name in markers.names]
    chromosomes = [name or NO_CHROMOSOME for name in markers.chromosomes]
    number_of = {name: number for number, name in enumerate(dict.fromkeys(chromosomes))}
    contigs = [_escape(name, UNSAFE_IN_CHROMOSOME) for name in number_of]
    numbers = [number_of[name] for name in chromosomes]
    positions = _base_pairs(markers)
    fields = "GT:DS" if fractional else "GT"
    alleles = list(_alleles(markers))
    sites = [
        f"{contigs[number]}\t{position}\t{name}\t{ref}\t{alt}\t.\t.\t{info}\t{fields}"
        for number, position, name, (ref, alt), info in zip(
            numbers, positions.tolist(), names, alleles, _infos(markers, positions, alleles), strict=True
        )
    ]
    header = _header(genotypes, contigs, samples, fractional)
    order = np.lexsort((positions, np.array(numbers)))
    phased = genotypes.phases is not None
    words = _words(genotypes.ploidy, fractional, phased)

    def records(columns: np.ndarray) -> bytes:
        phases = genotypes.phases_of(np.arange(len(samples)), columns) if phased else None
        return lines(
            [sites[column] for column in columns], genotypes.calls.take(columns, axis=1).T, words, b"\n", phases
        )

    return chain([header.encode()], (records(order[block]) for block in row_blocks(len(order), len(samples))))


def _escape(text: str, unsafe: re.Pattern[str]) -> str:
    """Return the text percent-encoded, as in VCF 4.3."""
    return unsafe.sub(lambda found: "%" + found[0].encode().hex("%").upper(), text)


def _header(genotypes: Genotypes, contigs: list[str], samples: list[str], fractional: bool) -> str:
    """Return the lines above the markers. The names of the contigs and the samples are already escaped."""
    header = HEADER + DOSAGE_HEADER if fractional else HEADER
    header += f"{UNIT}{genotypes.markers.map_unit or UNSTATED}\n{PLOIDY}{genotypes.ploidy}\n"
    header += "".join(f"##contig=<ID={name}>\n" for name in contigs)
    columns = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT", *samples]
    return header + "\t".join(columns) + "\n"


def _base_pairs(markers: Markers) -> np.ndarray:
    """Return each POS: 0 where it is unknown, and everywhere if the map is rounded or may be in another unit."""
    positions = np.nan_to_num(markers.positions)
    exact = markers.in_base_pairs and not markers.rounded and not (positions % 1).any()
    usable = (positions > 0) & (positions < POSITIONS_BELOW) & exact
    return np.where(usable, positions, 0).astype(np.int64)


def _alleles(markers: Markers) -> Iterator[tuple[str, str]]:
    lettered = "B" in markers.counted or "B" in markers.other  # then a lone A is no adenine
    for other, counted in zip(markers.other, markers.counted, strict=True):
        real = all(BASES.fullmatch(allele) for allele in (other, counted) if allele)
        if real and other != counted and not (lettered and other + counted == "A"):
            yield other or NO_REF, counted or NO_ALT
        else:
            yield NO_REF, NO_ALT


def _infos(markers: Markers, base_pairs: np.ndarray, alleles: list[tuple[str, str]]) -> Iterator[str]:
    """Yield each marker's INFO, which holds what its other fields leave out."""
    mapped = np.where(base_pairs == 0, stated_positions(markers), np.nan)
    numbers = {"MAP": mapped.tolist()}
    if markers.centimorgans is not None:
        numbers["CM"] = markers.centimorgans.tolist()
    for row, ((ref, alt), observed) in enumerate(zip(alleles, markers.undeclared.tolist(), strict=True)):
        fields = [f"{key}={column[row]!r}" for key, column in numbers.items() if math.isfinite(column[row])]
        if markers.chromosomes[row] in (NO_CHROMOSOME, "."):
            fields.append(f"CHROMOSOME={_escape(markers.chromosomes[row], UNSAFE_IN_INFO)}")
        if (ref, alt) == (NO_REF, NO_ALT):
            named = {"COUNTED": markers.counted[row], "OTHER": markers.other[row]}
            fields += [f"{key}={_escape(allele, UNSAFE_IN_INFO)}" for key, allele in named.items() if allele]
        yield ";".join(fields + ["OBSERVED"] * observed) or "."


def _words(ploidy: int, fractional: bool, phased: bool) -> list[str]:
    """Return the text of each kind of call, in the order that `lines` takes.

    A fraction gets no GT, since readers prefer GT to DS and would take its rounding for the call.
    """
    called = ["/".join("0" * (ploidy - dosage) + "1" * dosage) for dosage in range(ploidy + 1)]
    if phased:
        called = ["0|0", "0/1", "1|1", "1|0", "0|1"]
    unknown, *words = ("\t" + call + ":" * fractional for call in ("/".join("." * ploidy), *called))
    return [unknown + "." * fractional, *words, unknown]
