"""Manhattan plots. Of the markers that share a pixel's width only the largest is drawn, so every peak is kept."""

import altair as alt
import numpy as np

from app.web.charts.genome import (
    COLUMNS,
    SHADE,
    along_the_genome,
    genome_axis,
    named_peaks,
    unmapped_note,
    with_chromosomes,
)
from app.web.charts.theme import INK, Figure, plot, text
from app.web.finished_jobs import TrainingJob

NO_TEST = "A peak is a hint and no test of significance: linked markers share an effect."
NEGLIGIBLE = 0.01  # of the trait's variance


def additive(training: TrainingJob) -> Figure:
    """Plot the additive effects along the genome."""
    own = "effect" in training.predictor.fit.marker_effects()
    source = training.method_name if own else f"GBLUP, since {training.method_name} has none of its own"
    caption = f"What one copy of an allele changes {text(training.trait_name)} by, up or down, according to {source}."
    caption += _negligible(training, "additive")
    return _manhattan(training, "effect", "Additive marker effects", "Size of the additive effect", caption)


def dominance(training: TrainingJob) -> Figure | None:
    """Plot the dominance effects along the genome, if the model has them."""
    if "dominance_effect" not in training.predictor.marker_effects:
        return None
    caption = "How far each marker's heterozygote lies from its homozygotes' average, up or down."
    caption += _negligible(training, "dominance")
    return _manhattan(training, "dominance_effect", "Dominance marker effects", "Size of the dominance effect", caption)


def importance(training: TrainingJob) -> Figure | None:
    """Plot the markers' importance along the genome, for trees and networks."""
    for column in ("importance", "olden_importance"):
        if column in training.predictor.marker_effects:
            caption = f"How much {training.method_name} leans on each marker."
            return _manhattan(training, column, "Marker importance", "Importance", caption)
    return None


def _negligible(training: TrainingJob, term: str) -> str:
    """Return a caution if a term explains next to nothing, since the axis stretches to fit even tiny effects."""
    share = (training.model.heritability or {}).get(term)
    if share is None or share >= NEGLIGIBLE:
        return ""
    return f" Together these {term} effects explain under {NEGLIGIBLE:.0%} of the trait, so even the peaks mean little."


def _manhattan(training: TrainingJob, column: str, title: str, axis: str, caption: str) -> Figure:
    markers = training.predictor.panel.markers
    table = along_the_genome(markers.names, markers.chromosomes, markers.positions)
    table["size"] = np.abs(training.predictor.marker_effects[column])[table.index]
    shown = table.loc[table.groupby((table.x * COLUMNS).astype(int))["size"].idxmax()]

    x = genome_axis(table)
    y = alt.Y(
        "size:Q", title=axis, scale=alt.Scale(domain=[0, 1.1 * table["size"].max() or 1]), axis=alt.Axis(format="~g")
    )
    chart = plot(shown).mark_rule(strokeWidth=1.2).encode(x=x, y=y, y2=alt.datum(0), color=SHADE)
    peaks = plot(named_peaks(shown), "peaks").encode(x=x, y=y)
    chart += peaks.mark_point(color=INK, size=22) + peaks.mark_text(dy=-10, fontSize=11).encode(text="marker:N")
    chart = with_chromosomes(chart, table)
    notes = " Among close neighbours only the largest is drawn." * (len(shown) < len(table)) + unmapped_note(table)
    return Figure(title, f"{caption} {NO_TEST}{notes}", chart.properties(width=COLUMNS, height=240))
