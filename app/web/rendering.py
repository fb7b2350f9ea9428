"""Pictures of charts. vl-convert holds the GIL while it works, so it runs in a process of its own."""

import subprocess
from functools import lru_cache
from multiprocessing import Pipe
from threading import Lock
from typing import Literal

from app.runtime.problems import Refusal
from app.runtime.processes import python


class _Painter:
    def __init__(self) -> None:
        self.connection, theirs = Pipe()
        with theirs:
            command = python("-m", "app.web.painter")
            self.process = subprocess.Popen(command, stdin=theirs.fileno(), stdout=subprocess.DEVNULL)

    def close(self) -> None:
        """End the process."""
        self.connection.close()
        self.process.kill()
        self.process.wait()


_painter: _Painter | None = None
_painting = Lock()


@lru_cache(maxsize=256)
def render(spec: str, format: Literal["svg", "png"]) -> bytes:
    """Return the picture of a Vega-Lite specification."""
    global _painter
    with _painting:
        for _ in range(2):  # the last painter may have left for want of work
            _painter = _painter or _Painter()
            try:
                _painter.connection.send_bytes(f"{format} {spec}".encode())
                return _painter.connection.recv_bytes()
            except (EOFError, OSError):
                _painter.close()
                _painter = None
    raise Refusal(
        503,
        "chart_not_drawn",
        "The chart could not be drawn, and the server's log says why. {query} gives its data.",
        query="`format=json`",
    )
