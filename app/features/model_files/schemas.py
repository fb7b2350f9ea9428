from pydantic import BaseModel

from app.store.summaries import StoredFile


class ModelImportRequest(BaseModel):
    files: list[StoredFile]  # the archive's members, which lie in the job's blob folder


class ModelImportResult(BaseModel):
    model_id: str
    imported_from: str
