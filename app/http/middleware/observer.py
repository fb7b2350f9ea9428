"""Gives each request an ID, and logs and counts it. It is on every request's path, so it does little."""

import logging
import re
import secrets
import sys
import time
from contextlib import suppress
from functools import lru_cache

from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.http.middleware.tallies import count_request
from app.jobs.service import Service
from app.runtime.logs import Lines, logging_for

SANE_ID = re.compile(rb"[\w.:-]{1,64}")
JOBS = b"/v1/jobs/"
PREFIX = "/v1"
LONGEST_PATH = 200

log = logging.getLogger(__name__)


class Observer:
    def __init__(self, app: ASGIApp, service: Service) -> None:
        self.app = app
        self.lines = Lines(service.settings)
        self.redact = lru_cache(1024)(self.lines.redact)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        start = time.perf_counter()
        reply: Message = {}
        scope["request_id"] = request_id = self._request_id(scope)

        async def send_with_id(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), (b"x-request-id", request_id.encode())]
                reply.update(message)
            await send(message)

        with logging_for(request_id=request_id):
            try:
                return await self.app(scope, receive, send_with_id)
            except Exception as error:  # answered here, or the reply and the traceback would lack the ID
                log.exception("The request failed")
                if not reply:
                    response = await scope["app"].exception_handlers[Exception](Request(scope), error)
                    await response(scope, receive, send_with_id)
            finally:
                self._record(scope, reply, time.perf_counter() - start)

    def _request_id(self, scope: Scope) -> str:
        for name, value in scope["headers"]:
            if name == b"x-request-id" and SANE_ID.fullmatch(value):
                return self.lines.redact(value.decode())
        return secrets.token_hex(8)

    def _record(self, scope: Scope, reply: Message, seconds: float) -> None:
        status = reply.get("status", 499)  # as nginx calls a request that got no reply
        count_request(scope["method"], _template(scope), status, seconds)
        if not log.isEnabledFor(logging.INFO):
            return
        fields = {"status": status, "ms": round(1000 * seconds, 2), "request_id": scope["request_id"]}
        key_name = scope.get("key_name")
        if key_name:
            fields["key_name"] = key_name
        for name, value in reply.get("headers", ()):
            if name == b"location" and value.startswith(JOBS):
                fields["job_id"] = value.removeprefix(JOBS).decode()
        path = self.redact(scope["raw_path"][:LONGEST_PATH].decode("latin-1"))  # still escaped, so one line
        with suppress(OSError):  # past `logging`, which would take a fifth of a quick request's time
            sys.stderr.write(self.lines.line("INFO", "access", f"{scope['method']} {path}", fields) + "\n")


def _template(scope: Scope) -> str:
    """Return the route's whole path, such as /v1/jobs/{id}. The route itself knows only its router's part."""
    route = scope.get("route")
    if not route:
        return "unrouted"
    return PREFIX + route.path.removeprefix(PREFIX) if scope["path"].startswith(PREFIX) else route.path
