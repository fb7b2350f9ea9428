"""Estimates of a job's time and memory, and the refusals that follow from them."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from sqlalchemy import text

from app.features import declare_job_kinds
from app.features.classifications.job import admit_classification
from app.features.classifications.schemas import ClassificationRequest
from app.features.crosses.job import admit_cross_plan
from app.features.merges.job import admit_merge
from app.features.quality.job import admit_quality
from app.features.trainings.job import admit_training
from app.features.trainings.schemas import TrainingRequest
from app.jobs import queue as jobs
from app.runtime.budget import Budget, own_memory
from app.runtime.problems import Refusal
from app.runtime.settings import Settings
from app.store import Store
from app.store.database import migrate
from app.store.tables import Dataset, Job, Model, new_id
from models.base.errors import DataError
from models.numerics.cost import Sizes
from tests.support import ROOT
from tests.support.api import RUST, failure, problem
from tests.support.deployment import Deployment
from tests.support.plants import GENOTYPES, PHENOTYPES

WEEK = Settings.model_fields["max_job_seconds"].default
SMALL_WORKER = Budget(WEEK, 4e9, threads=2)


def genotypes(samples, markers):
    return Dataset(summary={"files": [], "understood": {}, "samples": samples, "markers": markers})


def admit(plants, markers, budget=SMALL_WORKER, **request):
    request = TrainingRequest.model_validate({"genotypes": "g", "phenotypes": "p", "trait": RUST} | request)
    admit_training(budget, request, genotypes(plants, markers), Sizes(plants, markers))


@pytest.mark.parametrize("size", [(50_000, 3000), (10_000, 50_000)])
@pytest.mark.parametrize("method", ["gblup", "auto"])
def test_the_largest_trainings_fit_in_4_gb(size, method):
    admit(*size, methods=[{"name": method}])


@pytest.mark.parametrize("method", ["rkhs", "ann", "elm"])
def test_a_method_that_needs_a_matrix_among_plants_is_refused_with_others_that_work(method):
    with pytest.raises(DataError, match=f"GB of memory.*MAX_JOB_BYTES.*`{method}` needs the most.*`auto`, `gblup`"):
        admit(50_000, 3000, Budget(WEEK, 24e9, threads=2), methods=[{"name": method}])


def test_fits_at_once_count_toward_memory():
    with pytest.raises(DataError, match="fewer than 6 fits at once"):
        admit(10_000, 50_000, Budget(WEEK, 4e9, threads=6), methods=[{"name": "gblup"}])


def test_candidates_and_splits_count_toward_time():
    search, hour = {"grid": {"trees": {"first": 1, "last": 900}}}, Budget(3600, 4e9, threads=2)
    admit(2000, 2000, hour, methods=[{"name": "forest", "search": search | {"sample": 5}}])
    with pytest.raises(DataError, match=r"of one core.*MAX_JOB_SECONDS.*smaller `search`"):
        admit(2000, 2000, hour, methods=[{"name": "forest", "search": search}])
    with pytest.raises(DataError, match="MAX_JOB_SECONDS"):
        admit(2000, 2000, hour, validation={"repeats": 1000})


def test_the_protocols_are_admitted_at_full_size():
    page = (ROOT / "docs/protocols.md").read_text()
    blocks = re.findall(r"```json\n(.*?)```", page, re.DOTALL)
    for block, size in zip(blocks, [(245, 137), (165, 14_387)], strict=False):
        admit(*size, Budget(WEEK / 10, 2e9, threads=8), **json.loads(block))


def test_other_jobs_are_estimated_too():
    request = {"phenotypes": "p", "label": "site", "methods": [{"name": "mlp", "hidden": [200, 200]}]}
    with pytest.raises(DataError, match="classification of 20,000 samples x 100 traits would need"):
        admit_classification(SMALL_WORKER, ClassificationRequest.model_validate(request), Sizes(20_000, 100, 4))
    large, budget = genotypes(10_000, 50_000), Budget(WEEK, 8e8, threads=2)
    with pytest.raises(DataError, match=r"Merging 1,000,000,000 calls would need about 1\.5 GB"):
        admit_merge(budget, [large, large])
    with pytest.raises(DataError, match="quality report on 10,000 samples"):
        admit_quality(budget, large)


def test_a_cross_plan_grows_with_its_parents_traits_and_linked_markers():
    def plan(markers, traits, parents, linked, budget=SMALL_WORKER):
        models = [Model(summary={"plants": 2000, "markers": markers})] * traits
        admit_cross_plan(budget, genotypes(500, markers), models, parents, linked)

    plan(50_000, 20, 500, 2500, hour := Budget(3600, 4e9, threads=2))
    with pytest.raises(DataError, match=r"Planning crosses.*MAX_JOB_BYTES"):
        plan(1_000_000, 1, 500, 0)
    with pytest.raises(DataError, match=r"Planning crosses.*MAX_JOB_SECONDS"):
        plan(200_000, 20, 500, 100_000, hour)


@pytest.mark.parametrize(
    "groups, limits",
    [
        ("0::/\n", {"memory.max": "1000"}),
        ("0::/a/b\n", {"a/memory.max": "1000", "a/b/memory.max": "max"}),
        ("5:cpu,cpuacct:/box\n4:memory:/box\n", {"memory/memory.limit_in_bytes": "1000"}),
    ],
)
def test_a_control_group_limits_the_workers_memory(tmp_path, groups, limits):
    assert own_memory(tmp_path) > 10**8
    for name, content in {"proc/self/cgroup": groups, **{f"sys/fs/cgroup/{k}": v for k, v in limits.items()}}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    assert own_memory(tmp_path) == 1000


def test_a_queue_full_of_trainings_takes_uploads(tmp_path):
    store = Store(Settings(data_dir=tmp_path))
    migrate(store.engine)

    declare_job_kinds()

    def submit(kind):
        return jobs.submit(store, Job(id=new_id("job"), kind=kind, request={}, uses=[]), most_active=1)

    assert submit("training") and submit("import")
    for kind in ("quality", "prediction"):
        with pytest.raises(Refusal, match="ROYA_MAX_QUEUED_JOBS"):
            submit(kind)


def test_a_job_is_refused_when_it_is_posted_or_in_its_first_step(tmp_path):
    with Deployment(tmp_path, threads=2, max_job_seconds=60, max_job_bytes=50_000_000) as deployment:
        deployment.start()
        api, datasets = deployment.api, deployment.api.datasets(GENOTYPES, PHENOTYPES)
        endless = {"trait": RUST, "methods": [{"name": "blasso", "iterations": 10**7, "chains": 16}], **datasets}
        assert "ROYA_MAX_JOB_SECONDS" in problem(api.post("/v1/trainings", json=endless), 422)

        random = np.random.default_rng(0)
        calls = pd.DataFrame(random.integers(0, 3, (2500, 40))).add_prefix("m").rename(index="p{}".format)
        scores = pd.DataFrame({"rust": calls.sum(axis=1) + random.normal(0, 3, 2500)})
        tall = api.datasets(calls, scores)
        assert "ROYA_MAX_JOB_BYTES" in failure(api.training(tall, methods=[{"name": "rkhs"}]))

        trained = api.train(tall)
        assert trained["leaderboard"][0]["predictive_ability"] > 0.8
        assert all(0.9 < row["reliability"] < 1 for row in api.score(trained["model_id"], calls[:3])["predictions"])

        with deployment.engine.begin() as connection:  # stands in for an upload of a million more candidates
            statement = "UPDATE datasets SET summary = json_set(summary, '$.samples', 1000000) WHERE id = :genotypes"
            connection.execute(text(statement), tall)
        goal = {"genotypes": tall["genotypes"], "traits": [{"model": trained["model_id"]}]}
        assert "ROYA_MAX_JOB_BYTES" in problem(api.post("/v1/cross-plans", json=goal), 422)
