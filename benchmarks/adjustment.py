"""Phenotype adjustment beside lme4."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from benchmarks.harness import Bench, Row, medians, timed

DESIGN = {"trait": "y", "fixed": ["year"], "random": ["id", "id:year", "year:block"]}
CHECKS = 5
TRIALS = [  # years, entries a year, entries a block, and the share of entries that go on to the next year
    (4, 240, 24, 1.0),
    (4, 12_450, 249, 1.0),
    (10, 4_800, 24, 0.1),
]


def against_lme4(bench: Bench) -> Iterator[Row]:
    """A whole job on a stored dataset, against `lmer` alone on a data frame in memory, without its derivatives."""
    for size in TRIALS:
        plots, path = simulate(*size), bench.folder / "plots.csv"
        plots.to_csv(path, index=False)
        theirs, *variances = bench.r("lme4.R", path)
        request = DESIGN | {"phenotypes": bench.client.upload("phenotypes", [path])}
        [ours] = medians([timed(bench.client.run, "/v1/adjustments", json=request)] for _ in range(3))
        found = bench.client.call("GET", "/v1/adjustments")["items"][0]["result"]["variances"]
        yield {
            "Plots": f"{len(plots):,}",
            "Plants": f"{plots.id.nunique():,}",
            "Blocks": f"{plots.groupby(['year', 'block']).ngroups:,}",
            "Roya, s": ours,
            "lme4, s": theirs,
            "Ratio": theirs / ours,
            "Variances differ by": f"{np.abs(np.divide(list(found.values()), variances) - 1).max():.3%}",
        }


def simulate(years: int, entries: int, block_size: int, retained: float) -> pd.DataFrame:
    """Two replicates a year in incomplete blocks, each of which also holds one of the common checks."""
    random, blocks, replicates = np.random.default_rng(0), entries // block_size, []
    for year, rep in np.ndindex(years, 2):
        first = CHECKS + round(year * entries * (1 - retained))
        ids = np.append(first + random.permutation(entries), random.integers(0, CHECKS, blocks))
        block = rep * blocks + np.append(np.arange(entries) // block_size, np.arange(blocks))
        replicates.append(pd.DataFrame({"id": ids, "year": year, "block": block}))
    plots = pd.concat(replicates)
    y = random.normal(50, 4, len(plots))
    for columns, spread in (["year"], 10), (["id"], 5), (["id", "year"], 3), (["year", "block"], 3):
        y += random.normal(0, spread, len(plots))[plots.groupby(columns).ngroup()]
    return plots.astype(str).radd(["G", "Y", "B"]).assign(y=y.round(2))
