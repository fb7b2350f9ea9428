"""`roya panel`."""

import pandas as pd

from tests.support.plants import GENOTYPES, PHENOTYPES


def test_a_panel_is_shown_and_saved(roya, embedded, tmp_path):
    api = embedded.api
    model = api.train(api.datasets(GENOTYPES, PHENOTYPES))["model_id"]
    first, *others = GENOTYPES.columns[:50]
    (tmp_path / "no-assay.txt").write_text("\n".join(others) + "\n\n")
    done = roya(f"panel --model {model} --count 30 --size 60 --include {first} --exclude-file no-assay.txt -o lab.csv")
    assert done.exit_code == 0, done.output
    assert "Evenly spaced" in done.output
    markers = pd.read_csv(tmp_path / "lab.csv").marker
    assert (len(markers), markers[0]) == (30, first)
    assert not markers.isin(others).any()
    assert "Change --count" in roya(f"panel --model {model} --count 999").output
