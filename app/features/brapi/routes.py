"""BrAPI servers: connections to them, imports from them, and predictions written back."""

from contextlib import suppress
from typing import Any

from fastapi import APIRouter, Response

from app.brapi.paging import KEYS, pages, records
from app.brapi.replies import text
from app.brapi.server import REQUEST, AbsentError, ServerError, connect
from app.features.brapi.job import BRAPI_IMPORT, WRITE_BACK
from app.features.brapi.schemas import (
    Abilities,
    BrapiImportRequest,
    ConnectionRequest,
    ConnectionTest,
    ConnectionView,
    Importable,
    TokenRequest,
    WriteBackRequest,
)
from app.http.context import TheStore
from app.http.job_view import JobView
from app.http.listing import ALSO_CSV, Lister, Page, Tabulator
from app.http.starting import STARTS_A_JOB, Starter
from app.network.outgoing import require_allowed
from app.store import Store
from app.store.summaries import ConnectionSummary
from app.store.tables import Connection, Model, Prediction, new_id
from models.base.errors import DataError

router = APIRouter(tags=["integration"])


@router.post("/connections", status_code=201)
def create_connection(request: ConnectionRequest, store: TheStore, response: Response) -> ConnectionView:
    """The server's host must be among /v1/allowed-hosts."""
    require_allowed(store, request.url)
    row = Connection(id=new_id("conn"))
    response.headers["Location"] = f"/v1/connections/{row.id}"
    return _saved(store, row, request.name, request.url, request.token)


@router.get("/connections", response_model=Page[ConnectionView], responses=ALSO_CSV)
def list_connections(lister: Lister) -> Any:
    return lister.newest_first(Connection, ConnectionView)


@router.get("/connections/{id}")
def get_connection(id: str, store: TheStore) -> ConnectionView:
    return ConnectionView.of(store.get(Connection, id))


@router.put("/connections/{id}/token")
def replace_token(id: str, request: TokenRequest, store: TheStore) -> ConnectionView:
    row = store.get(Connection, id)
    summary = ConnectionSummary.of(row)
    return _saved(store, row, summary.name, summary.url, request.token)


def _saved(store: Store, row: Connection, name: str, url: str, token: str | None) -> ConnectionView:
    row.sealed_token = token and store.vault.seal(token)
    row.summary = ConnectionSummary(name=name, url=url, has_token=bool(token)).model_dump()
    with store.transaction() as session:
        session.add(row)
    return ConnectionView.of(row)


@router.delete("/connections/{id}", status_code=204)
def delete_connection(id: str, store: TheStore) -> None:
    """What was imported stays."""
    store.delete(Connection, id)


@router.post("/connections/{id}/test")
def test_connection(id: str, store: TheStore) -> ConnectionTest:
    """Ask the server what it can do, and try the token. 502 if either fails."""
    with connect(store, id, retries=REQUEST) as server:
        if not server.calls:
            raise ServerError("not_brapi", "The server lists no calls at /serverinfo. Check the connection's URL.")
        phenotypes = server.lists("observations") and server.lists("observationunits")
        with suppress(AbsentError):  # /serverinfo is often open to all
            pages(server, "studies" if phenotypes else "variantsets", {})
        can = Abilities(
            phenotypes=phenotypes,
            allele_matrix=server.lists("allelematrix"),
            calls=server.lists("calls") or server.offers("GET variantsets/{}/calls"),
            write_back=phenotypes and server.offers("POST observations"),
        )
        name = text(server.info, "result", "serverName")
        return ConnectionTest(server_name=server.hidden(name) or None, calls=sorted(server.calls), can=can)


@router.get("/connections/{id}/studies", response_model=Page[Importable], responses=ALSO_CSV)
def list_studies(id: str, store: TheStore, tabulator: Tabulator) -> Any:
    return tabulator.page(Importable.model_fields, _importable(store, id, "studies", "studyName"))


@router.get("/connections/{id}/variant-sets", response_model=Page[Importable], responses=ALSO_CSV)
def list_variant_sets(id: str, store: TheStore, tabulator: Tabulator) -> Any:
    return tabulator.page(Importable.model_fields, _importable(store, id, "variantsets", "variantSetName"))


def _importable(store: Store, id: str, entity: str, name: str) -> list[dict[str, Any]]:
    with connect(store, id, retries=REQUEST) as server:
        return [{"id": text(row, KEYS[entity]), "name": text(row, name) or None} for row in records(server, entity)]


@router.post("/imports", **STARTS_A_JOB)
async def start_import(request: BrapiImportRequest, starter: Starter) -> JobView:
    """Studies' phenotypes, or a variant set's genotypes. The job's result holds the new `dataset_id`."""
    return await starter.start(BRAPI_IMPORT, request, uses=[request.connection], check=_check_connection)


@router.post("/write-backs", **STARTS_A_JOB)
async def start_write_back(request: WriteBackRequest, starter: Starter) -> JobView:
    """Write a stored prediction into a study, under a variable of its own. Repeating it writes nothing twice."""
    return await starter.start(WRITE_BACK, request, uses=[request.connection, request.prediction], check=_check_names)


def _check_connection(store: Store, request: BrapiImportRequest | WriteBackRequest) -> None:
    require_allowed(store, ConnectionSummary.of(store.get(Connection, request.connection)).url)


def _check_names(store: Store, request: WriteBackRequest) -> None:
    _check_connection(store, request)
    prediction = store.get(Prediction, request.prediction)
    if store.get(Model, prediction.model_id).kind != "genomic":
        raise DataError(
            "wrong_kind_of_model",
            "{prediction!r} holds a classifier's classes. Name a genomic model's `prediction`.",
            prediction=request.prediction,
        )
