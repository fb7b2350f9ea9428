"""Keeping a Celery worker process alive for each lane."""

import logging
import os
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from threading import Event, Thread

from app.runtime.processes import python
from app.runtime.scratch import remove_abandoned
from app.runtime.settings import Settings

POLL_SECONDS = 0.2

log = logging.getLogger(__name__)


@contextmanager
def supervised_workers(settings: Settings, lanes: Iterable[str] = ("long", "quick")) -> Iterator[None]:
    """Keep a worker running for each lane within the block, and restart any that exits."""
    stopping = Event()
    keepers = [Thread(target=_keep, args=(settings, lane, stopping), daemon=True) for lane in lanes]
    for keeper in keepers:
        keeper.start()
    try:
        yield
    finally:
        stopping.set()
        for keeper in keepers:
            keeper.join()


def when_parent_exits(stop: Callable[[], object]) -> None:
    """Call `stop` when this process's input closes, as it does however the parent ends, even by `kill -9`."""

    def watch() -> None:
        os.read(sys.stdin.fileno(), 1)
        stop()

    Thread(target=watch, daemon=True).start()


def _keep(settings: Settings, lane: str, stopping: Event) -> None:
    """Run a lane's worker, and start it again whenever it exits, until `stopping` is set."""
    command = python("-m", "worker", lane)
    while True:
        with subprocess.Popen(command, stdin=subprocess.PIPE, env=os.environ | settings.as_environment()) as worker:
            while worker.poll() is None and not stopping.wait(POLL_SECONDS):
                pass
        remove_abandoned()
        if stopping.wait(1):
            return
        log.warning("The %s lane's worker exited with status %s, and is being restarted.", lane, worker.returncode)
