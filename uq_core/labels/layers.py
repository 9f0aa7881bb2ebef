"""Layers of labels, read window by window: features, a raster, or several of either as one."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from osgeo import gdal

from ..arrays import Array
from ..errors import PixelUQError, require
from ..raster.declared import require_image
from ..raster.scene import Scene, read_source
from ..raster.shapes import PlacedShapes, single_parts
from ..raster.sources import Part
from ..raster.spec import Raster, Shapes
from ..raster.windows import Window
from ..runtime.progress import Progress
from ..wording import listed
from . import attributes
from .classes import Classes, field_classes, match_layer
from .declared import HOW_TO_DECLARE_ZERO, declared_classes, declares_nodata
from .design import read_design
from .vector_files import located


class WindowLabels(NamedTuple):
    """The labelled pixels of a window: their (n,) numbers in it, row by row; labels; and owners.

    A pixel's *owner* is the number, from 1, of the shape that labels it. A raster has only 0.
    """

    places: Array
    values: Array
    owners: Array


class FeatureLabels:
    def __init__(self, shapes: Shapes, scene: Scene, continuous: bool) -> None:
        self.name, self.continuous, self._contested = shapes.label, continuous, 0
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
        weights = read_design(shapes).weights(np.isfinite(self._values))
        self.may_be_sample = self._placed.dimensions <= {0} and weights is not None
        weights = np.ones(len(self._values)) if weights is None else weights
        self.weights = np.append(1, weights[self._features])
        self._placed.shrink_specks()
        self._part_values = np.append(np.nan, self._values[self._features])

    def read(self, window: Window) -> WindowLabels:
        near = self._placed.near(window)
        near = near[np.isfinite(self._part_values[near + 1])]
        box = self._placed.around(near).within(window)
        if not box.area:
            return WindowLabels(np.empty(0, int), np.empty(0), np.empty(0, int))
        near = near[np.argsort(self._part_values[near + 1], kind="stable")]
        owners = self._placed.burn(box, zip(near, near + 1)).ravel()
        inside = np.flatnonzero(owners > 0)
        owners = owners[inside].astype(int)
        values, own = self._part_values[owners], self._part_values[near + 1]

        def burnt(shapes: Array, values: Array, add: bool = False) -> Array:
            return self._placed.burn(box, zip(shapes, values), add).ravel()[inside]

        # Where shapes overlap, measurements are averaged, and classes that differ are left out.
        if np.ptp(own) and self.continuous:
            values = burnt(near, own, add=True) / burnt(near, np.ones(len(near)), add=True)
        elif np.ptp(own):
            agreed = values == burnt(near[::-1], own[::-1])
            self._contested += int(np.count_nonzero(~agreed))
            inside, values, owners = inside[agreed], values[agreed], owners[agreed]
        rows, columns = np.divmod(inside, box.width)
        places = (rows + box.row - window.row) * window.width + columns + box.column - window.column
        return WindowLabels(places, values, owners)

    def codes(self) -> list[int]:
        return np.unique(self._values[np.isfinite(self._values)]).astype(int).tolist()

    def left_out(self, used_owners: Array) -> Iterator[str]:
        """What gave no example, once all windows are read."""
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


class RasterLabels:
    """Classes come by nearest neighbour; measured values are resampled like any band."""

    may_be_sample, weights = False, np.ones(1)

    def __init__(self, raster: Raster, scene: Scene, continuous: bool, progress: Progress) -> None:
        try:
            file = scene.open(raster)
        except PixelUQError:
            is_local = os.path.isfile(raster.path)
            require(
                not (is_local and gdal.IdentifyDriverEx(raster.path, gdal.OF_VECTOR)),
                f"“{raster.label}” is no raster of labels. Give a vector file with its field: in "
                "Python, as read_shapes(path, field).",
            )
            raise
        self.name, self.continuous, self._windows = file.label, continuous, scene.windows
        self.subject, self._has_nodata = file.description(1) or file.label, declares_nodata(file)
        require(
            file.count - len(file.alpha_bands) == 1,
            f"“{self.name}” has {file.count} bands. Give a raster with one band of labels.",
        )
        self.classes = Classes() if continuous else declared_classes(file)
        if self.classes.note:
            progress.warn(self.classes.note)
        self._read = scene.categorical(raster)
        if continuous:
            require_image(file, [1])
            self._read = read_source(scene, [Part(file, (1,), file.alpha_bands)], progress).read

    def read(self, window: Window) -> WindowLabels:
        values = self._read(window).ravel()
        require(
            self.continuous or not (values > np.floor(values)).any(),
            f"“{self.name}” holds fractions, not class codes. To predict a quantity, use Regress.",
        )
        places = np.flatnonzero(np.isfinite(values) & ~np.isin(values, [*self.classes.unlabelled]))
        return WindowLabels(places, values[places].astype(float), np.zeros(len(places), int))

    def codes(self) -> list[int]:
        found = [np.unique(self.read(window).values) for window in self._windows()]
        return np.unique(np.concatenate(found)).astype(int).tolist()

    def require_unambiguous(self, counts: dict[int, int]) -> None:
        """Vet the pixel counts of the codes that were found."""
        is_settled = self._has_nodata or 0 in self.classes.names or len(counts) < 3
        require(
            is_settled or max(counts, key=counts.__getitem__),
            f"The commonest value of “{self.name}” is 0, which may be a class or mean unlabelled. "
            f"{HOW_TO_DECLARE_ZERO}",
        )


class Labels:
    """Class codes or, if `continuous`, measured values, from one layer or several.

    Classes match by name or code. Where layers overlap, the later one corrects the earlier.
    """

    def __init__(self, layers: Sequence[FeatureLabels | RasterLabels]) -> None:
        self.layers, first = layers, layers[0]
        self.name = " + ".join(layer.name for layer in layers)
        self.subject, self.continuous, self.classes = first.subject, first.continuous, first.classes
        #: Whether they are points that may have been drawn at random.
        self.may_be_sample = all(layer.may_be_sample for layer in layers)
        #: By owner, numbered on through the layers: how much it counts, which is 1 but in a sample
        #: whose chances were unequal; and its place in `layers`.
        self.weights = np.concatenate([layer.weights for layer in layers])
        self.layer_of = np.repeat(np.arange(len(layers)), [len(one.weights) for one in layers])
        self._first_owners = np.searchsorted(self.layer_of, np.arange(len(layers)))
        #: For each layer, the common code of each of its own; nothing if none needs matching.
        self._common: list[dict[int, int]] = []
        if len(layers) > 1 and not self.continuous:
            self._common = [{code: code for code in first.codes()}]
            for layer in layers[1:]:
                known = sorted({*self.codes(), *self.classes.names})
                matched, self.classes = match_layer(
                    self.classes, known, layer.classes, layer.codes(), layer.name
                )
                self._common.append(matched)

    def read(self, window: Window) -> WindowLabels:
        if len(self.layers) == 1:
            return self.layers[0].read(window)
        parts = []
        for index, layer in enumerate(self.layers):
            places, values, owners = layer.read(window)
            if self._common:
                own, common = np.array(sorted(self._common[index].items())).reshape(-1, 2).T
                values = common[np.searchsorted(own, values)]
            parts.append((places, values, owners + self._first_owners[index]))
        places, values, owners = map(np.concatenate, zip(*reversed(parts)))
        places, latest = np.unique(places, return_index=True)
        return WindowLabels(places, values[latest].astype(float), owners[latest])

    def codes(self) -> list[int]:
        """The classes that they hold."""
        common = {code for one in self._common for code in one.values()}
        return sorted(common) if self._common else self.layers[0].codes()

    def described(self, vector: str, raster: str) -> list[tuple[str, str]]:
        """(parameter, value), given the names of the parameters for either kind of label."""
        first, *further = self.layers
        more = [(f"MORE_{vector}", ", ".join(one.name for one in further))] if further else []
        if isinstance(first, RasterLabels):
            return [(raster, first.name), *more]
        return [(vector, first.name), ("FIELD", first.subject), *more]

    def left_out(self, used_owners: Array, found: Sequence[int]) -> Iterator[str]:
        """Sentences on the features and the classes that gave no pixel."""
        for index, layer in enumerate(self.layers):
            if isinstance(layer, FeatureLabels):
                own = used_owners[self.layer_of[used_owners] == index]
                yield from layer.left_out(own - self._first_owners[index])
        # A lone raster is not read again to learn what it holds.
        is_known = self._common or isinstance(self.layers[0], FeatureLabels)
        codes = self.codes() if found and is_known and not self.continuous else ()
        if lost := [self.classes.name_of(code) for code in codes if code not in found]:
            yield f"Classes left out, with no usable pixel: {listed(lost)}."


def open_labels(
    sources: Sequence[Shapes | Raster], scene: Scene, continuous: bool, progress: Progress
) -> Labels:
    layers = [
        FeatureLabels(one, scene, continuous)
        if isinstance(one, Shapes)
        else RasterLabels(one, scene, continuous, progress)
        for one in sources
    ]
    return Labels(layers)
