"""What is kept: SQL rows and blobs."""

import math
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from sqlalchemy import false, func, or_, select, text, union_all
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session, sessionmaker

from app.runtime.problems import Refusal
from app.runtime.settings import Settings
from app.store import database
from app.store.archive import Archiver, is_whole
from app.store.blobs import DRAFT, Blobs, Missing
from app.store.tables import ACTIVE, Connection, Dataset, Job, ModelAlias, Product, Resource, utc
from app.store.vault import Vault
from models.base.errors import DataError

LONGEST_QUOTED = 80  # characters of a mistaken name that a refusal repeats

R = TypeVar("R", bound=Resource)
P = TypeVar("P", bound=Product)

# Transactions that start with this take turns at a folder.
TURNS = {"sqlite": "BEGIN IMMEDIATE", "postgresql": "SELECT pg_advisory_xact_lock(hashtext(:folder))"}


class Store:
    def __init__(self, settings: Settings) -> None:
        self.engine = database.connect(settings)
        self.transaction = sessionmaker(self.engine, expire_on_commit=False).begin
        self.blobs = Blobs(settings.blob_url or str(settings.local("blobs")))
        self.vault = Vault(settings)
        self._lease_seconds = settings.lease_seconds

    @contextmanager
    def locking(self) -> Iterator[Session]:
        """Open a transaction that PostgreSQL ends if its worker stalls, so that no lock outlasts a lease."""
        with self.transaction() as session:
            if self.engine.name == "postgresql":
                session.execute(text(f"SET LOCAL idle_in_transaction_session_timeout = '{self._lease_seconds}s'"))
            yield session

    def get(self, table: type[R], id: str) -> R:
        """Return the row that has an ID, or refuse with a 404."""
        with self.transaction() as session:
            return _found(session, table, id)

    def dataset(self, id: str, kind: str) -> Dataset:
        """Return the dataset that has an ID, if it is of that kind."""
        dataset = self.get(Dataset, id)
        if dataset.kind != kind:
            raise DataError(
                "wrong_dataset_kind",
                "The dataset {id!r} holds {held}, and `{needed}` needs one that holds {needed}.",
                id=id,
                held=dataset.kind,
                needed=kind,
            )
        return dataset

    def load(self, product: Product, column: str = "archive") -> Any:
        """Return the record in one of a product's binary columns."""
        archive = self.content(product, column)
        with self.reading(product):
            try:
                return Archiver(self.blobs, product.job_id).unpack(archive)
            except Exception:
                if is_whole(archive):
                    raise
                raise Refusal(
                    500,
                    "damaged_row",
                    "The data of {id!r} in the database are damaged. Restore a backup, or delete it and make it again.",
                    id=product.id,
                ) from None

    def content(self, product: Product, column: str) -> bytes:
        """Return one of a product's binary columns. One statement reads it, so no deletion comes between."""
        table = type(product)
        with self.transaction() as session:
            content = session.scalar(select(getattr(table, column)).where(table.id == product.id))
        if content is None:
            raise _not_found(table, product.id)
        return content

    @contextmanager
    def reading(self, product: Product) -> Iterator[None]:
        """Wrap reads of a product's blobs, so that its deletion meanwhile gives a 404 and is not taken for damage."""
        try:
            yield
        except Missing:
            self.get(type(product), product.id)
            raise

    def add(self, product: P) -> P:
        """Store a product that no job made, and return it. If its folder already has one, return that instead.

        Its sources had no job to protect them, and so may be gone.
        """
        try:
            with self.locking() as session:
                session.execute(text(TURNS[self.engine.name]), {"folder": product.job_id})
                first = session.scalar(select(type(product)).filter_by(job_id=product.job_id))
                if first:
                    return first
                session.add(product)
                return product
        except IntegrityError:
            self.tidy(product.job_id)
            raise Refusal(
                404, "deleted_meanwhile", "The model or data that this uses was deleted meanwhile, so nothing was kept."
            ) from None

    def delete(self, table: type[Resource], id: str) -> None:
        """Delete a row, unless anything uses it. It is locked first, so that it gains no user meanwhile."""
        with self.locking() as session:
            if self.engine.name == "sqlite":  # which locks no rows
                session.execute(text("BEGIN IMMEDIATE"))
            row = _found(session, table, id, lock=True)
            users = _users(session, id)
            if users:
                remedy = "Delete or cancel" if isinstance(row, Product) else "Cancel"
                raise Refusal(
                    409, "in_use", "{id!r} is used by {users}. {remedy} those first.", id=id, users=users, remedy=remedy
                )
            session.delete(row)
        if isinstance(row, Product):
            self.tidy(row.job_id)

    def tidy(self, job_id: str) -> None:
        """Remove a job's blobs, if it has ended and nothing that it made is left."""
        if not self._needed_folders(job_id):
            self.blobs.remove(job_id)

    def clean(self, grace_seconds: float, unknown: bool = True) -> list[str]:
        """Remove drafts and the folders that nothing needs, and return their paths in the blob store.

        What was written in the last `grace_seconds` stays, since an upload's blobs precede its row.
        So does what is older than the database's oldest row, lest a new database be mistaken for the blobs' own.
        Without `unknown`, so do folders of jobs that this database does not know, since another may share the store.
        """
        with self.transaction() as session:
            firsts = [session.scalar(select(func.min(table.created_at))) for table in (Job, *Product.__subclasses__())]  # type: ignore[attr-defined]
            known = set(session.scalars(select(Job.id)))
        since = min((utc(first).timestamp() for first in firsts if first), default=math.inf)
        until = time.time() - grace_seconds
        folders = self.blobs.written()
        needed = self._needed_folders()
        unneeded = (folders.keys() if unknown else folders.keys() & known) - needed
        written = {folder: max(folders[folder].values()) for folder in unneeded}
        for folder in needed & folders.keys():
            written |= {path: seconds for path, seconds in folders[folder].items() if f"/{DRAFT}" in path}
        stale = sorted(path for path, seconds in written.items() if since <= seconds <= until)
        for path in stale:
            self.blobs.remove(path)
        return stale

    def _needed_folders(self, only: str | None = None) -> set[str]:
        """Return the folders of active jobs and of products. One statement finds both, lest a job end in between."""
        queries = [select(Job.id.label("folder")).where(Job.status.in_(ACTIVE))]
        queries += [select(table.job_id) for table in Product.__subclasses__()]
        folder = union_all(*queries).subquery().c.folder
        with self.transaction() as session:
            return set(session.scalars(select(folder).where(folder == only) if only else select(folder)))


