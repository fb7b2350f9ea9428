"""A method with the steps that its `search` and `select` put before it, on one column or several."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from models.genotypes.plants import Plants
from models.methods.forest import grower
from models.prediction.tuned_fits import searched_fit, selected_fit
from models.training.column_fits import PooledFit, SeparateFits
from models.training.columns import cells_without_covariates, each_column, is_of_traits, keeping_plants_whole, pooled
from models.training.contract import Fit, Method, Training
from models.training.joint import JointFit
from models.training.mixed_fit import without_covariates
from models.tuning.results import SearchResults
from models.tuning.search import SEARCHING, InnerFold, search
from models.tuning.settings import Search, Selection
from models.validation.metrics import correlation
from models.validation.splits import Split

SELECTING = 0.3  # the share of a fit's progress that choosing markers takes


@dataclass(frozen=True)
class Selected:
    """What selection by bagged trees kept: the fewest markers that hold a share of the fall in squared error."""

    markers: np.ndarray  # columns of the panel, ascending
    importances: np.ndarray  # of every marker
    training: Training  # on the kept markers, with what is left of the progress


def select(selection: Selection, training: Training) -> Selected:
    """Return the markers to keep, and the training narrowed to them. Known markers always stay."""
    targets = _of_one_column(training.during(0, SELECTING))
    forests = [grower(target).forest(selection.trees, selection.leaf, marker_share=1) for target in targets]
    leading = np.concatenate([_leading(forest.importances, selection.share) for forest in forests])
    importances = np.mean([forest.importances for forest in forests], axis=0)
    markers = np.union1d(leading, training.known_markers)
    known = np.searchsorted(markers, training.known_markers)
    plants = training.genotyped.on_markers(markers)
    narrowed = replace(training.during(SELECTING, 1), genotyped=plants, known_markers=known, products=None)
    return Selected(markers, importances, narrowed)


def _of_one_column(training: Training) -> list[Training]:
    """Markers are selected for each trait, or for all environments pooled."""
    if training.columns == 1:
        return [training]
    return list(each_column(training).values()) if is_of_traits(training) else [pooled(training)[0]]


def _leading(importances: np.ndarray, share: float) -> np.ndarray:
    """The most important markers, up to that share of the total. If no tree could split, all of them.

    >>> _leading(np.array([0.1, 0.5, 0.0, 0.4]), 0.7).tolist()
    [1, 3]
    """
    order = np.argsort(-importances, kind="stable")
    totals = np.cumsum(importances[order])
    return order[: np.searchsorted(totals, share * totals[-1]) + 1] if totals[-1] > 0 else order


def fit(method: Method, training: Training) -> Fit:
    """Return the method's fit, after any search and selection of markers. With several columns it is a `JointFit`."""
    if training.columns > 1 and not method.models_columns:
        return _by_columns(method, training)
    training = _as_needed(method, training)
    if method.search:
        search_results = _search(method, method.search, training)
        return searched_fit(fit(_chosen(method, search_results), training.during(SEARCHING, 1)), search_results)
    if method.select:
        selected = select(method.select, training)
        return selected_fit(method.fit(selected.training), selected.markers, selected.importances)
    return method.fit(training)


def held_out(method: Method, training: Training, plants: Plants) -> np.ndarray:
    """Return a fold's predictions for these plants: [plant, column] if the training has several columns."""
    if training.columns > 1 and not method.models_columns:
        return _held_out_by_columns(method, training, plants)
    training = _as_needed(method, training)
    if method.search:
        search_results = _search(method, method.search, training)
        return held_out(_chosen(method, search_results), training.during(SEARCHING, 1), plants)
    if method.select:
        selected = select(method.select, training)
        return method.held_out(selected.training, plants.on_markers(selected.markers))
    return method.held_out(training, plants)


def _by_columns(method: Method, training: Training) -> JointFit:
    """A method that does not model columns is fitted to each trait alone, or to all environments pooled."""
    if is_of_traits(training):
        return SeparateFits([fit(method, alone) for alone in each_column(training).values()])
    by_plant, offsets = pooled(training)
    return PooledFit(fit(method, by_plant), offsets)


def _held_out_by_columns(method: Method, training: Training, plants: Plants) -> np.ndarray:
    """A column with no cell in the fold gets the mean of the others."""
    if not is_of_traits(training):
        by_plant, offsets = pooled(training)
        return held_out(method, by_plant, plants)[:, None] + offsets
    predicted = {column: held_out(method, alone, plants) for column, alone in each_column(training).items()}
    mean: np.ndarray = np.mean(list(predicted.values()), axis=0)
    return np.column_stack([predicted.get(column, mean) for column in range(training.columns)])


def _as_needed(method: Method, training: Training) -> Training:
    """The trees that select markers take one value a plant too."""
    if training.columns > 1:
        return keeping_plants_whole(training)
    return training.by_plant() if method.needs_one_value_a_plant or method.select else training


def _chosen(method: Method, search_results: SearchResults) -> Method:
    """The method with the best candidate's settings, and with its own selection of markers."""
    return search_results.chosen(method).model_copy(update={"select": method.select})


def _search(method: Method, settings: Search, training: Training) -> SearchResults:
    observed = without_covariates(training) if training.columns == 1 else cells_without_covariates(training)
    column = training.observations.column

    def inner_fold(whole: Training, split: Split) -> InnerFold:
        """Markers are selected anew, since those chosen with the held-out plants would favour overfitting."""
        fold = whole.take(split.train)
        plants = whole.plants.take(split.test)
        if method.select:
            selected = select(method.select, fold)
            fold = selected.training
            plants = plants.on_markers(selected.markers)
        if training.columns > 1:
            return InnerFold(fold, plants, partial(_mean_ability, observed[split.test], column[split.test]))
        return InnerFold(fold, plants, lambda predicted: _ability(predicted, observed[split.test]))

    return search(method, settings, training.during(0, SEARCHING), inner_fold, "predictive_ability")


def _ability(predicted: np.ndarray, observed: np.ndarray) -> float:
    """Predictions that do not vary, or that diverged, rank nothing."""
    return float(np.nan_to_num(correlation(predicted, observed))) if np.isfinite(predicted).all() else 0.0


def _mean_ability(observed: np.ndarray, column: np.ndarray, predicted: np.ndarray) -> float:
    """The mean of the columns' abilities, from [cell, column] predictions."""
    return float(np.mean([_ability(predicted[column == each, each], observed[column == each]) for each in set(column)]))
