"""What every route that starts work shares: 202, `?wait=` and `Idempotency-Key`."""

import asyncio
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

from fastapi import Depends, Header, Query, Response
from pydantic import BaseModel
from sqlalchemy.exc import IntegrityError
from starlette.concurrency import run_in_threadpool

from app.http.context import TheService
from app.http.idempotency import fingerprint, original_job
from app.http.job_view import JobView
from app.jobs import queue as jobs
from app.jobs.broker import wake
from app.jobs.kinds import JobKind
from app.runtime.budget import Budget
from app.runtime.problems import Refusal
from app.store import Store
from app.store.tables import ACTIVE, Job, new_id
from models.base.errors import DataError

# Between looks at a job that is awaited.
PAUSE_SHARE = 0.02  # of the wait so far, which is then the most that looking adds to it
SHORTEST_PAUSE = 0.01  # seconds, to spare the database
LONGEST_PAUSE = 0.25  # seconds, so that a long job's end is still seen promptly

R = TypeVar("R", bound=BaseModel)
Wait = Annotated[float, Query(ge=0, le=86_400, description="Seconds to wait for the job to end")]

STARTS_A_JOB: dict[str, Any] = {
    "status_code": 202,
    "response_description": "The job, which has not ended yet",
    "responses": {200: {"model": JobView, "description": "The job, which has ended: see its `status`"}},
}


async def awaited(store: Store, job: Job, seconds: float) -> Job:
    """Return the job as it stands when it ends or the time is up."""
    start = time.monotonic()
    while job.status in ACTIVE:
        elapsed = time.monotonic() - start
        if elapsed >= seconds:
            break
        pause = min(max(PAUSE_SHARE * elapsed, SHORTEST_PAUSE), LONGEST_PAUSE)
        await asyncio.sleep(min(pause, seconds - elapsed))
        job = await run_in_threadpool(store.get, Job, job.id)
    return job


@dataclass
class _Starter:
    service: TheService
    response: Response
    wait: Wait = 0
    idempotency_key: Annotated[str | None, Header(max_length=255, description="Makes a retry safe")] = None

    @property
    def budget(self) -> Budget:
        return Budget.of_any_worker(self.service.settings)

    async def start(
        self,
        kind: JobKind[R, Any],
        request: R,
        uses: Iterable[str | None],
        check: Callable[[Store, R], object] | None = None,
        job_id: str | None = None,
    ) -> JobView:
        """Queue a job, or find the one that this request repeats, and wait as long as was asked."""
        job = Job(
            id=job_id or new_id("job"),
            kind=kind.name,
            request=request.model_dump(mode="json"),
            uses=[*filter(None, uses), fingerprint(request)],
            idempotency_key=self.idempotency_key or None,
        )
        job = await run_in_threadpool(self._submit, job, request, check)
        await run_in_threadpool(wake, self.service.celery, kind.lane)
        job = await awaited(self.service.store, job, self.wait)
        self.response.status_code = 202 if job.status in ACTIVE else 200
        self.response.headers["Location"] = f"/v1/jobs/{job.id}"
        return JobView.of(job)

    def _submit(self, job: Job, request: R, check: Callable[[Store, R], object] | None) -> Job:
        """Check a request and queue its job, or return the job that it repeats.

        A retry gets the original job whatever refuses it now: its key, a full queue, or a dataset deleted since.
        """
        store = self.service.store
        try:
            if check:
                check(store, request)
            return jobs.submit(store, job, self.service.settings.max_queued_jobs)
        except (IntegrityError, Refusal, DataError):
            store.blobs.remove(job.id)
            earlier = original_job(store, job.idempotency_key, job.kind, request)
            if earlier:
                return earlier
            raise


Starter = Annotated[_Starter, Depends()]
