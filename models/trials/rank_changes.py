"""Whether a trial's sites rank its plants differently, where they are not modelled.

Scores of two sites agree poorly when they are noisy, too. So agreement is measured between copies that share genes
but no error: a plant and its relatives, or a plant's replicates. With S such a weighting of pairs, and none of a value
with itself, a'Sb is proportional to the genetic covariance of a and b. Each site is compared with the mean of the
others. It ranks plants differently if their genetic correlation is low, and their difference is clearly genetic.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array, sparray
from scipy.special import ndtri

from models.base.notices import Notice
from models.cells.names import SEASON_NAME, named
from models.cells.phenotypes import SOURCE
from models.fitting.mixed.factor_model import FixedPart
from models.genotypes.plants import Plants
from models.numerics.levels import count, crossed, group_means, nests
from models.numerics.tiny import TINY
from models.trials.environments import MOST_ENVIRONMENTS
from models.trials.groupings import MarkerTest
from models.trials.plant_values import TraitRecords
from models.trials.score_sheet import GROUP

ALIKE = 0.8  # a genetic correlation above which interaction matters little (Robertson 1959)
CHANCE = 0.001  # of a false alarm, shared among the sites. The statistic is skewed, so they are somewhat commoner
FEWEST_PLANTS = 20  # that a site shares with the others


def rank_change_warnings(records: TraitRecords, plants: Plants) -> list[str]:
    """Return a warning if some sites rank the plants differently from the rest."""
    column = _site_column(records)
    if column is None:
        return []
    trial = records.trial
    rows = np.flatnonzero(records.plants >= 0)
    names, sites = np.unique(records.labels(column), return_inverse=True)
    removed = [crossed(sites, term.levels) for term in trial.fixed + trial.random if term.role == "removed"]
    deviations = FixedPart(trial.slopes, removed or [sites], np.ones(len(sites))).residuals(trial.y)
    deviations /= np.maximum(np.sqrt(group_means(deviations**2, sites)), TINY)
    scores = _Scores(deviations[rows], records.plants[rows], sites[rows])

    markers = MarkerTest(plants)
    threshold = -ndtri(CHANCE / len(names))
    correlations = {}
    for site, name in enumerate(names.tolist()):
        correlation, evidence = scores.compare(site, markers)
        if correlation < ALIKE and evidence > threshold:
            correlations[name] = correlation
    if not correlations:
        return []
    return [
        Notice(
            "environments_rank_differently",
            "The sites in {column!r} rank plants differently, most of all {environments:3}, and this model gives each "
            "plant one value for all of them. To predict each site, set `environment_column={column}`.",
            column=column,
            environments=sorted(correlations, key=correlations.__getitem__),
        )
    ]


def _site_column(records: TraitRecords) -> str | None:
    """The coarsest evident environment that is no year, and that plants were scored in several of."""
    sheet = records.sheet
    if not records.trial.replicated:
        return None
    sizes = {}
    for column in sheet.environment_columns:
        levels = sheet.levels(column)
        is_site = column not in (SOURCE, GROUP) and not named(SEASON_NAME, [column]) and not sheet.holds_years(column)
        if is_site and levels.all() and nests(records.records.of_score, levels) and not nests(sheet.plants, levels):
            sizes[column] = count(crossed(levels))
    return min((column for column in sizes if sizes[column] <= MOST_ENVIRONMENTS), key=sizes.__getitem__, default=None)


@dataclass(frozen=True)
class _Scores:
    """Records, standardised within their sites."""

    values: np.ndarray
    plants: np.ndarray
    sites: np.ndarray

    def compare(self, site: int, markers: MarkerTest) -> tuple[float, float]:
        """Return its genetic correlation with the other sites, and the standard errors by which they differ."""
        here = self.sites == site
        size = count(self.plants)
        own_counts = np.bincount(self.plants[here], minlength=size)
        other_counts = np.bincount(self.plants[~here], minlength=size)
        shared = (own_counts > 0) & (other_counts > 0)
        if shared.sum() < FEWEST_PLANTS:
            return 1.0, 0.0
        own = np.bincount(self.plants[here], self.values[here], size) / np.maximum(own_counts, 1)
        others = np.bincount(self.plants[~here], self.values[~here], size) / np.maximum(other_counts, 1)
        plants, relatives = markers.relatives(shared)
        by_relatives = _compare(own[plants], others[plants], relatives)
        by_replicates = self._by_replicates(here, (own_counts > 1) & (other_counts > 1))
        return max(by_relatives, by_replicates, key=lambda found: found[1])

    def _by_replicates(self, here: np.ndarray, replicated: np.ndarray) -> tuple[float, float]:
        """Each plant's records, here and elsewhere, are dealt into two halves, which are then each other's only kin."""
        plants = int(replicated.sum())
        halves = []
        for side in (here, ~here):
            rows = np.flatnonzero(side & replicated[self.plants])
            rows = np.random.default_rng(0).permutation(rows)  # since records come in the order of their values
            rows = rows[np.argsort(self.plants[rows], kind="stable")]
            places = 2 * (np.cumsum(replicated) - 1)[self.plants[rows]] + np.arange(len(rows)) % 2
            halves.append(np.bincount(places, self.values[rows]) / np.bincount(places))
        places = np.arange(2 * plants)
        return _compare(halves[0], halves[1], coo_array((np.ones(2 * plants), (places, places ^ 1)), (2 * plants,) * 2))


def _compare(own: np.ndarray, others: np.ndarray, pairs: np.ndarray | sparray) -> tuple[float, float]:
    """The genetic correlation, and the evidence that what is left of their difference on one scale is genetic."""
    if len(own) < FEWEST_PLANTS:
        return 1.0, 0.0
    both = np.column_stack([own - own.mean(), others - others.mean()])
    covariances = both.T @ (pairs @ both)
    if covariances.diagonal().min() <= 0:
        return 1.0, 0.0
    sds = np.sqrt(covariances.diagonal())
    correlation = covariances[0, 1] / sds.prod()
    squares = (both[:, 0] / sds[0] - both[:, 1] / sds[1]) ** 2
    error = np.sqrt(2 * squares @ (pairs**2 @ squares))
    return float(correlation), float(2 * (1 - correlation) / max(error, TINY))
