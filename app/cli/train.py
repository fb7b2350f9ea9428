"""`roya train`."""

from typing import Annotated

import typer

from app.cli import flows, options
from app.cli.display import save_table, show_result
from app.cli.groups import Design, Markers, Service, TrainingFiles, Trait
from app.cli.model_display import show_training
from app.cli.options import given, option, parse_method, parse_trait


def train(
    genotypes: options.GenotypeFile,
    phenotypes: options.PhenotypeFile,
    *,
    trait: Trait,
    also_trait: Annotated[
        list[str] | None,
        option(
            "Another trait to fit with it: yield:better=higher, and settings such as type=ordinal. Repeat it.", "Trait"
        ),
    ] = None,
    environment_column: Annotated[
        str | None, option("Sites or years. Each plant is predicted in each of them, and overall.", "Design")
    ] = None,
    design: Design,
    markers: Markers,
    method: Annotated[
        list[str] | None, typer.Option(help="NAME, or elm:ridge=0,select,search.grid.hidden=[50,5000]. Repeat it.")
    ] = None,
    seed: options.Seed = None,
    folds: Annotated[int | None, option("Random folds.", "Validation", show_default="5")] = None,
    holdout: options.Holdout = None,
    fold_column: options.FoldColumn = None,
    forward: Annotated[
        str | None, option("Instead, a column of years: predict each from those before it.", "Validation")
    ] = None,
    untested_column: Annotated[
        str | None, option("A column of sites: predict tested plants where they were not tested.", "Validation")
    ] = None,
    scored_trait: Annotated[
        list[str] | None, option("A cheap trait that candidates will have scores for. Repeat it.", "Validation")
    ] = None,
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
    if also_trait and environment_column:
        message = "It cannot go with --also-trait. To adjust several traits for environments, name those in --fixed."
        raise typer.BadParameter(message, param_hint="--environment-column")
    request = given(
        environment_column=environment_column,
        scored_traits=scored_trait,
        design=design.fields() or None,
        methods=[parse_method(text) for text in method] if method else None,
        family_column=family_column,
        seed=seed,
        **markers.fields(),
    )
    if also_trait:
        request["traits"] = [trait.fields(), *map(parse_trait, also_trait)]
    else:
        request["trait"] = trait.fields()
    scheme = given(folds=folds, holdout=holdout, fold_column=fold_column, repeats=repeats, group_column=group_column)
    scheme |= given(forward=forward, untested_column=untested_column)
    request["validation"] = scheme if validate else None
    with service.connected() as client:
        request |= files.upload(client, genotypes, phenotypes)
        result = flows.run(client, "Training", "/v1/trainings", request)
        show_result(result, as_json, show_training)
        if output:
            save_table(output, result["leaderboard"], result["warnings"])
