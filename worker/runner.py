"""Running one lane's steps in threads, and keeping their leases alive."""

import logging
import os
import socket
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from threading import Lock, Thread
from typing import Any, TypeVar

from sqlalchemy import delete, select

from app.jobs.broker import wake
from app.jobs.kinds import KINDS
from app.jobs.queue import WORKER_SILENCE
from app.jobs.service import Service
from app.runtime.logs import logging_for
from app.runtime.problems import Problem, Refusal
from app.store.archive import Archiver
from app.store.outages import outage
from app.store.tables import ACTIVE, Job, Lane, Worker
from models.base.errors import DataError
from models.base.notices import Notice
from models.base.record import Record
from worker import leases
from worker.jobs import load_steps
from worker.steps import Abandoned, Context, Memo

T = TypeVar("T")

BEAT = 0.25  # seconds between reports of progress and looks for cancellation
BEATS_BETWEEN_SWEEPS = 4
MOST_WOKEN = 64
SPARE_THREADS = 2  # in the long lane, for jobs that would otherwise wait behind others' chains
RETRY_PAUSES = (0.1, 0.4, 1.5, 4)  # in leases
STEPS = load_steps()

FORGOTTEN_AFTER = 100 * WORKER_SILENCE  # seconds, by when a silent worker is surely gone

log = logging.getLogger(__name__)


