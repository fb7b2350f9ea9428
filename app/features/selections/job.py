"""The job that ranks candidates, what it needs and its cost."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from app.features.models.aims import checked_aim
from app.features.models.schemas import ModelView
from app.features.predictions.job import count_candidates, scoring_bytes
from app.features.selections.schemas import Criterion, Goal, SelectionRequest, SelectionResult
from app.jobs.estimates import (
    PER_ROW,
    admit_inputs,
)
from app.jobs.kinds import JobKind
from app.store import Store
from app.store.models import find_model
from app.store.summaries import size_of
from app.store.tables import Dataset, Lane, Model, Product
from models.base.errors import DataError
from models.prediction.environments import without_environments


def check_goal(store: Store, goal: Goal) -> tuple[Dataset, list[Model]]:
    """Return the candidates and each trait's model. A model that cannot serve its criterion is refused."""
    genotypes = store.dataset(goal.genotypes, "genotypes")
    models = []
    for criterion in goal.traits:
        model = find_model(store, criterion.model)
        if model.kind != "genomic":
            raise DataError(
                "wrong_kind_of_model",
                "{model!r} is a classifier. `traits` needs models from trainings.",
                model=criterion.model,
            )
        if criterion.min_probability_resistant is not None and ModelView.of(model).trait.resistant_at is None:
            raise DataError(
                "no_resistance_threshold",
                "{model!r} was trained without `resistant_at`. Cull with `cull_at` instead.",
                model=criterion.model,
            )
        models.append(model)
    check_aims(goal, models)
    return genotypes, models


def check_aims(goal: Goal, models: list[Model]) -> list[np.ndarray | None]:
    """Return each environment's share for each trait's model, or None where no aim is given for it."""
    views = [ModelView.of(model) for model in models]
    if goal.environments and not any(view.environments for view in views):
        raise without_environments(goal.traits[0].model, "environments")
    return [_shares(goal, criterion, view) for criterion, view in zip(goal.traits, views, strict=True)]


def _shares(goal: Goal, criterion: Criterion, view: ModelView) -> np.ndarray | None:
    wanted = criterion.environments or (goal.environments if view.environments else None)
    return checked_aim(view, wanted, "environments") if wanted else None


def _ranking_bytes(inputs: Sequence[Product]) -> float:
    """Return the memory that a selection takes. It aligns all of the candidates at once, for their relationships."""
    markers = [size_of(model).markers for model in inputs if isinstance(model, Model)]
    per_candidate = PER_ROW * len(markers) + 2 * max(markers)
    return scoring_bytes(inputs) + count_candidates(inputs) * per_candidate


SELECTION = JobKind(
    "selection",
    Lane.QUICK,
    SelectionRequest,
    SelectionResult,
    steps="selections",
    admit=partial(admit_inputs, working_bytes=_ranking_bytes),
)
