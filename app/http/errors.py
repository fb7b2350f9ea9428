"""Every error leaves as a problem."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError
from sqlalchemy.exc import OperationalError
from starlette.exceptions import HTTPException

from app.runtime.problems import Problem, Refusal
from app.store.outages import outage
from models.base.errors import DataError
from models.base.notices import Notice, NoticeView, Setting

HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "5"}}
MOST_ERRORS = 100  # lists stop at their first, so only unknown fields can give more
MOST_EXPLAINED = 5
# In characters. Both can repeat what the client sent, which may be of any length.
LONGEST_FIELD = 200
LONGEST_MESSAGE = 400
SERVICE_FAILED = Notice("service_failed", "The service failed. Its log has the cause.")


def problem_response(problem: Problem, headers: Mapping[str, str] | None = None) -> Response:
    """Return the reply that carries a problem."""
    headers = {**HEADERS.get(problem.status, {}), **(headers or {})}
    return Response(json.dumps(problem.model_dump()), problem.status, headers, "application/problem+json")


def install(app: FastAPI) -> None:
    """Have the application answer every error with a problem."""
    for kind in (Refusal, DataError, RequestValidationError, HTTPException, OperationalError, Exception):
        app.add_exception_handler(kind, _handle)


def refusal_of(error: ValidationError) -> Refusal | RequestValidationError:
    """Return what to raise for a body that a route validates itself. Listing very many errors would take gigabytes."""
    if error.error_count() > MOST_ERRORS:
        return Refusal(
            422,
            "too_many_errors",
            "The body has {count:,} unknown or wrong fields. /docs shows its form.",
            count=error.error_count(),
        )
    return RequestValidationError(error.errors())


def while_reading_body(refusal: Refusal) -> HTTPException:
    """Return the refusal in the one form that FastAPI does not turn into a 400 while it reads a body."""
    return HTTPException(refusal.problem.status, refusal.notice, refusal.headers)


async def _handle(request: Request, error: Exception) -> Response:
    match error:
        case Refusal():
            problem = error.problem
        case DataError():
            problem = Problem.of(422, error.notice)
        case RequestValidationError():
            problem = Problem.of(422, _invalid_request(error.errors()))
        case HTTPException():  # FastAPI wraps a full disk in a 400
            problem = outage(error) or _http_problem(request, error)
        case _:
            problem = outage(error) or Problem.of(500, SERVICE_FAILED)
    return problem_response(problem, getattr(error, "headers", None))


def _http_problem(request: Request, error: HTTPException) -> Problem:
    """Return the problem for an error that the framework raised, such as an unknown path or too large a body.

    It has the code and fields of its cause. Its text also says which request failed.
    """
    detail = error.detail  # a notice if it came from `while_reading_body`, and else the framework's bare text
    cause = detail if isinstance(detail, Notice) else Notice("http_error", "{reason}.", reason=detail)
    sentence = Notice(
        "http_error", "{method} {path}: {cause} See /docs.", method=request.method, path=request.url.path, cause=cause
    )
    view = NoticeView(code=cause.code, fields=cause.view.fields, wording=sentence.view.wording)
    return Problem.of(error.status_code, Notice.of(view))


def _invalid_request(errors: Sequence[Any]) -> Notice:
    """Return a notice with a sentence on each of the first errors. Its field `errors` lists their codes and facts."""
    faults = [_fault(error).view for error in errors[:MOST_EXPLAINED]]
    wording: list[str | Setting] = []
    for fault in faults:
        if wording:
            wording.append(" ")
        wording += fault.wording
    listed = [{"code": fault.code, **fault.fields} for fault in faults]
    return Notice.of(NoticeView(code="invalid_request", fields={"errors": listed}, wording=wording))


def _fault(error: Any) -> Notice:
    """Return one of Pydantic's errors as a notice."""
    if error["type"] == "json_invalid":
        return Notice("invalid_json", "The body is not valid JSON: {message}.", message=str(error["ctx"]["error"]))
    if isinstance(error.get("input"), bytes):
        return Notice(
            "not_json", "The body must be JSON, sent with {header}.", header="`Content-Type: application/json`"
        )
    path = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in error["loc"])
    path = path.replace("constrained-", "")  # in the name of a union's member
    field = path.removeprefix(".body.").removeprefix(".")[:LONGEST_FIELD]
    if error["type"] == "extra_forbidden":
        return Notice("unknown_field", "`{field}`: Unknown field.", field=field)
    message = error["msg"].removeprefix("Value error, ")[:LONGEST_MESSAGE].rstrip(".")
    view = Notice("invalid_field", "`{field}`: {message}.", field=field, message=message).view
    if error["type"] == "value_error":
        view.wording = [Setting(setting=field), *_with_settings(f": {message}.")]
    return Notice.of(view)


def _with_settings(text: str) -> list[str | Setting]:
    """Return a validator's message in parts: its plain text, and the settings that it marks with backticks."""
    parts = re.split(r"`([\w.]+)`", text)
    return [Setting(setting=part) if number % 2 else part for number, part in enumerate(parts)]
