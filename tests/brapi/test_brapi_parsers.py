import json

import numpy as np
import pytest

from app.brapi.dosages import decode
from app.brapi.genotypes import markers_of, reconciled
from app.brapi.grid import Grid
from app.brapi.phenotypes import Observation, design_of, occasions
from app.brapi.replies import rows_of
from models.base.errors import DataError
from models.genotypes.genotypes import Genotypes, Markers


@pytest.fixture
def recorded(shared_data):
    return lambda name: json.loads((shared_data / "brapi" / "responses" / name).read_text())


def decoded(grid, single_digit=None):
    return decode(grid, Markers.named(grid.variants), np.zeros(len(grid.variants), bool), None, single_digit)


def grid_of(cells, **form):
    grid = Grid([f"v{row}" for row in range(len(cells))], [f"c{column}" for column in range(len(cells[0]))])
    matrix = {"dataMatrixAbbreviation": "GT", "dataMatrix": cells}
    grid.add_tile({"variantDbIds": grid.variants, "callSetDbIds": grid.call_sets, "dataMatrices": [matrix], **form})
    return grid


def test_a_lone_digit_is_read_only_as_declared():
    with pytest.raises(DataError, match="single_digit"):
        decoded(grid_of([["0", "1", "."]]))
    assert decoded(grid_of([["0", "1", "."]]), "dosage")[0].calls.T.tolist() == [[0, 1, -1]]
    assert decoded(grid_of([["0", "1", "0|1"]], expandHomozygotes=False))[0].calls.T.tolist() == [[0, 2, 1]]


def test_a_variant_with_a_third_allele_is_left_out():
    genotypes, notes = decoded(grid_of([["0/2", "1/1"], ["0/1", "./1"]]))
    assert (genotypes.markers.names, genotypes.calls.tolist(), notes.multiallelic) == (["v1"], [[1], [-1]], 1)


def test_positions_count_from_one():
    markers, several = markers_of([{"variantDbId": "db§m", "start": 9, "alternateBases": ["G", "T"]}], 0)
    assert (markers.names, markers.positions.tolist(), several.tolist()) == (["m"], [10], [True])


def test_call_sets_of_one_germplasm_keep_what_none_contradicts():
    calls = np.array([[2, 1, -1, -1], [2, 0, 1, -1]], np.int8)
    joined, [warning] = reconciled(Genotypes(["1", "2"], Markers.named("abcd"), calls, 2), ["P", "P"])
    assert joined.calls.tolist() == [[2, -1, 1, -1]] and "The 1 calls on which they disagree" in warning


def test_repeated_observations_are_separate_records():
    seen = [Observation("", "2024-06-01T09:00", "rust", "3"), Observation("", "2024-05-01T09:00", "rust", "1")]
    assert list(occasions(seen)) == [({"date": "2024-05-01"}, {"rust": "1"}), ({"date": "2024-06-01"}, {"rust": "3"})]


def test_recorded_breedbase_units_and_observations(recorded):
    replies = {each["path"]: each["response"] for each in recorded("breedbase/phenotyping.json")[::-1]}
    design = design_of(replies["/brapi/v2/observationunits/41299?pageSize=1&page=0"]["result"])
    assert (design["replicate"], design["block"], design["entry_type"]) == ("1", "2", "test")
    observations = list(map(Observation.of, rows_of(replies["/brapi/v2/observations?pageSize=2"])))
    assert [values for _, values in occasions(observations)] == [{"70773": "3", "70741": "30.1"}]


def test_recorded_breedbase_calls(recorded):
    (reply,) = (each["response"] for each in recorded("breedbase/genotyping.json") if "38882/calls" in each["path"])
    grid = Grid([row["variantDbId"] for row in rows_of(reply)], ["38882"])
    grid.add_calls(reply)
    with pytest.raises(DataError, match="single_digit"):
        decoded(grid)
    assert decoded(grid, "dosage")[0].calls[0, :2].tolist() == [1, 0]


def test_a_recorded_gigwa_matrix(recorded):
    result = recorded("gigwa-gpl/test_variant-Ids.response.json")["result"]
    grid = Grid(result["variantDbIds"], result["callSetDbIds"])
    grid.add_tile(result)
    assert decoded(grid)[0].calls.tolist() == [[0, 0], [0, 0]]


def test_call_sets_of_different_plants_are_not_joined_and_neither_takes_the_name():
    calls = np.array([[2, 2, 2, -1], [0, 0, 0, 1], [1, 1, 1, 1]], np.int8)
    kept, [warning] = reconciled(Genotypes(list("123"), Markers.named("abcd"), calls, 2), ["P", "P", "Q"])
    assert (kept.samples, kept.calls.tolist()) == (["P#1", "P#2", "Q"], calls.tolist()) and "'P'" in warning


def test_a_servers_dosages_do_not_say_which_allele_they_count():
    markers, several = markers_of([{"variantDbId": "v0", "referenceBases": "A", "alternateBases": ["G"]}], 0)
    assert decode(grid_of([["0/1", "1/1"]]), markers, several, None, None)[0].markers.counted == ["G"]
    assert decode(grid_of([["1", "2"]]), markers, several, None, "dosage")[0].markers.counted == [""]
