"""The imputer, against simulated truth and slow, obvious formulas."""

from dataclasses import replace

import numpy as np
import pytest

from models.genotypes.genotypes import MISSING, Markers
from models.imputation import field, kriging
from models.imputation.imputer import Imputer
from models.imputation.reference import Reference

CHROMOSOMES = 4
REFERENCE = 250


def family(plants: int, markers: int, ploidy: int = 2, seed: int = 0) -> tuple[np.ndarray, Markers]:
    """Return plants whose chromosomes, of one Morgan, are mosaics of five founders'."""
    random = np.random.default_rng(seed)
    chromosomes, along = np.divmod(np.sort(random.uniform(0, CHROMOSOMES, markers)), 1)
    founders = random.random((5, markers)) < 0.5
    switches = np.where(np.diff(chromosomes, prepend=-1) > 0, 1, np.diff(along, prepend=0))
    segments = np.cumsum(random.random((plants * ploidy, markers)) < switches, axis=1)
    origins = np.take_along_axis(random.integers(5, size=(plants * ploidy, markers + 1)), segments, axis=1)
    calls = founders[origins, np.arange(markers)].reshape(plants, ploidy, markers).sum(axis=1).astype(np.int8)
    named = Markers.named([f"m{marker}" for marker in range(markers)])
    return calls, replace(named, chromosomes=[f"{each:.0f}" for each in chromosomes], positions=100 * along)


def hidden(calls: np.ndarray, rate: float, spacing: int = 1) -> np.ndarray:
    """Return the calls at every `spacing`th marker, and only a share `rate` of those."""
    shown = np.random.default_rng(1).random(calls.shape) < rate
    return np.where(shown & (np.arange(calls.shape[1]) % spacing == 0), calls, MISSING).astype(calls.dtype)


def recovered(truth: np.ndarray, shown: np.ndarray, dosages: np.ndarray) -> float:
    gaps = shown < 0
    return 1 - ((truth - dosages)[gaps] ** 2).sum() / ((truth - truth.mean(axis=0))[gaps] ** 2).sum()


@pytest.mark.parametrize("ploidy", [2, 4])
@pytest.mark.parametrize("rate, spacing, least", [(0.6, 1, 0.8), (0.2, 1, 0.6), (0.9, 10, 0.45), (1, 50, 0.08)])
def test_dosages_and_kept_shares_are_calibrated(ploidy, rate, spacing, least):
    calls, markers = family(400, 600, ploidy)
    truth = calls[REFERENCE:]
    shown = hidden(truth, rate, spacing)
    dosages, kept = Imputer(hidden(calls[:REFERENCE], 0.95), markers, ploidy).fill_and_rate(shown)

    means = calls[:REFERENCE].mean(axis=0)
    estimates = (dosages - means)[shown < 0]
    assert np.array_equal(dosages[shown >= 0], truth[shown >= 0])
    assert dosages.min() >= 0 and dosages.max() <= ploidy
    assert recovered(truth, shown, dosages) > least
    assert estimates @ (truth - means)[shown < 0] / (estimates @ estimates) == pytest.approx(1, abs=0.1)
    assert kept.mean() == pytest.approx(1 - ((truth - dosages) ** 2).sum() / ((truth - means) ** 2).sum(), abs=0.05)


@pytest.mark.parametrize("thorough", [False, True])
def test_a_row_does_not_depend_on_its_batch(thorough):
    calls, markers = family(300, 400)
    others = calls[REFERENCE:]
    kinds = [(1, 1), (0.99, 1), (0.6, 1), (0.2, 1), (0.1, 1), (0.8, 10), (1, 10), (1, 7), (0, 1)]
    batch = np.vstack([hidden(others, *kind)[:5] for kind in kinds])
    batch = np.random.default_rng(0).permutation(batch)
    dosages, kept = Imputer(calls[:REFERENCE], markers, 2, thorough).fill_and_rate(batch)

    another = Imputer(calls[:REFERENCE], markers, 2, thorough)
    for row in range(len(batch)):
        alone, its_share = another.fill_and_rate(batch[row : row + 1])
        assert np.array_equal(alone[0], dosages[row])
        assert its_share[0] == pytest.approx(kept[row], abs=1e-9)


