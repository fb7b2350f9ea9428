"""What the API and the workers both run on."""

from app.broker import make_celery
from app.settings import Settings
from app.store import Store


class Service:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.store = Store(settings)
        self.celery = make_celery(settings)
