import gzip
from contextlib import suppress

import cyvcf2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.formats import ReadOptions, limits, read_genotypes
from models.base.errors import DataError

COLUMNS = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT"]
META = """##fileformat=VCFv4.2
##contig=<ID=1>
##FORMAT=<ID=GT,Number=1,Type=String,Description="">
##FORMAT=<ID=DS,Number=1,Type=Float,Description="">
"""


def vcf(*records, keys="GT", sites=None, samples=None):
    samples = samples or [f"P{number}" for number in range(len(records[0].split()))]
    sites = sites or [f"1 {number + 1} m{number} A G" for number in range(len(records))]
    rows = [f"{site} . PASS . {keys} {cells}".split() for site, cells in zip(sites, records, strict=True)]
    return META + "".join("\t".join(row) + "\n" for row in [COLUMNS + samples, *rows])


SMALL = vcf("0/0:0.1 0|1:1 ./.:1.5", "1/1:2 ./.:. 1/0", keys="GT:DS")
SMALL_CALLS = [[0, 2], [1, -1], [1.5, 1]]


@pytest.fixture
def rewritten(upload, tmp_path):
    def rewrite(text, mode):
        records = cyvcf2.VCF(str(upload("calls.vcf", text).path))
        writer = cyvcf2.Writer(str(tmp_path / mode), records, mode)
        for record in records:
            writer.write_record(record)
        writer.close()
        return (tmp_path / mode).read_bytes()

    return rewrite


def test_a_dosage_counts_alt(genotypes):
    ids = ["007", "7", "1E5", "NA"]
    read, understood = genotypes(vcf("0/0 0/1 1|1 ./.", samples=ids))
    assert (read.samples, read.calls.tolist(), read.calls.dtype) == (ids, [[0], [1], [2], [-1]], np.int8)
    assert (read.markers.counted, read.markers.other, read.markers.positions.tolist()) == (["G"], ["A"], [1])
    assert (understood.format, understood.coding, understood.warnings) == ("vcf", "GT", [])


@pytest.mark.parametrize(
    ("cells", "keys", "options", "calls", "ploidy", "coding"),
    [
        ("0/0/0/1 0/0/1/1 ./. .", "GT", {}, [1, 2, -1, -1], 4, "GT"),
        ("0 1 .", "GT", {}, [0, 1, -1], 1, "GT"),
        ("1 0 0/1 1/. ./0", "GT", {}, [2, 0, 1, -1, -1], 2, "GT"),
        ("0/1 0/1/1/1 1", "GT", {"ploidy": 4}, [-1, 3, 4], 4, "GT"),
        ("0.97 2.001 . NA 1e-2 -0", "DS", {}, [0.97, 2, -1, -1, 0.01, 0], 2, "DS"),
        ("1 2", "DS", {"ploidy": 4}, [1, 2], 4, "DS"),
        ("./././.:3.5 ./././.:1", "GT:DS", {}, [3.5, 1], 4, "DS"),
        ("0/0:0.6 0/1:1.2 ./.:0.5", "GT:DS", {}, [0, 1, 0.5], 2, "GT and DS"),
        ("0/0:2 ./.:1", "GT:DS", {"vcf_field": "GT"}, [0, -1], 2, "GT"),
        ("0/0:2 ./.:1", "GT:DS", {"vcf_field": "DS"}, [2, 1], 2, "DS"),
        ("0/1:3 1/1:4", "GT:DS", {"vcf_field": "DS", "ploidy": 4}, [3, 4], 4, "DS"),
    ],
)
def test_calls(genotypes, cells, keys, options, calls, ploidy, coding):
    read, understood = genotypes(vcf(cells, keys=keys), **options)
    np.testing.assert_allclose(read.calls[:, 0], calls, rtol=1e-6)
    assert (read.ploidy, understood.coding) == (ploidy, coding)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (vcf("0/1:1 0/0:2", keys="GT:DS"), {}, r"row 6, sample 'P1': '0/0:2' .* disagree.*`vcf_field`"),
        (vcf("0/1:0 1/1:1", keys="GT:DS"), {}, "disagree by a copy or more in 2 of 2"),
        (vcf("0/1 0/0/0/1"), {}, "mixes calls of ploidy 2 and 4"),
        (vcf("0/1 0/0"), {"ploidy": 4}, "ploidy 2, but .* has 4"),
        (vcf("1 3", keys="DS"), {}, "sample 'P1': DS is 3, above the ploidy"),
        (vcf("0/1 0/0"), {"vcf_field": "DS"}, "no call in the field DS"),
        (vcf("0/1 0/0"), {"coding": "-1/0/1"}, "`coding`"),
        (vcf("0/1 0/0 1/1", samples=["a", "b"]), {}, "has 3 calls, but the header names 2"),
        (vcf("0/1 0/0", samples=["a", "b", "c"]), {}, "has 2 calls, but the header names 3"),
        (vcf("0/1 0/0", samples=["a", "a"]), {}, "'a' is a duplicate"),
        (vcf("0/1 0/0", sites=["1 1 m A ."]), {}, "only allele"),
        (vcf("0/1", "0/1", sites=["1 1 . A G"] * 2), {}, "'1:1:A:G' is a duplicate"),
        (META + "\t".join(COLUMNS[:-1]) + "\n1\t1\tm\tA\tG\t.\t.\t.\n", {}, "sites only"),
        (SMALL + SMALL, {}, "row 8 .* is not a VCF record"),
        *[(vcf(f"{cell} 0/1"), {}, "sample 'P0'.* not a call") for cell in ("0/2", "0/65536", "A/G", "0/", "0/1:3")],
        *[(vcf(f"{cell} 1", keys="DS"), {}, "not a call") for cell in ("0,97", "-1", "1x", "1e", "1.2.3", "inf")],
    ],
)
def test_refusals(genotypes, content, options, message):
    with pytest.raises(DataError, match=message):
        genotypes(content, **options)


