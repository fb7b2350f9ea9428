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
        ours = timed(lambda: bench.train(bench.upload(files.bed, files.phenotypes), GBLUP, imputation="mean"))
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
    """Additive-dominance GBLUP. Roya's fit includes building the dominance kinship; `lmm.aireml` is given both."""
    files = simulate(bench.folder, *SIZES[0], dominance=0.5)
    *variances, building, theirs = medians(bench.r("gaston.R", *files.for_r) for _ in range(3))
    datasets, method = bench.upload(files.bed, files.phenotypes), GBLUP | {"dominance": True}
    [job] = medians([timed(bench.train, datasets, method, validation=None, imputation="mean")] for _ in range(3))
    models = [bench.model(bench.train(datasets, method, validation=None, imputation="mean")) for _ in range(3)]
    [ours] = medians([model["fit_seconds"]] for model in models)
    differences = [abs(one / other - 1) for one, other in zip(models[0]["variances"].values(), variances, strict=True)]
    yield {
        "Size": files.shape,
        "Roya's fit, s": ours,
        "lmm.aireml, s": theirs,
        "Ratio": theirs / ours,
        "Whole job, s": job,
        "R with its kinships, s": building + theirs,
        "Variances differ by": f"{max(differences):.3%}",
    }
