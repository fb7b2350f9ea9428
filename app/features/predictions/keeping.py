"""Storing what the predict route scored, once for each `Idempotency-Key`."""

import hashlib
from typing import NamedTuple

from app.features.predictions.schemas import PredictionResult, PredictionSummary
from app.features.predictions.scoring import Scoring, kept
from app.http.forms import FilesForm
from app.runtime.problems import Refusal
from app.store import Store
from app.store.tables import Prediction

ID_DIGITS = 20  # as many as any other ID has


class Attempt(NamedTuple):
    """A request that may be a retry."""

    key: str
    fingerprint: str

    @classmethod
    def of(cls, key: str, model: str, body: bytes | FilesForm) -> "Attempt":
        """Return the attempt of a request. `model` is the ID or the alias, as it was sent."""
        content = body if isinstance(body, bytes) else _outline(body)
        return cls(key, f"{model} {hashlib.sha256(content).hexdigest()}")

    @property
    def folder(self) -> str:
        """Its predictions' blob folder, by which a retry finds them."""
        return f"pred_{hashlib.sha256(self.key.encode()).hexdigest()[:ID_DIGITS]}"


def keep_once(store: Store, scoring: Scoring, attempt: Attempt | None) -> Scoring:
    """Store the predictions, and return them with their ID. A retry gets those of the first attempt."""
    folder = attempt.folder if attempt else None
    fingerprint = attempt.fingerprint if attempt else None
    prediction = kept(store, scoring, folder, fingerprint)
    first = store.add(prediction)
    if first is prediction:
        return Scoring(_result(first), scoring.table)
    if PredictionSummary.model_validate(first.summary).fingerprint != fingerprint:
        raise Refusal(
            422,
            "reused_idempotency_key",
            "This Idempotency-Key kept {id!r}, with another request. Use a new key.",
            id=first.id,
        )
    return Scoring(_result(first), store.load(first))


def _result(prediction: Prediction) -> PredictionResult:
    return PredictionResult(prediction_id=prediction.id, **prediction.summary)


def _outline(form: FilesForm) -> bytes:
    """Return a form's settings, file names and digests. Its own bytes differ each time, by their random boundary."""
    digests = []
    for upload in form.file:
        upload.file.seek(0)
        digests.append(hashlib.file_digest(upload.file, "sha256").hexdigest())  # type: ignore[call-overload]
    return repr([form.model_dump_json(exclude={"file"}, exclude_defaults=True), form.names, digests]).encode()
