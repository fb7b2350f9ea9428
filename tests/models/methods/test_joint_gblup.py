"""GBLUP across environments and traits, against dense formulas and simulated truth."""

from dataclasses import replace

import numpy as np
import pytest

from models.base.errors import DataError
from models.fitting.mixed import reml
from models.genotypes.plants import Population
from models.methods import Gblup
from models.training import joint_reference
from models.training.joint_reference import JointReference, KinshipBasis
from tests.support.columns import Simulated, dense_projection, dense_reliabilities, related_plants, uniform

PLANTS = related_plants(families=6, size=30)
COUNT = len(PLANTS)
AIMS = np.vstack([np.eye(3), [0.5, 0.5, 0], [1, -2, 0]])


def trial(genetic, residual=None, seed=0, plants=PLANTS):
    residual = np.eye(len(genetic)) / 2 if residual is None else residual
    return Simulated.of(np.random.default_rng(seed), plants, genetic, residual)


def patchy(columns, count=COUNT):
    random = np.random.default_rng(1)
    return (random.random((count, columns)) > 0.3) * random.integers(1, 3, (count, columns))


def correlations(fit):
    return np.array(fit.estimates.genetic.correlations, float)


@pytest.mark.parametrize("traits", [False, True])
def test_predictions_reliabilities_and_effects_errors_are_the_dense_formulas(traits):
    simulated = trial(uniform(3, 0.6) * np.outer([1, -3, 9], [1, -3, 9]), uniform(3, 0.3) * np.outer(*[[1, 3, 9]] * 2))
    training = simulated.training(patchy(3), traits)
    fit = Gblup().fit(training)
    fit = replace(fit, joint_reference=replace(fit.joint_reference, loss=None))
    reference = fit.joint_reference
    projection, plant, column = dense_projection(reference)
    by_marker = reference.plants.centred()[plant].T / PLANTS.population.scale
    effects = by_marker @ ((projection @ training.y)[:, None] * reference.genetic[column])
    assert fit.additive == pytest.approx(effects, abs=0.003 * np.abs(effects).max())

    reliabilities = fit.reliabilities(PLANTS, np.ones(PLANTS.markers), AIMS)
    assert reliabilities == pytest.approx(dense_reliabilities(reference, PLANTS, AIMS), abs=0.01)

    aimed = fit.aimed_at(AIMS[-1])
    assert aimed.predict(PLANTS) == pytest.approx(fit.predict_columns(PLANTS) @ AIMS[-1])
    assert aimed.reference.reliabilities(PLANTS, np.ones(PLANTS.markers)) == pytest.approx(reliabilities[:, -1])
    with_cells = by_marker * (reference.genetic @ AIMS[-1])[column]
    prior = aimed.additive_variance / PLANTS.population.scale
    expected = prior * np.eye(PLANTS.markers) - with_cells @ projection @ with_cells.T
    everything = slice(0, PLANTS.markers)
    found = aimed.reference.effect_covariance(aimed.additive_variance).strip(everything, everything)
    assert found == pytest.approx(expected, abs=0.005 * prior)


