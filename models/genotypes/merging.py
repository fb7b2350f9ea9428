"""Joining batches of genotypes. The earlier one sets the markers' names, alleles and strand."""

from dataclasses import dataclass, replace
from itertools import count

import numpy as np
from pydantic import BaseModel, Field

from models.base.errors import DataError
from models.base.notices import Notice
from models.genotypes.alignment import Alignment, AlleleSettings, align
from models.genotypes.genotypes import MISSING, Genotypes, Markers
from models.genotypes.map_units import likely_units
from models.genotypes.matching import AlleleFit, Matching, Strand, chromosome_key, complement, in_our_terms
from models.genotypes.relatives import MIN_SHARED_CALLS
from models.numerics.threads import blocks

MOST_SEARCHED = 100  # possible swaps whose true identity is looked for
MIN_SHARED_MARKERS = 0.1  # of the smaller panel
MANY_SWAPS = 5
DIFFERING_ONE_IN = 3  # repeated samples. A marker that differs so often is faulty, not unlucky
MIN_DIFFERENCES = 3  # one or two are ordinary genotyping errors
POSITION_SHARE = 1e-4  # by which rounding to a few digits may move a marker
POSITION_SLACK = 0.05  # by which rounding to one decimal may move it
SAME_MAP = 0.9  # of the markers that must agree, since a revised map moves a few


class Repeat(BaseModel):
    """A sample that an earlier batch has too."""

    id: str
    compared: int = Field(description="Markers called in both")
    concordance: float | None = Field(description="The share of those that agree. Null if there are none")
    possible_swap: bool = Field(description="If so it was not merged, and the ID stays with the earlier calls")
    kept_as: str
    resembles: str | None = Field(None, description="An earlier sample that a possible swap does agree with")


@dataclass(frozen=True)
class Merged:
    """Two batches as one, and what joining them showed."""

    genotypes: Genotypes
    alignment: Alignment
    repeats: list[Repeat]
    conflicting_calls: int  # of repeated samples, which became missing
    warnings: list[Notice]


def merge(
    earlier: Genotypes,
    later: Genotypes,
    allele_settings: AlleleSettings,
    min_concordance: float,
    most_calls: int,
    join_panels: bool = False,
) -> Merged:
    """Return the samples and markers of both batches.

    A repeated sample's missing calls are filled in, and those that disagree become missing.
    """
    alignment = align(earlier, later, allele_settings)
    matching = alignment.matching
    _require_shared_markers(earlier, later, matching, join_panels)
    new = np.setdiff1d(np.arange(len(later.markers)), matching.columns)
    most_samples = len(earlier.samples) + len(later.samples)
    marker_count = len(earlier.markers) + len(new)
    if most_samples * marker_count > most_calls:
        raise DataError(
            "too_many_calls",
            "{samples:,} samples by {markers:,} markers are over the limit of {limit:,} calls.",
            samples=most_samples,
            markers=marker_count,
            limit=most_calls,
        )
    repeats, discordant = _repeats(earlier, later, matching, min_concordance)
    _refuse_namesakes(list(repeats.values()))

    samples, calls, conflicts = _stacked_calls(earlier, later, matching, new, repeats, discordant)
    markers, on_maps = joined_markers(earlier.markers, later.markers, matching, new, allele_settings.strand)
    warnings = _unmerged(earlier, later, matching, list(repeats.values())) + on_maps
    warnings += _on_disagreements(earlier.markers, discordant, conflicts)
    genotypes = Genotypes(samples, markers, calls, earlier.ploidy)
    return Merged(genotypes, alignment, list(repeats.values()), conflicts, warnings)


