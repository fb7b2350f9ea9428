"""A table is found among titles, units, notes and closing statistics, and no plant is lost with them."""

import csv
import io
import random
from statistics import mean, stdev

import pytest

from app.formats import ReadOptions, read_aliases, read_phenotypes
from models.base.errors import DataError

VARIETIES = ["Catuai", "Timor", "Obatã", "Mundo Novo", "Icatu", "Bourbon", "Typica", "Geisha", "Max", "Arara", "Acauã"]
TITLES = [
    [["Rust nursery, second season"]],
    [["Versuch:", "Rost"], ["Jahr:", "2025"], []],
    [["Koe:", "Ruoste", "Paikka:", "Jokioinen"]],
    [["Ensayo de roya", "", "", "Finca Norte"], []],
    [["Proef", "Roest"], ["Jaar", "2025"], []],
    [["試験", "さび病"], []],
    [["Essai"], ["Lieu", "Nord"], ["Blocs", "3"], ["Année", "2024"], []],
]
CLOSING = [
    ["Media", "CV (%)", "DMS"],
    ["Keskiarvo", "Vaihtelukerroin %", "PME"],
    ["平均", "変動係数", "最小有意差 (0.05)"],
    ["Ortalama", "DK (%)", "AÖF"],
    ["Trial mean", "C.V.", "LSD 5%"],
]
FOOTNOTES = [
    [["Scored on the third leaf from the top"]],
    [[], ["Quelle ist das Feldbuch"]],
    [["Notiert von:", "Ana"]],
    [["* replanted"]],
]


def written(rows, separator, padded):
    width = max(map(len, rows)) if padded else 0
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows(
        row + [""] * (width - len(row)) for row in rows
    )
    return text.getvalue()


def trial(draw):
    """A clean table of scores that ends in check varieties, or has only varieties."""
    names = draw.sample(VARIETIES, draw.randint(8, 11))
    if draw.random() < 0.7:
        names = [f"L-{number:02}" for number in range(draw.randint(8, 40))] + names[: draw.randint(0, 3)]
    traits, decimals = draw.randint(1, 4), draw.randint(1, 2)
    header = [draw.choice(["Line", "Sorte", "Lajike", "品種"]), *["Rost", "Höhe", "sato", "roya"][:traits]]
    return [header, *([name, *(f"{draw.gauss(20, 3):.{decimals}f}" for _ in range(traits))] for name in names)]


def closing(draw, records):
    columns = [list(map(float, cells)) for cells in list(zip(*records, strict=True))[1:]]
    statistics = [mean, lambda values: 100 * stdev(values) / mean(values), lambda values: 0.8 * stdev(values)]
    titled = zip(draw.choice(CLOSING), statistics, strict=True)
    return [[title, *(f"{statistic(values):.2f}" for values in columns)] for title, statistic in titled]


def wrapped(draw, table, units):
    header, *records = [list(row) for row in table]
    below = closing(draw, records) if draw.random() < 0.6 else []
    below += draw.choice(FOOTNOTES) if draw.random() < 0.4 else []
    side = draw.choice([[], [], ["wind damage"], ["", "isolate", "X9"], ["", "", "14"]])
    for record in draw.sample(records, 2):
        record += side
    titles = draw.choice(TITLES) if draw.random() < 0.7 else []
    units_row = [["", *["cm"] * (len(header) - 1)]] if units and draw.random() < 0.4 else []
    return written([*titles, header, *units_row, *records, *below], draw.choice(",;\t"), draw.random() < 0.5)


@pytest.mark.parametrize("first", range(0, 300, 100))
def test_wrapped_scores_read_as_the_clean_ones(phenotypes, first):
    for seed in range(first, first + 100):
        draw = random.Random(seed)
        table = trial(draw)
        content = wrapped(draw, table, units=True)
        expected = {title: cells for title, *cells in zip(*table, strict=True)}
        assert phenotypes(content).columns == expected, seed


def test_wrapped_calls_read_as_the_clean_ones(genotypes):
    for seed in range(100):
        draw = random.Random(seed)
        markers = [f"m{number}" for number in range(draw.randint(4, 40))]
        samples = [row[0] for row in trial(draw)[1:]]
        calls = [
            [(row + column) % 3 if row < 3 else draw.randint(0, 2) for column in range(len(markers))]
            for row in range(len(samples))
        ]
        table = [["id", *markers], *([name, *map(str, row)] for name, row in zip(samples, calls, strict=True))]
        content = wrapped(draw, table, units=False)
        read, _ = genotypes(content)
        assert (read.samples, read.markers.names, read.calls.tolist()) == (samples, markers, calls), seed


def test_clean_tables_lose_no_plant(phenotypes):
    for seed in range(300):
        table = trial(random.Random(seed))
        assert phenotypes(written(table, ",", False)).ids == [row[0] for row in table[1:]]


SCORES = "Linha;nota\n" + "".join(
    f"P{n:03};{x}\n" for n, x in enumerate(["9,687", "9,996", "10,572", "10,114", "11,589"])
)


@pytest.mark.parametrize(
    "rows",
    [
        "Media;10,1\nCV (%);8,2\nDMS;1,3",
        "Keskiarvo;10,1\nVK (%);8,2\nPME;1,3",
        "Среднее;10,1\nВариация;8,2\nНСР;1,3",  # noqa: RUF001
        "Gemiddelde;10,392",
        ";10,392",
        "Min;9,687\nMax;11,589\nMean;10,39",
    ],
)
def test_closing_statistics_are_left_out_and_named(upload, rows):
    scores, understood = read_phenotypes([upload("s.csv", SCORES + rows)], ReadOptions())
    assert len(scores.ids) == 5
    assert "closing rows of statistics are left out, from row 7" in understood.warnings[0]


