"""What a tested plant's own records add to its prediction, for a candidate that is that plant.

A candidate is recognised by its calls, whatever its name. Its distance from a training plant is the sum of squared
differences at the markers that both have a call for, over what two unrelated plants would show there. Full sibs are
at 0.5 or more, and a second sample of one plant with 1% of wrong calls is at 0.02 to 0.04.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np

from models.base.record import Record
from models.genotypes.plants import Plants
from models.genotypes.relatives import MIN_SHARED_CALLS
from models.numerics.tiny import TINY

LIMITS = 0.04, 0.1  # the lowest and the highest distance up to which two samples are of one plant
MISTAKEN = 0.02  # the share of training plants that may have another within the limit. Sister lines lower it
COMPARED = 4  # training plants, the most alike by kinship, whose calls a candidate's are compared with
LEAST_LIKENESS = 0.25  # the cosine of centred dosages. A sample with a tenth of its calls, and no imputing, has 0.3
PLANTS_FOR_LIMIT = 200


class OwnMerit(Record, tag="own_merit"):
    plants: Plants
    merits: np.ndarray  # [plant, column]
    limit: float  # a candidate that is nearer than this to a plant is that plant

    @classmethod
    def of(cls, plants: Plants, merits: np.ndarray) -> "OwnMerit":
        """Return these plants' merits, with a limit that suits how well their markers tell them apart."""
        anyone = cls(plants, merits, np.inf)
        nearest = anyone._nearest(plants.thinned(PLANTS_FOR_LIMIT))
        to_another = [np.sort(np.append(distances, [np.inf, np.inf]))[1] for _, distances in nearest]
        return cls(plants, merits, float(np.clip(np.quantile(to_another, MISTAKEN, method="lower"), *LIMITS)))

    def combined(self, weights: np.ndarray) -> "OwnMerit":
        """Return the merits in new columns, each a weighted sum of the present ones, for [present, new] weights."""
        return replace(self, merits=self.merits @ weights)

    def of_candidates(self, candidates: Plants) -> np.ndarray:
        """Return [candidate, column] merits: 0 for a new plant, and the mean where several plants match as well."""
        merits = np.zeros((len(candidates), self.merits.shape[1]))
        for row, (nearest, distances) in enumerate(self._nearest(candidates)):
            if distances.min(initial=np.inf) < self.limit:
                merits[row] = self.merits[nearest[distances == distances.min()]].mean(axis=0)
        return merits

    def _nearest(self, candidates: Plants) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each candidate, the few training plants that are most like it, and its distances from them."""
        lengths = np.sqrt(candidates.self_kinship())
        likenesses = self.plants.kinship(candidates).T / np.maximum(np.outer(lengths, self._lengths), TINY)
        found = []
        for row, likeness in zip(candidates.rows, likenesses, strict=True):
            alike = np.flatnonzero(likeness > LEAST_LIKENESS)
            nearest = alike[np.argsort(-likeness[alike])[:COMPARED]]
            found.append((nearest, self._distances(candidates.population.calls[row], nearest)))
        return found

    def _distances(self, calls: np.ndarray, plants: np.ndarray) -> np.ndarray:
        theirs = self.plants.population.calls[self.plants.rows[plants]]
        shared = (theirs >= 0) & (calls >= 0)
        differences = np.subtract(theirs, calls, dtype=np.float32) * shared
        distances = np.vecdot(differences, differences) / np.maximum(shared @ self._expected_squares, TINY)
        return np.where(shared.sum(axis=1) >= MIN_SHARED_CALLS, distances, np.inf)

    @cached_property
    def _lengths(self) -> np.ndarray:
        return np.sqrt(self.plants.self_kinship())

    @cached_property
    def _expected_squares(self) -> np.ndarray:
        """By marker, between unrelated plants: twice its variance, with the plants' mean inbreeding."""
        population = self.plants.population
        variances = population.means * (1 - population.means / population.ploidy)
        called = population.scale - self.plants.unknown_in_gaps(variances).mean()
        return (2 * variances * np.mean(self._lengths**2) * population.scale / max(called, TINY)).astype(np.float32)
