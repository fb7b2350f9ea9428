"""A training's last step: metrics, the leaderboard, and a stored model for each method."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import BaseModel

from app.features.datasets.schemas import Source
from app.features.models.schemas import JointFigures, ModelView, Provenance
from app.features.trainings.schemas import LeaderboardRow, TrainingResult
from app.store.tables import Model, new_id, now
from models.methods import BASELINE, POOLED
from models.methods.gblup import GblupFit, JointGblupFit
from models.prediction.predictor import Predictor
from models.training.contract import Fit
from models.training.joint import JointFit
from models.validation.assessment import Metrics
from worker.jobs.trainings.cohort import Cohort
from worker.jobs.trainings.figures import joint_figures
from worker.jobs.trainings.fits import FinalFit, Setup, set_up
from worker.jobs.trainings.held_out import HeldOut
from worker.shared.comparing import stored_model, versions
from worker.steps import Context, Done


@dataclass(frozen=True)
class TrainedModel:
    """A method's model of one trait, with its row of the leaderboard."""

    view: ModelView
    predictor: Predictor
    held_out: HeldOut
    row: LeaderboardRow

    def stored(self, context: Context, setup: Setup) -> Model:
        """Return its database row."""
        datasets = {"genotypes_id": setup.genotypes.id, "phenotypes_id": setup.phenotypes.id}
        return stored_model(context, self.view, self.predictor, self.held_out.rows(), **datasets)


def finish(context: Context) -> Done:
    """Return the leaderboard, with a stored model for each method."""
    setup = context.shared(set_up)
    outputs = context.outputs()
    cohort = setup.cohort
    finals = [output for output in outputs if isinstance(output, FinalFit)]
    baseline = finals[setup.methods.index(BASELINE)].fit
    assert isinstance(baseline, GblupFit | JointGblupFit)
    offsets = cohort.observations.covariates @ baseline.covariate_effects
    validations = [HeldOut.of(cohort, offsets, outputs, final.method) for final in finals]
    of_baseline = validations[setup.methods.index(BASELINE)].assessment
    models = trained_models(context.job.id, setup, finals, validations, [baseline] * len(finals))
    rows = ranked(models)
    is_pooled_too = setup.methods[-1] is POOLED
    result = TrainingResult(
        **dict(_figures(cohort, baseline)),
        model_id=rows[0].model_id,
        validation=cohort.validated,
        leaderboard=rows,
        heritability=heritability_of(setup, finals),
        gain_over_pooling=of_baseline.compared_with(validations[-1].assessment) if is_pooled_too else None,
        data=cohort.report,
        warnings=cohort.warnings + (baseline.estimates.warnings if isinstance(baseline, JointGblupFit) else []),
    )
    return Done([model.stored(context, setup) for model in models], result)


def trained_models(
    job_id: str,
    setup: Setup,
    finals: list[FinalFit],
    validations: list[HeldOut],
    gblups: list[GblupFit | JointGblupFit],
) -> list[TrainedModel]:
    """Return each method's model. Its place in `gblups` gives its reliabilities, unless it is a GBLUP itself."""
    heritability = heritability_of(setup, finals)
    of_baseline = validations[setup.methods.index(BASELINE)].assessment
    models = []
    for final, held_out, beside in zip(finals, validations, gblups, strict=True):
        assessment = held_out.assessment
        gblup = final.fit if isinstance(final.fit, GblupFit | JointGblupFit) else beside
        view = _view(job_id, setup, final, assessment.metrics(heritability), gblup)
        own_warnings = [warning for warning in view.warnings if warning not in setup.cohort.warnings]
        row = LeaderboardRow(
            model_id=view.id,
            baseline=final.method >= len(setup.request.methods),
            members={member.method: member.weight for member in final.fit.summary().members} or None,
            **({} if assessment is of_baseline else assessment.compared_with(of_baseline).model_dump()),
            **view.model_dump(include={"method", "parameters", "fit_seconds", "pooled"}),
            **view.metrics.model_dump() | {"warnings": own_warnings + view.metrics.warnings},
        )
        models.append(TrainedModel(view, _predictor(setup, final.fit, gblup, held_out), held_out, row))
    return models


def ranked(models: list[TrainedModel]) -> list[LeaderboardRow]:
    """Return the rows of the requested methods, the best first, and then any baseline's."""
    return sorted((model.row for model in models), key=_rank)


def _predictor(setup: Setup, fit: Fit, gblup: GblupFit | JointGblupFit, held_out: HeldOut) -> Predictor:
    cohort = setup.cohort
    fields: dict[str, Any] = {
        "sign": cohort.trait.sign,
        "records": cohort.record_counts,
        "known_markers": cohort.known_markers.tolist(),
        "imputation": setup.request.imputation,
    }
    if isinstance(gblup, JointGblupFit):
        assert isinstance(fit, JointFit)
        names = cohort.records.environment_names
        return Predictor.of_environments(cohort.panel, fit, gblup, cohort.ids, names, held_out.cells(), **fields)
    fields |= {"calibration": held_out.calibration(), "resistant_scores": _resistant_scores(cohort)}
    return Predictor.beside_gblup(cohort.panel, fit, gblup, cohort.ids, **fields)


def _figures(cohort: Cohort, gblup: GblupFit | JointGblupFit) -> JointFigures:
    return joint_figures(gblup.estimates, cohort.environments) if isinstance(gblup, JointGblupFit) else JointFigures()


def heritability_of(setup: Setup, finals: list[FinalFit]) -> float:
    """Return the heritability that was given, or else GBLUP's, with dominance if any model fitted it.

    Predictions of that part would otherwise seem better than perfect. With environments it is the mean of theirs.
    """
    if setup.cohort.trait.heritability:
        return setup.cohort.trait.heritability
    baseline = finals[setup.methods.index(BASELINE)].fit
    if isinstance(baseline, JointGblupFit):
        return float(np.mean([column.heritability or 0 for column in baseline.estimates.columns]))
    estimates = [
        final.fit.summary().heritability
        for final, method in zip(finals, setup.methods, strict=True)
        if method.name in ("gblup", "auto") and not method.select
    ]
    heritabilities = [estimate for estimate in estimates if estimate]
    with_dominance = [each for each in heritabilities if each.dominance is not None]
    return (with_dominance or heritabilities)[0].total


def _view(job_id: str, setup: Setup, final: FinalFit, metrics: Metrics, gblup: GblupFit | JointGblupFit) -> ModelView:
    method = setup.methods[final.method]
    cohort = setup.cohort
    summary = final.fit.summary()
    heritability = _as_sent(summary.heritability)
    return ModelView(
        **dict(_figures(cohort, gblup)),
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
        warnings=list(dict.fromkeys([*summary.warnings, *gblup.summary().warnings, *cohort.warnings])),
        estimates=summary.details,
        fit_seconds=final.seconds,
        metrics=metrics,
        validation=cohort.validated,
        pooled=method is POOLED,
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
                "environment_column",
                "traits",
                "known_markers",
                "seed",
            }
        ),
    )
