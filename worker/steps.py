"""What a job's actions are given, and what they may return."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from threading import Lock
from typing import Any, TypeVar

from pydantic import BaseModel
from sqlalchemy import select

from app.jobs.queue import Work
from app.store import Store
from app.store.archive import Archiver
from app.store.tables import Job, Resource, Status, Step
from models.base.record import Record

T = TypeVar("T")


class Abandoned(Exception):
    """The step is no longer this thread's: its job has ended, or another worker has taken it."""


@dataclass
class Memo:
    """What a job's steps share within one worker."""

    archiver: Archiver
    lock: Lock = field(default_factory=Lock)
    values: dict[Callable[..., Any], Any] = field(default_factory=dict)


@dataclass
class Context:
    store: Store
    job: Job
    step: Step
    memo: Memo
    share_done: float = 0.0
    abandoned: bool = False

    def progress(self, share_done: float) -> None:
        """Report the share of the step that is done. It raises `Abandoned` if the step should stop."""
        if self.abandoned:
            raise Abandoned
        self.share_done = share_done

    def shared(self, build: Callable[["Context"], T]) -> T:
        """Return `build(self)`, which each worker computes once for the job."""
        with self.memo.lock:
            if build not in self.memo.values:
                self.memo.values[build] = build(self)
            return self.memo.values[build]

    def pack(self, record: Record) -> bytes:
        """Return a record's archive. Its large arrays go to the job's blob folder."""
        return self.memo.archiver.pack(record)

    def outputs(self) -> list[Any]:
        """Return the records that earlier steps returned, in the order they were planned."""
        query = select(Step.output).filter_by(job_id=self.job.id, status=Status.SUCCEEDED).order_by(Step.id)
        with self.store.transaction() as session:
            contents = session.scalars(query).all()
        if not contents:
            raise Abandoned
        return [self.memo.archiver.unpack(content) for content in contents if content]


@dataclass(frozen=True)
class Plan:
    """More steps. A stage starts when the one before it has ended."""

    stages: list[list[Work]]


@dataclass(frozen=True)
class Done:
    """The job's end. Its products and its result are committed together."""

    products: Sequence[Resource]
    result: BaseModel
