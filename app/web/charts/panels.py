"""What a panel of each size can be expected to give."""

import altair as alt

from app.web.charts.theme import Figure, by_group, interval, plot, texts
from app.web.finished_jobs import PanelJob

PANELS = {
    "predictive_ability": "Chosen markers",
    "evenly_spaced_ability": "Evenly spaced",
    "all_markers_ability": "All markers",
}


def abilities(panel: PanelJob) -> Figure | None:
    """Plot each model's predictive ability against the number of markers."""
    models = panel.result.models
    names = texts(f"{model.trait} ({model.method})" for model in models)
    points = [
        {"model": name, "size": row.size, "group": group, **interval(row, figure)}
        for name, model in zip(names, models, strict=True)
        for row in model.sizes
        for figure, group in PANELS.items()
        if getattr(row, figure) is not None
    ]
    if not points:
        return None
    sizes = [row.size for row in models[0].sizes]
    groups = by_group(list(PANELS.values()), None)
    scale = alt.Scale(type="log", nice=False, padding=16)
    x = alt.X("size:Q", title="Markers in the panel", scale=scale, axis=alt.Axis(values=sizes, format="d"))
    y = alt.Y("value:Q", title="Predictive ability")
    base = plot(points).encode(x=x, color=groups["color"])
    of_chosen = base.transform_filter(alt.FieldEqualPredicate(field="group", equal=PANELS["predictive_ability"]))
    chart = alt.layer(
        of_chosen.mark_rule(strokeWidth=1.5).encode(y="low:Q", y2="high:Q"),
        base.mark_line(strokeWidth=1.5).encode(y=y),
        base.mark_point(size=70).encode(y=y, shape=groups["shape"]),
    )
    return Figure(
        "How many markers are enough",
        "Higher is better. Markers were chosen anew without the plants that each figure was measured on. Upright "
        "lines reach two standard errors either side. Where the curve levels off, more markers buy little.",
        chart.properties(width=420, height=240).facet(row=alt.Row("model:N", title=None, sort=names)),
    )
