"""Choosing which plants to keep: rank the candidates by an index, cull, and take the best within a cap on families."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from models.base.errors import DataError
from models.base.notices import Notice
from models.breeding.index import (
    Figure,
    Index,
    IndexComponent,
    ScoredTrait,
    Units,
    reasons_against,
    trained_apart,
    trait_columns,
)
from models.genotypes.alignment import AlleleSettings
from models.genotypes.genotypes import Genotypes
from models.genotypes.plants import Plants
from models.numerics.kmeans import squared_distances
from models.numerics.threads import blocks

MOST_MARKERS = 1000  # evenly spread, which is enough to tell a stranger
MOST_PLANTS = 1000  # likewise
SELECTED_ONE_IN = 10  # plants, where no count is given: a usual intensity


Purpose = Literal["clones", "parents"]


@dataclass(frozen=True)
class TraitGain:
    """Means of one trait, in its own units. A mean of no plants is None."""

    selected: float | None
    candidates: float | None
    checks: float | None
    expected_gain: float | None  # selected less candidates, in the better direction
    mean_reliability: float | None  # of the selected
    weight: float  # as given, or as desired gains need it
    response: float | None  # the gain for a standard deviation of the index


@dataclass(frozen=True)
class Ranking:
    """What was decided of each plant, and what the selected ones promise."""

    columns: dict[str, np.ndarray]  # a row for each plant, the best first
    counts: dict[str, int]  # of each decision
    gains: list[TraitGain]
    relationship_of_selected: float | None
    relationship_of_candidates: float | None
    families_selected: int
    far_from_training: int  # of the selected
    warnings: list[Notice]


def select(
    candidates: Genotypes,
    traits: list[ScoredTrait],
    allele_settings: AlleleSettings,
    *,
    purpose: Purpose = "clones",
    units: Units = "genetic_sd",
    count: int | None = None,
    min_reliability: float = 0,
    family_of: dict[str, str] | None = None,
    max_per_family: int | None = None,
    checks: Sequence[str] = (),
) -> Ranking:
    """Return the best `count` candidates, or the best tenth, in a ranking of them all.

    Clones are ranked by their values, and parents by their breeding values. `checks` are shown, and never selected.
    """
    figure: Figure = "value" if purpose == "clones" else "breeding_value"
    weighed = [_in_trait_units(trait, figure) if units == "trait" else figure for trait in traits]
    index = Index.of(traits, weighed, units, checks)
    traits = index.traits
    ids = index.ids
    order = index.best_first()
    reasons = reasons_against(traits, min_reliability)
    decisions = np.select(
        [np.isin(ids, checks), np.isnan(index.values), reasons != ""], ["check", "unscored", "culled"], "reserve"
    ).astype(object)
    competing = ~np.isin(decisions, ["check", "unscored"])

    family_of = family_of or {}
    families = [family_of.get(id, "") for id in ids]
    wanted = count or max(round(competing.sum() / SELECTED_ONE_IN), 1)
    taken, passed_over = take_best(order[decisions[order] == "reserve"], families, wanted, max_per_family)
    decisions[taken] = "selected"
    decisions[passed_over] = "family_full"
    if max_per_family:
        _require_listed([ids[row] for row in taken], family_of)

    far = np.zeros(len(ids), bool)
    relationships = []
    for trait in traits:
        plants = trait.predictor.plants_of(candidates, allele_settings)
        far[: len(plants)] |= distances_from(trait.predictor.training_set.plants, plants) > 1
        if trait is traits[0]:
            relationships = [
                mean_relationship(plants.take(np.array(rows, int))) for rows in (taken, np.flatnonzero(competing))
            ]

    figures = trait_columns(traits, [trait.figures for trait in traits])
    columns = {
        "rank": np.where(competing, competing[order].cumsum()[order.argsort()], np.nan),
        "id": np.array(ids),
        "family": np.array(families),
        "decision": decisions.astype(str),
        "index": index.values.round(6),
        **{name: cells.round(6) for name, cells in figures.items()},
        "far_from_training": np.where(np.isnan(index.values), np.nan, far),
        "reason": reasons.astype(str),
        "reason_code": np.array([Notice.of_text(reason).code if reason else "" for reason in reasons]),
    }
    far_selected = int(np.count_nonzero(far[taken]))
    uncapped = families[: len(candidates.samples)].count("") if max_per_family else 0
    return Ranking(
        columns={name: cells[order] for name, cells in columns.items()},
        counts=Counter(decisions.tolist()),
        gains=[
            _gain(trait, figure, decisions, competing, response)
            for trait, response in zip(traits, index.responses, strict=True)
        ],
        relationship_of_selected=relationships[0],
        relationship_of_candidates=relationships[1],
        families_selected=len({families[row] for row in taken} - {""}),
        far_from_training=far_selected,
        warnings=_warnings(len(taken), wanted, far_selected, uncapped) + trained_apart(traits),
    )


def take_best(order: np.ndarray, families: list[str], count: int, cap: int | None) -> tuple[list[int], list[int]]:
    """Return the rows taken, and those passed over since their family was full. No cap applies to a blank family.

    >>> take_best(np.arange(5), ["a", "a", "", "", "b"], count=3, cap=1)
    ([0, 2, 3], [1])
    """
    taken: list[int] = []
    passed_over = []
    sizes = Counter[str]()
    for row in order.tolist():
        if len(taken) == count:
            break
        family = families[row]
        sizes[family] += 1
        if cap and family and sizes[family] > cap:
            passed_over.append(row)
        else:
            taken.append(row)
    return taken, passed_over


def mean_relationship(plants: Plants) -> float | None:
    """Return the mean kinship of the pairs: about 0.5 among full sibs, and 0 among the training plants."""
    count = len(plants)
    if count < 2:
        return None
    total = plants.transposed_times(np.ones(count))
    return float((total @ total / plants.population.scale - plants.self_kinship().sum()) / (count * (count - 1)))


def distances_from(training: Plants, candidates: Plants) -> np.ndarray:
    """Return each candidate's distance to the nearest training plant, over the median between two of those."""
    markers = np.arange(0, training.markers, math.ceil(training.markers / MOST_MARKERS))
    known = training.thinned(MOST_PLANTS).columns(markers).astype(np.float32)
    usual = np.median(squared_distances(known, known)[np.triu_indices(len(known), 1)])
    parts = (candidates.take(rows).columns(markers).astype(np.float32) for rows in blocks(len(candidates), 2000))
    return np.sqrt(np.concatenate([squared_distances(part, known).min(axis=1) for part in parts]) / max(usual, 1e-9))


