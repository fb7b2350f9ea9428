"""Filling a whole dataset's gaps, from its own plants or from a reference, with the evidence to trust the result by."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
from pydantic import Field

from models.base.errors import DataError
from models.base.notices import Notice, NoticeText, Warned
from models.genotypes import kernels
from models.genotypes.alignment import AlleleSettings, Orientation, align
from models.genotypes.genotypes import MISSING, Genotypes, Markers
from models.genotypes.matching import MarkerMatch, Matching
from models.genotypes.merging import is_possible_swap, joined_markers
from models.imputation import hidden_calls
from models.imputation.hidden_calls import Accuracy
from models.imputation.imputer import Imputer
from models.numerics.cost import Cost
from models.numerics.threads import blocks
from models.numerics.tiny import TINY

FEWEST_CALLS = 10  # of a marker, among the plants that are learned from
FEWEST_OWN_CALLS = 5  # of a plant that is filled
LEAST_KEPT = 0.1  # of its genotype's variance, that those must recover
RARE = 0.05  # a minor allele frequency
POOR = 0.3  # an r squared
FEWEST_FILLED = 20  # of a marker's gaps, to judge their dosages by
OWN_SHARE = 0.1  # of the plants' own calls, that are hidden to see whether the reference suits them
WORSE_FIT = 0.1  # in r squared
SAME_PLANT = 0.95  # the concordance of one plant's two samples
DECIMALS = 3
PLANTS_AT_ONCE = 256

Progress = Callable[[float], None]


class ImputationReport(Warned):
    """What was filled, what was not, and how well."""

    filled_calls: int
    missing_calls: int = Field(description="That the new dataset still lacks")
    accuracy: Accuracy | None = Field(
        None, description="On reference plants that were given the real gaps. Null if too few calls could be hidden"
    )
    rare_allele_accuracy: Accuracy | None = Field(None, description="The same, where the minor allele is under 5%")
    own_calls_accuracy: Accuracy | None = Field(
        None, description="With a reference: on a tenth of the calls that the filled plants have themselves"
    )
    reference_calls_accuracy: Accuracy | None = Field(
        None, description="What `own_calls_accuracy` would be for plants like the reference's"
    )
    unfilled_samples: list[str] = Field(description="Their calls say too little, so their gaps stay")
    unfilled_markers: list[str] = Field(description="Too few plants to learn from have a call, so their gaps stay")
    uncertain_markers: list[str] = Field(
        description="Filled, with dosages that have under 30% of their calls' variance"
    )
    markers: MarkerMatch | None = Field(
        None, description="How the markers met the reference's, which are the model here"
    )
    orientation: Orientation | None = None
    warnings: list[NoticeText]


@dataclass(frozen=True)
class Completed:
    """Genotypes with expected dosages in their gaps. Those are never whole numbers, so none passes for a call."""

    genotypes: Genotypes
    report: ImputationReport


def completion_cost(samples: int, reference_samples: int, markers: int) -> Cost:
    """Return the time and memory for a result of this size, beside the datasets themselves."""
    seconds = (samples + 500) * markers * (3e-8 + 1.5e-10 * reference_samples)
    return Cost(seconds, markers * (8 * samples + 24 * reference_samples + 15_000))  # as measured


def complete(genotypes: Genotypes, seed: int = 0, progress: Progress = lambda share: None) -> Completed:
    """Return the genotypes with each plant's gaps filled from the other plants."""
    return _Filling(genotypes, None, seed, progress).run()


def complete_from(
    reference: Genotypes,
    genotypes: Genotypes,
    allele_settings: AlleleSettings,
    seed: int = 0,
    progress: Progress = lambda share: None,
) -> Completed:
    """Return the plants on the reference's markers and alleles, followed by their own other markers, and filled."""
    alignment = align(reference, genotypes, allele_settings)
    matching = alignment.matching
    if matching.counts.matched <= matching.counts.conflicting + matching.counts.ambiguous:
        raise _too_few_markers(reference.markers, genotypes.markers, matching)
    others = np.setdiff1d(np.arange(len(genotypes.markers)), matching.columns)
    markers, on_maps = joined_markers(reference.markers, genotypes.markers, matching, others, allele_settings.strand)
    calls = np.hstack([matching.calls(genotypes, np.arange(len(genotypes.samples))), genotypes.calls[:, others]])
    aligned = Genotypes(
        genotypes.samples, markers, calls.astype(np.result_type(calls, reference.calls)), reference.ploidy
    )
    on_repeats = _take_repeated_calls(reference, aligned)
    completed = _Filling(aligned, reference.calls, seed, progress).run()
    report = completed.report
    report.markers = alignment.markers
    report.orientation = alignment.orientation
    report.warnings += [*alignment.warnings, *_losses(reference, genotypes, matching), *on_repeats, *on_maps]
    return completed


