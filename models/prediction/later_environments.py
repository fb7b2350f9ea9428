"""Judging predictions within each environment of a later trial, so that no site's level counts as a plant's merit."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from models.base.errors import DataError
from models.base.notices import Notice
from models.prediction.later_scores import MIN_PLANTS, KeptPrediction, judge_by_later_scores
from models.prediction.predictor import Predictor
from models.trials.design import Design
from models.trials.score_sheet import ScoreSheet
from models.trials.trait import Trait
from models.validation.judgement import RealisedAccuracy


@dataclass(frozen=True)
class JudgedEnvironments:
    figures: dict[str, RealisedAccuracy]  # by environment. It is empty if none can be judged by itself
    plants: list[str]  # those that count in any of them
    warnings: list[str]


def judge_by_environment(
    trained: Trait,
    predictor: Predictor,
    later: ScoreSheet,
    column: str,
    kept: dict[str, KeptPrediction],
    design: Design | None,
    progress: Callable[[float], None] = lambda share: None,
) -> JudgedEnvironments:
    """Return how the `kept` plants' predictions for each environment agree with their scores there.

    One that the model does not know, such as a new year, is judged by the overall predictions.
    """
    levels, names = later.named_factor(column)
    figures = {}
    judged: set[str] = set()
    warnings: list[str] = []
    for number, name in enumerate(names):
        progress(number / len(names))
        sheet = later.take(levels == number)
        ids = sorted(kept.keys() & sheet.ids)
        if len(ids) < MIN_PLANTS:
            continue
        predicted, called = _predictions_for(name, predictor, [kept[id] for id in ids])
        try:
            figures[name], own = judge_by_later_scores(trained, sheet, ids, predicted, called, design)
        except DataError as error:
            if error.notice.code != "constant_trait":  # as at a site that the disease spared
                raise
            continue
        judged.update(ids)
        warnings += own
    warnings += _warnings(predictor, list(figures), [name for name in names if name not in figures])
    return JudgedEnvironments(figures, sorted(judged), list(dict.fromkeys(warnings)))


def _predictions_for(name: str, predictor: Predictor, kept: list[KeptPrediction]) -> tuple[np.ndarray, np.ndarray]:
    """The plants' values in an environment, and whether each is called resistant there."""
    environments = predictor.environments
    called = np.array([prediction.resistant for prediction in kept])
    if not environments or name not in environments.names:
        return np.array([prediction.value for prediction in kept]), called
    values = np.array([prediction.environments[name] for prediction in kept])
    if environments.held_out:
        shares = (np.array(environments.names) == name).astype(float)
        calibration = environments.held_out.calibration(shares, predictor.sign)
        called = calibration.probabilities(predictor.sign * values) >= 0.5
    return values, called


def _warnings(predictor: Predictor, judged: list[str], left_out: list[str]) -> list[Notice]:
    warnings = []
    known = predictor.environments.names if predictor.environments else judged
    new = [name for name in judged if name not in known]
    if new:
        warnings.append(
            Notice(
                "judged_in_new_environments",
                "The model does not know {environments}, so its overall values were judged there. It has {known}.",
                environments=new,
                known=known,
            )
        )
    if judged and left_out:
        warnings.append(
            Notice(
                "environments_not_judged",
                "Left out, for fewer than {fewest} predicted plants or scores that are all alike: {environments}.",
                fewest=MIN_PLANTS,
                environments=left_out,
            )
        )
    return warnings
