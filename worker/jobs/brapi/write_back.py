"""Writing a stored prediction into a study on a BrAPI server."""

import math
import time
from collections import defaultdict
from functools import partial

from sqlalchemy import select

from app.brapi.paging import record
from app.brapi.provenance import goes_by_name
from app.brapi.replies import Json, text, texts
from app.brapi.server import Server, connect
from app.brapi.variables import PredictedTrait, given_variable, own_variable
from app.brapi.writing import Writer
from app.features.brapi.job import WRITE_BACK
from app.features.brapi.schemas import Rejected, WriteBackRequest, WriteBackResult
from app.features.models.schemas import ModelView
from app.formats import Understood
from app.runtime.problems import Refusal
from app.store.summaries import ConnectionSummary, summary_of
from app.store.tables import ACTIVE, Connection, Dataset, Job, Model, Prediction, Status, Step
from models.base.errors import DataError
from models.base.notices import Notice, examples
from models.prediction.environments import aim_of, without_environments
from models.prediction.predictions import VALUE_IN, Predictions
from worker.steps import Abandoned, Context, Done

LONGEST_TURN = 300  # seconds to wait for an earlier write-back
MOST_REASONS = 5
LEASE_POLL_SECONDS = 0.1
TURN_POLL_SECONDS = 0.25


def start(context: Context) -> Done:
    """Write a prediction's values into a study or, in a dry run, say what would be written."""
    request = WRITE_BACK.request_of(context.job)
    store = context.store
    prediction = store.get(Prediction, request.prediction)
    columns = texts(ModelView.of(store.get(Model, prediction.model_id)).trait.column)
    predictions: Predictions = store.load(prediction)
    field = _field(request, predictions, prediction.model_id)
    predicted = PredictedTrait(columns, field.replace("|", " "), prediction.model_id)  # Breedbase ends a name there
    values, warnings = _values(prediction.id, predictions, field)
    source = Understood()
    if prediction.genotypes_id:
        source = summary_of(store.get(Dataset, prediction.genotypes_id)).understood
    by_name = goes_by_name(store, source, request.connection)
    with connect(store, request.connection, partial(_require_lease, context)) as server:
        if not request.dry_run:
            _await_turn(context, server)
        record(server, "studies", request.study)
        # Match the plants with the server's germplasm.
        writer = Writer(server, request.study, dict(values))
        writer.match(by_name)
        if len(writer.unmatched) == len(values):
            raise DataError(
                "no_matching_germplasm",
                "The server has none of the predicted plants, such as {plants}. Genotype them under their "
                "germplasm names, or check `connection`.",
                plants=values,
            )
        context.progress(0.1)
        # Find the variable, and write the values that it lacks.
        variable: Json | None
        if request.variable:
            variable = given_variable(server, request.variable, predicted, request.study, values.values())
        else:
            variable = own_variable(server, predicted, may_create=bool(writer.pending) and not request.dry_run)
        if variable:
            writer.skip_written(variable)
        if variable and not request.dry_run:
            warnings += writer.add_units(variable)
            # Breedbase refuses a second observation with the same time, which is one more guard.
            shared = {"collector": predicted.signature, "observationTimeStamp": f"{prediction.created_at:%FT%TZ}"}
            warnings += writer.write(variable, shared, lambda share: context.progress(0.2 + 0.7 * share))
        else:
            warnings += _units_to_create(writer.lacking_units(variable))
    result = WriteBackResult(
        dry_run=request.dry_run,
        variable_id=text(variable, "observationVariableDbId") or None,
        variable_name=text(variable, "observationVariableName") or predicted.name,
        written=len(writer.pending),
        already_there=writer.already_there,
        to_write=list(writer.pending) if request.dry_run else [],
        rejected=[Rejected(id=id, reason=server.hidden(reason)) for id, reason in writer.rejected.items()],
        unmatched=writer.unmatched,
        warnings=warnings,
    )
    _report_shortfall(result, request.skip_unmatched, len(values))
    return Done([], result)


def _report_shortfall(result: WriteBackResult, skip_unmatched: bool, predictions: int) -> None:
    """Fail if any prediction was left unwritten. A dry run's result gains a warning instead."""
    shortfall = _shortfall(result, skip_unmatched)
    if shortfall:
        if not result.dry_run:
            raise DataError(
                "write_back_incomplete",
                "Of {predictions:,} predictions, {written:,} were written to {variable!r} and "
                "{already_there:,} were already there. {shortfall} Repeating the request writes only what is "
                "lacking, and a `dry_run` lists it.",
                predictions=predictions,
                written=result.written,
                variable=result.variable_name,
                already_there=result.already_there,
                shortfall=shortfall,
            )
        result.warnings.append(
            Notice("write_back_would_fail", "The write-back would fail. {shortfall}", shortfall=shortfall)
        )


