"""A variant set's calls as they are spelled, from an allele matrix or a list. Each is placed by its IDs."""

import math
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import chain, product
from typing import Any

import numpy as np

from app.brapi.paging import pages, search_result, truncated
from app.brapi.replies import LONGEST_QUOTED_ID, Json, at, listed, rows_of, text, texts
from app.brapi.server import AbsentError, Server, ServerError, parse
from app.formats.limits import MOST_CALLS, MOST_SPELLINGS, require_within
from app.formats.memory import admit_calls

FORM: Json = {"expandHomozygotes": True, "sepPhased": "|", "sepUnphased": "/", "unknownString": "."}
TILE_CELLS = 10**6
TILE_CALL_SETS = 1000
TILES_AHEAD = 2
# codes that no spelling has
UNSEEN = 0
DISPUTED = 1
LONGEST_RECEIPT = 2**16  # bytes: a longer reply holds the calls themselves, and is not parsed twice

Progress = Callable[[float], None]


class Grid:
    """`codes` has a variant a row and a call set a column, and indexes `spellings`."""

    def __init__(self, variants: list[str], call_sets: list[str]) -> None:
        require_within("The variant set", len(variants) * len(call_sets), MOST_CALLS, "calls")
        admit_calls("the variant set", len(call_sets), len(variants))
        self.variants = variants
        self.call_sets = call_sets
        self.codes = np.zeros((len(variants), len(call_sets)), np.uint16)
        self.form: Json = {}  # how the server says that it spells calls
        self._rows, self._columns = ({id: index for index, id in enumerate(ids)} for ids in (variants, call_sets))
        self._vocabulary = _Vocabulary()

    @property
    def spellings(self) -> list[str]:
        """The text of each code. Those of UNSEEN and DISPUTED are blank."""
        return ["", "", *map(text, self._vocabulary)]

    def add_tile(self, result: Json) -> tuple[int, int]:
        """Add a page of an allele matrix, and return its shape."""
        rows, columns = self._places(texts(result, "variantDbIds"), texts(result, "callSetDbIds"))
        if len(rows) and len(columns):
            cells = _genotype_matrix(result)
            if len(cells) != len(rows) or any(not isinstance(row, list) or len(row) != len(columns) for row in cells):
                raise ServerError(
                    "brapi_malformed_calls",
                    "A page of the allele matrix has no GT for each of its IDs. Ask the server's admin.",
                )
            self._note_form(result)
            codes = self._coded(chain.from_iterable(cells), len(rows) * len(columns)).reshape(len(rows), -1)
            if (np.diff(columns) == 1).all():
                self.codes[rows, columns[0] : columns[-1] + 1] = codes
            else:
                self.codes[np.ix_(rows, columns)] = codes
        return len(rows), len(columns)

    def add_calls(self, reply: Json) -> int:
        """Add a page of a list of calls, and return how many it has."""
        calls = rows_of(reply)
        places = self._places(*([text(call.get(key)) for call in calls] for key in ("variantDbId", "callSetDbId")))
        self._note_form(reply["result"])
        codes = self._coded(map(_spelling, calls), len(calls))
        before = self.codes[places]
        self.codes[places] = codes
        disputed = (self.codes[places] != codes) | ((before != UNSEEN) & (before != codes))
        self.codes[places[0][disputed], places[1][disputed]] = DISPUTED
        return len(calls)

    def require_full(self) -> None:
        """Refuse a grid that lacks some of its calls."""
        found = int(np.count_nonzero(self.codes))
        if found < self.codes.size:
            raise truncated("calls", found, self.codes.size)

    def _places(self, variants: list[str], call_sets: list[str]) -> tuple[np.ndarray, np.ndarray]:
        """Return the rows of these variants and the columns of these call sets."""
        try:
            rows = [self._rows[id] for id in variants]
            columns = [self._columns[id] for id in call_sets]
            return np.array(rows, int), np.array(columns, int)
        except KeyError as error:
            raise ServerError(
                "brapi_truncated",
                "The BrAPI server sent calls for {id!r}, which it did not list in the variant set, "
                "so its lists may be truncated. Try again, or export a file.",
                id=error.args[0][:LONGEST_QUOTED_ID],
            ) from None

    def _coded(self, cells: Iterator[Any], size: int) -> np.ndarray:
        try:
            return np.fromiter(map(self._vocabulary.__getitem__, cells), np.uint16, size)
        except TypeError:
            raise ServerError(
                "brapi_malformed_calls", "The BrAPI server sent a call that is not text. Ask its admin."
            ) from None

    def _note_form(self, result: Json) -> None:
        """Remember how the server spells calls, and refuse a page that spells them otherwise."""
        for name in FORM:
            value = result.get(name)
            if value is not None and self.form.setdefault(name, value) != value:
                raise ServerError(
                    "brapi_malformed_calls",
                    "The BrAPI server changed its {property} between pages. Ask its admin.",
                    property=f"`{name}`",
                )


