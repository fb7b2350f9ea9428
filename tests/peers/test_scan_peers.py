"""A scan's p-values beside gaston's, which `record_scan.R` stored. The trait has a large gene."""

from dataclasses import replace

import numpy as np
import pytest

from models.association.scanning import scan
from models.association.settings import ScanSettings
from models.genotypes.genotypes import Markers
from models.genotypes.plants import Population
from models.training.contract import Training
from tests.peers.test_peers import read


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [("whole", "p_value"), ("left_out", "p_value"), ("left_out_dominant", "counted_dominant_p_value")],
)
def test_p_values_are_gastons(theirs, ours):
    table = read("inputs/scan_calls")
    calls = np.ascontiguousarray(table, np.int8)
    traits = read("inputs/scan_traits")
    markers = replace(Markers.named(table.columns), chromosomes=list(read("inputs/scan_map").chromosome.astype(str)))
    plants = Population(calls, calls.mean(axis=0), 2).plants()
    training = Training.plain(plants, traits.y.to_numpy(), covariates=traits[["height"]].to_numpy())
    p_values = scan(training, markers, ScanSettings(leave_chromosome_out=theirs != "whole")).table()[ours]
    both = -np.log10([p_values, read("outputs/gaston_scan")[theirs]])[:, np.isfinite(p_values)]
    assert both.shape[1] > 30 and both.max() > 5
    assert np.corrcoef(both)[0, 1] > 0.999
    assert both[0].max() == pytest.approx(both[1].max(), rel=0.01)
