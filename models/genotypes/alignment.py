"""Putting one batch's calls on another's markers: a model's panel, or the batch that it is merged into.

Where alleles are not named, the calls themselves must show that both sides count the same ones. Checks and allele
frequencies can confirm or refute it. Linkage can only refute it: it stays as it was when every marker is reversed.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import Field

from models.base.errors import DataError
from models.base.notices import Notice
from models.base.parameters import Parameters
from models.genotypes import kernels
from models.genotypes.genotypes import Genotypes, Markers
from models.genotypes.matching import AlleleFit, MarkerMatch, Matching, Strand, match

MOST_SAMPLES_AS_EVIDENCE = 1000
LINKAGE_SAMPLES = 200
LINKAGE_RUNS = 10  # of neighbouring markers
RUN_LENGTH = 30

MOST_CHECKS = 200
MIN_SAMPLES = 10  # for allele frequencies
MIN_LINKAGE_SAMPLES = 20
MIN_CALLS = 30  # for evidence from checks or frequencies
FEWEST_TELLING = 8  # markers with a rare allele, which can refute a small panel's coding but not confirm it
MIN_REVERSED = 5  # markers, or pairs of them
REMEDY = Notice(
    "count_same_alleles",
    "Count the same alleles on both sides, or send a format that names them. If all is right, set `trust_coding`.",
)
MIN_HETEROZYGOUS = 10  # calls, which show that a check is not inbred
REVERSALS_EXPLAIN = 0.8  # of the checks' differing calls. Another plant would differ in other ways too
ALL_REVERSED = 0.9  # of the checks' telling calls, which allows for wrong ones
SAME_PER_DIFFERING = 9  # calls, in a check that is the same plant: 90% agree
SAME_PER_OPPOSITE = 49  # calls, to confirm a coding: 2% may be genotyping errors
TELLING_FROM_HALF = 0.3  # a frequency beyond 0.2 or 0.8, which drift seldom takes across one half
COMMON = 0.7  # the frequency at which a rare allele has clearly become the common one
MIN_TELLING = 0.1  # of the markers. Fewer may be rare by chance
STRONG_CORRELATION = 0.7  # it explains half of the variance, so its sign is no accident
MANY_TURNED = 0.1  # of the markers or linked pairs: more than sampling would turn
FEW_TURNED = 0.04  # of the markers: as few as drift may turn
STILL_RARE = 0.25  # the mean frequency of our rare alleles, in a batch that is coded alike
RARE_MARGIN = 0.05  # by which a batch must exceed our most unusual plants, to allow for sampling
UNUSUAL_PLANT = 0.98  # a quantile, so that one stray sample does not set the limit
NEAR_HALF = 0.1  # frequencies this close to one half fall on either side of it by chance
FEW_CARRIERS = 3  # plants. A correlation that rests on so few is chance


class AlleleSettings(Parameters):
    """What a user can vouch for, where the files cannot."""

    trust_coding: bool = Field(
        False, description="The dosages count the same alleles as before, though nothing shows it or they look reversed"
    )
    strand: Strand | None = Field(
        None, description="Of the new file, against the model's or first batch's. It settles A/T and C/G markers"
    )


Orientation = Literal["alleles", "checks", "frequencies", "unverified"]


@dataclass(frozen=True)
class Alignment:
    """A batch that was accepted: how its markers match, and on what evidence."""

    matching: Matching
    orientation: Orientation  # what shows that both sides count the same alleles
    warnings: list[Notice]

    @property
    def markers(self) -> MarkerMatch:
        return self.matching.counts


@dataclass(frozen=True)
class Batch:
    """One side's calls on the markers in question."""

    ids: list[str]
    calls: np.ndarray


def align(
    ours: Genotypes,
    theirs: Genotypes,
    allele_settings: AlleleSettings,
    match: Callable[[Markers, Markers, Strand | None], Matching] = match,
) -> Alignment:
    """Return how their markers go on ours, or refuse the batch. Every use of a new batch comes through here."""
    if theirs.ploidy != ours.ploidy:
        raise DataError(
            "different_ploidy",
            "These genotypes have ploidy {ploidy}, and the model or first batch {expected}. Check `ploidy`.",
            ploidy=theirs.ploidy,
            expected=ours.ploidy,
        )
    matching = match(ours.markers, theirs.markers, allele_settings.strand)
    evidence: Orientation = "unverified" if allele_settings.trust_coding else _evidence(ours, theirs, matching)
    orientation = evidence if AlleleFit.UNVERIFIED in matching.flags else "alleles"
    return Alignment(matching, orientation, _warnings(matching))


