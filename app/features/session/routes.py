"""Signing in to the page, and out. The gate leaves these routes open, so each checks for itself."""

from http import HTTPStatus
from typing import Any

from fastapi import APIRouter, Request, Response
from starlette.concurrency import run_in_threadpool

from app.http.access import cookies
from app.http.access.keyring import Caller, bearer_digest
from app.http.access.scopes import require_scope
from app.runtime.problems import Refusal

router = APIRouter(prefix="/session", include_in_schema=False)


@router.post("")
async def sign_in(request: Request, response: Response) -> dict[str, str]:
    """Trade the key in `Authorization` for a cookie."""
    keyring = request.app.state.keyring
    digest = bearer_digest(request.headers.get("authorization", ""))
    caller = await keyring.holder(digest)
    keyring.pace(caller)
    require_scope(caller.name, caller.scope, "read")
    cookie = await run_in_threadpool(keyring.cookies.issue, digest)
    response.set_cookie(cookies.NAME, cookie, cookies.SECONDS, **_attributes(request))
    return _shown(caller)


@router.get("")
async def who_is_signed_in(request: Request, response: Response) -> dict[str, str] | None:
    response.headers["Cache-Control"] = "no-store"
    try:
        return _shown(await request.app.state.keyring.signed_in(request))
    except Refusal as refusal:
        if refusal.problem.status != HTTPStatus.UNAUTHORIZED:
            raise
        return None


@router.delete("", status_code=204)
def sign_out(request: Request, response: Response) -> None:
    request.app.state.keyring.cookies.end(request)
    response.delete_cookie(cookies.NAME, **_attributes(request))


def _attributes(request: Request) -> dict[str, Any]:
    """Behind a proxy, only the browser's `Origin` may show that the page is on HTTPS."""
    secure = request.url.scheme == "https" or request.headers.get("origin", "").startswith("https:")
    return {"path": "/v1", "httponly": True, "samesite": "strict", "secure": secure}


def _shown(caller: Caller) -> dict[str, str]:
    return {"name": caller.name, "scope": caller.scope}
