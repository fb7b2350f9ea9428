from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field

from app.formats import ReadOptions, Understood
from app.http.views import View
from app.store.summaries import DatasetDescription, StoredFile, summary_of
from app.store.tables import Dataset

DatasetKind = Literal["genotypes", "phenotypes", "aliases"]
LONGEST_NAME = 200
Name = Annotated[
    str | None, Field(max_length=LONGEST_NAME, pattern=r"^[^\x00-\x1f]*$", description="Unset: from the files")
]

MOST_LISTED = 1000  # IDs, so that a result stays small


class ImportRequest(BaseModel):
    kind: DatasetKind
    name: str
    files: list[StoredFile]
    options: ReadOptions


class ImportResult(BaseModel):
    dataset_id: str


class _NamedDataset(View):
    kind: DatasetKind
    name: str


class DatasetView(DatasetDescription, _NamedDataset):
    pass


class Source(BaseModel):
    """A dataset that a model was made from."""

    id: str
    files: list[StoredFile]
    understood: Understood

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        """Return what a model records of a dataset."""
        summary = summary_of(dataset)
        return cls(id=dataset.id, files=summary.files, understood=summary.understood)


class Listed(BaseModel):
    count: int
    ids: list[str] = Field(description="The first thousand")

    @classmethod
    def of(cls, ids: list[str]) -> "Listed":
        """Return the number of these IDs, and the first of them."""
        return cls(count=len(ids), ids=ids[:MOST_LISTED])