@pytest.mark.parametrize("unplaced", [0.3, 1])
@pytest.mark.parametrize("rate, spacing", [(0.6, 1), (1, 10)])
def test_shuffled_markers_with_no_place_lose_little(unplaced, rate, spacing):
    calls, markers = family(300, 2400)
    truth = calls[REFERENCE:]
    shown = hidden(truth, rate, spacing)
    best = recovered(truth, shown, Imputer(calls[:REFERENCE], markers, 2).fill(shown))

    random = np.random.default_rng(2)
    order = random.permutation(len(markers))
    positions = np.where(random.random(len(markers)) < unplaced, np.nan, markers.positions)
    imputer = Imputer(calls[:REFERENCE].take(order, axis=1), replace(markers, positions=positions).take(order), 2)
    dosages = imputer.fill(shown.take(order, axis=1))
    assert recovered(truth[:, order], shown[:, order], dosages) > best - 0.08


@pytest.mark.parametrize("thorough", [False, True])
def test_a_reference_with_gaps_and_sparse_plants_fills_itself(thorough):
    truth, markers = family(300, 600)
    shown = np.vstack([hidden(truth[:150], 0.7), hidden(truth[150:], 1, 10)])
    dosages = Imputer(shown, markers, 2, thorough).fill_reference()
    assert recovered(truth[:150], shown[:150], dosages[:150]) > 0.78
    assert recovered(truth[150:], shown[150:], dosages[150:]) > 0.45


def test_unlinked_markers_are_not_said_to_tell_of_each_other():
    truth = np.random.default_rng(0).binomial(2, 0.3, (200, 500)).astype(np.int8)
    imputer = Imputer(truth[:100], Markers.named([f"m{marker}" for marker in range(500)]), 2)
    for rate in (0.5, 0.1):
        shown = hidden(truth[100:], rate)
        dosages, kept = imputer.fill_and_rate(shown)
        assert recovered(truth[100:], shown, dosages) > -0.04
        assert kept.mean() == pytest.approx(rate, abs=0.03)


def test_relatives_fill_absent_chromosomes():
    random = np.random.default_rng(0)
    parents = random.binomial(1, 0.5, (6, 2, 600))
    pairs = random.integers(6, size=(400, 2, 1))
    inherited = random.integers(2, size=(400, 2, 20)).repeat(30, axis=2)
    calls = parents[pairs, inherited, np.arange(600)].sum(axis=1).astype(np.int8)
    truth = calls[REFERENCE:]
    shown = np.where(np.arange(600) < 300, truth, MISSING).astype(np.int8)
    dosages, kept = Imputer(calls[:REFERENCE], Markers.named(list(map(str, range(600)))), 2).fill_and_rate(shown)
    assert recovered(truth, shown, dosages) > 0.3
    assert kept.mean() == pytest.approx(0.5 + recovered(truth, shown, dosages) / 2, abs=0.06)


def test_lost_chromosomes_keep_less_than_as_many_scattered_gaps():
    calls, markers = family(300, 600)
    truth = calls[REFERENCE:]
    shown = np.where(np.isin(markers.chromosomes, ["0", "1"]), truth, MISSING).astype(np.int8)
    dosages, kept = Imputer(calls[:REFERENCE], markers, 2).fill_and_rate(shown)
    assert kept.mean() == pytest.approx(0.5, abs=0.08)
    assert recovered(truth, shown, dosages) > -0.07


