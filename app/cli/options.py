"""Options that several commands share, and how their values become a request's fields."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from app.cli.companions import map_beside
from app.runtime.terminal import as_typed

DATASET_ID = re.compile(r"ds_[0-9a-f]{20}")
KIND_PREFIXES = "genotypes.", "phenotypes.", "aliases."
OUTPUTS = "output", "concordance"


def option(help: str, panel: str, **settings: Any) -> Any:
    """Return an option that --help lists under a panel's heading."""
    return typer.Option(help=help, rich_help_panel=panel, **settings)


def input_file(help: str) -> Any:
    """Return an argument that names an existing file, or a stored dataset's ID."""
    return typer.Argument(help=help, dir_okay=False, callback=_existing)


def output_file(help: str, **settings: Any) -> Any:
    """Return the --output option."""
    return typer.Option("--output", "-o", dir_okay=False, help=help, **settings)


def is_workbook(path: Path) -> bool:
    """Return whether a table is to be saved as a workbook, by its file's ending."""
    return path.suffix.lower() == ".xlsx"


def exportable(path: Path | None) -> Path | None:
    """Return the path, if a dataset can be exported to it."""
    if path and path.suffix.lower() in (".gz", ".bcf", ".xlsx"):
        raise typer.BadParameter(f"An export is plain text, not {path.suffix}. Name a .csv or .vcf file.")
    if path and path.suffix.lower() == ".csv" and map_beside(path).exists() and not path.exists():
        raise typer.BadParameter(f"Its map would overwrite {map_beside(path)}. Give another name.")
    return path


def sparing_inputs(command: Callable[..., None]) -> Callable[..., None]:
    """Return the command, made to refuse saving over a file that it was given."""

    @wraps(command)
    def guarded(**arguments: Any) -> None:
        files = []
        for name, value in arguments.items():
            values = value if isinstance(value, list) else [value]
            files += [(name, path) for path in values if isinstance(path, Path) and path.is_file()]
        for name, target in files:
            if name in OUTPUTS and any(other != name and target.samefile(path) for other, path in files):
                raise typer.BadParameter(f"--{name} would overwrite {target}, which is in use. Give another name.")
        command(**arguments)

    return guarded


def decoding_arguments(command: Callable[..., None]) -> Callable[..., None]:
    """Return the command, with its arguments' accents kept in any locale. Paths stay as the system names them."""

    def decoded(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(decoded, value))
        return as_typed(value) if isinstance(value, str) else value

    @wraps(command)
    def decoding(**arguments: Any) -> None:
        command(**{name: decoded(value) for name, value in arguments.items()})

    return decoding


def is_stored(path: Path) -> bool:
    """Return whether the argument is a dataset's ID, in place of a file."""
    return bool(DATASET_ID.fullmatch(str(path))) and not path.exists()


def _existing(paths: Path | list[Path] | None) -> Path | list[Path] | None:
    for path in paths if isinstance(paths, list) else [paths]:
        if path and not path.exists() and not is_stored(path):
            raise typer.BadParameter(f"File '{path}' does not exist.")
    return paths


def reading(settings: list[str] | None, **named: object) -> dict[str, Any]:
    """Return the settings for reading files: those with an option of their own, and any `--read NAME=VALUE`."""
    return given(**named) | {name.strip(): value for name, _, value in (text.partition("=") for text in settings or ())}


def reading_for(kind: str, settings: dict[str, Any]) -> dict[str, Any]:
    """Return the settings for one kind of file. A name such as `phenotypes.sheet` is for that kind alone.

    >>> reading_for("phenotypes", {"phenotypes.sheet": "B", "genotypes.header_row": "3", "missing": "-9"})
    {'missing': '-9', 'sheet': 'B'}
    """
    shared = {name: value for name, value in settings.items() if not name.startswith(KIND_PREFIXES)}
    own = {name.partition(".")[2]: value for name, value in settings.items() if name.startswith(f"{kind}.")}
    return shared | own


def given(**fields: object) -> dict[str, Any]:
    """Return the fields that are not None, so that the service chooses the others."""
    return {name: value for name, value in fields.items() if value is not None}


def columns(traits: list[str] | None) -> str | list[str] | None:
    """Return the columns as a request names them: one name, or a list of several."""
    return traits[0] if traits and len(traits) == 1 else traits


def parse_classes(text: str | None) -> dict[str, float] | None:
    """Return the score of each class.

    >>> parse_classes("R=1, very susceptible=2.5")
    {'R': 1.0, 'very susceptible': 2.5}
    """
    if text is None:
        return None
    pairs = [part.rpartition("=") for part in text.split(",")]
    try:
        classes = {name.strip(): float(score) for name, _, score in pairs}
    except ValueError:
        classes = {}
    if "" in classes or len(classes) < len(pairs):
        raise typer.BadParameter("Give each class once with its score, as R=1,MR=2,S=3.", param_hint="--classes")
    return classes


def parse_method(text: str) -> dict[str, Any]:
    """Return a method and its parameters, from one word of a command.

    Values are JSON, or else text. A dot reaches into `select` or `search`, and a bare name is an empty object.

    >>> parse_method("elm:hidden=25,activation=tanh")
    {'name': 'elm', 'hidden': 25, 'activation': 'tanh'}
    >>> parse_method("ann:select,search.halving=true,search.grid.hidden.0=[4,8]")
    {'name': 'ann', 'select': {}, 'search': {'halving': True, 'grid': {'hidden.0': [4, 8]}}}
    """
    name, _, settings = text.partition(":")
    return {"name": name.strip().lower(), **_parse_settings(settings, "--method")}


