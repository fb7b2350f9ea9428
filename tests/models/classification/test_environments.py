"""Discriminants, stratified splits, Scott-Knott groups, importance, the Kohonen map and outliers."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import chi2
from sklearn.covariance import ledoit_wolf_shrinkage
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score

from models.classification import pipeline
from models.classification.classifiers import Anderson, Fisher, RandomForest
from models.classification.classifiers.contract import Labelled
from models.classification.importance import importances, rises
from models.classification.kohonen import Kohonen
from models.classification.outliers import OutlierRule
from models.classification.scaling import Scaling
from models.classification.simulation import ENVIRONMENTS, TRAITS, simulate_samples
from models.classification.trait_summary import TraitSummary
from models.validation.comparison import corrected_groups, groups_by_repeats, scott_knott
from models.validation.splits import Validation


def stratified(y, seed=0, groups=None, **scheme):
    return Validation(**scheme or {"folds": 4, "repeats": 10}).draw(
        np.arange(len(y)) if groups is None else groups, seed, y
    )


@pytest.mark.parametrize(
    ("method", "classes", "first"),
    [
        (Fisher(), "020011000001002211220000111111111110101212021", [0.7124149, 0.2303347, 0.05725035]),
        (Anderson(), "000011000001000211220000111111111110101212010", [0.833095, 0.1508374, 0.0160676]),
    ],
)
def test_discriminants_agree_with_mass_lda(method, classes, first):
    """From R: `predict(MASS::lda(x[odd, ], y[odd], prior = p), x[-odd, ])`, with equal and with proportional priors."""
    rows, y, columns = np.arange(90)[:, None], np.repeat([0, 1, 2], [50, 28, 12]), np.arange(1, 6)
    x = np.sin(rows * rows * columns * 0.37) + 0.45 * np.cos((y[:, None] + 1) * columns)
    probabilities = pipeline.fit(method, Labelled(x[::2], y[::2], 3)).predict(x[1::2])
    assert "".join(map(str, probabilities.argmax(axis=1))) == classes
    np.testing.assert_allclose(probabilities[0], first, atol=1e-6)


def test_a_wide_discriminant_shrinks_as_ledoit_and_wolf_do():
    random, y = np.random.default_rng(0), np.arange(30) % 3
    training = Labelled(random.standard_normal((30, 50)) + random.standard_normal((30, 1)), y, 3)
    expected = ledoit_wolf_shrinkage(training.traits - training.means[y], assume_centered=True)
    assert Fisher().fit(training).describe()["shrinkage"] == pytest.approx(expected)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.integers(4, 40), min_size=2, max_size=6), st.integers(3, 5), st.integers(0, 99))
def test_each_fold_holds_its_share_of_each_class(sizes, folds, seed):
    y = np.repeat(range(len(sizes)), sizes)
    splits = stratified(y, seed, folds=folds)
    counts = np.array([np.bincount(y[split.test], minlength=len(sizes)) for split in splits])
    assert np.ptp(counts, axis=0).max() <= 1
    assert sorted(np.concatenate([split.test for split in splits])) == list(range(len(y)))


def test_strata_go_with_groups_and_with_a_holdout():
    y, groups = np.repeat([0, 1], [80, 40]), np.arange(120) // 5
    for split in stratified(y, groups=groups):
        assert not set(groups[split.train]) & set(groups[split.test])
        assert np.bincount(y[split.test]).tolist() == [20, 10]
    assert [np.bincount(y[split.test]).tolist() for split in stratified(y, holdout=0.3, repeats=2)] == [[24, 12]] * 2


def test_scott_knott_on_an_example_worked_by_hand():
    """All seven: B = 267.14 and lambda = 17.77, over 12.8. The lowest four: B = 84.27, lambda = 8.06, under 8.66."""
    means = np.array([61.0, 71.3, 49.6, 67.6, 58.1, 71.2, 61.5])
    assert scott_knott(means, 79.64 / 6, 30).tolist() == [0, 1, 0, 1, 0, 1, 0]
    assert scott_knott(means, 70 / 6, 30).tolist() == [1, 2, 0, 2, 1, 2, 1]


@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.integers(2, 9), st.floats(0.01, 1), st.integers(2, 60), st.integers(0, 999))
def test_scott_knott_follows_the_formula(count, variance, freedom, seed):
    def groups(means):
        cuts = [(means[:cut], means[cut:]) for cut in range(1, len(means))]
        sums = [sum(a) ** 2 / len(a) + sum(b) ** 2 / len(b) - sum(means) ** 2 / len(means) for a, b in cuts]
        sigma = (len(means) * np.var(means) + freedom * variance) / (len(means) + freedom)
        if not cuts or np.pi / (2 * np.pi - 4) * max(sums) / sigma < chi2.ppf(0.95, len(means) / (np.pi - 2)):
            return [means]
        return [group for part in cuts[np.argmax(sums)] for group in groups(part)]

    means = sorted(np.random.default_rng(seed).standard_normal(count))
    assert np.bincount(scott_knott(np.array(means), variance, freedom)).tolist() == list(map(len, groups(means)))


def test_equal_classifiers_are_seldom_told_apart_unless_repeats_count_as_replicates():
    """Each takes the nearest class mean of its own trait, and the two traits are equally good."""
    y, told_apart = np.arange(88) % 2, []
    splits = stratified(y)
    for seed in range(400):
        traits, errors = np.random.default_rng(seed).standard_normal((88, 2)) + y[:, None], []
        for split in splits:
            means = Labelled(traits[split.train], y[split.train], 2).means
            errors.append((np.abs(traits[split.test, None] - means).argmin(axis=1) != y[split.test, None]).mean(axis=0))
        told_apart.append(
            [grouping(np.array(errors).T, splits).max() for grouping in (corrected_groups, groups_by_repeats)]
        )
    corrected, published = np.mean(told_apart, axis=0)
    assert corrected <= 0.05 and published > 0.5


@pytest.mark.parametrize("classifier", [Fisher(), RandomForest(trees=100)], ids=lambda classifier: classifier.name)
@pytest.mark.parametrize(("shift", "planted"), [(2.5, {"0", "1"}), (0, set())])
def test_importance_finds_planted_traits_and_not_noise(classifier, shift, planted):
    y, traits = np.arange(120) % 4, np.random.default_rng(0).standard_normal((120, 8))
    traits[:, :2] += shift * np.c_[y % 2, y // 2]
    splits, measured = stratified(y), Labelled(traits, y, 4)
    by_split = [
        rises(pipeline.fit(classifier, measured.take(split.train)), traits[split.test], y[split.test], "mean", seed)
        for seed, split in enumerate(splits)
    ]
    rows = importances(list("01234567"), np.array(by_split), splits, np.zeros(8, bool))
    assert {row.trait for row in rows if row.important} == planted
    assert not planted or sum(row.percent for row in rows[:2]) > 85


def test_a_missing_value_comes_from_similar_samples():
    (traits, y), height = simulate_samples(), list(TRAITS).index("plant_height")
    scaling, (new, places) = Scaling.learn(traits), simulate_samples(5, seed=2)
    new[:, height] = np.nan
    filled = [scaling.original(height, value) for value in scaling.apply(new)[:, height]]
    np.testing.assert_allclose(filled, [traits[y == place, height].mean() for place in places], atol=0.2)


def test_the_survey_agrees_with_plain_formulas_and_finds_the_sites():
    traits, y = simulate_samples()
    trait_summary = TraitSummary.of(
        list(map(str, range(88))), ENVIRONMENTS, Labelled(traits, y, 4), Kohonen(), lambda _: None
    )
    components = (pca := PCA()).fit_transform((traits - traits.mean(axis=0)) / traits.std(axis=0))
    np.testing.assert_allclose(np.abs(trait_summary.components), np.abs(components[:, :2]), atol=1e-9)
    np.testing.assert_allclose(trait_summary.pattern.variance_explained, pca.explained_variance_ratio_[:10])
    np.testing.assert_allclose(
        trait_summary.loadings[3, 0], np.corrcoef(traits[:, 3], trait_summary.components[:, 0])[0, 1]
    )
    np.testing.assert_allclose(trait_summary.spreads[1], traits[y == 1].std(axis=0, ddof=1))
    assert trait_summary.pattern.agreement == pytest.approx(adjusted_rand_score(y, trait_summary.clusters))
    assert trait_summary.pattern.agreement > 0.8


def test_a_kohonen_chain_lies_in_order():
    samples, kohonen = np.random.default_rng(0).random((300, 2)) * [10, 1] - [5, 0.5], Kohonen(rows=1, columns=6)
    assert (np.diff(kohonen.neurons(samples, kohonen.grid(2), lambda _: None)[:, 0]) > 1).all()


def test_few_ordinary_samples_are_outliers_and_most_mixtures_of_two_sites_are():
    (traits, y), (new, places) = simulate_samples(), simulate_samples(250, seed=2)
    scaling = Scaling.learn(traits)
    novelty = OutlierRule.learn(Labelled(scaling.apply(traits), y, 4))
    mixed = np.where(np.arange(31) % 2, new[places == 1], new[places == 2])
    assert (
        np.mean((novelty.distances(scaling.apply(new)) > 1) | novelty.beyond_range(scaling.apply(new)).any(axis=1))
        < 0.03
    )
    assert np.mean(novelty.distances(scaling.apply(mixed)) > 1) > 0.9
