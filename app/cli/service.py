"""Commands that run the service."""

import os
import signal
import socket
import sys
from contextlib import nullcontext, suppress
from ipaddress import ip_address
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from app.cli.options import DataDir
from app.runtime.processes import loading

if TYPE_CHECKING:
    from app.runtime.settings import Settings


def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    data_dir: DataDir = None,
    quiet: Annotated[bool, typer.Option("--quiet", help="Log only warnings and errors.")] = False,
    attached: Annotated[bool, typer.Option("--attached", hidden=True, help="Stop when the input closes.")] = False,
) -> None:
    """Run the API and, unless ROYA_BROKER_URL is set, its workers."""
    from app.server.supervisor import supervised_workers, when_parent_exits

    settings = settings_of(data_dir, quiet)
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        sys.exit(f"Cannot listen on {host}:{port}: {error.strerror}. Choose another --host or --port.")
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if attached:
        when_parent_exits(lambda: os.kill(os.getpid(), signal.SIGTERM))
    with suppress(KeyboardInterrupt), nullcontext() if settings.broker_url else supervised_workers(settings):
        with loading():
            from app.jobs.service import Service
            from app.server import http_server as server
            from app.store import database, keys, privacy

        privacy.close_to_others(settings)
        service = Service(settings)
        database.migrate(service.store.engine)
        url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        print(f"Roya is at {url} and its API's pages are at {url}/docs", flush=True)
        if not (settings.api_key or sys.stdout.isatty() or ip_address(listener.getsockname()[0]).is_loopback):
            print("No key is shown here, where it could be logged. `roya keys create` makes one.", flush=True)
        elif not settings.api_key:
            key = keys.make_first_key(service.store)
            if key:
                print(f"Your API key is shown only this once. Keep it:\n\n    export ROYA_API_KEY={key}\n", flush=True)
        server.serve(service, listener)


def worker(
    lane: Annotated[
        Literal["both", "long", "quick"], typer.Option(help="long: trainings. quick: imports and predictions.")
    ] = "both",
    check: Annotated[bool, typer.Option("--check", help="Only ask whether this host's workers are warm.")] = False,
    data_dir: DataDir = None,
) -> None:
    """Run Celery workers for the database and the broker of the ROYA_* settings."""
    from app.server.supervisor import supervised_workers

    settings = settings_of(data_dir)
    lanes = ["long", "quick"] if lane == "both" else [lane]
    if check:
        from app.jobs import queue as jobs
        from app.store import Store

        warm = jobs.warm_workers(Store(settings), socket.gethostname())
        cold = [each for each in lanes if each not in warm]
        sys.exit(f"No worker on this host is warm for {' or '.join(cold)} jobs." if cold else 0)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), supervised_workers(settings, lanes):
        signal.pause()


def migrate(data_dir: DataDir = None) -> None:
    """Bring the database's schema up to date. `serve` does so too."""
    from app.store import database, privacy

    settings = settings_of(data_dir)
    privacy.close_to_others(settings)
    database.migrate(database.connect(settings))


def settings_of(data_dir: Path | None, quiet: bool = False) -> "Settings":
    """Return the settings. It also sets up the log, so that no failure shows a password, and makes files private."""
    from pydantic import ValidationError

    from app.runtime import logs
    from app.runtime.settings import Settings

    try:
        settings = Settings(data_dir=data_dir) if data_dir else Settings()
    except ValidationError as error:
        faults = [f"ROYA_{str(fault['loc'][0]).upper()}: {fault['msg']}." for fault in error.errors()]
        sys.exit(f"Error: {' '.join(faults)}")
    if quiet:
        os.environ[logs.QUIET] = "1"
    logs.configure(settings)
    os.umask(0o077)  # workers and converters inherit it
    return settings
