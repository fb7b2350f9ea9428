"""Sending the outbox's messages, at least once each. A receiver tells repeats by their `webhook-id`."""

import json
import logging
import random
import time
from threading import Lock, Thread
from typing import Any

import httpx
from sqlalchemy import select, update
from standardwebhooks import Webhook as Signer

from app.features.webhooks.schemas import Attempt
from app.network import outgoing
from app.runtime.problems import Refusal
from app.store import Store
from app.store.summaries import WebhookSummary
from app.store.tables import Delivery, Webhook, now

DELAYS = [1, 5, 30, 300, 1800, 7200, 18_000, 36_000, 50_400, 72_000, 86_400]  # seconds after each failed attempt
TIMEOUT = 10  # seconds that a receiver has to answer
CLAIM = 30  # seconds for which a worker has a message to itself
LOOK = 0.25  # seconds between looks at the outbox
OUTAGE_PAUSE = 5  # seconds, so that a database that is down does not flood the log
MOST_STRETCH = 1.2  # of a delay, at random, so that messages that failed together do not return together
LONGEST_ERROR = 300  # characters that a delivery's log keeps

log = logging.getLogger(__name__)


def start_delivering(store: Store) -> None:
    """Start the thread that sends webhooks' messages as they fall due."""
    Thread(target=_dispatch, args=[store], daemon=True).start()


def _dispatch(store: Store) -> None:
    """Start a thread for each webhook that has messages due, so that a dead receiver delays no other."""
    rounds: dict[str, Lock] = {}
    while True:
        try:
            with store.transaction() as session:
                waiting = session.scalars(
                    select(Delivery.webhook_id).where(Delivery.due <= time.time()).distinct()
                ).all()
            for id in waiting:
                if rounds.setdefault(id, Lock()).acquire(blocking=False):
                    Thread(target=_deliver_all, args=[store, id, rounds[id]], daemon=True).start()
        except Exception as error:
            log.warning("The outbox cannot be read (%s)", type(error).__name__)
            time.sleep(OUTAGE_PAUSE)
        time.sleep(LOOK)


def _deliver_all(store: Store, webhook_id: str, busy: Lock) -> None:
    try:
        while delivery := _claim(store, webhook_id):
            _record(store, delivery, _attempt(store, store.get(Webhook, webhook_id), delivery))
    except Exception as error:
        log.warning("A message for %s will be sent again (%s)", webhook_id, type(error).__name__)
    finally:
        busy.release()


def _claim(store: Store, webhook_id: str) -> Delivery | None:
    """Return the next message that is due. It is put off, so other workers leave it, and it returns if this dies."""
    due = Delivery.webhook_id == webhook_id, Delivery.due <= time.time()
    first = select(Delivery.id).where(*due).order_by(Delivery.id).limit(1).scalar_subquery()
    with store.transaction() as session:
        return session.scalar(
            update(Delivery).where(Delivery.id == first, *due).values(due=time.time() + CLAIM).returning(Delivery)
        )


def _attempt(store: Store, webhook: Webhook, delivery: Delivery) -> Attempt:
    moment = now()
    body = json.dumps(delivery.payload)
    url = WebhookSummary.of(webhook).url
    try:
        headers = {
            "content-type": "application/json",
            "webhook-id": delivery.id,
            "webhook-timestamp": str(int(moment.timestamp())),
            "webhook-signature": Signer(store.vault.open(webhook.sealed_secret)).sign(delivery.id, moment, body),
        }
        with (
            outgoing.client(store, url) as client,
            client.stream("POST", url, content=body, headers=headers, timeout=TIMEOUT, follow_redirects=False) as reply,
        ):
            return Attempt(at=moment, status=reply.status_code, error=None)
    except (httpx.HTTPError, Refusal) as error:
        return Attempt(at=moment, status=None, error=str(error)[:LONGEST_ERROR] or type(error).__name__)


def _record(store: Store, delivery: Delivery, attempt: Attempt) -> None:
    """Log an attempt, and plan the next if it failed. A receiver that says it is gone has its webhook disabled."""
    failures = len(delivery.attempts)
    delivered = httpx.codes.is_success(attempt.status or 0)
    gone = attempt.status == httpx.codes.GONE
    values: dict[str, Any] = {
        "attempts": [*delivery.attempts, attempt.model_dump(mode="json")],
        "status": "delivered" if delivered else "failed",
        "due": None,
    }
    if not (delivered or gone) and failures < len(DELAYS):
        values |= {"status": "pending", "due": time.time() + DELAYS[failures] * random.uniform(1, MOST_STRETCH)}
    with store.transaction() as session:
        session.execute(update(Delivery).filter_by(id=delivery.id).values(**values))
        if gone:
            session.execute(update(Webhook).filter_by(id=delivery.webhook_id).values(enabled=False))
            unsent = update(Delivery).filter_by(webhook_id=delivery.webhook_id, status="pending")
            session.execute(unsent.values(status="failed", due=None))
