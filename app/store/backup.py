"""The database and its blobs as one file, which any backend can restore.

A table is a member with a JSON object for each row. Tables are read as the database has them, so an older schema is
copied as it is, and is migrated when it is restored.
"""

import json
import os
import re
from base64 import b64decode, b64encode
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any
from zipfile import ZipFile

from alembic import command
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import JSON, Connection, DateTime, LargeBinary, MetaData, Table, func, select, update

from app.store import Store, bundle, database
from app.store.archive import blobs_named, is_whole
from app.store.blobs import CHUNK, Damaged, Missing
from app.store.outages import Outage
from app.store.tables import ACTIVE, ApiKey, Base, Job, SignIn, Step, Worker, now, utc
from models.base.errors import DataError

FORMAT = bundle.Format("Roya backup", version=1, compressed=True)
SNAPSHOTS = {"sqlite": "BEGIN", "postgresql": "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY"}
ATTEMPTS = 3
DAMAGED = "damaged"
LEFT_OUT = Worker.__tablename__, SignIn.__tablename__  # so that a restore revives no worker and no cookie
BLOB = re.compile(r"blobs/(\w+)/[0-9a-f]{64}")


def back_up(store: Store, path: Path) -> tuple[Path, dict[str, Any]]:
    """Write a backup, and return its path and what it holds. Its `losses` tell of damaged rows and lost blobs.

    The file gets its name only once it has been read back, and only its owner may read it. One with losses does not
    replace an earlier backup, which may hold the last good copy.
    """
    with (
        TemporaryDirectory(dir=path.parent, prefix=f"{path.name}.draft-") as folder,
        Path(folder, path.name).open("w+b") as draft,
    ):
        for _ in range(ATTEMPTS):
            draft.seek(0)
            draft.truncate()
            if _write(store, draft) <= {DAMAGED}:  # others may have been deleted since the snapshot, or come back
                break
        draft.flush()
        os.fsync(draft.fileno())
        about = bundle.verified(draft, FORMAT).manifest.about
        if about["losses"] and path.exists():
            path = path.with_stem(f"{path.stem}.incomplete-{now():%Y%m%dT%H%M%S}")
        os.fchmod(draft.fileno(), 0o600)
        Path(draft.name).replace(path)
    return path, about


def is_backup(path: Path) -> bool:
    """Return whether a file is a backup. Workbooks and exported models are zips too."""
    try:
        with ZipFile(path) as zip:
            return bundle.manifest_of(zip).format == FORMAT.name
    except bundle.DAMAGE:
        return False


def restore(store: Store, path: Path, revoke_keys: bool = False) -> dict[str, Any]:
    """Fill an empty store, and return what the backup held. Rows come last, in one transaction."""
    with path.open("rb") as source:
        file = bundle.verified(source, FORMAT)
        known = ScriptDirectory.from_config(database.alembic_config()).walk_revisions()
        if file.manifest.about["schema"] not in (script.revision for script in known):
            raise DataError("later_release", "A later release of Roya made this backup. Upgrade Roya.")
        with store.engine.connect() as connection:
            _require_no_rows(connection)
        if store.blobs.names():
            raise DataError(
                "store_not_empty", "The blob store is not empty. Restore into a new data folder or ROYA_BLOB_URL."
            )
        folders = {name: match[1] for name in file.manifest.sha256 if (match := BLOB.fullmatch(name))}
        try:
            for name, folder in folders.items():
                file.extract_blob(name, store.blobs, folder)
            with store.engine.begin() as connection:
                _load(connection, file)
                if revoke_keys:
                    connection.execute(update(ApiKey).filter_by(revoked_at=None).values(revoked_at=now()))
        except BaseException:
            for folder in set(folders.values()):
                store.blobs.remove(folder)
            raise
        finally:
            store.engine.dispose()  # as after any migration
    return file.manifest.about


class BlobUses:
    """Which stored things need which blobs, so that a backup can say what a lost blob or a damaged row costs.

    Things are named as users know them, as in "dataset ds_1 ('barley')".
    """

    def __init__(self) -> None:
        self.things: dict[str, dict[str, set[str]]] = defaultdict(dict)  # by folder, each with its digests
        self.damaged_rows: list[str] = []  # a sentence on each

    def note(self, table: str, row: Mapping[Any, Any]) -> None:
        """Record which blobs a row needs, or that it is damaged."""
        if table == Job.__tablename__ and row["status"] in ACTIVE:
            uploads = {file["sha256"] for file in row["request"].get("files", ())}
            self.things[row["id"]].setdefault(f"unfinished job {row['id']}", set()).update(uploads)
        for archive in (value for value in row.values() if isinstance(value, bytes) and "job_id" in row):
            name = _name(table, row)
            digests = self.things[row["job_id"]].setdefault(name, set())
            if is_whole(archive):
                digests.update(blobs_named(archive))
            else:
                self.damaged_rows.append(f"Unusable: {name}. Its data in the database are damaged.")

    def digests(self, folder: str) -> set[str]:
        """Return the blobs that are needed in a folder."""
        return set().union(*self.things[folder].values())

    def loss(self, folder: str, digest: str, state: str) -> str:
        """Return a sentence on what a damaged or missing blob affects."""
        things = self.things[folder]
        users = [thing for thing, digests in things.items() if digest in digests]
        if users:
            return f"Unusable: {', '.join(users)}. The blob {folder}/{digest} is {state}."
        return f"Still usable: {', '.join(things)}. The blob {folder}/{digest}, an upload or leftover, is {state}."


