"""Who a key belongs to, and how fast they are calling. Keys are held in memory, and read again every second."""

import asyncio
import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from sqlalchemy.exc import OperationalError
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request

from app.http.access.cookies import Cookies
from app.jobs.service import Service
from app.runtime.problems import Refusal
from app.store import keys
from app.store.tables import ApiKey, utc

T = TypeVar("T")

FRESH = 1.0  # seconds
BETWEEN_READS = 0.02  # so that wrong keys cannot flood the database
MOST_WRONG_KEYS = 10  # different ones that are answered at once, within
WRONG_KEY_SECONDS = 60
GUESS_SECONDS = 1.0  # the wait of any other


@dataclass(frozen=True)
class Caller:
    key_id: str | None
    name: str
    scope: str
    expires: float = math.inf
    revoked: bool = False


class Keyring:
    def __init__(self, service: Service) -> None:
        self.store = service.store
        self.rate = service.settings.max_requests_per_second
        key = service.settings.api_key
        self.configured = {keys.digest(key): Caller(None, "ROYA_API_KEY", "admin")} if key else {}
        self.callers: dict[str, Caller] = {}
        self.reading = asyncio.Lock()
        self.read_at = -math.inf
        self.changed_at = -math.inf
        self.wrong_keys: dict[str, float] = {}  # their digests, and when each first came
        self.booked_until: dict[str | None, float] = {}
        self.cookies = Cookies(service.store)

    def forget(self) -> None:
        """Have the keys read again. Call it once a change is committed, since a read under way may miss that."""
        self.changed_at = time.monotonic()

    async def signed_in(self, request: Request) -> Caller:
        """Return the caller whose cookie came with the request."""
        return await self.holder(await _query_database(self.cookies.digest, request))

    async def holder(self, digest: str) -> Caller:
        """Return the caller whose key has this digest. An unknown, revoked or expired key is refused."""
        caller = self.configured.get(digest)
        if caller:
            return caller
        allowed_age = FRESH if digest in self.callers else 0  # an unknown key may have just been made
        since = max(time.monotonic() - allowed_age, self.changed_at)
        if self.read_at < since:
            await self._read(since)
        caller = self.callers.get(digest)
        if not caller:
            await self._slow_guessing(digest)
            raise Refusal(
                401,
                "unknown_key",
                "That API key is not known. Ask an admin for one, or run {command} on the server.",
                command="`roya keys create`",
            )
        if caller.revoked:
            raise Refusal(401, "revoked_key", "That API key has been revoked. Ask for a new one.")
        if caller.expires <= time.time():
            raise Refusal(401, "expired_key", "That API key has expired. Ask for a new one.")
        return caller

    def pace(self, caller: Caller) -> None:
        """Refuse a key that calls too fast. Each request books its share of a second, up to one second ahead."""
        clock = time.monotonic()
        booked = max(self.booked_until.get(caller.key_id, clock), clock)
        if booked - clock >= 1:
            raise Refusal(
                429,
                "too_many_requests",
                "This key is over {rate:g} requests a second. Slow down, or raise ROYA_MAX_REQUESTS_PER_SECOND.",
                rate=self.rate,
                retry_after=math.ceil(booked - clock),
            )
        self.booked_until[caller.key_id] = booked + 1 / self.rate

    async def _slow_guessing(self, digest: str) -> None:
        """Delay the refusal of an unknown key, to slow guessing.

        Only the wrong key's own reply waits, so that a stranger can lock nobody out. A repeat is no new guess.
        """
        clock = time.monotonic()
        self.wrong_keys = {key: moment for key, moment in self.wrong_keys.items() if moment > clock - WRONG_KEY_SECONDS}
        if digest in self.wrong_keys or len(self.wrong_keys) < MOST_WRONG_KEYS:
            self.wrong_keys.setdefault(digest, clock)
        else:
            await asyncio.sleep(GUESS_SECONDS)

    async def _read(self, since: float) -> None:
        async with self.reading:
            if self.read_at >= since:
                return
            await asyncio.sleep(max(self.read_at + BETWEEN_READS - time.monotonic(), 0))
            started = time.monotonic()
            rows = await _query_database(keys.every_key, self.store)
            self.callers = {row.sha256: _caller(row) for row in rows}
            self.read_at = started


def bearer_digest(authorization: str) -> str:
    """Return the digest of the key in an `Authorization` header."""
    scheme, _, key = authorization.partition(" ")
    key = key.strip()
    if scheme.lower() != "bearer" or not key:
        raise Refusal(
            401,
            "missing_key",
            "This needs an API key. Send it in the header {header}.",
            header="`Authorization: Bearer KEY`",
        )
    return keys.digest(key)


async def _query_database(query: Callable[..., T], *arguments: object) -> T:
    try:
        return await run_in_threadpool(query, *arguments)
    except OperationalError:
        raise Refusal(
            503, "database_unreachable", "The database cannot be reached, so no key can be checked.", retry_after=2
        ) from None


def _caller(key: ApiKey) -> Caller:
    expires = utc(key.expires_at).timestamp() if key.expires_at else math.inf
    return Caller(key.id, key.name, key.scope, expires, revoked=bool(key.revoked_at))
