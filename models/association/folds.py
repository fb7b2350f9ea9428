"""Known markers that a scan chose, chosen anew in each fold.

Markers that were picked for their fit to all the plants fit the held-out ones too, and so flatter a leaderboard even
when the trait is noise. So each fold scans its own training plants, and fits as many peaks of its own in their place.
"""

from dataclasses import dataclass, field, replace
from threading import Lock

import numpy as np

from models.association.scanning import strongest_markers
from models.association.settings import ScanSettings
from models.base.errors import DataError
from models.base.notices import Notice
from models.genotypes.genotypes import Markers
from models.training.columns import each_column
from models.training.contract import Training

SCANNING = 0.5  # the share of a fold's progress


@dataclass(frozen=True)
class PeaksInFolds:
    markers: Markers  # of the panel
    found: np.ndarray  # the columns of the known markers that a scan put forward
    settings: ScanSettings  # of that scan
    by_trait: dict[int, int] | None = None  # where traits are fitted together, how many each one's scan found
    _by_plants: dict[bytes, np.ndarray] = field(default_factory=dict)  # so that methods share a fold's scan
    _lock: Lock = field(default_factory=Lock)  # a scan uses every core, and its memory is counted once

    def in_fold(self, fold: Training) -> Training:
        """Return the fold with its own peaks in place of the scan's. Other known markers stay."""
        given = np.setdiff1d(fold.known_markers, self.found)
        key = fold.plants.rows.tobytes() + fold.y.tobytes()  # folds that divide records may have the same plants
        with self._lock:
            if key not in self._by_plants:
                scanned = replace(fold.during(0, SCANNING), known_markers=given)
                self._by_plants[key] = self._peaks(scanned)
        return replace(fold.during(SCANNING, 1), known_markers=np.union1d(given, self._by_plants[key]))

    def _peaks(self, fold: Training) -> np.ndarray:
        if self.by_trait is None:
            return self._strongest(fold, len(self.found))
        alone = each_column(fold)
        return np.concatenate([self._strongest(alone[trait], count) for trait, count in self.by_trait.items()])

    def _strongest(self, fold: Training, count: int) -> np.ndarray:
        """None where the fold has nothing to scan, as when all its plants have one score."""
        try:
            return strongest_markers(fold, self.markers, self.settings, count)
        except DataError:
            return np.zeros(0, np.int64)

    def notice(self) -> Notice:
        """Return what a training's result says of this."""
        return Notice(
            "peaks_found_again_in_folds",
            "A scan of this trait on these plants found {markers}, among `known_markers`. So that the held-out figures "
            "are fair, each fold repeated the scan and fitted as many peaks of its own. The model itself fits the "
            "markers that you named, and may overstate their effects and the heritability.",
            markers=[self.markers.names[column] for column in self.found],
        )
