"""What fitting traits together gives: against simulated truth, and on real pairs."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from app.cli.client import Json
from benchmarks.harness import Bench, Row, real_data
from benchmarks.populations import mosaics

REPEATS = 5
TRAINED = 400
CANDIDATES = 400
MARKERS = 600
QTL = 150
HERITABILITIES = np.array([0.3, 0.7])  # of the dear trait and the cheap one
SCALES = np.array([0.01, 100])
CASES = [(0.8, 0.0), (0.8, 0.5), (0.0, 0.6), (0.0, 0.0)]  # genetic and residual correlations
PAIRS = [  # a dear trait, and a cheap one
    ("pine_rust", "diameter", "height"),
    ("pine_rust", "crown_width", "diameter"),
    ("pine_rust", "rust_gall_vol", "rust_bin"),
    ("pine_rust", "rust_bin", "lignin"),
    ("rice_blast", "straighthead", "height"),
    ("rice_blast", "panicle_length", "height"),
    ("rice_blast", "blast", "flowering"),
    ("rice_blast", "blast", "protein"),
]


@dataclass(frozen=True)
class Simulated:
    """A dear trait and a cheap one, on unlike scales. The candidates come last."""

    calls: pd.DataFrame
    merits: pd.DataFrame
    scores: pd.DataFrame

    @classmethod
    def of(cls, genetic: float, residual: float, seed: int) -> "Simulated":
        """Return plants whose traits have exactly these correlations."""
        random = np.random.default_rng(seed)
        count = TRAINED + CANDIDATES
        calls = mosaics(random, count, MARKERS)
        sums = calls[:, random.choice(MARKERS, QTL, replace=False)] @ random.normal(size=(QTL, 2))
        merits = _correlated(sums, genetic) * np.sqrt(HERITABILITIES) * SCALES
        errors = _correlated(random.normal(size=(count, 2)), residual) * np.sqrt(1 - HERITABILITIES) * SCALES
        ids = pd.Index([f"p{row:04}" for row in range(count)], name="id")
        traits = ["dear", "cheap"]
        return cls(
            pd.DataFrame(calls, ids).add_prefix("m"),
            pd.DataFrame(merits, ids, traits),
            pd.DataFrame(merits + errors, ids, traits),
        )

    @property
    def without_dear_scores(self) -> pd.DataFrame:
        """The scores that a breeder has: of the candidates, only the cheap trait."""
        return self.scores.assign(dear=self.scores.dear[:TRAINED])


def _correlated(columns: np.ndarray, correlation: float) -> np.ndarray:
    independent = np.linalg.qr(columns - columns.mean(axis=0)).Q * np.sqrt(len(columns))
    return independent @ np.linalg.cholesky([[1, correlation], [correlation, 1]]).T


def _upload(bench: Bench, kind: str, table: pd.DataFrame) -> str:
    table.to_csv(bench.folder / f"{kind}.csv")
    return bench.client.upload(kind, [bench.folder / f"{kind}.csv"])


def _train(bench: Bench, genotypes: str, scores: pd.DataFrame, method: str = "gblup", **request: object) -> Json:
    """Train on the table's traits: together, if it has several."""
    traits = [{"column": column, "better": "higher"} for column in scores if column != "fold"]
    request |= {"traits": traits} if len(traits) > 1 else {"trait": traits[0]}
    request |= {"genotypes": genotypes, "phenotypes": _upload(bench, "phenotypes", scores)}
    return bench.client.run("/v1/trainings", json={"methods": [{"name": method}], **request})


def _values(bench: Bench, trained: Json, calls: pd.DataFrame) -> pd.Series:
    calls.to_csv(bench.folder / "candidates.csv")
    reply = bench.client.predict(trained["model_id"], [bench.folder / "candidates.csv"])
    return pd.Series({row["id"]: row["value"] for row in reply["predictions"]}, dtype=float)


def _means(rows: list[dict[str, float]]) -> Row:
    return {name: f"{mean:.3f}" for name, mean in pd.DataFrame(rows).mean().items()}


def _abilities(row: Json) -> dict[str, float]:
    return {
        "Alone": row["alone_ability"],
        "Joint, new plants": row["predictive_ability"],
        "Joint, cheap scored": row["when_scored"]["predictive_ability"],
        "Uncorrected": row["when_scored"]["uncorrected_ability"],
    }


def against_truth(bench: Bench) -> Iterator[Row]:
    """The dear trait's accuracy from `predict`: the correlation of candidates' values with their true merits."""
    for genetic, residual in CASES:
        rows = []
        for seed in range(REPEATS):
            plants = Simulated.of(genetic, residual, seed)
            genotypes = _upload(bench, "genotypes", plants.calls)
            tables = {
                "Alone": plants.scores[:TRAINED][["dear"]],
                "Joint, new plants": plants.scores[:TRAINED],
                "Joint, cheap scored": plants.without_dear_scores,
            }
            row = {}
            for name, scores in tables.items():
                trained = _train(bench, genotypes, scores, validation=None)
                row[name] = _values(bench, trained, plants.calls[TRAINED:]).corr(plants.merits.dear)
            rows.append(row)
        yield {"Genetic r": genetic, "Residual r": residual, **_means(rows)}


