"""The whole service as a child process, for the length of a command."""

import os
import re
import secrets
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from app.cli.client import Client, Failure

START_SECONDS = 300
POLL_SECONDS = 0.05


@contextmanager
def embedded_service(
    data_dir: Path | None, environment: Mapping[str, str] = os.environ, workers: bool = True
) -> Iterator[Client]:
    """Start a service and yield its client, once any `workers` are warm. Its key is for this run alone."""
    key = secrets.token_urlsafe(32)
    command = [sys.executable, "-P", "-m", "app.cli", "serve", "--port=0", "--quiet", "--attached"]
    command += [f"--data-dir={data_dir}"] if data_dir else []
    environment = {**environment, "ROYA_API_KEY": key}
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=environment) as server:
        assert server.stdin and server.stdout
        try:
            url = re.search(r"http://\S+", server.stdout.readline())
            if not url:
                raise Failure("The embedded service did not start.")
            with Client(url[0], key) as client:
                deadline = time.monotonic() + START_SECONDS
                while workers and not client.is_ready():
                    if time.monotonic() > deadline:
                        raise Failure("The embedded service has no worker.")
                    time.sleep(POLL_SECONDS)
                yield client
        finally:
            server.stdin.close()
            server.wait()
