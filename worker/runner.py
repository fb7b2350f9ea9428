"""Running one lane's steps in threads, and keeping their leases alive."""

import logging
import os
import socket
import time
import uuid
from contextlib import suppress
from threading import Thread

from sqlalchemy import delete, select
from sqlalchemy.exc import OperationalError

from app.broker import wake
from app.problems import Problem, Refusal
from app.service import Service
from app.store.archive import Archiver
from app.store.jobs import WORKER_SILENCE
from app.store.tables import ACTIVE, Job, Lane, Worker
from models.errors import DataError
from models.record import Record
from worker import leases
from worker.jobs import KINDS
from worker.steps import Abandoned, Context, Memo

BEAT = 0.25  # seconds between reports of progress and looks for cancellation
BEATS_BETWEEN_SWEEPS = 4
MOST_WOKEN = 64

log = logging.getLogger(__name__)


class Runner:
    def __init__(self, service: Service, lane: Lane, threads: int) -> None:
        self.id = f"{socket.gethostname()}:{os.getpid()}:{uuid.uuid4().hex[:8]}"
        self.lane, self.threads = lane, threads
        self.store, self.celery, self.lease = service.store, service.celery, service.settings.lease_seconds
        self.running: dict[int, Context] = {}
        self.memos: dict[str, Memo] = {}
        self.stopping = False
        self._keeper = Thread(target=self._keep_alive, daemon=True)

    def drain(self) -> None:
        """Run steps until the lane has none waiting."""
        while not self.stopping and (claimed := leases.claim(self.store, self.lane, self.lease)):
            job, step = claimed
            memo = self.memos.setdefault(job.id, Memo(Archiver(self.store.blobs, job.id)))
            context = Context(self.store, job, step, memo)
            self.running[id(context)] = context
            try:
                self._run(context)
            finally:
                del self.running[id(context)]
            self.store.tidy(job.id)

    def _run(self, context: Context) -> None:
        job, step = context.job, context.step
        try:
            outcome = getattr(KINDS[job.kind], step.action)(context, **step.arguments)
            outcome = context.pack(outcome) if isinstance(outcome, Record) else outcome
        except Abandoned:
            pass
        except OperationalError:
            log.exception("%s lost the database. Its step runs again when the lease expires", job.id)
        except (DataError, Refusal) as error:
            leases.fail(self.store, step, error.problem if isinstance(error, Refusal) else Problem.of(422, str(error)))
        except Exception as error:
            log.exception("%s failed at '%s'", job.id, step.activity)
            detail = f"The worker failed at '{step.activity}' ({type(error).__name__}). Its log has the cause."
            leases.fail(self.store, step, Problem.of(500, detail))
        else:
            if (ready := leases.complete(self.store, job, step, outcome)) > 1:
                wake(self.celery, self.lane, min(ready - 1, MOST_WOKEN))

    def start_keeping_alive(self) -> None:
        if not self._keeper.is_alive():
            self._keeper.start()

    def _keep_alive(self) -> None:
        while not self.stopping:
            try:
                self._sweep()
                for _ in range(BEATS_BETWEEN_SWEEPS):
                    time.sleep(BEAT)
                    for context in list(self.running.values()):
                        context.abandoned |= not leases.renew(self.store, context.step, self.lease, context.share_done)
            except Exception:
                log.exception("The database cannot be reached")
                time.sleep(1)

    def _sweep(self) -> None:
        """Show a sign of life, free ended jobs' memory, and make up for lost messages and dead workers."""
        remembered = set(self.memos)
        with self.store.locking() as session:
            active = set(session.scalars(select(Job.id).where(Job.id.in_(remembered), Job.status.in_(ACTIVE))))
            session.merge(Worker(id=self.id, lane=self.lane, seen_at=time.time()))
            session.execute(delete(Worker).where(Worker.seen_at < time.time() - 100 * WORKER_SILENCE))
        for job_id in remembered - active:
            del self.memos[job_id]
        if (idle := self.threads - len(self.running)) and leases.has_work(self.store, self.lane):
            wake(self.celery, self.lane, idle)

    def stop(self) -> None:
        """Hand back what is running, so that nobody has to wait for its leases to expire."""
        self.stopping = True
        with suppress(Exception):
            for context in list(self.running.values()):
                leases.release(self.store, context.step)
            with self.store.transaction() as session:
                session.execute(delete(Worker).filter_by(id=self.id))