class _Vocabulary(dict[Any, int]):
    def __missing__(self, spelling: Any) -> int:
        code = self[spelling] = len(self) + 2
        require_within("The variant set", code + 1, MOST_SPELLINGS, "different calls")
        return code


def fill(grid: Grid, server: Server, variant_set: str, progress: Progress) -> str:
    """Fill the grid by the quickest way that works, and return that way's name."""
    for method, path in (("GET", "allelematrix"), ("POST", "search/allelematrix")):
        if server.offers(f"{method} {path}"):
            with suppress(AbsentError):
                _fill_by_matrix(grid, partial(_tile, server, method, path, variant_set), progress)
                grid.require_full()
                return "allele_matrix"
    grid.form.clear()
    grid.codes.fill(UNSEEN)
    found = 0
    for reply in pages(server, "calls", {"variantSetDbId": variant_set}, FORM):
        found += grid.add_calls(reply)
        require_within("The variant set", found, MOST_CALLS, "calls")
        progress(min(found / grid.codes.size, 1))
    grid.require_full()
    return "calls"


def _fill_by_matrix(grid: Grid, download: Callable[..., bytes], progress: Progress) -> None:
    """The first tile shows the shape that the server really uses. The others download while one is decoded."""

    def add(content: bytes) -> tuple[int, int]:
        return grid.add_tile(at(parse(content, "allelematrix"), "result"))

    width = min(len(grid.call_sets), TILE_CALL_SETS)
    shape = add(download((0, 0), (min(len(grid.variants), TILE_CELLS // width), width)))
    if not all(shape):
        return
    page_counts = [math.ceil(total / size) for total, size in zip(grid.codes.shape, shape, strict=True)]
    tiles = list(product(*map(range, page_counts)))[1:]  # the first has been added
    ahead: deque[Future[bytes]] = deque()
    pool = ThreadPoolExecutor(1)
    try:
        for done in range(len(tiles)):
            ahead += [pool.submit(download, tile, shape) for tile in tiles[done + len(ahead) : done + 1 + TILES_AHEAD]]
            if not all(add(ahead.popleft().result())):
                return
            progress((done + 1) / len(tiles))
    finally:
        pool.shutdown(cancel_futures=True)


def _tile(
    server: Server, method: str, path: str, variant_set: str, page: tuple[int, int], shape: tuple[int, int]
) -> bytes:
    """Download one page of the allele matrix. `page` and `shape` are each of variants, then of call sets."""
    if method == "GET":
        query: Json = {"variantSetDbId": variant_set, "dataMatrixAbbreviations": "GT"}
        for dimension, number, size in zip(("Variant", "CallSet"), page, shape, strict=True):
            query |= {f"dimension{dimension}Page": number, f"dimension{dimension}PageSize": size}
        return server.download(method, path, query | FORM)
    pagination = [
        {"dimension": dimension, "page": number, "pageSize": size}
        for dimension, number, size in zip(("VARIANTS", "CALLSETS"), page, shape, strict=True)
    ]
    body = {"variantSetDbIds": [variant_set], "dataMatrixAbbreviations": ["GT"], "pagination": pagination}
    content = server.download(method, path, body | FORM)
    stored = len(content) < LONGEST_RECEIPT and search_result(parse(content, path), "allelematrix")
    return server.download("GET", stored) if stored else content


def _genotype_matrix(result: Json) -> list[Any]:
    matrices = [each for each in listed(result, "dataMatrices") if text(each, "dataMatrixAbbreviation").upper() == "GT"]
    return listed(matrices[0], "dataMatrix") if matrices else []


def _spelling(call: Json) -> Any:
    value = call.get("genotypeValue")
    value = at(call, "genotype", "values") if value is None else value
    return "/".join(map(text, value)) if isinstance(value, list) else value
