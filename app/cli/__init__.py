"""The `roya` command. Commands import what they need when they run, so that `--help` is instant."""

import typer

from app.cli import service

main = typer.Typer(
    help="Genomic prediction of disease resistance.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (service.serve, service.worker, service.migrate):
    main.command()(command)
