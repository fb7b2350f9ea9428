"""Predictions from patchy calls and small panels, against those from complete calls and against the truth."""

import statistics
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from bed_reader import to_bed

from app.cli.client import Json
from benchmarks.accuracy import GIVEN_FOLDS, real_traits
from benchmarks.harness import Bench, Row, real_data, timed
from benchmarks.populations import write
from benchmarks.serving import peak_megabytes, process_of

BLANKED = 0.4
SPACED = 400
SEEDLINGS = 10_000
GBLUP = {"name": "gblup"}
AUTO = {"name": "auto"}
SEVEN_TRAITS = [
    ("wheat_rust", "brown_rust"),
    ("wheat_rust", "yellow_rust"),
    ("pine_rust", "rust_bin"),
    ("rice_blast", "blast"),
    ("potato_blight", "late_blight"),
    ("barley_fhb", "fhb"),
    ("coffee_canephora", "yield"),
]


@dataclass(frozen=True)
class Trial:
    """A real dataset's scored plants, with their genotypes uploaded."""

    bench: Bench
    trait: str
    genotypes: str
    calls: pd.DataFrame
    scores: pd.DataFrame

    @classmethod
    def of(cls, bench: Bench, name: str, trait: str) -> "Trial":
        folder = real_data() / name
        files = [file for file in (folder / "genotypes.csv.gz", folder / "map.csv") if file.exists()]
        genotypes = bench.client.upload("genotypes", files, ploidy=4 if name.startswith("potato") else 2)
        calls = pd.read_csv(files[0], dtype={"id": str}, index_col="id").astype(np.float32)
        scores = pd.read_csv(folder / "phenotypes.csv", dtype={"id": str}, index_col="id").dropna(subset=trait)
        return cls(bench, trait, genotypes, calls, scores[scores.index.isin(calls.index)])

    def models(self, held_out: pd.Index, *methods: Json, **request: object) -> dict[str, str]:
        """Each method's model, from the other plants."""
        file = self.bench.folder / "scores.csv"
        self.scores.drop(held_out)[[self.trait]].to_csv(file)
        datasets = {"genotypes": self.genotypes, "phenotypes": self.bench.client.upload("phenotypes", [file])}
        result = self.bench.train(datasets, *methods, column=self.trait, validation=None, **request)
        return {row["method"]: row["model_id"] for row in result["leaderboard"]}


def blanked(bench: Bench) -> Iterator[Row]:
    """Errors are root mean squares about the complete calls' predictions, in SDs of those."""
    random = np.random.default_rng(40)
    for name, trait in ("wheat_rust", "brown_rust"), ("potato_blight", "late_blight"), ("barley_fhb", "fhb"):
        trial = Trial.of(bench, name, trait)
        held_out = trial.scores.index[random.random(len(trial.scores)) < 0.25]
        whole = trial.calls.loc[held_out]
        patchy = whole.mask(random.random(whole.shape) < BLANKED)
        mean = trial.scores.drop(held_out)[trait].mean()
        imputing = trial.models(held_out, GBLUP, AUTO)
        on_means = trial.models(held_out, GBLUP, AUTO, imputation="mean")
        for method in "gblup", "auto":
            complete, imputed = (_predict(bench, imputing[method], calls).value for calls in (whole, patchy))
            plain, shrunk = (_predict(bench, on_means[method], calls) for calls in (whole, patchy))
            divided = mean + (shrunk.value - mean) * plain.call_rate / shrunk.call_rate
            yield {
                "Data": name,
                "Method": method,
                "Slope": _slope(imputed, complete),
                "Slope with means": _slope(shrunk.value, plain.value),
                "Error": _error(imputed, complete),
                "Error of dividing by the call rate": _error(divided, plain.value),
            }


def reliabilities(bench: Bench) -> Iterator[Row]:
    """The mean stated reliability, and the squared correlation with the true breeding values, over many traits.

    One trait's true figure strays by about 0.1, so a mean of ten could not show a difference of 0.05.
    """
    random = np.random.default_rng(5)
    plants, markers, traits = 500, 2000, 100
    calls = families(random, plants + 1000, markers)
    truths = (calls - calls.mean(axis=0)) @ random.normal(size=(markers, traits))
    scores = (truths / truths.std(axis=0))[:plants] + random.normal(size=(plants, traits))
    models = []
    for y in scores.T:
        files = write(bench.folder / "families", calls[:plants], y)
        models.append(bench.train(bench.upload(files.bed, files.phenotypes), GBLUP, validation=None)["model_id"])
    seedlings = calls[plants:]
    gaps = {
        "Complete": np.zeros(markers, bool),
        "40% blanked": random.random(seedlings.shape) < BLANKED,
        "80% blanked": random.random(seedlings.shape) < 0.8,
        "100 markers": np.arange(markers) % 20 > 0,
        "25 markers": np.arange(markers) % 80 > 0,
        "Half of the chromosomes": np.arange(markers) < markers // 2,
    }
    for name, blank in gaps.items():
        file = _write_seedlings(bench.folder / "seedlings.bed", np.where(blank, -127, seedlings))
        tables = [pd.DataFrame(bench.client.predict(model, [file])["predictions"]) for model in models]
        true = [
            table.breeding_value.corr(pd.Series(y)) ** 2 for table, y in zip(tables, truths[plants:].T, strict=True)
        ]
        stated = [table.reliability.mean() for table in tables]
        yield {
            "Calls": name,
            "Stated": statistics.mean(stated),
            "True": statistics.mean(true),
            "SE of the difference": statistics.stdev(np.subtract(stated, true)) / traits**0.5,
        }