class _Filling:
    """One dataset's imputation. A `reference` has calls at its first markers; with none, it is its own."""

    def __init__(self, genotypes: Genotypes, reference: np.ndarray | None, seed: int, progress: Progress) -> None:
        self.genotypes = genotypes
        self.is_alone = reference is None
        self.random = np.random.default_rng(seed)
        self.progress = progress
        source = genotypes.calls if reference is None else reference
        counts, totals, squares = kernels.marker_totals(source, np.arange(len(source)))
        self.columns = np.flatnonzero(counts >= FEWEST_CALLS)
        if not len(self.columns):
            raise _too_few_plants(self.is_alone)
        self.means = totals[self.columns] / counts[self.columns]
        self.variances = squares[self.columns] / counts[self.columns] - self.means**2
        self.reference = kernels.gather(source, np.arange(len(source)), self.columns)
        self.markers = genotypes.markers.take(self.columns)

    def run(self) -> Completed:
        """Fill the gaps, then try how well that goes."""
        dosages = self.genotypes.calls.astype(np.float32)
        gaps = np.zeros(len(dosages), int)  # that each plant had filled
        moments = np.zeros((3, len(self.columns)))  # the count, sum and sum of squares of each marker's filled dosages
        unfilled: list[str] = []
        for rows, calls, expected, is_known in self._imputed_blocks():
            fillable = (calls < 0) & is_known[:, None]
            filled = np.where(fillable, self._as_fractions(expected), np.float32(MISSING))
            dosages[rows, self.columns] = np.maximum(calls, filled)
            gaps[rows] = fillable.sum(axis=1)
            moments += kernels.marker_totals(filled, np.arange(len(filled)))
            unfilled += compress(self.genotypes.samples[rows], ~is_known)
        if len(unfilled) == len(dosages):
            raise _too_few_calls()

        still_missing = np.count_nonzero(dosages < 0, axis=0)
        names = self.genotypes.markers.names
        report = ImputationReport(
            filled_calls=gaps.sum(),
            missing_calls=still_missing.sum(),
            unfilled_samples=unfilled,
            unfilled_markers=[names[column] for column in np.setdiff1d(np.flatnonzero(still_missing), self.columns)],
            uncertain_markers=list(compress(self.markers.names, self._are_uncertain(*moments))),
            warnings=[],
        )
        if report.filled_calls:
            self.progress(0.7)
            self._try(gaps, report)
        report.warnings = _warnings(report)
        return Completed(replace(self.genotypes, calls=dosages) if report.filled_calls else self.genotypes, report)

    def _imputed_blocks(self) -> Iterator[tuple[slice, np.ndarray, np.ndarray, np.ndarray]]:
        """Yield some rows, their calls, their expected dosages, and which of them have enough calls."""
        imputer = Imputer(self.reference, self.markers, self.genotypes.ploidy, thorough=True)
        from_each_other = imputer.fill_reference() if self.is_alone else None
        plants = len(self.genotypes.samples)
        for rows in blocks(plants, PLANTS_AT_ONCE):
            self.progress(0.1 + 0.6 * rows.start / plants)
            calls = self._calls(np.arange(rows.start, rows.stop))
            if from_each_other is None:
                expected, kept = imputer.fill_and_rate(calls)
            else:
                expected = from_each_other[rows]
                kept = kernels.call_rates(calls)  # about the least that calls recover, which settles it for most
                sparse = kept < 2 * LEAST_KEPT
                kept[sparse] = imputer.kept_share(calls[sparse])
            has_calls = np.count_nonzero(calls >= 0, axis=1) >= min(FEWEST_OWN_CALLS, len(self.columns) / 2)
            yield rows, calls, expected, has_calls & (kept >= LEAST_KEPT)

    def _are_uncertain(self, counts: np.ndarray, totals: np.ndarray, squares: np.ndarray) -> np.ndarray:
        """Return which markers' filled dosages stray little from the mean, beside calls of the same frequency."""
        ploidy = self.genotypes.ploidy
        spreads = squares - 2 * self.means * totals + counts * self.means**2
        filled_means = totals / np.maximum(counts, 1)
        scale = filled_means * (ploidy - filled_means) / np.maximum(self.means * (ploidy - self.means), TINY)
        return (counts >= FEWEST_FILLED) & (spreads < POOR * counts * self.variances * scale)

    def _calls(self, rows: np.ndarray) -> np.ndarray:
        return kernels.gather(self.genotypes.calls, rows, self.columns)

    def _as_fractions(self, dosages: np.ndarray) -> np.ndarray:
        """Return the dosages rounded, but never to a whole number, and within the range that the reference shows."""
        step = 10.0**-DECIMALS
        rounded = np.clip(dosages, step, max(np.ceil(self.reference.max()), 1) - step).round(DECIMALS)
        return np.where(rounded == np.rint(rounded), (rounded - step).round(DECIMALS), rounded)

    def _try(self, gaps: np.ndarray, report: ImputationReport) -> None:
        """Put the accuracies in the report, from an imputer that has never seen the plants that it is tried on."""
        ploidy = self.genotypes.ploidy
        aside = hidden_calls.set_aside(self.reference, self.random)
        imputer = Imputer(np.delete(self.reference, aside, axis=0), self.markers, ploidy, thorough=True)
        rows = hidden_calls.typical_rows(gaps, len(self.columns))
        patterns = self._calls(rows)
        trial = hidden_calls.with_gaps_of(patterns, self.reference[aside], self.random)
        dosages = imputer.fill(trial.shown)
        report.accuracy = trial.accuracy(dosages, self.means)
        is_rare = np.minimum(self.means, ploidy - self.means) < RARE * ploidy
        report.rare_allele_accuracy = trial.accuracy(dosages, self.means, is_rare)
        if self.is_alone:
            return
        self.progress(0.9)
        own = hidden_calls.scattered(rows, patterns, OWN_SHARE, self.random)
        alike = hidden_calls.scattered(trial.plants, trial.shown, OWN_SHARE, self.random)
        report.own_calls_accuracy = own.accuracy(imputer.fill(own.shown), self.means)
        report.reference_calls_accuracy = alike.accuracy(imputer.fill(alike.shown), self.means)


