"""Tiny runs that compile the kernels, or load them from Numba's cache, so that no request pays for it."""

from dataclasses import replace

import numpy as np

from app.formats import ReadOptions, Upload, read_genotypes
from app.runtime.scratch import scratch_folder
from models.classification import pipeline
from models.classification.classifiers import Mlp, MultinomialBoosting, RandomForest, Rbf
from models.classification.classifiers.contract import Labelled
from models.classification.importance import rises
from models.classification.simulation import simulate_samples
from models.genotypes.alignment import AlleleSettings
from models.genotypes.genotypes import MISSING, Genotypes, Markers
from models.genotypes.panel import QualityControl
from models.genotypes.relatives import duplicate_labels, marker_clusters
from models.genotypes.simulation import simulate_f2
from models.imputation.copying import CopyingImputer
from models.imputation.imputer import Imputer
from models.methods import Ann, Blasso, Boosting, Elm, Forest, Gblup
from models.numerics import sparse_cholesky
from models.panels.covariance import MarkerCovariance
from models.prediction.gaps import impute_training
from models.prediction.predictor import Predictor
from models.training.contract import Training

FILES = [
    "id,m1,m2\na,0,1\nb,2,\n",
    "marker,a,b\nm1,0,1\nm2,2,\n",
    "id,m1,m2\na,AA,AG\nb,GG,\n",
    "#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT a\n1 1 m1 A G . . . GT 0|1\n".replace(" ", "\t"),
]


def warm_up_readers() -> None:
    """Read a tiny file of each common layout."""
    for text in FILES:
        with scratch_folder() as folder:
            path = folder / "example"
            path.write_text(text)
            read_genotypes([Upload(path.name, path)], ReadOptions())


def warm_up_predictions(fractional: bool = False) -> None:
    """Score tiny candidates, with whole or `fractional` dosages, with each family of model."""
    genotypes, y = _example()
    candidates = replace(genotypes, calls=genotypes.calls.astype(np.float32)) if fractional else genotypes
    panel, plants, _ = QualityControl().freeze(genotypes, np.arange(len(y)))
    plants = impute_training(panel, plants)
    few_calls = np.full_like(candidates.calls[:2], MISSING)
    few_calls[0, :4] = few_calls[1, :3] = 1
    Imputer(candidates.calls, candidates.markers, candidates.ploidy).fill_and_rate(few_calls)
    fit = Gblup(dominance=True).fit_one(Training.plain(plants, y))
    for each in (fit, *(m.fit(Training.plain(plants, y)) for m in (Elm(hidden=100), Forest(trees=1)))):
        Predictor.beside_gblup(panel, each, fit).score(candidates, AlleleSettings())


def warm_up_training() -> None:
    """Fit each method and classifier that has kernels, on tiny data."""
    genotypes, y = _example()
    _, plants, _ = QualityControl().freeze(genotypes, np.flatnonzero(QualityControl().typed(genotypes)))
    duplicate_labels(plants.population)
    marker_clusters(plants.population)
    sparse_cholesky.warm_up()
    MarkerCovariance(plants.centred(dtype=np.float32), np.zeros(plants.markers)).times(np.ones(plants.markers))
    mapped = replace(genotypes.markers, chromosomes=["1"] * len(genotypes.markers))
    mapped = replace(mapped, positions=np.arange(len(mapped), dtype=float))
    CopyingImputer(genotypes.calls, mapped, genotypes.ploidy).fill(genotypes.calls)
    for method in (
        Gblup(dominance=True),
        Elm(hidden=100),
        Elm(hidden=10),
        Ann(networks=1),
        Forest(trees=1),
        Boosting(trees=1),
        Blasso(iterations=20, dominance=True),
    ):
        method.fit(Training.plain(plants, y)).forecast(plants)
    traits, y = simulate_samples(genotypes=5)
    for classifier in (RandomForest(trees=1), MultinomialBoosting(rounds=1), Rbf(), Mlp()):
        rises(pipeline.fit(classifier, Labelled(traits, y, 4)), traits, y, "mean", seed=0)


def _example() -> tuple[Genotypes, np.ndarray]:
    f2 = simulate_f2(plants=30, markers=40)
    return Genotypes([str(row) for row in range(30)], Markers.named(f2.markers), f2.calls, 2), f2.scores.mean(axis=1)
