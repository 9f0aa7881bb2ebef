"""Several layers of labels as one: new points beside old polygons, say."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from ..arrays import Array
from ..raster.windows import Window
from .base import Found, Labels
from .classes import Matching


def joined_labels(layers: Sequence[Labels]) -> Labels:
    """Classes match by name or code. Where layers overlap, the later one corrects the earlier."""
    return layers[0] if len(layers) == 1 else _JoinedLabels(layers)


class _JoinedLabels(Labels):
    def __init__(self, layers: Sequence[Labels]) -> None:
        self._layers, first = layers, layers[0]
        self.name = " + ".join(layer.name for layer in layers)
        self.subject, self.continuous, self.classes = first.subject, first.continuous, first.classes
        self.may_be_sample = all(layer.may_be_sample for layer in layers)
        self._first_owners = np.cumsum([0, *(layer.last_owner + 1 for layer in layers)])
        self.last_owner = int(self._first_owners[-1]) - 1
        #: For each layer, the common code of each of its own.
        self._common: list[dict[int, int]] = []
        if not self.continuous:
            codes = first.codes()
            matching = Matching(first.classes, codes)
            self._common = [
                dict(zip(codes, codes)),
                *(matching.add(one.classes, one.codes(), one.name) for one in layers[1:]),
            ]
            self.classes = matching.classes

    def read(self, window: Window) -> Found:
        parts = []
        for index, layer in enumerate(self._layers):
            places, values, owners = layer.read(window)
            values = values if self.continuous else self._recoded(values, index)
            parts.append((places, values, owners + self._first_owners[index]))
        places, values, owners = map(np.concatenate, zip(*reversed(parts)))
        places, latest = np.unique(places, return_index=True)
        return Found(places, values[latest].astype(float), owners[latest])

    def _recoded(self, codes: Array, layer: int) -> Array:
        own, common = np.array(sorted(self._common[layer].items())).reshape(-1, 2).T
        return common[np.searchsorted(own, codes)]

    def codes(self) -> list[int]:
        return sorted({code for common in self._common for code in common.values()})

    @property
    def layers(self) -> Sequence[Labels]:
        return self._layers

    def layer_of(self, owners: Array) -> Array:
        return np.searchsorted(self._first_owners, owners, side="right") - 1

    def described(self, vector: str, raster: str) -> list[tuple[str, str]]:
        further = ", ".join(layer.name for layer in self._layers[1:])
        return [*self._layers[0].described(vector, raster), (f"MORE_{vector}", further)]

    def left_out(self, used_owners: Array) -> Iterator[str]:
        places = self.layer_of(used_owners)
        for index, layer in enumerate(self._layers):
            yield from layer.left_out(used_owners[places == index] - self._first_owners[index])

    def require_unambiguous(self, counts: dict[int, int]) -> None:
        for layer in self._layers:
            layer.require_unambiguous(counts)
