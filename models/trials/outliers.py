"""Scores so far from the rest that they alone would decide a fit, as a slipped decimal does.

Real scores can be very skewed, so distance alone proves nothing. However heavy a tail is, the gaps between the
logarithms of its furthest values, each times its rank, are about alike and exponential (Hill 1975). A gap that is far
wider than those below it does not belong to the tail.
"""

import numpy as np

MOST_STRAYS = 3  # more than these are a class of their own
DECISIVE_SHARE = 0.1  # of the sum of squares
TAIL = 20  # gaps that show how heavy the tail is
SHORTEST_TAIL = 10  # fewer gaps cannot show it
CHANCE = 0.01  # below which a gap is too wide for the tail
MOST_SLIPPED = 0.1  # of the scores
ONE_STRAY_IN = 50  # scores. More are a class of their own
SLIPPED_RATIO = 4  # to the median, from which a score is nearer ten times a usual one than a usual one
LOW_QUANTILE = 0.05  # stands for the lowest scores, without any slips among them
WELL_ABOVE_ZERO = 0.5  # of the median, which the lowest scores must reach
APART_ON_A_SCALE = 5  # times the furthest other distance, which no next class of a scale reaches


def stray_scores(scores: np.ndarray, plants: np.ndarray) -> np.ndarray:
    """Return the places of the scores that lie apart and outweigh the rest, the furthest first. Usually none do."""
    distances = np.abs(scores - np.median(scores))
    furthest = np.argsort(-distances, kind="stable")
    for count in range(1, min(MOST_STRAYS, max(len(scores) // ONE_STRAY_IN, 1)) + 1):
        strays, rest = furthest[:count], furthest[count:]
        if _outweigh(scores, strays, rest) and _lie_apart(distances, strays, rest) and not _replicate(strays, plants):
            return strays
    return furthest[:0]


def slipped_decimals(ratios: np.ndarray, plants: np.ndarray) -> np.ndarray:
    """Return the places of scores that are ten or a hundred times a usual one, however many, the furthest first.

    `ratios` are the scores over their median. Only scores that keep well above 0 can show it: among those near 0, a
    class of far higher ones is ordinary.
    """
    furthest = np.argsort(-ratios, kind="stable")
    strays, rest = np.split(furthest, [np.count_nonzero(ratios > SLIPPED_RATIO)])
    if not 0 < len(strays) <= MOST_SLIPPED * len(ratios) or np.quantile(ratios, LOW_QUANTILE) < WELL_ABOVE_ZERO:
        return furthest[:0]
    restored = ratios[strays] / 10 ** np.log10(ratios[strays]).round()
    look_usual = np.mean((restored >= ratios[rest].min()) & (restored <= ratios[rest].max())) > 0.5
    are_slips = look_usual and _outweigh(ratios, strays, rest) and not _replicate(strays, plants)
    return strays if are_slips else furthest[:0]


def _replicate(strays: np.ndarray, plants: np.ndarray) -> bool:
    """Whether their plants have several scores, and no others: a slip is not made in every replicate."""
    theirs = plants[np.isin(plants, plants[strays])]
    return len(theirs) == len(strays) and np.unique(theirs, return_counts=True)[1].min() > 1


def _outweigh(scores: np.ndarray, strays: np.ndarray, rest: np.ndarray) -> bool:
    others = scores[rest]
    if len(np.unique(others)) < 2:  # the rarer class of a binary trait
        return False
    gaps = np.maximum(scores[strays] - others.max(), others.min() - scores[strays])
    share = 1 - len(others) * others.var() / (len(scores) * scores.var())
    return bool(gaps.min() > np.ptp(others) and share > DECISIVE_SHARE)


def _lie_apart(distances: np.ndarray, strays: np.ndarray, rest: np.ndarray) -> bool:
    tail = np.unique(distances[rest])[::-1]
    tail = tail[tail > 0][: TAIL + 1]
    ratio = distances[strays].min() / tail[0]
    if len(tail) <= SHORTEST_TAIL:  # a scale of a few classes has no tail
        return bool(ratio > APART_ON_A_SCALE)
    gaps = -np.diff(np.log(tail)) * (len(strays) + np.arange(1, len(tail)))
    return bool((1 + len(strays) * np.log(ratio) / gaps.sum()) ** -len(gaps) < CHANCE)
