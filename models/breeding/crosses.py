"""A plan of crosses: choose the parents, predict the progeny of each pair, and pick the pairs.

A pair's usefulness is the mean index of those of its progeny that will be selected. Variances come from summed effects,
and so suppose that each component of the index is a line. One on a `LiabilityCurve` flattens toward the ends of its
scale. The index's spread is then rescaled by the root of the ratio of the components' summed squares on their curves
and on their lines, which is exact for one trait.

Arrays by pair are in the order of `np.triu_indices`.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import squareform

from models.base.errors import DataError
from models.base.notices import Notice
from models.breeding.index import Index, IndexComponent, ScoredTrait, reasons_against, trained_apart, trait_columns
from models.breeding.mating import Limits, coancestries, intensity, plan
from models.breeding.parents import Parents
from models.breeding.scales import TraitScale
from models.genotypes.alignment import AlleleSettings
from models.genotypes.genotypes import Genotypes
from models.numerics.tiny import TINY

ADDITIVE_ABOVE = 0.9  # of the variance of a model's values


@dataclass(frozen=True)
class TraitProgeny:
    """One trait's breeding values among the progeny of each pair."""

    component: IndexComponent
    means: np.ndarray
    predicted: np.ndarray  # the variance of their predictions
    unseen: np.ndarray  # what the uncertainty of the effects adds to it


@dataclass(frozen=True)
class PairPredictions:
    """The index among the progeny of each pair."""

    usefulness: np.ndarray
    mean: np.ndarray
    variance: np.ndarray
    variance_predicted: np.ndarray
    traits: list[TraitProgeny]


@dataclass(frozen=True)
class ProgenyGain:
    """One trait's means, in its own units, for the planned crosses and for the candidates."""

    progeny: float
    candidates: float
    expected_gain: float  # in the better direction
    share_resistant: float | None
    warnings: list[Notice]


@dataclass(frozen=True)
class PairRanking:
    """What was decided of each pair, and what the planned crosses promise."""

    columns: dict[str, np.ndarray]  # a row for each pair, the most useful first
    uses: dict[str, int]  # each planned parent's number of crosses
    expected_gain: float  # the progeny's mean index less the candidates'
    gains: list[ProgenyGain]
    mean_usefulness: float
    mean_inbreeding: float
    coancestry: float  # of the planned parents, by their use
    warnings: list[Notice]


def choose_parents(index: Index, most: int, named: list[str] | None = None) -> tuple[np.ndarray, list[Notice]]:
    """Return the rows of the best plants that pass the traits' limits, and warnings of `named` ones left out."""
    ids = index.ids
    order = index.best_first()
    reasons = reasons_against(index.traits)
    warnings = []
    if named is not None:
        wanted = set(named)
        absent = sorted(wanted - set(ids))
        if absent:
            raise DataError(
                "unknown_parents",
                "The parents {parents} are not in these genotypes, which have {samples}.",
                parents=absent,
                samples=ids,
            )
        order = np.array([row for row in order if ids[row] in wanted], int)
        if np.isnan(index.values[order]).any():
            last = order[-1]  # the unscored come last
            raise DataError(
                "unscored_parent",
                "The parent {parents} cannot be scored. {cause}",
                parents=[ids[last]],
                cause=reasons[last],
            )
        culled = [ids[row] for row in order if reasons[row]]
        if culled:
            warnings.append(
                Notice(
                    "culled_parents",
                    "{count} parents fail a trait's limit, and are left out: {parents}.",
                    count=len(culled),
                    parents=culled,
                )
            )
    rows = order[reasons[order] == ""]
    if len(rows) < 2:
        raise DataError(
            "too_few_parents",
            "A cross needs two parents, and {count} can be scored and pass the traits' limits.",
            count=len(rows),
        )
    if named and len(rows) > most:
        warnings.append(
            Notice(
                "too_many_parents",
                "Only the best {paired} of the {count} selected plants were paired.",
                paired=most,
                count=len(rows),
            )
        )
    return rows[:most], warnings


