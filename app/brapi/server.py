"""Requests to one BrAPI server, with bounded retries and replies. Its token never leaves in what they return."""

import json
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from functools import cached_property
from typing import Any
from urllib.parse import quote

import httpx

from app.brapi.replies import LONGEST_REASON, Json, at, complaints, listed, text, texts
from app.network import outgoing
from app.runtime.problems import Refusal
from app.store import Store
from app.store.summaries import ConnectionSummary
from app.store.tables import Connection

MOST_REPLY_BYTES = 2**28
SHORTEST_HIDDEN = 8  # hiding a shorter token within data would garble them
ABSENT = 404, 405, 501
TRANSIENT = 408, 429, 500, 502, 503, 504
REMEDIES = {
    401: "PUT a valid token to /v1/connections/{id}/token.",
    403: "Give the connection a token that has this right.",
    404: "Check the ID and the connection's URL.",
}
CONNECT_SECONDS = 10
FIRST_POLL_SECONDS = 0.1  # for a search that is not ready; the wait then doubles
LONGEST_POLL_SECONDS = 5
CHECK_SECONDS = 0.25  # how soon a waiting job notices that it was cancelled
LONGEST_DETAIL = 200  # characters of a path or a network error that a message repeats
FAILURE_BYTES = 2**16  # of a failed reply, which are searched for the token before its start is shown


@dataclass(frozen=True)
class RetryPolicy:
    pauses: tuple[float, ...]  # before each retry
    longest_wait: float  # for a Retry-After, or for a search
    reply_seconds: float


JOB = RetryPolicy((0.25, 0.5, 1, 2, 4, 8), 600, 600)
REQUEST = RetryPolicy((0.25, 0.5), 5, 20)


class ServerError(Refusal):
    """A BrAPI server failed. It takes what a `Notice` does. `status` is the server's, if it sent one."""

    def __init__(
        self, code: str, template: str, /, status: int | None = None, retry_after: float | None = None, **fields: Any
    ) -> None:
        super().__init__(502, code, template, status=status, **fields)
        self.status = status
        self.retry_after = retry_after


class UnsentError(ServerError):
    """The server cannot have acted on the request."""


class AbsentError(ServerError):
    """The server has no such call or record."""


