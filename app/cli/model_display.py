"""Tables of trainings and of ranked seedlings."""

from rich import box
from rich.table import Table

from app.cli.client import Json
from app.cli.display import results, show_table, warn, with_error
from app.cli.wording import warnings_of
from app.web.glossary import label
from app.web.joint_words import best_rows, correlation_lines, findings, overview, pooling_caution

FIGURES = [
    *("predictive_ability", "within_family_ability", "family_mean_ability", "accuracy", "slope"),
    *("top_recovery", "top_recovery_by_chance", "error_rate", "majority_error_rate", "auc"),
]
MOST_COMPARED = 12  # environments or traits that are printed side by side
CORRELATIONS_ACROSS = 4  # columns that fit a terminal
VALUES_ACROSS = 6


def show_training(result: Json) -> None:
    """Print a training's leaderboard and warnings."""
    data = result["data"]
    rows = result["leaderboard"]
    best = best_rows(result) if result.get("model_ids") else rows[:1]
    heritability = "" if result.get("heritabilities") else f" Heritability: {result['heritability']:.2f}."
    results.print(f"\n{data['plants']:,} plants and {data['markers']:,} markers passed quality control.{heritability}")
    if result.get("validation"):
        results.print(f"Validated for: {result['validation']['description']}")
    for row in best:
        trait = row.get("trait")
        results.print(f"Held-out figures{f' of {trait}' if trait else ''} ± their standard errors:")
        _show_leaderboard([other for other in rows if other.get("trait") == trait])
    _show_columns(result, best)
    warn(warnings_of(result))
    warn(f"{_owner(row)}: {warning}" for row in rows for warning in warnings_of(row))
    for row in best:
        kind = "Model" if row["predictive_ability"] is None else "Best model"
        subject = f" of {row['trait']}" if row.get("trait") else ""
        results.print(f"{kind}{subject}: {row['model_id']} ({row['method']})")


def _owner(row: Json) -> str:
    """Return whose warning it is."""
    method = _heading(row) if row.get("pooled") else row["method"]
    return f"{method} for {row['trait']}" if row.get("trait") else method


def _show_columns(result: Json, best: list[Json]) -> None:
    """Print the environments or traits, how they correlate, and what was gained by fitting them together."""
    table = overview(result, best[0])
    if not table:
        return
    show_table(f"\n{table.title}:", table.headings, table.rows)
    for kind in ("genetic", "residual"):
        _show_correlations(f"{kind.capitalize()} correlations", correlation_lines(result, kind))
    for row in best:
        for sentence in findings(result, row):
            results.print(sentence)


def _show_correlations(title: str, cells: dict[str, dict[str, str]]) -> None:
    """Print the lower triangle, a few columns at a time."""
    names = list(cells)
    if len(names) > MOST_COMPARED:
        results.print(f"{title}: `roya report` charts them, and --json lists them.")
        return
    for first in range(0, len(names) - 1, CORRELATIONS_ACROSS):
        across = names[:-1][first : first + CORRELATIONS_ACROSS]
        rows = (
            [name, *(cells[name][other] if other in names[:number] else "" for other in across)]
            for number, name in enumerate(names)
            if number > first
        )
        show_table(f"{title}, continued:" if first else f"{title} ± their standard errors:", ["", *across], rows)


def _show_leaderboard(rows: list[Json]) -> None:
    for first in range(0, len(rows), 2):
        results.print(_leaderboard(rows[first : first + 2]), soft_wrap=False)
    for row in (row for row in rows if row["members"]):
        results.print(
            f"{row['method']} is {', '.join(f'{weight:.0%} {name}' for name, weight in row['members'].items())}."
        )