def _stacked_calls(
    earlier: Genotypes,
    later: Genotypes,
    matching: Matching,
    new: np.ndarray,
    repeats: dict[str, Repeat],
    discordant: np.ndarray,
) -> tuple[list[str], np.ndarray, int]:
    """Both batches' samples, their calls at the earlier and the `new` markers, and the number of calls in conflict."""
    shape = len(earlier.samples) + len(later.samples), len(earlier.markers) + len(new)
    calls = np.empty(shape, np.result_type(earlier.calls, later.calls))
    samples = list(earlier.samples)
    calls[: len(samples), : len(earlier.markers)] = earlier.calls
    calls[: len(samples), len(earlier.markers) :] = MISSING
    row_of = {id: row for row, id in enumerate(earlier.samples)}
    conflicts = 0
    for block in blocks(len(later.samples), 256):
        incoming = np.hstack([matching.calls(later, np.arange(block.start, block.stop)), later.calls[block][:, new]])
        incoming[:, discordant] = MISSING
        for id, row in zip(later.samples[block], incoming, strict=True):
            if id in repeats and not repeats[id].possible_swap:
                known = calls[row_of[id]]
                differing = _differing(known, row)
                conflicts += int(np.count_nonzero(differing))
                known[:] = np.where(differing, MISSING, np.where(known < 0, row, known))
            else:
                calls[len(samples)] = row
                samples.append(repeats[id].kept_as if id in repeats else id)
    return samples, calls[: len(samples)], conflicts


def _on_disagreements(markers: Markers, discordant: np.ndarray, conflicts: int) -> list[Notice]:
    """Warnings of the markers and the calls at which repeated samples disagree."""
    warnings = []
    if len(discordant):
        warnings.append(
            Notice(
                "discordant_markers",
                "At {count} markers many repeated samples disagree, so the earlier calls stand and this batch's "
                "are missing: {markers}.",
                count=len(discordant),
                markers=[markers.names[marker] for marker in discordant],
            )
        )
    if conflicts:
        warnings.append(
            Notice(
                "conflicting_calls",
                "{calls:,} calls of repeated samples disagree with the earlier ones, and are now missing.",
                calls=conflicts,
            )
        )
    return warnings


def _unmerged(earlier: Genotypes, later: Genotypes, matching: Matching, repeats: list[Repeat]) -> list[Notice]:
    """Return warnings of the samples, phases and markers that could not be joined."""
    warnings = []
    swaps = [repeat.kept_as for repeat in repeats if repeat.possible_swap]
    if swaps:
        warnings.append(
            Notice(
                "possible_swaps",
                "{count} samples disagree with their earlier calls, and may be swapped. They are kept apart, as "
                "{samples}, and scores will join the earlier calls.",
                count=len(swaps),
                samples=swaps,
            )
        )
    if earlier.phases is not None or later.phases is not None:
        warnings.append(
            Notice("phase_lost", "The merged dataset has no phase. Plan crosses from the phased file itself.")
        )
    if matching.counts.conflicting:
        warnings.append(
            Notice(
                "conflicting_alleles",
                "At {markers} markers its alleles do not fit, so its calls there are missing.",
                markers=matching.counts.conflicting,
            )
        )
    return warnings


def _require_shared_markers(earlier: Genotypes, later: Genotypes, matching: Matching, join_panels: bool) -> None:
    """Without them the batches' plants would seem unrelated, and nothing shows that one ID is one plant."""
    matched = matching.counts.matched
    unfit = matching.counts.conflicting + matching.counts.ambiguous
    if matched:
        shared = Notice("few_usable_markers", "only {markers} usable markers", markers=matched)
    else:
        shared = Notice("no_usable_marker", "no usable marker")
    if unfit > matched:
        raise DataError(
            "alleles_do_not_fit",
            "The batches share {shared}: at {unfit} their alleles do not fit. Code them alike or, if this one is on "
            "the other strand, set `strand` to {strand}.",
            shared=shared,
            unfit=unfit,
            strand="`opposite`",
        )
    if matched >= MIN_SHARED_MARKERS * min(len(earlier.markers), len(later.markers)):
        return
    can_join = matched or not set(earlier.samples).isdisjoint(later.samples)
    if join_panels and can_join:
        return
    remedy = Notice(
        "join_panels", " If they are different panels, and equal IDs are the same plants, set `join_panels`."
    )
    raise DataError(
        "too_few_shared_markers",
        "The batches share {shared}: one has {earlier:3} and the other {later:3}. Markers match by name, or else by "
        "chromosome and base pair.{remedy}",
        shared=shared,
        earlier=earlier.markers.names,
        later=later.markers.names,
        remedy=remedy if can_join else "",
    )


