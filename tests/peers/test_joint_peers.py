"""Two traits' REML covariances beside GEMMA's, which `record_gemma.py` stored."""

import numpy as np
import pytest

from models.genotypes.plants import Population
from models.methods import Gblup
from tests.peers.test_peers import read
from tests.support.columns import Simulated


@pytest.mark.parametrize("term", ["genetic", "residual"])
def test_covariances_of_two_traits_are_gemmas(term):
    calls = np.ascontiguousarray(read("inputs/scan_calls"), np.int8)
    traits = read("inputs/two_traits").to_numpy()
    trial = Simulated(Population(calls, calls.mean(axis=0), 2).plants(), traits, traits)
    ours = getattr(Gblup().fit(trial.training(traits=True)).estimates, term)
    theirs = read("outputs/gemma_covariances")
    lower = np.tril_indices(2)
    assert np.array(ours.covariances)[lower] == pytest.approx(theirs[term], rel=0.003)
