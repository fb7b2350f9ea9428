"""Running Roya over HTTP and the peers as programs."""

import os
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from app.cli.client import Client, Json

Row = dict[str, object]

PEERS = Path(__file__).parent / "peers"


class Missing(Exception):
    """A peer or a dataset is not here."""


@dataclass(frozen=True)
class Bench:
    client: Client
    folder: Path

    def upload(self, genotypes: Path, phenotypes: Path, **options: object) -> Json:
        return {
            "genotypes": self.client.upload("genotypes", [genotypes], **options),
            "phenotypes": self.client.upload("phenotypes", [phenotypes]),
        }

    def train(
        self, datasets: Json, *methods: Json, column: str = "y", trait: Json | None = None, **request: object
    ) -> Json:
        request |= {**datasets, "trait": {"column": column, "better": "lower", **(trait or {})}, "methods": methods}
        return self.client.run("/v1/trainings", json=request)

    def model(self, result: Json) -> Json:
        return self.client.call("GET", f"/v1/models/{result['model_id']}")

    def run(self, program: str, *arguments: object, threads: int | None = None) -> str:
        """A peer's output. `program` is on the PATH, or named by a variable such as RSCRIPT."""
        if not (path := os.environ.get(program.upper()) or shutil.which(program)):
            raise Missing(f"put {program} on the PATH, or its path in {program.upper()}.")
        limits = {"OPENBLAS_NUM_THREADS": str(threads), "OMP_NUM_THREADS": str(threads)} if threads else {}
        command = [path, *map(str, arguments)]
        return subprocess.run(
            command,
            cwd=self.folder,
            env=os.environ | limits | {"PEERS": str(PEERS)},
            check=True,
            capture_output=True,
            text=True,
        ).stdout

    def r(self, script: str, *arguments: object, threads: int | None = None) -> list[float]:
        """The numbers on the last line that a script of `peers/` prints."""
        output = self.run("Rscript", PEERS / script, *arguments, threads=threads)
        return [float(number) for number in output.splitlines()[-1].split()]


def real_data() -> Path:
    folder = Path(os.environ.get("BENCHMARK_DATA", Path(__file__).parents[2] / "shared" / "data")).resolve()
    if not folder.is_dir():
        raise Missing("put the folder of real datasets in BENCHMARK_DATA.")
    return folder


def timed(work: Callable[..., object], *arguments: object, **options: object) -> float:
    started = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - started


def medians(runs: Iterable[Iterable[float]]) -> list[float]:
    return [statistics.median(column) for column in zip(*runs, strict=True)]


def print_table(rows: Iterable[Row]) -> None:
    for number, row in enumerate(rows):
        if number == 0:
            print(f"| {' | '.join(row)} |\n|{'---|' * len(row)}")
        cells = (f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in row.values())
        print(f"| {' | '.join(cells)} |", flush=True)
