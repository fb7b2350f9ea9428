"""Which way a table lies, and what its columns or a map say of the markers."""

from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.formats import ReadOptions, read_genotypes
from models.base.errors import DataError


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("Marker\tP1\tP2\na\t0\t2\nb\t1\t1\n", {}),
        ("SNP,1,2\na,0,2\nb,1,1\n", {}),
        ("id,P1,P2\nS1_123,0,2\nS2_4567,1,1\n", {}),
        (",P1,P2\nAX-1,0,2\nAX-2,1,1\n", {}),
        ("P1 P2\nsnp1 AA GG\nsnp2 AG AG\n", {}),
        (",sample1,sample2\na,0,2\nb,1,1\n", {}),
        ("sample,P1,P2\na,0,2\nb,1,1\n", {"orientation": "markers_in_rows"}),
        ("chrom,pos,id,ref,alt,maf,P1,P2\n1,5,a,A,G,0.5,0,2\n1,9,b,A,G,0.5,1,1\n", {}),
        ("probe,P1,P2,chr,pos\na,0,2,1,1\nb,1,1,1,2\n", {}),
        ("Title\n\nmarker,Ref,P2\na,0,2\nb,1,1\n", {}),
        ("P1,P2,Marker\n0,2,a\n1,1,b\n", {}),
        ("marker,X,Y\na,0,2\nb,1,1\n", {}),
    ],
)
def test_markers_in_rows(genotypes, content, options):
    read, understood = genotypes(content, **options)
    assert (understood.orientation, read.calls.tolist()) == ("markers_in_rows", [[0, 1], [2, 1]])


def test_a_last_marker_may_be_called_snp(genotypes):
    assert genotypes("plant,a,SNP\n1,0,2\n2,1,1\n")[0].markers.names == ["a", "SNP"]


def test_places_as_spreadsheets_save_them(genotypes):
    assert genotypes("marker,chrom,pos,P1\nm,1.0,2.500,0\n")[0].markers.chromosomes == ["1"]
    with pytest.raises(DataError, match=r"could be 2\.5 or 2500"):
        genotypes("marker;chrom;pos;P1\nm;1;2.500;0\n")


def test_wells_are_samples_not_alleles(genotypes):
    assert genotypes("marker,A1,A2,A3\nm,AA,AG,GG\n")[0].samples == ["A1", "A2", "A3"]


@pytest.mark.parametrize(
    "content", ["sample,P1,P2\nS1_123,0,2\n", "marker,snp1,snp2\nP1,0,2\n", "id,P1,P2\nm1,0,2\nm2,0,1\n"]
)
def test_conflicting_evidence_is_refused(genotypes, content):
    with pytest.raises(DataError, match="Set `orientation`"):
        genotypes(content)
    assert genotypes(content, orientation="samples_in_rows")[0].calls[0].tolist() == [0, 2]


def test_a_table_of_letters_needs_a_header(genotypes):
    with pytest.raises(DataError, match="holds calls where the header should be"):
        genotypes("P1,AA,CT\nP2,AG,TT\n")


@pytest.mark.parametrize(
    ("titles", "cells", "alleles"),
    [
        ("ref,alt", "A,G", ("G", "A")),
        ("alt,ref", "A,G", ("A", "G")),
        ("counted,alt", "A,G", ("A", "G")),
        ("alleles,counted", "A/G,A", ("A", "G")),
        ("ref,alt", 'A,"G,T"', ("", "")),
        ("alleles", "A/G", ("", "")),
        ("allele1,allele2", "A,G", ("", "")),
    ],
)
def test_dosages_take_alleles_only_where_the_counted_one_is_stated(genotypes, upload, titles, cells, alleles):
    files = [upload("calls", "id,m\nP1,2\n"), upload("map", f"marker,{titles}\nm,{cells}\n")]
    for read, _ in genotypes(f"marker,{titles},P1\nm,{cells},2\n"), read_genotypes(files, ReadOptions()):
        assert (read.markers.counted[0], read.markers.other[0], read.calls.tolist()) == (*alleles, [[2]])


@pytest.mark.parametrize(
    "content",
    [
        "a\t1H\t4.5\nb\t2H\t7\n",
        "# by linkage\na\t1H\t4.5\nb\t2H\t7\n",
        "LabID,CustomerSNPID,AlleleX,AlleleY,Chromosome,Position\nk1,b,A,G,2H,7\nk2,a,A,G,1H,4.5\n",
    ],
)
def test_a_maps_names_tell_the_orientation(upload, content):
    files = [upload("map", content), upload("calls", "id,P1,P2\na,A:A,G:G\nb,A:G,G:G\n")]
    read, _ = read_genotypes(files, ReadOptions(format="table"))
    assert (read.samples, read.markers.chromosomes) == (["P1", "P2"], ["1H", "2H"])
    assert (read.markers.positions.tolist(), read.calls.tolist()) == ([4.5, 7], [[0, 1], [2, 2]])


CELLS = ["", '"', "id", "marker", "chrom", "pos", "ref", "alt", "alleles", "P1", "P2", "snp1", "é", "0", "1", "2", "-"]
CELLS += ["+", "A", "H", "AG", "A/G", "AT/A", "AAGG", "-:-", "152/158", "X:Y", "1e999"]
TABLES = st.integers(1, 5).flatmap(
    lambda width: st.lists(st.lists(st.sampled_from(CELLS), min_size=width, max_size=width).map(",".join), max_size=4)
)


@settings(derandomize=True, deadline=None, max_examples=400, database=None)
@given(
    st.lists(TABLES.map("\n".join), min_size=1, max_size=2),
    st.sampled_from(["", "id,a,b\nP1,A,1\nP2,G,0\n", "marker,alleles,P1,P2\n"]),
    st.sampled_from([{}, {"parents": "P1,P2"}, {"ploidy": 4}, {"orientation": "markers_in_rows"}]),
)
def test_junk_raises_nothing_but_data_errors(upload, contents, start, options):
    contents[0] = start + contents[0]
    with suppress(DataError):
        read, _ = read_genotypes([upload("junk", content) for content in contents], ReadOptions(**options))
        assert read.calls.shape == (len(read.samples), len(read.markers))
        assert -1 <= read.calls.min() <= read.calls.max() <= read.ploidy
