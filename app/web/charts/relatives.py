"""How the training plants are related. Large populations and panels are sampled."""

from typing import Any

import altair as alt
import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import leaves_list, ward

from app.web.charts.theme import BLUE, RED, Figure, component_plot, plot, sampled_rows, texts, thinned
from app.web.finished_jobs import TrainingJob
from models.genotypes.relatives import principal_components

MOST_PLANTS = 1000
MOST_MARKERS = 4000
MOST_FAMILIES = 12
CELLS_ACROSS = 45


def components(training: TrainingJob) -> Figure:
    """Plot the training plants on their markers' first two principal components."""
    rows, kinships, note = _sample(training)
    scores = _scores(kinships)
    shares = (scores**2).sum(axis=0) / np.trace(kinships)
    points = pd.DataFrame({"pc1": scores[:, 0], "pc2": scores[:, 1]})
    ids = training.predictor.training_set.ids
    held_out = training.held_out
    family_of = dict(zip(held_out.id, held_out.family, strict=True))
    families = [family_of.get(ids[row]) for row in rows] if ids and training.request.family_column else []
    return structure(points, shares.tolist(), families, "plant", note)


def structure(points: pd.DataFrame, shares: list[float], families: list[Any], thing: str, note: str) -> Figure:
    """Plot points on two principal components, marked by family where there are few families."""
    known = sorted({family for family in families if family})
    name_of = dict(zip(known, texts(known), strict=True)) if len(known) <= MOST_FAMILIES else {}
    if name_of:
        points = points.assign(group=[name_of.get(family, "(unknown)") for family in families])
    return Figure(
        "Population structure",
        f"Each point is a {thing}, placed by its markers, so that relatives lie close together. Separate clouds are "
        f"families or origins, and a model can look good merely by telling them apart.{note}",
        component_plot(points, shares, sorted(set(points.group)) if name_of else [], "Family"),
    )


def kinship(training: TrainingJob) -> Figure:
    """Plot the relationship matrix, with relatives side by side."""
    rows, kinships, note = _sample(training)
    size = len(rows)
    order = leaves_list(ward(_scores(kinships)))
    across = min(size, CELLS_ACROSS)
    members = np.eye(across)[np.arange(size) * across // size]
    others = 1 - np.eye(size) * (size >= 2 * across)  # a block's average leaves out each plant with itself
    means = members.T @ (kinships[np.ix_(order, order)] * others) @ members / (members.T @ others @ members)
    row, column = np.indices(means.shape).reshape(2, -1)
    limit = float(np.abs(means).max())
    title = "Plants, with relatives side by side"
    scale = alt.Scale(domain=[-limit, 0, limit], range=[RED, "white", BLUE], interpolate="rgb")
    bare = alt.Axis(labels=False, ticks=False, domain=False)
    cells = plot({"row": row, "column": column, "kinship": means.ravel().round(3)}).mark_rect()
    cells = cells.encode(
        x=alt.X("column:O", title=title, axis=bare),
        y=alt.Y("row:O", title="The same plants", axis=bare),
        color=alt.Color("kinship:Q", title="Relationship", scale=scale),
    )
    return Figure(
        "Kinship",
        "Blue squares on the diagonal are groups of relatives. 0 is the average pair, and full sibs among unrelated "
        "plants are near 0.5."
        + f" A cell averages about {size / across:.0f} plants a side." * (size >= 2 * across)
        + note,
        cells.properties(width=8 * CELLS_ACROSS, height=8 * CELLS_ACROSS),
    )


def _sample(training: TrainingJob) -> tuple[np.ndarray, np.ndarray, str]:
    """Return some plants' rows, their kinships, and a note of what was left out."""
    plants = training.predictor.training_set.plants
    rows = sampled_rows(len(plants), MOST_PLANTS)
    markers = sampled_rows(plants.markers, MOST_MARKERS)
    sample = plants.take(rows).on_markers(markers)
    centred = sample.centred(dtype=np.float32)
    note = thinned(len(rows), len(plants), "plants")
    if len(markers) < plants.markers:
        note += f" It uses {len(markers):,} markers."
    return plants.rows[rows], centred @ centred.T / sample.population.scale, note


def _scores(kinships: np.ndarray) -> np.ndarray:
    """Return scores on ten principal components, the leading first. Each one's farthest plant is positive."""
    scores = principal_components(lambda basis: kinships @ basis, len(kinships), 10, iterations=15)[:, ::-1]
    return scores * np.sign(scores.max(axis=0) + scores.min(axis=0))
