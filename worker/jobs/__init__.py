"""One module for each kind of job. Its first step calls `start`, which may plan calls of its other functions."""

from worker.jobs import (
    adjustment,
    brapi_import,
    classification,
    importing,
    judgement,
    merging,
    model_import,
    prediction,
    quality,
    training,
    write_back,
)
from worker.jobs.decisions import cross_plan, selection

KINDS = {
    "adjustment": adjustment,
    "brapi_import": brapi_import,
    "classification": classification,
    "cross_plan": cross_plan,
    "judgement": judgement,
    "import": importing,
    "merge": merging,
    "model_import": model_import,
    "prediction": prediction,
    "quality": quality,
    "selection": selection,
    "training": training,
    "write_back": write_back,
}