def _evidence(ours: Genotypes, theirs: Genotypes, matching: Matching) -> Orientation:
    """Return what shows that both sides count the same alleles, or refuse the batch.

    Two plain tables are taken as coded alike unless their calls refute it. A table and named alleles are not.
    """

    def batches(our_rows: np.ndarray, their_rows: np.ndarray, columns: np.ndarray) -> tuple[Batch, Batch]:
        our_calls = kernels.gather(ours.calls, our_rows, columns)
        their_calls = matching.calls(theirs, their_rows).take(columns, axis=1)
        return (
            Batch([ours.samples[row] for row in our_rows], our_calls),
            Batch([theirs.samples[row] for row in their_rows], their_calls),
        )

    # Checks are heeded even where alleles are named, since A and B, or an A/T marker's strand, may be exchanged.
    shared_ids = sorted(set(theirs.samples).intersection(ours.samples))
    checks = set(shared_ids[:MOST_CHECKS])
    if checks:
        our_rows, their_rows = (np.flatnonzero([id in checks for id in side.samples]) for side in (ours, theirs))
        if _confirmed_by_checks(*batches(our_rows, their_rows, np.flatnonzero(matching.usable)), ours.ploidy):
            return "checks"
    if AlleleFit.UNVERIFIED not in matching.flags:
        return "alleles"
    frequencies_agree = False
    if len(theirs.samples) >= MIN_SAMPLES:
        unverified = np.flatnonzero(matching.has(AlleleFit.UNVERIFIED))
        our_rows, their_rows = [_spread(side, MOST_SAMPLES_AS_EVIDENCE) for side in (ours, theirs)]
        is_small_panel = 2 * matching.counts.matched < len(ours.markers)
        fewest = FEWEST_TELLING if is_small_panel else MIN_CALLS
        frequencies_agree = _confirmed_by_frequencies(*batches(our_rows, their_rows, unverified), ours.ploidy, fewest)
        our_rows, their_rows = [_spread(side, LINKAGE_SAMPLES) for side in (ours, theirs)]
        _refuse_reversed_linkage(*batches(our_rows, their_rows, _runs(unverified)))
    if not _needs_confirming(theirs, matching):
        return "unverified"
    if frequencies_agree:
        return "frequencies"
    raise (_unconfirmed(ours.markers, matching))


def _needs_confirming(theirs: Genotypes, matching: Matching) -> bool:
    """Whether only one side names the alleles of called markers. A few may go by the rest, if none of those differs."""
    if AlleleFit.ONE_SIDED not in matching.flags:
        return False
    has_calls = theirs.calls.max(axis=0) >= 0
    in_doubt = np.count_nonzero(has_calls[matching.columns[matching.has(AlleleFit.ONE_SIDED)]])
    counts = matching.counts
    tolerated = 0 if counts.flipped else 0.1 * (counts.matched - counts.unverified)
    return bool(in_doubt > tolerated)


def _unconfirmed(ours: Markers, matching: Matching) -> DataError:
    one_sided = matching.has(AlleleFit.ONE_SIDED)
    were_letters = ours.undeclared[one_sided].mean() > 0.5
    send_letters = Notice(
        "earlier_genotypes_were_letters",
        " The earlier genotypes were letters, of which the later in the alphabet is counted: send letters too.",
    )
    return DataError(
        "unconfirmed_coding",
        "Only one side names its alleles at {markers} markers, and neither checks nor allele frequencies show "
        "that both count the same ones. If they do not, plants would be ranked backwards.{letters} Give the plain "
        "dosages a marker map with their alleles, or include a few earlier samples as checks. "
        "If they do count the same alleles, set `trust_coding`.",
        markers=one_sided.sum(),
        letters=send_letters if were_letters else "",
    )


def _spread(genotypes: Genotypes, most: int) -> np.ndarray:
    """Return the rows of at most so many samples, evenly spread."""
    return np.arange(0, len(genotypes.samples), math.ceil(len(genotypes.samples) / most))


