"""A batch of small ReLU networks: forward and backward passes.

Shapes: M networks, P weights each, n pixels. A layer is (M, outputs, inputs + 1): its last column
is the bias, and every input carries a last row of ones, so that a layer is one matrix product.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ...arrays import Array
from ..products import product

#: The number of features, of units in each hidden layer, and of outputs.
Widths = tuple[int, ...]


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


def forward(
    layers: Sequence[Array], inputs: Array, masks: Sequence[Array] | None = None
) -> list[Array]:
    """The input of every layer, and last the (M, C, n) outputs.

    The inputs are (M, D + 1, n), or (D + 1, n) for all networks. Masks multiply the hidden units.
    """
    signals = [inputs]
    for depth, layer in enumerate(layers[:-1]):
        hidden = np.empty((len(layer), layer.shape[1] + 1, inputs.shape[-1]), inputs.dtype)
        product(layer, signals[-1], out=hidden[:, :-1])
        hidden[:, -1] = 1
        # numpy vectorises the maximum of two arrays, but not always that with a scalar.
        np.maximum(hidden, np.zeros(hidden.shape[1:], hidden.dtype), out=hidden)
        if masks is not None:
            hidden[:, :-1] *= masks[depth]
        signals.append(hidden)
    return [*signals, product(layers[-1], signals[-1])]


def backward(
    layers: Sequence[Array],
    signals: Sequence[Array],
    slope: Array,
    gradients: Sequence[Array],
    masks: Sequence[Array] | None = None,
) -> Array:
    """Fill each layer's gradient, given the loss's slope at the outputs.

    Returns the slope at the first layer's outputs.
    """
    for depth in reversed(range(len(layers))):
        product(slope, signals[depth].swapaxes(-1, -2), out=gradients[depth])
        if depth:
            slope = product(layers[depth][:, :, :-1].swapaxes(1, 2), slope)
            slope *= signals[depth][:, :-1] > 0
            if masks is not None:
                slope *= masks[depth - 1]
    return slope
