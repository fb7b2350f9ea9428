"""Which column holds the plants, from a table alone and beside genotypes; and labels in two spellings."""

import random
from contextlib import suppress
from itertools import product

import pytest

from app.formats import ReadOptions, read_phenotypes
from app.formats.phenotypes.columns import from_columns
from models.base.errors import DataError
from models.cells.id_column import likely_columns
from models.cells.known_ids import matching_columns
from models.cells.spellings import as_known


def names(count, prefix="P"):
    return [f"{prefix}{number:03}" for number in range(count)]


def numbers(count, first=1):
    return [str(number) for number in range(first, first + count)]


def shuffled(labels):
    return random.Random(1).sample(labels, len(labels))


def trial(rows=None, lost=0.0, **factors):
    """Every combination of the factors but a `lost` share, with a score, after a column `rows` of their numbers."""
    draw = random.Random(0)
    records = [record for record in product(*factors.values()) if draw.random() >= lost]
    table = {rows: numbers(len(records))} if rows else {}
    table |= {name: list(cells) for name, cells in zip(factors, zip(*records, strict=True), strict=True)}
    table.pop("unnamed", None)
    return table | {"rust": [f"{draw.uniform(1, 9):.2f}" for _ in records]}


SITES = ["Nord", "Süd"]
ALONE = {
    "numbered sites": (trial(Amb=numbers(3), Trat=numbers(6), Rep=numbers(2)), ["Trat"]),
    "sites called id": (trial(id=numbers(3), Trat=numbers(6), Rep=numbers(2)), ["Trat"]),
    "named sites called id": (trial(id=SITES, Sorte=names(12)), ["id", "Sorte"]),
    "named sites": (trial(Ort=SITES, Wdh=numbers(2), Sorte=names(4)), ["Sorte"]),
    "lost plots": (trial(lost=0.4, Ort=numbers(5), Nr=numbers(40), Wdh=numbers(3)), ["Nr"]),
    "rows": (trial("Lfd", Material=names(24), unnamed="ab"), ["Material"]),
    "rows, one a plant": (trial("Lfd", Material=names(24)), ["Material"]),
    "rows called id": (trial("id", Material=names(24), unnamed="ab"), ["Material"]),
    "rows called id, one a plant": (trial("id", Material=names(24)), ["Material"]),
    "rows called id, and genotypes": (trial("id", genotype=names(24), unnamed="ab"), ["genotype"]),
    "rows and shuffled numbers": (trial("Lfd", Trat=shuffled(numbers(24))), ["Trat"]),
    "plants within plots": (trial(Sorte=names(12), plant=numbers(5)), ["Sorte"]),
    "plants within plots of accessions": (trial(accession=names(6), plant=numbers(10)), ["accession"]),
    "more plants than entries": (trial(Sorte=names(6), plant=numbers(10)), ["plant", "Sorte"]),
    "many plants of few entries": (trial(Sorte=names(4), plant=numbers(20)), ["plant", "Sorte"]),
    "as many farms as entries": (trial(Hof=names(8, "H"), Sorte=names(6)), ["Hof", "Sorte"]),
    "only plants within plots": (trial(plot=numbers(12, 101), plant=numbers(5)), ["plant", "plot"]),
    "only plants within families": (trial(family=names(3), id=numbers(20)), ["id", "family"]),
    "numbered plants": (trial(id=numbers(30), Hof=SITES), ["id"]),
    "numbered clones": (trial(clone=numbers(5), Hof=names(8, "H")), ["clone"]),
    "numbered samples": (trial("id", soil=["clay", "sand", "loam"], unnamed=range(20)), ["id"]),
    "numbered samples of sites": (trial("Nr", Ort=["A", "B", "C"], unnamed=range(8)), ["Nr"]),
    "classes of samples": (trial(site=["A", "B", "C"], depth=["10", "30"], unnamed=range(20)), ["site"]),
    "many numbered plants": (trial(Ort=names(10, "O"), id=numbers(300)), ["id"]),
    "codes before sites": ({"Code": numbers(400, 5000)[::-10]} | trial(Ort="ABCD", unnamed=range(10)), ["Code"]),
    "long codes": (trial(Ort="ABCD", Code=range(10)) | {"Code": numbers(400, 500_000)[::-10]}, ["Code"]),
    "long names": (trial(Sorte=names(30, "C. arabica cv. Catuai "), Ort="ABCD"), ["Sorte"]),
    "progenies": (trial(Ort="ABCD", Progeny=names(30)), ["Progeny"]),
    "numbered plants of families": (trial("id", family=names(10), unnamed=range(10)), ["id"]),
    "entries and their names": (trial(entry=numbers(8), rep="AB") | {"name": sorted(names(8) * 2)}, ["name"]),
    "remarks": (trial(Code=names(12)) | {"Notiz": names(12, "leaf was lost on day ")}, ["Code"]),
    "dates": (trial(Code=names(5), Tag=[f"2024-06-{day}" for day in range(10, 25)]), ["Code"]),
    "samples without IDs": (trial(site=SITES, unnamed=range(20)) | {"rain": numbers(40, 700)[::-1]}, ["site"]),
}


