"""Scores as trial reports give them: headers of two rows, several columns of names, and many sheets."""

import random

import pytest
from openpyxl import Workbook

from app.formats import ReadOptions, Understood, read_phenotypes
from models.base.errors import DataError

RECORDS = "".join(f"L-{number},{number % 5},{number % 3}.5,{70 + number}\n" for number in range(12))


@pytest.mark.parametrize(
    ("header", "names"),
    [
        (",Rost,Ertrag,Höhe\nSorte,%,dt/ha,cm", ["Sorte", "Rost %", "Ertrag dt/ha", "Höhe cm"]),
        ("Table 3\n\n,Rust,Scab,Height\nLine,%,%,inches", ["Line", "Rust %", "Scab %", "Height inches"]),
        (",Roya,,Altura\nClon,mayo,junio,mayo", ["Clon", "Roya mayo", "junio", "Altura mayo"]),
        ("NA,Rust,Rust,Size\nLine,A,A,B", ["Line", "Rust A (column 2)", "Rust A (column 3)", "Size B"]),
        (",Diseases,,Growth\nLine,rust,scab,height", ["Line", "rust", "scab", "height"]),
        ("Nursery 2025\nLine,rust,scab,cm", ["Line", "rust", "scab", "cm"]),
    ],
)
def test_the_row_above_completes_a_header_that_needs_it(phenotypes, header, names):
    scores = phenotypes(f"{header}\n{RECORDS}")
    assert list(scores.columns) == names
    assert len(scores.ids) == 12


def test_a_declared_header_stands_alone(phenotypes):
    scores = phenotypes(f",Rost,Ertrag,Höhe\nSorte,%,dt/ha,cm\n{RECORDS}", header_row=2)
    assert list(scores.columns) == ["Sorte", "%", "dt/ha", "cm"]


def understood(upload, content):
    _, notes = read_phenotypes([upload("scores.csv", content)], ReadOptions())
    return notes


def test_a_complete_column_of_names_is_offered_beside_one_with_gaps(upload):
    rows = "".join(f"K{number},{f'RL {number}' if number < 20 else ''},{number % 7}.5\n" for number in range(40))
    assert understood(upload, "Kennung,Line,rust\n" + rows).id_candidates == ["Kennung", "Line"]


def test_accession_numbers_are_offered_beside_names_that_repeat(upload):
    numbers = random.Random(0).sample(range(3000, 9000), 500)
    rows = "".join(f"Land {row % 460},{number},{row % 7}.5\n" for row, number in enumerate(numbers))
    assert understood(upload, "Name,Nummer,rust\n" + rows).id_candidates == ["Nummer", "Name"]


def test_every_sheet_is_offered(phenotypes, tmp_path):
    book = Workbook()
    for number in range(25):
        sheet = book.create_sheet(f"Site {number}")
        sheet.append(["id", "rust"])
        sheet.append(["P1", 3])
    book.save(tmp_path / "sites.xlsx")
    with pytest.raises(DataError, match=r"'Site 0', .* 'Site 24'\.$"):
        phenotypes((tmp_path / "sites.xlsx").read_bytes())


def test_what_was_understood_keeps_its_codes_when_stored(upload):
    stored = understood(upload, f"Line,rust,scab,height\n,%,%,cm\n{RECORDS}").model_dump(mode="json")
    assert "coding" not in stored
    assert stored["header_row"] == 1
    assert Understood.model_validate(stored).warns_of("units_left_out")


def test_a_series_of_plants_after_a_statistic_is_kept(phenotypes):
    varieties = "Catuai,3.1\nTimor,1.2\nIcatu,4.4\nArara,2.5\nTypica,5.1\nBourbon,4.8\nMean,3.52\n"
    series = "".join(f"P{number},{number}.25\n" for number in range(5))
    assert phenotypes("Line,rust\n" + varieties + series).ids[5:] == ["Bourbon", "P0", "P1", "P2", "P3", "P4"]
