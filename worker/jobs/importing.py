"""Turning uploaded files into a dataset."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from app.formats import Phenotypes, Upload, read_genotypes, read_phenotypes
from app.schemas.datasets import ImportRequest, ImportResult
from app.store.tables import Dataset, new_id
from models.markers.genotypes import Genotypes
from models.threads import blocks
from worker.steps import Context, Done


def start(context: Context) -> Done:
    request = ImportRequest.model_validate(context.job.request)
    with TemporaryDirectory() as folder:
        uploads = [Upload(file.name, Path(folder, str(number))) for number, file in enumerate(request.files)]
        for file, upload in zip(request.files, uploads, strict=True):
            context.store.blobs.download(context.job.id, file.sha256, upload.path)
        read = read_genotypes if request.kind == "genotypes" else read_phenotypes
        data, understood = read(uploads, request.options)
    context.progress(0.7)
    understood["coding_declared"] = request.options.coding is not None
    summary = {"files": context.job.request["files"], "understood": understood, **counts(data)}
    dataset = Dataset(
        id=new_id("ds"),
        job_id=context.job.id,
        kind=request.kind,
        name=request.name,
        summary=summary,
        archive=context.pack(data),
    )
    return Done([dataset], ImportResult(dataset_id=dataset.id))


def counts(data: Genotypes | Phenotypes) -> dict[str, Any]:
    if isinstance(data, Phenotypes):
        return {"samples": len(set(data.ids)), "records": len(data.ids), "columns": list(data.columns)}
    parts = [data.calls[rows] for rows in blocks(len(data.calls), 16)]
    wholes = parts if data.calls.dtype == np.int8 else map(np.rint, parts)
    return {
        "samples": len(data.samples),
        "ploidy": data.ploidy,
        "markers": len(data.markers),
        "missing_calls": sum(int(np.count_nonzero(part < 0)) for part in parts),
        "heterozygous_calls": sum(int(np.count_nonzero((part > 0) & (part < data.ploidy))) for part in wholes),
    }
