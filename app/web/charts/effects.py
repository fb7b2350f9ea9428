"""Manhattan plots. Of the markers that share a pixel's width only the largest is drawn, so every peak is kept."""

import re

import altair as alt
import numpy as np
import pandas as pd

from app.web.charts.theme import BLUE, INK, LETTER_WIDTH, Figure, plot, text
from app.web.finished_jobs import TrainingJob
from models.genotypes.genotypes import Markers

COLUMNS = 640
NAMED_PEAKS = 3
UNMAPPED = "?"
NO_TEST = "A peak is a hint and no test of significance: linked markers share an effect."
NEGLIGIBLE = 0.01  # of the trait's variance
NARROW_LETTER = 5  # pixels that a letter of a chromosome's name needs at the least
BETWEEN_NAMES = 20  # pixels

# Shares of the genome's length, which leave most of the axis to mapped markers.
GAP = 0.005  # between two chromosomes
MOST_FOR_GAPS = 0.15
MOST_FOR_UNMAPPED = 0.15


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
    table = _along_the_genome(training.predictor.panel.markers)
    table["size"] = np.abs(training.predictor.marker_effects[column])[table.index]
    shown = table.loc[table.groupby((table.x * COLUMNS).astype(int))["size"].idxmax()]
    spans = table.groupby("chromosome", sort=False).x.agg(["min", "max"])
    mapped = list(spans.index) != [UNMAPPED]

    where = "Chromosome" if mapped else "Markers in the file's order (no map was given)"
    bare = alt.Axis(labels=False, ticks=False, grid=False, titlePadding=26 if mapped else 8)
    x = alt.X("x:Q", title=where, scale=alt.Scale(domain=[0, 1]), axis=bare)
    y = alt.Y(
        "size:Q", title=axis, scale=alt.Scale(domain=[0, 1.1 * table["size"].max() or 1]), axis=alt.Axis(format="~g")
    )
    shade = alt.Color("odd:N", legend=None, scale=alt.Scale(domain=[False, True], range=[BLUE, "#9aa3ad"]))
    chart = plot(shown).mark_rule(strokeWidth=1.2).encode(x=x, y=y, y2=alt.datum(0), color=shade)
    peaks = plot(_peaks(shown), "peaks").encode(x=x, y=y)
    chart += peaks.mark_point(color=INK, size=22) + peaks.mark_text(dy=-10, fontSize=11).encode(text="marker:N")
    if mapped:
        spans = spans.assign(x=spans.mean(axis=1), chromosome=[text(name) for name in spans.index])
        roomy = spans[(spans["max"] - spans["min"]) * COLUMNS > NARROW_LETTER * spans.chromosome.str.len()]
        names = plot(roomy, "chromosomes").mark_text(y="height", dy=13, fontSize=11)
        chart += names.encode(x=x, text="chromosome:N")
    notes = " Among close neighbours only the largest is drawn." * (len(shown) < len(table))
    notes += f" Markers under {UNMAPPED} are not on the map." * (mapped and UNMAPPED in spans.index)
    return Figure(title, f"{caption} {NO_TEST}{notes}", chart.properties(width=COLUMNS, height=240))


def _along_the_genome(markers: Markers) -> pd.DataFrame:
    """Return a table with each marker's `x`, from 0 to 1. Unmapped markers come last, in their own order."""
    table = pd.DataFrame({"marker": markers.names, "chromosome": markers.chromosomes, "position": markers.positions})
    lost = (table.chromosome == "") | table.position.isna()
    table.loc[lost, "chromosome"] = UNMAPPED
    offsets = table.position - table.groupby("chromosome").position.transform("min")
    length = offsets[~lost].groupby(table.chromosome).max().sum() or 1
    unmapped_share = min(lost.sum() / max((~lost).sum(), 1), MOST_FOR_UNMAPPED)
    offsets[lost] = np.linspace(0, length * unmapped_share, lost.sum())
    lengths = offsets.groupby(table.chromosome).max()
    lengths = lengths[sorted(lengths.index, key=_natural)]
    gap = (lengths.sum() or 1) * min(GAP, MOST_FOR_GAPS / len(lengths))
    starts = (lengths + gap).cumsum() - lengths
    table["x"] = (table.chromosome.map(starts) + offsets) / (lengths.sum() + gap * (len(lengths) + 1))
    table["odd"] = table.chromosome.isin(lengths.index[1::2])
    return table.sort_values("x")


def _natural(name: str) -> tuple[bool, str]:
    """Return a key that sorts chromosome 2 before 10, and the unmapped markers last."""
    return name == UNMAPPED, re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)


def _peaks(table: pd.DataFrame) -> list[dict[str, object]]:
    """Return the highest markers that lie far enough apart for their names to be written."""
    peaks: list[dict[str, object]] = []
    table = table[table["size"] > 0]
    while len(peaks) < NAMED_PEAKS and len(table):
        peak = table.loc[table["size"].idxmax()]
        peaks.append({"x": peak.x, "size": peak["size"], "marker": text(peak.marker)})
        table = table[(table.x - peak.x).abs() * COLUMNS > BETWEEN_NAMES + LETTER_WIDTH * len(text(peak.marker))]
    return peaks
