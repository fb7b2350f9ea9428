"""A quality report's tables at a glance."""

from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from app.store.rows import Rows
from app.web.charts.relatives import structure
from app.web.charts.theme import Figure, plot, sampled_rows, text, thinned
from app.web.finished_jobs import QualityJob
from models.trials.distributions import ScoreDistribution

MOST_COLUMNS = 12
CALL_RATE_BINS = 40
ALWAYS_SHOWN_FROM = 0.9  # of call rates, so that trifling differences are not stretched across the chart
BAR_WIDTH = 0.8  # of the spacing of scores, which leaves a gap
THINNEST_BAR = 0.02  # of the scores' range, so that it can be seen


def components(quality: QualityJob) -> Figure | None:
    """Plot the samples on their markers' first two principal components."""
    shares = quality.result.genotypes.variance_shares if quality.result.genotypes else []
    if not quality.tables.samples or len(shares) < 2:
        return None
    samples = pd.DataFrame(quality.tables.samples.columns)
    shown = samples.iloc[sampled_rows(len(samples))]
    families = shown.family.fillna("").tolist()
    return structure(
        shown[["id", "pc1", "pc2"]], shares, families, "sample", thinned(len(shown), len(samples), "samples")
    )


def sample_call_rates(quality: QualityJob) -> Figure | None:
    """Plot a histogram of the samples' call rates."""
    return _call_rates(quality.tables.samples, "sample", "Those far to the left may have had poor DNA.")


def marker_call_rates(quality: QualityJob) -> Figure | None:
    """Plot a histogram of the markers' call rates."""
    return _call_rates(quality.tables.markers, "marker", "By default a training drops those under 50%.")


def _call_rates(rows: Rows | None, thing: str, advice: str) -> Figure | None:
    if not rows:
        return None
    rates = np.array(rows.columns["call_rate"])
    lowest_tenth = np.floor(10 * rates.min()) / 10
    counts, edges = np.histogram(rates, CALL_RATE_BINS, (min(lowest_tenth, ALWAYS_SHOWN_FROM), 1))
    x = alt.X("low:Q", title="Call rate", axis=alt.Axis(format="%"), scale=alt.Scale(zero=False, nice=False))
    ticks = alt.Axis(format=",d", values=[0, *(10**power for power in range(len(str(counts.max()))))])
    y = alt.Y("count:Q", title=f"{thing.capitalize()}s (log scale)", scale=alt.Scale(type="symlog"), axis=ticks)
    return Figure(
        f"Call rates of the {thing}s",
        f"The share of each {thing}'s calls that are not missing: {np.median(rates):.1%} for the median {thing}, and "
        f"{rates.min():.1%} for the worst. {advice}",
        _bars(edges[:-1], edges[1:], counts, x, y).properties(height=200),
    )


def scores(quality: QualityJob) -> Figure | None:
    """Plot a histogram of each column of scores."""
    if not quality.tables.scores:
        return None
    columns = [ScoreDistribution.model_validate(row) for row in quality.tables.scores.as_dicts()]
    return Figure(
        "How the scores are spread",
        "A panel for each column of numbers. Look for slips far from the rest, and for a trait on which nearly all "
        "plants score alike, which leaves little to learn." + thinned(MOST_COLUMNS, len(columns), "columns"),
        alt.concat(*(_distribution(column, k) for k, column in enumerate(columns[:MOST_COLUMNS])), columns=2),
    )


def _distribution(column: ScoreDistribution, number: int) -> Any:
    if column.levels:
        levels = np.array(column.levels)
        spacing = np.diff(levels).min() if len(levels) > 1 else 1
        half = max(BAR_WIDTH * spacing, THINNEST_BAR * np.ptp(levels)) / 2
        low = levels - half
        high = levels + half
    else:
        edges = np.array(column.bin_edges)
        low = edges[:-1]
        high = edges[1:]
    x = alt.X("low:Q", title=text(column.column), scale=alt.Scale(zero=False, nice=False), axis=alt.Axis(format="~g"))
    y = alt.Y("count:Q", title="Records", axis=alt.Axis(format=",d", tickMinStep=1, tickCount=4))
    return _bars(low, high, column.counts, x, y, f"column_{number + 1}").properties(width=250, height=120)


def _bars(low: Any, high: Any, counts: Any, x: Any, y: Any, name: str = "plotted") -> Any:
    bins = pd.DataFrame({"low": low, "high": high, "count": counts})
    bars = plot(bins, name).mark_rect(stroke="white", strokeWidth=0.5)
    return bars.encode(x=x, x2="high:Q", y=y, y2=alt.datum(0))
