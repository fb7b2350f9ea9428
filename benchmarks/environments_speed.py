"""Time and peak memory of one GBLUP fit across environments, beside BGLR's `Multitrait` and bWGR's `mrr`.

Each case has a service of its own. Roya's fit includes the kinship, the choice of a structure, standard errors and what
reliabilities need. Its whole job also adjusts the records and stores the model.
"""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from app.cli.client import Json
from app.cli.embedded import embedded_service
from benchmarks.harness import Bench, Missing, Row, medians, real_data, timed
from benchmarks.populations import mosaics, write
from benchmarks.scale import peaks

TRIALS: dict[str, tuple[str, int, Json]] = {  # the peer, the ploidy and the request
    "wheat_environments": ("BGLR", 2, {"environment_column": "env"}),
    "potato_sites": ("BGLR", 4, {"environment_column": "site", "design": {"fixed": ["env"]}}),
    "soy_families": ("bWGR", 2, {"environment_column": "env", "design": {"fixed": ["env:set"]}}),
}
PLANTS, MARKERS = 1000, 2000
ENVIRONMENTS = [10, 100]
FILLED = 0.6  # of the cells


def against_peers(bench: Bench) -> Iterator[Row]:
    for name, (peer, ploidy, request) in TRIALS.items():
        genotypes = real_data() / name / "genotypes.csv.gz"
        [phenotypes] = genotypes.parent.glob("phenotypes.csv*")
        [theirs] = bench.r("environments.R", peer, genotypes, phenotypes)
        ours = _measured(genotypes, phenotypes, ploidy, request, runs=3)
        yield {"Trial": name, **ours, "Peer": peer, "Its fit, s": theirs, "Ratio": theirs / ours["Fit, s"]}


def growth(bench: Bench) -> Iterator[Row]:
    """The same plants in ever more environments, which share a main effect and one factor of interaction."""
    random = np.random.default_rng(0)
    calls = mosaics(random, PLANTS, MARKERS)
    files = write(bench.folder / "plants", calls, np.zeros(PLANTS))
    for count in ENVIRONMENTS:
        effects = calls @ random.normal(size=(MARKERS, count + 2))
        effects /= effects.std(axis=0)
        loadings = np.vstack([np.full(count, 0.7), random.normal(0, 0.4, count), 0.4 * np.eye(count)])
        values = effects @ loadings + random.normal(size=(PLANTS, count))
        cells = np.argwhere(random.random(values.shape) < FILLED)
        phenotypes = bench.folder / "environments.csv"
        phenotypes.write_text("id,env,yield\n" + "".join(f"p{i:06},E{c},{values[i, c]:.4f}\n" for i, c in cells))
        ours = _measured(files.bed, phenotypes, 2, {"environment_column": "env"}, runs=1)
        yield {"Plants": PLANTS, "Environments": count, "Cells": len(cells), **ours}


def _measured(genotypes: Path, phenotypes: Path, ploidy: int, request: Json, runs: int) -> dict[str, float]:
    if not Path("/proc/self/status").exists():
        raise Missing("peak memory is read from Linux's /proc.")
    with TemporaryDirectory() as folder, embedded_service(Path(folder)) as client:
        bench = Bench(client, Path(folder))
        datasets = bench.upload(genotypes, phenotypes, ploidy=ploidy)
        settings: Json = {"column": "yield", "trait": {"better": "higher"}, "validation": None, "imputation": "mean"}

        def train() -> tuple[float, float]:
            result: Json = {}
            job = timed(lambda: result.update(bench.train(datasets, {"name": "gblup"}, **settings, **request)))
            return bench.model(result)["fit_seconds"], job

        fit, job = medians(train() for _ in range(runs))
        return {"Fit, s": fit, "Whole job, s": job, "Worker's peak, GB": peaks(folder)[1]}
