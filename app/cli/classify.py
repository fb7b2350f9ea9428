"""`roya classify`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from app.cli import flows, options
from app.cli.classifier_display import show_classification
from app.cli.display import save_table, show_result
from app.cli.groups import Reading, Service
from app.cli.options import given, option, parse_method


def classify(
    phenotypes: Annotated[Path, options.input_file("A table with a sample a row: its environment and its traits.")],
    label: Annotated[str, typer.Option(help="The column that names the environment.")],
    trait: Annotated[
        list[str] | None, typer.Option(help="A column to use. Repeat it.", show_default="all that look measured")
    ] = None,
    method: Annotated[
        list[str] | None, typer.Option(help="NAME, or forest:trees=200. Repeat it.", show_default="all eight")
    ] = None,
    min_class_size: Annotated[int | None, typer.Option(help="Rarer classes are left out.", show_default="4")] = None,
    seed: options.Seed = None,
    folds: Annotated[int | None, option("Stratified folds.", "Validation", show_default="4, ten times")] = None,
    holdout: options.Holdout = None,
    fold_column: options.FoldColumn = None,
    repeats: options.Repeats = None,
    group_column: options.GroupColumn = None,
    validate: options.Validate = True,
    id_column: options.IdColumn = None,
    *,
    reading: Reading,
    output: options.Output = None,
    as_json: options.AsJson = False,
    service: Service,
) -> None:
    """Learn whether traits tell environments apart, by which method and by which traits."""
    methods = [parse_method(text) for text in method] if method else None
    request = given(label=label, traits=trait, methods=methods, min_class_size=min_class_size, seed=seed)
    scheme = given(folds=folds, holdout=holdout, fold_column=fold_column, repeats=repeats, group_column=group_column)
    request["validation"] = scheme if validate else None
    settings = reading.settings(id_column=id_column)
    with service.connected() as client:
        request["phenotypes"] = flows.upload(client, "phenotypes", [phenotypes], **settings)
        result = flows.run(client, "Classifying", "/v1/classifications", request)
        show_result(result, as_json, partial(show_classification, client))
        if output:
            save_table(output, result["leaderboard"], result["warnings"])