def _leaderboard(rows: list[Json]) -> Table:
    table = Table("", box=box.SIMPLE_HEAD)
    for row in rows:
        table.add_column(_heading(row), justify="right")
    for name in FIGURES:
        if any(row[name] is not None for row in rows):
            table.add_row(label(name), *(with_error(row[name], row[f"{name}_se"]) for row in rows))
    if any(row["difference"] is not None for row in rows):
        table.add_row(
            label("difference"), *("" if row["difference"] is None else f"{row['difference']:+.3f}" for row in rows)
        )
    if any(row["verdict"] for row in rows):
        interval = "{difference_low:+.3f} to {difference_high:+.3f}"
        table.add_row("  95% interval", *(interval.format(**row) if row["verdict"] else "" for row in rows))
        table.add_row("  verdict", *(row["verdict"] or "" for row in rows))
    table.add_row(label("fit_seconds"), *(f"{row['fit_seconds']:.3f}" for row in rows))
    return table


def _heading(row: Json) -> str:
    """Return a row's method, with the parameters that tell its kinds apart."""
    if row["baseline"]:
        return f"{row['method']} ({'pooled' if row.get('pooled') else 'baseline'})"
    parameters = row["parameters"]
    words = [row["method"]]
    if parameters.get("search"):
        words.append("searched")
    else:
        if "hidden" in parameters:
            words.append(str(parameters["hidden"]))
        if parameters.get("dominance"):
            words.append("dominance")
    if parameters.get("select"):
        words.append("selected")
    return " ".join(words)


def predicted_by(model: Json) -> str:
    """Return what a model predicts: its trait, or a classifier's label."""
    trait = model.get("trait")
    if not trait:
        return model["label"]
    name = (
        trait["column"] if isinstance(trait["column"], str) else f"{trait['combine']} of {', '.join(trait['column'])}"
    )
    return f"{name} ({trait['better']} is better)"


def show_ranking(
    model: Json, ranked: list[Json], top: int, environment: str | None = None, total: int | None = None
) -> None:
    """Print the best of the ranked predictions, which may be the first of a larger `total`."""
    best = ranked[:top]
    place = f" in {environment}" if environment else ""
    results.print(f"\nThe best {len(best)} of {total or len(ranked):,} for {predicted_by(model)}{place}:")
    if environment:
        best = [row | _in_environment(row, environment) for row in best]
        columns = {"value": "{value:.4g}", "reliability": "{reliability:.2f}", "overall": "{overall:.4g}"}
    else:
        columns = _overall_columns(model, best[0])
    if best[0].get("stability_sd") is not None:
        columns["stability_sd"] = "{stability_sd:.3g}"
    table = Table(box=box.SIMPLE_HEAD)
    table.add_column("Rank", justify="right")
    table.add_column("ID", overflow="fold")
    for name in columns:
        table.add_column(label(name), justify="right")
    for row in best:
        cells = (cell.format(**row) if row["rank"] else "-" for cell in columns.values())
        table.add_row(str(row["rank"] or "-"), row["id"], *cells)
    results.print(table, soft_wrap=False)
    if model.get("environments"):
        warn(pooling_caution(model))
    if model.get("environments") and not environment:
        _show_by_environment([each["name"] for each in model["environments"]], [row for row in best if row["rank"]])


def _overall_columns(model: Json, first: Json) -> dict[str, str]:
    """Return the format of each figure that the rows have."""
    columns = {"value": "{value:.4g}"}
    if first.get("value_low") is not None:
        columns["interval"] = "{value_low:.3g} to {value_high:.3g}"
    columns |= {"breeding_value": "{breeding_value:+.3g}", "reliability": "{reliability:.2f}"}
    if model["trait"]["resistant_at"] is not None and "probability_resistant" in first:
        columns["probability_resistant"] = "{probability_resistant:.0%}"
    return columns


def _in_environment(row: Json, name: str) -> Json:
    if row["value"] is None:
        return {}
    return {
        "value": row["environments"][name],
        "reliability": row["environment_reliabilities"][name],
        "overall": row["value"],
    }


def _show_by_environment(names: list[str], rows: list[Json]) -> None:
    if len(names) <= MOST_COMPARED:
        for first in range(0, len(names), VALUES_ACROSS):
            across = names[first : first + VALUES_ACROSS]
            cells = ([row["id"], *(f"{row['environments'][name]:.4g}" for name in across)] for row in rows)
            show_table("In further environments:" if first else "In each environment:", ["ID", *across], cells)
    results.print(f"--environment ranks for one of the {len(names)} environments, and --output saves them all.")
