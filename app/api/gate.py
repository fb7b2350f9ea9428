"""The key and the declared size are checked before any of a body is read."""

import secrets

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.api.errors import problem_response
from app.problems import Problem
from app.service import Service
from app.store import keys

OPEN_PATHS = {"/", "/healthz", "/readyz", "/docs", "/redoc", "/openapi.json"}
OPEN_FOLDER = "/static-offline-docs/"


class Gate:
    def __init__(self, app: ASGIApp, service: Service) -> None:
        self.app, self.service = app, service

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"] in OPEN_PATHS or scope["path"].startswith(OPEN_FOLDER):
            return await self.app(scope, receive, send)
        headers = Headers(scope=scope)
        problem, (limit, excess) = await self._check_key(headers), self._size_limit(headers)
        if not problem and int(headers.get("content-length", 0)) > limit:
            problem = Problem.of(413, f"{excess}.")
        app = problem_response(problem) if problem else self.app
        return await app(scope, _limited(receive, limit, excess), send)

    async def _check_key(self, headers: Headers) -> Problem | None:
        scheme, _, key = headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not (key := key.strip()):
            return Problem.of(401, "This needs an API key. Send it in the header `Authorization: Bearer KEY`.")
        configured = self.service.settings.api_key
        if configured and secrets.compare_digest(keys.digest(key), keys.digest(configured)):
            return None
        if await run_in_threadpool(keys.is_known, self.service.store, key):
            return None
        return Problem.of(401, "That API key is not known. Use the one shown at the first start, or ROYA_API_KEY.")

    def _size_limit(self, headers: Headers) -> tuple[int, str]:
        """The most bytes, and what to say of more."""
        setting = "max_upload_bytes" if headers.get("content-type", "").startswith("multipart/") else "max_json_bytes"
        limit = getattr(self.service.settings, setting)
        return limit, f"The body is over {limit:,} bytes. Send a gzipped file, or raise ROYA_{setting.upper()}"


def _limited(receive: Receive, limit: int, excess: str) -> Receive:
    """A chunked body declares no size, so it is counted as it comes."""
    size = 0

    async def counted() -> Message:
        nonlocal size
        message = await receive()
        size += len(message.get("body", b""))
        if size > limit:
            raise HTTPException(413, excess)  # FastAPI turns any other error here into a 400
        return message

    return counted
