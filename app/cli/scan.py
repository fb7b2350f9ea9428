"""`roya scan`."""

import shlex
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from app.cli import flows, options
from app.cli.client import Json
from app.cli.display import results, show_table, warn
from app.cli.groups import Design, Markers, Service, TrainingFiles, Trait, as_words
from app.cli.options import given, option
from app.cli.wording import warnings_of

PEAK_HEADINGS = ["Marker", "Place", "p", "Favourable", "Frequency", "Improves by", "Explains"]


def scan(
    genotypes: options.GenotypeFile,
    phenotypes: options.PhenotypeFile,
    *,
    trait: Trait,
    design: Design,
    markers: Markers,
    threshold: Annotated[
        Literal["bonferroni", "fdr"], option("Limit the chance of any false find, or their share.", "Tests")
    ] = "bonferroni",
    significance: Annotated[float | None, option("That limit.", "Tests", show_default="0.05")] = None,
    dominance: Annotated[bool, option("Also test each allele as dominant.", "Tests")] = True,
    leave_chromosome_out: Annotated[bool, option("Of its own markers' kinship.", "Tests")] = True,
    max_peaks: Annotated[int | None, option("The most to look for.", "Tests", show_default="20")] = None,
    family_column: Annotated[str | None, option("Of families, which are no part of the design.", "Design")] = None,
    files: TrainingFiles,
    output: Annotated[Path | None, options.output_file("Save every marker's tests: .csv or .xlsx.")] = None,
    charts: options.Charts = None,
    chart_format: options.ChartFormat = "svg",
    as_json: options.AsJson = False,
    service: Service,
) -> None:
    """Find the markers that lie near a gene for the trait, and print the peaks."""
    request = given(
        trait=trait.fields(),
        design=design.fields() or None,
        family_column=family_column,
        threshold=threshold,
        significance=significance,
        dominance=dominance,
        leave_chromosome_out=leave_chromosome_out,
        max_peaks=max_peaks,
        **markers.fields(),
    )
    with service.connected() as client:
        request |= files.upload(client, genotypes, phenotypes)
        result = flows.run(client, "Scanning", "/v1/scans", request)
        if as_json:
            results.print_json(data=result)
        else:
            _show(result)
            if result["peaks"]:
                command = _training_command(result["training"], trait, design, markers, service)
                results.print(f"\nTo train with the peaks as known markers:\n{command}")
        path = f"/v1/scans/{result['scan_id']}"
        if output:
            flows.save_sheet(client, f"{path}/markers", output)
        if charts:
            flows.save_charts(client, client.call("GET", path)["job_id"], charts, chart_format)


def _show(result: Json) -> None:
    results.print("\nTested {markers:,} markers on {plants:,} plants.".format(**result))
    thresholds = result["thresholds"]
    fdr = "no marker passes" if thresholds["fdr"] is None else f"p <= {thresholds['fdr']:.2g}"
    results.print(f"Thresholds: Bonferroni, p <= {thresholds['bonferroni']:.2g}; false discovery rate, {fdr}.")
    whole = f", or {result['inflation_with_whole_kinship']:.2f} with the whole kinship"
    results.print(f"Inflation: {result['inflation']:.2f}{whole if result['chromosomes_left_out'] else ''}.")
    results.print(f"Significant markers, linked to one gene or many small ones: {result['significant_markers']:,}.")
    if result["peaks"]:
        show_table("\nPeaks:", PEAK_HEADINGS, map(_peak_cells, result["peaks"]))
    else:
        results.print("There is no peak. `roya train` can still predict the trait from many small genes.")
    if result["regions"]:
        title = "\nLinked regions, with one gene or many small ones:"
        show_table(title, PEAK_HEADINGS, map(_peak_cells, result["regions"]))
    if not all(peak["favourable_allele"] for peak in result["peaks"] + result["regions"]):
        results.print("Where no alleles are named, 'counted' is the one whose copies the file counts.")
    warn(warnings_of(result))
    results.print(f"Scan: {result['scan_id']}")


def _peak_cells(peak: Json) -> list[str]:
    position = "" if peak["position"] is None else f":{peak['position']:.10g}"
    action = "" if peak["action"] == "additive" else f", {peak['action']}"
    return [
        peak["marker"],
        f"{peak['chromosome']}{position}" if peak["chromosome"] else "-",
        f"{peak['p_value']:.2g}",
        f"{peak['favourable_allele'] or peak['favourable']}{action}",
        f"{peak['favourable_frequency']:.2f}",
        f"{abs(peak['effect']):.3g}",
        f"{peak['variance_explained']:.1%}",
    ]


def _training_command(training: Json, trait: Trait, design: Design, markers: Markers, service: Service) -> str:
    """Return the command that sends this request. It names the stored datasets, and leaves out the API key."""
    words = ["roya", "train", training["genotypes"], training["phenotypes"]]
    for name in ("aliases", "family_column"):
        words += [f"--{name.replace('_', '-')}", training[name]] if name in training else []
    for group in (trait, design, replace(markers, known_marker=training["known_markers"]), replace(service, key=None)):
        words += as_words(group)
    return shlex.join(words)
