"""A table's checks and the matching of its IDs, with no service."""

from models.cells.ids import IdOverlap
from models.cells.phenotypes import Phenotypes
from models.trials.table_checks import check_repeats, check_scores, plant_families


def table(**columns):
    lines = list(range(2, len(columns["id"]) + 2))
    return Phenotypes("plots.csv", "id", columns["id"], lines, {name: list(cells) for name, cells in columns.items()})


def test_a_far_off_score_is_found():
    checks = check_scores(table(id=list("abcdefgh"), rust=["1", "2", "2", "3", "3", "4", "2", "99"]))
    [rust] = checks.distributions
    assert (rust.median, rust.outlier_ids, rust.outlier_rows) == (2.5, ["h"], [9])
    assert [finding.code for finding in checks.findings] == ["far_off_score"]


def test_a_row_entered_twice_and_a_plant_in_two_families_are_found():
    assert [finding.code for finding in check_repeats(table(id=list("abcc"), rust="1233"))] == ["repeated_rows"]
    assert plant_families(table(id=list("abb"), family="xxy"), "family")[0] == {"a": "x"}


def test_similar_ids_are_suggested_and_never_joined():
    overlap = IdOverlap.of(["P1", "p-02"], ["P1", "P2"])
    assert (overlap.shared, overlap.near_matches) == (["P1"], {"p-02": "P2"})
