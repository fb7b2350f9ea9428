"""Folds that are adjusted anew from their own records, so that nothing of a held-out record reaches its prediction."""

from dataclasses import dataclass, replace

import numpy as np

from models.base.errors import DataError
from models.fitting.observations import Observations
from models.prediction.held_out_cells import HeldOutCells
from models.training.contract import Training
from models.trials.plant_values import TraitRecords
from models.validation.record_splits import RecordSplits
from models.validation.splits import MIN_TRAINING_SAMPLES


def adjusted_fold(whole: Training, records: TraitRecords, kept: np.ndarray, fold: str) -> Training:
    """Return a fold's training: the values of the records that `kept` marks, with the calls of their plants."""
    try:
        values = records.take(kept).values(is_fold=True)
        if len(np.unique(values.observations.plant)) < MIN_TRAINING_SAMPLES:
            raise DataError("too_few_to_train", "Too few plants are left to train on.")
    except DataError as error:
        raise DataError(
            "fold_not_adjusted",
            "With fold {fold!r} held out: {why} Otherwise change `validation`.",
            fold=fold,
            why=error.notice,
        ) from None
    observations, plants = values.observations.renumbered()
    groups = None
    if whole.groups is not None:
        of_plant = np.zeros(len(whole.genotyped), int)
        of_plant[whole.observations.plant] = whole.groups
        groups = of_plant[values.observations.plant]
    return replace(
        whole,
        observations=observations,
        genotyped=whole.genotyped.take(plants),
        scores=values.scores,
        groups=groups,
        products=None,
        final=False,
    )


@dataclass(frozen=True)
class NewPlants:
    """The predictions of the splits that held out whole plants. Only they show how sure a candidate's chances are."""

    plants: np.ndarray  # a plant comes once for each split that held it out
    predicted: np.ndarray  # by those and, if they are modelled, by environment

    @classmethod
    def of(cls, record_splits: RecordSplits, predictions: list[np.ndarray]) -> "NewPlants":
        """Return them, from each split's predictions of its held-out plants."""
        are_new = record_splits.question == "new_plants"
        chosen = [index for index, split in enumerate(record_splits.splits) if are_new or split.repeat == 0]
        plants = [record_splits.plants_of(record_splits.splits[index]).test for index in chosen]
        return cls(np.concatenate(plants), np.concatenate([predictions[index] for index in chosen]))

    @property
    def repeats(self) -> float:
        return len(self.plants) / len(np.unique(self.plants))

    def beside(self, cells: Observations, cut: float) -> HeldOutCells:
        """Return the predictions by environment, beside the cells that were observed."""
        observed = np.full((cells.plant.max() + 1, self.predicted.shape[1]), np.nan)
        observed[cells.plant, cells.environment] = cells.value
        return HeldOutCells(self.predicted, observed[self.plants], cut, self.repeats)
