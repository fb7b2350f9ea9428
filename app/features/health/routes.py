"""Probes, which need no key."""

from fastapi import APIRouter

from app.http.context import TheStore
from app.jobs.queue import unserved_lanes
from app.runtime import scratch
from app.runtime.problems import Problem, Refusal
from app.store.outages import SCRATCH_FULL

router = APIRouter(tags=["health"])


@router.get("/healthz")
async def is_alive() -> dict[str, str]:
    return {"status": "ok"}


@router.get("/readyz", responses={503: {"model": Problem}})
def is_ready(store: TheStore) -> dict[str, str]:
    """Succeeds once each lane has a warm worker, and while the temporary folder has room."""
    if not scratch.has_room():
        raise Refusal(503, "temporary_folder_full", "{cause}", cause=SCRATCH_FULL)
    unserved = unserved_lanes(store)
    if unserved:
        raise Refusal(
            503,
            "no_warm_worker",
            "No worker is warm yet for {lanes} jobs. Wait, or start {command}.",
            lanes=" or ".join(unserved),
            command="`roya worker`",
        )
    return {"status": "ready"}
