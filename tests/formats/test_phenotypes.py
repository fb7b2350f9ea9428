import json
from collections import Counter
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.formats import ReadOptions, read_phenotypes
from app.formats.phenotypes import phenotype_limits
from models.base.errors import DataError

NAN = np.nan


def table(cells, other="x"):
    return "id;score;other\n" + "".join(f"P{row};{cell};{other}\n" for row, cell in enumerate(cells))


def test_records_keep_their_text_and_place(phenotypes):
    scores = phenotypes('Trial 4\n\nid,Rust Score,note\nNA,0,"two\nlines"\n\n007,,NA\n007,3,None\n')
    assert (scores.ids, scores.lines) == (["NA", "007", "007"], [4, 7, 8])
    assert scores.columns["Rust Score"] == ["0", None, "3"]
    assert scores.labels("note") == ["two\nlines", None, "None"]
    assert scores.labels("ID") == scores.ids
    assert scores.place(1, "rustscore") == "scores.csv, row 7, column 'Rust Score'"


@pytest.mark.parametrize(
    ("content", "options", "numbers"),
    [
        (table(["0", '"0"', "", "NA", "null", "NaN", "."]), {}, [0, 0, NAN, NAN, NAN, NAN, NAN]),
        (table(["3,5", "1,234", "1.234,5", "1 234,5", "\u22122e-1"]), {}, [3.5, 1.234, 1234.5, 1234.5, -0.2]),
        (table(["1.234", "5"]), {}, [1.234, 5]),
        (table(["1,234"], other="0,5"), {}, [1.234]),
        (table(["1,234"]), {"decimal": "."}, [1234]),
        (table(["1.234", "3,5"]), {"decimal": ","}, [1234, 3.5]),
        (table(["-9.0", "Dead", "9"]), {"missing": "-9,dead"}, [NAN, NAN, 9]),
    ],
)
def test_numbers(phenotypes, content, options, numbers):
    np.testing.assert_array_equal(phenotypes(content, **options).numbers("score"), numbers)


@pytest.mark.parametrize(
    ("cells", "message"),
    [(["1", cell], "is not a finite number") for cell in ("dead", "inf", "1e999", "1_0", "12%", "3-4")]
    + [(cells, "could be .*`decimal`") for cells in (["987", "1,234"], ["2.5", "1,234"], ["2,5", "1.234"])],
)
def test_what_is_not_clearly_a_number_is_refused(phenotypes, cells, message):
    with pytest.raises(DataError, match=f"scores.csv, row 3, column 'score': '{cells[1]}' {message}"):
        phenotypes(table(cells)).numbers("score")


@pytest.mark.parametrize(
    ("header", "chosen"),
    [
        ("rep,rust,Genotype", "Genotype"),
        ("plant,ID,rust", "ID"),
        ("x,sample_id,y", "sample_id"),
        ("line,2019,2020", "line"),
        ("code,x,y", "code"),
    ],
)
def test_the_id_column_is_found(phenotypes, header, chosen):
    assert phenotypes(f"{header}\n1,2,3\n").id_column == chosen


def test_an_unclear_column_is_asked_for(phenotypes, upload):
    content = "plant,accession,rust,Rust\n1,A,2,3\n"
    understood = read_phenotypes([upload("scores.csv", content)], ReadOptions())[1]
    assert (understood.id_column, understood.id_candidates) == (None, ["plant", "accession"])
    scores = phenotypes(content, id_column="Accession")
    assert (scores.ids, scores.numbers("Rust").tolist()) == (["A"], [3])
    with pytest.raises(DataError, match="could be any of the columns 'rust', 'Rust'"):
        scores.numbers("RUST")
    with pytest.raises(DataError, match=r"no column 'yield'\. Its columns are 'plant', 'accession'"):
        scores.labels("yield")


def test_a_record_is_not_taken_for_the_header(phenotypes):
    assert phenotypes("code,kind,rust\nP1,hybrid,2\nP2,line,3\n").ids == ["P1", "P2"]
    assert phenotypes("code,2019,2020\nP1,1,2\n", id_column="code").numbers("2020").tolist() == [2]


def test_row_numbers_are_not_ids(phenotypes):
    assert phenotypes('"","code","rust"\n"1","A",2\n"2","B",3\n').ids == ["A", "B"]


def test_a_decimal_comma_between_commas_is_not_taken_for_row_names(phenotypes):
    with pytest.raises(DataError, match="decimal comma"):
        phenotypes("code,yield\nP1,3,5\nP2,4,25\n")


