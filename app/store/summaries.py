"""The JSON summaries of rows, as typed objects. A feature's own schemas describe those that only it reads."""

from functools import lru_cache
from typing import Any, Literal, Self

from pydantic import BaseModel, Field

from app.formats import Understood
from app.store.tables import Connection, Dataset, Model, Product, Webhook

Event = Literal["job.succeeded", "job.failed", "job.cancelled"]
MODELS_REMEMBERED = 64  # more than a service is expected to answer for at one time


class StoredFile(BaseModel):
    name: str
    sha256: str


class Preview(BaseModel):
    """The first rows and columns, as they were understood."""

    columns: list[str]
    rows: list[list[Any]]
    counted_alleles: list[str] | None = Field(None, description="The allele whose copies each marker's dosages count")


class DatasetDescription(BaseModel):
    """The part of a dataset's summary that clients see."""

    files: list[StoredFile]
    understood: Understood = Field(description="How the files were read, with any warnings")
    parent: str | None = Field(None, description="The dataset that an adjustment or an imputation made it from")
    parents: list[str] | None = Field(None, description="Those that a merge made it from")
    preview: Preview | None = None
    samples: int
    ploidy: int | None = None
    markers: int | None = None
    missing_calls: int | None = None
    heterozygous_calls: int | None = None
    records: int | None = Field(None, description="Rows of phenotypes; a sample may have several")
    columns: list[str] | None = None


class DatasetSummary(DatasetDescription):
    call_bytes: int = 1  # that each call takes in memory

    @property
    def rows(self) -> int:
        """The number of records in a table, or of samples in genotypes."""
        return self.samples if self.records is None else self.records


def summary_of(dataset: Dataset) -> DatasetSummary:
    """Return what a dataset holds, and how its files were read."""
    return DatasetSummary.model_validate(dataset.summary)


class ModelSize(BaseModel):
    """What a model was trained on. A classifier has neither plants nor markers."""

    plants: int = 0
    markers: int = 0
    environments: list[object] | None = None


@lru_cache(maxsize=MODELS_REMEMBERED)
def size_of(model: Model) -> ModelSize:
    """Return a model's numbers of plants and markers. Every prediction asks, so the answer is remembered."""
    return ModelSize.model_validate(model.summary)


class _TableSize(BaseModel):
    samples: int = 0


def count_samples(product: Product) -> int:
    """Return the number of samples in a stored prediction, or 0 for a product that does not count them."""
    return _TableSize.model_validate(product.summary).samples


class ConnectionSummary(BaseModel):
    name: str
    url: str
    has_token: bool

    @classmethod
    def of(cls, connection: Connection) -> Self:
        """Return the settings of a stored connection."""
        return cls.model_validate(connection.summary)


class WebhookSummary(BaseModel):
    url: str
    events: list[Event]

    @classmethod
    def of(cls, webhook: Webhook) -> Self:
        """Return the settings of a stored webhook."""
        return cls.model_validate(webhook.summary)
