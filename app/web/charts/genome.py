"""What the Manhattan plots share: markers laid out along the genome, its axis, and the names of peaks."""

import re
from collections.abc import Collection
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from app.web.charts.theme import BLUE, LETTER_WIDTH, plot, text

COLUMNS = 640
NAMED_PEAKS = 3
UNMAPPED = "?"
NARROW_LETTER = 5  # pixels that a letter of a chromosome's name needs at the least
BETWEEN_NAMES = 20  # pixels
SHADE = alt.Color("odd:N", legend=None, scale=alt.Scale(domain=[False, True], range=[BLUE, "#9aa3ad"]))

# Shares of the genome's length, which leave most of the axis to mapped markers.
GAP = 0.005  # between two chromosomes
MOST_FOR_GAPS = 0.15
MOST_FOR_UNMAPPED = 0.15


def along_the_genome(names: Collection[str], chromosomes: Collection[str], positions: np.ndarray) -> pd.DataFrame:
    """Return a table with each marker's `x`, from 0 to 1. Unmapped markers come last, in their own order."""
    table = pd.DataFrame({"marker": names, "chromosome": chromosomes, "position": positions})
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


def genome_axis(table: pd.DataFrame) -> Any:
    """Return the encoding of the markers' `x`."""
    mapped = _is_mapped(table)
    where = "Chromosome" if mapped else "Markers in the file's order (no map was given)"
    bare = alt.Axis(labels=False, ticks=False, grid=False, titlePadding=26 if mapped else 8)
    return alt.X("x:Q", title=where, scale=alt.Scale(domain=[0, 1]), axis=bare)


def with_chromosomes(chart: Any, table: pd.DataFrame) -> Any:
    """Return the chart with the name of each chromosome that has room for it."""
    if not _is_mapped(table):
        return chart
    spans = table.groupby("chromosome", sort=False).x.agg(["min", "max"])
    spans = spans.assign(x=spans.mean(axis=1), chromosome=[text(name) for name in spans.index])
    roomy = spans[(spans["max"] - spans["min"]) * COLUMNS > NARROW_LETTER * spans.chromosome.str.len()]
    names = plot(roomy, "chromosomes").mark_text(y="height", dy=13, fontSize=11)
    return chart + names.encode(x=genome_axis(table), text="chromosome:N")


def unmapped_note(table: pd.DataFrame) -> str:
    """Return a caption's sentence on the markers that a map leaves out, if there are any."""
    has_both = _is_mapped(table) and (table.chromosome == UNMAPPED).any()
    return f" Markers under {UNMAPPED} are not on the map." if has_both else ""


def named_peaks(table: pd.DataFrame) -> list[dict[str, object]]:
    """Return the highest markers that lie far enough apart for their names to be written."""
    peaks: list[dict[str, object]] = []
    table = table[table["size"] > 0]
    while len(peaks) < NAMED_PEAKS and len(table):
        peak = table.loc[table["size"].idxmax()]
        peaks.append({"x": peak.x, "size": peak["size"], "marker": text(peak.marker)})
        table = table[(table.x - peak.x).abs() * COLUMNS > BETWEEN_NAMES + LETTER_WIDTH * len(text(peak.marker))]
    return peaks


def _is_mapped(table: pd.DataFrame) -> bool:
    return bool((table.chromosome != UNMAPPED).any())


def _natural(name: str) -> tuple[bool, str]:
    """Return a key that sorts chromosome 2 before 10, and the unmapped markers last."""
    return name == UNMAPPED, re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)