def predict_pairs(
    parents: Parents,
    index: Index,
    share_selected: float = 0.1,
    by_trials: bool = True,
    progress: Callable[[float], None] = lambda share: None,
) -> PairPredictions:
    """Return the mean, variance and usefulness of each pair's progeny, for an index of breeding values.

    Progeny selected `by_trials` are chosen on their true merit, and others on their predictions. Effects add up before
    they are squared, since traits share loci. The errors of traits that were fitted together covary as that fit says,
    and those of models trained apart are taken as independent.
    """
    segregation = parents.segregation
    pairs = np.triu_indices(len(parents.rows), 1)
    weighted_effects = [
        each.slope * model.effects() for each, model in zip(index.components, parents.models, strict=True)
    ]
    predicted = segregation.variances(np.sum(weighted_effects, 0))[pairs].astype(np.float64)
    whole = predicted.copy()
    traits: list[TraitProgeny] = []

    def trait_progress(share: float) -> None:
        progress((len(traits) + share) / len(index.traits))

    for trait, component, model in zip(index.traits, index.components, parents.models, strict=True):
        seen = (
            segregation.variances(model.effects())[pairs] if len(index.traits) > 1 else predicted / component.slope**2
        )
        unseen = segregation.uncertainties(model.covariance(), trait_progress)[pairs] * component.stretch**2
        if not trait.joint_training:
            whole += unseen * component.slope**2
        breeding_values = trait.figures["breeding_value"][parents.rows]
        midparents = (breeding_values[pairs[0]] + breeding_values[pairs[1]]) / 2
        traits.append(TraitProgeny(component, midparents, seen, unseen))
    for places, uncertainty in index.joint_uncertainties().items():
        covariance = parents.models[places[0]].covariance(uncertainty)
        whole += segregation.uncertainties(covariance, lambda share: progress(1))[pairs]

    means = np.sum([trait.component.of_predictions(trait.means, trait.predicted) for trait in traits], 0)
    selectable = (whole if by_trials else predicted) * _flattening(traits, by_trials, share_selected)
    return PairPredictions(
        usefulness=means + intensity(share_selected) * np.sqrt(selectable),
        mean=means,
        variance=whole * _flattening(traits, whole=True),
        variance_predicted=predicted * _flattening(traits, whole=False),
        traits=traits,
    )


def plan_crosses(
    candidates: Genotypes,
    index: Index,
    parents: Parents,
    predictions: PairPredictions,
    limits: Limits,
    allele_settings: AlleleSettings,
) -> PairRanking:
    """Return the best crosses within the limits, in a ranking of all pairs."""
    plants = index.traits[0].predictor.plants_of(candidates, allele_settings, parents.rows)
    coancestry = coancestries(plants)
    ids = np.array([index.ids[row] for row in parents.rows])
    first, second = np.triu_indices(len(ids), 1)
    inbreeding = coancestry[first, second]
    chosen = plan(squareform(predictions.usefulness), squareform(predictions.variance), coancestry, limits)
    warnings = _check_count(len(chosen), limits.count, inbreeding) + trained_apart(index.traits)
    planned = np.isin(first * len(ids) + second, [one * len(ids) + other for one, other in chosen])

    figures = []
    gains = []
    for trait, progeny in zip(index.traits, predictions.traits, strict=True):
        scale = TraitScale.of(trait.predictor, trait.curve)
        figures.append(_on_trait_scale(progeny, scale))
        gains.append(_gain(trait, scale, figures[-1], planned, scored=np.isfinite(index.values)))
    columns = {
        "parent_1": ids[first],
        "parent_2": ids[second],
        "decision": np.select([planned, limits.allow(inbreeding)], ["planned", "reserve"], "too_related"),
        "usefulness": predictions.usefulness,
        "mean": predictions.mean,
        "variance": predictions.variance,
        "variance_predicted": predictions.variance_predicted,
        "inbreeding": inbreeding,
        **trait_columns(index.traits, figures),
    }
    order = np.argsort(-predictions.usefulness, kind="stable")
    used = np.ravel(chosen)
    return PairRanking(
        columns={"rank": np.arange(1.0, len(order) + 1)} | {name: cells[order] for name, cells in columns.items()},
        uses=dict(Counter(ids[used].tolist()).most_common()),
        expected_gain=float(predictions.mean[planned].mean() - np.nanmean(index.values)),
        gains=gains,
        mean_usefulness=float(predictions.usefulness[planned].mean()),
        mean_inbreeding=float(inbreeding[planned].mean()),
        coancestry=float(coancestry[np.ix_(used, used)].mean()),
        warnings=warnings,
    )


