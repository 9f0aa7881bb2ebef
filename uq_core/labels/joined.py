"""Several layers of labels as one: new points beside old polygons, say."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from ..arrays import Array
from ..errors import require
from ..raster.windows import Window
from .base import Labels, WindowLabels
from .classes import Classes, match_classes


def joined_labels(layers: Sequence[Labels]) -> Labels:
    """Classes match by name or code. Where layers overlap, the later one corrects the earlier."""
    return layers[0] if len(layers) == 1 else _JoinedLabels(layers)


def match_layer(
    known: Classes, known_codes: Sequence[int], own: Classes, codes: Sequence[int], layer: str
) -> tuple[dict[int, int], Classes]:
    """As `match_classes`, but a layer that is at odds with the earlier ones is refused."""
    matched, both = match_classes(known, known_codes, own, codes, layer)
    for code, common in matched.items():
        require(
            not (code in own.names and common in known.names)
            or set(own.spellings(code)) & set(known.spellings(common)),
            f"“{layer}” calls class {code} “{own.name_of(code)}”, and an earlier layer calls it "
            f"“{known.name_of(code)}”. Give each class one name or one code in all layers.",
        )
    # Names beside bare codes would make every class twice.
    are_named = any(code in known.names for code in known_codes)
    theirs = ", ".join(map(own.name_of, codes[:5]))
    ours = ", ".join(map(known.name_of, known_codes[:5]))
    require(
        len(codes) < 2
        or set(known_codes) & set(matched.values())
        or are_named == any(code in own.names for code in codes),
        f"The labels of “{layer}” ({theirs}) match none of the earlier ones ({ours}). Use "
        "codes in all layers or names in all, or name the codes in their layer's legend.",
    )
    return matched, both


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
            self._common = [{code: code for code in first.codes()}]
            for layer in layers[1:]:
                known = sorted({*self.codes(), *self.classes.names})
                matched, self.classes = match_layer(
                    self.classes, known, layer.classes, layer.codes(), layer.name
                )
                self._common.append(matched)

    def weights_of(self, owners: Array) -> Array:
        weights, places = np.ones(len(owners)), self.layer_of(owners)
        for index, layer in enumerate(self._layers):
            own = places == index
            weights[own] = layer.weights_of(owners[own] - self._first_owners[index])
        return weights

    def read(self, window: Window) -> WindowLabels:
        parts = []
        for index, layer in enumerate(self._layers):
            places, values, owners = layer.read(window)
            values = values if self.continuous else self._recoded(values, index)
            parts.append((places, values, owners + self._first_owners[index]))
        places, values, owners = map(np.concatenate, zip(*reversed(parts)))
        places, latest = np.unique(places, return_index=True)
        return WindowLabels(places, values[latest].astype(float), owners[latest])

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
