"""Labels from polygons, lines and points."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

import numpy as np

from ..arrays import Array
from ..errors import require
from ..raster.scene import Scene
from ..raster.vector.shapes import PlacedShapes, single_parts
from ..raster.vector.spec import Shapes
from ..raster.windows import Window
from ..wording import listed
from . import attributes
from .base import Labels, WindowLabels
from .classes import Classes, field_classes
from .design import read_design
from .tables import located


class FeatureLabels(Labels):
    def __init__(self, shapes: Shapes, scene: Scene, continuous: bool) -> None:
        self.name, self.continuous = shapes.label, continuous
        self.subject, self.classes = shapes.field or self.name, Classes()
        shapes = located(shapes, scene.grid)
        require(
            len(shapes.values) == len(shapes.geometries),
            f"Choose the FIELD of “{self.name}” that holds its labels.",
        )
        self._slips: Counter[str] = Counter()
        if continuous:
            self._values = attributes.numbers(shapes.values, self.subject)
        else:
            self._values, self.classes, self._slips = field_classes(shapes)
        require(
            np.isfinite(self._values).any(),
            f"“{self.subject}” is empty in every feature of “{self.name}”. Label some, or choose "
            "another FIELD.",
        )
        # Parts apart, so that a layer dissolved by class still has polygons to hold out.
        parts, self._features = single_parts(shapes)
        self._placed = PlacedShapes(parts, scene.grid)
        self.last_owner = len(self._features)
        weights = read_design(shapes).weights(np.isfinite(self._values))
        self.may_be_sample = self._placed.are_points and weights is not None
        self._weights = None if weights is None else np.append(1, weights[self._features])
        self._placed.shrink_specks()
        self._part_values = np.append(np.nan, self._values[self._features])
        self._contested = 0

    def weights_of(self, owners: Array) -> Array:
        return super().weights_of(owners) if self._weights is None else self._weights[owners]

    def read(self, window: Window) -> WindowLabels:
        near = self._placed.near(window)
        near = near[np.isfinite(self._part_values[near + 1])]
        box = self._placed.around(near).within(window)
        if not box.area:
            return WindowLabels(np.empty(0, int), np.empty(0), np.empty(0, int))
        near = near[np.argsort(self._part_values[near + 1], kind="stable")]
        highest = self._placed.burn(box, zip(near, near + 1)).ravel()
        inside = np.flatnonzero(highest > 0)
        owners = highest[inside].astype(int)
        values = self._agreed(box, near, inside, self._part_values[owners])
        rows, columns = np.divmod(inside, box.width)
        places = (rows + box.row - window.row) * window.width + columns + box.column - window.column
        known = np.isfinite(values)
        return WindowLabels(places[known], values[known], owners[known])

    def _agreed(self, box: Window, near: Array, inside: Array, highest: Array) -> Array:
        """Where shapes overlap, measurements are averaged, and classes that differ give NaN."""

        def burnt(shapes: Array, values: Array, add: bool = False) -> Array:
            return self._placed.burn(box, zip(shapes, values), add).ravel()[inside]

        values = self._part_values[near + 1]
        if not np.ptp(values) or self._placed.lie_apart(near):
            return highest
        if self.continuous:
            return burnt(near, values, add=True) / burnt(near, np.ones(len(near)), add=True)
        contested = highest > burnt(near[::-1], values[::-1])
        self._contested += int(np.count_nonzero(contested))
        return np.where(contested, np.nan, highest)

    def codes(self) -> list[int]:
        return np.unique(self._values[np.isfinite(self._values)]).astype(int).tolist()

    def left_out(self, used_owners: Array) -> Iterator[str]:
        labelled, slips = int(np.isfinite(self._values).sum()), sum(self._slips.values())
        used = len(np.unique(self._features[used_owners - 1]))
        texts = listed(f"“{text}”" for text, _ in self._slips.most_common())
        causes = {
            f"features with no value in “{self.subject}”": len(self._values) - labelled - slips,
            f"features labelled {texts}, which looks like a slip": slips,
            "features with no geometry, off the image, on nodata or under others": labelled - used,
            "pixels where features of different classes overlap": self._contested,
        }
        if found := [f"{cause} ({count:,})" for cause, count in causes.items() if count]:
            yield f"Left out of “{self.name}”: {'; '.join(found)}."

    def described(self, vector: str, _raster: str) -> list[tuple[str, str]]:
        return [(vector, self.name), ("FIELD", self.subject)]