@pytest.mark.parametrize("by_family", [False, True])
def test_reliabilities_stay_near_the_exact_ones_when_few_effects_are_solved_for(monkeypatch, by_family):
    monkeypatch.setattr(joint_reference, "LEADING_EFFECTS", 60)
    monkeypatch.setattr(joint_reference, "MOST_VECTORS", 60)
    weights = (patchy(3)[np.arange(150) // 30] if by_family else patchy(3, 150)).astype(float)
    plants = PLANTS.take(slice(150))
    basis = KinshipBasis.of(plants.kinship(plants))
    reference = JointReference(plants, weights, uniform(3, 0.5), np.full((3, 3), 0.1), np.eye(3), basis)
    exact = dense_reliabilities(reference, PLANTS, AIMS)
    errors = reference.reliabilities(PLANTS, np.ones(PLANTS.markers), AIMS) - exact
    assert abs(errors.mean()) < 0.01
    assert errors.std() < 0.02


def test_correlations_their_errors_and_reliabilities_are_true_to_simulations():
    genetic = np.array([[1, 0.7, -0.2], [0.7, 1, 0.2], [-0.2, 0.2, 1]])
    pairs = np.triu_indices(3, 1)
    misses, errors, stated, true = [], [], [], []
    for seed in range(20):
        simulated = trial(genetic, 0.5 * uniform(3, 0.3), seed)
        fit = Gblup().fit(simulated.training(patchy(3) > 0))
        misses.append((correlations(fit) - genetic)[pairs])
        errors.append(np.array(fit.estimates.genetic.correlation_errors, float)[pairs])
        stated.append(fit.reliabilities(PLANTS, np.ones(PLANTS.markers), np.eye(3)))
        squares = (PLANTS.centred() @ fit.additive - simulated.truth) ** 2
        true.append(1 - squares / PLANTS.self_kinship()[:, None])
    assert abs(np.mean(misses)) < 0.06
    assert np.std(misses) / np.nanmean(errors) == pytest.approx(1, abs=0.3)
    assert np.mean(stated) == pytest.approx(np.mean(true), abs=0.03)


def test_the_data_choose_the_structure():
    alike = Gblup().fit(trial(uniform(5, 0.6)).training(patchy(5)))
    assert alike.estimates.structure.name == "uniform"
    signs = np.array([1, 1, 1, -1, -1])
    opposed = Gblup().fit(trial(uniform(5, 0.7) * np.outer(signs, signs)).training(patchy(5)))
    assert opposed.estimates.structure.name != "uniform"
    assert (np.sign(correlations(opposed)) == np.outer(signs, signs)).all()
    assert min(each.aic for each in opposed.estimates.structures) == opposed.estimates.structure.aic == 0


def test_a_plants_own_merit_does_not_inflate_genetic_correlations():
    fits = [Gblup().fit(trial(uniform(3, 0.2), uniform(3, 0.7), seed).training()) for seed in range(6)]
    assert np.mean([correlations(fit)[np.triu_indices(3, 1)] for fit in fits]) == pytest.approx(0.2, abs=0.12)
    assert np.mean([fit.estimates.own_merit.covariances for fit in fits]) == pytest.approx(0.7, abs=0.15)


def test_an_unrelated_trait_costs_nothing_and_a_related_one_helps():
    def gain(correlation, weights, seed):
        simulated = trial(uniform(2, correlation), np.diag([2, 0.5]), seed)
        joint = simulated.training(weights, traits=True)
        alone = replace(joint, column_names=()).take(np.flatnonzero(joint.observations.column == 0))
        predictions = Gblup().fit(joint).predict_columns(PLANTS)[:, 0], Gblup().fit(alone).predict(PLANTS)
        accuracies = np.corrcoef([simulated.truth[:, 0], *predictions])[0]
        return accuracies[1] - accuracies[2]

    weights = np.column_stack([np.arange(COUNT) % 3 > 0, np.ones(COUNT)])
    assert np.mean([gain(0, weights, seed) for seed in range(12)]) > -0.01
    assert np.mean([gain(0.8, weights, seed) for seed in range(4)]) > 0.04


def test_the_units_of_traits_change_nothing():
    simulated = trial(uniform(3, 0.5), uniform(3, 0.2))
    units = np.array([1e-6, 1, 1e6])
    plain = Gblup().fit(simulated.training(patchy(3), traits=True))
    scaled = Gblup().fit(replace(simulated, values=simulated.values * units).training(patchy(3), traits=True))
    assert scaled.predict_columns(PLANTS) / units == pytest.approx(plain.predict_columns(PLANTS), abs=1e-3)
    assert correlations(scaled) == pytest.approx(correlations(plain), abs=1e-3)


def test_a_known_marker_has_its_own_effect_in_each_environment():
    simulated = trial(uniform(3, 0.6))
    marker = PLANTS.centred().var(axis=0).argmax()
    values = simulated.values + PLANTS.columns([marker]) * [-4, 0, 2]
    fit = Gblup().fit(replace(simulated, values=values).training(patchy(3), known_markers=np.array([marker])))
    assert fit.additive[marker] == pytest.approx([-4, 0, 2], abs=0.6)
    assert fit.estimates.columns[0].heritability > 0.9


@pytest.mark.parametrize("traits", [False, True])
def test_dominance_is_fitted(traits):
    simulated = trial(uniform(2, 0.6))
    deviations = trial(uniform(2, 0.8), seed=1, plants=PLANTS.dominance).truth
    training = replace(simulated, values=simulated.values + deviations).training(traits=traits)
    fit = Gblup(dominance=True).fit(training)
    assert fit.estimates.dominance.correlations[0][1] > 0.3
    assert np.corrcoef(PLANTS.dominance.times(fit.dominance[:, 0]), deviations[:, 0])[0, 1] > 0.5


@pytest.mark.parametrize("present", [[1, 0, 1], [0, 1, 0]])
def test_a_column_with_no_cell_is_the_mean_of_the_others(present):
    fit = Gblup().fit(trial(uniform(3, 0.6)).training(patchy(3) * present, final=False))
    predictions = fit.predict_columns(PLANTS)
    assert predictions[:, present.index(0)] == pytest.approx(predictions @ present / sum(present))
    assert np.isfinite(fit.reliabilities(PLANTS, np.ones(PLANTS.markers), AIMS)).all()


@pytest.mark.parametrize("cells", [1, 4])
def test_an_environment_with_a_handful_of_plants_borrows_its_variances(cells):
    weights = np.ones((COUNT, 4))
    weights[cells:, 3] = 0
    simulated = trial(uniform(4, 0.7))
    fit = Gblup().fit(simulated.training(weights))
    assert fit.estimates.warns_of("few_plants_scored")
    assert fit.estimates.columns[3].heritability_se is None
    assert np.corrcoef(fit.predict_columns(PLANTS)[:, 3], simulated.truth[:, 3])[0, 1] > 0.6


@pytest.mark.parametrize("traits", [False, True])
def test_columns_that_share_only_relatives_are_correlated_through_them(traits):
    estimates = Gblup().fit(trial(uniform(2, 0.5)).training(np.eye(2)[np.arange(COUNT) % 2], traits)).estimates
    assert estimates.warns_of("share_no_plants")
    assert 0.1 < estimates.genetic.correlation_errors[0][1] < 0.5
    assert all(column.heritability_se < 0.25 for column in estimates.columns)
    assert not traits or estimates.residual.correlations[0][1] is None


def test_columns_that_share_no_relatives_get_no_correlation():
    calls = np.ones((COUNT, PLANTS.markers), np.int8)
    half = np.arange(COUNT) % 2
    segregates = half[:, None] == np.arange(PLANTS.markers) % 2
    calls[segregates] = PLANTS.population.calls[segregates]
    plants = Population(calls, calls.mean(axis=0), 2).plants()
    estimates = Gblup().fit(trial(uniform(2, 0.5), plants=plants).training(np.eye(2)[half])).estimates
    assert estimates.warns_of("share_no_relatives")
    assert estimates.genetic.correlations[0][1] is None


@pytest.mark.parametrize("traits", [False, True])
def test_a_covariance_on_the_boundary_is_reported(traits):
    simulated = trial(uniform(2, 0.5))
    twice = Gblup().fit(replace(simulated, values=simulated.values[:, [0, 0]]).training(traits=traits))
    assert twice.estimates.warns_of("covariance_on_boundary")
    assert twice.estimates.genetic.correlation_errors[0][1] is None
    assert np.corrcoef(twice.predict(PLANTS), simulated.truth[:, 0])[0, 1] > 0.7


@pytest.mark.parametrize("traits", [False, True])
def test_a_column_that_does_not_vary_spoils_no_other(traits):
    simulated = trial(uniform(3, 0.5))
    fit = Gblup().fit(replace(simulated, values=simulated.values * [1, 1, 0]).training(patchy(3), traits))
    assert fit.estimates.warns_of("zero_genetic_variance")
    assert fit.estimates.genetic.correlations[0][2] is None
    assert np.ptp(fit.predict_columns(PLANTS)[:, 2]) < 0.01
    assert np.corrcoef(fit.predict_columns(PLANTS)[:, 0], simulated.truth[:, 0])[0, 1] > 0.7


def test_a_fit_that_does_not_converge_says_so(monkeypatch):
    monkeypatch.setattr(reml, "MAX_ITERATIONS", 1)
    estimates = Gblup().fit(trial(uniform(3, 0.5)).training(traits=True)).estimates
    assert estimates.warns_of("reml_not_converged")
    assert not estimates.converged


def test_more_means_than_records_can_bear_are_refused():
    weights = np.zeros((COUNT, 3))
    weights[:3] = np.eye(3)
    with pytest.raises(DataError, match="too few"):
        Gblup().fit(trial(uniform(3, 0.5)).training(weights))


def test_more_covariances_than_values_are_refused():
    with pytest.raises(DataError, match="Name fewer in `traits`"):
        Gblup().fit(trial(uniform(12, 0.5), plants=PLANTS.take(slice(10))).training(traits=True))
