"""What a panel will give: in each of a training's folds, the fit and the choice are made again without its plants.

The held-out plants then keep only the chosen markers' calls, and are predicted as any candidate is. With
environments, each figure is taken within each of them, and then averaged.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from pydantic import BaseModel, Field

from models.association.folds import PeaksInFolds
from models.base.errors import DataError
from models.base.notices import Notice, NoticeText
from models.base.record import Record
from models.genotypes import kernels
from models.genotypes.alignment import AlleleSettings
from models.genotypes.genotypes import MISSING, Genotypes
from models.genotypes.plants import Plants
from models.methods import BASELINE
from models.methods.gblup import GblupFit, JointGblupFit
from models.panels.catalogue import Catalogue, Constraints
from models.panels.choice import Target, choose, evenly_spaced
from models.prediction import pipeline
from models.prediction.gaps import HeldOutPlants
from models.prediction.predictor import Predictor
from models.prediction.record_folds import adjusted_fold
from models.training.columns import cells_without_covariates
from models.training.contract import Method, Training
from models.training.joint import JointFit
from models.training.mixed_fit import SPARE_PLANTS, without_covariates
from models.trials.plant_values import TraitRecords
from models.validation.metrics import correlation
from models.validation.splits import MIN_TRAINING_SAMPLES, Split, fit_seed
from models.validation.uncertainty import summarise

ENOUGH_SPLITS = 10  # after which a training's further repeats are skipped
FITTING = CHOOSING = 0.35  # shares of a fold's progress

CORRELATIONS = ("predictive_ability", "evenly_spaced_ability", "all_markers_ability", "agreement")
NO_VALUES = Notice("panel_gets_no_values", "So few markers tell the model too little for it to give values.")
NOT_MEASURED = Notice("not_measured", "No held-out set has three plants whose scores and predictions vary.")


@dataclass(frozen=True)
class ScoredPlants:
    """What a model was trained on, and how."""

    ids: list[str]
    predictor: Predictor
    training: Training  # with one observation for each plant, or for each of its environments or traits
    method: Method
    splits: list[Split]  # of plants: all of the training's, whose places give the fits their seeds
    held_out: HeldOutPlants
    peaks_in_folds: PeaksInFolds | None  # if a scan found some of its known markers
    trait: int | None = None  # the model's column, if several traits were fitted together
    records: TraitRecords | None = None  # with environments, whose folds are adjusted anew

    @cached_property
    def observed(self) -> np.ndarray:
        """By plant and environment, with NaN in an empty cell. A model without environments has one column."""
        training = self.training
        if training.columns == 1:
            return without_covariates(training)[:, None]
        observed = np.full((len(self.ids), training.columns), np.nan)
        observed[training.observations.plant, training.observations.column] = cells_without_covariates(training)
        return observed if self.trait is None else observed[:, [self.trait]]

    def fold_of(self, whole: Training, index: int) -> Training:
        """Return what a split may learn from, as the model's own validation had it."""
        split = self.splits[index]
        whole = replace(whole, seed=fit_seed(whole.seed, index))
        if self.records:
            kept = np.isin(self.records.plants, [-1, *split.train])
            return adjusted_fold(whole, self.records, kept, split.fold)
        if whole.columns == 1:
            return whole.take(split.train)
        return whole.take(np.flatnonzero(np.isin(whole.observations.plant, split.train)))

    @cached_property
    def tested(self) -> list[int]:
        """The places of the splits to validate on: whole repeats, up to the one that brings enough."""
        repeats = [split.repeat for split in self.splits if split.repeat > 0]
        last = repeats[:ENOUGH_SPLITS][-1]
        return [index for index, split in enumerate(self.splits) if 0 < split.repeat <= last]

    def refitted(self, method: Method, training: Training) -> Predictor:
        """Return the model as it would be had it been trained on these plants."""
        if self.peaks_in_folds:
            training = self.peaks_in_folds.in_fold(training)
        if training.columns > 1:
            return self._refitted_jointly(method, training)
        fit = pipeline.fit(method, training)
        gblup = fit if isinstance(fit, GblupFit) else BASELINE.fit(training.during(1, 1))
        assert isinstance(gblup, GblupFit)
        known = training.known_markers.tolist()
        stored = self.predictor
        return Predictor.beside_gblup(stored.panel, fit, gblup, known_markers=known, imputation=stored.imputation)

    def _refitted_jointly(self, method: Method, training: Training) -> Predictor:
        gblup = BASELINE.fit(replace(training.during(0, 0), final=True))  # or it could give no reliabilities
        fit = gblup if method == BASELINE else pipeline.fit(method, training)
        assert isinstance(gblup, JointGblupFit) and isinstance(fit, JointFit)
        stored = self.predictor
        fields: dict[str, Any] = {"known_markers": training.known_markers.tolist(), "imputation": stored.imputation}
        if self.trait is None:
            return Predictor.of_environments(stored.panel, fit, gblup, None, list(training.column_names), **fields)
        aim = np.eye(training.columns)[self.trait]
        return Predictor.beside_gblup(stored.panel, fit.aimed_at(aim), gblup.aimed_at(aim), **fields)

    def rows_without(self, ids: frozenset[str]) -> np.ndarray:
        """Return the training's rows of the plants that are none of these, nor their duplicates."""
        plants = self.training.observations.plant
        is_named = np.array([id in ids for id in self.ids])[plants]
        groups = plants if self.training.groups is None else self.training.groups
        return np.flatnonzero(~np.isin(groups, groups[is_named]))


