"""The covariance and the choice, against slow and obvious formulas."""

from dataclasses import replace

import numpy as np
import pytest

from models.base.errors import DataError
from models.genotypes.genotypes import MISSING, Markers
from models.genotypes.plants import Population
from models.genotypes.simulation import simulate_f2
from models.imputation.linkage import placed_by_map
from models.panels.catalogue import Catalogue, Constraints
from models.panels.choice import Target, choose, evenly_spaced
from models.panels.covariance import NOISE, NUGGET, REACH, STRUCTURE, MarkerCovariance

F2 = simulate_f2(plants=50, markers=90, seed=1)
CALLS = np.maximum(F2.calls, 0)
MARKERS = replace(Markers.named(F2.markers), chromosomes=list(map(str, F2.chromosomes)), positions=F2.positions)
EFFECTS = np.random.default_rng(0).normal(size=(2, 90))
FREE = Constraints([], [], np.ones(90, bool), [])


def target(effects, calls=CALLS, markers=MARKERS):
    plants = Population(calls, np.nanmean(np.where(calls < 0, np.nan, calls), axis=0), 2).plants()
    return Target(plants, markers, effects, np.arange(len(markers)))


def dense_covariance():
    sample = np.cov(CALLS.T, bias=True)
    values, vectors = np.linalg.eigh(sample)
    structure = (vectors * values * STRUCTURE * values / (values + NOISE * values.sum() / len(CALLS))) @ vectors.T
    places = placed_by_map(MARKERS) / REACH
    return structure + (sample - structure) * np.exp(-abs(places[:, None] - places))


def test_the_covariance_is_its_formula():
    covariance, order = MarkerCovariance.of(target(EFFECTS[0]).plants, MARKERS)
    expected = dense_covariance()[np.ix_(order, order)]
    assert covariance.times(EFFECTS[0]) == pytest.approx(expected @ EFFECTS[0], abs=1e-4)
    expected += NUGGET * expected.diagonal().mean() * np.eye(90)
    assert np.array([covariance.column(marker) for marker in range(90)]) == pytest.approx(expected, abs=1e-5)


def test_each_step_takes_the_marker_that_explains_most_of_both_traits_whatever_their_units():
    true = dense_covariance()
    called = true + NUGGET * true.diagonal().mean() * np.eye(90)

    def explained(panel):
        with_values = (true @ EFFECTS.T)[panel]
        parts = (with_values * np.linalg.solve(called[np.ix_(panel, panel)], with_values)).sum(axis=0)
        return (parts / np.diag(EFFECTS @ true @ EFFECTS.T)).sum()

    expected = [7]
    for _ in range(9):
        expected.append(max(set(range(1, 90)) - set(expected), key=lambda marker: explained([*expected, marker])))
    constraints = Constraints([7], [], np.arange(90) > 0, [])
    assert choose([target(1e-9 * EFFECTS[0]), target(1e9 * EFFECTS[1])], constraints, 10).tolist() == expected


def test_every_marker_is_taken_once_even_with_no_effects_or_no_map():
    for effects in EFFECTS[0], np.zeros(90):
        assert sorted(choose([target(effects, markers=Markers.named(F2.markers))], FREE, 90)) == list(range(90))


def test_of_two_equal_markers_the_one_with_more_calls_is_taken():
    calls = CALLS.copy()
    calls[:, 1] = calls[:, 0]
    calls[::4, 0] = MISSING
    assert choose([target(np.eye(90)[0] + np.eye(90)[1], calls)], FREE, 1).tolist() == [1]


def test_even_spacing_follows_the_map_and_not_the_file():
    markers = replace(Markers.named("abcde"), chromosomes=["1"] * 5, positions=np.array([90.0, 20, 10, 50, 70]))
    assert evenly_spaced(markers, np.array([1]), np.array([0, 1, 2, 4]), 2).tolist() == [1, 4]


def test_a_marker_with_other_alleles_serves_only_the_first_model():
    first = Markers.named("ab").with_alleles([("A", "G"), ("A", "G")])
    second = Markers.named("cba").with_alleles([("A", "G"), ("A", "C"), ("G", "A")])
    catalogue = Catalogue.of([first, second])
    assert [entries.tolist() for entries in catalogue.entries] == [[0, 1], [2, -1, 0]]
    with pytest.raises(DataError, match="different alleles at the known marker"):
        Constraints.of(catalogue, [[], [1]], [], [])
