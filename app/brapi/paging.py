"""Whole lists, by GET or by search. One that ends before its declared count is an error."""

from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain
from itertools import count as numbers
from urllib.parse import quote

from app.brapi.replies import LONGEST_QUOTED_ID, Json, at, count, rows_of, text
from app.brapi.server import AbsentError, Server, ServerError
from app.formats.limits import MOST_ROWS, require_within

PAGE_SIZE = 5000
PAGE_SIZES = {"calls": 50_000, "observationunits": 1000}  # a unit may bring all its observations
IDS_A_SEARCH = 1000
STORED_BY_BREEDBASE = 100_000  # rows of a search, however many it found
KEYS = {
    "callsets": "callSetDbId",
    "germplasm": "germplasmDbId",
    "observations": "observationDbId",
    "observationunits": "observationUnitDbId",
    "samples": "sampleDbId",
    "seasons": "seasonDbId",
    "studies": "studyDbId",
    "variables": "observationVariableDbId",
    "variants": "variantDbId",
    "variantsets": "variantSetDbId",
}

Fetch = Callable[[Json], Json]  # the reply for some paging parameters


def truncated(what: str, found: int, declared: int) -> ServerError:
    """Return the error for a list that ended before its declared count."""
    return ServerError(
        "brapi_truncated",
        "The BrAPI server sent {found:,} of {declared:,} {what}, so the data are truncated. "
        "Try again when nobody is changing them, or export a file.",
        found=found,
        declared=declared,
        what=what,
    )


def paged(fetch: Fetch, entity: str) -> Iterator[Json]:
    """Yield each page's reply, without the rows whose IDs came on an earlier page."""
    key = KEYS.get(entity)
    seen: set[str] = set()
    found = 0
    paging: Json = {"page": 0, "pageSize": PAGE_SIZES.get(entity, PAGE_SIZE)}
    declared = None
    declared_pages = 0
    page_ends: set[str] = set()  # to notice a server that sends one page again and again
    for page in numbers():
        try:
            reply = fetch(paging | {"page": page})
        except ServerError as error:
            past_the_end = page >= max(declared_pages, 1) and "pageToken" not in paging
            if past_the_end and error.status in (400, 404):
                break
            raise
        rows = rows_of(reply)
        pagination = at(reply, "metadata", "pagination")
        total = count(pagination, "totalCount")
        size = len(rows)
        if not page:
            # The first page shows the size that the server really uses, and the count before it can drift.
            paging["pageSize"] = size
            declared_pages = count(pagination, "totalPages") or 0
            declared = _credible_total(total, size, declared_pages)
        ends = repr((rows[:1], rows[-1:]))
        if not rows or ends in page_ends:
            break
        page_ends.add(ends)
        if key:
            rows = reply["result"]["data"] = _unseen_rows(rows, key, page, seen)
            require_within(f"The list of {entity}", len(seen), MOST_ROWS, "rows")
        found += len(rows)
        yield reply
        # Stop at the declared count, or at a page with nothing new. Otherwise ask for the next.
        is_last_page = found >= (total or 0) or size < paging["pageSize"]
        if declared is not None and found >= declared and is_last_page:
            return
        if not rows:
            break
        token = text(pagination, "nextPageToken")
        if token:
            paging["pageToken"] = token
    # The pages ran out, so refuse a list that is shorter than the server declared.
    if declared is not None and found < declared:
        raise truncated(entity, found, declared)
    if declared is None and found and page < declared_pages:
        raise truncated(f"pages of {entity}", page, declared_pages)


def _credible_total(total: int | None, first_page_size: int, pages: int) -> int | None:
    """The declared number of rows, unless the first page belies it, as when a server counts only that page."""
    least = first_page_size + (pages > 1)
    return total if total is not None and total >= least else None


def _unseen_rows(rows: list[Json], key: str, page: int, seen: set[str]) -> list[Json]:
    """The rows whose IDs are not yet in `seen`, to which they are added. A row without an ID is always new."""
    row_of_id = {text(row, key) or f"{page}\0{index}": row for index, row in enumerate(rows)}
    unseen = [row for id, row in row_of_id.items() if id not in seen]
    seen.update(row_of_id)
    return unseen


