"""What zones cost `areas`: 10,000 parcels on a megapixel, and 100,000 on a whole tile."""

from __future__ import annotations

import math
import sys
import tempfile
from pathlib import Path

import numpy as np
from osgeo import gdal, ogr

import uq_core

from .measure import print_table, qgis_process, sentinel_scene, timed

TILE_SIDE = 10_980


def write_parcels(path: Path, image: str, count: int, growth: float = 1) -> str:
    """Four-sided fields that share out the image, with three fields each. Grown, they overlap."""
    raster, across = gdal.Open(image), round(math.sqrt(count))
    west, pixel, _, north, *_ = raster.GetGeoTransform()
    corners = np.stack(np.meshgrid(*[np.arange(across + 1.0)] * 2), axis=-1)
    corners[1:-1, 1:-1] += np.random.default_rng(0).uniform(-0.3, 0.3, (across - 1, across - 1, 2))
    corners = corners * raster.RasterXSize / across * (pixel, -pixel) + (west, north)
    store = ogr.GetDriverByName("GPKG").CreateDataSource(str(path))
    layer = store.CreateLayer(path.stem, raster.GetSpatialRef(), ogr.wkbPolygon)
    for name in ("parcel", "owner", "declared"):
        layer.CreateField(ogr.FieldDefn(name))
    layer.StartTransaction()
    for row, column in np.ndindex(across, across):
        ring = corners[row + np.array([0, 0, 1, 1, 0]), column + np.array([0, 1, 1, 0, 0])]
        ring = ring[:4].mean(axis=0) + growth * (ring - ring[:4].mean(axis=0))
        feature = ogr.Feature(layer.GetLayerDefn())
        listed = ",".join(f"{x} {y}" for x, y in ring.tolist())
        feature.SetGeometry(ogr.CreateGeometryFromWkt(f"POLYGON(({listed}))"))
        for field in range(3):
            feature.SetField(field, f"{row}/{column}")
        layer.CreateFeature(feature)
    layer.CommitTransaction()
    return str(path)


def mapped_scene(folder: Path, side: int) -> str:
    image = sentinel_scene(folder / f"image_{side}.tif", side)
    return uq_core.classify(image, {"CATEGORY": folder / f"map_{side}.tif"})["CATEGORY"]


def toolbox_row(folder: Path, title: str, result: str, zones: str = "", repeats: int = 3) -> list:
    outputs = [f"ZONES={zones}", f"PARCELS={folder / 'parcels.gpkg'}"] if zones else []
    arguments = "run", "pixeluq:areas", "--", f"RESULT={result}", f"TABLE={folder / 'areas.gpkg'}"
    costs = []
    for _ in range(repeats):
        for name in ("areas.gpkg", "parcels.gpkg"):
            (folder / name).unlink(missing_ok=True)
        costs.append(qgis_process(folder, *arguments, *outputs))
    cost = min(costs)
    return [title, f"{cost.seconds:.1f} s", f"{cost.megabytes:.0f} MB"]


def megapixel(folder: Path) -> None:
    result, rows = mapped_scene(folder, 1000), []
    for title, zones in {
        "no zones": "",
        "10,000 parcels": write_parcels(folder / "apart.gpkg", result, 10_000),
        "10,000 that all overlap": write_parcels(folder / "over.gpkg", result, 10_000, 1.5),
    }.items():
        shapes = uq_core.read_shapes(zones) if zones else None
        seconds, _ = timed(lambda shapes=shapes: uq_core.areas(result, shapes), 3)
        rows.append([*toolbox_row(folder, title, result, zones), f"{seconds:.2f} s"])
    print_table(["1 megapixel", "qgis_process", "Memory", "Python"], rows)


def tile(folder: Path) -> None:
    result = mapped_scene(folder, TILE_SIDE)
    zones = write_parcels(folder / "tile.gpkg", result, 100_000)
    print_table(
        ["A whole tile", "qgis_process", "Memory"],
        [toolbox_row(folder, "100,000 parcels", result, zones, 1)],
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        for part in sys.argv[1:] or ("megapixel", "tile"):
            {"megapixel": megapixel, "tile": tile}[part](Path(name))
