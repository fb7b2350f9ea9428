"""A short way to the predict route. FastAPI's routers and dependencies take longer than a prediction does."""

from typing import Any

from starlette.requests import Request
from starlette.routing import compile_path
from starlette.types import ASGIApp, Receive, Scope, Send

from app.features.predictions import predict_route as predict
from app.http.finder import Finder

QUERIES = {b"": None, b"keep=false": False, b"keep=true": True}  # any other is left to FastAPI


class Shortcut:
    """It calls the route's own function. It must lie inside the gate."""

    def __init__(self, app: ASGIApp, prefix: str, finder: Finder) -> None:
        self.app = app
        self.finder = finder
        [self.route] = predict.router.routes
        self.pattern = compile_path(prefix + predict.PATH)[0]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        found = scope.get("method") == "POST" and self.pattern.fullmatch(scope["path"])
        if not found or scope["query_string"] not in QUERIES:
            return await self.app(scope, receive, send)
        scope["route"] = self.route
        request = Request(scope, receive)
        keep = QUERIES[scope["query_string"]]
        key = request.headers.get("idempotency-key")
        try:
            response = await predict.predict(found["id"], request, self.finder, keep, key)
        except Exception as error:
            handle = _handler(scope, error)
            if not handle:
                raise
            response = await handle(request, error)
        return await response(scope, receive, send)


def _handler(scope: Scope, error: Exception) -> Any:
    """Return the handler of an expected error, or None for any other, which goes on to be logged."""
    handlers = scope["app"].exception_handlers
    return next((handlers[kind] for kind in type(error).__mro__ if kind in handlers and kind is not Exception), None)
