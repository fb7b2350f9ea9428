"""`roya panel`."""

from pathlib import Path
from typing import Annotated

import typer

from app.cli import flows, options
from app.cli.client import Json
from app.cli.display import results, show_result, show_table, warn
from app.cli.groups import Service
from app.cli.options import given
from app.cli.wording import warnings_of

FIGURES = {
    "Chosen": "predictive_ability",
    "Evenly spaced": "evenly_spaced_ability",
    "All markers": "all_markers_ability",
}
LISTED = 10  # markers


def panel(
    model: Annotated[list[str], typer.Option(help="A model's ID, an alias, or 'latest'. Repeat it for several.")],
    count: Annotated[int | None, typer.Option(help="How many markers.", show_default="100")] = None,
    include: Annotated[list[str] | None, typer.Option(help="A marker that must be in. Repeat it.")] = None,
    exclude: Annotated[list[str] | None, typer.Option(help="A marker that must be out. Repeat it.")] = None,
    exclude_file: Annotated[
        Path | None, typer.Option(help="More of those, a name a line.", exists=True, dir_okay=False)
    ] = None,
    size: Annotated[
        list[int] | None, typer.Option(help="Another count to validate. Repeat it.", show_default="1/4 to 4 times it")
    ] = None,
    skip_validation: Annotated[bool, typer.Option("--skip-validation", help="Only choose, with no scores.")] = False,
    output: options.Output = None,
    as_json: options.AsJson = False,
    *,
    service: Service,
) -> None:
    """Choose the few markers to genotype seedlings at, and say how well they will predict."""
    lines = exclude_file.read_text("utf-8-sig", errors="replace").splitlines() if exclude_file else []
    excluded = [*(exclude or []), *filter(None, map(str.strip, lines))]
    request = given(count=count, include=include, exclude=excluded, sizes=size, skip_validation=skip_validation)
    with service.connected() as client:
        request["models"] = [flows.find_model(client, name)["id"] for name in model]
        result = flows.run(client, "Choosing markers", "/v1/panels", request)
        show_result(result, as_json, _show)
        if output:
            flows.save_sheet(client, f"/v1/panels/{result['panel_id']}/markers", output)


def _show(result: Json) -> None:
    for model in result["models"]:
        if model["sizes"]:
            _show_sizes(model)
    names = result["markers"]
    rest = ", and so on. Save them all with --output" if len(names) > LISTED else ""
    results.print(f"{len(names):,} markers: {', '.join(names[:LISTED])}{rest}.")
    warn(warnings_of(result))
    results.print(f"Panel: {result['panel_id']}")


def _show_sizes(model: Json) -> None:
    sizes = model["sizes"]
    rows = ([f"{row['size']:,}", *(_ability(row, name) for name in FIGURES.values())] for row in sizes)
    show_table("\nPredictive ability for {trait}, by {method}:".format(**model), ["Markers", *FIGURES], rows)
    reasons = {row["undefined"][name] for row in sizes for name in FIGURES.values() if row[name] is None}
    for reason in sorted(reasons):
        results.print(f"Where there is a dash: {reason}")


def _ability(row: Json, name: str) -> str:
    if row[name] is None:
        return "-"
    error = row[f"{name}_se"]
    return f"{row[name]:.3f}" if error is None else f"{row[name]:.3f} ± {error:.3f}"
