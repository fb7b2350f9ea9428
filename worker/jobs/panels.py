"""A panel's job: choose the markers for the stored models, and beside that repeat the choice in each fold."""

import math
from dataclasses import dataclass, replace
from functools import partial
from statistics import mean

import numpy as np

from app.features.models.schemas import ModelView
from app.features.panels.job import PANEL, admit_panel, panel_models, without_scores
from app.features.panels.schemas import PanelMarker, PanelModel, PanelRequest, PanelResult
from app.features.trainings.schemas import TrainingRequest
from app.jobs.queue import Work
from app.runtime.budget import Budget
from app.runtime.problems import Refusal
from app.runtime.settings import Settings
from app.store.models import predictor_of
from app.store.tables import Dataset, Model
from models.association.folds import PeaksInFolds
from models.base.notices import Notice
from models.base.record import Record
from models.panels.catalogue import Catalogue, Constraints
from models.panels.choice import Target, choose, marker_call_rates
from models.panels.validation import (
    Fold,
    FoldAbilities,
    PanelValidation,
    ScoredPlants,
    abilities_by_size,
    folds_of,
    values_from,
)
from models.prediction.gaps import HeldOutPlants
from models.prediction.predictor import Predictor
from models.training.columns import is_of_traits
from models.training.contract import Training
from models.validation.splits import Validation
from models.validation.uncertainty import error_of_noise
from worker.jobs.trainings.cohort import Cohort, load_cohort
from worker.jobs.trainings.peaks import peaks_in_folds, peaks_of_traits
from worker.jobs.trainings.traits_cohort import cells_of, load_traits
from worker.steps import Context, Done, Plan

FINISHING = 0.02  # of the job's progress
TRIED_PLANTS = 100
MOST_UNSCORED = 0.1  # of them. A few lack calls on any panel


@dataclass(frozen=True)
class Setup:
    request: PanelRequest
    views: list[ModelView]
    predictors: list[Predictor]
    validation: PanelValidation  # it has no models if none was asked for
    folds: list[Fold]


class ChosenMarkers(Record, tag="chosen_markers"):
    entries: np.ndarray


class ValidatedFold(Record, tag="validated_panel_fold"):
    abilities: list[FoldAbilities]


def set_up(context: Context) -> Setup:
    """Return what all of a panel's steps start from."""
    request = PANEL.request_of(context.job)
    models = panel_models(context.store, request)
    admit = partial(admit_panel, Budget.of_worker(Settings()), request, models)
    admit()
    predictors = [predictor_of(context.store, model) for model in models]
    catalogue = Catalogue.of([predictor.panel.markers for predictor in predictors])
    known = [predictor.known_markers for predictor in predictors]
    constraints = Constraints.of(catalogue, known, request.include, request.exclude)
    sizes = constraints.sizes(request.count, request.other_sizes)
    scored = [] if request.skip_validation else list(map(partial(_scored_plants, context), models, predictors))
    folds = folds_of(scored)
    if folds:
        admit(len(folds))
    views = [ModelView.of(model) for model in models]
    return Setup(request, views, predictors, PanelValidation(scored, catalogue, constraints, sizes), folds)


def _scored_plants(context: Context, model: Model, predictor: Predictor) -> ScoredPlants:
    """Return the model's training once more. One that was not validated gets the usual folds."""
    view = ModelView.of(model)
    provenance = view.provenance
    validation = provenance.validation or Validation()
    settings = provenance.model_dump(include=set(TrainingRequest.model_fields)) | {
        "genotypes": model.genotypes_id,
        "phenotypes": model.phenotypes_id,
        "imputation": provenance.imputation or "mean",  # as release 0.1.0 trained
        "validation": validation,
    }
    request = TrainingRequest(trait=None if provenance.traits else view.trait, **settings)
    genotypes = context.store.dataset(request.genotypes, "genotypes")
    try:
        cohort, training, peaks = _trained_on(context, request, genotypes, model)
    except Refusal as refusal:
        if refusal.problem.status != 404:
            raise
        raise without_scores(model, Notice("aliases_were_deleted", "its table of aliases was deleted")) from None
    plants = len(cohort.plants.population.calls)  # of all traits, if there are several
    if plants != view.plants or cohort.panel.markers.names != predictor.panel.markers.names:
        raise without_scores(model, Notice("read_otherwise", "this release joins its datasets into other plants"))
    training = replace(training, seed=request.seed)
    held_out = HeldOutPlants(cohort.panel, cohort.plants, are_groups=bool(validation.columns))
    trait = training.column_names.index(view.trait.name) if is_of_traits(training) else None
    records = cohort.records if cohort.environments else None
    method = view.trained_with()
    return ScoredPlants(cohort.ids, predictor, training, method, cohort.splits, held_out, peaks, trait, records)


def _trained_on(
    context: Context, request: TrainingRequest, genotypes: Dataset, model: Model
) -> tuple[Cohort, Training, PeaksInFolds | None]:
    """Of several traits, a model learned from all if its method fits them together, and otherwise from its own."""
    view = ModelView.of(model)
    peaks_of = partial(peaks_in_folds, context.store, request, trained_at=model.created_at)
    if not request.traits:
        cohort = load_cohort(context, request, genotypes, lambda sizes, given_folds: None)
        return cohort, cohort.training, peaks_of(cohort)
    whole, parts = load_traits(context, request, genotypes, lambda sizes, given_folds: None)
    if view.trained_with().models_columns:
        return whole, cells_of(whole, parts), peaks_of_traits([peaks_of(part.cohort) for part in parts])
    own = next(part for part in parts if part.cohort.trait.name == view.trait.name)
    return own.cohort, own.training, peaks_of(own.cohort)


