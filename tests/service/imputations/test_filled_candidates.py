"""Predictions from a filled dataset, against those from the calls that it was filled from."""

import io

import numpy as np
import pandas as pd
import pytest

from tests.service.predictions.test_gaps import PANEL, PATCHY, SCORES, TRAINING, WHOLE, table
from tests.support.api import result
from tests.support.plants import mapped


@pytest.fixture(scope="module")
def api(embedded):
    return embedded.api


@pytest.fixture(scope="module")
def datasets(api):
    return api.datasets(mapped(TRAINING, spacing=2.5), SCORES)


@pytest.fixture(scope="module")
def model(api, datasets):
    return api.train(datasets, validation=None)["model_id"]


@pytest.mark.parametrize("calls", [PATCHY, PANEL], ids=["patchy", "panel"])
def test_filling_does_not_raise_reliabilities(api, datasets, model, calls):
    request = {"genotypes": api.dataset("genotypes", calls), "reference": datasets["genotypes"]}
    filled = result(api.job("/v1/imputations", json=request))["dataset_id"]
    export = api.get(f"/v1/datasets/{filled}/export", params={"format": "csv"}).text
    from_filled = table(api, model, pd.read_csv(io.StringIO(export), index_col="id"))
    assert from_filled.reliability.mean() == pytest.approx(table(api, model, calls).reliability.mean(), abs=0.03)


def test_fractions_do_not_pass_the_limit_of_information(api, model):
    few = WHOLE[:1].iloc[:, ::80].reindex(columns=WHOLE.columns).fillna(TRAINING.mean())
    mixed = pd.concat([few, WHOLE[1:2], PATCHY[2:3]])
    together = api.score(model, mixed)["predictions"]
    assert [row["reason_code"] for row in together] == ["too_few_calls", None, None]
    assert api.score(model, mixed[1:])["predictions"] == together[1:]


def test_a_model_of_pools_takes_fractions_as_measured(api):
    pools = (TRAINING.fillna(1) + np.random.default_rng(0).uniform(0.1, 5.9, TRAINING.shape)) / 4
    model = api.train(api.datasets(pools, SCORES), validation=None)["model_id"]
    assert table(api, model, pools[:20]).value.notna().all()


def test_a_known_marker_needs_a_dosage_that_is_nearly_certain(api, datasets):
    model = api.train(datasets, known_markers=["m7"], validation=None)["model_id"]
    reasons = [row["reason_code"] for row in api.score(model, WHOLE[:2].assign(m7=[0.6, 1.98]))["predictions"]]
    assert reasons == ["known_marker_not_called", None]
