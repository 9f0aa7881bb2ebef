"""Layers of labels, read window by window: features, a raster, or several of either as one."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from osgeo import gdal

from ..arrays import Array
from ..errors import PixelUQError, require
from ..raster.files import RasterFile
from ..raster.inputs import Fill
from ..raster.placement import Placement
from ..raster.scene import Scene, read_source
from ..raster.sources import Part, stacks_of
from ..raster.spec import Raster
from ..raster.vector.shapes import PlacedShapes, single_parts
from ..raster.vector.spec import Shapes
from ..raster.windows import Window
from ..runtime.progress import Progress
from ..wording import listed
from . import attributes
from .classes import Classes, field_classes, match_classes
from .declared import HOW_TO_DECLARE_ZERO, declared_classes, declares_nodata
from .design import read_design
from .vector_files import located


class WindowLabels(NamedTuple):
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
    #: Whether they are points that may have been drawn at random.
    may_be_sample = False

    @abstractmethod
    def read(self, window: Window) -> WindowLabels: ...

    @abstractmethod
    def codes(self) -> list[int]:
        """The classes that it holds."""

    @property
    def layers(self) -> Sequence[Labels]:
        return [self]

    def weights_of(self, owners: Array) -> Array:
        """How much each counts: 1, but in a sample whose chances were unequal."""
        return np.ones(len(owners))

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
            if declared.note:
                progress.warn(declared.note)
            [stack] = stacks_of(parts)
            placement = Placement(file.grid, scene.grid, file.label, categorical=True)
            self._read = partial(placement.read, partial(stack.read, Fill()), 1)

    def read(self, window: Window) -> WindowLabels:
        [values] = self._read(window)
        require(
            self.continuous or not (values > np.floor(values)).any(),
            f"“{self.name}” holds fractions, not class codes. To predict a quantity, use Regress.",
        )
        places = np.flatnonzero(np.isfinite(values) & ~np.isin(values, self._unlabelled))
        return WindowLabels(
            places, values.ravel()[places].astype(float), np.zeros(len(places), int)
        )

    def codes(self) -> list[int]:
        found = [np.unique(self.read(window).values) for window in self._scene.windows()]
        return np.unique(np.concatenate(found)).astype(int).tolist()

    def require_unambiguous(self, counts: dict[int, int]) -> None:
        require(
            declares_nodata(self._file)
            or 0 in self.classes.names
            or len(counts) < 3
            or max(counts, key=counts.__getitem__),
            f"The commonest value of “{self.name}” is 0, which may be a class or mean unlabelled. "
            f"{HOW_TO_DECLARE_ZERO}",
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
