"""Predictive ability across environments on real trials, beside the peers' recorded figures on the same folds.

A cell's value is the mean of a plant's records in an environment, each less its trial's mean. Each fold's predictions
are centred within environments and pooled, and their correlation with the cells is averaged over environments.
"""

import csv
import gzip
import statistics
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from pathlib import Path

import numpy as np

from benchmarks.harness import Bench, Row, real_data

LARGE = "soy_families"
TRIALS = {"potato_sites": ["env"], LARGE: ["env", "set"]}  # the columns of a trial, where it is finer than environments
PEERS = {"each_alone": "Each alone", "pooled_auto": "Pooled auto", "bwgr": "bWGR", "bglr": "BGLR"}
QUESTIONS = {"fold": "new plants", "record_fold": "tested plants"}

Cells = dict[tuple[str, str], float]  # by plant and environment


def given_folds(bench: Bench) -> Iterator[Row]:
    """Wheat, potato and coffee, and their mean."""
    rows = []
    for case in _cases():
        if case["dataset"] != LARGE:
            rows.append(_figures(bench, case))
            yield _row(_title(case), rows[-1])
    yield _row("Mean", {name: statistics.mean(row[name] for row in rows) for name in rows[0]})


def many_families(bench: Bench) -> Iterator[Row]:
    """Soy: 5,143 plants in 18 environments."""
    for case in _cases():
        if case["dataset"] == LARGE:
            yield _row(_title(case), _figures(bench, case))


def _cases() -> list[dict[str, str]]:
    return _read(real_data() / "environments.csv")


def _title(case: dict[str, str]) -> str:
    return f"{case['dataset']}: {QUESTIONS[case['folds']]}"


def _row(title: str, figures: dict[str, float]) -> Row:
    return {"Trial": title} | {name: f"{x:.1f}" if "seconds" in name else f"{x:.3f}" for name, x in figures.items()}


def _figures(bench: Bench, case: dict[str, str]) -> dict[str, float]:
    folder = real_data() / case["dataset"]
    trial = TRIALS.get(case["dataset"])
    result = bench.train(
        bench.upload(folder / "genotypes.csv.gz", folder / case["file"], ploidy=case["ploidy"]),
        {"name": "auto"},
        column="yield",
        trait={"better": "higher"},
        environment_column=case["environment"],
        design=trial and {"fixed": [":".join(trial)]},
        validation={"fold_column": case["folds"]},
    )
    cells = _cells(_read(folder / case["file"]), case["environment"], trial or [case["environment"]])
    models = {"Pooled gblup" if row["pooled"] else row["method"]: row for row in result["leaderboard"]}
    figures = {label: float(case[peer]) for peer, label in PEERS.items() if case[peer]}
    figures["Better peer"] = max(float(case[peer] or "-inf") for peer in ("bwgr", "bglr"))
    figures |= {name: _ability(bench, models[name]["model_id"], cells) for name in ("Pooled gblup", "gblup", "auto")}
    return figures | {"auto's seconds": models["auto"]["fit_seconds"]}


def _read(path: Path) -> list[dict[str, str]]:
    content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    return list(csv.DictReader(content.decode().splitlines()))


def _cells(records: list[dict[str, str]], environment: str, trial: list[str]) -> Cells:
    records = [record for record in records if record["yield"]]
    trials = [tuple(record[column] for column in trial) for record in records]
    by_cell = defaultdict(list)
    for record, value in zip(records, _centred([float(each["yield"]) for each in records], trials), strict=True):
        by_cell[record["id"], record[environment]].append(value)
    return {cell: statistics.fmean(values) for cell, values in by_cell.items()}


def _ability(bench: Bench, model: str, cells: Cells) -> float:
    response = bench.client.get(f"/v1/models/{model}/held-out", headers={"Accept": "text/csv"}).raise_for_status()
    rows = list(csv.DictReader(response.content.decode("utf-8-sig").splitlines()))
    predicted = _centred([float(row["predicted"]) for row in rows], [(row["fold"], row["environment"]) for row in rows])
    pairs = defaultdict(list)
    for row, value in zip(rows, predicted, strict=True):
        pairs[row["environment"]].append((value, cells[row["id"], row["environment"]]))
    return statistics.fmean(np.corrcoef(np.transpose(each))[0, 1] for each in pairs.values())


def _centred(values: Sequence[float], groups: Sequence[Hashable]) -> list[float]:
    members = defaultdict(list)
    for value, group in zip(values, groups, strict=True):
        members[group].append(value)
    means = {group: statistics.fmean(each) for group, each in members.items()}
    return [value - means[group] for value, group in zip(values, groups, strict=True)]
