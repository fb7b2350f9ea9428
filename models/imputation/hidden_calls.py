"""How well imputation recovers calls that were hidden from it.

Well-called plants are set aside from the reference, and each is given the gaps of plants that are to be filled. So a
small panel is judged as a small panel, and not by a few scattered gaps among dense calls.
"""

from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel, Field

from models.genotypes.genotypes import MISSING

WELL_CALLED = 0.75  # of the most calls that any plant has
ASIDE_ONE_IN = 8  # well-called plants. The reference that is left is then nearly as good as the whole
FEWEST_ASIDE = 3
MOST_ASIDE = 100
MOST_TRIAL_CALLS = 2_000_000
MOST_TRIAL_ROWS = 200
FEWEST_HIDDEN = 30
LEAST_STILL_HIDDEN = 0.2  # of the calls at another plant's gaps, however many gaps a plant has of its own


class Accuracy(BaseModel):
    """Expected dosages beside the calls that were hidden."""

    r_squared: float = Field(description="1 less their squared error over that of the markers' means, which score 0")
    standard_error: float = Field(description="Of `r_squared`, from the differences between plants")
    concordance: float = Field(description="The share that round to the hidden call. Rare alleles flatter it")
    slope: float | None = Field(description="Of calls on dosages, both centred: 1 if they are as bold as is right")
    hidden_calls: int
    plants: int


@dataclass(frozen=True)
class Trial:
    """Rows of calls of which some are hidden. A plant may have several rows."""

    plants: np.ndarray
    truth: np.ndarray
    hidden: np.ndarray

    @property
    def shown(self) -> np.ndarray:
        """The calls, with gaps for the hidden ones."""
        return np.where(self.hidden, MISSING, self.truth)

    def accuracy(self, dosages: np.ndarray, means: np.ndarray, markers: np.ndarray | bool = True) -> Accuracy | None:
        """Return the accuracy of the dosages filled into `shown`, at some markers or all. None if too few tell."""
        rows, columns = np.nonzero(self.hidden & markers)
        real = self.truth[rows, columns] - means[columns]
        expected = dosages[rows, columns] - means[columns]
        plants = np.unique(self.plants, return_inverse=True)[1][rows]
        count = np.count_nonzero(np.bincount(plants))
        if len(rows) < FEWEST_HIDDEN or count < 2 or not real.any():
            return None
        errors = np.bincount(plants, (real - expected) ** 2)
        spreads = np.bincount(plants, real**2)
        ratio = errors.sum() / spreads.sum()
        return Accuracy(
            r_squared=1 - ratio,
            standard_error=np.linalg.norm(errors - ratio * spreads) * np.sqrt(count / (count - 1)) / spreads.sum(),
            concordance=np.mean(np.abs(real - expected) < 0.5),
            slope=real @ expected / (expected @ expected) if expected.any() else None,
            hidden_calls=len(rows),
            plants=count,
        )


def set_aside(reference: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Return the rows of some well-called reference plants, and never over half of those."""
    counts = np.count_nonzero(reference >= 0, axis=1)
    well_called = np.flatnonzero(counts >= WELL_CALLED * counts.max())
    count = np.clip(len(well_called) // ASIDE_ONE_IN, FEWEST_ASIDE, MOST_ASIDE)
    return random.choice(well_called, min(count, max(len(well_called) // 2, 1)), replace=False)


def typical_rows(gaps: np.ndarray, markers: int) -> np.ndarray:
    """Return as many rows as a trial can afford, spread evenly from the plant with the fewest gaps to the most."""
    count = int(np.clip(MOST_TRIAL_CALLS // markers, MOST_ASIDE, MOST_TRIAL_ROWS))
    order = np.argsort(gaps, kind="stable")[np.count_nonzero(gaps == 0) :]
    return order[((np.arange(count) + 0.5) * len(order) / count).astype(int)]


def with_gaps_of(patterns: np.ndarray, calls: np.ndarray, random: np.random.Generator) -> Trial:
    """Return a trial in which the plants of `calls` take turns to have each row's gaps in `patterns`.

    A plant's own scattered gaps would make its task harder than the real one, so as many calls are given back.
    """
    plants = np.arange(len(patterns)) % len(calls)
    truth = calls[plants]
    gaps = patterns < 0
    hidden = gaps & _is_call(truth)
    for row in range(len(truth)):
        own_gaps = truth[row] < 0
        columns = np.flatnonzero(hidden[row])
        # Calls that it lacks beyond chance belong to another panel, and no other call makes up for those.
        by_chance = np.mean(own_gaps[gaps[row]]) * np.count_nonzero(~gaps[row])
        given_back = min(by_chance, np.count_nonzero(own_gaps & ~gaps[row]), (1 - LEAST_STILL_HIDDEN) * len(columns))
        hidden[row, random.choice(columns, int(given_back), replace=False)] = False
    return Trial(plants, truth, hidden)


def scattered(plants: np.ndarray, calls: np.ndarray, share: float, random: np.random.Generator) -> Trial:
    """Return a trial that hides a share of the calls at random."""
    return Trial(plants, calls, _is_call(calls) & (random.random(calls.shape, np.float32) < share))


def _is_call(calls: np.ndarray) -> np.ndarray:
    """A fraction is an estimate itself, and so is no truth to judge by."""
    return (calls >= 0) & (calls == np.rint(calls))
