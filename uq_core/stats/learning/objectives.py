"""A batch of small ReLU networks: their passes, and what each method minimises.

Shapes: M networks, P weights each, D features, n pixels. Inputs are (M, D + 1, n), and targets
(M, n). A layer is (M, outputs, inputs + 1): its last column is the bias, and every input carries a
last row of ones, so that a layer is one matrix product.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import ClassVar

import numpy as np

from ...arrays import Array, lazy
from ..products import product
from .losses import Loss, sigmoid, softplus

#: The number of features, of units in each hidden layer, and of outputs.
Widths = tuple[int, ...]

_PRIOR_VARIANCE_PER_UNIT = 5.0
_FIRST_SIGMA_OF_ONE_EXAMPLE = 0.7
_zeros = lru_cache(maxsize=8)(np.zeros)


def unpack(weights: Array, widths: Widths) -> list[Array]:
    """Views of (M, P) weights as layers."""
    layers, start = [], 0
    for inputs, outputs in zip(widths, widths[1:]):
        end = start + outputs * (inputs + 1)
        layers.append(weights[:, start:end].reshape(len(weights), outputs, inputs + 1))
        start = end
    return layers


def fan_ins(widths: Widths) -> Array:
    """(P,) the number of inputs of each weight's unit, the bias included."""
    inputs = np.array(widths[:-1]) + 1
    return np.repeat(inputs, inputs * widths[1:]).astype(np.float32)


def with_ones(pixels: Array) -> Array:
    """(D, n) -> (D + 1, n)."""
    return np.concatenate([pixels, np.ones_like(pixels[:1])])


def hidden_units(layer: Array, inputs: Array) -> Array:
    """(M, units + 1, n) of one ReLU layer. The inputs may be (D + 1, n), for all networks."""
    hidden = np.empty((len(layer), layer.shape[1] + 1, inputs.shape[-1]), inputs.dtype)
    product(layer, inputs, out=hidden[:, :-1])
    hidden[:, -1] = 1
    # numpy vectorises the maximum of two arrays, but not always that with a scalar.
    return np.maximum(hidden, _zeros(hidden.shape[1:], hidden.dtype), out=hidden)


def forward(layers: Sequence[Array], inputs: Array, masks: Sequence[Array] = ()) -> list[Array]:
    """The input of every layer, and last the (M, C, n) outputs. Masks multiply the hidden units."""
    signals = [inputs]
    for depth, layer in enumerate(layers[:-1]):
        signals.append(hidden_units(layer, signals[-1]))
        if masks:
            signals[-1][:, :-1] *= masks[depth]
    return [*signals, product(layers[-1], signals[-1])]


