"""Scoring candidates at once, from JSON or from a file."""

import asyncio
import shutil
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Annotated, Any, NamedTuple, TypeVar

from fastapi import APIRouter, Header, Query, Request, Response
from pydantic import ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect

from app.features.predictions.classifying import classify_json, classify_table
from app.features.predictions.job import admit_json, admit_scoring
from app.features.predictions.keeping import Attempt, keep_once
from app.features.predictions.schemas import ClassifyReply, ClassifyRequest, PredictReply, PredictRequest
from app.features.predictions.scoring import Scoring, genomic_view, score
from app.features.predictions.streaming import predictions_response
from app.formats import Upload, decode_request, read_genotypes, read_phenotypes
from app.formats.decoding.symbol_codings import coding_to_reuse
from app.http.context import TheFinder
from app.http.errors import refusal_of
from app.http.forms import FilesForm
from app.http.listing import ALSO_CSV, wants_csv
from app.runtime.budget import Budget
from app.runtime.problems import Refusal
from app.runtime.scratch import scratch_folder
from app.store import Store
from app.store.models import in_memory, predictor_of
from app.store.summaries import size_of
from app.store.tables import Model
from models.genotypes.alignment import AlleleSettings
from models.genotypes.genotypes import Genotypes
from models.methods.gblup import GblupFit
from models.training.posterior_fit import PosteriorFit

# Within these, scoring takes less time than handing it to a thread.
SMALL_BODY_BYTES = 2**14
SMALL_MODEL_BYTES = 2**21

PATH = "/models/{id}/predict"
T = TypeVar("T")
Keep = Annotated[bool | None, Query(description="Store the predictions. Unset: only if `id` is an alias")]
Key = Annotated[str | None, Header(description="Makes a retry store nothing more")]

router = APIRouter()


class Scorer(NamedTuple):
    """Candidates that have been read."""

    score: Callable[[], Scoring]
    have_gaps: bool = False  # imputing them takes too long for the event loop


class PredictForm(AlleleSettings, FilesForm):
    pass


def _request_body() -> dict[str, Any]:
    """Return the OpenAPI description of the route's bodies.

    FastAPI describes one type of body for a route, and this one takes several.
    """
    bodies = [shape.model_json_schema() for shape in (PredictRequest, ClassifyRequest)]
    for body in bodies:
        [body["properties"]["samples"]["items"]] = body.pop("$defs").values()
    schemas = {"application/json": {"anyOf": bodies}, "multipart/form-data": PredictForm.model_json_schema()}
    return {"required": True, "content": {media: {"schema": schema} for media, schema in schemas.items()}}


@router.post(
    PATH,
    response_model=PredictReply | ClassifyReply,
    responses=ALSO_CSV,
    openapi_extra={"requestBody": _request_body()},
)
async def predict(
    id: str, request: Request, finder: TheFinder, keep: Keep = None, idempotency_key: Key = None
) -> Response:
    """Predictions in the order of the input. Markers, or a classifier's traits, match by name.

    Those made through an alias are kept, so that they can be judged later.
    """
    store = finder.store
    model = await finder.find(id)
    keep = model.id != id if keep is None else keep
    budget: Budget = request.app.state.service.budget
    run: Callable[..., Awaitable[Any]] = run_in_threadpool
    attempt = None
    try:
        if request.headers.get("content-type", "").startswith("multipart/"):
            async with request.form() as fields:
                form = _valid(PredictForm.model_validate, {**fields, "file": fields.getlist("file") or None})
                scorer = await run(_read_files, store, budget, model, form)
                if keep and idempotency_key:
                    attempt = await run(Attempt.of, idempotency_key, id, form)
        else:
            content = await _body(request, budget)
            if len(content) <= SMALL_BODY_BYTES and _is_quick(model):
                run = _in_turn
                await asyncio.sleep(0)
            scorer = await run(_read_json, store, budget, model, content)
            if keep and idempotency_key:
                attempt = await run(Attempt.of, idempotency_key, id, content)
    except ClientDisconnect:
        raise Refusal(400, "connection_closed", "The connection closed before the body had arrived.") from None
    scoring = await (run_in_threadpool if scorer.have_gaps else run)(scorer.score)
    if keep:
        scoring = await run_in_threadpool(keep_once, store, scoring, attempt)
    return await run(predictions_response, scoring.fields(), scoring.table, wants_csv(request))


async def _body(request: Request, budget: Budget) -> bytes:
    """Return the whole body, which is refused as soon as it is known not to fit."""
    chunks = []
    size = values = 0
    async for chunk in request.stream():
        chunks.append(chunk)
        size += len(chunk)
        values += chunk.count(b",")
        admit_json(budget, size, values)
    return b"".join(chunks)


async def _in_turn(stage: Callable[..., T], *arguments: Any) -> T:
    """Run a stage, then let other requests run theirs while its code is in the CPU's caches. It saves a quarter."""
    outcome = stage(*arguments)
    await asyncio.sleep(0)
    return outcome


def _is_quick(model: Model) -> bool:
    """Return whether the model is small, linear and already in memory."""
    loaded = in_memory(model)
    if model.kind != "genomic" or not loaded:
        return False
    return loaded.bytes <= SMALL_MODEL_BYTES and isinstance(loaded.record.fit, (GblupFit, PosteriorFit))


def _read_files(store: Store, budget: Budget, model: Model, form: PredictForm) -> Scorer:
    with scratch_folder() as folder, budget.in_force():
        uploads = [Upload(name, folder / str(number)) for number, name in enumerate(form.names)]
        for file, upload in zip(form.file, uploads, strict=True):
            with upload.path.open("wb") as copy:
                shutil.copyfileobj(file.file, copy)
        if model.kind == "classifier":
            table, _ = read_phenotypes(uploads, form.options, any_table=True)
            admit_scoring(budget, model, len(table.ids))
            return Scorer(partial(classify_table, store, model, table))
        options = form.options.model_copy(update={"ploidy": form.ploidy or genomic_view(model).ploidy})
        genotypes, understood = read_genotypes(uploads, options)
        admit_scoring(budget, model, len(genotypes.samples), genotypes.calls.nbytes, _have_gaps(genotypes, model))
        coding = coding_to_reuse(predictor_of(store, model).training, genotypes, understood)
        if coding:
            genotypes, understood = read_genotypes(uploads, options.model_copy(update={"coding": coding}))
    return Scorer(partial(score, store, model, genotypes, understood, form))


def _read_json(store: Store, budget: Budget, model: Model, content: bytes) -> Scorer:
    if model.kind == "classifier":
        samples = _valid(ClassifyRequest.model_validate_json, content)
        admit_scoring(budget, model, len(samples.samples))
        return Scorer(partial(classify_json, store, model, samples))
    body = _valid(PredictRequest.model_validate_json, content)
    admit_scoring(budget, model, len(body.samples))
    ids = [sample.id for sample in body.samples]
    rows = [sample.calls for sample in body.samples]
    panel = predictor_of(store, model).panel
    genotypes, understood = decode_request(ids, body.markers, rows, panel, body.coding, body.strand)
    have_gaps = _have_gaps(genotypes, model)
    if have_gaps:
        admit_scoring(budget, model, len(ids), have_gaps=True)
    return Scorer(partial(score, store, model, genotypes, understood, body), have_gaps)


def _have_gaps(genotypes: Genotypes, model: Model) -> bool:
    return len(genotypes.markers) < size_of(model).markers or bool(genotypes.calls.min() < 0)


def _valid(validate: Callable[[Any], T], sent: Any) -> T:
    try:
        return validate(sent)
    except ValidationError as error:
        raise refusal_of(error) from None
