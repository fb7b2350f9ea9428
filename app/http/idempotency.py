"""Telling a retry from another request that reuses its `Idempotency-Key`."""

import hashlib
import json

from pydantic import BaseModel
from sqlalchemy import select

from app.jobs import queue as jobs
from app.runtime.problems import Refusal
from app.store import Store
from app.store.tables import Job


def fingerprint(request: BaseModel) -> str:
    """Return the digest of a request as it was sent, before its aliases are replaced by the models that they name."""
    sent = json.dumps(request.model_dump(mode="json"), sort_keys=True)
    return jobs.FINGERPRINT + hashlib.sha256(sent.encode()).hexdigest()


def original_job(store: Store, key: str | None, kind: str, request: BaseModel) -> Job | None:
    """Return the job that this key started, if any. A request that differs from that job's is refused."""
    if not key:
        return None
    with store.transaction() as session:
        earlier = session.scalar(select(Job).filter_by(idempotency_key=key))
    if earlier and not (earlier.kind == kind and _repeats(store, request, earlier)):
        raise Refusal(
            422,
            "reused_idempotency_key",
            "This Idempotency-Key started {id!r}, with another request. Use a new key.",
            id=earlier.id,
        )
    return earlier


def _repeats(store: Store, request: BaseModel, earlier: Job) -> bool:
    """Return whether a request is the one that started the earlier job.

    Where an earlier release stored no fingerprint, an alias must still name the same model.
    """
    if any(entry.startswith(jobs.FINGERPRINT) for entry in earlier.uses):
        return fingerprint(request) in earlier.uses
    with store.transaction() as session:
        aliases = jobs.alias_targets(session)
    stored = request.model_validate(earlier.request).model_dump(mode="json")  # with the defaults of newer fields
    sent = jobs.pinned(request.model_dump(mode="json"), aliases)
    if sent.get("design") and sent["design"]["random"] is None:
        sent["design"]["random"] = ["id"]  # that release's default
    return sent == stored
