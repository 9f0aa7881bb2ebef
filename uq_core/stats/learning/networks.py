"""Ensembles of small neural networks."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...arrays import Array, lazy, require_shape, spans
from ...errors import require
from ...parameters.settings import MOST_CATEGORIES, MOST_DRAWS, MOST_FEATURES
from ..ensemble import Ensemble
from ..predictive import is_mixture
from ..products import in_blocks
from .losses import Units
from .objectives import forward, hidden_units

_MOST_LAYERS = 4
_MOST_UNITS = 64
_NETWORKS_AT_ONCE = 5


@dataclass(frozen=True, eq=False)
class NetworkEnsemble(Ensemble):
    """S networks: the members of a deep ensemble, or draws from a posterior over the weights.

    Attributes:
        layers: each (S, outputs, inputs + 1) float32, with the bias in the last column.
        units: of a quantity's heads, or None for classes.
    """

    layers: tuple[Array, ...]
    units: Units | None

    def __post_init__(self) -> None:
        require(1 <= len(self.layers) <= _MOST_LAYERS, "A network has too many or too few layers.")
        require_shape("weights", self.layers[0], None, None, None)
        for before, layer in zip(self.layers, self.layers[1:]):
            require_shape("weights", layer, len(before), None, before.shape[1] + 1)
        require(
            self.size <= MOST_DRAWS
            and 1 <= self.features <= MOST_FEATURES
            and 2 <= self.outputs <= MOST_CATEGORIES
            and (self.units is None or is_mixture(self.outputs))
            and all(layer.shape[1] <= _MOST_UNITS for layer in self.layers),
            "The networks' size is beyond the limits.",
        )
        require(all(layer.dtype == np.float32 for layer in self.layers), "Weights must be float32.")

    @property
    def shape(self) -> tuple[int, int, int]:
        size, _, inputs = self.layers[0].shape
        return size, inputs - 1, self.layers[-1].shape[1]

    def members(self, chosen: slice | Array) -> NetworkEnsemble:
        return replace(self, layers=tuple(layer[chosen] for layer in self.layers))

    def draw(self, pixels: Array) -> Array:
        return _draw((), self.layers, self.units, pixels)


@dataclass(frozen=True, eq=False)
class DropoutEnsemble(Ensemble):
    """One network under S fixed dropout masks: (S, units) factors for each hidden layer."""

    network: NetworkEnsemble
    masks: tuple[Array, ...]

    def __post_init__(self) -> None:
        hidden = self.network.layers[:-1]
        require(
            self.network.size == 1 and len(self.masks) == len(hidden) > 0,
            "The dropout masks do not fit the network.",
        )
        require_shape("dropout masks", self.masks[0], None, None)
        for mask, layer in zip(self.masks, hidden):
            require_shape("dropout masks", mask, self.size, layer.shape[1])
            require(0 <= mask.min() <= mask.max() <= 2, "A dropout mask is out of range.")
        require(self.size <= MOST_DRAWS, "There are too many dropout masks.")

    @property
    def shape(self) -> tuple[int, int, int]:
        return len(self.masks[0]), self.network.features, self.network.outputs

    @lazy
    def _layers(self) -> tuple[Sequence[Array], Sequence[Array]]:
        """Those that all passes share, and the rest, whose weights are masked for their inputs."""
        shared = 2 if len(self.masks) > 1 and (self.masks[0] == 1).all() else 1
        own = [np.repeat(layer, self.size, axis=0) for layer in self.network.layers[shared:]]
        for layer, mask in zip(own, self.masks[shared - 1 :]):
            layer[:, :, :-1] *= mask[:, None]
        return self.network.layers[:shared], own

    def members(self, chosen: slice | Array) -> DropoutEnsemble:
        return replace(self, masks=tuple(mask[chosen] for mask in self.masks))

    def draw(self, pixels: Array) -> Array:
        return _draw(*self._layers, self.network.units, pixels)


def _draw(
    shared: Sequence[Array], layers: Sequence[Array], units: Units | None, pixels: Array
) -> Array:
    """Through the layers that all S networks share, and then through each one's own."""
    size, outputs = layers[-1].shape[:2]
    draws = np.empty((outputs, size, pixels.shape[1]), np.float32)
    # The hidden units outnumber the draws, so only a few networks' fit the cache.
    batches = spans(size, _NETWORKS_AT_ONCE)
    for part, block in in_blocks(pixels):
        for layer in shared:
            block = hidden_units(layer, block)
        for batch in batches:
            outputs_of_batch = forward([layer[batch] for layer in layers], block)[-1]
            draws[:, batch, part] = outputs_of_batch.swapaxes(0, 1)
    return draws if units is None else units.of_heads(draws)
