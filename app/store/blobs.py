"""Large files, named by their SHA-256, in a folder for each job. The folder goes with the job's last product."""

import hashlib
import os
import uuid
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import fsspec
from fsspec.implementations.local import LocalFileSystem

CHUNK = 2**22


class Blobs:
    def __init__(self, url: str) -> None:
        self.files, self.root = fsspec.url_to_fs(url)

    def put(self, folder: str, content: memoryview) -> str:
        return self._write(folder, (content[start : start + CHUNK] for start in range(0, len(content), CHUNK)))

    def put_stream(self, folder: str, source: BinaryIO) -> str:
        return self._write(folder, iter(lambda: source.read(CHUNK), b""))

    def read_into(self, folder: str, digest: str, target: memoryview) -> None:
        with self.files.open(self._path(folder, digest), "rb") as source:
            source.readinto(target)
        if hashlib.sha256(target).hexdigest() != digest:
            raise OSError(f"The blob {folder}/{digest} is damaged")

    def download(self, folder: str, digest: str, target: Path) -> None:
        self.files.get_file(self._path(folder, digest), str(target))

    def remove(self, folder: str) -> None:
        with suppress(FileNotFoundError):
            self.files.rm(f"{self.root}/{folder}", recursive=True)

    def _path(self, folder: str, digest: str) -> str:
        return f"{self.root}/{folder}/{digest}"

    def _write(self, folder: str, chunks: Iterable[bytes | memoryview]) -> str:
        """A blob gets its name only once it is whole and on disk. Another thread hashes it meanwhile."""
        draft, checksum = self._path(folder, f"draft-{uuid.uuid4().hex}"), hashlib.sha256()
        self.files.makedirs(f"{self.root}/{folder}", exist_ok=True)
        with self.files.open(draft, "wb") as target, ThreadPoolExecutor(1) as hasher:
            for chunk in chunks:
                hashed = hasher.submit(checksum.update, chunk)
                target.write(chunk)
                hashed.result()
            if isinstance(self.files, LocalFileSystem):
                target.flush()
                os.fsync(target.fileno())
        self.files.mv(draft, self._path(folder, checksum.hexdigest()))
        return checksum.hexdigest()
