"""Sets of options that several commands take. A command takes a whole set as one parameter, after a `*`:

    def scan(genotypes: GenotypeFile, *, trait: Trait, design: Design, service: Service) -> None:

Each field of the set then becomes an option, in its place. A set may hold other sets.
"""

import inspect
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, fields, is_dataclass
from enum import StrEnum
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from app.cli import flows, options
from app.cli.client import Client, Json
from app.cli.connection import connected
from app.cli.options import given, option


class Direction(StrEnum):
    """`--better` is a list of these, so that a second one is noticed and does not silently replace the first."""

    LOWER = "lower"
    HIGHER = "higher"


@dataclass(kw_only=True)
class Scores:
    """How the records of a trait are read."""

    classes: Annotated[str | None, option("Each class's score, as R=1,MR=2,S=3.", "Trait")] = None
    day: Annotated[list[float] | None, option("For audpc, the day of each --trait. Repeat it.", "Trait")] = None
    date_column: Annotated[str | None, option("With an evaluation a row, its day or date.", "Trait")] = None
    plot_column: Annotated[list[str] | None, option("Tells a plant's plots apart. Repeat it.", "Trait")] = None
    weight_column: Annotated[str | None, option("Each row's inverse error variance.", "Trait")] = None
    allow_unequal_evaluations: Annotated[bool, option("Combine though some plots were scored less.", "Trait")] = False
    allow_outliers: Annotated[bool, option("Accept a score far from all others, such as -9 or 235.", "Trait")] = False

    def fields(self) -> Json:
        """Return the fields of a request that say how scores are read."""
        return given(
            classes=options.parse_classes(self.classes),
            days=self.day,
            date_column=self.date_column,
            plot_columns=self.plot_column,
            weight_column=self.weight_column,
            allow_unequal_evaluations=self.allow_unequal_evaluations,
            allow_outliers=self.allow_outliers,
        )


@dataclass(kw_only=True)
class Trait:
    """A trait to model: its columns, its scale, and how its records are read."""

    trait: options.TraitColumns
    better: Annotated[list[Direction], option("Which way the scores are better.", "Trait")]
    type: Annotated[Literal["continuous", "ordinal", "binary"], option("The kind of scale.", "Trait")] = "continuous"
    resistant_at: Annotated[float | None, option("A plant is resistant at this score or better.", "Trait")] = None
    level: Annotated[list[float] | None, option("A score of an ordinal scale. Repeat it, ascending.", "Trait")] = None
    combine: options.Combine = None
    scores: Scores
    heritability: Annotated[float | None, option("For accuracy. Unset: GBLUP's estimate.", "Trait")] = None

    def fields(self) -> Json:
        """Return a request's `trait`."""
        if len(set(self.better)) > 1 or 1 < len(self.better) == len(self.trait):
            raise typer.BadParameter(
                "Give it once: a repeated --trait names evaluations of one trait. `roya train` takes another trait "
                "as --also-trait COLUMN:better=higher.",
                param_hint="--better",
            )
        return given(
            column=options.columns(self.trait),
            better=self.better[0],
            type=self.type,
            resistant_at=self.resistant_at,
            levels=self.level,
            combine=self.combine,
            heritability=self.heritability,
            **self.scores.fields(),
        )


@dataclass(kw_only=True)
class Design:
    """The terms of a trial's design."""

    fixed: Annotated[
        list[str] | None, option("A factor with fixed effects: year, or year:block. Repeat it.", "Design")
    ] = None
    random: Annotated[
        list[str] | None, option("One with random effects. Repeat it.", "Design", show_default="id, id:year")
    ] = None
    covariate: Annotated[list[str] | None, option("A numeric column with a slope. Repeat it.", "Design")] = None
    nuisance: Annotated[list[str] | None, option("A random term to remove, or 'none'. Repeat it.", "Design")] = None
    ignore: Annotated[
        list[str] | None, option("A column that is no condition, such as another trait. Repeat it.", "Design")
    ] = None

    def fields(self) -> Json:
        """Return a request's `design`, which is empty if no option set it."""
        nuisance = [] if self.nuisance == ["none"] else self.nuisance
        return given(
            fixed=self.fixed, random=self.random, covariates=self.covariate, nuisance=nuisance, ignore=self.ignore
        )


