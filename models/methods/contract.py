"""What every method is given, and what it gives back."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from models.markers.plants import Plants
from models.parameters import Parameters
from models.record import Record


@dataclass(frozen=True)
class Training:
    """All that a fit may see. Held-out plants' scores are not in it."""

    plants: Plants
    y: np.ndarray
    seed: int
    final: bool = True  # false in a fold, whose fit only has to predict
    progress: Callable[[float], None] = lambda share: None  # call it often: it raises once the job is cancelled


class Fit(Record):
    def predict(self, plants: Plants) -> np.ndarray:
        """What each plant will show, on the trait's scale, whichever plants come with it."""
        raise NotImplementedError

    def describe(self) -> dict[str, Any]:
        """What the fit estimated or chose, as JSON."""
        return {}


class Method(Parameters):
    """A method's parameters. A subclass narrows `name` to a literal, and gives every other field a default."""

    name: str

    @abstractmethod
    def fit(self, training: Training) -> Fit: ...

    def held_out(self, training: Training, plants: Plants) -> np.ndarray:
        """A fold's predictions. Where a trait is rare, a fold's training plants may all have one score."""
        if np.ptp(training.y) == 0:
            return np.full(len(plants), training.y[0])
        return self.fit(training).predict(plants)
