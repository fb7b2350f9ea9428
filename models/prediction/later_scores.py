"""Judging a model's predictions by the scores that came later."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import compress

import numpy as np

from models.base.errors import DataError
from models.base.notices import Notice
from models.cells.ids import near_matches, suggestion
from models.genotypes.relatives import MIN_SHARED_CALLS
from models.prediction.predictor import Predictor
from models.trials.design import Design
from models.trials.groupings import PredictionTest
from models.trials.plant_values import plant_values
from models.trials.score_sheet import ScoreSheet
from models.trials.trait import ScoreScale, Trait
from models.validation.judgement import RealisedAccuracy, judge

SUSPECT_GAIN = 0.15  # of predictive ability
MIN_PLANTS = 5  # with fewer, the interval of a correlation spans nearly all values
MOST_REVISED = 0.1  # a larger share was not just genotyped again
SAME_PREDICTION = 1e-4  # a relative difference that rounding explains


@dataclass(frozen=True)
class KeptPrediction:
    value: float
    resistant: bool | None
    breeding_value: float  # not rounded
    environments: dict[str, float]  # the value in each, if the model has any


def judge_by_later_scores(
    trained: Trait,
    later: ScoreSheet,
    ids: list[str],
    predicted: np.ndarray,
    called_resistant: np.ndarray,
    design: Design | None = None,
    progress: Callable[[float], None] = lambda share: None,
) -> tuple[RealisedAccuracy, list[str]]:
    """Return how well these plants' predictions agree with their later scores, and any warnings."""
    values = plant_values(later, ids, design, PredictionTest(predicted), progress)
    observed = _less_covariates(values.observations.value, values.observations.covariates, predicted)
    stretch = _stretch(trained, values.trait)
    score_scale = ScoreScale(values.score_scale.scores * (stretch or 1), values.score_scale.counts)
    figures = judge(trained.with_cut(score_scale), predicted, called_resistant, observed * (stretch or 1))
    if stretch is not None:
        return figures, values.warnings
    unknown_season = Notice(
        "season_length_unknown", "The model did not record the length of its season, so only its ranking can be judged."
    )
    return figures.of_ranks_only(), [unknown_season, *values.warnings]


def training_copies(predictor: Predictor, breeding_values: dict[str, float]) -> list[str]:
    """Return the IDs that have a training plant's calls, which alone give the very same sum of marker effects."""
    if np.count_nonzero(predictor.marker_effects["effect"]) < MIN_SHARED_CALLS:
        return []
    calls = predictor.training.calls[_were_scored(predictor)]
    as_sent = [predictor.filled(calls), predictor.panel.plants(calls)]  # earlier releases left gaps at the mean
    known = np.sort(np.concatenate([predictor.breeding_values(plants) for plants in as_sent]))
    values = np.array(list(breeding_values.values()))
    slack = 1e-13 * known.std()
    found = np.searchsorted(known, values + slack, "right") > np.searchsorted(known, values - slack)
    return list(compress(breeding_values, found))


def _were_scored(predictor: Predictor) -> np.ndarray:
    """By training plant. One that had only other traits' scores in a joint training is a candidate for this trait."""
    training_set = predictor.training_set
    return np.ones(len(training_set.plants), bool) if training_set.records is None else training_set.records > 0


def against_promise(figures: RealisedAccuracy, expected: float | None) -> list[str]:
    """Return a warning if the predictive ability may be chance, or is clearly not what validation promised."""
    low, high = figures.predictive_ability_low, figures.predictive_ability_high
    if low is None or high is None or low <= 0:
        return [Notice("chance_ability", "These scores do not show that the model ranks plants better than chance.")]
    if expected is not None and high < expected:
        return [
            Notice(
                "worse_than_promised",
                "The model did worse than its validation promised. Scoring only the selected plants also causes that.",
            )
        ]
    if expected is not None and low > expected + SUSPECT_GAIN:
        return [
            Notice(
                "better_than_promised",
                "The model did far better than it promised. Check that these are not training plants under new IDs.",
            )
        ]
    return []


def _stretch(trained: Trait, later: Trait) -> float | None:
    """What turns the later season's areas into those of a season as long as the training's. None if not known."""
    if later.season_days is None:
        return 1.0
    season_days = trained.season_days or (np.ptp(trained.days) if trained.days else None)
    return season_days and season_days / later.season_days


def _less_covariates(y: np.ndarray, covariates: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """They are fitted beside the predictions, or a site that got the better plants would take the credit."""
    return y - covariates @ np.linalg.lstsq(np.column_stack([np.ones(len(y)), predicted, covariates]), y)[0][2:]


def plants_to_judge(
    model_id: str, predictor: Predictor, kept: dict[str, float], sheet: ScoreSheet
) -> tuple[list[str], list[str]]:
    """Return the plants that have a prediction and a score and were not trained on, and warnings of those left out.

    `kept` has each predicted plant's breeding value, not rounded.
    """
    scored = kept.keys() & sheet.ids
    trained_on = set(compress(predictor.training_set.ids or (), _were_scored(predictor)))
    renamed = training_copies(predictor, {id: kept[id] for id in sorted(scored - trained_on)})
    unpredicted = sorted(set(sheet.ids) - scored - trained_on)
    left_out: list[str] = []
    if renamed:
        left_out.append(
            Notice(
                "training_plants_renamed",
                "{count} plants have a training plant's calls, and were left out: {plants}.",
                count=len(renamed),
                plants=renamed,
            )
        )
    if unpredicted:
        alike = near_matches(unpredicted, sorted(kept.keys() - scored))
        left_out.append(
            Notice(
                "scored_without_prediction",
                "{count} scored plants have no kept prediction, and were left out: {plants}.{suggestion}",
                count=len(unpredicted),
                plants=unpredicted,
                suggestion=suggestion(alike),
            )
        )
    ids = sorted(scored - trained_on - set(renamed))
    if len(ids) < MIN_PLANTS:
        raise DataError(
            "too_few_plants_to_judge",
            "{count} plants outside the training have both a kept prediction of {model} and a score, and {fewest} are "
            "needed. Predicted: {predicted}. Scored: {scored}.{left_out}",
            count=len(ids),
            model=model_id,
            fewest=MIN_PLANTS,
            predicted=list(kept),
            scored=sheet.ids or "none",
            left_out="".join(f" {reason}" for reason in left_out),
        )
    return ids, left_out


def is_revised(earlier: float, later: float) -> bool:
    """Return whether two predictions of one plant differ by more than rounding."""
    return not math.isclose(earlier, later, rel_tol=SAME_PREDICTION)


def predicted_twice(ids: list[str], revised: set[str], batches_named: bool) -> list[str]:
    """Return a warning of plants with differing predictions. Many are refused, unless the user chose the batches."""
    twice = sorted(revised.intersection(ids))
    if not twice:
        return []
    if len(twice) > MOST_REVISED * len(ids) and not batches_named:
        raise DataError(
            "ids_reused",
            "{count} of the {total} plants were predicted more than once, with different results: {plants}. Another "
            "season may have used these IDs. Name the batches to judge in `predictions`.",
            count=len(twice),
            total=len(ids),
            plants=twice,
        )
    return [
        Notice(
            "predicted_twice",
            "{count} plants were predicted more than once, with different results, and the last counts: {plants}. To "
            "use others, name them in `predictions`.",
            count=len(twice),
            plants=twice,
        )
    ]
