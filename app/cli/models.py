"""`roya models`, `roya promote` and `roya rollback`."""

from typing import Annotated

import typer

from app.cli import flows, options
from app.cli.client import Json
from app.cli.display import results
from app.cli.groups import Service
from app.cli.model_display import predicted_by

Alias = Annotated[str, typer.Argument(help="A name of small letters, digits, dots and dashes: rust-current.")]


def models(
    top: Annotated[int, typer.Option(min=1, max=1000, help="How many to list.")] = 20,
    *,
    service: Service,
) -> None:
    """List the newest models, and what each alias names."""
    with service.connected(workers=False) as client:
        newest = client.call("GET", "/v1/models", params={"limit": top})["items"]
        aliases = client.call("GET", "/v1/model-aliases", params={"limit": 1000})["items"]
    for model in newest:
        ability = model["metrics"].get("predictive_ability")
        day = model["created_at"].partition("T")[0]
        line = f"{model['id']}  {day}  {model['method']} for {predicted_by(model)}"
        if model.get("environments"):
            line += f" in {len(model['environments'])} environments{', pooled' * model['pooled']}"
        results.print(line if ability is None else f"{line}, predictive ability {ability:.2f}")
    for alias in aliases:
        _show(alias)
    if not newest:
        results.print("There is no model yet. `roya train` makes some.")


def promote(
    alias: Alias,
    model: options.Model,
    allow_other_trait: Annotated[bool, typer.Option(help="Even if the alias has meant another trait.")] = False,
    *,
    service: Service,
) -> None:
    """Put a model into use under an alias, which then works wherever a model's ID does."""
    with service.connected(workers=False) as client:
        request = {"model": flows.find_model(client, model)["id"], "allow_other_trait": allow_other_trait}
        _show(client.call("PUT", f"/v1/model-aliases/{alias}", json=request))


def rollback(alias: Alias, *, service: Service) -> None:
    """Give an alias back to the model that had it before."""
    with service.connected(workers=False) as client:
        _show(client.call("POST", f"/v1/model-aliases/{alias}/rollback"))


def _show(alias: Json) -> None:
    before = f", and before it {alias['earlier'][-1]}" if alias["earlier"] else ""
    results.print(f"{alias['id']} names {alias['model_id']}{before}.")