def search_result(reply: Json, entity: str) -> str | None:
    """Return where to fetch a search's result, if it is not in the reply. Its status may be 200 or 202."""
    id = text(reply, "result", "searchResultsDbId") or text(reply, "result", "searchResultDbId")
    return f"search/{entity}/{quote(id, safe='')}" if id and not rows_of(reply) else None


def searched(server: Server, entity: str, body: Json) -> Iterator[Json]:
    """Yield a search's pages. The first request names no page size, or Breedbase would store only that many rows."""
    path = f"search/{entity}"
    stored = search_result(server.ask("POST", path, body), entity)
    if not stored:
        yield from paged(lambda paging: server.ask("POST", path, body | paging), entity)
        return
    for reply in paged(partial(server.ask, "GET", stored), entity):
        if server.is_breedbase and count(reply, "metadata", "pagination", "totalCount") == STORED_BY_BREEDBASE:
            raise ServerError(
                "brapi_truncated", "Breedbase has truncated the search for {what}. Export a file.", what=entity
            )
        yield reply


def pages(server: Server, entity: str, filters: dict[str, str], options: Json | None = None) -> Iterator[Json]:
    """Return a list's pages, by the first call that works: GET, GET below the variant set, or a search."""

    def got(path: str, query: Json) -> Iterator[Json]:
        return paged(lambda paging: server.ask("GET", path, query | (options or {}) | paging), entity)

    ways = [(f"GET {entity}", got(entity, dict(filters)))]
    variant_set = filters.get("variantSetDbId")
    if entity != "variantsets" and variant_set:
        below = got(f"variantsets/{quote(variant_set, safe='')}/{entity}", {})
        # Germinate has calls only there, and Breedbase names a call set's germplasm only elsewhere.
        ways.insert(0 if entity == "calls" else 1, (f"GET variantsets/{{}}/{entity}", below))
    body = {f"{name}s": [value] for name, value in filters.items()} | (options or {})
    ways.append((f"POST search/{entity}", searched(server, entity, body)))
    absences = []
    for _, replies in [way for way in ways if server.offers(way[0])] or ways:
        try:
            first = next(replies, None)
        except AbsentError as error:
            absences.append(error)
        else:
            return chain([first] if first else [], replies)
    raise absences[0]


def records(server: Server, entity: str, **filters: str) -> Iterator[Json]:
    """Yield a list's rows. Those that contradict a filter are dropped, since servers ignore unknown filters."""
    for reply in pages(server, entity, filters):
        yield from (row for row in rows_of(reply) if agrees(row, filters))


def agrees(row: Json, filters: dict[str, str]) -> bool:
    """Return whether none of the row's IDs contradicts a filter. Names are not judged."""
    return all(text(row, name) in ("", id) for name, id in filters.items() if name.endswith("DbId"))


def record(server: Server, entity: str, id: str) -> Json:
    """Return the row that has an ID."""
    with suppress(AbsentError):
        reply = server.ask("GET", f"{entity}/{quote(id, safe='')}")
        for row in [at(reply, "result"), *rows_of(reply)]:
            if text(row, KEYS[entity]) == id:
                return row
    for row in records(server, entity, **{KEYS[entity]: id}):
        if text(row, KEYS[entity]) == id:
            return row
    raise AbsentError(
        "brapi_record_absent",
        "The BrAPI server has no {id!r} among its {entity}. Check the ID.",
        status=404,
        id=id[:LONGEST_QUOTED_ID],
        entity=entity,
    )


def having(server: Server, entity: str, field: str, values: Collection[str]) -> list[Json]:
    """Return the rows whose `field` is one of the values."""

    def found() -> Iterator[Json]:
        ordered = sorted(values)
        if server.offers(f"POST search/{entity}"):
            with suppress(AbsentError):
                for start in range(0, len(ordered), IDS_A_SEARCH):
                    for reply in searched(server, entity, {f"{field}s": ordered[start : start + IDS_A_SEARCH]}):
                        yield from rows_of(reply)
                return
        yield from records(server, entity)

    wanted = set(values)
    if not wanted:
        return []
    return list({text(row, KEYS[entity]): row for row in found() if text(row, field) in wanted}.values())


def by_id(server: Server, entity: str, ids: Collection[str]) -> dict[str, Json]:
    """Return the rows that have these IDs, or none if the server has no such list."""
    with suppress(AbsentError):
        return {text(row, KEYS[entity]): row for row in having(server, entity, KEYS[entity], set(ids) - {""})}
    return {}
