"""Storing an exported model, once it has predicted in a process that can afford to crash."""

import json
import logging
import os
import subprocess
from pathlib import Path

from app.features.model_files.job import MODEL_IMPORT
from app.features.model_files.schemas import ModelImportRequest, ModelImportResult
from app.formats.limits import require_short_texts
from app.runtime.processes import python
from app.runtime.settings import Settings
from app.store.archive import Archiver
from app.store.blobs import Blobs
from app.store.model_file import PARTS, Heading
from app.store.tables import Model, new_id
from models.base.errors import DataError
from worker.steps import Context, Done

LONGEST_LOGGED = 4000  # characters from the end of a failed trial's errors, which hold its traceback

log = logging.getLogger(__name__)


def start(context: Context) -> Done:
    """Try the uploaded model out, and return it under a new ID."""
    job = context.job
    request = MODEL_IMPORT.request_of(job)
    summary, archive, held_out = parts(context.store.blobs, job.id, request)
    _try_out(job.id)
    heading = Heading.model_validate(json.loads(summary))
    records = map(Archiver(context.store.blobs, job.id).unpack, (archive, held_out))
    require_short_texts("The archive", [heading.id, heading.summary, *records])
    model = Model(
        id=new_id("model"),
        job_id=job.id,
        kind=heading.kind,
        summary=heading.summary,
        archive=archive,
        held_out=held_out,
    )
    return Done([model], ModelImportResult(model_id=model.id, imported_from=heading.id))


def parts(blobs: Blobs, folder: str, request: ModelImportRequest) -> list[bytes]:
    """Return the contents of a model file's summary, archive and held-out predictions."""
    digests = {file.name: file.sha256 for file in request.files}
    return [b"".join(blobs.chunks(folder, digests[name])) for name in PARTS]


def _try_out(job_id: str) -> None:
    """Refuse a model that fails to predict in another process, where kernels check their indices.

    Numba's cache does not tell such kernels from the usual ones, so they have a cache of their own.
    """
    cache = os.environ.get("NUMBA_CACHE_DIR")
    checked = Path(cache, "checked") if cache else Settings().local("checked-kernels")
    trial = subprocess.run(
        python("-m", f"{__name__}.trial", job_id),
        env=os.environ | {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(checked), "NUMBA_NUM_THREADS": "1"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    if trial.returncode:
        log.warning("The trial of a model ended with status %s\n%s", trial.returncode, trial.stderr[-LONGEST_LOGGED:])
        raise DataError(
            "unusable_model_file",
            "The archive's model failed a trial prediction, so its parts do not fit together or a later release made "
            "it. Export it again, or upgrade Roya. The worker's log has the cause.",
        )
