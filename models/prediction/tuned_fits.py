"""A method's fit, stored with what selection or search found before it."""

from typing import Any

import numpy as np

from models.base.notices import Notice
from models.base.record import stored_as
from models.genotypes.plants import Plants
from models.training.contract import Fit, Forecast
from models.training.joint import JointFit
from models.tuning.results import SearchResults

INFLATED = Notice(
    "inflated_by_selection",
    "The markers were selected on these plants' scores, so this model's heritability, variances and effects are too "
    "large, and any intervals too narrow. Its held-out figures are sound.",
)


class SelectedFit(Fit, tag="selected_fit"):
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
        summary = self.fit.summary()
        warnings = [*summary.warnings, INFLATED] if summary.heritability else summary.warnings
        return self.fit.describe() | {"selected_markers": len(self.markers), "warnings": warnings}


class SearchedFit(Fit, tag="searched_fit"):
    """The chosen candidate's fit."""

    fit: Fit
    search_results: SearchResults = stored_as("scoreboard")

    def predict(self, plants: Plants) -> np.ndarray:
        return self.fit.predict(plants)

    def forecast(self, plants: Plants) -> Forecast:
        return self.fit.forecast(plants)

    def marker_effects(self) -> dict[str, np.ndarray]:
        return self.fit.marker_effects()

    def describe(self) -> dict[str, Any]:
        return self.fit.describe() | {"search": self.search_results.summary()}


class SelectedJointFit(SelectedFit, JointFit, tag="selected_joint_fit"):
    fit: JointFit

    def predict_columns(self, plants: Plants) -> np.ndarray:
        return self.fit.predict_columns(plants.on_markers(self.markers))

    def aimed_at(self, weights: np.ndarray) -> Fit:
        return SelectedFit(self.fit.aimed_at(weights), self.markers, self.importances)


class SearchedJointFit(SearchedFit, JointFit, tag="searched_joint_fit"):
    fit: JointFit

    def predict_columns(self, plants: Plants) -> np.ndarray:
        return self.fit.predict_columns(plants)

    def aimed_at(self, weights: np.ndarray) -> Fit:
        return SearchedFit(self.fit.aimed_at(weights), self.search_results)


def selected_fit(fit: Fit, markers: np.ndarray, importances: np.ndarray) -> SelectedFit:
    """Return the fit with its selection of markers. A joint fit stays one."""
    if isinstance(fit, JointFit):
        return SelectedJointFit(fit, markers, importances)
    return SelectedFit(fit, markers, importances)


def searched_fit(fit: Fit, search_results: SearchResults) -> SearchedFit:
    """Return the fit with the results of its search. A joint fit stays one."""
    return SearchedJointFit(fit, search_results) if isinstance(fit, JointFit) else SearchedFit(fit, search_results)
