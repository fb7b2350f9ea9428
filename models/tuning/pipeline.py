"""A method with the steps that its `search` and `select` put before it."""

import numpy as np

from models.markers.plants import Plants
from models.methods.contract import Fit, Method, Training
from models.tuning.fits import SearchedFit, SelectedFit
from models.tuning.scoreboard import Scoreboard
from models.tuning.search import search
from models.tuning.selection import select

SEARCHING = 0.9  # its share of the progress


def fit(method: Method, training: Training) -> Fit:
    if method.search:
        scoreboard = search(method, method.search, training.during(0, SEARCHING))
        return SearchedFit(fit(_chosen(method, scoreboard), training.during(SEARCHING, 1)), scoreboard)
    if method.select:
        selected = select(method.select, training)
        return SelectedFit(method.fit(selected.training), selected.markers, selected.importances)
    return method.fit(training)


def held_out(method: Method, training: Training, plants: Plants) -> np.ndarray:
    if method.search:
        scoreboard = search(method, method.search, training.during(0, SEARCHING))
        return held_out(_chosen(method, scoreboard), training.during(SEARCHING, 1), plants)
    if method.select:
        selected = select(method.select, training)
        return method.held_out(selected.training, plants.on_markers(selected.markers))
    return method.held_out(training, plants)


def _chosen(method: Method, scoreboard: Scoreboard) -> Method:
    (best,) = scoreboard.grid.candidates(method, scoreboard.numbers[:1])
    return best.model_copy(update={"select": method.select})
