"""Which training plants win where, and how stable they are."""

import altair as alt
import numpy as np
import pandas as pd
from scipy.stats import rankdata

from app.web.charts.correlations import alike_side_by_side
from app.web.charts.theme import (
    CROWDED,
    GREY,
    INK,
    Figure,
    by_group,
    guide,
    name_axis,
    plot,
    sampled_rows,
    text,
    texts,
    thinned,
)
from app.web.finished_jobs import TrainingJob

BEST_OVERALL = 10  # plants that are always shown
MOST_PLANTS = 20
MOST_ACROSS = 14  # environments. More of them go down the page
NAMED = 6  # plants in the chart of stability

OVERALL = "Overall"
# A standing, with the largest share of the plants that may rank as high, and its colour.
STANDINGS = {
    "The best": (0, "#08306b"),
    "Top 10%": (0.1, "#6baed6"),
    "Top 25%": (0.25, "#c6dbef"),
    "Upper half": (0.5, "#f3f3f3"),
    "Lower half": (1, "#fdbe85"),
}

# In pixels.
CELL_WIDTH = 40
CELL_HEIGHT = 22
NARROW_CELL = 30
LOW_CELL = 17
LEAST_WIDTH = 240


def winners(training: TrainingJob) -> Figure | None:
    """Plot the ranks in each environment of the best plants, overall and anywhere."""
    result = training.result
    if not result.environments or training.predictor.pools_environments:
        return None
    plants = training.training_plants
    assert plants.by_environment and result.genetic_correlations
    names = alike_side_by_side(result.genetic_correlations)
    columns = [plants.by_environment.names.index(name) for name in names]
    values = np.column_stack([plants.figures["value"], plants.by_environment.values[:, columns]])
    ranks = rankdata(-training.model.trait.sign * values, "min", axis=0)
    shown = _contenders(ranks)
    ids = texts(plants.ids[row] for row in shown)
    places = texts([OVERALL, *names])
    cells = pd.DataFrame(
        {
            "plant": np.repeat(ids, len(places)),
            "environment": places * len(ids),
            "rank": ranks[shown].ravel(),
            "value": values[shown].ravel(),
        }
    )
    limits = [max(share * len(ranks), 1) for share, _ in STANDINGS.values()]
    cells["standing"] = np.array(list(STANDINGS))[np.searchsorted(limits, cells["rank"])]
    if len(names) <= MOST_ACROSS:
        across, down = ("environment", places), ("plant", ids)
        width, height = max(CELL_WIDTH * len(places), LEAST_WIDTH), CELL_HEIGHT * len(ids)
    else:
        across, down = ("plant", ids), ("environment", places)
        width, height = NARROW_CELL * len(ids), LOW_CELL * len(places)
    base = plot(cells).encode(
        x=alt.X(f"{across[0]}:N", title=None, sort=across[1], axis=name_axis(across[1], width, "top")),
        y=alt.Y(f"{down[0]}:N", title=None, sort=down[1], axis=name_axis(down[1], height, "left")),
    )
    scale = alt.Scale(domain=list(STANDINGS), range=[colour for _, colour in STANDINGS.values()])
    chart = base.mark_rect(stroke="white").encode(color=alt.Color("standing:N", title="Rank", scale=scale))
    ink = alt.condition("datum.rank == 1", alt.value("white"), alt.value(INK))
    chart += base.mark_text(fontSize=11).encode(text="rank:Q", color=ink)
    return Figure(
        "Which plants win where",
        f"Ranks among the {len(ranks):,} training plants, as {training.method_name} predicts them, also where a plant "
        "was not grown. It shows the best overall and the leaders of single environments. A plant that is blue "
        "throughout is broadly adapted.",
        chart.properties(width=width, height=height),
    )


def _contenders(ranks: np.ndarray) -> np.ndarray:
    """Return the rows of the best overall, and then of those that rank highest anywhere, in their overall order."""
    overall = ranks[:, 0]
    highest = np.where(overall <= BEST_OVERALL, 0, ranks.min(axis=1))
    wins = (ranks == 1).sum(axis=1)
    rows = np.lexsort((overall, -wins, highest))[:MOST_PLANTS]
    return rows[np.argsort(overall[rows], kind="stable")]


def stability(training: TrainingJob) -> Figure | None:
    """Plot each plant's stability against its overall value."""
    if not training.result.environments or training.predictor.pools_environments:
        return None
    plants = training.training_plants
    assert plants.by_environment
    trait = training.model.trait
    table = pd.DataFrame(
        {"id": plants.ids, "value": plants.figures["value"], "stability_sd": plants.by_environment.stabilities}
    ).sort_values("value", ascending=trait.better == "lower")
    best = table[:NAMED]
    best = best.assign(group=texts(best.id))
    others = table[NAMED:].iloc[sampled_rows(len(table) - len(best))]
    name = text(training.trait_name)
    scale = alt.Scale(zero=False, padding=12, reverse=trait.better == "lower")
    x = alt.X("value:Q", title=f"Predicted {name} over all environments (better to the right)", scale=scale)
    y = alt.Y("stability_sd:Q", title="Instability (lower is stabler)", scale=alt.Scale(zero=False, padding=12))
    chart = plot(others).mark_point(color=GREY, opacity=0.4, size=35 if len(others) < CROWDED else 18).encode(x=x, y=y)
    chart += guide(y=[table.stability_sd.median()])
    chart += plot(best, "best").mark_point(size=110).encode(x=x, y=y, **by_group(list(best.group), "Best overall"))
    return Figure(
        "Which plants are good and stable",
        "Each point is a training plant, and the best lie at the lower right. Instability is how far its advantage is "
        "expected to swing among environments, in the trait's units, and is higher for a plant that is little known. "
        "The dashed line is the median." + thinned(len(others) + len(best), len(table), "plants"),
        chart.properties(width=420),
    )
