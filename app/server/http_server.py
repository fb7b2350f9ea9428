"""The HTTP server, which is one process with its workers' supervisor."""

import gc
import socket
import time
from functools import partial
from threading import Thread
from typing import Any

import uvicorn

from app.jobs import queue as jobs
from app.jobs.service import Service
from app.server.application import create_app
from app.server.connections import LimitedConnection
from app.server.warmup import warm_up_predictions, warm_up_readers
from models.numerics.threads import use_cores

MOST_QUEUED_BYTES = 2**16  # unsent, in a socket. The system's own megabytes would make a slow reader look silent
SHUTDOWN_SECONDS = 5  # for requests that are under way
POLL_SECONDS = 0.2


def serve(service: Service, listener: socket.socket) -> None:
    """Answer requests until SIGINT or SIGTERM."""
    use_cores(service.settings.threads)
    Thread(target=_warm_up, args=[service], daemon=True).start()
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NOTSENT_LOWAT, MOST_QUEUED_BYTES)
    connection: Any = partial(LimitedConnection, silence_seconds=service.settings.max_silence_seconds)
    config = uvicorn.Config(
        create_app(service),
        http=connection,
        ws="none",
        log_config=None,
        access_log=False,
        timeout_graceful_shutdown=SHUTDOWN_SECONDS,
    )
    uvicorn.Server(config).run([listener])


def _warm_up(service: Service) -> None:
    """Warm up once the workers have, since their compiled kernels are then in the cache."""
    while jobs.unserved_lanes(service.store):
        time.sleep(POLL_SECONDS)
    warm_up_readers()
    warm_up_predictions()
    warm_up_predictions(fractional=True)
    gc.collect()
    gc.freeze()  # or each collection would walk through all that Numba loaded, and stall predictions
