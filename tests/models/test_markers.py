import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from models.errors import DataError
from models.markers.alignment import align
from models.markers.genotypes import Genotypes, Markers
from models.markers.panel import Panel, QualityControl
from models.markers.plants import Population
from models.markers.relatives import duplicate_labels, marker_clusters


def genotypes_of(calls, alleles=None, ploidy=2, dtype=np.int8):
    calls = np.array(calls, dtype)
    markers = Markers.named([f"m{column}" for column in range(calls.shape[1])])
    if alleles:
        counted, other = ([pair.split("/")[side] for pair in alleles] for side in (0, 1))
        markers = Markers(markers.names, counted, other, markers.chromosomes, markers.positions)
    return Genotypes([f"s{row}" for row in range(len(calls))], markers, calls, ploidy)


def panel_of(alleles):
    size = len(alleles)
    return Panel(genotypes_of(np.zeros((1, size)), alleles).markers, np.ones(size), np.ones(size), 2)


@settings(derandomize=True, max_examples=15, deadline=None)
@given(st.integers(5, 700), st.integers(20, 4500), st.sampled_from([1, 2, 4, 6]), st.booleans())
def test_kinship_is_van_radens(plants, markers, ploidy, fractional):
    random = np.random.default_rng(plants)
    calls = (
        random.uniform(0, ploidy, (plants, markers)) if fractional else random.binomial(ploidy, 0.3, (plants, markers))
    )
    calls = np.where(random.random(calls.shape) < 0.1, -1, calls).astype(np.float32 if fractional else np.int8)
    panel, frozen, _ = QualityControl().freeze(genotypes_of(calls, None, ploidy, calls.dtype), np.arange(plants))

    kept = np.where(calls < 0, np.nan, calls)[:, [int(name[1:]) for name in panel.markers.names]].astype(float)
    p = np.nanmean(kept, axis=0) / ploidy
    centred = np.nan_to_num(kept - ploidy * p)
    expected = centred @ centred.T / (ploidy * p * (1 - p)).sum()
    np.testing.assert_allclose(frozen.kinship(frozen), expected, atol=1e-5)
    np.testing.assert_allclose(frozen.self_kinship(), expected.diagonal(), atol=1e-9)
    for count in (2, plants):
        strangers = panel.plants(frozen.population.calls[:count])
        np.testing.assert_allclose(frozen.kinship(strangers), expected[:, :count], atol=1e-9)


def test_quality_control_counts_each_marker_once():
    calls = np.zeros((100, 5))
    calls[:, 0], calls[:, 1], calls[0, 2], calls[:2, 3], calls[:50, 4] = -1, 1, 1, 1, 2
    panel, _, dropped = QualityControl().freeze(genotypes_of(calls), np.arange(100))
    assert panel.markers.names == ["m3", "m4"]
    assert dropped == {"low_call_rate": 1, "constant": 1, "rare_allele": 1}
    with pytest.raises(DataError, match="No marker passed"):
        QualityControl().freeze(genotypes_of(calls[:, :3]), np.arange(100))


def test_alleles_are_swapped_complemented_or_left_out():
    panel = panel_of(["A/G"] * 6 + ["A/T"])
    alignment = align(panel, genotypes_of([[2] * 7, [-1] * 7], ["A/G", "G/A", "T/C", "C/T", "A/C", "/A", "A/T"]))
    assert alignment.calls.tolist() == [[2, 0, 2, 0, -1, 0, -1], [-1] * 7]
    assert [alignment.counts[name] for name in ("matched", "flipped", "complemented", "conflicting")] == [5, 3, 2, 2]


def test_ambiguous_pairs_stand_when_no_strand_differs():
    assert align(panel_of(["A/T", "C/G", "A/G"]), genotypes_of([[2] * 3], ["A/T", "G/C", "A/G"])).calls.tolist() == [
        [2, 0, 2]
    ]


def test_reversed_dosages_are_refused_only_on_strong_evidence():
    random = np.random.default_rng(0)
    calls = random.binomial(2, random.uniform(0.05, 0.95, 400), (100, 400))
    panel, _, _ = QualityControl().freeze(genotypes_of(calls), np.arange(100))
    with pytest.raises(DataError, match="count the other allele"):
        align(panel, genotypes_of(2 - calls))
    selfed_family = random.binomial(2, calls[0] / 2, (50, 400))
    for batch, trust in [(2 - calls, True), (2 - calls[:1], False), (selfed_family, False)]:
        assert align(panel, genotypes_of(batch), trust).counts["matched"] == len(panel.markers)


def test_duplicates_need_99_percent_of_enough_shared_calls():
    calls = np.random.default_rng(0).integers(0, 3, (6, 1000)).astype(np.int8)
    calls[1:5] = calls[0]
    calls[1, :5], calls[1, 500:] = (calls[0, :5] + 1) % 3, -1  # 99% of 500
    calls[2, 100:130] = (calls[0, 100:130] + 1) % 3  # 97%
    calls[3, :-20] = -1  # only 20 shared
    labels = duplicate_labels(Population(calls, np.ones(1000), 2))
    assert (labels == labels[0]).tolist() == [True, True, False, False, True, False]


def test_marker_clusters_find_families():
    random = np.random.default_rng(0)
    family = np.repeat(np.arange(4), 25)
    calls = random.binomial(2, random.choice([0, 0.5, 1], (4, 300))[family]).astype(np.int8)
    clusters = marker_clusters(Population(calls, calls.mean(axis=0), 2))
    assert len(set(zip(family, clusters, strict=True))) == len(set(clusters)) == 4
