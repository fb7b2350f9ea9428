"""Large files, named by their SHA-256, in a folder for each job. The folder goes with the job's last product."""

import hashlib
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import fsspec
from fsspec.implementations.local import LocalFileSystem


class Blobs:
    def __init__(self, url: str) -> None:
        self.files, self.root = fsspec.url_to_fs(url)

    def put(self, folder: str, content: memoryview) -> str:
        digest = hashlib.sha256(content).hexdigest()
        if not self.files.exists(self._path(folder, digest)):
            with self._writing(folder, digest) as target:
                target.write(content)
        return digest

    def put_stream(self, folder: str, source: BinaryIO) -> str:
        digest = hashlib.file_digest(source, "sha256").hexdigest()  # type: ignore[call-overload]
        source.seek(0)
        with self._writing(folder, digest) as target:
            shutil.copyfileobj(source, target, 2**20)
        return digest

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

    @contextmanager
    def _writing(self, folder: str, digest: str) -> Iterator[Any]:
        """A blob gets its name only once it is whole and on disk."""
        draft = self._path(folder, f"draft-{uuid.uuid4().hex}")
        self.files.makedirs(f"{self.root}/{folder}", exist_ok=True)
        with self.files.open(draft, "wb") as target:
            yield target
            if isinstance(self.files, LocalFileSystem):
                target.flush()
                os.fsync(target.fileno())
        self.files.mv(draft, self._path(folder, digest))
