"""How a column's scores are spread. NaN is a missing score."""

import numpy as np
from pydantic import BaseModel, Field

from models.cells.phenotypes import Phenotypes

MOST_LEVELS = 20  # distinct scores that are counted one by one, as a scale's classes
BINS = 10  # of the histogram of any other column
FAR = 3  # interquartile ranges beyond a quartile: Tukey's outer fence
MIN_LEVELS = 3  # with two, the rarer is a class of a binary trait


class ScoreDistribution(BaseModel):
    column: str
    count: int
    missing: int
    mean: float
    sd: float | None = Field(description="Null for a single score")
    min: float
    q1: float
    median: float
    q3: float
    max: float
    levels: list[float] | None = Field(description="The distinct scores, if there are at most 20")
    bin_edges: list[float] | None = Field(description="Or else the edges of ten equal bins")
    counts: list[int] = Field(description="By level or by bin")
    outlier_ids: list[str]
    outlier_rows: list[int] = Field(description="In the uploaded file")
    outlier_values: list[float]

    @classmethod
    def of(cls, phenotypes: Phenotypes, name: str, column: np.ndarray, far: list[int]) -> "ScoreDistribution":
        """Return the spread of a column that has at least one score. `far` are the records of its outliers."""
        scores = column[~np.isnan(column)]
        lowest, q1, median, q3, highest = np.quantile(scores, [0, 0.25, 0.5, 0.75, 1]).tolist()
        levels, counts = np.unique(scores, return_counts=True)
        edges = None
        if len(levels) > MOST_LEVELS:
            counts, edges = np.histogram(scores, np.linspace(levels[0], levels[-1], BINS + 1))
        return cls(
            column=name,
            count=len(scores),
            missing=len(column) - len(scores),
            mean=float(scores.mean()),
            sd=float(scores.std(ddof=1)) if len(scores) > 1 else None,
            min=lowest,
            q1=q1,
            median=median,
            q3=q3,
            max=highest,
            levels=levels.tolist() if edges is None else None,
            bin_edges=None if edges is None else edges.tolist(),
            counts=counts.tolist(),
            outlier_ids=[phenotypes.ids[record] for record in far],
            outlier_rows=[phenotypes.lines[record] for record in far],
            outlier_values=column[far].tolist(),
        )


def far_outliers(column: np.ndarray) -> np.ndarray:
    """Return which scores lie far outside the quartiles, and past a gap half as wide as the range of the rest.

    The gap spares the long tail of a skewed trait, and the rare levels of a scale.

    >>> far_outliers(np.array([-9, 1, 2, 2, 2, 3, 3, 3, 4, 6, 99.0])).nonzero()[0].tolist()
    [0, 10]
    """
    scores = column[~np.isnan(column)]
    return (column >= _first_far_above(scores)) | (-column >= _first_far_above(-scores))


def _first_far_above(scores: np.ndarray) -> float:
    low, high = np.quantile(scores, [0.25, 0.75])
    levels = np.unique(scores)
    reach = FAR * (high - low)
    if len(levels) < MIN_LEVELS:
        return np.inf
    gaps = np.diff(levels)
    rest = levels[:-1] - levels[levels >= low - reach][0]
    far = (levels[1:] > high + reach) & (gaps > rest / 2) & (gaps > 2 * np.quantile(gaps, 0.5, method="lower"))
    return float(levels[1:][far].min(initial=np.inf))
