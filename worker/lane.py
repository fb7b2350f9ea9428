"""One lane's Celery worker. It stops when its standard input closes."""

import logging
import os
import signal
import time
from contextlib import suppress
from itertools import count
from threading import Thread

from sqlalchemy.exc import OperationalError

from app.jobs.broker import WAKE_TASK
from app.jobs.service import Service
from app.runtime import logs
from app.runtime.settings import Settings
from app.server.supervisor import when_parent_exits
from app.server.warmup import warm_up_predictions, warm_up_readers, warm_up_training
from app.store.database import is_migrated
from app.store.tables import Lane
from models.numerics.threads import cores, use_cores
from worker.cleaning import keep_clean
from worker.deliveries import start_delivering
from worker.runner import Runner

LOOK = 0.1  # seconds between looks at a database that is not ready
LOOKS_BETWEEN_WARNINGS = 100

QUICK_THREADS = 4
STOP_SECONDS = 5


def main(lane: Lane) -> None:
    """Warm up, wait for the database, then run the lane's steps until told to stop."""
    settings = Settings()
    logs.configure(settings)
    service = Service(settings)
    use_cores(service.settings.threads)
    if lane == Lane.LONG:
        os.nice(10)  # so that predictions stay quick while a training runs
    runner = Runner(service, lane, cores() if lane == Lane.LONG else QUICK_THREADS)
    for stop_signal in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop_signal, lambda *_: Thread(target=_stop, args=[runner]).start())
    when_parent_exits(lambda: _stop(runner))

    if lane == Lane.LONG:
        warm_up_training()
    else:
        warm_up_readers()
        warm_up_predictions()
    _await_database(service)

    if lane == Lane.QUICK:
        Thread(target=keep_clean, args=[service.store], daemon=True).start()
        start_delivering(service.store)

    @service.celery.task(name=WAKE_TASK)
    def drain() -> None:
        runner.drain()

    service.celery.WorkController(
        hostname=f"{lane}@{runner.id}",
        queues=[lane.value],
        pool_cls="threads",
        concurrency=runner.threads,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
        ready_callback=lambda _: runner.start(),
    ).start()


def _await_database(service: Service) -> None:
    """Wait until the database answers and has today's schema."""
    for look in count(1):
        with suppress(OperationalError):
            if is_migrated(service.store.engine):
                break
        if look % LOOKS_BETWEEN_WARNINGS == 0:
            logging.warning("Waiting for the database, or for `roya migrate` or `roya serve` to bring it up to date.")
        time.sleep(LOOK)


def _stop(runner: Runner) -> None:
    stopping = Thread(target=runner.stop)
    stopping.start()
    stopping.join(STOP_SECONDS)  # the database may be silent
    os._exit(0)  # a thread in the middle of a fit cannot be joined
