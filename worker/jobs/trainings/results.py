"""A training's last step: metrics, the leaderboard, and a stored model for each method."""

import numpy as np
from pydantic import BaseModel

from app.features.datasets.schemas import Source
from app.features.models.schemas import ModelView, Provenance
from app.features.trainings.schemas import LeaderboardRow, TrainingResult
from app.store.rows import Rows
from app.store.tables import new_id, now
from models.methods import BASELINE
from models.methods.gblup import GblupFit
from models.prediction.predictor import Predictor
from models.validation.assessment import Assessment, Metrics
from worker.jobs.trainings.cohort import Cohort
from worker.jobs.trainings.fits import FinalFit, HeldOutPredictions, Setup, set_up
from worker.shared.comparing import stored_model, versions
from worker.steps import Context, Done


def finish(context: Context) -> Done:
    """Return the leaderboard, with a stored model for each method."""
    setup = context.shared(set_up)
    outputs = context.outputs()
    cohort = setup.cohort
    finals = [output for output in outputs if isinstance(output, FinalFit)]
    baseline = finals[setup.methods.index(BASELINE)].fit
    assert isinstance(baseline, GblupFit)
    heritability = cohort.trait.heritability or _heritability(setup, finals)
    offsets = cohort.observations.covariates @ baseline.covariate_effects

    assessments = [_assess(cohort, offsets, outputs, final.method) for final in finals]
    of_baseline = assessments[setup.methods.index(BASELINE)]

    models = []
    rows = []
    for final, assessment in zip(finals, assessments, strict=True):
        gblup = final.fit if isinstance(final.fit, GblupFit) else baseline
        view = _view(context.job.id, setup, final, assessment.metrics(heritability), gblup.summary().warnings)
        predictor = Predictor.beside_gblup(
            cohort.panel,
            final.fit,
            gblup,
            cohort.ids,
            sign=cohort.trait.sign,
            calibration=assessment.calibration(),
            known_markers=cohort.known_markers.tolist(),
            resistant_scores=_resistant_scores(cohort),
            imputation=setup.request.imputation,
        )
        datasets = {"genotypes_id": setup.genotypes.id, "phenotypes_id": setup.phenotypes.id}
        models.append(stored_model(context, view, predictor, _held_out(cohort, assessment), **datasets))
        own_warnings = [warning for warning in view.warnings if warning not in cohort.warnings]
        rows.append(
            LeaderboardRow(
                model_id=view.id,
                baseline=final.method >= len(setup.request.methods),
                members={member.method: member.weight for member in final.fit.summary().members} or None,
                **({} if assessment is of_baseline else assessment.compared_with(of_baseline).model_dump()),
                **view.model_dump(include={"method", "parameters", "fit_seconds"}),
                **view.metrics.model_dump() | {"warnings": own_warnings + view.metrics.warnings},
            )
        )
    rows.sort(key=_rank)
    result = TrainingResult(
        model_id=rows[0].model_id,
        leaderboard=rows,
        heritability=heritability,
        data=cohort.report,
        warnings=cohort.warnings,
    )
    return Done(list(models), result)


def _heritability(setup: Setup, finals: list[FinalFit]) -> float:
    """Return GBLUP's heritability, with dominance if any model fitted it.

    Predictions of that part would otherwise seem better than perfect.
    """
    estimates = [
        final.fit.summary().heritability
        for final, method in zip(finals, setup.methods, strict=True)
        if method.name in ("gblup", "auto") and not method.select
    ]
    heritabilities = [estimate for estimate in estimates if estimate]
    with_dominance = [each for each in heritabilities if each.dominance is not None]
    return (with_dominance or heritabilities)[0].total


def _view(job_id: str, setup: Setup, final: FinalFit, metrics: Metrics, gblup_warnings: list[str]) -> ModelView:
    method = setup.methods[final.method]
    cohort = setup.cohort
    summary = final.fit.summary()
    heritability = _as_sent(summary.heritability)
    return ModelView(
        id=new_id("model"),
        created_at=now(),
        method=method.name,
        parameters=method.model_dump(exclude={"name"}),
        trait=cohort.trait,
        plants=len(cohort.ids),
        markers=len(cohort.panel.markers),
        ploidy=cohort.panel.ploidy,
        heritability=heritability and {"additive": None, "dominance": None} | heritability,
        variances=_as_sent(summary.variances),
        variance_errors=_as_sent(summary.variance_errors),
        warnings=list(dict.fromkeys([*summary.warnings, *gblup_warnings, *cohort.warnings])),
        estimates=summary.details,
        fit_seconds=final.seconds,
        metrics=metrics,
        provenance=_provenance(job_id, setup),
    )


def _as_sent(figures: BaseModel | None) -> dict[str, float] | None:
    """Return the figures by term, for only the terms that were fitted."""
    return None if figures is None else figures.model_dump(exclude_unset=True)


def _resistant_scores(cohort: Cohort) -> list[float] | None:
    scores = cohort.scores
    if not scores or cohort.trait.resistant_at is None or len(scores.values) > len(cohort.ids):
        return None
    sign = cohort.trait.sign
    resistant = scores.scale[sign * scores.scale >= sign * cohort.trait.resistant_at]
    return resistant.tolist() if len(set(np.isin(scores.values, resistant))) == 2 else None


def _rank(row: LeaderboardRow) -> tuple[bool, float]:
    return row.baseline, np.inf if row.predictive_ability is None else -row.predictive_ability


def _assess(cohort: Cohort, offsets: np.ndarray, outputs: list[object], method: int) -> Assessment:
    parts = [output for output in outputs if isinstance(output, HeldOutPredictions) and output.method == method]
    return Assessment(
        cohort.trait,
        cohort.observations.value,
        np.unique(cohort.families, return_inverse=True)[1],
        cohort.splits,
        [predictions for part in parts for predictions in part.predictions],
        [seconds for part in parts for seconds in part.seconds],
        offsets,
    )


def _held_out(cohort: Cohort, assessment: Assessment) -> Rows:
    return Rows.joined(
        {
            "id": [cohort.ids[row] for row in split.test],
            "repeat": [split.repeat] * len(split.test),
            "fold": [split.fold] * len(split.test),
            "family": cohort.families[split.test].tolist(),
            "observed": assessment.observed[split.test].tolist(),
            "predicted": assessment.predictions[index].tolist(),
            "probability_resistant": assessment.probabilities.get(index, np.full(len(split.test), None)).tolist(),
        }
        for index, split in enumerate(cohort.splits)
        if split.repeat > 0
    )


def _provenance(job_id: str, setup: Setup) -> Provenance:
    return Provenance(
        job_id=job_id,
        genotypes=Source.of(setup.genotypes),
        phenotypes=Source.of(setup.phenotypes),
        versions=versions(),
        **setup.request.model_dump(
            include={
                "aliases",
                "quality_control",
                "imputation",
                "validation",
                "family_column",
                "design",
                "known_markers",
                "seed",
            }
        ),
    )
