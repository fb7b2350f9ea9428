"""`roya impute`."""

import pandas as pd

from tests.support.plants import GENOTYPES, SEEDLINGS


def test_a_panel_is_filled_from_a_reference_and_saved(roya):
    GENOTYPES.to_csv("dense.csv", index_label="id")
    SEEDLINGS.iloc[:, ::2].to_csv("panel.csv", index_label="id")
    shown = roya("impute panel.csv --reference dense.csv -o filled.csv")
    for expected in ("100 matched", "Like the real gaps", "Imputed dataset: ds_"):
        assert expected in shown.stdout, shown.output
    filled = pd.read_csv("filled.csv", index_col="id")
    assert filled.shape == SEEDLINGS.shape and filled.notna().all(axis=None)
    assert roya("impute panel.csv --reference dense.csv -o dense.csv").exit_code == 2
