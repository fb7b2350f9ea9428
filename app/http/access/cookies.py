"""The page's sign-in cookie. It holds a key's hash, sealed, and counts only in the page's own requests."""

import json
import secrets
import time
from typing import NamedTuple

from sqlalchemy import delete
from starlette.requests import Request

from app.runtime.problems import Refusal
from app.store import Store
from app.store.tables import SignIn

NAME = "roya_session"
SECONDS = 12 * 3600  # that a sign-in lasts: a long working day
PAGE_HEADER = "X-Requested-With"  # another origin cannot send it, since no preflight is ever granted


class Ticket(NamedTuple):
    digest: str
    sign_in: str


class Cookies:
    """Each call asks the database, so a sign-out holds at once on every replica."""

    def __init__(self, store: Store) -> None:
        self.store = store

    def issue(self, digest: str) -> str:
        """Record a sign-in with the key that has this digest, and return its cookie."""
        sign_in = SignIn(id=secrets.token_hex(16), expires=time.time() + SECONDS)
        cookie = self.store.vault.seal(json.dumps(Ticket(digest, sign_in.id)))
        with self.store.transaction() as session:
            session.execute(delete(SignIn).where(SignIn.expires <= time.time()))
            session.add(sign_in)
        return cookie

    def digest(self, request: Request) -> str:
        """Return the digest of the key that signed in, or refuse the request."""
        ticket = self._ticket(request)
        if ticket:
            with self.store.transaction() as session:
                sign_in = session.get(SignIn, ticket.sign_in)
                if sign_in and sign_in.expires > time.time():
                    return ticket.digest
        raise Refusal(401, "signed_out", "You are signed out. Sign in again with your API key.")

    def end(self, request: Request) -> None:
        """Sign out, so that the request's cookie no longer counts."""
        ticket = self._ticket(request)
        if ticket:
            with self.store.transaction() as session:
                session.execute(delete(SignIn).filter_by(id=ticket.sign_in))

    def _ticket(self, request: Request) -> Ticket | None:
        _require_own_page(request)
        try:
            return Ticket(*json.loads(self.store.vault.open(request.cookies[NAME])))
        except (KeyError, Refusal, TypeError, ValueError):
            return None


def _require_own_page(request: Request) -> None:
    """Refuse a request from any page but ours. SameSite would let in another port of this host."""
    headers = request.headers
    site = headers.get("sec-fetch-site")
    if site:
        own = site in ("same-origin", "none")
    else:  # browsers send that header only to HTTPS and to localhost
        own = "origin" not in headers or headers["origin"].partition("://")[2] == headers.get("host")
    unmarked_change = request.method not in ("GET", "HEAD") and PAGE_HEADER not in headers
    if not own or unmarked_change:
        raise Refusal(403, "foreign_page", "A sign-in counts only on Roya's own page. From elsewhere, send an API key.")
