"""The container of backups and of exported models: a zip whose manifest has its format and each member's SHA-256."""

import hashlib
import os
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, Any, BinaryIO, cast
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipExtFile, ZipFile

from pydantic import BaseModel

from app.store.blobs import Blobs
from models.base.errors import DataError

# Characters of a foreign file's own words that a refusal repeats.
LONGEST_FORMAT = 40
LONGEST_MEMBER = 200

MANIFEST = "manifest.json"
LARGEST_MANIFEST = 2**26  # bytes
DAMAGE = BadZipFile, OSError, EOFError, KeyError, ValueError, RuntimeError, OverflowError, zlib.error


@dataclass(frozen=True)
class Format:
    name: str
    version: int
    compressed: bool  # a format that is not cannot unpack to more than was sent


class Manifest(BaseModel):
    format: str
    version: int
    about: dict[str, Any] = {}
    sha256: dict[str, str] = {}


@dataclass
class Bundle:
    zip: ZipFile
    manifest: Manifest

    def add(self, name: str, chunks: Iterable[bytes]) -> None:
        """Write a member, and list its checksum in the manifest."""
        checksum = hashlib.sha256()
        with self.zip.open(name, "w", force_zip64=True) as member:
            for chunk in chunks:
                checksum.update(chunk)
                member.write(chunk)
        self.manifest.sha256[name] = checksum.hexdigest()

    def extract_blob(self, name: str, blobs: Blobs, folder: str) -> None:
        """Store a member as a blob."""
        with self.zip.open(name) as member:
            blobs.put_stream(folder, cast(BinaryIO, member))


@contextmanager
def writing(target: IO[bytes], format: Format) -> Iterator[Bundle]:
    """Open a new bundle. Its manifest is written when the block ends."""
    with ZipFile(target, "w", ZIP_DEFLATED if format.compressed else ZIP_STORED, compresslevel=1) as zip:
        bundle = Bundle(zip, Manifest(format=format.name, version=format.version))
        yield bundle
        zip.writestr(MANIFEST, bundle.manifest.model_dump_json(indent=1))


def verified(source: IO[bytes], format: Format) -> Bundle:
    """Return the bundle, once all of it has been read and found whole."""
    try:
        zip = ZipFile(source)
        if not format.compressed and is_compressed(zip, source.seek(0, os.SEEK_END)):
            raise DataError(
                "repacked_file",
                "The file unpacks to more than its size, as no {format} does. Send it as exported.",
                format=format.name,
            )
        manifest = manifest_of(zip)
    except DataError:
        raise
    except DAMAGE:
        raise DataError(
            "damaged_file",
            "The file is not a {format}, or it is cut short or damaged. Copy it again.",
            format=format.name,
        ) from None
    if manifest.format != format.name:
        raise DataError(
            "wrong_kind_of_file",
            "The file is a {found!r}, not a {format}.",
            found=manifest.format[:LONGEST_FORMAT],
            format=format.name,
        )
    if manifest.version > format.version:
        raise DataError(
            "later_release",
            "The {format} has format version {version}, and this release reads up to {newest}. Upgrade Roya.",
            format=format.name,
            version=manifest.version,
            newest=format.version,
        )
    for name, digest in manifest.sha256.items():
        if _digest(zip, name) != digest:
            raise DataError(
                "damaged_file",
                "The {format} is damaged: {member!r} fails its checksum. Copy it again.",
                format=format.name,
                member=name[:LONGEST_MEMBER],
            )
    return Bundle(zip, manifest)


def manifest_of(zip: ZipFile) -> Manifest:
    """Return a zip's manifest, with nothing yet checked against it."""
    with zip.open(MANIFEST) as member:
        return Manifest.model_validate_json(member.read(LARGEST_MANIFEST))


def is_compressed(zip: ZipFile, size: int) -> bool:
    """Return whether a zip unpacks to more than its size, as it also does if members overlap."""
    members = zip.infolist()
    return any(each.compress_type != ZIP_STORED for each in members) or sum(each.file_size for each in members) > size


def _digest(zip: ZipFile, name: str) -> str | None:
    try:
        with zip.open(name) as member:
            return hashlib.file_digest(cast(ZipExtFile, member), "sha256").hexdigest()
    except DAMAGE:
        return None
