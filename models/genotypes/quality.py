"""Checks of genotypes before any model is trained on them: call rates, structure, duplicates and likely swaps.

In arrays, a family is a number from 0, or -1 if it is unknown.
"""

import math
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from itertools import compress

import numpy as np

from models.base.notices import Notice, counted
from models.genotypes import kernels
from models.genotypes.genotypes import Genotypes
from models.genotypes.panel import QualityControl
from models.genotypes.plants import Population
from models.genotypes.relatives import AGREEMENT, MIN_SHARED_CALLS, duplicate_labels, principal_components
from models.numerics.jit import kernel
from models.numerics.threads import blocks, each_in_parallel

CELLS_AT_ONCE = 2**21

LIMITS = QualityControl()  # a training's defaults
LOW_SAMPLE_CALL_RATE = 0.8
MIN_FAMILY = 5  # plants, for a family to be compared with others
MIN_PEERS = 10  # plants, for their heterozygosity to show what is usual
MOST_MARKERS = 2000  # that families are compared on
FARTHER = 1.25  # times the usual distance from a family
MAD_OF_NORMAL = 0.6744897501960817  # the median absolute deviation, in standard deviations
NO_VARIANCE = 1e-9  # a sum of squares that is only rounding
PCA_WORK = 5e8  # calls that the principal components may read, which bounds their time
MIN_ITERATIONS = 7  # that the leading components need
MOST_ITERATIONS = 40  # after which they hardly change
MIN_BLOCK = 128  # markers. Narrower products are slow
LEAST_SHARE = 1e-5  # of the variance. A component with less is float32's rounding
OUTLYING_SDS = 5  # so many that chance flags no sample among thousands
OUTLYING_GAP = 0.1  # in heterozygosity. Less does not matter, however uniform the peers
ERROR_DISTANCE = 0.05  # what wrong calls add, even in a family with no variation


@dataclass(frozen=True)
class Tally:
    """Figures by marker or by sample. Frequency and heterozygosity are NaN where nothing was called."""

    called: np.ndarray
    call_rate: np.ndarray
    frequency: np.ndarray  # of the counted allele: mean dosage over ploidy
    heterozygosity: np.ndarray  # the share of calls that round to neither 0 nor the ploidy

    @classmethod
    def of(cls, totals: np.ndarray, possible: int, ploidy: int) -> "Tally":
        """Return the tally, from the totals of calls, of dosages and of heterozygous calls."""
        called, dosage, heterozygous = totals
        with np.errstate(invalid="ignore"):
            return cls(called, called / possible, dosage / called / ploidy, heterozygous / called)

    @property
    def minor_frequency(self) -> np.ndarray:
        return np.minimum(self.frequency, 1 - self.frequency)

    @property
    def overall_heterozygosity(self) -> float | None:
        """The share of all calls that are heterozygous, or None if there are no calls."""
        called = self.called.sum()
        return float(np.nansum(self.heterozygosity * self.called) / called) if called else None


@dataclass(frozen=True)
class GenotypeChecks:
    """What the checks found. Arrays and lists are by sample, unless they say otherwise."""

    by_marker: Tally
    by_sample: Tally
    components: np.ndarray  # [sample, principal component]
    variance_shares: np.ndarray  # by component
    outlying_heterozygosity: np.ndarray  # 1 if high, -1 if low, else 0
    duplicates: list[list[str]]  # sets of samples with one genotype
    nearer_families: list[str | None]  # a family that the sample fits far better than its own
    likely_swaps: list[str]  # the samples that any of the last three names
    findings: list[Notice]