def _runs(columns: np.ndarray) -> np.ndarray:
    """Some runs of these markers, since neighbours in a file are often linked."""
    return np.concatenate([part[:RUN_LENGTH] for part in np.array_split(columns, LINKAGE_RUNS)])


def _warnings(matching: Matching) -> list[Notice]:
    if not matching.counts.ambiguous:
        return []
    warning = Notice(
        "ambiguous_strand",
        "{markers} A/T and C/G markers were left out, since other markers are on the other strand. "
        "If you know theirs, set `strand` to {choices}.",
        markers=matching.counts.ambiguous,
        choices="`same` or `opposite`",
    )
    return [warning]


def _confirmed_by_checks(ours: Batch, theirs: Batch, ploidy: int) -> bool:
    """Return whether the checks repeat their earlier calls. Refuse the batch if they have the opposite ones.

    Checks are samples with an ID on both sides. IDs such as 1, 2, 3 may well be shared by chance.
    """
    row_of = {id: row for row, id in enumerate(ours.ids)}
    their_rows = [row for row, id in enumerate(theirs.ids) if id in row_of][:MOST_CHECKS]
    if not their_rows:
        return False
    checks = [theirs.ids[row] for row in their_rows]
    before = np.rint(ours.calls[[row_of[id] for id in checks]])
    now = np.rint(theirs.calls[their_rows])
    called = (before >= 0) & (now >= 0)
    neutral = called & (2 * before == ploidy) & (before == now)  # the same whichever allele is counted
    differing = called & (before != now)
    same = called & ~neutral & ~differing
    opposite = differing & (before + now == ploidy)

    # A lone inbred check that is another plant would also differ by opposite calls alone.
    checks_needed = 1 if neutral.sum() >= MIN_HETEROZYGOUS else 2
    reversed_markers = ~same.any(axis=0) & (opposite.sum(axis=0) >= checks_needed)
    explain_differences = opposite[:, reversed_markers].sum() >= REVERSALS_EXPLAIN * differing.sum()
    some_are_reversed = reversed_markers.sum() >= MIN_REVERSED and explain_differences
    all_are_reversed = opposite.sum() >= max(ALL_REVERSED * (same | differing).sum(), MIN_CALLS)
    if some_are_reversed or all_are_reversed:
        raise DataError(
            "reversed_in_checks",
            "The dosages seem to count the other allele: at {reversed} of {markers} markers, the samples {checks} "
            "have the opposite of their earlier calls. {remedy}",
            reversed=np.count_nonzero(opposite.any(axis=0)),
            markers=before.shape[1],
            checks=checks,
            remedy=REMEDY,
        )
    true_checks = same.sum(axis=1) >= SAME_PER_DIFFERING * differing.sum(
        axis=1
    )  # a swapped tube does not undo the other checks
    agreeing = same[true_checks].sum()
    return bool(
        true_checks.mean() > 0.5 and agreeing >= max(SAME_PER_OPPOSITE * opposite[true_checks].sum(), MIN_CALLS)
    )


def _confirmed_by_frequencies(ours: Batch, theirs: Batch, ploidy: int, fewest: int) -> bool:
    """Return whether our rare alleles are rare there too, and refuse the batch if they are common. An F2 has none.

    A refusal needs the `fewest` markers with a rare allele.
    """
    our_counts, our_frequencies = _frequencies(ours, ploidy)
    their_counts, their_frequencies = _frequencies(theirs, ploidy)
    compared = np.minimum(our_counts, their_counts) >= MIN_SAMPLES
    _refuse_own_minor_alleles(our_frequencies[compared], their_frequencies[compared])
    telling = compared & (np.abs(our_frequencies - 0.5) >= TELLING_FROM_HALF)
    if telling.sum() < fewest:
        return False
    rare_is_counted = our_frequencies[telling] < 0.5
    theirs_rare = np.where(rare_is_counted, their_frequencies[telling], 1 - their_frequencies[telling])
    turned = np.mean(theirs_rare > COMMON)
    informative = telling.sum() >= MIN_TELLING * compared.sum()
    # A family or an exotic batch may have many of our rare alleles too, but has other minor allele frequencies.
    from_half = np.abs(np.column_stack([our_frequencies, their_frequencies])[compared] - 0.5)
    mirrored = _correlations(from_half)[0, 1] > STRONG_CORRELATION
    are_many = telling.sum() >= MIN_CALLS
    enough_turned = are_many or turned * telling.sum() >= MIN_REVERSED
    suspect = theirs_rare.mean() > COMMON or (informative and mirrored and enough_turned and turned > MANY_TURNED)
    if suspect and theirs_rare.mean() - RARE_MARGIN > _most_rare_alleles(
        ours.calls[:, telling], rare_is_counted, ploidy
    ):
        raise DataError(
            "reversed_frequencies",
            "The dosages seem to count the other allele: at {reversed} of {markers} markers, the allele that was rare "
            "before is the common one here. {remedy}",
            reversed=np.count_nonzero(theirs_rare > 0.5),
            markers=telling.sum(),
            remedy=REMEDY,
        )
    return bool(are_many and informative and theirs_rare.mean() < STILL_RARE and turned < FEW_TURNED)


