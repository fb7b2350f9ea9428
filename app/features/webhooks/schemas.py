from typing import Any, Literal

from pydantic import BaseModel, Field

from app.http.views import Time, View, examples
from app.network.outgoing import Url
from app.store.summaries import Event
from models.base.parameters import Parameters


class WebhookRequest(Parameters):
    model_config = examples({"url": "https://lims.example.org/hooks/roya", "events": ["job.failed"]})

    url: Url
    events: list[Event] = Field(["job.succeeded", "job.failed", "job.cancelled"], min_length=1, max_length=3)


class WebhookView(View):
    url: str
    events: list[Event]
    enabled: bool = Field(description="False once the receiver has answered 410")


class NewWebhook(WebhookView):
    secret: str = Field(description="For checking signatures. Shown only this once")


class Attempt(BaseModel):
    at: Time
    status: int | None = Field(description="Of the receiver's reply")
    error: str | None = Field(description="Why there was none")


class DeliveryView(View):
    """Its `id` is the header `webhook-id`, which is the same in every attempt."""

    payload: dict[str, Any]
    status: Literal["pending", "delivered", "failed"]
    attempts: list[Attempt]