@pytest.mark.parametrize("rest", ['P1,"tall\nP2,short', 'P1,"\nP2,"\nP3,short\n'])
def test_a_stray_quote_swallows_no_record(phenotypes, rest):
    with pytest.raises(DataError, match="row 2: a quote is never closed"):
        phenotypes("id,note\n" + rest)


def test_likely_slips_are_warnings(upload):
    file = upload("scores.csv", "id,site\nP1,Lavras\nP2,LAVRAS\nTotal,\n")
    total, spelling = read_phenotypes([file], ReadOptions())[1].warnings
    assert "'Total'" in total
    assert spelling == "scores.csv, row 3, column 'site': 'LAVRAS' is read as 'Lavras'."


RECORDS = '[{"id": "007", "y": 0}, {"id": 7, "y": "0"}, {"id": 1E5, "y": ""}, {"id": "NA", "y": "NA"}, {"id": 1.10}]'
IDS = '["007", 7, 1E5, "NA", 1.10]'
LONG = """plot,accession,trait,value,timestamp,person,location
1,A,rust|CO:1,0,t1,ana,g1
1,A,height,1.5,t2,ana,g2
2,A,height,tall,t3,rui,g3
1,A,rust|CO:1,2,t4,ana,g4
"""


@pytest.mark.parametrize(
    "content",
    [
        RECORDS,
        RECORDS.encode("utf-16"),
        f'{{"total": 5, "warnings": [], "result": {{"items": {RECORDS}}}}}',
        f'\ufeff {{"y": [0, "0", "", "NA", null], "id": {IDS}}}',
    ],
)
def test_json_keeps_ids_as_written_and_zeros_as_scores(phenotypes, content):
    scores = phenotypes(content)
    assert (scores.ids, scores.values("y")) == (["007", "7", "1E5", "NA", "1.10"], [0, 0, None, None, None])


def test_other_shapes_of_json(phenotypes):
    assert phenotypes('[{"id": "A", "scores": {"y": 1.234}}]', decimal=",").values("scores.y") == [1.234]
    assert phenotypes('{"id": {"0": "A", "1": "B"}, "y": {"0": 1, "1": null}}').values("y") == [1, None]
    assert phenotypes('[{"id": "A", "trait": "y", "value": 2}]').values("y") == [2]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (RECORDS[:-1], "line 1, character .* is not valid JSON"),
        ('[{"id": "A", "y": 1, "y": 2}]', "'y' is a duplicate"),
        ('[{"id": "A", "y": [1, 2]}]', "row 1: 'y' holds a list"),
        ('[{"id": "A"}, 3]', "row 2 is not a record"),
        ('[{"id": "\\ud800"}]', "not a character"),
        ('{"id": ["A", "B"], "y": [1]}', "different lengths"),
        ('{"a": [{"id": 1}], "b": [{"id": 2}]}', "each of 'a', 'b'"),
        ('{"A": {"y": 1}, "B": {"y": 2}}', "no records in a known layout"),
        ("[" + '{"a":' * 6 + "1" + "}" * 6 + "]", "nested beyond"),
        pytest.param("[" * 10**5, "nested beyond", id="deep"),
        ("id,trait,value\nA,,1\n", "row 2, column 'trait': the value '1' has no trait"),
        ("id,rep,trait,value\nA,1,rep,1\n", "'rep' is a duplicate"),
        ("id,trait,value,score\nA,y,1,2\n", "unclear"),
    ],
)
def test_unclear_records_are_refused(phenotypes, content, message):
    with pytest.raises(DataError, match=message):
        phenotypes(content)


def test_a_long_table_becomes_wide(phenotypes):
    scores = phenotypes(LONG)
    assert (scores.ids, scores.labels("plot"), scores.labels("person")) == (["A"] * 3, [*"121"], ["ana", "rui", "ana"])
    assert (scores.values("rust|CO:1"), scores.labels("height")) == ([0, None, 2], ["1.5", "tall", None])
    assert scores.labels("timestamp (height)") == ["t2", "t3", None]
    assert scores.place(0, "height") == "scores.csv, row 3, trait 'height'"


