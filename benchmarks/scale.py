"""Time and peak memory of whole jobs at the largest sizes, each on a service of its own with two threads."""

import os
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from app.cli.embedded import embedded_service
from benchmarks.harness import Bench, Missing, Row, timed
from benchmarks.populations import Files, mosaics, simulate, write

CASES = {(50_000, 3000): ["gblup", "auto"], (10_000, 50_000): ["gblup"]}
CANDIDATES = 100
PLINK = ".bed", ".bim", ".fam"


def largest(bench: Bench) -> Iterator[Row]:
    if not Path("/proc/self/status").exists():
        raise Missing("peak memory is read from Linux's /proc.")
    for (plants, markers), methods in CASES.items():
        files = simulate(bench.folder, plants, markers)
        calls = mosaics(np.random.default_rng([plants, markers]), CANDIDATES, markers)
        candidates = write(bench.folder / "candidates", calls, np.zeros(CANDIDATES))
        for method in methods:
            yield _measured(files, candidates, method)


def _measured(files: Files, candidates: Files, method: str) -> Row:
    with (
        TemporaryDirectory() as folder,
        embedded_service(Path(folder), os.environ | {"ROYA_THREADS": "2"}) as client,
    ):
        bench, datasets, result = Bench(client, Path(folder)), {}, {}
        upload = timed(lambda: datasets.update(bench.upload(files.bed, files.phenotypes)))
        training = timed(lambda: result.update(bench.train(datasets, {"name": method})))
        sent = [("file", (path.name, path.read_bytes())) for path in map(candidates.stem.with_suffix, PLINK)]
        prediction = timed(client.call, "POST", f"/v1/models/{result['model_id']}/predict", files=sent)
        api, workers = peaks(folder)
    return {
        "Size": files.shape,
        "Method": method,
        "Upload, s": upload,
        "Training, s": training,
        "Worker's peak, GB": workers,
        f"First prediction of {CANDIDATES}, s": prediction,
        "API's peak, GB": api,
        "Ability": result["leaderboard"][0]["predictive_ability"],
    }


def peaks(data_dir: str) -> tuple[float, float]:
    """Return the most that the service on that folder has held, and the most that any of its workers has."""
    (server,) = (pid for pid in _children("self") if data_dir in Path(f"/proc/{pid}/cmdline").read_text())
    return _peak(server), max(map(_peak, _children(server)))


def _children(pid: str) -> list[str]:
    return [child for tasks in Path(f"/proc/{pid}/task").glob("*/children") for child in tasks.read_text().split()]


def _peak(pid: str) -> float:
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024 / 1e9
