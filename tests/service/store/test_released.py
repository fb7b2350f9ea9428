"""What earlier releases stored must open, and predict as it did. `tests/fixtures/write.py` adds a release."""

import gzip
import json
import shutil

import pytest

from tests.support import FIXTURES
from tests.support.api import result
from tests.support.deployment import Deployment

FIRST = FIXTURES / "schema_0001"
NO_WORKERS = {"broker_url": "memory://localhost"}


def each(pattern):
    return pytest.mark.parametrize("file", sorted(FIXTURES.glob(pattern)), ids=lambda f: f"{f.parent.name}/{f.name}")


def expected(folder):
    return json.loads(gzip.decompress((folder / "expected.json.gz").read_bytes()))


def assert_kept(now, then, place=""):
    """A later release may add fields. Another processor may change the last digits."""
    if isinstance(then, dict):
        for name in then:
            assert_kept(now[name], then[name], f"{place}.{name}")
    elif isinstance(then, list):
        for pair in zip(now, then, strict=True):
            assert_kept(*pair, place)
    else:
        assert now == (pytest.approx(then, rel=1e-5, abs=1e-6) if isinstance(then, float) else then), place


def assert_predicts(api, model, then, original):
    kind = api.json(f"/v1/models/{model}")["kind"]
    candidates = then["candidates"][kind]
    scored = api.score_file(model, candidates, **({"trust_coding": True} if kind == "genomic" else {}))
    for now, before in zip(scored["predictions"], then["predictions"][original], strict=True):
        if before.get("call_rate", 1) < 1:  # its gaps were at the mean, and are now imputed
            assert now["value"] == pytest.approx(before["value"], abs=0.4)
            before = {name: before[name] for name in ("id", "call_rate", "reason")}
        assert_kept(now, before, original)


def assert_opens(service, folder):
    service.start(ready=False)
    then = expected(folder)
    for path, reply in then["replies"].items():
        assert_kept(service.api.get(path).json(), reply, path)
    for model in then["predictions"]:
        assert_predicts(service.api, model, then, model)


@each("*/data.zip")
def test_a_data_folder_opens(tmp_path, file):
    with Deployment(tmp_path, **NO_WORKERS) as service:
        shutil.unpack_archive(file, service.data_dir)
        assert_opens(service, file.parent)
        for name, key in expected(file.parent).get("keys", {}).items():
            reply = service.api.get("/v1/models", headers={"Authorization": f"Bearer {key}"})
            assert reply.status_code == {"kept": 200, "revoked": 401}[name]


def test_an_evaluation_becomes_a_judgement(tmp_path):
    shutil.unpack_archive(FIRST / "data.zip", tmp_path / "data")
    with Deployment(tmp_path) as service:
        with service.engine.begin() as connection:
            connection.exec_driver_sql("UPDATE jobs SET kind = 'evaluation' WHERE kind = 'prediction'")
        assert service.spawn("migrate").wait() == 0, service.log.read_text()
        assert set(service.column("SELECT kind FROM jobs")) == {"import", "adjustment", "training", "judgement"}


def test_a_backup_of_the_first_schema_is_migrated_on_postgresql(tmp_path, postgres):
    shutil.unpack_archive(FIRST / "data.zip", tmp_path / "old")
    with Deployment(tmp_path) as old:
        assert old.spawn("backup", "backup.zip", "--data-dir=old").wait() == 0, old.log.read_text()
    with Deployment(tmp_path, database_url=postgres.new_database("first"), **NO_WORKERS) as service:
        assert service.spawn("restore", "backup.zip").wait() == 0, service.log.read_text()
        assert_opens(service, FIRST)


@each("*/backup.zip")
@pytest.mark.parametrize("backend", ["sqlite", "postgresql"])
def test_a_backup_restores(request, tmp_path, file, backend):
    settings = NO_WORKERS.copy()
    if backend == "postgresql":
        settings["database_url"] = request.getfixturevalue("postgres").new_database(file.parent.name)
    with Deployment(tmp_path, **settings) as service:
        assert service.spawn("restore", file).wait() == 0, service.log.read_text()
        assert_opens(service, file.parent)


@each("*/model_*.zip")
def test_a_model_archive_imports(embedded, file):
    imported = result(embedded.api.job("/v1/models/import", files={"file": file.read_bytes()}))
    assert_predicts(embedded.api, imported["model_id"], expected(file.parent), imported["imported_from"])
