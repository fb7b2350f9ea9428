"""The additive variance among the progeny of each pair of diploid parents.

Let x be a parent's dosages, h one of its haplotypes less the other, R the correlations of `linkage`, and * the product
element by element. For marker effects a, and M = R * aa':

    F1 seedlings                      (h_1'M h_1 + h_2'M h_2) / 4
    doubled haploids from the F1      ((x_1 - x_2)'M(x_1 - x_2) + sum over the parents of h'(M + R * M)h) / 4

Estimated effects are shrunken, so aa' understates the truth. Its posterior mean is aa' + S, for their covariance S
(Lehermeier, Teyssedre and Schoen 2017). The variances are linear in M, so the two parts are found apart.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from models.breeding.linkage import Linkage
from models.numerics.threads import blocks, each_in_parallel
from models.training.reference import EffectCovariance

Progeny = Literal["f1", "lines"]

REACH = 4.0  # Morgans, beyond which R is under 0.0004 and S is not looked at
PLACES_AT_ONCE = 128


@dataclass(frozen=True)
class Segregation:
    """How the parents' alleles segregate. Arrays by marker are in the linkage's order."""

    linkage: Linkage
    dosages: np.ndarray  # [place, parent], centred, float32
    phases: np.ndarray  # h, likewise
    progeny: Progeny

    @property
    def markers_in_reach(self) -> float:
        """How many markers lie within reach before a marker, on average. The cost of `uncertainties` grows with it."""
        morgans = self.linkage.morgans
        return float(np.mean(np.arange(len(morgans)) - np.searchsorted(morgans, morgans - REACH)))

    def variances(self, effects: np.ndarray) -> np.ndarray:
        """Return [parent, parent] variances of the progeny's predictions, as if these were the true effects."""
        unit = float(np.abs(effects).max()) or 1.0  # keeps float32 in range
        effects = (effects / unit).astype(np.float32)[:, None]
        within = np.zeros(self.phases.shape[1])
        for power in (1, 2) if self.progeny == "lines" else (1,):
            roots = self.linkage.root_times(self.phases * effects, power)
            within += np.einsum("mp,mp->p", roots, roots)
        if self.progeny == "f1":
            return unit**2 * _of_pairs(within)
        roots = self.linkage.root_times(self.dosages * effects)
        return unit**2 * _of_pairs(within, roots.T @ roots)

    def uncertainties(
        self, covariance: EffectCovariance, progress: Callable[[float], None] = lambda share: None
    ) -> np.ndarray:
        """Return the [parent, parent] variances that the effects' covariance S adds.

        Here M = R * S, which is banded and symmetric, so only strips of its lower half are made.
        """
        places = len(self.linkage.morgans)
        lines = self.progeny == "lines"
        m_times_dosages = np.empty_like(self.dosages)

        def add_strip(rows: slice) -> np.ndarray:
            """Return these rows' share of each parent's form in h. For lines, also fill them in `m_times_dosages`."""
            progress(rows.start / places)
            near, correlations = self._correlations_in_reach(rows)
            strip = covariance.strip(rows, near) * correlations
            before_rows = slice(rows.start - near.start)
            strip[:, before_rows] *= 2  # these entries also stand for their mirror images in the omitted upper half
            if lines:
                np.matmul(strip, self.dosages[near], out=m_times_dosages[rows])
                strip *= 1 + correlations  # M becomes M + R * M
            return self._phase_forms(strip, rows, near)

        shares = each_in_parallel(add_strip, blocks(places, PLACES_AT_ONCE))
        within = sum(shares, np.zeros(self.phases.shape[1]))
        return _of_pairs(within, self.dosages.T @ m_times_dosages if lines else None)

    def _correlations_in_reach(self, rows: slice) -> tuple[slice, np.ndarray]:
        """The places from `REACH` before the rows to their end, and R between the rows and those places."""
        morgans = self.linkage.morgans
        near = slice(int(np.searchsorted(morgans, morgans[rows.start] - REACH)), rows.stop)
        apart = np.abs((morgans[rows, None] - morgans[near]).astype(np.float32))
        return near, np.exp(-2 * np.minimum(apart, REACH)) * (apart < REACH)

    def _phase_forms(self, strip: np.ndarray, rows: slice, near: slice) -> np.ndarray:
        """Each parent's h[rows]' strip h[near]. It is 0 for a parent that is homozygous in all the rows."""
        is_heterozygous = self.phases[rows].any(axis=0)
        # If most parents are heterozygous, taking all is quicker, as a slice copies nothing.
        parents = slice(None) if is_heterozygous.mean() > 0.5 else np.flatnonzero(is_heterozygous)
        forms = np.zeros(self.phases.shape[1])
        forms[parents] = np.einsum("mp,mp->p", self.phases[rows, parents], strip @ self.phases[near, parents])
        return forms


def _of_pairs(within: np.ndarray, products: np.ndarray | None = None) -> np.ndarray:
    """Return each pair's variance, from each parent's h'Mh and from X'MX or a matrix with its symmetric part."""
    if products is None:
        return np.maximum(within[:, None] + within, 0) / 4
    own = within + products.diagonal()
    return np.maximum(own[:, None] + own - products - products.T, 0) / 4