class Runner:
    def __init__(self, service: Service, lane: Lane, threads: int) -> None:
        self.id = f"{socket.gethostname()}:{os.getpid()}:{uuid.uuid4().hex[:8]}"
        self.lane = lane
        self.threads = threads
        self.store = service.store
        self.celery = service.celery
        self.settings = service.settings
        self.budget = service.budget
        self.lease = service.settings.lease_seconds
        self.running: dict[int, Context] = {}
        self.memos: dict[str, Memo] = {}
        self.stopping = False
        self._claiming = Lock()
        self._started = Lock()
        self._last_beat = time.time()
        self._take_over_from = 0.0

    def start(self) -> None:
        """Start the threads that renew leases and stand by. A second call does nothing."""
        if self._started.acquire(blocking=False):
            self._last_beat = time.time()
            Thread(target=self._keep_alive, daemon=True).start()
            for _ in range(SPARE_THREADS if self.lane == Lane.LONG else 0):
                Thread(target=self._stand_by, daemon=True).start()

    def drain(self, spare: bool = False) -> None:
        """Run steps until the lane has none waiting."""
        try:
            while context := self._claim(spare):
                try:
                    with logging_for(job_id=context.job.id):
                        self._run(context)
                finally:
                    del self.running[id(context)]
                self.store.tidy(context.job.id)
        except Exception as error:
            _report(error)

    def stop(self) -> None:
        """Hand back what is running, so that nobody has to wait for its leases to expire."""
        self.stopping = True
        with self._claiming, suppress(Exception):
            for context in list(self.running.values()):
                leases.release(self.store, context.step)
            with self.store.transaction() as session:
                session.execute(delete(Worker).filter_by(id=self.id))

    def _stand_by(self) -> None:
        """Look for steps now and then, as a spare thread. It hears no message, so that idle workers come first."""
        while not self.stopping:
            time.sleep(BEAT * BEATS_BETWEEN_SWEEPS)
            self.drain(spare=True)

    def _claim(self, spare: bool) -> Context | None:
        with self._claiming:
            steps = [context.step for context in list(self.running.values())]
            needless_spare = spare and len(steps) < self.threads
            if self.stopping or needless_spare or any(map(leases.runs_alone, steps)):
                return None
            take_over = self._take_over_from < time.time() < self._last_beat + self.lease
            claimed = leases.claim(
                self.store, self.lane, self.lease, busy=bool(steps), spare=spare, take_over=take_over
            )
            if not claimed:
                return None
            job, step = claimed
            memo = self.memos.setdefault(job.id, Memo(Archiver(self.store.blobs, job.id)))
            context = Context(self.store, job, step, memo)
            self.running[id(context)] = context
            return context

    def _run(self, context: Context) -> None:
        job = context.job
        step = context.step
        log.info("%s (attempt %d)", step.activity, step.attempt)
        try:
            made = self._retrying(context, lambda: self._act(context))
            outcome = self._retrying(context, lambda: context.pack(made)) if isinstance(made, Record) else made
            ready = self._retrying(context, lambda: leases.complete(self.store, job, step, outcome))
            if ready > 1:  # this thread takes one itself
                wake(self.celery, self.lane, min(ready - 1, MOST_WOKEN))
        except Abandoned:
            pass
        except Exception as error:
            problem = _explain(error, context)
            with suppress(Abandoned):
                self._retrying(context, lambda: leases.fail(self.store, step, problem))

    def _act(self, context: Context) -> Any:
        """Return what the step's action returns, run within the worker's budget."""
        job = context.job
        step = context.step
        if step.stage == 0:
            KINDS[job.kind].admit(self.budget, self.store, job)
        with self.budget.in_force():
            return getattr(STEPS[job.kind], step.action)(context, **step.arguments)

    def _retrying(self, context: Context, work: Callable[[], T]) -> T:
        """Try again after an outage. A pause lasts until the database answers, however long that takes."""
        for pause in RETRY_PAUSES:
            try:
                return work()
            except Exception as error:
                if not outage(error):
                    raise
                _report(error)
            until = time.time() + pause * self.lease
            while self._last_beat < until and not context.abandoned:
                time.sleep(BEAT)
            context.progress(context.share_done)
        return work()

    def _keep_alive(self) -> None:
        while not self.stopping:
            try:
                self._sweep()
                for _ in range(BEATS_BETWEEN_SWEEPS):
                    self._beat()
                    time.sleep(BEAT)
            except Exception as error:
                _report(error)
                time.sleep(BEATS_BETWEEN_SWEEPS * BEAT)

    def _beat(self) -> None:
        for context in list(self.running.values()):
            context.abandoned |= not leases.renew(self.store, context.step, self.lease, context.share_done)
        if time.time() > self._last_beat + self.lease:  # the database may have been away for all, so let them renew
            self._take_over_from = time.time() + self.lease
        self._last_beat = time.time()

    def _sweep(self) -> None:
        """Show a sign of life, free ended jobs' memory, and make up for lost messages and dead workers."""
        remembered = set(self.memos)
        with self.store.locking() as session:
            active = set(session.scalars(select(Job.id).where(Job.id.in_(remembered), Job.status.in_(ACTIVE))))
            session.merge(Worker(id=self.id, lane=self.lane, seen_at=time.time()))
            session.execute(delete(Worker).where(Worker.seen_at < time.time() - FORGOTTEN_AFTER))
        for job_id in remembered - active:
            del self.memos[job_id]
        leases.end_overdue(self.store, self.settings.max_job_seconds)
        idle = self.threads - len(self.running)
        if idle > 0 and leases.has_work(self.store, self.lane):
            wake(self.celery, self.lane, idle)


def _explain(error: Exception, context: Context) -> Problem:
    if isinstance(error, DataError):
        return Problem.of(422, error.notice)
    if isinstance(error, Refusal):
        return error.problem
    problem = outage(error)
    if problem:
        return problem
    activity = context.step.activity
    if isinstance(error, MemoryError):
        notice = Notice("out_of_memory", "The worker ran out of memory at '{activity}'.", activity=activity)
        return Problem.of(500, notice)
    log.error("%s failed at '%s'", context.job.id, activity, exc_info=error)
    notice = Notice(
        "worker_failed",
        "The worker failed at '{activity}' ({error}). Its log has the cause.",
        activity=activity,
        error=type(error).__name__,
    )
    return Problem.of(500, notice)


def _report(error: Exception) -> None:
    problem = outage(error)
    if problem:
        log.warning("%s", problem.detail)
    else:
        log.error("The worker met an unexpected error", exc_info=error)
