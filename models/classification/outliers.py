"""Whether a sample is unlike anything in training."""

import numpy as np

from models.base.record import Record
from models.classification.classifiers.contract import Labelled
from models.numerics.kmeans import squared_distances
from models.numerics.threads import blocks

MOST_PROBES = 1000
WILD = 20  # interquartile ranges
OUT_OF_SCALE = 3  # widths of the training range, beyond its `lows` and `highs`
MOST_SLIPS = 0.2  # of a class. More may be what marks it
LEAST_SPREAD = 0.05  # of a trait's SD, or one that is constant within classes would decide every distance
FENCE = 1.5  # interquartile ranges above the upper quartile: Tukey's inner fence
DISTANCES_AT_ONCE = 2**22  # which bounds the memory


class OutlierRule(Record, tag="outlier_rule"):
    """An outlier is far from its nearest training sample, or outside a trait's range by half that range again."""

    spreads: np.ndarray  # within classes, so that a mixture of two environments' traits stands out
    references: np.ndarray
    limit: float  # a distance that about one training sample in a hundred keeps from all outside its group
    lows: np.ndarray
    highs: np.ndarray

    @classmethod
    def learn(cls, training: Labelled) -> "OutlierRule":
        """Return the rule for these samples. Wild values do not count, or one slip would hide all later ones."""
        traits = np.where(wildness(training) > 1, _class_medians(training), training.traits)
        tame = Labelled(traits, training.y, training.classes)
        spreads = np.maximum((traits - tame.means[tame.y]).std(axis=0), LEAST_SPREAD * traits.std(axis=0) + 1e-9)
        references = traits / spreads
        probes = np.random.default_rng(0).permutation(len(traits))[:MOST_PROBES]
        groups = training.groups
        if groups is None or not groups.any():
            groups = np.arange(len(traits))
        distances = _distances(references[probes], references, groups[probes, None] == groups)
        low, high, rare = np.quantile(distances, [0.25, 0.75, 0.99])
        limit = max(high + FENCE * (high - low), rare, 1)
        margins = np.ptp(traits, axis=0) / 2
        return cls(spreads, references, float(limit), traits.min(axis=0) - margins, traits.max(axis=0) + margins)

    def distances(self, traits: np.ndarray) -> np.ndarray:
        """Return each sample's distance from the nearest training sample. Above 1 is too far."""
        return _distances(traits / self.spreads, self.references) / self.limit

    def beyond_range(self, traits: np.ndarray) -> np.ndarray:
        """Return which values lie outside their trait's training range, with its margins."""
        return (traits < self.lows) | (traits > self.highs)

    def out_of_scale(self, traits: np.ndarray) -> np.ndarray:
        """Return which values are so far out, as in another unit, that they alone would decide the class."""
        margins = OUT_OF_SCALE * (self.highs - self.lows) / 2
        return (margins > 0) & ((traits < self.lows - margins) | (traits > self.highs + margins))


def wildness(samples: Labelled) -> np.ndarray:
    """Return each value's distance from its class's median. Above 1 it is likely a slip, or a code such as -999."""
    deviations = samples.traits - _class_medians(samples)
    return np.nan_to_num(np.abs(deviations) / _wild_distances(deviations))


def slips(samples: Labelled) -> np.ndarray:
    """Return which values are wild for every class, and rare in each. One would swamp its trait's scale."""
    medians = _class_medians(samples)
    limits = _wild_distances(samples.traits - medians)
    wild = np.abs(samples.traits - medians) > limits
    members = [samples.y == k for k in range(samples.classes)]
    for rows in members:
        wild &= ~(np.abs(samples.traits - medians[rows.argmax()]) <= limits)
    are_rare = [wild[rows].sum(axis=0) <= max(MOST_SLIPS * rows.sum(), 1) for rows in members]
    return wild & np.all(are_rare, axis=0)


def _wild_distances(deviations: np.ndarray) -> np.ndarray:
    low = _quantiles(deviations, 0.25)
    high = _quantiles(deviations, 0.75)
    return np.where(high > low, WILD * (high - low), np.inf)


def _class_medians(samples: Labelled) -> np.ndarray:
    return np.array([_quantiles(samples.traits[samples.y == k], 0.5) for k in range(samples.classes)])[samples.y]


def _quantiles(values: np.ndarray, share: float) -> np.ndarray:
    """Of each column's numbers, or NaN if it has none."""
    ranks = (share * (np.count_nonzero(~np.isnan(values), axis=0) - 1)).round().astype(int)
    return np.sort(values, axis=0)[ranks, range(values.shape[1])]


def _distances(samples: np.ndarray, references: np.ndarray, barred: np.ndarray | None = None) -> np.ndarray:
    """To the nearest reference that is not barred to the sample."""
    distances = np.empty(len(samples))
    for block in blocks(len(samples), max(DISTANCES_AT_ONCE // len(references), 1)):
        squares = squared_distances(samples[block], references)
        nearest = (squares if barred is None else np.where(barred[block], np.inf, squares)).argmin(axis=1)
        distances[block] = np.linalg.norm(samples[block] - references[nearest], axis=1)
    return distances