def check_genotypes(
    genotypes: Genotypes,
    family_of: dict[str, str] | None = None,
    scored: Collection[str] = (),
    min_scored: int = 10,
    component_count: int = 5,
    progress: Callable[[float], None] = lambda share: None,
) -> GenotypeChecks:
    """Return the figures of markers and samples, with findings on what deserves a look.

    Markers are filtered as a training would: on the `scored` plants if there are `min_scored`, or else on all.
    """
    ids = genotypes.samples
    by_marker, by_sample = tally(genotypes)
    means = np.nan_to_num(by_marker.frequency) * genotypes.ploidy
    scores, shares = components(genotypes.calls, means, component_count, lambda share: progress(share / 2))
    scores[by_sample.called == 0] = np.nan
    listed = [(family_of or {}).get(id) for id in ids]
    family_names, families = _numbered(listed)
    sides = outlying_heterozygosity(by_sample, families)

    # Markers that hardly vary would make all samples alike, but a few samples cannot show which those are.
    least_frequency = LIMITS.min_allele_frequency if len(ids) >= MIN_PEERS else 0
    varying = np.flatnonzero(by_marker.minor_frequency >= least_frequency)
    typed = np.flatnonzero(by_sample.call_rate >= LIMITS.min_sample_call_rate)
    duplicates: list[list[str]] = []
    nearer = np.full(len(ids), -1)
    findings = []
    if len(varying) >= MIN_SHARED_CALLS and len(typed) > 1:
        population = Population(kernels.gather(genotypes.calls, typed, varying), means[varying], genotypes.ploidy)
        labels = duplicate_labels(population, lambda share: progress((1 + share) / 2))
        duplicates = [[ids[row] for row in typed[rows]] for rows in sorted(rows_by_label(labels, 2), key=min)]
        nearer[typed] = nearer_families(population.calls, families[typed])
    elif len(ids) > 1:
        findings.append(
            Notice(
                "duplicates_not_checked",
                "Duplicates and families were not checked: that takes {needed} varying markers.",
                needed=MIN_SHARED_CALLS,
            )
        )
    if family_of is not None and len(list(rows_by_label(families[typed], MIN_FAMILY))) < 2:
        findings.append(
            Notice(
                "families_not_checked",
                "Families were not checked: that takes two with {needed} genotyped plants or more.",
                needed=MIN_FAMILY,
            )
        )

    # Put the figures into words.
    nearer_names = [family_names[family] if family >= 0 else None for family in nearer]
    findings += _on_duplicates(duplicates)
    findings += _on_families(ids, listed, nearer_names)
    findings += _on_heterozygosity(ids, sides)
    findings += _on_call_rates(ids, by_sample)
    trainable = np.array([row for row in typed if ids[row] in scored], int)
    findings += _on_dropped_markers(genotypes, trainable if len(trainable) >= min_scored else typed, len(typed))

    duplicated = {id for members in duplicates for id in members}
    is_suspect = np.array([id in duplicated for id in ids]) | (nearer >= 0) | (sides != 0)
    return GenotypeChecks(
        by_marker=by_marker,
        by_sample=by_sample,
        components=scores,
        variance_shares=shares,
        outlying_heterozygosity=sides,
        duplicates=duplicates,
        nearer_families=nearer_names,
        likely_swaps=list(compress(ids, is_suspect)),
        findings=findings,
    )


def tally(genotypes: Genotypes) -> tuple[Tally, Tally]:
    """Return the figures by marker, and by sample."""
    samples, markers = genotypes.calls.shape
    by_marker, by_sample = _totals(genotypes.calls, genotypes.ploidy)
    return Tally.of(by_marker, samples, genotypes.ploidy), Tally.of(by_sample, markers, genotypes.ploidy)


@kernel
def _totals(calls: np.ndarray, ploidy: int) -> tuple[np.ndarray, np.ndarray]:
    by_marker = np.zeros((3, calls.shape[1]))
    by_sample = np.zeros((3, len(calls)))
    for i in range(len(calls)):
        count = 0.0
        total = 0.0
        heterozygotes = 0.0
        for j in range(calls.shape[1]):
            call = np.float64(calls[i, j])
            called = call >= 0
            dosage = max(call, 0.0)
            heterozygous = (np.rint(call) > 0) & (np.rint(call) < ploidy)
            by_marker[0, j] += called
            by_marker[1, j] += dosage
            by_marker[2, j] += heterozygous
            count = count + called
            total = total + dosage
            heterozygotes = heterozygotes + heterozygous
        by_sample[0, i] = count
        by_sample[1, i] = total
        by_sample[2, i] = heterozygotes
    return by_marker, by_sample


