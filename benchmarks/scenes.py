"""The densely labelled scenes, the few labels that an analyst would draw on them, and scores."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from osgeo import gdal, ogr
from scipy import ndimage

from uq_core.arrays import Array
from uq_core.raster.inputs import Inputs
from uq_core.raster.spec import Shapes
from uq_core.stats.assessment.scores import calibration_error

from .measure import data

SURE = 0.9

# The files of the image, and those of the added source.
_FILES = {
    "flair_town": (["image"], ["height"]),
    "flair_yard": (["image"], ["height"]),
    "flair_lake": (["image"], ["height"]),
    "flood_spain": (["sentinel2"], ["sentinel1_linear"]),
    "slovenia": (["image"], ["ndvi_dates"]),
    "salinas_a": (["image"], []),
    "indian_pines": (["aviris_200band"], []),
}
NAMES = (*_FILES, "suburb")
#: The defaults were chosen on the other scenes, with other seeds.
NOT_TUNED_ON = ("flood_spain", "salinas_a")
# Lidar's codes as ground, vegetation and building. Its code 1 is "unclassified".
_LIDAR_CLASSES = np.array([0, 0, 1, 2, 2, 2, 3])


class LabelledScene(NamedTuple):
    """`truth` is (height, width) class codes on the image's grid, and 0 where unlabelled."""

    name: str
    inputs: Inputs
    truth: Array

    @property
    def codes(self) -> Array:
        return np.unique(self.truth[self.truth > 0])


def labelled_scene(name: str) -> LabelledScene:
    if name == "suburb":
        image, infrared, height = (
            data(f"pairs/suburb/{one}.tif") for one in ("optical", "near_infrared", "lidar_height")
        )
        grid, lidar = gdal.Open(image), gdal.Open(data("pairs/suburb_raw/lidar_class_50cm.tif"))
        codes = lidar.ReadAsArray(buf_xsize=grid.RasterXSize, buf_ysize=grid.RasterYSize)
        return LabelledScene(name, Inputs(image, [infrared], [height]), _LIDAR_CLASSES[codes])
    images, added = ([data(f"labelled/{name}/{one}.tif") for one in part] for part in _FILES[name])
    truth = gdal.Open(data(f"labelled/{name}/labels.tif")).ReadAsArray()
    return LabelledScene(name, Inputs(images[0], images[1:], added), truth.astype(int))


def labelled_scenes() -> Iterator[LabelledScene]:
    return map(labelled_scene, NAMES)


def random_points(scene: LabelledScene, seed: int, count: int = 300) -> Shapes:
    """Points on labelled pixels, each as likely as any other. The values are the class codes."""
    chosen = np.random.default_rng(seed).choice(np.flatnonzero(scene.truth), count, replace=False)
    rows, columns = np.unravel_index(chosen, scene.truth.shape)
    transform = _transform(scene)
    points = [
        ogr.CreateGeometryFromWkt(f"POINT ({_coordinates(transform, row + 0.5, column + 0.5)})")
        for row, column in zip(rows, columns)
    ]
    return _shapes(points, scene.truth[rows, columns].tolist(), "points")


def patch_pixels(
    scene: LabelledScene, seed: int, count: int = 5, side: int = 7
) -> Iterator[tuple[int, Array, Array]]:
    """The code, rows and columns of `count` separate squares of each class, placed at random.

    Where a class has no room left for a whole square, the square is cut to the class's outline.
    A tiny class may run out of pixels, and so get fewer.
    """
    stream = np.random.default_rng(seed)
    for code in scene.codes.tolist():
        free = scene.truth == code
        for _ in range(count):
            whole = ndimage.minimum_filter(free, side, mode="constant")
            centres = np.flatnonzero(whole if whole.any() else free)
            if not len(centres):
                break
            centre = np.unravel_index(stream.choice(centres), free.shape)
            square = np.zeros_like(free)
            square[tuple(slice(max(0, at - side // 2), at + side // 2 + 1) for at in centre)] = True
            parts, _ = ndimage.label(square & free)
            patch = parts == parts[centre]
            free &= ~patch
            yield (code, *np.nonzero(patch))


def patches(scene: LabelledScene, seed: int, count: int = 5, side: int = 7) -> Shapes:
    """The squares of `patch_pixels` as polygons. The values are the class codes."""
    transform, polygons, codes = _transform(scene), [], []
    for code, rows, columns in patch_pixels(scene, seed, count, side):
        cells = ogr.Geometry(ogr.wkbMultiPolygon)
        for row, column in zip(rows, columns):
            corners = (0, 0), (0, 1), (1, 1), (1, 0), (0, 0)
            ring = ", ".join(_coordinates(transform, row + i, column + j) for i, j in corners)
            cells.AddGeometry(ogr.CreateGeometryFromWkt(f"POLYGON (({ring}))"))
        polygons.append(cells.UnionCascaded())
        codes.append(code)
    return _shapes(polygons, codes, "patches")


def _transform(scene: LabelledScene) -> tuple[float, ...]:
    """QGIS lays an image with no georeferencing below the x axis, a unit to a pixel."""
    declared = gdal.Open(str(scene.inputs.image)).GetGeoTransform(can_return_null=True)
    return declared or (0, 1, 0, 0, 0, -1)


def _coordinates(transform: tuple[float, ...], row: float, column: float) -> str:
    x, y = gdal.ApplyGeoTransform(transform, float(column), float(row))
    return f"{x:.17g} {y:.17g}"


def _shapes(geometries: list[ogr.Geometry], codes: list[int], name: str) -> Shapes:
    wkb = tuple(bytes(geometry.ExportToWkb()) for geometry in geometries)
    return Shapes(wkb, values=tuple(codes), name=name, field="class")


class MapScores(NamedTuple):
    """Over the labelled pixels. `wrong_when_sure` is NaN if no pixel is sure."""

    accuracy: float
    calibration_error: float
    wrong_when_sure: float
    sure_share: float


def map_scores(truth: Array, chosen: Array, confidence: Array) -> MapScores:
    """Three arrays of one shape: true codes, mapped codes, and the mapped class's probability."""
    known = (truth > 0) & np.isfinite(confidence)
    hits, confidence = (chosen == truth)[known], confidence[known]
    sure = confidence >= SURE
    return MapScores(
        float(hits.mean()),
        calibration_error(confidence, hits, np.ones(len(hits))),
        float(np.mean(~hits[sure])) if sure.any() else np.nan,
        float(sure.mean()),
    )
