"""`roya merge`."""

from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer

from app.cli import flows, options
from app.cli.client import Failure, Json
from app.cli.display import results, save_table, show_result, warn
from app.cli.groups import Service
from app.cli.options import given
from app.cli.wording import warnings_of


def merge(
    files: Annotated[list[Path], options.input_file("Two batches or more, the oldest first, in any formats.")],
    kind: Annotated[
        Literal["genotypes", "phenotypes"] | None, typer.Option(help="What they hold.", show_default="genotypes")
    ] = None,
    aliases: options.Aliases = None,
    ploidy: options.Ploidy = None,
    coding: options.Coding = None,
    missing: options.Missing = None,
    read: options.Read = None,
    strand: options.Strand = None,
    trust_coding: options.TrustCoding = False,
    min_concordance: Annotated[
        float | None, typer.Option(help="Below it, a repeated sample is a possible swap.", show_default="0.95")
    ] = None,
    join_panels: Annotated[bool, typer.Option(help="Join genotypes by ID even if they share few markers.")] = False,
    repeated_records: Annotated[
        Literal["drop", "keep"] | None,
        typer.Option(help="Scores that two files both hold: drop the copies, or keep them as replicates."),
    ] = None,
    output: Annotated[Path | None, options.output_file("Save it: .csv or .vcf.", callback=options.exportable)] = None,
    concordance: Annotated[Path | None, typer.Option(dir_okay=False, help="Save that of repeated samples.")] = None,
    as_json: options.AsJson = False,
    *,
    service: Service,
) -> None:
    """Join batches of genotypes, or append phenotypes, into one dataset."""
    reading = options.reading(read, ploidy=ploidy, coding=coding, missing=missing)
    with service.connected() as client:
        try:
            datasets = flows.upload_all(
                client, [flows.Input(kind or "genotypes", [file], {}) for file in files], reading
            )
        except Failure as failure:
            raise Failure(f"{failure}{'' if kind else ' If the files hold scores, add --kind phenotypes.'}") from None
        request = given(
            datasets=datasets,
            aliases=aliases and flows.upload_aliases(client, aliases, reading),
            strand=strand,
            trust_coding=trust_coding,
            min_concordance=min_concordance,
            join_panels=join_panels,
            repeated_records=repeated_records,
        )
        result = flows.run(client, "Merging", "/v1/merges", request)
        show_result(result, as_json, partial(_show, files))
        if output:
            flows.save_dataset(client, result["dataset_id"], output)
        rows = [repeat for batch in result["batches"] for repeat in batch["concordance"]]
        if concordance and rows:
            save_table(concordance, rows)
        elif concordance:
            warn([f"No genotyped sample is repeated, so {concordance} was not written."])


def _show(files: list[Path], result: Json) -> None:
    for file, batch in zip(files[1:], result["batches"], strict=True):
        line = "{new_samples:,} new samples and {repeated_samples:,} repeated".format(**batch)
        markers = batch["markers"]
        if markers:
            line += "; {matched:,} markers matched, {flipped:,} flipped, {unused:,} new".format(**markers)
        results.print(f"{file.name}: {line}.")
    warn(warnings_of(result))
    results.print(f"Merged dataset: {result['dataset_id']}. Other commands take that in place of a file.")