@dataclass(frozen=True, eq=False)
class Objective:
    """The mean loss of networks whose parameters are their weights.

    Attributes:
        rates: at which each hidden layer's units are dropped, anew for every pixel, if at all.
        reach: (D,) if given, half the loss is at inputs moved so far in the worst direction.
    """

    weight_decay = 0.03
    #: The share of the learning rate for each equal part of the parameters.
    paces: ClassVar[tuple[float, ...]] = (1.0,)

    widths: Widths
    loss: Loss
    rates: tuple[float, ...] = ()
    reach: Array | None = None

    def start(self, networks: int, stream: np.random.Generator) -> Array:
        """Random float32 parameters, a row for each network."""
        inputs = fan_ins(self.widths)
        weights = stream.standard_normal((networks, len(inputs)), np.float32) / np.sqrt(inputs)
        # Outputs start near zero, so that no network has a random opinion to unlearn.
        unpack(weights, self.widths)[-1] *= 0.1
        return weights

    def masks(self, count: int, stream: np.random.Generator) -> list[Array]:
        """(units, count) factors for each hidden layer, whose expectation is 1; or none."""
        return [
            (stream.random((units, count), np.float32) >= rate) * np.float32(1 / (1 - rate))
            for units, rate in zip(self.widths[1:-1], self.rates)
        ]

    def evaluate(
        self, parameters: Array, inputs: Array, targets: Array, stream: np.random.Generator
    ) -> tuple[Array, Array]:
        """The (M,) values, and their gradients in the shape of the parameters."""
        masks = self.masks(targets.shape[1], stream)
        value, gradient, slope = self._backpropagate(parameters, inputs, targets, masks)
        if self.reach is None:
            return value, gradient
        input_slope = product(unpack(parameters, self.widths)[0][:, :, :-1].swapaxes(1, 2), slope)
        moved = inputs.copy()
        moved[:, :-1] += self.reach[:, None] * np.sign(input_slope)
        moved_value, moved_gradient, _ = self._backpropagate(parameters, moved, targets, masks)
        return (value + moved_value) / 2, (gradient + moved_gradient) / 2

    def _backpropagate(
        self, weights: Array, inputs: Array, targets: Array, masks: Sequence[Array] = ()
    ) -> tuple[Array, Array, Array]:
        """The values, their gradients, and their slope at the first layer's outputs."""
        layers, gradient = unpack(weights, self.widths), np.empty_like(weights)
        signals = forward(layers, inputs, masks)
        losses, slope = self.loss(signals[-1], targets)
        slope /= targets.shape[1]
        for depth, own in reversed(list(enumerate(unpack(gradient, self.widths)))):
            product(slope, signals[depth].swapaxes(-1, -2), out=own)
            if depth:
                slope = product(layers[depth][:, :, :-1].swapaxes(1, 2), slope)
                slope *= signals[depth][:, :-1] > 0
                if masks:
                    slope *= masks[depth - 1]
        return losses.sum(axis=1) / targets.shape[1], gradient, slope


@dataclass(frozen=True, eq=False)
class Variational(Objective):
    """The negative evidence bound per example, of a Gaussian (mu, softplus rho) for each weight.

    A network's parameters are all its mu, then all its rho.
    """

    weight_decay = 0.0  # the prior does its work
    # At full pace most weights fall back to their prior before the data have given them a use.
    paces = (1.0, 0.1)

    examples: int = 1

    @lazy
    def _prior_precision(self) -> Array:
        return fan_ins(self.widths) / _PRIOR_VARIANCE_PER_UNIT

    def start(self, networks: int, stream: np.random.Generator) -> Array:
        mu = super().start(networks, stream)
        # A posterior narrows with the root of the number of examples, so start it there.
        rho = np.log(np.expm1(_FIRST_SIGMA_OF_ONE_EXAMPLE / np.sqrt(self.examples)))
        return np.concatenate([mu, np.full_like(mu, rho)], axis=1)

    def sample(self, parameters: Array, count: int, stream: np.random.Generator) -> Array:
        """(count, P) weights from one network's posterior, in pairs mirrored about its mean."""
        mu, rho = np.split(parameters, 2)
        noise = stream.standard_normal(((count + 1) // 2, len(mu)), np.float32)
        return mu + softplus(rho) * np.concatenate([noise, -noise])[:count]

    def evaluate(
        self, parameters: Array, inputs: Array, targets: Array, stream: np.random.Generator
    ) -> tuple[Array, Array]:
        precision = self._prior_precision
        mu, rho = parameters[:, : len(precision)], parameters[:, len(precision) :]
        sigma, noise = softplus(rho), stream.standard_normal(len(precision), np.float32)
        value, gradient, _ = self._backpropagate(mu + sigma * noise, inputs, targets)
        narrowing = sigma * sigma * precision
        divergence = (narrowing + mu * mu * precision - np.log(narrowing) - 1).sum(axis=1) / 2
        by_mu = gradient + mu * (precision / self.examples)
        by_sigma = gradient * noise + (narrowing - 1) / (sigma * self.examples)
        gradient = np.concatenate([by_mu, by_sigma * sigmoid(rho)], axis=1)
        return value + divergence / self.examples, gradient