@pytest.mark.parametrize(
    "rows", ["Catuai;10,401\nTimor;1,302", "Max;12,5", "IAC;0", "Catuai Vermelho IAC 144;", "CV-12;8,2", "Timor;dead"]
)
def test_checks_that_stand_last_are_kept(phenotypes, rows):
    assert phenotypes(SCORES + rows).ids[5:] == [row.split(";")[0] for row in rows.split("\n")]


def test_checks_between_statistics_are_kept(phenotypes):
    assert phenotypes(SCORES + "Mean;10,392\nCatuai;12,113\nTimor;4,207\nLSD (5%);1,3").ids[5:] == ["Catuai", "Timor"]


def test_the_last_row_can_be_declared(phenotypes):
    assert phenotypes(SCORES + "Media;10,1\nx;1", last_row=7).ids[-1] == "Media"
    assert len(phenotypes(SCORES, last_row=3).ids) == 2


def test_an_unclear_header_is_asked_for(phenotypes):
    content = "Versuch,Nord\nSorte,Rost\nL-1,3\nL-2,4\nL-3,1\n"
    with pytest.raises(DataError, match=r"could be row 1 .* or row 2 .* `header_row`"):
        phenotypes(content)
    assert list(phenotypes(content, header_row=2).columns) == ["Sorte", "Rost"]
    with pytest.raises(DataError, match="nothing to read in row 9"):
        phenotypes(content, header_row=9)


def test_titles_units_and_notes_are_named(upload):
    content = "Trial:,Rust,Site:,North\nPlot,Line,Rust,,first run\nno.,name,(1-9)\n1,L-1,3,,,X9\n2,L-2,4\n3,L-3,1\n"
    scores, understood = read_phenotypes([upload("s.csv", content)], ReadOptions())
    assert scores.columns == {"Plot": [*"123"], "Line": ["L-1", "L-2", "L-3"], "Rust": [*"341"]}
    for left_out in "'Trial:'", "'(1-9)'", "'first run', 'X9'":
        assert left_out in " ".join(understood.warnings)


def test_traits_beyond_an_empty_column_are_kept(phenotypes):
    assert list(phenotypes("id,a,,b,c\nP1,1,,2,\nP2,1,,3,\nP3,2,,1,7\n").columns) == ["id", "a", "b", "c"]


@pytest.mark.parametrize("content", ["id,rust,note\nP1,3,ok\nP2,3,5,ok\nP3,4,ok\n", "id,rust,\nP1,3,\nP2,3,5\nP3,4,\n"])
def test_a_decimal_comma_is_no_remark(phenotypes, content):
    with pytest.raises(DataError, match="row 3"):
        phenotypes(content)


def test_aliases_are_found_too(upload):
    content = "Nimet:,2025\n\nNimi,Alias,,\nL-1,Catuai,,ask Ana\nL-2,Timor,,\nL-3,Max,,\n\nChecked against the book\n"
    aliases, _ = read_aliases([upload("a.csv", content)], ReadOptions())
    assert aliases.rows == [["L-1", "Catuai"], ["L-2", "Timor"], ["L-3", "Max"]]


def test_a_closing_mean_is_no_sample(genotypes):
    read, understood = genotypes("id,a,b\nP1,0,2\nP2,1,2\nP3,2,1\nMean,1,1.67\n")
    assert read.samples == ["P1", "P2", "P3"]
    assert "'Mean'" in understood.warnings[0]


WHOLE = "Sorte,Rost\n" + "".join(f"G{number},{score}\n" for number, score in enumerate([3, 5, 2, 4, 1, 3, 5, 2]))


@pytest.mark.parametrize("rows", ["Catuai,3.5\nTimor,0.5", "Media Luna,3", "\nCatuai,", "\nCatuai,dead"])
def test_checks_that_resemble_statistics_or_notes_are_kept(phenotypes, rows):
    assert phenotypes(WHOLE + rows).ids[8:] == [row.split(",")[0] for row in rows.split("\n") if row]


@pytest.mark.parametrize("units", [",-,-", "Name,dt/ha,1-9", "name,score,inches"])
def test_rows_of_units(phenotypes, units):
    scores = phenotypes(f"Line,Rust,Height\n{units}\nG1,3,80\nG2,4,90\nG3,1,70\n")
    assert (list(scores.columns), scores.ids) == (["Line", "Rust", "Height"], ["G1", "G2", "G3"])


def test_notes_may_be_longer_than_the_table(phenotypes):
    content = "Line,Rust,,,\nG1,3,,1,resistant\nG2,5,,3,medium\nG3,2,,5,poor\n" + ",,,7,dead\n" * 5
    assert phenotypes(content).columns == {"Line": ["G1", "G2", "G3"], "Rust": [*"352"]}


def test_a_plant_with_words_for_scores_is_no_header(phenotypes):
    content = "Name,kind,rust\nTimor,hybrid,dead\nCatuai,cultivar,3\nIcatu,inbred,2\nArara,inbred,4\n"
    assert phenotypes(content).ids == ["Timor", "Catuai", "Icatu", "Arara"]


def test_statistics_close_a_table_that_is_longer_than_what_is_compared(phenotypes):
    draw = random.Random(0)
    records = [[f"P{number}", *(f"{draw.gauss(20, 3):.1f}" for _ in range(3))] for number in range(3000)]
    content = written([["id", *"abc"], *records, *closing(draw, records)], ",", False)
    assert len(phenotypes(content).ids) == 3000
