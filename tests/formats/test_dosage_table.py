import csv
import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from pydantic import ValidationError

from app.formats import ReadOptions, read_genotypes
from models.base.errors import DataError


def test_ids_stay_text_and_whole_dosages_are_int8(genotypes):
    read, understood = genotypes("id,m\n007,0\n7,1.0\n1E5,2\nNA,NA\n")
    assert read.samples == ["007", "7", "1E5", "NA"]
    assert (read.calls.tolist(), read.calls.dtype, read.ploidy) == ([[0], [1], [2], [-1]], np.int8, 2)
    expected = {
        "format": "table",
        "separator": ",",
        "header_row": 1,
        "id_column": "id",
        "coding": "dosage",
        "orientation": "samples_in_rows",
        "warnings": [],
    }
    assert dict(understood).items() >= expected.items()


@pytest.mark.parametrize(
    ("cells", "options", "dosages"),
    [
        ("0,1,2,", {"coding": "012"}, [0, 1, 2, -1]),
        ("-1,0,1,", {"coding": "-1,0,1"}, [0, 1, 2, -1]),
        ("0,0.5,1,", {"coding": "0/0.5/1"}, [0, 1, 2, -1]),
        ("0,0.25,0.75,1", {"coding": "0/0.5/1", "ploidy": 4}, [0, 1, 3, 4]),
        ("0,3,4,2", {"ploidy": 4}, [0, 3, 4, 2]),
        ("-9.0,9,nc,2", {"missing": "-9, 9,NC"}, [-1, -1, -1, 2]),
    ],
)
def test_declared_codings(genotypes, cells, options, dosages):
    assert genotypes(f"id,a,b,c,d\nP1,{cells}\n", **options)[0].calls.tolist() == [dosages]


@pytest.mark.parametrize(
    ("cell", "remedy"),
    [
        ("9", "missing=9"),
        ("-1", "coding=-1/0/1"),
        ("3", "1 of 4, in that marker. Correct"),
        ("101", "not a marker"),
        ("A/G", "not letters"),
    ]
    + [(cell, "not a number") for cell in ("inf", "1e999", "1.2.3", "1e", "1 2")],
)
def test_a_wrong_value_is_refused_with_its_place_and_remedy(genotypes, cell, remedy):
    with pytest.raises(DataError, match=f"calls.csv, row 4, sample 'P2', marker 'b': .*{remedy}") as error:
        genotypes(f"id,a,b\nP1,0,1\n\nP2,1,{cell}\n")
    assert cell in str(error.value)


def test_blocks_of_rows_are_joined(genotypes, monkeypatch):
    monkeypatch.setattr("app.formats.decoding.grid.BLOCK_CELLS", 2)
    calls = genotypes("id,m\nA,\nB,2\nC,0.25\n")[0].calls
    assert (calls.tolist(), calls.dtype) == ([[-1], [2], [0.25]], np.float32)
    with pytest.raises(DataError, match="row 4, sample 'C'"):
        genotypes("id,m\nA,\nB,2\nC,7\nD,0\n")


def test_doubts_are_warnings_not_guesses(genotypes):
    read, understood = genotypes("id,a,b\nP1,0,1\n")
    assert read.calls.tolist() == [[0, 1]]
    assert "coding=0/0.5/1" in understood.warnings[0]
    assert genotypes("id,a,b\nP1,0,1\n", coding="dosage")[1].warnings == []
    assert "ploidy is 4" in genotypes("id,a,b\nP1,0,2\n", ploidy=4)[1].warnings[0]
    assert "'Mean'" in genotypes("id,a\nP1,2\nMean,2\n")[1].warnings[0]


@pytest.mark.parametrize(("title", "id_column"), [("Tag", "tag"), ("Plant", None)])
def test_the_id_may_stand_anywhere(genotypes, title, id_column):
    read, _ = genotypes(f"a,{title},b\n0,P1,2\n", id_column=id_column)
    assert (read.samples, read.markers.names, read.calls.tolist()) == (["P1"], ["a", "b"], [[0, 2]])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,m\nA,0\nB,1\nA,2\n", "row 4: the sample ID 'A' is a duplicate, first seen at calls.csv, row 2"),
        ("SNP,P1,P1\nm1,0,1\n", "column 3: the sample ID 'P1' is a duplicate"),
        ("marker,chrom,pos\nm1,1,2\n", "no sample columns"),
        ("id\nP1\n", "no marker columns"),
    ],
)
def test_other_layouts_are_refused(genotypes, content, message):
    with pytest.raises(DataError, match=message):
        genotypes(content)


def test_a_map_is_joined_by_name(upload):
    table = upload("calls.csv", "id,a,b,c\nP1,0,1,2\n")
    marker_map = upload("map.csv", "Marker;Chr;Position\nc;2H;1,5\nz;1H;3\na;1H;20\n")
    read, understood = read_genotypes([marker_map, table], ReadOptions())
    assert read.markers.chromosomes == ["1H", "", "2H"]
    np.testing.assert_array_equal(read.markers.positions, [20, np.nan, 1.5])
    assert understood.warnings == ["map.csv lacks 1 of the markers: 'b'."]
    with pytest.raises(DataError, match="lists none of the genotyped markers"):
        read_genotypes([table, upload("map.csv", "marker,chrom,pos\nz,1,1\n")], ReadOptions())
    with pytest.raises(DataError, match="not one dataset"):
        read_genotypes([table, table], ReadOptions())


def test_options(genotypes):
    assert ReadOptions(ploidy="", coding=" ", encoding="") == ReadOptions()
    for wrong in {"coding": "2/4/6"}, {"encoding": "zip"}, {"ploidy": 17}, {"sheet": 1}:
        with pytest.raises(ValidationError):
            ReadOptions(**wrong)
    with pytest.raises(DataError, match="is not supported"):
        genotypes("id,m\nP1,0\n", format="genepop")


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(
    arrays(np.float32, array_shapes(min_dims=2, max_dims=2), elements=st.just(-1) | st.floats(0, 4, width=32)),
    st.text('aé7 ,;"', max_size=4),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]),
)
def test_round_trip(genotypes, calls, name, separator, quoting):
    samples = [f"P{name}{row}" for row in range(len(calls))]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, quoting=quoting)
    writer.writerow(["id", *(f"m{column}" for column in range(calls.shape[1]))])
    for sample, row in zip(samples, calls.tolist(), strict=True):
        writer.writerow([sample, *("" if call < 0 else call for call in row)])
    read, _ = genotypes(text.getvalue(), ploidy=4, coding="dosage")
    assert read.samples == samples
    np.testing.assert_array_equal(read.calls, calls)
