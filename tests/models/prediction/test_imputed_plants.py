"""Imputed dosages among calls, against the same dosages written out."""

import numpy as np
import pytest

from benchmarks.gaps import families
from models.genotypes import kernels
from models.genotypes.genotypes import Genotypes, Markers
from models.genotypes.imputed import STEPS
from models.genotypes.panel import QualityControl
from models.genotypes.plants import Population
from models.methods import Blasso, Boosting, Gblup
from models.prediction.gaps import HeldOutPlants, impute_training
from models.training.contract import Training
from models.validation.splits import Split


@pytest.mark.parametrize("ploidy", [2, 4])
@pytest.mark.parametrize("method", [Gblup(), Boosting(trees=20), Blasso(iterations=40, chains=1)], ids=lambda m: m.name)
def test_methods_see_the_imputed_dosages(method, ploidy):
    """No call has all copies, so imputed dosages exceed every call."""
    random = np.random.default_rng(ploidy)
    step = ploidy / STEPS
    gaps = random.random((80, 50)) < 0.3
    calls = np.where(gaps, -1, random.integers(ploidy, size=gaps.shape)).astype(np.int8)
    dosages = np.where(gaps, (random.integers(STEPS // 2, size=gaps.shape) * 2 + 2) * step, calls).astype(np.float32)
    means = dosages.mean(axis=0, dtype=np.float64)
    imputed = Population(kernels.with_imputed(calls, dosages, step), means, ploidy, np.zeros(80)).plants()
    written_out = Population(dosages, means, ploidy).plants()
    assert np.array_equal(imputed.population.calls < 0, gaps)
    np.testing.assert_allclose(imputed.dominance.centred(), written_out.dominance.centred(), atol=1e-4)
    y = dosages[:, :5].sum(axis=1) + random.normal(size=80)
    found, expected = (method.fit(Training.plain(plants, y)).predict(plants) for plants in (imputed, written_out))
    np.testing.assert_allclose(found, expected, atol=0.02)


def test_a_gap_of_which_nothing_is_known_has_no_dominance():
    means = np.array([1.0, 2 * 20 / STEPS])
    calls = kernels.with_imputed(np.full((1, 2), -1, np.int8), means[None].astype(np.float32), 2 / STEPS)
    assert Population(calls, means, 2, np.ones(1)).plants().dominance.centred() == pytest.approx(0, abs=1e-5)


def test_a_held_out_group_is_not_imputed_from_itself():
    random = np.random.default_rng(0)
    truth = np.vstack([families(random, 60, 200, parents=2) for _ in range(2)])
    calls = np.where(random.random(truth.shape) < 0.3, -1, truth).astype(np.int8)
    genotypes = Genotypes(list(map(str, range(120))), Markers.named(list(map(str, range(200)))), calls, 2)
    panel, plants, _ = QualityControl(min_allele_frequency=0).freeze(genotypes, np.arange(120))
    plants = impute_training(panel, plants)
    centred = truth[60:, list(map(int, panel.markers.names))] - panel.means
    family = Split(1, "second", np.arange(60), np.arange(60, 120))
    with_sibs, without = (HeldOutPlants(panel, plants, are_groups).of(family) for are_groups in (False, True))
    assert ((without.centred() - centred) ** 2).mean() > 2 * ((with_sibs.centred() - centred) ** 2).mean()
