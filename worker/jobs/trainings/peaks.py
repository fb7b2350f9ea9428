"""Which of a training's known markers an earlier scan of the same trait and plants put forward."""

from datetime import datetime

import numpy as np

from app.features.trainings.schemas import TrainingRequest
from app.store import Store
from app.store.scans import earlier_scans
from models.association.folds import PeaksInFolds
from worker.jobs.trainings.cohort import Cohort


def peaks_in_folds(store: Store, request: TrainingRequest, cohort: Cohort, trained_at: datetime) -> PeaksInFolds | None:
    """Return how folds choose such markers anew, with the settings of the newest scan that found any."""
    if not request.known_markers:
        return None
    scans = earlier_scans(store, cohort.trait.name, cohort.ids, cohort.observations.value, before=trained_at)
    finders = [scan for scan in scans if not set(scan.leading).isdisjoint(request.known_markers)]
    if not finders:
        return None
    leading = {name for scan in finders for name in scan.leading}
    markers = cohort.panel.markers
    found = np.array([column for column in cohort.known_markers if markers.names[column] in leading])
    return PeaksInFolds(markers, found, finders[0].settings)


def peaks_of_traits(by_trait: list[PeaksInFolds | None]) -> PeaksInFolds | None:
    """Return how the folds of several traits choose the markers that any of their scans found."""
    scanned = {trait: peaks for trait, peaks in enumerate(by_trait) if peaks}
    if not scanned:
        return None
    first = scanned[min(scanned)]
    found = np.unique(np.concatenate([peaks.found for peaks in scanned.values()]))
    counts = {trait: len(peaks.found) for trait, peaks in scanned.items()}
    return PeaksInFolds(first.markers, found, first.settings, counts)
