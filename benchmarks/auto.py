"""The default model: its gain over GBLUP, and its time."""

import statistics
from collections.abc import Iterator

import numpy as np

from benchmarks.accuracy import real_traits
from benchmarks.harness import Bench, Row, real_data, timed
from benchmarks.populations import mosaics, real, simulate, write

AUTO = {"name": "auto"}


def _simulated_traits(calls: np.ndarray) -> dict[str, np.ndarray]:
    random = np.random.default_rng(1)

    def qtl(count: int) -> np.ndarray:
        return calls[:, random.choice(calls.shape[1], count, replace=False)]

    def standard(values: np.ndarray) -> np.ndarray:
        return (values - values.mean()) / values.std()

    background = standard(qtl(300) @ random.normal(size=300))
    genetics = {
        "300 small QTL": background,
        "3 large QTL and 300 small": standard(qtl(3).sum(axis=1)) + background,
        "8 dominant QTL and 300 small": standard((qtl(8) > 0).sum(axis=1)) + background,
        "4 interacting pairs and 300 small": standard(((qtl(4) > 0) & (qtl(4) > 0)).sum(axis=1)) + background,
    }
    return {name: standard(values) + random.normal(size=len(calls)) for name, values in genetics.items()}


def gains(bench: Bench) -> Iterator[Row]:
    """On random folds that neither the design nor the recorded comparisons used."""

    def row(name: str, datasets: dict[str, str], column: str) -> Row:
        auto, gblup = bench.train(datasets, AUTO, column=column, validation={"repeats": 2}, seed=2027)["leaderboard"]
        differences.append(auto["difference"])
        return {
            "Trait": name,
            "gblup": f"{gblup['predictive_ability']:.3f}",
            "auto": f"{auto['predictive_ability']:.3f}",
            "Difference": "{difference:+.3f} ({difference_low:+.3f} to {difference_high:+.3f})".format(**auto),
        }

    def mean(name: str) -> Row:
        return {"Trait": name, "gblup": "", "auto": "", "Difference": f"{statistics.mean(differences):+.3f}"}

    differences: list[float] = []
    yield from (
        row(f"{case['dataset']}: {case['trait']}", datasets, case["trait"]) for case, datasets in real_traits(bench)
    )
    yield mean("Mean of the real traits")
    differences.clear()
    calls = mosaics(np.random.default_rng(1), 600, 4000)
    for name, y in _simulated_traits(calls).items():
        files = write(bench.folder / "simulated", calls, y)
        yield row(f"Simulated: {name}", bench.upload(files.bed, files.phenotypes), "y")
    yield mean("Mean of the simulated traits")


def against_bayesb(bench: Bench) -> Iterator[Row]:
    """The whole default job on the given folds, against BGLR's BayesB of 5,000 iterations in each of five folds.

    BGLR is timed for 100 iterations on all plants, and that time is scaled.
    """
    ours = theirs = 0.0
    for case, datasets in real_traits(bench):
        ours += timed(bench.train, datasets, AUTO, column=case["trait"], validation={"fold_column": "fold"})
        files = real(bench.folder, real_data() / case["dataset"], case["trait"], ploidy=int(case["ploidy"]))
        short, longer = (
            bench.r("bglr.R", *files.for_r, "BayesB", "gaussian", count, 0, 1, threads=1)[0] for count in (10, 110)
        )
        theirs += 5 * 0.8 * (short + 50 * (longer - short))
    yield {"Traits": "The nine", "Roya, s": ours, "BGLR, s": theirs, "Ratio": theirs / ours}


def at_scale(bench: Bench) -> Iterator[Row]:
    for size in [(2000, 10_000), (10_000, 10_000)]:
        files, results = simulate(bench.folder, *size), []
        datasets = bench.upload(files.bed, files.phenotypes)
        seconds = timed(lambda datasets=datasets, results=results: results.append(bench.train(datasets, AUTO)))
        auto, gblup = results[0]["leaderboard"]
        yield {
            "Size": files.shape,
            "Default job, s": seconds,
            "auto": auto["predictive_ability"],
            "gblup": gblup["predictive_ability"],
            "Members": ", ".join(auto["members"]),
        }
