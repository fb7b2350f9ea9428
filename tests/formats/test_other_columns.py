"""Sheets with traits beside their markers, and the advice on cells that are no calls."""

import numpy as np
import pytest

from models.base.errors import DataError

PLANTS = 24
CALLS = np.random.default_rng(1).integers(0, 3, (PLANTS, 12))
MARKERS = [f"M{number}" for number in range(1, 13)]
TRAITS = {
    "Ertrag": [f"{9 + plant / 7:.2f}" for plant in range(PLANTS)],
    "Index": [f"{plant / 13:.2f}" for plant in range(PLANTS)],
    "Y1": [f"{plant / 13:.2f}" for plant in range(PLANTS)],
    "Bonitur": [plant % 3 for plant in range(PLANTS)],
    "Nota2020": [1 + plant % 5 for plant in range(PLANTS)],
    "Nota2021": [plant % 2 for plant in range(PLANTS)],
    "Wdh": [1 + plant % 2 for plant in range(PLANTS)],
    "Kreuzung": [f"F{plant % 2}" for plant in range(PLANTS)],
    "Klasse": ["RS"[plant % 2] for plant in range(PLANTS)],
    "Notiz": ["leaf lost"] + [""] * (PLANTS - 1),
}


def sheet(before=(), after=(), calls=CALLS, names=MARKERS, spellings="012"):
    rows = [["id", *before, *names, *after]]
    for plant, row in enumerate(calls):
        cells = [spellings[call] if call in (0, 1, 2) else call for call in row]
        left, right = ([TRAITS[name][plant] for name in side] for side in (before, after))
        rows.append([f"P{plant}", *left, *cells, *right])
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


@pytest.mark.parametrize("spellings", ["012", ["AA", "AG", "GG"], "AHB", ["0/0", "0/1", "1/1"]])
@pytest.mark.parametrize(
    ("before", "after"),
    [
        (["Ertrag", "Index"], []),
        (["Ertrag", "Bonitur"], []),
        (["Ertrag"], ["Y1"]),
        (["Nota2020", "Nota2021"], []),
        (["Kreuzung", "Wdh"], ["Bonitur", "Klasse", "Notiz"]),
        (list(TRAITS), []),
    ],
)
def test_traits_are_left_out_and_named(genotypes, before, after, spellings):
    read, understood = genotypes(sheet(before, after, spellings=spellings))
    assert (read.markers.names, understood.left_out_columns) == (MARKERS, before + after)
    np.testing.assert_array_equal(read.calls, CALLS)


@pytest.mark.parametrize("spellings", ["012", ["AA", "AG", "GG"], "AHB"])
@pytest.mark.parametrize("name", ["extra", "Rps", "Lr34", "Pm21b", "Gene12"])
@pytest.mark.parametrize("place", [0, 5, 11])
def test_a_column_of_calls_stays_whatever_its_name(genotypes, place, name, spellings):
    names = [*MARKERS[:place], name, *MARKERS[place + 1 :]]
    assert genotypes(sheet(names=names, spellings=spellings))[0].markers.names == names
    if place or name in ("Lr34", "Pm21b") or spellings != "012":
        assert genotypes(sheet(["Ertrag"], names=names, spellings=spellings))[0].markers.names == names


@pytest.mark.parametrize("trait", ["Bonitur", "Nota2021"])
def test_a_lone_score_that_passes_for_calls_is_named(genotypes, trait):
    [warning] = genotypes(sheet([trait]))[1].warnings
    assert warning.view.fields["columns"] == [trait]
    for spellings in (["AA", "AG", "GG"], "AHB"):
        assert genotypes(sheet([trait], ["Klasse"], spellings=spellings))[0].markers.names == MARKERS


def test_what_describes_a_marker_is_no_sample_wherever_it_stands(genotypes):
    rows = [f"snp{row},1,3,1,{1000 * row + 50},0,4,2,3\n" for row in range(9)]
    text = "snp_name,P1,P2,sequence,offset,a,b,c,d\n" + "".join(rows)
    with pytest.raises(DataError, match="ploidy=4"):
        genotypes(text)
    read, understood = genotypes(text, ploidy=4)
    assert (read.samples, understood.left_out_columns) == (["P1", "P2", *"abcd"], ["sequence", "offset"])


def test_an_outcross_needs_no_header(genotypes):
    read, _ = genotypes("a <nnxnp> {-0} nn np --\nb <hkxhk> {00} kk hk hh\n")
    assert read.calls.tolist() == [[0, 2], [1, 1], [-1, 0]]


