"""Figures for one held-out set. An undefined one is NaN."""

import numpy as np

ROUNDING = 1e-13  # deviations this small beside the values are those of a constant


def correlation(predicted: np.ndarray, observed: np.ndarray) -> float:
    """Return Pearson's r."""
    return within_family_correlation(predicted, observed, np.zeros(len(observed), int))


def within_family_correlation(predicted: np.ndarray, observed: np.ndarray, families: np.ndarray) -> float:
    """Return Pearson's r of the deviations from the family means. Two plants always give 1 or -1, so it needs more."""
    families = np.unique(families, return_inverse=True)[1]
    sizes = np.bincount(families)
    deviations = [values - (np.bincount(families, values) / sizes)[families] for values in (predicted, observed)]
    lengths = np.linalg.norm(deviations, axis=1)
    freedom = len(families) - len(sizes)
    is_constant = lengths <= ROUNDING * np.linalg.norm([predicted, observed], axis=1)
    if freedom < 2 or is_constant.any():
        return np.nan
    return float(np.clip(deviations[0] @ deviations[1] / lengths.prod(), -1, 1))


def area_under_curve(merits: np.ndarray, resistant: np.ndarray) -> float:
    """Return the chance that a resistant plant is ranked above a susceptible one. A tie counts a half."""
    susceptible = np.sort(merits[~resistant])
    if len(susceptible) in (0, len(merits)):
        return np.nan
    beaten = sum(np.searchsorted(susceptible, merits[resistant], side).sum() for side in ("left", "right"))
    return float(beaten / 2 / len(susceptible) / resistant.sum())


def top_recovery(predicted_merits: np.ndarray, observed_merits: np.ndarray) -> tuple[float, float]:
    """Return the share of the predicted best 10% among the observed best 10% with its ties, and that by chance."""
    count = round(len(observed_merits) / 10)
    if count == 0:
        return np.nan, np.nan
    best = observed_merits >= np.sort(observed_merits)[-count]
    cut = np.sort(predicted_merits)[-count]
    above = predicted_merits > cut
    tied = predicted_merits == cut
    return float((best[above].sum() + (count - above.sum()) * best[tied].mean()) / count), float(best.mean())
