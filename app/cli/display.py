"""Progress bars and tables. Results go to standard output, all else to standard error."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Column, Table
from rich.text import Text

from app.cli.client import Failure, Json, Watcher
from app.cli.options import is_workbook
from app.cli.wording import worded
from app.exports.spreadsheet import to_csv, to_xlsx
from app.runtime.terminal import harmless

MOST_NAMED = 5  # environments that count alike


class PlainConsole(Console):
    """It obeys nothing in a text, so a sample named "[bold]", or with a terminal's escapes, stays a name."""

    def __init__(self, stderr: bool = False) -> None:
        super().__init__(markup=False, emoji=False, highlight=False, soft_wrap=True, stderr=stderr)

    def render_str(self, text: str, **options: Any) -> Text:
        """Every printed string and every cell of a table passes through here."""
        return super().render_str(harmless(text), **options)

    def print_json(self, *, data: Json) -> None:  # type: ignore[override]
        self.print(json.dumps(data, indent=2, ensure_ascii=self.options.ascii_only))


results = PlainConsole()
errors = PlainConsole(stderr=True)


@contextmanager
def progress_bar(title: str) -> Iterator[Watcher]:
    """Show a bar while the block runs. It yields the function that moves the bar to a job's progress."""
    title = harmless(title)
    text = TextColumn("{task.description:<34.34}", markup=False)
    with Progress(text, BarColumn(28), TaskProgressColumn(), TimeElapsedColumn(), console=errors) as bar:
        task = bar.add_task(title, total=1)

        def watch(job: Json) -> None:
            activity = job["activity"] if job["activity"] != "Starting" else None
            bar.update(task, completed=job["progress"], description=harmless(activity or title))

        try:
            yield watch
        except Exception:
            bar.remove_task(task)
            raise
        bar.update(task, completed=1, description=title)


def show_result(result: Json, as_json: bool, show: Callable[[Json], None]) -> None:
    """Print a result as JSON, or else with `show`."""
    if as_json:
        results.print_json(data=result)
    else:
        show(result)


def warn(warnings: Iterable[str]) -> None:
    """Print warnings on standard error."""
    for warning in warnings:
        errors.print(f"Warning: {warning}", style="yellow")


def with_error(figure: float | None, error: float | None) -> str:
    """Return a figure with its standard error, or a dash if there is no figure."""
    return "-" if figure is None else f"{figure:.3f}" + ("" if error is None else f" ± {error:.3f}")


def trait_column(result: Json, gain: Json, figure: str) -> str:
    """Return the column that holds a trait's figure in a selection's or a plan's table."""
    return f"{gain['trait']} {figure}" if len(result["gains"]) > 1 else figure


def show_aims(result: Json) -> None:
    """Print the environments that a selection or a plan is for, and the weights that its desired gains led to."""
    for gain in result["gains"]:
        shares = {name: share for name, share in (gain.get("environments") or {}).items() if share}
        if len(set(shares.values())) == 1 and len(shares) > MOST_NAMED:
            results.print(f"The figures of {gain['trait']} are for {len(shares)} environments, which count alike.")
        elif shares:
            listed = ", ".join(f"{name} ({share:.0%})" for name, share in shares.items())
            results.print(f"The figures of {gain['trait']} are for {listed}.")
        if gain.get("desired_gain") is not None:
            results.print("A desired gain of {desired_gain:g} gives {trait} the weight {weight:.3g}.".format(**gain))


def save_table(path: Path, rows: list[Json], warnings: Sequence[str] = ()) -> None:
    """Save rows as a workbook or as CSV, by the file's ending."""
    if is_workbook(path):
        path.write_bytes(_workbook(rows, warnings))
    else:
        path.write_text(to_csv(rows[0], rows, warnings), encoding="utf-8", newline="")
    errors.print(f"Saved {len(rows):,} rows in {path}")


def _workbook(rows: list[Json], warnings: Sequence[str]) -> bytes:
    """Return the rows and the warnings as an xlsx file."""
    from models.base.errors import DataError  # it imports pydantic, which would slow the start of every command

    columns = list(rows[0])
    try:
        return to_xlsx(columns, (map(row.get, columns) for row in rows), len(rows), warnings)
    except DataError as error:
        raise Failure(worded(error.notice.view.model_dump())) from None


def show_table(title: str, headings: list[str], rows: Iterable[list[str]]) -> None:
    """Print a table whose first column names its rows."""
    first, *others = headings
    table = Table(Column(first, overflow="fold"), *(Column(h, justify="right") for h in others), box=box.SIMPLE_HEAD)
    for row in rows:
        table.add_row(*row)
    results.print(title)
    results.print(table, soft_wrap=False)
