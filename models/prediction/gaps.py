"""Plants with gaps in their calls: imputing them from training plants, and what their calls leave unknown."""

from threading import Lock
from typing import Literal

import numpy as np

from models.genotypes import kernels
from models.genotypes.genotypes import MISSING
from models.genotypes.imputed import STEPS
from models.genotypes.panel import Panel
from models.genotypes.plants import Plants, Population
from models.imputation.imputer import Imputer
from models.numerics.threads import blocks
from models.numerics.tiny import TINY
from models.validation.splits import Split

Imputation = Literal["auto", "mean"]

FEW_GAPS = 0.05  # of the calls. However these are filled, predictions hardly differ
PLANTS_AT_ONCE = 256  # whose dosages are held as floats


def imputer_of(panel: Panel, training: Plants) -> Imputer:
    """Return an imputer that learns from these plants' own calls."""
    calls = training.population.calls[training.rows]
    return Imputer(np.maximum(calls, MISSING, out=calls), panel.markers, panel.ploidy, wary=True)


def impute_training(panel: Panel, plants: Plants) -> Plants:
    """Return all of a population's plants, each imputed from the others."""
    calls = plants.population.calls
    if calls.min() >= 0:
        return plants
    filled = _with_dosages(calls, imputer_of(panel, plants).fill_reference(), panel.ploidy)
    imputed = Population(filled, panel.means, panel.ploidy, np.ones(len(calls))).plants()
    # Expected dosages vary by just as much as they explain.
    explained = (imputed.self_kinship() - plants.self_kinship()).sum() * plants.population.scale
    doubt = np.clip(1 - explained / plants.missing_total(panel.variances).sum(), 0, 1)
    return Population(filled, panel.means, panel.ploidy, np.full(len(calls), doubt)).plants()


def impute_candidates(imputer: Imputer, panel: Panel, calls: np.ndarray) -> Plants:
    """Return calls on the panel as plants, each imputed from the training plants and from no other candidate."""
    with_gaps = np.flatnonzero(calls.min(axis=1) < 0)
    if not len(with_gaps):
        return panel.plants(calls)
    filled = np.maximum(calls, MISSING)
    unknown = np.zeros(len(calls))
    for block in blocks(len(with_gaps), PLANTS_AT_ONCE):
        rows = with_gaps[block]
        own = filled[rows]
        dosages, kept = imputer.fill_and_rate(own)
        filled[rows] = _with_dosages(own, dosages, panel.ploidy)
        unknown[rows] = (1 - kept) * panel.variances.sum()
    in_gaps = np.maximum(panel.plants(calls).missing_total(panel.variances), TINY)
    return Population(filled, panel.means, panel.ploidy, np.clip(unknown / in_gaps, 0, 1)).plants()


class HeldOutPlants:
    """Each split's held-out plants, imputed no better than candidates would be.

    The training's own imputation took each plant from all the others. That is fair to a random split. But a family or a
    year that is held out whole stands for one with no such relatives to be imputed from, so it is imputed anew.
    """

    def __init__(self, panel: Panel, plants: Plants, are_groups: bool) -> None:
        self._panel = panel
        self._plants = plants
        self._anew = are_groups and plants.doubts is not None
        self._lock = Lock()
        self._imputed: dict[Split, Population] = {}

    def of(self, split: Split) -> Plants:
        """Return the split's held-out plants. All methods share them."""
        plants = self._plants.take(split.test)
        is_apart = self._anew and not np.isin(split.test, split.train).any()
        if not is_apart or plants.missing_total(np.ones(plants.markers)).mean() < FEW_GAPS * plants.markers:
            return plants
        with self._lock:
            if split not in self._imputed:
                imputer = imputer_of(self._panel, self._plants.take(split.train))
                calls = plants.population.calls[plants.rows]
                self._imputed[split] = impute_candidates(imputer, self._panel, calls).population
        return self._imputed[split].plants()


def known_share(plants: Plants, variances: np.ndarray) -> np.ndarray:
    """Return the share of the markers' summed `variances` that each plant's calls give or let be imputed."""
    return 1 - plants.unknown_total(variances) / max(variances.sum(), TINY)


def _with_dosages(calls: np.ndarray, dosages: np.ndarray, ploidy: int) -> np.ndarray:
    return kernels.with_imputed(calls, np.clip(dosages, 0, ploidy, out=dosages), ploidy / STEPS)
