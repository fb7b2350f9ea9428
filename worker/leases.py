"""Claiming, renewing and completing steps.

Every write first locks the job's row, which orders the writers, and then names the step's attempt. So a step can be
started twice, after a crash or a stall, and is completed once.
"""

import time

from sqlalchemy import ColumnElement, case, exists, func, select, update
from sqlalchemy.orm import Session, aliased

from app.jobs import queue as jobs
from app.runtime.problems import Problem
from app.store import Store
from app.store.tables import ACTIVE, Job, Lane, Status, Step, now, utc
from models.base.notices import Notice
from worker.steps import Done, Plan

MOST_PROGRESS = 0.99  # of a running job: only one that has succeeded shows 1
MAX_CRASHES = 3
_CRASHES = Step.crashes + case((Step.status == Status.RUNNING, 1), else_=0)  # of a claimable step, with the latest


def has_work(store: Store, lane: Lane) -> bool:
    """Return whether the lane has a step that can be claimed."""
    with store.transaction() as session:
        return bool(session.scalar(select(exists().where(_claimable(lane)))))


def runs_alone(step: Step) -> bool:
    """Return whether this is the step's last try. A crash counts against all of a worker's steps, so it runs alone."""
    return step.crashes >= MAX_CRASHES - 1


def claim(
    store: Store, lane: Lane, seconds: float, *, busy: bool = False, spare: bool = False, take_over: bool = True
) -> tuple[Job, Step] | None:
    """Return the next step and its job, with a lease on the step.

    A `busy` worker gets none while the next must run alone, and so empties. A `spare` thread serves only jobs that
    have no step running. Without `take_over`, expired leases are left to their holders.
    """
    wanted = _claimable(lane) if take_over else _claimable(lane) & (Step.status == Status.QUEUED)
    if spare:
        wanted &= (_running_beside() == 0) & (_CRASHES < MAX_CRASHES - 1)
    order = _running_beside(), _CRASHES.desc(), Step.job_id, Step.share.desc(), Step.id
    while True:
        with store.locking() as session:
            found = session.execute(select(Step.id, Step.job_id).where(wanted).order_by(*order).limit(1)).first()
            if not found:
                return None
            job = _lock(session, found.job_id)
            row = session.execute(select(Step, _CRASHES).where(Step.id == found.id, wanted)).first()
            if not job or not row:
                continue
            step, crashes = row
            if busy and crashes == MAX_CRASHES - 1:
                return None
            if crashes < MAX_CRASHES:
                step.status = Status.RUNNING
                step.attempt += 1
                step.crashes = crashes
                step.lease_until = time.time() + seconds
                job.status = Status.RUNNING
                job.activity = step.activity
                job.started_at = job.started_at or now()
                return job, step
            notice = Notice(
                "worker_died",
                "A worker died {times} times at '{activity}'. It may need more memory.",
                times=MAX_CRASHES,
                activity=step.activity,
            )
            jobs.end(session, job.id, Status.FAILED, error=Problem.of(500, notice).model_dump())
        store.tidy(job.id)


def end_overdue(store: Store, seconds: float) -> None:
    """Fail the jobs that started more than `seconds` ago."""
    with store.transaction() as session:
        running = session.execute(select(Job.id, Job.started_at).filter_by(status=Status.RUNNING)).all()
    notice = Notice(
        "job_overdue",
        "The job ran for over {seconds:,g} seconds. Ask for less, or raise ROYA_MAX_JOB_SECONDS.",
        seconds=seconds,
    )
    for job_id, started in running:
        if started and (now() - utc(started)).total_seconds() > seconds:
            with store.locking() as session:
                jobs.end(session, job_id, Status.FAILED, error=Problem.of(422, notice).model_dump())
            store.tidy(job_id)


def renew(store: Store, step: Step, seconds: float, progress: float) -> bool:
    """Extend a step's lease and record its progress. Return whether the step is still this attempt's."""
    with store.locking() as session:
        return _write(session, step, lease_until=time.time() + seconds, progress=progress)


def release(store: Store, step: Step) -> None:
    """Hand a step back, as a worker that is told to stop does."""
    with store.locking() as session:
        _write(session, step, status=Status.QUEUED)


def fail(store: Store, step: Step, problem: Problem) -> None:
    """End the step's job with this problem, unless the step is no longer this attempt's."""
    with store.locking() as session:
        if _write(session, step, status=Status.FAILED):
            jobs.end(session, step.job_id, Status.FAILED, error=problem.model_dump())


def complete(store: Store, job: Job, step: Step, outcome: Plan | bytes | Done) -> int:
    """Record a step's outcome, and return how many steps that made ready."""
    changes: dict[str, object] = {}
    if isinstance(outcome, Plan):
        changes["share"] = 0  # the planned steps make up the whole of the job's progress
    elif isinstance(outcome, bytes):
        changes["output"] = outcome
    with store.locking() as session:
        if not _write(session, step, status=Status.SUCCEEDED, progress=1, **changes):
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


def _running_beside() -> ColumnElement[int]:
    """How many steps of a step's job are running. The job with the fewest gets the next free thread."""
    other = aliased(Step)
    alive = (other.status == Status.RUNNING) & (other.lease_until >= time.time())
    return select(func.count()).where(other.job_id == Step.job_id, alive).scalar_subquery()


def _lock(session: Session, job_id: str) -> Job | None:
    """Lock a job's row and return the job. It takes an UPDATE, since SQLite has no SELECT FOR UPDATE."""
    return session.scalar(update(Job).filter_by(id=job_id).values(progress=Job.progress).returning(Job))


def _write(session: Session, step: Step, **values: object) -> bool:
    """Change a step and its job's progress, and return whether the step is still this attempt's."""
    job = _lock(session, step.job_id)
    mine = update(Step).filter_by(id=step.id, attempt=step.attempt, status=Status.RUNNING)
    if not job or not session.scalar(mine.values(**values).returning(Step.id)):
        return False
    done = session.scalar(select(func.sum(Step.share * Step.progress)).filter_by(job_id=job.id)) or 0
    job.progress = max(job.progress, min(round(done, 4), MOST_PROGRESS))
    return True
