import csv
import gzip

import numpy as np
import pytest

from app.formats import ReadOptions, read_genotypes, read_phenotypes

BESIDE = {"plink_chr1.bed": ["plink_chr1.fam", "plink_chr1.bim"], "flapjack_sample.dat": ["flapjack_sample.map"]}
PLOIDY = {"dartag_allele_dose.csv": 4}  # where the file cannot tell
CORRECTIONS = {
    "flapjack_sample.dat": {"markers": 1565, "missing_calls": 4082},  # the tab that ends each line is no marker
    "illumina_final_report.txt": {"heterozygous_calls": 6},  # six of its 18 rows are A B
}
FORMATS = {
    "vcf_tetraploid_dartag.vcf": "vcf",
    "vcf_multiallelic_maize.vcf.gz": "vcf",
    "vcf_cassava_ds.vcf": "vcf",
    "hapmap_two_letter.hmp.txt": "hapmap",
    "plink_chr1.bed": "plink",
    "plink_chr1.raw": "plink_raw",
    "dartseq_pair_one_row.csv": "dart",
    "dartseq_pair_two_row.csv": "dart",
    "dartseq_two_row.csv": "dart",
    "silicodart.csv": "dart",
    "dartag_allele_dose.csv": "dart",
    "kasp_lgc_report.csv": "kasp",
    "intertek_grid.csv": "table",
    "flapjack_sample.dat": "flapjack",
    "rqtl_listeria.csv": "rqtl",
    "illumina_final_report.txt": "illumina",
    "breedbase_dosage_download.tsv": "table",
    "breedbase_dosage_transposed.tsv": "table",
}


@pytest.fixture
def real(shared):
    def read(name):
        files = shared(*(f"formats/{file}" for file in [name, *BESIDE.get(name, [])]))
        return read_genotypes(files, ReadOptions(ploidy=PLOIDY.get(name)))

    return read


@pytest.fixture
def expected(shared):
    rows = csv.DictReader(shared("formats/expected.csv")[0].path.read_text().splitlines())
    return {row.pop("file"): {count: int(cell) for count, cell in row.items() if cell} for row in rows}


def test_every_file_with_counts_is_tried(expected):
    assert expected.keys() == FORMATS.keys()


@pytest.mark.parametrize("name", FORMATS)
def test_counts(real, expected, name):
    read, understood = real(name)
    counts = {
        "samples": len(read.samples),
        "markers": len(read.markers),
        "missing_calls": (read.calls == -1).sum(),
        "heterozygous_calls": ((read.calls > 0) & (read.calls < read.ploidy)).sum(),
        "ploidy": read.ploidy,
    }
    assert {count: counts[count] for count in expected[name]} == expected[name] | CORRECTIONS.get(name, {})
    assert understood.format == FORMATS[name]
    assert read.calls.shape == (len(read.samples), len(read.markers))


@pytest.mark.parametrize(
    "pair", [("plink_chr1.bed", "plink_chr1.raw"), ("dartseq_pair_one_row.csv", "dartseq_pair_two_row.csv")]
)
def test_two_forms_of_the_same_calls_agree(real, pair):
    first, second = (real(name)[0] for name in pair)
    assert first.samples == second.samples
    assert (first.markers.names, first.markers.counted) == (second.markers.names, second.markers.counted)
    np.testing.assert_array_equal(first.calls, second.calls)


def test_dartag_doses_agree_with_the_vcf_of_the_same_samples(real):
    """The VCF was called anew from the read counts, so a few calls differ."""
    report, vcf = real("dartag_allele_dose.csv")[0], real("vcf_tetraploid_dartag.vcf")[0]
    _, in_report, in_vcf = np.intersect1d(report.markers.names, vcf.markers.names, return_indices=True)
    assert report.samples == vcf.samples
    assert (report.calls[:, in_report] == vcf.calls[:, in_vcf]).mean() > 0.8
    np.testing.assert_array_equal(report.markers.positions[in_report], vcf.markers.positions[in_vcf])


def test_hapmap_calls_stand_against_the_alleles_column(real):
    assert any("255 calls" in warning for warning in real("hapmap_two_letter.hmp.txt")[1].warnings)


def test_a_cross_gives_genotypes_and_phenotypes_under_the_same_ids(shared, real):
    scores, _ = read_phenotypes(shared("formats/rqtl_listeria.csv"), ReadOptions())
    assert (scores.ids, scores.numbers("T264")[0]) == (real("rqtl_listeria.csv")[0].samples, 118.317)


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
    assert (understood.header_row, scores.id_column, scores.numbers("studyYear")[0]) == (4, "germplasmName", 2019)
