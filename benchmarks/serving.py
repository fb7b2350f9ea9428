"""Predictions under load from wrk, and for very many seedlings. CPU time and memory are read from Linux's /proc."""

import json
import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from bed_reader import open_bed

from app.cli.client import Json
from benchmarks.harness import PEERS, Bench, Row, medians, timed
from benchmarks.populations import simulate

SECONDS, ROUNDS = 2, 3


@dataclass(frozen=True)
class Served:
    datasets: Json
    model: str
    calls: pd.DataFrame
    seedling: Path  # a request's body

    @classmethod
    def train(cls, bench: Bench, method: str, plants: int, markers: int) -> "Served":
        files = simulate(bench.folder, plants, markers)
        datasets = bench.upload(files.bed, files.phenotypes)
        model = bench.train(datasets, {"name": method}, trait={"resistant_at": 0})["model_id"]
        with open_bed(files.bed) as bed:
            calls = pd.DataFrame(bed.read(dtype="int8"), columns=bed.sid)
        sample = {"id": "seedling", "calls": [None, *calls.iloc[0, 1:].tolist()]}
        body = bench.folder / f"{model}.json"
        body.write_text(json.dumps({"markers": list(calls), "samples": [sample], "trust_coding": True}))
        return cls(datasets, model, calls, body)

    @property
    def path(self) -> str:
        return f"/v1/models/{self.model}/predict"


def single_seedlings(bench: Bench) -> Iterator[Row]:
    key = bench.client.call("POST", "/v1/keys", json={"name": f"load-{time.time_ns()}", "scope": "predict"})["key"]

    def load(served: Served | None, connections: int) -> list[float]:
        """Requests a second, errors, p50, p99 and the server's CPU time for a request."""
        path, body = (served.path, [served.seedling]) if served else ("/healthz", [])
        options = ["-t1", f"-c{connections}", f"-d{SECONDS}", "-s", PEERS / "load.lua"]
        before = _cpu_seconds(server := process_of("serve"))
        output = bench.run(
            "wrk", *options, "-H", f"Authorization: Bearer {key}", bench.client.base_url.join(path), *body
        )
        requests, seconds, *figures = map(float, output.splitlines()[-1].split())
        return [requests / seconds, *figures, 1e6 * (_cpu_seconds(server) - before) / requests]

    def compare(name: str, served: Served, connections: int) -> Row:
        bench.client.call("POST", served.path, content=served.seedling.read_bytes())
        health, runs = zip(*[(load(None, connections), load(served, connections)) for _ in range(ROUNDS)], strict=True)
        (health_rate, *_, health_cpu), (rate, _, p50, p99, cpu) = medians(health), medians(runs)
        return {
            "Model": name,
            "Connections": connections,
            "/healthz a second": round(health_rate),
            "Predictions a second": round(rate),
            "Ratio": rate / health_rate,
            "Errors": round(sum(run[1] for run in health + runs)),
            "p50, ms": p50,
            "p99, ms": p99,
            "CPU for /healthz, µs": round(health_cpu),
            "CPU for a prediction, µs": round(cpu),
        }

    linear = Served.train(bench, "gblup", 245, 137)
    yield compare("gblup, 245 x 137", linear, 64)
    with _training(bench, linear.datasets):
        yield compare("gblup, 245 x 137, during a training", linear, 64)
    yield compare("auto, 245 x 20,000", Served.train(bench, "auto", 245, 20_000), 1)


def many_seedlings(bench: Bench) -> Iterator[Row]:
    served, file = Served.train(bench, "gblup", 245, 137), bench.folder / "seedlings.csv"

    def fetch(method: str, path: str, accept: str) -> None:
        form: Json = {}
        if method == "POST":
            form = {"files": {"file": (file.name, file.read_bytes())}, "data": {"trust_coding": "true"}}
        bench.client.request(method, path, headers={"Accept": accept}, **form).raise_for_status()

    def measure(seedlings: int, name: str, process: int, work: Callable[[], object]) -> Row:
        Path(f"/proc/{process}/clear_refs").write_text("5")  # resets the peak
        before, seconds = peak_megabytes(process), timed(work)
        peak = peak_megabytes(process)
        return {"Seedlings": f"{seedlings:,}", "Route": name, "s": seconds, "Peak, MB": peak, "Rise, MB": peak - before}

    for seedlings in (10_000, 100_000):
        table = served.calls.iloc[np.arange(seedlings) % len(served.calls)]
        table.set_axis([f"seedling{number}" for number in range(seedlings)]).to_csv(file, index_label="id")
        request = {"trust_coding": True, "model": served.model, "genotypes": bench.client.upload("genotypes", [file])}
        yield measure(seedlings, "job", process_of("quick"), partial(bench.client.run, "/v1/predictions", json=request))
        stored = bench.client.call("GET", "/v1/predictions")["items"][0]["id"]
        for name, method, path in ("file", "POST", served.path), ("stored", "GET", f"/v1/predictions/{stored}"):
            for accept in "application/json", "text/csv":
                yield measure(seedlings, f"{name}, {accept}", process_of("serve"), partial(fetch, method, path, accept))


@contextmanager
def _training(bench: Bench, datasets: Json) -> Iterator[None]:
    """One that holds every core for longer than the load lasts."""
    request = {"trait": {"column": "y", "better": "lower"}, "validation": {"folds": 100, "repeats": 50}}
    job = bench.client.call(
        "POST", "/v1/trainings?wait=2", json=datasets | request | {"methods": [{"name": "elm", "hidden": 100_000}]}
    )
    try:
        yield
        assert bench.client.call("GET", f"/v1/jobs/{job['id']}")["status"] == "running"
    finally:
        bench.client.post(f"/v1/jobs/{job['id']}/cancel")


def process_of(argument: str) -> int:
    """The descendant of this process that was started with that argument."""
    family = [os.getpid()]
    for pid in family:
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            family += map(int, children.read_text().split())
    return next(pid for pid in family[1:] if argument in Path(f"/proc/{pid}/cmdline").read_text().split("\0"))


def _cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def peak_megabytes(pid: int) -> int:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) // 1024