def hold(session: Session, ids: Collection[str]) -> None:
    """Keep what a new job uses from deletion until the job is committed. On SQLite, write the job's row first."""
    missing = set(ids)
    tables: list[type[Resource]] = [*Product.__subclasses__(), Connection]
    for table in tables:
        if missing:
            query = select(table.id).where(table.id.in_(missing)).with_for_update(read=True, key_share=True)
            missing -= set(session.scalars(query))
    if missing:
        raise Refusal(
            404, "deleted_meanwhile", "{ids} was deleted meanwhile, so the job was not started.", ids=sorted(missing)
        )


def _found(session: Session, table: type[R], id: str, lock: bool = False) -> R:
    row = session.get(table, id, with_for_update=lock or None) if id.isprintable() else None
    if not row:
        raise _not_found(table, id)
    return row


def _not_found(table: type[Resource], id: str) -> Refusal:
    route = table.__tablename__.replace("_", "-")
    kind = route.removesuffix("s").replace("-", " ")
    return Refusal(
        404,
        "not_found",
        "There is no {kind} {id!r}. GET /v1/{route} lists them.",
        kind=kind,
        id=id[:LONGEST_QUOTED],
        route=route,
    )


def _users(session: Session, id: str) -> list[str]:
    jobs = session.execute(select(Job.id, Job.uses).where(Job.status.in_(ACTIVE)))
    users = [job_id for job_id, uses in jobs if id in uses]
    tables: list[type[Resource]] = [ModelAlias, *Product.__subclasses__()]
    for table in tables:
        sources = (key.parent == id for key in table.__table__.foreign_keys)
        users += session.scalars(select(table.id).where(or_(false(), *sources)).limit(10))
    return users
