"""The Gibbs sampler beside BGLR."""

from collections.abc import Iterator

import numpy as np

from benchmarks.harness import Bench, Row, medians, real_data
from benchmarks.populations import Files, real, simulate
from models.fitting.bayes.diagnostics import diagnose
from models.fitting.bayes.iteration import WATCHED_PLANTS

BGLR_NAMES = {"blasso": "BL", "bayesb": "BayesB"}
SIZES = [(245, 137, 100_000), (165, 14_387, 10_000), (600, 1300, 20_000), (1800, 10_000, 4000)]  # and iterations
LONG_CHAINS = [  # dataset, trait, type, every how many markers, method, iterations
    ("barley_fhb", "fhb", "continuous", 1, "blasso", 200_000),
    ("barley_fhb", "fhb", "continuous", 1, "bayesb", 200_000),
    ("mouse_f2", "recovered", "binary", 1, "blasso", 4_000_000),
    ("mouse_f2", "recovered", "binary", 1, "bayesb", 1_000_000),
    ("rice_blast", "blast", "ordinal", 20, "blasso", 800_000),
]


def _bglr(bench: Bench, files: Files, method: str, type: str, iterations: int, thin: int, seed: int = 1) -> float:
    response = "gaussian" if type == "continuous" else "ordinal"
    return bench.r("bglr.R", *files.for_r, BGLR_NAMES[method], response, iterations, thin, seed, threads=1)[0]


def _draws(
    bench: Bench, files: Files, method: str, type: str, iterations: int, thin: int, seed: int = 1
) -> tuple[np.ndarray, np.ndarray]:
    """BGLR's draws of the genomic values, and of their variance and the residual's."""
    _bglr(bench, files, method, type, iterations, thin, seed)
    draws = np.fromfile(f"{files.stem}_draws").reshape(-1, files.plants + 1)
    return draws[:, :-1], np.column_stack([draws[:, :-1].var(axis=1, ddof=1), draws[:, -1]])


def speed(bench: Bench) -> Iterator[Row]:
    """One chain on one core, set-up and summaries included. BGLR is timed on a quarter, saving no effects."""
    for method, type in [("blasso", "continuous"), ("blasso", "ordinal"), ("bayesb", "continuous")]:
        for plants, markers, iterations in SIZES:
            iterations *= 10 if type == "ordinal" and markers > 50 * plants else 1  # or no chain crosses the posterior
            files = simulate(bench.folder, plants, markers, classes=6 if type == "ordinal" else None)
            thin = -(-iterations // 25_000)
            short, longer = (_bglr(bench, files, method, type, count, thin=0) for count in (10, 10 + iterations // 4))
            theirs = short + 4 * (longer - short)
            values, variances = _draws(bench, files, method, type, iterations, thin)
            watched = values[:, np.arange(WATCHED_PLANTS) * plants // WATCHED_PLANTS]
            watched /= np.sqrt(1 + variances[:, :1]) if type == "ordinal" else 1
            their_sizes = diagnose(watched[None])[1].min(), diagnose(variances[None, :, :1])[1][0]

            datasets = bench.upload(files.bed, files.phenotypes)
            request = {"name": method, "iterations": iterations, "chains": 1, "thin": thin}
            models = [
                bench.model(
                    bench.train(datasets, request, trait={"type": type}, imputation="mean", validation=None, seed=seed)
                )
                for seed in range(3)
            ]
            ours, value_size, variance_size = medians(
                (
                    model["fit_seconds"],
                    model["estimates"]["convergence"]["ess"],
                    model["estimates"]["posterior"]["additive_variance"]["ess"],
                )
                for model in models
            )
            yield {
                "Model": f"{method}, {type}",
                "Size": files.shape,
                "Roya, µs an iteration": 1e6 * ours / iterations,
                "BGLR": round(1e6 * theirs / iterations),
                "Ratio": theirs / ours,
                "In effective samples: genomic values": theirs / ours * value_size / their_sizes[0],
                "genomic variance": theirs / ours * variance_size / their_sizes[1],
            }


def agreement(bench: Bench) -> Iterator[Row]:
    """Posterior means on real data, with Monte Carlo errors, against four BGLR chains that share the iterations."""
    for dataset, trait, type, every, method, iterations in LONG_CHAINS:
        files = real(bench.folder, real_data() / dataset, trait, every)
        chains = [
            _draws(bench, files, method, type, iterations // 4, iterations // 10_000, seed) for seed in range(2, 6)
        ]
        values, by_chain = (
            np.concatenate([values for values, _ in chains]),
            np.array([variances for _, variances in chains]),
        )
        variances = np.concatenate(by_chain)
        request = {"name": method, "iterations": iterations}
        model = bench.model(
            bench.train(
                bench.upload(files.bed, files.phenotypes),
                request,
                trait={"type": type},
                imputation="mean",
                validation=None,
            )
        )
        ours = [row["breeding_value"] for row in bench.client.predict(model["id"], [files.bed])["predictions"]]
        row: Row = {
            "Data": f"{dataset}, {files.shape}",
            "Model": f"{method}, {type}",
            "Correlation": f"{np.corrcoef(values.mean(axis=0), ours)[0, 1]:.4f}",
            "Slope": f"{np.polyfit(values.mean(axis=0), ours, 1)[0]:.3f}",
        }
        errors = variances.std(axis=0) / np.sqrt(diagnose(by_chain)[1])
        for name, mean, error in zip(("additive", "residual"), variances.mean(axis=0), errors, strict=True):
            own = model["estimates"]["posterior"].get(f"{name}_variance")
            row[f"{name.title()} variance: Roya; BGLR"] = (
                f"{own['mean']:.2f} ± {own['sd'] / own['ess'] ** 0.5:.2f}; {mean:.2f} ± {error:.2f}" if own else "1"
            )
        yield row