def _repeats(
    earlier: Genotypes, later: Genotypes, matching: Matching, min_concordance: float
) -> tuple[dict[str, Repeat], np.ndarray]:
    """The samples that both have, by ID; and the markers at which a third of them disagree, and three at least."""
    row_of = {id: row for row, id in enumerate(earlier.samples)}
    taken = {*earlier.samples, *later.samples}
    swaps = count()
    repeats = {}
    compared, differing = np.zeros((2, len(earlier.markers)), int)
    for row, id in enumerate(later.samples):
        if id not in row_of:
            continue
        known = earlier.calls[row_of[id]]
        [incoming] = matching.calls(later, np.array([row]))
        repeats[id] = _compare(id, known, incoming, min_concordance, taken)
        if not repeats[id].possible_swap:
            compared += (known >= 0) & (incoming >= 0)
            differing += _differing(known, incoming)
        elif next(swaps) < MOST_SEARCHED:
            repeats[id].resembles = _lookalike(earlier, incoming, min_concordance)
    return repeats, np.flatnonzero(differing >= np.maximum(compared / DIFFERING_ONE_IN, MIN_DIFFERENCES))


def _refuse_namesakes(repeats: list[Repeat]) -> None:
    """Batches that are each numbered from 1 share IDs but no plants, and scores would join the wrong ones."""
    swaps = [repeat for repeat in repeats if repeat.possible_swap]
    if len(swaps) >= MANY_SWAPS and len(swaps) > len(repeats) / 2:
        raise DataError(
            "same_ids_for_other_plants",
            "{count} of the {repeated} repeated samples agree with their earlier calls at only about "
            "{concordance:.0%} of markers: {samples}. If they are other plants, give them "
            "IDs of their own, here and in their scores. If the calls are just noisy, lower `min_concordance`.",
            count=len(swaps),
            repeated=len(repeats),
            concordance=np.median([swap.concordance or 0 for swap in swaps]),
            samples=[swap.id for swap in swaps],
        )


def is_possible_swap(agreeing: int, compared: int, min_concordance: float) -> bool:
    """Return whether two sets of calls differ too much for one plant. One or two wrong calls never do."""
    return agreeing < min_concordance * compared and compared - agreeing >= MIN_DIFFERENCES


def _agreement(one: np.ndarray, other: np.ndarray) -> tuple[int, int]:
    """How many calls agree, of how many."""
    compared = int(np.count_nonzero((one >= 0) & (other >= 0)))
    return compared - int(np.count_nonzero(_differing(one, other))), compared


def _compare(id: str, one: np.ndarray, other: np.ndarray, min_concordance: float, taken: set[str]) -> Repeat:
    agreeing, compared = _agreement(one, other)
    swap = is_possible_swap(agreeing, compared, min_concordance)
    name = id
    if swap:
        numbered = (f"{id} ({number})" for number in count(2))
        name = next(each for each in numbered if each not in taken)
        taken.add(name)
    concordance = agreeing / compared if compared else None
    return Repeat(id=id, compared=compared, concordance=concordance, possible_swap=swap, kept_as=name)


