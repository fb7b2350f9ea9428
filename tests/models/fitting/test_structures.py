"""The forms of a covariance among columns, against finite differences."""

import numpy as np
import pytest

from models.fitting.mixed.structures import Factors, Uniform, sharing_among

ROUGH = np.cov(np.random.default_rng(0).normal(size=(6, 12)) + np.random.default_rng(1).normal(size=12))
STEP = 1e-5


def forms():
    for has_own in np.ones(6, bool), np.arange(6) != 2:
        sharing = sharing_among(has_own)
        yield from (Uniform(sharing), Factors.diagonal(sharing, 1e-4), Factors.one_factor(sharing))
        yield from (Factors.analytic(sharing, order, ROUGH) for order in (1, 2, 3))
    common = sharing_among(np.zeros(6, bool))
    yield from (Uniform(common), Factors.one_factor(common), Factors.unstructured(np.ones((6, 6), bool), 1e-4))


@pytest.mark.parametrize("form", list(forms()))
def test_a_form_is_semidefinite_and_has_the_derivatives_that_it_says(form):
    random = np.random.default_rng(0)
    assert len(form.start(ROUGH)) == form.size
    parameters = np.maximum(3 * random.normal(size=form.size), form.floors(np.ones(6)))
    assert np.linalg.eigvalsh(form.matrix(parameters)).min() > -1e-9

    steps = STEP * np.eye(form.size)
    slopes = [form.matrix(parameters + step) - form.matrix(parameters - step) for step in steps]
    assert form.derivatives(parameters) == pytest.approx(np.array(slopes) / (2 * STEP), abs=1e-6)
    bends = [form.derivatives(parameters + step) - form.derivatives(parameters - step) for step in steps]
    assert form.curvature(parameters, ROUGH) == pytest.approx(np.tensordot(bends, ROUGH) / (2 * STEP), abs=1e-6)


def test_a_factor_analytic_start_keeps_a_matrix_of_its_form():
    loadings = np.random.default_rng(0).normal(size=(6, 2))
    loadings[0] = 0
    matrix = loadings @ loadings.T + 0.5 * np.eye(6)
    form = Factors.analytic(np.eye(6), 2, matrix)
    assert form.matrix(form.start(matrix)) == pytest.approx(matrix)
