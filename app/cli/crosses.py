"""`roya crosses`."""

from typing import Annotated, Literal

import typer

from app.cli import flows, options
from app.cli.client import Json
from app.cli.display import results, show_aims, show_result, show_table, trait_column, warn
from app.cli.groups import Service
from app.cli.options import given, option
from app.cli.wording import warnings_of
from app.web.glossary import label


def crosses(
    genotypes: options.GenotypeFile,
    model: options.Criteria,
    environments: options.Environments = None,
    units: options.Units = "genetic_sd",
    parent: Annotated[list[str] | None, typer.Option(help="An ID. Repeat it.", show_default="the best 200")] = None,
    selection: Annotated[str | None, typer.Option(help="A selection's ID, whose plants are the parents.")] = None,
    count: Annotated[int | None, option("How many crosses.", "Plan", show_default="10")] = None,
    max_per_parent: Annotated[int | None, option("The most crosses of one parent.", "Plan", show_default="8")] = None,
    max_inbreeding: Annotated[float | None, option("About 0.25 between full sibs.", "Plan")] = None,
    diversity: Annotated[float | None, option("The penalty on related parents.", "Plan", show_default="0.75")] = None,
    progeny: Annotated[Literal["f1", "lines"] | None, option("Unset: lines of inbred parents.", "Progeny")] = None,
    share_selected: Annotated[float | None, option("For the usefulness.", "Progeny", show_default="0.1")] = None,
    judged_by: Annotated[Literal["trials", "markers"], option("How they will be chosen.", "Progeny")] = "trials",
    map_unit: Annotated[
        Literal["cM", "M", "bp", "kb", "Mb"] | None, option("For a map that names none. M is Morgans.", "Progeny")
    ] = None,
    cm_per_mb: Annotated[float | None, option("For a map in bp, kb or Mb.", "Progeny", show_default="1")] = None,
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
    """Predict the progeny of each pair of parents, and say which to cross."""
    request = given(parents=parent, selection=selection, count=count, max_per_parent=max_per_parent, strand=strand)
    request |= given(max_inbreeding=max_inbreeding, diversity=diversity, progeny=progeny, trust_coding=trust_coding)
    request |= given(share_selected=share_selected, judged_by=judged_by, units=units)
    request |= given(map_unit=map_unit, cm_per_mb=cm_per_mb)
    request |= given(environments=options.parse_environments(environments))
    with service.connected() as client:
        request |= flows.candidates_and_traits(
            client, genotypes, model, options.reading(read, coding=coding, missing=missing)
        )
        result = flows.run(client, "Planning crosses", "/v1/cross-plans", request)
        show_result(result, as_json, _show)
        if output:
            flows.save_sheet(client, f"/v1/cross-plans/{result['plan_id']}/crosses", output)


def _show(result: Json) -> None:
    means = {f"Progeny mean, {gain['trait']}": trait_column(result, gain, "value") for gain in result["gains"]}
    figures = {label("usefulness"): "usefulness", **means, "Inbreeding": "inbreeding"}
    rows = (
        [row["parent_1"], row["parent_2"], *(f"{row[name]:.3g}" for name in figures.values())]
        for row in result["crosses"]
    )
    show_table(f"\n{len(result['crosses'])} of {result['pairs']:,} pairs:", ["Parent 1", "Parent 2", *figures], rows)
    show_aims(result)
    for gain in result["gains"]:
        share = "" if gain["share_resistant"] is None else f", with {gain['share_resistant']:.0%} of progeny resistant"
        results.print(f"Expected gain in {gain['trait']}: {gain['expected_gain']:.3g}{share}.")
    results.print("Inbreeding: {mean_inbreeding:.2f}. The parents' coancestry: {coancestry:.2f}.".format(**result))
    results.print("Both are 0 for random pairs of training plants, and negative for pairs that differ more.")
    warn(warnings_of(result))
    results.print(f"Plan: {result['plan_id']}")
