"""One method's held-out predictions in a training: their assessment, what they calibrate, and their stored rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from app.store.rows import Rows
from models.prediction.held_out_cells import HeldOutCells
from models.prediction.record_folds import NewPlants
from models.validation.assessment import Assessment
from models.validation.calibration import Calibration
from models.validation.within_environments import EnvironmentAssessment
from worker.jobs.trainings.cohort import Cohort
from worker.jobs.trainings.fits import HeldOutPredictions


@dataclass(frozen=True)
class HeldOut:
    cohort: Cohort
    offsets: np.ndarray  # the covariates' effects on the cohort's observations
    predictions: list[np.ndarray]  # for each split, by held-out plant and, if they are modelled, by environment
    seconds: list[float]

    @classmethod
    def of(cls, cohort: Cohort, offsets: np.ndarray, outputs: list[object], method: int) -> "HeldOut":
        """Return a method's predictions, from the outputs of a job's steps."""
        parts = [output for output in outputs if isinstance(output, HeldOutPredictions) and output.method == method]
        predictions = [predicted for part in parts for predicted in part.predictions]
        return cls(cohort, offsets, predictions, [seconds for part in parts for seconds in part.seconds])

    @cached_property
    def assessment(self) -> Assessment:
        cohort = self.cohort
        families = np.unique(cohort.families, return_inverse=True)[1]
        if cohort.record_splits:
            return EnvironmentAssessment.of(cohort.trait, cohort.record_splits, families, self._by_value, self.seconds)
        y = cohort.observations.value
        return Assessment(cohort.trait, y, families, cohort.splits, self.predictions, self.seconds, self.offsets)

    def calibration(self) -> Calibration | None:
        """Return the curve from a candidate's merit to its chance of resistance, where no environments are modelled."""
        cohort = self.cohort
        trait = cohort.trait
        if cohort.record_splits is None or trait.resistant_at is None:
            return self.assessment.calibration()
        new = NewPlants.of(cohort.record_splits, self.predictions)
        observed = (cohort.observations.value - self.offsets)[new.plants]
        return Calibration.learn(trait.sign * new.predicted, trait.is_resistant(observed), new.repeats)

    def cells(self) -> HeldOutCells | None:
        """Return what calibrates those chances, where environments are modelled."""
        cohort = self.cohort
        if cohort.record_splits is None or cohort.trait.cut is None:
            return None
        return NewPlants.of(cohort.record_splits, self.predictions).beside(cohort.observations, cohort.trait.cut)

    def rows(self) -> Rows:
        """Return the table that is stored with the model."""
        return Rows.joined(map(self._rows_of, self.assessment.tested))

    @cached_property
    def _by_value(self) -> list[np.ndarray]:
        divided = self.cohort.record_splits
        if divided is None:
            return self.predictions
        return list(map(divided.of_values, divided.splits, self.predictions))

    def _rows_of(self, index: int) -> dict[str, list[Any]]:
        cohort = self.cohort
        assessment = self.assessment
        split = assessment.splits[index]
        plants = split.test
        observed = assessment.observed[split.test]
        environments = {}
        if cohort.record_splits:
            values = cohort.record_splits.values.take(split.test)
            plants = values.plant
            observed = values.value if cohort.environments else observed  # on the scale of the predictions
            environments["environment"] = np.array(cohort.record_splits.environments)[values.environment].tolist()
        return {
            "id": [cohort.ids[plant] for plant in plants],
            **environments,
            "repeat": [split.repeat] * len(plants),
            "fold": [split.fold] * len(plants),
            "family": cohort.families[plants].tolist(),
            "observed": observed.tolist(),
            "predicted": self._by_value[index].tolist(),
            "probability_resistant": assessment.probabilities.get(index, np.full(len(plants), None)).tolist(),
        }
