"""Validating a method in one call, for a notebook. A training job runs the same fits as separate steps."""

import time

import numpy as np

from models.base.errors import DataError
from models.methods import BASELINE
from models.methods.gblup import GblupFit
from models.prediction import pipeline
from models.training.contract import Method, Training
from models.trials.trait import Trait
from models.validation.assessment import Assessment, Metrics
from models.validation.splits import Split, fit_seed


def cross_validate(method: Method, training: Training, splits: list[Split], trait: Trait) -> Metrics:
    """Return the method's figures on the held-out observations of each split, for one trait in one environment."""
    if training.columns > 1:
        raise DataError(
            "one_column_only",
            "`cross_validate` takes one trait in one environment. For several, run a training job, or call "
            "`pipeline.held_out` on each fold.",
        )
    predictions = []
    seconds = []
    for index, split in enumerate(splits):
        started = time.perf_counter()
        fold = training.take(split.train, seed=fit_seed(training.seed, index))
        predictions.append(pipeline.held_out(method, fold, training.plants.take(split.test)))
        seconds.append(time.perf_counter() - started)
    gblup = BASELINE.fit(training)
    assert isinstance(gblup, GblupFit)
    one_family = np.zeros(len(training), int)
    offsets = training.covariates @ gblup.covariate_effects
    assessment = Assessment(trait, training.y, one_family, splits, predictions, seconds, offsets)
    return assessment.metrics(trait.heritability or gblup.heritability)
