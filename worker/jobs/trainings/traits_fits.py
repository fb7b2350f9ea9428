"""The steps that fit several traits: together where a method can, and each alone to compare with."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from app.features.scans.job import admit_scan
from app.features.trainings.job import TRAINING, admit_training
from app.runtime.budget import Budget
from app.runtime.settings import Settings
from models.base.record import Record
from models.numerics.cost import Sizes
from models.prediction import pipeline
from models.prediction.gaps import HeldOutPlants
from models.prediction.scored_traits import Nudges
from models.training.column_fits import SeparateFits
from models.training.contract import Fit, Method, Training
from models.validation.splits import Split, fit_seed
from worker.jobs.trainings.fits import FinalFit, Setup
from worker.jobs.trainings.peaks import peaks_in_folds, peaks_of_traits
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
        return SeparateFits([pipeline.fit(method, alone) for alone in self._each_alone(training)])

    def validate(self, method: Method, split: Split, whole: Training) -> TraitsFold:
        """Return a method's predictions of a split's plants."""
        trained = np.isin(whole.observations.plant, split.train)
        first_part = whole.during(0, 0.5 if method.models_columns else 1)
        fold = self.whole.with_own_peaks(first_part.take(np.flatnonzero(trained)))
        alone, seconds = timed(self._held_out_alone, method, split, fold)
        if not method.models_columns:
            return TraitsFold(alone, alone, seconds)

        def predicted(training: Training, cells: np.ndarray) -> np.ndarray:
            learned = training.take(np.flatnonzero(cells), known_markers=fold.known_markers)
            return pipeline.held_out(method, learned, self.whole.held_out.of(split))

        new, seconds = timed(predicted, whole.during(0.5, 0.7 if self.scored_traits else 1), trained)
        if not self.scored_traits or split.repeat == 0:
            return TraitsFold(alone, new, seconds)
        shown = np.isin(whole.observations.plant, split.test) & np.isin(whole.observations.trait, self.scored_traits)
        nudges = Nudges.draw(whole, np.flatnonzero(shown), whole.seed)
        scored = predicted(whole.during(0.7, 0.85), trained | shown)
        nudged = predicted(nudges.applied(whole.during(0.85, 1)), trained | shown)
        return TraitsFold(alone, new, seconds, scored, nudges.slopes(whole, split.test, nudged - scored))

    def _held_out_alone(self, method: Method, split: Split, joint_fold: Training) -> np.ndarray:
        """Each trait's own fold has its raw scores too, and the known markers of the joint one."""
        plants = self.whole.held_out.of(split)
        predictions = []
        for part, alone in zip(self.parts, self._each_alone(joint_fold), strict=True):
            rows = np.flatnonzero(np.isin(part.plants, split.train))
            predictions.append(pipeline.held_out(method, alone.take(rows), plants))
        return np.column_stack(predictions)

    def _each_alone(self, joint: Training) -> Iterator[Training]:
        """Each trait's whole training, with this one's seed and known markers, and a share of its progress."""
        count = len(self.setups)
        for trait, setup in enumerate(self.setups):
            progress = joint.during(trait / count, (trait + 1) / count).progress
            yield replace(setup.training, seed=joint.seed, known_markers=joint.known_markers, progress=progress)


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
    peaks = peaks_of_traits([peaks_in_folds(store, request, part.cohort, context.job.created_at) for part in parts])
    if peaks and cohort.splits:
        admit_scan(budget, request, genotypes, Sizes(len(cohort.ids), cohort.plants.markers))
        cohort = replace(cohort, warnings=[*cohort.warnings, peaks.notice()])
    whole = Setup(request, genotypes, phenotypes, cohort, cells_of(cohort, parts), held_out, peaks)
    return TraitsSetup(whole, parts, [replace(whole, cohort=part.cohort, training=part.training) for part in parts])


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
