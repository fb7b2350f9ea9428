"""The steps that fit several traits: together where a method can, and each alone to compare with."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from app.features.scans.job import admit_scan
from app.features.trainings.job import TRAINING, admit_training
from app.runtime.budget import Budget
from app.runtime.settings import Settings
from models.base.record import Record
from models.genotypes.products import SharedProducts
from models.numerics.cost import Sizes
from models.prediction import pipeline
from models.prediction.gaps import HeldOutPlants
from models.training.column_fits import SeparateFits
from models.training.contract import Fit, Method, Training
from models.validation.scored_traits import Nudges
from models.validation.splits import Split, fit_seed
from worker.jobs.trainings.fits import FinalFit, Setup
from worker.jobs.trainings.peaks import peaks_in_folds
from worker.jobs.trainings.traits_cohort import TraitCohort, cells_of, load_traits
from worker.shared.comparing import timed, turns
from worker.steps import Context


class TraitsFold(Record, tag="traits_fold"):
    """One method's predictions of one split's plants, each as [plant, trait]."""

    alone: np.ndarray
    new: np.ndarray  # by the joint fit, with none of their scores. The same as `alone` for a method that has none
    seconds: float
    scored: np.ndarray | None = None  # with their scores of the `scored_traits`
    slopes: np.ndarray | None = None  # of those predictions on those scores: see `Nudges`


class TraitsFolds(Record, tag="traits_folds"):
    method: int
    folds: list[TraitsFold]


@dataclass(frozen=True)
class TraitsSetup:
    whole: Setup  # of all traits
    parts: list[TraitCohort]
    setups: list[Setup]  # of each trait alone

    @property
    def names(self) -> tuple[str, ...]:
        return self.whole.training.column_names

    @property
    def scored_traits(self) -> list[int]:
        """The numbers of the traits that candidates will have scores for."""
        return [self.names.index(name) for name in self.whole.request.scored_traits]

    def fit(self, method: Method, training: Training) -> Fit:
        """Return a method's joint fit on all plants. One that fits each trait alone gets their raw scores too."""
        if method.models_columns:
            return pipeline.fit(method, training)
        count = len(self.setups)
        steps = [training.during(trait / count, (trait + 1) / count) for trait in range(count)]
        alone = [
            replace(setup.training, seed=step.seed, progress=step.progress)
            for setup, step in zip(self.setups, steps, strict=True)
        ]
        return SeparateFits([pipeline.fit(method, each) for each in alone])

    def validate(self, method: Method, split: Split, whole: Training) -> TraitsFold:
        """Return a method's predictions of a split's plants."""
        plants = self.whole.held_out.of(split)
        folds = self._folds_alone(split, whole.during(0, 0.5 if method.models_columns else 1))
        alone, seconds = timed(lambda: np.column_stack([pipeline.held_out(method, fold, plants) for fold in folds]))
        if not method.models_columns:
            return TraitsFold(alone, alone, seconds)

        def predicted(training: Training, cells: np.ndarray) -> np.ndarray:
            fold = training.take(np.flatnonzero(cells), known_markers=folds[0].known_markers)
            return pipeline.held_out(method, fold, plants)

        trained = np.isin(whole.observations.plant, split.train)
        new, seconds = timed(predicted, whole.during(0.5, 0.7 if self.scored_traits else 1), trained)
        if not self.scored_traits or split.repeat == 0:
            return TraitsFold(alone, new, seconds)
        shown = np.isin(whole.observations.plant, split.test) & np.isin(whole.observations.trait, self.scored_traits)
        nudges = Nudges.draw(whole, np.flatnonzero(shown), whole.seed)
        scored = predicted(whole.during(0.7, 0.85), trained | shown)
        nudged = predicted(nudges.applied(whole.during(0.85, 1)), trained | shown)
        return TraitsFold(alone, new, seconds, scored, nudges.slopes(whole, split.test, nudged - scored))

    def _folds_alone(self, split: Split, step: Training) -> list[Training]:
        """Each trait's fold. All get the same known markers, with their own peaks in place of any that scans found."""
        known = step.known_markers
        folds = []
        for trait, (part, setup) in enumerate(zip(self.parts, self.setups, strict=True)):
            turn = step.during(trait / len(self.parts), (trait + 1) / len(self.parts))
            rows = np.flatnonzero(np.isin(part.plants, split.train))
            folds.append(setup.training.take(rows, seed=turn.seed, progress=turn.progress, known_markers=known))
            known = setup.with_own_peaks(folds[-1].during(0, 0)).known_markers
        return [replace(fold, known_markers=known) for fold in folds]


def set_up(context: Context) -> TraitsSetup:
    """Return what all steps of a training on several traits start from."""
    store = context.store
    request = TRAINING.request_of(context.job)
    genotypes = store.dataset(request.genotypes, "genotypes")
    phenotypes = store.dataset(request.phenotypes, "phenotypes")
    budget = Budget.of_worker(Settings())
    admit = partial(admit_training, budget, request, genotypes)
    admit()
    cohort, parts = load_traits(context, request, genotypes, admit)
    held_out = HeldOutPlants(cohort.panel, cohort.plants, bool(request.validation and request.validation.columns))
    setups = []
    for part in parts:
        peaks = peaks_in_folds(store, request, part.cohort, context.job.created_at)
        if peaks and cohort.splits:
            admit_scan(budget, request, genotypes, Sizes(len(part.plants), cohort.plants.markers))
            cohort = replace(cohort, warnings=[*cohort.warnings, peaks.notice()])
        products = SharedProducts(np.bincount(part.plants, part.cohort.observations.weight, len(cohort.ids)))
        training = replace(part.cohort.training, products=products)
        setups.append(Setup(request, genotypes, phenotypes, part.cohort, training, held_out, peaks))
    whole = Setup(request, genotypes, phenotypes, cohort, cells_of(cohort, parts), held_out, None)
    return TraitsSetup(whole, parts, setups)


def fit(context: Context, method: int) -> FinalFit:
    """Return one method's fit of all traits, on all the plants."""
    setup = context.shared(set_up)
    training = replace(setup.whole.training, seed=fit_seed(setup.whole.request.seed, None), progress=context.progress)
    return FinalFit(method, *timed(setup.fit, setup.whole.methods[method], training))


def validate(context: Context, method: int, first: int, last: int) -> TraitsFolds:
    """Return one method's held-out predictions, for the splits from `first` up to `last`."""
    setup = context.shared(set_up)
    whole = setup.whole
    steps = turns(context, whole.training, whole.cohort.splits, whole.request.seed, first, last)
    return TraitsFolds(method, [setup.validate(whole.methods[method], split, turn) for turn, split in steps])