def _name(table: str, row: Mapping[Any, Any]) -> str:
    if table == Step.__tablename__:
        return f"unfinished job {row['job_id']}"
    kind = table.removesuffix("s").replace("_", " ")
    title = row.get("name") or row["summary"].get("method")
    return f"{kind} {row['id']} ({title!r})" if title else f"{kind} {row['id']}"


def _write(store: Store, target: IO[bytes]) -> set[str]:
    """Write a backup, and return the states of the blobs that could not be saved."""
    uses = BlobUses()
    with bundle.writing(target, FORMAT) as file:
        with store.engine.connect() as connection:
            connection.exec_driver_sql(SNAPSHOTS[store.engine.name])
            schema = MigrationContext.configure(connection).get_current_revision()
            if not schema:
                raise DataError(
                    "empty_database", "The database holds nothing of Roya's. Check --data-dir or ROYA_DATABASE_URL."
                )
            rows = {}
            for table in _tables(connection, Base.metadata.tables):
                file.add(f"tables/{table.name}.jsonl", _lines(connection, table, uses))
                rows[table.name] = connection.scalar(select(func.count()).select_from(table))
        states = {}
        for folder in uses.things:
            for digest in sorted(uses.digests(folder) | _listed(store, folder)):
                state = _add_blob(store, file, folder, digest)
                if state:
                    states[folder, digest] = state
        blobs = len(file.manifest.sha256) - len(rows)
        file.manifest.about = {"created_at": now().isoformat(), "schema": schema, "rows": rows, "blobs": blobs}
        lost_blobs = [uses.loss(*blob, state) for blob, state in states.items()]
        file.manifest.about["losses"] = uses.damaged_rows + lost_blobs
    return set(states.values())


def _add_blob(store: Store, file: bundle.Bundle, folder: str, digest: str) -> str | None:
    """Add a blob to the backup, or return its state if it is not whole. A restore then leaves it out."""
    try:
        file.add(f"blobs/{folder}/{digest}", store.blobs.chunks(folder, digest))
    except Missing:
        return "missing"
    except Damaged:
        return DAMAGED
    except Outage:
        store.blobs.names(folder)  # which fails too, if the fault is the store's
        return "unreadable"
    return None


def _listed(store: Store, folder: str) -> set[str]:
    """Return the blobs that lie in a folder, such as the files that a dataset was read from."""
    return {name for name in store.blobs.names(folder) if BLOB.fullmatch(f"blobs/{folder}/{name}")}


def _tables(connection: Connection, names: Collection[str]) -> list[Table]:
    """Return the tables that exist, each after those that it refers to."""
    metadata = MetaData()
    metadata.reflect(connection, only=lambda name, _: name in names and name not in LEFT_OUT)
    for column in (column for table in metadata.tables.values() for column in table.columns):
        if isinstance(column.type, JSON):
            column.type = JSON(none_as_null=True)
    return metadata.sorted_tables


def _lines(connection: Connection, table: Table, uses: BlobUses) -> Iterator[bytes]:
    heavy = any(isinstance(column.type, LargeBinary) for column in table.columns)
    for row in connection.execute(select(table).execution_options(yield_per=1 if heavy else 100)).mappings():
        uses.note(table.name, row)
        yield json.dumps(dict(row), default=_as_text).encode() + b"\n"


def _as_text(value: bytes | datetime) -> str:
    return b64encode(value).decode() if isinstance(value, bytes) else utc(value).isoformat()


def _from_text(table: Table, row: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, value in row.items():
        match value is not None and table.columns[name].type:
            case LargeBinary():
                value = b64decode(value)
            case DateTime():
                value = datetime.fromisoformat(value)
        yield name, value


def _require_no_rows(connection: Connection) -> None:
    for table in _tables(connection, Base.metadata.tables):
        if connection.scalar(select(select(table).exists())):
            raise DataError(
                "store_not_empty",
                "The database is not empty: it has {table}. Restore into a new one.",
                table=table.name,
            )


def _load(connection: Connection, file: bundle.Bundle) -> None:
    """Put a backup's tables in the database.

    An empty schema, as `roya migrate` leaves one, makes way for the backup's.
    """
    for statement in database.OPENINGS[connection.dialect.name]:
        connection.exec_driver_sql(statement)
    _require_no_rows(connection)
    Base.metadata.drop_all(connection)
    config = database.alembic_config()
    config.attributes["connection"] = connection
    command.stamp(config, "base", purge=True)
    command.upgrade(config, file.manifest.about["schema"])
    for table in _tables(connection, file.manifest.about["rows"]):
        with file.zip.open(f"tables/{table.name}.jsonl") as member:
            while lines := member.readlines(CHUNK):
                connection.execute(table.insert(), [dict(_from_text(table, json.loads(line))) for line in lines])
        serial = table.autoincrement_column
        if serial is not None and connection.dialect.name == "postgresql":
            sequence = func.pg_get_serial_sequence(table.name, serial.name)
            connection.execute(select(func.setval(sequence, func.max(serial))))
    command.upgrade(config, "head")
