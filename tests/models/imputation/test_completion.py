"""Filling a dataset: the stated accuracy against the truth, and what is left alone."""

from dataclasses import replace

import numpy as np
import pytest

from models.base.errors import DataError
from models.genotypes.alignment import AlleleSettings
from models.genotypes.genotypes import Genotypes
from models.imputation.completion import complete, complete_from
from tests.support.mosaics import mosaics, with_gaps

TRUTH, MARKERS = mosaics(plants=400, markers=400)
PANEL = np.flatnonzero(MARKERS.positions % 4 == 0)
TRUSTING = AlleleSettings(trust_coding=True)


def genotypes(calls, columns=None, prefix="p"):
    columns = np.arange(len(MARKERS)) if columns is None else columns
    ids = [f"{prefix}{row}" for row in range(len(calls))]
    return Genotypes(ids, MARKERS.take(columns), np.ascontiguousarray(calls[:, columns]), 2)


def real_accuracy(dosages, truth):
    filled = dosages % 1 != 0
    return 1 - np.sum((dosages - truth)[filled] ** 2) / np.sum((TRUTH.mean(axis=0) - truth)[filled] ** 2)


def on_a_panel():
    calls = with_gaps(TRUTH, 0.02)
    calls[::3, np.setdiff1d(np.arange(400), PANEL)] = -1
    return calls


def on_two_panels():
    """No plant has both, so neither says much about the other."""
    calls = TRUTH.copy()
    calls[:200, np.array(MARKERS.chromosomes) == "1"] = -1
    calls[200:, np.array(MARKERS.chromosomes) == "2"] = -1
    return calls


@pytest.mark.parametrize("calls", [with_gaps(TRUTH, 0.4), on_a_panel(), on_two_panels()])
def test_the_stated_accuracy_is_that_of_the_real_gaps(calls):
    completed = complete(genotypes(calls))
    dosages = completed.genotypes.calls
    assert np.array_equal(dosages % 1 != 0, calls < 0)
    assert np.array_equal(dosages[calls >= 0], calls[calls >= 0])
    real = real_accuracy(dosages, TRUTH)
    assert completed.report.accuracy.r_squared == pytest.approx(real, abs=0.06)
    assert completed.report.warns_of("poor_imputation") == (real < 0.3)


def test_a_panel_gains_the_markers_of_a_reference():
    completed = complete_from(genotypes(TRUTH[:300]), genotypes(TRUTH[300:], PANEL, "s"), AlleleSettings())
    assert completed.genotypes.markers.names == MARKERS.names
    real = real_accuracy(completed.genotypes.calls, TRUTH[300:])
    assert real > 0.6
    assert completed.report.accuracy.r_squared == pytest.approx(real, abs=0.06)
    assert [notice.code for notice in completed.report.notices] == ["imputed_dosages"]


def test_a_reference_of_other_plants_is_noticed():
    strangers = np.random.default_rng(0).permuted(TRUTH[300:], axis=0)
    with pytest.raises(DataError, match="misleads"):
        complete_from(genotypes(TRUTH[:300]), genotypes(strangers, PANEL, "s"), TRUSTING)
    mixed = np.vstack([TRUTH[300:], strangers[:30]])
    report = complete_from(genotypes(TRUTH[:300]), genotypes(mixed, PANEL, "s"), TRUSTING).report
    assert report.warns_of("distant_reference")


def test_a_plant_of_the_reference_gets_its_real_calls_unless_they_disagree():
    completed = complete_from(genotypes(TRUTH[:300]), genotypes(TRUTH[[0, 1, 399]], PANEL), TRUSTING)
    assert np.array_equal(completed.genotypes.calls[:2], TRUTH[:2])
    assert np.count_nonzero(completed.genotypes.calls[2] % 1 == 0) == len(PANEL)
    assert "'p2'" in completed.report.warnings[-1]


def test_too_little_information_stays_missing_and_is_named():
    calls = with_gaps(TRUTH[:100], 0.1)
    calls[3, 1:] = -1
    calls[5:, 7] = -1
    completed = complete(genotypes(calls))
    assert completed.report.unfilled_samples == ["p3"]
    assert completed.report.unfilled_markers == [MARKERS.names[7]]
    assert np.array_equal(completed.genotypes.calls[3], calls[3])
    assert np.array_equal(completed.genotypes.calls[:, 7], calls[:, 7])
    assert completed.report.missing_calls == np.count_nonzero(completed.genotypes.calls < 0)
    with pytest.raises(DataError, match="too little to learn from"):
        complete(genotypes(calls[:9]))
    with pytest.raises(DataError, match="No sample has the calls"):
        complete_from(genotypes(TRUTH), genotypes(TRUTH[:20], PANEL[:1], "s"), TRUSTING)


def test_markers_that_nothing_tells_about_are_named():
    first = np.flatnonzero(np.array(MARKERS.chromosomes) == "1")
    shuffled = TRUTH.copy()
    shuffled[:, first] = TRUTH[::-1, first]
    report = complete_from(genotypes(shuffled[:300]), genotypes(shuffled[300:], first, "s"), TRUSTING).report
    assert len(report.uncertain_markers) > 190
    assert set(report.uncertain_markers).isdisjoint(MARKERS.take(first).names)


@pytest.mark.parametrize(("plants", "markers", "ploidy"), [(10, 1, 2), (12, 5, 2), (40, 60, 4)])
def test_small_and_polyploid_datasets_get_dosages_in_range(plants, markers, ploidy):
    calls = mosaics(plants, 60, ploidy)[0][:, :markers].copy()
    calls[0, 1::2] = -1
    small = replace(genotypes(calls, np.arange(markers)), ploidy=ploidy)
    dosages = complete(small).genotypes.calls
    assert dosages.min() >= 0 and dosages.max() <= ploidy