def _differing(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return (one >= 0) & (other >= 0) & (np.abs(one - other) > 0.5)


def _lookalike(earlier: Genotypes, calls: np.ndarray, min_concordance: float) -> str | None:
    """Return the earlier sample that agrees best with these calls, if any agrees well enough."""
    columns = np.flatnonzero(calls >= 0)
    columns = columns[:: len(columns) // 1000 + 1]
    agreeing, compared = np.array([_agreement(row[columns], calls[columns]) for row in earlier.calls]).T
    shares = agreeing / np.maximum(compared, MIN_SHARED_CALLS)
    return earlier.samples[shares.argmax()] if shares.max() >= min_concordance else None


def joined_markers(
    earlier: Markers, later: Markers, matching: Matching, new: np.ndarray, strand: Strand | None
) -> tuple[Markers, list[Notice]]:
    """Return the earlier markers and the later's `new` ones, with gaps in alleles and map filled; and warnings."""
    counted, other = list(earlier.counted), list(earlier.other)
    for marker in np.flatnonzero(matching.usable & ~matching.has(AlleleFit.UNVERIFIED)).tolist():
        theirs = in_our_terms(later, matching, marker)
        counted[marker] = counted[marker] or theirs[0]
        other[marker] = other[marker] or theirs[1]
    added = later.take(new)
    if strand == "opposite":
        added = added.with_alleles(list(map(complement, zip(added.counted, added.other, strict=True))))
    markers = replace(
        Markers.named(earlier.names + added.names),
        counted=counted + added.counted,
        other=other + added.other,
        observed=np.concatenate([earlier.undeclared, added.undeclared]),
    )
    in_earlier = np.append(np.arange(len(earlier)), np.full(len(new), -1))
    in_later = np.append(matching.columns, new)
    return _merged_map(_placed_by(markers, earlier, in_earlier), _placed_by(markers, later, in_later))


def _placed_by(markers: Markers, source: Markers, columns: np.ndarray) -> Markers:
    """Return the markers on the source's map. `columns` has the source's marker for each, or -1."""
    return replace(
        markers,
        chromosomes=[source.chromosomes[column] if column >= 0 else "" for column in columns.tolist()],
        positions=np.append(source.positions, np.nan)[columns],
        map_unit=source.map_unit,
        centimorgans=None if source.centimorgans is None else np.append(source.centimorgans, np.nan)[columns],
    )


def _merged_map(earlier: Markers, later: Markers) -> tuple[Markers, list[Notice]]:
    """Return one map of the same markers, and warnings. Parts of one map are joined; of two, the fuller is kept."""
    in_earlier = _placed(earlier)
    in_later = _placed(later)
    if not in_later.any():
        unknown = (np.array(earlier.chromosomes) == "") & np.isnan(earlier.positions)
        return _filled(earlier, later, unknown), []  # it may still name chromosomes
    if not in_earlier.any():
        return later, []
    if _are_one_map(earlier, later, in_earlier & in_later):
        whole = _filled(earlier, later, in_later & ~in_earlier)
        if later.centimorgans is None:
            return whole, []
        genetic, warnings = _merged_map(_genetic(earlier), _genetic(later))
        return replace(whole, centimorgans=genetic.positions), warnings
    keep_later = in_later.sum() > in_earlier.sum()
    warning = Notice(
        "different_maps",
        "Its map, which places {later:,} markers, differs from the earlier one, which places {earlier:,}. "
        "Only the {kept} is kept.",
        later=in_later.sum(),
        earlier=in_earlier.sum(),
        kept="later" if keep_later else "earlier",
    )
    return later if keep_later else earlier, [warning]


def _placed(markers: Markers) -> np.ndarray:
    """Return which markers have a place. A chromosome whose markers are all at 0 has no map."""
    chromosomes = np.array(markers.chromosomes)
    return np.isfinite(markers.positions) & np.isin(chromosomes, chromosomes[markers.positions > 0])


def _are_one_map(earlier: Markers, later: Markers, in_both: np.ndarray) -> bool:
    """Return whether the maps agree at the markers that both place or, if there are none, in their units."""
    if not in_both.any():
        return _units(earlier) == _units(later)
    chromosomes = [[chromosome_key(name) for name in side.chromosomes] for side in (earlier, later)]
    same = np.equal(chromosomes[0], chromosomes[1]) & np.isclose(
        earlier.positions, later.positions, POSITION_SHARE, POSITION_SLACK
    )
    return bool(same[in_both].mean() >= SAME_MAP)


def _units(markers: Markers) -> set[str]:
    """Return the units that the stored positions may be in."""
    if markers.in_base_pairs:
        return {"bp"}
    return {markers.map_unit} if markers.map_unit else set(likely_units(markers.positions))


def _genetic(markers: Markers) -> Markers:
    """The map in cM that came beside the physical one, if any did."""
    positions = np.full(len(markers), np.nan) if markers.centimorgans is None else markers.centimorgans
    return replace(markers, positions=positions, map_unit="cM", centimorgans=None)


def _filled(earlier: Markers, later: Markers, gaps: np.ndarray) -> Markers:
    """Return the earlier map, with its `gaps` filled from the later one."""
    spelling = {chromosome_key(name): name for name in earlier.chromosomes if name}
    chromosomes = list(earlier.chromosomes)
    for marker in np.flatnonzero(gaps).tolist():
        name = later.chromosomes[marker]
        chromosomes[marker] = spelling.get(chromosome_key(name), name)
    positions = np.where(gaps, later.positions, earlier.positions)
    unit = later.map_unit if later.rounded and gaps.any() else earlier.map_unit or later.map_unit
    return replace(earlier, chromosomes=chromosomes, positions=positions, map_unit=unit)
