"""Scans of simulated families, beside the truth and a slow formula."""

from dataclasses import replace

import numpy as np
import pytest

from models.association import background
from models.association.chromosomes import left_out_together
from models.association.folds import PeaksInFolds
from models.association.scanning import scan
from models.association.settings import ScanSettings
from models.base.errors import DataError
from models.genotypes import plants
from models.genotypes.genotypes import Markers
from tests.support.families import Families

DEFAULTS = ScanSettings()


@pytest.fixture(scope="module")
def families():
    return Families.of(0, chromosomes=5, each=40)


@pytest.mark.parametrize("ploidy", [2, 4])
def test_planted_genes_are_the_peaks_with_their_action(ploidy):
    families = Families.of(1, ploidy=ploidy)
    random = np.random.default_rng(0)
    additive = families.common_marker(2)
    dominant = families.common_marker(5, 0.7 / ploidy)
    parts = families.calls[:, additive] * 1.2, (families.calls[:, dominant] > 0) * -2.5
    y = sum(parts) + 0.5 * families.small_genes(random) + random.normal(size=300)
    for sign, expected in (-1, [("G", "additive"), ("A", "dominant")]), (1, [("A", "additive"), ("G", "recessive")]):
        peaks = scan(families.training(y), families.markers, DEFAULTS, sign).summary.peaks
        peaks.sort(key=lambda peak: peak.chromosome)
        assert [peak.marker for peak in peaks] == [families.markers.names[gene] for gene in (additive, dominant)]
        assert [(peak.favourable_allele, peak.action) for peak in peaks] == expected
        assert [peak.variance_explained for peak in peaks] == pytest.approx(list(np.var(parts, 1) / y.var()), abs=0.15)


@pytest.mark.parametrize("ploidy", [2, 4])
def test_a_known_dominant_gene_is_not_found_again(ploidy):
    families = Families.of(1, ploidy=ploidy)
    gene = families.common_marker(5, 0.7 / ploidy)
    y = -4 * (families.calls[:, gene] > 0) + np.random.default_rng(0).normal(size=300)
    found = scan(families.training(y, known_markers=np.array([gene])), families.markers, DEFAULTS)
    assert np.isnan(found.p_values[:, gene]).all()
    assert (found.summary.peaks, found.summary.significant_markers) == ([], 0)


def test_a_search_that_is_cut_short_calls_no_gene_a_region(families):
    genes = [families.common_marker(chromosome) for chromosome in (2, 4)]
    y = 1.5 * families.calls[:, genes].sum(axis=1) + np.random.default_rng(0).normal(size=300)
    summary = scan(families.training(y), families.markers, ScanSettings(max_peaks=1)).summary
    assert (len(summary.peaks), summary.regions) == (1, [])
    assert summary.warns_of("more_peaks")


def test_the_false_discovery_rate_holds_among_peaks(families):
    random = np.random.default_rng(0)
    gene = families.common_marker(2)
    false_peaks = 0
    for _ in range(12):
        y = 2 * families.calls[:, gene] + families.small_genes(random) + random.normal(size=300)
        peaks = scan(families.training(y), families.markers, ScanSettings(threshold="fdr")).summary.peaks
        false_peaks += len(peaks) - 1
    assert 0 <= false_peaks <= 2


def test_many_plants_get_the_p_values_of_exact_variances(families, monkeypatch):
    random = np.random.default_rng(0)
    y = families.calls[:, families.common_marker(2)] + families.small_genes(random) + random.normal(size=300)
    exact = scan(families.training(y), families.markers, DEFAULTS).p_values
    monkeypatch.setattr(background, "LARGE", 0)
    close = scan(families.training(y), families.markers, DEFAULTS).p_values
    assert not np.array_equal(close, exact, equal_nan=True)
    assert np.allclose(np.log10(close), np.log10(exact), 0.02, 0.02, equal_nan=True)


