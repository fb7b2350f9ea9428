"""`roya judge`."""

from typing import Annotated

import typer

from app.cli import flows, options
from app.cli.client import Json
from app.cli.display import show_result, show_table, warn, with_error
from app.cli.groups import Design, Reading, Scores, Service
from app.cli.model_display import FIGURES
from app.cli.options import given, option
from app.cli.wording import warnings_of
from app.web.glossary import label


def judge(
    phenotypes: options.PhenotypeFile,
    model: options.Model,
    trait: Annotated[list[str] | None, option("The column of scores.", "Trait", show_default="as in training")] = None,
    prediction: Annotated[
        list[str] | None, typer.Option(help="A kept prediction's ID. Repeat it.", show_default="all")
    ] = None,
    environment_column: Annotated[
        str | None, option("To judge each environment's predictions.", "Design", show_default="as in training")
    ] = None,
    *,
    scores: Scores,
    design: Design,
    aliases: options.Aliases = None,
    id_column: options.IdColumn = None,
    reading: Reading,
    as_json: options.AsJson = False,
    service: Service,
) -> None:
    """Compare a model's kept predictions with the scores that came later."""
    request = given(column=options.columns(trait), predictions=prediction, design=design.fields() or None)
    request |= scores.fields() | given(environment_column=environment_column)
    settings = reading.settings(id_column=id_column)
    with service.connected() as client:
        request["model"] = flows.find_model(client, model)["id"]
        request["phenotypes"] = flows.upload(
            client, "phenotypes", [phenotypes], **options.reading_for("phenotypes", settings)
        )
        request["aliases"] = aliases and flows.upload_aliases(client, aliases, settings)
        result = flows.run(client, "Judging", "/v1/judgements", request)
    show_result(result, as_json, _show)


def _show(result: Json) -> None:
    rows = [[label(name), f"{result[name]:.3f}"] for name in [*FIGURES, "bias"] if result.get(name) is not None]
    if result["expected_ability"] is not None:
        rows.insert(0, ["Promised by validation", f"{result['expected_ability']:.3f}"])
    if result["predictive_ability_low"] is not None:
        interval = "{predictive_ability_low:.3f} to {predictive_ability_high:.3f}".format(**result)
        rows.insert(1 + (result["expected_ability"] is not None), ["  95% interval", interval])
    title = "\n{plants:,} plants judged. Left out: {training_plants:,} training plants, {without_scores:,} unscored."
    show_table(title.format(**result), ["", result["model_id"]], rows)
    if result.get("environments"):
        lines = (
            [name, f"{figures['plants']:,}", with_error(figures["predictive_ability"], None)]
            for name, figures in result["environments"].items()
        )
        show_table("In each environment:", ["Environment", "Plants", label("predictive_ability")], lines)
    warn(warnings_of(result))
