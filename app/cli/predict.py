"""`roya predict`."""

from pathlib import Path
from typing import Annotated

import typer

from app.cli import flows, options
from app.cli.classifier_display import show_assignments
from app.cli.display import errors, results, save_table
from app.cli.groups import Reading, Service
from app.cli.model_display import show_ranking


def predict(
    file: Annotated[Path, options.input_file("Genotypes or, for a classifier, a table of traits.")],
    model: options.Model,
    keep: Annotated[
        bool | None,
        typer.Option(help="Store the predictions, for `roya judge`.", show_default="if --model is an alias"),
    ] = None,
    environment: options.Environment = None,
    top: Annotated[int, typer.Option(min=1, help="How many rows to print.")] = 20,
    id_column: Annotated[str | None, options.option("The column of IDs.", "Files")] = None,
    coding: options.Coding = None,
    *,
    reading: Reading,
    strand: options.Strand = None,
    trust_coding: options.TrustCoding = False,
    output: options.Output = None,
    as_json: options.AsJson = False,
    service: Service,
) -> None:
    """Score seedlings with a trained model and print the best, or assign samples with a classifier."""
    settings = reading.settings(id_column=id_column, coding=coding)
    with service.connected() as client:
        details = flows.find_model(client, model)
        flows.require_environment(details, environment)
        is_alias = model not in ("latest", details["id"]) and flows.OF_TRAIT not in model
        keep = is_alias if keep is None else keep
        reply = flows.predict(client, details, file, settings, keep, strand=strand, trust_coding=trust_coding)
        rows = reply["predictions"]
        if details["kind"] == "genomic":
            rows = flows.ranked(details, rows, environment)
        if as_json:
            results.print_json(data=reply)
        elif details["kind"] == "classifier":
            show_assignments(details, rows, top)
        else:
            show_ranking(details, rows, top, environment)
            matched = f"{reply['markers']['matched']:,} of its {details['markers']:,} markers matched"
            results.print(f"Model: {details['id']} ({details['method']}); {matched}.")
            if reply["orientation"] == "unverified":
                results.print("Alleles could not be compared, so these are trusted to be counted as in training.")
        if reply.get("prediction_id"):
            errors.print(f"Kept as {reply['prediction_id']}")
        if output:
            save_table(output, [flows.spread(details, row) for row in rows], reply["warnings"])
