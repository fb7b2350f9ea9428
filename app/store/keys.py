"""API keys. Only their hashes are kept; they are random enough to need no salt."""

import hashlib
import secrets

from sqlalchemy import select

from app.store import Store
from app.store.tables import ApiKey, new_id


def new_key() -> str:
    return f"roya_{secrets.token_urlsafe(32)}"


def digest(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()


def make_first_key(store: Store) -> str | None:
    """A new key, unless there is one already."""
    with store.transaction() as session:
        if session.scalar(select(ApiKey.id).limit(1)):
            return None
        session.add(ApiKey(id=new_id("key"), sha256=digest(key := new_key())))
    return key


def is_known(store: Store, key: str) -> bool:
    with store.transaction() as session:
        return session.scalar(select(ApiKey.id).where(ApiKey.sha256 == digest(key))) is not None
