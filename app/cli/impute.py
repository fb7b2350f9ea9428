"""`roya impute`."""

from pathlib import Path
from typing import Annotated

import typer

from app.cli import flows, options
from app.cli.client import Json
from app.cli.display import results, show_result, show_table, warn, with_error
from app.cli.groups import Reading, Service
from app.cli.options import given
from app.cli.wording import warnings_of

TRIALS = {
    "accuracy": "Like the real gaps",
    "rare_allele_accuracy": "  of rare alleles",
    "own_calls_accuracy": "These plants' own",
    "reference_calls_accuracy": "  the reference's, alike",
}


def impute(
    genotypes: options.GenotypeFile,
    reference: Annotated[
        Path | None, typer.Option(help="Denser genotypes to learn from, or their ID.", show_default="its own plants")
    ] = None,
    ploidy: options.Ploidy = None,
    coding: options.Coding = None,
    strand: options.Strand = None,
    trust_coding: options.TrustCoding = False,
    seed: options.Seed = None,
    *,
    reading: Reading,
    output: Annotated[Path | None, options.output_file("Save it: .csv or .vcf.", callback=options.exportable)] = None,
    as_json: options.AsJson = False,
    service: Service,
) -> None:
    """Fill missing calls with expected dosages, and show how well hidden calls were recovered."""
    files = given(genotypes=genotypes, reference=reference)
    inputs = [flows.Input("genotypes", [file], {}) for file in files.values()]
    with service.connected() as client:
        datasets = flows.upload_all(client, inputs, reading.settings(ploidy=ploidy, coding=coding))
        request = dict(zip(files, datasets, strict=True)) | given(strand=strand, trust_coding=trust_coding, seed=seed)
        result = flows.run(client, "Imputing", "/v1/imputations", request)
        show_result(result, as_json, _show)
        if output:
            flows.save_dataset(client, result["dataset_id"], output)


def _show(result: Json) -> None:
    results.print("{filled_calls:,} gaps were filled, and {missing_calls:,} stay.".format(**result))
    if result["markers"]:
        line = "Of the reference's markers, {matched:,} matched, {flipped:,} flipped and {absent:,} were added."
        results.print(line.format(**result["markers"]))
    rows = [[title, *_cells(result[field])] for field, title in TRIALS.items() if result[field]]
    if rows:
        show_table("Accuracy on hidden calls:", ["Hidden", "Calls", "r squared", "Right if rounded"], rows)
    if result["uncertain_markers"]:
        results.print(f"{len(result['uncertain_markers']):,} markers got little but their mean. --json names them.")
    warn(warnings_of(result))
    results.print(f"Imputed dataset: {result['dataset_id']}. Other commands take that in place of a file.")


def _cells(accuracy: Json) -> list[str]:
    r_squared = with_error(accuracy["r_squared"], accuracy["standard_error"])
    return [f"{accuracy['hidden_calls']:,}", r_squared, f"{accuracy['concordance']:.1%}"]
