"""A long table as JSON or CSV, written as it is sent, some rows at a time."""

from collections.abc import Iterator
from typing import Any

from fastapi import Response
from fastapi.responses import StreamingResponse

from app.exports.spreadsheet import csv_chunks
from app.features.predictions.scoring import Table
from app.http.streaming import ROWS_AT_ONCE, json_chunks
from models.prediction.predictions import Predictions


def predictions_response(head: dict[str, Any], table: Table, as_csv: bool, part: slice = slice(None)) -> Response:
    """Return the predictions as CSV, or as JSON in which they follow the fields of `head`."""
    start, stop, _ = part.indices(len(table))
    firsts = range(start, stop, ROWS_AT_ONCE)
    rows_of = table.as_table_rows if as_csv and isinstance(table, Predictions) else table.as_dicts
    batches = (rows_of(slice(first, min(first + ROWS_AT_ONCE, stop))) for first in firsts)
    if as_csv:
        cells = ((row.values() for row in rows) for rows in batches)
        lines = csv_chunks(rows_of(slice(1))[0], cells, head["warnings"])
        chunks: Iterator[bytes] = map(str.encode, lines)
        media_type = "text/csv"
    else:
        chunks = json_chunks(head, "predictions", batches)
        media_type = "application/json"
    if len(firsts) > 1:
        return StreamingResponse(chunks, media_type=media_type)
    return Response(b"".join(chunks), media_type=media_type)
