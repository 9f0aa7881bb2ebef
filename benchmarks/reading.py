"""Passes over a source, in each layout. A run makes two, the second while the workers compute."""

from __future__ import annotations

import tempfile
import time
from pathlib import Path

import numpy as np
from osgeo import gdal

from uq_core import Inputs
from uq_core.raster.scene import open_scene
from uq_core.runtime.progress import Progress

from .measure import print_table, sentinel_scene

SIDE = 3072
REPEATS = 2


def two_passes(inputs: Inputs) -> list[float]:
    """CPU seconds to open the inputs, to read a megapixel, and to read one again."""
    start = time.process_time()
    with open_scene(inputs, Progress()) as scene:
        seconds = [time.process_time() - start]
        for _ in range(2):
            start = time.process_time()
            for window in scene.windows():
                scene.read(window)
            seconds.append((time.process_time() - start) / scene.bounds.area * 1e6)
    return seconds


def cases(folder: Path) -> dict[str, Inputs]:
    tiled = sentinel_scene(folder / "tiled.tif", SIDE)

    def copy(name: str, *options: str, **changes: object) -> str:
        gdal.Translate(str(folder / name), tiled, creationOptions=list(options), **changes)
        return str(folder / name)

    coarse = copy("coarse.tif", bandList=[1, 2], width=SIDE // 2, height=SIDE // 2, noData=0)
    other = str(folder / "other.tif")
    gdal.Warp(other, coarse, dstSRS="EPSG:4326")
    finer = str(folder / "finer.tif")
    fine = copy("fine.tif", bandList=[1, 2], width=SIDE * 6 // 5, height=SIDE * 6 // 5, noData=0)
    gdal.Warp(finer, fine, dstSRS="EPSG:4326")
    photo = {"bandList": [1, 2, 3], "outputType": gdal.GDT_Byte, "scaleParams": [[0, 9000, 0, 255]]}
    pieces = [copy(f"{n}.tif", bandList=[1], srcWin=[n, 0, 512, 512]) for n in range(200)]
    for piece in pieces:
        gdal.Open(piece, gdal.GA_Update).SetGeoTransform((0, 10, 0, 0, 0, -10))
    row = gdal.GetDriverByName("GTiff").Create(
        str(folder / "row.tif"), 10**6, 1, 4, gdal.GDT_UInt16
    )
    row.WriteArray(np.random.default_rng(0).integers(500, 5000, (4, 1, 10**6), np.uint16))
    del row
    return {
        "tiled GeoTIFF, 4 UInt16 bands": Inputs(tiled),
        "the same with nodata, in strips": Inputs(copy("strips.tif", noData=0)),
        "the same, tiled and deflated": Inputs(
            copy("deflated.tif", "TILED=YES", "COMPRESS=DEFLATE")
        ),
        "3 Byte bands": Inputs(copy("photo.tif", "TILED=YES", **photo)),
        "4 Float32 bands": Inputs(copy("real.tif", "TILED=YES", outputType=gdal.GDT_Float32)),
        "JPEG 2000, 4 bands": Inputs(copy("a.jp2", "REVERSIBLE=YES", "QUALITY=100")),
        "tiled, and 2 bands at half the resolution": Inputs(tiled, added=coarse),
        "tiled, and a quality layer at half the resolution": Inputs(
            tiled, mask_raster=copy("q.tif", bandList=[1], xRes=20, yRes=20), mask_values="0-1500"
        ),
        "tiled, and 2 bands in another CRS": Inputs(tiled, added=other),
        "tiled, and 2 finer bands in another CRS": Inputs(tiled, added=finer),
        "one row, 4 bands": Inputs(folder / "row.tif"),
        "200 band files of 512 × 512": Inputs(pieces[0], pieces[1:]),
    }


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        rows = []
        for title, inputs in cases(Path(name)).items():
            opening, *passes = np.min([two_passes(inputs) for _ in range(REPEATS)], axis=0)
            rows.append((title, f"{opening:.2f} s", *(f"{1000 * one:.0f} ms" for one in passes)))
        print_table(("Source", "CPU time to open", "A megapixel", "The same, again"), rows)


if __name__ == "__main__":
    main()
