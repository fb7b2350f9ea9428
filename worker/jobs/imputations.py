"""Filling a dataset's gaps, which makes a new dataset."""

from dataclasses import replace

from app.brapi.provenance import merged_provenance
from app.features.datasets.schemas import LONGEST_NAME
from app.features.imputations.job import IMPUTATION, admit_imputation
from app.features.imputations.schemas import ImputationRequest, ImputationResult
from app.formats.codings import coding_is_assumed, require_same_coding
from app.formats.decoding.marker_map import with_unit_of_format
from app.formats.decoding.symbol_codings import require_same_symbols
from app.formats.notes import Understood, combined
from app.runtime.budget import Budget
from app.runtime.settings import Settings
from app.store.summaries import summary_of
from app.store.tables import Dataset
from models.genotypes.genotypes import Genotypes
from models.imputation.completion import Completed, complete, complete_from
from worker.jobs.datasets import new_dataset
from worker.shared.ids import understood_of
from worker.steps import Context, Done


def start(context: Context) -> Done:
    """Fill the request's genotypes, and return the new dataset with its report."""
    request = IMPUTATION.request_of(context.job)
    source = context.store.dataset(request.genotypes, "genotypes")
    reference = context.store.dataset(request.reference, "genotypes") if request.reference else None
    admit_imputation(Budget.of_worker(Settings()), source, reference)
    completed = _completed(context, request, source, reference)
    coded = understood_of(reference or source)  # whose alleles the result counts
    understood = combined(
        Understood(format="imputation", imputation=context.job.request, warnings=completed.report.warnings),
        Understood(coding=coded.coding, coding_declared=not coding_is_assumed(coded)),
        Understood(warnings=understood_of(source).warnings),
        merged_provenance(context.store, [source], has_aliases=False),
    )
    name = request.name or f"{source.name} (imputed)"[-LONGEST_NAME:]
    files = [file for dataset in (source, reference) if dataset for file in summary_of(dataset).files]
    dataset = new_dataset(context, completed.genotypes, name, files, understood, parent=source.id)
    return Done([dataset], ImputationResult(dataset_id=dataset.id, **dict(completed.report)))


def _completed(context: Context, request: ImputationRequest, source: Dataset, reference: Dataset | None) -> Completed:
    genotypes = _load(context, source)
    if reference is None:
        return complete(genotypes, request.seed, context.progress)
    dense = _load(context, reference)
    require_same_coding(dense, understood_of(reference).coding, genotypes, understood_of(source))
    require_same_symbols(dense, genotypes, understood_of(source))
    return complete_from(dense, genotypes, request, request.seed, context.progress)


def _load(context: Context, dataset: Dataset) -> Genotypes:
    """Return the genotypes with the map unit that their format implies, since the new dataset has no such format."""
    genotypes: Genotypes = context.store.load(dataset)
    return replace(genotypes, markers=with_unit_of_format(genotypes.markers, understood_of(dataset)))
