"""Where a classifier errs, which traits it needs, and how samples cluster without it."""

import altair as alt
import numpy as np
import pandas as pd

from app.web.charts.theme import (
    BLUE,
    INK,
    LETTER_WIDTH,
    WIDTH,
    Figure,
    component_plot,
    guide,
    plot,
    sampled_rows,
    text,
    texts,
    thinned,
)
from app.web.finished_jobs import ClassificationJob
from models.classification.importance import LINE

MOST_TRAITS = 25
MOST_NUMBERED = 16
MOST_CELLS = 2500
MOST_NUMBERED_NEURONS = 50  # more circles would hide the samples
MOST_SLANTED = 20  # more labels overlap unless they stand upright

# The confusion matrix, in pixels.
ROOMY_CELL = 44  # holds a percentage
SMALLEST_CELL = 12  # is as high as a label
SMALLEST_SIDE = 220


def confusion(classification: ClassificationJob) -> Figure | None:
    """Plot the confusion matrix, as shares of each true class."""
    if not classification.row.confusion:
        return None
    names = texts(classification.result.data.classes)
    counts = np.array(classification.row.confusion)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-12)
    cells = pd.DataFrame(
        {"true": names[k], "assigned": names[j], "share": shares[k, j], "samples": counts[k, j]}
        for k, j in np.argwhere(shares > 0)
    ).nlargest(MOST_CELLS, "share")
    order = alt.Scale(domain=names)
    largest_side = max(WIDTH, SMALLEST_CELL * len(names))
    side = int(np.clip(ROOMY_CELL * len(names), SMALLEST_SIDE, largest_side))
    slant = _label_angle(names, side)
    base = plot(cells).encode(
        x=alt.X("assigned:N", title="Assigned to", scale=order, axis=alt.Axis(labelAngle=slant)),
        y=alt.Y("true:N", title="Really from", scale=order),
    )
    scale = alt.Scale(domain=[0, 1], range=["#f1f7fb", "#004f7c"], interpolate="rgb")
    shade = alt.Color("share:Q", title="Share of the row", scale=scale, legend=alt.Legend(format="%"))
    chart = base.mark_rect(stroke="white").encode(color=shade)
    if len(names) <= MOST_NUMBERED:
        ink = alt.condition("datum.share > 0.55", alt.value("white"), alt.value(INK))
        numbers = base.transform_filter("datum.share >= 0.005").mark_text()
        chart += numbers.encode(text=alt.Text("share:Q", format=".0%"), color=ink)
    return Figure(
        "Which classes are mistaken for which",
        f"Where {classification.method_name} put each class's samples. The diagonal holds those it got right.",
        chart.properties(width=side, height=side),
    )


def importance(classification: ClassificationJob) -> Figure | None:
    """Plot how much the classifier needs each trait."""
    traits = classification.classifier.importances
    if not traits:
        return None
    table = pd.DataFrame(trait.model_dump() for trait in traits[:MOST_TRAITS])
    notes = np.select(
        [table.important, table.collinear, table.percent > LINE], ["important", "follows from others", "uncertain"], ""
    )
    table["trait"] = texts(table.trait)
    table["note"] = [f"{percent:.0f}%, {note}".strip(", ") for percent, note in zip(table.percent, notes, strict=True)]
    scale = alt.Scale(domain=[0, 1.3 * max(table.percent.max(), LINE)], nice=False)
    base = plot(table).encode(
        x=alt.X("percent:Q", title="Share of the rise in errors when a trait is withheld (%)", scale=scale),
        y=alt.Y("trait:N", title=None, scale=alt.Scale(domain=list(table.trait))),
    )
    bars = base.mark_bar(height=16).encode(
        color=alt.condition("datum.important", alt.value(BLUE), alt.value("#aab2bb"))
    )
    line = guide(x=[LINE])
    chart = alt.layer(
        bars,
        line,
        line.mark_text(text=f"{LINE}%", baseline="bottom", y=-4),
        base.mark_text(align="left", dx=5).encode(text="note:N"),
    )
    return Figure(
        "Which traits tell the classes apart",
        f"How much {classification.method_name} needs each trait. One is important if it passes the {LINE}% line and "
        "its rise is over two standard errors. Correlated traits share their importance."
        + thinned(len(table), len(traits), "traits"),
        chart.properties(height=26 * len(table)),
    )


def kohonen(classification: ClassificationJob) -> Figure:
    """Plot the samples and the Kohonen map on the traits' first two principal components."""
    trait_summary = classification.classifier.trait_summary
    names = texts(classification.classifier.classes)
    pattern = trait_summary.pattern
    rows = sampled_rows(len(trait_summary.ids))
    points = pd.DataFrame(trait_summary.components[rows], columns=["pc1", "pc2"])
    points = points.assign(group=[names[k] for k in trait_summary.y[rows]], cluster=trait_summary.clusters[rows])
    neurons = pd.DataFrame(cluster.model_dump(exclude={"samples"}) for cluster in pattern.clusters)
    base = plot(neurons, "neurons").encode(x="pc1:Q", y="pc2:Q")
    net = base.mark_line(color=INK, strokeWidth=1, opacity=0.6)
    chart = component_plot(points, [*pattern.variance_explained, 0], names, text(classification.request.label))
    chart += net.encode(detail="row:N", order="column:Q") + net.encode(detail="column:N", order="row:Q")
    if len(neurons) <= MOST_NUMBERED_NEURONS:
        chart += base.mark_circle(size=330, color="white", stroke=INK, opacity=0.9)
        chart += base.mark_text(fontWeight="bold", fontSize=11).encode(text="cluster:N")
    return Figure(
        "The Kohonen map on the principal components",
        "Each point is a sample, placed by its traits. The net joins the centres of the map's clusters, which were "
        f"found without the labels and agree with them at {pattern.agreement:z.2f} (0 is chance, 1 is perfect)."
        + thinned(len(rows), len(trait_summary.ids), "samples"),
        chart,
    )


def _label_angle(names: list[str], width: int) -> int:
    """Return the angle, in degrees, at which the names fit side by side in so many pixels."""
    if len(names) > MOST_SLANTED:
        return -90
    fit_level = LETTER_WIDTH * max(map(len, names)) <= width / len(names)
    return 0 if fit_level else -40
