"""The last step of a training on several traits: each trait's leaderboard, and its stored model of each method."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from app.features.trainings.schemas import TrainingResult
from models.methods import BASELINE
from models.methods.gblup import GblupFit, JointGblupFit
from models.prediction.predictor import TrainingSet
from models.prediction.scored_traits import WhenScored, when_scored
from models.training.joint import JointFit
from models.validation.assessment import Assessment
from worker.jobs.trainings.figures import joint_figures
from worker.jobs.trainings.fits import FinalFit, Setup
from worker.jobs.trainings.held_out import HeldOut
from worker.jobs.trainings.results import TrainedModel, heritability_of, ranked, trained_models
from worker.jobs.trainings.traits_cohort import TraitCohort
from worker.jobs.trainings.traits_fits import TraitsFold, TraitsFolds, TraitsSetup, set_up
from worker.steps import Context, Done


def finish(context: Context) -> Done:
    """Return each trait's leaderboard, one after another, with a stored model for each row."""
    setup = context.shared(set_up)
    outputs = context.outputs()
    finals = [output for output in outputs if isinstance(output, FinalFit)]
    folds: list[list[TraitsFold]] = [[] for _ in finals]
    for output in outputs:
        if isinstance(output, TraitsFolds):
            folds[output.method] += output.folds

    traits = [TraitResults(setup, trait, finals, folds) for trait in range(len(setup.parts))]
    by_trait = [trait.models(context.job.id) for trait in traits]
    leaderboards = [ranked(models) for models in by_trait]
    cohort = setup.whole.cohort
    estimates = traits[0].joint_gblup.estimates
    own_warnings = [warning for part in setup.parts for warning in part.cohort.warnings]
    result = TrainingResult(
        **dict(joint_figures(estimates)),
        model_id=leaderboards[0][0].model_id,
        model_ids={name: rows[0].model_id for name, rows in zip(setup.names, leaderboards, strict=True)},
        validation=cohort.validated,
        leaderboard=[row for rows in leaderboards for row in rows],
        heritability=traits[0].heritability,
        data=cohort.report,
        warnings=list(dict.fromkeys([*cohort.warnings, *own_warnings, *estimates.warnings])),
    )
    return Done([model.stored(context, setup.whole) for models in by_trait for model in models], result)


@dataclass(frozen=True)
class TraitResults:
    """What the fits and folds of all traits say of one of them."""

    all_traits: TraitsSetup
    trait: int
    joint_finals: list[FinalFit]  # by method
    folds: list[list[TraitsFold]]  # by method, and then by split

    @property
    def setup(self) -> Setup:
        return self.all_traits.setups[self.trait]

    @property
    def part(self) -> TraitCohort:
        return self.all_traits.parts[self.trait]

    @property
    def joint_gblup(self) -> JointGblupFit:
        fit = self.joint_finals[self.setup.methods.index(BASELINE)].fit
        assert isinstance(fit, JointGblupFit)
        return fit

    @cached_property
    def finals(self) -> list[FinalFit]:
        """Each method's fit of this trait."""
        aim = np.eye(len(self.all_traits.parts))[self.trait]
        finals = []
        for final in self.joint_finals:
            assert isinstance(final.fit, JointFit)
            finals.append(replace(final, fit=final.fit.aimed_at(aim)))
        return finals

    @property
    def heritability(self) -> float:
        return heritability_of(self.setup, self.finals)

    def models(self, job_id: str) -> list[TrainedModel]:
        """Return this trait's model of each method."""
        methods = range(len(self.finals))
        validations = [self._held_out(method, [fold.new for fold in self.folds[method]]) for method in methods]
        models = trained_models(job_id, self.setup, self.finals, validations, list(map(self._gblup_beside, methods)))
        return [self._among_traits(models[method], method) for method in methods]

    def _among_traits(self, model: TrainedModel, method: int) -> TrainedModel:
        """The model with all traits' plants and figures, and its row with what fitting them together gained."""
        cohort = self.all_traits.whole.cohort
        records = np.zeros(len(cohort.ids), int)
        records[self.part.plants] = self.part.cohort.record_counts
        predictor = replace(model.predictor, training_set=TrainingSet(cohort.plants, cohort.ids, records))
        row = model.row.model_copy(update={"trait": self.all_traits.names[self.trait]})
        view = model.view.model_copy(update={"plants": len(cohort.ids)})
        if not self.setup.methods[method].models_columns:
            return replace(model, view=view, predictor=predictor, row=row)
        if cohort.validated:
            alone = self._held_out(method, [fold.alone for fold in self.folds[method]]).assessment
            row.alone_ability = alone.metrics(self.heritability).predictive_ability
            row.gain_over_alone = model.held_out.assessment.compared_with(alone)
            row.when_scored = self._when_scored(method, alone)
        figures = joint_figures(self.joint_gblup.estimates)
        view = view.model_copy(update=dict(figures))
        return replace(model, view=view, predictor=predictor, row=row)

    def _when_scored(self, method: int, alone: Assessment) -> WhenScored | None:
        scored_traits = self.all_traits.scored_traits
        if not scored_traits or self.trait in scored_traits:
            return None
        folds = self.folds[method]
        residual = self.joint_gblup.estimates.residual
        assert residual
        covariances = np.array(residual.covariances[self.trait])
        errors = np.array([error or 0 for error in residual.covariance_errors[self.trait]])
        by_split = [folds[place].slopes for place in self.part.splits]  # one that only calibrates has none
        slopes = [np.zeros(len(errors)) if each is None else each[:, self.trait] for each in by_split]
        scored = self._held_out(method, [fold.new if fold.scored is None else fold.scored for fold in folds])
        return when_scored(scored.assessment, alone, np.array(slopes), covariances, errors)

    def _held_out(self, method: int, predictions: list[np.ndarray]) -> HeldOut:
        """This trait's part of each split's [plant, trait] predictions."""
        part = self.part
        splits = self.all_traits.whole.cohort.splits
        own = [predictions[place][np.isin(splits[place].test, part.plants), self.trait] for place in part.splits]
        offsets = part.cohort.observations.covariates @ self.joint_gblup.covariate_effects[part.covariates]
        return HeldOut(part.cohort, offsets, own, [self.folds[method][place].seconds for place in part.splits])

    def _gblup_beside(self, method: int) -> GblupFit:
        """The GBLUP that gives a method's reliabilities. It knows no more traits than the method does."""
        if not self.setup.methods[method].models_columns:
            return self._gblup_alone
        fit = self.finals[self.setup.methods.index(BASELINE)].fit
        assert isinstance(fit, GblupFit)
        return fit

    @cached_property
    def _gblup_alone(self) -> GblupFit:
        return BASELINE.fit_one(self.setup.training)
