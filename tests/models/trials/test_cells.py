"""From records to cells, against a dense formula."""

import numpy as np
import pytest

from models.base.errors import DataError
from models.numerics.levels import crossed
from models.trials.cells import Cells
from models.trials.design import Term, Trial

NAMES = ["East", "West"]


def plots(seed=0, count=1500):
    """Sites with unequal errors, in which plants have any number of plots in any of three years."""
    random = np.random.default_rng(seed)
    plant, site, year = (random.integers(levels, size=count) for levels in (80, 2, 3))
    field = crossed(site, year)
    in_field = crossed(plant, field)
    y = 10 * field + random.normal(size=80)[plant] + random.normal(size=count)[in_field]
    y += random.normal(size=count) * (1 + site)
    random_terms = [Term("id", plant, "plant"), Term("id:site:year", in_field, "error")]
    return Trial(y, plant, np.ones(count), {}, [Term("site:year", field, "removed")], random_terms), site, year


def test_a_cell_is_the_generalised_mean_of_its_records_less_their_years():
    trial, site, year = plots()
    cells = Cells.of(trial, site, NAMES)
    for number, name in enumerate(NAMES):
        variances = cells.components[name].variances
        assert variances["residual"] == pytest.approx((1 + number) ** 2, rel=0.2)
        here = site == number
        plant = trial.plants[here]
        years = np.eye(3)[year[here]]
        same_plant = plant[:, None] == plant
        errors = variances["id:site:year"] * same_plant * (years @ years.T) + variances["residual"] * np.eye(len(plant))
        weighted = np.linalg.solve(errors + variances["id"] * same_plant, years).T
        effects = years @ np.linalg.solve(weighted @ years, weighted @ trial.y[here])
        shares = np.linalg.inv(errors).sum(axis=0)
        totals = np.bincount(plant, shares)
        found = cells.observations.take(np.flatnonzero(cells.observations.environment == number))
        adjusted = trial.y[here] - effects + effects.mean()
        assert found.value == pytest.approx(np.bincount(plant, shares * adjusted) / totals, abs=1e-4)
        assert found.weight == pytest.approx(totals * errors[0, 0], rel=1e-4)


def test_an_environment_that_cannot_be_adjusted_is_named_and_in_a_fold_has_no_cells():
    trial, site, _ = plots()
    trial.y[site == 0] = 3
    with pytest.raises(DataError, match="In the environment 'East': Every record has the value 3"):
        Cells.of(trial, site, NAMES)
    assert set(Cells.of(trial, site, NAMES, is_fold=True).observations.environment) == {1}
