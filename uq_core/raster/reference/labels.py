"""What is known on the ground, from features or from a raster, window by window."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from osgeo import gdal

from ...arrays import Array
from ...errors import PixelUQError, require
from ...runtime.progress import Progress
from ..files import RasterFile
from ..given import Raster
from ..inputs import Fill
from ..placement import Placement
from ..scene import Scene, read_source
from ..sources import Part, stacks_of
from ..windows import Window
from . import attributes
from .classes import Classes, field_classes
from .declared import declared_classes
from .given import Shapes
from .sample_fields import DESIGN, STRATUM
from .shapes import PlacedShapes, single_parts

_MOST_LISTED = 10


class Found(NamedTuple):
    """The labelled pixels of a window: their (n,) numbers in it, row by row; labels; and owners."""

    places: Array
    values: Array
    owners: Array


class Labels(ABC):
    """Class codes or, if `continuous`, measured values.

    A pixel's *owner* is the number, from 1, of the shape that labels it. A raster has none: 0.
    """

    name: str
    subject: str
    continuous: bool
    classes: Classes
    last_owner = 0
    #: Whether they are points that may have been drawn at random, with equal chances.
    may_be_sample = False

    @abstractmethod
    def read(self, window: Window) -> Found: ...

    @abstractmethod
    def codes(self) -> list[int]:
        """The classes that it holds."""

    @property
    def layers(self) -> Sequence[Labels]:
        return [self]

    def layer_of(self, owners: Array) -> Array:
        """Places in `layers`."""
        return np.zeros(len(owners), int)

    def described(self, _vector: str, raster: str) -> list[tuple[str, str]]:
        """(parameter, value), given the names of the parameters for either kind of label."""
        return [(raster, self.name)]

    def left_out(self, used_owners: Array) -> Iterator[str]:
        """What gave no example, in sentences, once all windows are read."""
        yield from ()

    def require_unambiguous(self, counts: dict[int, int]) -> None:
        """Vet the pixel counts of the codes that were found."""
        return


class FeatureLabels(Labels):
    def __init__(self, shapes: Shapes, scene: Scene, continuous: bool) -> None:
        self.name, self.continuous = shapes.label, continuous
        self.subject, self.classes = shapes.field or self.name, Classes()
        require(shapes.geometries, f"“{self.name}” has no features.")
        require(
            any(shapes.geometries),
            f"“{self.name}” is a table with no geometry. If it holds coordinates, call their "
            "columns x and y (in the image's CRS) or lon and lat.",
        )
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
        # Review points are picked for their doubt, or by strata.
        self.may_be_sample = self._placed.are_points and not any(
            map(shapes.column, (DESIGN, STRATUM))
        )
        self._placed.shrink_specks()
        self._part_values = np.append(np.nan, self._values[self._features])
        self._contested = 0

    def read(self, window: Window) -> Found:
        near = self._placed.near(window)
        near = near[np.isfinite(self._part_values[near + 1])]
        box = self._placed.around(near).within(window)
        if not box.area:
            return Found(np.empty(0, int), np.empty(0), np.empty(0, int))
        near = near[np.argsort(self._part_values[near + 1], kind="stable")]
        highest = self._placed.burn(box, zip(near, near + 1)).ravel()
        inside = np.flatnonzero(highest > 0)
        owners = highest[inside].astype(int)
        values = self._agreed(box, near, inside, self._part_values[owners])
        rows, columns = np.divmod(inside, box.width)
        places = (rows + box.row - window.row) * window.width + columns + box.column - window.column
        known = np.isfinite(values)
        return Found(places[known], values[known], owners[known])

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
        listed = ", ".join(f"“{text}”" for text, _ in self._slips.most_common(_MOST_LISTED))
        causes = {
            f"features with no value in “{self.subject}”": len(self._values) - labelled - slips,
            f"features labelled {listed}, which looks like a slip": slips,
            "features with no geometry, off the image, on nodata or under others": labelled - used,
            "pixels where features of different classes overlap": self._contested,
        }
        if found := [f"{cause} ({count:,})" for cause, count in causes.items() if count]:
            yield f"Left out of “{self.name}”: {'; '.join(found)}."

    def described(self, vector: str, _raster: str) -> list[tuple[str, str]]:
        return [(vector, self.name), ("FIELD", self.subject)]


class RasterLabels(Labels):
    """Classes come by nearest neighbour; measured values are resampled like any band."""

    def __init__(self, raster: Raster, scene: Scene, continuous: bool, progress: Progress) -> None:
        self._file = file = _open(raster, scene)
        self._scene = scene
        self.name, self.continuous = file.label, continuous
        self.subject = file.description(1) or file.label
        require(
            file.count - len(file.alpha_bands) == 1,
            f"“{self.name}” has {file.count} bands. Give a raster with one band of labels.",
        )
        parts = [Part(file, (1,), file.alpha_bands)]
        self._read: Callable[[Window], Array]
        if continuous:
            file.require_image([1])
            self.classes, self._unlabelled = Classes(), []
            self._read = read_source(scene, parts, progress).read
        else:
            declared = declared_classes(file)
            self.classes = Classes(declared.names, declared.colours)
            self._unlabelled = list(declared.unlabelled)
            [stack] = stacks_of(parts)
            placement = Placement(file.grid, scene.grid, file.label, categorical=True)
            self._read = partial(placement.read, partial(stack.read, Fill()), 1)

    def read(self, window: Window) -> Found:
        [values] = self._read(window)
        require(
            self.continuous or not (values > np.floor(values)).any(),
            f"“{self.name}” holds fractions, not class codes. To predict a quantity, use Regress.",
        )
        places = np.flatnonzero(np.isfinite(values) & ~np.isin(values, self._unlabelled))
        return Found(places, values.ravel()[places].astype(float), np.zeros(len(places), int))

    def codes(self) -> list[int]:
        found = [np.unique(self.read(window).values) for window in self._scene.windows()]
        return np.unique(np.concatenate(found)).astype(int).tolist()

    def require_unambiguous(self, counts: dict[int, int]) -> None:
        declares_nodata = (
            self._file.dataset.GetRasterBand(1).GetNoDataValue() is not None
            or self._file.raster.overrides.nodata_ranges
        )
        # A background is a class in some data sets, and the unlabelled rest in others.
        zero_is_named = self.classes.names.get(0, "background").casefold() != "background"
        require(
            declares_nodata
            or zero_is_named
            or len(counts) < 3
            or max(counts, key=counts.__getitem__),
            f"The commonest value of “{self.name}” is 0, which may be a class or mean unlabelled. "
            "Give it the nodata value 0 if that means unlabelled, or any unused value if it is a "
            "class: under Layer Properties ▸ Transparency, or with gdal_translate -a_nodata.",
        )


def _open(raster: Raster, scene: Scene) -> RasterFile:
    try:
        return scene.open(raster)
    except PixelUQError:
        require(
            not (
                os.path.isfile(raster.path) and gdal.IdentifyDriverEx(raster.path, gdal.OF_VECTOR)
            ),
            f"“{raster.label}” is no raster of labels. Give a vector file with its field: in "
            "Python, as read_shapes(path, field).",
        )
        raise


def open_labels(
    labels: Shapes | Raster,
    scene: Scene,
    continuous: bool = False,
    progress: Progress | None = None,
) -> Labels:
    if isinstance(labels, Shapes):
        return FeatureLabels(labels, scene, continuous)
    return RasterLabels(labels, scene, continuous, progress or Progress())
