"""A scan as a job on either backend: cancelled, backed up and restored, or refused for its size."""

import numpy as np
import pandas as pd

from tests.service.store.test_backup import roya
from tests.support import eventually
from tests.support.api import RUST, failure, result
from tests.support.deployment import Deployment
from tests.support.genes import CALLS, GENE, SCORES
from tests.support.plants import mapped


def many_plants(api):
    """A request whose scan takes seconds."""
    random = np.random.default_rng(0)
    calls = pd.DataFrame(random.integers(0, 3, (1500, 1200))).add_prefix("m").rename(index="p{}".format)
    scores = pd.DataFrame({"rust": calls.iloc[:, ::60].sum(axis=1) + random.normal(size=len(calls))})
    return api.datasets(mapped(calls, 2.5), scores) | {"trait": RUST}


def test_a_cancelled_scan_leaves_nothing(service, api):
    job = api.job("/v1/scans", wait=0, json=many_plants(api))
    path = f"/v1/jobs/{job['id']}"
    eventually(lambda: service.steps(job, "status = 'running'"))
    assert api.call("POST", f"{path}/cancel")["status"] == "cancelled"
    eventually(lambda: not service.leftovers(job))
    assert job["id"] not in service.column("SELECT job_id FROM scans")


def test_a_scan_is_restored_on_a_worker_too_small_for_a_larger_one(service, api, tmp_path):
    request = api.datasets(mapped(CALLS, 2.5), SCORES) | {"trait": RUST}
    id = result(api.job("/v1/scans", json=request))["scan_id"]
    file = tmp_path / "backup.zip"
    assert roya(service, "backup", file)[0] == 0
    with Deployment(tmp_path, threads=1, max_job_bytes=100_000_000) as copy:
        status, errors = roya(copy, "restore", file)
        assert status == 0, errors
        copy.start()
        assert copy.api.json(f"/v1/scans/{id}") == api.json(f"/v1/scans/{id}")
        assert copy.api.csv(f"/v1/scans/{id}/markers") == api.csv(f"/v1/scans/{id}/markers")
        trained = copy.api.train(request, known_markers=[GENE])
        assert "peaks_found_again_in_folds" in [notice["code"] for notice in trained["notices"]]
        assert "ROYA_MAX_JOB_BYTES" in failure(copy.api.job("/v1/scans", json=many_plants(copy.api)))
