"""The solvers of models across columns, against the textbook's dense formulas."""

from dataclasses import dataclass, replace

import numpy as np
import pytest

from models.fitting.mixed import column_model, grid, iterative_projection, reml, spectrum
from models.fitting.mixed.cells import Cells
from models.fitting.mixed.model import FixedTerms, GivenCovariance, IndependentPlants, MixedModel, RandomTerm
from models.fitting.mixed.structures import Factors
from models.numerics import threads

GENETIC = np.array([[1, 0.6, 0.2], [0.6, 0.8, 0.3], [0.2, 0.3, 0.6]])
OWN = np.full((3, 3), 0.15)
RESIDUAL = np.diag([1.0, 0.7, 1.4])
FORMS = [
    Factors.unstructured(np.ones((3, 3), bool)),
    Factors.one_factor(np.ones((3, 1))),
    Factors.diagonal(np.eye(3), 3e-4),
]


@dataclass(frozen=True)
class Trial:
    kinships: list[np.ndarray]
    cells: Cells
    covariates: np.ndarray

    def model(self, within=None):
        terms = [RandomTerm("related", GivenCovariance(kinship)) for kinship in self.kinships]
        terms.append(RandomTerm("own", IndependentPlants(len(self.kinships[0]))))
        return MixedModel(FixedTerms(self.covariates), terms).across_columns(self.cells, within)

    def among_cells(self, term, matrix):
        plant, column = self.cells.plant, self.cells.column
        same = plant[:, None] == plant
        related = [kinship[np.ix_(plant, plant)] for kinship in self.kinships]
        return matrix[np.ix_(column, column)] * [*related, same, same / self.cells.weight][term]

    def textbook(self, covariances):
        """P, the fixed effects and the restricted log likelihood."""
        covariance = sum(self.among_cells(term, matrix) for term, matrix in enumerate(covariances))
        inverse = np.linalg.inv(covariance)
        fixed = np.hstack([np.eye(3)[self.cells.column], self.covariates])
        normal = fixed.T @ inverse @ fixed
        estimator = np.linalg.solve(normal, fixed.T @ inverse)
        projection = inverse - inverse @ fixed @ estimator
        y = self.cells.value
        likelihood = -(np.linalg.slogdet(covariance)[1] + np.linalg.slogdet(normal)[1] + y @ projection @ y) / 2
        return projection, estimator @ y, likelihood

    def score_and_information(self, solution):
        projection = self.textbook(solution.covariances)[0]
        parts = np.split(solution.variances, np.cumsum([form.size for form in FORMS])[:-1])
        slopes = [self.among_cells(k, each) for k, form in enumerate(FORMS) for each in form.derivatives(parts[k])]
        dual = projection @ self.cells.value
        working = np.array([slope @ dual for slope in slopes])
        traces = np.array([np.sum(projection * slope) for slope in slopes])
        return (working @ dual - traces) / 2, working @ projection @ working.T / 2


def simulate(seed, gaps="families", covariates=0, kernel=False, plants=240):
    random = np.random.default_rng(seed)
    family = np.arange(plants) % 12
    markers = (random.normal(size=(12, 150))[family] + random.normal(size=(plants, 150))) / np.sqrt(300)
    kinships = [(markers @ markers.T).astype(np.float32)]
    if kernel:
        kinships.append(np.exp(2 * kinships[0] - kinships[0].diagonal() - kinships[0].diagonal()[:, None]))
    is_filled = np.ones((plants, 3), bool)
    if gaps:
        is_filled = (family[:, None] % 4 != np.arange(3)) & (random.random((plants, 3)) < 0.9)
    plant, column = np.nonzero(is_filled)
    weight = random.choice([1.0, 2, 6], len(plant)) if gaps else column + 1.0
    values = markers @ random.multivariate_normal(np.zeros(3), GENETIC, 150) + random.normal(0, 0.4, (plants, 1))
    design = random.normal(size=(len(plant), covariates))
    errors = random.normal(size=len(plant)) * np.sqrt(RESIDUAL.diagonal()[column] / weight)
    value = 10 * column + values[plant, column] + design.sum(axis=1) + errors
    return Trial(kinships, Cells(plant, column, value, weight), design)


@pytest.fixture(params=["dense", "all eigenvectors", "leading eigenvectors"])
def solver(request, monkeypatch):
    monkeypatch.setattr(column_model, "FEW_CELLS", 10_000 if request.param == "dense" else 0)
    if request.param == "leading eigenvectors":
        monkeypatch.setattr(grid, "FEW_PLANTS", 0)
        monkeypatch.setattr(spectrum, "LEADING", 40)
    return request.param


@pytest.mark.parametrize("options", [{}, {"covariates": 2}, {"kernel": True}, {"gaps": None, "covariates": 1}], ids=str)
def test_solutions_are_the_textbooks(solver, options):
    trial = simulate(0, **options)
    covariances = [*[GENETIC] * len(trial.kinships), OWN, RESIDUAL]
    solution = trial.model().solve(covariances)
    projection, effects, _ = trial.textbook(covariances)
    places = trial.cells.plant, trial.cells.column
    right = np.random.default_rng(1).normal(size=(240, 3, 2))
    assert solution.converged
    assert solution.coefficients[places] == pytest.approx(projection @ trial.cells.value, abs=1e-3)
    assert np.append(solution.means, solution.covariate_effects) == pytest.approx(effects, abs=1e-3)
    assert solution.project(right)[places] == pytest.approx(projection @ right[places], abs=1e-3)


