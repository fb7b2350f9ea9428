"""`roya train`."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

import typer

from app.cli import flows, options
from app.cli.client import Json
from app.cli.connection import connected
from app.cli.display import results, save_table, show_training
from app.cli.options import input_file, option


def train(
    genotypes: options.GenotypeFile,
    phenotypes: Annotated[Path, input_file("A CSV or TSV table of scores.")],
    trait: Annotated[list[str], option("The column of scores. Repeat it for repeated evaluations.", "Trait")],
    better: Annotated[Literal["lower", "higher"], option("Which way the scores are better.", "Trait")],
    type: Annotated[Literal["continuous", "ordinal", "binary"], option("The kind of scale.", "Trait")] = "continuous",
    resistant_at: Annotated[float | None, option("A plant is resistant at this score or better.", "Trait")] = None,
    combine: Annotated[Literal["max", "min", "mean"] | None, option("How repeated scores become one.", "Trait")] = None,
    allow_unequal_evaluations: Annotated[
        bool, option("Take max or min of unequal numbers of scores.", "Trait")
    ] = False,
    allow_outliers: Annotated[bool, option("Accept a score such as -9 or 99.", "Trait")] = False,
    heritability: Annotated[float | None, option("For accuracy. Unset: GBLUP's estimate.", "Trait")] = None,
    method: Annotated[list[str] | None, typer.Option(help="NAME, or elm:hidden=5000,ridge=0. Repeat it.")] = None,
    seed: Annotated[int | None, typer.Option(help="The same seed gives the same result.")] = None,
    folds: Annotated[int | None, option("Random folds.", "Validation", show_default="5")] = None,
    holdout: Annotated[float | None, option("Instead, the share of plants to hold out.", "Validation")] = None,
    fold_column: Annotated[str | None, option("Instead, one fold for each value of this column.", "Validation")] = None,
    repeats: Annotated[int | None, option("Repeats of random folds or of the holdout.", "Validation")] = None,
    group_column: Annotated[str | None, option("Plants that share a value stay together.", "Validation")] = None,
    family_column: Annotated[str | None, option("For figures within families.", "Validation")] = None,
    validate: Annotated[bool, option("Without it, fit once.", "Validation")] = True,
    ploidy: Annotated[int | None, option("Copies of each chromosome.", "Files", show_default="2")] = None,
    map: Annotated[Path | None, option("A table of marker, chrom and pos.", "Files", exists=True)] = None,
    id_column: Annotated[str | None, option("The phenotypes' column of IDs.", "Files")] = None,
    coding: options.Coding = None,
    missing: options.Missing = None,
    encoding: options.Encoding = None,
    decimal: options.Decimal = None,
    output: options.Output = None,
    as_json: options.AsJson = False,
    url: options.Url = None,
    key: options.Key = None,
    data_dir: options.DataDir = None,
) -> None:
    """Validate and train models from files, and print the leaderboard."""
    request = _given(
        trait=_given(
            column=trait[0] if len(trait) == 1 else trait,
            better=better,
            type=type,
            resistant_at=resistant_at,
            combine=combine,
            allow_unequal_evaluations=allow_unequal_evaluations,
            allow_outliers=allow_outliers,
            heritability=heritability,
        ),
        methods=[parse_method(text) for text in method] if method else None,
        family_column=family_column,
        seed=seed,
    )
    scheme = _given(folds=folds, holdout=holdout, fold_column=fold_column, repeats=repeats, group_column=group_column)
    request["validation"] = scheme if validate else None
    reading = {"missing": missing, "encoding": encoding, "decimal": decimal}
    with connected(url, key, data_dir) as client:
        files = [genotypes, map] if map else [genotypes]
        request["genotypes"] = flows.upload(client, "genotypes", files, ploidy=ploidy, coding=coding, **reading)
        request["phenotypes"] = flows.upload(client, "phenotypes", [phenotypes], id_column=id_column, **reading)
        result = flows.train(client, request)
        if as_json:
            results.print_json(data=result)
        else:
            show_training(result)
        if output:
            save_table(output, result["leaderboard"])


def parse_method(text: str) -> Json:
    """Values are JSON, or else text.

    >>> parse_method("elm:hidden=25,activation=tanh")
    {'name': 'elm', 'hidden': 25, 'activation': 'tanh'}
    """
    name, _, settings = text.partition(":")
    method: Json = {"name": name.strip().lower()}
    for setting in filter(None, re.split(r",(?=\s*[\w.]+\s*=)", settings)):
        parameter, _, value = (part.strip() for part in setting.partition("="))
        method[parameter] = value
        with suppress(ValueError):
            method[parameter] = json.loads(value)
    return method


def _given(**fields: object) -> Json:
    return {name: value for name, value in fields.items() if value is not None}