def test_markers_with_names_of_every_kind_stay(genotypes):
    names = ["Lr34", "wPt-1", "BS001_51", "Glx", "Sr2", "gwm533", "Fhb1", "Amy2", "ABG7", "c1_22", "Rht1", "Ppd1"]
    assert genotypes(sheet(names=names))[0].markers.names == names
    assert genotypes(sheet(["Ertrag", "Bonitur"], names=names))[0].markers.names == names
    assert len(genotypes(sheet(names=[*MARKERS[1:], "Lr34"]))[0].markers) == 12


@pytest.mark.parametrize("typo", ["l", 11, 3])
@pytest.mark.parametrize("marker", [0, 5, 11])
def test_a_marker_with_a_typo_is_refused(genotypes, marker, typo):
    calls = CALLS.astype(object)
    calls[3, marker] = typo
    with pytest.raises(DataError, match=f"sample 'P3', marker 'M{marker + 1}'.*1 of 288"):
        genotypes(sheet(["Ertrag"], ["Index"], calls))


def test_a_plant_may_have_a_row_for_each_score(genotypes):
    text = "id,rep,rust,M1,M2,M3\na,1,3.5,0,1,\na,2,4.5,0,1,2\nb,1,6,2,2,0\n"
    read, _ = genotypes(text)
    assert (read.samples, read.calls.tolist()) == (["a", "b"], [[0, 1, 2], [2, 2, 0]])
    with pytest.raises(DataError, match=r"row 5: .*'b' is a duplicate.*'M2'"):
        genotypes(text + "b,2,7,2,1,0\n")


def test_scores_alone_are_no_genotypes(genotypes):
    with pytest.raises(DataError, match="marker 'yield'"):
        genotypes("id,yield,rust,mildew,rep\na,9.5,0,1,1\nb,7.1,2,0,2\n")


def test_row_numbers_do_not_replace_the_plants_names(genotypes):
    text = "Nr,Sorte,M1,M2,M3\n1,Akteur,0,1,2\n2,Bussard,2,1,0\n3,Cubus,0,0,1\n4,Dekan,1,2,2\n"
    with pytest.raises(DataError, match="'Nr', 'Sorte' could hold the IDs"):
        genotypes(text)
    assert genotypes(text, id_column="Sorte")[0].markers.names == ["M1", "M2", "M3"]


def changed(value, cells):
    calls = CALLS.astype(object)
    calls.ravel()[: 5 * cells : 5] = value
    return calls


@pytest.mark.parametrize(
    ("text", "advice", "harmful"),
    [
        (sheet(spellings="123"), "coding=1/2/3", "missing=|ploidy="),
        (sheet(["Ertrag", "Wdh"], spellings="123"), "coding=1/2/3", "missing=|ploidy="),
        (sheet(spellings=["-1", "0", "1"]), "coding=-1/0/1", "missing="),
        (sheet(calls=changed(3, 2)), "2 of 288, in 2 markers. Correct", "missing=|ploidy="),
        (sheet(calls=changed(9.687, 1)), "Correct", "missing=|ploidy="),
        (sheet(calls=changed(2, 1), spellings=["-1", "0", "1"]).replace(",0\n", ",2\n", 1), "Correct", "missing="),
        (sheet(calls=changed(-9, 30)), "30 of 288.*missing=-9", "ploidy="),
        (sheet(calls=changed(-1, 30)), "missing=-1", "coding="),
        (sheet(calls=changed(3, 30)), "lab's key", "missing=3|ploidy=4"),
        (sheet(calls=CALLS + CALLS[::-1]), "ploidy=4", "missing="),
        (sheet(spellings=["11", "12", "22"]), "cannot be slips", "empty|missing="),
        (sheet(spellings="AHB").partition("\n")[2], "where the header should be", "Rename"),
    ],
    ids=range(12),
)
def test_advice_harms_no_call(genotypes, text, advice, harmful):
    with pytest.raises(DataError, match=advice) as error:
        genotypes(text)
    assert not any(setting in str(error.value) for setting in harmful.split("|"))


def test_strays_are_counted_in_every_block(genotypes, monkeypatch):
    monkeypatch.setattr("app.formats.decoding.grid.BLOCK_CELLS", 30)
    calls = CALLS.copy()
    calls[[9, 23], 4] = 7
    with pytest.raises(DataError, match=r"sample 'P9'.*2 of 288, in that marker"):
        genotypes(sheet(calls=calls))


def test_the_coding_from_one_can_be_declared(genotypes):
    np.testing.assert_array_equal(genotypes(sheet(["Ertrag"], spellings="123"), coding="1/2/3")[0].calls, CALLS)
