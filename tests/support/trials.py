"""Trials of the simulated plants, as data frames with a plot a row."""

import numpy as np
import pandas as pd

from tests.support.plants import PHENOTYPES

TRUTH = PHENOTYPES.rust.astype(float)
BY_YEAR = {"fixed": ["year"], "random": ["id", "id:year"]}


def _two_years():
    """A mild year and a severe one, in two replicates. The first two clones stood only in the mild year."""
    random = np.random.default_rng(0)
    plots = pd.concat(PHENOTYPES[["fold"]].assign(year=year, rep=rep) for year in (2023, 2024) for rep in (1, 2))
    interactions = np.repeat(random.normal(0, 0.3, (2, 200)), 2, axis=0).ravel()
    plots["rust"] = np.tile(TRUTH, 4) + 10 * (plots.year - 2023) + interactions + random.normal(0, 0.4, 800)
    return plots[~(plots.index.isin(["P000", "P001"]) & (plots.year == 2024))].round(3)


PLOTS = _two_years()
