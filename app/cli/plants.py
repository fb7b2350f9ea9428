"""`roya plants`."""

from typing import Annotated

import typer

from app.cli import flows, options
from app.cli.client import Failure
from app.cli.display import results
from app.cli.groups import Service
from app.cli.model_display import show_ranking


def plants(
    model: options.Model,
    environment: options.Environment = None,
    top: Annotated[int, typer.Option(min=1, max=1000, help="How many rows to print.")] = 20,
    output: options.Output = None,
    as_json: options.AsJson = False,
    *,
    service: Service,
) -> None:
    """Rank the plants that a model was trained on, by all of their records and relatives."""
    with service.connected(workers=False) as client:
        details = flows.find_model(client, model)
        if details["kind"] != "genomic":
            raise Failure(f"{details['id']} is a classifier, which ranks no plants. `roya models` lists the others.")
        flows.require_environment(details, environment)
        path = f"/v1/models/{details['id']}/plants"
        query = {"limit": top}
        order = {}
        if environment:
            order["sort"] = f"{'-' * (details['trait']['better'] == 'higher')}{flows.VALUE_IN}{environment}"
        page = client.call("GET", path, params=query | order)
        if as_json:
            results.print_json(data=page)
        else:
            show_ranking(details, flows.ranked(details, page["items"], environment), top, environment, page["total"])
        if output:
            flows.save_sheet(client, path, output, **order)
