"""The job that scores a stored dataset, and the memory that scoring takes, there or on the predict route."""

from collections.abc import Sequence
from functools import partial

from app.features.predictions.schemas import PredictionRequest, PredictionResult
from app.jobs.estimates import (
    USE_LESS_DATA,
    admit_inputs,
    loaded_bytes,
)
from app.jobs.kinds import JobKind
from app.runtime.budget import Budget
from app.store.summaries import size_of, summary_of
from app.store.tables import Dataset, Lane, Model, Product
from models.base.notices import Notice
from models.imputation.imputer import imputer_cost
from models.numerics.cost import Cost, Sizes
from models.prediction.predictor import CANDIDATES_AT_ONCE

# Bytes at the peak, as measured.
PER_PREDICTION = 200
PER_ENVIRONMENT = 48  # of a prediction: two figures, as they are joined and stored
PER_CALL_SCORED = 6  # in a block of candidates
PER_JSON_BYTE = 3
PER_JSON_VALUE = 65

READING_JSON = Notice("reading_json", "Reading this JSON")
SEND_LESS_JSON = Notice("send_less_json", "Send the samples as a file or fewer at a time, or raise the limit.")


def admit_json(budget: Budget, size: int, values: int) -> None:
    """Refuse a body of so many bytes and values, if the predict route could not read it."""
    budget.require(Cost(bytes=PER_JSON_BYTE * size + PER_JSON_VALUE * values), READING_JSON, SEND_LESS_JSON)


def admit_scoring(budget: Budget, model: Model, candidates: int, call_bytes: int = 0, have_gaps: bool = False) -> None:
    """Refuse candidates that the predict route has read, if it could not score them."""
    cost = Cost(bytes=loaded_bytes(model) + call_bytes + _bytes_to_score(model, candidates, have_gaps))
    if not budget.allows(cost):  # wording a notice would slow every prediction
        work = Notice("scoring_size", "Scoring {samples:,} samples with this model", samples=candidates)
        budget.require(cost, work, USE_LESS_DATA)


def scoring_bytes(inputs: Sequence[Product]) -> float:
    """Return the memory that a job takes to score its candidates, with one of its models at a time."""
    candidates = count_candidates(inputs)
    genotypes = [summary_of(each) for each in inputs if isinstance(each, Dataset) and each.kind == "genotypes"]

    def have_gaps(model: Model) -> bool:
        return any(each.missing_calls or (each.markers or 0) < size_of(model).markers for each in genotypes)

    return max(_bytes_to_score(model, candidates, have_gaps(model)) for model in inputs if isinstance(model, Model))


def count_candidates(inputs: Sequence[Product]) -> int:
    """Return the number of rows in the longest of a job's datasets."""
    return max(summary_of(dataset).rows for dataset in inputs if isinstance(dataset, Dataset))


def _bytes_to_score(model: Model, candidates: int, have_gaps: bool) -> float:
    size = size_of(model)
    block = min(candidates, CANDIDATES_AT_ONCE) * size.markers
    imputing = imputer_cost(Sizes(size.plants, size.markers)).bytes + size.plants * size.markers if have_gaps else 0
    per_candidate = PER_PREDICTION + PER_ENVIRONMENT * len(size.environments or ())
    return PER_CALL_SCORED * block + per_candidate * candidates + imputing


PREDICTION = JobKind(
    "prediction",
    Lane.QUICK,
    PredictionRequest,
    PredictionResult,
    steps="predictions",
    admit=partial(admit_inputs, working_bytes=scoring_bytes),
)
