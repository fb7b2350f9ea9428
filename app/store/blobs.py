"""Large files, named by their SHA-256, in a folder for each job. The folder goes with the job's last product."""

import hashlib
import logging
import os
import re
import uuid
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import fsspec
from fsspec.implementations.local import LocalFileSystem

from app.runtime.problems import Refusal
from app.runtime.scratch import NO_ROOM
from app.store.outages import Outage
from models.numerics.threads import blocks

Chunks = Iterable[bytes | memoryview]

CHUNK = 2**22  # bytes that are streamed at a time
READ_CHUNK = 2**25  # bytes that are read into a matrix at a time
DRAFT = "draft-"
OWN_PATH = re.compile(rf"[a-z]+_\w+(/([0-9a-f]{{64}}|{DRAFT}\w+))?")
FULL = re.compile("quota ?exceeded|storage ?full|no space left", re.IGNORECASE)  # S3 has no one code for it

# Other processes write too, so no listing is kept. Callers retry, so a request fails soon.
S3_OPTIONS = {"use_listings_cache": False, "config_kwargs": {"retries": {"total_max_attempts": 1}}}

log = logging.getLogger(__name__)


class Damaged(Refusal):
    def __init__(self, blob: str, state: str = "damaged") -> None:
        super().__init__(
            500,
            "lost_blob",
            "The blob {blob} is {state}. Restore it from a backup, or upload or train again.",
            blob=blob,
            state=state,
        )


class Missing(Damaged):
    def __init__(self, blob: str) -> None:
        super().__init__(blob, "missing")


class Blobs:
    def __init__(self, url: str) -> None:
        options = S3_OPTIONS if url.startswith("s3://") else {}
        self.files, root = fsspec.url_to_fs(url, skip_instance_cache=True, **options)
        self.root = root.rstrip("/")

    def put(self, folder: str, content: memoryview) -> str:
        """Store bytes as a blob, and return its digest."""
        return self._write(folder, lambda: (content[block] for block in blocks(len(content), CHUNK)))

    def put_stream(self, folder: str, source: BinaryIO) -> str:
        """Store the whole of a seekable file as a blob, and return its digest."""

        def chunks() -> Chunks:
            source.seek(0)
            return iter(lambda: source.read(CHUNK), b"")

        return self._write(folder, chunks)

    def read_into(self, folder: str, digest: str, target: memoryview) -> None:
        """Read a blob into a buffer of its size, and check its digest."""
        path = self._path(folder, digest)
        with _reaching(f"{folder}/{digest}"), self.files.open(path, "rb", cache_type="none") as source:
            for block in blocks(len(target), READ_CHUNK):
                source.readinto(target[block])
        if hashlib.sha256(target).hexdigest() != digest:
            raise Damaged(f"{folder}/{digest}")

    def download(self, folder: str, digest: str, target: Path) -> None:
        """Copy a blob to a local file, whose own failures are not the blob store's."""
        with target.open("wb") as copy:
            copy.writelines(self.chunks(folder, digest))

    def chunks(self, folder: str, digest: str) -> Iterator[bytes]:
        """Yield a blob's bytes. If it is damaged, that is raised after the last chunk."""
        checksum = hashlib.sha256()
        with _reaching(f"{folder}/{digest}"), self.files.open(self._path(folder, digest), "rb") as source:
            while chunk := source.read(CHUNK):
                checksum.update(chunk)
                yield chunk
        if checksum.hexdigest() != digest:
            raise Damaged(f"{folder}/{digest}")

    def size(self, folder: str, digest: str) -> int:
        """Return a blob's size in bytes."""
        with _reaching(f"{folder}/{digest}"):
            return self.files.size(self._path(folder, digest))

    def names(self, folder: str = "") -> list[str]:
        """Return the names of all the files in a folder, or in the whole store."""
        with _reaching():
            return [path.rpartition("/")[2] for path in self.files.find(f"{self.root}/{folder}".rstrip("/"))]

    def remove(self, path: str) -> None:
        """Remove a folder or a file. What cannot be removed now is left to `Store.clean`."""
        with suppress(Outage), _reaching(), suppress(FileNotFoundError):
            self.files.rm(f"{self.root}/{path}", recursive=True)

    def written(self) -> dict[str, dict[str, float]]:
        """Return when each path was last written, by folder. A folder that holds anything foreign is left out."""
        with _reaching():
            entries = self.files.find(self.root, withdirs=True, detail=True)
        folders: dict[str, dict[str, float]] = {}
        for name, entry in entries.items():
            seconds = _modified(entry)
            if seconds:
                path = name.removeprefix(self.root).lstrip("/")
                folders.setdefault(path.partition("/")[0], {})[path] = seconds
        return {
            folder: paths
            for folder, paths in folders.items()
            if all(map(OWN_PATH.fullmatch, paths)) and entries.get(f"{self.root}/{folder}", {}).get("type") != "file"
        }

    def _path(self, folder: str, digest: str) -> str:
        return f"{self.root}/{folder}/{digest}"

    def _write(self, folder: str, chunks: Callable[[], Chunks]) -> str:
        if isinstance(self.files, LocalFileSystem):
            with _reaching(errors=OSError):
                return _write_file(Path(self.root, folder), chunks())
        checksum = hashlib.sha256()
        for chunk in chunks():
            checksum.update(chunk)
        with _reaching():
            self._write_object(self._path(folder, checksum.hexdigest()), chunks())
        return checksum.hexdigest()

    def _write_object(self, path: str, chunks: Chunks) -> None:
        """Write a blob to an object store.

        An object appears when it is closed, so it needs no draft, whose renaming would be a copy.
        """
        target = self.files.open(path, "wb")
        try:
            for chunk in chunks:
                target.write(chunk)
            target.close()
        except BaseException:
            target.closed = True  # or collecting it would store the part that was written
            target.discard()
            raise


