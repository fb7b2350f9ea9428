"""A scan's Manhattan and QQ plots. Of the markers that would hide each other, only the strongest is drawn."""

import altair as alt
import numpy as np
import pandas as pd
from scipy.special import betaincinv

from app.web.charts.genome import (
    COLUMNS,
    SHADE,
    along_the_genome,
    genome_axis,
    named_peaks,
    unmapped_note,
    with_chromosomes,
)
from app.web.charts.theme import GREY, LETTER_WIDTH, RED, Figure, guide, plot, text
from app.web.finished_jobs import ScanJob

HEIGHT = 260
DOT = 4  # pixels across
QQ_POINTS = 400
BAND = 0.95


def manhattan(scan: ScanJob) -> Figure:
    """Plot each marker's strongest test along the genome, with the threshold and the peaks."""
    result = scan.result
    columns = scan.sheet.columns
    table = along_the_genome(columns["marker"], columns["chromosome"], columns["position"])
    table["size"] = -np.log10(columns["best_p_value"])[table.index]
    tested = table.dropna(subset="size")
    threshold = -np.log10(result.thresholds.chosen(result.settings))
    top = 1.12 * max(tested["size"].max(), threshold)
    shown = _visible(tested, top)

    x = genome_axis(table)
    y = alt.Y("size:Q", title="Evidence (-log10 p)", scale=alt.Scale(domain=[0, top], nice=False))
    chart = plot(shown).mark_point(size=DOT**2).encode(x=x, y=y, color=SHADE) + guide(y=[threshold])
    peaks = tested[tested.marker.isin([peak.marker for peak in result.peaks])]
    if len(peaks):
        chart += plot(peaks, "peaks").mark_point(color=RED, shape="diamond", size=80).encode(x=x, y=y)
        names = pd.DataFrame(named_peaks(peaks))
        reach = names.marker.str.len() * LETTER_WIDTH / COLUMNS / 2
        names["x"] = names.x.clip(reach, 1 - reach)
        chart += plot(names, "names").mark_text(dy=-12, fontSize=11).encode(x=x, y=y, text="marker:N")
    caption = f"The higher a marker, the surer its link with {text(result.trait.name)}."
    caption += " Above the dashed line it is significant."
    if result.significant_markers and result.chromosomes_left_out:
        caption += " Many small genes can lift a chromosome's markers too, so only a peak points to one large gene."
    if len(peaks):
        caption += " Diamonds are the independent peaks; the markers around one usually show the same gene."
    else:
        caption += " This scan has no peak."
    caption += " Markers that others would hide are left out." * (len(shown) < len(tested)) + unmapped_note(table)
    return Figure("Manhattan plot", caption, with_chromosomes(chart, table).properties(width=COLUMNS, height=HEIGHT))


def _visible(table: pd.DataFrame, top: float) -> pd.DataFrame:
    """Return the strongest marker in each cell of a grid, whose cells are the size of a dot."""
    cells = [(table.x * COLUMNS // DOT), table["size"] / top * HEIGHT // DOT, table.odd]
    return table.loc[table.groupby(cells)["size"].idxmax()]


def quantiles(scan: ScanJob) -> Figure | None:
    """Plot the additive tests against what chance alone would give."""
    p_values = scan.sheet.columns["p_value"]
    p_values = np.sort(p_values[np.isfinite(p_values)])
    count = len(p_values)
    if not count:
        return None
    ranks = np.unique(np.geomspace(1, count, QQ_POINTS).round().astype(int))
    # The kth smallest of n uniform values has a beta distribution.
    high, expected, low = (
        -np.log10(betaincinv(ranks, count + 1 - ranks, share)) for share in ((1 - BAND) / 2, 0.5, (1 + BAND) / 2)
    )
    x = alt.X("expected:Q", title="Expected by chance (-log10 p)")
    y_title = "Observed (-log10 p)"
    band = plot({"expected": expected, "low": low, "high": high}, "band").mark_area(color=GREY, opacity=0.15)
    points = plot({"expected": expected, "observed": -np.log10(p_values[ranks - 1])}).mark_point(size=22)
    chart = (
        band.encode(x=x, y=alt.Y("low:Q", title=y_title), y2="high:Q")
        + guide(x=[0, expected[0]], y=[0, expected[0]])
        + points.encode(x=x, y=alt.Y("observed:Q", title=y_title))
    )
    result = scan.result
    caption = (
        f"With no gene, independent markers' additive tests would lie in the grey band {BAND:.0%} of the time. "
        f"Genes lift the right end. The inflation factor is {result.inflation:.2f}, where 1 is chance."
    )
    if result.chromosomes_left_out:
        caption += (
            " Markers linked to real genes raise it. With the whole kinship it is "
            f"{result.inflation_with_whole_kinship:.2f}, which should be near 1."
        )
    return Figure("QQ plot", caption, chart)
