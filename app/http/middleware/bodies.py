"""Limits on a request's body, which hold from its first byte."""

import re
from itertools import accumulate

from starlette.types import Message, Receive

from app.http.errors import while_reading_body
from app.runtime.problems import Refusal
from app.runtime.settings import Settings
from models.base.notices import Notice

MOST_SETTINGS_BYTES = 2**22  # of a body that carries no data, and is parsed without leaving the event loop
MOST_NESTING = 32
MOST_FIELDS = 10_000  # each unknown one costs an error
PREDICTS = re.compile(r"/v1/models/[^/]+/predict")
TAKES_FILES = re.compile(rf"/v1/datasets|/v1/models/import|{PREDICTS.pattern}")
STRINGS_AND_FILLING = re.compile(rb'(?:"(?:[^"\\]++|\\.)*+"?|[^\[\]{}:"]++)++', re.DOTALL)

RAISE_UPLOAD_LIMIT = Notice("raise_upload_limit", "Send a gzipped file, or raise ROYA_MAX_UPLOAD_BYTES.")
RAISE_JSON_LIMIT = Notice("raise_json_limit", "Send a gzipped file, or raise ROYA_MAX_JSON_BYTES.")
UPLOAD_AS_DATASET = Notice("upload_as_dataset", "Upload data as a dataset, and name its ID here.")


def limited(receive: Receive, path: str, headers: dict[bytes, bytes], settings: Settings) -> Receive:
    """Return a `receive` that refuses too large a body. A chunked one declares no size, and is counted as it comes."""
    has_files = headers.get(b"content-type", b"").startswith(b"multipart/") and TAKES_FILES.fullmatch(path)
    has_data = has_files or PREDICTS.fullmatch(path)  # calls have a schema that limits their nesting
    if has_files:
        limit = settings.max_upload_bytes
        remedy = RAISE_UPLOAD_LIMIT
    elif has_data or settings.max_json_bytes <= MOST_SETTINGS_BYTES:
        limit = settings.max_json_bytes
        remedy = RAISE_JSON_LIMIT
    else:
        limit = MOST_SETTINGS_BYTES
        remedy = UPLOAD_AS_DATASET
    if int(headers.get(b"content-length", 0)) > limit:
        raise _too_large(limit, remedy)
    size = 0
    kept = bytearray()

    async def counted() -> Message:
        nonlocal size
        message = await receive()
        chunk = message.get("body", b"")
        size += len(chunk)
        if size > limit:
            raise while_reading_body(_too_large(limit, remedy))
        if not has_data:
            kept.extend(chunk)
            if not message.get("more_body"):
                _require_plain(kept)
        return message

    return counted


def _too_large(limit: int, remedy: Notice) -> Refusal:
    return Refusal(413, "body_too_large", "The body is over {limit:,} bytes. {remedy}", limit=limit, remedy=remedy)


def _require_plain(json: bytearray) -> None:
    outline = STRINGS_AND_FILLING.sub(b"", json)  # its brackets, and a colon for each field
    if outline.count(b":") > MOST_FIELDS:
        raise while_reading_body(
            Refusal(422, "too_many_fields", "The body has over {limit:,} fields.", limit=MOST_FIELDS)
        )
    depths = accumulate(1 if bracket in b"[{" else -1 for bracket in outline.replace(b":", b""))
    if max(depths, default=0) > MOST_NESTING:
        raise while_reading_body(
            Refusal(422, "nested_too_deep", "The body is nested over {limit} levels deep.", limit=MOST_NESTING)
        )
