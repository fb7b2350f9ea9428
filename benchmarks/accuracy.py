"""Predictive ability on real disease and yield traits, beside the peers' recorded figures on the same folds.

The peers filled gaps with means, and so does Roya here. `gaps` measures the default.
"""

import csv
import statistics
from collections.abc import Iterator

from benchmarks.harness import Bench, Row, real_data

METHODS = ["gblup", "rkhs", "elm", "ann", "blasso", "bayesb", "forest", "boosting", "auto"]
GIVEN_FOLDS = {"fold_column": "fold"}
PEERS = {"rrblup": "rrBLUP", "bglr_lasso": "BGLR LASSO", "bglr_bayesb": "BGLR BayesB"}


def real_traits(bench: Bench) -> Iterator[tuple[dict[str, str], dict[str, str]]]:
    """Each trait's recorded figures, and its uploaded datasets."""
    for case in csv.DictReader((real_data() / "accuracy.csv").read_text().splitlines()):
        folder = real_data() / case["dataset"]
        yield case, bench.upload(folder / "genotypes.csv.gz", folder / "phenotypes.csv", ploidy=case["ploidy"])


def given_folds(bench: Bench) -> Iterator[Row]:
    figures = []
    for case, datasets in real_traits(bench):
        methods = ({"name": name} for name in METHODS)
        result = bench.train(datasets, *methods, column=case["trait"], validation=GIVEN_FOLDS, imputation="mean")
        ours = {row["method"]: row["predictive_ability"] for row in result["leaderboard"]}
        figures.append(
            {label: float(case[peer]) for peer, label in PEERS.items()} | {name: ours[name] for name in METHODS}
        )
        yield {"Trait": f"{case['dataset']}: {case['trait']}"} | {name: f"{r:.3f}" for name, r in figures[-1].items()}
    yield {"Trait": "Mean"} | {name: f"{statistics.mean(row[name] for row in figures):.3f}" for name in figures[0]}
