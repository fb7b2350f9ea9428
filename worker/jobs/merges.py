"""Joining datasets into a new one."""

from collections import Counter
from dataclasses import replace

from app.brapi.provenance import merged_provenance
from app.features.datasets.schemas import LONGEST_NAME
from app.features.merges.job import admit_merge
from app.features.merges.schemas import BatchReport, MergeRequest, MergeResult
from app.formats import Aliases, Phenotypes
from app.formats.codings import coding_is_assumed, require_same_coding
from app.formats.decoding.symbol_codings import require_same_symbols
from app.formats.limits import MOST_CALLS
from app.formats.notes import Understood, combined
from app.formats.phenotypes.appending import append
from app.runtime.budget import Budget
from app.runtime.settings import Settings
from app.store.summaries import summary_of
from app.store.tables import Dataset
from models.base.errors import DataError
from models.base.notices import Notice
from models.cells.ids import near_matches
from models.cells.spellings import essence, respelled
from models.genotypes.genotypes import Genotypes
from models.genotypes.merging import merge
from worker.jobs.datasets import new_dataset
from worker.shared.ids import id_provenance, load_aliases, load_records, understood_of
from worker.steps import Context, Done

MOST_LOOKALIKES = 3  # of a batch: enough to show the pattern


def start(context: Context) -> Done:
    """Join the request's datasets in order, and return the new one."""
    request = MergeRequest.model_validate(context.job.request)
    datasets = [context.store.get(Dataset, id) for id in request.datasets]
    aliases = load_aliases(context.store, request.aliases)
    name = request.name or " + ".join(dataset.name for dataset in datasets)[:LONGEST_NAME]
    data: Genotypes | Phenotypes
    provenance = merged_provenance(context.store, datasets, bool(request.aliases))
    if datasets[0].kind == "genotypes":
        admit_merge(Budget.of_worker(Settings()), datasets)
        data, batches, warnings = _genotypes(context, request, datasets, aliases)
        warnings += _on_imputed_dosages(datasets)
        first = understood_of(datasets[0])
        inherited = Understood(coding=first.coding, coding_declared=not coding_is_assumed(first))
    else:
        data, batches, warnings = _phenotypes(context, request, datasets, aliases, name)
        inherited = combined(Understood(id_column=data.id_column), id_provenance(datasets))
    files = [file for dataset in datasets for file in summary_of(dataset).files]
    understood = combined(
        Understood(format="merge", merge=context.job.request, warnings=warnings), provenance, inherited
    )
    dataset = new_dataset(context, data, name, files, understood, parents=request.datasets)
    return Done([dataset], MergeResult(dataset_id=dataset.id, batches=batches, warnings=warnings))


def _genotypes(
    context: Context, request: MergeRequest, datasets: list[Dataset], aliases: Aliases
) -> tuple[Genotypes, list[BatchReport], list[str]]:
    whole: Genotypes = context.store.load(datasets[0])
    reports = []
    warnings: list[str] = []
    for done, dataset in enumerate(datasets[1:], 1):
        context.progress(done / len(datasets))
        batch: Genotypes = context.store.load(dataset)
        try:
            require_same_coding(whole, understood_of(datasets[0]).coding, batch, understood_of(dataset))
            require_same_symbols(whole, batch, understood_of(dataset))
            batch = replace(batch, samples=_renamed(batch.samples, whole.samples, aliases))
            merged = merge(whole, batch, request, request.min_concordance, MOST_CALLS, request.join_panels)
        except DataError as error:
            raise DataError(
                "batch_does_not_fit",
                "{dataset} does not fit what comes before it. {cause}",
                dataset=dataset.name,
                cause=error.notice,
            ) from None
        lookalikes = _lookalikes(batch.samples, whole.samples)
        warnings += _about(dataset, merged.alignment.warnings + lookalikes + merged.warnings)
        reports.append(
            BatchReport(
                dataset_id=dataset.id,
                new_samples=len(batch.samples) - len(merged.repeats),
                repeated_samples=len(merged.repeats),
                markers=merged.alignment.markers,
                orientation=merged.alignment.orientation,
                conflicting_calls=merged.conflicting_calls,
                concordance=sorted(merged.repeats, key=lambda repeat: repeat.concordance or 0),
            )
        )
        whole = merged.genotypes
    return whole, reports, warnings


def _on_imputed_dosages(datasets: list[Dataset]) -> list[Notice]:
    """Return the batches' warnings that some of their dosages are imputed, which hold for the whole too."""
    notices = (Notice.of_text(text) for dataset in datasets for text in understood_of(dataset).warnings)
    return [notice for notice in notices if notice.code == "imputed_dosages"]


def _phenotypes(
    context: Context, request: MergeRequest, datasets: list[Dataset], aliases: Aliases, name: str
) -> tuple[Phenotypes, list[BatchReport], list[str]]:
    tables = [load_records(context.store, datasets[0])]
    known = set(tables[0].ids)
    reports = []
    lookalikes = []
    for dataset in datasets[1:]:
        table = load_records(context.store, dataset)
        tables.append(replace(table, ids=aliases.resolve(table.ids, known)))
        ids = set(tables[-1].ids)
        reports.append(
            BatchReport(dataset_id=dataset.id, new_samples=len(ids - known), repeated_samples=len(ids & known))
        )
        spelled = set(map(essence, known))  # `respelled` reports on these
        strangers = [id for id in ids if id in known or essence(id) not in spelled]
        lookalikes += _about(dataset, _lookalikes(strangers, list(known)))
        known |= ids
    whole, warnings = append(tables, name, request.repeated_records)
    whole, spellings = respelled(whole)
    return whole, reports, [*warnings, *spellings, *lookalikes]


def _renamed(samples: list[str], known: list[str], aliases: Aliases) -> list[str]:
    """Return the samples under the names that the earlier batches know them by."""
    names = aliases.resolve(samples, known)
    repeated = [name for name, times in Counter(names).items() if times > 1]
    if repeated:
        raise DataError(
            "aliases_repeat_samples",
            "By the aliases, it has {samples} more than once. Correct the alias table.",
            samples=repeated,
        )
    return names


def _lookalikes(ids: list[str], known: list[str]) -> list[Notice]:
    """Return warnings of the first few new IDs that resemble earlier ones."""
    alike = near_matches(sorted(set(ids) - set(known)), sorted(set(known) - set(ids)))
    return [
        Notice(
            "similar_ids",
            "{id!r} is kept apart from {similar!r}. If they are one plant, give `aliases`.",
            id=new,
            similar=old,
        )
        for new, old in list(alike.items())[:MOST_LOOKALIKES]
    ]


def _about(dataset: Dataset, warnings: list[Notice]) -> list[Notice]:
    return [Notice("about_batch", "{dataset}: {cause}", dataset=dataset.name, cause=cause) for cause in warnings]