def spaced_markers(bench: Bench) -> Iterator[Row]:
    """GBLUP's ability on the given folds, when the held-out plants have only some evenly spaced markers."""
    rows = []
    for name, trait in SEVEN_TRAITS:
        trial = Trial.of(bench, name, trait)
        abilities = []
        for _, fold in trial.scores.groupby("fold"):
            model = trial.models(fold.index, GBLUP)["gblup"]
            effects = bench.client.request("GET", f"/v1/models/{model}/effects", headers={"Accept": "text/csv"})
            names = [line.partition(",")[0] for line in effects.text.splitlines()[1:]]
            usable = trial.calls.columns[trial.calls.columns.isin(names)]
            panels = usable, *(usable[np.linspace(0, len(usable) - 1, count).astype(int)] for count in (SPACED, 100))
            values = [_predict(bench, model, trial.calls.loc[fold.index, panel]).value for panel in panels]
            abilities.append([each.corr(fold[trait]) for each in values])
        rows.append(dict(zip(["All", f"{SPACED} spaced", "100 spaced"], np.mean(abilities, axis=0), strict=True)))
        yield {"Trait": f"{name}: {trait}"} | rows[-1]
    yield {"Trait": "Mean"} | pd.DataFrame(rows).mean().to_dict()


def against_means(bench: Bench) -> Iterator[Row]:
    """Abilities on the given folds, and the time of the whole training, by default and with means in the gaps."""
    rows = []
    for case, datasets in real_traits(bench):
        row = {}
        for imputation in "mean", "auto":
            started = time.perf_counter()
            result = bench.train(datasets, AUTO, column=case["trait"], validation=GIVEN_FOLDS, imputation=imputation)
            label = "with means" if imputation == "mean" else "imputed"
            row |= {f"{each['method']}, {label}": each["predictive_ability"] for each in result["leaderboard"]}
            row[f"s, {label}"] = time.perf_counter() - started
        rows.append(row)
        yield {"Trait": f"{case['dataset']}: {case['trait']}"} | row
    yield {"Trait": "Mean"} | {name: f"{mean:.4f}" for name, mean in pd.DataFrame(rows).mean().items()}


def many_seedlings(bench: Bench) -> Iterator[Row]:
    """Prediction jobs. A model's first with gaps includes learning to impute."""
    random = np.random.default_rng(10)
    for plants, markers, method in (250, 1000, AUTO), (500, 5000, GBLUP), (500, 5000, AUTO), (1000, 20_000, GBLUP):
        calls = families(random, plants + SEEDLINGS, markers)
        y = calls[:plants] @ random.normal(size=markers)
        files = write(bench.folder / "families", calls[:plants], y / y.std() + random.normal(size=plants))
        model = bench.train(bench.upload(files.bed, files.phenotypes), method, validation=None)["model_id"]
        row: Row = {"Model": f"{method['name']}, {files.shape}"}
        seconds = []
        for name, share in ("Complete", 0), ("40% blanked", BLANKED):
            seedlings = calls[plants:].copy()
            seedlings[random.random(seedlings.shape, np.float32) < share] = -127
            file = _write_seedlings(bench.folder / "seedlings.bed", seedlings)
            request = {"model": model, "genotypes": bench.client.upload("genotypes", [file])}
            worker = process_of("quick")
            Path(f"/proc/{worker}/clear_refs").write_text("5")  # resets the peak
            first, second = (timed(partial(bench.client.run, "/v1/predictions", json=request)) for _ in range(2))
            seconds.append(second)
            row |= {f"{name}, first s": first, f"{name}, s": second, f"{name}, peak MB": peak_megabytes(worker)}
        yield row | {"Ratio": seconds[1] / seconds[0]}


def families(random: np.random.Generator, plants: int, markers: int, parents: int = 20) -> np.ndarray:
    """Calls of the progeny of random pairs of parents, on ten chromosomes of a Morgan each."""
    haplotypes = (random.random((parents, 2, markers)) < random.uniform(0.15, 0.85, markers)).astype(np.int8)
    recombination = np.where(np.arange(markers) % (markers // 10) == 0, 0.5, 10 / markers)
    calls = np.zeros((plants, markers), np.int8)
    for plant in calls:
        for pair in haplotypes[random.choice(parents, 2, replace=False)]:
            plant += np.where(np.cumsum(random.random(markers) < recombination) % 2, *pair)
    return calls


def _write_seedlings(file: Path, calls: np.ndarray) -> Path:
    """With the markers and alleles of `populations.write`, and IDs of their own."""
    plants, markers = calls.shape
    alleles = {"allele_1": ["A"] * markers, "allele_2": ["G"] * markers}
    to_bed(file, calls.astype(np.int8), {"iid": [f"seedling{row}" for row in range(plants)], **alleles})
    return file


def _predict(bench: Bench, model: str, calls: pd.DataFrame) -> pd.DataFrame:
    file = bench.folder / "candidates.csv"
    calls.to_csv(file, float_format="%g")
    reply = bench.client.predict(model, [file], trust_coding=True)
    return pd.DataFrame(reply["predictions"]).set_index("id")


def _slope(patchy: pd.Series, complete: pd.Series) -> float:
    return patchy.cov(complete) / complete[patchy.notna()].var()


def _error(patchy: pd.Series, complete: pd.Series) -> float:
    return ((patchy - complete) ** 2).mean() ** 0.5 / complete.std()