@pytest.mark.parametrize("gaps", [None, "families"])
def test_reml_reaches_the_maximum_and_knows_its_errors(solver, gaps):
    trial = simulate(1, gaps)
    maximum = trial.model().fit(FORMS)
    score, information = trial.score_and_information(maximum.point)
    is_exact = solver == "dense" or not gaps
    assert maximum.converged
    assert np.abs(score / np.sqrt(information.diagonal())).max() < (0.01 if is_exact else 0.4)
    errors = np.sqrt(np.linalg.inv(information).diagonal())
    assert np.sqrt(maximum.covariance.diagonal()) == pytest.approx(errors, rel=0.02 if is_exact else 0.15)


def test_likelihoods_differ_as_the_textbooks_do(solver):
    trial = simulate(2)
    model = trial.model()
    rivals = [[GENETIC, OWN, RESIDUAL], [np.diag(GENETIC.diagonal()), 2 * OWN, RESIDUAL / 2]]
    found = np.diff([model.solve(covariances).log_likelihood for covariances in rivals])
    assert found == pytest.approx(np.diff([trial.textbook(covariances)[2] for covariances in rivals]), abs=1)


def test_a_fold_can_borrow_the_eigenvectors(solver):
    trial = simulate(3, gaps=None)
    kept = trial.cells.plant % 5 > 0
    cells = Cells(*(getattr(trial.cells, name)[kept] for name in ("plant", "column", "value", "weight")))
    fold = Trial(trial.kinships, cells, trial.covariates[kept])
    borrowed, own = (fold.model(within).solve([GENETIC, OWN, RESIDUAL]) for within in (trial.model(), None))
    assert borrowed.coefficients == pytest.approx(own.coefficients, abs=1e-3)


def test_the_units_of_columns_do_not_matter(solver):
    trial = simulate(4)
    units = np.array([1e-5, 1, 1e6])
    rescaled = replace(trial, cells=replace(trial.cells, value=trial.cells.value * units[trial.cells.column]))
    forms = [FORMS[0], Factors.diagonal(np.eye(3), 1e-7), FORMS[2]]
    plain, other = (each.model().fit(forms).point.covariances[0] for each in (trial, rescaled))
    assert other / np.outer(units, units) == pytest.approx(plain, abs=0.02)


@pytest.mark.parametrize("fault", ["no kinship", "clones", "constant column", "no error", "rare column"])
def test_degenerate_data_give_finite_answers(solver, fault):
    trial = simulate(5)
    cells = trial.cells
    if fault == "no kinship":
        trial = replace(trial, kinships=[0 * trial.kinships[0]])
    elif fault == "clones":
        trial = replace(trial, kinships=[np.tile(np.eye(3, dtype=np.float32), (80, 80))])
    elif fault == "constant column":
        trial = replace(trial, cells=replace(cells, value=np.where(cells.column, cells.value, 3)))
    elif fault == "no error":
        trial = replace(trial, cells=replace(cells, value=trial.kinships[0][cells.plant, 0].astype(float)))
    else:
        kept = (cells.column > 0) | (cells.plant < 4)
        cells = Cells(cells.plant[kept], cells.column[kept], cells.value[kept], cells.weight[kept])
        trial = Trial(trial.kinships, cells, trial.covariates[kept])
    maximum = trial.model().fit(FORMS)
    assert maximum.converged
    assert np.isfinite(maximum.covariance).all() and np.isfinite(maximum.point.coefficients).all()


@pytest.mark.parametrize("precise", [True, False])
@pytest.mark.parametrize("module", [reml, iterative_projection])
def test_stopping_short_is_reported(monkeypatch, module, precise):
    monkeypatch.setattr(column_model, "FEW_CELLS", 0)
    monkeypatch.setattr(column_model, "MOST_DENSE_CELLS", 0)
    monkeypatch.setattr(module, "MAX_ITERATIONS", 1)
    start = [GENETIC / 20, OWN, RESIDUAL * 5]
    assert not simulate(6).model().fit(FORMS, start, precise).converged


def test_a_fit_can_be_cancelled(solver):
    def cancel():
        raise InterruptedError

    with pytest.raises(InterruptedError):
        simulate(7).model().fit(FORMS, on_step=cancel)


def test_the_number_of_cores_changes_nothing(solver, monkeypatch):
    monkeypatch.setattr(spectrum, "ROWS_AT_ONCE", 16)
    monkeypatch.setattr(iterative_projection, "CELLS_AT_ONCE", 2000)
    fits = []
    for cores in (1, 3):
        monkeypatch.setattr(threads, "_limit", cores)
        fits.append(simulate(8).model().fit(FORMS))
    assert np.array_equal(fits[0].point.coefficients, fits[1].point.coefficients)
    assert np.array_equal(fits[0].covariance, fits[1].covariance)
