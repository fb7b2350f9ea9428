"""Tables that could pass for something else."""

import pytest

from models.base.errors import DataError


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("id,m1,m1.1,m2,m2.1\na,A,G,C,C\nb,A,A,C,T\n", "a cell of its own"),
        ("id,m1_1,m1_2,m2_1,m2_2\na,A,G,C,C\nb,A,A,C,T\n", "a cell of its own"),
        ("id,call_rate,m1,m2\na,0.98,0,1\nb,1,2,2\n", "'call_rate' would be read"),
        ("id,m1,m2\nchrom,1,2\na,0,1\nb,2,2\n", "'chrom' would be read"),
        ("id,44|F|0-39:A>G,45|F|0-7:C>T\na,0,1\nb,2,2\n", "heterozygote as 2"),
    ],
)
def test_what_is_no_call_is_refused(genotypes, table, cause):
    with pytest.raises(DataError, match=cause):
        genotypes(table)


@pytest.mark.parametrize("header", ["CHROM POS REF ALT", "CHROM POS ID REF ALT", "marker chr pos MAF_all He"])
def test_markers_without_names_are_named_by_place(genotypes, header):
    cells = {"chr": "1", "pos": "{}", "REF": "A", "ALT": "G", "ID": ".", "marker": "."}
    row = ",".join(cells.get(title, cells.get(title.lower().removesuffix("om"), "0.2")) for title in header.split())
    read, _ = genotypes(f"{header.replace(' ', ',')},a,b\n{row.format(500)},0,1\n{row.format(700)},2,2\n")
    assert (read.samples, read.markers.names, read.markers.chromosomes) == (["a", "b"], ["1:500", "1:700"], ["1", "1"])


def test_tassels_numeric_table_has_a_sample_a_row(genotypes):
    assert genotypes("<Marker>\tS1_100\tS1_200\na\t0\t1\nb\t2\t2\n")[0].samples == ["a", "b"]


def test_a_plink_column_that_names_no_allele_is_missing(genotypes):
    read, understood = genotypes("FID IID PAT MAT SEX PHENOTYPE m1_0 m2_A\n1 a 0 0 0 -9 0 1\n")
    assert read.calls.tolist() == [[-1, 1]] and "include-alt" in understood.warnings[0]


def test_a_column_of_the_design_is_no_marker(genotypes):
    with pytest.raises(DataError, match="'rep', 'Sex' would be read as calls"):
        genotypes("id,rep,Sex,m1\na,1,1,0\nb,2,1,2\n")
    assert genotypes("id,loc1,loc2\na,1,0\nb,2,2\n")[0].markers.names == ["loc1", "loc2"]


def test_many_plants_with_only_zeros_and_ones_need_a_coding(genotypes):
    table = "id" + "".join(f",m{j}" for j in range(20)) + "".join(f"\nP{i}" + ",0,1" * 10 for i in range(10))
    with pytest.raises(DataError, match="Set `coding`"):
        genotypes(table)
    assert [genotypes(table, coding=coding)[0].calls.max() for coding in ("0/0.5/1", "0/1/2")] == [2, 1]
