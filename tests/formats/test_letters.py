"""Tables of letters, and the rules of the decoder that every letter format shares."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from models.base.errors import DataError
from models.genotypes.alignment import AlleleSettings, align


@pytest.fixture
def marker(genotypes):
    def read(calls, alleles="", **options):
        calls = calls.split(",")
        header = ",".join(f"P{number}" for number in range(len(calls)))
        return genotypes(f"marker,alleles,{header}\nm,{alleles},{','.join(calls)}\n", **options)

    return read


@pytest.mark.parametrize(
    ("calls", "declared", "dosages", "alleles", "bad"),
    [
        ("AG,GA,A:G,R,NN,NA/NA,AT", "A/G", [1, 1, 1, 1, -1, -1, -1], "G/A", 1),
        ("aa,g/g,G|a,A G,Uncallable,NTC,?,--,00,A/N", "G/A", [2, 0, 1, 1] + [-1] * 6, "A/G", 0),
        ("AA,AA,AA,GG", "", [0, 0, 0, 2], "G/A", 0),
        ("AA,GG,GG,GG", "", [0, 2, 2, 2], "G/A", 0),
        ("A,C,M,C,T,-", "", [0, 2, 1, 2, -1, -1], "C/A", 1),
        ("TT,TT,NN", "", [2, 2, -1], "T/", 0),
        ("TT,TT", "A/G", [-1, -1], "G/A", 2),
        ("TTC:TTC,TTC:-,-:-,?", "", [2, 1, 0, -1], "TTC/-", 0),
        ("AA,AG,GG,--,A-", "", [0, 1, 2, -1, -1], "G/A", 0),
        ("AA,--,-/-", "", [2, -1, -1], "A/", 0),
        ("+,-,0,N,+", "", [0, 2, 1, -1, 0], "-/+", 0),
        ("II,ID,DD", "", [2, 1, 0], "I/D", 0),
        ("AT/AT,AT/A,A/A,AT", "", [2, 1, 0, 2], "AT/A", 0),
        ("A,H,B,-", "", [0, 1, 2, -1], "B/A", 0),
        ("AA,AB,BB", "C/T", [0, 1, 2], "B/A", 0),
        ("X:X,X:Y,Y:Y,Y", "", [0, 1, 2, 2], "Y/X", 0),
        ("AAAA,AAGG,A/G/G/G,G,NNNN", "", [0, 2, 3, 4, -1], "G/A", 0),
    ],
)
def test_spellings(marker, calls, declared, dosages, alleles, bad):
    read, understood = marker(calls, declared)
    assert read.calls[:, 0].tolist() == dosages
    assert f"{read.markers.counted[0]}/{read.markers.other[0]}" == alleles
    assert (understood.coding, understood.bad_calls) == ("letters", bad)


def test_calls_that_show_two_other_alleles_stand(marker):
    read, understood = marker("CC,CT,TT", "A/G")
    assert (read.calls[:, 0].tolist(), read.markers.observed.tolist()) == ([0, 1, 2], [True])
    assert "as they stand" in understood.warnings[0]
    assert marker("AA,AG", "A/G")[0].markers.observed is None
    assert marker("AA,AG")[0].markers.observed.tolist() == [True]


def test_symbols_are_never_nucleotides(genotypes):
    markers = genotypes("id,m1,m2,m3\nP1,A,A,A\nP2,A,H,C\nP3,A,B,A\n")[0].markers
    assert (markers.counted, markers.other, markers.observed) == (["B"] * 3, ["A"] * 3, None)


def test_the_commonest_alleles_are_each_markers_own(genotypes):
    markers = genotypes("id,m1,m2\nP1,A,A\nP2,A,C\nP3,C,C\nP4,C,T\nP5,T,T\n")[0].markers
    assert (markers.counted, markers.other) == (["C", "T"], ["A", "C"])


def test_ploidy_comes_from_the_form_or_the_option(marker):
    assert marker("AAAA,AAGG")[0].ploidy == 4
    assert marker("A,G", ploidy=4)[0].calls.tolist() == [[0], [4]]


@pytest.mark.parametrize(
    ("calls", "options", "message"),
    [
        ("AAAA,AAGG", {"ploidy": 2}, "sample 'P0', marker 'm': 'AAAA' is not a call of 2 alleles"),
        ("AA,AG,AAGG", {}, "'AAGG' is not a call of 2 alleles"),
        ("AA,AG,2", {}, "sample 'P2', marker 'm': '2' is not a call"),
        ("AA,AG,lost", {}, "'lost' is not a call.*`missing`"),
        ("AA,GG,AG.", {}, "'AG.' is not a call"),
        ("R,S,H", {}, "not nucleotides"),
        ("152/158,152/152", {}, "set `parents`"),
        ("present,absent", {}, "set `parents`"),
    ],
)
def test_refusals(marker, calls, options, message):
    with pytest.raises(DataError, match=message):
        marker(calls, **options)


def test_more_spellings_than_a_byte_holds(genotypes, monkeypatch):
    monkeypatch.setattr("app.formats.decoding.grid.BLOCK_CELLS", 50)
    rows = (f"m{size},{'A' * size}/G,G/G\n" for size in range(2, 400))
    read, _ = genotypes("marker,P1,P2\n" + "".join(rows))
    assert read.calls.tolist() == [[1] * 398, [2] * 398]
    assert read.markers.other == ["A" * size for size in range(2, 400)]


@settings(derandomize=True, deadline=None, max_examples=80, database=None)
@given(
    arrays(np.int8, array_shapes(min_dims=2, max_dims=2), elements=st.integers(-1, 2)),
    st.sampled_from(["AA AG GG NN", "A R G N", "a/a g/a g/g -", "A:A A:G G:G ?"]),
    st.sampled_from(",;\t "),
    st.sampled_from(["{}", '"{}"', " {}"]),
)
def test_round_trip(genotypes, calls, spellings, separator, form):
    calls[0, 0] = 1
    rows = [["marker", "ref", "alt", *(f"P{sample}" for sample in range(len(calls)))]]
    rows += [[f"m{i}", "A", "G", *(spellings.split()[call] for call in row)] for i, row in enumerate(calls.T)]
    read, _ = genotypes("\n".join(separator.join(map(form.format, row)) for row in rows))
    np.testing.assert_array_equal(read.calls, calls)
    assert read.calls.flags.c_contiguous


def test_dosages_are_not_taken_to_count_the_alleles_that_were_picked_from_letters(genotypes):
    letters, dosages = genotypes("id,m1,m2\na,AA,CT\nb,AG,TT\n")[0], genotypes("id,m1,m2\nc,2,0\n")[0]
    with pytest.raises(DataError, match="`trust_coding`"):
        align(letters, dosages, AlleleSettings())
    assert align(letters, dosages, AlleleSettings(trust_coding=True)).orientation == "unverified"
