"""ELM beside its published form in R."""

from collections.abc import Iterator

from benchmarks.harness import Bench, Row, medians
from benchmarks.populations import simulate


def against_ginv(bench: Bench) -> Iterator[Row]:
    """One fit at the published size: the job's `fit_seconds`, against R's time for the same steps."""
    files = simulate(bench.folder, 245, 137)
    [theirs] = bench.r("elm.R", *files.for_r, 25_000)
    datasets = bench.upload(files.bed, files.phenotypes)
    for label, parameters in {"Default": {}, "Published": {"ridge": 0, "activation": "logistic"}}.items():
        method = {"name": "elm", "hidden": 25_000, **parameters}
        [ours] = medians(
            [bench.train(datasets, method, validation=None)["leaderboard"][0]["fit_seconds"]] for _ in range(7)
        )
        yield {"Form": label, "Roya, s": ours, "R, s": theirs, "Ratio": theirs / ours}
