"""The copying model, against a slow forward-backward and simulated truth."""

from dataclasses import replace

import numpy as np
import pytest

from models.genotypes.genotypes import Markers
from models.imputation import copying
from models.imputation.copying import CopyingImputer
from tests.support.mosaics import mosaics, with_gaps


@pytest.mark.parametrize(("ploidy", "share", "least"), [(2, 0.3, 0.9), (2, 0.85, 0.6), (4, 0.3, 0.9)])
def test_gaps_get_accurate_and_calibrated_dosages(ploidy, share, least):
    truth, markers = mosaics(ploidy=ploidy)
    calls = with_gaps(truth[100:], share)
    filled = CopyingImputer(with_gaps(truth[:100], 0.1, seed=2), markers, ploidy).fill(calls)
    gaps = calls < 0
    assert np.array_equal(filled[~gaps], calls[~gaps])
    real = (truth[100:] - truth[:100].mean(axis=0))[gaps]
    expected = (filled - truth[:100].mean(axis=0))[gaps]
    assert 1 - np.sum((real - expected) ** 2) / np.sum(real**2) > least
    assert real @ expected / (expected @ expected) == pytest.approx(1, abs=0.06)


def test_the_kernel_agrees_with_whole_transition_matrices():
    random = np.random.default_rng(0)
    reference = random.integers(0, 3, (7, 12)).astype(np.int8)
    calls = with_gaps(reference[:1], 0.4).astype(np.float32)
    distances = random.uniform(0.5, 2, 12)
    steps = copying._in_steps(reference, 30.0)
    stretch = copying._Stretch(np.arange(12), steps, 7, np.full(12, 30, np.float32), 1, distances)
    filled = stretch.copied(calls, np.array([0]), np.array([[0.2, 3.0]]), 2)

    others = reference[1:]
    likelihoods = np.where(calls < 0, 1, (1 + 3.0 * ((others - calls) / 2) ** 2 / 16) ** -16).T
    moves = [np.exp(-0.2 * distance) * np.eye(6) + (1 - np.exp(-0.2 * distance)) / 7 for distance in distances]
    forward = [likelihoods[0]]
    backward = [np.ones(6)]
    for marker in range(1, 12):
        forward.append(forward[-1] @ moves[marker] * likelihoods[marker])
        backward.insert(0, moves[-marker] @ (likelihoods[-marker] * backward[0]))
    weights = np.array(forward) * backward
    expected = (weights * others.T).sum(axis=1) / weights.sum(axis=1)
    assert filled[0] == pytest.approx(np.where(calls[0] < 0, expected, calls[0]), abs=1e-4)


def test_neither_the_batch_nor_the_unit_of_the_map_matters():
    truth, markers = mosaics()
    calls = with_gaps(truth[100:], 0.4)
    imputer = CopyingImputer(truth[:100], markers, 2)
    filled = imputer.fill(calls)
    assert np.array_equal(imputer.fill(calls[7:8]), filled[7:8])
    in_base_pairs = replace(markers, positions=markers.positions * 1e6)
    assert CopyingImputer(truth[:100], in_base_pairs, 2).fill(calls) == pytest.approx(filled, abs=1e-4)


def test_what_cannot_be_copied_gets_the_mean():
    truth, markers = mosaics(plants=30)
    markers.positions[:5] = np.nan
    imputer = CopyingImputer(truth, markers, 2)
    assert not imputer.placed[:5].any() and imputer.placed[5:].all()
    assert imputer.fill(np.full_like(truth[:1], -1))[0] == pytest.approx(truth.mean(axis=0), abs=1e-3)
    unmapped = CopyingImputer(truth, Markers.named(markers.names), 2)
    assert unmapped.fill(np.full_like(truth[:1], -1))[0] == pytest.approx(truth.mean(axis=0))
    alone = CopyingImputer(truth[:1], markers, 2)
    assert alone.fill(with_gaps(truth[:1], 0.5), np.array([0])) == pytest.approx(truth[:1])
