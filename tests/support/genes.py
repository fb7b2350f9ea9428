"""150 unrelated plants, whose rust falls by 1.5 with each copy of one marker's counted allele."""

import numpy as np
import pandas as pd

GENE = "m050"

_random = np.random.default_rng(1)
CALLS = pd.DataFrame(
    _random.binomial(2, 0.4, (150, 160)).astype(float),
    [f"G{number:03}" for number in range(150)],
    [f"m{number:03}" for number in range(160)],
)
SCORES = pd.DataFrame({"rust": (8 - 1.5 * CALLS[GENE] + _random.normal(size=150)).round(2)})
