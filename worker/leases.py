"""Claiming, renewing and completing steps.

Every write first locks the job's row, which orders the writers, and then names the step's attempt. So a step can be
started twice, after a crash or a stall, and is completed once.
"""

import time

from sqlalchemy import ColumnElement, Select, exists, func, select, update
from sqlalchemy.orm import Session, aliased

from app.problems import Problem
from app.store import Store, jobs
from app.store.tables import ACTIVE, Job, Lane, Status, Step, now
from worker.steps import Done, Plan

MAX_CRASHES = 3


def has_work(store: Store, lane: Lane) -> bool:
    with store.transaction() as session:
        return bool(session.scalar(select(exists().where(_claimable(lane)))))


def claim(store: Store, lane: Lane, seconds: float) -> tuple[Job, Step] | None:
    while True:
        with store.locking() as session:
            if not (found := session.execute(_next_step(lane)).first()):
                return None
            job = _lock(session, found.job_id)
            step = session.scalar(select(Step).where(Step.id == found.id, _claimable(lane)))
            if not job or not step:
                continue
            step.crashes += step.status == Status.RUNNING
            if step.crashes < MAX_CRASHES:
                step.status, step.attempt, step.lease_until = Status.RUNNING, step.attempt + 1, time.time() + seconds
                job.status, job.activity, job.started_at = Status.RUNNING, step.activity, job.started_at or now()
                return job, step
            detail = f"A worker died {MAX_CRASHES} times at '{step.activity}'. It may need more memory."
            jobs.end(session, job.id, Status.FAILED, error=Problem.of(500, detail).model_dump())
        store.tidy(job.id)


def renew(store: Store, step: Step, seconds: float, progress: float) -> bool:
    with store.locking() as session:
        return _write(session, step, lease_until=time.time() + seconds, progress=progress)


def release(store: Store, step: Step) -> None:
    """Hand a step back, as a worker that is told to stop does."""
    with store.locking() as session:
        _write(session, step, status=Status.QUEUED)


def fail(store: Store, step: Step, problem: Problem) -> None:
    with store.locking() as session:
        if _write(session, step, status=Status.FAILED):
            jobs.end(session, step.job_id, Status.FAILED, error=problem.model_dump())


def complete(store: Store, job: Job, step: Step, outcome: Plan | bytes | Done) -> int:
    """How many steps this made ready."""
    own = {"share": 0} if isinstance(outcome, Plan) else {"output": outcome} if isinstance(outcome, bytes) else {}
    with store.locking() as session:
        if not _write(session, step, status=Status.SUCCEEDED, progress=1, **own):
            return 0
        if isinstance(outcome, Done):
            session.add_all(outcome.products)
            jobs.end(session, job.id, Status.SUCCEEDED, progress=1, result=outcome.result.model_dump(mode="json"))
            return 0
        if isinstance(outcome, Plan):
            for stage, works in enumerate(outcome.stages, step.stage + 1):
                session.add_all(work.as_step(job, stage, Status.WAITING) for work in works)
        if session.scalar(select(exists().where(Step.job_id == job.id, Step.status.in_(ACTIVE)))):
            return 0
        ready = update(Step).filter_by(job_id=job.id, stage=step.stage + 1).values(status=Status.QUEUED)
        return len(session.scalars(ready.returning(Step.id)).all())


def _claimable(lane: Lane) -> ColumnElement[bool]:
    expired = (Step.status == Status.RUNNING) & (Step.lease_until < time.time())
    return (Step.lane == lane) & ((Step.status == Status.QUEUED) | expired)


def _next_step(lane: Lane) -> Select:
    """From the job with the fewest steps running, so that a new job gets the next free thread."""
    other = aliased(Step)
    running = select(func.count()).where(other.job_id == Step.job_id, other.status == Status.RUNNING)
    order = running.scalar_subquery(), Step.job_id, Step.share.desc(), Step.id
    return select(Step.id, Step.job_id).where(_claimable(lane)).order_by(*order).limit(1)


def _lock(session: Session, job_id: str) -> Job | None:
    """An UPDATE, since SQLite has no SELECT FOR UPDATE."""
    return session.scalar(update(Job).filter_by(id=job_id).values(progress=Job.progress).returning(Job))


def _write(session: Session, step: Step, **values: object) -> bool:
    job = _lock(session, step.job_id)
    mine = update(Step).filter_by(id=step.id, attempt=step.attempt, status=Status.RUNNING)
    if not job or not session.scalar(mine.values(**values).returning(Step.id)):
        return False
    done = session.scalar(select(func.sum(Step.share * Step.progress)).filter_by(job_id=job.id)) or 0
    job.progress = max(job.progress, min(round(done, 4), 0.99))
    return True
