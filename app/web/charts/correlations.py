"""How environments or traits correlate."""

import altair as alt
import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import leaves_list, linkage

from app.features.models.schemas import ByPair
from app.web.charts.theme import BLUE, INK, RED, Figure, name_axis, plot, texts
from app.web.finished_jobs import TrainingJob

MOST_NUMBERED = 14  # columns whose cells hold their figures

# In pixels.
ROOMY_CELL = 48
SMALLEST_CELL = 10
SMALLEST_SIDE = 200
WIDEST_UNNUMBERED = 520


def genetic(training: TrainingJob) -> Figure | None:
    """Plot the genetic correlations among environments or traits."""
    result = training.result
    if not result.genetic_correlations:
        return None
    if result.environments:
        names = alike_side_by_side(result.genetic_correlations)
        title = "Which environments rank plants alike"
        caption = (
            "Genetic correlations. At 1, two environments favour the same plants, and at 0 one says nothing of the "
            "other. Those that are alike lie side by side."
        )
    else:
        names = list(result.genetic_correlations)
        title = "Which traits are inherited together"
        caption = "Genetic correlations. Above 0, selecting for more of one trait brings more of the other."
    return _heat_map(title, caption, names, result.genetic_correlations, result.genetic_correlation_errors)


def residual(training: TrainingJob) -> Figure | None:
    """Plot the residual correlations among traits."""
    result = training.result
    if not result.residual_correlations:
        return None
    caption = "Residual correlations: how traits go together on one plant, for reasons that its markers do not show."
    title = "Which traits vary together otherwise"
    errors = result.residual_correlation_errors
    return _heat_map(title, caption, list(result.residual_correlations), result.residual_correlations, errors)


def alike_side_by_side(correlations: ByPair) -> list[str]:
    """Return the names in an order that keeps correlated ones together."""
    names = list(correlations)
    profiles = np.nan_to_num(np.array([[correlations[a][b] for b in names] for a in names], float))
    order = leaves_list(linkage(profiles.round(2), "average", optimal_ordering=True))
    return names if len(names) == 2 else [names[number] for number in order]


def _heat_map(title: str, caption: str, names: list[str], correlations: ByPair, errors: ByPair | None) -> Figure:
    """Plot the lower triangle."""
    labels = texts(names)
    cells = pd.DataFrame(
        {
            "row": labels[row],
            "column": labels[column],
            "correlation": correlations[names[row]][names[column]],
            "standard_error": errors[names[row]][names[column]] if errors else None,
        }
        for row, column in zip(*np.tril_indices(len(names), -1), strict=True)
    ).astype({"correlation": float, "standard_error": float})
    across = len(names) - 1
    is_numbered = across <= MOST_NUMBERED
    side = max(ROOMY_CELL * across, SMALLEST_SIDE) if is_numbered else max(SMALLEST_CELL * across, WIDEST_UNNUMBERED)
    if is_numbered:
        cells["figure"] = ["?" if np.isnan(value) else f"{value:z.2f}" for value in cells.correlation]
        cells["error"] = ["" if np.isnan(value) else f"± {value:.2f}" for value in cells.standard_error]
    base = plot(cells.round(3)).encode(
        x=alt.X(
            "column:N", title=None, scale=alt.Scale(domain=labels[:-1]), axis=name_axis(labels[:-1], side, "bottom")
        ),
        y=alt.Y("row:N", title=None, scale=alt.Scale(domain=labels[1:]), axis=name_axis(labels[1:], side, "left")),
    )
    scale = alt.Scale(domain=[-1, 0, 1], range=[RED, "#f7f7f7", BLUE], interpolate="rgb")
    shade = alt.Color("correlation:Q", title="Correlation", scale=scale)
    chart = base.mark_rect(stroke="white", strokeWidth=1 if is_numbered else 0).encode(color=shade)
    if is_numbered:
        ink = alt.condition("abs(datum.correlation) > 0.75", alt.value("white"), alt.value(INK))
        chart += base.mark_text(dy=-6, fontWeight="bold").encode(text="figure:N", color=ink)
        chart += base.mark_text(dy=8, fontSize=11).encode(text="error:N", color=ink)
    return Figure(title, caption + _about_errors(cells, is_numbered), chart.properties(width=side, height=side))


def _about_errors(cells: pd.DataFrame, is_numbered: bool) -> str:
    errors = cells.standard_error.dropna()
    if is_numbered:
        note = " Below each is its standard error, where the data give one: allow two either side." * bool(len(errors))
        return note + " A question mark is a pair that the data cannot tell." * bool(cells.correlation.isna().any())
    note = f" Their standard errors run from {errors.min():.2f} to {errors.max():.2f}." if len(errors) else ""
    return note + " A blank is a pair that the data cannot tell." * bool(cells.correlation.isna().any())
