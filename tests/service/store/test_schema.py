"""Schemathesis on every route: no 5xx, and no reply outside the document. FUZZ_EXAMPLES asks for more."""

import os

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from tests.support.api import RUST, result
from tests.support.deployment import KEY, Deployment
from tests.support.plants import EVALUATIONS, GENOTYPES, PHENOTYPES

CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]
ONE_BY_ONE = settings(
    max_examples=int(os.environ.get("FUZZ_EXAMPLES", 4)),
    deadline=None,
    derandomize=True,
    suppress_health_check=list(HealthCheck),
    phases=[Phase.generate],
)


@pytest.fixture(scope="module")
def stocked(tmp_path_factory):
    """A service of its own, and the IDs of something of every kind, by route."""
    with Deployment(tmp_path_factory.mktemp("fuzzed"), max_job_seconds=20) as service:
        service.start()
        api = service.api
        datasets = api.datasets(GENOTYPES.iloc[:60, :40], PHENOTYPES[:60])
        model = api.train(datasets)["model_id"]
        goal = {"genotypes": datasets["genotypes"], "traits": [{"model": model}]}
        labelled = {"phenotypes": datasets["phenotypes"], "label": "row", "traits": EVALUATIONS, "methods": ["tree"]}
        for path, body in {
            "classifications": labelled,
            "quality-reports": datasets,
            "scans": datasets | {"trait": RUST},
            "predictions": {"model": model, "genotypes": datasets["genotypes"]},
            "selections": goal,
            "cross-plans": goal,
        }.items():
            result(api.job(f"/v1/{path}", json=body))
        kinds = (
            "datasets",
            "models",
            "jobs",
            "trainings",
            "classifications",
            "quality-reports",
            "scans",
            "predictions",
            "selections",
            "cross-plans",
        )
        yield (
            service,
            {kind: [row["id"] for row in api.items(f"/v1/{kind}")] for kind in kinds},
            datasets | {"model": model},
        )


def test_no_route_fails_or_answers_outside_the_document(stocked):
    service, ids, fields = stocked
    schema = schemathesis.openapi.from_dict(service.api.json("/openapi.json"))
    schema.config.generation.update(with_security_parameters=False)  # or most bad requests would stop at the gate
    # Hosts are allowed last, so that until then the service may call nobody.
    operations = sorted(
        (found.ok() for found in schema.get_all_operations()),
        key=lambda operation: ("allowed-hosts" in operation.path, operation.method.upper() == "DELETE"),
    )
    assert len(operations) > 80
    failures = []
    for operation in operations:
        try:
            fuzz(
                operation,
                str(service.api.base_url),
                ids.get(operation.path.split("/")[min(2, operation.path.count("/"))]),
                fields,
            )
        except (AssertionError, BaseExceptionGroup) as error:
            failures.append(f"{operation.label}: {getattr(error, 'message', error)}"[:1500])
    assert not failures, "\n\n".join(failures)


def fuzz(operation, url, ids, fields):
    @ONE_BY_ONE
    @given(st.one_of(operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode), st.data())
    def call(case, data):
        if ids and "id" in (case.path_parameters or {}) and data.draw(st.integers(0, 4)) < 4:
            case.path_parameters["id"] = data.draw(st.sampled_from(ids))
        if isinstance(case.body, dict):
            case.body |= {name: id for name, id in fields.items() if name in case.body}
        if isinstance(case.query, dict) and str(case.query.get("wait"))[:1].isdigit():
            case.query["wait"] = 0
        case.call_and_validate(base_url=url, headers={"Authorization": f"Bearer {KEY}"}, checks=CHECKS)

    call()
