"""Long tables: sorted, filtered and paged, or whole as a file."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from typing import Annotated, Any, Generic, Literal

import numpy as np
from fastapi import Depends, Query, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import Field

from app.exports.spreadsheet import csv_chunks, to_xlsx
from app.http.context import TheStore
from app.http.listing import Page, T, linked, wants_csv, window
from app.http.streaming import ROWS_AT_ONCE, json_chunks
from app.http.views import Warnings
from app.store import Store
from app.store.sheets import Sheet
from app.store.tables import Product
from models.base.notices import NoticeText, Warned
from models.numerics.threads import blocks

XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
ALSO_FILES: dict[int | str, dict[str, Any]] = {200: {"content": {"text/csv": {}, XLSX: {}}}}


class SheetPage(Page[T], Warned, Generic[T]):
    total: int = Field(description="Of the rows that match")
    warnings: list[NoticeText] = Field(description="In CSV they are a column, and in a workbook a sheet")


@dataclass
class _Browser:
    request: Request
    store: TheStore
    sort: Annotated[str | None, Query(description="A column, with `-` before it to descend")] = None
    search: Annotated[str | None, Query(max_length=200, description="Text to find, such as part of an ID")] = None
    cursor: Annotated[int, Query(ge=0, le=10**9)] = 0
    limit: Annotated[int | None, Query(ge=1, le=10**9, description="Unset: the whole table")] = None
    format: Annotated[Literal["csv", "xlsx"] | None, Query(description="As a file to save")] = None

    def show(self, table: type[Product], id: str, **equal: str | None) -> Response:
        """Return a product's sheet as the request asks, with only the rows whose columns have the `equal` values."""
        warned = Warnings.model_validate(self.store.get(table, id).summary)
        return self.show_sheet(_sheet(self.store, table, id), id, warned, **equal)

    def show_sheet(
        self,
        sheet: Sheet,
        name: str,
        warned: Warnings,
        as_item: Callable[[dict[str, Any]], dict[str, Any]] = dict,
        /,
        **equal: str | None,
    ) -> Response:
        """Return any sheet as the request asks. A file to save is given the `name`, and JSON has rows `as_item`."""
        warnings = warned.warnings
        found = sheet.rows(self.sort, self.search, **equal)
        part, cursor = window(len(found), self.cursor, self.limit)
        rows = found[part]
        saving = {"Content-Disposition": f'attachment; filename="{name}.{self.format}"'} if self.format else None
        if self.format == "xlsx":
            workbook = to_xlsx(list(sheet.columns), chain.from_iterable(_batches(sheet, rows)), len(rows), warnings)
            return Response(workbook, media_type=XLSX, headers=saving)
        if self.format or wants_csv(self.request):
            lines = csv_chunks(sheet.columns, _batches(sheet, rows), warnings)
            return linked(self.request, StreamingResponse(lines, media_type="text/csv", headers=saving), cursor)
        items = (
            [as_item(dict(zip(sheet.columns, cells, strict=True))) for cells in batch]
            for batch in _batches(sheet, rows)
        )
        chunks = json_chunks({"next": cursor, "total": len(found), **warned.model_dump()}, "items", items)
        return StreamingResponse(chunks, media_type="application/json")


Browser = Annotated[_Browser, Depends()]


@lru_cache(maxsize=4)
def _sheet(store: Store, table: type[Product], id: str) -> Sheet:
    sheet: Sheet = store.load(store.get(table, id))
    return sheet.with_reason_codes()


def _batches(sheet: Sheet, rows: np.ndarray) -> Iterator[list[tuple[Any, ...]]]:
    return (sheet.cells(rows[block]) for block in blocks(len(rows), ROWS_AT_ONCE))