def _refuse_reversed_linkage(ours: Batch, theirs: Batch) -> None:
    """Where one of two linked markers counts the other allele, their correlation changes its sign."""
    if min(len(ours.ids), len(theirs.ids)) < MIN_LINKAGE_SAMPLES:
        return
    before = _correlations(ours.calls)
    now = _correlations(theirs.calls)
    linked = np.triu((np.abs(before) >= STRONG_CORRELATION) & (np.abs(now) >= STRONG_CORRELATION), 1)
    turned = np.count_nonzero(linked & (before * now < 0))
    if turned >= max(MANY_TURNED * linked.sum(), MIN_REVERSED):
        raise DataError(
            "reversed_linkage",
            "Some dosages seem to count the other allele: {reversed} of {pairs} pairs of linked markers are "
            "correlated the other way than before. {remedy}",
            reversed=turned,
            pairs=linked.sum(),
            remedy=REMEDY,
        )


def _refuse_own_minor_alleles(our_frequencies: np.ndarray, their_frequencies: np.ndarray) -> None:
    """Some programs count each file's minor allele, or its major one. No frequency then lies across one half."""
    even = (
        (np.abs(our_frequencies - 0.5) < NEAR_HALF)
        & (np.abs(their_frequencies - 0.5) < NEAR_HALF)
        & (their_frequencies != 0.5)
    )
    if even.sum() >= MIN_CALLS and (their_frequencies.max() <= 0.5 or their_frequencies.min() >= 0.5):
        raise DataError(
            "coded_by_own_frequencies",
            "Some dosages seem to count the other allele: every marker counts the allele that is the {counted} in "
            "this file, which changes from one batch to the next. {remedy}",
            counted="rarer" if their_frequencies.max() <= 0.5 else "commoner",
            remedy=REMEDY,
        )


def _most_rare_alleles(calls: np.ndarray, rare_is_counted: np.ndarray, ploidy: int) -> float:
    """The share of rare alleles that hardly any of these plants exceeds."""
    copies = np.where(rare_is_counted, calls, ploidy - calls).sum(axis=1, where=calls >= 0, dtype=np.float64)
    return float(np.quantile(copies / np.maximum((calls >= 0).sum(axis=1), 1) / ploidy, UNUSUAL_PLANT))


def _correlations(calls: np.ndarray) -> np.ndarray:
    """Between columns, with missing calls at the mean. They are 0 where fewer than four plants make the variance."""
    called = calls >= 0
    centred = calls.astype(np.float32)
    centred -= (centred * called).sum(axis=0) / np.maximum(called.sum(axis=0), 1)
    centred *= called
    squares = centred**2
    totals = squares.sum(axis=0)
    centred *= (totals > FEW_CARRIERS * squares.max(axis=0)) / np.sqrt(np.maximum(totals, 1e-9))
    return centred.T @ centred


def _frequencies(batch: Batch, ploidy: int) -> tuple[np.ndarray, np.ndarray]:
    """Return each marker's number of calls, and the frequency of its counted allele."""
    counts, totals, _ = kernels.marker_totals(batch.calls, np.arange(len(batch.calls)))
    return counts, totals / np.maximum(counts, 1) / ploidy
