"""Opens labels of either kind, and reads those of a raster."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import partial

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
from ..raster.vector.spec import Shapes
from ..raster.windows import Window
from ..runtime.progress import Progress
from .base import Labels, WindowLabels
from .classes import Classes
from .declared import HOW_TO_DECLARE_ZERO, declared_classes, declares_nodata
from .features import FeatureLabels

__all__ = ["FeatureLabels", "Labels", "RasterLabels", "open_labels"]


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
