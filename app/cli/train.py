"""`roya train`."""

from typing import Annotated

import typer

from app.cli import flows, options
from app.cli.display import save_table, show_result
from app.cli.groups import Design, Markers, Service, TrainingFiles, Trait
from app.cli.model_display import show_training
from app.cli.options import given, option, parse_method


def train(
    genotypes: options.GenotypeFile,
    phenotypes: options.PhenotypeFile,
    *,
    trait: Trait,
    design: Design,
    markers: Markers,
    method: Annotated[
        list[str] | None, typer.Option(help="NAME, or elm:ridge=0,select,search.grid.hidden=[50,5000]. Repeat it.")
    ] = None,
    seed: options.Seed = None,
    folds: Annotated[int | None, option("Random folds.", "Validation", show_default="5")] = None,
    holdout: options.Holdout = None,
    fold_column: options.FoldColumn = None,
    repeats: options.Repeats = None,
    group_column: options.GroupColumn = None,
    family_column: Annotated[str | None, option("For figures within families.", "Validation")] = None,
    validate: options.Validate = True,
    files: TrainingFiles,
    output: options.Output = None,
    as_json: options.AsJson = False,
    service: Service,
) -> None:
    """Validate and train models from files, and print the leaderboard."""
    request = given(
        trait=trait.fields(),
        design=design.fields() or None,
        methods=[parse_method(text) for text in method] if method else None,
        family_column=family_column,
        seed=seed,
        **markers.fields(),
    )
    scheme = given(folds=folds, holdout=holdout, fold_column=fold_column, repeats=repeats, group_column=group_column)
    request["validation"] = scheme if validate else None
    with service.connected() as client:
        request |= files.upload(client, genotypes, phenotypes)
        result = flows.run(client, "Training", "/v1/trainings", request)
        show_result(result, as_json, show_training)
        if output:
            save_table(output, result["leaderboard"], result["warnings"])
