"""Multilayer perceptron: P(class) = softmax(W tanh(... tanh(V [x 1]) ...)), as in Costa et al. (2021).

It is trained by Levenberg-Marquardt with Bayesian regularisation, from the start of Nguyen and Widrow. The paper's
network has two hidden layers, inputs from 0 to 1 and a squared error, which are options here. The outputs are
then calibrated on an estimate of what they would be for unseen samples.
"""

from itertools import pairwise
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field
from scipy.special import softmax

from models.classification.classifiers.contract import ClassFit, Classifier, Labelled
from models.fitting.networks.ends import InputScale, input_scale, output_layer, sharpness
from models.fitting.networks.levenberg import nguyen_widrow, train
from models.fitting.networks.losses import CrossEntropy, SquaredError
from models.fitting.networks.network import Network
from models.numerics.cost import FLOPS, Cost, Sizes

MANY_CLASSES = 12  # more need a wide layer
FEW_SAMPLES = 100  # too few to tell widths apart
USUAL_EPOCHS = 30  # after which a fit is expected to have settled

Width = Annotated[int, Field(ge=1, le=200)]


class MlpFit(ClassFit, tag="mlp_fit"):
    network: Network
    effective_parameters: float
    epochs: int
    converged: bool

    def predict(self, traits: np.ndarray) -> np.ndarray:
        return softmax(self.network.of(traits), axis=1)

    def classes_when_replaced(self, traits: np.ndarray, replacements: np.ndarray) -> np.ndarray:
        """Return the classes without a full pass for each trait, which changes one term of the first layer's sums."""
        first, *rest = self.network.layers
        if not rest:
            return super().classes_when_replaced(traits, replacements)
        sums = traits @ first[:, :-1].T + first[:, -1]
        above = Network(rest, "tanh")
        changes = zip((replacements - traits).T, first.T[:-1], strict=True)
        return np.column_stack(
            [above.of(np.tanh(sums + np.outer(change, weights))).argmax(axis=1) for change, weights in changes]
        )

    def describe(self) -> dict[str, Any]:
        return {
            "hidden": [len(layer) for layer in self.network.layers[:-1]],
            "weights": sum(layer.size for layer in self.network.layers),
            "effective_parameters": self.effective_parameters,
            "epochs": self.epochs,
            "converged": self.converged,
        }


class Mlp(Classifier):
    """Multilayer perceptron: tanh neurons, trained by Levenberg-Marquardt with Bayesian regularisation."""

    name: Literal["mlp"] = "mlp"
    hidden: Width | Annotated[list[Width], Field(min_length=1, max_length=4)] | None = Field(
        None, description="The neurons in the hidden layer, or in each of several. Unset: tuned"
    )
    epochs: int = Field(5000, ge=1, le=10_000, description="The most steps. Training stops once it has converged")
    inputs: InputScale = "standard"
    loss: Literal["cross_entropy", "squared_error"] = Field("cross_entropy", description="What training minimises")

    def to_tune(self, training: Labelled) -> dict[str, list[Any]]:
        """Return the widths to try. Few samples cannot tell them apart, and many classes need a wide layer."""
        if self.hidden is not None:
            return {}
        classes = np.count_nonzero(training.counts)
        if classes > MANY_CLASSES:
            return {"hidden": [[16 if classes <= 32 else 32]]}
        return {"hidden": [[10]] if len(training) < FEW_SAMPLES else [[16], [4]]}

    def cost(self, sizes: Sizes) -> Cost:
        """Return the cost of some 30 steps, each of which forms and factorises the weights' curvature."""
        hidden = [self.hidden or 8] if isinstance(self.hidden, int | None) else self.hidden
        widths = [min(sizes.inputs, sizes.samples), *hidden, sizes.classes]
        weights = sum(below * above for below, above in pairwise(widths))
        rows = sizes.samples * sizes.classes
        order = min(weights, rows)
        seconds_a_step = 1e-4 + rows * weights * (3e-9 + order / 4 / FLOPS)
        peak_bytes = 12 * order**2 + 400 * rows
        return Cost(min(self.epochs, USUAL_EPOCHS) * seconds_a_step, peak_bytes)

    def fit(self, training: Labelled) -> MlpFit:
        """Return a calibrated network that takes the traits in their own units."""
        present, y = np.unique(training.y, return_inverse=True)
        if len(present) == 1:
            constant = output_layer(np.zeros((1, training.traits.shape[1] + 1)), training.counts)
            return MlpFit(Network([constant], "tanh"), effective_parameters=0.0, epochs=0, converged=True)
        hidden = self.hidden or self.to_tune(training)["hidden"][0]
        widths = [hidden] if isinstance(hidden, int) else hidden
        origins, factors = input_scale(training.traits, self.inputs)
        inputs = (training.traits - origins) * factors
        loss = CrossEntropy(y) if self.loss == "cross_entropy" else SquaredError(y)
        start = nguyen_widrow(inputs, [*widths, len(present)], np.random.default_rng(training.seed))
        trained = train(inputs, loss, start, self.epochs, training.progress)

        first, *middle, last = trained.network.layers
        outputs_if_unseen = loss.left_out(trained.network.of(inputs), trained.effective_parameters)
        calibrated = last * sharpness(outputs_if_unseen, y, loss.shares)
        layers = [_for_unscaled_traits(first, origins, factors), *middle, output_layer(calibrated, training.counts)]
        network = Network(layers, "tanh")
        return MlpFit(network, trained.effective_parameters, trained.epochs, trained.converged)


def _for_unscaled_traits(layer: np.ndarray, origins: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """Return the first layer with the scaling of its inputs folded into its weights and biases."""
    weights = layer[:, :-1] * factors
    biases = layer[:, -1] - weights @ origins
    return np.column_stack([weights, biases])