@dataclass(frozen=True)
class Fold:
    """Plants whose scores no model may see while a panel is chosen for them."""

    held_out: frozenset[str]
    splits: dict[int, int]  # by each model that is tested on just these plants, the place of that split


def folds_of(models: list[ScoredPlants]) -> list[Fold]:
    """Return every model's folds. Models that were split alike share them."""
    splits: dict[tuple[int, frozenset[str]], dict[int, int]] = {}
    for number, model in enumerate(models):
        for index in model.tested:
            split = model.splits[index]
            held_out = frozenset(model.ids[row] for row in split.test)
            splits.setdefault((split.repeat, held_out), {})[number] = index
    return [Fold(held_out, by_model) for (_, held_out), by_model in splits.items()]


class FoldAbilities(Record, tag="panel_fold_abilities"):
    """One model's figures on one split."""

    model: int
    split: int
    figures: dict[str, np.ndarray]  # those of `SizeAbility`, by size


@dataclass(frozen=True)
class PanelValidation:
    models: list[ScoredPlants]
    catalogue: Catalogue
    constraints: Constraints
    sizes: list[int]  # ascending

    def run(self, fold: Fold, progress: Callable[[float], None] = lambda share: None) -> list[FoldAbilities]:
        """Return the figures of each model that is tested on the fold."""
        predictors = {}
        for number, model in enumerate(self.models):
            part = FITTING / len(self.models)
            whole = replace(model.training, progress=progress).during(number * part, (number + 1) * part)
            if number in fold.splits:
                training = model.fold_of(whole, fold.splits[number])
                method = model.method
            else:  # it only takes part in the choice
                training = whole.take(model.rows_without(fold.held_out))
                method = BASELINE
            if _can_be_fitted(training):
                predictors[number] = model.refitted(method, training)
        targets = [Target.of(predictor, self.catalogue.entries[number]) for number, predictor in predictors.items()]
        known = [self.catalogue.entries[number][predictor.known_markers] for number, predictor in predictors.items()]
        constraints = replace(self.constraints, known=[int(entry) for own in known for entry in own if entry >= 0])
        chosen = choose(targets, constraints, self.sizes[-1], lambda share: progress(FITTING + CHOOSING * share))
        return [
            self._abilities(number, index, predictors[number], chosen, progress)
            for number, index in fold.splits.items()
            if number in predictors
        ]

    def _abilities(
        self, number: int, index: int, predictor: Predictor, chosen: np.ndarray, progress: Callable[[float], None]
    ) -> FoldAbilities:
        model = self.models[number]
        held_out = model.held_out.of(model.splits[index])
        observed = model.observed[model.splits[index].test]
        complete = predictor.fit.predict_columns(held_out)
        included = self.catalogue.columns(number, np.array(self.constraints.included))
        required = np.union1d(included, np.array(predictor.known_markers, int))
        allowed = self.catalogue.columns(number, np.flatnonzero(self.constraints.allowed))
        figures = []
        for size in self.sizes:
            progress(FITTING + CHOOSING)
            from_chosen = values_from(predictor, held_out, self.catalogue.columns(number, chosen[:size]))
            spaced = evenly_spaced(predictor.panel.markers, required, allowed, size)
            figures.append(
                {
                    "predictive_ability": _correlation(from_chosen, observed),
                    "evenly_spaced_ability": _correlation(values_from(predictor, held_out, spaced), observed),
                    "all_markers_ability": _correlation(complete, observed),
                    "agreement": _correlation(from_chosen, complete),
                    "share_with_value": np.isfinite(from_chosen).mean(),
                }
            )
        return FoldAbilities(number, index, {name: np.array([row[name] for row in figures]) for name in figures[0]})


