"""Covariances among environments and traits beside GEMMA's and the truth, and the calibration of reliabilities."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from app.cli.client import Json
from benchmarks.harness import Bench, Missing, Row
from benchmarks.populations import write
from tests.peers.record_gemma import gemma_covariances
from tests.support.columns import Simulated, related_plants, uniform

GBLUP = {"name": "gblup"}
FAMILIES = 12
SIBS = 45
SCORED_SIBS = 35
TRIALS = 30
SITES = ["a", "b", "c", "d"]
CORRELATIONS = np.array([[1, 0.8, 0.5, -0.1], [0.8, 1, 0.4, 0], [0.5, 0.4, 1, 0.5], [-0.1, 0, 0.5, 1]])


def against_gemma(bench: Bench) -> Iterator[Row]:
    """Two traits on every plant: the largest relative difference among the six REML estimates."""
    program = shutil.which("gemma")
    if not program:
        raise Missing("put gemma on the PATH.")
    plants = related_plants(FAMILIES, SIBS, each=100)
    calls = plants.population.calls
    genotypes = _upload_calls(bench, calls)
    for seed, (genetic, residual) in enumerate([(0.7, 0.3), (-0.5, 0.4), (0.3, -0.5)]):
        trial = Simulated.of(np.random.default_rng(seed), plants, uniform(2, genetic), uniform(2, residual))
        table = pd.DataFrame(trial.values, _ids(len(plants)), SITES[:2])
        traits = [{"column": name, "better": "lower"} for name in table]
        result = _train(bench, genotypes, table, traits=traits)
        lower = np.tril_indices(2)
        ours = [_matrix(result[f"{term}_covariances"])[lower] for term in ("genetic", "residual")]
        theirs = gemma_covariances(calls, trial.values, program).to_numpy().T
        yield {
            "Genetic correlation": genetic,
            "Residual correlation": residual,
            "Largest difference, %": 100 * float(np.abs(ours / theirs - 1).max()),
        }


def calibration(bench: Bench) -> Iterator[Row]:
    """Four sites with 40% of the cells empty, and a plant's own merit beside its markers. Some sibs are not scored."""
    plants = related_plants(FAMILIES, SIBS, each=100)
    genotypes = _upload_calls(bench, plants.population.calls)
    is_scored = np.arange(len(plants)) % SIBS < SCORED_SIBS
    pairs = np.triu_indices(len(SITES), 1)
    for empty, together in {"At random": 1, "By family": SIBS}.items():
        errors, standard_errors, stated, squared_errors, variances = [], [], [], [], []
        for seed in range(TRIALS):
            random = np.random.default_rng(seed)
            trial = Simulated.of(random, plants, CORRELATIONS, 0.8 * uniform(len(SITES), 0.25))
            ranks = np.column_stack([random.permutation(len(plants) // together) for _ in SITES])
            is_filled = np.repeat(ranks < 0.6 * len(ranks), together, axis=0) & is_scored[:, None]
            cells = pd.DataFrame(np.where(is_filled, trial.values, np.nan), _ids(len(plants)), SITES)
            table = cells.melt(var_name="site", value_name="y", ignore_index=False).dropna()
            result = _train(
                bench, genotypes, table, trait={"column": "y", "better": "lower"}, environment_column="site"
            )
            errors.append((_matrix(result["genetic_correlations"]) - CORRELATIONS)[pairs])
            standard_errors.append(_matrix(result["genetic_correlation_errors"])[pairs])

            predictions = bench.client.predict(result["model_id"], [bench.folder / "families.bed"])["predictions"]
            values = pd.DataFrame(row["environments"] for row in predictions)[SITES].to_numpy()
            stated.append(pd.DataFrame(row["environment_reliabilities"] for row in predictions)[SITES].to_numpy())
            misses = values - trial.truth
            squared_errors.append((misses - misses.mean(axis=0)) ** 2)
            variances.append(trial.truth**2)
        row: Row = {
            "Empty cells": empty,
            "Bias of correlations": float(np.nanmean(errors)),
            "Their root mean square error": float(np.sqrt(np.nanmean(np.square(errors)))),
            "Stated standard error": float(np.sqrt(np.nanmean(np.square(standard_errors)))),
        }
        for name, rows in {"Scored": is_scored, "New": ~is_scored}.items():
            variance = np.array(variances)[:, rows].mean()
            row[f"{name}: stated reliability"] = float(np.array(stated)[:, rows].mean())
            row[f"{name}: true"] = float(1 - np.array(squared_errors)[:, rows].mean() / variance)
        yield row


def _ids(plants: int) -> pd.Index:
    return pd.Index([f"p{row:06}" for row in range(plants)], name="id")


def _upload_calls(bench: Bench, calls: np.ndarray) -> str:
    return bench.client.upload("genotypes", [write(bench.folder / "families", calls, np.zeros(len(calls))).bed])


def _train(bench: Bench, genotypes: str, table: pd.DataFrame, **request: object) -> Json:
    file = Path(bench.folder, "scores.csv")
    table.to_csv(file)
    datasets = {"genotypes": genotypes, "phenotypes": bench.client.upload("phenotypes", [file])}
    return bench.client.run("/v1/trainings", json={**datasets, "methods": [GBLUP], "validation": None, **request})


def _matrix(by_pair: Json) -> np.ndarray:
    return pd.DataFrame(by_pair, dtype=float).sort_index().sort_index(axis=1).to_numpy()
