import zipfile
from contextlib import suppress
from datetime import date, datetime
from io import BytesIO

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.formats import ReadOptions, read_phenotypes
from models.base.errors import DataError

SCORES = [["id", "rust"], ["P1", 0], ["P2", 3]]


def xlsx(edit=lambda sheet: None, **sheets):
    book, content = openpyxl.Workbook(), BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    edit(sheet)
    book.save(content)
    return content.getvalue()


def zipped(parts):
    content = BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in parts.items():
            archive.writestr(name, text, zipfile.ZIP_STORED if name == "mimetype" else None)
    return content.getvalue()


@pytest.fixture
def read(upload):
    return lambda content, **options: read_phenotypes([upload("book", content)], ReadOptions(**options))


def test_cells_keep_their_meaning_and_row(read):
    rows = [
        ["Trial 4"],
        [],
        [None, "id", "yield", "sown", "note"],
        [None, "007", 1.234, date(2024, 6, 5), 'two\nlines, "a"\tb'],
        [None, 7, 0.1 + 0.2, datetime(2024, 6, 5, 9, 30), True],
        [],
        [None, "1E5", "#DIV/0!", None, "3,5"],
        [None, 123456789012345, 0, None, "é"],
    ]
    scores, understood = read(xlsx(scores=rows))
    assert (scores.ids, scores.lines) == (["007", "7", "1E5", "123456789012345"], [4, 5, 7, 8])
    assert scores.values("yield") == [1.234, 0.3, None, 0]
    assert scores.labels("sown") == ["2024-06-05", "2024-06-05 09:30:00", None, None]
    assert scores.labels("note") == ['two lines, "a"\tb', "TRUE", "3,5", "é"]
    assert (understood.sheet, understood.separator) == ("scores", None)
    assert understood.warnings == ["book has error cells, which are read as missing. The first is in row 7, column 3."]
    assert read(xlsx(scores=rows), decimal=",")[0].values("yield") == [1.234, 0.3, None, 0]


def test_genotypes_come_in_workbooks_too(genotypes):
    read, _ = genotypes(xlsx(calls=[["id", "m1", "m2"], ["007", 0, 2], [7, 1, None]]))
    assert (read.samples, read.calls.tolist()) == (["007", "7"], [[0, 2], [1, -1]])


def test_an_ods_sheet(read):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'.format
    number = '<table:table-cell office:value-type="float" office:value="2.5"/>'
    rows = "".join(
        f"<table:table-row>{row}</table:table-row>" for row in (cell("id") + cell("y"), cell("007") + number)
    )
    parts = {
        "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
        "META-INF/manifest.xml": "<manifest:manifest/>",
        "content.xml": f'<office:spreadsheet><table:table table:name="a">{rows}</table:table></office:spreadsheet>',
    }
    assert read(zipped(parts))[0].columns == {"id": ["007"], "y": ["2.5"]}


@pytest.mark.parametrize(
    ("edit", "warning"),
    [
        (lambda sheet: setattr(sheet["B3"], "number_format", "000"), "leading zeros"),
        (lambda sheet: setattr(sheet["B3"], "number_format", '"L-"000'), "leading zeros"),
        (lambda sheet: sheet.merge_cells("B2:B3"), "merged down a column"),
        (lambda sheet: sheet.cell(3, 2, "=B2+1"), "never computed"),
        (lambda sheet: sheet.cell(3, 1, 12345678901234567), "over 15 digits"),
    ],
)
def test_what_is_shown_but_not_stored_is_flagged(read, edit, warning):
    assert warning in read(xlsx(edit, scores=SCORES))[1].warnings[0]


def test_a_cell_merged_down_a_column_holds_for_each_of_its_records(read):
    def merge(sheet):
        for cells in ("A1:A2", "B1:B2", "C1:C2", "A3:A4"):
            sheet.merge_cells(cells)

    rows = [["site", "id", "rust"], [], ["Lavras", "P1", 0], [None, "P2", 3]]
    assert read(xlsx(merge, scores=rows))[0].labels("site") == ["Lavras", "Lavras"]


def test_the_sheet_is_the_only_table_or_is_named(read):
    assert read(xlsx(notes=[["Scored in May"], ["by Ana"]], scores=SCORES))[1].sheet == "scores"
    content = xlsx(first=SCORES, Second=SCORES[:2])
    assert read(content, sheet="second")[0].ids == ["P1"]
    for options in ({}, {"sheet": "third"}):
        with pytest.raises(DataError, match=r"Set `sheet` to one of .*'first', 'Second'"):
            read(content, **options)


@pytest.mark.parametrize(("rows", "far"), [(SCORES, "XFD1048576"), ([], "XFD1048576"), (SCORES, "Z1000000")])
def test_absurd_dimensions_are_refused(read, capfd, rows, far):
    with pytest.raises(DataError, match="above the limit"):
        read(xlsx(lambda sheet: sheet.__setitem__(far, 1), scores=rows))
    assert capfd.readouterr() == ("", "")


def test_a_zip_bomb_is_refused_by_its_stated_size(read):
    content = bytearray(zipped({"xl/workbook.xml": " "}))
    size = content.index(b"PK\x01\x02") + 24
    content[size : size + 4] = (2**31).to_bytes(4, "little")
    with pytest.raises(DataError, match="1 GiB unzipped"):
        read(bytes(content))


@settings(max_examples=15, derandomize=True, deadline=None)
@given(at=st.integers(0, 4000), cut=st.integers(0, 4000), junk=st.binary(max_size=4))
def test_a_damaged_workbook_is_refused_or_read_right(phenotypes, at, cut, junk):
    content = xlsx(scores=SCORES)
    with suppress(DataError):
        assert phenotypes(content[:at] + junk + content[at + cut :]).values("rust") == [0, 3]
