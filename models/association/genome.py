"""The tests of a whole genome: y = Xb + xa + u + e, for each coding x of each marker in turn.

u has the covariance of the kinship. A marker's own chromosome is left out of that (Yang et al. 2014), since the kinship
would otherwise take part of its effect. The tests are those of GEMMA's `-lmm 1` and gaston's Wald test.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import numpy as np

from models.association.background import Background, NullModel
from models.association.codings import numbers_of
from models.association.peaks import Locus, forward_selection
from models.association.structure import unexplained_structure
from models.association.tails import robust_statistics
from models.association.wald import PROMISING, Tests
from models.numerics.threads import cores

CHROMOSOMES_AT_ONCE = 4  # each holds a kinship and its factors
WITHIN_GROUPS = 3.3  # the t from which a locus is more than a difference between groups
MORE_THAN_ECHO = 0.05  # the p-value that a region needs, beside the whole kinship and what was found before it
MOST_CANDIDATES = 600  # markers, that peaks are chosen among


@dataclass(frozen=True)
class GenomeTests:
    """The arrays are [coding, marker], with NaN where no test was made."""

    effects: np.ndarray
    errors: np.ndarray
    robust_statistics: np.ndarray
    whole: NullModel  # with the whole kinship
    parts: list[np.ndarray]  # the markers that are left out together

    @classmethod
    def of(
        cls, whole: Background, worth: np.ndarray, parts: list[np.ndarray], without: Callable[[np.ndarray], Background]
    ) -> "GenomeTests":
        """Return the tests that are `worth` making: a part's against the background `without` it, others the whole."""
        figures = np.full((3, worth.size), np.nan)
        is_wanted = worth.sum(axis=0) > 0

        def test(null: NullModel, markers: np.ndarray) -> None:
            numbers = numbers_of(worth, markers)
            tests = Tests.of(null, numbers).refined(null)
            figures[:, numbers] = tests.effects, tests.errors, robust_statistics(null, tests)

        def test_part(markers: np.ndarray) -> None:
            if is_wanted[markers].any():
                test(without(markers).fit_like(fitted.result()), markers)

        with ThreadPoolExecutor(min(cores(), CHROMOSOMES_AT_ONCE)) as pool:
            fitted = pool.submit(whole.fit)
            list(pool.map(test_part, parts))
        in_parts = np.concatenate([np.zeros(0, int), *parts])
        test(fitted.result(), np.setdiff1d(np.flatnonzero(is_wanted), in_parts))
        effects, errors, statistics = figures.reshape(3, *worth.shape)
        return cls(effects, errors, statistics, fitted.result(), parts)

    @property
    def freedom(self) -> int:
        return self.whole.background.freedom

    @cached_property
    def strengths(self) -> np.ndarray:
        """Each marker's largest robust statistic."""
        return np.nan_to_num(np.fmax.reduce(self.robust_statistics))

    def regions(self, significant: np.ndarray, loci: list[Locus]) -> list[Locus]:
        """Return the best marker of each part that has significant markers and none of the loci, strongest first.

        One that only echoes the loci or a stronger region, as a misplaced marker or a homoeologue does, is passed over.
        """
        peaks = [locus.number % len(significant) for locus in loci]
        parts = [part for part in self.parts if significant[part].any() and not np.isin(peaks, part).any()]
        leads = [part[[self.strengths[part].argmax()]] for part in parts]
        leads.sort(key=lambda lead: -self.strengths[lead[0]])
        worth = np.isfinite(self.errors)
        found = list(loci)
        for lead in leads:
            before = self.whole.background.beside_tests(np.array([locus.number for locus in found], int))
            found += islice(forward_selection(before.at(self.whole.solution.variances), lead, worth, MORE_THAN_ECHO), 1)
        return found[len(loci) :]

    def loci(self, least_statistic: float, threshold: float, most: int) -> list[Locus]:
        """Return at most so many independent loci that pass the threshold, among the markers with such a statistic."""
        strengths = self.strengths
        ranks = np.argsort(np.argsort(-strengths, kind="stable"))
        for part in self.parts:  # so that one large gene's neighbours cannot take every place
            ranks[part] = np.argsort(np.argsort(ranks[part])) * len(self.parts)
        candidates = np.flatnonzero(strengths > least_statistic)
        candidates = np.sort(candidates[np.argsort(ranks[candidates], kind="stable")[:MOST_CANDIDATES]])
        return list(islice(forward_selection(self.whole, candidates, np.isfinite(self.errors), threshold), most))

    def allowing_for_structure(self, loci: list[Locus]) -> "GenomeTests":
        """Return these tests or, if the trait shows structure, ones whose robust statistics allow for it.

        Groups must not take up the gene that is sought. So they come from the other chromosomes or, for the whole
        kinship, are judged beside those loci that also show within the groups.
        """
        background = self.whole.background
        groups = unexplained_structure(background)
        if not groups.size:
            return self

        def without(markers: np.ndarray) -> Background:
            others = background.without(markers)
            return others.beside(unexplained_structure(others))

        within = Tests.of(background.beside(groups).fit(), np.array([locus.number for locus in loci], int))
        beside_loci = background.beside_tests(within.numbers[within.statistics > WITHIN_GROUPS])
        is_promising = self.robust_statistics > PROMISING
        again = GenomeTests.of(background.beside(unexplained_structure(beside_loci)), is_promising, self.parts, without)
        lesser = np.minimum(self.robust_statistics, np.nan_to_num(again.robust_statistics))
        statistics = np.where(is_promising, lesser, self.robust_statistics)
        return replace(self, robust_statistics=statistics, whole=self.whole if self.parts else again.whole)
