"""Formats that are known by sight and have no reader, so that none is mistaken for a plain table."""

import re
from collections.abc import Iterator

from app.formats.upload import Upload
from models.base.errors import DataError

SEND_TABLE = "Send the table itself, as text or xlsx."
SEND_CALLS = "Send its calls as VCF, as a PLINK set, or as a table with a sample a row and a marker a column."
SEND_REPORT = "Send the calls that the lab made from it."

# What to send instead, and for each format the pattern in its first bytes
SIGNATURES = {
    SEND_TABLE: {
        "a zip archive": rb"\APK\x03\x04",
        "an archive other than gzip": rb"\A(BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!|\x1f\x8b)",
        "a tar archive": rb"(?s)\A.{257}ustar",
        "a PDF document": rb"\A%PDF-",
        "an image": rb"\A(\x89PNG|\xff\xd8\xff)",
        "an R data file": rb"\A(RD[XA]\d\n|X\n\x00)",
        "an SPSS data file": rb"\A\$FL[23]@",
        "a SAS data file": rb"\A(\x00{12}\xc2\xea\x81\x60|HEADER RECORD\*{7})",
        "a Stata data file": rb"\A<stata_dta>",
        "an SQLite database": rb"\ASQLite format 3\x00",
        "a Parquet file": rb"\APAR1\x15",
        "an HTML or XML document": rb"(?i)\A\s*<(\?xml|!doctype|html)",
        "a JSON document, of no layout known here": rb'\A\s*(\[\s*)?\{\s*"',
    },
    SEND_CALLS: {
        "a GDS file": rb"\ACOREARRAY",
        "a BGEN file": rb"(?s)\A.{3}\x00.{3}\x00.{8}bgen",
        "an HDF5 file": rb"\A\x89HDF\r\n",
        "a Genepop file": rb"(?i)^[ \t]*pop[ \t]*\r?\n[^,\n]*,[ \t]*(\d{2,6}\s+)*\d{4,6}\s",
        "an Arlequin project": rb"(?i)^[ \t]*\[Profile\]\s",
        "a NEXUS file": rb"(?i)\A\s*#NEXUS",
        "an FSTAT file": rb"\A[ \t]*(\d+[ \t]+){3}[123][ \t]*\r?\n[^\s,;]+[ \t]*\r?\n",
        "a GenAlEx sheet": rb"(?i)\A(\d+[,;\t]){4}[^\n]*\n[^\n]*\n[^\n,;\t]*[,;\t]pop\w*([,;\t][^\n,;\t]+[,;\t]){2}",
        "an Oxford .gen file": rb"\A(\S+ ){2,3}\d+ [ACGT]+ [ACGT]+(( [01](\.\d+)?){3}){2}",
        "a QTL Cartographer file": rb"\A#[^\n]*(FileID|-filetype)",
        "a file that MapMaker prepared from a raw one": rb"\Aprepared data f[23]",
    },
    SEND_REPORT: {
        "a file of sequences (FASTA)": rb"(?i)\A>[^\n]*\n[ACGTN-]{20}",
        "a file of reads (FASTQ)": rb"\A@[^\n]*\n[ACGTN]+\r?\n\+",
        "a file of aligned reads (SAM, BAM or CRAM)": rb"\A(@HD\tVN:|@SQ\tSN:|BAM\x01|CRAM[\x02-\x04])",
        "an array's scan (CEL or IDAT)": rb"\A(\[CEL\]|\x3b\x01\x00\x00\x00|\x40\x00\x00\x00\x04\x00|IDAT\x03)",
    },
}
SIZE = re.compile(r"-9|-1|[0-9]{1,3}")  # an allele in Structure
FEW_LOCI = 3
FEW_ROWS = 5  # a header and two pairs of rows: fewer show no pattern
ALLELES_GLANCED = slice(2, 100)  # a row's first cells, after those of the individual and its population


def refuse_unsupported(files: list[Upload]) -> None:
    """Refuse a file in a format that has no reader, and say what to send instead."""
    for file in files:
        for kind, remedy in _formats_of(file):
            raise DataError(
                "unsupported_format",
                "{file} is {kind}, which is not supported here. {remedy}",
                file=file.name,
                kind=kind,
                remedy=remedy,
            )


def _formats_of(file: Upload) -> Iterator[tuple[str, str]]:
    """Each unsupported format whose signs the file has, with its remedy."""
    head = file.head().removeprefix(b"\xef\xbb\xbf")
    for remedy, signatures in SIGNATURES.items():
        for kind, signature in signatures.items():
            if re.search(signature, head, re.MULTILINE):
                yield kind, remedy
    if _is_structure(file):
        yield "a Structure file", SEND_CALLS


def _is_structure(file: Upload) -> bool:
    """Each allele is a number in a cell of its own, with no title for the columns of individuals and populations."""
    if file.name.lower().removesuffix(".gz").endswith((".str", ".stru", ".strct_in")):
        return True
    rows = [line.split() for line in file.opening()]
    if len(rows) < FEW_ROWS or len(rows[-1]) <= FEW_LOCI or not all(map(SIZE.fullmatch, rows[-1][ALLELES_GLANCED])):
        return False
    header, *records = rows
    untitled = len(records[-1]) - len(header)
    if untitled in (len(header) + 1, len(header) + 2):  # an individual a row, and two columns a locus
        return len(header) >= FEW_LOCI and all(any(map(str.isdigit, name)) for name in header)
    lacks_header = not untitled and all(map(SIZE.fullmatch, header[ALLELES_GLANCED]))
    names = [cells[0] for cells in (rows if lacks_header else records)]
    in_pairs = all(first == second for first, second in zip(names[::2], names[1::2], strict=False))
    return in_pairs and len(set(names)) > 1 and (untitled in (1, 2) or len(names) == len(rows))