def _take_repeated_calls(reference: Genotypes, aligned: Genotypes) -> list[Notice]:
    """Give a plant that is in the reference too its real calls from there. Return a warning of those that disagree."""
    row_of = {id: row for row, id in enumerate(reference.samples)}
    swaps = []
    for id, calls in zip(aligned.samples, aligned.calls[:, : len(reference.markers)], strict=True):
        if id not in row_of:
            continue
        known = reference.calls[row_of[id]]
        differences = np.abs(calls - known)[(calls >= 0) & (known >= 0)]
        if is_possible_swap(int(np.sum(differences <= 0.5)), len(differences), SAME_PLANT):
            swaps.append(id)
        elif len(differences) >= FEWEST_CALLS:
            np.copyto(calls, known, where=calls == MISSING)
    warning = Notice(
        "differs_from_reference",
        "In {count:,} of the samples the calls disagree with the reference's of the same ID, so those were not "
        "taken: {samples}.",
        count=len(swaps),
        samples=swaps,
    )
    return [warning] if swaps else []


def _losses(reference: Genotypes, genotypes: Genotypes, matching: Matching) -> list[Notice]:
    """Return warnings of what the plants had, and lose on the reference's markers."""
    warnings = []
    unfit = np.flatnonzero((matching.columns >= 0) & ~matching.usable)
    if len(unfit):
        warnings.append(
            Notice(
                "calls_replaced",
                "At {count:,} markers the alleles do not fit the reference's, so their calls count as gaps: {markers}.",
                count=len(unfit),
                markers=[reference.markers.names[marker] for marker in unfit],
            )
        )
    if genotypes.phases is not None:
        warnings.append(Notice("phase_lost", "The new dataset has no phase. Plan crosses from the phased file itself."))
    return warnings


