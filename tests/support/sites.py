"""The simulated F2 in two plots at each of three sites. The harsh one has another race."""

import numpy as np
import pandas as pd

from tests.support.api import RUST
from tests.support.plants import GENOTYPES, SEEDLINGS

HARSH = '=Sé, "South"'
LEVELS = {HARSH: 6, "North": 3, "value": 3}  # the sites' names are a user's text

_random = np.random.default_rng(0)
_calls = pd.concat([GENOTYPES, SEEDLINGS])
_races = _calls.fillna(1).to_numpy()[:, ::20] @ _random.normal(size=(10, 3))
_races = (_races - _races.mean(axis=0)) / _races.std(axis=0)
TRUTH = pd.DataFrame(_races @ [[0, 1, 1], [1, 0, 0], [0, 0, 0.3]] + list(LEVELS.values()), _calls.index, list(LEVELS))
_plots = pd.concat([TRUTH.melt(var_name="site", value_name="rust", ignore_index=False)] * 2)
PLOTS = _plots.assign(rust=(_plots.rust + _random.normal(0, 0.7, len(_plots))).round(2))
LATER = PLOTS.loc[SEEDLINGS.index]
EARLIER = PLOTS.loc[GENOTYPES.index].sample(frac=0.8, random_state=0)
TRAINING = {"trait": RUST | {"resistant_at": 3}, "environment_column": "site", "validation": {"repeats": 1}}