def validated(bench: Bench) -> Iterator[Row]:
    """The leaderboard's abilities for the dear trait, beside the true one of candidates with a cheap score."""
    for genetic, residual in CASES:
        rows = []
        for seed in range(REPEATS):
            plants = Simulated.of(genetic, residual, seed)
            genotypes = _upload(bench, "genotypes", plants.calls)
            scores = plants.scores.assign(fold=np.arange(len(plants.scores)) // TRAINED)
            trained = _train(bench, genotypes, scores, scored_traits=["cheap"], validation={"fold_column": "fold"})
            truths = []
            for fold in (0, 1):
                hidden = scores.fold == fold
                without = _train(bench, genotypes, scores.assign(dear=scores.dear.mask(hidden)), validation=None)
                truths.append(_values(bench, without, plants.calls[hidden]).corr(plants.merits.dear))
            truth = np.mean(truths) * np.sqrt(HERITABILITIES[0])
            rows.append(_abilities(trained["leaderboard"][0]) | {"True": truth})
        yield {"Genetic r": genetic, "Residual r": residual, **_means(rows)}


def random_scores(bench: Bench) -> Iterator[Row]:
    """Abilities when the dear trait is noise, which the cheap one may share."""
    for shared in (0.0, 0.7):
        rows = []
        for seed in range(REPEATS):
            plants = Simulated.of(0, shared, seed)
            scores = plants.scores.assign(dear=plants.scores.dear - plants.merits.dear)
            trained = _train(bench, _upload(bench, "genotypes", plants.calls), scores, scored_traits=["cheap"])
            rows.append(_abilities(trained["leaderboard"][0]))
        yield {"Residual r": shared, **_means(rows)}


def real_pairs(bench: Bench, method: str = "gblup") -> Iterator[Row]:
    """The dear trait's abilities on the given folds."""
    names = dict.fromkeys(name for name, _, _ in PAIRS)
    genotypes = {name: bench.client.upload("genotypes", [real_data() / name / "genotypes.csv.gz"]) for name in names}
    for name, dear, cheap in PAIRS:
        files = [real_data() / name / file for file in ("phenotypes.csv", "more_traits.csv")]
        scores = pd.concat([pd.read_csv(file, index_col=0, converters={0: str}) for file in files], axis=1)
        request = {"scored_traits": [cheap], "validation": {"fold_column": "fold"}}
        trained = _train(bench, genotypes[name], scores[[dear, cheap, "fold"]].dropna(subset="fold"), method, **request)
        correlations = {
            "Genetic r": trained["genetic_correlations"][dear][cheap],
            "Residual r": trained["residual_correlations"][dear][cheap],
        }
        yield {
            "Dear": f"{name}: {dear}",
            "Cheap": cheap,
            **_means([correlations | _abilities(trained["leaderboard"][0])]),
        }


def real_pairs_by_auto(bench: Bench) -> Iterator[Row]:
    """The same, by the default method."""
    return real_pairs(bench, "auto")


def desired_gains(bench: Bench) -> Iterator[Row]:
    """The true gains of the best tenth, in the traits' phenotypic SDs, for joint models and for ones trained apart."""
    aims = [(1, 1), (2, 1), (1, 0)]
    rows: dict[tuple[int, int], list[dict[str, float]]] = {aim: [] for aim in aims}
    for seed in range(2 * REPEATS):
        plants = Simulated.of(-0.4, 0.2, seed)
        genotypes = _upload(bench, "genotypes", plants.calls)
        candidates = _upload(bench, "genotypes", plants.calls[TRAINED:])
        scores = plants.scores[:TRAINED]
        models = {
            "Joint": list(_train(bench, genotypes, scores, validation=None)["model_ids"].values()),
            "Apart": [_train(bench, genotypes, scores[[trait]], validation=None)["model_id"] for trait in scores],
        }
        for aim in aims:
            row = {}
            for name, ids in models.items():
                traits = [{"model": id, "desired_gain": gain} for id, gain in zip(ids, aim * SCALES, strict=True)]
                request = {"genotypes": candidates, "traits": traits, "units": "trait"}
                found = bench.client.run("/v1/selections", json=request)
                path = f"/v1/selections/{found['selection_id']}/ranking"
                selected = bench.client.call("GET", path, params={"decision": "selected"})["items"]
                merits = plants.merits[TRAINED:]
                gains = (merits.loc[[each["id"] for each in selected]].mean() - merits.mean()) / SCALES
                row |= {f"{name}: {trait}": gain for trait, gain in gains.items()}
            rows[aim].append(row)
    for aim in aims:
        yield {"Desired": "{} : {}".format(*aim), **_means(rows[aim])}
