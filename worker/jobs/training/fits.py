"""The steps of a training that fit."""

import time
from dataclasses import dataclass, replace

import numpy as np

from app.schemas.trainings import TrainingRequest
from app.store.jobs import Work
from app.store.tables import Dataset
from models.methods import BASELINE
from models.methods.contract import Fit, Method, Training
from models.record import Record
from models.threads import blocks
from models.tuning import pipeline
from worker.jobs.training.cohort import Cohort, assemble
from worker.steps import Context, Plan

MOST_STEPS_FOR_A_METHOD = 20


@dataclass(frozen=True)
class Setup:
    request: TrainingRequest
    genotypes: Dataset
    phenotypes: Dataset
    cohort: Cohort

    @property
    def methods(self) -> list[Method]:
        """GBLUP always runs: it is the yardstick, and gives every model its breeding values and reliabilities."""
        return [*self.request.methods, *([] if BASELINE in self.request.methods else [BASELINE])]

    @property
    def training(self) -> Training:
        cohort = self.cohort
        data = cohort.plants, cohort.y, cohort.weights, cohort.covariates, cohort.known_markers, cohort.scores
        return Training(*data, groups=cohort.groups)

    def seed(self, split: int | None) -> int:
        """It depends neither on the other methods nor on who runs the step."""
        entropy = [self.request.seed, 0 if split is None else split + 1]
        return int(np.random.SeedSequence(entropy).generate_state(1)[0])


class HeldOutPredictions(Record):
    method: int
    predictions: list[np.ndarray]
    seconds: list[float]


class FinalFit(Record):
    method: int
    fit: Fit
    seconds: float


def set_up(context: Context) -> Setup:
    store, request = context.store, TrainingRequest.model_validate(context.job.request)
    genotypes, phenotypes = (
        store.dataset(request.genotypes, "genotypes"),
        store.dataset(request.phenotypes, "phenotypes"),
    )
    cohort = assemble(request, store.load(genotypes), store.load(phenotypes), lambda _: context.progress(0))
    return Setup(request, genotypes, phenotypes, cohort)


def start(context: Context) -> Plan:
    setup = context.shared(set_up)
    splits = len(setup.cohort.splits)
    share = 0.95 / len(setup.methods) / (splits + 1.5)  # a fit on all plants takes longer, so it starts first
    requested: list[Work] = []
    baseline: list[Work] = []  # runs afterwards, so that it neither delays the others nor adds to their times
    for index, method in enumerate(setup.methods):
        fits = requested if index < len(setup.request.methods) else baseline
        fits.append(Work("fit", f"Fitting {method.name}", 1.5 * share, {"method": index}))
        for part in blocks(splits, splits // MOST_STEPS_FOR_A_METHOD + 1):
            arguments = {"method": index, "first": part.start, "last": part.stop}
            fits.append(Work("validate", f"Validating {method.name}", (part.stop - part.start) * share, arguments))
    return Plan([stage for stage in (requested, baseline, [Work("finish", "Comparing methods", 0.05)]) if stage])


def fit(context: Context, method: int) -> FinalFit:
    setup = context.shared(set_up)
    training = replace(setup.training, seed=setup.seed(None), progress=context.progress)
    started = time.perf_counter()
    return FinalFit(method, pipeline.fit(setup.methods[method], training), time.perf_counter() - started)


def validate(context: Context, method: int, first: int, last: int) -> HeldOutPredictions:
    setup = context.shared(set_up)
    predictions: list[np.ndarray] = []
    seconds = []

    def progress(share: float) -> None:
        context.progress((len(predictions) + share) / (last - first))

    for index in range(first, last):
        progress(0)
        split, started = setup.cohort.splits[index], time.perf_counter()
        training = setup.training.take(split.train, seed=setup.seed(index), progress=progress)
        predictions.append(pipeline.held_out(setup.methods[method], training, setup.cohort.plants.take(split.test)))
        seconds.append(time.perf_counter() - started)
    return HeldOutPredictions(method, predictions, seconds)
