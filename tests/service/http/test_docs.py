"""The OpenAPI document and its pages."""

import re

import pandas as pd
import pytest

from tests.support.api import result
from tests.support.plants import EVALUATIONS, GENOTYPES, PHENOTYPES

NEED_ANOTHER_SERVER_OR_SEASON = "/v1/connections", "/v1/imports", "/v1/write-backs", "/v1/webhooks", "/v1/judgements"


@pytest.mark.parametrize("page", ["/", "/docs", "/redoc"])
def test_pages_need_no_key_and_no_other_host(embedded, page):
    def fetch(path):
        response = embedded.api.get(path, headers={"Authorization": ""}, follow_redirects=True)
        assert response.status_code == 200, path
        return response.text

    html = fetch(page)
    assert not re.findall(r"https?://\S+|[\"']//\S+", html)
    links = re.findall(r'(?:src|href|spec-url)="([^"]+)"', html)
    assert links and all(map(fetch, links))


def test_every_reference_resolves(embedded):
    response = embedded.api.get("/openapi.json")
    known = {f"#/components/schemas/{name}" for name in response.json()["components"]["schemas"]}
    assert set(re.findall(r'"(#/[^"]+)"', response.text)) <= known


def test_every_json_body_has_examples_that_run(embedded):
    api, genotypes = embedded.api, GENOTYPES.iloc[:40, :3].set_axis(["m1", "m2", "m3"], axis=1)
    ids = api.datasets(genotypes, PHENOTYPES)
    ids["model"] = api.train(ids)["model_id"]
    request = {"phenotypes": ids["phenotypes"], "label": "row", "traits": EVALUATIONS, "methods": ["fisher"]}
    classifier = result(api.job("/v1/classifications", json=request))["model_id"]
    batches = [ids["genotypes"], api.dataset("genotypes", genotypes.rename(index="new {}".format))]
    seasons = zip(EVALUATIONS, [("North", 2021), ("South", 2021), ("North", 2022)], strict=True)
    plots = pd.concat(pd.DataFrame({"rust": PHENOTYPES[month], "site": s, "year": y}) for month, (s, y) in seasons)
    at_sites = api.dataset("phenotypes", plots)
    document, tried = api.json("/openapi.json"), set()
    for path, operations in document["paths"].items():
        if path.startswith(NEED_ANOTHER_SERVER_OR_SEASON):
            continue
        if body := operations.get("post", {}).get("requestBody", {}).get("content", {}).get("application/json"):
            name = body["schema"].get("$ref", "").rpartition("/")[2]
            for schema in body["schema"].get("anyOf") or [document["components"]["schemas"][name]]:
                model = classifier if schema["title"] == "ClassifyRequest" else ids["model"]
                for example in schema["examples"]:
                    example |= {field: id for field, id in ids.items() if field in example}
                    example |= {"phenotypes": at_sites} if "environment_column" in example else {}
                    example |= {"datasets": batches} if "datasets" in example else {}
                    example |= {"traits": [{"model": model}]} if example.keys() >= {"traits", "genotypes"} else {}
                    example |= {"models": [model], "count": 2} if "models" in example else {}
                    reply = api.job(path.format(id=model), json=example)
                    assert "status" not in reply or result(reply)
                    tried.add(path.rpartition("/")[2])
    assert tried >= {"adjustments", "classifications", "trainings", "predictions", "predict", "merges", "selections"}
