"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer


def option(help: str, panel: str, **settings: Any) -> Any:
    return typer.Option(help=help, rich_help_panel=panel, **settings)


def input_file(help: str) -> Any:
    return typer.Argument(help=help, exists=True, dir_okay=False)


Url = Annotated[str | None, option("A running service. Unset: start one for this run.", "Service", envvar="ROYA_URL")]
Key = Annotated[str | None, option("Its API key.", "Service", envvar="ROYA_API_KEY")]
DataDir = Annotated[
    Path | None,
    option("Where the embedded service keeps its data.", "Service", envvar="ROYA_DATA_DIR", show_default="roya-data"),
]

GenotypeFile = Annotated[Path, input_file("A CSV or TSV table (gzip too), or a PLINK .bed.")]
Coding = Annotated[str | None, option("How calls are written: 0/1/2, -1/0/1 or 0/0.5/1.", "Files")]
Missing = Annotated[str | None, option("More codes for a missing value: -9,9.", "Files")]
Encoding = Annotated[str | None, option("If not UTF-8, UTF-16 or Windows-1252.", "Files")]
Decimal = Annotated[str | None, option("The decimal mark, where 1,234 could be either.", "Files")]

Output = Annotated[Path | None, typer.Option("--output", "-o", dir_okay=False, help="Save the whole table as CSV.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the service's whole reply instead of a table.")]
