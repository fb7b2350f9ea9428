"""Webhooks' messages are written in the transaction that ends their job, so none is lost and none is premature."""

import time
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.store.summaries import WebhookSummary
from app.store.tables import Delivery, Job, Webhook, new_id, now


def announce(session: Session, job: Job) -> None:
    """Queue a message on a job's end for each webhook. It holds only the result's IDs, for the receiver to fetch."""
    event = f"job.{job.status}"
    ids = {name: id for name, id in (job.result or {}).items() if name.endswith("_id")}
    data: dict[str, Any] = {
        "id": job.id,
        "kind": job.kind,
        "status": job.status,
        "result": ids or None,
        "error": job.error,
    }
    payload = {"type": event, "timestamp": now().isoformat(), "data": data}
    enabled = select(Webhook).filter_by(enabled=True).with_for_update(read=True, key_share=True)  # bars deletion
    for webhook in session.scalars(enabled).all():
        if event in WebhookSummary.of(webhook).events:
            session.add(Delivery(id=new_id("msg"), webhook_id=webhook.id, payload=payload, due=time.time()))
