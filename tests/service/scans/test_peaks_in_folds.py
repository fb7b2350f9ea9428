"""A scan's markers, typed into a training, do not flatter its leaderboard."""

import numpy as np

from tests.support.api import GBLUP, RUST, result
from tests.support.genes import CALLS, SCORES
from tests.support.plants import mapped


def test_the_best_markers_for_noise_predict_nothing_once_the_scan_is_known(embedded):
    api = embedded.api
    noise = SCORES.rename(columns={RUST["column"]: "noise"}).assign(
        noise=np.random.default_rng(5).normal(size=len(SCORES))
    )
    request = {**api.datasets(mapped(CALLS, 2.5), noise), "trait": {**RUST, "column": "noise"}}
    correlations = CALLS.apply(lambda calls: abs(np.corrcoef(calls, noise["noise"])[0, 1]))
    best = correlations.nlargest(8).index.tolist()

    def train():
        return result(api.job("/v1/trainings", json={**request, "methods": [GBLUP], "known_markers": best}))

    unaware = train()
    result(api.job("/v1/scans", json=request))
    aware = train()
    flattered, fair = (each["leaderboard"][0]["predictive_ability"] for each in (unaware, aware))
    assert flattered > 0.15 > abs(fair)
    codes = [[notice["code"] for notice in each["notices"]] for each in (unaware, aware)]
    assert ["peaks_found_again_in_folds" in each for each in codes] == [False, True]
    assert api.json(f"/v1/models/{aware['model_id']}")["provenance"]["known_markers"] == best
