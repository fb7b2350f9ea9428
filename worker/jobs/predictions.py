"""Scoring or classifying a stored dataset."""

from app.features.predictions.classifying import classify_table
from app.features.predictions.schemas import PredictionRequest, PredictionResult
from app.features.predictions.scoring import Scoring, kept, score
from app.store.models import find_model
from app.store.summaries import summary_of
from worker.steps import Context, Done


def start(context: Context) -> Done:
    """Score or classify the request's dataset, and return the kept prediction."""
    request = PredictionRequest.model_validate(context.job.request)
    scoring = _scoring(context, request)
    prediction = kept(
        context.store, scoring, context.job.id, genotypes_id=request.genotypes, phenotypes_id=request.phenotypes
    )
    return Done([prediction], PredictionResult(prediction_id=prediction.id, **scoring.fields()))


def _scoring(context: Context, request: PredictionRequest) -> Scoring:
    store = context.store
    model = find_model(store, request.model)
    dataset = store.dataset(*request.dataset)
    if dataset.kind == "phenotypes":
        return classify_table(store, model, store.load(dataset))
    return score(store, model, store.load(dataset), summary_of(dataset).understood, request, context.progress)