def test_a_gene_between_markers_is_one_peak():
    random = np.random.default_rng(0)
    switches = np.where(np.arange(55) % 11, 0.08, 0.5)
    f2 = (np.cumsum(random.random((2, 600, 55)) < switches, axis=2) % 2).sum(axis=0, dtype=np.int8)
    y = 1.5 * f2[:, 5] + random.normal(size=600)
    markers = replace(Markers.named([f"m{n}" for n in range(55)]), chromosomes=[str(n // 11 + 1) for n in range(55)])
    kept = np.delete(np.arange(55), 5)
    family = Families(f2[:, kept].copy(), markers.take(kept), np.zeros(600, int), 2)
    [peak] = scan(family.training(y), family.markers, DEFAULTS).summary.peaks
    assert peak.marker in ("m4", "m6")


def test_both_solvers_give_the_slow_formula_with_weights_covariates_and_known_markers(families, monkeypatch):
    random = np.random.default_rng(0)
    weights = random.uniform(0.3, 3, 300)
    covariates = random.normal(size=(300, 1))
    y = families.small_genes(random) + covariates[:, 0] + random.exponential(size=300) / np.sqrt(weights)
    known = families.common_marker(1)
    training = families.training(y, weights=weights, covariates=covariates, known_markers=np.array([known]))
    settings = ScanSettings(leave_chromosome_out=False)
    found = scan(training, families.markers, settings)
    assert np.isnan(found.p_values[:, known]).all()

    kinship = (
        np.cov(families.calls.T, bias=True).trace() ** -1 * training.plants.centred() @ training.plants.centred().T
    )
    share = found.summary.heritability
    inverse = np.linalg.inv(share * kinship + np.diag((1 - share) * np.median(weights) / weights))
    marker = np.nanargmin(np.abs(found.p_values.max(axis=0) - 0.3))
    dosages = families.calls[:, marker]
    for coding, column in enumerate([dosages, dosages > 0, dosages < 2]):
        design = np.column_stack(
            [np.ones(300), covariates, families.calls[:, known], families.calls[:, known] > 0, column]
        )
        effects = np.linalg.solve(design.T @ inverse @ design, design.T @ inverse @ y)
        assert found.effects[coding, marker] == pytest.approx(effects[-1], rel=1e-3)

    among_plants = scan(training, families.markers, DEFAULTS)
    monkeypatch.setattr(plants, "FEW_PLANTS", 0)
    assert plants.is_tall(*families.calls.shape)
    among_markers = scan(training, families.markers, DEFAULTS)
    assert np.allclose(np.log(among_markers.p_values), np.log(among_plants.p_values), 0.01, 0.01, equal_nan=True)
    assert among_markers.summary.significant_markers == among_plants.summary.significant_markers


@pytest.mark.parametrize("trait", ["small genes", "families", "binary", "skewed"])
def test_traits_with_no_large_gene_seldom_have_a_peak(families, trait):
    random = np.random.default_rng(0)
    with_peaks = 0
    for _ in range(12):
        noise = random.normal(size=300)
        y = {
            "small genes": noise + families.small_genes(random),
            "families": noise + random.normal(size=6)[families.family],
            "binary": (noise > 1.7).astype(float),
            "skewed": np.exp(1.5 * noise),
        }[trait]
        with_peaks += bool(scan(families.training(y), families.markers, DEFAULTS).summary.peaks)
    assert with_peaks <= 2


def test_thresholds_count_the_codings_that_differ(families):
    y = np.random.default_rng(0).normal(size=300)
    outbred = scan(families.training(y), families.markers, DEFAULTS).summary
    assert outbred.thresholds.bonferroni == 0.05 / outbred.tests < 0.04 / outbred.markers
    inbred = replace(families, calls=2 * (families.calls > 0).astype(np.int8))
    assert scan(inbred.training(y), families.markers, DEFAULTS).summary.tests <= outbred.markers


@pytest.mark.parametrize(
    ("chromosomes", "sizes"),
    [
        (["1"] * 9, []),
        ([""] * 9, []),
        (["1", "1", "2", "0", "chrUn", "2", "2"], [2, 3]),
        (["1"] * 500 + [f"scaffold{number}" for number in range(2000)], [500] + [100] * 20),
    ],
)
def test_what_is_left_out_together(chromosomes, sizes):
    markers = replace(Markers.named([""] * len(chromosomes)), chromosomes=chromosomes)
    assert [len(part) for part in left_out_together(markers)] == sizes


def test_a_trait_that_known_markers_explain_is_refused(families):
    training = families.training(families.calls[:, 3].astype(float), known_markers=np.array([3]))
    with pytest.raises(DataError, match="nothing to scan"):
        scan(training, families.markers, DEFAULTS)


def test_a_fold_fits_as_many_peaks_of_its_own_beside_the_other_known_markers(families):
    gene = families.common_marker(3)
    y = 1.5 * families.calls[:, gene] + np.random.default_rng(0).normal(size=300)
    fold = families.training(y, known_markers=np.array([0, 1, 2])).take(np.arange(0, 300, 2))
    known = PeaksInFolds(families.markers, np.array([1, 2]), DEFAULTS).in_fold(fold).known_markers
    assert len(known) == 3 and {0, gene} < set(known)
