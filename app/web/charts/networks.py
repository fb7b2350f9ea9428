"""What a network's size buys, and what it costs."""

from typing import Any, NamedTuple

import altair as alt
import pandas as pd

from app.web.charts.theme import Figure, by_group, interval, plot, sampled_rows
from app.web.finished_jobs import ModelJob
from app.web.glossary import GLOSSARY, label
from app.web.names import Row, method_name
from models.tuning.results import CurvePoint

INNER = "These scores come from inside the search, and the best is flattering: quote the leaderboard's."
MOST_WIDTHS = 100  # of a layer
LOG_SCALE_RATIO = 50  # of the widest layer to the narrowest, past which a linear axis crowds the narrow ones
MOST_TICKS = 12  # whose labels fit along the axis


class Point(NamedTuple):
    """A width of network on one of a chart's lines, and what was measured there."""

    line: str
    width: int
    figures: Row | CurvePoint


def width(finished: ModelJob) -> Figure | None:
    """Plot accuracy and time for the leaderboard's rows that differ in width alone."""
    lines: dict[str, list[Point]] = {}
    for row in finished.rows:
        hidden = row.parameters.get("hidden")
        if hidden and not row.parameters.get("search"):
            depth = f", {len(hidden)} layers" if isinstance(hidden, list) and len(hidden) > 1 else ""
            name = method_name(row, finished.rows, ignoring="hidden") + depth
            lines.setdefault(name, []).append(Point(name, _first_layer(hidden), row))
    points = [point for line in lines.values() if _has_several_widths(line) for point in line]
    names = [
        name
        for name in ("predictive_ability", "error_rate")
        if any(getattr(point.figures, name, None) is not None for point in points)
    ]
    if not names:
        return None
    return Figure(
        "Accuracy and time by network width",
        "Held-out figures, with two standard errors either side. Once the curve is flat, neurons only cost time.",
        _panels(points, {name: label(name) for name in [*names, "fit_seconds"]}, "Neurons in the first layer"),
    )


def searched_width(finished: ModelJob) -> Figure | None:
    """Plot accuracy and time by width, for a search over one layer's width."""
    curves = _curves(finished)
    if not finished.search_results or len(curves) != 1:
        return None
    merit = finished.search_results.merit_name
    [points] = curves.values()
    return Figure(
        "Accuracy and time by width, in the search",
        f"The average of the candidates of each width that {finished.method_name} tried. {INNER} "
        f"{label(merit)}: {GLOSSARY[merit].meaning}",
        _panels(points, {merit: label(merit), "seconds": label("fold_seconds")}, "Neurons"),
    )


def layers(finished: ModelJob) -> Figure | None:
    """Plot accuracy and time by width, for a search over the widths of several layers."""
    curves = _curves(finished)
    if not finished.search_results or len(curves) < 2:
        return None
    merit = finished.search_results.merit_name
    points = [point for curve in curves.values() for point in curve]
    return Figure(
        f"{label(merit)} by layer",
        f"Each point averages the candidates with that many neurons in that layer. A flat line is a layer whose "
        f"width matters little. {INNER}",
        _panels(points, {merit: label(merit), "seconds": label("fold_seconds")}, "Neurons in the layer"),
    )


def _curves(finished: ModelJob) -> dict[str, list[Point]]:
    """Return a line for each layer whose width was searched."""
    if not finished.search_results:
        return {}
    curves: dict[str, list[Point]] = {}
    for tried in finished.search_results.curves:
        parameter, _, layer = tried.parameter.partition(".")
        if parameter == "hidden" and tried.value:
            name = f"Layer {int(layer or 0) + 1}"
            curves.setdefault(name, []).append(Point(name, _first_layer(tried.value), tried))
    return {
        name: [curve[row] for row in sampled_rows(len(curve), MOST_WIDTHS)]
        for name, curve in curves.items()
        if _has_several_widths(curve)
    }


def _has_several_widths(line: list[Point]) -> bool:
    return len({point.width for point in line}) > 1


def _first_layer(hidden: int | list[int]) -> int:
    return hidden[0] if isinstance(hidden, list) else hidden


def _panels(points: list[Point], figures: dict[str, str], title: str) -> Any:
    groups = list(dict.fromkeys(point.line for point in points))
    widths = sorted({point.width for point in points})
    wide = widths[-1] > LOG_SCALE_RATIO * widths[0]
    scale = alt.Scale(type="log" if wide else "linear", zero=False, nice=False, padding=14)
    axis = alt.Axis(format=",d", labelOverlap="greedy", values=widths if len(widths) <= MOST_TICKS else alt.Undefined)
    x = alt.X("width:Q", title=title + " (log scale)" * wide, scale=scale, axis=axis)
    marks = by_group(groups, None) if len(groups) > 1 else {}
    colour = {"color": marks["color"]} if marks else {}
    panels = []
    for name, heading in figures.items():
        table = pd.DataFrame(
            {"group": each.line, "width": each.width, **interval(each.figures, name)} for each in points
        )
        base = plot(table, name).encode(x=x, **colour)
        ticks = alt.Axis(tickCount=4, format="~%" if name == "error_rate" else "~g")
        y = alt.Y("value:Q", title=heading, scale=alt.Scale(zero="seconds" in name), axis=ticks)
        errors = base.mark_rule(opacity=0.5).encode(y="low:Q", y2="high:Q")
        panel = base.mark_line().encode(y=y) + errors + base.mark_point().encode(y=y, **marks)
        panels.append(panel.properties(height=130, width=480))
    return alt.vconcat(*panels)
