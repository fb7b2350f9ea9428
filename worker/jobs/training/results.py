"""A training's last step: metrics, the leaderboard, and a stored model for each method."""

import platform
from functools import cache
from importlib.metadata import version

import numpy as np

from app.schemas.models import HeldOut, ModelView, Provenance, Source
from app.schemas.trainings import LeaderboardRow, TrainingResult
from app.store.rows import Rows
from app.store.tables import Model, new_id, now
from models.methods import BASELINE
from models.methods.gblup import GblupFit
from models.predictor import Predictor
from models.validation.assessment import Assessment
from worker.jobs.training.cohort import Cohort
from worker.jobs.training.fits import FinalFit, HeldOutPredictions, Setup, set_up
from worker.steps import Context, Done


def finish(context: Context) -> Done:
    setup, outputs = context.shared(set_up), context.outputs()
    cohort = setup.cohort
    finals = [output for output in outputs if isinstance(output, FinalFit)]
    additive = finals[setup.methods.index(BASELINE)].fit
    assert isinstance(additive, GblupFit)
    heritability = cohort.trait.heritability or additive.heritability

    models, rows = [], []
    for final in finals:
        method, assessment = setup.methods[final.method], _assess(cohort, outputs, final.method)
        estimates, metrics = final.fit.describe(), assessment.metrics(heritability)
        view = ModelView(
            id=new_id("model"),
            created_at=now(),
            method=method.name,
            parameters=method.model_dump(exclude={"name"}),
            trait=cohort.trait,
            plants=len(cohort.ids),
            markers=len(cohort.panel.markers),
            ploidy=cohort.panel.ploidy,
            heritability=estimates.pop("heritability", None),
            variances=estimates.pop("variances", None),
            warnings=list(dict.fromkeys([*estimates.pop("warnings", []), *additive.warnings])),
            estimates=estimates,
            fit_seconds=final.seconds,
            metrics=metrics,
            provenance=_provenance(context.job.id, setup),
        )
        predictor = Predictor(cohort.panel, final.fit, additive, cohort.trait.sign, assessment.calibration())
        models.append(
            Model(
                id=view.id,
                job_id=context.job.id,
                genotypes_id=setup.genotypes.id,
                phenotypes_id=setup.phenotypes.id,
                summary=view.model_dump(mode="json", exclude={"id", "created_at"}),
                archive=context.pack(predictor),
                held_out=context.pack(_held_out(cohort, assessment)),
            )
        )
        rows.append(
            LeaderboardRow(
                model_id=view.id,
                baseline=final.method >= len(setup.request.methods),
                **view.model_dump(include={"method", "parameters", "fit_seconds"}),
                **metrics.model_dump() | {"warnings": view.warnings + metrics.warnings},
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


def _rank(row: LeaderboardRow) -> tuple[bool, float]:
    return row.baseline, np.inf if row.predictive_ability is None else -row.predictive_ability


def _assess(cohort: Cohort, outputs: list[object], method: int) -> Assessment:
    parts = [output for output in outputs if isinstance(output, HeldOutPredictions) and output.method == method]
    return Assessment(
        cohort.trait,
        cohort.y,
        np.unique(cohort.families, return_inverse=True)[1],
        cohort.splits,
        [predictions for part in parts for predictions in part.predictions],
        [seconds for part in parts for seconds in part.seconds],
    )


def _held_out(cohort: Cohort, assessment: Assessment) -> Rows:
    columns: dict[str, list[object]] = {name: [] for name in HeldOut.model_fields}
    for index in assessment.tested:
        split = cohort.splits[index]
        columns["id"] += [cohort.ids[row] for row in split.test]
        columns["repeat"] += [split.repeat] * len(split.test)
        columns["fold"] += [split.fold] * len(split.test)
        columns["family"] += cohort.families[split.test].tolist()
        columns["observed"] += cohort.y[split.test].tolist()
        columns["predicted"] += assessment.predictions[index].tolist()
        columns["probability_resistant"] += assessment.probabilities.get(index, np.full(len(split.test), None)).tolist()
    return Rows(columns)


def _provenance(job_id: str, setup: Setup) -> Provenance:
    return Provenance(
        job_id=job_id,
        genotypes=Source(id=setup.genotypes.id, **setup.genotypes.summary),
        phenotypes=Source(id=setup.phenotypes.id, **setup.phenotypes.summary),
        versions=_versions(),
        **setup.request.model_dump(include={"quality_control", "validation", "family_column", "seed"}),
    )


@cache
def _versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in ("roya", "numpy", "scipy", "numba")}
