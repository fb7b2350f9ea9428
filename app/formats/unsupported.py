"""Formats that are known by sight and have no reader, so that none is mistaken for a plain table."""

import re

from app.formats.upload import Upload
from models.errors import DataError

CONTAINERS = {
    "an Excel workbook or a zip archive": rb"\APK\x03\x04",
    "an Excel workbook": rb"\A\xd0\xcf\x11\xe0",
    "an archive other than gzip": rb"\A(BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!|\x1f\x8b)",
    "a PDF document": rb"\A%PDF-",
    "an R data file": rb"\A(RD[XA]\d\n|X\n\x00)",
    "a Parquet file": rb"\APAR1\x15",
    "an HTML or XML document": rb"(?i)\A\s*<(\?xml|!doctype|html)",
    "a JSON document": rb'\A\s*(\[\s*)?\{\s*"',
    "a VCF or BCF file": rb"\ABCF\x02|^##fileformat=VCF|^#CHROM\sPOS\sID\sREF",
}
GENOTYPE_REPORTS = {
    "a HapMap file": rb"(?i)^\W?rs#?\W+alleles\W",
    "a PLINK .raw file": rb"^\W?FID\W+IID\W+PAT\W+MAT\W",
    "a DArT report": rb"\A\*[,;\t]\*[,;\t]|^\W?(AlleleID|CloneID|MarkerID)\W.{0,200}(AlleleSequence|AvgCountRef)",
    "a KASP report": rb"^\W?(KBiosciences|LGC.Genomics)",
    "an Illumina final report": rb"\A\[Header\]",
    "a Flapjack file": rb"^# ?fjFile",
}


def refuse(files: list[Upload], signatures: dict[str, bytes], remedy: str) -> None:
    for file in files:
        head = file.head()[:8192].removeprefix(b"\xef\xbb\xbf")
        for kind, signature in signatures.items():
            if re.search(signature, head, re.MULTILINE):
                raise DataError(f"{file.name} is {kind}, which is not supported. {remedy}")
