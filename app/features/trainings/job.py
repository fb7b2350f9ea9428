"""The job that trains genomic models, and its cost."""

from collections.abc import Sequence
from functools import partial

from app.features.trainings.schemas import TrainingRequest, TrainingResult
from app.jobs.estimates import (
    LEAST,
    SECONDS_PER_CALL,
    fitting_cost,
    fitting_remedy,
    loading_cost,
    shape_in_words,
)
from app.jobs.kinds import JobKind
from app.runtime.budget import Budget
from app.store.summaries import summary_of
from app.store.tables import Dataset, Lane
from models.base.notices import Notice
from models.genotypes.relatives import duplicates_cost
from models.imputation.imputer import imputer_cost
from models.methods import BASELINE, DEFAULTS, POOLED
from models.numerics.cost import Cost, Sizes
from models.training.mixed_fit import products_cost
from models.tuning.estimator import Estimator

PER_CALL_IMPUTED = 7  # bytes: the calls, the imputer's copy, its dosages as floats, and the filled calls
PER_HELD_OUT_CELL = 300  # bytes: its stored row as Python objects, and its place in each list of predictions


def admit_training(
    budget: Budget, request: TrainingRequest, genotypes: Dataset, sizes: Sizes = LEAST, given_folds: int = 2
) -> None:
    """Refuse a training that would pass the budget, and name the methods that would not."""
    loading = loading_cost(genotypes)
    budget.require(
        loading,
        Notice("loading_genotypes", "Loading {shape}", shape=shape_in_words(genotypes)),
        Notice("upload_less_data", "Upload fewer samples or markers."),
    )
    calls = Cost(SECONDS_PER_CALL * sizes.samples * sizes.inputs, sizes.samples * sizes.inputs)
    shared = calls.beside(loading + duplicates_cost(sizes) + products_cost(sizes))
    imputing = Cost()
    if request.imputation != "mean" and summary_of(genotypes).missing_calls:
        imputing = imputer_cost(sizes).beside(Cost(bytes=loading.bytes + PER_CALL_IMPUTED * calls.bytes))
    fits = partial(
        fitting_cost, sizes=sizes, validation=request.validation, given_folds=given_folds, threads=budget.threads
    )

    repeats = request.validation.repeats if request.validation and sizes.columns > 1 else 0
    held_out_cells = Cost(bytes=PER_HELD_OUT_CELL * repeats * sizes.samples * sizes.columns)

    def cost(methods: Sequence[Estimator]) -> Cost:
        baseline = Cost() if BASELINE in methods else fits([BASELINE])
        pooled = fits([POOLED]) if sizes.environments > 1 else Cost()
        fitting = fits(methods) + baseline
        if request.traits:  # each fold is fitted for each trait alone too, and twice more with `scored_traits`
            fitting += Cost(seconds=fitting.seconds * (3 if request.scored_traits else 1))
        return imputing + shared.beside(fitting + pooled + held_out_cells)

    total = cost(request.methods)
    if budget.allows(total):
        return
    remedy = fitting_remedy(budget, total, request.methods, sizes)
    if sizes is LEAST:
        work = Notice("smallest_training", "Even on the smallest data, this training")
    else:
        work = Notice(
            "training_size",
            "This training of {plants:,} plants x {markers:,} markers",
            plants=sizes.samples,
            markers=sizes.inputs,
        )
        affordable = [f"`{method.name}`" for method in DEFAULTS if budget.allows(cost([method]))]
        if affordable:
            remedy = Notice(
                "affordable_methods",
                "{remedy} With their default parameters, these methods would work: {methods}.",
                remedy=remedy,
                methods=", ".join(affordable),
            )
    budget.require(total, work, remedy)


TRAINING = JobKind("training", Lane.LONG, TrainingRequest, TrainingResult, steps="trainings")