def _warnings(report: ImputationReport) -> list[str]:
    warnings = [_provenance(report), *_misfit(report.own_calls_accuracy, report.reference_calls_accuracy)]
    if report.accuracy and report.accuracy.r_squared < POOR:
        warnings.append(
            Notice(
                "poor_imputation",
                "The filled dosages are little better than the markers' means. A map, more markers or more close "
                "relatives to learn from would help.",
            )
        )
    if report.unfilled_samples:
        warnings.append(
            Notice(
                "unfilled_samples",
                "Gaps stay in {count:,} of the samples, whose calls are too few to tell the rest from: {samples}.",
                count=len(report.unfilled_samples),
                samples=report.unfilled_samples,
            )
        )
    if report.unfilled_markers:
        warnings.append(
            Notice(
                "unfilled_markers",
                "Gaps stay at {count:,} of the markers, where under {fewest} plants to learn from have a call: "
                "{markers}.",
                count=len(report.unfilled_markers),
                fewest=FEWEST_CALLS,
                markers=report.unfilled_markers,
            )
        )
    return [*warnings]


def _provenance(report: ImputationReport) -> Notice:
    """Return the warning that goes wherever the dataset does."""
    if not report.filled_calls:
        return Notice("nothing_imputed", "There was no gap that could be filled, so no call is imputed.")
    if report.accuracy:
        how_well = Notice("imputed_accuracy", "with an accuracy (r squared) of {r:.2f}", r=report.accuracy.r_squared)
    else:
        how_well = Notice("imputed_untried", "and too few calls could be hidden to tell how well")
    return Notice(
        "imputed_dosages",
        "{calls:,} dosages are imputed, {how_well}. Call rates count them as calls.",
        calls=report.filled_calls,
        how_well=how_well,
    )


def _misfit(own: Accuracy | None, alike: Accuracy | None) -> list[Notice]:
    """Return a warning if the reference suits the plants less than its own. Refuse it if it misleads about them."""
    if own is None or alike is None:
        return []
    noise = 2 * np.hypot(own.standard_error, alike.standard_error)
    if alike.r_squared - own.r_squared < max(WORSE_FIT, noise):
        return []
    evidence = Notice(
        "own_calls_recovered",
        "Their own hidden calls were recovered with an r squared of {own:.2f}, against {alike:.2f} for its plants",
        own=own.r_squared,
        alike=alike.r_squared,
    )
    if own.r_squared + 2 * own.standard_error < 0:
        raise DataError(
            "reference_does_not_fit",
            "The reference misleads about these plants. {evidence}. Check that both count the same alleles, use "
            "closer relatives, or leave out `reference`.",
            evidence=evidence,
        )
    text = "The reference suits these plants less than its own, so the stated accuracy is too high. {evidence}."
    return [Notice("distant_reference", text, evidence=evidence)]


def _too_few_markers(ours: Markers, theirs: Markers, matching: Matching) -> DataError:
    unfit = matching.counts.conflicting + matching.counts.ambiguous
    if unfit:
        return DataError(
            "alleles_do_not_fit",
            "At {unfit:,} of the {shared:,} markers that the reference has too, the alleles do not fit. Code them "
            "alike or, if the genotypes are on the other strand, set `strand` to {strand}.",
            unfit=unfit,
            shared=unfit + matching.counts.matched,
            strand="`opposite`",
        )
    return DataError(
        "too_few_shared_markers",
        "The genotypes share no marker with the reference: they have {later:3} and it has {earlier:3}. Markers match "
        "by name, or else by chromosome and base pair.",
        earlier=ours.names,
        later=theirs.names,
    )


def _too_few_plants(is_alone: bool) -> DataError:
    return DataError(
        "too_few_plants_to_impute",
        "No marker of the {source} has a call in {fewest} plants, so there is too little to learn from. "
        "Give a `reference` with more plants.",
        source="genotypes" if is_alone else "reference",
        fewest=FEWEST_CALLS,
    )


def _too_few_calls() -> DataError:
    return DataError(
        "too_few_calls_to_impute",
        "No sample has the calls to recover even {least:.0%} of its genotype. Genotype more of the markers, or give a "
        "`reference` of closer relatives.",
        least=LEAST_KEPT,
    )
