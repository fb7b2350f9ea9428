"""Stated reliabilities of plants with gaps, against their simulated breeding values."""

import numpy as np
import pytest

from benchmarks.gaps import families
from models.genotypes.genotypes import Genotypes, Markers
from models.genotypes.panel import QualityControl
from models.methods import Gblup
from models.prediction.gaps import impute_candidates, imputer_of
from models.training.contract import Training


def test_stated_reliabilities_are_the_true_ones():
    random = np.random.default_rng(6)
    calls = families(random, 1000, 2000)
    truths = (calls - calls.mean(axis=0)) @ random.normal(size=(2000, 12))
    scores = (truths / truths.std(axis=0))[:500] + random.normal(size=(500, 12))
    genotypes = Genotypes(list(map(str, range(1000))), Markers.named(list(map(str, range(2000)))), calls, 2)
    panel, plants, _ = QualityControl().freeze(genotypes, np.arange(500))
    fits = [Gblup().fit(Training.plain(plants, y)) for y in scores.T]
    imputer = imputer_of(panel, plants)
    whole = calls[500:].take(list(map(int, panel.markers.names)), axis=1)
    columns = np.arange(plants.markers)
    for gaps in random.random(whole.shape) < 0.4, columns % 20 > 0, columns % 80 > 0:
        seedlings = impute_candidates(imputer, panel, np.where(gaps, -1, whole).astype(np.int8))
        stated = [fit.reference.reliabilities(seedlings, panel.variances).mean() for fit in fits]
        true = [np.corrcoef(fit.predict(seedlings), y)[0, 1] ** 2 for fit, y in zip(fits, truths[500:].T, strict=True)]
        assert np.mean(stated) == pytest.approx(np.mean(true), abs=0.05)
