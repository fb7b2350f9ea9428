"""What small panels give on real traits, as validated and as a user then gets it."""

import statistics
import time
from collections.abc import Iterator

import numpy as np
import pandas as pd

from app.cli.client import Json
from benchmarks.gaps import GBLUP, SEVEN_TRAITS
from benchmarks.harness import Bench, Row, real_data

PLOIDY = {"potato_blight": 4}


def _datasets(bench: Bench, name: str) -> Json:
    folder = real_data() / name
    files = [path for path in (folder / "genotypes.csv.gz", folder / "map.csv") if path.exists()]
    return {
        "genotypes": bench.client.upload("genotypes", files, ploidy=PLOIDY.get(name, 2)),
        "phenotypes": bench.client.upload("phenotypes", [folder / "phenotypes.csv"]),
    }


def _panel(bench: Bench, model: str, **request: object) -> Json:
    return bench.client.run("/v1/panels", json={"models": [model], "count": 100, **request})


def given_folds(bench: Bench) -> Iterator[Row]:
    """GBLUP's ability from chosen and from evenly spaced markers, and the seconds that the whole job takes."""
    figures = []
    for name, trait in SEVEN_TRAITS:
        trained = bench.train(_datasets(bench, name), GBLUP, column=trait, validation={"fold_column": "fold"})
        started = time.perf_counter()
        [model] = _panel(bench, trained["model_id"])["models"]
        seconds = time.perf_counter() - started
        by_size = {row["size"]: row for row in model["sizes"]}
        row = {"All": model["ability"]["all_markers_ability"]}
        row |= {f"{size} chosen": by_size[size]["predictive_ability"] for size in (25, 50, 100, 400)}
        row |= {f"{size} spaced": by_size[size]["evenly_spaced_ability"] for size in (100, 400)}
        figures.append({label: np.nan if figure is None else figure for label, figure in row.items()})
        yield {"Trait": f"{name}: {trait}", **_rounded(figures[-1]), "Seconds": f"{seconds:.1f}"}
    means = {label: statistics.mean(row[label] for row in figures) for label in figures[0]}
    yield {"Trait": "Mean", **_rounded(means), "Seconds": ""}


def through_predict(bench: Bench) -> Iterator[Row]:
    """For each fold: train without it, choose 100 markers, and send only those to `predict`."""
    for name, trait in SEVEN_TRAITS:
        folder = real_data() / name
        datasets = _datasets(bench, name)
        trained = bench.train(datasets, GBLUP, column=trait, validation={"fold_column": "fold"})
        promised = _panel(bench, trained["model_id"], sizes=[])["predictive_ability"]
        calls = pd.read_csv(folder / "genotypes.csv.gz", index_col=0, converters={0: str})
        scores = pd.read_csv(folder / "phenotypes.csv", index_col=0, converters={0: str}).dropna(subset=trait)
        scores = scores[scores.index.isin(calls.index)]
        abilities = []
        for _, held_out in scores.groupby("fold"):
            scores.drop(held_out.index).to_csv(bench.folder / "scores.csv")
            rest = datasets | {"phenotypes": bench.client.upload("phenotypes", [bench.folder / "scores.csv"])}
            model = bench.train(rest, GBLUP, column=trait, validation=None)["model_id"]
            markers = _panel(bench, model, skip_validation=True)["markers"]
            calls.loc[held_out.index, markers].to_csv(bench.folder / "panel.csv")
            reply = bench.client.predict(model, [bench.folder / "panel.csv"], trust_coding=True)
            values = pd.Series({row["id"]: row["value"] for row in reply["predictions"]}, dtype=float)
            abilities.append(values.corr(held_out[trait]))
        yield {"Trait": f"{name}: {trait}", **_rounded({"Validated": promised, "From predict": np.mean(abilities)})}


def _rounded(figures: dict[str, float]) -> Row:
    return {label: f"{figure:.3f}" for label, figure in figures.items()}
