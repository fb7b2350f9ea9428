"""`roya quality`."""

from itertools import accumulate
from pathlib import Path
from typing import Annotated

import typer
from rich import box
from rich.table import Table

from app.cli import flows, options
from app.cli.client import Json
from app.cli.display import results, save_table, warn
from app.cli.groups import Reading, Service
from app.cli.options import given

MOST_ROWS = 20
COLUMN_GAP = 3  # characters between two columns of a table


def quality(
    files: Annotated[list[Path] | None, options.input_file("The files of one set of genotypes, or its ID.")] = None,
    phenotypes: Annotated[Path | None, typer.Option(help="A table of scores, or a dataset's ID.")] = None,
    family_column: Annotated[str | None, typer.Option(help="To find samples that fit another family.")] = None,
    aliases: options.Aliases = None,
    ploidy: options.Ploidy = None,
    id_column: options.IdColumn = None,
    coding: options.Coding = None,
    *,
    reading: Reading,
    output: Annotated[Path | None, options.output_file("Save the table of samples, or else of scores.")] = None,
    as_json: options.AsJson = False,
    service: Service,
) -> None:
    """Print how genotypes, phenotypes or both were read, and their quality report."""
    if not (files or phenotypes):
        raise typer.BadParameter("Give a file of genotypes, --phenotypes, or both.")
    settings = reading.settings()
    inputs = [flows.Input("genotypes", files, given(ploidy=ploidy, coding=coding))] if files else []
    inputs += [flows.Input("phenotypes", [phenotypes], given(id_column=id_column))] if phenotypes else []
    with service.connected() as client:
        ids = {each.kind: id for each, id in zip(inputs, flows.upload_all(client, inputs, settings), strict=True)}
        ids |= {"aliases": flows.upload_aliases(client, aliases, settings)} if aliases else {}
        datasets = {kind: client.call("GET", f"/v1/datasets/{id}") for kind, id in ids.items()}
        report = flows.run(client, "Checking", "/v1/quality-reports", ids | given(family_column=family_column))
        path = f"/v1/quality-reports/{report['report_id']}"
        scores = client.call("GET", f"{path}/scores")["items"] if phenotypes else []
        if as_json:
            results.print_json(data=datasets | {"report": report, "scores": scores})
        else:
            for dataset in datasets.values():
                _show_dataset(dataset)
            _show_report(report, scores)
        if output:
            _save(output, client.call("GET", f"{path}/samples")["items"] if files else scores)


def _save(output: Path, rows: list[Json]) -> None:
    if rows:
        save_table(output, rows)
    else:
        warn([f"No column holds numbers, so {output} was not written."])


def _show_dataset(dataset: Json) -> None:
    counts = (f"{dataset[name]:,} {name}" for name in ("samples", "markers", "records") if dataset[name] is not None)
    results.print(f"\n{dataset['name']}: {dataset['kind']}, with {' and '.join(counts)}. Dataset: {dataset['id']}")
    for name, value in (dataset["understood"] | given(ploidy=dataset["ploidy"])).items():
        if name not in ("warnings", "notices") and value not in (None, [], {}) and not isinstance(value, bool):
            results.print(f"  {name.replace('_', ' ')}: {repr(value) if name == 'separator' else value}")
    preview = dataset["preview"]
    if preview:
        columns = zip(preview["columns"], *preview["rows"], strict=False)
        ends = accumulate(max(len(str(cell)) for cell in column) + COLUMN_GAP for column in columns)
        shown = max(sum(end < results.width for end in ends), 2)  # a name that is cut short cannot be checked
        _show_table(preview["columns"][:shown], [row[:shown] for row in preview["rows"]])


def _show_report(report: Json, scores: list[Json]) -> None:
    if scores:
        names = ["column", "count", "missing", "min", "median", "mean", "max"]
        results.print(f"Numeric columns{f', the first {MOST_ROWS}' * (len(scores) > MOST_ROWS)}:")
        _show_table(names, [[row[name] for name in names] for row in scores[:MOST_ROWS]])
    genotypes = report["genotypes"]
    if genotypes and genotypes["call_rate"]:
        results.print("Call rate: {call_rate:.1%}. Heterozygosity: {heterozygosity:.1%}.".format(**genotypes))
        shares = genotypes["variance_shares"]
        if shares:
            results.print(f"Principal components: {', '.join(f'{share:.1%}' for share in shares)} of the variance.")
    if report["ids"]:
        results.print(f"IDs in both datasets: {report['ids']['matched']:,}.")
    results.print("\nFindings:" if report["findings"] else "\nNothing stands out.", *report["findings"], sep="\n- ")
    results.print(f"Quality report: {report['report_id']}")


def _show_table(columns: list[str], rows: list[list[object]]) -> None:
    table = Table(*columns, box=box.SIMPLE_HEAD)
    for row in rows:
        table.add_row(*("" if cell is None else f"{cell:g}" if isinstance(cell, float) else str(cell) for cell in row))
    results.print(table, soft_wrap=False)
