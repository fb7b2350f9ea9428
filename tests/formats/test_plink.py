import numpy as np
import pytest

from app.formats import ReadOptions, read_genotypes
from models.base.errors import DataError

# Two bits a sample, from the right: 00 two copies of allele 1, 10 one, 11 none, 01 missing.
SET = {
    "a.bed": bytes([0x6C, 0x1B, 0x01, 0b11_10_00, 0b11_11_01]),
    "a.bim": "1\tm1\t0\t1500\tA\tG\n0\tm2\t0\t0\t0\tT\n",
    "a.fam": "F 007 0 0 0 -9\nF 7 0 0 0 -9\nG NA 0 0 0 -9\n",
}


@pytest.fixture
def plink(upload):
    return lambda files, **options: read_genotypes(
        [upload(name, content) for name, content in files.items() if content is not None], ReadOptions(**options)
    )


@pytest.mark.parametrize("names", [list(SET), ["x", "y", "z"]])
def test_allele_one_is_counted(plink, names):
    read, understood = plink(dict(zip(names, SET.values(), strict=True)))
    assert read.samples == ["007", "7", "NA"]
    assert read.calls.tolist() == [[2, -1], [1, 0], [0, 0]]
    assert read.calls.dtype == np.int8 and read.calls.flags.c_contiguous
    assert (read.markers.counted, read.markers.other, read.markers.chromosomes) == (["A", ""], ["G", "T"], ["1", ""])
    np.testing.assert_array_equal(read.markers.positions, [1500, np.nan])
    assert (understood.format, understood.coding) == ("plink", "dosage")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"a.bim": None}, r"lack the \.bim"),
        ({"b.fam": SET["a.fam"]}, "more than one set"),
        ({"a.bed": SET["a.bed"][:-1]}, "has 4 bytes, but the 3 samples .* need 5"),
        ({"a.bed": b"\x6c\x1b\x00\x00\x00"}, "--make-bed"),
        ({"a.fam": SET["a.fam"].replace("NA", "7")}, "a.fam, row 3: the sample ID '7' is a duplicate"),
        ({"a.fam": SET["a.fam"].replace("NA", "N A")}, "row 3 has 7 fields"),
        ({"a.fam": ""}, "a.fam is empty"),
        ({"a.bim": SET["a.bim"].replace("m2", "m1")}, "'m1' is a duplicate"),
        ({"a.bim": SET["a.bim"].replace("1500", "far")}, "a.bim, row 1, column 4: 'far'"),
    ],
)
def test_a_broken_set_is_refused(plink, change, message):
    with pytest.raises(DataError, match=message):
        plink(SET | change)


def test_plink_is_diploid(plink):
    with pytest.raises(DataError, match="diploid"):
        plink(SET, ploidy=4)
