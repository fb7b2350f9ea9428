"""`roya keys`. With no URL, whoever can open the database may manage its keys, so a lost key locks nobody out."""

from typing import Annotated, Literal

import typer
from rich import box
from rich.table import Table

from app.cli import options
from app.cli.display import errors, results
from app.cli.groups import Service, with_groups
from app.cli.options import given

keys = typer.Typer(help="Make, list and revoke API keys.", no_args_is_help=True)


@keys.command()
@options.decoding_arguments
@with_groups
def create(
    name: Annotated[str, typer.Argument(help="Who or what will use it.")],
    scope: Annotated[Literal["predict", "read", "write", "admin"], typer.Option(help="Each includes those before it.")],
    days: Annotated[float | None, typer.Option(help="Until it expires.", show_default="never")] = None,
    *,
    service: Service,
) -> None:
    """Make a key, and print it. It cannot be shown again."""
    with service.connected(workers=False) as client:
        made = client.call("POST", "/v1/keys", json=given(name=name, scope=scope, days=days))
    errors.print(f"Made {made['id']}. Keep the key, which is shown only this once:")
    results.print(made["key"])


@keys.command("list")
@with_groups
def list_keys(*, service: Service) -> None:
    """List the keys, newest first."""
    table = Table("ID", "Name", "Scope", "Expires", "Revoked", box=box.SIMPLE_HEAD)
    with service.connected(workers=False) as client:
        for row in client.call("GET", "/v1/keys", params={"limit": 1000})["items"]:
            days = [(row[moment] or "").partition("T")[0] for moment in ("expires_at", "revoked_at")]
            table.add_row(row["id"], row["name"], row["scope"], *days)
    results.print(table, soft_wrap=False)


@keys.command()
@with_groups
def revoke(
    id: Annotated[str, typer.Argument(help="The key's ID, as `list` shows it.")],
    *,
    service: Service,
) -> None:
    """Stop a key from working."""
    with service.connected(workers=False) as client:
        client.call("DELETE", f"/v1/keys/{id}")
    results.print(f"Revoked {id}.")
