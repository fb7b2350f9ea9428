"""`roya export` and `roya import`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from app.cli import flows, options
from app.cli.display import errors
from app.cli.groups import Service


def export(
    id: Annotated[str, typer.Argument(help="A dataset's ID; or a model's ID, an alias or 'latest'.")],
    output: Annotated[Path, options.output_file("The file to write.", callback=options.exportable)],
    format: Annotated[
        Literal["csv", "vcf"] | None, typer.Option(help="VCF is for genotypes.", show_default="vcf for a .vcf file")
    ] = None,
    *,
    service: Service,
) -> None:
    """Save a dataset as CSV or VCF, or a model as a file for `roya import`."""
    with service.connected(workers=False) as client:
        if not id.startswith("ds_"):
            flows.download(client, f"/v1/models/{flows.find_model(client, id)['id']}/archive", output)
        else:
            flows.save_dataset(client, id, output, format)


def import_model(
    file: Annotated[Path, options.input_file("A model, as `roya export` saved it.")],
    *,
    service: Service,
) -> None:
    """Add a model from another server, and print its new ID. It needs an admin's key."""
    with service.connected() as client, file.open("rb") as content, errors.status("Trying the model"):
        model = client.run("/v1/models/import", files={"file": content})["model_id"]
    print(model)
