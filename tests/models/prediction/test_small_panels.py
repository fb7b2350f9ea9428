"""What a model makes of relatives and of strangers that have only a small panel's calls."""

import numpy as np
import pytest

from benchmarks.gaps import families
from models.genotypes.alignment import AlleleSettings
from models.genotypes.genotypes import Genotypes, Markers
from models.genotypes.panel import QualityControl
from models.methods import Gblup
from models.prediction.gaps import impute_training
from models.prediction.predictor import Predictor
from models.training.contract import Training

TRAINING = 500


def genotypes(calls, prefix="p", spacing=1):
    names = [f"m{marker}" for marker in range(0, calls.shape[1], spacing)]
    ids = [f"{prefix}{row}" for row in range(len(calls))]
    return Genotypes(ids, Markers.named(names), np.ascontiguousarray(calls[:, ::spacing]), 2)


def trained(calls, random):
    panel, plants, _ = QualityControl(min_allele_frequency=0).freeze(genotypes(calls), np.arange(len(calls)))
    plants = impute_training(panel, plants)
    values = plants.times(random.normal(size=plants.markers))
    fit = Gblup().fit(Training.plain(plants, values / values.std() + random.normal(size=len(calls))))
    return Predictor.beside_gblup(panel, fit, fit)


@pytest.fixture(scope="module")
def case():
    random = np.random.default_rng(5)
    calls = families(random, TRAINING + 300, 2000)
    return trained(calls[:TRAINING], random), calls[TRAINING:]


def on_panel(calls, spacing):
    return np.where(np.arange(calls.shape[1]) % spacing, -1, calls).astype(np.int8)


def reliability(model, calls):
    return model.uncertainty.reference.reliabilities(model.filled(calls), model.panel.variances).mean()


@pytest.mark.parametrize("spacing", [20, 80])
def test_a_panel_keeps_as_much_of_the_reliability_as_of_the_predictions(case, spacing):
    model, calls = case
    training = model.training_set.plants
    inverse = np.linalg.inv(training.kinship(training) + np.eye(TRAINING))
    whole, imputed = (training.kinship(model.filled(each)) for each in (calls, on_panel(calls, spacing)))
    # The squared correlation of their predictions, over all traits with a heritability of a half.
    kept = (
        np.vdot(imputed, inverse @ whole) ** 2 / np.vdot(imputed, inverse @ imputed) / np.vdot(whole, inverse @ whole)
    )
    assert reliability(model, on_panel(calls, spacing)) == pytest.approx(kept * reliability(model, calls), abs=0.04)


def test_strangers_are_no_more_reliable_on_a_panel_than_with_all_calls(case):
    model, calls = case
    strangers = np.ascontiguousarray(np.random.default_rng(0).permuted(calls, axis=0))
    assert reliability(model, on_panel(strangers, 20)) < min(reliability(model, strangers), 0.04)


def test_a_panel_with_many_alleles_reversed_is_not_trusted(case):
    model, calls = case
    misread = np.where(np.random.default_rng(0).random(calls.shape[1]) < 0.3, 2 - calls, calls)
    assert reliability(model, on_panel(misread, 20)) < 0.1


def test_a_patchy_training_plant_does_not_get_a_panel_refused():
    random = np.random.default_rng(0)
    calls = families(random, 170, 12_000, parents=4)
    calls[0, random.random(12_000) < 0.7] = -1
    model = trained(calls[:150], random)
    predictions, _ = model.score(genotypes(calls[150:], "s", 150), AlleleSettings(trust_coding=True))
    assert not predictions.reasons
