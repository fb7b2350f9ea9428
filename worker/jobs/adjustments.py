"""Turning a trial's records into a dataset with a value and a weight for each plant."""

from app.features.adjustments.job import ADJUSTMENT
from app.features.adjustments.schemas import AdjustmentResult
from app.formats.notes import Understood, combined
from app.store.summaries import summary_of
from models.trials.adjusted_table import adjust_table
from worker.jobs.datasets import new_dataset
from worker.shared.ids import id_provenance, load_records
from worker.steps import Context, Done


def start(context: Context) -> Done:
    """Adjust the dataset's records, and store the plants' values as a new dataset."""
    request = ADJUSTMENT.request_of(context.job)
    parent = context.store.dataset(request.phenotypes, "phenotypes")
    adjusted = adjust_table(load_records(context.store, parent), request, request, context.progress)
    table = adjusted.table
    understood = Understood(id_column=table.id_column, adjustment=context.job.request, warnings=adjusted.warnings)
    understood = combined(understood, id_provenance([parent]))
    name = f"{parent.name} (adjusted)"
    dataset = new_dataset(context, table, name, summary_of(parent).files, understood, parent=parent.id)
    [(column, weight_column)] = (table.weight_columns or {}).items()
    result = AdjustmentResult(
        dataset_id=dataset.id,
        column=column,
        weight_column=weight_column,
        plants=len(table.ids),
        records=adjusted.records,
        warnings=adjusted.warnings,
        **adjusted.components.model_dump(),
    )
    return Done([dataset], result)