@pytest.mark.parametrize(("table", "likely"), ALONE.values(), ids=ALONE)
def test_the_plants_are_found_or_asked_for(table, likely):
    assert likely_columns(table) == likely


SOME = shuffled(numbers(200))[:40]
BESIDE = {
    "names": (trial(Hof=names(12, "H"), Sorte=names(12)), names(30), ["Sorte"]),
    "fewer entries than farms": (trial(Hof=names(20, "H"), Sorte=names(3)), names(3), ["Sorte"]),
    "names of plots called id": ({"id": names(40, "plot")} | trial(Sorte=names(20), r="ab"), names(20), ["Sorte"]),
    "rows that match": (trial("id", Trat=SOME, unnamed="abcde"), numbers(200), ["Trat"]),
    "rows that match, one a plant": (trial("Nr", Trat=SOME), numbers(200), ["Trat"]),
    "rows called id that match": (trial("id", Trat=SOME), numbers(200), ["id", "Trat"]),
    "only rows match": (trial("Nr", Sorte=names(24), unnamed="ab"), numbers(48), ["Sorte", "Nr"]),
    "only rows called id match": (trial("id", Sorte=names(24), unnamed="ab"), numbers(48), ["Sorte", "id"]),
    "numbered plants with names": (trial("id", Sorte=names(24)), numbers(60), ["id"]),
    "plots match more": (trial(clone=numbers(12), r="ab") | {"Parz": numbers(24)}, numbers(24), ["clone"]),
    "numbered entries": (trial(Trat=numbers(30), plant=numbers(20)), numbers(30), ["Trat"]),
    "only parents match": (trial(id=names(20)) | {"mother": names(10, "M") * 2}, names(10, "M"), ["id", "mother"]),
    "two match": (trial(A=names(12), B=names(12, "Q")), names(12) + names(12, "Q"), ["A", "B"]),
}


@pytest.mark.parametrize(("table", "known", "found"), BESIDE.values(), ids=BESIDE)
def test_genotypes_show_the_plants(table, known, found):
    assert matching_columns(table, likely_columns(table), known) == found


@pytest.fixture
def read(upload):
    def read(table, **slips):
        for name, cells in slips.items():
            for row, cell in cells.items():
                table[name][row] = cell
        lines = [table, *zip(*table.values(), strict=True)]
        return read_phenotypes([upload("scores.csv", "".join(",".join(line) + "\n" for line in lines))], ReadOptions())

    return read


@pytest.mark.parametrize("title", ["site", "Hof"])
def test_slips_of_case_and_spacing_give_the_clean_records(read, title):
    def table():
        return trial(**{title: ["North Field", "South"], "id": names(12), "rep": "AB"})

    slips = {title: {0: "north  field ", 3: "NORTHFIELD"}, "id": {2: "p001", 5: "P 002"}, "rep": {0: "a"}}
    clean, _ = read(table())
    scores, understood = read(table(), **slips)
    assert [scores.labels(name) for name in scores.columns] == [clean.labels(name) for name in clean.columns]
    assert len(understood.warnings) == 3


@pytest.mark.parametrize("design", [{}, {"site": SITES}, {"unnamed": "ab"}])
def test_two_plants_that_each_have_their_records_stay_apart(read, design):
    scores, understood = read(trial(id=[*names(12), "p001"], **design))
    assert len(set(scores.ids)) == len(set(as_known(scores, set(names(12))))) == 13
    assert "'p001' is kept apart from 'P001'" in understood.warnings[0]


def test_genotypes_spell_the_ids_and_may_show_two_plants(read):
    scores, _ = read(trial(id=names(12, "p")))
    assert as_known(scores, set(names(12))) == names(12)
    scores, _ = read(trial(id=names(12), site=SITES), id={3: "p001"})
    assert as_known(scores, {*names(12), "p001"})[2:4] == ["P001", "p001"]


def test_alleles_and_numbers_keep_their_spelling(read):
    table = trial(id=names(4), gene=["AA", "Aa", "aa"], place=["1 12", "11 2"])
    assert read(table)[0].columns == table


def test_any_table_gives_columns_of_its_own():
    draw = random.Random(0)
    titles = ["id", "plant", "clone", "plot", "family", "site", "row_names", "a", "b", "c"]
    kinds = [numbers(3), numbers(30), names(30), ["x", "X", "x "], ["1.5", "²", "NA", None], [None]]
    for _ in range(1000):
        rows = draw.choice([1, 2, 3, 12, 30])
        table = {title: draw.choices(draw.choice(kinds), k=rows) for title in draw.sample(titles, draw.randint(1, 4))}
        table |= {draw.choice(titles): numbers(rows)} if draw.random() < 0.5 else {}
        with suppress(DataError):
            from_columns("scores.csv", table, list(range(rows)), ReadOptions())
        found = matching_columns(table, likely_columns(table), draw.choice(kinds[:3]))
        assert found and set(found) <= {*table, "row_number"}