def _units_to_create(plants: list[str]) -> list[Notice]:
    """Return a warning of the plants that would get a new unit, if there are any."""
    warning = Notice(
        "units_to_create",
        "{count} germplasm would get a new unit in the study: {plants}.",
        count=len(plants),
        plants=plants,
    )
    return [warning] if plants else []


def _shortfall(result: WriteBackResult, skip_unmatched: bool) -> Notice | None:
    """Return which predictions the server lacks and why, if it lacks any."""
    unmatched = [] if skip_unmatched else result.unmatched
    if not unmatched and not result.rejected:
        return None
    plants_by_reason = defaultdict(list)
    for row in result.rejected:
        plants_by_reason[row.reason].append(row.id)
    reasons = [f" {len(ids):,} ({examples(ids)}): {reason.rstrip('.')}." for reason, ids in plants_by_reason.items()]
    no_germplasm = Notice(
        "unmatched_germplasm",
        " {count:,} ({plants}): The server has no such germplasm. Add them there, or set `skip_unmatched`.",
        count=len(unmatched),
        plants=unmatched,
    )
    return Notice(
        "unwritable_predictions",
        "{count:,} cannot be written.{unmatched}{rejected}",
        count=len(unmatched) + len(result.rejected),
        unmatched=no_germplasm if unmatched else "",
        rejected="".join(reasons[: MOST_REASONS - bool(unmatched)]),
    )


def _field(request: WriteBackRequest, predictions: Predictions, model_id: str) -> str:
    """Return the column of the predictions' table to write."""
    if request.environment is None:
        return request.field
    if not predictions.by_environment:
        raise without_environments(model_id, "environment")
    aim_of([request.environment], predictions.by_environment.names, model_id, "environment")
    if request.field != "value":
        raise DataError(
            "field_not_by_environment",
            "Only the value is kept for each environment. Leave out `field` or `environment`.",
        )
    return VALUE_IN + request.environment


def _values(prediction_id: str, predictions: Predictions, field: str) -> tuple[dict[str, float], list[Notice]]:
    """Return each sample's value to write, and a warning of those that have none."""
    rows = {row["id"]: row[field] for row in predictions.as_table_rows()}
    values = {id: value for id, value in rows.items() if value is not None and math.isfinite(value)}
    if not values:
        raise DataError(
            "no_values_to_write",
            "The prediction {prediction!r} has no {field} for any sample. Choose another `field`.",
            prediction=prediction_id,
            field=f"`{field}`",
        )
    blank = [id for id in rows if id not in values]
    warning = Notice(
        "samples_without_value",
        "{count} samples have no {field}, and are left out: {samples}.",
        count=len(blank),
        field=f"`{field}`",
        samples=blank,
    )
    return values, [warning] if blank else []


def _require_lease(context: Context) -> None:
    """Return once the step surely holds its lease. A worker that wakes from a pause may have been replaced."""
    while True:
        context.progress(context.share_done)
        with context.store.transaction() as session:
            step = session.get(Step, context.step.id)
        if not step or step.status != Status.RUNNING or step.attempt != context.step.attempt:
            raise Abandoned
        if step.lease_until > time.time():
            return
        time.sleep(LEASE_POLL_SECONDS)  # until the lease is renewed, or taken


def _await_turn(context: Context, server: Server) -> None:
    """Wait for earlier write-backs to the same server. Two jobs that read back at once would both write."""
    job = context.job
    connection = WRITE_BACK.request_of(job).connection
    deadline = time.monotonic() + LONGEST_TURN
    query = select(Job).where(Job.kind == job.kind, Job.status.in_(ACTIVE), Job.id != job.id)
    while True:
        with context.store.transaction() as session:
            urls = {each.id: ConnectionSummary.of(each).url for each in session.scalars(select(Connection))}
            older = [
                other for other in session.scalars(query) if (other.created_at, other.id) < (job.created_at, job.id)
            ]
        requests = {other.id: WRITE_BACK.request_of(other) for other in older}
        earlier = [
            id
            for id, other in requests.items()
            if urls.get(other.connection) == urls.get(connection) and not other.dry_run
        ]
        if not earlier:
            return
        if time.monotonic() > deadline:
            raise Refusal(
                409,
                "write_back_under_way",
                "{jobs} is still writing to this server. Try again when it has ended.",
                jobs=earlier,
            )
        server.pause(TURN_POLL_SECONDS)