@dataclass(kw_only=True)
class Markers:
    """How a training or a scan treats the markers."""

    known_marker: Annotated[list[str] | None, typer.Option(help="A marker to fit as a fixed effect. Repeat it.")] = None
    imputation: Annotated[
        str | None, typer.Option(help="auto fills missing calls from linked markers; mean, as other software does.")
    ] = None

    def fields(self) -> Json:
        """Return the fields of a request that these options set."""
        return given(known_markers=self.known_marker, imputation=self.imputation)


@dataclass(kw_only=True)
class Reading:
    """How a command's files are read."""

    missing: options.Missing = None
    encoding: options.Encoding = None
    decimal: options.Decimal = None
    read: options.Read = None

    def settings(self, **others: object) -> Json:
        """Return the settings for reading files, with any `others` that the command has options for."""
        return options.reading(self.read, missing=self.missing, encoding=self.encoding, decimal=self.decimal, **others)


@dataclass(kw_only=True)
class TrainingFiles:
    """How the genotypes and the scores of the same plants are read."""

    ploidy: options.Ploidy = None
    aliases: options.Aliases = None
    map: Annotated[
        Path | None, option("Markers' places and alleles. Unset: any NAME.map.csv.", "Files", exists=True)
    ] = None
    id_column: options.IdColumn = None
    coding: options.Coding = None
    reading: Reading

    def upload(self, client: Client, genotypes: Path, phenotypes: Path) -> Json:
        """Upload the files, and return the fields of a request that name their datasets."""
        settings = self.reading.settings()
        genotype_files = [genotypes, self.map] if self.map else [genotypes]
        inputs = [
            flows.Input("genotypes", genotype_files, given(ploidy=self.ploidy, coding=self.coding)),
            flows.Input("phenotypes", [phenotypes], given(id_column=self.id_column)),
        ]
        genotypes_id, phenotypes_id = flows.upload_all(client, inputs, settings)
        aliases_id = self.aliases and flows.upload_aliases(client, self.aliases, settings)
        return {"genotypes": genotypes_id, "phenotypes": phenotypes_id, "aliases": aliases_id}


@dataclass(kw_only=True)
class Service:
    """Which service does the work."""

    url: Annotated[
        str | None, option("A running service. Unset: start one for this run.", "Service", envvar="ROYA_URL")
    ] = None
    key: Annotated[str | None, option("Its API key.", "Service", envvar="ROYA_API_KEY")] = None
    data_dir: options.DataDir = None

    def connected(self, workers: bool = True) -> AbstractContextManager[Client]:
        """Open a client of the service. Without `workers`, an embedded one is not waited for until it can run jobs."""
        return connected(self.url, self.key, self.data_dir, workers)


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Return the command as Typer needs it, with a parameter for each option of the sets that it takes."""

    @wraps(command)
    def flat_command(**values: Any) -> None:
        _call(command, values)

    parameters = list(_flat_parameters(command))
    flat_command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    flat_command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return flat_command


def as_words(group: Any) -> Iterator[str]:
    """Yield the words of a command that would give this set of options. A flag among them must be off by default.

    >>> list(as_words(Design(fixed=["year", "site"], covariate=["height"])))
    ['--fixed', 'year', '--fixed', 'site', '--covariate', 'height']
    """
    for field in fields(group):
        name = f"--{field.name.replace('_', '-')}"
        value = getattr(group, field.name)
        if is_dataclass(value):
            yield from as_words(value)
        elif value is True:
            yield name
        elif value != field.default:
            for each in value if isinstance(value, list) else [value]:
                yield from (name, str(each))


def _flat_parameters(target: Callable[..., Any]) -> Iterator[inspect.Parameter]:
    """Yield the parameters of a command or a set, with each set among them replaced by its own."""
    for parameter in inspect.signature(target).parameters.values():
        if _is_group(parameter):
            yield from _flat_parameters(parameter.annotation)
        else:
            yield parameter


def _call(target: Callable[..., Any], values: dict[str, Any]) -> Any:
    """Call a command or build a set from the options' values, first building each set that it takes."""
    arguments = {}
    for name, parameter in inspect.signature(target).parameters.items():
        arguments[name] = _call(parameter.annotation, values) if _is_group(parameter) else values[name]
    return target(**arguments)


def _is_group(parameter: inspect.Parameter) -> bool:
    return is_dataclass(parameter.annotation)
