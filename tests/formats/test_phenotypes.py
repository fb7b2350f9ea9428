import numpy as np
import pytest

from app.formats import ReadOptions, read_phenotypes
from models.errors import DataError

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


def test_an_unclear_column_is_refused(phenotypes):
    content = "plant,accession,rust,Rust\n1,A,2,3\n"
    with pytest.raises(DataError, match=r"'plant', 'accession' .* `id_column`"):
        phenotypes(content)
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
    total, spelling = read_phenotypes([file], ReadOptions())[1]["warnings"]
    assert "'Total'" in total
    assert spelling == "scores.csv, row 3, column 'site': 'LAVRAS' is kept apart from 'Lavras'."