def _require_listed(selected: list[str], family_of: dict[str, str]) -> None:
    unlisted = [id for id in selected if id not in family_of]
    if unlisted:
        raise DataError(
            "candidates_not_in_families",
            "{count} of the best candidates are not in the table of `families`, so they would escape "
            "`max_per_family`: {plants}. Add them to it, with a blank family for a plant that has none.",
            count=len(unlisted),
            plants=unlisted,
        )


def _in_trait_units(trait: ScoredTrait, figure: Figure) -> Figure:
    """Return the figure to use. Without dominance, a threshold model's `value` is its breeding value as a score."""
    return "value" if trait.curve and not trait.has_dominance else figure


def _gain(
    trait: ScoredTrait, figure: Figure, decisions: np.ndarray, competing: np.ndarray, response: float | None
) -> TraitGain:
    merits = trait.figures[figure]
    if trait.curve and figure == "breeding_value":  # these are liabilities, and gains are in the trait's units
        shown = _in_trait_units(trait, figure)
        component = IndexComponent.of(trait, shown, 1, "trait")
        merits = trait.predictor.sign * component.of_predictions(trait.figures[shown])
    selected = _mean(merits[decisions == "selected"])
    candidates = _mean(merits[competing])
    return TraitGain(
        selected=selected,
        candidates=candidates,
        checks=_mean(merits[decisions == "check"]),
        expected_gain=None
        if selected is None or candidates is None
        else trait.predictor.sign * (selected - candidates),
        mean_reliability=_mean(trait.figures["reliability"][decisions == "selected"]),
        weight=trait.weight,
        response=response,
    )


def _mean(figures: np.ndarray) -> float | None:
    return float(np.nanmean(figures)) if np.isfinite(figures).any() else None


def _warnings(selected: int, wanted: int, far: int, uncapped: int) -> list[Notice]:
    warnings = []
    if selected < wanted:
        warnings.append(
            Notice(
                "too_few_selected",
                "Only {selected} of the {wanted} wanted pass the limits and the cap on families.",
                selected=selected,
                wanted=wanted,
            )
        )
    if far:
        warnings.append(
            Notice(
                "far_from_training",
                "Far from the training plants, and so less sure: {count} of the selected.",
                count=far,
            )
        )
    if uncapped:
        warnings.append(
            Notice(
                "candidates_without_family",
                "{count} candidates have no family, so no cap applies to them.",
                count=uncapped,
            )
        )
    return warnings