def parse_trait(text: str) -> dict[str, Any]:
    """Return a further trait and its settings, from one word of a command.

    >>> parse_trait("Yield: t/ha:better=higher,resistant_at=2")
    {'column': 'Yield: t/ha', 'better': 'higher', 'resistant_at': 2}
    """
    parts = re.fullmatch(r"(.+?):(\s*\w+\s*=.*)", text)
    settings = _parse_settings(parts[2], "--also-trait") if parts else {}
    if not parts or "better" not in settings:
        example = f"{parts[1] if parts else text}:better=higher"
        raise typer.BadParameter(f"Say which way it is better, as {example}.", param_hint="--also-trait")
    return {"column": parts[1], **settings}


def parse_environments(texts: list[str] | None) -> dict[str, float] | None:
    """Return the weight of each environment.

    >>> parse_environments(["North=2", "South", "pH=low"])
    {'North': 2.0, 'South': 1.0, 'pH=low': 1.0}
    """
    weights = {}
    for text in texts or ():
        weighted = re.fullmatch(r"(.+)=(-?\d*\.?\d+)", text)
        weights[weighted[1] if weighted else text] = float(weighted[2]) if weighted else 1.0
    return weights or None


def _parse_settings(settings: str, option_name: str) -> dict[str, Any]:
    parsed: dict[str, Any] = {}
    for setting in filter(None, re.split(r",(?=\s*(?:[\w.]+\s*=|select\s*(?:,|$)))", settings)):
        path, equals, value = (part.strip() for part in setting.partition("="))
        *parents, parameter = path.split(".", 2)
        target = parsed
        for parent in parents:
            target = target.setdefault(parent, {})
            if not isinstance(target, dict):
                raise typer.BadParameter(f"{parent!r} is set both whole and in part.", param_hint=option_name)
        target[parameter] = value if equals else {}
        with suppress(ValueError):
            target[parameter] = json.loads(value)
    return parsed


DataDir = Annotated[
    Path | None,
    option("Where the embedded service keeps its data.", "Service", envvar="ROYA_DATA_DIR", show_default="roya-data"),
]

GenotypeFile = Annotated[Path, input_file("VCF, HapMap, PLINK, a lab's report or a table; or a dataset's ID.")]
PhenotypeFile = Annotated[Path, input_file("A table of scores (CSV, xlsx, JSON), or a dataset's ID.")]
IdColumn = Annotated[str | None, option("The phenotypes' column of IDs.", "Files")]
Coding = Annotated[str | None, option("How calls are written: 0/1/2, -1/0/1 or 0/0.5/1.", "Files")]
Missing = Annotated[str | None, option("More codes for a missing value: -9,9.", "Files")]
Ploidy = Annotated[int | None, option("Copies of each chromosome, if the calls do not show it.", "Files")]
Read = Annotated[
    list[str] | None,
    option(
        "As NAME=VALUE: format, header_row, last_row, orientation, parents, map_unit, sheet, layout, vcf_field, "
        "vcf_filter. For one file alone, put genotypes., phenotypes. or aliases. before NAME.",
        "Files",
    ),
]
Aliases = Annotated[Path | None, option("A table whose rows each hold the names of one plant.", "Files")]
Strand = Annotated[Literal["same", "opposite"] | None, option("Settles A/T and C/G markers.", "Files")]
TrustCoding = Annotated[bool, option("The dosages count the same alleles as before, though nothing shows it.", "Files")]
Encoding = Annotated[str | None, option("If not UTF-8, UTF-16 or Windows-1252.", "Files")]
Decimal = Annotated[str | None, option("The decimal mark, where 1,234 could be either.", "Files")]

TraitColumns = Annotated[list[str], option("The column of scores. Repeat it for repeated evaluations.", "Trait")]
Combine = Annotated[Literal["max", "min", "mean", "audpc"] | None, option("How repeated scores become one.", "Trait")]

Seed = Annotated[int | None, typer.Option(help="The same seed gives the same result.")]
Holdout = Annotated[float | None, option("Instead, the share to hold out.", "Validation")]
FoldColumn = Annotated[str | None, option("Instead, one fold for each value of this column.", "Validation")]
Repeats = Annotated[int | None, option("Repeats of random folds or of the holdout.", "Validation")]
GroupColumn = Annotated[str | None, option("Rows that share a value stay together.", "Validation")]
Validate = Annotated[bool, option("Without it, fit once.", "Validation")]

Output = Annotated[Path | None, output_file("Save the whole table: .csv or .xlsx.")]
Charts = Annotated[Path | None, typer.Option(file_okay=False, help="Also save each chart in this folder.")]
ChartFormat = Annotated[Literal["svg", "png", "json"], typer.Option(help="Of the saved charts.")]
Model = Annotated[
    str, typer.Option(help="A model's ID, an alias, or 'latest' for the best of the last job; or latest:trait=yield.")
]
Criteria = Annotated[
    list[str],
    typer.Option(
        "--model",
        help="An ID, an alias or 'latest'; or ID:weight=2,cull_at=3, or latest:trait=yield,desired_gain=1. Repeat it.",
    ),
]
Environment = Annotated[str | None, typer.Option(help="Rank for this one of the model's environments.")]
Environments = Annotated[
    list[str] | None,
    typer.Option("--environment", help="One to aim at: NAME, or NAME=WEIGHT. Repeat it.", show_default="all alike"),
]
Units = Annotated[Literal["genetic_sd", "trait"], typer.Option(help="What a weight or a desired gain is for.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the service's whole reply instead of a table.")]
