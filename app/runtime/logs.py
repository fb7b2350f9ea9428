"""Log lines, as text or JSON, with the IDs of their request or job and without secrets."""

import json
import logging
import os
import re
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from typing import Any
from urllib.parse import unquote

from app.runtime.settings import Settings
from app.runtime.terminal import harmless

QUIET = "ROYA_QUIET"  # a variable, so that a quiet server's workers are quiet too
OWN_LOGGERS = "app", "worker", "uvicorn.error"
SECRET_VARIABLES = "PGPASSWORD", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"
SHORTEST_SECRET = 6  # hiding a shorter one everywhere would garble the log, and so give it away
URL_PASSWORD = re.compile(r"(://[^\s:/@]*:)(\S+)(?=@)")
NAMED_SECRET = re.compile(
    r"""(?i)(bearer |(?:password|secret|token|signature|api_key)['"]?(?:=|: ?)['"]?)([^\s&'"]+)"""
)
NOT_A_PORT = re.compile(r"(://[^:/@]*:)(?!\d+(?:/|$))([^/@]+)")  # a password, in a URL that lacks its host
KEY = re.compile(r"(roya_|whsec_)([\w+/=-]{32,})")

_ids: ContextVar[dict[str, str] | None] = ContextVar("ids", default=None)
log = logging.getLogger(__name__)


def configure(settings: Settings) -> None:
    """Everything goes through one handler: libraries' logs, warnings and uncaught exceptions too."""
    handler = logging.StreamHandler()
    handler.setFormatter(Lines(settings))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    for name in OWN_LOGGERS:
        logging.getLogger(name).setLevel(logging.WARNING if os.environ.get(QUIET) else logging.INFO)
    sys.excepthook = lambda _, error, __: log.critical("Stopped by an error", exc_info=error)
    threading.excepthook = lambda thread: log.error("A thread failed", exc_info=thread.exc_value)


@contextmanager
def logging_for(**ids: str) -> Iterator[None]:
    """Lines logged within carry these IDs: `request_id`, `job_id`."""
    token = _ids.set((_ids.get() or {}) | ids)
    try:
        yield
    finally:
        _ids.reset(token)


class Lines(logging.Formatter):
    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.as_json = settings.log_format == "json"
        urls = filter(None, (settings.database_url, settings.broker_url, settings.blob_url))
        found = [
            match[2]
            for url in urls
            for pattern in (URL_PASSWORD, NOT_A_PORT, NAMED_SECRET)
            for match in pattern.finditer(url)
        ]
        found += [part for secret in found for part in secret.split("@")]  # a parser may take a part for the host
        secrets = {
            settings.api_key,
            settings.secret_key,
            *found,
            *map(unquote, found),
            *map(os.environ.get, SECRET_VARIABLES),
        }
        self.secrets = sorted((each for each in secrets if each and len(each) >= SHORTEST_SECRET), key=len)[::-1]

    def format(self, record: logging.LogRecord) -> str:
        """Return a record's line for the log, with secrets hidden."""
        text = super().format(record)  # with its traceback
        return self.line(record.levelname, record.name, self.redact(text), _ids.get() or {})

    def line(self, level: str, logger: str, message: str, fields: dict[str, Any]) -> str:
        """Return one line of the log, as text or JSON."""
        seconds, milliseconds = divmod(time.time_ns() // 10**6, 1000)
        moment = f"{_clock(seconds)}.{milliseconds:03}Z"
        if self.as_json:
            return json.dumps({"time": moment, "level": level, "logger": logger, "message": message, **fields})
        first, newline, rest = message.partition("\n")
        named = "".join([f" {name}={value}" for name, value in fields.items()])
        return harmless(f"{moment} {level} {logger}: {first}{named}{newline}{rest}")

    def redact(self, text: str) -> str:
        """Return the text with every known secret, and whatever looks like one, replaced by asterisks."""
        for secret in self.secrets:
            text = text.replace(secret, "***")
        for pattern in (URL_PASSWORD, NAMED_SECRET, KEY):
            text = pattern.sub(r"\1***", text)
        return text


@lru_cache(maxsize=1)
def _clock(seconds: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(seconds))
