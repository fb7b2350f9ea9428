"""Keys and size limits."""

import hashlib
import http.client
import re
from contextlib import closing

import httpx
import pytest

from tests.support.api import form, problem
from tests.support.deployment import Deployment

MULTIPART = "multipart/form-data; boundary=x"


@pytest.fixture(scope="module")
def strict(tmp_path_factory):
    """A first start with no key set and with small limits."""
    limits = {"max_json_bytes": 1000, "max_upload_bytes": 5000}
    with Deployment(tmp_path_factory.mktemp("strict"), api_key=None, **limits) as deployment:
        (deployment.key,) = re.findall(r"ROYA_API_KEY=(\S+)", deployment.start(ready=False))
        deployment.api.headers["Authorization"] = f"Bearer {deployment.key}"
        yield deployment


def status_before_the_body(api, path, headers):
    """A gigabyte is announced and never sent."""
    with closing(http.client.HTTPConnection(api.base_url.host, api.base_url.port, timeout=30)) as connection:
        connection.request("POST", path, headers={"Content-Length": str(2**30), "Content-Type": MULTIPART, **headers})
        return connection.getresponse().status


@pytest.mark.parametrize("authorization", ["", "Bearer", "Bearer wrong", "Basic key-for-tests", b"Bearer \xe9"])
def test_every_route_but_the_probes_needs_a_key(api, authorization):
    for path, operations in api.json("/openapi.json")["paths"].items():
        for method in operations:
            response = api.request(method, path, headers={"Authorization": authorization})
            if path in ("/healthz", "/readyz"):
                assert response.status_code == 200
            else:
                assert "API key" in problem(response, 401)
                assert response.headers["WWW-Authenticate"] == "Bearer"


def test_key_and_size_are_checked_before_the_body_is_read(strict):
    assert status_before_the_body(strict.api, "/v1/datasets", {}) == 401
    assert status_before_the_body(strict.api, "/v1/datasets", {"Authorization": f"Bearer {strict.key}"}) == 413


@pytest.mark.parametrize("chunked", [False, True])
def test_bodies_over_a_limit_are_refused_with_its_setting(strict, chunked):
    def send(path, **body):
        request = httpx.Request("POST", path, **body)
        content = iter([request.read()]) if chunked else request.read()
        return strict.api.post(path, content=content, headers={"Content-Type": request.headers["Content-Type"]})

    assert "ROYA_MAX_JSON_BYTES" in problem(send("/v1/trainings", json={"genotypes": "x" * 1000}), 413)
    assert "ROYA_MAX_UPLOAD_BYTES" in problem(send("/v1/datasets", **form("x" * 5000, kind="genotypes")), 413)
    assert "`kind`" in problem(send("/v1/datasets", **form("x" * 4000)), 422)
    assert not strict.api.items("/v1/jobs") and not strict.blobs()


def test_the_first_key_is_shown_once_and_only_its_hash_is_kept(strict):
    strict.kill()
    assert "ROYA_API_KEY" not in strict.start(ready=False)
    assert strict.api.get("/v1/jobs").status_code == 200
    assert strict.column("SELECT sha256 FROM api_keys") == [hashlib.sha256(strict.key.encode()).hexdigest()]
    files = [strict.log, *strict.data_dir.glob("roya.db*")]
    assert not [path for path in files if strict.key.encode() in path.read_bytes()]
    assert strict.data_dir.stat().st_mode & 0o077 == 0


def test_a_configured_key_is_neither_shown_nor_stored(service):
    assert "key" not in (service.folder / "output").read_text()
    assert not service.column("SELECT id FROM api_keys")
