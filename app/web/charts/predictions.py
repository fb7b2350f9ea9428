"""Held-out predictions against what was observed."""

from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from app.web.charts.theme import CROWDED, Figure, guide, plot, sampled_rows, text, thinned
from app.web.finished_jobs import TrainingJob

SQUARE = {"width": 340, "height": 340}
UNIT = alt.Scale(domain=[0, 1])
PERCENT = alt.Axis(format="%")
ROC_STEPS = 400
PLANTS_IN_A_GROUP = 25  # of the calibration chart: fewer give intervals too wide to tell anything
MOST_GROUPS = 10


def observed_against_predicted(training: TrainingJob) -> Figure | None:
    """Plot each plant's score against its held-out prediction."""
    held_out = training.held_out
    if not held_out.id:
        return None
    table = pd.DataFrame({"id": held_out.id, "observed": held_out.observed, "predicted": held_out.predicted})
    if held_out.environment:
        return _within_environments(training, table.assign(environment=held_out.environment))
    plants = table.groupby("id", as_index=False).mean()
    shown = plants.iloc[sampled_rows(len(plants))]
    trait = training.model.trait
    name = text(training.trait_name)
    chart = _scatter(shown, name)
    if trait.cut is not None:
        line = guide(y=[trait.cut])
        words = ["Resistant:", f"{trait.resistant_at:g} or {trait.better}"]
        chart += line + line.mark_text(text=words, x="width", align="left", dx=6)
    return Figure(
        "Observed against predicted",
        f"Each point is a plant, as predicted by {training.method_name} without its own score; {trait.better} "
        "is better. On the sloping line the two agree. Predictions rightly vary less than scores do."
        + " Repeats are averaged." * (len(plants) < len(table))
        + thinned(len(shown), len(plants), "plants"),
        chart,
    )


def _within_environments(training: TrainingJob, table: pd.DataFrame) -> Figure:
    """Take the environments' levels out, since they would make any model look good."""
    figures = ["observed", "predicted"]
    sets = [table.environment, np.array(training.held_out.repeat), np.array(training.held_out.fold)]
    table[figures] -= table.groupby(sets)[figures].transform("mean")
    cells = table.groupby(["id", "environment"], as_index=False).mean()
    shown = cells.iloc[sampled_rows(len(cells))]
    return Figure(
        "Observed against predicted",
        f"Each point is a plant in an environment, as predicted by {training.method_name} without its own score "
        f"there; {training.model.trait.better} is better. On the sloping line the two agree. Predictions rightly vary "
        "less than scores do." + thinned(len(shown), len(cells), "values"),
        _scatter(shown, f"{text(training.trait_name)}, less the environment's mean"),
    )


def _scatter(shown: pd.DataFrame, name: str) -> Any:
    free = alt.Scale(zero=False, padding=10)
    points = plot(shown).mark_point(opacity=0.55, size=40 if len(shown) < CROWDED else 18)
    points = points.encode(
        x=alt.X("predicted:Q", title=f"Predicted {name}", scale=free),
        y=alt.Y("observed:Q", title=f"Observed {name}", scale=free),
    )
    ends = [shown.predicted.min(), shown.predicted.max()]
    return points + guide(x=ends, y=ends)


def roc(training: TrainingJob) -> Figure | None:
    """Plot the mean of the held-out sets' ROC curves, as the leaderboard has the mean of their areas."""
    area = training.row.auc
    if area is None:
        return None
    held_out = training.held_out
    trait = training.model.trait
    merits = trait.sign * np.array(held_out.predicted)
    resistant = trait.is_resistant(np.array(held_out.observed))
    splits = pd.DataFrame({"repeat": held_out.repeat, "fold": held_out.fold}).groupby(["repeat", "fold"]).indices
    grid = (np.arange(ROC_STEPS) + 0.5) / ROC_STEPS
    curves = [
        _curve(merits[rows], resistant[rows], grid) for rows in splits.values() if 0 < resistant[rows].sum() < len(rows)
    ]
    line = plot({"susceptible": [0, *grid, 1], "resistant": [0, *np.mean(curves, axis=0), 1]}).mark_line()
    line = line.encode(
        x=alt.X("susceptible:Q", title="Susceptible plants kept by mistake", scale=UNIT, axis=PERCENT),
        y=alt.Y("resistant:Q", title="Resistant plants kept", scale=UNIT, axis=PERCENT),
    )
    return Figure(
        "Telling resistant from susceptible (ROC)",
        "What you keep as you go down the ranking. The nearer the top left corner, the better; the dashed line is "
        f"picking at random. The area under the curve (AUC) is {area:.2f}.",
        (line + guide(x=[0, 1], y=[0, 1])).properties(**SQUARE),
    )


def _curve(merits: np.ndarray, resistant: np.ndarray, grid: np.ndarray) -> np.ndarray:
    """Return the share of resistant plants kept, for each share of susceptible ones kept in `grid`."""
    ranks = np.unique(-merits, return_inverse=True)[1]

    def share_kept(group: np.ndarray) -> np.ndarray:
        return np.append(0, np.bincount(ranks, group).cumsum() / group.sum())

    return np.interp(grid, share_kept(~resistant), share_kept(resistant))


def calibration(training: TrainingJob) -> Figure | None:
    """Plot the share of resistant plants against their predicted chance of resistance."""
    if training.row.error_rate is None:
        return None
    held_out = training.held_out
    resistant = training.model.trait.is_resistant(np.array(held_out.observed))
    table = pd.DataFrame({"id": held_out.id, "predicted": held_out.probability_resistant, "observed": resistant})
    plants = table.dropna().groupby("id").mean().sort_values("predicted")  # a repeat is no new plant
    group_count = np.clip(len(plants) // PLANTS_IN_A_GROUP, 2, MOST_GROUPS)
    groups = plants.groupby(np.arange(len(plants)) * group_count // len(plants))
    bins = groups.mean().assign(plants=groups.size())
    centre, margin = _wilson_interval(bins.observed, bins.plants)
    base = plot(bins.assign(low=centre - margin, high=centre + margin))
    base = base.encode(x=alt.X("predicted:Q", title="Predicted chance of resistance", scale=UNIT, axis=PERCENT))
    y = alt.Y("observed:Q", title="Plants that were resistant", scale=UNIT, axis=PERCENT)
    chart = base.mark_point().encode(y=y) + base.mark_rule().encode(y="low:Q", y2="high:Q") + guide(x=[0, 1], y=[0, 1])
    return Figure(
        "Whether the probabilities hold (calibration)",
        f"Each point is a group of about {bins.plants.mean():,.0f} plants with like predictions, and its 95% interval. "
        "Where the intervals meet the dashed line, the chances given agree with what happened.",
        chart.properties(**SQUARE),
    )


def _wilson_interval(share: pd.Series, n: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Return the centre and the margin of Wilson's interval for a share of n plants, at z = 2."""
    centre = (share * n + 2) / (n + 4)
    margin = 2 * np.sqrt(share * (1 - share) * n + 1) / (n + 4)
    return centre, margin
