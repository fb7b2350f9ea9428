"""The steps of a training that fit."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

import numpy as np

from app.features.scans.job import admit_scan
from app.features.trainings.job import TRAINING, admit_training
from app.features.trainings.schemas import TrainingRequest
from app.runtime.budget import Budget
from app.runtime.settings import Settings
from app.store.tables import Dataset
from models.association.folds import PeaksInFolds
from models.base.record import Record
from models.genotypes.plants import Plants
from models.methods import BASELINE, POOLED
from models.numerics.cost import Sizes
from models.prediction import pipeline
from models.prediction.gaps import HeldOutPlants
from models.prediction.record_folds import adjusted_fold
from models.training.contract import Fit, Method, Training
from models.trials.rank_changes import rank_change_warnings
from models.validation.splits import fit_seed
from worker.jobs.trainings.cohort import Cohort, load_cohort
from worker.jobs.trainings.peaks import peaks_in_folds
from worker.shared.comparing import FINISH, folds, plan_fits, timed, turns
from worker.steps import Context, Plan


@dataclass(frozen=True)
class Setup:
    request: TrainingRequest
    genotypes: Dataset
    phenotypes: Dataset
    cohort: Cohort
    training: Training
    held_out: HeldOutPlants
    peaks_in_folds: PeaksInFolds | None  # if an earlier scan found some of the known markers

    @property
    def methods(self) -> list[Method]:
        """GBLUP always runs: it is the yardstick, and gives every model its breeding values and reliabilities."""
        baseline = [] if BASELINE in self.request.methods else [BASELINE]
        pooled = [POOLED] if self.cohort.environments and self.cohort.validated else []
        return [*self.request.methods, *baseline, *pooled]

    def with_own_peaks(self, fold: Training) -> Training:
        """Return the fold, with the peaks of its own scan in place of known markers that a scan found."""
        return self.peaks_in_folds.in_fold(fold) if self.peaks_in_folds else fold


class HeldOutPredictions(Record, tag="held_out_predictions"):
    method: int
    predictions: list[np.ndarray]  # for each split, by held-out plant and, if they are modelled, by environment
    seconds: list[float]


class FinalFit(Record, tag="final_fit"):
    method: int
    fit: Fit
    seconds: float


def set_up(context: Context) -> Setup:
    """Return what all of a training's steps start from."""
    store = context.store
    request = TRAINING.request_of(context.job)
    genotypes = store.dataset(request.genotypes, "genotypes")
    phenotypes = store.dataset(request.phenotypes, "phenotypes")
    admit = partial(admit_training, Budget.of_worker(Settings()), request, genotypes)
    admit()
    cohort = load_cohort(context, request, genotypes, admit)
    if not cohort.environments:
        cohort = replace(cohort, warnings=cohort.warnings + rank_change_warnings(cohort.records, cohort.plants))
    are_groups = bool(request.validation and request.validation.columns)
    held_out = HeldOutPlants(cohort.panel, cohort.plants, are_groups)
    peaks = peaks_in_folds(store, request, cohort, context.job.created_at)
    if peaks and cohort.fitted_splits:
        admit_scan(Budget.of_worker(Settings()), request, genotypes, Sizes(len(cohort.ids), cohort.plants.markers))
        cohort = replace(cohort, warnings=[*cohort.warnings, peaks.notice()])
    return Setup(request, genotypes, phenotypes, cohort, cohort.training, held_out, peaks)


def plan(setup: Setup) -> Plan:
    """Plan a training's steps.

    The baseline runs afterwards, so that it neither delays the others nor adds to their times.
    """
    fits = plan_fits(setup.methods, len(setup.cohort.fitted_splits))
    requested = len(setup.request.methods)
    stages = list(chain(*fits[:requested])), list(chain(*fits[requested:])), [FINISH]
    return Plan([stage for stage in stages if stage])


def fit(context: Context, method: int) -> FinalFit:
    """Return one method's fit on all the plants."""
    setup = context.shared(set_up)
    training = replace(setup.training, seed=fit_seed(setup.request.seed, None), progress=context.progress)
    return FinalFit(method, *timed(pipeline.fit, setup.methods[method], training))


def validate(context: Context, method: int, first: int, last: int) -> HeldOutPredictions:
    """Return one method's held-out predictions, for the splits from `first` up to `last`."""
    setup = context.shared(set_up)
    results = [
        timed(pipeline.held_out, setup.methods[method], setup.with_own_peaks(training), plants)
        for training, plants in _folds(context, setup, first, last)
    ]
    return HeldOutPredictions(method, [values for values, _ in results], [seconds for _, seconds in results])


def _folds(context: Context, setup: Setup, first: int, last: int) -> Iterator[tuple[Training, Plants]]:
    """Yield what each of these splits may learn from, and the plants that it holds out."""
    cohort = setup.cohort
    divided = cohort.record_splits
    if divided is None:
        for training, split in folds(context, setup.training, cohort.splits, setup.request.seed, first, last):
            yield training, setup.held_out.of(split)
        return
    for whole, split in turns(context, setup.training, divided.splits, setup.request.seed, first, last):
        fold = adjusted_fold(whole, cohort.records, divided.training_records(split), split.fold)
        yield fold, setup.held_out.of(divided.plants_of(split))
