"""The key, its scope and its rate are checked before any of a body is read. What may change something is audited.

The key is checked again when the body has arrived, which a client can put off for long.
"""

import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

from sqlalchemy import update
from sqlalchemy.exc import OperationalError
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.http.access import cookies
from app.http.access.keyring import Caller, Keyring, bearer_digest
from app.http.access.scopes import needed_scope, require_scope
from app.http.errors import problem_response, while_reading_body
from app.http.middleware.bodies import limited
from app.jobs.service import Service
from app.runtime.problems import Refusal
from app.store.tables import AuditEntry, new_id

LONGEST_ACTION = 300  # characters, so that no request can swell the audit log
OPEN_PATHS = {"/", "/healthz", "/readyz", "/docs", "/redoc", "/openapi.json", "/v1/session"}
OPEN_FOLDERS = ("/static-offline-docs/", "/static/")
TARGET = re.compile(r"/v1/[\w-]+/([\w.-]{1,100})(/.*)?")

Identify = Callable[[], Awaitable[Caller]]


class Gate:
    def __init__(self, app: ASGIApp, service: Service, keyring: Keyring) -> None:
        self.app = app
        self.store = service.store
        self.settings = service.settings
        self.keyring = keyring

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"] in OPEN_PATHS or scope["path"].startswith(OPEN_FOLDERS):
            return await self.app(scope, receive, send)
        headers = dict(scope["headers"])
        needed = needed_scope(scope["method"], scope["path"])
        only_reads = scope["method"] in ("GET", "HEAD")
        try:
            identify = self._identifier(scope, headers)
            caller = await identify()
            scope["key_name"] = caller.name
            scope["key_scope"] = caller.scope
            self.keyring.pace(caller)
            if needed in ("write", "admin") and not only_reads:
                send = await self._audited(scope, caller, send)
            require_scope(caller.name, caller.scope, needed)
            receive = limited(receive, scope["path"], headers, self.settings)
            if not only_reads:
                receive = _identifying_again(receive, identify)
        except Refusal as refusal:
            response = problem_response(refusal.problem, refusal.headers)
            return await response(scope, receive, send)
        return await self.app(scope, receive, send)

    def _identifier(self, scope: Scope, headers: dict[bytes, bytes]) -> Identify:
        authorization = headers.get(b"authorization", b"")
        if not authorization and cookies.NAME.encode() in headers.get(b"cookie", b""):
            return partial(self.keyring.signed_in, Request(scope))
        return partial(self.keyring.holder, bearer_digest(authorization.decode("latin-1")))

    async def _audited(self, scope: Scope, caller: Caller, send: Send) -> Send:
        """Write an audit entry, and return a `send` that completes it from the reply. So no change lacks one."""
        action = "".join(filter(str.isprintable, f"{scope['method']} {scope['path']}"[:LONGEST_ACTION]))
        entry = AuditEntry(id=new_id("audit"), key_id=caller.key_id, who=caller.name, action=action)
        entry.request_id = scope["request_id"]
        entry.target = _target(scope["path"])

        def begin() -> None:
            with self.store.transaction() as session:
                session.add(entry)

        def complete(status: int, target: str | None) -> None:
            with suppress(OperationalError), self.store.transaction() as session:
                session.execute(update(AuditEntry).filter_by(id=entry.id).values(status=status, target=target))

        async def completing(message: Message) -> None:
            if message["type"] == "http.response.start":
                made = _target(Headers(raw=message["headers"]).get("location", ""))
                await run_in_threadpool(complete, message["status"], made or entry.target)
            await send(message)

        try:
            await run_in_threadpool(begin)
        except OperationalError:
            raise Refusal(503, "database_unreachable", "The database cannot be reached.", retry_after=2) from None
        return completing


def _identifying_again(receive: Receive, identify: Identify) -> Receive:
    async def checked() -> Message:
        message = await receive()
        if message["type"] == "http.request" and not message.get("more_body"):
            try:
                await identify()
            except Refusal as refusal:
                raise while_reading_body(refusal) from None
        return message

    return checked


def _target(path: str) -> str | None:
    """Return the ID in a path such as /v1/models/ID/predict."""
    found = TARGET.fullmatch(path)
    return found[1] if found else None
