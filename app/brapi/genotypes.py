"""A variant set as genotypes."""

from collections import Counter, defaultdict
from dataclasses import replace
from itertools import count as numbers

import numpy as np

from app.brapi.dosages import SingleDigit, decode
from app.brapi.germplasm import IdFrom, call_set_ids
from app.brapi.grid import Grid, Progress, fill
from app.brapi.paging import KEYS, pages, record, truncated
from app.brapi.replies import LONGEST_TITLE, Json, count, rows_of, text, texts
from app.brapi.server import Server
from app.formats.notes import Understood, combined
from models.base.errors import DataError
from models.base.notices import Notice
from models.genotypes.genotypes import MISSING, Genotypes, Markers
from models.genotypes.merging import is_possible_swap

LEAST_CONCORDANCE = 0.95
LEAST_DISPUTE = 0.5  # of a copy: dosages that are closer round to the same call
LISTING_SHARE = 0.1  # of the progress bar
CALLS_SHARE = 0.85


def read_variant_set(
    server: Server, id: str, id_from: IdFrom, ploidy: int | None, single_digit: SingleDigit | None, progress: Progress
) -> tuple[str, Genotypes, Understood]:
    """Return a variant set's name, its genotypes, and how they were understood."""
    variant_set = record(server, "variantsets", id)
    call_sets = _members(server, "callsets", id, count(variant_set, "callSetCount"))
    plants, warnings = call_set_ids(server, id, list(call_sets.values()), id_from)
    variants = _members(server, "variants", id, count(variant_set, "variantCount"))
    markers, multiallelic = markers_of(list(variants.values()), first_position=1 if server.is_breedbase else 0)
    grid = Grid(list(variants), list(call_sets))
    del variants
    progress(LISTING_SHARE)
    way = fill(grid, server, id, lambda share: progress(LISTING_SHARE + CALLS_SHARE * share))
    genotypes, notes = decode(grid, markers, multiallelic, ploidy, single_digit)
    genotypes, repeats = reconciled(genotypes, plants)
    name = text(variant_set, "variantSetName")[:LONGEST_TITLE] or id
    source = Understood(variant_set=id, read_by=way, ploidy=genotypes.ploidy, coding_declared=single_digit is not None)
    return name, genotypes, combined(Understood(warnings=warnings), notes, source, Understood(warnings=repeats))


def markers_of(variants: list[Json], first_position: int) -> tuple[Markers, np.ndarray]:
    """Return the markers, and which are multi-allelic. `first_position` is the `start` of a first base."""
    ids = [text(row, "variantDbId") for row in variants]
    names = [_name(row) or id.rpartition("§")[2] for row, id in zip(variants, ids, strict=True)]
    uses = Counter(names)
    names = [name if uses[name] == 1 else id for name, id in zip(names, ids, strict=True)]
    alternates = [_alleles(texts(row, "alternateBases") or texts(row, "alternate_bases")) for row in variants]
    starts = np.array([count(row, "start") for row in variants], np.float64)
    markers = Markers(
        names if len(set(names)) == len(names) else ids,
        [alleles[0] if alleles else "" for alleles in alternates],
        [text(row, "referenceBases").strip(".").upper() for row in variants],
        [text(row, "referenceName") for row in variants],
        starts + 1 - first_position,
    )
    return markers, np.array([len(alleles) > 1 for alleles in alternates])


def reconciled(genotypes: Genotypes, plants: list[str]) -> tuple[Genotypes, list[Notice]]:
    """Return a sample for each plant, and warnings. A repeated call stands unless another contradicts it.

    Call sets that seem to be of different plants stay apart. Nothing says which is right, so none takes the name.
    """
    rows_of_plant = defaultdict(list)
    for row, plant in enumerate(plants):
        rows_of_plant[plant].append(row)
    if len(rows_of_plant) == len(plants):
        return replace(genotypes, samples=plants), []
    samples: list[tuple[str, np.ndarray]] = []
    joined = []
    discordant = []
    lost = 0
    for plant, rows in rows_of_plant.items():
        if len(rows) == 1:
            samples.append((plant, genotypes.calls[rows[0]]))
            continue
        repeats = genotypes.calls[rows]
        called = repeats >= 0
        times_called = called.sum(axis=0)
        highest = repeats.max(axis=0)
        disputed = (called & (highest - repeats >= LEAST_DISPUTE)).any(axis=0)
        compared = int((times_called > 1).sum())
        if is_possible_swap(compared - int(disputed.sum()), compared, LEAST_CONCORDANCE):
            free = (name for number in numbers(1) if (name := f"{plant}#{number}") not in rows_of_plant)
            samples += zip(free, repeats, strict=False)
            discordant.append(plant)
        else:
            means = repeats.sum(axis=0, where=called) / times_called.clip(1)
            samples.append((plant, np.where(disputed | (highest < 0), MISSING, means).astype(repeats.dtype)))
            joined.append(plant)
            lost += int(disputed.sum())
    names, calls = zip(*samples, strict=True)
    return replace(genotypes, samples=list(names), calls=np.stack(calls)), _on_call_sets(joined, lost, discordant)


def _on_call_sets(joined: list[str], lost: int, discordant: list[str]) -> list[Notice]:
    """Warnings of plants whose call sets were joined, at the cost of `lost` calls, and of those kept apart."""
    warnings = []
    if joined:
        warnings.append(
            Notice(
                "call_sets_joined",
                "{count} germplasm have several call sets, which are joined: {plants}. "
                "The {calls} calls on which they disagree are missing.",
                count=len(joined),
                plants=joined,
                calls=lost,
            )
        )
    if discordant:
        warnings.append(
            Notice(
                "discordant_call_sets",
                "The call sets of {count} germplasm agree at under {concordance:.0%} of markers: "
                "{plants}. They are kept apart, with #1, #2 and so on after the name, and join no scores.",
                count=len(discordant),
                concordance=LEAST_CONCORDANCE,
                plants=discordant,
            )
        )
    return warnings


def _members(server: Server, entity: str, variant_set: str, declared: int | None) -> dict[str, Json]:
    """Return a variant set's call sets or variants by ID. Refuse none, or fewer than were declared."""
    replies = pages(server, entity, {"variantSetDbId": variant_set})
    members = {id: row for reply in replies for row in rows_of(reply) if (id := text(row, KEYS[entity]))}
    if len(members) < (declared or 0):
        raise truncated(entity, len(members), declared or 0)
    if not members:
        raise DataError(
            "empty_variant_set",
            "The variant set {variant_set!r} has no {entity}. Choose another `variant_set`.",
            variant_set=variant_set,
            entity=entity,
        )
    return members


def _name(variant: Json) -> str:
    return next((name for name in texts(variant, "variantNames") if name != "."), "")


def _alleles(bases: list[str]) -> list[str]:
    return [allele for each in bases for allele in each.upper().split(",") if allele not in ("", ".")]
