"""Moving a model between servers."""

from collections.abc import Iterator
from contextlib import ExitStack
from tempfile import TemporaryFile

from fastapi import APIRouter, UploadFile
from fastapi.responses import StreamingResponse
from starlette.concurrency import run_in_threadpool

from app.features.model_files.job import MODEL_IMPORT
from app.features.model_files.schemas import ModelImportRequest
from app.http.context import TheStore
from app.http.job_view import JobView
from app.http.starting import STARTS_A_JOB, Starter
from app.store import model_file
from app.store.blobs import CHUNK
from app.store.models import find_model
from app.store.summaries import StoredFile
from app.store.tables import new_id

router = APIRouter(prefix="/models", tags=["models"])

BYTES = "application/octet-stream"  # which generated clients know, unlike application/zip


@router.get(
    "/{id}/archive",
    response_class=StreamingResponse,
    responses={200: {"content": {BYTES: {"schema": {"type": "string", "format": "binary"}}}}},
)
def export_model(id: str, store: TheStore) -> StreamingResponse:
    """One file with all that the model needs. That includes the training plants' genotypes and scores."""
    model = find_model(store, id)
    with ExitStack() as stack:
        file = stack.enter_context(TemporaryFile())
        model_file.write(store, model, file)
        closing = stack.pop_all()
    headers = {"Content-Length": str(file.tell()), "Content-Disposition": f'attachment; filename="{model.id}.zip"'}

    def chunks() -> Iterator[bytes]:
        with closing:
            file.seek(0)
            yield from iter(lambda: file.read(CHUNK), b"")

    return StreamingResponse(chunks(), headers=headers, media_type=BYTES)


@router.post("/import", **STARTS_A_JOB)
async def import_model(file: UploadFile, store: TheStore, starter: Starter) -> JobView:
    """Store an exported model under a new ID, once it has passed a trial. The job's result has its `model_id`."""
    job_id = new_id("job")
    digests = await run_in_threadpool(model_file.unpack, file.file, store.blobs, job_id)
    request = ModelImportRequest(files=[StoredFile(name=name, sha256=digest) for name, digest in digests.items()])
    return await starter.start(MODEL_IMPORT, request, uses=[], job_id=job_id)
