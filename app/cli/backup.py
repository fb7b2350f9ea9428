"""Commands that look after what is stored. They run on the server, with its ROYA_* settings."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from app.cli.options import DataDir
from app.cli.service import settings_of

if TYPE_CHECKING:
    from app.store import Store


@dataclass(frozen=True)
class Contents:
    """What a backup holds, and what it should hold but lacks."""

    rows: dict[str, int]  # by table
    blobs: int
    losses: list[str]

    @classmethod
    def of(cls, about: dict[str, Any]) -> "Contents":
        """Return the contents that a backup's manifest states."""
        return cls(about["rows"], about["blobs"], about.get("losses", []))

    def counts(self) -> str:
        """Return the numbers of datasets, models, predictions, jobs and blobs, in words."""
        counts = {name: self.rows.get(name, 0) for name in ("datasets", "models", "predictions", "jobs")}
        counts["blobs"] = self.blobs
        return ", ".join(f"{name} {count:,}" for name, count in counts.items())

    def advice(self) -> str:
        """Return what to do about the losses, with a line for each."""
        remedy = "Take a lost blob from an earlier backup, or delete what is unusable and make it again."
        return "\n  ".join([remedy, *self.losses])


def backup(
    file: Annotated[Path, typer.Argument(dir_okay=False, help="The file to write.")], data_dir: DataDir = None
) -> None:
    """Copy the database and its blobs to one file. The service may be running."""
    from app.store.backup import back_up, is_backup

    if file.exists() and not is_backup(file):
        sys.exit(f"Error: {file} exists and is no backup, so it is left alone. Give another name.")
    with _opened(data_dir) as store:
        saved, about = back_up(store, file)
    contents = Contents.of(about)
    print(f"Saved and verified {saved}: {contents.counts()}.")
    if contents.losses:
        spared = f" {file} is left as it was." if saved != file else ""
        sys.exit(f"Error: The backup is incomplete.{spared} {contents.advice()}")


def restore(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="A backup.")],
    revoke_keys: Annotated[
        bool, typer.Option("--revoke-keys", help="Revoke every key in it, in case one has been revoked since.")
    ] = False,
    data_dir: DataDir = None,
) -> None:
    """Fill an empty database and blob store from a backup, before the service starts."""
    from app.store.backup import restore
    from app.store.keys import every_key

    with _opened(data_dir) as store:
        contents = Contents.of(restore(store, file, revoke_keys))
        keys = [key for key in every_key(store) if not key.revoked_at]
    print(f"Restored {contents.counts()}. Stored tokens need the old secret key.")
    if revoke_keys:
        print("Every stored key is revoked. Make new ones with `roya keys create`.")
    elif keys:
        print("These keys are back. Use `roya keys revoke ID` on any that was revoked after the backup:")
        for key in keys:
            print(f"  {key.id} {key.name!r} ({key.scope})")
    if contents.losses:
        print(f"Warning: The backup was incomplete. {contents.advice()}", file=sys.stderr)


def clean(
    grace_seconds: Annotated[float, typer.Option(min=0, help="Spare newer blobs: an upload may be under way.")] = 86400,
    unknown: Annotated[
        bool, typer.Option("--unknown", help="Also those of unknown jobs. Only if no other database uses this store.")
    ] = False,
    data_dir: DataDir = None,
) -> None:
    """Remove blobs that nothing refers to, as a crash can leave."""
    from app.store.database import is_migrated

    with _opened(data_dir) as store:
        if not is_migrated(store.engine):
            sys.exit("Error: The database lacks this release's schema. Check the settings, or run `roya migrate`.")
        removed = store.clean(grace_seconds, unknown)
        print(*removed, f"Folders and drafts removed: {len(removed):,}.", sep="\n")


@contextmanager
def _opened(data_dir: Path | None) -> Iterator["Store"]:
    from sqlalchemy.exc import OperationalError

    from app.runtime.logs import Lines
    from app.runtime.problems import Refusal
    from app.store import Store
    from models.base.errors import DataError

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that what is half done is undone
    settings = settings_of(data_dir)
    try:
        yield Store(settings)
    except (DataError, Refusal, OSError, OperationalError) as error:
        sys.exit(f"Error: {Lines(settings).redact(str(getattr(error, 'orig', error)))}")
