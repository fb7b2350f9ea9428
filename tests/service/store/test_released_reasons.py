"""Reasons that release 0.1.0 stored as text alone are read with their codes."""

import io
import json

import numpy as np
import pytest

from app.store.archive import Archiver
from app.store.rows import Rows
from app.store.sheets import Sheet
from models.prediction.predictions import Predictions

RELEASED = {
    "too_few_calls": "It has calls for 10 of the model's 200 markers, and 50% are needed. Genotype it again.",
    "known_marker_not_called": "It has no call for the known marker 'SH3'. Genotype it again.",
    "low_reliability": "Reliability for rust is under 0.5.",
    "low_chance_of_resistance": "Chance of resistance to max of may, june is under 0.8.",
    "worse_than_limit": "rust (2) is worse than -3.4.",
    "too_few_traits": "It has 5 of the 31 traits, and 50% are needed.",
    "outside_training_range": "It is far outside the training range of 'sieve_19'. Check the unit.",
    "unlike_training": "No training sample has traits like these together.",
}
each_reason = pytest.mark.parametrize(("code", "text"), RELEASED.items())


def opened(record, **fields):
    """Return a record from an archive of version 1, whose array "0" holds two call rates."""
    tree = json.dumps({"record": record, "fields": list(fields.items())}).encode()
    archive = io.BytesIO()
    np.savez(archive, version=1, tree=np.frombuffer(tree, np.uint8), **{"0": np.array([1, 0.05])})
    return Archiver(None, "").unpack(archive.getvalue())


@each_reason
def test_in_predictions(code, text):
    nothing = {"items": []}
    table = opened(
        "Predictions",
        ids=["a", "b"],
        call_rates={"array": "0"},
        figures=nothing,
        score_probabilities=nothing,
        reasons={"items": [[1, text]]},
    )
    assert isinstance(table, Predictions)
    assert [(row["reason"], row["reason_code"]) for row in table.as_dicts()] == [(None, None), (text, code)]


@each_reason
def test_in_a_classifiers_predictions(code, text):
    table = opened("Rows", columns={"items": [["id", ["a", "b"]], ["reason", [None, text]]]})
    assert isinstance(table, Rows)
    assert table.columns == {"id": ["a", "b"], "reason": [None, text], "reason_code": [None, code]}


@each_reason
def test_in_a_ranking(code, text):
    sheet = Sheet({"reason": np.array([text, "", text])}, {}).with_reason_codes()
    assert sheet.cells(np.arange(3)) == [(text, code), (None, None), (text, code)]
