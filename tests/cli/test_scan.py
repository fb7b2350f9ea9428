"""`roya scan`, and the training that it proposes."""

import json

import pandas as pd

from tests.support.deployment import KEY
from tests.support.genes import CALLS, GENE, SCORES


def test_a_scan_prints_its_peak_and_a_training_that_runs(roya, embedded, tmp_path):
    CALLS.to_csv(tmp_path / "calls.csv", index_label="id")
    SCORES.assign(age=[1, 2, 3] * 50).to_csv(tmp_path / "scores.csv", index_label="id")
    options = "--trait rust --better lower --resistant-at 6 --covariate age --known-marker m003"
    scanned = roya(f"scan calls.csv scores.csv {options} --output tests.csv --charts charts")
    assert scanned.exit_code == 0, scanned.output
    assert "Inflation" in scanned.stdout and KEY not in scanned.output
    assert list(pd.read_csv(tmp_path / "tests.csv").query("significant").marker) == [GENE]
    assert sorted(path.name for path in (tmp_path / "charts").iterdir()) == ["manhattan.svg", "qq.svg"]

    command = scanned.stdout.splitlines()[-1].removeprefix("roya ")
    trained = json.loads(roya(f"{command} --method gblup --no-validate --json").stdout)
    model = embedded.api.json(f"/v1/models/{trained['model_id']}")
    assert model["provenance"]["known_markers"] == ["m003", GENE]
    assert (model["trait"]["resistant_at"], model["provenance"]["design"]["covariates"]) == (6, ["age"])
