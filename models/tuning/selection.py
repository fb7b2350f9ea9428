"""Marker selection by bagged trees: the fewest markers that hold a share of the fall in squared error."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from models.markers.plants import Plants
from models.methods.contract import Fit, Forecast, Training
from models.methods.forest import grower
from models.tuning.settings import Selection

INFLATED = (
    "The markers were selected on these plants' scores, so this model's heritability, variances and effects are too "
    "large, and any intervals too narrow. Its held-out figures are sound."
)


@dataclass(frozen=True)
class Selected:
    markers: np.ndarray  # columns of the panel, ascending
    importances: np.ndarray  # of every marker
    training: Training  # on the kept markers, with what is left of the progress


def select(selection: Selection, training: Training) -> Selected:
    importances = grower(training.during(0, 0.3)).forest(selection.trees, selection.leaf, marker_share=1).importances
    markers = np.union1d(_leading(importances, selection.share), training.known_markers)
    known = np.searchsorted(markers, training.known_markers)
    narrowed = replace(training.during(0.3, 1), plants=training.plants.on_markers(markers), known_markers=known)
    return Selected(markers, importances, narrowed)


def _leading(importances: np.ndarray, share: float) -> np.ndarray:
    """Where no tree could split, nothing tells the markers apart, and all stay.

    >>> _leading(np.array([0.1, 0.5, 0.0, 0.4]), 0.7).tolist()
    [1, 3]
    """
    order = np.argsort(-importances, kind="stable")
    totals = np.cumsum(importances[order])
    return order[: np.searchsorted(totals, share * totals[-1]) + 1] if totals[-1] > 0 else order


class SelectedFit(Fit):
    """A fit on some markers, which takes and describes the full panel."""

    fit: Fit
    markers: np.ndarray
    importances: np.ndarray

    def predict(self, plants: Plants) -> np.ndarray:
        return self.fit.predict(plants.on_markers(self.markers))

    def forecast(self, plants: Plants) -> Forecast:
        return self.fit.forecast(plants.on_markers(self.markers))

    def marker_effects(self) -> dict[str, np.ndarray]:
        kept = self.fit.marker_effects() | {"selected": np.ones(len(self.markers), bool)}
        columns = {name: np.zeros(len(self.importances), column.dtype) for name, column in kept.items()}
        for name, column in kept.items():
            columns[name][self.markers] = column
        return columns | {"selection_importance": self.importances}

    def describe(self) -> dict[str, Any]:
        estimates = self.fit.describe()
        warnings = [*estimates.get("warnings", []), *([INFLATED] if estimates.get("heritability") else [])]
        return estimates | {"selected_markers": len(self.markers), "warnings": warnings}
