"""`roya select`."""

from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer

from app.cli import flows, options
from app.cli.client import Client, Json
from app.cli.display import results, show_aims, show_result, show_table, trait_column, warn
from app.cli.groups import Service
from app.cli.options import given, option
from app.cli.wording import warnings_of
from app.web.glossary import label

MOST_ROWS = 30
MOST_ENVIRONMENTS = 4  # that fit a terminal


def select(
    genotypes: options.GenotypeFile,
    model: options.Criteria,
    environments: options.Environments = None,
    units: options.Units = "genetic_sd",
    purpose: Annotated[Literal["clones", "parents"], typer.Option(help="By value, or by breeding value.")] = "clones",
    count: Annotated[int | None, typer.Option(help="How many to select.", show_default="a tenth")] = None,
    min_reliability: Annotated[float | None, typer.Option(help="Cull those below it.")] = None,
    check: Annotated[list[str] | None, typer.Option(help="A plant to show for comparison. Repeat it.")] = None,
    families: Annotated[Path | None, option("A table of the candidates' IDs and families.", "Families")] = None,
    family_column: Annotated[str | None, option("Its column.", "Families", show_default="family")] = None,
    max_per_family: Annotated[int | None, option("The most to select from one.", "Families")] = None,
    coding: options.Coding = None,
    missing: options.Missing = None,
    read: options.Read = None,
    strand: options.Strand = None,
    trust_coding: options.TrustCoding = False,
    output: options.Output = None,
    as_json: options.AsJson = False,
    *,
    service: Service,
) -> None:
    """Rank candidates on one trait or several, and say which to keep."""
    request = given(purpose=purpose, count=count, min_reliability=min_reliability, checks=check, strand=strand)
    request |= given(family_column=family_column, max_per_family=max_per_family, units=units, trust_coding=trust_coding)
    request |= given(environments=options.parse_environments(environments))
    with service.connected() as client:
        request |= flows.candidates_and_traits(
            client, genotypes, model, options.reading(read, coding=coding, missing=missing)
        )
        request["families"] = families and flows.upload(client, "phenotypes", [families])
        result = flows.run(client, "Selecting", "/v1/selections", request)
        path = f"/v1/selections/{result['selection_id']}/ranking"
        show_result(result, as_json, partial(_show, client, path))
        if output:
            flows.save_sheet(client, path, output)


def _show(client: Client, path: str, result: Json) -> None:
    rows = [
        row
        for kind in ("selected", "check")
        for row in client.call("GET", path, params={"decision": kind, "limit": MOST_ROWS})["items"]
    ]
    figure = "value" if result["purpose"] == "clones" else "breeding_value"
    columns = {f"{label(figure)}, {gain['trait']}": trait_column(result, gain, figure) for gain in result["gains"]}
    if rows and len(result["gains"]) == 1:
        columns |= _across_environments(rows[0])
    cells = (
        [
            row["id"],
            str(row["rank"] or row["decision"]),
            *("-" if row[name] is None else f"{row[name]:.3g}" for name in ["index", *columns.values()]),
        ]
        for row in rows
    )
    counts = ", ".join(f"{count:,} {decision.replace('_', ' ')}" for decision, count in result["counts"].items())
    show_table(f"\n{counts}:", ["ID", "Rank", "Index", *columns], cells)
    unlisted = result["counts"].get("selected", 0) - MOST_ROWS
    if unlisted > 0:
        results.print(f"{unlisted:,} more were selected. --output saves them all.")
    show_aims(result)
    for gain in (gain for gain in result["gains"] if gain["selected"] is not None):
        results.print(
            "Expected gain in {trait}: {expected_gain:.3g}, at a reliability of {mean_reliability:.2f}.".format(**gain)
        )
    if result["relationship_of_selected"] is not None:
        results.print(
            "Relationship: {relationship_of_selected:z.2f}, against {relationship_of_candidates:z.2f} for all.".format(
                **result
            )
        )
    warn(warnings_of(result))
    results.print(f"Selection: {result['selection_id']}")


def _across_environments(row: Json) -> dict[str, str]:
    """Return, by heading, the columns of a ranking that speak of its environments."""
    places = [name for name in row if name.startswith(flows.VALUE_IN)]
    columns = {f"In {name.removeprefix(flows.VALUE_IN)}": name for name in places if len(places) <= MOST_ENVIRONMENTS}
    return columns | ({label("stability_sd"): "stability_sd"} if "stability_sd" in row else {})
