"""The `roya` command. The service and the numerics are imported only by commands that run them, to start quickly."""

import io
import sys
from collections.abc import Callable
from typing import Any

import typer
from typer.core import TyperGroup

from app.cli import (
    adjust,
    backup,
    classify,
    crosses,
    demo,
    export,
    impute,
    judge,
    keys,
    merge,
    models,
    options,
    panel,
    plants,
    predict,
    quality,
    report,
    scan,
    select,
    service,
    train,
    wording,
)
from app.cli.groups import with_groups
from app.runtime.terminal import harmless


class Commands(TyperGroup):
    def main(self, *arguments: Any, **settings: Any) -> Any:
        """Run a command. What the terminal's encoding lacks is printed as an escape, as on standard error."""
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        return super().main(*arguments, **settings)

    def invoke(self, context: Any) -> Any:
        """Run a command, and make a usage error harmless: it quotes arguments, such as strangers' file names."""
        try:
            return super().invoke(context)
        except typer.TyperException as error:
            error.message = harmless(error.message)
            raise


main = typer.Typer(
    cls=Commands,
    help="Genomic prediction of disease resistance.",
    callback=wording.learn_options,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
COMMANDS: dict[str, list[Callable[..., None]]] = {
    "Data": [demo.demo, quality.quality, merge.merge, impute.impute, adjust.adjust, export.export],
    "Models": [
        train.train,
        scan.scan,
        classify.classify,
        report.report,
        models.models,
        models.promote,
        models.rollback,
    ],
    "Decisions": [plants.plants, panel.panel, predict.predict, select.select, crosses.crosses, judge.judge],
    "Service": [service.serve, service.worker, service.migrate, backup.backup, backup.restore, backup.clean],
}


def _prepared(command: Callable[..., None]) -> Callable[..., None]:
    """Return the command with its sets of options spelled out, its inputs safe, and its arguments' accents kept."""
    return options.decoding_arguments(options.sparing_inputs(with_groups(command)))


for section, commands in COMMANDS.items():
    for command in commands:
        main.command(rich_help_panel=section)(_prepared(command))
main.command("inspect", hidden=True)(_prepared(quality.quality))  # its old name
main.command("import", rich_help_panel="Models")(_prepared(export.import_model))
main.add_typer(keys.keys, name="keys", rich_help_panel="Service")
