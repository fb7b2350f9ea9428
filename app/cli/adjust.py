"""`roya adjust`."""

from pathlib import Path
from typing import Annotated

from app.cli import flows, options
from app.cli.client import Json
from app.cli.display import errors, results, save_table, show_result, show_table, warn
from app.cli.groups import Design, Reading, Scores, Service
from app.cli.options import given
from app.cli.wording import warnings_of


def adjust(
    phenotypes: options.PhenotypeFile,
    trait: options.TraitColumns,
    *,
    design: Design,
    combine: options.Combine = None,
    scores: Scores,
    id_column: options.IdColumn = None,
    reading: Reading,
    output: Annotated[Path | None, options.output_file("Save the values.")] = None,
    as_json: options.AsJson = False,
    service: Service,
) -> None:
    """Adjust a trial's records for its design, and print the variance components."""
    request = given(trait=options.columns(trait), combine=combine) | scores.fields() | design.fields()
    settings = reading.settings(id_column=id_column)
    with service.connected() as client:
        request["phenotypes"] = flows.upload(
            client, "phenotypes", [phenotypes], **options.reading_for("phenotypes", settings)
        )
        result = flows.run(client, "Adjusting", "/v1/adjustments", request)
        show_result(result, as_json, _show)
        if output:
            save_table(output, client.call("GET", f"/v1/datasets/{result['dataset_id']}/records")["items"])
            errors.print(f"To train on that file, add --weight-column {result['weight_column']}.")


def _show(result: Json) -> None:
    removed = ", ".join(result["removed"]) or "nothing"
    title = f"\n{result['records']:,} records of {result['plants']:,} plants. Removed: {removed}."
    rows = (
        [term, *("-" if figure is None else f"{figure:.5g}" for figure in (variance, result["standard_errors"][term]))]
        for term, variance in result["variances"].items()
    )
    show_table(title, ["Term", "Variance", "Standard error"], rows)
    warn(warnings_of(result))
    results.print(f"Adjusted dataset: {result['dataset_id']}")