def test_sites_are_named_and_multiallelic_ones_left_out(genotypes):
    sites = ["1 1 . A G", "1 2 x A G", "2 2 x A G", "1 3 . A C", "1 3 . A T", "1 4 y a .", "1 5 z A C,T"]
    read, understood = genotypes(vcf(*["0/0"] * 6, "1/2", sites=sites))
    assert read.markers.names == ["1:1", "1:2", "2:2", "1:3:A:C", "1:3:A:T", "y"]
    assert (read.markers.counted[-1], read.markers.other[-1], understood.left_out) == ("", "A", {"multiallelic": 1})


@pytest.mark.parametrize(
    "content",
    [
        SMALL.replace("\n", "\r\n") + "\r\n\r\n",
        SMALL.replace("\n", "\t\n"),
        SMALL.removeprefix(META),
        SMALL.encode("utf-8-sig"),
        SMALL.encode("utf-16"),
        gzip.compress(SMALL.encode()),
    ],
)
def test_other_saved_forms(genotypes, content):
    assert genotypes(content)[0].calls.tolist() == SMALL_CALLS


@pytest.mark.parametrize("mode", ["wz", "wb", "wbu"])
def test_compressed_forms_are_read_whole_or_not_at_all(genotypes, rewritten, capfd, mode):
    content = rewritten(SMALL, mode)
    assert genotypes(content)[0].calls.tolist() == SMALL_CALLS
    for cut in (1, 9, 28, 40, len(content) // 2):
        with pytest.raises(DataError):
            genotypes(content[:-cut])
    assert capfd.readouterr() == ("", "")


def test_a_damaged_bcf_is_survived(genotypes, rewritten, capfd):
    content, random = np.frombuffer(gzip.decompress(rewritten(SMALL, "wb")), np.uint8), np.random.default_rng(0)
    for _ in range(6):
        damaged = content.copy()
        damaged[-random.integers(1, 130, 3)] = random.integers(256, size=3)
        with suppress(DataError):
            genotypes(damaged.tobytes())
    assert capfd.readouterr() == ("", "")


def test_a_line_cut_anywhere_is_refused(genotypes):
    for content in (vcf("0/1 0/0", "0/1 1/1"), vcf("1 0.5", "1 0.97", keys="DS")):
        for end in range(content.index("1\t2\t") + 1, len(content) - 1):
            with pytest.raises(DataError):
                genotypes(content[:end])
    assert genotypes(vcf("0/1 1/1").rstrip())[0].calls.tolist() == [[1], [2]]


@pytest.mark.parametrize("ploidy", [2, 4])
def test_agreement_with_htslib(upload, monkeypatch, ploidy):
    monkeypatch.setattr("app.formats.genotypes.vcf_calls.BLOCK_CALLS", 100)
    alleles = np.random.default_rng(0).choice(["0", "1", "."], (41, 30, ploidy), p=[0.6, 0.38, 0.02])
    file = upload("calls.vcf", vcf(*(" ".join(map("/".join, record)) for record in alleles)))
    theirs = np.array([record.genotype.array()[:, :-1] for record in cyvcf2.VCF(str(file.path))])
    expected = np.where((theirs < 0).any(axis=2), -1, theirs.sum(axis=2)).T
    np.testing.assert_array_equal(read_genotypes([file], ReadOptions())[0].calls, expected)


@pytest.mark.parametrize("limit", ["MOST_ROWS", "MOST_COLUMNS", "MOST_CALLS", "MOST_BYTES", "MOST_LINE_BYTES"])
def test_limits(genotypes, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 1)
    with pytest.raises(DataError, match="above the limit of 1 "):
        genotypes(SMALL, format="vcf")


@settings(max_examples=400, derandomize=True, deadline=None)
@given(
    st.lists(st.tuples(st.integers(len(META), len(SMALL)), st.integers(0, 4), st.text("012./|:,\t\n e-é", max_size=4)))
)
def test_fuzzing(genotypes, edits):
    content = SMALL
    for at, cut, text in edits:
        content = content[:at] + text + content[at + cut :]
    with suppress(DataError):
        read, _ = genotypes(content, format="vcf")
        assert ((read.calls == -1) | ((read.calls >= 0) & (read.calls <= read.ploidy))).all()


@pytest.mark.parametrize(
    ("name", "shape", "ploidy", "counts"),
    [
        ("vcf_tetraploid_dartag.vcf", (85, 200), 4, (0, 13085)),
        ("vcf_multiallelic_maize.vcf.gz", (780, 3553), 2, (70973, 621481)),
        ("vcf_cassava_ds.vcf", (21, 18), 2, None),
    ],
)
def test_real_files(shared, name, shape, ploidy, counts):
    read, _ = read_genotypes(shared(f"formats/{name}"), ReadOptions())
    assert (read.calls.shape, read.ploidy) == (shape, ploidy)
    assert counts in (None, ((read.calls < 0).sum(), ((read.calls > 0) & (read.calls < ploidy)).sum()))


def test_records_that_failed_a_filter_are_left_out_unless_wanted(genotypes):
    content = vcf("0/0 0/1", "1/1 0/1").replace("PASS", "LowQual", 1)
    read, understood = genotypes(content)
    assert (read.markers.names, read.calls.tolist(), understood.left_out["filtered"]) == (["m1"], [[2], [1]], 1)
    assert genotypes(content, vcf_filter="ignore")[0].markers.names == ["m0", "m1"]
    with pytest.raises(DataError, match="`vcf_filter`"):
        genotypes(content.replace("PASS", "LowQual"))