def _write_file(folder: Path, chunks: Chunks) -> str:
    """Write a blob to a folder on disk.

    A file gets its name only once it is whole and on disk. Another thread hashes it meanwhile.
    """
    draft = folder / f"{DRAFT}{uuid.uuid4().hex}"
    checksum = hashlib.sha256()
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with draft.open("wb") as target, ThreadPoolExecutor(1) as hasher:
            for chunk in chunks:
                hashed = hasher.submit(checksum.update, chunk)
                target.write(chunk)
                hashed.result()
            target.flush()
            os.fsync(target.fileno())
        draft.replace(folder / checksum.hexdigest())
    finally:
        draft.unlink(missing_ok=True)
    descriptor = os.open(folder, os.O_RDONLY)
    with suppress(OSError):  # some network file systems cannot sync a folder
        os.fsync(descriptor)
    os.close(descriptor)
    return checksum.hexdigest()


def _modified(entry: dict[str, Any]) -> float | None:
    """None for a folder on S3, which is only a prefix."""
    return entry["LastModified"].timestamp() if "LastModified" in entry else entry.get("mtime")


@contextmanager
def _reaching(blob: str | None = None, errors: type[Exception] = Exception) -> Iterator[None]:
    """Turn a driver's errors, which share no base class, into problems. `blob` is one that must exist."""
    try:
        yield
    except errors as error:
        if blob and isinstance(error, FileNotFoundError):
            raise Missing(blob) from error
        log.warning("The blob store failed: %s: %s", type(error).__name__, error)
        if getattr(error, "errno", None) in NO_ROOM or FULL.search(f"{error} {error.__cause__}"):
            raise Outage(
                507, "blob_store_full", "The blob store is full. Delete datasets or models, or give it more room."
            ) from error
        state = "refuses access" if isinstance(error, PermissionError) else "cannot be reached"
        raise Outage(
            503,
            "blob_store_unreachable",
            "The blob store {state}. Try again, or check ROYA_BLOB_URL and its credentials.",
            state=state,
        ) from error
