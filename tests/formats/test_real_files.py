import csv
import gzip

import numpy as np
import pytest

from app.formats import ReadOptions, read_genotypes, read_phenotypes
from models.errors import DataError

PLINK = [f"formats/plink_chr1.{part}" for part in ("fam", "bed", "bim")]
TRANSPOSED = "formats/breedbase_dosage_transposed.tsv"


def expected_counts(shared):
    return {row["file"]: row for row in csv.DictReader(shared("formats/expected.csv")[0].path.read_text().splitlines())}


@pytest.mark.parametrize(("name", "files"), [("plink_chr1.bed", PLINK), (TRANSPOSED.split("/")[1], [TRANSPOSED])])
def test_counts(shared, name, files):
    calls, expected = read_genotypes(shared(*files), ReadOptions())[0].calls, expected_counts(shared)[name]
    assert calls.shape == (int(expected["samples"]), int(expected["markers"]))
    assert (calls == -1).sum() == int(expected["missing_calls"])
    assert expected["heterozygous_calls"] in ("", str((calls == 1).sum()))


def test_a_bed_agrees_with_plinks_own_export(shared):
    read, _ = read_genotypes(shared(*PLINK), ReadOptions())
    header, *rows = (line.split() for line in shared("formats/plink_chr1.raw")[0].path.read_text().splitlines())
    assert list(map("_".join, zip(read.markers.names, read.markers.counted, strict=True))) == header[6:]
    assert read.samples == [row[1] for row in rows]
    assert read.calls.tolist() == [list(map(int, row[6:])) for row in rows]


def test_no_other_format_is_taken_for_a_table(shared):
    for name in expected_counts(shared):
        if f"formats/{name}" != TRANSPOSED:
            with pytest.raises(DataError, match=name):
                read_genotypes(shared(f"formats/{name}"), ReadOptions(ploidy=4))


@pytest.mark.parametrize(("folder", "ploidy"), [("mouse_f2", 2), ("barley_fhb", 2), ("potato_blight", 4)])
def test_tables_agree_with_plain_parsing(shared, folder, ploidy):
    files = shared(f"{folder}/genotypes.csv.gz", f"{folder}/map.csv")
    read, _ = read_genotypes(files, ReadOptions(ploidy=ploidy))
    header, *rows = csv.reader(gzip.decompress(files[0].path.read_bytes()).decode().splitlines())
    assert (read.markers.names, read.samples) == (header[1:], [row[0] for row in rows])
    np.testing.assert_array_equal(read.calls, np.float32([[float(cell or -1) for cell in row[1:]] for row in rows]))
    assert np.isfinite(read.markers.positions).all()


def test_a_breedbase_download_is_read_below_its_preamble(shared):
    scores, understood = read_phenotypes(shared("formats/breedbase_phenotype_download.csv"), ReadOptions())
    assert (understood["header_row"], scores.id_column, scores.numbers("studyYear")[0]) == (4, "germplasmName", 2019)
