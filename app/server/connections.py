"""HTTP connections with limits on their headers and on their silence, which Uvicorn's own lack."""

import asyncio
from typing import Any

from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from app.http.errors import problem_response
from app.runtime.problems import Problem
from models.base.notices import Notice

MOST_HEADER_BYTES = 2**16  # with the URL. It also bounds what lies between a body's chunks, and after them
LOOKS = 60  # at a connection, within the silence that it is allowed


class LimitedConnection(HttpToolsProtocol):
    """Only the time in which the client is awaited counts as silence, so a request may wait long for its reply."""

    def __init__(self, *arguments: Any, silence_seconds: float, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.silence_seconds = silence_seconds
        self.silent_looks = 0
        self.header_bytes = 0
        self.unsent_bytes = 0
        self.refused = False

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._look_later()

    def connection_lost(self, exc: Exception | None) -> None:
        self.next_look.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        """The parser keeps a header until it is whole, so it is given no more than there is room for."""
        while data and not self.refused and not self.transport.is_closing():
            room = MOST_HEADER_BYTES - self.header_bytes
            if not room:
                self._refuse_headers()
                return
            self.header_bytes += min(len(data), room)
            super().data_received(data[:room])
            data = data[room:]

    def on_headers_complete(self) -> None:
        self.header_bytes = 0
        self.silent_looks = 0
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self.header_bytes = 0
        if not self.cycle.response_complete:  # a body that was refused earns no more time
            self.silent_looks = 0
        super().on_body(body)

    def _refuse_headers(self) -> None:
        """What still comes is dropped. Closing at once would reset the connection before the client has read."""
        self.refused = True
        if self.cycle and not self.cycle.response_complete:
            self.transport.abort()
            return
        notice = Notice(
            "headers_too_large",
            "The URL and the headers are over {limit:,} bytes. Send data in the body.",
            limit=MOST_HEADER_BYTES,
        )
        response = problem_response(Problem.of(431, notice), {"Connection": "close"})
        headers = [b"%s: %s\r\n" % header for header in response.raw_headers]
        self.transport.write(b"".join([STATUS_LINE[431], *headers, b"\r\n", response.body]))
        self.transport.write_eof()

    def _look_later(self) -> None:
        self.next_look = self.loop.call_later(self.silence_seconds / LOOKS, self._look)

    def _look(self) -> None:
        """Close the connection if the client has neither sent nor read anything for LOOKS looks in a row."""
        unsent_bytes = self.transport.get_write_buffer_size()
        silent = unsent_bytes == self.unsent_bytes if unsent_bytes else self._awaits_request()
        self.unsent_bytes = unsent_bytes
        self.silent_looks = self.silent_looks + 1 if silent else 0
        if self.silent_looks < LOOKS:
            self._look_later()
        else:
            self.transport.abort()

    def _awaits_request(self) -> bool:
        """Whether headers are due, or a body that the client is free to send."""
        if not self.cycle or self.cycle.response_complete:
            return True
        held_back = self.flow.read_paused or self.cycle.waiting_for_100_continue
        return self.cycle.more_body and not held_back
