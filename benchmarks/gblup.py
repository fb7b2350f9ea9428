"""GBLUP beside JanusX and rrBLUP."""

import re
import time
from collections.abc import Iterator

from benchmarks.harness import Bench, Row, medians, timed
from benchmarks.populations import Files, simulate

SIZES = [(1800, 10_000), (4000, 20_000)]
GBLUP = {"name": "gblup"}


def against_janusx(bench: Bench) -> Iterator[Row]:
    """Upload of a .bed, five folds and the final fit, against the whole `jx gs` command."""

    def run(files: Files) -> tuple[float, float, float]:
        started = time.perf_counter()
        output = bench.run("jx", "gs", "-bfile", files.stem, "-p", files.phenotypes, "-BLUP", "-cv", 5, "-o", "jx")
        whole = time.perf_counter() - started
        ours = timed(lambda: bench.train(bench.upload(files.bed, files.phenotypes), GBLUP))
        return ours, whole, float(re.findall(r"finished in ([\d.]+) secs", output)[0])

    for size in SIZES:
        files = simulate(bench.folder, *size)
        ours, whole, own = medians(run(files) for _ in range(5))
        yield {
            "Size": files.shape,
            "Roya, s": ours,
            "JanusX, s": whole,
            "Ratio": whole / ours,
            "Its compute time, s": own,
            "Ratio to that": own / ours,
        }


def against_rrblup(bench: Bench) -> Iterator[Row]:
    """A whole training job with no validation, against `A.mat` and `mixed.solve` on a matrix in memory."""
    for size in SIZES:
        files = simulate(bench.folder, *size)
        theirs, variance = bench.r("rrblup.R", *files.for_r)
        datasets = bench.upload(files.bed, files.phenotypes)
        [ours] = medians([timed(bench.train, datasets, GBLUP, validation=None)] for _ in range(3))
        model = bench.client.call("GET", "/v1/models")["items"][0]
        yield {
            "Size": files.shape,
            "Roya, s": ours,
            "rrBLUP, s": theirs,
            "Ratio": theirs / ours,
            "Additive variances differ by": f"{abs(model['variances']['additive'] / variance - 1):.3%}",
        }


def against_gaston(bench: Bench) -> Iterator[Row]:
    """A whole job of additive-dominance GBLUP, kinships and baseline included, against `lmm.aireml` alone."""
    files = simulate(bench.folder, *SIZES[0], dominance=0.5)
    *variances, _, theirs = bench.r("gaston.R", *files.for_r)
    datasets, method = bench.upload(files.bed, files.phenotypes), GBLUP | {"dominance": True}
    [ours] = medians([timed(bench.train, datasets, method, validation=None)] for _ in range(3))
    model = bench.model(bench.train(datasets, method, validation=None))
    differences = [abs(one / other - 1) for one, other in zip(model["variances"].values(), variances, strict=True)]
    yield {
        "Size": files.shape,
        "Roya, s": ours,
        "Of which the fit, s": model["fit_seconds"],
        "gaston, s": theirs,
        "Ratio": theirs / ours,
        "Variances differ by": f"{max(differences):.3%}",
    }
