"""What all charts share: one look, and marks that never rely on colour alone.

Users' names go into data and titles, and never into field names or expressions.
"""

import json
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

import altair as alt
import numpy as np
import pandas as pd
from pydantic import BaseModel

from app.web.names import distinct

# Okabe and Ito's colours, with Tol's wine for the yellow, which is faint on white.
COLOURS = BLUE, RED, *_ = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#222222", "#882255"]
SHAPES = ["circle", "square", "triangle-up", "diamond", "cross", "triangle-down", "triangle-left", "triangle-right"]
INK = "#222222"
GREY = "#6b7280"
WIDTH = 520
HEIGHT = 300
MOST_POINTS = 1500
CROWDED = 500  # points, from which they are drawn smaller so as not to hide each other
LONGEST_NAME = 40
LETTER_WIDTH = 7  # pixels, of a label's average letter
SLANTED_ROOM = 24  # pixels that a slanted label needs along its axis

_TEXT = {"labelFontSize": 12, "titleFontSize": 13, "labelColor": INK, "titleColor": INK, "titleFontWeight": "normal"}
CONFIG = {
    "font": "Liberation Sans, Arial, Helvetica, sans-serif",
    "background": "white",
    "padding": {"left": 32, "right": 24, "top": 12, "bottom": 12},  # a reader's font may be wider
    "aria": False,  # a label on every mark would double a picture's size. The caption describes it
    "view": {"stroke": None, "continuousWidth": WIDTH, "continuousHeight": HEIGHT},
    "axis": _TEXT
    | {"gridColor": "#eceef1", "domainColor": GREY, "tickColor": GREY, "labelLimit": 300, "titlePadding": 8},
    "axisQuantitative": {"tickCount": 6},
    "legend": _TEXT | {"labelLimit": 260, "symbolOpacity": 1, "symbolSize": 80, "symbolLimit": 24},
    "title": {"anchor": "start", "fontSize": 14, "color": INK, "offset": 10},
    "mark": {"color": BLUE},
    "rule": {"color": BLUE},
    "point": {"filled": True, "size": 60, "opacity": 1},
    "text": {"color": INK, "fontSize": 12},
}

alt.utils.schemapi.disable_debug_mode()  # validating each part takes longer than drawing it


class Figure(NamedTuple):
    title: str
    caption: str
    chart: Any

    def spec(self) -> str:
        """Return its Vega-Lite specification, as JSON."""
        return json.dumps(self.chart.to_dict(validate=False) | {"config": CONFIG}, allow_nan=False)


def plot(data: Any, name: str = "plotted") -> Any:
    """Return a chart of rows or columns, whose `name` says what they are to a reader of its specification."""
    rows = json.loads(pd.DataFrame(data).to_json(orient="records", double_precision=12))
    return alt.Chart({"name": name, "values": rows})


def text(name: str) -> str:
    """Return a user's name for a chart: short, and without the control characters that SVG forbids."""
    name = "".join(letter if letter.isprintable() else " " for letter in name)
    return name if len(name) <= LONGEST_NAME else f"{name[: LONGEST_NAME // 2]}…{name[1 - LONGEST_NAME // 2 :]}"


def texts(names: Iterable[str]) -> list[str]:
    """Return users' names as different categories. Vega would take one such as `constructor` for its own."""
    return [f"{name} " if name in _JAVASCRIPT else name for name in distinct([text(name) for name in names])]


_JAVASCRIPT = {
    *("constructor", "toString", "toLocaleString", "valueOf", "hasOwnProperty", "isPrototypeOf", "__proto__"),
    *("propertyIsEnumerable", "__defineGetter__", "__defineSetter__", "__lookupGetter__", "__lookupSetter__"),
}


def by_group(names: list[str], title: str | None, field: str = "group") -> dict[str, Any]:
    """Return encodings that give each group a colour and a shape, under one legend."""
    colours = [COLOURS[(k + k // len(SHAPES)) % len(COLOURS)] for k in range(len(names))]  # 64 different pairs
    shapes = [SHAPES[k % len(SHAPES)] for k in range(len(names))]
    return {
        "color": alt.Color(f"{field}:N", title=title, scale=alt.Scale(domain=names, range=colours)),
        "shape": alt.Shape(f"{field}:N", title=title, scale=alt.Scale(domain=names, range=shapes)),
    }


def name_axis(names: list[str], length: float, side: Literal["top", "bottom", "left"]) -> Any:
    """Return an axis that shows every name in this many pixels: smaller, slanted or upright if it must."""
    room = length / len(names)
    angle = 0
    if side != "left" and room < LETTER_WIDTH * max(map(len, names)) + 2:
        angle = -45 if room >= SLANTED_ROOM else -90
    return alt.Axis(
        labelAngle=angle, labelFontSize=min(room - 1, 12), ticks=False, domain=False, labelPadding=5, orient=side
    )


def guide(**ends: list[float]) -> Any:
    """Return a dashed line to compare with: across the chart at an `x` or a `y`, or through points with both."""
    chart = plot(ends, "guide_" + "_".join(ends))
    style = {"color": GREY, "strokeDash": [5, 4], "strokeWidth": 1.2}
    marked = chart.mark_line(**style) if len(ends) == 2 else chart.mark_rule(**style)
    return marked.encode(**{axis: f"{axis}:Q" for axis in ends})


def interval(figures: BaseModel, name: str) -> dict[str, float | None]:
    """Return one of the figures, with two standard errors either side of it, within what it can be."""
    value = getattr(figures, name)
    error = getattr(figures, f"{name}_se", None)
    if error is None:
        return {"value": value, "low": None, "high": None}
    least, most = {"error_rate": (0, 1), "seconds": (0, np.inf), "fold_seconds": (0, np.inf)}.get(name, (-1, 1))
    return {"value": value, "low": min(max(value - 2 * error, least), value), "high": min(value + 2 * error, most)}


def sampled_rows(count: int, most: int = MOST_POINTS) -> np.ndarray:
    """Return a random sample of row numbers, which is the same each time."""
    return np.sort(np.random.default_rng(0).permutation(count)[:most])


def thinned(shown: int, count: int, things: str) -> str:
    """Return a caption's sentence on how many were left out, if any were."""
    return f" It shows {shown:,} of the {count:,} {things}." if shown < count else ""


def component_plot(points: Any, shares: list[float], groups: list[str], title: str | None) -> Any:
    """Return a scatter plot of the columns `pc1` and `pc2`, marked by `group` if there are groups."""
    x, y = (f"Principal component {k + 1} ({shares[k]:.0%} of the variation)" for k in range(2))
    return (
        plot(points)
        .mark_point(opacity=0.75, size=45 if len(points) < CROWDED else 22)
        .encode(x=alt.X("pc1:Q", title=x), y=alt.Y("pc2:Q", title=y), **(by_group(groups, title) if groups else {}))
        .properties(height=360)
    )
