"""A classification's last step: metrics, the leaderboard, and a stored model for each classifier."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from app.features.classifications.schemas import (
    ClassificationResult,
    ClassifierProvenance,
    ClassifierRow,
    ClassifierView,
)
from app.features.datasets.schemas import Source
from app.store.rows import Rows
from app.store.tables import Product, new_id, now
from models.base.notices import Notice
from models.classification.assessment import ClassAssessment, scott_knott_letters
from models.classification.importance import collinear, importances
from models.classification.outliers import OutlierRule
from models.classification.trained import TrainedClassifier
from models.classification.trait_summary import TraitSummary
from models.tuning.estimator import Estimator
from worker.jobs.classifications.fits import FinalClassifier, HeldOutClasses, Setup, set_up
from worker.jobs.classifications.samples import Samples
from worker.shared.comparing import stored_model, versions
from worker.steps import Context, Done

UNCORRECTED = Notice(
    "uncorrected_groups",
    "These Scott-Knott groups take repeats as replicates, as published, which often tells equal methods apart.",
)


def finish(context: Context) -> Done:
    """Return a stored model for each classifier, and the leaderboard."""
    setup = context.shared(set_up)
    request = setup.request
    samples = setup.samples
    report = samples.report
    outputs = context.outputs()
    finals = [output for output in outputs if isinstance(output, FinalClassifier)]
    [trait_summary] = (output for output in outputs if isinstance(output, TraitSummary))
    standard = finals[0].classification.scaling.apply(samples.measured.traits)
    outlier_rule = OutlierRule.learn(replace(samples.measured, traits=standard))
    is_collinear = collinear(standard)
    assessments, rises = zip(*(_assess(samples, outputs, index) for index in range(len(finals))), strict=True)
    letters = scott_knott_letters(assessments, request.scott_knott)

    models: list[Product] = []
    rows = []
    importance_of = {}
    for index, (method, final) in enumerate(zip(request.methods, finals, strict=True)):
        importance = importances(report.traits, rises[index], samples.splits, is_collinear) if samples.splits else []
        classifier = TrainedClassifier(
            traits=report.traits,
            classes=list(report.classes),
            classification=final.classification,
            outlier_rule=outlier_rule,
            importances=importance,
            trait_summary=trait_summary,
        )
        view = _view(context.job.id, setup, method, classifier, final.seconds, assessments[index])
        held_out = _held_out(samples, assessments[index])
        models.append(stored_model(context, view, classifier, held_out, phenotypes_id=setup.phenotypes.id))
        rows.append(_leaderboard_row(view, letters[index]))
        importance_of[view.id] = importance
    rows.sort(key=lambda row: (round(row.error_rate or 0, 9), row.brier_score or 0))
    result = ClassificationResult(
        model_id=rows[0].model_id,
        leaderboard=rows,
        importance=importance_of[rows[0].model_id],
        pattern=trait_summary.pattern,
        data=report,
        warnings=list(_warnings(setup, is_collinear)),
    )
    return Done(models, result)


def _assess(samples: Samples, outputs: list[object], method: int) -> tuple[ClassAssessment, np.ndarray]:
    """A method's held-out results, and its rises in error by split, gathered from its steps."""
    parts = [output for output in outputs if isinstance(output, HeldOutClasses) and output.method == method]
    probabilities = [each for part in parts for each in part.probabilities]
    seconds = [each for part in parts for each in part.seconds]
    rises = np.array([each for part in parts for each in part.rises])
    return ClassAssessment(samples.measured, samples.splits, probabilities, seconds), rises


def _view(
    job_id: str,
    setup: Setup,
    method: Estimator,
    classifier: TrainedClassifier,
    seconds: float,
    assessment: ClassAssessment,
) -> ClassifierView:
    estimates = classifier.describe()
    return ClassifierView(
        id=new_id("model"),
        created_at=now(),
        method=method.name,
        parameters=method.model_dump(exclude={"name"}),
        label=setup.request.label,
        classes=classifier.classes,
        traits=classifier.traits,
        samples=setup.samples.report.samples,
        warnings=estimates.pop("warnings", []),
        estimates=estimates,
        fit_seconds=seconds,
        metrics=assessment.metrics(),
        provenance=_provenance(job_id, setup),
    )


def _leaderboard_row(view: ClassifierView, letter: str | None) -> ClassifierRow:
    return ClassifierRow(
        model_id=view.id,
        scott_knott_group=letter,
        **view.model_dump(include={"method", "parameters", "fit_seconds"}),
        **view.metrics.model_dump() | {"warnings": view.warnings + view.metrics.warnings},
    )


def _warnings(setup: Setup, is_collinear: np.ndarray) -> Iterator[Notice]:
    yield from setup.samples.warnings
    if setup.request.scott_knott == "repeats":
        yield UNCORRECTED
    if is_collinear.any():
        yield Notice(
            "collinear_traits",
            "{traits:12} determine each other, as parts do their total, so none is called important. Leave "
            "the total out of `traits` to learn which matter.",
            traits=np.compress(is_collinear, setup.samples.report.traits).tolist(),
        )


def _held_out(samples: Samples, assessment: ClassAssessment) -> Rows:
    ids = np.array(samples.ids, object)
    classes = np.array(list(samples.report.classes), object)
    return Rows.joined(
        {
            "id": ids[split.test].tolist(),
            "repeat": [split.repeat] * len(split.test),
            "fold": [split.fold] * len(split.test),
            "observed": classes[samples.measured.y[split.test]].tolist(),
            "predicted": classes[probabilities.argmax(axis=1)].tolist(),
            "probability": probabilities.max(axis=1).astype(np.float64).round(6).tolist(),
        }
        for split, probabilities in zip(samples.splits, assessment.probabilities, strict=True)
    )


def _provenance(job_id: str, setup: Setup) -> ClassifierProvenance:
    return ClassifierProvenance(
        job_id=job_id,
        phenotypes=Source.of(setup.phenotypes),
        versions=versions(),
        **setup.request.model_dump(include={"validation", "min_class_size", "zero_at", "seed"}),
    )
