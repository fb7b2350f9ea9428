"""Jobs as clients see them: submitted, cancelled, deleted. `worker.leases` has the workers' side."""

import time
from collections import Counter
from dataclasses import asdict, dataclass, field
from typing import Any

from sqlalchemy import delete, func, select, update
from sqlalchemy.orm import Session

from app.jobs.kinds import KINDS
from app.runtime.problems import Refusal
from app.store import Store, hold
from app.store.outbox import announce
from app.store.tables import ACTIVE, Job, Lane, ModelAlias, Status, Step, Worker, now

WORKER_SILENCE = 5  # seconds after which a worker is taken to be gone
FINGERPRINT = "sha256:"  # marks the request's digest among a job's `uses`, where no ID has a colon


@dataclass(frozen=True)
class Work:
    """A step to be run: the function `action` of the job's kind, called with `arguments`."""

    action: str
    activity: str
    share: float
    arguments: dict[str, Any] = field(default_factory=dict)

    def as_step(self, job: Job, stage: int, status: Status) -> Step:
        """Return its database row. The caller adds it to the session."""
        return Step(job_id=job.id, lane=KINDS[job.kind].lane, stage=stage, status=status, **asdict(self))


def submit(store: Store, job: Job, most_active: int) -> Job:
    """Queue the job and return it. Each lane has its own queue, so that trainings cannot crowd out uploads."""
    lane = KINDS[job.kind].lane
    kinds = [kind.name for kind in KINDS.values() if kind.lane == lane]
    with store.transaction() as session:
        aliases = alias_targets(session)
        job.request = pinned(job.request, aliases)
        job.uses = [aliases.get(id, id) for id in job.uses]
        session.add(job)
        session.flush()
        hold(session, [id for id in job.uses if not id.startswith(FINGERPRINT)])
        active = session.scalar(select(func.count()).where(Job.status.in_(ACTIVE), Job.kind.in_(kinds))) or 0
        if active > most_active:
            raise Refusal(
                429,
                "queue_full",
                "{limit:,} {lane} jobs are waiting or running. Send this later, or raise ROYA_MAX_QUEUED_JOBS.",
                limit=most_active,
                lane=lane,
                retry_after=10,
            )
        session.add(Work("start", "Starting", share=1).as_step(job, 0, Status.QUEUED))
    return job


def alias_targets(session: Session) -> dict[str, str]:
    """Return the ID of the model that each alias names."""
    return {alias.id: alias.model_id for alias in session.scalars(select(ModelAlias))}


def pinned(request: Any, aliases: dict[str, str], field: str = "") -> Any:
    """Return the request with its aliases replaced by models' IDs, so that a later promotion does not change it."""
    if isinstance(request, dict):
        return {name: pinned(value, aliases, name) for name, value in request.items()}
    if isinstance(request, list):
        return [pinned(item, aliases, field) for item in request]
    return aliases.get(request, request) if field in ("model", "models") and isinstance(request, str) else request


def end(session: Session, job_id: str, status: Status, **values: Any) -> bool:
    """End a job, and return whether it was active. Its steps go, so whatever still runs for it can write nothing."""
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
    """Cancel a job and return it. One that succeeded or failed is refused."""
    store.get(Job, job_id)
    with store.transaction() as session:
        end(session, job_id, Status.CANCELLED)
    store.tidy(job_id)
    job = store.get(Job, job_id)
    if job.status != Status.CANCELLED:
        raise Refusal(
            409, "job_has_ended", "The job has already {status}, so it cannot be cancelled.", status=job.status
        )
    return job


def forget(store: Store, job_id: str) -> None:
    """Delete the row of a job that has ended. Its products stay."""
    if store.get(Job, job_id).status in ACTIVE:
        raise Refusal(409, "job_is_active", "The job has not ended. POST /v1/jobs/{id}/cancel first.", id=job_id)
    with store.transaction() as session:
        session.execute(delete(Job).filter_by(id=job_id))


def warm_workers(store: Store, host: str | None = None) -> Counter[Lane]:
    """Return how many workers of each lane have lately shown a sign of life, on one host or on all."""
    query = select(Worker.lane).where(Worker.seen_at > time.time() - WORKER_SILENCE)
    query = query.where(Worker.id.startswith(f"{host}:", autoescape=True)) if host else query
    with store.transaction() as session:
        return Counter(session.scalars(query))


def unserved_lanes(store: Store) -> list[Lane]:
    """Return the lanes that have no warm worker."""
    warm = warm_workers(store)
    return [lane for lane in Lane if lane not in warm]
