"""Genotypes and phenotypes."""

from typing import Annotated, Any

from fastapi import APIRouter, Form
from starlette.concurrency import run_in_threadpool

from app.features.datasets.job import IMPORT
from app.features.datasets.schemas import DatasetKind, DatasetView, ImportRequest, Name
from app.http.context import TheStore
from app.http.forms import FilesForm
from app.http.job_view import JobView
from app.http.listing import ALSO_CSV, Lister, Page, Tabulator
from app.http.starting import STARTS_A_JOB, Starter
from app.store.rows import Rows
from app.store.summaries import StoredFile
from app.store.tables import Dataset, new_id

router = APIRouter(prefix="/datasets", tags=["datasets"])


class DatasetForm(FilesForm):
    kind: DatasetKind
    name: Name = None


@router.post("", **STARTS_A_JOB)
async def upload_dataset(
    form: Annotated[DatasetForm, Form(media_type="multipart/form-data")], store: TheStore, starter: Starter
) -> JobView:
    """Import a file. The job's result is `{"dataset_id"}`."""
    job_id = new_id("job")
    files = [
        StoredFile(name=name, sha256=await run_in_threadpool(store.blobs.put_stream, job_id, file.file))
        for name, file in zip(form.names, form.file, strict=True)
    ]
    request = ImportRequest(kind=form.kind, name=form.name or files[0].name, files=files, options=form.options)
    return await starter.start(IMPORT, request, uses=[], job_id=job_id)


@router.get("", response_model=Page[DatasetView], responses=ALSO_CSV)
def list_datasets(lister: Lister, kind: DatasetKind | None = None) -> Any:
    return lister.newest_first(Dataset, DatasetView, kind=kind)


@router.get("/{id}")
def get_dataset(id: str, store: TheStore) -> DatasetView:
    return DatasetView.of(store.get(Dataset, id))


@router.get("/{id}/records", response_model=Page[dict[str, Any]], responses=ALSO_CSV)
def get_records(id: str, store: TheStore, tabulator: Tabulator) -> Any:
    """The rows of a dataset of phenotypes, uploaded or adjusted."""
    phenotypes = store.load(store.dataset(id, "phenotypes"))
    columns = {name: phenotypes.values(name) for name in phenotypes.columns}
    return tabulator.page(columns, Rows(columns).as_dicts())


@router.delete("/{id}", status_code=204)
def delete_dataset(id: str, store: TheStore) -> None:
    """Refused while a model, a prediction or a running job uses it."""
    store.delete(Dataset, id)
