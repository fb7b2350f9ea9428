"""A model as one file, to move it to another server."""

import json
from typing import IO, Any, Literal

from pydantic import BaseModel, ConfigDict

from app.store import Store, bundle
from app.store.archive import blobs_named
from app.store.blobs import Blobs
from app.store.tables import Model
from models.base.errors import DataError

FORMAT = bundle.Format("Roya model archive", version=1, compressed=False)
PARTS = "summary.json", "archive.npz", "held_out.npz"
MOST_MEMBERS = 1000


class Heading(BaseModel):
    """A model file's summary.json: the model's ID and kind where it was exported, beside the summary of its row."""

    model_config = ConfigDict(extra="allow")

    id: str
    kind: Literal["genomic", "classifier"]

    @property
    def summary(self) -> dict[str, Any]:
        """The row's summary, to be stored as it came."""
        return self.model_extra or {}


def write(store: Store, model: Model, target: IO[bytes]) -> None:
    """Write a model, with its held-out predictions and its blobs, as one bundle."""
    archive = store.content(model, "archive")
    held_out = store.content(model, "held_out")
    summary = json.dumps(model.summary | {"id": model.id, "kind": model.kind}, indent=1).encode()
    with store.reading(model), bundle.writing(target, FORMAT) as file:
        for name, content in zip(PARTS, (summary, archive, held_out), strict=True):
            file.add(name, [content])
        for digest in blobs_named(archive) | blobs_named(held_out):
            file.add(f"blobs/{digest}", store.blobs.chunks(model.job_id, digest))


def unpack(source: IO[bytes], blobs: Blobs, folder: str) -> dict[str, str]:
    """Store each member as a blob, without interpreting it, and return their digests by name."""
    file = bundle.verified(source, FORMAT)
    digests = file.manifest.sha256
    if not digests.keys() >= set(PARTS) or len(digests) > MOST_MEMBERS:
        raise DataError(
            "damaged_file", "The {format} does not hold a model's parts. Export it again.", format=FORMAT.name
        )
    try:
        for name in digests:
            file.extract_blob(name, blobs, folder)
    except BaseException:
        blobs.remove(folder)
        raise
    return digests
