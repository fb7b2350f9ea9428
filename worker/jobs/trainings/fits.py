"""The steps of a training that fit."""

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
from models.genotypes.products import SharedProducts
from models.methods import BASELINE
from models.numerics.cost import Sizes
from models.prediction import pipeline
from models.prediction.gaps import HeldOutPlants
from models.training.contract import Fit, Method, Training
from models.validation.splits import fit_seed
from worker.jobs.trainings.cohort import Cohort, load_cohort
from worker.jobs.trainings.peaks import peaks_in_folds
from worker.shared.comparing import FINISH, folds, plan_fits, timed
from worker.steps import Context, Plan


@dataclass(frozen=True)
class Setup:
    request: TrainingRequest
    genotypes: Dataset
    phenotypes: Dataset
    cohort: Cohort
    products: SharedProducts
    held_out: HeldOutPlants
    peaks_in_folds: PeaksInFolds | None  # if an earlier scan found some of the known markers

    @property
    def methods(self) -> list[Method]:
        """GBLUP always runs: it is the yardstick, and gives every model its breeding values and reliabilities."""
        return [*self.request.methods, *([] if BASELINE in self.request.methods else [BASELINE])]

    @property
    def training(self) -> Training:
        cohort = self.cohort
        return Training(
            cohort.observations, cohort.plants, cohort.known_markers, cohort.scores, self.products, groups=cohort.groups
        )

    def with_own_peaks(self, fold: Training) -> Training:
        """Return the fold, with the peaks of its own scan in place of known markers that a scan found."""
        return self.peaks_in_folds.in_fold(fold) if self.peaks_in_folds else fold


class HeldOutPredictions(Record, tag="held_out_predictions"):
    method: int
    predictions: list[np.ndarray]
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
    are_groups = bool(request.validation and request.validation.columns)
    held_out = HeldOutPlants(cohort.panel, cohort.plants, are_groups)
    peaks = peaks_in_folds(store, request, cohort, context.job.created_at)
    if peaks and cohort.splits:
        admit_scan(Budget.of_worker(Settings()), request, genotypes, Sizes(len(cohort.ids), cohort.plants.markers))
        cohort = replace(cohort, warnings=[*cohort.warnings, peaks.notice()])
    return Setup(request, genotypes, phenotypes, cohort, SharedProducts(cohort.observations.weight), held_out, peaks)


def start(context: Context) -> Plan:
    """Plan a training's steps.

    The baseline runs afterwards, so that it neither delays the others nor adds to their times.
    """
    setup = context.shared(set_up)
    fits = plan_fits(setup.methods, len(setup.cohort.splits))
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
        timed(pipeline.held_out, setup.methods[method], setup.with_own_peaks(training), setup.held_out.of(split))
        for training, split in folds(context, setup.training, setup.cohort.splits, setup.request.seed, first, last)
    ]
    return HeldOutPredictions(method, [values for values, _ in results], [seconds for _, seconds in results])