class Server:
    """`check` is called before each request and during waits, and may raise to stop the work."""

    def __init__(
        self, http: httpx.Client, token: str | None, check: Callable[[], None], retries: RetryPolicy = JOB
    ) -> None:
        self.http = http
        self.token = token or ""
        self.check = check
        self.retries = retries

    @cached_property
    def info(self) -> Json:
        """The server's description of itself."""
        return self.ask("GET", "serverinfo")

    @cached_property
    def calls(self) -> set[str]:
        """Return the calls that the server lists, as in 'GET studies/{}'."""
        return {
            f"{method.upper()} {_service(text(call, 'service') or text(call, 'call'))}"
            for call in listed(self.info, "result", "calls")
            for method in texts(call, "methods") or ["GET"]
        }

    def offers(self, *calls: str) -> bool:
        """Return whether the server lists any of the calls."""
        return not self.calls.isdisjoint(calls)

    def lists(self, entity: str) -> bool:
        """Return whether the server can list or search an entity, such as `studies`."""
        return self.offers(f"GET {entity}", f"POST search/{entity}")

    @cached_property
    def is_breedbase(self) -> bool:
        """Whether the server's description shows it to be Breedbase."""
        return bool(re.search("breedbase|solgenomics|cxgn::", json.dumps(self.info).lower()))

    def ask(self, method: str, path: str, values: Json | None = None) -> Json:
        """Return the reply to a request that changes nothing."""
        return parse(self.download(method, path, values), path)

    def download(self, method: str, path: str, values: Json | None = None) -> bytes:
        """Return the undecoded reply to a request that changes nothing. It waits for a search that is not ready."""
        deadline = time.monotonic() + self.retries.longest_wait
        pause = FIRST_POLL_SECONDS
        while True:
            status, content = self._retried(method, path, values, _is_transient)
            if status != 202 or method != "GET":
                return content
            if time.monotonic() > deadline:
                raise ServerError(
                    "brapi_search_unfinished",
                    "The BrAPI server did not finish the search /{path} in time. Try again later.",
                    path=path,
                )
            self.pause(pause)
            pause = min(2 * pause, LONGEST_POLL_SECONDS)

    def write(self, path: str, rows: list[Json]) -> Json:
        """POST rows and return the reply. The request is repeated only if the server cannot have acted on it."""
        return _decoded(self._retried("POST", path, rows, lambda error: isinstance(error, UnsentError))[1], path)

    def pause(self, seconds: float) -> None:
        """Wait, calling `check` meanwhile so that the work can be stopped."""
        until = time.monotonic() + seconds
        left = seconds
        while left > 0:
            self.check()
            time.sleep(min(left, CHECK_SECONDS))
            left = until - time.monotonic()

    def hidden(self, message: str) -> str:
        """Return the message with the token replaced by asterisks."""
        for form in self._token_forms:
            message = re.sub(re.escape(form), "***", message, flags=re.IGNORECASE)
        return message

    @cached_property
    def _token_forms(self) -> set[str]:
        escaped = json.dumps(self.token)[1:-1]
        forms = self.token, escaped, escaped.replace("/", r"\/"), escaped.replace("=", r"\u003d")
        return {*forms, quote(self.token, safe="")} - {""}

    def _retried(
        self, method: str, path: str, values: Json | list[Json] | None, again: Callable[[ServerError], bool]
    ) -> tuple[int, bytes]:
        """Send a request, and repeat it after each failure that `again` accepts, while the policy allows."""
        for pause in self.retries.pauses:
            try:
                return self._send(method, path, values)
            except ServerError as error:
                wait = max(pause, error.retry_after or 0)
                if not again(error) or wait > self.retries.longest_wait:
                    raise
            self.pause(wait)
        return self._send(method, path, values)

    def _send(self, method: str, path: str, values: Json | list[Json] | None) -> tuple[int, bytes]:
        """Send a request once, and return the reply's status and content, with the token hidden."""
        place = f"{method} /{path[:LONGEST_DETAIL]}"
        query = values if method == "GET" and isinstance(values, dict) else None
        body = values if query is None else None
        timeout = httpx.Timeout(self.retries.reply_seconds, connect=CONNECT_SECONDS)
        self.check()
        try:
            with self.http.stream(method, path, params=query, json=body, timeout=timeout) as response:
                content = self._read(response, place)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            kind = UnsentError if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout) else ServerError
            cause = self.hidden(str(error) or type(error).__name__)[:LONGEST_DETAIL].rstrip(".")
            raise kind(
                "brapi_no_answer",
                "The BrAPI server did not answer {request}: {cause}. Check that it is up, and the connection's URL.",
                status=504 if isinstance(error, httpx.TimeoutException) else None,
                request=place,
                cause=cause,
            ) from None
        except ServerError:
            raise
        except Refusal as refusal:  # of a redirect's host, which the server chose
            cause = self.hidden(refusal.problem.detail)
            raise Refusal(refusal.problem.status, "host_not_allowed", "{cause}", cause=cause) from None
        if not response.is_success:
            raise self._failure(response, content, place)
        if len(self.token) >= SHORTEST_HIDDEN:
            for form in self._token_forms:
                content = content.replace(form.encode(), b"***")
        return response.status_code, content

    def _failure(self, response: httpx.Response, content: bytes, place: str) -> ServerError:
        """Return the error for a reply that is no success, with the server's reason and a remedy."""
        status = response.status_code
        kind = UnsentError if status == 429 else AbsentError if status in ABSENT else ServerError
        said = self.hidden(content[:FAILURE_BYTES].decode(errors="replace")).replace("\0", "")
        return kind(
            "brapi_request_failed",
            "The BrAPI server answered {request} with {status}: {reason}. {remedy}",
            status=status,
            retry_after=_seconds(response.headers.get("Retry-After", "")),
            request=place,
            reason=" ".join(said.split())[:LONGEST_REASON] or "no reason",
            remedy=REMEDIES.get(status, "Try again later." if status in TRANSIENT else "Ask its admin."),
        )

    def _read(self, response: httpx.Response, place: str) -> bytes:
        """Return a reply's content, unless it is too large or too slow."""
        deadline = time.monotonic() + self.retries.reply_seconds
        chunks = []
        size = 0
        for chunk in response.iter_bytes():
            chunks.append(chunk)
            size += len(chunk)
            if size > MOST_REPLY_BYTES:
                raise ServerError(
                    "brapi_reply_too_large",
                    "The BrAPI server's reply to {request} is above {limit:,} bytes. Export a file.",
                    status=response.status_code,
                    request=place,
                    limit=MOST_REPLY_BYTES,
                )
            if time.monotonic() > deadline:
                raise httpx.ReadTimeout("its reply took too long")
        return b"".join(chunks)


@contextmanager
def connect(
    store: Store, connection_id: str, check: Callable[[], None] = lambda: None, retries: RetryPolicy = JOB
) -> Iterator[Server]:
    """Open the server of a stored connection."""
    connection = store.get(Connection, connection_id)
    token = connection.sealed_token and store.vault.open(connection.sealed_token)
    with outgoing.client(store, ConnectionSummary.of(connection).url, token) as http:
        yield Server(http, token, check, retries)


def parse(content: bytes, path: str) -> Json:
    """Return the reply that the bytes hold, unless it only reports an error."""
    reply = _decoded(content, path)
    errors = complaints(reply, ("ERROR",))
    if errors and not at(reply, "result", "data"):
        raise ServerError(
            "brapi_request_failed",
            "The BrAPI server refused /{path}: {reason}. Ask its admin.",
            status=400,
            path=path,
            reason=errors[0].rstrip("."),
        )
    return reply


def _decoded(content: bytes, path: str) -> Json:
    """Return the BrAPI reply that the bytes hold, and refuse anything else."""
    with suppress(ValueError, RecursionError):
        reply = json.loads(content)
        if isinstance(reply, dict) and reply.keys() & {"result", "metadata"}:
            return reply
    raise ServerError(
        "not_brapi", "The reply to /{path} is not BrAPI's JSON. Check the connection's URL and token.", path=path
    )


def _is_transient(error: ServerError) -> bool:
    return error.status is None or error.status in TRANSIENT


def _service(name: str) -> str:
    return re.sub(r"\{[^}]*\}", "{}", name.strip("/").lower())


def _seconds(retry_after: str) -> float | None:
    """Return the wait that a Retry-After header asks for, as seconds or as a date; None if it is neither."""
    with suppress(ValueError, OverflowError):
        return (
            float(retry_after)
            if retry_after[:1].isdecimal()
            else parsedate_to_datetime(retry_after).timestamp() - time.time()
        )
    return None
