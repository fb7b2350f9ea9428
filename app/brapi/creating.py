"""Creating records at most once. BrAPI has no idempotency key, so only reading back tells what a POST did."""

import re
from collections import deque
from collections.abc import Callable, Container
from functools import partial

from app.brapi.replies import Json, complaints
from app.brapi.server import TRANSIENT, Server, ServerError, UnsentError

BATCH = 200
REFUSED = 400, 409, 422
UNKNOWN = None, 502, 504  # the server may still be at work, so a row that is absent may yet appear
MOST_COMPLAINTS = 3  # that are repeated for one row


def create(
    server: Server,
    entity: str,
    rows: dict[str, Json],
    read_back: Callable[[], Container[str]],
    progress: Callable[[float], None] = lambda share: None,
) -> dict[str, str]:
    """POST rows that were just seen to be absent, and return the reason for each that still is.

    `read_back` asks the server which of the keys exist.
    """
    keys = list(rows)
    reasons: dict[str, str] = {}
    pauses = deque(server.retries.pauses)
    batches = deque(keys[start : start + BATCH] for start in range(0, len(keys), BATCH))

    def absent(batch: list[str]) -> list[str]:
        there = read_back()
        return [key for key in batch if key not in there]

    while batches:
        batch = batches.popleft()
        if not batch:
            continue
        progress(len(reasons) / len(rows))
        try:
            said = complaints(server.write(entity, [rows[key] for key in batch]))
        except ServerError as error:
            if error.status in REFUSED and len(batch) == 1:
                reasons[batch[0]] = error.problem.detail
            elif error.status in REFUSED:  # perhaps for one row, which halving finds
                left = absent(batch)
                batches.extendleft([left[len(left) // 2 :], left[: len(left) // 2]])
            elif error.status in UNKNOWN and not isinstance(error, UnsentError):
                _await_rows(server, partial(absent, batch), error)
            elif error.status in TRANSIENT and not isinstance(error, UnsentError) and pauses:
                pause = pauses.popleft()
                server.pause(min(max(pause, error.retry_after or 0), server.retries.longest_wait))
                batches.appendleft(absent(batch))
            else:
                raise
        else:
            reasons |= {key: _reason(key, rows[key], said) for key in batch}
    # Only reading back shows what was created, whatever the replies said.
    there = read_back() if rows else ()
    return {key: reasons.get(key) or _reason(key, {}, []) for key in rows if key not in there}


def _await_rows(server: Server, absent: Callable[[], list[str]], error: ServerError) -> None:
    """Wait for rows whose POST got no clear answer to appear. Fail if they do not, since a repeat could double them."""
    for pause in server.retries.pauses:
        server.pause(pause)
        if not absent():
            return
    raise ServerError(
        "brapi_write_unconfirmed",
        "{cause} It may yet store those rows, so they were not sent again. Repeat the request later.",
        cause=error.notice,
    )


def _reason(key: str, row: Json, said: list[str]) -> str:
    """The complaints that name the row, or else the first few."""
    names = [re.escape(name) for name in (key, row.get("observationUnitDbId")) if name]
    own = [each for each in said if re.search(rf"(?<![\w-])({'|'.join(names)})(?![\w-])", each)]
    return (
        " ".join((own or said)[:MOST_COMPLAINTS])
        or "The server gave no reason, but does not show it when it is read back."
    )