def components(
    calls: np.ndarray, means: np.ndarray, count: int, progress: Callable[[float], None]
) -> tuple[np.ndarray, np.ndarray]:
    """Return the samples' scores on at most `count` principal components, and each one's share of the variance.

    They are those of the centred dosages U, leading first, with a missing call at its marker's mean. UU' is not formed.
    """
    rows = np.arange(len(calls))
    total = kernels.squared_lengths(calls, rows, means, 0.0).sum()
    if total < NO_VARIANCE:
        return np.empty((len(calls), 0)), np.empty(0)
    iterations = int(np.clip(PCA_WORK / calls.size, MIN_ITERATIONS, MOST_ITERATIONS))
    shares_done = iter(np.arange(iterations) / iterations)

    def kinship_times(basis: np.ndarray) -> np.ndarray:
        def part(markers: slice) -> np.ndarray:
            centred = np.empty((len(calls), markers.stop - markers.start), np.float32)
            kernels.centre(calls, rows, means, 0.0, markers.start, centred)
            return centred @ (centred.T @ basis)

        progress(float(next(shares_done)))
        parts = blocks(len(means), max(CELLS_AT_ONCE // len(calls), MIN_BLOCK))
        return sum(each_in_parallel(part, parts), np.zeros_like(basis))

    scores = principal_components(kinship_times, len(calls), count, iterations)[:, ::-1]
    scores *= np.sign(scores[np.abs(scores).argmax(axis=0), np.arange(scores.shape[1])])  # the farthest is positive
    shares = (scores**2).sum(axis=0) / total
    return scores[:, shares > LEAST_SHARE], shares[shares > LEAST_SHARE]


def rows_by_label(labels: np.ndarray, least: int) -> Iterator[np.ndarray]:
    """Yield the rows of each known label that has at least so many."""
    order = np.argsort(labels, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)
    return (rows for rows in groups if len(rows) >= least and labels[rows[0]] >= 0)


def outlying_heterozygosity(samples: Tally, families: np.ndarray) -> np.ndarray:
    """Return 1 far above a sample's peers, -1 far below, else 0. Peers are its family if large, or else all.

    Far is over 0.1 from their median, and over five standard deviations, robust or binomial, whichever is larger.
    """
    sides = np.zeros(len(families), int)
    typed = samples.called >= MIN_SHARED_CALLS
    for labels in (np.zeros_like(families), families):
        for peers in rows_by_label(np.where(typed, labels, -1), MIN_PEERS):
            values = samples.heterozygosity[peers]
            usual = np.median(values)
            binomial = np.sqrt(usual * (1 - usual) / samples.called[peers])
            robust = np.median(np.abs(values - usual)) / MAD_OF_NORMAL
            limit = np.maximum(OUTLYING_SDS * np.maximum(robust, binomial), OUTLYING_GAP)
            sides[peers] = np.sign(values - usual) * (np.abs(values - usual) > limit)
    return sides


def nearer_families(calls: np.ndarray, families: np.ndarray) -> np.ndarray:
    """Return the family that each sample fits far better than its own, or else -1.

    Distance is the mean squared difference from a family's mean dosages, without the sample itself. That to its own
    family must be a quarter more than both its sibs' median and that to the nearest, where it must not stand out.
    """
    nearer = np.full(len(calls), -1)
    groups = list(rows_by_label(families, MIN_FAMILY))
    if len(groups) < 2:
        return nearer
    own, other, nearest = _family_distances(calls, groups)
    usual = np.array([np.median(own[rows]) for rows in groups])
    labels = families[[rows[0] for rows in groups]]
    for family, rows in enumerate(groups):
        strays = np.isfinite(own[rows]) & (own[rows] > FARTHER * np.maximum(other[rows], usual[family]))
        strays &= other[rows] <= FARTHER**2 * usual[nearest[rows]] + ERROR_DISTANCE
        nearer[rows[strays]] = labels[nearest[rows[strays]]]
    return nearer


def _family_distances(calls: np.ndarray, groups: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each sample's distance to its own family, that to the nearest other one, and which of the `groups` that is."""
    calls = np.ascontiguousarray(calls[:, :: math.ceil(calls.shape[1] / MOST_MARKERS)])
    counts, totals, _ = np.stack([kernels.marker_totals(calls, rows) for rows in groups], axis=1)
    means = totals / np.maximum(counts, 1)
    known = (counts > 1).astype(float)
    known_means = known * means
    known_squares = known * means**2
    own = np.full(len(calls), np.inf)
    other = np.full(len(calls), np.inf)
    nearest = np.zeros(len(calls), int)
    for family, members in enumerate(groups):
        # Leaving a sample out of a mean of n stretches its difference from it by n / (n - 1).
        without_itself = known[family] * (counts[family] / np.maximum(counts[family] - 1, 1)) ** 2
        for rows in (members[part] for part in blocks(len(members), 500)):
            called = (calls[rows] >= 0).astype(float)
            dosages = np.maximum(calls[rows], 0).astype(float)
            # The sum of (x - mean)^2, as x^2 - 2 x mean + mean^2 over the markers that both have.
            squares = dosages**2 @ known.T - 2 * dosages @ known_means.T + called @ known_squares.T
            squares[:, family] = (called * (dosages - means[family]) ** 2) @ without_itself
            shared = called @ known.T
            distances = np.where(shared >= MIN_SHARED_CALLS, squares / np.maximum(shared, 1), np.inf)
            own[rows] = distances[:, family]
            distances[:, family] = np.inf
            other[rows] = distances.min(axis=1)
            nearest[rows] = distances.argmin(axis=1)
    return own, other, nearest


def _numbered(families: list[str | None]) -> tuple[list[str], np.ndarray]:
    """Return the families' names, and each sample's family as a number."""
    names = list(dict.fromkeys(filter(None, families)))
    number_of = {name: number for number, name in enumerate(names)}
    return names, np.array([number_of[name] if name else -1 for name in families])


def _on_duplicates(duplicates: list[list[str]]) -> list[Notice]:
    if not duplicates:
        return []
    finding = Notice(
        "duplicate_samples",
        "{count:,} samples agree with another at {agreement:.0%} of calls or more, in {sets:,} {noun}: {members}. "
        "Unless they are clones or sister lines, a plant was sampled twice.",
        count=sum(map(len, duplicates)),
        agreement=AGREEMENT,
        sets=len(duplicates),
        noun="set" if len(duplicates) == 1 else "sets",
        members="; ".join(", ".join(map(repr, members)) for members in duplicates),
    )
    return [finding]


def _on_families(ids: list[str], listed: list[str | None], nearer: list[str | None]) -> list[Notice]:
    rows = [row for row, family in enumerate(nearer) if family]
    if not rows:
        return []
    finding = Notice(
        "nearer_another_family",
        "{subject} far nearer another family: {samples}. The first is listed in {listed!r} and fits {nearer!r}. "
        "Check for swapped labels.",
        subject=counted(rows, "sample is", "samples are"),
        samples=[ids[row] for row in rows],
        listed=listed[rows[0]],
        nearer=nearer[rows[0]],
    )
    return [finding]


def _on_heterozygosity(ids: list[str], sides: np.ndarray) -> list[Notice]:
    high = list(compress(ids, sides > 0))
    low = list(compress(ids, sides < 0))
    findings = []
    if high:
        findings.append(
            Notice(
                "high_heterozygosity",
                "{subject} unusually heterozygous: {samples}. Mixed DNA or an outcross would do that.",
                subject=counted(high, "sample is", "samples are"),
                samples=high,
            )
        )
    if low:
        findings.append(
            Notice(
                "low_heterozygosity",
                "{subject} unusually homozygous: {samples}. A self, an inbred or poor DNA would do that.",
                subject=counted(low, "sample is", "samples are"),
                samples=low,
            )
        )
    return findings


def _on_call_rates(ids: list[str], by_sample: Tally) -> list[Notice]:
    sparse = list(compress(ids, by_sample.call_rate < LOW_SAMPLE_CALL_RATE))
    if not sparse:
        return []
    finding = Notice(
        "low_sample_call_rate",
        "{subject} a call rate below {limit:.0%}: {samples}.",
        subject=counted(sparse, "sample has", "samples have"),
        limit=LOW_SAMPLE_CALL_RATE,
        samples=sparse,
    )
    return [finding]


def _on_dropped_markers(genotypes: Genotypes, rows: np.ndarray, typed: int) -> list[Notice]:
    """Return findings on the markers that fail in these rows, which are all the `typed` plants or the scored ones."""
    if len(rows) < 2:
        return []
    _, filters = LIMITS.screen(genotypes, rows)
    failing = {reason: list(compress(genotypes.markers.names, fails)) for reason, fails in filters.items()}
    among = (
        Notice("among_scored_plants", " among the {plants:,} scored plants", plants=len(rows))
        if len(rows) < typed
        else ""
    )
    outcome = Notice("left_out_of_training", "By default, training leaves such markers out.")
    findings = []
    sparse = failing["low_call_rate"]
    if sparse:
        findings.append(
            Notice(
                "low_marker_call_rate",
                "{subject} a call rate below {limit:.0%}{among}: {markers}. {outcome}",
                subject=counted(sparse, "marker has", "markers have"),
                limit=LIMITS.min_marker_call_rate,
                among=among,
                markers=sparse,
                outcome=outcome,
            )
        )
    constant = failing["constant"]
    if constant:
        findings.append(
            Notice(
                "constant_markers",
                "{subject} constant{among}: {markers}. {outcome}",
                subject=counted(constant, "marker is", "markers are"),
                among=among,
                markers=constant,
                outcome=outcome,
            )
        )
    rare = failing["rare_allele"]
    if rare:
        findings.append(
            Notice(
                "rare_alleles",
                "{subject} a minor allele frequency below {limit:.0%}{among}: {markers}. {outcome}",
                subject=counted(rare, "marker has", "markers have"),
                limit=LIMITS.min_allele_frequency,
                among=among,
                markers=rare,
                outcome=outcome,
            )
        )
    return findings
