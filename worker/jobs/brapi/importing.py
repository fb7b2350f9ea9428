"""Turning a BrAPI server's studies, or one of its variant sets, into a dataset."""

from app.brapi.genotypes import read_variant_set
from app.brapi.phenotypes import read_studies
from app.brapi.server import connect
from app.features.brapi.schemas import BrapiImportRequest, BrapiImportResult
from app.formats.limits import require_short_texts
from app.formats.notes import Understood, combined
from worker.jobs.datasets import Data, new_dataset
from worker.steps import Context, Done


def start(context: Context) -> Done:
    """Read studies or a variant set from a server, and store them as a dataset."""
    request = BrapiImportRequest.model_validate(context.job.request)
    data: Data
    with connect(context.store, request.connection, lambda: context.progress(context.share_done)) as server:
        if request.variant_set:
            name, data, understood = read_variant_set(
                server, request.variant_set, request.id_from, request.ploidy, request.single_digit, context.progress
            )
        else:
            name, data, understood = read_studies(server, request.studies, request.id_from, context.progress)
    require_short_texts("The server's reply", [data, dict(understood)])
    understood = combined(
        understood, Understood(format="brapi", connection=request.connection, id_from=request.id_from)
    )
    dataset = new_dataset(context, data, request.name or name, [], understood)
    result = BrapiImportResult(dataset_id=dataset.id, connection_id=request.connection, warnings=understood.warnings)
    return Done([dataset], result)