def _flattening(traits: list[TraitProgeny], whole: bool, share: float = 1) -> np.ndarray:
    """Return what the curves multiply the index's variance by: 1 if there are none.

    A curve also skews a family. So for a selected `share`, a component's SD is the one that its differential implies.
    """
    on_lines = []
    on_curves = []
    for trait in traits:
        component = trait.component
        unseen = trait.unseen if whole else 0.0
        on_lines.append(component.slope**2 * (trait.predicted + unseen))
        if not component.curve:
            on_curves.append(on_lines[-1])
            continue
        if share < 1:
            sign = 1 if component.slope > 0 else -1
            sds = component.curve.differentials(trait.means, trait.predicted, unseen, sign, share) / intensity(share)
        else:
            sds = component.curve.sds(trait.means, trait.predicted, unseen)
        on_curves.append((component.slope * component.stretch * sds) ** 2)
    return np.sum(on_curves, 0) / np.maximum(np.sum(on_lines, 0), TINY, dtype=np.float64)


def _check_count(found: int, wanted: int, inbreeding: np.ndarray) -> list[Notice]:
    """Refuse a plan with no crosses, and return a warning for one with too few."""
    if not found:
        raise DataError(
            "all_pairs_too_related",
            "No pair is within `max_inbreeding`: the least is {least:.3f}. Raise it, or add parents.",
            least=inbreeding.min(),
        )
    if found >= wanted:
        return []
    warning = Notice(
        "too_few_crosses",
        "Only {found} of the {wanted} crosses wanted were found within the limits. Add parents, or "
        "raise `max_per_parent` or any `max_inbreeding`.",
        found=found,
        wanted=wanted,
    )
    return [warning]


def _on_trait_scale(progeny: TraitProgeny, scale: TraitScale) -> dict[str, np.ndarray]:
    """Return one trait's columns of the table of pairs."""
    columns = {
        "value": scale.mean_values(progeny.means, progeny.predicted),
        "sd": scale.sds(progeny.means, progeny.predicted, progeny.unseen),
    }
    shares = scale.shares_resistant(progeny.means, progeny.predicted)
    return columns if shares is None else columns | {"share_resistant": shares}


def _gain(
    trait: ScoredTrait, scale: TraitScale, columns: dict[str, np.ndarray], planned: np.ndarray, scored: np.ndarray
) -> ProgenyGain:
    means = {name: float(cells[planned].mean()) for name, cells in columns.items()}
    candidates = float(scale.values(trait.figures["breeding_value"][scored]).mean())
    warnings = []
    if scale.additive_share < ADDITIVE_ABOVE or trait.has_dominance:
        warnings.append(
            Notice(
                "only_additive_effects",
                "{trait}: Only additive effects are used, so heterosis and the like are left out.",
                trait=trait.name,
            )
        )
    return ProgenyGain(
        progeny=means["value"],
        candidates=candidates,
        expected_gain=trait.predictor.sign * (means["value"] - candidates),
        share_resistant=means.get("share_resistant"),
        warnings=warnings,
    )