def start(context: Context) -> Plan:
    """Plan the choice and the folds, which run side by side."""
    folds = len(context.shared(set_up).folds)
    share = (1 - FINISHING) / (folds + 1)
    validating = [Work("validate", "Validating the choice", share, {"fold": fold}) for fold in range(folds)]
    return Plan(
        [[Work("choose_markers", "Choosing markers", share), *validating], [Work("finish", "Finishing", FINISHING)]]
    )


def choose_markers(context: Context) -> ChosenMarkers:
    """Return the panel for the stored models."""
    setup = context.shared(set_up)
    targets = list(map(Target.of, setup.predictors, setup.validation.catalogue.entries))
    return ChosenMarkers(choose(targets, setup.validation.constraints, setup.request.count, context.progress))


def validate(context: Context, fold: int) -> ValidatedFold:
    """Return the abilities of the panels that are chosen without one fold's plants."""
    setup = context.shared(set_up)
    return ValidatedFold(setup.validation.run(setup.folds[fold], context.progress))


def finish(context: Context) -> Done:
    """Return the markers, and what each model can expect of them."""
    setup = context.shared(set_up)
    chosen, *folds = context.outputs()
    abilities = [each for fold in folds for each in fold.abilities]
    models = [_panel_model(setup, number, chosen.entries, abilities) for number in range(len(setup.views))]
    details = _details(setup, chosen.entries)
    figures = [model.ability.predictive_ability for model in models if model.ability]
    measured = [figure for figure in figures if figure is not None]
    result = PanelResult(
        panel_id=context.job.id,
        markers=[detail.marker for detail in details],
        predictive_ability=mean(measured) if len(measured) == len(models) else None,
        models=models,
        details=details,
        warnings=[
            *setup.validation.constraints.warnings,
            *_unscored_warnings(setup, chosen.entries),
            *_chance_warnings(setup, models),
        ],
    )
    return Done([], result)


def _panel_model(setup: Setup, number: int, chosen: np.ndarray, abilities: list[FoldAbilities]) -> PanelModel:
    validation = setup.validation
    view = setup.views[number]
    own = [each for each in abilities if each.model == number]
    sizes = abilities_by_size(own, validation.models[number].splits, validation.sizes) if validation.models else []
    return PanelModel(
        model_id=view.id,
        trait=view.trait.name,
        method=view.method,
        markers=len(validation.catalogue.columns(number, chosen)),
        ability=next((each for each in sizes if each.size == setup.request.count), None),
        sizes=sizes,
    )


def _details(setup: Setup, chosen: np.ndarray) -> list[PanelMarker]:
    call_rates = [marker_call_rates(predictor.training_set.plants) for predictor in setup.predictors]
    details = []
    for rank, entry in enumerate(chosen.tolist(), 1):
        model, column = setup.validation.catalogue.sources[entry]
        panel = setup.predictors[model].panel
        markers = panel.markers
        position = markers.positions[column]
        detail = PanelMarker(
            rank=rank,
            marker=markers.names[column],
            chromosome=markers.chromosomes[column] or None,
            position=None if math.isnan(position) else position,
            counted_allele=markers.counted[column] or None,
            other_allele=markers.other[column] or None,
            frequency=panel.means[column] / panel.ploidy,
            call_rate=call_rates[model][column],
            required=rank <= len(setup.validation.constraints.required),
        )
        details.append(detail)
    return details


def _unscored_warnings(setup: Setup, chosen: np.ndarray) -> list[Notice]:
    """Each stored model is sent some of its training plants at the panel's markers, and should give them values."""
    warnings = []
    for number, (view, predictor) in enumerate(zip(setup.views, setup.predictors, strict=True)):
        columns = setup.validation.catalogue.columns(number, chosen)
        values = values_from(predictor, predictor.training_set.plants.thinned(TRIED_PLANTS), columns)
        share = float(np.isnan(values).mean())
        if share > MOST_UNSCORED:
            warnings.append(
                Notice(
                    "panel_tells_too_little",
                    "From this panel, the model for {trait} would give {share:.0%} of plants no value, since their "
                    "calls would tell too little. Raise `count`.",
                    trait=view.trait.name,
                    share=share,
                )
            )
    return warnings


def _chance_warnings(setup: Setup, models: list[PanelModel]) -> list[Notice]:
    warnings = []
    for model, scored in zip(models, setup.validation.models, strict=False):
        ability = model.ability
        if not ability or ability.predictive_ability is None:
            continue
        noise = error_of_noise([scored.splits[index] for index in scored.tested])
        if ability.predictive_ability > 2 * max(ability.predictive_ability_se or 0, noise):
            continue
        warnings.append(
            Notice(
                "chance_panel_ability",
                "For {trait}, the panel's predictive ability is not two standard errors above zero: its ranking may "
                "be chance.",
                trait=model.trait,
            )
        )
    return warnings
