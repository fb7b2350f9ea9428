"""From cases to a trained network: its starting weights, the cases that it holds out, and when it stops."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from models.base.parameters import Parameters
from models.fitting.networks.descent import descend
from models.fitting.networks.network import ACTIVATIONS, Activation, Network
from models.numerics.threads import blocks
from models.numerics.tiny import TINY

FOLDS = 5
FIRST_LAYER_SD = 0.02  # small, since what training does not reach of these weights stays as noise
PRODUCTS_AT_ONCE = 2**31  # between two reports of progress
OF_MAJORITY_ERROR = 0.75  # a goal must lie below the error of always naming the commoner class

Width = Annotated[int, Field(ge=1, le=1000)]


@dataclass(frozen=True)
class Cases:
    """What any number of networks can learn from. Inputs should have a length, and targets an SD, of about 1."""

    feed: np.ndarray  # [X 1]'
    varying: np.ndarray  # whether each input is ever other than zero
    targets: np.ndarray  # [output, case]
    weights: np.ndarray
    groups: np.ndarray  # numbered from 0. A group is held out whole

    @classmethod
    def of(
        cls, inputs: np.ndarray, targets: np.ndarray, weights: np.ndarray, groups: np.ndarray | None = None
    ) -> "Cases":
        """Return the cases, laid out for the kernel. With too few groups for the folds, each case is its own."""
        if groups is None or len(np.unique(groups)) < FOLDS:
            groups = np.arange(len(inputs))
        feed = np.ones((inputs.shape[1] + 1, len(inputs)), np.float32)
        feed[:-1] = inputs.T
        varying = np.count_nonzero(inputs, axis=0) > 0
        groups = np.unique(groups, return_inverse=True)[1]
        return cls(feed, varying, np.ascontiguousarray(targets.T, np.float32), weights, groups)

    def shares(self, chosen: np.ndarray) -> np.ndarray:
        """Return the chosen cases' weights, adding up to 1, once for each output."""
        weights = self.weights * chosen
        return np.tile(weights / max(weights.sum(), TINY), len(self.targets)).astype(np.float32)


@dataclass(frozen=True)
class Learned:
    network: Network
    outputs: np.ndarray  # [case, output]
    held_out: np.ndarray  # whether each case was
    iterations: int


class Learner(Parameters):
    hidden: Width | Annotated[list[Width], Field(min_length=1, max_length=8)] = Field(
        [64], description="The neurons in the hidden layer, or in each of several"
    )
    activation: Literal["relu", "tanh", "logistic"] = "relu"
    decay: float = Field(0.5, ge=0, le=1000, description="The penalty on squared weights, beside the squared errors")
    learning_rate: float = Field(0.2, gt=0, le=10, description="The length of a layer's step")
    iterations: int = Field(1000, ge=1, le=100_000, description="The most passes over the training data")
    early_stopping: bool = Field(True, description="Hold out a fifth of the training data, and keep its best weights")
    patience: int = Field(
        50, ge=1, le=100_000, description="Iterations without a better held-out error before stopping"
    )

    def learn(
        self,
        cases: Cases,
        seed: int,
        member: int = 0,
        progress: Callable[[float], None] = lambda share: None,
        boundary: float = 0,
        error_rate: float | None = None,
    ) -> Learned:
        """Return a trained network. Members of one seed start apart and hold out different folds.

        A case is wrong if its output and its target lie on different sides of `boundary`. Training also stops once no
        more than `error_rate` of the watched cases are wrong: the held-out ones, or all if none is held out. That goal
        is kept below the error of always naming the commoner side, which an untrained network reaches.
        """
        size = len(cases.weights)
        folds = np.random.default_rng([seed, 0, member // FOLDS]).permutation(cases.groups.max() + 1) % FOLDS
        held_out = (folds[cases.groups] == member % FOLDS) & self.early_stopping
        shares = cases.shares(~held_out)
        watched = cases.shares(held_out) if self.early_stopping else shares
        hidden = [self.hidden] if isinstance(self.hidden, int) else self.hidden
        widths = [len(cases.feed) - 1, *hidden, len(cases.targets)]
        activation = ACTIVATIONS[self.activation]
        layers = _starting_layers(widths, activation, np.random.default_rng([seed, 1, member]))
        layers[0][:, :-1] *= cases.varying
        weights = np.concatenate(layers, axis=None)
        steps = self.learning_rate * np.array([1.0] + [activation.gain] * len(hidden))

        # The kernel takes the problem, the rules for stopping, and the state that it updates.
        problem = cases.feed.ravel(), cases.targets.ravel(), shares, watched, np.array(widths), activation.code, steps
        above = float(watched @ (cases.targets.ravel() > boundary)) / len(cases.targets)
        error_rate = error_rate and min(error_rate, OF_MAJORITY_ERROR * min(above, 1 - above))
        rules = self.decay / size, self.patience * self.early_stopping, float(boundary), float(error_rate or -1)
        kept_weights = weights.copy()
        outputs = np.zeros_like(cases.targets)
        kept = np.array([1e30, 0])  # the error and the iteration of the kept weights
        state = weights, np.zeros_like(weights), np.zeros(len(layers)), kept_weights, outputs.ravel(), kept
        for chunk in blocks(self.iterations + 1, max(PRODUCTS_AT_ONCE // (size * len(weights)), 1)):
            progress(chunk.start / (self.iterations + 1))
            if descend(*problem, *rules, chunk.start, chunk.stop, *state):
                break
        parts = np.split(kept_weights, np.cumsum([layer.size for layer in layers[:-1]]))
        network = Network([part.reshape(old.shape) for part, old in zip(parts, layers, strict=True)], self.activation)
        return Learned(network, outputs.T, held_out, int(kept[1]))


def _starting_layers(widths: list[int], activation: Activation, random: np.random.Generator) -> list[np.ndarray]:
    """The first layer's biases are spread evenly, and the second's cancel what that feeds it."""
    layers = []
    for number, (below, above) in enumerate(pairwise(widths)):
        layer = random.standard_normal((above, below + 1), np.float32)
        layer *= activation.gain / below**0.5 if number else FIRST_LAYER_SD
        layer[:, -1] = 0
        layers.append(layer)
    layers[0][:, -1] = activation.bend * np.arange(1 - widths[1], widths[1], 2) / widths[1]
    layers[1][:, -1] = -layers[1][:, :-1] @ activation.function(layers[0][:, -1])
    return layers
