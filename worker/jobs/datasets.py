"""Turning uploaded files into a dataset."""

from collections.abc import Callable
from typing import Any

import numpy as np

from app.features.datasets.schemas import ImportRequest, ImportResult
from app.formats import Aliases, Phenotypes, Understood, Upload, read_aliases, read_genotypes, read_phenotypes
from app.runtime.scratch import scratch_folder
from app.store.summaries import Preview, StoredFile
from app.store.tables import Dataset, new_id
from models.genotypes.genotypes import Genotypes
from models.numerics.threads import blocks
from worker.steps import Context, Done

Data = Genotypes | Phenotypes | Aliases

READERS: dict[str, Callable[..., tuple[Data, Understood]]] = {
    "genotypes": read_genotypes,
    "phenotypes": read_phenotypes,
    "aliases": read_aliases,
}
PREVIEW_ROWS = 5
PREVIEW_COLUMNS = 8
PREVIEW_DECIMALS = 3
SAMPLES_AT_ONCE = 16  # so that counting calls takes little memory


def start(context: Context) -> Done:
    """Read the uploaded files, and return the dataset that they make."""
    request = ImportRequest.model_validate(context.job.request)
    with scratch_folder() as folder:
        uploads = [Upload(file.name, folder / str(number)) for number, file in enumerate(request.files)]
        for file, upload in zip(request.files, uploads, strict=True):
            context.store.blobs.download(context.job.id, file.sha256, upload.path)
        data, understood = READERS[request.kind](uploads, request.options)
    context.progress(0.7)
    dataset = new_dataset(context, data, request.name, request.files, understood)
    return Done([dataset], ImportResult(dataset_id=dataset.id))


def new_dataset(
    context: Context, data: Data, name: str, files: list[StoredFile], understood: Understood, **summary: Any
) -> Dataset:
    """Return the database row of a dataset that holds the data. The caller adds it to the session."""
    summary["files"] = [file.model_dump() for file in files]
    summary["understood"] = understood.model_dump(mode="json")
    summary["preview"] = _preview(data).model_dump()
    summary |= _counts(data)
    kind = type(data).__name__.lower()
    return Dataset(
        id=new_id("ds"), job_id=context.job.id, kind=kind, name=name, summary=summary, archive=context.pack(data)
    )


def _counts(data: Data) -> dict[str, Any]:
    """Return the counts that a dataset's summary shows."""
    if isinstance(data, Aliases):
        return {"samples": len(data.plants()), "records": len(data.rows), "columns": data.header}
    if isinstance(data, Phenotypes):
        return {"samples": len(set(data.ids)), "records": len(data.ids), "columns": list(data.columns)}
    parts = [data.calls[rows] for rows in blocks(len(data.calls), SAMPLES_AT_ONCE)]
    wholes = parts if data.calls.dtype == np.int8 else map(np.rint, parts)
    return {
        "samples": len(data.samples),
        "ploidy": data.ploidy,
        "markers": len(data.markers),
        "call_bytes": data.calls.itemsize,
        "missing_calls": sum(int(np.count_nonzero(part < 0)) for part in parts),
        "heterozygous_calls": sum(int(np.count_nonzero((part > 0) & (part < data.ploidy))) for part in wholes),
    }


def _preview(data: Data) -> Preview:
    """Return the first rows and columns of the data."""
    if isinstance(data, Aliases):
        return Preview(
            columns=data.header[:PREVIEW_COLUMNS], rows=[row[:PREVIEW_COLUMNS] for row in data.rows[:PREVIEW_ROWS]]
        )
    if isinstance(data, Phenotypes):
        names = list(dict.fromkeys([data.id_column, *data.columns]))[:PREVIEW_COLUMNS]
        return Preview(
            columns=names, rows=list(zip(*(data.columns[name][:PREVIEW_ROWS] for name in names), strict=True))
        )
    calls = data.calls[:PREVIEW_ROWS, : PREVIEW_COLUMNS - 1]
    markers = data.markers.take(np.arange(calls.shape[1]))
    rows = [
        [id, *(None if call < 0 else round(call, PREVIEW_DECIMALS) for call in row)]
        for id, row in zip(data.samples, calls.tolist(), strict=False)
    ]
    return Preview(
        columns=["id", *markers.names], rows=rows, counted_alleles=markers.counted if any(markers.counted) else None
    )
