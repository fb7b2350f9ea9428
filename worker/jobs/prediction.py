"""Scoring a stored dataset."""

from app.schemas.predictions import PredictionRequest, PredictionResult
from app.scoring import score
from app.store.rows import Rows
from app.store.tables import Model, Prediction, new_id
from worker.steps import Context, Done


def start(context: Context) -> Done:
    store, request = context.store, PredictionRequest.model_validate(context.job.request)
    model, dataset = store.get(Model, request.model), store.dataset(request.genotypes, "genotypes")
    understood = dataset.summary["understood"]
    coding_declared = understood["format"] != "table" or understood["coding_declared"]
    reply = score(store, model, store.load(dataset), coding_declared, request.trust_coding, context.progress)
    summary = reply.model_dump(exclude={"predictions"})
    prediction = Prediction(
        id=new_id("pred"),
        job_id=context.job.id,
        model_id=model.id,
        genotypes_id=dataset.id,
        summary=summary | {"samples": len(reply.predictions)},
        archive=context.pack(Rows.of(reply.predictions)),
    )
    return Done([prediction], PredictionResult(prediction_id=prediction.id, **summary))
