"""What the jobs that compare methods share. Each has the steps `fit`, `validate` and `finish`."""

import math
import platform
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from importlib.metadata import version
from typing import Any, TypeVar

from app.features.classifications.schemas import ClassifierView
from app.features.models.schemas import ModelView
from app.jobs.queue import Work
from app.store.rows import Rows
from app.store.tables import Model
from models.base.record import Record
from models.numerics.threads import blocks
from models.tuning.estimator import Estimator, TrainingData
from models.validation.splits import Split, fit_seed
from worker.steps import Context

E = TypeVar("E", bound=TrainingData)
T = TypeVar("T")

MOST_STEPS_FOR_A_METHOD = 20
FINAL_FIT_WEIGHT = 1.5  # a fit on all samples takes longer than one on a split
FINISH = Work("finish", "Comparing methods", 0.05)


def plan_fits(methods: Sequence[Estimator], splits: int, steps: int = MOST_STEPS_FOR_A_METHOD) -> list[list[Work]]:
    """Return each method's steps: its final fit, and its splits in at most `steps` parts."""
    share = (1 - FINISH.share) / len(methods) / (splits + FINAL_FIT_WEIGHT)
    splits_in_a_step = math.ceil(splits / min(steps, MOST_STEPS_FOR_A_METHOD))
    parts = blocks(splits, max(splits_in_a_step, 1))
    plans = []
    for index, method in enumerate(methods):
        works = [Work("fit", f"Fitting {method.name}", FINAL_FIT_WEIGHT * share, {"method": index})]
        for part in parts:
            arguments = {"method": index, "first": part.start, "last": part.stop}
            works.append(Work("validate", f"Validating {method.name}", (part.stop - part.start) * share, arguments))
        plans.append(works)
    return plans


def folds(
    context: Context, everything: E, splits: list[Split], job_seed: int, first: int, last: int
) -> Iterator[tuple[E, Split]]:
    """Yield the splits from `first` up to `last`, each with the training data that its fit may see."""
    for turn, split in turns(context, everything, splits, job_seed, first, last):
        yield turn.take(split.train), split


def turns(
    context: Context, everything: E, splits: list[Split], job_seed: int, first: int, last: int
) -> Iterator[tuple[E, Split]]:
    """Yield the same splits, each with all of the data, its own seed and its share of the progress."""
    step = replace(everything, progress=context.progress)
    for done, index in enumerate(range(first, last)):
        turn = step.during(done / (last - first), (done + 1) / (last - first))
        turn.progress(0)
        yield replace(turn, seed=fit_seed(job_seed, index)), splits[index]


def timed(work: Callable[..., T], *arguments: Any) -> tuple[T, float]:
    """Return the result of the call, and the seconds that it took."""
    started = time.perf_counter()
    return work(*arguments), time.perf_counter() - started


def stored_model(
    context: Context, view: ModelView | ClassifierView, record: Record, held_out: Rows, **datasets: str
) -> Model:
    """Return the model's database row. The caller adds it to the session."""
    return Model(
        id=view.id,
        job_id=context.job.id,
        kind=view.kind,
        summary=view.model_dump(mode="json", exclude={"id", "created_at", "kind"}),
        archive=context.pack(record),
        held_out=context.pack(held_out),
        **datasets,
    )


@cache
def versions() -> dict[str, str]:
    """Return the versions of Python and of the packages that results depend on."""
    return {"python": platform.python_version()} | {name: version(name) for name in ("roya", "numpy", "scipy", "numba")}
