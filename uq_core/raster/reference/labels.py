"""What is known on the ground, from features or from a raster, window by window."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np

from ...arrays import Array
from ...errors import require
from ...runtime.progress import Progress
from ..fill.find import find_fill
from ..given import Raster
from ..placement import Placement
from ..scene import Scene
from ..sources import Part, stacks_of
from ..windows import Window
from . import attributes
from .given import Shapes
from .shapes import PlacedShapes, single_parts


class Labels(ABC):
    """Class codes or, if `continuous`, measured values."""

    name: str
    subject: str
    continuous: bool
    #: What the source itself says of some codes.
    names: dict[int, str]
    colours: dict[int, str]

    @abstractmethod
    def read(self, window: Window) -> tuple[Array, Array]:
        """(height, width) values, NaN where there is none, and each one's feature from 1, or 0."""

    def described(self, _vector: str, raster: str) -> list[tuple[str, str]]:
        """(parameter, value), given the names of the parameters for either kind of label."""
        return [(raster, self.name)]

    def left_out(self, used_features: set[int]) -> Iterator[str]:
        """What gave no example, in words, once all windows are read."""
        yield from ()

    def require_unambiguous(self, counts: dict[int, int]) -> None:
        """Vet the pixel counts of the codes that were found."""
        return


class FeatureLabels(Labels):
    def __init__(self, shapes: Shapes, scene: Scene, continuous: bool) -> None:
        self.name, self.continuous = Raster("", shapes.name).label, continuous
        self.subject, self.names, self.colours = shapes.field or self.name, {}, {}
        require(shapes.geometries, f"“{self.name}” has no features.")
        require(
            any(shapes.geometries),
            f"“{self.name}” is a table with no geometry. If it holds coordinates, load it with "
            "Layer ▸ Add Layer ▸ Add Delimited Text Layer, and choose its X and Y fields.",
        )
        require(
            len(shapes.values) == len(shapes.geometries),
            f"Choose the FIELD of “{self.name}” that holds its labels.",
        )
        if continuous:
            self._values = attributes.numbers(shapes.values, self.subject)
        else:
            self._values, self.names = attributes.class_codes(shapes.values)
        require(
            np.isfinite(self._values).any(),
            f"“{self.subject}” is empty in every feature of “{self.name}”. Choose another FIELD.",
        )
        # Parts apart, so that a layer dissolved by class still has polygons to hold out.
        parts, self._owners = single_parts(shapes)
        self._placed = PlacedShapes(parts, scene.grid)
        self._placed.shrink_specks()
        self._part_values = np.append(np.nan, self._values[self._owners])
        self._contested = 0

    def read(self, window: Window) -> tuple[Array, Array]:
        near = self._placed.near(window)
        near = near[np.isfinite(self._part_values[near + 1])]
        if not len(near):
            return np.full(window.shape, np.nan), np.zeros(window.shape, int)
        near = near[np.argsort(self._part_values[near + 1], kind="stable")]
        highest = self._placed.burn(window, zip(near, near + 1)).astype(int)
        if self.continuous:
            total = self._placed.burn(window, zip(near, self._part_values[near + 1]), add=True)
            count = self._placed.burn(window, zip(near, np.ones(len(near))), add=True)
            return total / np.where(count > 0, count, np.nan), highest
        lowest = self._placed.burn(window, zip(near[::-1], near[::-1] + 1)).astype(int)
        values = self._part_values[highest]
        contested = values > self._part_values[lowest]
        self._contested += int(np.count_nonzero(contested))
        return np.where(contested, np.nan, values), highest

    def left_out(self, used_features: set[int]) -> Iterator[str]:
        labelled = int(np.isfinite(self._values).sum())
        used = len({self._owners[part - 1] for part in used_features})
        causes = {
            f"features with no value in “{self.subject}”": len(self._values) - labelled,
            "features with no geometry, off the image, on nodata or under others": labelled - used,
            "pixels where features of different classes overlap": self._contested,
        }
        return (f"{cause} ({count:,})" for cause, count in causes.items() if count)

    def described(self, vector: str, _raster: str) -> list[tuple[str, str]]:
        return [(vector, self.name), ("FIELD", self.subject)]


class RasterLabels(Labels):
    """Classes come by nearest neighbour; measured values are resampled like any band."""

    def __init__(self, raster: Raster, scene: Scene, continuous: bool) -> None:
        self._file = file = scene.open(raster)
        self.name, self.continuous = file.label, continuous
        self.subject = file.description(1) or file.label
        require(
            file.count - len(file.alpha_bands) == 1,
            f"“{self.name}” has {file.count} bands. Give a raster with one band of labels.",
        )
        self._placement = Placement(file.grid, scene.grid, file.label, categorical=not continuous)
        parts = [Part(file, (1,), file.alpha_bands)]
        [self._stack] = stacks_of(parts)
        self._fill = find_fill(parts, (), continuous, Progress()).fill
        band = file.dataset.GetRasterBand(1)
        self.names = {code: name for code, name in enumerate(band.GetCategoryNames() or ()) if name}
        table = band.GetColorTable()
        self.colours = {
            code: f"#{bytes(table.GetColorEntry(code)[:3]).hex()}"
            for code in range(table.GetCount() if table else 0)
        }

    def read(self, window: Window) -> tuple[Array, Array]:
        [values] = self._placement.read(lambda own: self._stack.read(self._fill, own), 1, window)
        require(
            self.continuous or not (values > np.floor(values)).any(),
            f"“{self.name}” holds fractions, not class codes. To predict a quantity, use Regress.",
        )
        return values, np.zeros(window.shape, int)

    def require_unambiguous(self, counts: dict[int, int]) -> None:
        declares_nodata = (
            self._file.dataset.GetRasterBand(1).GetNoDataValue() is not None
            or self._file.raster.overrides.nodata_ranges
        )
        require(
            declares_nodata
            or 0 in self.names
            or len(counts) < 3
            or max(counts, key=counts.__getitem__),
            f"The commonest value of “{self.name}” is 0, which may be a class or mean unlabelled. "
            "Give it the nodata value 0 if that means unlabelled, or any unused value if it is a "
            "class: under Layer Properties ▸ Transparency, or with gdal_translate -a_nodata.",
        )


def open_labels(labels: Shapes | Raster, scene: Scene, continuous: bool = False) -> Labels:
    if isinstance(labels, Shapes):
        return FeatureLabels(labels, scene, continuous)
    return RasterLabels(labels, scene, continuous)