def test_the_layout_can_be_declared(phenotypes):
    assert phenotypes(LONG, layout="wide").labels("value") == ["0", "1.5", "tall", "2"]
    assert phenotypes("id,what,x\nA,y,1\nA,z,2\n", layout="long").columns == {"id": ["A"], "y": ["1"], "z": ["2"]}


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(*map(st.sampled_from, ["AB", "ST", "yz", "012", "pq"])), min_size=1))
def test_widening_keeps_every_observation(phenotypes, rows):
    scores = phenotypes("id,location,trait,value,person\n" + "\n".join(map(",".join, rows)))
    kept = Counter()
    for trait in {row[2] for row in rows}:
        people = scores.columns.get("person") or scores.columns[f"person ({trait})"]
        records = zip(scores.ids, scores.columns["location"], scores.columns[trait], people, strict=True)
        kept.update((id, site, trait, value, person) for id, site, value, person in records if value)
    assert kept == Counter(rows)


@pytest.mark.parametrize("content", [RECORDS, LONG])
@pytest.mark.parametrize("limit", ["MOST_ROWS", "MOST_COLUMNS", "MOST_CELLS"])
def test_limits(phenotypes, monkeypatch, content, limit):
    monkeypatch.setattr(phenotype_limits, limit, 1)
    with pytest.raises(DataError, match="The limit for phenotypes"):
        phenotypes(content)


KEYS = st.sampled_from(["id", "trait", "value", "0", "", "y"])
DOCUMENTS = st.recursive(
    st.none() | st.booleans() | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner),
)
EDITED = st.builds(
    lambda at, cut, text: LONG[:at] + text + LONG[at + cut :],
    *(st.integers(0, len(LONG)), st.integers(0, 60), st.text(',;"\n a1', max_size=5)),
)


@settings(max_examples=400, derandomize=True, deadline=None)
@given(DOCUMENTS.map(json.dumps) | EDITED, st.sampled_from([None, "long"]))
def test_fuzzing(phenotypes, content, layout):
    with suppress(DataError):
        scores = phenotypes(content, layout=layout)
        assert all(len(scores.values(name)) == len(scores.ids) for name in scores.columns)


def test_a_breedbase_download(shared):
    scores, understood = read_phenotypes(shared("formats/breedbase_phenotype_download.csv"), ReadOptions())
    assert (understood.layout, scores.id_column, scores.ids[0]) == ("wide", "germplasmName", "IITA-TMS-IBA000070")
    assert all(len(scores.numbers(name)) for name in scores.columns if "|CO_334" in name)
    assert scores.days("harvestDate")[0] - scores.days("plantingDate")[0] == 370


def test_a_field_book_export(shared):
    [file] = shared("formats/fieldbook_database_export.csv")
    scores, understood = read_phenotypes([file], ReadOptions())
    assert (understood.layout, understood.separator, scores.id_column) == ("long", ",", "accession")
    traits = [name for name in scores.columns if "|CO_334" in name and "(" not in name]
    written = [line.split(",")[7] for line in file.path.read_text().splitlines()[1:]]
    assert Counter(cell for name in traits for cell in scores.columns[name] if cell) == Counter(filter(None, written))
    assert (len(scores.ids), scores.numbers(traits[0])[0]) == (15, 42)


@pytest.mark.parametrize("cells", [["1,250,300", "13,500"], ["1.250.300", "13.500"], ["1,234.5", "13,500"]])
def test_a_column_may_show_its_mark_of_thousands(phenotypes, cells):
    assert phenotypes(table(cells)).numbers("score")[1] == 13500


def test_closing_totals_are_no_records(phenotypes):
    assert phenotypes("id,rust\nP1,2\nP2,4\nTotal,6\nMean,3\n").ids == ["P1", "P2"]
    assert phenotypes("block,id,rust\n1,P1,2\nTotal,,2\n").ids == ["P1"]
    assert phenotypes("id,rust\nSum,2\nP2,4\n").ids == ["Sum", "P2"]
    assert phenotypes("grade,id\naverage,P1\naverage,P2\n").ids == ["P1", "P2"]


@pytest.mark.parametrize("header", ["plot,code,rust", "id,genotype,rust"])
def test_numbers_of_plots_or_rows_are_not_taken_for_numbers_of_plants(phenotypes, upload, header):
    content = f"{header}\n1,3,0\n2,1,4\n3,2,5\n"
    understood = read_phenotypes([upload("scores.csv", content)], ReadOptions())[1]
    assert understood.id_column is None
    assert understood.id_candidates[:2] == header.split(",")[:2]
    assert phenotypes(content, id_column=header.split(",")[1]).ids == ["3", "1", "2"]
