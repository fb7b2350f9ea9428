"""Prometheus metrics. Requests are this process's; jobs and workers are the whole deployment's, from SQL."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import get_args

from fastapi import APIRouter, Depends, Response
from fastapi.responses import PlainTextResponse
from fastapi.security import HTTPBearer
from prometheus_client import Metric, generate_latest
from prometheus_client.core import GaugeMetricFamily
from sqlalchemy import func, select
from sqlalchemy.exc import SQLAlchemyError

from app.http.context import TheStore
from app.http.document import PROBLEMS
from app.http.job_view import JobStatus
from app.http.middleware.tallies import request_metrics
from app.jobs.kinds import KINDS
from app.jobs.queue import warm_workers
from app.runtime.problems import Problem
from app.store import Store
from app.store.tables import Job, Lane, Status, Step, now, utc

router = APIRouter(tags=["health"], dependencies=[Depends(HTTPBearer(auto_error=False))], responses=PROBLEMS)


@router.get("/metrics", response_class=PlainTextResponse, responses={"4XX": {"model": Problem}})
def get_metrics(store: TheStore) -> Response:
    """In Prometheus's text format."""
    return Response(generate_latest(_Scrape(store)), media_type="text/plain; version=0.0.4")


@dataclass
class _Scrape:
    store: Store

    def collect(self) -> Iterator[Metric]:
        """Yield the metrics as they stand now."""
        yield from request_metrics()
        try:
            work = _work(self.store)
        except SQLAlchemyError:
            work = []
        yield from work
        yield GaugeMetricFamily("roya_database_up", "Whether the database answered this scrape", bool(work))


def _work(store: Store) -> list[Metric]:
    by_status = select(Job.kind, Job.status, func.count(), func.min(Job.created_at)).group_by(Job.kind, Job.status)
    with store.transaction() as session:
        groups = session.execute(by_status).all()
        steps = Counter(session.scalars(select(Step.lane).filter_by(status=Status.QUEUED)))
    counts = dict.fromkeys(product(sorted(KINDS), get_args(JobStatus)), 0)
    waits = dict.fromkeys(Lane, 0.0)
    for kind, status, count, oldest in groups:
        counts[kind, status] = count
        if status == Status.QUEUED:
            wait = now() - utc(oldest)
            lane = KINDS[kind].lane
            waits[lane] = max(waits[lane], wait.total_seconds())
    jobs = GaugeMetricFamily("roya_jobs", "Stored jobs", labels=["kind", "status"])
    for labels, count in counts.items():
        jobs.add_metric(labels, count)
    return [
        jobs,
        _by_lane("roya_queued_steps", "Steps that wait for a worker", steps),
        _by_lane("roya_oldest_wait_seconds", "The age of the oldest job that has not started", waits),
        _by_lane("roya_warm_workers", "Workers that are ready for steps", warm_workers(store)),
    ]


def _by_lane(name: str, meaning: str, values: Counter[Lane] | dict[Lane, float]) -> Metric:
    gauge = GaugeMetricFamily(name, meaning, labels=["lane"])
    for lane in Lane:
        gauge.add_metric([lane], values[lane])
    return gauge