def values_from(predictor: Predictor, plants: Plants, columns: np.ndarray) -> np.ndarray:
    """Return what a model predicts from only these markers' calls, by plant and environment. NaN is for no value."""
    no_values = np.full((len(plants), len(predictor.environments.names) if predictor.environments else 1), np.nan)
    if not len(columns):
        return no_values
    panel = predictor.panel
    calls = np.maximum(kernels.gather(plants.population.calls, plants.rows, columns), MISSING)
    sent = Genotypes([str(row) for row in plants.rows], panel.markers.take(columns), calls, panel.ploidy)
    try:
        predictions, _ = predictor.score(sent, AlleleSettings(trust_coding=True, strand="same"))
    except DataError:  # too few markers
        return no_values
    by_environment = predictions.by_environment
    values = np.array(by_environment.values if by_environment else predictions.figures["value"][:, None])
    values[list(predictions.reasons)] = np.nan
    return values


def _correlation(values: np.ndarray, others: np.ndarray) -> float:
    """Among the plants that have both. Of several environments it is the mean, in which each counts by its plants."""
    figures = []
    counts = []
    for own, other in zip(values.T, others.T, strict=True):
        has_both = np.isfinite(own) & np.isfinite(other)
        figure = correlation(own[has_both], other[has_both]) if has_both.any() else np.nan
        if np.isfinite(figure):
            figures.append(figure)
            counts.append(has_both.sum())
    return float(np.array(counts) / sum(counts) @ figures) if figures else np.nan


def _can_be_fitted(training: Training) -> bool:
    fixed_effects = training.covariates.shape[1] + len(training.known_markers)
    return len(training) >= max(MIN_TRAINING_SAMPLES, fixed_effects + SPARE_PLANTS) and np.ptp(training.y) > 0


class SizeAbility(BaseModel):
    """Means over the held-out sets. Each `_se` is the corrected standard error of the figure before it."""

    size: int
    predictive_ability: float | None = Field(None, description="From so many markers, chosen inside each fold")
    predictive_ability_se: float | None = None
    evenly_spaced_ability: float | None = Field(None, description="From as many of the model's markers, evenly spaced")
    evenly_spaced_ability_se: float | None = None
    all_markers_ability: float | None = Field(None, description="From all of the model's markers, on the same folds")
    all_markers_ability_se: float | None = None
    agreement: float | None = Field(None, description="Pearson's r of the predictions from chosen and from all markers")
    agreement_se: float | None = None
    share_with_value: float | None = Field(None, description="Of the plants. The others' calls told too little")
    share_with_value_se: float | None = None
    undefined: dict[str, NoticeText] = Field({}, description="Why a figure is null")


def abilities_by_size(folds: list[FoldAbilities], splits: list[Split], sizes: list[int]) -> list[SizeAbility]:
    """Return one model's figures for each size, from those of its folds."""
    used = [splits[fold.split] for fold in folds]
    abilities = []
    for place, size in enumerate(sizes):
        names = folds[0].figures if folds else {}
        columns = {name: np.array([fold.figures[name][place] for fold in folds]) for name in names}
        figures, undefined = summarise(columns, used)
        reason = NO_VALUES if "all_markers_ability" in figures else NOT_MEASURED
        undefined |= {name: reason for name in CORRELATIONS if name not in figures}
        abilities.append(SizeAbility(size=size, undefined=undefined, **figures))
    return abilities