@pytest.mark.parametrize("plants, count", [(1, 1), (1, 30), (2, 2), (3, 40), (30, 1), (30, 5), (30, 100)])
@pytest.mark.parametrize("mapped", [False, True])
def test_tiny_references_with_useless_markers_give_dosages(plants, count, mapped):
    calls, markers = family(plants + 3, count)
    markers = markers if mapped else Markers.named(markers.names)
    calls[:plants, 1::7] = MISSING
    calls[:plants, 2::7] = 2
    imputer = Imputer(hidden(calls[:plants], 0.8), markers, 2, thorough=True)
    dosages, kept = imputer.fill_and_rate(np.vstack([hidden(calls[plants:], rate) for rate in (0, 0.1, 0.6, 1)]))
    for each in (dosages, imputer.fill_reference()):
        assert ((each >= 0) & (each <= 2)).all()
    assert kept[:3].tolist() == [0] * 3 and kept[-3:].tolist() == [1] * 3
    assert ((kept >= 0) & (kept <= 1)).all()


def test_kriging_is_the_conditional_mean():
    calls, _ = family(120, 200)
    reference = Reference.of(calls[:100], 2)
    places = np.linspace(0, CHROMOSOMES, 200)
    shown = hidden(calls[100:], 0.8, 8)
    (estimates, _), *_ = kriging.Kriging(reference, places, kriging.Taper(0.2, 0.7, 0.3)).estimate(shown)

    dosages = reference.dosages(slice(None)).astype(float)
    r = dosages @ dosages.T / 100
    covariance = r * (0.2 + 0.8 * (0.7 * np.exp(-np.abs(places[:, None] - places) / 0.3) + 0.3 * r**2))
    np.fill_diagonal(covariance, np.maximum(covariance.diagonal(), 1) + kriging.NUGGET)
    for own, estimate in zip(shown, estimates, strict=True):
        called = own >= 0
        standardised = ((own - reference.means) / reference.deviations)[called]
        expected = covariance[:, called] @ np.linalg.solve(covariance[np.ix_(called, called)], standardised)
        assert estimate[~called] == pytest.approx(
            (reference.means + reference.deviations * expected)[~called], abs=1e-4
        )


def test_the_fields_sweeps_approach_its_conditional_mean(monkeypatch):
    calls, _ = family(270, 200)
    reference = Reference.of(calls[:REFERENCE], 2)
    model = field.Field(reference)
    shown = hidden(calls[REFERENCE:], 0.6)
    usual = model.estimate(shown)[0]
    monkeypatch.setattr(field, "ROUNDS", 100)
    converged = model.estimate(shown)[0]

    root = np.linalg.inv(model._by_row.toarray().astype(float))
    covariance = root @ (np.eye(200) + model._loadings @ model._loadings.T) @ root.T
    for row, own in enumerate(shown):
        called = own >= 0
        standardised = ((own - reference.means) / reference.deviations)[called]
        expected = covariance[:, called] @ np.linalg.solve(covariance[np.ix_(called, called)], standardised)
        expected = (reference.means + reference.deviations * expected)[~called]
        assert converged[row, ~called] == pytest.approx(expected, abs=0.01)
        assert np.std(usual[row, ~called] - expected) < 0.1


@pytest.mark.parametrize("name", ["Un", "chr0", "ChrUn"])
def test_leftover_contigs_are_no_chromosome(name):
    calls, markers = family(120, 200)
    shown = hidden(calls[100:], 0.6)

    def filled(leftover: str) -> np.ndarray:
        chromosomes = [leftover if column % 4 == 0 else own for column, own in enumerate(markers.chromosomes)]
        return Imputer(calls[:100], replace(markers, chromosomes=chromosomes), 2).fill(shown)

    assert np.array_equal(filled(name), filled(""))


def test_skimmed_plants_need_no_inverse_each(monkeypatch):
    calls, markers = family(130, 10_000)
    truth = calls[100:]
    shown = hidden(truth, 0.13)
    monkeypatch.delattr(kriging.Kriging, "estimate")
    assert recovered(truth, shown, Imputer(calls[:100], markers, 2).fill(shown)) > 0.7
