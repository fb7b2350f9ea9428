"""What a training knows of each plant's trait: a value, its weight and covariates, and the raw scores behind it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from models.base.errors import DataError
from models.base.notices import Notice
from models.fitting.observations import Observations
from models.fitting.scores import Factor, Scores
from models.numerics.levels import count, crossed, indicators, nests
from models.trials.adjustment import Components, adjust
from models.trials.design import Design, Term, Trial
from models.trials.groupings import GroupTest
from models.trials.records import Records
from models.trials.score_sheet import GROUP, ScoreSheet
from models.trials.trait import ScoreScale, Trait
from models.trials.unfitted_columns import UnfittedColumns

MAX_COVARIATES = 200  # a design with more columns than this, or than half the plants, is adjusted for beforehand


@dataclass(frozen=True)
class PlantValues:
    observations: Observations  # one for each plant
    scores: Scores | None  # of an ordinal or binary trait
    trait: Trait
    score_scale: ScoreScale
    components: Components | None
    warnings: list[str]


def plant_values(
    sheet: ScoreSheet, ids: list[str], design: Design | None, test: GroupTest, progress: Callable[[float], None]
) -> PlantValues:
    """Return an observation for each of these plants, from its records and the design.

    A design is fitted to every record, since checks connect trials whether or not they were genotyped.
    """
    trait = sheet.scoring
    assert isinstance(trait, Trait)
    sheet = sheet if design else sheet.of_plants(ids)
    unfitted = UnfittedColumns.of(sheet, design or _implied_design(sheet))
    records = unfitted.records
    warnings = unfitted.warnings
    if sheet.is_adjusted and trait.type != "continuous":
        trait = _as_continuous(trait)
        warnings.append(Notice("adjusted_values_continuous", "Adjusted values are no scores: fitted as continuous."))

    trial = records.trial
    numbers = sheet.numbers_among(ids)
    chosen = numbers >= 0
    adjustment = None
    if _is_one_stage(trial, len(ids)):
        observations = _of_plants(trial.y, trial.weights, chosen, _covariates(trial, chosen))
    elif design is None and unfitted.layout.is_empty and trial.is_balanced:
        means = np.bincount(trial.plants, trial.y) / np.bincount(trial.plants)
        observations = Observations.of(means)
    else:
        adjustment = adjust(trial, progress)
        warnings += adjustment.warnings
        observations = _of_plants(adjustment.values, adjustment.weights, chosen, _unlinked_groups(trial, chosen))

    y = observations.value
    covariate_effects = np.linalg.lstsq(observations.covariates, y)[0]
    without_covariates = y - observations.covariates @ covariate_effects
    unfitted.refuse_unlike_groups(np.flatnonzero(chosen), without_covariates, test)
    if design is None and trait.combine is None:
        unfitted.refuse_repeated_scores()

    score_scale = records.score_scale(sheet)
    trait = trait.checked(sheet.scores, y, score_scale)
    trait = trait.model_copy(update={"season_days": records.season_days})
    random = adjustment.random if adjustment else []
    scores = None if trait.type == "continuous" else _raw_scores(sheet, trait, records, random, numbers)
    components = adjustment.components if adjustment else None
    return PlantValues(observations, scores, trait, score_scale, components, warnings)


def _of_plants(values: np.ndarray, weights: np.ndarray, chosen: np.ndarray, covariates: np.ndarray) -> Observations:
    return Observations.of(values[chosen], weight=weights[chosen], covariates=covariates)


def _unlinked_groups(trial: Trial, chosen: np.ndarray) -> np.ndarray:
    """Covariates for the parts of a trial that no plant links, so that the markers compare what the records cannot."""
    groups = crossed(trial.groups[chosen])
    if count(groups) - 1 > _most_covariates(len(groups)):
        return np.zeros((len(groups), 0))
    return _centred(indicators(groups))


def _implied_design(sheet: ScoreSheet) -> Design:
    return Design(fixed=[GROUP] if GROUP in sheet.phenotypes.columns else [])


def _as_continuous(trait: Trait) -> Trait:
    if trait.type == "binary":
        raise DataError(
            "adjusted_values_not_binary",
            "{column!r} holds adjusted values, which are not binary. Leave out `trait.type` and set "
            "`trait.resistant_at` to the better score, or train on the parent dataset with a `design`.",
            column=trait.columns[0],
        )
    return trait.model_copy(update={"type": "continuous", "levels": None})


def _is_one_stage(trial: Trial, plants: int) -> bool:
    """Whether the genomic model can fit the design itself."""
    columns = len(trial.covariates) + sum(count(term.levels) - 1 for term in trial.fixed if term.role != "plant")
    only_plant = all(term.role == "plant" for term in trial.random)
    return not trial.replicated and only_plant and columns <= _most_covariates(plants)


def _most_covariates(plants: int) -> int:
    return min(MAX_COVARIATES, plants // 2)


def _covariates(trial: Trial, records: np.ndarray) -> np.ndarray:
    factors = [crossed(term.levels[records]) for term in trial.fixed if term.role != "plant"]
    return _centred(np.column_stack([trial.slopes[records], *map(indicators, factors)]))


def _centred(columns: np.ndarray) -> np.ndarray:
    varying = columns[:, np.ptp(columns, axis=0) > 0]
    return varying - varying.mean(axis=0)


def _raw_scores(sheet: ScoreSheet, trait: Trait, records: Records, random: list[Term], numbers: np.ndarray) -> Scores:
    """A plot's maximum is a score. Its mean is not, so the evaluations stand in for it, and the plot is a factor."""
    trial = records.trial
    values, _ = records.averaged(sheet)
    record = records.of_score if trait.combine == "mean" else np.arange(len(trial.y))
    order = np.lexsort((values, record))
    order = order[numbers[trial.plants[record[order]]] >= 0]
    values = values[order]
    record = record[order]
    plants = numbers[trial.plants[record]]

    def factors(terms: list[Term], is_random: bool) -> list[Factor]:
        every = [crossed(term.levels[record]) for term in terms if term.role in ("removed", "error")]
        return [Factor(levels, is_random) for levels in every if count(levels) > 1]

    effects = factors(trial.fixed, False) + factors(random, True)
    if count(plants) < len(plants):
        effects.append(Factor(plants, True))
    plots = crossed(record)
    if count(plots) < len(plots) and not nests(plants, plots):
        effects.append(Factor(plots, True))
    weights = trial.weights[record] / trial.weights[record].mean()
    return Scores(trait.scale(sheet.scores), values, plants, weights, _centred(trial.slopes[record]), effects)
