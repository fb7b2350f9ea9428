"""Jobs as clients see them: submitted, cancelled, deleted. `worker.leases` has the workers' side."""

import time
from collections import Counter
from dataclasses import asdict, dataclass, field
from typing import Any

from sqlalchemy import delete, func, select, update
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from app.problems import Refusal
from app.store import Store
from app.store.outbox import announce
from app.store.tables import ACTIVE, Job, Lane, ModelAlias, Status, Step, Worker, now

LANES = {
    "adjustment": Lane.LONG,
    "brapi_import": Lane.LONG,
    "classification": Lane.LONG,
    "cross_plan": Lane.LONG,
    "judgement": Lane.QUICK,
    "import": Lane.QUICK,
    "merge": Lane.QUICK,
    "model_import": Lane.QUICK,
    "prediction": Lane.QUICK,
    "quality": Lane.LONG,
    "selection": Lane.QUICK,
    "training": Lane.LONG,
    "write_back": Lane.LONG,
}
WORKER_SILENCE = 5  # seconds after which a worker is taken to be gone


@dataclass(frozen=True)
class Work:
    """A step to be run: the function `action` of the job's kind, called with `arguments`."""

    action: str
    activity: str
    share: float
    arguments: dict[str, Any] = field(default_factory=dict)

    def as_step(self, job: Job, stage: int, status: Status) -> Step:
        return Step(job_id=job.id, lane=LANES[job.kind], stage=stage, status=status, **asdict(self))


def submit(store: Store, job: Job, most_active: int) -> Job:
    """The job, now queued; or the earlier one with its idempotency key."""
    sent = job.request
    try:
        with store.transaction() as session:
            aliases = {alias.id: alias.model_id for alias in session.scalars(select(ModelAlias))}
            job.request, job.uses = _pinned(sent, aliases), [aliases.get(id, id) for id in job.uses]
            session.add(job)
            session.flush()
            if (session.scalar(select(func.count()).where(Job.status.in_(ACTIVE))) or 0) > most_active:
                detail = f"{most_active:,} jobs are waiting or running. Send this later, or raise ROYA_MAX_QUEUED_JOBS."
                raise Refusal(429, detail, retry_after=10)
            session.add(Work("start", "Starting", share=1).as_step(job, 0, Status.QUEUED))
        return job
    except (IntegrityError, Refusal):
        job.request = sent
        store.blobs.remove(job.id)
        if earlier := original(store, job):
            return earlier
        raise


def original(store: Store, job: Job) -> Job | None:
    """The earlier job that this one repeats, by its idempotency key."""
    if not job.idempotency_key:
        return None
    with store.transaction() as session:
        earlier = session.scalar(select(Job).filter_by(idempotency_key=job.idempotency_key))
    if earlier and (earlier.kind != job.kind or not _repeats(job.request, earlier.request)):
        raise Refusal(422, f"This Idempotency-Key started {earlier.id!r}, with another body. Use a new key.")
    return earlier


def _pinned(request: Any, aliases: dict[str, str]) -> Any:
    """A job uses the models that its aliases named when it was sent, whatever is promoted while it waits."""
    if isinstance(request, dict):
        return {
            name: aliases.get(value, value) if name == "model" and isinstance(value, str) else _pinned(value, aliases)
            for name, value in request.items()
        }
    return [_pinned(item, aliases) for item in request] if isinstance(request, list) else request


def _repeats(sent: Any, stored: Any) -> bool:
    """An alias, which has no underscore, stands for whichever model it was pinned to."""
    if isinstance(sent, dict) and isinstance(stored, dict) and sent.keys() == stored.keys():
        return all(
            (name == "model" and "_" not in str(sent[name])) or _repeats(sent[name], stored[name]) for name in sent
        )
    if isinstance(sent, list) and isinstance(stored, list) and len(sent) == len(stored):
        return all(map(_repeats, sent, stored))
    return bool(sent == stored)


def end(session: Session, job_id: str, status: Status, **values: Any) -> bool:
    """End a job, unless it has ended. Its steps go, so whatever still runs for it can write nothing."""
    ending = update(Job).where(Job.id == job_id, Job.status.in_(ACTIVE)).returning(Job)
    ended = session.scalar(
        ending.values(status=status, activity=None, finished_at=now(), **values).execution_options(
            populate_existing=True
        )
    )
    session.execute(delete(Step).filter_by(job_id=job_id))
    if ended:
        announce(session, ended)
    return ended is not None


def cancel(store: Store, job_id: str) -> Job:
    store.get(Job, job_id)
    with store.transaction() as session:
        end(session, job_id, Status.CANCELLED)
    store.tidy(job_id)
    job = store.get(Job, job_id)
    if job.status != Status.CANCELLED:
        raise Refusal(409, f"The job has already {job.status}, so it cannot be cancelled.")
    return job


def forget(store: Store, job_id: str) -> None:
    if store.get(Job, job_id).status in ACTIVE:
        raise Refusal(409, f"The job has not ended. POST /v1/jobs/{job_id}/cancel first.")
    with store.transaction() as session:
        session.execute(delete(Job).filter_by(id=job_id))


def warm_workers(store: Store, host: str | None = None) -> Counter[Lane]:
    query = select(Worker.lane).where(Worker.seen_at > time.time() - WORKER_SILENCE)
    query = query.where(Worker.id.startswith(f"{host}:", autoescape=True)) if host else query
    with store.transaction() as session:
        return Counter(session.scalars(query))


def unserved_lanes(store: Store) -> list[Lane]:
    warm = warm_workers(store)
    return [lane for lane in Lane if lane not in warm]
